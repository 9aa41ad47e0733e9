//! The set-up: coarsens level by level, and keeps what an update needs.

use super::aggregate::{self, Aggregates};
use super::cycle::{Cycle, Stage};
use super::galerkin::Galerkin;
use super::level::{MAX_SINGLE_LOSS, Rows, greatest, number};
use super::spread::{Part, Shape, Spread};
use super::{MultigridLevel, MultigridOptions, coarsest, prolongator, smoother};
use crate::error::ensure;
use crate::executor::Recycling;
use crate::{Csr, Float, Index, Result, SpgeamOptions, Vector, expr};
use std::time::{Duration, Instant};

/// A hierarchy, whoever shares it.
pub(super) trait AnyHierarchy<T, I>: Send + Sync {
    fn update(&mut self, a: Result<Csr<T, I>>) -> Result<()>;

    fn apply(&self, r: &Vector<T>, z: &mut Vector<T>) -> Result<()>;

    fn cycle_times(&self) -> Result<Vec<Duration>>;

    fn levels(&self) -> &[MultigridLevel];

    fn is_narrow(&self) -> bool;
}

pub(super) struct Hierarchy<T: Float, I: Index, S: Spread<I>> {
    spread: S,
    is_hermitian: bool,
    levels: Vec<MultigridLevel>,

    patterns: Vec<Shape<I, S>>,
    transfers: Vec<Galerkin<T, I, S>>,
    cycle: Either<T, I>,
}

enum Either<T: Float, I: Index> {
    Narrow(Cycle<T, T::Single, I>),
    Wide(Cycle<T, T, I>),
}

macro_rules! either {
    ($either:expr, $cycle:ident => $body:expr) => {
        match $either {
            Either::Narrow($cycle) => $body,
            Either::Wide($cycle) => $body,
        }
    };
}

/// The near-null vectors of a level, and the unknowns at each of its nodes.
struct Modes<T> {
    vectors: Vec<Vector<T>>,
    block: usize,
    /// Whether there is one vector, of ones. Passes over the entries then need not read it.
    is_constant: bool,
}

impl<T: Float> Modes<T> {
    fn is_scalar(&self) -> bool {
        self.block == 1 && self.vectors.len() == 1
    }
}

/// The levels below the finest should have this share of its entries.
const BUDGET: f64 = 0.8;

impl<T: Float, I: Index, S: Spread<I>> Hierarchy<T, I, S> {
    pub fn new(spread: S, a: Csr<T, I>, options: &MultigridOptions<'_, T>) -> Result<Self> {
        let (exec, mut start, _recycling) = (a.exec().clone(), Instant::now(), Recycling::start());
        let (vectors, block) = options.modes(&spread, &exec)?;
        let (mut modes, mut nnz) = (
            Modes { vectors, block, is_constant: block == 1 && options.near_null.is_none() },
            spread.count(a.nnz())?.1,
        );
        let mut rows = Rows::new(spread.clone(), Part::new(a, &spread)?, None)?;
        let is_hermitian = rows.is_hermitian()?;
        let (mut stages, mut levels, mut transfers) = (Vec::new(), Vec::<MultigridLevel>::new(), Vec::new());
        loop {
            levels.push(MultigridLevel {
                rows: rows.spread.total(),
                nnz,
                block: modes.block,
                visits: 1,
                setup: Duration::ZERO,
            });
            let factors = smoother::factors(&rows, &rows.a, is_hermitian && modes.block > 1)?;
            if transfers.is_empty() && modes.is_scalar() && is_hermitian {
                modes.is_constant &= !improve(&rows, &factors, &mut modes.vectors[0])?;
            }
            let stage = Stage { rows, factors };
            let coarser = Coarsening { stage: &stage, levels: &levels, is_hermitian }.run(&mut modes)?;
            let mass = coarser.as_ref().map(|(transfer, ..)| stage.rows.coarse_mass(&transfer.r)).transpose()?;
            stages.push(stage);
            levels[transfers.len()].setup = std::mem::replace(&mut start, Instant::now()).elapsed();
            let Some((transfer, a, entries)) = coarser else { break };
            (rows, nnz) = (Rows::new(transfer.coarse.clone(), Part::new(a, &transfer.coarse)?, mass)?, entries);
            transfers.push(transfer);
        }
        plan_visits(&mut levels);
        let patterns = stages.iter().map(|stage| stage.rows.a.shape()).collect();
        let (inverse, is_narrow) = finish(&stages)?;
        let cycle = Either::new(is_narrow, (&stages, &transfers, inverse.as_ref()), &mut levels, is_hermitian)?;
        Ok(Self { spread, is_hermitian, levels, patterns, transfers, cycle })
    }

