//! Block CSR: a sparse matrix whose entries are dense squares of one size.

use super::{Csr, CsrView, Multiply, Operand, Pattern, Vector, VectorViewMut, products, sparse_methods};
use crate::error::ensure;
use crate::executor::StridedMut;
use crate::executor::op::{self, BlocksRef, Capacity, Product, ProductTypes};
use crate::index::ensure_fits;
use crate::{Exec, Index, Result, Scalar, Strategy};
use std::fmt;

/// A [`Pattern`] with a dense square block for each entry. A block's values lie row after row.
///
/// Its products have the bits of those of [`to_csr`](Self::to_csr), and read fewer indices.
///
/// A dense operand is multiplied one column at a time. On a GPU each block size compiles a kernel of its own, and one
/// team of 32 sums each row of more than 1,024 terms, so CSR is better for a matrix with a few enormous rows.
///
/// ```
/// let a: sparsile::Csr<f64> = sparsile::Csr::new(2, 4, vec![0, 1, 2], vec![2, 3], vec![5.0, 7.0])?;
/// let blocks = a.to_block_csr(2)?;
/// assert_eq!(blocks.values().to_vec()?, [5.0, 0.0, 0.0, 7.0]);
/// assert_eq!(blocks.mul(&[0.0, 0.0, 1.0, 2.0])?, [5.0, 14.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone)]
pub struct BlockCsr<T, I = i32> {
    pattern: Pattern<I>,
    size: usize,
    values: Vector<T>,
}

impl<T: Scalar, I: Index> BlockCsr<T, I> {
    /// Shares a pattern with an entry for each block, and takes `block_size` squared values for each
    /// from the same device. The whole matrix must fit the index type.
    pub fn new(pattern: &Pattern<I>, block_size: usize, values: impl Into<Vector<T>>) -> Result<Self> {
        let (values, size) = (values.into(), block_size);
        ensure!(size > 0, Invalid, "a block must have at least one row");
        Pattern::<I>::ensure_shape_fits(pattern.rows().saturating_mul(size), pattern.cols().saturating_mul(size))?;
        let elements = ensure_fits::<I>(pattern.nnz().saturating_mul(size).saturating_mul(size) as u64, "entries")?;
        ensure!(
            values.len() == elements,
            Shape,
            "there are {} values for {} blocks of {size}x{size}",
            values.len(),
            pattern.nnz()
        );
        pattern.exec().ensure_reaches(values.array(), "the value array")?;
        Ok(Self { pattern: pattern.clone(), size, values: values.to(pattern.exec())? })
    }

    fn from_view(matrix: &CsrView<'_, T, I>, size: usize) -> Result<Self> {
        let (exec, rows, cols) = (matrix.exec(), matrix.rows(), matrix.cols());
        ensure!(size > 0, Invalid, "a block must have at least one row");
        ensure!(
            rows % size == 0 && cols % size == 0,
            Shape,
            "blocks of {size}x{size} do not divide a {rows}x{cols} matrix"
        );
        let (matrix, capacity, host) =
            (matrix.resolve()?, Capacity::of::<T, I>(exec.device()), op::CsrToBlocks::host::<I::Word>());
        let moved = exec.csr_to_blocks(op::CsrToBlocks { pattern: matrix.pattern.operand(), size, capacity, host })?;
        let mut values = Vector::unwritten(exec, moved.positions.len())?;
        Vector::<I>::from_buffer(exec, moved.positions).gather::<T>(
            matrix.values,
            matrix.conjugate,
            values.array_mut()?,
        )?;
        Ok(Self { pattern: Pattern::from_structure(exec, cols / size, moved.structure), size, values })
    }

    /// The executor that holds the matrix.
    pub fn exec(&self) -> &Exec {
        self.pattern.exec()
    }

    /// The number of rows of the whole matrix.
    pub fn rows(&self) -> usize {
        self.pattern.rows() * self.size
    }

    /// The number of columns of the whole matrix.
    pub fn cols(&self) -> usize {
        self.pattern.cols() * self.size
    }

    /// The rows, and the columns, of one block.
    pub fn block_size(&self) -> usize {
        self.size
    }

    /// Where the blocks are.
    pub fn pattern(&self) -> &Pattern<I> {
        &self.pattern
    }

    /// The values, block after block.
    pub fn values(&self) -> &Vector<T> {
        &self.values
    }

    /// The values, for writing.
    pub fn values_mut(&mut self) -> Result<VectorViewMut<'_, T>> {
        self.values.view_mut()
    }

    /// The matrix on `exec`. Nothing is copied if `exec` can use it where it is.
    pub fn to(&self, exec: &Exec) -> Result<Self> {
        Ok(Self { pattern: self.pattern.to(exec)?, size: self.size, values: self.values.to(exec)? })
    }

    /// The matrix with an entry for each element of each block. [`Csr::prune`] drops the zeros.
    pub fn to_csr(&self) -> Result<Csr<T, I>> {
        let exec = self.exec();
        let moved =
            exec.blocks_to_csr(op::BlocksToCsr { blocks: self.operand(), host: op::BlocksToCsr::host::<I::Word>() })?;
        let values = self.values.select_trusted(&Vector::<I>::from_buffer(exec, moved.positions))?;
        Csr::from_pattern(&Pattern::from_structure(exec, self.cols(), moved.structure), values)
    }

    fn operand(&self) -> BlocksRef<'_> {
        BlocksRef { pattern: self.pattern.operand(), size: self.size }
    }

    products!(T, |blocks| blocks);
}

impl<T: Scalar, I: Index> Multiply for BlockCsr<T, I> {
    type Value = T;
    type Index = I;

    fn frame(&self) -> (&Exec, usize, usize) {
        (self.exec(), self.rows(), self.cols())
    }

    fn largest(&self) -> Result<f64> {
        super::exact::largest(self.exec(), self.values.array().into())
    }

    fn run<K: ProductTypes, X: Operand + ?Sized>(
        &self,
        product: Product<'_>,
        strategy: Strategy,
        y: StridedMut<'_>,
    ) -> Result<()> {
        ensure!(strategy != Strategy::Vendor, Unsupported, "the vendor strategy takes CSR, not block CSR");
        self.for_columns::<K, X>(product, y, |product, y| {
            self.exec().block_spmv(op::BlockSpmv {
                blocks: self.operand(),
                values: self.values.array(),
                product,
                y,
                host: op::BlockSpmv::host::<K>(),
            })
        })
    }
}

sparse_methods! {
    impl<T: Scalar> {
        /// The square blocks that hold an entry, filled up with zeros. `block_size` must divide the
        /// rows and the columns.
        pub fn to_block_csr(&self, block_size: usize) -> Result<BlockCsr<T, I>> {
            BlockCsr::from_view(&CsrView::from(self), block_size)
        }
    }
}

impl<T: Scalar, I: Index> fmt::Debug for BlockCsr<T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BlockCsr<{0}>({1}x{1} blocks in {2:?})", T::TYPE, self.size, self.pattern)
    }
}
