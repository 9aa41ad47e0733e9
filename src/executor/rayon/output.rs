//! From row sums to `y = alpha sum + beta y`, so that kernels only have to sum.

use crate::executor::op::{Factor, Product, ProductTypes};
use crate::executor::{HostDenseMut, StridedMut};
use crate::semiring::Semiring;
use crate::{Element, ElementType, Result, Scalar};
use half::slice::HalfFloatSliceExt;
use std::ops::Range;
use std::slice;

/// The output of a product, which tasks share.
pub(super) struct Output<'a, K: ProductTypes> {
    y: HostDenseMut<'a, K::Y>,
    alpha: Factor<K::C>,
    beta: Factor<K::C>,
    /// A flag for each row, and the flag of those to compute.
    mask: Option<(&'a [bool], bool)>,
    /// Whether `y` is just the sums, row after row.
    is_direct: bool,
}

impl<'a, K: ProductTypes> Output<'a, K> {
    #[inline]
    pub fn new(product: &Product<'a>, y: StridedMut<'a>) -> Result<Self> {
        let (y, alpha, beta) = (y.host()?, product.alpha.typed()?, product.beta.typed()?);
        let mask = match product.mask {
            Some(mask) => Some((mask.flags.host()?, mask.wanted)),
            None => None,
        };
        let is_plain = matches!((alpha, beta, mask), (Factor::One, Factor::Zero, None));
        let is_direct = is_plain && K::Y::TYPE == K::C::TYPE && y.layout().is_row_major();
        Ok(Self { y, alpha, beta, mask, is_direct })
    }

    #[inline(always)]
    pub fn is_masked(&self) -> bool {
        self.mask.is_some()
    }

    /// Whether sums for these columns are written straight to `y`.
    #[inline(always)]
    pub fn is_direct(&self, cols: &Range<usize>) -> bool {
        self.is_direct && cols.len() == self.y.layout().cols
    }

    /// For prefetching.
    #[inline(always)]
    pub fn pointer(&self, row: usize) -> *const K::Y {
        self.y.pointer(row, 0)
    }

    /// Whether the mask lets `row` be computed.
    #[inline(always)]
    pub fn wants(&self, row: usize) -> bool {
        self.mask.is_none_or(|(flags, wanted)| flags[row] == wanted)
    }

    /// Has `sum` write a block's sums, row after row, and finishes that block of `y`. Rows that are
    /// not wanted may be left out. `tile` is scratch space, which the block must fit in.
    ///
    /// # Safety
    /// The block must lie inside `y`, and nobody else may be using it.
    #[inline(always)]
    pub unsafe fn write<const N: usize>(
        &self,
        (rows, cols): (Range<usize>, Range<usize>),
        tile: &mut Option<[K::C; N]>,
        sum: impl FnOnce(&mut [K::C]),
    ) {
        let (len, is_direct) = (rows.len() * cols.len(), self.is_direct(&cols));
        let sums = if is_direct {
            // SAFETY: `y` holds `K::C`, and these whole rows follow each other and are the caller's.
            unsafe { slice::from_raw_parts_mut(self.y.pointer(rows.start, 0).cast(), len) }
        } else {
            &mut tile.get_or_insert_with(|| [K::S::ZERO; N])[..len]
        };
        sum(sums);
        if !is_direct {
            // SAFETY: the caller vouches for the block.
            unsafe { self.store(rows, cols, sums) };
        }
    }

    /// Finishes a block of `y` from its sums.
    ///
    /// # Safety
    /// As for [`Self::write`].
    #[inline(never)]
    pub unsafe fn store(&self, rows: Range<usize>, cols: Range<usize>, sums: &[K::C]) {
        let (layout, width) = (self.y.layout(), cols.len());
        // SAFETY: each use below names elements of the block that follow each other.
        let line = |row, col, len| unsafe { slice::from_raw_parts_mut(self.y.pointer(row, col), len) };
        if !self.is_masked() && layout.is_row_major() && width == layout.cols {
            self.store_line(line(rows.start, 0, rows.len() * width), sums);
        } else if layout.col_stride == 1 && width > 1 {
            for (row, sums) in rows.zip(sums.chunks(width)).filter(|&(row, _)| self.wants(row)) {
                self.store_line(line(row, cols.start, width), sums);
            }
        } else {
            for (at, col) in cols.enumerate() {
                for (row, &sum) in rows.clone().zip(sums[at..].iter().step_by(width)) {
                    if self.wants(row) {
                        blend::<K::C, K::S, K::Y>(self.alpha, sum, self.beta, &mut line(row, col, 1)[0]);
                    }
                }
            }
        }
    }

    #[inline(never)]
    fn store_line(&self, y: &mut [K::Y], sums: &[K::C]) {
        let (alpha, beta) = (self.alpha, self.beta);
        if const { matches!((K::Y::TYPE, K::C::TYPE), (ElementType::F16, ElementType::F32)) }
            && matches!((alpha, beta), (Factor::One, Factor::Zero))
        {
            // SAFETY: the tags say that these are the very types.
            let (y, sums) = unsafe { (&mut *(y as *mut _ as *mut [half::f16]), &*(sums as *const _ as *const [f32])) };
            return y.convert_from_f32_slice(sums);
        }
        y.iter_mut().zip(sums).for_each(|(y, &sum)| blend::<K::C, K::S, K::Y>(alpha, sum, beta, y));
    }
}

#[inline(always)]
pub(super) fn blend<C: Scalar, S: Semiring<C>, Y: Scalar>(alpha: Factor<C>, sum: C, beta: Factor<C>, y: &mut Y) {
    let new = if let Factor::Other(alpha) = alpha { S::mul(alpha, sum) } else { sum };
    *y = match beta {
        Factor::Zero => new,
        Factor::One => S::add(new, y.convert()),
        Factor::Other(beta) => S::add(new, S::mul(beta, y.convert())),
    }
    .convert();
}
