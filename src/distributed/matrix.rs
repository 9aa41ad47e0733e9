//! The distributed matrix and its products.

use super::Distribution;
use super::build::Refill;
use super::distribution::fits_a_rank;
use super::halo::{Buffers, Halo};
use crate::error::ensure;
use crate::solve::packing::Packing;
use crate::solve::{Collective, Jacobi, LinearOperator, Sealed, Stored};
use crate::vector::IndexMap;
use crate::{
    Csr, Dense, DenseView, DenseViewMut, Exec, Float, MulOptions, Operand, OperandMut, Packed, Result, Strategy, Vector,
};
use std::fmt;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A sparse matrix whose rows are spread over ranks. Global ids have 64 bits, and local ones 32.
///
/// A rank multiplies its interior rows, which read only its own part of `x`, while it exchanges with
/// its neighbours what the other rows read. Solvers take it as any other [`LinearOperator`].
///
/// ```no_run
/// use sparsile::distributed::{Matrix, Ranks, Split};
///
/// Ranks::run("rayon", |ranks| {
///     // Each rank gives one entry of the diagonal.
///     let (n, at) = (ranks.size(), [ranks.rank()]);
///     let a = Matrix::from_triplets(ranks, (n, n), &at, &at, &[2.0], &Split::new())?;
///     let (x, mut y) = (a.column_distribution().filled(1.0)?, a.row_distribution().filled(0.0)?);
///     a.mul_into(&x, &mut y)
/// })?;
/// # Ok::<(), sparsile::Error>(())
/// ```
pub struct Matrix<T> {
    rows: Distribution,
    cols: Distribution,
    nnz: usize,
    /// All of this rank's rows, the boundary ones left empty, by its own columns.
    interior: Block<T>,
    /// The boundary rows, by the halo's columns.
    boundary: Block<T>,
    boundary_rows: IndexMap,
    /// Where the boundary rows' entries are among all of this rank's.
    boundary_entries: Vec<Range<usize>>,
    halo: Halo,
    refill: Option<Refill>,
    strategy: Strategy,
    /// For products with one vector, and with the last dense matrix.
    work: Mutex<(Work<T>, Option<Work<T>>)>,
}

struct Block<T> {
    csr: Csr<T>,
    packed: Option<Packed<T>>,
}

struct Work<T> {
    buffers: Buffers<T>,
    boundary_sums: Dense<T>,
}

impl<T: Float> Work<T> {
    fn new(halo: &Halo, boundary: &Csr<T>, width: usize) -> Result<Self> {
        let exec = boundary.exec();
        Ok(Self { buffers: halo.buffers(exec, width)?, boundary_sums: Dense::zeros(exec, boundary.rows(), width)? })
    }
}

/// A rank's rows, sorted into the two kinds.
struct Sorted<T> {
    blocks: [Csr<T>; 2],
    boundary_rows: IndexMap,
    boundary_entries: Vec<Range<usize>>,
    halo_columns: Vec<usize>,
}

impl<T: Float> Sorted<T> {
    fn new(own: &Csr<T, i64>, own_columns: Range<usize>, exec: &Exec) -> Result<Self> {
        let (offsets, columns) = own.pattern().as_slices()?;
        fits_a_rank(columns.len(), "entries")?;
        let (mut interior_offsets, mut boundary_offsets) = (Vec::with_capacity(offsets.len()), vec![0]);
        let (mut boundary_rows, mut boundary_entries, mut moved) = (Vec::new(), Vec::new(), 0);
        interior_offsets.push(0);
        for (row, ends) in offsets.windows(2).enumerate() {
            let entries = ends[0] as usize..ends[1] as usize;
            let outermost = columns[entries.clone()].first().into_iter().chain(columns[entries.clone()].last());
            if !outermost.into_iter().all(|&col| own_columns.contains(&(col as usize))) {
                moved += entries.len() as i32;
                boundary_offsets.push(moved);
                boundary_rows.push(row as i32);
                boundary_entries.push(entries);
            }
            interior_offsets.push(ends[1] as i32 - moved);
        }
        let [inner, outer] = separate(columns, &boundary_entries, |col| col as usize);
        let mut halo_columns = outer.clone();
        halo_columns.sort_unstable();
        halo_columns.dedup();
        let inner = Vector::from_iter({ inner }.into_iter().map(|col| (col - own_columns.start) as i32));
        let outer = Vector::from_iter(outer.iter().map(|col| halo_columns.partition_point(|known| known < col) as i32));
        let [inner_values, outer_values] = separate(own.values().as_slice()?, &boundary_entries, |value| value);
        let blocks = [
            Csr::new(own.rows(), own_columns.len(), interior_offsets, inner, inner_values)?.to(exec)?,
            Csr::new(boundary_rows.len(), halo_columns.len(), boundary_offsets, outer, outer_values)?.to(exec)?,
        ];
        let boundary_rows = IndexMap::new(own.rows(), Vector::from(boundary_rows).to(exec)?)?;
        Ok(Self { blocks, boundary_rows, boundary_entries, halo_columns })
    }
}

