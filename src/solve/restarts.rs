//! The loop around every method, which is what makes a report true.
//!
//! A method only ever solves for a correction, from a true residual scaled to a norm near 1. So the
//! size of `b` cannot overflow its sums, and whatever it claims is checked before `x` changes.

use super::system::{Krylov, System, real};
use super::{LinearOperator, Method, Report, Solver, Stop, bicgstab::BiCgStab, cg::Cg, gmres::Gmres};
use crate::error::ensure;
use crate::vector::{self, Pass};
use crate::{DenseView, DenseViewMut, Float, Operand, Result, Value, Vector};

pub(super) fn solve<T: Float>(
    solver: &mut Solver<'_, T>,
    a: &dyn LinearOperator<T>,
    b: DenseView<'_, T>,
    x: DenseViewMut<'_, T>,
) -> Result<Report> {
    let (prepared, collective) = (prepare(solver, a, b, x.as_dense()), a.collective());
    let mut is_monitored = solver.monitor.is_some();
    let (mut work, scalars) = match (collective, prepared) {
        (None, prepared) => prepared?,
        (Some(collective), Err(cause)) => return Err(collective.agree(Err(cause)).expect_err("one process failed")),
        (Some(collective), Ok(prepared)) => {
            collective.agree(Ok(()))?;
            let kind =
                solver.preconditioner.as_deref().map_or(0, |inverse| 1 + usize::from(inverse.as_diagonal().is_some()));
            let counts = [solver.method as usize, solver.max_iterations, solver.restart, solver.check_every, kind];
            for setting in counts.map(|count| count as u64).into_iter().chain([solver.tolerance.to_bits()]) {
                let is_shared = collective.max(setting) == !collective.max(!setting);
                ensure!(is_shared, Invalid, "the processes have different solver settings");
            }
            is_monitored = collective.max(is_monitored.into()) == 1;
            prepared
        }
    };
    let mut system = System {
        a,
        preconditioner: solver.preconditioner.as_deref(),
        seen: vec![T::ZERO; scalars.len()],
        scalars,
        iterations: 0,
        max_iterations: solver.max_iterations,
        monitor: solver.monitor.as_mut(),
        check_every: is_monitored.then_some(solver.check_every),
        wants_to_stop: false,
        to_relative: 1.0,
        failure: None,
    };
    let (residual, stop) = work.improve(&mut system, solver.tolerance, b, x)?;
    if let Some(collective) = collective {
        collective.agree(system.failure.map_or(Ok(()), Err))?;
    }
    Ok(Report { iterations: system.iterations, residual, stop })
}

/// Checks the arguments, and allocates the work vectors and the scalars.
fn prepare<T: Float>(
    solver: &Solver<'_, T>,
    a: &dyn LinearOperator<T>,
    b: DenseView<'_, T>,
    x: DenseView<'_, T>,
) -> Result<(Work<T>, Vector<T>)> {
    let (exec, (rows, cols), tolerance) = (a.exec(), a.shape(), solver.tolerance);
    ensure!(rows == cols, Shape, "a {rows}x{cols} matrix is not square");
    ensure!(tolerance >= 0.0 && tolerance.is_finite(), Invalid, "the tolerance must be 0 or more, not {tolerance}");
    ensure!(solver.restart > 0 && solver.check_every > 0, Invalid, "`restart` and `check_every` must be at least 1");
    if let Some(shape) = solver.preconditioner.as_deref().map(|inverse| inverse.shape()) {
        ensure!(
            shape == (rows, cols),
            Shape,
            "the matrix is {rows}x{cols}, but the preconditioner {}x{}",
            shape.0,
            shape.1
        );
    }
    let zeros = || Vector::zeros(exec, rows);
    let (r, e) = (zeros()?, zeros()?);
    let diagonal = solver.preconditioner.as_deref().and_then(|inverse| inverse.as_diagonal()).map(Operand::as_dense);
    for (name, vector) in [("b", Some(b)), ("x", Some(x)), ("the preconditioner", diagonal)] {
        let (mut pass, Some(vector)) = (Pass::new(), vector) else { continue };
        pass.read(&r).and(pass.read(&vector)).map_err(|cause| cause.within(format_args!("the matrix and {name}")))?;
    }
    let is_preconditioned = solver.preconditioner.is_some();
    let spare = || if is_preconditioned { zeros() } else { Vector::zeros(exec, 0) };
    let restart = solver.restart.min(solver.max_iterations).max(1);
    let (method, scalars): (Box<dyn Krylov<T>>, _) = match solver.method {
        Method::Cg => (Box::new(Cg { p: zeros()?, q: zeros()? }), Cg::<T>::SCALARS),
        Method::BiCgStab => (Box::new(BiCgStab::new(zeros, spare)?), BiCgStab::<T>::SCALARS),
        Method::Gmres => (Box::new(Gmres::new(restart, zeros, spare()?)?), restart + 1),
    };
    Ok((Work { method, r, e }, Vector::zeros(exec, scalars)?))
}

