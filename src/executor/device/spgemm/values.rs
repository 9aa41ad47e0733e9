//! Summing the terms of a product whose pattern is known.

use super::classes::{Classes, LONG, PIECE, Purpose, SHORT, Survey};
use super::lists::Listed;
use super::{Factors, Rows, joined, types};
use crate::executor::device::launch::Arg;
use crate::executor::device::program::TEAM;
use crate::executor::device::{args, source};
use crate::executor::op::SpgemmTerms;
use crate::executor::{ArrayMut, Buffer};
use crate::{Index, Result, SpgemmAlgorithm};
use std::ops::Range;

/// Who sums which entries, outside the sorted classes. Running it allocates nothing and never waits.
#[derive(Default)]
pub(super) struct Schedule {
    /// None if there are no terms, or no entries.
    classes: Option<Classes>,
    listed: Option<Listed>,
    directory: Option<Buffer>,
}

impl Schedule {
    pub fn new(factors: &Factors<'_>, survey: &Survey, product: Rows<'_>) -> Result<Self> {
        let sizes = [factors.shape.a.nnz(), factors.shape.b.nnz(), product.columns.len()];
        if sizes.contains(&0) {
            return Ok(Self::default());
        }
        let classes = |may_list| Classes::new(factors, survey, Purpose::Values { offsets: product.offsets, may_list });
        let (mut chosen, mut listed) = (classes(true)?, None);
        // Lists may be only as long as the operands and the result, which one row's always is.
        if chosen.total > sizes.iter().sum::<usize>().min(u32::LIMIT) as u64 {
            chosen = classes(false)?;
        } else if chosen.total > 0 {
            listed = Some(Listed::new(factors, &chosen, product)?);
        }
        let directory = (chosen.clips > sizes[1] as u64 / 2).then(|| directory(factors)).transpose()?;
        Ok(Self { classes: Some(chosen), listed, directory })
    }

    /// Writes every entry of `product` that some term falls on, and sets its flag in `hits`.
    pub fn sum(
        &self,
        factors: &Factors<'_>,
        product: Rows<'_>,
        terms: SpgemmTerms<'_>,
        values: &mut ArrayMut<'_>,
        hits: Option<&mut Buffer>,
    ) -> Result<()> {
        let (device, shape, arithmetic) = (factors.device, factors.shape, terms.arithmetic);
        let types = types([terms.a, terms.b], values.array().element(), arithmetic, factors.word);
        let sums = joined(&[&super::terms(terms.a, terms.b, terms.alpha, arithmetic), args![values, hits]]);
        let operands = joined(&[&factors.args, args![product.offsets, product.columns], &sums]);
        let (Some(classes), listed, directory) = (&self.classes, &self.listed, self.directory.as_ref()) else {
            return Ok(());
        };
        let ([a, b, y, c, w], teams, masked) = (types, factors.summing_teams(), shape.mask.is_some());
        let defines =
            [a, b, y, c, w, ("SUMMING_TEAMS", teams.into()), ("PIECE", PIECE.into()), ("MASKED", masked.into())];
        let source = source!(
            "spgemm/factors.cl",
            "spgemm/terms.cl",
            "spgemm/walk.cl",
            "spgemm/directory.cl",
            "spgemm/values.cl"
        );
        let (program, may_be_dense) = (device.program(source, &defines), shape.algorithm != SpgemmAlgorithm::Hash);
        let launch = |items: Range<usize>, parts: Option<&Buffer>, capacity_bits: u32| {
            // Emptier tables take fewer probes, but large ones leave space for too few teams.
            let slot_bits = (capacity_bits + 2).min(PIECE.ilog2() + 1);
            let bytes = teams * ((arithmetic.element().size() << capacity_bits) + (4 << slot_bits));
            let args = joined(&[
                args![items.start, items.len(), &classes.items, parts, capacity_bits, slot_bits, may_be_dense],
                args![parts.and(directory), scale(factors)],
                &operands,
                &[Arg::Local(bytes + 8)],
            ]);
            program.launch("sum_rows", items.len().div_ceil(teams), teams * TEAM, &args)
        };
        launch(classes.of(1..LONG.end), classes.parts.as_ref(), PIECE.ilog2())?;
        for (class, items) in classes.each(SHORT) {
            launch(items, None, TEAM.ilog2() + class)?;
        }
        let Some(Listed { entries, lefts, rights }) = listed else { return Ok(()) };
        let args = joined(&[args![entries.len(), product.columns.len(), entries, lefts, rights], &sums]);
        let source = source!("spgemm/terms.cl", "spgemm/listed_values.cl");
        device.program(source, &types).for_teams("sum_listed", entries.len().div_ceil(TEAM), &args)
    }
}

/// Where each row of `B` reaches each of some evenly spaced columns.
fn directory(factors: &Factors<'_>) -> Result<Buffer> {
    let b = factors.shape.b;
    let mut directory = factors.device.steps().row_ids(b.offsets, b.nnz())?;
    let program = factors.program(source!("spgemm/directory.cl"), None);
    program.for_each(
        "make_directory",
        b.nnz(),
        args![b.nnz(), scale(factors), b.offsets, b.columns, &mut directory],
    )?;
    Ok(directory)
}

fn scale(factors: &Factors<'_>) -> u64 {
    u64::MAX / factors.shape.b.cols as u64
}