/// The items outside the ascending `ranges`, and those inside them.
fn separate<A: Copy, B>(items: &[A], ranges: &[Range<usize>], convert: impl Fn(A) -> B) -> [Vec<B>; 2] {
    let count: usize = ranges.iter().map(Range::len).sum();
    let (mut outside, mut inside, mut done) = (Vec::with_capacity(items.len() - count), Vec::with_capacity(count), 0);
    for range in ranges.iter().cloned().chain(std::iter::once(items.len()..items.len())) {
        outside.extend(items[done..range.start].iter().copied().map(&convert));
        done = range.end;
        inside.extend(items[range].iter().copied().map(&convert));
    }
    [outside, inside]
}

impl<T: Float> Matrix<T> {
    /// Takes this rank's rows on the host, with global, renumbered columns.
    pub(super) fn new(
        (rows, cols): (Distribution, Distribution),
        own: &Csr<T, i64>,
        refill: Option<Refill>,
    ) -> Result<Self> {
        let ranks = rows.ranks();
        ranks.ensure_same(T::TYPE, "the type of the values")?;
        let Sorted { blocks, boundary_rows, boundary_entries, halo_columns } =
            ranks.agree(Sorted::new(own, cols.range(), ranks.exec()))?;
        let (halo, [interior, boundary]) =
            (Halo::new(&cols, halo_columns)?, blocks.map(|csr| Block { csr, packed: None }));
        let work = Mutex::new((ranks.agree(Work::new(&halo, &boundary.csr, 1))?, None));
        let (nnz, strategy) = (ranks.sum_each(&[own.nnz()])?[0], Strategy::Automatic);
        Ok(Self { rows, cols, nnz, interior, boundary, boundary_rows, boundary_entries, halo, refill, strategy, work })
    }

    pub(super) fn without_refill(self) -> Self {
        Self { refill: None, ..self }
    }

    /// The number of rows on all ranks together.
    pub fn rows(&self) -> usize {
        self.rows.total()
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols.total()
    }

    /// Where the rows are, and so the elements of `A x`.
    pub fn row_distribution(&self) -> &Distribution {
        &self.rows
    }

    /// Where the elements of `x` are. For a square matrix this is [`Self::row_distribution`].
    pub fn column_distribution(&self) -> &Distribution {
        &self.cols
    }

    /// The entries on all ranks together.
    pub fn nnz(&self) -> usize {
        self.nnz
    }

    /// The ranks that this one hears from in a product, and how many elements of `x` each sends.
    pub fn neighbours(&self) -> Vec<(usize, usize)> {
        self.halo.neighbours(self.rows.ranks().rank())
    }

    /// Sets how this rank shares out the work of products, unless the matrix is packed.
    pub fn set_strategy(&mut self, strategy: Strategy) {
        self.strategy = strategy;
    }

    /// [Packs](Csr::pack) each rank's rows, for many products with vectors.
    pub fn pack(&mut self) -> Result<()> {
        let packed = self.interior.csr.pack().and_then(|interior| Ok((interior, self.boundary.csr.pack()?)));
        let (interior, boundary) = self.rows.ranks().agree(packed)?;
        (self.interior.packed, self.boundary.packed) = (Some(interior), Some(boundary));
        Ok(())
    }

