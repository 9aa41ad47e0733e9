//! What closures get their symbols from, and what their results go to.

use crate::error::{ensure, error};
use crate::executor::op::{Items, PatternRef};
use crate::executor::{Array, Buffer, Layout, Source, Strided, StridedMut, Trace};
use crate::expression::{Expr, Fault, Symbol};
use crate::matrix::{Csr, Dense, DenseView, Operand, OperandMut, Pattern, Vector};
use crate::{Element, ElementType, Exec, Index, Result, Value};
use std::marker::PhantomData;

/// The elements that a closure runs over.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    pub(super) exec: &'a Exec,
    /// Of a result. The entries of a pattern are one column.
    pub(super) layout: Layout,
    pub(super) pattern: Option<PatternRef<'a>>,
}

impl<'a> Frame<'a> {
    pub(super) fn dense(exec: &'a Exec, like: Strided<'_>) -> Self {
        let (rows, cols) = (like.rows(), like.cols());
        let layout =
            if like.runs_down() { Layout::row_major(cols, rows).transposed() } else { Layout::row_major(rows, cols) };
        Self { exec, layout, pattern: None }
    }

    fn sparse<I: Index>(pattern: &'a Pattern<I>) -> Self {
        Self { exec: pattern.exec(), layout: Layout::row_major(pattern.nnz(), 1), pattern: Some(pattern.operand()) }
    }

    /// The first of the two, unless only the second has a pattern.
    pub(super) fn either(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        let has_pattern = |frame: &Self| frame.pattern.is_some();
        first.filter(has_pattern).or(second.filter(has_pattern)).or(first).or(second)
    }

    /// The rows and columns of the matrix.
    pub(super) fn shape(&self) -> (usize, usize) {
        self.pattern.map_or((self.layout.rows, self.layout.cols), |pattern| (pattern.rows(), pattern.cols()))
    }
}

/// A trace that checks what it is given.
pub struct Binder<'a> {
    pub(super) frame: Frame<'a>,
    pub(super) trace: Trace<'a>,
}

impl std::fmt::Debug for Binder<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.frame.fmt(f)
    }
}

impl<'a> Binder<'a> {
    pub(super) fn new(frame: Option<Frame<'a>>) -> Result<Self> {
        let frame = frame.ok_or_else(|| error!(Invalid, "no input is a vector, a matrix or a `range`"))?;
        let (Layout { rows, cols, .. }, offsets) = (frame.layout, frame.pattern.map(|pattern| pattern.offsets));
        Ok(Self { frame, trace: Trace::over(frame.exec, Items { rows, cols, offsets }) })
    }

    /// Runs `work` on the symbols of `inputs`.
    pub(super) fn run<I: Input, R>(inputs: &'a I, work: impl FnOnce(I::Symbols) -> R) -> Result<(Self, R)> {
        let mut binder = Self::new(inputs.frame())?;
        let result = work(inputs.bind(&mut binder)?);
        Ok((binder, result))
    }

    pub(super) fn vector<T: Element>(&self, elements: Buffer) -> Vector<T> {
        Vector::from_buffer(self.frame.exec, elements)
    }

    pub(super) fn elements(&mut self, operand: Strided<'a>, pattern: Option<PatternRef<'_>>) -> Result<Symbol> {
        let (Frame { exec, layout, .. }, shape) = (self.frame, (operand.rows(), operand.cols()));
        if let Some((ours, theirs)) = self.frame.pattern.zip(pattern) {
            exec.ensure_reaches(theirs.offsets, "an operand")?;
            ensure!(
                exec.steps().same_pattern(ours, theirs)?,
                WrongPattern,
                "the matrices of an expression have different patterns"
            );
        }
        ensure!(
            shape == (layout.rows, layout.cols),
            Shape,
            "{}x{} and {}x{} elements do not match",
            layout.rows,
            layout.cols,
            shape.0,
            shape.1
        );
        if operand.element() != ElementType::Unit {
            exec.ensure_reaches(operand.span(), "an operand")?;
        }
        Ok(self.trace.load(operand, operand.element()))
    }

    fn source(&mut self, vector: Strided<'a>) -> Result<Source> {
        ensure!(vector.cols() == 1, Shape, "a {}x{} matrix is not a vector", vector.rows(), vector.cols());
        self.frame.exec.ensure_reaches(vector.span(), "an operand")?;
        Ok(self.trace.source(vector, vector.element()))
    }

