//! Products of dense matrices.

use super::{Dense, DenseView, DenseViewMut, Operand, OperandMut};
use crate::error::ensure;
use crate::executor::op::{self, CHUNK, Factor, Items, Output, RUN};
use crate::executor::{Buffer, Layout, StridedMut, Trace};
use crate::expression::{Op, Symbol};
use crate::semiring::PlusTimes;
use crate::{Float, Result};

/// The conjugate transpose of a dense matrix, as the left factor of a product.
#[derive(Clone, Copy, Debug)]
pub struct DenseAdjoint<'a, T: Float>(DenseView<'a, T>);

impl<'a, T: Float> DenseView<'a, T> {
    /// The conjugate transpose.
    pub fn h(self) -> DenseAdjoint<'a, T> {
        DenseAdjoint(self.t())
    }
}

impl<T: Float> Dense<T> {
    /// Borrows the conjugate transpose.
    pub fn h(&self) -> DenseAdjoint<'_, T> {
        self.view().h()
    }
}

macro_rules! products {
    ($($type:ty: |$this:ident| $factor:expr;)*) => {$(
        impl<T: Float> $type {
            /// The product with a dense matrix or a vector.
            pub fn mul<B: Operand<Element = T> + ?Sized>(&self, b: &B) -> Result<B::Owned<T>> {
                let ($this, b) = (self, b.as_dense());
                let (a, conjugates) = $factor;
                let mut c = Dense::unwritten(a.exec(), a.rows(), b.cols())?;
                multiply((a, conjugates), b, (T::ONE, T::ZERO), c.view_mut()?)?;
                B::own(c)
            }

            /// `C = alpha A B + beta C`. With `beta == 0`, `C` is not read.
            pub fn mul_add(
                &self,
                alpha: T,
                b: &(impl Operand<Element = T> + ?Sized),
                beta: T,
                c: &mut (impl OperandMut<Element = T> + ?Sized),
            ) -> Result<()> {
                let $this = self;
                multiply($factor, b.as_dense(), (alpha, beta), c.as_dense_mut()?)
            }
        }
    )*};
}

products! {
    Dense<T>: |a| (a.view(), false);
    DenseView<'_, T>: |a| (*a, false);
    DenseAdjoint<'_, T>: |a| (a.0, T::TYPE.is_complex());
}

fn multiply<T: Float>(
    (a, conjugates_a): (DenseView<'_, T>, bool),
    b: DenseView<'_, T>,
    (alpha, beta): (T, T),
    c: DenseViewMut<'_, T>,
) -> Result<()> {
    let (exec, rows, terms, cols) = (a.exec(), a.rows(), a.cols(), b.cols());
    ensure!(terms == b.rows(), Shape, "cannot multiply {rows}x{terms} by {}x{cols}", b.rows());
    ensure!((c.rows(), c.cols()) == (rows, cols), Shape, "the product is {rows}x{cols}, not {}x{}", c.rows(), c.cols());
    exec.ensure_reaches(b.strided.span(), "the right factor")?;
    exec.ensure_reaches(c.strided.strided().span(), "the output")?;
    let (mut a, mut b, mut c) = (a.strided, b.strided, c.strided);
    // Kernels work along the result's rows. Turning a complex product would reorder its terms.
    if !T::TYPE.is_complex() && (c.strided().runs_down() || (b.cols() == 1 && a.runs_down())) {
        (a, b, c) = (b.transposed(), a.transposed(), c.transposed());
    }
    let (rows, cols, host) = (a.rows(), b.cols(), op::DenseProduct::host::<T>);
    let [alpha, beta] = [Factor::alpha::<T, PlusTimes>(alpha), Factor::beta::<T, PlusTimes>(beta)];
    // A small result keeps a device busy only if each chunk has its own group.
    let slab = if exec.is_host() || rows * cols > 1 << 14 { RUN * CHUNK } else { CHUNK };
    if rows * cols == 0 {
        return Ok(());
    } else if terms <= slab {
        return exec.dense_product(op::DenseProduct { a, conjugates_a, b, slab, alpha, beta, c, host: host() });
    }
    let (size, mut count) = (rows * cols, terms.div_ceil(slab));
    let mut sums = exec.allocate(T::TYPE, count.saturating_mul(size))?;
    let slabs = StridedMut::new(sums.array_mut(), Layout::row_major(count * rows, cols))?;
    let (one, zero) = (Factor::One, Factor::Zero);
    exec.dense_product(op::DenseProduct { a, conjugates_a, b, slab, alpha: one, beta: zero, c: slabs, host: host() })?;

    // The sum of a run of slabs, from the element `first` on. Those that are missing add zero.
    fn run_sum<'a>(trace: &mut Trace<'a>, sums: &'a Buffer, first: Symbol, size: usize) -> Symbol {
        let (slabs, size) = (trace.source(sums.array(), sums.array().element()), Symbol::scalar(size as u64));
        let places = std::iter::successors(Some(first), |&place| Some(place + size)).take(RUN);
        places.map(|place| slabs.at(place)).fold(Symbol::literal(sums.array().element(), 0.0), |sum, term| sum + term)
    }
    while count > RUN {
        count = count.div_ceil(RUN);
        let mut next = exec.allocate(T::TYPE, count * size)?;
        let mut trace = Trace::over(exec, Items { rows: count, cols: size, offsets: None });
        let first = Symbol::position() + trace.row() * Symbol::scalar(((RUN - 1) * size) as u64);
        let (sum, target) = (run_sum(&mut trace, &sums, first, size), Layout::row_major(count, size));
        trace.run(&[Output::store(sum, StridedMut::new(next.array_mut(), target)?)])?;
        sums = next;
    }
    let mut trace = Trace::over(exec, Items { rows, cols, offsets: None });
    let times =
        |factor, x| if let Factor::Other(factor) = factor { Symbol::constant(Op::Scalar, factor) * x } else { x };
    let new = times(alpha, run_sum(&mut trace, &sums, Symbol::position(), size));
    let output = trace.update(c, T::TYPE, |old| if beta == Factor::Zero { new } else { new + times(beta, old) });
    trace.run(&[output])
}
