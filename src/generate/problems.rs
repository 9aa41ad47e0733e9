//! Discretized differential equations on a cube, with zeros beyond its boundary.

use super::Family;
use super::assemble::Recipe;
use super::recipes::Grid;
use crate::executor::zeroed;
use crate::{Index, Number, Pattern, Result, Scalar};
use rayon::prelude::*;

pub(super) struct Problem {
    family: Family,
    grid: Grid,
    /// For `Jump`, the reciprocal conductivity of each block of cells.
    resistances: Vec<f64>,
}

/// The cells along a side of a block of `Jump`.
const BLOCK: usize = 10;

impl Problem {
    pub fn new(family: Family, grid: Grid) -> Result<Self> {
        let mut resistances = zeroed(if family == Family::Jump { grid.side.div_ceil(BLOCK).pow(3) } else { 0 })?;
        // The stream of NumPy's `default_rng(7)`, a PCG64, so that peers in Python can solve the same system.
        let mut state = 208745520555909116978795849195383758904u128;
        resistances.fill_with(|| {
            state = state
                .wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645)
                .wrapping_add(261136684632268670825940853076396136793);
            let bits = ((state >> 64) as u64 ^ state as u64).rotate_right((state >> 122) as u32);
            power_of_ten(3.0 - 6.0 * (bits >> 11) as f64 / (1u64 << 53) as f64)
        });
        Ok(Self { family, grid, resistances })
    }

    /// The values of rows that start at `first`.
    pub fn values<T: Scalar, I: Index>(&self, rows: &Pattern<I>, first: usize) -> Result<Vec<T>> {
        const TASK: usize = 2048;
        let ((offsets, _), mut values) = (rows.as_slices()?, zeroed::<T>(rows.nnz())?);
        let starts = (0..rows.rows()).step_by(TASK);
        let lengths = starts.map(|row| offsets[rows.rows().min(row + TASK)].to_usize() - offsets[row].to_usize());
        super::assemble::cut(&mut values, &Vec::from_iter(lengths)).into_par_iter().enumerate().for_each(
            |(task, values)| {
                let mut places = values.iter_mut();
                for row in (task * TASK..rows.rows()).take(TASK) {
                    self.entries(first + row, &mut |_, value| {
                        *places.next().expect("the pattern has these entries") = T::from_number(Number::Real(value));
                    });
                }
            },
        );
        Ok(values)
    }

    /// Visits the columns and values of a row, in order.
    fn entries(&self, row: usize, visit: &mut dyn FnMut(usize, f64)) {
        let side = self.grid.side;
        if self.family == Family::Solid {
            return self.grid.around(row / 3, 3, |node| {
                let values = (3 * node..).zip(self.stiffness(row / 3, node, row % 3));
                values.filter(|&(_, value)| value != 0.0).for_each(|(col, value)| visit(col, value));
            });
        }
        let (at, strides) = (self.grid.point(row), [1, side, side * side]);
        let faces = [0, 1, 2].map(|axis| [false, true].map(|ahead| self.flux(at, axis, ahead)));
        (0..3).rev().filter(|&axis| at[axis] > 0).for_each(|axis| visit(row - strides[axis], -faces[axis][0]));
        visit(row, faces.iter().map(|[behind, ahead]| behind + ahead).sum());
        (0..3).filter(|&axis| at[axis] + 1 < side).for_each(|axis| visit(row + strides[axis], -faces[axis][1]));
    }

    /// What a cell's equation takes of the difference across one of its faces.
    fn flux(&self, at: [usize; 3], axis: usize, ahead: bool) -> f64 {
        let side = self.grid.side;
        match self.family {
            Family::Anisotropic if axis > 0 => 1e-3,
            Family::Jump => {
                let (blocks, mut other) = (side.div_ceil(BLOCK), at);
                other[axis] = if ahead { at[axis] + 1 } else { at[axis].wrapping_sub(1) };
                let of = |cell: [usize; 3]| {
                    self.resistances[cell.iter().rev().fold(0, |block, at| block * blocks + at / BLOCK)]
                };
                2.0 / (of(at) + if other[axis] < side { of(other) } else { 0.0 })
            }
            Family::Convection => {
                let [x, y, _] = at.map(|at| (at as f64 + 0.5) / side as f64 * 2.0 - 1.0);
                let speed = [10.0 * y * (1.0 - x * x), -10.0 * x * (1.0 - y * y), 0.0][axis];
                1.0 + if ahead { -speed } else { speed }.max(0.0)
            }
            _ => 1.0,
        }
    }

    /// The force along `axis` at `node`, for each displacement of `other`.
    fn stiffness(&self, node: usize, other: usize, axis: usize) -> [f64; 3] {
        const POISSON_RATIO: f64 = 0.3;
        let mu = 0.5 / (1.0 + POISSON_RATIO);
        let lambda = POISSON_RATIO / (1.0 + POISSON_RATIO) / (1.0 - 2.0 * POISSON_RATIO);
        let (here, there) = (self.grid.point(node), self.grid.point(other));
        // The integral along a line of two hat functions, each of which may be differentiated.
        let line = |along: usize, left: bool, right: bool| {
            let element = |i: usize, j: usize| match (left, right) {
                (false, false) => [1.0 / 6.0, 2.0 / 6.0][usize::from(i == j)],
                (true, true) => [-1.0, 1.0][usize::from(i == j)],
                _ => [-0.5, 0.5][if left { i } else { j }],
            };
            let (at, to) = (here[along], there[along]);
            // Below z = 0 lies one more layer of elements, whose other nodes are clamped.
            let behind = if at > 0 || along == 2 { element(1, 1) } else { 0.0 };
            let ahead = if at + 1 < self.grid.side { element(0, 0) } else { 0.0 };
            if at == to { ahead + behind } else { element(usize::from(to < at), usize::from(to > at)) }
        };
        let gradients = |i: usize, j: usize| (0..3).map(|along| line(along, along == i, along == j)).product::<f64>();
        [0, 1, 2].map(|to| {
            let laplace = if to == axis { (0..3).map(|along| gradients(along, along)).sum() } else { 0.0 };
            lambda * gradients(axis, to) + mu * gradients(to, axis) + mu * laplace
        })
    }

    /// The rigid-body modes of `Solid` at one row: three translations, then three rotations.
    pub fn modes(grid: &Grid, row: usize) -> [f64; 6] {
        let [x, y, z] = grid.point(row / 3).map(|at| at as f64);
        [[1.0, 0.0, 0.0, 0.0, z, -y], [0.0, 1.0, 0.0, -z, 0.0, x], [0.0, 0.0, 1.0, y, -x, 0.0]][row % 3]
    }
}

/// From arithmetic alone, since `powf` rounds differently from one machine to the next.
fn power_of_ten(exponent: f64) -> f64 {
    let x = exponent * std::f64::consts::LN_10 / 16.0;
    let root = (1..=16).rev().fold(1.0, |tail, n| 1.0 + tail * x / f64::from(n));
    (0..4).fold(root, |power, _| power * power)
}

impl Recipe for Problem {
    fn rows(&self) -> usize {
        self.grid.rows()
    }

    fn draws(&self, row: usize) -> usize {
        let mut count = 0;
        self.entries(row, &mut |_, _| count += 1);
        count
    }

    fn draw(&self, row: usize, columns: &mut Vec<usize>) {
        self.entries(row, &mut |col, _| columns.push(col));
    }
}
