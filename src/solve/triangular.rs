//! Solving with a triangle of a sparse matrix.

use super::LinearOperator;
use super::compose::{Side, products_by_act};
use super::operator::check;
use crate::error::{ensure, error};
use crate::executor::op::{self, Constant, Effect, Output, Reduction, Triangle, TriangleLayout};
use crate::executor::{Array, Buffer, Trace};
use crate::expression::{Expr, Symbol};
use crate::{CsrView, Dense, DenseView, DenseViewMut, Element, Exec, Float, Index, Operand, Pattern, Result, Vector};
use std::fmt;
use std::sync::{Arc, OnceLock};

/// The inverse of a triangle of a matrix: an analysis, and a copy of the values in its order.
///
/// As an operator it solves, for any number of columns. For a transposed or adjoint system pass `a.t()` or `a.h()`,
/// with the triangle that the view has.
///
/// The copy has one more index for each entry. To solve with both a triangle and its adjoint, use
/// [`adjoint`](super::adjoint), which is analysed at its first use.
///
/// ```
/// use sparsile::Csr;
/// use sparsile::solve::{Triangle, Triangular};
///
/// let a: Csr<f64> = Csr::new(2, 2, vec![0, 1, 3], vec![0, 0, 1], vec![2.0, 1.0, 4.0])?;
/// assert_eq!(Triangular::new(&a, Triangle::Lower)?.solve(&[2.0, 9.0])?, [1.0, 2.0]);
/// assert_eq!(Triangular::new(a.t(), Triangle::Upper)?.solve(&[4.0, 8.0])?, [1.0, 2.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone)]
pub struct Triangular<T: Float, I: Index = i32> {
    analysis: Analysis<I>,
    values: Vector<T>,
    /// Made at its first use. Its sources are slots of this one.
    adjoint: OnceLock<(Analysis<I>, Vector<T>)>,
}

/// What depends on the pattern alone.
#[derive(Clone)]
pub(super) struct Analysis<I: Index> {
    pub pattern: Pattern<I>,
    pub layout: Arc<TriangleLayout>,
}

impl<I: Index> Analysis<I> {
    pub fn new(pattern: &Pattern<I>, triangle: Triangle) -> Result<Self> {
        let (pattern, rows, cols) = (pattern.owned()?, pattern.rows(), pattern.cols());
        ensure!(rows == cols, Shape, "a {rows}x{cols} matrix is not square");
        Ok(Self { layout: Self::lay_out(&pattern, triangle)?.into(), pattern })
    }

    fn lay_out(pattern: &Pattern<I>, triangle: Triangle) -> Result<TriangleLayout> {
        let host = op::AnalyseTriangle::host::<I::Word>();
        pattern.exec().analyse_triangle(op::AnalyseTriangle { pattern: pattern.operand(), triangle, host })
    }

    /// The first row with no diagonal entry.
    pub fn find_missing(&self) -> Result<Option<usize>> {
        self.pattern.exec().steps().first_beyond(self.layout.diagonal.array(), self.pattern.nnz())
    }

    /// The first row whose diagonal entry is zero or missing.
    pub fn find_zero(&self, values: Array<'_>) -> Result<Option<usize>> {
        let mut trace = Trace::new(self.pattern.exec(), self.pattern.rows());
        let pivot = trace.source(values, values.element()).at(trace.ids(self.layout.diagonal.array()));
        trace.find(pivot.eq(pivot.like(0.0)))
    }

    /// Whether a value is not finite, or a diagonal entry is zero. None may be missing.
    pub fn has_flaw<T: Float>(&self, values: &Vector<T>) -> Result<bool> {
        let mut trace = Trace::new(self.pattern.exec(), values.len());
        let (value, at) = (Expr::<T>::new(trace.load(values.array(), T::TYPE)), Symbol::position());
        let diagonal = trace.source(self.layout.diagonal.array(), I::Word::TYPE).at(at);
        let pivot = trace.source(values.array(), T::TYPE).at(diagonal);
        let is_zero = at.lt(Symbol::scalar(self.pattern.rows() as u64)) & pivot.eq(pivot.like(0.0));
        trace.find(is_zero | (!value.is_finite()).0).map(|found| found.is_some())
    }

    /// Refuses values that a solve would divide by zero with.
    fn ensure_pivots(&self, values: Array<'_>) -> Result<()> {
        let zero = self.find_zero(values)?;
        zero.map_or(Ok(()), |row| {
            Err(error!(Singular, "the triangle is singular: the diagonal entry of row {row} is zero or missing"))
        })
    }

    /// The analysis of the transpose, which takes its values from the slots of this one.
    fn transposed(&self) -> Result<Self> {
        let (exec, word, sources) = (self.pattern.exec(), I::Word::TYPE, self.layout.sources.array());
        let (map, mut slots) = (self.pattern.transpose()?, exec.allocate(word, self.pattern.nnz())?);
        exec.steps().fill(Constant::from_bits(word, u64::MAX), slots.array_mut().into())?;
        let mut trace = Trace::new(exec, sources.len());
        let scatter = Effect::Scatter(Reduction::Min, trace.ids(sources).convert(u64::TYPE));
        trace.run(&[Output::new(scatter, Symbol::position().convert(word), slots.array_mut())])?;
        drop(trace);
        let mut layout = Self::lay_out(map.pattern(), self.layout.triangle.transposed())?;
        let entries: Buffer = exec.steps().gathered(map.positions().array(), layout.sources.array())?;
        layout.sources = exec.steps().gathered(slots.array(), entries.array())?;
        Ok(Self { pattern: map.pattern().clone(), layout: layout.into() })
    }