    fn coordinate(&mut self, axis: Axis) -> Symbol {
        match (axis, self.frame.pattern) {
            (Axis::Index, _) => Symbol::position(),
            (Axis::Row, _) => self.trace.row(),
            (Axis::Column, Some(pattern)) => self.trace.ids(pattern.columns),
            (Axis::Column, None) => {
                Symbol::position() - self.trace.row() * Symbol::scalar(self.frame.layout.cols as u64)
            }
        }
    }

    fn broadcast(&mut self, vector: Strided<'a>, axis: Axis) -> Result<Symbol> {
        let (rows, cols) = self.frame.shape();
        let (len, things) = if axis == Axis::Row { (rows, "rows") } else { (cols, "columns") };
        ensure!(
            (vector.rows(), vector.cols()) == (len, 1),
            Shape,
            "there are {}x{} values for {len} {things}",
            vector.rows(),
            vector.cols()
        );
        match (self.frame.pattern, axis) {
            (Some(_), _) => Ok(self.source(vector)?.at(self.coordinate(axis))),
            (None, Axis::Row) => self.elements(vector.repeated(cols), None),
            (None, _) => self.elements(vector.repeated(rows).transposed(), None),
        }
    }
}

/// What a closure reads. Sealed.
///
/// | input | the closure gets | a mapped result is |
/// | --- | --- | --- |
/// | `&` a vector, a dense matrix, a view or a slice | each element | the same kind |
/// | `&Csr` | each stored value | a `Csr` with its pattern |
/// | `&Pattern` | `Expr<()>` for each entry | a `Vector` |
/// | [`range`] | each number | a `Vector` |
/// | [`by_row`], [`by_column`] | the value for each element's row or column | |
/// | [`index`], [`row`], [`column`](column()) | each element's place | |
/// | [`table`] | a vector to read at any index | |
/// | a tuple | a tuple | that of its first input |
///
/// Shapes must agree. A vector can also hold a value for each entry of a sparse matrix.
pub trait Input {
    /// What the closure gets.
    type Symbols;
    /// A result with elements of `U`.
    type Mapped<U: Element>;

    #[doc(hidden)]
    fn frame(&self) -> Option<Frame<'_>> {
        None
    }

    #[doc(hidden)]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<Self::Symbols>;

    #[doc(hidden)]
    fn mapped<U: Element>(&self, elements: Dense<U>) -> Result<Self::Mapped<U>>;
}

impl<O: Operand + ?Sized> Input for &O {
    type Symbols = Expr<O::Element>;
    type Mapped<U: Element> = O::Owned<U>;

    fn frame(&self) -> Option<Frame<'_>> {
        Some(Frame::dense(self.as_dense().exec(), self.as_dense().strided))
    }

    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<Self::Symbols> {
        binder.elements(self.as_dense().strided, None).map(Expr::new)
    }

    fn mapped<U: Element>(&self, elements: Dense<U>) -> Result<O::Owned<U>> {
        O::own(elements)
    }
}

impl<T: Value, I: Index> Input for &Csr<T, I> {
    type Symbols = Expr<T>;
    type Mapped<U: Element> = Csr<U, I>;

    fn frame(&self) -> Option<Frame<'_>> {
        Some(Frame::sparse(self.pattern()))
    }

    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<Expr<T>> {
        binder.elements(self.values().array().into(), Some(self.pattern().operand())).map(Expr::new)
    }

    fn mapped<U: Element>(&self, elements: Dense<U>) -> Result<Csr<U, I>> {
        Csr::with_any_values(self.pattern(), elements.into_elements())
    }
}

/// Implements [`Input`] for a type whose mapped result is a plain vector.
macro_rules! input {
    ([$($generic:tt)*] $type:ty => $symbols:ty, |$this:ident, $binder:ident| $bind:expr $(, $frame:expr)?) => {
        impl<$($generic)*> Input for $type {
            type Symbols = $symbols;
            type Mapped<U: Element> = Vector<U>;

            $(fn frame(&self) -> Option<Frame<'_>> {
                let $this = self;
                Some($frame)
            })?

            fn bind<'a>(&'a self, $binder: &mut Binder<'a>) -> Result<$symbols> {
                let $this = self;
                $bind
            }

            fn mapped<U: Element>(&self, elements: Dense<U>) -> Result<Vector<U>> {
                let is_by_rows = elements.view().strided.as_array().is_some();
                Ok(if is_by_rows { elements } else { elements.view().to_dense()? }.into_elements())
            }
        }
    };
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Axis {
    Index,
    Row,
    Column,
}

