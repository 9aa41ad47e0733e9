//! GMRES with modified Gram-Schmidt, preconditioned from the right. The host waits once in an
//! iteration, and solves the small least-squares problem in double precision.

use super::Stop;
use super::system::{Krylov, System, is_finite};
use crate::error::error;
use crate::vector::{self, Coefficient, Pass};
use crate::{Complex, Exec, Float, Result, Value, Vector};

type Number = Complex<f64>;

pub(super) struct Gmres<T> {
    /// The vectors after the first, which is the residual.
    basis: Vec<Vector<T>>,
    /// For a vector with the preconditioner applied.
    spare: Vector<T>,
    small: LeastSquares,
}

impl<T: Float> Gmres<T> {
    pub fn new(restart: usize, zeros: impl Fn() -> Result<Vector<T>>, spare: Vector<T>) -> Result<Self> {
        let small = LeastSquares::new(restart)?;
        Ok(Self { basis: (0..restart).map(|_| zeros()).collect::<Result<_>>()?, spare, small })
    }

    /// Makes basis vector `known + 1`, not yet normalized. The scalars get the column of coefficients.
    fn extend(&mut self, system: &mut System<'_, '_, T>, first: &Vector<T>, known: usize) -> Result<()> {
        let (earlier, later) = self.basis.split_at_mut(known);
        let (vector, new) = (|at: usize| if at == 0 { first } else { &earlier[at - 1] }, &mut later[0]);
        let direction = system.precondition(vector(known), &mut self.spare)?;
        system.multiply(direction, new)?;
        for at in 0..=known + 1 {
            let mut pass = Pass::new();
            let w = pass.write(new)?;
            if at > 0 {
                let last = pass.read(vector(at - 1))?;
                pass.axpy(-Coefficient::scalar(at - 1), last, w);
            }
            if at <= known {
                let next = pass.read(vector(at))?;
                pass.dot(next, w, at);
            } else {
                pass.norm(w, at);
            }
            system.run(if at % 2 == 0 { pass.backwards() } else { &mut pass })?;
        }
        Ok(())
    }
}

impl<T: Float> Krylov<T> for Gmres<T> {
    fn iterate(
        &mut self,
        system: &mut System<'_, '_, T>,
        r: &mut Vector<T>,
        size: f64,
        goal: f64,
        e: &mut Vector<T>,
    ) -> Result<Stop> {
        vector::scale(size.recip().convert(), r)?;
        self.small.start(size);
        let stop = loop {
            let known = self.small.columns;
            self.extend(system, r, known)?;
            let column = &system.fetch()?[..known + 2];
            if !column.iter().all(|&value| is_finite(value)) {
                break Stop::NotFinite;
            }
            let length = column[known + 1];
            let Some(size) = self.small.add(column) else { break Stop::Breakdown };
            match system.count(size) {
                Some(stop) => break stop,
                None if size <= goal || known + 1 == self.basis.len() => break Stop::Stagnated,
                None => vector::scale(T::ONE.over(length), &mut self.basis[known])?,
            }
        };

        let weights = self.small.solve();
        for (weight, vector) in weights.iter().zip([&*r].into_iter().chain(&self.basis)) {
            vector::axpy(weight.convert(), vector, e)?;
        }
        if system.preconditioner.is_some() {
            system.precondition(e, &mut self.spare)?;
            std::mem::swap(e, &mut self.spare);
        }
        Ok(stop)
    }
}

/// The Hessenberg matrix, made triangular by a Givens rotation as each column arrives.
struct LeastSquares {
    columns: usize,
    /// The triangle, column after column.
    triangle: Vec<Number>,
    /// Cosines and sines.
    rotations: Vec<(Number, Number)>,
    rhs: Vec<Number>,
}

impl LeastSquares {
    fn new(most: usize) -> Result<Self> {
        let len = most.checked_mul(most.saturating_add(1));
        let len = len.ok_or_else(|| error!(OutOfMemory, "GMRES cannot keep {most} vectors"))?;
        let triangle = Vector::zeros(&Exec::default(), len / 2)?.into_vec()?;
        Ok(Self { columns: 0, triangle, rotations: vec![Default::default(); most], rhs: vec![Number::ZERO; most + 1] })
    }

    fn start(&mut self, size: f64) {
        self.columns = 0;
        self.rhs[0] = size.into();
    }

    /// Returns the new residual's norm, or `None` if the column depends on the others.
    fn add<T: Float>(&mut self, given: &[T]) -> Option<f64> {
        let known = self.columns;
        let column = &mut self.triangle[known * (known + 1) / 2..][..=known];
        let mut carried: Number = given[0].convert();
        for (at, &(cosine, sine)) in self.rotations[..known].iter().enumerate() {
            let below: Number = given[at + 1].convert();
            (column[at], carried) = (cosine.conj() * carried + sine.conj() * below, cosine * below - sine * carried);
        }
        let below: Number = given[known + 1].convert();
        let length = length_of([carried.re, carried.im, below.re]);
        if length == 0.0 {
            return None;
        }
        let (cosine, sine, last) = (carried / length, below / length, self.rhs[known]);
        (column[known], self.rotations[known]) = (length.into(), (cosine, sine));
        (self.rhs[known], self.rhs[known + 1]) = (cosine.conj() * last, -sine * last);
        self.columns += 1;
        Some(length_of([self.rhs[known + 1].re, self.rhs[known + 1].im, 0.0]))
    }

    /// The weight of each basis vector.
    fn solve(&mut self) -> &[Number] {
        for col in (0..self.columns).rev() {
            let column = &self.triangle[col * (col + 1) / 2..][..=col];
            let weight = self.rhs[col] / column[col].re;
            self.rhs[col] = weight;
            (0..col).for_each(|row| self.rhs[row] -= column[row] * weight);
        }
        &self.rhs[..self.columns]
    }
}

/// Not `hypot`, whose last bit differs between math libraries.
fn length_of(parts: [f64; 3]) -> f64 {
    let largest = parts.iter().fold(0.0, |largest: f64, part| largest.max(part.abs()));
    if largest == 0.0 {
        0.0
    } else {
        largest * parts.iter().map(|part| (part / largest) * (part / largest)).sum::<f64>().sqrt()
    }
}
