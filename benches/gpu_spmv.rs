//! SpMV on a GPU, in place and packed, beside cuSPARSE.

mod gpu_support;
mod support;

use clap::Parser;
use gpu_support::{Gpu, address, call, data_type};
use sparsile::generate::random_values;
use sparsile::{Csr, Exec, MulOptions, Result, Scalar, Strategy, Vector};
use std::time::Duration;
use support::{Args, Cell, Input, Precision, Table, ensure_close, median, once, tolerance};

const HEADERS: [&str; 15] = [
    "cuSPARSE",
    "in place",
    "of bandwidth",
    "its set-up",
    "classical",
    "load-balance",
    "merge-path",
    "packed",
    "packing, in products",
    "new values, in products",
    "transposed",
    "OpenCL in place",
    "OpenCL packed",
    "sliced ELL",
    "packed over sliced ELL",
];

const CHARTED: [(usize, &str); 2] = [(1, "CSR in place, against cuSPARSE"), (7, "packed, against cuSPARSE")];

fn main() -> Result<()> {
    let (args, gpu) = (Args::parse(), Gpu::new()?);
    let bandwidth = gpu.bandwidth()?;
    println!(
        "A copy moves {:.2} TB/s. OpenCL is against our CUDA, and other ratios against cuSPARSE.\n",
        bandwidth / 1e12
    );
    for &set in &args.sets {
        let mut tables =
            Vec::from_iter(args.precision.iter().map(|precision| {
                Table::new(format!("SpMV on CUDA, {precision:?}, {set}"), HEADERS).charting(&CHARTED)
            }));
        for input in args.inputs(set, 1.0) {
            let input = input?;
            for (table, precision) in tables.iter_mut().zip(&args.precision) {
                let cells = match precision {
                    Precision::F64 => compare::<f64>(&gpu, &input, bandwidth)?,
                    Precision::F32 => compare::<f32>(&gpu, &input, bandwidth)?,
                };
                table.row(&input.label(), cells);
            }
        }
        tables.iter().try_for_each(|table| args.show(table))?;
    }
    Ok(())
}

/// A matrix and its vectors on one executor.
struct Problem<T> {
    a: Csr<T>,
    x: Vector<T>,
    y: Vector<T>,
}

impl<T: Scalar<Compute = T>> Problem<T> {
    fn new(exec: &Exec, a: &Csr<T>) -> Result<Self> {
        Ok(Self {
            a: a.to(exec)?,
            x: Vector::from_slice(exec, &random_values(a.cols(), 2)?)?,
            y: Vector::zeros(exec, a.rows())?,
        })
    }

    /// Times `product`, which must fill `y` with what is `expected`.
    fn time(
        &mut self,
        expected: &[T],
        tolerance: f64,
        mut product: impl FnMut(&Csr<T>, &Vector<T>, &mut Vector<T>) -> Result<()>,
    ) -> Result<Duration> {
        self.y.view_mut()?.fill(T::ONE.negate())?;
        let time = median(self.a.exec(), || product(&self.a, &self.x, &mut self.y))?;
        ensure_close("A x", &self.y.to_vec()?, expected, tolerance).map(|()| time)
    }

    fn time_strategy(&mut self, expected: &[T], strategy: Strategy) -> Result<Duration> {
        self.time(expected, 0.0, |a, x, y| a.mul_with(x, y, &MulOptions::new().strategy(strategy)))
    }
}

