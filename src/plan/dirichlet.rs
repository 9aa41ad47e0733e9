//! Fixing some unknowns of a linear system.

use crate::error::ensure;
use crate::vector::IndexMap;
use crate::{Csr, Float, Index, Operand, OperandMut, Pattern, Result, Vector, expr};

/// Fixes some unknowns of `A x = b`, and keeps the pattern of `A` and any symmetry of its values.
///
/// The fixed rows and columns become those of the identity, with their zeros stored. What the
/// columns contributed moves to `b`. Applying the conditions allocates nothing.
///
/// ```
/// use sparsile::{Csr, Dirichlet};
///
/// let mut a: Csr<f64> = Csr::new(2, 2, vec![0, 2, 4], vec![0, 1, 0, 1], vec![2.0, -1.0, -1.0, 2.0])?;
/// let mut b = [0.0, 1.0];
/// Dirichlet::new(a.pattern(), vec![0])?.apply(&[5.0], &mut a, &mut b)?;
/// assert_eq!((a.values().to_vec()?, b), (vec![1.0, 0.0, 0.0, 2.0], [5.0, 6.0]));
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Dirichlet<T: Float, I: Index = i32> {
    pattern: Pattern<I>,
    map: IndexMap<I>,
    /// For each entry: whether its row or column is fixed, and whether it is on the diagonal.
    entries: (Vector<bool>, Vector<bool>),
    /// The fixed values in their places, and zeros between them.
    known: Vector<T>,
}

impl<T: Float, I: Index> Dirichlet<T, I> {
    /// Takes the unknowns to fix, whose diagonal entries the square pattern must store.
    pub fn new(pattern: &Pattern<I>, ids: impl Into<Vector<I>>) -> Result<Self> {
        let (exec, rows, ids) = (pattern.exec(), pattern.rows(), ids.into());
        ensure!(rows == pattern.cols(), Shape, "a {rows}x{} matrix is not square", pattern.cols());
        exec.ensure_reaches(ids.array(), "the list of ids")?;
        let map = IndexMap::new(rows, ids.to(exec)?)?;
        let stored = crate::Lookup::with_kinds(pattern, &[])?.contains_all(map.ids(), map.ids())?;
        if let Some(at) = stored.to_vec()?.iter().position(|&is_stored| !is_stored) {
            let id = ids.get(at)?;
            return Err(crate::error::error!(
                Invalid,
                "unknown {id} cannot be fixed: entry ({id}, {id}) is not stored"
            ));
        }
        let mut is_fixed = Vector::<bool>::zeros(exec, rows)?;
        map.scatter(&stored, &mut is_fixed)?;
        let inputs = (pattern, expr::by_row(&is_fixed), expr::by_column(&is_fixed), expr::row(), expr::column());
        let entries = expr::map(inputs, |(_, in_row, in_column, row, column)| (in_row | in_column, row.eq(column)))?;
        Ok(Self { pattern: pattern.clone(), map, entries, known: Vector::zeros(exec, rows)? })
    }

    /// Changes `a` and `b` so that the unknown `ids[i]` comes out as `values[i]`. Where an id
    /// repeats, its last value counts. `a` must be freshly assembled: the columns that move to `b` are
    /// gone after one call. For another `b` with the same matrix, see [`Self::apply_to_rhs`].
    pub fn apply(
        &mut self,
        values: &(impl Operand<Element = T> + ?Sized),
        a: &mut Csr<T, I>,
        b: &mut (impl OperandMut<Element = T> + ?Sized),
    ) -> Result<()> {
        // Unsharing the values can fail, so it comes before `b` changes.
        a.values_mut()?;
        self.apply_to_rhs(values, a, b)?;
        self.constrain(a)
    }

    /// The change to `b` alone. `a` must be the matrix as it was before any conditions.
    pub fn apply_to_rhs(
        &mut self,
        values: &(impl Operand<Element = T> + ?Sized),
        a: &Csr<T, I>,
        b: &mut (impl OperandMut<Element = T> + ?Sized),
    ) -> Result<()> {
        self.pattern.ensure_same(a.pattern(), "the matrix")?;
        self.map.check(b.as_dense().strided, values.as_dense().strided)?;
        self.map.scatter(values, &mut self.known)?;
        a.mul_add(-T::ONE, &self.known, T::ONE, b)?;
        self.map.scatter(values, b)
    }

    /// The change to the matrix alone.
    pub fn apply_to_matrix(&self, a: &mut Csr<T, I>) -> Result<()> {
        self.pattern.ensure_same(a.pattern(), "the matrix")?;
        self.constrain(a)
    }

    fn constrain(&self, a: &mut Csr<T, I>) -> Result<()> {
        let inputs = (&self.entries.0, &self.entries.1);
        expr::update(a, inputs, |value, (is_fixed, is_diagonal)| is_fixed.select(is_diagonal.convert(), value))
    }
}
