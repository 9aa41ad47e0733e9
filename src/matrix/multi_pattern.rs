//! Sorted rows in which a column may repeat.

use super::{Csr, Pattern, Vector, expr};
use crate::error::ensure;
use crate::executor::Trace;
use crate::{Element, Exec, Index, Operand, Result, Scalar};
use std::fmt;

/// Compressed rows whose columns are in range and sorted, but may repeat.
///
/// Its *items* are the columns as listed. The items with one row and column form one entry of
/// its [`pattern`](Self::pattern). It never changes, and clones share it.
///
/// ```
/// let list = sparsile::Triplets::from_arrays(2, 3, vec![1, 0, 1, 1], vec![2, 1, 0, 2], vec![(); 4])?;
/// let (rows, order) = list.to_multi_pattern()?;
/// assert_eq!(rows.offsets().to_vec()?, [0, 1, 4]);
/// assert_eq!(rows.column_ids().to_vec()?, [1, 0, 2, 2]);
/// assert_eq!(order.to_vec()?, [1, 2, 0, 3]);
/// assert_eq!(rows.pattern().nnz(), 3);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone)]
pub struct MultiPattern<I = i32> {
    offsets: Vector<I>,
    columns: Vector<I>,
    pattern: Pattern<I>,
    groups: Option<Vector<I>>,
}

impl<I: Index> MultiPattern<I> {
    /// The arrays must agree, as their accessors describe.
    pub(crate) fn with_repeats(offsets: Vector<I>, columns: Vector<I>, pattern: Pattern<I>, groups: Vector<I>) -> Self {
        Self { offsets, columns, pattern, groups: Some(groups) }
    }

    /// The executor that holds the arrays.
    pub fn exec(&self) -> &Exec {
        self.pattern.exec()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.pattern.rows()
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.pattern.cols()
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.columns.len()
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// Where each row's items start, and the last row's end.
    pub fn offsets(&self) -> &Vector<I> {
        &self.offsets
    }

    /// The column of each item.
    pub fn column_ids(&self) -> &Vector<I> {
        &self.columns
    }

    /// The same rows without their repeats. If there are none, it shares their memory.
    pub fn pattern(&self) -> &Pattern<I> {
        &self.pattern
    }

    /// Entry `e` of the pattern stands for the items `groups[e]..groups[e + 1]`. This is `None`
    /// exactly if nothing repeats, so that entries and items are the same.
    pub fn groups(&self) -> Option<&Vector<I>> {
        self.groups.as_ref()
    }

    /// The matrix of a value for each item. Repeats are summed in their order.
    pub fn sum<T: Scalar>(&self, values: &(impl Operand<Element = T> + ?Sized)) -> Result<Csr<T, I>> {
        let values = values.to_vector()?;
        let Some(groups) = &self.groups else { return Csr::from_pattern(&self.pattern, values) };
        ensure!(values.len() == self.len(), Shape, "there are {} values for {} items", values.len(), self.len());
        self.exec().ensure_reaches(values.array(), "the value array")?;
        let mut matrix = Csr::unwritten(&self.pattern)?;
        expr::sum_groups(self.exec(), values.array(), None, groups.array(), matrix.parts_mut()?.1)?;
        Ok(matrix)
    }

    /// The matrix that averages over each row's items: an entry holds the number of its items over
    /// the number of its row's. `T` must be a floating-point type.
    pub fn mean<T: Scalar>(&self) -> Result<Csr<T, I>> {
        ensure!(T::TYPE.is_float(), Unsupported, "{} cannot hold a mean; use a floating-point type", T::TYPE);
        let (mut trace, word) =
            (Trace::entries(self.exec(), self.pattern.operand().offsets, self.pattern.nnz()), I::Word::TYPE);
        let (row, starts, real) = (trace.row(), trace.source(self.offsets.array(), word), T::TYPE.real().compute());
        let part = self.groups.as_ref().map_or(row.like(1.0), |groups| {
            trace.ids(groups.array().slice(1..groups.len())) - trace.ids(groups.array().slice(0..groups.len() - 1))
        });
        let share = part.convert(real) / (starts.at(row + row.like(1.0)) - starts.at(row)).convert(real);
        Csr::from_pattern(&self.pattern, Vector::from_buffer(self.exec(), trace.collect(share.convert(T::TYPE))?))
    }

    /// The rows on `exec`. Nothing is copied if `exec` can use them where they are.
    pub fn to(&self, exec: &Exec) -> Result<Self> {
        let pattern = self.pattern.to(exec)?;
        let Some(groups) = &self.groups else { return Ok(pattern.into()) };
        Ok(Self::with_repeats(self.offsets.to(exec)?, self.columns.to(exec)?, pattern, groups.to(exec)?))
    }
}

impl<I: Index> From<Pattern<I>> for MultiPattern<I> {
    fn from(pattern: Pattern<I>) -> Self {
        Self { offsets: pattern.offsets(), columns: pattern.column_ids(), pattern, groups: None }
    }
}

impl<I: Index> fmt::Debug for MultiPattern<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MultiPattern({}x{}, {} items, on {})", self.rows(), self.cols(), self.len(), self.exec())
    }
}