#[derive(Clone, Copy, Debug)]
pub struct Range<'a>(&'a Exec, usize);
#[derive(Clone, Copy, Debug)]
pub struct Broadcast<'a, T: Element>(DenseView<'a, T>, Axis);
#[derive(Clone, Copy, Debug)]
pub struct Whole<'a, T: Element>(DenseView<'a, T>);

input!([] () => (), |_this, _binder| Ok(()));
input!([I: Index] &Pattern<I> => Expr<()>,
    |pattern, binder| binder.elements(Array::units(pattern.nnz()).into(), Some(pattern.operand())).map(Expr::new),
    Frame::sparse(pattern));
input!([] Range<'_> => Expr<usize>,
    |range, binder| binder.elements(Array::units(range.1).into(), None).and_then(|_| Axis::Index.bind(binder)),
    Frame { exec: range.0, layout: Layout::row_major(range.1, 1), pattern: None });
input!([] Axis => Expr<usize>, |axis, binder| Ok(Expr::new(binder.coordinate(*axis).convert(usize::TYPE))));
input!([T: Element] Broadcast<'_, T> => Expr<T>, |values, binder| binder.broadcast(values.0.strided, values.1).map(Expr::new));
input!([T: Element] Whole<'_, T> => Table<T>, |whole, binder| {
    Ok(Table { source: binder.source(whole.0.strided)?, len: Symbol::scalar(whole.0.rows() as u64), element: PhantomData })
});

/// The numbers `0..len`, on `exec`.
pub fn range(exec: &Exec, len: usize) -> Range<'_> {
    Range(exec, len)
}

/// Each element's number, counted row after row. For a sparse matrix, that is its position among the values.
pub fn index() -> Axis {
    Axis::Index
}

/// Each element's row.
pub fn row() -> Axis {
    Axis::Row
}

/// Each element's column.
pub fn column() -> Axis {
    Axis::Column
}

/// Gives each element the one of `values` for its row.
pub fn by_row<T: Element>(values: &(impl Operand<Element = T> + ?Sized)) -> Broadcast<'_, T> {
    Broadcast(values.as_dense(), Axis::Row)
}

/// Gives each element the one of `values` for its column.
pub fn by_column<T: Element>(values: &(impl Operand<Element = T> + ?Sized)) -> Broadcast<'_, T> {
    Broadcast(values.as_dense(), Axis::Column)
}

/// Gives the closure a vector of any length, as a [`Table`] to gather from.
pub fn table<T: Element>(values: &(impl Operand<Element = T> + ?Sized)) -> Whole<'_, T> {
    Whole(values.as_dense())
}

/// A vector that a closure can read at any index.
#[derive(Clone, Copy, Debug)]
pub struct Table<T> {
    source: Source,
    len: Symbol,
    element: PhantomData<Expr<T>>,
}

impl<T: Element> Table<T> {
    /// The element at `index`. It is an error if there is none.
    pub fn get<I: Index>(self, index: Expr<I>) -> Expr<T> {
        let index = index.0.convert(ElementType::U64);
        Expr::new(self.source.at(index).unless(self.len.le(index), Fault::OutOfRange))
    }

    /// The element at `index`, or `default` if there is none. This needs no check.
    pub fn get_or<I: Index>(self, index: Expr<I>, default: impl Into<Expr<T>>) -> Expr<T> {
        let index = index.0.convert(ElementType::U64);
        Expr::new(index.lt(self.len).select(self.source.at(index), default.into().0))
    }
}

/// What a closure returns: an [`Expr`], or a tuple of them. Sealed.
pub trait Exprs {
    /// What [`map`](super::map()) makes of it.
    type Mapped<I: Input>;

    #[doc(hidden)]
    fn each(self, visit: &mut dyn FnMut(Symbol));

    #[doc(hidden)]
    fn from_symbols(next: &mut dyn FnMut() -> Symbol) -> Self;

