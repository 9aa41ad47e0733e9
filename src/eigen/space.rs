//! Blocks of long vectors, which stay on their executor: inner products, combinations and orthonormal bases.

use super::small::{Number, Small, modulus};
use crate::error::{ensure, error};
use crate::executor::op::{CHUNK, RUN};
use crate::expr::{self, Expr};
use crate::solve::system::epsilon;
use crate::solve::{Collective, LinearOperator};
use crate::{Dense, DenseView, Exec, Float, Result, Value};
use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

pub(super) fn number<T: Float>(value: f64) -> T {
    value.convert()
}

pub(super) fn columns<T: Float>(block: &Dense<T>, cols: Range<usize>) -> Result<DenseView<'_, T>> {
    block.view().block(0..block.rows(), cols)
}

pub(super) fn place<T: Float>(block: &mut Dense<T>, first: usize, new: DenseView<'_, T>) -> Result<()> {
    block.view_mut()?.block(0..new.rows(), first..first + new.cols())?.copy_from(&new)
}

pub(super) fn scale<T: Float>(block: &mut Dense<T>, factor: f64) -> Result<()> {
    if factor == 1.0 { Ok(()) } else { expr::update(block, (), |x, ()| x * number::<T>(factor)) }
}

/// `y = a x + b y`
pub(super) fn blend<T: Float>(a: f64, x: &Dense<T>, b: f64, y: &mut Dense<T>) -> Result<()> {
    expr::update(y, x, |y, x| x * number::<T>(a) + y * number::<T>(b))
}

/// An operator times a factor that keeps squares within range.
#[derive(Clone, Copy)]
pub(super) struct Scaled<'a, T: Float> {
    pub operator: &'a dyn LinearOperator<T>,
    pub factor: f64,
    /// With the factor, and from below.
    pub norm: f64,
}

impl<T: Float> Scaled<'_, T> {
    pub fn apply(&self, x: DenseView<'_, T>) -> Result<Dense<T>> {
        let mut y = apply(self.operator, x)?;
        scale(&mut y, self.factor).map(|()| y)
    }
}

pub(super) fn apply<T: Float>(operator: &dyn LinearOperator<T>, x: DenseView<'_, T>) -> Result<Dense<T>> {
    let mut y = Dense::unwritten(operator.exec(), operator.shape().0, x.cols())?;
    if x.cols() > 0 {
        operator.apply_dense(x, y.view_mut()?)?;
    }
    Ok(y)
}

/// `W = V along + Q across`, where `Q` is orthonormal, and orthogonal to `V`.
pub(super) struct Extension<T> {
    pub q: Dense<T>,
    pub along: Small,
    /// Upper triangular. Where `W` lacks a direction, `Q` has a random one.
    pub across: Small,
}

/// The vectors of one length, with the inner product of a mass matrix.
pub(super) struct Space<'a, T: Float> {
    pub exec: Exec,
    pub all: Arc<dyn Collective<T>>,
    /// The rows that this process holds, and how many there are in all.
    pub own: Range<usize>,
    pub total: usize,
    pub mass: Option<Scaled<'a, T>>,
    /// The largest branches of the tree of a dense product's sums that each lie on one process.
    branches: Vec<Range<usize>>,
    draws: Cell<u64>,
}

/// The branches just below one of more than a chunk.
fn children(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let span = CHUNK * RUN.pow(((rows.len() - 1) / CHUNK).ilog(RUN));
    rows.clone().step_by(span).map(move |first| first..rows.end.min(first + span))
}

