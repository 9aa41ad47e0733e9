//! Sums and extremes, of all elements and of each row.

use super::inputs::{Binder, Input};
use super::scan::running_sums;
use crate::constant::Constant;
use crate::error::{ensure, error};
use crate::executor::op::{Effect, Output, RUN, Reduction};
use crate::executor::{Array, ArrayMut, Buffer, Evaluator, Trace};
use crate::expression::{Expr, Symbol};
use crate::matrix::{Vector, exact};
use crate::{Element, ElementType, ElementType::*, Result};

/// The sum of the closure's values, in the order of a dot product. Waits for a device.
pub fn sum<I: Input, T: Element>(inputs: I, term: impl FnOnce(I::Symbols) -> Expr<T>) -> Result<T> {
    let (binder, term) = Binder::run(&inputs, term)?;
    reduce(&binder.trace, Reduction::Sum, term.0, &[], "")?.0.array().read(0)
}

/// The number of elements for which the closure is true. Waits for a device.
pub fn count<I: Input>(inputs: I, condition: impl FnOnce(I::Symbols) -> Expr<bool>) -> Result<usize> {
    let (binder, condition) = Binder::run(&inputs, condition)?;
    Ok(totals(&binder.trace, Reduction::Sum, condition.0.convert(U64), &[])?.0.array().read::<u64>(0)? as usize)
}

/// The [`index`](super::index) of the first element for which the closure is true. Waits for a device.
pub fn position<I: Input>(inputs: I, condition: impl FnOnce(I::Symbols) -> Expr<bool>) -> Result<Option<usize>> {
    let (binder, condition) = Binder::run(&inputs, condition)?;
    binder.trace.check(&[condition.0], &[])?;
    binder.trace.find(condition.0)
}

/// The least of the closure's values and the first [`index`](super::index) that has it, unless
/// there are no elements. NaN counts as the least. Waits for a device.
pub fn min<I: Input, T: Element + PartialOrd>(
    inputs: I,
    term: impl FnOnce(I::Symbols) -> Expr<T>,
) -> Result<Option<(T, usize)>> {
    Binder::run(&inputs, term).and_then(|(binder, term)| extreme(&binder, Reduction::Min, term))
}

/// As [`min`], for the greatest. NaN counts as that too.
pub fn max<I: Input, T: Element + PartialOrd>(
    inputs: I,
    term: impl FnOnce(I::Symbols) -> Expr<T>,
) -> Result<Option<(T, usize)>> {
    Binder::run(&inputs, term).and_then(|(binder, term)| extreme(&binder, Reduction::Max, term))
}

fn extreme<T: Element>(binder: &Binder<'_>, how: Reduction, term: Expr<T>) -> Result<Option<(T, usize)>> {
    let (value, position) = reduce(&binder.trace, how, term.0, &[], "")?;
    let position = position.filter(|_| binder.trace.items.len() > 0);
    position.map(|position| Ok((value.array().read(0)?, position.array().read(0)?))).transpose()
}

/// The sum of the closure's values in each row of a sparse or dense matrix, in the order of a product's.
pub fn row_sums<I: Input, T: Element>(inputs: I, term: impl FnOnce(I::Symbols) -> Expr<T>) -> Result<Vector<T>> {
    let (binder, term) = Binder::run(&inputs, term)?;
    Ok(binder.vector(binder.reduce_rows(Reduction::Sum, term.0)?.0))
}

/// [`min`] for each row. An empty row gets infinity or the greatest integer, and the index `usize::MAX`.
pub fn row_min<I: Input, T: Element + PartialOrd>(
    inputs: I,
    term: impl FnOnce(I::Symbols) -> Expr<T>,
) -> Result<(Vector<T>, Vector<usize>)> {
    Binder::run(&inputs, term).and_then(|(binder, term)| row_extremes(&binder, Reduction::Min, term))
}

