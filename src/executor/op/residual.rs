//! A residual that cancellation cannot falsify.

use super::{HostPattern, PatternRef};
use crate::executor::{Array, ArrayMut};
use crate::index::Word;
use crate::{Element, ElementType, Float, Value};

descriptor! {
    /// `r -= A x`, summed in twice the precision of the wider type, and `scales[i] = 1 / |A[i]|`, or 0 for
    /// a row of zeros. Each `r[i]` is then moved away from zero by a bound on the error of its sum.
    Residual -> ();
    reads {
        /// An entry for each block.
        pattern: PatternRef<'a>,
        /// The rows of a block: 1 for CSR.
        size: usize,
        /// `A`'s values, block after block.
        values: Array<'a>,
        /// Whether to conjugate them.
        conjugate: bool,
        /// An element for each column.
        x: Array<'a>,
    }
    writes {
        /// An element for each row.
        r: ArrayMut,
        /// Likewise.
        scales: ArrayMut,
    }
}

impl Residual<'_> {
    pub(crate) const fn is_double(matrix: ElementType, vectors: ElementType) -> bool {
        matches!(matrix.real(), ElementType::F64) || matches!(vectors.real(), ElementType::F64)
    }
}

/// What [`Residual`] reads, on the host.
#[derive(Clone, Copy)]
pub(crate) struct ResidualRows<'a, A, T, W> {
    pub pattern: HostPattern<'a, W>,
    size: usize,
    values: &'a [A],
    conjugate: bool,
    x: &'a [T],
}

impl<'a, A: Value, T: Float, W: Word> ResidualRows<'a, A, T, W> {
    pub fn new(op: &Residual<'a>) -> crate::Result<Self> {
        let Residual { size, conjugate, .. } = *op;
        Ok(Self { pattern: op.pattern.host()?, size, values: op.values.host()?, conjugate, x: op.x.host()? })
    }

    /// The new `r[row]`, and the row's scale.
    #[inline(always)]
    pub fn row(self, row: usize, r: T) -> (T, T) {
        match const { Residual::is_double(A::TYPE, T::TYPE) } {
            true => self.row_in::<f64>(row, r),
            false => self.row_in::<f32>(row, r),
        }
    }

    #[inline(always)]
    fn row_in<R: Float + num_traits::Float>(self, row: usize, r: T) -> (T, T) {
        let (mut sums, mut largest, mut squares) = (parts::<T, R>(r).map(Sum::new), R::ZERO, R::ZERO);
        let mut terms = 0usize;
        self.for_entries(
            row,
            #[inline(always)]
            |value, col| {
                let ([re, im], x) = (parts::<A, R>(value), parts::<T, R>(self.x[col]));
                let im = if self.conjugate { -im } else { im };
                terms += 1;
                for part in 0..if T::TYPE.is_complex() { 2 } else { 1 } {
                    sums[part].add_product(-re, x[part]);
                    if A::TYPE.is_complex() {
                        sums[part].add_product(if part == 0 { im } else { -im }, x[1 - part]);
                    }
                    if terms.is_multiple_of(32) {
                        sums[part].renormalize();
                    }
                }
                largest = larger(larger(largest, re.abs()), im.abs());
            },
        );
        let unit = larger(largest, R::min_positive_value()).recip();
        self.for_entries(
            row,
            #[inline(always)]
            |value, _| {
                let [re, im] = parts::<A, R>(value);
                squares += (re * unit) * (re * unit);
                if A::TYPE.is_complex() {
                    squares += (im * unit) * (im * unit);
                }
            },
        );
        let scale = if largest > R::ZERO { unit / larger(squares, R::ONE).sqrt() } else { R::ZERO };
        (T::from_parts(sums[0].outer().convert(), sums[1].outer().convert()), scale.convert())
    }

    #[inline(always)]
    fn for_entries(self, row: usize, mut visit: impl FnMut(A, usize)) {
        let (size, columns) = (self.size, self.pattern.columns);
        if size == 1 {
            for at in self.pattern.row(row) {
                visit(self.values[at], columns[at].to_usize());
            }
            return;
        }
        for block in self.pattern.row(row / size) {
            for col in 0..size {
                visit(self.values[(block * size + row % size) * size + col], columns[block].to_usize() * size + col);
            }
        }
    }
}

#[inline(always)]
fn parts<V: Value, R: Float>(value: V) -> [R; 2] {
    let (re, im) = value.to_number().parts();
    [re.convert(), im.convert()]
}

#[inline(always)]
fn larger<R: PartialOrd + Element>(a: R, b: R) -> R {
    if b > a { b } else { a }
}

/// The compensated dot product of Ogita, Rump and Oishi, with a running bound on its error.
struct Sum<R> {
    high: R,
    low: R,
    /// The magnitudes of all results that were rounded.
    rounded: R,
}

impl<R: Float + num_traits::Float> Sum<R> {
    #[inline(always)]
    fn new(high: R) -> Self {
        Self { high, low: R::ZERO, rounded: R::ZERO }
    }

    /// Adds to `high`, and returns exactly what that lost.
    #[inline(always)]
    fn two_sum(&mut self, term: R) -> R {
        let (old, sum) = (self.high, self.high + term);
        self.high = sum;
        (old - (sum - (sum - old))) + (term - (sum - old))
    }

    #[inline(always)]
    fn add_product(&mut self, a: R, x: R) {
        let lost = self.two_sum(a * x) + a.mul_add(x, -(a * x));
        self.low += lost;
        self.rounded += lost.abs() + self.low.abs();
    }

    /// Keeps `low`, and so the bound, small in a long row.
    #[inline(always)]
    fn renormalize(&mut self) {
        self.low = self.two_sum(self.low);
    }

    #[inline(always)]
    fn outer(&self) -> R {
        let (sum, bound) = (self.high + self.low, self.rounded * R::epsilon());
        if sum < R::ZERO { sum - bound } else { sum + bound }
    }
}
