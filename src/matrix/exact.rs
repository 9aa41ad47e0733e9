//! Integer results that are exact, or else an error: kernels run in `i64`, and what they give is
//! checked before the output is written.

use super::{Dense, DenseView, DenseViewMut, Operand, Vector};
use crate::constant::Constant;
use crate::error::error;
use crate::executor::op::{Arithmetic, Factor, SpgeamTerms, SpgemmTerms, ValuesRef};
use crate::executor::{ArrayMut, Layout, Strided, StridedMut};
use crate::expr::{self, Expr};
use crate::expression::{Op, Symbol};
use crate::semiring::Semiring;
use crate::semiring::exact::{Exact, Rule};
use crate::{Element, ElementType, Error, ErrorKind, Exec, Result, Scalar};

/// Operands in `i64`, with a copy only if they were not.
pub(crate) struct Wide<'a> {
    given: Strided<'a>,
    copy: Option<Dense<i64>>,
}

impl<'a> Wide<'a> {
    /// Infinity stays infinity, and a pattern's values become ones.
    pub fn new(exec: &Exec, rule: Rule, given: Strided<'a>) -> Result<Self> {
        let (narrow_zero, zero) = rule.zeros();
        let rows = distinct_rows(given);
        let copy = match given.element() {
            ElementType::I64 => None,
            ElementType::Unit => Some(Dense::from_rows(rows, 1, Vector::filled(exec, rows, 1)?)?),
            _ => {
                let narrow = DenseView::<i32>::wrap(exec, given.block(0..rows, 0..given.cols())?);
                Some(expr::map(&narrow, |x| x.eq(narrow_zero).select(zero, x.convert::<i64>()))?)
            }
        };
        Ok(Self { given, copy })
    }

    pub fn strided(&self) -> Result<Strided<'_>> {
        let Some(copy) = self.copy.as_ref().map(|copy| copy.view().strided) else { return Ok(self.given) };
        let (rows, cols, (row_stride, col_stride)) = (self.given.rows(), self.given.cols(), copy.strides());
        Strided::new(
            copy.span(),
            Layout { rows, cols, row_stride: if copy.rows() < rows { 0 } else { row_stride }, col_stride },
        )
    }

    fn values(&self, like: ValuesRef<'a>) -> ValuesRef<'_> {
        ValuesRef { array: self.copy.as_ref().map_or(like.array, |copy| copy.elements().array()), ..like }
    }
}

/// The greatest magnitude among integers, to the precision of an `f32`. A pattern's values are ones.
pub(crate) fn largest(exec: &Exec, integers: Strided<'_>) -> Result<f64> {
    fn of<T: Element>(integers: DenseView<'_, T>) -> Result<f64> {
        Ok(expr::max(&integers, |x| x.convert::<f32>().abs())?.map_or(0.0, |(largest, _)| largest.into()))
    }
    let integers = integers.block(0..distinct_rows(integers), 0..integers.cols())?;
    match integers.element() {
        ElementType::Unit => Ok(1.0),
        ElementType::I32 => of::<i32>(DenseView::wrap(exec, integers)),
        _ => of::<i64>(DenseView::wrap(exec, integers)),
    }
}

/// One row may stand for all, as in a vector of ones.
fn distinct_rows(operand: Strided<'_>) -> usize {
    if operand.strides().0 == 0 { operand.rows().min(1) } else { operand.rows() }
}

/// A bound below this, even one from [`largest`], proves that `i64` does not overflow.
pub(crate) const SAFE: f64 = 9e18;

pub(crate) fn wide_factor(rule: Rule, factor: Factor) -> Result<Factor> {
    Ok(match factor {
        Factor::Other(narrow) if narrow.element() == ElementType::I32 => {
            let ((narrow_zero, zero), narrow) = (rule.zeros(), narrow.get::<i32>()?);
            Factor::Other(Constant::new(if narrow == narrow_zero { zero } else { i64::from(narrow) }))
        }
        other => other,
    })
}