fn compare<T: Scalar<Compute = T>>(gpu: &Gpu, input: &Input, bandwidth: f64) -> Result<Vec<Cell>> {
    let host = input.matrix::<T>()?;
    let mut cuda = Problem::new(&gpu.cuda, &host)?;
    let expected = host.mul(&cuda.x.to_vec()?)?;
    let mut peer = Duration::MAX;
    for algorithm in [CSR_1, CSR_2] {
        let product = cusparse_product(gpu, gpu.csr(&cuda.a)?, &cuda.x, &cuda.y, PLAIN, algorithm)?;
        peer = peer.min(cuda.time(&expected, tolerance::<T>(), |_, _, _| product())?);
    }

    let [classical, load_balance, merge_path, in_place] =
        [Strategy::Classical, Strategy::LoadBalance, Strategy::MergePath, Strategy::Automatic]
            .map(|strategy| cuda.time_strategy(&expected, strategy));
    let in_place = in_place?;
    // Kernels are compiled and the pool is warm by now, so a fresh copy shows the analysis alone.
    let fresh = host.to(&gpu.cuda)?;
    let (_, first_call) = once(&gpu.cuda, || fresh.mul_into(&cuda.x, &mut cuda.y))?;
    drop((fresh, cuda.a.pack()?));
    let (mut packed, packing) = once(&gpu.cuda, || cuda.a.pack())?;
    let packed_time = cuda.time(&expected, 0.0, |_, x, y| packed.mul_into(x, y))?;
    let updating = median(&gpu.cuda, || packed.update(&cuda.a))?;

    let mut opencl = Problem::new(&gpu.opencl, &host)?;
    let opencl_in_place = opencl.time_strategy(&expected, Strategy::Automatic)?;
    let opencl_packed = opencl.a.pack()?;
    let opencl_packed = opencl.time(&expected, 0.0, |_, x, y| opencl_packed.mul_into(x, y))?;

    let sliced = sliced_ell(gpu, &host, &mut cuda, &expected)?;
    let bytes = host.nnz() * (size_of::<T>() + 4) + host.rows() * (size_of::<T>() + 4) + host.cols() * size_of::<T>();
    let blank = || Cell::Text("-".into());
    Ok(vec![
        Cell::Time(peer),
        Cell::speedup(peer, in_place),
        Cell::Share(bytes as f64 / bandwidth / in_place.as_secs_f64()),
        Cell::Time(first_call.saturating_sub(in_place)),
        Cell::speedup(peer, classical?),
        Cell::speedup(peer, load_balance?),
        Cell::speedup(peer, merge_path?),
        Cell::speedup(peer, packed_time),
        Cell::speedup(packing, packed_time),
        Cell::speedup(updating, packed_time),
        transposed(gpu, &cuda)?,
        Cell::speedup(in_place, opencl_in_place),
        Cell::speedup(packed_time, opencl_packed),
        sliced.map_or_else(blank, Cell::Time),
        sliced.map_or_else(blank, |sliced| Cell::speedup(sliced, packed_time)),
    ])
}

fn transposed<T: Scalar<Compute = T>>(gpu: &Gpu, problem: &Problem<T>) -> Result<Cell> {
    let a = &problem.a;
    let x = Vector::from_slice(&gpu.cuda, &random_values::<T>(a.rows(), 3)?)?;
    let (theirs, mut ours) = (Vector::<T>::zeros(&gpu.cuda, a.cols())?, Vector::<T>::zeros(&gpu.cuda, a.cols())?);
    let peer = median(&gpu.cuda, cusparse_product(gpu, gpu.csr(a)?, &x, &theirs, TRANSPOSED, CSR_1)?)?;
    let time = median(&gpu.cuda, || a.t().mul_into(&x, &mut ours))?;
    ensure_close("the transposed product", &ours.to_vec()?, &theirs.to_vec()?, tolerance::<T>())?;
    Ok(Cell::speedup(peer, time))
}

// cuSPARSE's numbers for operations and algorithms.
const PLAIN: i32 = 0;
const TRANSPOSED: i32 = 1;
const CSR_1: i32 = 2;
const CSR_2: i32 = 3;
const SLICED_ELL: i32 = 5;