/// [`max`] for each row. An empty row gets minus infinity or the least integer, and the index `usize::MAX`.
pub fn row_max<I: Input, T: Element + PartialOrd>(
    inputs: I,
    term: impl FnOnce(I::Symbols) -> Expr<T>,
) -> Result<(Vector<T>, Vector<usize>)> {
    Binder::run(&inputs, term).and_then(|(binder, term)| row_extremes(&binder, Reduction::Max, term))
}

fn row_extremes<T: Element>(binder: &Binder<'_>, how: Reduction, term: Expr<T>) -> Result<(Vector<T>, Vector<usize>)> {
    let (values, positions) = binder.reduce_rows(how, term.0)?;
    Ok((binder.vector(values), binder.vector(positions.expect("an extreme has a position"))))
}

/// The totals, and the positions of extremes.
type Totals = (Buffer, Option<Buffer>);

/// For rows with more than [`RUN`] terms: the segments that cut them into runs, then those that
/// cut the lists of run totals, and so on. The last are the rows.
struct Levels(Vec<Buffer>);

impl Levels {
    fn new(exec: &dyn Evaluator, offsets: Array<'_>, mut longest: usize) -> Result<Self> {
        let (rows, word, mut levels, mut last) = (offsets.len() - 1, offsets.element().unsigned(), Vec::new(), None);
        while longest > RUN {
            let offsets = last.as_ref().map_or(offsets, Buffer::array);
            let (trace, len) = row_lengths(exec, offsets);
            let runs = ((len + len.like(RUN as f64 - 1.0)) >> len.like(RUN.ilog2().into())).max(len.like(1.0));
            let firsts = running_sums(&trace, runs, true)?;
            // One item more than there are runs gives the end of the last.
            let mut trace = Trace::entries(exec, firsts.array(), firsts.array().read_index(rows)? + 1);
            let (row, starts) = (trace.row(), trace.source(offsets, word));
            let within = Symbol::position().convert(word) - trace.source(firsts.array(), word).at(row);
            levels.push(
                trace.collect((starts.at(row) + within * row.like(RUN as f64)).min(starts.at(row + row.like(1.0))))?,
            );
            drop(trace);
            (last, longest) = (Some(firsts), longest.div_ceil(RUN));
        }
        levels.extend(last);
        Ok(Self(levels))
    }
}

fn row_lengths<'a>(exec: &'a dyn Evaluator, offsets: Array<'a>) -> (Trace<'a>, Symbol) {
    let (rows, mut trace) = (offsets.len() - 1, Trace::new(exec, offsets.len() - 1));
    let len = trace.ids(offsets.slice(1..rows + 1)) - trace.ids(offsets.slice(0..rows));
    (trace, len)
}

impl Binder<'_> {
    fn reduce_rows(&self, how: Reduction, term: Symbol) -> Result<Totals> {
        let (exec, (rows, cols)) = (self.trace.exec, self.frame.shape());
        let (even, made);
        let (offsets, levels) = match self.frame.pattern {
            Some(pattern) => {
                let levels = pattern.memo.get_or_make(|| {
                    let (trace, len) = row_lengths(exec, pattern.offsets);
                    Levels::new(
                        exec,
                        pattern.offsets,
                        totals(&trace, Reduction::Max, len, &[])?.0.array().read_index(0)?,
                    )
                });
                (pattern.offsets, levels?)
            }
            None => {
                even = Trace::new(exec, rows.saturating_add(1))
                    .collect(Symbol::position() * Symbol::scalar(cols as u64))?;
                made = Levels::new(exec, even.array(), cols)?;
                (even.array(), &made)
            }
        };
        let levels = Vec::from_iter(levels.0.iter().map(Buffer::array).chain(levels.0.is_empty().then_some(offsets)));
        reduce(&self.trace, how, term, &levels, "row")
    }
}

