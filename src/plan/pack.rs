//! A matrix rearranged for many products.

use crate::executor::op::{self, PackedLayout, Product, ProductTypes};
use crate::executor::{Array, StridedMut};
use crate::matrix::{Multiply, exact, products};
use crate::{Csc, Csr, CsrView, ErrorKind, Exec, Float, Index, Operand, Pattern, Result, Strategy, Value, Vector};
use std::fmt;
use std::sync::Arc;

/// A matrix in a sliced, compressed layout that multiplies faster than CSR, with the same bits.
///
/// It holds its own copy of the values and shares the pattern. A clone shares the layout too, and
/// the values until one of the two is updated.
///
/// It multiplies a dense matrix one column at a time, so it is best for vectors.
///
/// ```
/// let mut a: sparsile::Csr<f64> = sparsile::Csr::new(1, 2, vec![0, 2], vec![0, 1], vec![1.0, 2.0])?;
/// let mut fast = a.pack()?;
/// assert_eq!(fast.mul(&[1.0, 1.0])?, [3.0]);
///
/// a.values_mut()?.copy_from(&[5.0, 6.0])?;
/// fast.update(&a)?;
/// assert_eq!(fast.mul(&[1.0, 1.0])?, [11.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone)]
pub struct Packed<T, I: Index = i32> {
    pattern: Pattern<I>,
    layout: Arc<PackedLayout>,
    values: Vector<T>,
    conjugate: bool,
    /// Of integers, found before the padding joins them.
    largest: f64,
}

impl<T: Value, I: Index> Packed<T, I> {
    fn new(matrix: &CsrView<'_, T, I>) -> Result<Self> {
        let (exec, matrix) = (matrix.exec(), matrix.resolve()?);
        let pattern = matrix.pattern.owned()?;
        let layout =
            exec.pack(op::Pack { pattern: pattern.operand(), element: T::TYPE, host: op::Pack::host::<T, I::Word>() })?;
        let values = Vector::unwritten(exec, layout.slots())?;
        let mut packed = Self { pattern, layout: layout.into(), values, conjugate: false, largest: 1.0 };
        packed.store(matrix.values, matrix.conjugate)?;
        Ok(packed)
    }

    /// Takes new values from a matrix or view with the same pattern, at the cost of a few
    /// products.
    pub fn update<'a>(&mut self, matrix: impl Into<CsrView<'a, T, I>>) -> Result<()> {
        let view = matrix.into();
        let matrix = view.resolve()?;
        self.pattern.ensure_same(&matrix.pattern, "the matrix")?;
        self.store(matrix.values, matrix.conjugate)
    }

    fn store(&mut self, values: Array<'_>, conjugate: bool) -> Result<()> {
        let largest = if T::TYPE.is_integer() { exact::largest(self.exec(), values.into())? } else { 1.0 };
        if size_of::<T>() > 0 {
            self.pattern.exec().pack_values(op::PackValues {
                pattern: self.pattern.operand(),
                layout: &self.layout,
                values,
                packed: self.values.array_mut()?,
                host: op::PackValues::host::<T, I::Word>(),
            })?;
        }
        (self.conjugate, self.largest) = (conjugate, largest);
        Ok(())
    }

    /// [`CsrView::residual`], through a copy of the values in CSR order. Returns false, having done nothing,
    /// if the layout is an outside executor's own.
    pub(crate) fn residual<X: Float>(&self, x: &Vector<X>, outputs: [&mut Vector<X>; 2]) -> Result<bool> {
        let (exec, pattern) = (self.exec(), self.pattern.operand());
        let mut values = Vector::<T>::unwritten(exec, pattern.nnz())?;
        if size_of::<T>() > 0 {
            let (layout, packed, host) = (&self.layout, self.values.array(), op::UnpackValues::host::<T, I::Word>());
            match exec.unpack_values(op::UnpackValues { pattern, layout, packed, values: values.array_mut()?, host }) {
                Err(cause) if cause.kind() == ErrorKind::WrongDevice => return Ok(false),
                outcome => outcome?,
            }
        }
        self.pattern.residual::<T, X>((1, values.array(), self.conjugate), x, outputs).map(|()| true)
    }

    /// The executor that holds the matrix.
    pub fn exec(&self) -> &Exec {
        self.pattern.exec()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.pattern.rows()
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.pattern.cols()
    }

    /// The pattern that was packed.
    pub fn pattern(&self) -> &Pattern<I> {
        &self.pattern
    }

    products!(T, |packed| packed);
}

impl<T: Value, I: Index> Multiply for Packed<T, I> {
    type Value = T;
    type Index = I;

    fn frame(&self) -> (&Exec, usize, usize) {
        (self.exec(), self.rows(), self.cols())
    }

    fn largest(&self) -> Result<f64> {
        Ok(self.largest)
    }

    fn run<K: ProductTypes, X: Operand + ?Sized>(
        &self,
        product: Product<'_>,
        strategy: Strategy,
        y: StridedMut<'_>,
    ) -> Result<()> {
        strategy.refuse_vendor()?;
        self.for_columns::<K, X>(product, y, |product, y| {
            self.exec().packed_spmv(op::PackedSpmv {
                pattern: self.pattern.operand(),
                layout: &self.layout,
                packed: self.values.array(),
                product: Product { conjugate: self.conjugate, ..product },
                y,
                host: op::PackedSpmv::host::<K>(),
            })
        })
    }
}

impl<T: Value, I: Index> fmt::Debug for Packed<T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Packed<{}>({:?})", T::TYPE, self.pattern)
    }
}

impl<T: Value, I: Index> CsrView<'_, T, I> {
    /// Rearranges the matrix, on its executor, for many products.
    pub fn pack(&self) -> Result<Packed<T, I>> {
        Packed::new(self)
    }
}

impl<T: Value, I: Index> Csr<T, I> {
    /// Rearranges the matrix, on its executor, for many products.
    pub fn pack(&self) -> Result<Packed<T, I>> {
        self.view().pack()
    }
}

impl<T: Value, I: Index> Csc<T, I> {
    /// Rearranges the matrix, on its executor, for many products.
    pub fn pack(&self) -> Result<Packed<T, I>> {
        self.view().pack()
    }
}

impl<I: Index> Pattern<I> {
    /// Rearranges the pattern, on its executor, for many products.
    pub fn pack(&self) -> Result<Packed<(), I>> {
        self.view().pack()
    }
}