struct Work<T> {
    method: Box<dyn Krylov<T>>,
    r: Vector<T>,
    /// The correction, and then the candidate for `x`.
    e: Vector<T>,
}

impl<T: Float> Work<T> {
    /// Returns the relative residual of `x`, and why that is the last.
    fn improve(
        &mut self,
        system: &mut System<'_, '_, T>,
        tolerance: f64,
        b: DenseView<'_, T>,
        mut x: DenseViewMut<'_, T>,
    ) -> Result<(f64, Stop)> {
        let mut pass = Pass::new();
        let (_, slot) = (pass.read(&self.r)?, pass.read(&b)?);
        system.run(pass.norm(slot, 0))?;
        let b_size = real(system.fetch()?[0]);
        if !b_size.is_finite() {
            return Ok((f64::NAN, Stop::NotFinite));
        }
        if b_size == 0.0 {
            // `e` is still zero, which solves the system unless the matrix is not finite.
            if self.residual(system, T::ONE, T::ZERO, b, x.as_dense())? != 0.0 {
                return Ok((f64::NAN, Stop::NotFinite));
            }
            return x.copy_from(&self.e).map(|()| (0.0, Stop::Converged));
        }

        let mut size = self.residual(system, T::ZERO, T::ONE, b, x.as_dense())?;
        let mut end = match size {
            _ if !size.is_finite() => Some(Stop::NotFinite),
            _ => (system.max_iterations == 0).then_some(Stop::MaxIterations),
        };
        loop {
            if let Some(stop) = if size / b_size <= tolerance { Some(Stop::Converged) } else { end } {
                return Ok((size / b_size, stop));
            }
            let unit = power_of_two_near::<T>(size);
            vector::scale(unit.recip().convert(), &mut self.r)?;
            self.e.view_mut()?.fill(T::ZERO)?;
            system.to_relative = unit / b_size;
            // A gain of less than half could be lost in the rounding of the true residual.
            let goal = (tolerance * (b_size / unit)).min(size / unit / 2.0);
            let stop = self.method.iterate(system, &mut self.r, size / unit, goal, &mut self.e)?;

            let new_size = self.residual(system, unit.convert(), T::ONE, b, x.as_dense())?;
            let (has_fallen, is_cut_short) = (new_size < size, matches!(stop, Stop::MaxIterations | Stop::Monitor));
            if has_fallen || (is_cut_short && new_size.is_finite()) {
                x.copy_from(&self.e)?;
                size = new_size;
            }
            end = match stop {
                _ if !new_size.is_finite() => Some(Stop::NotFinite),
                Stop::Stagnated | Stop::Breakdown if has_fallen => None,
                stop => Some(stop),
            };
        }
    }

    /// Sets `e = alpha e + beta x` and `r = b - A e`. Returns the norm of `r`, or NaN if `e` is not finite.
    fn residual(
        &mut self,
        system: &mut System<'_, '_, T>,
        alpha: T,
        beta: T,
        b: DenseView<'_, T>,
        x: DenseView<'_, T>,
    ) -> Result<f64> {
        let mut pass = Pass::new();
        let (e, x) = (pass.write(&mut self.e)?, pass.read(&x)?);
        system.run(pass.combine(e, alpha, e, beta, x).norm(e, 0))?;
        system.multiply(&self.e, &mut self.r)?;
        let mut pass = Pass::new();
        let (r, b) = (pass.write(&mut self.r)?, pass.read(&b)?);
        system.run(pass.combine(r, T::ONE, b, -T::ONE, r).norm(r, 1))?;
        let norms = system.fetch()?;
        Ok(if real(norms[0]).is_finite() { real(norms[1]) } else { f64::NAN })
    }
}

/// A scale that changes no digits, and that `T` holds together with its reciprocal.
fn power_of_two_near<T: Float>(size: f64) -> f64 {
    const EXPONENT: u64 = 0x7ff << 52;
    let least: f64 = <T::Real as num_traits::Float>::min_positive_value().into();
    f64::from_bits(size.to_bits() & EXPONENT).clamp(least, least.recip())
}
