//! LSMR, after Fong and Saunders, for least squares. A preconditioner acts from the right.
//!
//! As the other methods do, it solves for a correction, and its verdict rests on the true residual.

use super::columns::Product;
use super::compose::Side;
use super::restarts::Solution;
use super::system::{End, System, Watch, epsilon, least, length_of, power_of_two_near, real};
use super::{Cause, Report, Stop};
use crate::vector::{self, Pass};
use crate::{Float, Result, Scalar, Value, Vector, VectorView, expr};
use std::mem::swap;

const PLAIN: Product = Product::Matrix(Side::Plain);
const ADJOINT: Product = Product::Matrix(Side::Adjoint);

/// The problem, and the vectors of one solve. `u` and `tall` have an element for each row, the others for each column.
struct Lsmr<'a, T> {
    b: VectorView<'a, T>,
    b_size: f64,
    tolerance: f64,
    /// The reciprocals of the estimated norms of the rows, and of the columns.
    scales: [Vector<T>; 2],
    /// The residual, scaled to a norm near 1, and then the left Lanczos vector.
    u: Vector<T>,
    tall: Vector<T>,
    v: Vector<T>,
    wide: Vector<T>,
    /// For the preconditioner.
    spare: Vector<T>,
    h: Vector<T>,
    h_bar: Vector<T>,
}

/// How near an `x` is.
#[derive(Clone, Copy)]
struct Measure {
    size: f64,
    /// The power of two that the residual was divided by.
    unit: f64,
    /// The larger of the plain and the scaled residual, each over what it is compared with.
    residual: f64,
    /// The norm of the residual's cosines with the columns, without what the rounding of `x` explains.
    cosines: f64,
}

pub(super) async fn solve<T: Float>(
    system: &mut System<'_, T>,
    b: VectorView<'_, T>,
    guess: VectorView<'_, T>,
    tolerance: f64,
) -> Result<Solution<T>> {
    let (exec, (rows, cols)) = (system.operators.a.exec(), system.operators.a.shape());
    let (tall, wide) = (|| Vector::zeros(exec, rows), || Vector::zeros(exec, cols));
    let mut lsmr = Lsmr {
        b,
        b_size: system.norm(&b)?,
        tolerance,
        scales: [tall()?, wide()?],
        u: tall()?,
        tall: tall()?,
        v: wide()?,
        wide: wide()?,
        spare: wide()?,
        h: wide()?,
        h_bar: wide()?,
    };
    lsmr.estimate_scales(system)?;
    let (mut x, mut next) = (wide()?, wide()?);
    if lsmr.b_size != 0.0 {
        x.copy_from(&guess)?;
    }
    // The residual of a least-squares problem stops falling long before the method is done.
    system.unknowns = usize::MAX;
    let (mut now, mut strikes, mut end) = (lsmr.measure(system, &x)?, 0, End::Goal);
    let stop = loop {
        match end {
            _ if !(now.size.is_finite() && now.cosines.is_finite()) => break Stop::NotFinite,
            _ if now.residual.min(now.cosines) * (1.0 + 64.0 * epsilon::<T>()) <= tolerance => break Stop::Converged,
            End::Monitor => break Stop::Monitor,
            End::NotFinite => break Stop::NotFinite,
            _ if system.iterations == system.max_iterations => break Stop::MaxIterations,
            _ if strikes == 4 => break Stop::Stagnated,
            _ => {}
        }
        // The method's own norms are not scaled, so they may have to fall much further.
        let goals = [now.residual, now.cosines]
            .map(|value| (tolerance / value).max(epsilon::<T>()) / f64::from(4 << (8 * strikes)));
        system.to_relative = now.unit / lsmr.b_size;
        end = lsmr.iterate(system, now.size / now.unit, goals, &mut next).await?;
        vector::axpby(T::ONE, &x, now.unit.convert(), &mut next)?;
        let new = lsmr.measure(system, &next)?;
        strikes += u32::from(!(new.residual < now.residual / 2.0 || new.cosines < now.cosines / 2.0));
        let is_level = new.size <= now.size * (1.0 + 64.0 * epsilon::<T>());
        if new.size < now.size || (is_level && (new.cosines < now.cosines || new.residual < now.residual)) {
            swap(&mut x, &mut next);
            now = new;
        } else {
            lsmr.measure(system, &x)?;
        }
    };
    let cause = match stop {
        Stop::NotFinite if system.iterations == 0 => Some(Cause::Input),
        Stop::NotFinite => Some(Cause::Overflow),
        Stop::MaxIterations => Some(Cause::Slow),
        Stop::Stagnated if now.size <= tolerance * lsmr.b_size => Some(Cause::Scaling),
        Stop::Stagnated => Some(Cause::Precision),
        _ => None,
    };
    let residual = if now.size == 0.0 { 0.0 } else { now.size / lsmr.b_size };
    let report = Report { iterations: system.iterations, residual, stop, cause, left_out: 0.0 };
    Ok(Solution { report, x: now.size.is_finite().then_some((x, 1.0)) })
}

