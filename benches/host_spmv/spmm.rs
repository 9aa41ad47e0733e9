//! Products with several columns.

use crate::support::{Cell, Input, Set, ensure_close, median, tolerance};
use crate::{Bench, host_peers};
use sparsile::generate::random_values;
use sparsile::{Dense, Result, Scalar, f16};
use std::time::Duration;

const WIDTH: usize = 16;

/// Our time, and the elements of the input and of the product.
fn ours<T: Scalar>(bench: &Bench, input: &Input, width: usize, by_rows: bool) -> Result<(Duration, [Vec<T>; 2])> {
    let a = input.matrix::<T>()?;
    let dense = |rows: usize| {
        let elements = random_values::<T>(rows * width, 2)?;
        if by_rows { Dense::from_rows(rows, width, elements) } else { Dense::from_columns(rows, width, elements) }
    };
    let (x, mut y) = (dense(a.cols())?, dense(a.rows())?);
    let time = median(&bench.exec, || a.mul_into(&x, &mut y))?;
    Ok((time, [x.into_elements().into_vec()?, y.into_elements().into_vec()?]))
}

pub fn against_mkl(bench: &Bench, set: Set) -> Result<()> {
    let headers = ["MKL", "MKL optimized", "ours", "ratio", "bandwidth", "MKL by columns", "ours by columns", "ratio"];
    bench.table(&format!("SpMM, f64, {WIDTH} columns"), set, &headers, |input| {
        let (a, mut cells) = (input.matrix::<f64>()?, Vec::new());
        for by_rows in [true, false] {
            let (time, [x, product]) = ours::<f64>(bench, input, WIDTH, by_rows)?;
            let (mut handle, mut times) = (bench.mkl.matrix(&a)?, [Duration::ZERO; 2]);
            for (is_optimized, time) in [false, true].into_iter().zip(&mut times) {
                if is_optimized {
                    handle.optimize_spmm(WIDTH, by_rows)?;
                }
                let mut y = random_values(product.len(), 3)?;
                *time = host_peers::median(|| handle.spmm(&x, &mut y, WIDTH, by_rows))?;
                ensure_close("MKL", &product, &y, tolerance::<f64>())?;
            }
            let (best, bytes) = (times[0].min(times[1]), 12 * a.nnz() + 4 * a.rows() + 8 * (x.len() + product.len()));
            if by_rows {
                let share = Cell::Share(bytes as f64 / time.as_secs_f64() / bench.bandwidth);
                cells.extend(times.map(Cell::Time).into_iter().chain([
                    Cell::Time(time),
                    Cell::speedup(best, time),
                    share,
                ]));
            } else {
                cells.extend([Cell::Time(best), Cell::Time(time), Cell::speedup(best, time)]);
            }
        }
        Ok(cells)
    })
}

/// Each figure is columns a second, as a multiple of that for 16 columns of f64 stored by rows.
pub fn shapes(bench: &Bench, set: Set) -> Result<()> {
    let headers = ["16 columns", "f32", "f16", "by columns", "3 columns", "100 columns", "256 columns"];
    bench.table("SpMM, speed for each column", set, &headers, |input| {
        let base = ours::<f64>(bench, input, WIDTH, true)?.0;
        let mut cells = vec![Cell::Time(base)];
        cells.push(Cell::speedup(base, ours::<f32>(bench, input, WIDTH, true)?.0));
        cells.push(Cell::speedup(base, ours::<f16>(bench, input, WIDTH, true)?.0));
        for (width, by_rows) in [(WIDTH, false), (3, true), (100, true), (256, true)] {
            let time = ours::<f64>(bench, input, width, by_rows)?.0;
            cells.push(Cell::speedup(base * width as u32, time * WIDTH as u32));
        }
        Ok(cells)
    })
}
