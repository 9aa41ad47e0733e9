use super::spmv::blend;
use crate::executor::ArrayMut;
use crate::executor::op::{self, Blend, PatternRef};
use crate::index::Word;
use crate::semiring::PlusTimes;
use crate::{Result, Scalar};

pub(crate) fn sddmm<T: Scalar, X: Scalar, C: Scalar, W: Word>(op: op::Sddmm<'_>) -> Result<()> {
    let (left, right, len) = (op.left.host::<X>()?, op.right.host::<X>()?, op.left.cols());
    update::<T, C, W>(op.pattern, op.blend, op.values, &|row, col| {
        let product =
            |k| if k < len { left.get(row, k).convert::<C>().times(right.get(col, k).convert()) } else { C::ZERO };
        let mut lanes = [C::ZERO; 8];
        for four in 0..len.div_ceil(4) {
            lanes[four % 8] = lanes[four % 8].plus(in_pairs(&[0, 1, 2, 3].map(|k| product(4 * four + k))));
        }
        in_pairs(&lanes)
    })
}

fn in_pairs<C: Scalar>(terms: &[C]) -> C {
    match terms.split_at(terms.len() / 2) {
        ([], only) => only[0],
        (first, second) => in_pairs(first).plus(in_pairs(second)),
    }
}

pub(crate) fn add_dense<T: Scalar, X: Scalar, C: Scalar, W: Word>(op: op::AddDense<'_>) -> Result<()> {
    let dense = op.dense.host::<X>()?;
    update::<T, C, W>(op.pattern, op.blend, op.values, &|row, col| dense.get(row, col).convert())
}

fn update<T: Scalar, C: Scalar, W: Word>(
    pattern: PatternRef<'_>,
    factors: Blend,
    values: ArrayMut<'_>,
    term: &dyn Fn(usize, usize) -> C,
) -> Result<()> {
    let (pattern, values) = (pattern.host::<W>()?, values.host::<T>()?);
    let (alpha, beta) = (factors.alpha.typed()?, factors.beta.typed()?);
    for row in 0..pattern.rows() {
        for entry in pattern.row(row) {
            let term = term(row, pattern.columns[entry].to_usize());
            values[entry] = blend::<C, PlusTimes>(alpha, term, beta, values[entry].convert()).convert();
        }
    }
    Ok(())
}
