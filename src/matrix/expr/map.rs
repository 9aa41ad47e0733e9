//! Maps, in new memory and in place, and scatters.

use super::inputs::{Binder, Exprs, Frame, Input, Target};
use crate::error::ensure;
use crate::executor::op::{Effect, Output, Reduction};
use crate::executor::{Buffer, StridedMut};
use crate::expression::{Expr, Fault, Symbol};
use crate::matrix::{DenseViewMut, OperandMut};
use crate::{Element, ElementType, Index, Result};
use smallvec::SmallVec;

/// What the closure makes of each element. If it returns a tuple, so does this.
///
/// ```
/// use sparsile::{Csr, expr};
///
/// let a: Csr<f64> = Csr::new(2, 2, vec![0, 2, 3], vec![0, 1, 1], vec![1.0, 3.0, 2.0])?;
/// let sums = expr::row_sums(&a, |a| a)?;
/// let (shares, is_large) = expr::map((&a, expr::by_row(&sums)), |(a, sum)| (a / sum, a.gt(1.5)))?;
/// assert_eq!((shares.get(0, 1)?, is_large.get(0, 0)?), (Some(0.75), Some(false)));
/// # Ok::<(), sparsile::Error>(())
/// ```
pub fn map<I: Input, E: Exprs>(inputs: I, function: impl FnOnce(I::Symbols) -> E) -> Result<E::Mapped<I>> {
    let ((binder, results), mut values) = (Binder::run(&inputs, function)?, SmallVec::<[_; 8]>::new());
    results.each(&mut |value| values.push(value));
    let (mut made, frame) = (binder.collect(&values)?.into_iter(), binder.frame);
    drop(binder);
    E::mapped(&inputs, frame, &mut || made.next().expect("each result has an array"))
}

/// Overwrites each element of `targets` with what the closure makes of it and of `inputs`, which may
/// be `()`. Old elements that the closure does not use are not read. Short closures allocate nothing.
///
/// ```
/// let (mut x, mut v) = ([0.0, 1.0], [2.0, 4.0]);
/// sparsile::expr::update((&mut x, &mut v), &[1.0, -1.0], |(x, v), force| (x + v * 0.5, v + force * 0.5))?;
/// assert_eq!((x, v), ([1.0, 3.0], [2.5, 3.5]));
/// # Ok::<(), sparsile::Error>(())
/// ```
pub fn update<T: Target, I: Input>(
    mut targets: T,
    inputs: I,
    function: impl FnOnce(T::Symbols, I::Symbols) -> T::Symbols,
) -> Result<()> {
    let (mut frame, mut opened) = (None, SmallVec::<[_; 6]>::new());
    targets.open(&mut |own, target| {
        frame = Frame::either(frame, Some(own));
        opened.push((target.into_strided(), own.pattern));
    })?;
    let mut binder = Binder::new(Frame::either(frame, inputs.frame()))?;
    let mut values = SmallVec::<[_; 8]>::new();
    opened.iter().try_for_each(|&(target, pattern)| binder.elements(target, pattern).map(|old| values.push(old)))?;
    let old = T::Symbols::from_symbols(&mut {
        let mut old = values.drain(..);
        move || old.next().expect("each target was read")
    });
    function(old, inputs.bind(&mut binder)?).each(&mut |value| values.push(value));
    binder.trace.check(&values, &[])?;
    let store = |(&value, &(target, _))| Output { effect: Effect::Store, value, target, second: None };
    binder.trace.run(&SmallVec::<[_; 8]>::from_iter(values.iter().zip(&opened).map(store)))
}

/// For each element, the closure gives an index into `target` and a value. Each element of `target`
/// becomes the least of itself and its values. NaN is passed over, and -0 is less than 0.
///
/// To set or add, use an [`IndexMap`](crate::vector::IndexMap), which fixes the order.
///
/// ```
/// let mut best = [5, 5];
/// sparsile::expr::scatter_min(&mut best, (&[1, 0, 1], &[2, 7, 3]), |pair| pair)?;
/// assert_eq!(best, [5, 2]);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub fn scatter_min<T: Element + PartialOrd, J: Index, I: Input>(
    target: &mut (impl OperandMut<Element = T> + ?Sized),
    inputs: I,
    function: impl FnOnce(I::Symbols) -> (Expr<J>, Expr<T>),
) -> Result<()> {
    let (binder, (index, value)) = Binder::run(&inputs, function)?;
    scatter(binder, Reduction::Min, (index.0, value.0), target.as_dense_mut()?)
}

/// As [`scatter_min`], for the greatest.
pub fn scatter_max<T: Element + PartialOrd, J: Index, I: Input>(
    target: &mut (impl OperandMut<Element = T> + ?Sized),
    inputs: I,
    function: impl FnOnce(I::Symbols) -> (Expr<J>, Expr<T>),
) -> Result<()> {
    let (binder, (index, value)) = Binder::run(&inputs, function)?;
    scatter(binder, Reduction::Max, (index.0, value.0), target.as_dense_mut()?)
}

fn scatter<T: Element>(
    binder: Binder<'_>,
    how: Reduction,
    (index, value): (Symbol, Symbol),
    mut target: DenseViewMut<'_, T>,
) -> Result<()> {
    ensure!(target.cols() == 1, Shape, "a {}x{} matrix is not a vector", target.rows(), target.cols());
    ensure!(size_of::<T>() >= 4, Unsupported, "the target of a scatter needs 32 or 64 bits, not {}", T::TYPE);
    binder.frame.exec.ensure_reaches(target.strided.strided().span(), "the target")?;
    let index = index.convert(ElementType::U64);
    let index = index.unless(Symbol::scalar(target.rows() as u64).le(index), Fault::OutOfRange);
    let (trace, effect) = (&binder.trace, Effect::Scatter(how, index));
    // A fault must leave the target alone: so either look for one first, or work on a copy.
    if target.rows() >= trace.items.len() {
        trace.check(&[index, value], &[])?;
        return trace.run(&[Output::new(effect, value, target.strided)]);
    }
    let mut copy = crate::Operand::as_dense(&target).to_dense()?;
    trace.check(&[index, value], &[Output::new(effect, value, copy.view_mut()?.strided)])?;
    target.copy_from(&copy)
}

impl Binder<'_> {
    /// A new array, in the frame's layout, for each of `values`.
    pub(super) fn collect(&self, values: &[Symbol]) -> Result<Vec<Buffer>> {
        let Frame { exec, layout, .. } = self.frame;
        let made: Result<Vec<_>> = values.iter().map(|value| exec.allocate(value.element, layout.span()?)).collect();
        let mut made = made?;
        let outputs = values
            .iter()
            .zip(&mut made)
            .map(|(&value, array)| Ok(Output::store(value, StridedMut::new(array.array_mut(), layout)?)));
        self.trace.check(values, &outputs.collect::<Result<Vec<_>>>()?)?;
        Ok(made)
    }
}