    /// Takes new values, and keeps all set-up.
    ///
    /// After `from_triplets` or `from_rows`, a rank gives one for each value that it gave then.
    /// Otherwise it gives one for each entry of [`Self::own_rows`].
    pub fn update(&mut self, values: &[T]) -> Result<()> {
        let ranks = self.rows.ranks();
        let count = self.refill.as_ref().map_or(self.interior.csr.nnz() + self.boundary.csr.nnz(), Refill::len);
        let check = || {
            ensure!(values.len() == count, Shape, "there are {} values for {count}", values.len());
            Ok(())
        };
        ranks.agree(check())?;
        let own = self.refill.as_ref().map(|refill| refill.assemble(ranks, values)).transpose()?;
        let values = own.as_ref().map_or(Ok(values), |own| own.values().as_slice())?;
        let mut blocks = [&mut self.interior, &mut self.boundary].into_iter().zip(separate(
            values,
            &self.boundary_entries,
            |value| value,
        ));
        ranks.agree(blocks.try_for_each(|(Block { csr, packed }, values)| {
            csr.values_mut()?.copy_from(&values)?;
            packed.as_mut().map_or(Ok(()), |packed| packed.update(&*csr))
        }))
    }

    /// A copy on the host of this rank's rows, with global columns. An assignment renumbers both.
    pub fn own_rows(&self) -> Result<Csr<T, i64>> {
        self.rows.ranks().agree(self.merged(self.cols.total(), |_, col| Some(col)))
    }

    /// The [Jacobi](Jacobi::with_blocks) preconditioner of the whole matrix, with blocks of `size` rows.
    ///
    /// No block may lie across two ranks: see [`Split::multiple_of`](super::Split::multiple_of).
    pub fn jacobi(&self, size: usize) -> Result<Jacobi<T>> {
        self.rows.ranks().agree(Jacobi::with_blocks(&self.diagonal_blocks(size)?, size))
    }

    /// This rank's blocks of `size` rows along the diagonal, on its executor.
    pub(super) fn diagonal_blocks(&self, size: usize) -> Result<Csr<T>> {
        let (ranks, range, total) = (self.rows.ranks(), self.rows.range(), self.rows.total());
        ranks.ensure_same(size, "the size of a block")?;
        ensure!(total == self.cols.total(), Shape, "a {total}x{} matrix is not square", self.cols.total());
        ensure!(size > 0, Invalid, "a block needs at least one row");
        let fits = self.rows.cuts().iter().all(|&cut| cut == total || cut.is_multiple_of(size));
        ensure!(fits, Invalid, "a block of {size} rows would lie across two ranks; split at multiples of {size}");
        let blocks = self.merged::<i32>(range.len(), |row, col| {
            col.checked_sub(range.start).filter(|&col| col / size == row / size && col < range.len())
        });
        ranks.agree(blocks.and_then(|blocks| blocks.to(ranks.exec())))
    }

    /// This rank's rows on the host, with the entries that `place` gives a column for.
    fn merged<I: crate::Index>(&self, cols: usize, place: impl Fn(usize, usize) -> Option<usize>) -> Result<Csr<T, I>> {
        let (interior, boundary) = (self.interior.csr.to(&Exec::default())?, self.boundary.csr.to(&Exec::default())?);
        let (boundary_rows, first) = (self.boundary_rows.ids().to_vec()?, self.cols.range().start);
        let (mut offsets, mut columns, mut values, mut passed) = (vec![I::from_usize(0)], Vec::new(), Vec::new(), 0);
        for row in 0..interior.rows() {
            let is_boundary = boundary_rows.get(passed) == Some(&(row as i32));
            let (block, at) = if is_boundary { (&boundary, passed) } else { (&interior, row) };
            let ((ends, local), stored) = (block.pattern().as_slices()?, block.values().as_slice()?);
            for entry in ends[at] as usize..ends[at + 1] as usize {
                let col = local[entry] as usize;
                if let Some(col) = place(row, if is_boundary { self.halo.columns[col] } else { first + col }) {
                    columns.push(I::from_usize(col));
                    values.push(stored[entry]);
                }
            }
            offsets.push(I::from_usize(columns.len()));
            passed += usize::from(is_boundary);
        }
        Csr::new(interior.rows(), cols, offsets, columns, values)
    }

