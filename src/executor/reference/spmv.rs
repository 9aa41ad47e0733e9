use crate::executor::op::{self, Factor, PatternRef, Product, ProductTypes, RUN};
use crate::executor::{Array, StridedMut};
use crate::semiring::Semiring;
use crate::{Index, Result, Scalar, Value};
use std::ops::Range;

pub(crate) fn spmv<K: ProductTypes>(op: op::Spmv<'_>) -> Result<()> {
    op.strategy.refuse_vendor()?;
    multiply::<K>(op.pattern, op.values, op.product, op.y)
}

/// The product, for any number of columns.
pub(super) fn multiply<K: ProductTypes>(
    pattern: PatternRef<'_>,
    values: Array<'_>,
    product: Product<'_>,
    y: StridedMut<'_>,
) -> Result<()> {
    let (pattern, values) = (pattern.host::<K::W>()?, values.host::<K::A>()?);
    let (x, mut y) = (product.x.host::<K::X>()?, y.host::<K::Y>()?);
    let (alpha, beta) = (product.alpha.typed()?, product.beta.typed()?);
    for row in 0..pattern.rows() {
        if let Some(mask) = product.mask
            && mask.flags.host::<bool>()?[row] != mask.wanted
        {
            continue;
        }
        for col in 0..product.x.cols() {
            let term = |entry: usize| {
                let value = if product.conjugate { values[entry].conjugate() } else { values[entry] };
                K::S::mul(value.convert(), x.get(pattern.columns[entry].to_usize(), col).convert())
            };
            let sum = ordered_sum::<K::C, K::S>(pattern.row(row), &term);
            let y = y.at(row, col);
            *y = blend::<K::C, K::S>(alpha, sum, beta, y.convert()).convert();
        }
    }
    Ok(())
}

/// `alpha new + beta old`.
pub(super) fn blend<C: Scalar, S: Semiring<C>>(alpha: Factor<C>, new: C, beta: Factor<C>, old: C) -> C {
    let scaled = |factor, value| match factor {
        Factor::Other(factor) => S::mul(factor, value),
        _ => value,
    };
    match beta {
        Factor::Zero => scaled(alpha, new),
        _ => S::add(scaled(alpha, new), scaled(beta, old)),
    }
}

/// Sums terms left to right in runs of [`RUN`], the run sums likewise, and so on. Read from the
/// top, that cuts the list into at most `RUN` pieces whose length is a power of `RUN`.
pub(super) fn ordered_sum<C: Scalar, S: Semiring<C>>(terms: Range<usize>, term: &dyn Fn(usize) -> C) -> C {
    if terms.len() <= RUN {
        return terms.fold(S::ZERO, |sum, at| S::add(sum, term(at)));
    }
    let mut piece = RUN;
    while piece * RUN < terms.len() {
        piece *= RUN;
    }
    let end = terms.end;
    terms
        .step_by(piece)
        .fold(S::ZERO, |sum, start| S::add(sum, ordered_sum::<C, S>(start..end.min(start + piece), term)))
}
