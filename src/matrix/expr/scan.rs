//! Running sums.

use super::inputs::{Binder, Input};
use super::reduce::widened;
use crate::executor::op::{Effect, Output, RUN, Reduction};
use crate::executor::{Buffer, Trace};
use crate::expression::{Expr, Op, Symbol};
use crate::matrix::Vector;
use crate::{Element, Result};

/// For each element, the sum of the closure's values up to and including its own.
///
/// ```
/// assert_eq!(sparsile::expr::scan(&[3, 1, 2], |x| x)?.to_vec()?, [3, 4, 6]);
/// assert_eq!(sparsile::expr::offsets(&[3, 1, 2], |x| x)?.to_vec()?, [0, 3, 4, 6]);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub fn scan<I: Input, T: Element>(inputs: I, term: impl FnOnce(I::Symbols) -> Expr<T>) -> Result<Vector<T>> {
    let (binder, term) = Binder::run(&inputs, term)?;
    Ok(Vector::from_buffer(binder.frame.exec, checked_sums(binder.trace, term.0, false)?))
}

/// A zero, and then the [`scan`]: from the lengths of rows, their offsets.
pub fn offsets<I: Input, T: Element>(inputs: I, term: impl FnOnce(I::Symbols) -> Expr<T>) -> Result<Vector<T>> {
    let (binder, term) = Binder::run(&inputs, term)?;
    Ok(Vector::from_buffer(binder.frame.exec, checked_sums(binder.trace, term.0, true)?))
}

fn checked_sums(trace: Trace<'_>, term: Symbol, from_zero: bool) -> Result<Buffer> {
    let (element, sums) = (term.element, running_sums(&trace, term.convert(widened(term.element)), from_zero)?);
    let mut trace = trace;
    if element.is_integer() {
        // All sums before the first that overflows are right.
        let sums = trace.source(sums.array().slice(usize::from(from_zero)..sums.len()), element);
        let before = sums.at(Symbol::position() - Symbol::position().like(1.0));
        trace.check(&[before.checked(Op::Add, term)], &[])?;
    } else {
        trace.check(&[term], &[])?;
    }
    if widened(element) == element {
        return Ok(sums);
    }
    let mut narrowing = Trace::new(trace.exec, sums.len());
    let wide = narrowing.load(sums.array(), widened(element));
    narrowing.collect(wide.convert(element))
}

/// Each run of [`RUN`] terms is added left to right, from the running sum of the totals of the runs
/// before it. Integers wrap, and faults are passed over.
pub(super) fn running_sums(trace: &Trace<'_>, term: Symbol, from_zero: bool) -> Result<Buffer> {
    let (exec, element, len, lead) = (trace.exec, term.element, trace.items.len(), usize::from(from_zero));
    let (runs, zero, sum) = (len.div_ceil(RUN), Reduction::Sum.identity(element), Effect::Reduce(Reduction::Sum));
    let segments = Trace::new(exec, runs + 1)
        .collect((Symbol::position() * Symbol::scalar(RUN as u64)).min(Symbol::scalar(len as u64)))?;
    let mut carries = exec.allocate(element, runs)?;
    if runs > 1 {
        trace.reduce_segments(segments.array(), Some(zero), Output::new(sum, term, carries.array_mut()))?;
        let mut totals = Trace::new(exec, runs - 1);
        let total = totals.load(carries.array().slice(0..runs - 1), element);
        let before = running_sums(&totals, total, true)?;
        drop(totals);
        carries = before;
    } else {
        exec.fill(zero, carries.array_mut().into())?;
    }
    let mut sums = exec.allocate(element, len.saturating_add(lead))?;
    exec.fill(zero, sums.array_mut().slice(0..lead).into())?;
    let output =
        Output::new(sum, term, carries.array_mut()).with_second(Some(sums.array_mut().slice(lead..len + lead)));
    trace.reduce_segments(segments.array(), None, output).map(|()| sums)
}
