//! What two products and the diagonal tell of a matrix, and what work on it should cost.
//!
//! Costs are the nanoseconds of a small computer, but only their ratios count. They are never measured, so they
//! choose alike on every executor.

use super::{Preconditioner, Problem};
use crate::expr::{self, Expr};
use crate::factor::Analysis;
use crate::solve::system::{epsilon, least, random, real};
use crate::solve::{Collective, Method};
use crate::vector::Pass;
use crate::{Float, Result, Scalar, Value, Vector};
use std::fmt;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Diagonal {
    Positive,
    Negative,
    Mixed,
    HasZeros,
}

#[derive(Clone, Copy)]
pub(super) struct Facts {
    pub rows: usize,
    pub cols: usize,
    entries: usize,
    pub is_hermitian: bool,
    pub diagonal: Diagonal,
    /// The real numbers in a value.
    parts: f64,
    /// The right-hand sides.
    columns: f64,
}

/// The magnitude of each element, or 1 for a zero.
pub(super) fn magnitudes<T: Float>(value: Expr<T>) -> Expr<T::Real> {
    let size = value.norm();
    size.lt(least::<T>().convert::<T::Real>()).select(<T::Real>::ONE, size)
}

impl Facts {
    pub fn new<T: Float>(problem: &dyn Problem<T>, all: &dyn Collective<T>, columns: usize) -> Result<Self> {
        let ([rows, cols, entries], a) = (problem.size(), problem.operator());
        let (parts, columns) = ((size_of::<T>() / size_of::<T::Real>()) as f64, columns.max(1) as f64);
        let facts = Self { rows, cols, entries, is_hermitian: false, diagonal: Diagonal::HasZeros, parts, columns };
        if rows != cols {
            return Ok(facts);
        }
        let (diagonal, zero) = (problem.diagonal()?, <T::Real>::ZERO);
        let any = |test: &dyn Fn(Expr<T>) -> Expr<bool>| -> Result<bool> {
            Ok(all.max(all.agreed(expr::count(&diagonal, test))?.min(1) as u64)? == 1)
        };
        let kind = match (any(&|entry| entry.re().le(zero))?, any(&|entry| entry.re().ge(zero))?) {
            (false, _) => Diagonal::Positive,
            (_, false) => Diagonal::Negative,
            _ if any(&|entry| entry.eq(T::ZERO))? => Diagonal::HasZeros,
            _ => Diagonal::Mixed,
        };

        // If the matrix is Hermitian, `u·A v = A u·v`. Scaled vectors keep large rows from hiding the others.
        let probe = |seed: u64| -> Result<[Vector<T>; 3]> {
            let made = expr::map((&diagonal, expr::index()), |(entry, at)| {
                let scale = Expr::from(<T::Real>::ONE) / magnitudes(entry).sqrt();
                ((random(all, at, seed) * scale).convert::<T>(), scale.convert::<T>())
            });
            let ((x, scales), mut image) = (all.agreed(made)?, all.agreed(Vector::zeros(a.exec(), diagonal.len()))?);
            all.agree(a.apply(&x, &mut image)).map(|()| [x, image, scales])
        };
        let ([u, au, scales], [v, av, _], mut sums) = (probe(1)?, probe(2)?, all.agreed(Vector::zeros(a.exec(), 3))?);
        let mut pass = Pass::new();
        let (left, right) = ((pass.read(&u)?, pass.read(&av)?), (pass.read(&au)?, pass.read(&v)?));
        all.run(pass.dot(left.0, left.1, 0).dot(right.0, right.1, 1), &mut sums)?;
        let mut pass = Pass::new();
        let scaled = pass.read(&scales)?.times(pass.read(&av)?);
        all.run(pass.norm(scaled, 2), &mut sums)?;
        let sums = all.agreed(sums.to_vec())?;
        let (re, im) = (sums[0] - sums[1]).to_number().parts();
        Ok(Self { is_hermitian: re.abs() + im.abs() <= 32.0 * epsilon::<T>() * real(sums[2]), diagonal: kind, ..facts })
    }

    pub fn is_square(&self) -> bool {
        self.rows == self.cols
    }

    pub fn may_be_definite(&self) -> bool {
        self.is_hermitian && matches!(self.diagonal, Diagonal::Positive | Diagonal::Negative)
    }

    /// The cheapest method that suits the matrix.
    pub fn method(&self) -> Method {
        match self.is_square() {
            false => Method::Lsmr,
            true if self.may_be_definite() => Method::Cg,
            true if self.is_hermitian => Method::Minres,
            true => Method::BiCgStab,
        }
    }

    /// The cost of an iteration of CG on one column, which others are counted in.
    fn unit(&self) -> f64 {
        self.parts * self.parts * (0.6 * self.entries as f64 + 2.0 * (self.rows + self.cols) as f64) + 3000.0
    }

    pub fn setup(&self, preconditioner: Preconditioner) -> f64 {
        match preconditioner {
            Preconditioner::Multigrid => 150.0 * self.unit() + 3e6,
            Preconditioner::Ilut => 600.0 * self.unit(),
            Preconditioner::Ic0 | Preconditioner::Ilu0 => 40.0 * self.unit(),
            _ => 0.0,
        }
    }

    pub fn iteration(&self, method: Method, preconditioner: Preconditioner) -> f64 {
        let products = match preconditioner {
            Preconditioner::None | Preconditioner::Jacobi => 1.0,
            Preconditioner::Multigrid => 5.0,
            Preconditioner::Ilut => 15.0,
            _ => 3.0,
        };
        let units = match method {
            Method::Cg | Method::Minres => products,
            Method::BiCgStab | Method::Lsmr => 2.0 * products + 0.7,
            Method::Gmres => products + 3.0,
        };
        units * self.unit() * self.columns
    }

    /// What factors or multigrid cost if all goes well: a few times the ordering.
    pub fn least_alternative(&self) -> f64 {
        (25.0 * self.entries as f64 + 250.0 * (self.rows + self.cols) as f64) * (1.7 + 1.3 * self.parts * self.columns)
    }

    /// The cost of all that is left of a direct solve.
    pub fn direct<T: Float>(&self, analysis: &Analysis<T>) -> f64 {
        // Dissection saves about half.
        let flops = analysis.flops().min(analysis.dissection_cost() + 0.4 * analysis.flops());
        flops / 20.0 + (self.parts * analysis.entries() as f64 + 15.0 * self.rows as f64) * (14.0 + 6.0 * self.columns)
    }
}

impl fmt::Display for Facts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let symmetry = match (self.is_hermitian, self.parts == 1.0) {
            _ if !self.is_square() => return f.write_str("the matrix is not square, which means least squares"),
            (true, true) => "symmetric",
            (false, true) => "unsymmetric",
            (true, false) => "Hermitian",
            (false, false) => "not Hermitian",
        };
        let diagonal = match self.diagonal {
            Diagonal::Positive => "a positive diagonal",
            Diagonal::Negative => "a negative diagonal",
            Diagonal::Mixed => "both signs on its diagonal",
            Diagonal::HasZeros => "zeros on its diagonal",
        };
        write!(f, "the matrix is {symmetry}, with {diagonal}")
    }
}
