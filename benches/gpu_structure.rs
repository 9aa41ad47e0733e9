//! The transpose on a GPU beside cuSPARSE, in `f64` with values, and the other structural operations.

mod gpu_support;
mod support;

use clap::Parser;
use gpu_support::{Gpu, address, call, data_type};
use sparsile::generate::random_values;
use sparsile::{Csr, Permutation, Result, Vector};
use std::time::Duration;
use support::{Args, Cell, Table, ensure_close, median};

fn main() -> Result<()> {
    let (args, gpu) = (Args::parse(), Gpu::new()?);
    let bandwidth = gpu.bandwidth()?;
    println!("A copy moves {:.2} TB/s.\n", bandwidth / 1e12);
    for &set in &args.sets {
        let headers = ["cuSPARSE", "CUDA", "ratio", "of bandwidth", "OpenCL ratio", "new values"];
        let mut transposes = Table::new(format!("Transpose, {set}"), headers);
        let headers = [
            "lower",
            "prune",
            "permute rows",
            "permute both",
            "scale rows",
            "make lookup",
            "find all",
            "3x3 blocks over CSR",
        ];
        let mut others = Table::new(format!("Other operations on CUDA, {set}"), headers);
        for input in args.inputs(set, 1.0) {
            let input = input?;
            let a = input.matrix::<f64>()?.to(&gpu.cuda)?;
            transposes.row(&input.name, transpose(&gpu, &a, bandwidth)?);
            others.row(&input.name, other_operations(a)?);
        }
        args.show(&transposes)?;
        args.show(&others)?;
    }
    Ok(())
}

fn ensure_equal(what: &str, ours: &Csr<f64>, theirs: &Csr<f64>) -> Result<()> {
    assert!(ours.pattern().same_as(theirs.pattern())?, "{what}: the patterns differ");
    ensure_close(what, &ours.values().to_vec()?, &theirs.values().to_vec()?, 0.0)
}

fn transpose(gpu: &Gpu, a: &Csr<f64>, bandwidth: f64) -> Result<[Cell; 6]> {
    let (time, (theirs, peer)) = (median(&gpu.cuda, || a.transpose().map(drop))?, by_cusparse(gpu, a)?);
    ensure_equal("CUDA", &a.transpose()?, &theirs)?;
    let map = a.pattern().transpose()?;
    let mut moved = map.apply(a)?;
    let reuse = median(&gpu.cuda, || map.apply_into(a, &mut moved))?;

    let other = a.to(&gpu.opencl)?;
    let opencl = median(&gpu.opencl, || other.transpose().map(drop))?;
    ensure_equal("OpenCL", &other.transpose()?.to(&gpu.cuda)?, &moved)?;
    let bytes = 2 * a.nnz() * (size_of::<f64>() + 4) + (a.rows() + a.cols()) * 4;
    let share = Cell::Share(bytes as f64 / bandwidth / time.as_secs_f64());
    Ok([
        Cell::Time(peer),
        Cell::Time(time),
        Cell::speedup(peer, time),
        share,
        Cell::speedup(peer, opencl),
        Cell::Time(reuse),
    ])
}

/// The transpose and its time, with the result and the workspace allocated beforehand.
fn by_cusparse(gpu: &Gpu, a: &Csr<f64>) -> Result<(Csr<f64>, Duration)> {
    // cuSPARSE's numbers for moving the values too, for counting from 0, and for its one algorithm.
    const NUMERIC: i32 = 1;
    const BASE: i32 = 0;
    const ALGORITHM: i32 = 1;
    let (offsets, row_ids) =
        (Vector::<i32>::zeros(&gpu.cuda, a.cols() + 1)?, Vector::<i32>::zeros(&gpu.cuda, a.nnz())?);
    let values = Vector::<f64>::zeros(&gpu.cuda, a.nnz())?;
    let [m, n, nnz] = [a.rows(), a.cols(), a.nnz()].map(|count| count as i32);
    let from = [address(a.values()), address(&a.pattern().offsets()), address(&a.pattern().column_ids())];
    let (to, element, mut bytes) =
        ([address(&values), address(&offsets), address(&row_ids)], data_type::<f64>(), 0usize);
    macro_rules! convert {
        ($function:ident, $last:expr) => {
            call!(
                gpu,
                $function(
                    gpu.handle, m, n, nnz, from[0], from[1], from[2], to[0], to[1], to[2], element, NUMERIC, BASE,
                    ALGORITHM, $last
                )
            )
        };
    }
    convert!(cusparseCsr2cscEx2_bufferSize, &raw mut bytes)?;
    let workspace = gpu.workspace(bytes)?;
    let time = median(&gpu.cuda, || convert!(cusparseCsr2cscEx2, address(&workspace)))?;
    Ok((Csr::new(a.cols(), a.rows(), offsets, row_ids, values)?, time))
}

fn other_operations(a: Csr<f64>) -> Result<Vec<Cell>> {
    let (exec, size) = (a.exec(), a.rows().min(a.cols()) / 3 * 3);
    let mut a = a.select(..size, ..size)?;
    let time = |work: &mut dyn FnMut() -> Result<()>| median(exec, work);
    // Steps of a large prime visit every id once, and send neighbours far apart.
    let order = Permutation::new(Vector::from_iter((0..size).map(|id| (id * 2_147_483_647 % size) as i32)).to(exec)?)?;
    let (ones, lookup) = (Vector::filled(exec, size, 1.0)?, a.lookup()?);
    let (rows, columns) = (a.pattern().row_ids()?, a.pattern().column_ids());
    let times = [
        time(&mut || a.lower(0).map(drop))?,
        time(&mut || a.prune(1.0).map(drop))?,
        time(&mut || a.permute(&order, ..).map(drop))?,
        time(&mut || a.permute(&order, &order).map(drop))?,
        time(&mut || a.scale_rows(&ones))?,
        time(&mut || a.lookup().map(drop))?,
        time(&mut || lookup.find_all(&rows, &columns).map(drop))?,
    ];
    let mut cells = Vec::from(times.map(Cell::Time));
    let blocks = a.to_block_csr(3)?;
    // Nobody would keep blocks that are mostly padding.
    cells.push(if blocks.values().len() > 2 * a.nnz() {
        Cell::Text("-".into())
    } else {
        let (x, mut y) = (Vector::from_slice(exec, &random_values::<f64>(size, 2)?)?, ones);
        Cell::speedup(time(&mut || a.mul_into(&x, &mut y))?, time(&mut || blocks.mul_into(&x, &mut y))?)
    });
    Ok(cells)
}
