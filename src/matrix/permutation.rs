//! Permutations, plain and scaled.

use super::{Csr, CsrView, Operand, Pattern, Selection, Vector, sparse_methods};
use crate::error::{ensure, error};
use crate::executor::op::Factor;
use crate::{Element, Exec, Index, Result, Scalar};
use std::ops::RangeFull;

/// A new order for rows, columns or elements: number `i` of a result is number `ids[i]` of the input.
///
/// ```
/// use sparsile::{Csr, Permutation};
///
/// let a: Csr<f64> = Csr::new(3, 3, vec![0, 2, 3, 4], vec![0, 1, 1, 2], vec![1.0, 2.0, 3.0, 4.0])?;
/// let p = Permutation::new(vec![1, 2, 0])?;
/// let rows_only = a.permute(&p, ..)?;
/// assert_eq!(rows_only.permute(.., &p)?.diagonal()?.to_vec()?, [3.0, 4.0, 1.0]);
/// assert_eq!(rows_only.permute(&p.inverse(), ..)?.values().to_vec()?, a.values().to_vec()?);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Permutation<I: Index = i32> {
    ids: Vector<I>,
    inverse: Vector<I>,
}

impl<I: Index> Permutation<I> {
    /// Checks and takes a list that has each of `0..len` once, on any executor.
    pub fn new(ids: impl Into<Vector<I>>) -> Result<Self> {
        let ids = ids.into();
        ids.ensure_below(ids.len(), "the permutation's id")?;
        // The transpose of a permutation matrix is its inverse, and again has one entry in each row.
        let matrix = Pattern::one_in_each_row(ids.len(), &ids)?;
        let transpose = matrix.transposed()?.0;
        let inverse = transpose.column_ids();
        if transpose.same_as(&Pattern::one_in_each_row(ids.len(), &inverse)?)? {
            return Ok(Self { ids, inverse });
        }
        let offsets = transpose.offsets().to_vec()?;
        let id = offsets.windows(2).position(|ends| ends[1].to_usize() - ends[0].to_usize() > 1).unwrap_or_default();
        let (first, second) = (inverse.get(offsets[id].to_usize())?, inverse.get(offsets[id].to_usize() + 1)?);
        Err(error!(Invalid, "a permutation has each id once, but {id} is at positions {first} and {second}"))
    }

    /// The permutation of `len` things that moves none.
    pub fn identity(exec: &Exec, len: usize) -> Result<Self> {
        let ids = Vector::sequence(exec, len)?;
        Ok(Self { inverse: ids.clone(), ids })
    }

    /// The executor that holds the permutation.
    pub fn exec(&self) -> &Exec {
        self.ids.exec()
    }

    /// The number of things that it reorders.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether it reorders nothing.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// For each new place, the old one.
    pub fn ids(&self) -> &Vector<I> {
        &self.ids
    }

    /// The permutation on `exec`. Nothing is copied if `exec` can use it where it is.
    pub fn to(&self, exec: &Exec) -> Result<Self> {
        Ok(Self { ids: self.ids.to(exec)?, inverse: self.inverse.to(exec)? })
    }

    /// The permutation that undoes this one. It shares the memory, and costs nothing.
    pub fn inverse(&self) -> Self {
        Self { ids: self.inverse.clone(), inverse: self.ids.clone() }
    }

    /// The composition: what applying this permutation and then `next` does.
    pub fn then(&self, next: &Self) -> Result<Self> {
        self.ensure_fits(&next.ids, "the next permutation")?;
        Ok(Self { ids: self.ids.select_trusted(&next.ids)?, inverse: next.inverse.select_trusted(&self.inverse)? })
    }

    /// The elements of `vector` in the new order.
    pub fn apply<T: Element>(&self, vector: &(impl Operand<Element = T> + ?Sized)) -> Result<Vector<T>> {
        let vector = &vector.to_vector()?;
        self.ensure_fits(vector, "the vector")?;
        vector.select_trusted(&self.ids)
    }

    fn ensure_fits<T: Element>(&self, list: &Vector<T>, what: &str) -> Result<()> {
        ensure!(
            list.len() == self.len(),
            Shape,
            "{what} has {} elements, but the permutation has {}",
            list.len(),
            self.len()
        );
        self.exec().ensure_reaches(list.array(), what)
    }
}

