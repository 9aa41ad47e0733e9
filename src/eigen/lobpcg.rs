//! LOBPCG, with an orthonormal basis (Duersch, Shao, Yang and Gu, 2018).
//!
//! Products with `A` are made afresh, since a sparse one costs less than updating it would.

use super::hermitian::by_reflections;
use super::pencil::{Judged, Pencil, Ritz, Watch, leveller};
use super::small::Small;
use super::space::{apply, columns, place, scale};
use crate::solve::LinearOperator;
use crate::{Dense, DenseView, Float, Result};

/// Iterations with no gain after which residuals at the level of rounding are final.
const PATIENCE: usize = 12;

/// A few more than are wanted, which keeps a gap after the last.
pub(super) fn width(count: usize) -> usize {
    (count + 3 + count / 20).next_multiple_of(4)
}

pub(super) fn lobpcg<T: Float>(
    pencil: &Pencil<'_, T>,
    watch: &Watch<'_>,
    preconditioner: Option<&dyn LinearOperator<T>>,
    guess: Option<&Dense<T>>,
    budget: usize,
) -> Result<Judged<T>> {
    let (width, end) = (width(pencil.count).min(pencil.room() / 3), watch.done.get().saturating_add(budget));
    iterate(pencil, watch, preconditioner, guess, width, end)
}

/// With a block of this width, until the iteration `end`.
fn iterate<T: Float>(
    pencil: &Pencil<'_, T>,
    watch: &Watch<'_>,
    preconditioner: Option<&dyn LinearOperator<T>>,
    guess: Option<&Dense<T>>,
    width: usize,
    end: usize,
) -> Result<Judged<T>> {
    let (space, count, first) = (&pencil.space, pencil.count, pencil.constraints.cols());
    let precondition = |r: DenseView<'_, T>| {
        let Some(preconditioner) = preconditioner else { return r.to_dense() };
        let mut w = apply(preconditioner, r)?;
        let size = space.greatest(&w)?;
        scale(&mut w, leveller::<T>(size)).map(|()| w)
    };
    let mut start = precondition(pencil.orthonormal(space.random(width)?)?.view())?;
    if let Some(guess) = guess {
        place(&mut start, 0, columns(guess, 0..guess.cols().min(width - 1))?)?;
    }
    let mut pairs = pencil.rayleigh_ritz(&pencil.orthonormal(start)?, width)?;
    // The constraints, the Ritz vectors, the last steps, and the preconditioned residuals.
    let mut basis = space.zeros(first + 3 * width)?;
    place(&mut basis, 0, pencil.constraints.view())?;
    let (mut steps, mut best, mut idle, mut iteration) = (space.zeros(0)?, f64::INFINITY, 0, 0);
    loop {
        let (mut judged, [ax, r]) = pencil.judge(pairs, false)?;
        let (Judged { pairs: Ritz { values, x }, residuals, limits, floors, .. }, excess) =
            (&judged, judged.excess(count));
        (best, idle) = if excess < 0.7 * best { (excess, 0) } else { (best, idle + 1) };
        let is_done =
            |at: usize| residuals[at] <= if idle < PATIENCE { limits[at] } else { limits[at].max(floors[at]) };
        // A guess may hold eigenvectors that are not the wanted ones. Then a later vector is still on its way down.
        let is_guarded = guess.is_none()
            || is_done(width - 1)
            || residuals[width - 1] <= 0.1 * (values[width - 1] - values[count - 1])
            || iteration >= 30;
        let done = (0..count).take_while(|&at| is_done(at)).count();
        if iteration > 0 {
            watch.count(space, (excess * pencil.tolerance).min(1.0))?;
        }
        if (done == count && is_guarded) || watch.done.get() >= end || watch.is_over() {
            judged.is_settled = done == count;
            return Ok(judged);
        }
        // A cluster that reaches beyond the block leaves no gap.
        let wider = (width + 8).min(pencil.room() / 3).min(2 * count + 32);
        if idle > 2 * PATIENCE && wider > width {
            drop((basis, steps, ax, r));
            return iterate(pencil, watch, preconditioner, Some(x), wider, end);
        }

        let known = width + steps.cols();
        place(&mut basis, first, x.view()).and_then(|()| place(&mut basis, first + width, steps.view()))?;
        let w = precondition(columns(&r, done..width)?)?;
        drop((r, judged));
        let w = space.extend(columns(&basis, 0..first + known)?, 0, w)?.q;
        place(&mut basis, first + known, w.view())?;
        let (len, mut h) = (known + w.cols(), Small::zeros(known + w.cols(), known + w.cols()));
        let mut project = |left: usize, image: Dense<T>| {
            let part = space.inner(columns(&basis, first..first + left + image.cols())?, image.view());
            part.map(|part| h.add_block((0, left), &part))
        };
        project(0, ax)?;
        project(width, pencil.a.apply(steps.view())?)?;
        project(known, pencil.a.apply(w.view())?)?;
        drop(w);

        let (spectrum, s) = (by_reflections(&h).sorted_by(&|value| value), columns(&basis, first..first + len)?);
        // The new steps span what the old vectors have beyond the new ones.
        let (z, rest) = (&spectrum.vectors, width..len);
        let turns = z.block(0..width, rest.clone()).adjoint().mul(&z.block(0..width, done..width)).orthonormal();
        steps = space.combine(s, &z.block(0..len, rest).mul(&turns))?;
        pairs = Ritz { values: spectrum.values[..width].into(), x: space.combine(s, &spectrum.first_vectors(width))? };
        iteration += 1;
        // Each combination costs the basis a little of its orthonormality.
        if usize::is_multiple_of(iteration, PATIENCE) {
            pairs.x = pencil.orthonormal(pairs.x)?;
            place(&mut basis, first, pairs.x.view())?;
            steps = space.extend(columns(&basis, 0..first + width)?, 0, steps)?.q;
        }
    }
}
