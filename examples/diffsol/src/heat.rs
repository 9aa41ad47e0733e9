//! `u' = Δu` on the unit square or cube, by finite differences. The boundary's `u = 0` are algebraic equations.

use diffsol::{DefaultSolver, DiffsolError, FaerContext, FaerVec, OdeBuilder, OdeSolverMethod, Vector};
use std::f64::consts::PI;
use std::time::{Duration, Instant};

const END: f64 = 0.1;

/// A grid of `side` points along each axis, the boundary included.
#[derive(Clone, Copy)]
pub struct Heat {
    pub side: usize,
    pub axes: u32,
}

pub struct Run {
    pub u: Vec<f64>,
    pub time: Duration,
    /// Steps, factorizations and solves.
    pub counts: [usize; 3],
}

impl Heat {
    fn strides(self) -> impl Iterator<Item = usize> {
        (0..self.axes).map(move |axis| self.side.pow(axis))
    }

    /// The solution at a point, with no error in time. Each sine decays at its own rate, and the fastest makes it stiff.
    fn exact_at(self, point: usize, t: f64) -> f64 {
        let h = 1.0 / (self.side - 1) as f64;
        let wave = |number: usize| {
            let angle = PI * h * number as f64;
            let decay = (-t * (2.0 * (angle / 2.0).sin() / h).powi(2)).exp();
            self.strides().map(|stride| decay * (angle * (point / stride % self.side) as f64).sin()).product::<f64>()
        };
        [1, 2, 5, self.side - 2].map(wave).iter().sum()
    }

    pub fn exact(self) -> Vec<f64> {
        (0..self.side.pow(self.axes)).map(|point| self.exact_at(point, END)).collect()
    }

    /// Integrates by BDF `repeats` times, and returns the run with the median time. That leaves out diffsol's search for
    /// the pattern, in which no matrix takes part.
    pub fn integrate<M>(self, repeats: usize) -> Result<Run, DiffsolError>
    where
        M: DefaultSolver<T = f64, V = FaerVec<f64>, C = FaerContext>,
        for<'a> &'a M: diffsol_la::MatrixRef<M>,
    {
        let is_inner = |point| self.strides().all(|stride| (1..self.side - 1).contains(&(point / stride % self.side)));
        let inner = Vec::from_iter((0..self.side.pow(self.axes)).map(is_inner));
        let (strides, scale) = (Vec::from_iter(self.strides()), ((self.side - 1) as f64).powi(2));
        let laplacian = |u: &[f64], y: &mut [f64]| {
            for (at, y) in y.iter_mut().enumerate() {
                let curvature = |stride| u[at - stride] - 2.0 * u[at] + u[at + stride];
                *y = if inner[at] { scale * strides.iter().map(curvature).sum::<f64>() } else { u[at] };
            }
        };
        let problem = OdeBuilder::<M>::new()
            .rtol(1e-7)
            .atol([1e-9])
            .rhs_implicit(|u, _, _, y| laplacian(u, y), |_, _, _, v, y| laplacian(v, y))
            .mass(|v, _, _, beta, y| {
                (0..y.len()).for_each(|at| y[at] = beta * y[at] + if inner[at] { v[at] } else { 0.0 })
            })
            .init(|_, t, u| (0..u.len()).for_each(|at| u[at] = self.exact_at(at, t)), inner.len())
            .build()?;

        let mut runs = Vec::new();
        for _ in 0..repeats {
            let start = Instant::now();
            let mut solver = problem.bdf::<M::LS>()?;
            while solver.state().t < END {
                solver.step()?;
            }
            let (u, stats) = (solver.interpolate(END)?.clone_as_vec(), solver.get_statistics());
            let counts = [
                stats.number_of_steps,
                stats.number_of_linear_solver_setups,
                stats.number_of_nonlinear_solver_iterations,
            ];
            runs.push(Run { u, time: start.elapsed(), counts });
        }
        runs.sort_by_key(|run| run.time);
        Ok(runs.swap_remove(repeats / 2))
    }
}
