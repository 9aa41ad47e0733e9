//! Submatrices, triangles and choices of single entries.

use super::{Csr, CsrView, DenseView, Operand, Pattern, Vector, sparse_methods};
use crate::error::ensure;
use crate::executor::op::{self, Capacity, Constant, MovedPattern, NewPattern, RowChoice};
use crate::executor::{Array, Trace};
use crate::expression::{Op, Symbol};
use crate::{ElementType, EntryMap, ErrorKind, Exec, Index, Permutation, Result, Scalar, Value};
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

/// The rows or the columns that `select` takes: `..`, a range, a list of ids in any order and with
/// repeats, or a [`Permutation`]. A list must be on the matrix's device.
///
/// Memory use does not follow the number of columns, which may be vast. Selecting some rows of a transposed view keeps
/// the transposed pattern with the matrix, so that later calls cost only what their rows hold.
///
/// ```
/// let a: sparsile::Csr<f64> = sparsile::Csr::new(1, 3, vec![0, 3], vec![0, 1, 2], vec![1.0, 2.0, 3.0])?;
/// assert_eq!(a.select(.., 1..3)?.values().to_vec()?, [2.0, 3.0]);
/// assert_eq!(a.select(&[0, 0], &[2, 0])?.values().to_vec()?, [3.0, 1.0, 3.0, 1.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Selection<'a, I: Index = i32>(Choice<'a, I>);

#[derive(Clone, Copy, Debug)]
enum Choice<'a, I: Index> {
    /// With no end, it goes on to the last.
    Range(usize, Option<usize>),
    List(DenseView<'a, I>),
    Permutation(&'a Permutation<I>),
}

macro_rules! selections {
    ($($type:ty: |$value:pat_param| $choice:expr;)*) => {$(
        impl<'a, I: Index> From<$type> for Selection<'a, I> {
            fn from($value: $type) -> Self {
                Self($choice)
            }
        }
    )*};
}

selections! {
    RangeFull: |_| Choice::Range(0, None);
    Range<usize>: |range| Choice::Range(range.start, Some(range.end));
    RangeFrom<usize>: |range| Choice::Range(range.start, None);
    RangeTo<usize>: |range| Choice::Range(0, Some(range.end));
    RangeInclusive<usize>: |range| Choice::Range(*range.start(), Some(range.end().saturating_add(1)));
    RangeToInclusive<usize>: |range| Choice::Range(0, Some(range.end.saturating_add(1)));
    &'a Permutation<I>: |permutation| Choice::Permutation(permutation);
}

impl<'a, I: Index, L: Operand<Element = I> + ?Sized> From<&'a L> for Selection<'a, I> {
    fn from(ids: &'a L) -> Self {
        Self(Choice::List(ids.as_dense()))
    }
}

impl<'a, I: Index> Selection<'a, I> {
    /// The choice among `count` of a `thing`, once it is known to be in range and in reach.
    pub(crate) fn checked(self, exec: &Exec, count: usize, thing: &str) -> Result<RowChoice<'a>> {
        Ok(match self.0 {
            Choice::Range(start, end) => {
                let end = end.unwrap_or(count);
                ensure!(
                    start <= end && end <= count,
                    OutOfRange,
                    "{thing}s {start}..{end} are not within the {count} there are"
                );
                RowChoice::Range { first: start, count: end - start }
            }
            Choice::List(ids) => RowChoice::List(ids.as_ids_below(exec, count, thing)?),
            Choice::Permutation(permutation) => {
                let ids = permutation.ids().as_dense();
                RowChoice::List(ids.as_list_of(exec, "the permutation", (count, &format!("{thing}s")))?)
            }
        })
    }
}

/// A new pattern, and the old position of each of its entries.
type Part<I> = (Pattern<I>, Vector<I>);

/// The least `column - row` to keep, and one past the greatest.
type Band = (i64, i64);

pub(super) const ALL_DIAGONALS: Band = (i64::MIN, i64::MAX);

