//! Where a sparse matrix has its entries.

use super::Vector;
use crate::error::{ensure, error};
use crate::executor::op::{NewPattern, PatternRef};
use crate::executor::{Array, Buffer, Memo, RowOrder, Trace};
use crate::expression::Symbol;
use crate::index::ensure_fits;
use crate::{Element, Exec, Index, Result};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

/// The positions of a CSR matrix's entries: in range, sorted within each row, and never repeated.
///
/// A pattern never changes, and clones share it. On its own it is the matrix whose entries are
/// all 1.
///
/// ```
/// use sparsile::{Csr, Pattern};
///
/// let pattern: Pattern = Pattern::new(2, 2, vec![0, 2, 3], vec![0, 1, 1])?;
/// let a = Csr::from_pattern(&pattern, vec![1.0, 2.0, 3.0])?;
/// assert!(a.pattern().same_as(&pattern)?);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone)]
pub struct Pattern<I = i32> {
    exec: Exec,
    pub(super) arrays: Arc<Arrays>,
    index: PhantomData<I>,
}

/// What clones of a pattern share, across executors with the same memory too.
pub(super) struct Arrays {
    cols: usize,
    offsets: Arc<Buffer>,
    columns: Arc<Buffer>,
    pub memo: Memo,
}

impl<I: Index> Pattern<I> {
    /// Checks and takes CSR arrays, with no copy. Row `r` has the columns
    /// `columns[offsets[r]..offsets[r + 1]]`.
    ///
    /// For entries in any order, or with repeats, use [`UnsortedCsr`](crate::UnsortedCsr).
    pub fn new(rows: usize, cols: usize, offsets: impl Into<Vector<I>>, columns: impl Into<Vector<I>>) -> Result<Self> {
        let (offsets, columns) = (offsets.into(), columns.into());
        offsets.exec().ensure_reaches(columns.array(), "the column array")?;
        let (first, last) = Self::ends(rows, offsets.array())?;
        ensure!(first == 0, Invalid, "the first offset is {first}, not 0");
        ensure!(last == columns.len(), Shape, "the last offset is {last}, but there are {} columns", columns.len());
        Self::trusted(offsets.exec(), cols, offsets.buffer().clone(), columns.buffer().clone()).checked()
    }

    /// A pattern with no entries on `exec`.
    pub fn empty(exec: &Exec, rows: usize, cols: usize) -> Result<Self> {
        Self::ensure_shape_fits(rows, cols)?;
        Self::new(rows, cols, Vector::zeros(exec, rows + 1)?, Vector::zeros(exec, 0)?)
    }

    pub(crate) fn ensure_shape_fits(rows: usize, cols: usize) -> Result<()> {
        ensure_fits::<I>(rows as u64, "rows")?;
        ensure_fits::<I>(cols as u64, "columns").map(drop)
    }

    /// The first and the last offset, of the right number of them.
    pub(super) fn ends(rows: usize, offsets: Array<'_>) -> Result<(usize, usize)> {
        ensure!(
            offsets.len().checked_sub(1) == Some(rows),
            Shape,
            "{rows} rows need one offset more than that, not {}",
            offsets.len()
        );
        let (first, last) = (offsets.read::<I>(0)?, offsets.read::<I>(rows)?);
        match (first.try_into(), last.try_into()) {
            (Ok(start), Ok(end)) if start <= end => Ok((start, end)),
            _ => Err(error!(Invalid, "offsets must ascend and not be negative, but they go from {first} to {last}")),
        }
    }

    /// Checks all but the first and last offsets, which the caller has matched with the columns.
    pub(super) fn checked(self) -> Result<Self> {
        Self::ensure_shape_fits(self.rows(), self.cols())?;
        ensure_fits::<I>(self.nnz() as u64, "entries")?;
        let PatternRef { cols, offsets, columns, .. } = self.operand();
        Self::ensure_ascending(&self.exec, offsets)?;
        super::vector::ensure_ids_below::<I>(&self.exec, columns.signed_as::<I>(), cols, "column")?;
        if self.exec.steps().row_order(offsets, columns)? == RowOrder::Ascending {
            return Ok(self);
        }
        let mut trace = Trace::entries(&self.exec, offsets, columns.len());
        let (column, starts) = (trace.ids(columns), trace.source(offsets, I::Word::TYPE));
        let (at, zero) = (Symbol::position().convert(column.element), column.like(0.0));
        let before = trace.source(columns, column.element).at(at - at.like(1.0));
        let at = trace.find(column.le(before) & (starts.at(trace.row()) - starts.at(zero)).lt(at))?.unwrap_or(1);
        Err(error!(
            Invalid,
            "column {} at position {at} follows column {} in its row; columns must ascend without repeats, so use \
             `UnsortedCsr` to sort and sum them",
            columns.read::<I>(at)?,
            columns.read::<I>(at - 1)?
        ))
    }