    fn recompute(&mut self, a: Csr<T, I>) -> Result<()> {
        let same = self.patterns[0].global.same_as(a.pattern())?;
        ensure!(
            same,
            WrongPattern,
            "the hierarchy was made for another pattern: {:?} against {a:?}",
            self.patterns[0].global
        );
        let (mut stages, _recycling) = (Vec::<Stage<T, I, S>>::new(), Recycling::start());
        for (at, (pattern, level)) in self.patterns.iter().zip(&self.levels).enumerate() {
            let rows = match stages.last() {
                None => Rows::new(self.spread.clone(), pattern.with_values(a.values())?, None)?,
                Some(Stage { rows, .. }) => {
                    let transfer = &self.transfers[at - 1];
                    let a = pattern.with_values(transfer.apply(&rows.a)?.values())?;
                    Rows::new(transfer.coarse.clone(), a, Some(rows.coarse_mass(&transfer.r)?))?
                }
            };
            if at == 0 {
                self.is_hermitian &= rows.is_hermitian()?;
            }
            stages.push(Stage {
                factors: smoother::factors(&rows, &rows.a, self.is_hermitian && level.block > 1)?,
                rows,
            });
        }
        let (inverse, is_narrow) = finish(&stages)?;
        let parts = (&stages[..], &self.transfers[..], inverse.as_ref());
        if is_narrow == self.is_narrow() {
            return either!(&mut self.cycle, cycle => cycle.update(parts, self.is_hermitian));
        }
        Either::new(is_narrow, parts, &mut self.levels, self.is_hermitian).map(|cycle| self.cycle = cycle)
    }
}

impl<T: Float, I: Index> Either<T, I> {
    fn new<S: Spread<I>>(
        is_narrow: bool,
        parts: super::cycle::Parts<'_, T, I, S>,
        levels: &mut [MultigridLevel],
        is_hermitian: bool,
    ) -> Result<Self> {
        match is_narrow {
            true => Cycle::new(parts, levels, is_hermitian).map(Self::Narrow),
            false => Cycle::new(parts, levels, is_hermitian).map(Self::Wide),
        }
    }
}

impl<T: Float, I: Index, S: Spread<I>> AnyHierarchy<T, I> for Hierarchy<T, I, S> {
    fn update(&mut self, a: Result<Csr<T, I>>) -> Result<()> {
        let outcome = a.and_then(|a| self.recompute(a));
        self.spread.agree(outcome)
    }

    fn apply(&self, r: &Vector<T>, z: &mut Vector<T>) -> Result<()> {
        either!(&self.cycle, cycle => cycle.apply(r, z))
    }

    fn cycle_times(&self) -> Result<Vec<Duration>> {
        either!(&self.cycle, cycle => cycle.times())
    }

    fn levels(&self) -> &[MultigridLevel] {
        &self.levels
    }

    fn is_narrow(&self) -> bool {
        matches!(self.cycle, Either::Narrow(_))
    }
}

