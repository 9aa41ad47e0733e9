//! Entries in any order.

use super::{Csr, MultiPattern, Pattern, Vector};
use crate::error::{ensure, error};
use crate::executor::op;
use crate::index::ensure_fits;
use crate::{Exec, Index, Result, Scalar, Value};
use std::fmt;

/// A matrix as a list of (row, column, value), in any order and with repeats.
///
/// ```
/// let mut entries = sparsile::Triplets::<f64>::new(2, 2)?;
/// entries.extend([(1, 0, 2.0), (0, 0, 1.0), (0, 1, 1.0), (0, 1, 2.0)])?;
/// assert_eq!(entries.to_csr()?.mul(&[1.0, 10.0])?, [31.0, 2.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone)]
pub struct Triplets<T, I = i32> {
    rows: usize,
    cols: usize,
    row_ids: Vector<I>,
    column_ids: Vector<I>,
    values: Vector<T>,
}

impl<T: Value, I: Index> Triplets<T, I> {
    /// An empty list on the default executor.
    pub fn new(rows: usize, cols: usize) -> Result<Self> {
        Self::from_arrays(rows, cols, Vec::new(), Vec::new(), Vec::new())
    }

    /// Checks and takes three arrays of one length on one device, with no copy.
    pub fn from_arrays(
        rows: usize,
        cols: usize,
        row_ids: impl Into<Vector<I>>,
        column_ids: impl Into<Vector<I>>,
        values: impl Into<Vector<T>>,
    ) -> Result<Self> {
        let (row_ids, column_ids, values) = (row_ids.into(), column_ids.into(), values.into());
        Pattern::<I>::ensure_shape_fits(rows, cols)?;
        ensure!(
            row_ids.len() == values.len() && column_ids.len() == values.len(),
            Shape,
            "there are {} rows, {} columns and {} values; triplets need as many of each",
            row_ids.len(),
            column_ids.len(),
            values.len()
        );
        ensure_fits::<I>(values.len() as u64, "triplets")?;
        row_ids.exec().ensure_reaches(column_ids.array(), "the column array")?;
        row_ids.exec().ensure_reaches(values.array(), "the value array")?;
        row_ids.ensure_below(rows, "row")?;
        column_ids.ensure_below(cols, "column")?;
        Ok(Self::trusted(rows, cols, row_ids, column_ids, values))
    }

    /// Wraps arrays that are known to be valid.
    pub(super) fn trusted(
        rows: usize,
        cols: usize,
        row_ids: Vector<I>,
        column_ids: Vector<I>,
        values: Vector<T>,
    ) -> Self {
        Self { rows, cols, row_ids, column_ids, values }
    }

    /// The transpose, in the same memory.
    pub fn into_transpose(self) -> Self {
        Self::trusted(self.cols, self.rows, self.column_ids, self.row_ids, self.values)
    }

    /// Adds one triplet to a list on the host.
    pub fn push(&mut self, row: usize, col: usize, value: T) -> Result<()> {
        self.extend([(row, col, value)])
    }

    /// Adds triplets to a list on the host: all of them or, on an error, none.
    pub fn extend(&mut self, triplets: impl IntoIterator<Item = (usize, usize, T)>) -> Result<()> {
        let (rows, cols) = (self.rows, self.cols);
        let mut lists = (self.row_ids.append()?, self.column_ids.append()?, self.values.append()?);
        let (row_ids, column_ids, values) = (&mut lists.0.elements, &mut lists.1.elements, &mut lists.2.elements);
        for (row, col, value) in triplets {
            ensure!(row < rows && col < cols, OutOfRange, "({row}, {col}) is outside a {rows}x{cols} matrix");
            ensure_fits::<I>(values.len() as u64 + 1, "triplets")?;
            let reserved = row_ids.try_reserve(1).and(column_ids.try_reserve(1)).and(values.try_reserve(1));
            reserved.map_err(|_| error!(OutOfMemory, "not enough memory for more than {} triplets", values.len()))?;
            row_ids.push(I::from_usize(row));
            column_ids.push(I::from_usize(col));
            values.push(value);
        }
        lists.0.keep();
        lists.1.keep();
        lists.2.keep();
        Ok(())
    }

    /// The executor that holds the list.
    pub fn exec(&self) -> &Exec {
        self.row_ids.exec()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The number of triplets, repeats included.
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Whether there are no triplets.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The row of each triplet.
    pub fn row_ids(&self) -> &Vector<I> {
        &self.row_ids
    }

    /// The column of each triplet.
    pub fn column_ids(&self) -> &Vector<I> {
        &self.column_ids
    }

    /// The value of each triplet.
    pub fn values(&self) -> &Vector<T> {
        &self.values
    }

    /// Gives up the rows, the columns and the values.
    pub fn into_arrays(self) -> (Vector<I>, Vector<I>, Vector<T>) {
        (self.row_ids, self.column_ids, self.values)
    }

    /// The list on `exec`. Nothing is copied if `exec` can use it where it is.
    pub fn to(&self, exec: &Exec) -> Result<Self> {
        let (row_ids, column_ids) = (self.row_ids.to(exec)?, self.column_ids.to(exec)?);
        Ok(Self { row_ids, column_ids, values: self.values.to(exec)?, ..*self })
    }

    /// The positions that have a triplet.
    pub fn to_pattern(&self) -> Result<Pattern<I>> {
        Ok(Pattern::from_structure(self.exec(), self.cols, self.compress()?.structure))
    }

    /// Sorts the triplets by row and column, and keeps repeats in the order they were given. Also
    /// returns where in the list each came from.
    pub fn to_multi_pattern(&self) -> Result<(MultiPattern<I>, Vector<I>)> {
        let (exec, op::CompressedPattern { structure, order, groups }) = (self.exec(), self.compress()?);
        let (pattern, order) = (Pattern::from_structure(exec, self.cols, structure), Vector::from_buffer(exec, order));
        let Some(groups) = groups else { return Ok((pattern.into(), order)) };
        let groups = Vector::from_buffer(exec, groups);
        let (offsets, columns) = (groups.select_trusted(&pattern.offsets())?, self.column_ids.select_trusted(&order)?);
        Ok((MultiPattern::with_repeats(offsets, columns, pattern, groups), order))
    }

    pub(crate) fn compress(&self) -> Result<op::CompressedPattern> {
        self.exec().compress(op::Compress {
            rows: self.rows,
            cols: self.cols,
            row_ids: self.row_ids.array(),
            column_ids: self.column_ids.array(),
            host: op::Compress::host::<I::Word>(),
        })
    }
}

impl<T: Scalar, I: Index> Triplets<T, I> {
    /// The matrix, on the same executor. Repeats are summed in the order they were given.
    #[inline(never)]
    pub fn to_csr(&self) -> Result<Csr<T, I>> {
        crate::AssemblyPlan::from_triplets(self)?.assemble(&self.values)
    }
}

impl<T: Value, I: Index> fmt::Debug for Triplets<T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Triplets<{}>({}x{}, {} triplets, on {})", T::TYPE, self.rows, self.cols, self.len(), self.exec())
    }
}