    /// `y = A x`, for each rank's part of a vector, or its rows of a dense matrix.
    ///
    /// The ranks agree that all is well before and after. [`LinearOperator::apply`] does not, and so
    /// waits for neighbours only; it is what solvers call.
    pub fn mul_into<X, Y>(&self, x: &X, y: &mut Y) -> Result<()>
    where
        X: Operand<Element = T> + ?Sized,
        Y: OperandMut<Element = T> + ?Sized,
    {
        let (ranks, x, mut work) = (self.rows.ranks(), x.as_dense(), self.work());
        let (for_vector, for_dense) = &mut *work;
        let y = ranks.agree(y.as_dense_mut().and_then(|y| self.check(x, y.as_dense()).map(|()| y)))?;
        ranks.ensure_same(x.cols(), "the number of dense columns")?;
        // Callers with vectors need not compile the kernels for several columns.
        if const { X::IS_VECTOR } || x.cols() == 1 {
            return ranks.agree(self.multiply(Ok(x), y, for_vector, &|block, x, y| self.times_vector(block, x, y)));
        }
        let kept = for_dense.take().filter(|work| work.boundary_sums.cols() == x.cols());
        let work = for_dense
            .insert(ranks.agree(kept.map_or_else(|| Work::new(&self.halo, &self.boundary.csr, x.cols()), Ok))?);
        ranks.agree(self.multiply(Ok(x), y, work, &|block, x, mut y| {
            block.csr.mul_with(&x, &mut y, &MulOptions::new().strategy(self.strategy))
        }))
    }

    /// `y = alpha A x + beta y` for a packed matrix and vectors that fit it, with `beta` zero or one.
    pub(super) fn mul_add(&self, alpha: T, x: &Vector<T>, beta: T, y: &mut Vector<T>) -> Result<()> {
        let Work { buffers, boundary_sums } = &mut self.work().0;
        let [interior, boundary] =
            [&self.interior, &self.boundary].map(|block| block.packed.as_ref().expect("it is packed"));
        let mut sums = boundary_sums.view_mut()?.column(0)?;
        self.halo.exchange(self.rows.ranks(), Ok(x.as_dense()), buffers, || {
            self.boundary_rows.gather(y, &mut sums)?;
            interior.mul_add(alpha, x, beta, y)
        })?;
        boundary.mul_add(alpha, buffers.incoming.elements(), beta, &mut sums)?;
        self.boundary_rows.scatter(&sums, y)
    }

    fn work(&self) -> MutexGuard<'_, (Work<T>, Option<Work<T>>)> {
        self.work.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn check(&self, x: DenseView<'_, T>, y: DenseView<'_, T>) -> Result<()> {
        ensure!(x.cols() == y.cols(), Shape, "the input has {} columns, but the output {}", x.cols(), y.cols());
        self.cols.check(x, "the input").and(self.rows.check(y, "the output"))
    }

    fn times_vector(&self, block: &Block<T>, x: DenseView<'_, T>, y: DenseViewMut<'_, T>) -> Result<()> {
        let (x, mut y) = (x.column(0)?, y.column(0)?);
        match &block.packed {
            Some(packed) => packed.mul_into(&x, &mut y),
            None => block.csr.mul_with(&x, &mut y, &MulOptions::new().strategy(self.strategy)),
        }
    }

    fn multiply(
        &self,
        x: Result<DenseView<'_, T>>,
        mut y: DenseViewMut<'_, T>,
        work: &mut Work<T>,
        times: &Times<'_, T>,
    ) -> Result<()> {
        self.rows.announce();
        let own = x.as_ref().ok().copied();
        let interior = || own.map_or(Ok(()), |x| times(&self.interior, x, y.reborrow()));
        self.halo.exchange(self.rows.ranks(), x, &mut work.buffers, interior)?;
        times(&self.boundary, work.buffers.incoming.view(), work.boundary_sums.view_mut()?)?;
        self.boundary_rows.scatter(&work.boundary_sums, &mut y)
    }
}

