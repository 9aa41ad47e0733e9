//! Expanding and sorting the terms of long rows of `A` that meet short rows of `B`.

use super::classes::Classes;
use super::{Factors, Rows, joined};
use crate::Result;
use crate::executor::Buffer;
use crate::executor::device::program::{GROUP, Program};
use crate::executor::device::scan::Scan;
use crate::executor::device::sort::{Payload, bits_below, sort};
use crate::executor::device::{args, source};
use crate::executor::op::{Capacity, NewPattern};

/// Terms by their entry of the product, and within an entry in ascending inner index.
pub(super) struct Listed {
    /// One past the last entry for a term that is masked out.
    pub entries: Buffer,
    /// Positions in `A`.
    pub lefts: Buffer,
    /// Positions in `B`.
    pub rights: Buffer,
}

impl Listed {
    /// The terms of the rows in class 0.
    pub fn new(factors: &Factors<'_>, classes: &Classes, product: Rows<'_>) -> Result<Self> {
        let (&Factors { device, word, .. }, program) = (factors, program(factors));
        let (rows, count, nnz) = (classes.of(0..1).len(), classes.total as usize, product.columns.len());
        let (mut counts, slices) = (device.zeros(word, factors.shape.a.nnz())?, factors.slices(rows));
        let args = joined(&[args![slices as u32, &classes.items], &factors.args, args![&mut counts]]);
        program.launch("count_terms", rows * slices, GROUP, &args)?;
        let starts = Scan::new(device, counts.array())?.offsets(word)?;
        drop(counts);

        let (unordered, mut entries) = (device.steps().row_ids(starts.array(), count)?, device.allocate(word, count)?);
        let terms = joined(&[args![&starts, &unordered], &factors.args]);
        let args =
            joined(&[args![count, factors.rows, nnz], &terms, args![product.offsets, product.columns, &mut entries]]);
        program.for_each("find_entries", count, &args)?;
        let sorted = sort(device, entries.array(), Payload::Positions(word), bits_below(nnz + 1))?;
        let (mut lefts, mut rights) = (entries, device.allocate(word, count)?);
        let args = joined(&[args![count, &sorted.payload], &terms, args![&mut lefts, &mut rights]]);
        program.for_each("order_terms", count, &args)?;
        Ok(Self { entries: sorted.keys, lefts, rights })
    }
}

/// The entries of `mask` that are hit, and their positions in it.
pub(super) fn keep_entries(
    factors: &Factors<'_>,
    mask: Rows<'_>,
    hits: &Buffer,
    capacity: Capacity,
) -> Result<(NewPattern, Buffer)> {
    let (device, nnz) = (factors.device, hits.len());
    let scan = Scan::new(device, hits.array())?;
    let places = scan.offsets(factors.word)?;
    let mut positions = device.allocate(factors.word, capacity.ensure(scan.total()?)?)?;
    program(factors).for_each("keep_entries", nnz, args![nnz, &places, &mut positions])?;
    let (offsets, columns) = (
        device.steps().gathered(places.array(), mask.offsets)?,
        device.steps().gathered(mask.columns, positions.array())?,
    );
    Ok((NewPattern::new(offsets, columns), positions))
}

fn program<'a>(factors: &Factors<'a>) -> Program<'a> {
    factors.program(source!("spgemm/factors.cl", "spgemm/lists.cl"), None)
}
