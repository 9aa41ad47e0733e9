//! CSR arrays whose rows are in any order.

use super::{Csr, Pattern, Triplets, Vector};
use crate::error::ensure;
use crate::executor::{RowOrder, op};
use crate::index::ensure_fits;
use crate::{Exec, Index, Result, Scalar, Value};
use std::fmt;

/// CSR arrays whose rows may be in any order and may repeat a column. No product takes them: sort
/// and sum them with [`to_csr`](Self::to_csr) first.
///
/// ```
/// let raw: sparsile::UnsortedCsr<f64> = sparsile::UnsortedCsr::new(1, 3, vec![0, 3], vec![2, 0, 2], vec![1.0, 2.0, 4.0])?;
/// assert!(!raw.is_sorted()? && raw.has_duplicates()?);
/// assert_eq!(raw.sorted()?.values().to_vec()?, [2.0, 1.0, 4.0]);
/// assert_eq!(raw.to_csr()?.values().to_vec()?, [2.0, 5.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone)]
pub struct UnsortedCsr<T, I = i32> {
    cols: usize,
    offsets: Vector<I>,
    columns: Vector<I>,
    values: Vector<T>,
}

impl<T: Value, I: Index> UnsortedCsr<T, I> {
    /// Checks and takes arrays on one device, with no copy. Offsets must ascend from 0, and columns
    /// must be in range.
    pub fn new(
        rows: usize,
        cols: usize,
        offsets: impl Into<Vector<I>>,
        columns: impl Into<Vector<I>>,
        values: impl Into<Vector<T>>,
    ) -> Result<Self> {
        let (offsets, columns, values) = (offsets.into(), columns.into(), values.into());
        let (exec, nnz) = (offsets.exec(), columns.len());
        exec.ensure_reaches(columns.array(), "the column array")?;
        exec.ensure_reaches(values.array(), "the value array")?;
        Pattern::<I>::ensure_shape_fits(rows, cols)?;
        ensure_fits::<I>(nnz as u64, "entries")?;
        ensure!(values.len() == nnz, Shape, "there are {} values for {nnz} columns", values.len());
        let (first, last) = Pattern::<I>::ends(rows, offsets.array())?;
        ensure!(first == 0, Invalid, "the first offset is {first}, not 0");
        ensure!(last == nnz, Shape, "the last offset is {last}, but there are {nnz} columns");
        Pattern::<I>::ensure_ascending(exec, offsets.array())?;
        columns.ensure_below(cols, "column")?;
        Ok(Self { cols, columns: columns.to(exec)?, values: values.to(exec)?, offsets })
    }

    /// The executor that holds the arrays.
    pub fn exec(&self) -> &Exec {
        self.offsets.exec()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The number of stored entries, repeats included.
    pub fn nnz(&self) -> usize {
        self.columns.len()
    }

    /// Where each row starts, and the last ends.
    pub fn offsets(&self) -> &Vector<I> {
        &self.offsets
    }

    /// The column of each entry.
    pub fn column_ids(&self) -> &Vector<I> {
        &self.columns
    }

    /// The value of each entry.
    pub fn values(&self) -> &Vector<T> {
        &self.values
    }

    /// The row of each entry.
    pub fn row_ids(&self) -> Result<Vector<I>> {
        self.offsets.expand_rows(self.nnz())
    }

    /// The arrays on `exec`. Nothing is copied if `exec` can use them where they are.
    pub fn to(&self, exec: &Exec) -> Result<Self> {
        let (offsets, columns) = (self.offsets.to(exec)?, self.columns.to(exec)?);
        Ok(Self { cols: self.cols, offsets, columns, values: self.values.to(exec)? })
    }

    /// Whether no column is below the one before it in its row. Repeats may be there.
    pub fn is_sorted(&self) -> Result<bool> {
        Ok(self.order(&self.columns)? != RowOrder::Unsorted)
    }

    /// Whether some row has a column twice, side by side or not.
    pub fn has_duplicates(&self) -> Result<bool> {
        let order = match self.order(&self.columns)? {
            RowOrder::Unsorted => self.order(&self.sort()?.0)?,
            order => order,
        };
        Ok(order == RowOrder::Repeating)
    }

    /// Each row sorted by column. Repeats stay, in their order.
    pub fn sorted(&self) -> Result<Self> {
        Ok(self.sorted_with_positions()?.0)
    }

    /// [`Self::sorted`], and for each of its entries the position that it had here.
    pub fn sorted_with_positions(&self) -> Result<(Self, Vector<I>)> {
        let ((columns, positions), mut values) = (self.sort()?, Vector::unwritten(self.exec(), self.nnz())?);
        positions.gather::<T>(self.values.array(), false, values.array_mut()?)?;
        Ok((Self { columns, values, ..self.clone() }, positions))
    }

    /// The entries in their order.
    pub fn to_triplets(&self) -> Result<Triplets<T, I>> {
        Ok(Triplets::trusted(self.rows(), self.cols, self.row_ids()?, self.columns.clone(), self.values.clone()))
    }

    /// The positions that have an entry.
    pub fn to_pattern(&self) -> Result<Pattern<I>> {
        self.as_pattern()?.map_or_else(|| self.to_triplets()?.to_pattern(), Ok)
    }

    /// The same arrays, if they happen to be sorted and free of repeats.
    fn as_pattern(&self) -> Result<Option<Pattern<I>>> {
        let (offsets, columns) = (self.offsets.buffer().clone(), self.columns.buffer().clone());
        let ascends = self.order(&self.columns)? == RowOrder::Ascending;
        Ok(ascends.then(|| Pattern::trusted(self.exec(), self.cols, offsets, columns)))
    }

    fn order(&self, columns: &Vector<I>) -> Result<RowOrder> {
        self.exec().steps().row_order(self.offsets.array(), columns.array())
    }

    /// The sorted columns, and their old positions.
    fn sort(&self) -> Result<(Vector<I>, Vector<I>)> {
        let mut sorted = (Vector::unwritten(self.exec(), self.nnz())?, Vector::unwritten(self.exec(), self.nnz())?);
        self.exec().sort_rows(op::SortRows {
            cols: self.cols,
            offsets: self.offsets.array(),
            columns: self.columns.array(),
            labels: None,
            sorted_columns: sorted.0.array_mut()?,
            sorted_labels: sorted.1.array_mut()?,
            host: op::SortRows::host::<I::Word>(),
        })?;
        Ok(sorted)
    }
}

impl<T: Scalar, I: Index> UnsortedCsr<T, I> {
    /// The matrix, with repeats summed in their order. Arrays that need no change are shared.
    pub fn to_csr(&self) -> Result<Csr<T, I>> {
        match self.as_pattern()? {
            Some(pattern) => Csr::from_pattern(&pattern, self.values.clone()),
            None => self.to_triplets()?.to_csr(),
        }
    }
}

impl<T: Value, I: Index> fmt::Debug for UnsortedCsr<T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "UnsortedCsr<{}>({}x{}, {} entries, on {})", T::TYPE, self.rows(), self.cols, self.nnz(), self.exec())
    }
}
