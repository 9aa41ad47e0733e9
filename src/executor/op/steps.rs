//! Small steps on arrays of any type, each an expression, that both kernels and the public types need.

use super::{Effect, Evaluator, Items, Output, PatternRef, Reduction, Trace};
use crate::constant::Constant;
use crate::executor::{Array, ArrayMut, Buffer, StridedMut};
use crate::expression::{Op, Symbol};
use crate::{ElementType, Result};

/// How columns follow each other within rows. Later variants are worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum RowOrder {
    /// Each is above the one before it.
    Ascending,
    /// None is below the one before it, but one equals it.
    Repeating,
    /// One is below the one before it.
    Unsorted,
}

impl dyn Evaluator {
    pub(crate) fn fill(&self, value: Constant, target: StridedMut<'_>) -> Result<()> {
        let (rows, cols) = (target.strided().rows(), target.strided().cols());
        let trace = Trace::over(self, Items { rows, cols, offsets: None });
        trace.run(&[Output::store(Symbol::constant(Op::Scalar, value.reinterpret(value.element().bits())), target)])
    }

    /// `target[i] = source[positions[i]]`, or zero where that is out of range.
    pub(crate) fn gather(
        &self,
        source: Array<'_>,
        positions: Array<'_>,
        conjugate: bool,
        target: ArrayMut<'_>,
    ) -> Result<()> {
        let mut trace = Trace::new(self, positions.len());
        let element = if conjugate { source.element() } else { source.element().bits() };
        let value = trace.source(source, element).at(trace.ids(positions));
        trace.run(&[Output::store(if conjugate { value.conj() } else { value }, target)])
    }

    pub(crate) fn gathered(&self, source: Array<'_>, positions: Array<'_>) -> Result<Buffer> {
        let mut target = self.allocate(source.element(), positions.len())?;
        self.gather(source, positions, false, target.array_mut()).map(|()| target)
    }

    /// Whether two patterns in the executor's reach have one shape and the same entries. Unless they
    /// are clones, this waits for a device.
    pub(crate) fn same_pattern(&self, a: PatternRef<'_>, b: PatternRef<'_>) -> Result<bool> {
        if std::ptr::eq(a.memo, b.memo) || (a.rows(), a.cols(), a.nnz()) != (b.rows(), b.cols(), b.nnz()) {
            return Ok(std::ptr::eq(a.memo, b.memo));
        }
        let word = if a.word() == b.word() { a.word() } else { ElementType::U64 };
        let equal = |arrays: [Array<'_>; 2], are_offsets: bool| {
            let mut trace = Trace::new(self, arrays[0].len());
            let [a, b] = arrays.map(|array| {
                let id = trace.ids(array);
                if are_offsets { id - trace.source(array, id.element).at(id.like(0.0)) } else { id }.convert(word)
            });
            trace.find(!a.eq(b)).map(|difference| difference.is_none())
        };
        Ok(equal([a.offsets, b.offsets], true)? && equal([a.columns, b.columns], false)?)
    }

    /// The row of each of the `nnz` entries that `offsets` describe.
    pub(crate) fn row_ids(&self, offsets: Array<'_>, nnz: usize) -> Result<Buffer> {
        let trace = Trace::entries(self, offsets, nnz);
        trace.collect(trace.row())
    }

    /// The position of the first id that, read as unsigned, is not below `bound`. Waits for a device.
    pub(crate) fn first_beyond(&self, ids: Array<'_>, bound: usize) -> Result<Option<usize>> {
        let mut trace = Trace::new(self, ids.len());
        let (id, width) = (trace.ids(ids), 8 * ids.element().size());
        // A negative id must stay out of range, however great the bound.
        let end = 1u128 << (width - usize::from(ids.element() != id.element));
        let bound = (bound as u128).min(end).min((1 << width) - 1) as usize;
        trace.find(Symbol::count(id.element, bound).le(id))
    }

    /// The worst order that any row has. The offsets must ascend. Waits for a device.
    pub(crate) fn row_order(&self, offsets: Array<'_>, columns: Array<'_>) -> Result<RowOrder> {
        if !self.has_neighbours(offsets, columns, Op::LessOrEqual)? {
            return Ok(RowOrder::Ascending);
        }
        Ok(if self.has_neighbours(offsets, columns, Op::Less)? { RowOrder::Unsorted } else { RowOrder::Repeating })
    }

    /// Whether a column compares so with the one before it in its row. Counting such pairs everywhere,
    /// and again where rows start, needs no search for rows.
    fn has_neighbours(&self, offsets: Array<'_>, columns: Array<'_>, comparison: Op) -> Result<bool> {
        let (rows, word) = (offsets.len() - 1, offsets.element().unsigned());
        let count = |trace: &Trace<'_>, condition: Symbol| {
            let mut count = self.allocate(word, 1)?;
            trace.run(&[Output::new(Effect::Reduce(Reduction::Sum), condition.convert(word), count.array_mut())])?;
            count.array().read_index(0)
        };
        let Some(pairs) = columns.len().checked_sub(1) else { return Ok(false) };
        let everywhere = {
            let mut trace = Trace::new(self, pairs);
            let (before, column) = (trace.ids(columns.slice(0..pairs)), trace.ids(columns.slice(1..pairs + 1)));
            count(&trace, column.compare(comparison, before))?
        };
        let mut trace = Trace::new(self, rows);
        let (start, end) = (trace.ids(offsets.slice(0..rows)), trace.ids(offsets.slice(1..rows + 1)));
        let (base, columns) = (trace.source(offsets, word).at(start.like(0.0)), trace.source(columns, word));
        let (before, column) = (columns.at(start - base - start.like(1.0)), columns.at(start - base));
        Ok(count(&trace, base.lt(start) & start.lt(end) & column.compare(comparison, before))? < everywhere)
    }
}
