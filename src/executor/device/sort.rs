//! A stable radix sort, from the lowest digit up, on just the bits that the keys use.

use super::program::GROUP;
use super::scan::Scan;
use super::{Device, args, source};
use crate::executor::{Array, Buffer};
use crate::{ElementType, Result};

/// A digit has at most as many values as a group has items.
const DIGIT_BITS: u32 = GROUP.ilog2();

/// What travels with the keys.
#[derive(Clone, Copy)]
pub(super) enum Payload<'a> {
    /// Each key's position before the sort, in this index type.
    Positions(ElementType),
    /// An index for each key.
    Indices(Array<'a>),
}

pub(super) struct Sorted {
    pub keys: Buffer,
    pub payload: Buffer,
}

/// The bits that numbers below `bound` use.
pub(super) fn bits_below(bound: usize) -> u32 {
    usize::BITS - bound.saturating_sub(1).leading_zeros()
}

/// Sorts 32- or 64-bit `keys` by their lowest `bits`; the bits above must be zero.
pub(super) fn sort(device: &Device, keys: Array<'_>, payload: Payload<'_>, bits: u32) -> Result<Sorted> {
    let (len, key) = (keys.len(), keys.element().unsigned());
    let (word, indices) = match payload {
        Payload::Positions(word) => (word, None),
        Payload::Indices(indices) => (indices.element().unsigned(), Some(indices)),
    };
    let items: usize = if key.size().max(word.size()) == 8 { 8 } else { 16 };
    let program = device.program(source!("sort.cl"), &[("K", key.into()), ("W", word.into()), ("ITEMS", items.into())]);
    let tiles = len.div_ceil(GROUP * items);
    let passes = bits.div_ceil(DIGIT_BITS).max(1);
    let width = bits.div_ceil(passes).max(1);

    let pass = |keys: Array<'_>, indices: Option<Array<'_>>, shift: u32| {
        let mut counts = device.allocate(ElementType::U32, tiles << width)?;
        program.launch("count_digits", tiles, GROUP, args![len, keys, shift, width, &mut counts])?;
        let starts = Scan::new(device, counts.array())?.offsets(word)?;
        let mut sorted = Sorted { keys: device.allocate(key, len)?, payload: device.allocate(word, len)? };
        let args =
            args![len, keys, indices.is_some(), indices, shift, width, &starts, &mut sorted.keys, &mut sorted.payload];
        program.launch("place_digits", tiles, GROUP, args).map(|()| sorted)
    };
    (1..passes).try_fold(pass(keys, indices, 0)?, |last, number| {
        pass(last.keys.array(), Some(last.payload.array()), number * width)
    })
}