/// The totals of terms of 32 or 64 bits, through `levels` or else of all. Integers wrap.
fn totals(trace: &Trace<'_>, how: Reduction, term: Symbol, levels: &[Array<'_>]) -> Result<Totals> {
    let (exec, len) = (trace.exec, levels.first().map_or(1, |segments| segments.len() - 1));
    let mut values = exec.allocate(term.element, len)?;
    let mut positions = (how != Reduction::Sum).then(|| exec.allocate(usize::TYPE, len)).transpose()?;
    let output = Output::new(Effect::Reduce(how), term, values.array_mut())
        .with_second(positions.as_mut().map(Buffer::array_mut));
    let Some((&segments, higher)) = levels.split_first() else {
        return trace.check(&[term], &[output]).map(|()| (values, positions));
    };
    trace.check(&[term], &[])?;
    trace.reduce_segments(segments, Some(how.identity(term.element)), output)?;
    if higher.is_empty() {
        return Ok((values, positions));
    }
    let mut trace = Trace::new(exec, len);
    let term = trace.load(values.array(), term.element);
    let (totals, runs) = totals(&trace, how, term, higher)?;
    Ok((
        totals,
        positions.zip(runs).map(|(positions, runs)| exec.gathered(positions.array(), runs.array())).transpose()?,
    ))
}

/// The type in which terms of `element` are added or compared.
pub(super) fn widened(element: ElementType) -> ElementType {
    if matches!(element, Unit | Bool) { U64 } else { element.compute() }
}

/// [`totals`] of any type. A sum of integers is exact, or an error that calls its segment a `thing`.
fn reduce(trace: &Trace<'_>, how: Reduction, term: Symbol, levels: &[Array<'_>], thing: &str) -> Result<Totals> {
    let element = term.element;
    let finished = |parts: &[Buffer], finish: &dyn Fn(&[Symbol]) -> Symbol| {
        let (mut made, mut trace) =
            (trace.exec.allocate(element, parts[0].len())?, Trace::new(trace.exec, parts[0].len()));
        let total = finish(&Vec::from_iter(parts.iter().map(|part| trace.load(part.array(), part.array().element()))));
        match trace.find_fault(&[total], &[Output::store(total, made.array_mut())])? {
            None => Ok(made),
            Some((_, row)) => {
                let place = if levels.is_empty() { String::new() } else { format!(" of {thing} {row}") };
                Err(error!(Overflow, "the sum{place} overflows {element}"))
            }
        }
    };
    if how != Reduction::Sum || !element.is_integer() {
        let (values, positions) = totals(trace, how, term.convert(widened(element)), levels)?;
        let is_wide = widened(element) != element;
        return Ok((
            if is_wide { finished(&[values], &|parts| parts[0].convert(element))? } else { values },
            positions,
        ));
    }
    ensure!(trace.items.len() as u64 >> 32 == 0, Unsupported, "a sum of integers can have up to 2^32 - 1 terms");
    let sums = exact::summands(element).iter().map(|part| totals(trace, how, part(term), levels).map(|sums| sums.0));
    Ok((finished(&sums.collect::<Result<Vec<_>>>()?, &|sums| exact::total(element, sums))?, None))
}

/// Sums each group of `values`, or of their elements at `order`, left to right from its first.
pub(crate) fn sum_groups(
    exec: &dyn Evaluator,
    values: Array<'_>,
    order: Option<Array<'_>>,
    groups: Array<'_>,
    mut sums: ArrayMut<'_>,
) -> Result<()> {
    let (element, mut trace) = (values.element(), Trace::new(exec, order.unwrap_or(values).len()));
    let term = match order {
        Some(order) => trace.source(values, element).at(trace.ids(order)),
        None => trace.load(values, element),
    };
    if element.is_integer() || widened(element) != element {
        return sums.copy_from(reduce(&trace, Reduction::Sum, term, &[groups], "the repeats of entry")?.0.array());
    }
    // Adding to -0 changes no number.
    let initial = Constant::nearest(element, -0.0);
    trace.reduce_segments(groups, Some(initial), Output::new(Effect::Reduce(Reduction::Sum), term, sums))
}
