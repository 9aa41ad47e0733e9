//! An operator whose blocks are operators.

use super::LinearOperator;
use super::compose::{Side, add_product, products_by_act};
use super::operator::{Scratch, check};
use crate::error::{ensure, error};
use crate::{DenseView, DenseViewMut, Exec, Float, Operand, Result, Vector};
use std::fmt;
use std::ops::Range;

/// An operator whose blocks are operators, or zero. They work on parts of the vectors, where those lie.
///
/// ```
/// use sparsile::solve::{Blocks, Method, Solver};
/// use sparsile::Csr;
///
/// let a: Csr<f64> = Csr::from_diagonal([1.0, 1.0])?;
/// let b: Csr<f64> = Csr::new(1, 2, vec![0, 2], vec![0, 1], vec![1.0, 1.0])?;
/// let saddle = Blocks::new(a.exec(), &[2, 1], &[2, 1])?.with(0, 0, &a)?.with(0, 1, b.t())?.with(1, 0, &b)?;
/// let mut x = [0f64; 3];
/// assert!(Solver::new(Method::Gmres).solve(&saddle, &[4.0, 5.0, 3.0], &mut x)?.converged());
/// assert!((x[2] - 3.0).abs() < 1e-12);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub struct Blocks<'a, T> {
    exec: Exec,
    /// Where each row of blocks starts and the last ends, and likewise each column.
    cuts: (Vec<usize>, Vec<usize>),
    blocks: Vec<Block<'a, T>>,
}

struct Block<'a, T> {
    place: (usize, usize),
    operator: Box<dyn LinearOperator<T> + Send + Sync + 'a>,
    scratch: Scratch<T>,
}

impl<'a, T: Float> Blocks<'a, T> {
    /// Blocks of these heights and widths, all zero.
    pub fn new(exec: &Exec, heights: &[usize], widths: &[usize]) -> Result<Self> {
        let cuts = |sizes: &[usize]| {
            sizes.iter().try_fold(vec![0usize], |mut cuts, &size| {
                cuts.push(
                    cuts[cuts.len() - 1]
                        .checked_add(size)
                        .ok_or_else(|| error!(Overflow, "the blocks are too large"))?,
                );
                Ok::<_, crate::Error>(cuts)
            })
        };
        Ok(Self { exec: exec.clone(), cuts: (cuts(heights)?, cuts(widths)?), blocks: Vec::new() })
    }

    /// Adds an operator to a block. The terms of a row are summed in the order in which they were added.
    pub fn with(mut self, row: usize, col: usize, operator: impl LinearOperator<T> + Send + Sync + 'a) -> Result<Self> {
        let (rows, cols) = (self.cuts.0.len() - 1, self.cuts.1.len() - 1);
        ensure!(row < rows && col < cols, OutOfRange, "block ({row}, {col}) is outside {rows}x{cols} blocks");
        let (height, width) = (range(&self.cuts.0, row).len(), range(&self.cuts.1, col).len());
        let (rows, cols) = operator.shape();
        ensure!((rows, cols) == (height, width), Shape, "block ({row}, {col}) is {height}x{width}, not {rows}x{cols}");
        // Sums over such vectors would depend on the number of ranks.
        let is_local = operator.collective().is_none();
        ensure!(is_local, Unsupported, "a block cannot be distributed; assemble the blocks into one matrix");
        Vector::<T>::zeros(operator.exec(), 0)?.ensure_on(&self.exec, "a block")?;
        self.blocks.push(Block { place: (row, col), operator: Box::new(operator), scratch: Scratch::default() });
        Ok(self)
    }

    fn act(&self, side: Side, x: DenseView<'_, T>, mut y: DenseViewMut<'_, T>) -> Result<()> {
        let (outputs, inputs) = side.orient((&self.cuts.0, &self.cuts.1));
        for row in 0..outputs.len() - 1 {
            let (mut y, mut is_begun) = (y.reborrow().block(range(outputs, row), 0..x.cols())?, false);
            for block in self.blocks.iter().filter(|block| side.orient(block.place).0 == row) {
                let x = x.block(range(inputs, side.orient(block.place).1), 0..x.cols())?;
                match std::mem::replace(&mut is_begun, true) {
                    false => side.apply(&*block.operator, x, y.reborrow())?,
                    true => add_product((side, &*block.operator), &block.scratch, x, y.reborrow())?,
                }
            }
            if !is_begun {
                y.fill(T::ZERO)?;
            }
        }
        Ok(())
    }
}

fn range(cuts: &[usize], at: usize) -> Range<usize> {
    cuts[at]..cuts[at + 1]
}

impl<T: Float> LinearOperator<T> for Blocks<'_, T> {
    products_by_act!();

    fn exec(&self) -> &Exec {
        &self.exec
    }

    fn shape(&self) -> (usize, usize) {
        (self.cuts.0[self.cuts.0.len() - 1], self.cuts.1[self.cuts.1.len() - 1])
    }

    fn is_fixed(&self) -> bool {
        self.blocks.iter().all(|block| block.operator.is_fixed())
    }
}

impl<T: Float> fmt::Debug for Blocks<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Blocks({} operators, cut at {:?}, on {})", self.blocks.len(), self.cuts, self.exec)
    }
}