impl<T: Float> Space<'_, T> {
    pub fn new(exec: &Exec, rows: usize, all: Arc<dyn Collective<T>>) -> Result<Self> {
        let (own, total) = all.part().unwrap_or((0..rows, rows));
        let mut starts = vec![0; total / CHUNK + 1];
        starts[own.start / CHUNK] = u64::from(!own.is_empty());
        all.merge(&mut starts)?;
        let (mut open, mut branches) = (Vec::from_iter(std::iter::once(0..total)), Vec::new());
        while let Some(rows) = open.pop() {
            if rows.clone().step_by(CHUNK).skip(1).any(|row| starts[row / CHUNK] == 1) {
                open.extend(children(rows));
            } else {
                branches.push(rows);
            }
        }
        branches.reverse();
        Ok(Self { exec: exec.clone(), all, own, total, mass: None, branches, draws: Cell::new(0) })
    }

    pub fn zeros(&self, cols: usize) -> Result<Dense<T>> {
        Dense::zeros(&self.exec, self.own.len(), cols)
    }

    /// Elements between -1 and 1, which follow from their places in the whole block and the number of the call.
    pub fn random(&self, cols: usize) -> Result<Dense<T>> {
        let first = ((self.own.start * cols) as u64).wrapping_add(self.draws.replace(self.draws.get() + 1) << 44);
        let elements = expr::map(expr::range(&self.exec, self.own.len().saturating_mul(cols)), |at| {
            let bits = at.convert::<u64>().wrapping_add(first).hash();
            let part = |bits: Expr<u64>| {
                (bits & 0xff_ffff_u64).convert::<u32>().convert::<T::Real>() * number::<T::Real>(1.0 / 8_388_608.0)
                    - number::<T::Real>(1.0)
            };
            Expr::<T>::from_parts(part(bits), part(bits >> 32u64))
        })?;
        Dense::from_rows(self.own.len(), cols, elements)
    }

    /// The greatest magnitude, or NaN.
    pub fn greatest(&self, block: &Dense<T>) -> Result<f64> {
        let own = expr::max(block, Expr::norm)?.map_or(0.0, |(size, _)| size.into());
        Ok(f64::from_bits(self.all.max(own.abs().to_bits())?))
    }

    /// `X^H Y`, with the bits that one process gets.
    pub fn inner(&self, x: DenseView<'_, T>, y: DenseView<'_, T>) -> Result<Small> {
        let (rows, cols) = (x.cols(), y.cols());
        if rows * cols == 0 {
            return Ok(Small::zeros(rows, cols));
        }
        let sums = if self.branches.len() == 1 && self.all.part().is_none() {
            x.h().mul(&y)?.to_vec()?
        } else {
            let mut words = vec![0; 2 * rows * cols * self.branches.len()];
            for (branch, words) in self.branches.iter().zip(words.chunks_mut(2 * rows * cols)) {
                if self.own.contains(&branch.start) {
                    let here = branch.start - self.own.start..branch.end - self.own.start;
                    let sums = x.block(here.clone(), 0..rows)?.h().mul(&y.block(here, 0..cols)?)?.to_vec()?;
                    let parts = sums.iter().flat_map(|sum| <[f64; 2]>::from(sum.to_number().parts()));
                    words.iter_mut().zip(parts).for_each(|(word, part)| *word = part.to_bits());
                }
            }
            self.all.merge(&mut words)?;
            self.add_branches(0..self.total, &words, 2 * rows * cols)
        };
        let inner = Small::from_fn(rows, cols, |row, col| sums[row * cols + col].convert());
        ensure!(inner.elements.iter().all(|sum| sum.is_finite()), Invalid, "an operator gave NaN or infinity");
        Ok(inner)
    }

    fn add_branches(&self, rows: Range<usize>, words: &[u64], width: usize) -> Vec<T> {
        let at = self.branches.partition_point(|branch| branch.start < rows.start);
        if self.branches[at] == rows {
            let value = |parts: &[u64]| Number::new(f64::from_bits(parts[0]), f64::from_bits(parts[1])).convert();
            return words[at * width..][..width].chunks(2).map(value).collect();
        }
        children(rows).fold(vec![T::ZERO; width / 2], |sums, child| {
            sums.into_iter().zip(self.add_branches(child, words, width)).map(|(sum, term)| sum + term).collect()
        })
    }

    /// The 2-norm of each column.
    pub fn norms(&self, x: &Dense<T>) -> Result<Vec<f64>> {
        let mut norms = Vec::new();
        for first in (0..x.cols()).step_by(16) {
            let some = columns(x, first..x.cols().min(first + 16))?;
            let squares = self.inner(some, some)?;
            norms.extend((0..some.cols()).map(|at| squares[(at, at)].re.sqrt()));
        }
        Ok(norms)
    }

    /// `B X`
    pub fn weighted(&self, x: &Dense<T>) -> Result<Dense<T>> {
        self.mass.map_or_else(|| Ok(x.clone()), |mass| mass.apply(x.view()))
    }

    fn upload(&self, small: &Small) -> Result<Dense<T>> {
        let elements = (0..small.rows * small.cols).map(|at| small[(at / small.cols, at % small.cols)].convert());
        Dense::from_rows(small.rows, small.cols, Vec::<T>::from_iter(elements))?.to(&self.exec)
    }

    /// `X C`
    pub fn combine(&self, x: DenseView<'_, T>, c: &Small) -> Result<Dense<T>> {
        x.mul(&self.upload(c)?)
    }

    /// `Y -= X C`
    pub fn subtract(&self, x: DenseView<'_, T>, c: &Small, y: &mut Dense<T>) -> Result<()> {
        if c.elements.is_empty() { Ok(()) } else { x.mul_add(-T::ONE, &self.upload(c)?, T::ONE, y) }
    }

    /// Takes from `w` what lies along the orthonormal `basis`, and returns how much that was.
    pub fn project(&self, basis: DenseView<'_, T>, w: &mut Dense<T>) -> Result<Small> {
        if basis.cols() == 0 {
            return Ok(Small::zeros(0, w.cols()));
        }
        let along = self.inner(basis, self.weighted(w)?.view())?;
        self.subtract(basis, &along, w).map(|()| along)
    }

    /// Makes `w` orthonormal, and orthogonal to `basis`, by passes of Gram-Schmidt and Cholesky QR until one loses no
    /// digits. The first pass skips the columns before `near`, along which `w` should have little.
    pub fn extend(&self, basis: DenseView<'_, T>, mut near: usize, mut w: Dense<T>) -> Result<Extension<T>> {
        let (width, epsilon, mut sizes) = (w.cols(), epsilon::<T>(), Vec::new());
        let (mut along, mut across) = (Small::zeros(basis.cols(), width), Small::identity(width));
        for _ in 0..width + 12 {
            let first = std::mem::take(&mut near);
            let taken = self.project(basis.block(0..basis.rows(), first..basis.cols())?, &mut w)?;
            along.add_block((first, 0), &taken.mul(&across));
            let gram = self.inner(w.view(), self.weighted(&w)?.view())?;
            if (0..width).any(|at| gram[(at, at)].re < 0.0) {
                break;
            }
            let left = |at: usize| gram[(at, at)].re.sqrt();
            let before = Vec::from_iter((0..width).map(|at| modulus(Number::new(left(at), taken.column_norm(at)))));
            if sizes.is_empty() {
                sizes.clone_from(&before);
            }
            let is_lost = |at: usize| {
                let weights = (at..width).map(|col| modulus(across[(at, col)]) / sizes[col].max(f64::MIN_POSITIVE));
                let weight = weights.fold(0.0, f64::max);
                !gram[(at, at)].re.is_normal() || (weight > 0.0 && left(at) * weight <= epsilon / 4.0)
            };
            let lost = Vec::from_iter((0..width).map(|at| f64::from(u8::from(is_lost(at)))));
            if lost.contains(&1.0) {
                let kept = Small::diagonal(&Vec::from_iter(lost.iter().map(|lost| 1.0 - lost)));
                (w, across) = (self.combine(w.view(), &kept)?, kept.mul(&across));
                self.subtract(self.random(width)?.view(), &Small::diagonal(&lost), &mut w)?;
                continue;
            }
            let upper = gram.cholesky(64.0 * epsilon);
            (w, across) = (self.combine(w.view(), &upper.inverse_of_upper())?, upper.mul(&across));
            if first == 0 && (0..width).all(|at| upper[(at, at)].re >= 0.7 * before[at]) {
                return Ok(Extension { q: w, along, across });
            }
        }
        Err(match self.mass {
            Some(_) => error!(Invalid, "the mass matrix is not positive definite"),
            None => error!(Invalid, "the vectors cannot be made orthonormal in {}", T::TYPE),
        })
    }
}
