//! Choosing and ordering elements.

use super::inputs::{Binder, Frame, Input};
use super::reduce::widened;
use crate::executor::{Array, Buffer, Layout, Recycling, Trace, op};
use crate::expression::{Expr, Symbol};
use crate::index::Word;
use crate::matrix::Vector;
use crate::{Element, ElementType::*, Exec, Index, Result};

/// For each element, the closure gives a condition and a value. This lists the values whose
/// condition is true, in order. Waits for a device.
///
/// ```
/// use sparsile::expr;
///
/// let places = expr::compact((&[0.5, -1.0, 2.0], expr::index()), |(x, at)| (x.gt(0.0), at))?;
/// assert_eq!(places.to_vec()?, [0, 2]);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub fn compact<I: Input, T: Element>(
    inputs: I,
    function: impl FnOnce(I::Symbols) -> (Expr<bool>, Expr<T>),
) -> Result<Vector<T>> {
    let (mut binder, (keeps, value)) = Binder::run(&inputs, function)?;
    let (keeps, value) = (keeps.0, value.0);
    // A fault in a value that is dropped does not count.
    let [flags, values] =
        binder.listed(keeps, if value.faults().is_some() { keeps.select(value, value.faultless()) } else { value })?;
    let (exec, list) = (binder.frame.exec, if flags.len() <= u32::LIMIT { flagged::<u32> } else { flagged::<u64> });
    Ok(binder.vector(exec.steps().gathered(values.array(), list(exec, flags.array())?.array())?))
}

/// The positions of the flags that are true. `W` must hold their number.
pub(in crate::matrix) fn flagged<W: Word>(exec: &Exec, flags: Array<'_>) -> Result<Buffer> {
    let offsets = exec.allocate(W::TYPE, 0)?;
    let [_, positions] =
        exec.compact(op::Compact { offsets: offsets.array(), flags, host: op::Compact::host::<W>() })?;
    Ok(positions)
}

/// For each element, the closure gives a key and a value. This lists both by ascending key. Equal
/// keys keep their order, and NaN comes last. Waits for a device.
///
/// ```
/// use sparsile::expr;
///
/// let (keys, order) = expr::sort_by_key((&[2.5, -1.0, 2.5], expr::index()), |pair| pair)?;
/// assert_eq!((keys.to_vec()?, order.to_vec()?), (vec![-1.0, 2.5, 2.5], vec![1, 0, 2]));
/// # Ok::<(), sparsile::Error>(())
/// ```
pub fn sort_by_key<I: Input, K: Element + PartialOrd, T: Element>(
    inputs: I,
    function: impl FnOnce(I::Symbols) -> (Expr<K>, Expr<T>),
) -> Result<(Vector<K>, Vector<T>)> {
    let _recycling = Recycling::start();
    let (mut binder, (key, value)) = Binder::run(&inputs, function)?;
    let ([keys, values], exec) = (binder.listed(key.0, value.0)?, binder.frame.exec);
    let order = if keys.len() <= u32::LIMIT { sorted_order::<u32> } else { sorted_order::<u64> }(exec, keys.array())?;
    let sorted = |array: Buffer| exec.steps().gathered(array.array(), order.array());
    Ok((binder.vector(sorted(keys)?), binder.vector(sorted(values)?)))
}

impl Binder<'_> {
    /// Two new arrays, row after row.
    fn listed(&mut self, first: Symbol, second: Symbol) -> Result<[Buffer; 2]> {
        let Frame { layout, .. } = &mut self.frame;
        *layout = Layout::row_major(layout.rows, layout.cols);
        Ok(self.collect(&[first, second])?.try_into().expect("each value has an array"))
    }
}

/// An unsigned number that has the order of `key`.
fn rank(key: Symbol) -> Symbol {
    let key = key.convert(widened(key.element));
    // Adding zero makes -0 equal to 0.
    let bits = (key + key.like(0.0)).to_bits();
    let sign = bits.bits(1 << (8 * key.element.size() - 1));
    match key.element {
        F32 | F64 => key.eq(key).select(key.lt(key.like(0.0)).select(!bits, bits | sign), bits.bits(u64::MAX)),
        I32 | I64 => bits ^ sign,
        _ => bits,
    }
    .convert(U64)
}

/// Sorts one row whose columns are the keys' ranks, 32 bits at a time from the lowest.
fn sorted_order<W: Word>(exec: &Exec, keys: Array<'_>) -> Result<Buffer> {
    let (len, mut trace) = (keys.len(), Trace::new(exec, keys.len()));
    let key = trace.load(keys, keys.element());
    let ranks = Vector::<u64>::from_buffer(exec, trace.collect(rank(key))?);
    let (least, most) =
        super::min(&ranks, |rank| rank)?.zip(super::max(&ranks, |rank| rank)?).map_or((0, 0), |(a, b)| (a.0, b.0));
    let (offsets, mut order) = (Vector::from_slice(exec, &[W::zero(), W::from_usize(len)])?, None::<Buffer>);
    for shift in [0, 32].into_iter().filter(|&shift| shift == 0 || (most - least) >> shift != 0) {
        let mut trace = Trace::new(exec, len);
        let at = order.as_ref().map_or_else(Symbol::position, |order| trace.ids(order.array()));
        let digit = (trace.source(ranks.array(), U64).at(at) - Symbol::scalar(least)) >> Symbol::scalar(shift as u64);
        let digits = trace.collect(digit.convert(U32).convert(W::TYPE))?;
        drop(trace);
        let [mut columns, mut labels] = [exec.allocate(W::TYPE, len)?, exec.allocate(W::TYPE, len)?];
        exec.sort_rows(op::SortRows {
            cols: (((most - least) >> shift).min(u32::MAX.into()) as usize).saturating_add(1),
            offsets: offsets.array(),
            columns: digits.array(),
            labels: order.as_ref().map(Buffer::array),
            sorted_columns: columns.array_mut(),
            sorted_labels: labels.array_mut(),
            host: op::SortRows::host::<W>(),
        })?;
        order = Some(labels);
    }
    Ok(order.expect("the lowest digits are always sorted"))
}
