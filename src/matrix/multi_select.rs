//! Submatrices and queries of rows with repeats: work on the entries, then expand them to items.

use super::select::ALL_DIAGONALS;
use super::{MultiPattern, Operand, Pattern, Selection, Vector};
use crate::executor::op::{Capacity, RowChoice};
use crate::{Index, Lookup, LookupKind, Result};

impl<I: Index> MultiPattern<I> {
    /// The row of each item.
    pub fn row_ids(&self) -> Result<Vector<I>> {
        self.offsets().expand_rows(self.len())
    }

    /// The pattern with the same rows, in which each item's column is its position. So it has an entry for each item.
    pub(crate) fn item_pattern(&self) -> Result<Pattern<I>> {
        let items = Vector::<I>::sequence(self.exec(), self.len())?;
        Ok(Pattern::trusted(self.exec(), self.len(), self.offsets().buffer().clone(), items.buffer().clone()))
    }

    /// For each item, the one of `values` for its entry of the pattern.
    pub(crate) fn spread<T: crate::Element>(&self, values: &Vector<T>) -> Result<Vector<T>> {
        self.groups().map_or(Ok(values.clone()), |groups| values.select_trusted(&groups.expand_rows(self.len())?))
    }

    /// The items in these rows and columns, each a [`Selection`], and the position that each had.
    /// Repeats keep their order.
    pub fn select<'a>(
        &self,
        rows: impl Into<Selection<'a, I>>,
        columns: impl Into<Selection<'a, I>>,
    ) -> Result<(Self, Vector<I>)> {
        let entries = self.pattern().select(rows, columns)?;
        let (pattern, (groups, items)) = (entries.pattern().clone(), self.items_of(entries.positions())?);
        let Some(groups) = groups.filter(|_| items.len() > pattern.nnz()) else { return Ok((pattern.into(), items)) };
        let offsets = groups.select_trusted(&pattern.offsets())?;
        let columns = pattern.column_ids().select_trusted(&groups.expand_rows(items.len())?)?;
        Ok((Self::with_repeats(offsets, columns, pattern, groups), items))
    }

    /// All items at the rows and columns asked for, query after query: their positions, and for
    /// each the query that it answers. The lists are those of [`Lookup::find_all`].
    pub fn find_all(
        &self,
        rows: &(impl Operand<Element = I> + ?Sized),
        columns: &(impl Operand<Element = I> + ?Sized),
    ) -> Result<(Vector<I>, Vector<I>)> {
        let lookup = Lookup::with_kinds(self.pattern(), &[LookupKind::Full])?;
        let answered = lookup.contains_all(rows, columns)?.true_positions::<I>()?;
        Ok(match self.items_of(&lookup.find_all(rows, columns)?.select_trusted(&answered)?)? {
            (None, items) => (items, answered),
            (Some(groups), items) => {
                let queries = answered.select_trusted(&groups.expand_rows(items.len())?)?;
                (items, queries)
            }
        })
    }

    /// The items of `entries`, one entry after another, and where each entry's start if any repeat.
    fn items_of(&self, entries: &Vector<I>) -> Result<(Option<Vector<I>>, Vector<I>)> {
        let Some(groups) = self.groups() else { return Ok((None, entries.clone())) };
        // A row for each entry, holding its repeats. Only the kernel that takes whole rows sees it.
        let repeats = Pattern::<I>::trusted(
            self.exec(),
            self.cols(),
            groups.buffer().clone(),
            self.column_ids().buffer().clone(),
        );
        let (rows, capacity) = (RowChoice::List(entries.array()), Capacity::of::<I, I>(self.exec().device()));
        let (chosen, items) = repeats.cut(rows, 0..self.cols(), ALL_DIAGONALS, capacity)?;
        Ok((Some(chosen.offsets()), items))
    }
}