/// The inverse of the coarsest level, if that is small, and whether the cycle can run in a narrower type.
fn finish<T: Float, I: Index, S: Spread<I>>(stages: &[Stage<T, I, S>]) -> Result<(Option<Csr<T, I>>, bool)> {
    let Stage { rows, factors } = &stages[stages.len() - 1];
    let (inverse, loss) =
        (rows.spread.total() <= coarsest::MAX_ROWS).then(|| coarsest::invert(rows, factors)).transpose()?.unzip();
    // One level that is inverted is a direct solve, which is worth all its digits.
    let is_safe =
        size_of::<T::Single>() < size_of::<T>() && loss.is_none_or(|loss| loss < MAX_SINGLE_LOSS && stages.len() > 1);
    Ok((
        inverse,
        stages
            .iter()
            .try_fold(is_safe, |is_safe, stage| Ok::<_, crate::Error>(is_safe && stage.rows.fits_single()?))?,
    ))
}

/// Relaxes a near-null vector, which fits it to the scales of the unknowns. Returns false, having done nothing, if
/// most rows map it to almost zero already.
fn improve<T: Float, I: Index, S: Spread<I>>(
    rows: &Rows<T, I, S>,
    factors: &Vector<T>,
    b: &mut Vector<T>,
) -> Result<bool> {
    const STEPS: usize = 4;
    for step in 0..STEPS {
        let image = rows.a.times(b)?;
        let misfits = || {
            expr::count((&image, factors, &*b), |(image, factor, b)| {
                (factor * image).norm().gt(b.norm() * number(1e-3))
            })
        };
        if step == 0 && 2 * rows.spread.count(misfits()?)?.1 < rows.spread.total() {
            return Ok(false);
        }
        // A full step would leave zeros where a row has only its diagonal.
        expr::update(&mut *b, (&image, factors), |b, (image, factor)| b - factor * image * number(0.95))?;
    }
    let most = greatest(&rows.spread, expr::max(&*b, |b| b.norm())?)?;
    expr::update(b, (), |b, ()| b * number(if most > 0.0 { 1.0 / most } else { 1.0 })).map(|()| true)
}

/// A level is visited twice from the one above, as in a W-cycle, where that costs little.
fn plan_visits(levels: &mut [MultigridLevel]) {
    for at in 1..levels.len() {
        let below: usize = levels[at..].iter().map(|level| level.nnz).sum();
        let twice = 2 * levels[at - 1].visits;
        let is_cheap = (twice * below) as f64 <= 0.25 * levels[0].nnz as f64 && twice <= 4;
        levels[at].visits = if is_cheap && at + 1 < levels.len() { twice } else { twice / 2 };
    }
}

/// The step from the last of `levels` to the next.
struct Coarsening<'a, T: Float, I: Index, S: Spread<I>> {
    stage: &'a Stage<T, I, S>,
    levels: &'a [MultigridLevel],
    is_hermitian: bool,
}

/// A transfer, its coarse matrix, and the entries of that on all processes.
type Coarser<T, I, S> = (Galerkin<T, I, S>, Csr<T, I>, usize);

