//! The ways to make a distributed matrix. None puts the whole of it on one rank.

use super::ranks::Route;
use super::vectors::{ensure_below, in_order, open, stream};
use super::{Distribution, Matrix, Ranks, Split};
use crate::error::ensure;
use crate::generate::{Family, assemble};
use crate::io::{ReadOptions, Reader};
use crate::{AssemblyPlan, Csr, Float, Result};
use std::path::Path;

/// Takes values from where a caller gave their triplets to the entries of their owners.
pub(super) struct Refill {
    route: Route,
    order: Vec<usize>,
    plan: AssemblyPlan<i64>,
}

impl Refill {
    pub fn len(&self) -> usize {
        self.order.len()
    }

    /// This rank's rows, with global columns.
    pub fn assemble<T: Float>(&self, ranks: &Ranks, values: &[T]) -> Result<Csr<T, i64>> {
        let arrived = ranks.deliver(&self.route, &in_order(values, &self.order))?;
        ranks.agree(self.plan.assemble(&arrived))
    }
}

/// The renumbered positions of the triplets that have reached their owner.
#[derive(Default)]
struct Positions {
    local_rows: Vec<i64>,
    columns: Vec<i64>,
}

impl Positions {
    /// Sends these positions to their owners, and appends those that arrive.
    fn add(&mut self, (rows, cols): &Layout, row_ids: &[usize], column_ids: &[usize]) -> Result<(Route, Vec<usize>)> {
        let row_ids = Vec::from_iter(row_ids.iter().map(|&row| rows.renumbered(row)));
        let ((route, order), first) = (rows.route(&row_ids)?, rows.range().start);
        let columns = Vec::from_iter(order.iter().map(|&at| cols.renumbered(column_ids[at]) as i64));
        let arrived = rows.ranks().deliver(&route, &in_order(&row_ids, &order))?;
        self.local_rows.extend(arrived.into_iter().map(|row| (row - first) as i64));
        self.columns.append(&mut rows.ranks().deliver(&route, &columns)?);
        Ok((route, order))
    }

    fn plan(self, (rows, cols): &Layout) -> Result<AssemblyPlan<i64>> {
        rows.ranks().agree(AssemblyPlan::new(rows.range().len(), cols.total(), self.local_rows, self.columns))
    }
}

/// The distributions of the rows and of the columns.
type Layout = (Distribution, Distribution);

impl<T: Float> Matrix<T> {
    /// Takes each rank's triplets, which may belong to any rank.
    ///
    /// Repeats are summed by rank, and then in the order given.
    pub fn from_triplets(
        ranks: &Ranks,
        (rows, cols): (usize, usize),
        row_ids: &[usize],
        column_ids: &[usize],
        values: &[T],
        split: &Split,
    ) -> Result<Self> {
        let check = || {
            let lens = [row_ids.len(), column_ids.len(), values.len()];
            ensure!(lens == [lens[0]; 3], Shape, "triplets need as many rows, columns and values, not {lens:?}");
            ensure_below(row_ids, rows, "row").and(ensure_below(column_ids, cols, "column"))
        };
        ranks.agree(check())?;
        let layout = split.distribute(ranks, (rows, cols), |grain, weights| {
            row_ids.iter().for_each(|row| weights[row / grain] += 1);
            Ok(())
        })?;
        let mut positions = Positions::default();
        let (route, order) = positions.add(&layout, row_ids, column_ids)?;
        let refill = Refill { route, order, plan: positions.plan(&layout)? };
        Self::new(layout, &refill.assemble(ranks, values)?, Some(refill))
    }

    /// Takes each rank's CSR arrays, with global columns. The ranks' rows follow each other in the
    /// matrix, and then move to where `split` wants them.
    pub fn from_rows(
        ranks: &Ranks,
        cols: usize,
        offsets: &[usize],
        columns: &[usize],
        values: &[T],
        split: &Split,
    ) -> Result<Self> {
        let check = || {
            let is_valid = offsets.first() == Some(&0) && offsets.is_sorted() && offsets.last() == Some(&columns.len());
            ensure!(is_valid, Invalid, "offsets must ascend from 0 to the {} columns", columns.len());
            Ok(offsets.len() - 1)
        };
        let counts = ranks.gather(ranks.agree(check())?)?;
        let numbered = (counts[..ranks.rank()].iter().sum()..).zip(offsets.windows(2));
        let row_ids = Vec::from_iter(numbered.flat_map(|(row, ends)| std::iter::repeat_n(row, ends[1] - ends[0])));
        Self::from_triplets(ranks, (counts.iter().sum(), cols), &row_ids, columns, values, split)
    }

