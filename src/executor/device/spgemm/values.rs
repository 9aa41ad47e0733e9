//! Summing the terms of a product whose pattern is known.

use super::classes::{Classes, FIRST_SHORT, PIECE, Purpose, Survey};
use super::lists::Listed;
use super::{Factors, Rows, joined, types};
use crate::executor::device::launch::Arg;
use crate::executor::device::program::TEAM;
use crate::executor::device::{args, lock, source};
use crate::executor::op::SpgemmTerms;
use crate::executor::{ArrayMut, Buffer};
use crate::{Index, Result, SpgemmAlgorithm};
use std::ops::Range;
use std::sync::Mutex;

/// Who sums which entries. Running it allocates nothing and never waits.
pub(super) enum Schedule {
    /// There are no terms, or no entries.
    Nothing,
    /// Room for every row's heap.
    Merging(Mutex<Buffer>),
    ByClass(Classes, Option<Listed>),
}

impl Schedule {
    pub fn new(factors: &Factors<'_>, survey: &Survey, product: Rows<'_>) -> Result<Self> {
        let sizes = [factors.shape.a.nnz(), factors.shape.b.nnz(), product.columns.len()];
        if sizes.contains(&0) {
            return Ok(Self::Nothing);
        }
        if let Some(heaps) = factors.heaps()? {
            return Ok(Self::Merging(heaps.into()));
        }
        let classes = |may_list| Classes::new(factors, survey, Purpose::Values { offsets: product.offsets, may_list });
        let chosen = classes(true)?;
        // Lists may be only as long as the operands and the result, which one row's always is.
        if chosen.total > sizes.iter().sum::<usize>().min(u32::LIMIT) as u64 {
            return Ok(Self::ByClass(classes(false)?, None));
        }
        let listed = (chosen.total > 0).then(|| Listed::new(factors, &chosen, product)).transpose()?;
        Ok(Self::ByClass(chosen, listed))
    }

    /// Writes every entry of `product` that some term falls on.
    pub fn sum(
        &self,
        factors: &Factors<'_>,
        product: Rows<'_>,
        terms: SpgemmTerms<'_>,
        mut values: ArrayMut<'_>,
    ) -> Result<()> {
        let (device, shape, arithmetic) = (factors.device, factors.shape, terms.arithmetic);
        let types = types([terms.a, terms.b], values.array().element(), arithmetic, factors.word);
        let sums = joined(&[&super::terms(terms.a, terms.b, terms.alpha, arithmetic), args![&mut values]]);
        let operands = joined(&[&factors.args, args![product.offsets, product.columns], &sums]);
        let (classes, listed) = match self {
            Self::Nothing => return Ok(()),
            Self::ByClass(classes, listed) => (classes, listed),
            Self::Merging(heaps) => {
                let source = source!("spgemm/factors.cl", "spgemm/terms.cl", "spgemm/heap.cl", "spgemm/heap_values.cl");
                let heaps = &mut *lock(heaps);
                let args = joined(&[args![factors.rows, shape.a.nnz(), heaps], &operands]);
                return device.program(source, &types).for_each("sum_by_merging", factors.rows, &args);
            }
        };

        // Small groups, because a group's memory is held until its slowest row is done.
        let teams = device.teams().min(2);
        let ([a, b, y, c, w], masked) = (types, shape.mask.is_some());
        let defines =
            [a, b, y, c, w, ("SUMMING_TEAMS", teams.into()), ("PIECE", PIECE.into()), ("MASKED", masked.into())];
        let program = device.program(source!("spgemm/factors.cl", "spgemm/terms.cl", "spgemm/values.cl"), &defines);
        let may_be_dense = shape.algorithm != SpgemmAlgorithm::Hash;
        let launch = |items: Range<usize>, parts: Option<&Buffer>, lane_bits: u32, room_bits: u32| {
            let (group_items, slot_bits) = ((teams * TEAM) >> lane_bits, room_bits + 1);
            let bytes = group_items * ((arithmetic.element().size() << room_bits) + (4 << slot_bits));
            let args = joined(&[
                args![items.start, items.len(), &classes.items, parts, lane_bits, room_bits, slot_bits, may_be_dense],
                &operands,
                &[Arg::Local(bytes + 8)],
            ]);
            program.launch("sum_rows", items.len().div_ceil(group_items), teams * TEAM, &args)
        };
        launch(classes.of(1..FIRST_SHORT), classes.parts.as_ref(), TEAM.ilog2(), PIECE.ilog2())?;
        for (class, items) in classes.short() {
            // Each number of lanes has room for 4 and for 8 entries a lane, and a team for 16 too.
            let lane_bits = (2 + class / 2).min(TEAM.ilog2());
            launch(items, None, lane_bits, lane_bits + 2 + class - 2 * (lane_bits - 2))?;
        }
        let Some(Listed { entries, lefts, rights }) = listed else { return Ok(()) };
        let args = joined(&[args![entries.len(), product.columns.len(), entries, lefts, rights], &sums]);
        program.for_each("sum_listed", entries.len(), &args)
    }
}