/// One product by cuSPARSE, with its buffer made and its preprocessing done.
fn cusparse_product<'a, T: Scalar>(
    gpu: &'a Gpu,
    a: gpu_support::Object,
    x: &Vector<T>,
    y: &Vector<T>,
    operation: i32,
    algorithm: i32,
) -> Result<impl Fn() -> Result<()> + use<'a, T>> {
    let (x, y, compute, mut bytes) = (gpu.vector(x)?, gpu.vector(y)?, data_type::<T>(), 0usize);
    let (one, zero) = (T::ONE, T::ZERO);
    call!(
        gpu,
        cusparseSpMV_bufferSize(
            gpu.handle,
            operation,
            &raw const one,
            a,
            x,
            &raw const zero,
            y,
            compute,
            algorithm,
            &raw mut bytes
        )
    )?;
    let buffer = gpu.workspace(bytes)?;
    if operation == PLAIN && algorithm != SLICED_ELL {
        call!(
            gpu,
            cusparseSpMV_preprocess(
                gpu.handle,
                operation,
                &raw const one,
                a,
                x,
                &raw const zero,
                y,
                compute,
                algorithm,
                address(&buffer)
            )
        )?;
    }
    let multiply = gpu.spmv_function()?;
    Ok(move || {
        let factors = [one, zero];
        let [one, zero] = factors.each_ref().map(|factor| std::ptr::from_ref(factor).cast());
        // SAFETY: the descriptors, the operands and the buffer are alive.
        gpu_support::check(
            unsafe { multiply(gpu.handle, operation, one, a, x, zero, y, compute, algorithm, address(&buffer)) },
            "cusparseSpMV",
        )
    })
}

/// The time of cuSPARSE's sliced ELL, unless padding would triple the matrix.
fn sliced_ell<T: Scalar<Compute = T>>(
    gpu: &Gpu,
    host: &Csr<T>,
    problem: &mut Problem<T>,
    expected: &[T],
) -> Result<Option<Duration>> {
    use rayon::prelude::*;
    const SLICE: usize = 32;
    let ((offsets, columns), values) = (host.pattern().as_slices()?, host.values().as_slice()?);
    let row = |row: usize| if row < host.rows() { offsets[row] as usize..offsets[row + 1] as usize } else { 0..0 };
    let slices = (0..host.rows()).step_by(SLICE);
    let sizes =
        Vec::from_iter(slices.map(|first| SLICE * (first..first + SLICE).map(|at| row(at).len()).max().unwrap_or(0)));
    let slots: usize = sizes.iter().sum();
    if slots > 3 * host.nnz() {
        return Ok(None);
    }
    let (mut starts, mut padded_columns, mut padded_values) = (vec![0i32], vec![-1i32; slots], vec![T::ZERO; slots]);
    let (mut rest, mut parts) = ((&mut padded_columns[..], &mut padded_values[..]), Vec::new());
    for &size in &sizes {
        starts.push(starts[starts.len() - 1] + size as i32);
        parts.extend(rest.0.split_off_mut(..size).zip(rest.1.split_off_mut(..size)));
    }
    parts.into_par_iter().enumerate().for_each(|(slice, (slice_columns, slice_values))| {
        for lane in 0..SLICE {
            for (step, at) in row(slice * SLICE + lane).enumerate() {
                (slice_columns[step * SLICE + lane], slice_values[step * SLICE + lane]) = (columns[at], values[at]);
            }
        }
    });
    let (starts, columns) = (Vector::from_slice(&gpu.cuda, &starts)?, Vector::from_slice(&gpu.cuda, &padded_columns)?);
    let values = Vector::from_slice(&gpu.cuda, &padded_values)?;
    let [rows, cols, nnz, slots, slice] =
        [host.rows(), host.cols(), host.nnz(), slots, SLICE].map(|count| count as i64);
    let (mut a, index): (gpu_support::Object, _) = (std::ptr::null_mut(), gpu_support::INDEX_32);
    let arrays = [address(&starts), address(&columns), address(&values)];
    call!(
        gpu,
        cusparseCreateSlicedEll(
            &raw mut a,
            rows,
            cols,
            nnz,
            slots,
            slice,
            arrays[0],
            arrays[1],
            arrays[2],
            index,
            index,
            0i32,
            data_type::<T>()
        )
    )?;
    let product = cusparse_product(gpu, a, &problem.x, &problem.y, PLAIN, SLICED_ELL)?;
    problem.time(expected, tolerance::<T>(), |_, _, _| product()).map(Some)
}
