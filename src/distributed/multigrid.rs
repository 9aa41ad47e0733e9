//! What the set-up of multigrid asks of other ranks: halos of vectors and of matrices, and transposes.

use super::distribution::fits_a_rank;
use super::ranks::Route;
use super::{Distribution, Matrix, Ranks};
use crate::error::ensure;
use crate::executor::op::SUM_BLOCK;
use crate::solve::multigrid::spread::{Halo, Product, Spread};
use crate::solve::{Collective, LinearOperator, Multigrid, MultigridOptions};
use crate::{Csr, Element, Exec, Float, Pattern, Result, Triplets, Vector, expr};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A coarse level gathers onto fewer ranks until each has about this many rows.
const ROWS_A_RANK: usize = 1024;

impl<T: Float> Matrix<T> {
    /// [Multigrid](Multigrid) for the whole matrix, with the levels and the bits that it has on one process.
    ///
    /// A rank gives its own rows of the near-null vectors. No node may lie across two ranks: see
    /// [`Split::multiple_of`](super::Split::multiple_of).
    ///
    /// A rank holds its own rows of each level, and during the set-up those that they read. Coarse levels gather onto
    /// fewer ranks, so that each has about a thousand rows or more. With GPUs, they are prepared through host memory.
    pub fn multigrid(&self, options: &MultigridOptions<'_, T>) -> Result<Multigrid<T, i64>> {
        let (rows, own) = (self.row_distribution(), self.own_rows()?);
        rows.ranks().ensure_same(options.outline(), "the size of a block and the number of near-null vectors")?;
        Multigrid::spread(Level { rows: rows.clone(), has_failed: Arc::default() }, own.to(self.exec()), options)
    }

    /// [Updates](Multigrid::update) what [`Self::multigrid`] made, after an [`Self::update`].
    pub fn update_multigrid(&self, multigrid: &mut Multigrid<T, i64>) -> Result<()> {
        multigrid.update_rows(self.own_rows()?.to(self.exec()))
    }
}

#[derive(Clone)]
struct Level {
    rows: Distribution,
    /// Whether all ranks have heard of an error. The levels of a hierarchy share this.
    has_failed: Arc<AtomicBool>,
}

impl Level {
    /// Runs `work`, whose errors all ranks get. First it hears from any rank that has failed on its own.
    fn together<R>(&self, work: impl FnOnce(&Ranks) -> Result<R>) -> Result<R> {
        let ranks = self.rows.ranks();
        ranks.agree(Ok(())).and_then(|()| work(ranks)).inspect_err(|_| self.has_failed.store(true, Relaxed))
    }

    fn with_cuts(&self, cuts: Vec<usize>) -> Result<Self> {
        Ok(Self { rows: Distribution::with_cuts(self.rows.ranks(), cuts, None)?, has_failed: self.has_failed.clone() })
    }

    /// Sends rows along a route, and returns those that arrive, on the host.
    fn send<T: Float>(&self, route: &Route, rows: &Csr<T, i64>) -> Result<Csr<T, i64>> {
        let rows = rows.to(&Exec::default())?;
        let ((offsets, columns), values) = (rows.pattern().as_slices()?, rows.values().as_slice()?);
        let lengths = Vec::from_iter(offsets.windows(2).map(|ends| ends[1] - ends[0]));
        let (arrived, columns, values) = self.together(|ranks| {
            let arrived =
                ranks.agree(expr::offsets(&ranks.deliver(route, &lengths)?, |len| len).and_then(Vector::into_vec))?;
            let entries = |messages: &[(usize, Range<usize>)], offsets: &[i64]| {
                let messages = messages
                    .iter()
                    .map(|(rank, rows)| (*rank, offsets[rows.start] as usize..offsets[rows.end] as usize));
                Vec::from_iter(messages)
            };
            let route = Route { sends: entries(&route.sends, offsets), receives: entries(&route.receives, &arrived) };
            Ok((arrived, ranks.deliver(&route, columns)?, ranks.deliver(&route, values)?))
        })?;
        Csr::new(route.incoming(), rows.cols(), arrived, columns, values)
    }
}

/// The columns of other ranks that this one reads.
struct Ghosts {
    level: Level,
    before: usize,
    /// From the owners to the readers.
    route: Route,
    /// This rank's rows, for each rank that reads them.
    sent: Vector<i64>,
}

impl Spread<i64> for Level {
    type Halo = Ghosts;

    fn range(&self) -> Range<usize> {
        self.rows.range()
    }

    fn total(&self) -> usize {
        self.rows.total()
    }

    fn collective<T: Float>(&self) -> Option<Arc<dyn Collective<T>>> {
        Some(self.rows.share())
    }

    fn agree<R>(&self, outcome: Result<R>) -> Result<R> {
        if self.has_failed.swap(false, Relaxed) { outcome } else { self.rows.ranks().agree(outcome) }
    }

    fn count(&self, own: usize) -> Result<(usize, usize)> {
        let counts = self.together(|ranks| ranks.gather(own))?;
        Ok((counts[..self.rows.ranks().rank()].iter().sum(), counts.iter().sum()))
    }

    fn max(&self, own: u64) -> Result<u64> {
        self.together(|ranks| ranks.max(own))
    }

    fn dot<T: Float>(&self, x: &Vector<T>, y: &Vector<T>) -> Result<T> {
        self.together(|_| self.rows.dot(x, y))
    }

    fn nodes(&self, block: usize) -> Result<Self> {
        let fits = self.rows.cuts().iter().all(|cut| cut.is_multiple_of(block));
        ensure!(fits, Invalid, "a block of {block} rows would lie across two ranks; split at multiples of {block}");
        self.with_cuts(self.rows.cuts().iter().map(|cut| cut / block).collect())
    }

