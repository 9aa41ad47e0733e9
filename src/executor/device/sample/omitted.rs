//! Orders the items that a call passes over.

use super::program;
use crate::Result;
use crate::executor::device::sort::{Payload, bits_below, sort};
use crate::executor::device::{Device, args, source};
use crate::executor::{Array, Buffer, Trace};
use crate::expression::Symbol;

/// The distinct `items` in ascending order, and then numbers from `bound` on. It does not wait.
pub(super) fn ordered(device: &Device, items: Array<'_>, bound: usize) -> Result<Buffer> {
    let (len, word) = (items.len(), items.element().unsigned());
    // Up to here, comparing all pairs beats the many launches of a radix sort.
    if len <= if device.has_warps() { 8192 } else { 64 } {
        let (mut thinned, mut sorted) = (device.allocate(word, len)?, device.allocate(word, len)?);
        let program = program(device, source!("sample/few.cl"), word);
        program.for_teams("order_few", len, args![len, true, items, &mut thinned])?;
        return program.for_teams("order_few", len, args![len, false, &thinned, &mut sorted]).map(|()| sorted);
    }
    let thinned_and_sorted = |items: Array<'_>| {
        let mut trace = Trace::new(device, len);
        let (item, at, bound_of) = (trace.ids(items), Symbol::position(), Symbol::count(word, bound));
        let repeats = at.like(0.0).lt(at) & trace.source(items, word).at(at - at.like(1.0)).eq(item);
        let keys = trace.collect(repeats.select(bound_of, item.min(bound_of)))?;
        drop(trace);
        sort(device, keys.array(), Payload::Positions(word), bits_below(bound + 1)).map(|sorted| sorted.keys)
    };
    thinned_and_sorted(thinned_and_sorted(items)?.array())
}
