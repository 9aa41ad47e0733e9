//! Products and transposes of matrices with `SPARSILE_TEST_ENTRIES` entries, which is meant to be over 2^31.
//! Without it they have a million.
//!
//! Values are wrapping integers, so that every answer has a closed form. Arrays go up and come back
//! in chunks, so the host needs little memory beside a device.

use crate::common::on_every_executor;
use rayon::prelude::*;
use sparsile::semiring::{Semiring, Source};
use sparsile::{Csr, Exec, Index, MulOptions, Result, Strategy, Vector};
use std::ops::Range;
use std::sync::PoisonError;

on_every_executor!(
    #[ignore = "slow"]
    products_and_transposes
);

/// The most bytes of a device that the test may take for each entry: 2^31 entries then fit 80 GB.
const BYTES_AN_ENTRY: usize = 32;

fn products_and_transposes(exec: &Exec) -> Result<()> {
    let entries = std::env::var("SPARSILE_TEST_ENTRIES").unwrap_or("1000000".into());
    let entries: usize = entries.parse().expect("SPARSILE_TEST_ENTRIES is a whole number");
    let _alone = crate::limits::MEMORY.lock().unwrap_or_else(PoisonError::into_inner);
    let exec = &exec.sibling()?;
    // A device transposes the first through buckets, and the second by sorting, into huge rows.
    for (width, slope) in [(33, 1), (251, 0)] {
        let band = Band { rows: entries.div_ceil(width), width, slope, is_transposed: false };
        let (a, transposed) = (band.matrix::<u32>(exec)?, Band { is_transposed: true, ..band });
        band.check_products(&a)?;
        let explicit = a.transpose()?;
        transposed.check_arrays(&explicit)?;
        transposed.check_products(&explicit)?;
        drop(explicit);
        let mut y = Vector::<i32>::zeros(exec, a.cols())?;
        a.t().mul_with(&transposed.input(exec)?, &mut y, &MulOptions::new().semiring(Wrapping))?;
        assert!(y.to_vec()? == transposed.product(), "{band:?}, as a view");
    }
    // With 64-bit indices there is no space for a transpose.
    let band = Band { rows: entries.div_ceil(33), width: 33, slope: 1, is_transposed: false };
    band.check_products(&band.matrix::<i64>(exec)?)?;
    let peak = exec.device().map_or(0, |device| device.take_peak_memory());
    assert!(peak <= BYTES_AN_ENTRY * entries + (1 << 20), "{peak} bytes of the device");
    Ok(())
}

#[derive(Clone, Copy)]
struct Wrapping;

impl Semiring<i32> for Wrapping {
    const ZERO: i32 = 0;
    const ONE: i32 = 1;
    // SAFETY: the text only calls the kernels' own arithmetic, which wraps.
    const SOURCE: Option<Source> = Some(unsafe { Source::new("plus(a, b)", "times(a, b)") });

    fn add(a: i32, b: i32) -> i32 {
        a.wrapping_add(b)
    }

    fn mul(a: i32, b: i32) -> i32 {
        a.wrapping_mul(b)
    }
}

/// Row `r` has `width` entries from column `slope * r` on, and `r + 2 c` in column `c`. Or its transpose.
#[derive(Clone, Copy, Debug)]
struct Band {
    rows: usize,
    width: usize,
    slope: usize,
    is_transposed: bool,
}

impl Band {
    fn shape(self) -> (usize, usize) {
        let cols = self.slope * (self.rows - 1) + self.width;
        if self.is_transposed { (cols, self.rows) } else { (self.rows, cols) }
    }

    fn columns(self, row: usize) -> Range<usize> {
        match (self.is_transposed, self.slope) {
            (false, slope) => slope * row..slope * row + self.width,
            (true, 0) => 0..self.rows,
            (true, _) => (row + 1).saturating_sub(self.width)..self.rows.min(row + 1),
        }
    }

    /// A row's value in column 0, and what each further column adds.
    fn line(self, row: usize) -> (usize, usize) {
        if self.is_transposed { (2 * row, 1) } else { (row, 2) }
    }

    fn offsets(self) -> Vec<usize> {
        let mut offsets = vec![0; self.shape().0 + 1];
        (0..self.shape().0).for_each(|row| offsets[row + 1] = offsets[row] + self.columns(row).len());
        offsets
    }

