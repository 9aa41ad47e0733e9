use crate::executor::op::{self, CHUNK, Factor};
use crate::{Float, Result};
use num_traits::Float as _;

pub(crate) fn dense_product<T: Float>(op: op::DenseProduct<'_>) -> Result<()> {
    let (a, b, mut c) = (op.a.host::<T>()?, op.b.host::<T>()?, op.c.host::<T>()?);
    let (alpha, beta, rows) = (op.alpha.typed::<T>()?, op.beta.typed::<T>()?, op.a.rows());
    let add_term = |sum: T, a: T, b: T| {
        let ((re, im), a, b) = (sum.parts(), if op.conjugates_a { a.conjugate() } else { a }.parts(), b.parts());
        let re = a.0.mul_add(b.0, re);
        T::from_parts(
            if T::TYPE.is_complex() { a.1.mul_add(-b.1, re) } else { re },
            a.1.mul_add(b.0, a.0.mul_add(b.1, im)),
        )
    };
    for row in 0..c.layout().rows {
        let terms = Vec::from_iter((row / rows * op.slab..op.a.cols()).take(op.slab));
        for col in 0..op.b.cols() {
            let chain = |chunk: &[usize]| {
                chunk.iter().fold(T::ZERO, |sum, &at| add_term(sum, a.get(row % rows, at), b.get(at, col)))
            };
            let sum = terms.chunks(CHUNK).map(chain).fold(T::ZERO, T::plus);
            let (new, old) = (if let Factor::Other(alpha) = alpha { alpha * sum } else { sum }, c.at(row, col));
            *old = match beta {
                Factor::Zero => new,
                Factor::One => new + *old,
                Factor::Other(beta) => new + beta * *old,
            };
        }
    }
    Ok(())
}