    /// Refuses offsets that, read as unsigned, fall anywhere.
    pub(super) fn ensure_ascending(exec: &Exec, offsets: Array<'_>) -> Result<()> {
        let (rows, mut trace) = (offsets.len() - 1, Trace::new(exec, offsets.len() - 1));
        let falls = trace.ids(offsets.slice(1..rows + 1)).lt(trace.ids(offsets.slice(0..rows)));
        let Some(row) = trace.find(falls)? else { return Ok(()) };
        let (start, end) = (offsets.read::<I>(row)?, offsets.read::<I>(row + 1)?);
        Err(error!(Invalid, "offsets must ascend and not be negative, but row {row} goes from {start} to {end}"))
    }

    /// Wraps arrays that are known to be valid, or are about to be checked.
    pub(super) fn trusted(exec: &Exec, cols: usize, offsets: Arc<Buffer>, columns: Arc<Buffer>) -> Self {
        Self::sharing(exec, Arc::new(Arrays { cols, offsets, columns, memo: Memo::default() }))
    }

    pub(super) fn sharing(exec: &Exec, arrays: Arc<Arrays>) -> Self {
        Self { exec: exec.clone(), arrays, index: PhantomData }
    }

    /// Wraps what a kernel returned.
    pub(crate) fn from_structure(exec: &Exec, cols: usize, structure: NewPattern) -> Self {
        Self::trusted(exec, cols, Arc::new(structure.offsets), Arc::new(structure.columns))
    }

    /// The executor that holds the pattern.
    pub fn exec(&self) -> &Exec {
        &self.exec
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.arrays.offsets.len() - 1
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.arrays.cols
    }

    /// The number of entries.
    pub fn nnz(&self) -> usize {
        self.arrays.columns.len()
    }

    /// Where each row starts, and the last ends. This shares the pattern's memory.
    pub fn offsets(&self) -> Vector<I> {
        Vector::from_buffer(&self.exec, self.arrays.offsets.clone())
    }

    /// The column of each entry. This shares the pattern's memory.
    pub fn column_ids(&self) -> Vector<I> {
        Vector::from_buffer(&self.exec, self.arrays.columns.clone())
    }

    /// The offsets and the columns, if they are on the host.
    pub fn as_slices(&self) -> Result<(&[I], &[I])> {
        Ok((self.arrays.offsets.array().host()?, self.arrays.columns.array().host()?))
    }

    /// The pattern on `exec`. Nothing is copied if `exec` can use it where it is.
    pub fn to(&self, exec: &Exec) -> Result<Self> {
        let PatternRef { cols, offsets, columns, .. } = self.operand();
        Ok(if exec.reaches(offsets) {
            Self::sharing(exec, self.arrays.clone())
        } else {
            Self::trusted(exec, cols, exec.copy_of(offsets)?.into(), exec.copy_of(columns)?.into())
        })
    }

    /// Whether both have the same shape and entries. They must be on one device.
    ///
    /// Clones answer at once; others are compared entry by entry, which waits for a device.
    pub fn same_as(&self, other: &Self) -> Result<bool> {
        self.exec.ensure_reaches(other.operand().offsets, "the other matrix")?;
        self.exec.steps().same_pattern(self.operand(), other.operand())
    }

    /// The first offset, which only a view of a caller's slices has above 0.
    pub(super) fn base(&self) -> Result<usize> {
        if self.exec.is_host() { Ok(self.operand().host::<I::Word>()?.base) } else { Ok(0) }
    }

    /// For plans: refuses an operand, called `what` in the message, with any other pattern.
    pub(crate) fn ensure_same(&self, operand: &Self, what: &str) -> Result<()> {
        ensure!(
            self.same_as(operand)?,
            WrongPattern,
            "the plan was made for another pattern than {what} has: {self:?} against {operand:?}"
        );
        Ok(())
    }

    /// A clone that may be kept: a copy, with offsets from 0, if the arrays are a view's.
    pub(crate) fn owned(&self) -> Result<Self> {
        if self.arrays.offsets.is_borrowed() { self.copied() } else { Ok(self.clone()) }
    }

    #[inline]
    pub(crate) fn operand(&self) -> PatternRef<'_> {
        let Arrays { cols, offsets, columns, memo } = &*self.arrays;
        PatternRef { cols: *cols, offsets: offsets.array(), columns: columns.array(), memo }
    }
}

impl<I: Index> fmt::Debug for Pattern<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pattern({}x{}, {} entries, on {})", self.rows(), self.cols(), self.nnz(), self.exec)
    }
}
