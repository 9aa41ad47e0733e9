//! Choosing which rows each rank gets.

use super::{Distribution, Ranks};
use crate::error::{ensure, error};
use crate::executor::op::SUM_BLOCK;
use crate::executor::zeroed;
use crate::{Index, Result};
use std::sync::Arc;

/// How to split a matrix's rows among the ranks. It must be the same on all of them.
///
/// Every cut falls on a multiple of 256 rows, which is what keeps the bits of dot products. So a small
/// matrix leaves some ranks with no rows.
#[derive(Clone, Debug, Default)]
pub struct Split {
    assignment: Option<Arc<[usize]>>,
    multiple: Option<usize>,
}

impl Split {
    /// Consecutive rows, with about equal numbers of entries.
    pub fn new() -> Self {
        Self::default()
    }

    /// Renumbers the rows and columns of a square matrix part by part, and gives part `k` to rank `k`.
    ///
    /// `parts` has an element for each row, such as the assignment of a METIS partition. The cuts then
    /// move to the nearest multiples. Results have the bits of the renumbered matrix on one process.
    pub fn assignment<I: Index>(self, parts: &[I]) -> Self {
        Self { assignment: Some(parts.iter().map(|&part| part.try_into().unwrap_or(usize::MAX)).collect()), ..self }
    }

    /// Cuts only at multiples of this many rows too, such as the blocks of block-Jacobi.
    pub fn multiple_of(self, rows: usize) -> Self {
        Self { multiple: Some(rows), ..self }
    }

    pub(super) fn renumbers(&self) -> bool {
        self.assignment.is_some()
    }

    /// The distributions of the rows and of the columns. `weigh` adds, to the element for each run of
    /// the given length, the entries in it that this rank knows of. It is not called for an assignment.
    pub(super) fn distribute(
        &self,
        ranks: &Ranks,
        (rows, cols): (usize, usize),
        weigh: impl FnOnce(usize, &mut [usize]) -> Result<()>,
    ) -> Result<(Distribution, Distribution)> {
        let multiple = self.multiple.unwrap_or(1);
        let hash = |parts: &[usize]| xxhash_rust::xxh3::xxh3_64(crate::element::bytes_of(parts)) as usize;
        ranks.ensure_same(rows, "the number of rows")?;
        ranks.ensure_same(cols, "the number of columns")?;
        ranks.ensure_same(multiple, "the multiple to cut at")?;
        ranks.ensure_same(self.assignment.as_deref().map_or(0, hash), "the checksum of the assignment")?;
        crate::Pattern::<i64>::ensure_shape_fits(rows, cols)?;
        let grain =
            (1..=SUM_BLOCK).filter_map(|times| multiple.checked_mul(times)).find(|rows| rows.is_multiple_of(SUM_BLOCK));
        let grain =
            grain.filter(|&grain| grain > 0).ok_or_else(|| error!(Invalid, "cannot cut at multiples of {multiple}"))?;

        if let Some(parts) = &self.assignment {
            ensure!(rows == cols, Shape, "an assignment needs a square matrix, not {rows}x{cols}");
            let distribution = by_parts(ranks, parts, rows, grain)?;
            return Ok((distribution.clone(), distribution));
        }
        let mut weights = ranks.agree(zeroed(rows.div_ceil(grain)))?;
        ranks.agree(weigh(grain, &mut weights))?;
        let mut weights = ranks.sum_each(&weights)?;
        // A row costs about as much as an entry.
        weights.iter_mut().enumerate().for_each(|(run, weight)| *weight += grain.min(rows - run * grain));
        let cuts = even_cuts(&weights, ranks.size()).into_iter().map(|run| rows.min(run.saturating_mul(grain)));
        let of_rows = Distribution::with_cuts(ranks, cuts.collect(), None)?;
        Ok((of_rows.clone(), if rows == cols { of_rows } else { Distribution::even(ranks, cols)? }))
    }
}

/// Where each of `parts` runs of about equal weight starts, and the last ends.
fn even_cuts(weights: &[usize], parts: usize) -> Vec<usize> {
    let total = weights.iter().sum::<usize>() as u128;
    let (mut at, mut before) = (0, 0);
    let cut = |part: usize| {
        // An element goes to the side that its middle is on.
        while at < weights.len() && (2 * before + weights[at] as u128) * (parts as u128) < 2 * total * part as u128 {
            (at, before) = (at + 1, before + weights[at] as u128);
        }
        at
    };
    (0..=parts).map(cut).collect()
}

fn by_parts(ranks: &Ranks, parts: &[usize], rows: usize, grain: usize) -> Result<Distribution> {
    let size = ranks.size();
    ensure!(parts.len() == rows, Shape, "the assignment has {} parts for {rows} rows", parts.len());
    let mut starts = vec![0; size + 1];
    for (row, &part) in parts.iter().enumerate() {
        ensure!(
            part < size,
            OutOfRange,
            "the part of row {row} is out of range: there are {size} ranks, counted from 0"
        );
        starts[part + 1] += 1;
    }
    (0..size).for_each(|part| starts[part + 1] += starts[part]);
    let nearest = |&start: &usize| if start == rows { rows } else { rows.min((start + grain / 2) / grain * grain) };
    let cuts = starts.iter().map(nearest).collect();
    let new_ids = parts.iter().map(|&part| {
        starts[part] += 1;
        starts[part] - 1
    });
    Distribution::with_cuts(ranks, cuts, Some(new_ids.collect()))
}