    /// Hands over the positions, columns and values of one chunk of the entries after another.
    fn for_chunks<I: Index>(
        self,
        offsets: &[usize],
        mut take: impl FnMut(Range<usize>, &[I], &[i32]) -> Result<()>,
    ) -> Result<()> {
        let nnz = offsets[offsets.len() - 1];
        let chunk = nnz.div_ceil(64);
        let (mut columns, mut values, task) = (vec![I::from_usize(0); chunk], vec![0; chunk], chunk.div_ceil(64));
        for start in (0..nnz).step_by(chunk) {
            let len = chunk.min(nnz - start);
            let tasks = columns[..len].par_chunks_mut(task).zip(values[..len].par_chunks_mut(task));
            tasks.enumerate().for_each(|(number, (columns, values))| {
                let first = start + number * task;
                let mut row = offsets.partition_point(|&offset| offset <= first) - 1;
                let (mut rest, mut line) = (self.columns(row), self.line(row));
                rest.start += first - offsets[row];
                for (column, value) in columns.iter_mut().zip(values) {
                    if rest.is_empty() {
                        row += 1;
                        (rest, line) = (self.columns(row), self.line(row));
                    }
                    (*column, *value) = (I::from_usize(rest.start), (line.0 + line.1 * rest.start) as i32);
                    rest.start += 1;
                }
            });
            take(start..start + len, &columns[..len], &values[..len])?;
        }
        Ok(())
    }

    fn matrix<I: Index>(self, exec: &Exec) -> Result<Csr<i32, I>> {
        let (offsets, (rows, cols)) = (self.offsets(), self.shape());
        let (mut columns, mut values) = (Vector::zeros(exec, offsets[rows])?, Vector::zeros(exec, offsets[rows])?);
        self.for_chunks::<I>(&offsets, |range, some_columns, some_values| {
            columns.view_mut()?.slice(range.clone())?.copy_from(some_columns)?;
            values.view_mut()?.slice(range)?.copy_from(some_values)
        })?;
        Csr::new(rows, cols, Vector::from_iter(offsets.into_iter().map(I::from_usize)).to(exec)?, columns, values)
    }

    fn check_arrays(self, a: &Csr<i32, u32>) -> Result<()> {
        let (offsets, found) = (self.offsets(), a.pattern().offsets().to_vec()?);
        assert!(found.iter().map(|&offset| offset as usize).eq(offsets.iter().copied()), "the offsets of {self:?}");
        let (mut found_columns, mut found_values) = (Vector::from(vec![]), Vector::from(vec![]));
        self.for_chunks::<u32>(&offsets, |range, columns, values| {
            if found_columns.len() != range.len() {
                (found_columns, found_values) = (columns.to_vec().into(), values.to_vec().into());
            }
            found_columns.copy_from(&a.pattern().column_ids().view().slice(range.clone())?)?;
            found_values.copy_from(&a.values().view().slice(range.clone())?)?;
            assert!(
                found_columns.as_slice()? == columns && found_values.as_slice()? == values,
                "{range:?} of {self:?}"
            );
            Ok(())
        })
    }

    /// Element `c` is `c`.
    fn input(self, exec: &Exec) -> Result<Vector<i32>> {
        Vector::sequence(exec, self.shape().1)
    }

    fn product(self) -> Vec<i32> {
        let sum = |row: usize| {
            let (columns, (first, step)) = (self.columns(row), self.line(row));
            // The sums of the numbers below `n` and of their squares, each times six.
            let below = |n: i128| first as i128 * 3 * n * (n - 1) + step as i128 * n * (n - 1) * (2 * n - 1);
            ((below(columns.end as i128) - below(columns.start as i128)) / 6) as i32
        };
        (0..self.shape().0).into_par_iter().map(sum).collect()
    }

    fn check_products<I: Index>(self, a: &Csr<i32, I>) -> Result<()> {
        let (x, expected, options) = (self.input(a.exec())?, self.product(), MulOptions::new().semiring(Wrapping));
        for strategy in [Some(Strategy::Classical), Some(Strategy::LoadBalance), Some(Strategy::MergePath), None] {
            let mut y = Vector::filled(a.exec(), a.rows(), -1)?;
            match strategy {
                Some(strategy) => a.mul_with(&x, &mut y, &options.strategy(strategy))?,
                None => a.pack()?.mul_with(&x, &mut y, &options)?,
            }
            assert!(y.to_vec()? == expected, "{self:?} by {strategy:?}");
        }
        Ok(())
    }
}