impl<I: Index> Pattern<I> {
    /// The submatrix of these rows and columns, each a [`Selection`].
    pub fn select<'a>(
        &self,
        rows: impl Into<Selection<'a, I>>,
        columns: impl Into<Selection<'a, I>>,
    ) -> Result<EntryMap<I>> {
        self.mapped(self.view().select_stored::<()>(rows.into(), columns.into()))
    }

    /// The entries on and below a diagonal: 0 is the main one, and -1 the one below it.
    pub fn lower(&self, diagonal: i64) -> Result<EntryMap<I>> {
        self.mapped(self.triangle::<()>(diagonal, true))
    }

    /// The entries on and above a diagonal: 0 is the main one, and 1 the one above it.
    pub fn upper(&self, diagonal: i64) -> Result<EntryMap<I>> {
        self.mapped(self.triangle::<()>(diagonal, false))
    }

    /// The entries whose flag is true.
    pub fn filter(&self, flags: &(impl Operand<Element = bool> + ?Sized)) -> Result<EntryMap<I>> {
        self.mapped(self.flagged(flags.as_dense()))
    }

    fn mapped(&self, part: Result<Part<I>>) -> Result<EntryMap<I>> {
        part.map(|(pattern, positions)| EntryMap::new(self.clone(), pattern, positions))
    }

    fn part(&self, cols: usize, moved: MovedPattern) -> Part<I> {
        (Self::from_structure(self.exec(), cols, moved.structure), Vector::from_buffer(self.exec(), moved.positions))
    }

    /// The submatrix for choices that have been checked.
    pub(super) fn submatrix(&self, rows: RowChoice<'_>, columns: RowChoice<'_>, capacity: Capacity) -> Result<Part<I>> {
        Self::ensure_shape_fits(rows.count(), columns.count())?;
        match (rows, columns) {
            (_, RowChoice::Range { first, count }) => self.cut(rows, first..first + count, ALL_DIAGONALS, capacity),
            (RowChoice::Range { first: 0, count }, RowChoice::List(ids)) if count == self.rows() => {
                self.pick(ids, capacity)
            }
            (_, RowChoice::List(ids)) => {
                // Whole rows, repeated, can be too many entries where the submatrix is not.
                let (first, second) = match self.cut(rows, 0..self.cols(), ALL_DIAGONALS, capacity) {
                    Err(cause) if matches!(cause.kind(), ErrorKind::Overflow | ErrorKind::OutOfMemory) => {
                        let first = self.pick(ids, capacity)?;
                        (first.1, first.0.cut(rows, 0..ids.len(), ALL_DIAGONALS, capacity)?)
                    }
                    first => first.and_then(|first| Ok((first.1, first.0.pick(ids, capacity)?)))?,
                };
                Ok((second.0, first.select_trusted(&second.1)?))
            }
        }
    }

    pub(super) fn cut(
        &self,
        rows: RowChoice<'_>,
        columns: Range<usize>,
        diagonals: Band,
        capacity: Capacity,
    ) -> Result<Part<I>> {
        let (pattern, cols, host) = (self.operand(), columns.len(), op::SelectRows::host::<I::Word>());
        let op = op::SelectRows { pattern, rows, columns: (columns.start, columns.end), diagonals, capacity, host };
        Ok(self.part(cols, self.exec().select_rows(op)?))
    }

    fn pick(&self, ids: Array<'_>, capacity: Capacity) -> Result<Part<I>> {
        let op =
            op::SelectColumns { pattern: self.operand(), ids, capacity, host: op::SelectColumns::host::<I::Word>() };
        Ok(self.part(ids.len(), self.exec().select_columns(op)?))
    }

    fn triangle<T: Value>(&self, diagonal: i64, is_lower: bool) -> Result<Part<I>> {
        let band = if is_lower { (i64::MIN, diagonal.saturating_add(1)) } else { (diagonal, i64::MAX) };
        self.cut(
            RowChoice::Range { first: 0, count: self.rows() },
            0..self.cols(),
            band,
            Capacity::of::<T, I>(self.exec().device()),
        )
    }

    fn flagged(&self, flags: DenseView<'_, bool>) -> Result<Part<I>> {
        let flags = flags.as_list_of(self.exec(), "the flag list", (self.nnz(), "entries"))?;
        let (exec, pattern) = (self.exec(), self.operand());
        let [offsets, positions] =
            exec.compact(op::Compact { offsets: pattern.offsets, flags, host: op::Compact::host::<I::Word>() })?;
        let columns = exec.steps().gathered(pattern.columns, positions.array())?;
        Ok(self.part(self.cols(), MovedPattern::new(NewPattern::new(offsets, columns), positions)))
    }
}

