//! Seeded matrices and vectors that reach the corners of the kernels.

use crate::random::Stream;
use crate::{Csr, Element, ElementType, Index, Number, Pattern, Result, Scalar};
use std::collections::BTreeSet;

/// A named list of rows, each a sorted list of columns.
pub(super) struct Shape {
    pub name: &'static str,
    pub cols: usize,
    pub rows: Vec<Vec<usize>>,
}

impl Shape {
    /// Rows of the given lengths, with columns drawn anywhere.
    pub fn scattered(name: &'static str, cols: usize, lengths: impl IntoIterator<Item = usize>) -> Self {
        let mut random = Stream::new(cols as u64);
        let mut row = |length: usize| {
            let mut chosen = BTreeSet::new();
            for last in cols - length..cols {
                if !chosen.insert(random.below(last as u64 + 1) as usize) {
                    chosen.insert(last);
                }
            }
            Vec::from_iter(chosen)
        };
        Self { name, cols, rows: lengths.into_iter().map(&mut row).collect() }
    }

    /// Rows of up to the given lengths, in which a few scattered columns come up very often.
    pub fn favouring(name: &'static str, cols: usize, lengths: impl IntoIterator<Item = usize>) -> Self {
        let mut random = Stream::new(cols as u64);
        let mut column = || (random.fraction().powi(3) * cols as f64) as usize * 7919 % cols;
        let row = |length| Vec::from_iter(BTreeSet::from_iter((0..length).map(|_| column())));
        Self { name, cols, rows: lengths.into_iter().map(row).collect() }
    }

    /// A square matrix whose row `r` has the columns `r + offsets(r)` that exist.
    pub fn banded(name: &'static str, size: usize, mut offsets: impl FnMut(usize) -> Vec<isize>) -> Self {
        let row = |row: usize| {
            let columns = offsets(row).into_iter().filter_map(|offset| row.checked_add_signed(offset));
            Vec::from_iter(BTreeSet::from_iter(columns.filter(|&column| column < size)))
        };
        Self { name, cols: size, rows: (0..size).map(row).collect() }
    }

    pub fn pattern<I: Index>(&self) -> Result<Pattern<I>> {
        let (mut offsets, mut columns) = (vec![I::from_usize(0)], Vec::new());
        for row in &self.rows {
            columns.extend(row.iter().map(|&column| I::from_usize(column)));
            offsets.push(I::from_usize(columns.len()));
        }
        Pattern::new(self.rows.len(), self.cols, offsets, columns)
    }

    pub fn matrix<T: Scalar, I: Index>(&self) -> Result<Csr<T, I>> {
        let pattern = self.pattern()?;
        Csr::from_pattern(&pattern, values(pattern.nnz(), 1))
    }
}

/// One modest matrix with empty, short, medium and long rows.
#[inline]
pub(super) fn mixed() -> Shape {
    let lengths = (0..700).map(|row| match row {
        100 => 4500,
        300..340 => 0,
        _ if row % 97 == 0 => 33 + row * 2,
        _ => row * 7 % 23,
    });
    Shape::scattered("mixed", 5000, lengths)
}

/// Shapes at the edges of runs, tiles, slices and index encodings.
#[inline]
pub(super) fn shapes() -> Vec<Shape> {
    let mut random = Stream::new(7);
    let around_runs = [31, 32, 33, 0, 63, 64, 65, 96, 97, 255, 256, 257, 1, 1023, 1024, 1025, 1056, 2047, 2048, 2049];
    let cube = |side: isize| (0..27).map(move |at| at % 3 - 1 + side * (at / 3 % 3 - 1 + side * (at / 9 - 1)));
    vec![
        Shape::scattered("no rows", 3, []),
        Shape::scattered("no columns", 0, [0, 0]),
        Shape::scattered("no entries", 4, [0; 5]),
        Shape::scattered("one entry", 1, [1]),
        mixed(),
        // The even rows at the end make slices worth their while.
        Shape::scattered(
            "lengths around runs",
            5000,
            around_runs.into_iter().chain([3072, 4096, 4097, 2]).chain([30; 600]),
        ),
        Shape::scattered("one enormous row", 150_000, [2, 140_000, 0, 32_768, 32_769, 3]),
        Shape::scattered("nearly empty", 90_000, (0..70_000).map(|row| usize::from(row % 9001 == 17) * 3)),
        Shape::scattered("power law", 80_000, (0..9000).map(|_| 6000 / (1 + random.below(6000) as usize))),
        Shape::favouring(
            "much used columns",
            100_000,
            (0..40_000).map(|row| if row % 900 == 0 { row / 9 } else { row % 25 }),
        ),
        Shape::scattered("even medium rows", 700, (0..900).map(|row| 70 + row % 20)),
        Shape::banded("stencil", 20_003, |row| {
            [-900, -30, -1, 0, 1, 30, 900].into_iter().filter(|&step| step != 1 || row % 30 != 29).collect()
        }),
        Shape::banded("blocks", 3000, |row| {
            cube(10).flat_map(|node| (0..3).map(move |part| 3 * node + part - row as isize % 3)).collect()
        }),
        Shape::banded("near and far", 75_000, |row| {
            let reach = if row % 5000 < 4900 { 200 } else { 75_000 };
            (0..1 + row % 5).map(|_| random.below(2 * reach) as isize - reach as isize).collect()
        }),
    ]
}

/// Values whose sums change with their order. Integers are too small to overflow.
pub(super) fn values<T: Scalar>(len: usize, seed: u64) -> Vec<T> {
    let mut random = Stream::new(seed);
    let mut next = || match T::TYPE {
        ElementType::Bool => Number::Integer((random.below(8) == 0).into()),
        ElementType::I32 | ElementType::I64 => Number::Integer(random.below(199) as i64 - 99),
        _ => {
            let mut part = || (random.fraction() - 0.5) * f64::from(1 << random.below(8)) / 16.0;
            Number::Complex(part(), part())
        }
    };
    (0..len).map(|_| T::from_number(next())).collect()
}

/// [`values`] with some zeros of either sign, subnormals, infinities and NaNs among them.
pub(super) fn awkward_values<T: Scalar>(len: usize, seed: u64) -> Vec<T> {
    const AWKWARD: [f64; 8] = [f64::INFINITY, 0.0, -0.0, 1e-40, 1e-310, 1e-6, f64::NAN, f64::NEG_INFINITY];
    let mut values = values::<T>(len, seed);
    for (value, awkward) in values.iter_mut().step_by(211).zip(AWKWARD.into_iter().cycle()) {
        *value = T::from_number(Number::Real(if T::TYPE.is_integer() { 0.0 } else { awkward }));
    }
    values
}

/// A type's short name, for the name of a case.
pub(super) fn name_of<T: Element>() -> String {
    T::TYPE.to_string()
}