    /// The matrix that [`Family::matrix`] gives. Each rank generates its own rows.
    pub fn generate(ranks: &Ranks, family: Family, scale: f64, split: &Split) -> Result<Self> {
        ranks.ensure_same(family, "the family")?;
        ranks.ensure_same(scale.to_string(), "the scale")?;
        ranks.ensure_same(split.renumbers(), "whether there is an assignment")?;
        let recipe = ranks.agree(family.recipe::<i64>(scale))?;
        let size = recipe.rows();
        let by_entries = if split.renumbers() { &Split::new() } else { split };
        let layout = by_entries.distribute(ranks, (size, size), |grain, weights| {
            for (run, weight) in weights.iter_mut().enumerate().skip(ranks.rank()).step_by(ranks.size()) {
                *weight = (run * grain..size).take(grain).map(|row| recipe.draws(row)).sum();
            }
            Ok(())
        })?;
        let range = layout.0.range();
        let pattern = ranks.agree(assemble::<i64>(&*recipe, range.clone()))?;
        let before = ranks.gather(pattern.nnz())?[..ranks.rank()].iter().sum();
        let own = ranks.agree(family.with_values::<T, i64>(&pattern, range.start, before))?;
        if !split.renumbers() {
            return Self::new(layout, &own, None);
        }
        let (row_ids, column_ids) = ranks.agree(positions_of(&own, range.start))?;
        Ok(Self::from_triplets(ranks, (size, size), &row_ids, &column_ids, own.values().as_slice()?, split)?
            .without_refill())
    }

    /// The matrix that [`io::read`](crate::io::read) gives. Rank 0 alone opens the file. It reads it
    /// once to weigh the rows and once to send them, a batch at a time.
    pub fn read(ranks: &Ranks, path: impl AsRef<Path>, split: &Split) -> Result<Self> {
        Self::read_with(ranks, path, split, &ReadOptions::new())
    }

    /// As [`Self::read`], with other limits.
    pub fn read_with(ranks: &Ranks, path: impl AsRef<Path>, split: &Split, options: &ReadOptions) -> Result<Self> {
        let (file, shape) = open(ranks, path.as_ref(), options)?;
        ranks.agree(file.as_ref().map_or(Ok(()), Reader::ensure_matrix))?;
        let layout = split.distribute(ranks, shape, |grain, weights| {
            let Some(file) = file else { return Ok(()) };
            file.for_each_batch::<T>(&mut |entries| {
                entries.iter().for_each(|(row, ..)| weights[row / grain] += 1);
                Ok(())
            })
        })?;
        let (file, again) = open(ranks, path.as_ref(), options)?;
        ensure!(again == shape, Io, "{} changed while it was being read", path.as_ref().display());

        let (mut positions, mut values) = (Positions::default(), Vec::new());
        stream::<T>(ranks, file, &mut |entries| {
            let (row_ids, column_ids): (Vec<_>, Vec<_>) = entries.iter().map(|&(row, col, _)| (row, col)).unzip();
            let (route, order) = positions.add(&layout, &row_ids, &column_ids)?;
            values.append(&mut ranks.deliver(&route, &Vec::from_iter(order.iter().map(|&at| entries[at].2)))?);
            Ok(())
        })?;
        let own = ranks.agree(positions.plan(&layout)?.assemble(&{ values }))?;
        Self::new(layout, &own, None)
    }

    /// The transpose, with no conjugation. Its rows lie where this matrix's columns do.
    pub fn transpose(&self) -> Result<Self> {
        let (ranks, (rows, cols)) =
            (self.row_distribution().ranks(), (self.row_distribution(), self.column_distribution()));
        let own = self.own_rows()?;
        let (row_ids, column_ids) = ranks.agree(positions_of(&own, rows.range().start))?;
        // These ids are renumbered already.
        let plain = |of: &Distribution| Distribution::with_cuts(ranks, of.cuts().into(), None);
        let (swapped, mut positions) = ((plain(cols)?, plain(rows)?), Positions::default());
        let (route, order) = positions.add(&swapped, &column_ids, &row_ids)?;
        let refill = Refill { route, order, plan: positions.plan(&swapped)? };
        Self::new((cols.clone(), rows.clone()), &refill.assemble(ranks, own.values().as_slice()?)?, None)
    }
}

/// The row and the column of each entry of rows that start at `first`.
fn positions_of<T: Float>(rows: &Csr<T, i64>, first: usize) -> Result<(Vec<usize>, Vec<usize>)> {
    let (offsets, columns) = rows.pattern().as_slices()?;
    let row_ids = (first..).zip(offsets.windows(2)).flat_map(|(row, ends)| (ends[0]..ends[1]).map(move |_| row));
    Ok((row_ids.collect(), columns.iter().map(|&col| col as usize).collect()))
}