impl<T: Float, I: Index, S: Spread<I>> Coarsening<'_, T, I, S> {
    /// Gives nothing if the level is small enough, or if a coarser one would not pay.
    fn run(&self, modes: &mut Modes<T>) -> Result<Option<Coarser<T, I, S>>> {
        let (rows, finest, level) = (&self.stage.rows, &self.levels[0], &self.levels[self.levels.len() - 1]);
        let (fine, exec, width) = (&rows.spread, rows.a.local.exec(), modes.vectors.len());
        if level.rows <= coarsest::MAX_ROWS {
            return Ok(None);
        }
        let sides = self.sides()?;
        let b = &modes.vectors[0];
        let images = sides.iter().filter(|_| modes.is_scalar()).map(|a| a.times(b)).collect::<Result<Vec<_>>>()?;
        let graph = match images.first() {
            Some(image) => aggregate::of_scalars(rows, &sides, (b, image), modes.is_constant)?,
            None => aggregate::of_blocks(rows, &sides, modes.block)?,
        };
        let Aggregates { labels, counts: (first, count), strong } = { graph }.aggregate(4 + 2 * self.levels.len())?;
        if count == 0 || 5 * count * width > 4 * level.rows {
            return Ok(None);
        }
        let (coarse, ones) = (fine.coarser(first, count, width)?, |len| Vector::filled(exec, len, T::ONE));
        let piecewise = |values| prolongator::piecewise((&labels, modes.block), count, values);
        let (tentative, vectors) = match modes.is_scalar() {
            true => (piecewise(b.clone())?, vec![ones(coarse.range().len())?]),
            false => prolongator::tentative((fine, &coarse), &piecewise(ones(b.len())?)?, &modes.vectors)?,
        };
        let damping = if self.is_hermitian { 1.5 } else { 4.0 / 3.0 };
        let smooth = |(side, a): (usize, &Part<T, I, S>)| {
            let oriented = |own: &Vector<T>| if side == 0 { Ok(own.clone()) } else { expr::map(own, |own| own.conj()) };
            match images.get(side) {
                Some(image) => prolongator::smooth_filtered(
                    rows,
                    (a, &oriented(&rows.sign)?),
                    (damping, &strong),
                    (b, image, modes.is_constant),
                    (&tentative, &labels),
                ),
                None if side == 0 => prolongator::smooth(a, (damping, &self.stage.factors), &tentative),
                None => prolongator::smooth(a, (damping, &oriented(&smoother::factors(rows, a, false)?)?), &tentative),
            }
        };
        let smoothed = sides.iter().enumerate().map(smooth).collect::<Result<Vec<_>>>()?;
        let (spreads, a) = ((fine, &coarse), (&rows.a, &sides[0].global.pattern().clone()));
        drop((sides, strong));

        // On a graph with hubs or with no geometry, smoothing fills everything in.
        let most = width * (16 * level.nnz).max(2 * finest.nnz);
        let made = match Galerkin::new(spreads, a, [&smoothed[0], &smoothed[smoothed.len() - 1]], most)? {
            None => Galerkin::new(spreads, a, [&tentative; 2], usize::MAX)?,
            made => made,
        };
        let Some((mut transfer, mut product)) = made else { return Ok(None) };
        let spent: usize = self.levels[1..].iter().map(|level| level.nnz).sum();
        // A level may take most of what is left.
        let budget = (0.7 * (BUDGET * finest.nnz as f64 - spent as f64)).max(0.01 * finest.nnz as f64) as usize;
        if fine.count(product.nnz())?.1 > budget && modes.is_scalar() && coarse.total() > coarsest::MAX_ROWS {
            product = transfer.thin(&rows.a, &labels, product, budget)?;
        }
        let nnz = fine.count(product.nnz())?.1;
        let only_fills = 5 * nnz > 4 * finest.nnz && 8 * coarse.total() < level.rows;
        if coarse.total() > coarsest::MAX_ROWS && (only_fills || spent + nnz > 3 * finest.nnz) {
            return Ok(None);
        }
        *modes = Modes { vectors, block: width, is_constant: modes.is_scalar() };
        Ok(Some((transfer, product, nnz)))
    }

    /// The matrix and, unless it is Hermitian, its adjoint, on one pattern.
    fn sides(&self) -> Result<Vec<Part<T, I, S>>> {
        let Rows { spread, a, .. } = &self.stage.rows;
        let same = a.with_values(a.local.values())?;
        if self.is_hermitian {
            return Ok(vec![same]);
        }
        let mut adjoint = spread.transpose(&a.global, spread)?;
        if T::TYPE.is_complex() {
            expr::update(&mut adjoint, (), |a, ()| a.conj())?;
        }
        if spread.max((!adjoint.pattern().same_as(a.global.pattern())?).into())? == 0 {
            return Ok(vec![same, a.with_values(adjoint.values())?]);
        }
        let padded = |a: &Csr<T, I>, other: &Csr<T, I>| a.add_with(other, &SpgeamOptions::new().beta(T::ZERO));
        let both = Part::new(padded(&a.global, &adjoint)?, spread)?;
        let adjoint = both.with_values(padded(&adjoint, &a.global)?.values())?;
        Ok(vec![both, adjoint])
    }
}