impl<T: Value, I: Index> CsrView<'_, T, I> {
    /// The part of the stored pattern that holds a submatrix of `U`.
    pub(super) fn select_stored<U: Value>(&self, rows: Selection<'_, I>, columns: Selection<'_, I>) -> Result<Part<I>> {
        let (exec, stored) = (self.exec(), self.storage());
        let (rows, columns) =
            stored.orient(rows.checked(exec, self.rows(), "row")?, columns.checked(exec, self.cols(), "column")?);
        stored.pattern.submatrix(rows, columns, Capacity::of::<U, I>(exec.device()))
    }

    /// The submatrix in the layout that `finish` makes, which is by rows if `wants_rows`.
    fn selected<M>(
        &self,
        (rows, columns): (Selection<'_, I>, Selection<'_, I>),
        wants_rows: bool,
        finish: impl FnOnce(Csr<T, I>, bool) -> Result<M>,
    ) -> Result<M> {
        let (exec, stored) = (self.exec(), self.storage());
        let (rows, columns) = (rows.checked(exec, self.rows(), "row")?, columns.checked(exec, self.cols(), "column")?);
        let capacity = Capacity::of::<T, I>(exec.device());
        // A transposed view's rows are stored columns, and finding those reads all stored rows that are chosen.
        // The kept transpose has an offset for each of them, which a vast number would rule out.
        let is_narrower = (rows.count() as u128 * self.cols() as u128) < columns.count() as u128 * self.rows() as u128;
        if wants_rows && stored.transposed && is_narrower && self.rows() / 16 <= self.nnz() + self.cols() {
            let (transpose, old) = stored.pattern.kept_transpose()?;
            let (pattern, positions) = transpose.submatrix(rows, columns, capacity)?;
            return self.with_values((pattern, old.select_trusted(&positions)?), |matrix, _| finish(matrix, false));
        }
        let (rows, columns) = stored.orient(rows, columns);
        self.with_values(stored.pattern.submatrix(rows, columns, capacity)?, finish)
    }

    fn triangle(&self, diagonal: i64, is_lower: bool) -> Result<Part<I>> {
        let stored = self.storage();
        let diagonal = if stored.transposed { diagonal.saturating_neg() } else { diagonal };
        stored.pattern.triangle::<T>(diagonal, is_lower != stored.transposed)
    }

    /// A part of the stored pattern with its values, which `finish` learns to be transposed or not.
    pub(super) fn with_values<M>(&self, part: Part<I>, finish: impl FnOnce(Csr<T, I>, bool) -> Result<M>) -> Result<M> {
        let (stored, mut matrix) = (self.storage(), Csr::unwritten(&part.0)?);
        part.1.gather::<T>(stored.values, stored.conjugated, matrix.parts_mut()?.1)?;
        finish(matrix, stored.transposed)
    }
}

impl<T: Scalar, I: Index> CsrView<'_, T, I> {
    fn larger_than(&self, limit: f64) -> Result<Part<I>> {
        ensure!(limit >= 0.0, Invalid, "the magnitude to prune at is {limit}, but must be zero or more");
        let (stored, mut trace) = (self.storage(), Trace::new(self.exec(), self.nnz()));
        let value = trace.load(stored.values, T::TYPE).convert(T::TYPE.compute());
        let bound = |element, bound: f64| Symbol::constant(Op::Scalar, Constant::nearest(element, bound));
        let is_small = if T::TYPE.is_float() {
            let (size, nearest) = (value.abs(), limit as f32);
            let rounds_up = size.element == ElementType::F32 && f64::from(nearest) > limit;
            size.le(bound(size.element, if rounds_up { nearest.next_down().into() } else { limit }))
        } else {
            let value = value.convert(ElementType::I64);
            bound(value.element, -limit).le(value) & value.le(bound(value.element, limit))
        };
        stored.pattern.flagged(Vector::from_buffer(self.exec(), trace.collect(!is_small)?).as_dense())
    }
}

sparse_methods! {
    impl<T: Value> {
        /// The submatrix of these rows and columns, each a [`Selection`].
        pub fn select<'s>(
            &self,
            rows: impl Into<Selection<'s, I>>,
            columns: impl Into<Selection<'s, I>>,
        ) -> Result<Owned<T, I>> {
            CsrView::from(self).selected((rows.into(), columns.into()), Owned::<T, I>::IS_BY_ROWS, Owned::from_storage)
        }

        /// The entries on and below a diagonal: 0 is the main one, and -1 the one below it.
        pub fn lower(&self, diagonal: i64) -> Result<Owned<T, I>> {
            let view = CsrView::from(self);
            view.with_values(view.triangle(diagonal, true)?, Owned::from_storage)
        }

        /// The entries on and above a diagonal: 0 is the main one, and 1 the one above it.
        pub fn upper(&self, diagonal: i64) -> Result<Owned<T, I>> {
            let view = CsrView::from(self);
            view.with_values(view.triangle(diagonal, false)?, Owned::from_storage)
        }

        /// The entries whose flag is true. The flags are in the order that the values are stored in.
        pub fn filter(&self, flags: &(impl Operand<Element = bool> + ?Sized)) -> Result<Owned<T, I>> {
            let view = CsrView::from(self);
            view.with_values(view.storage().pattern.flagged(flags.as_dense())?, Owned::from_storage)
        }
    }
}

sparse_methods! {
    impl<T: Scalar> {
        /// Drops the entries whose magnitude is at most `limit`: with 0, the stored zeros. NaN stays.
        pub fn prune(&self, limit: f64) -> Result<Owned<T, I>> {
            let view = CsrView::from(self);
            view.with_values(view.larger_than(limit)?, Owned::from_storage)
        }
    }
}