/// Gives `run` the same terms over [`Exact`].
pub(crate) fn product_terms<C: Scalar, S: Semiring<C>, R>(
    exec: &Exec,
    SpgemmTerms { a, b, alpha, .. }: SpgemmTerms<'_>,
    run: impl FnOnce(SpgemmTerms<'_>) -> Result<R>,
) -> Result<R> {
    let (rule, arithmetic) = (Rule::of::<C, S>(), Arithmetic::of::<i64, Exact<C, S>>());
    let (left, right) = (Wide::new(exec, rule, a.array.into())?, Wide::new(exec, rule, b.array.into())?);
    run(SpgemmTerms { a: left.values(a), b: right.values(b), alpha: wide_factor(rule, alpha)?, arithmetic })
}

/// The same for a sum.
pub(crate) fn sum_terms<C: Scalar, S: Semiring<C>, R>(
    exec: &Exec,
    SpgeamTerms { a, b, alpha, beta, arithmetic }: SpgeamTerms<'_>,
    run: impl FnOnce(SpgeamTerms<'_>) -> Result<R>,
) -> Result<R> {
    let beta = wide_factor(Rule::of::<C, S>(), beta)?;
    product_terms::<C, S, R>(
        exec,
        SpgemmTerms { a, b, alpha, arithmetic },
        |SpgemmTerms { a, b, alpha, arithmetic }| run(SpgeamTerms { a, b, alpha, beta, arithmetic }),
    )
}

/// Whether a product of two patterns just counts, in a type that holds any count.
pub(crate) fn only_counts<C: Scalar>(terms: &SpgemmTerms<'_>) -> bool {
    terms.alpha == Factor::One && (C::TYPE == ElementType::I64 || terms.a.array.len() <= i32::MAX as usize)
}

fn ensure_fits(rule: Rule, wide: DenseView<'_, i64>, element: ElementType) -> Result<()> {
    let ((low, high), zero) = (rule.range(element), rule.zeros().1);
    match expr::position(&wide, |x| x.ne(zero) & (x.lt(low) | x.gt(high)))? {
        None => Ok(()),
        Some(at) => {
            Err(error!(Overflow, "element {at} of the result, or a step on the way to it, overflows {element}"))
        }
    }
}

/// Writes what [`Exact`] gave to `target`, unless any of it overflows.
pub(crate) fn store(rule: Rule, wide: DenseView<'_, i64>, target: StridedMut<'_>) -> Result<()> {
    let element = target.strided().element();
    ensure_fits(rule, wide, element)?;
    if element == ElementType::I64 {
        return DenseViewMut::wrap(wide.exec(), target).copy_from(&wide);
    }
    // Only infinity is cut.
    let narrow = |x: Expr<i64>| x.max(i64::from(i32::MIN)).min(i64::from(i32::MAX)).convert::<i32>();
    expr::update(&mut DenseViewMut::wrap(wide.exec(), target), &wide, |_, x| narrow(x))
}

/// [`store`] of what `run` writes to an array of `i64`.
pub(crate) fn store_from(
    exec: &Exec,
    rule: Rule,
    target: ArrayMut<'_>,
    run: impl FnOnce(ArrayMut<'_>) -> Result<()>,
) -> Result<()> {
    let mut wide = Vector::unwritten(exec, target.array().len())?;
    run(wide.array_mut()?)?;
    store(rule, wide.as_dense(), target.into())
}

/// [`store`] into a new vector.
pub(crate) fn stored<T: Element>(rule: Rule, wide: &Vector<i64>) -> Result<Vector<T>> {
    if T::TYPE == ElementType::I64 {
        ensure_fits(rule, wide.as_dense(), T::TYPE)?;
        return Ok(Vector::from_buffer(wide.exec(), wide.buffer().clone()));
    }
    let mut narrow = Vector::unwritten(wide.exec(), wide.len())?;
    store(rule, wide.as_dense(), narrow.array_mut()?.into()).map(|()| narrow)
}

/// What a sum of integers adds up in place of a term. Fewer than 2^32 numbers of 32 bits cannot overflow 64, so a wider
/// term is taken in halves.
pub(crate) fn summands(element: ElementType) -> &'static [fn(Symbol) -> Symbol] {
    match element {
        ElementType::I32 => &[|term| term.convert(ElementType::I64)],
        ElementType::U32 => &[|term| term.convert(ElementType::U64)],
        _ => &[high, |term| low(term.faultless()).convert(ElementType::U64)],
    }
}

/// The sum, from those of the [`summands`]. It is a fault if that overflows `element`.
pub(crate) fn total(element: ElementType, sums: &[Symbol]) -> Symbol {
    if element.size() == 4 {
        return sums[0].cast(element);
    }
    let upper = sums[0] + high(sums[1]).convert(element);
    upper.checked(Op::Mul, upper.bits(1 << 32)) | low(sums[1]).convert(element)
}

fn high(x: Symbol) -> Symbol {
    x >> x.like(32.0)
}

fn low(x: Symbol) -> Symbol {
    x & x.bits(u32::MAX.into())
}

/// Makes an overflow in an expression name the type of the result.
pub(crate) fn named<T: Element>(cause: Error) -> Error {
    if cause.kind() == ErrorKind::Overflow {
        cause.within(format_args!("the result overflows {}", T::TYPE))
    } else {
        cause
    }
}