    fn coarser(&self, first: usize, nodes: usize, block: usize) -> Result<Self> {
        let (wishes, total) = (self.together(|ranks| ranks.gather(first * block))?, nodes * block);
        // The first rank of each group takes the rows of all.
        let group = wishes.len().div_ceil((total / ROWS_A_RANK).max(1));
        let grain = block * (SUM_BLOCK >> block.trailing_zeros().min(SUM_BLOCK.ilog2()));
        let nearest = |wish: &usize| total.min((wish + grain / 2) / grain * grain);
        self.with_cuts(
            (0..=wishes.len()).map(|rank| wishes.get(rank.next_multiple_of(group)).map_or(total, nearest)).collect(),
        )
    }

    fn localize(&self, pattern: &Pattern<i64>) -> Result<(Pattern<i64>, Ghosts)> {
        let (range, columns) = (self.range(), pattern.column_ids().to(&Exec::default())?);
        let ids = || columns.as_slice().map(|columns| columns.iter().map(|&col| col as usize));
        let mut ghosts = Vec::from_iter(ids()?.filter(|col| !range.contains(col)));
        ghosts.sort_unstable();
        ghosts.dedup();
        let (route, asked) = self.together(|ranks| {
            let (route, _) = self.rows.route(&ghosts)?;
            ranks.deliver(&route, &ghosts).map(|asked| (route.reversed(), asked))
        })?;
        let sent = Vector::from_iter(asked.iter().map(|id| (id - range.start) as i64)).to(pattern.exec())?;
        let before = ghosts.partition_point(|&ghost| ghost < range.start);
        let place = |col: usize| match range.contains(&col) {
            true => col - range.start + before,
            false => ghosts.partition_point(|&ghost| ghost < col) + if col < range.start { 0 } else { range.len() },
        };
        let columns = Vector::from_iter(ids()?.map(|col| place(col) as i64)).to(pattern.exec())?;
        let local = Pattern::new(
            pattern.rows(),
            fits_a_rank(range.len() + ghosts.len(), "columns")?,
            pattern.offsets(),
            columns,
        )?;
        Ok((local, Ghosts { level: self.clone(), before, route, sent }))
    }

    fn transpose<T: Float>(&self, a: &Csr<T, i64>, columns: &Self) -> Result<Csr<T, i64>> {
        let (pattern, Ghosts { before, route, sent, .. }) = columns.localize(a.pattern())?;
        let (offsets, ids, values) = Csr::from_pattern(&pattern, a.values().clone())?.transpose()?.into_arrays();
        let ids = expr::map(&ids, |id| id.wrapping_add(self.range().start as i64))?;
        let (all, own) =
            (Csr::new(pattern.cols(), self.total(), offsets, ids, values)?, before..before + columns.range().len());
        let ghosts = Vector::from_iter((0..own.start).chain(own.end..all.rows()).map(|row| row as i64)).to(a.exec())?;
        let (rows, ids, values) =
            self.send(&route.reversed(), &all.select(&ghosts, ..)?)?.to(a.exec())?.to_triplets()?.into_arrays();
        // No two ranks have an entry in the same place, so nothing is rounded.
        let others = Triplets::from_arrays(own.len(), self.total(), sent.select(&rows)?, ids, values)?.to_csr()?;
        all.select(own, ..)?.add(&others)
    }

    fn product<T: Float>(&self, a: &Csr<T, i64>, columns: &Self) -> Result<Box<dyn Product<T, i64>>> {
        let own = a.to(&Exec::default())?;
        self.together(|_| {
            let mut matrix = Matrix::new((self.rows.clone(), columns.rows.clone()), &own, None)?;
            matrix.pack().map(|()| Box::new((matrix, self.clone())) as _)
        })
    }
}

impl Halo<i64> for Ghosts {
    fn before(&self) -> usize {
        self.before
    }

    fn elements<E: Element>(&self, own: &Vector<E>) -> Result<Vector<E>> {
        let outgoing = own.select(&self.sent)?.into_vec()?;
        let ghosts = self.level.together(|ranks| ranks.deliver(&self.route, &outgoing))?;
        if ghosts.is_empty() {
            return Ok(own.clone());
        }
        let (mut all, end) = (Vector::unwritten(own.exec(), own.len() + ghosts.len())?, self.before + own.len());
        all.view_mut()?.slice(0..self.before)?.copy_from(&ghosts[..self.before])?;
        all.view_mut()?.slice(self.before..end)?.copy_from(own)?;
        all.view_mut()?.slice(end..own.len() + ghosts.len())?.copy_from(&ghosts[self.before..])?;
        Ok(all)
    }

    fn rows<T: Float>(&self, own: &Csr<T, i64>) -> Result<Csr<T, i64>> {
        let ghosts = self.level.send(&self.route, &own.select(&self.sent, ..)?)?.to(own.exec())?;
        if ghosts.rows() == 0 {
            return Ok(own.clone());
        }
        Csr::vstack([&ghosts.select(..self.before, ..)?, own, &ghosts.select(self.before.., ..)?])
    }
}

impl<T: Float> Product<T, i64> for (Matrix<T>, Level) {
    fn mul_add(&self, alpha: T, x: &Vector<T>, beta: T, y: &mut Vector<T>) -> Result<()> {
        self.0.mul_add(alpha, x, beta, y)
    }

    fn update(&mut self, a: &Csr<T, i64>) -> Result<()> {
        let ((matrix, level), values) = (self, a.values().to(&Exec::default())?);
        let values = values.as_slice()?;
        level.together(|_| matrix.update(values))
    }
}