/// `sums` becomes the sum of the magnitudes of three products with random vectors.
fn probe<T: Float>(
    system: &System<'_, T>,
    [input, output, sums]: [&mut Vector<T>; 3],
    mut product: impl FnMut(&mut Vector<T>, &mut Vector<T>) -> Result<()>,
) -> Result<()> {
    sums.view_mut()?.fill(T::ZERO)?;
    (0..3).try_for_each(|seed| {
        system.randomize(input, seed).and_then(|()| product(input, output))?;
        expr::update(&mut *sums, &*output, |sum, y| sum + y.norm().convert::<T>())
    })
}

/// The cosine and sine of the rotation that takes `(a, b)` to its length, and that.
fn rotation(a: f64, b: f64) -> (f64, f64, f64) {
    let length = length_of([a, b, 0.0]);
    (a / length, b / length, length)
}

impl<T: Float> Lsmr<'_, T> {
    fn estimate_scales(&mut self, system: &System<'_, T>) -> Result<()> {
        let ([rows, columns], operators, least): (_, _, T::Real) =
            (&mut self.scales, system.operators, least::<T>().convert());
        probe(system, [&mut self.wide, &mut self.tall, rows], |x, y| operators.apply(PLAIN, x, y))?;
        probe(system, [&mut self.tall, &mut self.wide, columns], |x, y| operators.apply(ADJOINT, x, y))
            .map_err(|cause| cause.within("LSMR"))?;
        self.scales.iter_mut().try_for_each(|scales| {
            expr::update(scales, (), |sum, ()| {
                sum.re().lt(least).select(T::ZERO, (expr::Expr::from(<T::Real>::ONE) / sum.re()).convert::<T>())
            })
        })
    }

    /// Leaves the scaled residual in `u`.
    fn measure(&mut self, system: &mut System<'_, T>, x: &Vector<T>) -> Result<Measure> {
        let operators = system.operators;
        self.u.copy_from(&self.b)?;
        if !operators.a.as_stored().map_or(Ok(false), |stored| stored.residual(x, &mut self.u, &mut self.scales[0]))? {
            operators.apply(PLAIN, x, &mut self.tall)?;
            vector::axpy(-T::ONE, &self.tall, &mut self.u)?;
        }
        let (size, x_size) = (system.norm(&self.u)?, system.norm(x)?);
        if size == 0.0 || !(size.is_finite() && x_size.is_finite()) {
            let size = if x_size.is_finite() { size } else { f64::NAN };
            return Ok(Measure { size, unit: 1.0, residual: size, cosines: size });
        }
        let mut scaled_norm = |vector: VectorView<'_, T>| {
            vector::multiply_elements(&self.scales[0], &vector, &mut self.tall).and_then(|()| system.norm(&self.tall))
        };
        let residual = (size / self.b_size).max(scaled_norm(self.u.view())? / (scaled_norm(self.b)? + x_size));
        let unit = power_of_two_near::<T>(size);
        vector::scale(unit.recip().convert(), &mut self.u)?;

        // What a change in the last few bits of `x` would do to the gradient. Where the residual is small already, that
        // would let the rounding of a huge row excuse all the others.
        let rounding: T =
            if size > self.tolerance * self.b_size { (16.0 * epsilon::<T>() / unit).convert() } else { T::ZERO };
        probe(system, [&mut self.h_bar, &mut self.wide, &mut self.h], |change, gradient| {
            expr::update(&mut *change, x, |random, x| random * x * rounding)?;
            operators.apply(PLAIN, change, &mut self.tall).and_then(|()| operators.apply(ADJOINT, &self.tall, gradient))
        })?;
        operators.apply(ADJOINT, &self.u, &mut self.wide)?;
        expr::update(&mut self.wide, (&self.h, &self.scales[1]), |gradient, (noise, scale)| {
            let noise = noise.is_finite().select(noise.re(), <T::Real>::ZERO);
            ((gradient.norm() - noise).max(<T::Real>::ZERO) * scale.re()).convert::<T>()
        })?;
        Ok(Measure { size, unit, residual, cosines: system.norm(&self.wide)? / (size / unit) })
    }

    /// Normalizes `u`, whose norm is `beta`, and sets `v = A^H u - old v`. Returns the norm of that.
    async fn turn(&mut self, system: &mut System<'_, T>, beta: f64, old: f64) -> Result<f64> {
        vector::scale(if beta > 0.0 { beta.recip().convert() } else { T::ZERO }, &mut self.u)?;
        system.operators.share(system.mailbox, ADJOINT, &self.u, &mut self.wide).await?;
        if system.operators.preconditioner.is_some() {
            system
                .operators
                .share(system.mailbox, Product::Preconditioner(Side::Adjoint), &self.wide, &mut self.spare)
                .await?;
            swap(&mut self.wide, &mut self.spare);
        }
        subtract(system, &self.wide, old, &mut self.v)
    }

    /// Finds `e`, until the residual's norm or the gradient's over it has fallen by its factor in `goals`.
    async fn iterate(
        &mut self,
        system: &mut System<'_, T>,
        first: f64,
        goals: [f64; 2],
        e: &mut Vector<T>,
    ) -> Result<End> {
        [&mut *e, &mut self.h_bar].into_iter().try_for_each(|vector| vector.view_mut()?.fill(T::ZERO))?;
        let mut alpha = self.turn(system, first, 0.0).await?;
        if alpha == 0.0 || !alpha.is_finite() {
            return Ok(if alpha == 0.0 { End::Breakdown } else { End::NotFinite });
        }
        vector::scale(alpha.recip().convert(), &mut self.v)?;
        self.h.copy_from(&self.v)?;
        system.watch = Watch::new(first);
        let (size_goal, slope_goal) = (goals[0] * first, goals[1] * alpha);
        // The paper's names. The second line only serves to estimate the residual's norm.
        let (mut alpha_bar, mut zeta_bar, mut zeta, mut rho, mut rho_bar, mut c_bar, mut s_bar) =
            (alpha, alpha * first, 0.0, 1.0, 1.0, 1.0, 0.0);
        let (mut beta_dd, mut beta_d, mut rho_d, mut tau, mut theta) = (first, 0.0, 1.0, 0.0, 0.0);
        let end = loop {
            let direction = system.precondition(&self.v, Some(&mut self.spare)).await?;
            system.share(direction, &mut self.tall).await?;
            let beta = subtract(system, &self.tall, alpha, &mut self.u)?;
            alpha = self.turn(system, beta, beta).await?;
            let (rho_old, rho_bar_old, zeta_old, (c, s, length)) = (rho, rho_bar, zeta, rotation(alpha_bar, beta));
            let (theta_new, theta_bar) = (s * alpha, s_bar * length);
            (rho, alpha_bar) = (length, c * alpha);
            (c_bar, s_bar, rho_bar) = rotation(c_bar * rho, theta_new);
            (zeta, zeta_bar) = (c_bar * zeta_bar, -s_bar * zeta_bar);
            let scale = if alpha > 0.0 { alpha.recip() } else { 0.0 };
            let factors = [-(theta_bar / rho_old) * (rho / rho_bar_old), zeta / rho / rho_bar, scale, -theta_new / rho];
            if !factors.iter().all(|factor| factor.is_finite()) {
                break if alpha.is_finite() { End::Breakdown } else { End::NotFinite };
            }
            let ([to_h_bar, step, scale, to_h], mut pass): ([T; 4], _) = (factors.map(Value::convert), Pass::new());
            let (h, h_bar, v, e) =
                (pass.write(&mut self.h)?, pass.write(&mut self.h_bar)?, pass.write(&mut self.v)?, pass.write(e)?);
            pass.combine(h_bar, T::ONE, h, to_h_bar, h_bar).axpy(step, h_bar, e);
            system.run(pass.assign(v, scale, v).combine(h, T::ONE, v, to_h, h))?;

            let (c_tilde, s_tilde, rho_tilde) = rotation(rho_d, theta_bar);
            (beta_d, beta_dd) = (c_tilde * c * beta_dd - s_tilde * beta_d, -s * beta_dd);
            (tau, theta, rho_d) = ((zeta_old - theta * tau) / rho_tilde, s_tilde * rho_bar, c_tilde * rho_bar);
            let size = length_of([beta_d - (zeta - theta * tau) / rho_d, beta_dd, 0.0]);
            match system.count(size)? {
                Some(end) => break end,
                None if size <= size_goal || zeta_bar.abs() <= slope_goal * size => break End::Goal,
                None => {}
            }
        };
        if system.operators.preconditioner.is_some() {
            system.precondition(e, Some(&mut self.spare)).await?;
            swap(e, &mut self.spare);
        }
        Ok(end)
    }
}

/// Sets `y = x - factor y`, and returns its norm.
fn subtract<T: Float>(system: &mut System<'_, T>, x: &Vector<T>, factor: f64, y: &mut Vector<T>) -> Result<f64> {
    let mut pass = Pass::new();
    let (x, y) = (pass.read(x)?, pass.write(y)?);
    system.run(pass.combine(y, T::ONE, x, (-factor).convert::<T>(), y).norm(y, 0))?;
    Ok(real(system.fetch()?[0]))
}