    fn unwritten<T: Float>(&self) -> Result<Vector<T>> {
        Vector::unwritten(self.pattern.exec(), self.layout.sources.len())
    }

    fn load<T: Float>(&self, values: Array<'_>, conjugate: bool, slots: &mut Vector<T>) -> Result<()> {
        let conjugate = conjugate && T::TYPE.is_complex();
        self.pattern.exec().steps().gather(values, self.layout.sources.array(), conjugate, slots.array_mut()?)
    }

    fn solve<T: Float>(&self, slots: &Vector<T>, b: Option<DenseView<'_, T>>, x: DenseViewMut<'_, T>) -> Result<()> {
        let (exec, size) = (self.pattern.exec(), self.pattern.rows());
        check(exec, (size, size), b.unwrap_or(x.as_dense()), x.as_dense())?;
        exec.triangular_solve(op::TriangularSolve {
            pattern: self.pattern.operand(),
            layout: &self.layout,
            values: slots.array(),
            b: b.map(|b| b.strided),
            x: x.strided,
            host: op::TriangularSolve::host::<T, I::Word>(),
        })
    }
}

impl<T: Float, I: Index> Triangular<T, I> {
    /// Analyses a triangle of a square matrix, on its executor. The other entries are ignored.
    ///
    /// A diagonal entry that is needed, but zero or missing, is an error that names the row.
    pub fn new<'a>(matrix: impl Into<CsrView<'a, T, I>>, triangle: Triangle) -> Result<Self> {
        let view = matrix.into();
        let matrix = view.resolve()?;
        let analysis = Analysis::new(&matrix.pattern, triangle)?;
        if !triangle.is_unit() {
            analysis.ensure_pivots(matrix.values)?;
        }
        Self::with_values(analysis, matrix.values, matrix.conjugate)
    }

    /// Takes the values of a matrix with the same pattern, and keeps the analysis. An error leaves the old ones.
    pub fn update<'a>(&mut self, matrix: impl Into<CsrView<'a, T, I>>) -> Result<()> {
        let view = matrix.into();
        let matrix = view.resolve()?;
        self.analysis.pattern.ensure_same(&matrix.pattern, "the matrix")?;
        if !self.analysis.layout.triangle.is_unit() {
            self.analysis.ensure_pivots(matrix.values)?;
        }
        self.load(matrix.values, matrix.conjugate)
    }

    /// The solution of `A x = b`, for one column or several. [`LinearOperator::apply_to`] writes in place.
    pub fn solve<B: Operand<Element = T> + ?Sized>(&self, b: &B) -> Result<B::Owned<T>> {
        let mut x = Dense::unwritten(self.exec(), self.shape().0, b.as_dense().cols())?;
        self.apply_to(b, &mut x).and_then(|()| B::own(x))
    }

    /// `values` are those of the whole pattern.
    pub(super) fn with_values(analysis: Analysis<I>, values: Array<'_>, conjugate: bool) -> Result<Self> {
        let mut triangular = Self { values: analysis.unwritten()?, analysis, adjoint: OnceLock::new() };
        triangular.load(values, conjugate).map(|()| triangular)
    }

    fn load(&mut self, values: Array<'_>, conjugate: bool) -> Result<()> {
        self.analysis.load(values, conjugate, &mut self.values)?;
        self.adjoint.get_mut().map_or(Ok(()), |(adjoint, slots)| adjoint.load(self.values.array(), true, slots))
    }

    fn act(&self, side: Side, b: DenseView<'_, T>, x: DenseViewMut<'_, T>) -> Result<()> {
        self.sweep(side, Some(b), x)
    }

    /// Solves with the triangle or its adjoint. Without `b`, `x` holds it.
    pub(super) fn sweep(&self, side: Side, b: Option<DenseView<'_, T>>, x: DenseViewMut<'_, T>) -> Result<()> {
        if side == Side::Plain {
            return self.analysis.solve(&self.values, b, x);
        }
        // Made outside the lock, since parallel work under one can deadlock Rayon.
        let (adjoint, slots) = match self.adjoint.get() {
            Some(known) => known,
            None => {
                let adjoint = self.analysis.transposed()?;
                let mut slots = adjoint.unwritten()?;
                adjoint.load(self.values.array(), true, &mut slots)?;
                self.adjoint.get_or_init(|| (adjoint, slots))
            }
        };
        adjoint.solve(slots, b, x)
    }
}

impl<T: Float, I: Index> LinearOperator<T> for Triangular<T, I> {
    products_by_act!();

    fn exec(&self) -> &Exec {
        self.analysis.pattern.exec()
    }

    fn shape(&self) -> (usize, usize) {
        (self.analysis.pattern.rows(), self.analysis.pattern.rows())
    }

    fn is_fixed(&self) -> bool {
        true
    }

    fn shares_columns(&self) -> bool {
        true
    }
}

impl<T: Float, I: Index> fmt::Debug for Triangular<T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Triangular<{}>({:?} of {:?})", T::TYPE, self.analysis.layout.triangle, self.analysis.pattern)
    }
}