type Times<'a, T> = dyn Fn(&Block<T>, DenseView<'_, T>, DenseViewMut<'_, T>) -> Result<()> + 'a;

impl<T: Float> LinearOperator<T> for Matrix<T> {
    fn exec(&self) -> &Exec {
        self.rows.ranks().exec()
    }

    fn shape(&self) -> (usize, usize) {
        (self.rows.range().len(), self.cols.range().len())
    }

    /// A rank with unfit vectors gets an error, and its neighbours get NaNs.
    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        let x = self.check(x.as_dense(), y.as_dense()).map(|()| x.as_dense());
        self.multiply(x, y.as_dense_mut()?, &mut self.work().0, &|block, x, y| self.times_vector(block, x, y))
    }

    fn apply_dense(&self, x: DenseView<'_, T>, mut y: DenseViewMut<'_, T>) -> Result<()> {
        if x.cols() != 1 {
            return self.mul_into(&x, &mut y);
        }
        let x = self.check(x, y.as_dense()).map(|()| x);
        self.multiply(x, y, &mut self.work().0, &|block, x, y| self.times_vector(block, x, y))
    }

    fn is_fixed(&self) -> bool {
        true
    }

    fn shares_columns(&self) -> bool {
        true
    }

    fn as_stored(&self) -> Option<&dyn Stored<T>> {
        Some(self)
    }

    fn collective(&self) -> Option<&dyn Collective<T>> {
        Some(&self.rows)
    }

    /// Each rank decides for its own interior rows, since the bits are the same.
    fn apply_or_pack(&self, x: &Vector<T>, y: &mut Vector<T>, packing: &mut Packing) -> Result<()> {
        if self.strategy != Strategy::default() || self.interior.packed.is_some() {
            return self.apply(x, y);
        }
        // After an error the neighbours still get their messages.
        let (copy, fits) = match packing.copy_of(&self.interior.csr.view()) {
            Ok(copy) => (copy, self.check(x.as_dense(), y.as_dense())),
            Err(cause) => (None, Err(cause)),
        };
        self.multiply(fits.map(|()| x.as_dense()), y.as_dense_mut()?, &mut self.work().0, &|block, x, y| match copy
            .filter(|_| std::ptr::eq(block, &self.interior))
        {
            Some(copy) => copy.mul_into(&x.column(0)?, &mut y.column(0)?),
            None => self.times_vector(block, x, y),
        })
    }
}

impl<T> Sealed for Matrix<T> {}

impl<T: Float> Stored<T> for Matrix<T> {
    fn residual(&self, x: &Vector<T>, r: &mut Vector<T>, scales: &mut Vector<T>) -> Result<bool> {
        let (buffers, own) =
            (&mut self.work().0.buffers, self.check(x.as_dense(), r.as_dense()).map(|()| x.as_dense()));
        self.halo.exchange(self.rows.ranks(), own, buffers, || Ok(()))?;
        let zeros = || Vector::zeros(self.rows.ranks().exec(), self.boundary.csr.rows());
        let (mut outer_r, mut outer_scales) = (zeros()?, zeros()?);
        self.boundary_rows.gather(r, &mut outer_r)?;
        self.interior.csr.residual(x, r, scales)?;
        self.boundary.csr.residual(buffers.incoming.elements(), &mut outer_r, &mut outer_scales)?;
        self.boundary_rows.scatter(&outer_r, r)?;
        self.boundary_rows.scatter(&outer_scales, scales).map(|()| true)
    }
}

impl<T: Float> fmt::Debug for Matrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rows, cols, ranks) = (self.rows.total(), self.cols.total(), self.rows.ranks().size());
        write!(f, "Matrix<{}>({rows}x{cols}, {} entries, on {ranks} ranks)", T::TYPE, self.nnz)
    }
}
