//! A device compiles a solve's passes side by side, once a tiny solve on the host has shown which they are.

use super::operator::sealed::Sealed;
use super::system::Preconditioning;
use super::{LinearOperator, Method, Solver, Stored};
use crate::executor::Rehearsal;
use crate::{Exec, Float, Result, Value, Vector};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// Enough for each kind of step that a method takes.
const ROWS: usize = 12;

/// The products with `a` are compiled meanwhile.
pub(super) fn rehearse<T: Float>(a: &dyn LinearOperator<T>, method: Method, kind: Preconditioning) -> Result<()> {
    let (Some(device), Some(stored)) = (a.exec().device(), a.as_stored().filter(|_| method != Method::Lsmr)) else {
        return Ok(());
    };
    let solve = |exec: &Exec| {
        let tiny = |kind| Ok::<_, crate::Error>(Tiny { factors: Vector::filled(exec, ROWS, T::ONE)?, kind });
        let (mut matrix, mut solver) = (tiny(Preconditioning::Fixed)?, Solver::new(method));
        matrix.factors.copy_from(&std::array::from_fn::<T, ROWS, _>(|row| (row as f64 + 1.0).convert()))?;
        if kind != Preconditioning::None {
            solver = solver.preconditioner(tiny(kind)?);
        }
        solver.solve(&matrix, &matrix.factors, &mut Vector::zeros(exec, ROWS)?).map(drop)
    };
    let mut multiply = || {
        let zeros = || Vector::zeros(a.exec(), a.shape().0);
        let (x, mut y, mut scales) = (zeros()?, zeros()?, zeros()?);
        a.apply(&x, &mut y).and_then(|()| stored.residual(&x, &mut y, &mut scales)).map(drop)
    };
    let key = BuildHasherDefault::<DefaultHasher>::default().hash_one((T::TYPE, method, kind));
    Rehearsal::once(device, key, &solve, &mut multiply)
}

/// A diagonal matrix that takes no passes of its own.
struct Tiny<T> {
    factors: Vector<T>,
    /// What it claims to be as a preconditioner.
    kind: Preconditioning,
}

impl<T: Float> LinearOperator<T> for Tiny<T> {
    fn exec(&self) -> &Exec {
        self.factors.exec()
    }

    fn shape(&self) -> (usize, usize) {
        (ROWS, ROWS)
    }

    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        let terms = self.factors.as_slice()?.iter().zip(x.as_slice()?);
        y.as_mut_slice()?.iter_mut().zip(terms).for_each(|(y, (&factor, &x))| *y = factor * x);
        Ok(())
    }

    fn is_fixed(&self) -> bool {
        self.kind != Preconditioning::Varying
    }

    fn as_diagonal(&self) -> Option<&Vector<T>> {
        (self.kind == Preconditioning::Diagonal).then_some(&self.factors)
    }

    fn as_stored(&self) -> Option<&dyn Stored<T>> {
        Some(self)
    }
}

impl<T> Sealed for Tiny<T> {}

impl<T: Float> Stored<T> for Tiny<T> {
    fn residual(&self, x: &Vector<T>, r: &mut Vector<T>, scales: &mut Vector<T>) -> Result<bool> {
        self.apply(x, scales)?;
        for (r, scale) in r.as_mut_slice()?.iter_mut().zip(scales.as_mut_slice()?) {
            *r -= std::mem::replace(scale, T::ONE);
        }
        Ok(true)
    }
}
