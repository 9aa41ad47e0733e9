//! GMRES with modified Gram-Schmidt, preconditioned from the right. The host waits once in an
//! iteration, and solves the small least-squares problem in double precision.
//!
//! With a preconditioner that varies, it keeps each preconditioned vector, which is Saad's flexible GMRES.

use super::system::{End, Preconditioning, System, epsilon, is_finite, length_of, weighing};
use crate::error::error;
use crate::vector::{self, Coefficient, Pass};
use crate::{Complex, Exec, Float, Result, Value, Vector};

type Number = Complex<f64>;

pub(super) struct Gmres<T> {
    /// The vectors after the first, which is the residual.
    basis: Vec<Vector<T>>,
    /// Vectors with the preconditioner applied: the last one, or all if it varies.
    directions: Vec<Vector<T>>,
    small: LeastSquares,
}

impl<T: Float> Gmres<T> {
    pub fn new(restart: usize, zeros: impl Fn() -> Result<Vector<T>>, kind: Preconditioning) -> Result<Self> {
        let small = LeastSquares::new(restart)?;
        let vectors = |count: usize| (0..count).map(|_| zeros()).collect::<Result<_>>();
        let kept = if kind == Preconditioning::Varying { restart } else { usize::from(kind != Preconditioning::None) };
        Ok(Self { basis: vectors(restart)?, directions: vectors(kept)?, small })
    }

    /// Makes basis vector `known + 1`, not yet normalized. The scalars get the column of coefficients.
    async fn extend(&mut self, system: &mut System<'_, T>, first: &Vector<T>, known: usize) -> Result<()> {
        let (earlier, later) = self.basis.split_at_mut(known);
        let (vector, new) = (|at: usize| if at == 0 { first } else { &earlier[at - 1] }, &mut later[0]);
        let (spare, weights) = (self.directions.iter_mut().take(known + 1).next_back(), system.weights.clone());
        let direction = system.precondition(vector(known), spare).await?;
        system.share(direction, new).await?;
        for at in 0..=known + 1 {
            let mut pass = Pass::new();
            let (new, w) = (pass.write(new)?, weighing(&mut pass, &weights)?);
            if at > 0 {
                let last = pass.read(vector(at - 1))?;
                pass.axpy(-Coefficient::scalar(at - 1), last, new);
            }
            if at <= known {
                let next = pass.read(vector(at))?;
                pass.dot(w(next), w(new), at);
            } else {
                pass.norm(w(new), at);
            }
            system.run(if at % 2 == 0 { pass.backwards() } else { &mut pass })?;
        }
        Ok(())
    }

    pub async fn iterate(
        &mut self,
        system: &mut System<'_, T>,
        r: &mut Vector<T>,
        goal: f64,
        e: &mut Vector<T>,
    ) -> Result<End> {
        let first_size = system.watch.least;
        vector::scale(first_size.recip().convert(), r)?;
        self.small.start(first_size);
        let end = loop {
            let known = self.small.columns;
            self.extend(system, r, known).await?;
            let column = &system.fetch()?[..known + 2];
            if !column.iter().all(|&value| is_finite(value)) {
                break End::NotFinite;
            }
            let length = column[known + 1];
            let Some(size) = self.small.add(column) else { break End::Breakdown };
            match system.count(size)? {
                Some(end) => break end,
                None if size <= goal => break End::Goal,
                None if known + 1 == self.basis.len() => break End::Restart,
                None => vector::scale(T::ONE.over(length), &mut self.basis[known])?,
            }
        };

        let (size, most_noise) = self.small.solve_soundly(8.0 * epsilon::<T>());
        system.watch.settle(size);
        system.is_singular |= end == End::Breakdown || most_noise > first_size / 10.0;
        let (weights, kind) = (&self.small.weights, system.preconditioning());
        let (first, rest) =
            if kind == Preconditioning::Varying { (None, &self.directions) } else { (Some(&*r), &self.basis) };
        for (weight, vector) in weights.iter().zip(first.into_iter().chain(rest)) {
            vector::axpy(weight.convert(), vector, e)?;
        }
        if matches!(kind, Preconditioning::Diagonal | Preconditioning::Fixed) {
            system.precondition(e, self.directions.first_mut()).await?;
            std::mem::swap(e, &mut self.directions[0]);
        }
        Ok(end)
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
    /// The residual's norm with each number of columns, and the norm of each column.
    sizes: Vec<f64>,
    lengths: Vec<f64>,
    /// Of the basis vectors in the solution.
    weights: Vec<Number>,
}

impl LeastSquares {
    fn new(most: usize) -> Result<Self> {
        let len = most.checked_mul(most.saturating_add(1));
        let len = len.ok_or_else(|| error!(OutOfMemory, "GMRES cannot keep {most} vectors"))?;
        let triangle = Vector::zeros(&Exec::default(), len / 2)?.into_vec()?;
        let (rotations, rhs) = (vec![Default::default(); most], vec![Number::ZERO; most + 1]);
        let (sizes, lengths, weights) = (vec![0.0; most + 1], vec![0.0; most], Vec::with_capacity(most));
        Ok(Self { columns: 0, triangle, rotations, rhs, sizes, lengths, weights })
    }

    fn start(&mut self, size: f64) {
        self.columns = 0;
        (self.rhs[0], self.sizes[0]) = (size.into(), size);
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
        self.lengths[known] = column.iter().fold(0.0, |length, entry| length_of([length, entry.re, entry.im]));
        self.sizes[known + 1] = length_of([self.rhs[known + 1].re, self.rhs[known + 1].im, 0.0]);
        Some(self.sizes[known + 1])
    }

    /// Sets the weights, from as many columns as give the least residual once `rounding` is counted. On a
    /// singular matrix the last ones buy a false gain with huge weights.
    ///
    /// Returns the residual's norm, and the most that rounding could have added with more columns.
    fn solve_soundly(&mut self, rounding: f64) -> (f64, f64) {
        let (mut best, mut least, mut most_noise) = (0, self.sizes[0], 0.0f64);
        for columns in (1..=self.columns).rev() {
            if self.sizes[columns] >= least {
                break;
            }
            let noise = rounding * self.solve(columns);
            most_noise = most_noise.max(noise);
            if self.sizes[columns] + noise < least {
                (best, least) = (columns, self.sizes[columns] + noise);
            }
        }
        self.solve(best);
        (self.sizes[best], most_noise)
    }

    /// Sets the weights of the first columns, and returns the size of the terms that they add up.
    fn solve(&mut self, columns: usize) -> f64 {
        self.weights.clear();
        self.weights.extend(&self.rhs[..columns]);
        for col in (0..columns).rev() {
            let column = &self.triangle[col * (col + 1) / 2..][..=col];
            let weight = self.weights[col] / column[col].re;
            self.weights[col] = weight;
            (0..col).for_each(|row| self.weights[row] -= column[row] * weight);
        }
        let terms = self.weights.iter().zip(&self.lengths);
        terms.fold(0.0, |size, (weight, length)| length_of([size, weight.re * length, weight.im * length]))
    }
}