    #[doc(hidden)]
    fn mapped<I: Input>(inputs: &I, frame: Frame<'_>, next: &mut dyn FnMut() -> Buffer) -> Result<Self::Mapped<I>>;
}

impl<T: Element> Exprs for Expr<T> {
    type Mapped<I: Input> = I::Mapped<T>;

    fn each(self, visit: &mut dyn FnMut(Symbol)) {
        visit(self.0);
    }

    fn from_symbols(next: &mut dyn FnMut() -> Symbol) -> Self {
        let symbol = next();
        assert_eq!(symbol.element, T::TYPE);
        Self::new(symbol)
    }

    fn mapped<I: Input>(inputs: &I, frame: Frame<'_>, next: &mut dyn FnMut() -> Buffer) -> Result<I::Mapped<T>> {
        inputs.mapped(Dense::with_layout(frame.layout, Vector::from_buffer(frame.exec, next()))?)
    }
}

/// What [`update`](super::update) overwrites: `&mut` a vector, a dense matrix, a view, a slice or the
/// values of a `Csr`, or a tuple of these. Sealed.
pub trait Target {
    /// What the closure gets and returns.
    type Symbols: Exprs;

    #[doc(hidden)]
    fn open<'a>(&'a mut self, visit: &mut dyn FnMut(Frame<'a>, StridedMut<'a>)) -> Result<()>;
}

impl<O: OperandMut + ?Sized> Target for &mut O {
    type Symbols = Expr<O::Element>;

    fn open<'a>(&'a mut self, visit: &mut dyn FnMut(Frame<'a>, StridedMut<'a>)) -> Result<()> {
        self.as_dense_mut().map(|view| visit(Frame::dense(view.exec(), view.strided.strided()), view.strided))
    }
}

impl<T: Value, I: Index> Target for &mut Csr<T, I> {
    type Symbols = Expr<T>;

    fn open<'a>(&'a mut self, visit: &mut dyn FnMut(Frame<'a>, StridedMut<'a>)) -> Result<()> {
        self.parts_mut().map(|(pattern, values)| visit(Frame::sparse(pattern), values.into()))
    }
}

macro_rules! tuples {
    ($($($rest:ident $at:tt)*;)*) => {$(
        impl<A: Input, $($rest: Input),*> Input for (A, $($rest),*) {
            type Symbols = (A::Symbols, $($rest::Symbols),*);
            type Mapped<U: Element> = A::Mapped<U>;

            fn frame(&self) -> Option<Frame<'_>> {
                [$(self.$at.frame()),*].into_iter().fold(self.0.frame(), Frame::either)
            }

            fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<Self::Symbols> {
                Ok((self.0.bind(binder)?, $(self.$at.bind(binder)?),*))
            }

            fn mapped<U: Element>(&self, elements: Dense<U>) -> Result<A::Mapped<U>> {
                self.0.mapped(elements)
            }
        }

        impl<A: Exprs, $($rest: Exprs),*> Exprs for (A, $($rest),*) {
            type Mapped<I: Input> = (A::Mapped<I>, $($rest::Mapped<I>),*);

            fn each(self, visit: &mut dyn FnMut(Symbol)) {
                self.0.each(visit);
                $(self.$at.each(visit);)*
            }

            fn from_symbols(next: &mut dyn FnMut() -> Symbol) -> Self {
                (A::from_symbols(next), $($rest::from_symbols(next)),*)
            }

            fn mapped<I: Input>(inputs: &I, frame: Frame<'_>, next: &mut dyn FnMut() -> Buffer) -> Result<Self::Mapped<I>> {
                Ok((A::mapped(inputs, frame, next)?, $($rest::mapped(inputs, frame, next)?),*))
            }
        }

        impl<A: Target, $($rest: Target),*> Target for (A, $($rest),*) {
            type Symbols = (A::Symbols, $($rest::Symbols),*);

            fn open<'a>(&'a mut self, visit: &mut dyn FnMut(Frame<'a>, StridedMut<'a>)) -> Result<()> {
                self.0.open(visit)$(.and_then(|()| self.$at.open(visit)))*
            }
        }
    )*};
}

tuples!(B 1; B 1 C 2; B 1 C 2 D 3; B 1 C 2 D 3 E 4; B 1 C 2 D 3 E 4 F 5;);