/// A permutation that also scales: number `i` of a result is `factors[i]` times number `ids[i]` of
/// the input.
#[derive(Clone, Debug)]
pub struct ScaledPermutation<T: Scalar, I: Index = i32> {
    permutation: Permutation<I>,
    factors: Vector<T>,
}

impl<T: Scalar, I: Index> ScaledPermutation<T, I> {
    /// Takes a factor for each new place, from the permutation's device. For factors that are listed
    /// by old place, pass `permutation.apply(&factors)?`.
    pub fn new(permutation: Permutation<I>, factors: impl Into<Vector<T>>) -> Result<Self> {
        let factors = factors.into();
        permutation.ensure_fits(&factors, "the factor list")?;
        Ok(Self { factors: factors.to(permutation.exec())?, permutation })
    }

    /// The order alone.
    pub fn permutation(&self) -> &Permutation<I> {
        &self.permutation
    }

    /// The factor of each new place.
    pub fn factors(&self) -> &Vector<T> {
        &self.factors
    }

    /// The permutation on `exec`. Nothing is copied if `exec` can use it where it is.
    pub fn to(&self, exec: &Exec) -> Result<Self> {
        Self::new(self.permutation.to(exec)?, self.factors.to(exec)?)
    }

    /// The scaled permutation that undoes this one, up to rounding. Each factor must have a
    /// [reciprocal](Vector::reciprocal).
    pub fn inverse(&self) -> Result<Self> {
        let permutation = self.permutation.inverse();
        Ok(Self { factors: permutation.apply(&self.factors.reciprocal()?)?, permutation })
    }

    /// The composition: what applying this permutation and then `next` does, up to rounding.
    pub fn then(&self, next: &Self) -> Result<Self> {
        Self::new(self.permutation.then(&next.permutation)?, next.apply(&self.factors)?)
    }

    /// The elements of `vector` in the new order, each times its factor.
    pub fn apply(&self, vector: &(impl Operand<Element = T> + ?Sized)) -> Result<Vector<T>> {
        let mut moved = Csr::<T, I>::from_diagonal(self.permutation.apply(vector)?)?;
        moved.scale_rows(&self.factors)?;
        Ok(moved.into_arrays().2)
    }
}

/// What `permute` does to the rows or to the columns: `..` for nothing, a [`Permutation`] or a
/// [`ScaledPermutation`].
#[derive(Clone, Copy, Debug)]
pub struct Reordering<'a, T: Scalar, I: Index = i32> {
    order: Selection<'a, I>,
    factors: Option<&'a Vector<T>>,
}

impl<T: Scalar, I: Index> From<RangeFull> for Reordering<'_, T, I> {
    fn from(all: RangeFull) -> Self {
        Self { order: all.into(), factors: None }
    }
}

impl<'a, T: Scalar, I: Index> From<&'a Permutation<I>> for Reordering<'a, T, I> {
    fn from(permutation: &'a Permutation<I>) -> Self {
        Self { order: permutation.into(), factors: None }
    }
}

impl<'a, T: Scalar, I: Index> From<&'a ScaledPermutation<T, I>> for Reordering<'a, T, I> {
    fn from(scaled: &'a ScaledPermutation<T, I>) -> Self {
        Self { order: scaled.permutation().into(), factors: Some(&scaled.factors) }
    }
}

sparse_methods! {
    impl<T: Scalar> {
        /// Reorders the rows and the columns, each by a [`Reordering`]. An entry with a factor on
        /// both sides is multiplied by their product.
        ///
        /// To reorder many matrices with one pattern, keep the result of [`Pattern::select`].
        pub fn permute<'p>(
            &self,
            rows: impl Into<Reordering<'p, T, I>>,
            columns: impl Into<Reordering<'p, T, I>>,
        ) -> Result<Owned<T, I>> {
            let (view, rows, columns) = (CsrView::from(self), rows.into(), columns.into());
            let factors = view.storage().orient(rows.factors.map(Vector::array), columns.factors.map(Vector::array));
            view.with_values(view.select_stored::<T>(rows.order, columns.order)?, |mut stored, transposed| {
                if factors.0.or(factors.1).is_some() {
                    stored.rescale(factors, Factor::One, None)?;
                }
                Owned::from_storage(stored, transposed)
            })
        }
    }
}
