//! Sparse products and sums on CUDA and OpenCL beside cuSPARSE, in `f64`.

mod gpu_support;
mod spgemm_support;
mod support;

use clap::Parser;
use gpu_support::{Gpu, INDEX_32, Object, address, call};
use sparsile::{Csr, Pattern, Result, SpgeamPlan, Vector};
use spgemm_support::{Product, ensure_agrees};
use std::ptr::null_mut;
use std::time::Duration;
use support::{Args, Cell, Set, Table, median};

#[derive(Parser)]
struct Options {
    #[command(flatten)]
    shared: spgemm_support::Products,
    /// Compares sums instead
    #[arg(long)]
    sums: bool,
}

fn main() -> Result<()> {
    let (options, gpu) = (Options::parse(), Gpu::new()?);
    let args = &options.shared.args;
    args.sets.iter().try_for_each(|&set| match options.sums {
        true => sums(&gpu, args, set),
        false => options.shared.products.iter().try_for_each(|&product| products(&gpu, args, set, product)),
    })
}

fn bytes(matrix: &Csr<f64>) -> f64 {
    (4 * matrix.rows() + 12 * matrix.nnz()) as f64
}

/// Hands the memory of the last input back, so that the two executors do not starve each other.
fn release(gpu: &Gpu) {
    [&gpu.cuda, &gpu.opencl]
        .into_iter()
        .filter_map(|exec| exec.device())
        .for_each(|device| device.release_spare_memory());
}

fn products(gpu: &Gpu, args: &Args, set: Set, product: Product) -> Result<()> {
    let headers = ["terms", "entries", "cuSPARSE", "CUDA", "ratio", "OpenCL ratio", "bandwidth", "workspace"];
    let mut table = Table::new(
        format!("SpGEMM, {product:?}, {set}"),
        headers.into_iter().chain(["plan", "numeric", "full / numeric"]),
    );
    let (device, bandwidth) = (gpu.cuda.device().expect("CUDA is a device"), gpu.bandwidth()?);
    for input in spgemm_support::inputs(args, set, 1.0 / 8.0) {
        let input = input?;
        let Some(on_host) = product.factors(&input)? else { continue };
        let factors = [on_host[0].to(&gpu.cuda)?, on_host[1].to(&gpu.cuda)?];
        let [a, b] = &factors;
        device.take_peak_memory();
        let Some(c) = spgemm_support::product(&input.name, &factors)? else { continue };
        let (workspace, operands) =
            (device.take_peak_memory() - device.memory_in_use(), bytes(a) + bytes(b) + bytes(&c));
        let ours = median(&gpu.cuda, || a.multiply(b).map(drop))?;
        let planned = spgemm_support::planned(&gpu.cuda, &factors, ours)?;
        let peer = fastest_peer_product(gpu, &factors, &c)?;
        release(gpu);
        let (a, b) = (on_host[0].to(&gpu.opencl)?, on_host[1].to(&gpu.opencl)?);
        let opencl = median(&gpu.opencl, || a.multiply(&b).map(drop))?;
        release(gpu);
        let failed = || Cell::Text("fails".into());
        let against = |time| peer.map_or_else(failed, |peer| Cell::speedup(peer, time));
        let cells = [
            Cell::Count(spgemm_support::terms(&on_host)?),
            Cell::Count(c.nnz()),
            peer.map_or_else(failed, Cell::Time),
            Cell::Time(ours),
            against(ours),
            against(opencl),
            Cell::Share(operands / ours.as_secs_f64() / bandwidth),
            Cell::Share(workspace as f64 / operands),
        ];
        table.row(&input.name, cells.into_iter().chain(planned));
    }
    args.show(&table)
}

/// The best time of cuSPARSE's algorithms, if any has enough memory.
fn fastest_peer_product(gpu: &Gpu, factors: &[Csr<f64>; 2], ours: &Csr<f64>) -> Result<Option<Duration>> {
    let mut best: Option<Duration> = None;
    for algorithm in [DEFAULT_ALGORITHM, 4, 5] {
        let mut peer = PeerProduct::new(gpu, factors, algorithm, ours)?;
        // An algorithm that is far behind once it is warm gets no more runs.
        let timed = peer.run().and_then(|()| match gpu.cuda.time(|| peer.run())? {
            time if best.is_some_and(|best| time > 2 * best) => Ok(time),
            _ => median(&gpu.cuda, || peer.run()),
        });
        match timed {
            Ok(time) if best.is_none_or(|best| time < best) => {
                ensure_agrees("cuSPARSE", ours, &peer.output.into_matrix(ours)?)?;
                best = Some(time);
            }
            Ok(_) => {}
            Err(cause) => eprintln!("cuSPARSE's algorithm {algorithm}: {cause}"),
        }
    }
    Ok(best)
}

/// The arrays of a peer's result, made outside the timed region.
struct Output {
    offsets: Vector<i32>,
    columns: Vector<i32>,
    values: Vector<f64>,
}

impl Output {
    fn like(ours: &Csr<f64>) -> Result<Self> {
        let (exec, nnz) = (ours.exec(), ours.nnz());
        Ok(Self {
            offsets: Vector::zeros(exec, ours.rows() + 1)?,
            columns: Vector::zeros(exec, nnz)?,
            values: Vector::zeros(exec, nnz)?,
        })
    }

    fn addresses(&self) -> [u64; 3] {
        [address(&self.offsets), address(&self.columns), address(&self.values)]
    }

    /// This also checks that the columns are sorted.
    fn into_matrix(self, ours: &Csr<f64>) -> Result<Csr<f64>> {
        Csr::new(ours.rows(), ours.cols(), self.offsets, self.columns, self.values)
    }
}

/// `CUSPARSE_SPGEMM_DEFAULT`, which is algorithm 1. Algorithms 2 and 3 have the numbers 4 and 5.
const DEFAULT_ALGORITHM: i32 = 0;
/// `CUDA_R_64F`
const F64: i32 = 1;

struct PeerProduct<'a> {
    gpu: &'a Gpu,
    factors: [Object; 2],
    shape: [i64; 2],
    algorithm: i32,
    /// They grow in the first call, which is not timed.
    buffers: [Vector<u64>; 3],
    output: Output,
}

impl<'a> PeerProduct<'a> {
    fn new(gpu: &'a Gpu, [a, b]: &[Csr<f64>; 2], algorithm: i32, ours: &Csr<f64>) -> Result<Self> {
        let (factors, shape) = ([gpu.csr(a)?, gpu.csr(b)?], [a.rows() as i64, b.cols() as i64]);
        let buffers = [gpu.workspace(0)?, gpu.workspace(0)?, gpu.workspace(0)?];
        Ok(Self { gpu, factors, shape, algorithm, buffers, output: Output::like(ours)? })
    }

    fn buffer(&mut self, which: usize, bytes: usize) -> Result<u64> {
        if 8 * self.buffers[which].len() < bytes {
            self.buffers[which] = self.gpu.workspace(bytes)?;
        }
        Ok(address(&self.buffers[which]))
    }

    fn run(&mut self) -> Result<()> {
        let (gpu, [a, b], [rows, cols], algorithm) = (self.gpu, self.factors, self.shape, self.algorithm);
        let [offsets, columns, values] = self.output.addresses();
        let (mut c, mut state, one, zero): (Object, Object, f64, f64) = (null_mut(), null_mut(), 1.0, 0.0);
        call!(
            gpu,
            cusparseCreateCsr(&raw mut c, rows, cols, 0i64, offsets, 0u64, 0u64, INDEX_32, INDEX_32, 0i32, F64)
        )?;
        call!(gpu, cusparseSpGEMM_createDescr(&raw mut state))?;
        macro_rules! step {
            ($name:ident($($argument:expr),*)) => {
                call!(gpu, $name(gpu.handle, 0i32, 0i32, &raw const one, a, b, &raw const zero, c, F64, algorithm, state $(, $argument)*))?
            };
        }
        let (mut first, mut second, mut third) = (0usize, 0usize, 0usize);
        step!(cusparseSpGEMM_workEstimation(&raw mut first, 0u64));
        let buffer = self.buffer(0, first)?;
        step!(cusparseSpGEMM_workEstimation(&raw mut first, buffer));
        if algorithm == DEFAULT_ALGORITHM {
            step!(cusparseSpGEMM_compute(&raw mut second, 0u64));
        } else {
            step!(cusparseSpGEMM_estimateMemory(0.2f32, &raw mut third, 0u64, 0u64));
            let buffer = self.buffer(2, third)?;
            step!(cusparseSpGEMM_estimateMemory(0.2f32, &raw mut third, buffer, &raw mut second));
        }
        let buffer = self.buffer(1, second)?;
        step!(cusparseSpGEMM_compute(&raw mut second, buffer));
        call!(gpu, cusparseCsrSetPointers(c, offsets, columns, values))?;
        step!(cusparseSpGEMM_copy());
        call!(gpu, cusparseSpGEMM_destroyDescr(state))?;
        call!(gpu, cusparseDestroySpMat(c))
    }
}

/// `pattern` with each row moved up by one and the first dropped, which overlaps it in part.
fn moved_up(pattern: &Pattern) -> Result<Pattern> {
    let (offsets, columns) = pattern.as_slices()?;
    let moved = offsets[1..].iter().chain(offsets.last()).map(|offset| offset - offsets[1]);
    Pattern::new(pattern.rows(), pattern.cols(), Vector::from_iter(moved), columns[offsets[1] as usize..].to_vec())
}

fn sums(gpu: &Gpu, args: &Args, set: Set) -> Result<()> {
    let headers =
        ["entries", "cuSPARSE", "CUDA", "ratio", "OpenCL ratio", "bandwidth", "plan", "numeric", "ratio, one pattern"];
    let (mut table, bandwidth) = (Table::new(format!("SpGEAM, {set}"), headers), gpu.bandwidth()?);
    for input in args.inputs(set, 1.0) {
        let input = input?;
        let on_host = [input.matrix::<f64>()?, sparsile::generate::with_random_values(&moved_up(&input.pattern)?)?];
        let (a, b) = (on_host[0].to(&gpu.cuda)?, on_host[1].to(&gpu.cuda)?);
        let c = a.add(&b)?;
        let (peer, ours) = (peer_sum(gpu, &a, &b, &c)?, median(&gpu.cuda, || a.add(&b).map(drop))?);
        let copy = on_host[0].to(&gpu.cuda)?;
        let alike =
            Cell::speedup(peer_sum(gpu, &a, &copy, &a.add(&copy)?)?, median(&gpu.cuda, || a.add(&copy).map(drop))?);
        drop(SpgeamPlan::new(&a, &b)?);
        let (plan, set_up) = support::once(&gpu.cuda, || SpgeamPlan::new(&a, &b))?;
        let mut planned = plan.zeros()?;
        let numeric = median(&gpu.cuda, || plan.add_into(&a, &b, &mut planned))?;
        let share = (bytes(&a) + bytes(&b) + bytes(&c)) / ours.as_secs_f64() / bandwidth;
        let (a, b) = (on_host[0].to(&gpu.opencl)?, on_host[1].to(&gpu.opencl)?);
        let opencl = median(&gpu.opencl, || a.add(&b).map(drop))?;
        let [peer_time, time, set_up, numeric] = [peer, ours, set_up, numeric].map(Cell::Time);
        let [ratio, opencl] = [ours, opencl].map(|time| Cell::speedup(peer, time));
        table.row(
            &input.name,
            [Cell::Count(c.nnz()), peer_time, time, ratio, opencl, Cell::Share(share), set_up, numeric, alike],
        );
    }
    release(gpu);
    args.show(&table)
}

/// The time of cuSPARSE's `csrgeam2`, which must agree with `ours`.
fn peer_sum(gpu: &Gpu, a: &Csr<f64>, b: &Csr<f64>, ours: &Csr<f64>) -> Result<Duration> {
    let arrays = |matrix: &Csr<f64>| {
        let pattern = matrix.pattern();
        (matrix.nnz() as i32, address(matrix.values()), address(&pattern.offsets()), address(&pattern.column_ids()))
    };
    let (rows, cols, a, b, one) = (a.rows() as i32, a.cols() as i32, arrays(a), arrays(b), 1.0f64);
    let (output, mut general, mut bytes, mut nnz): (_, Object, usize, i32) = (Output::like(ours)?, null_mut(), 0, 0);
    let [offsets, columns, values] = output.addresses();
    call!(gpu, cusparseCreateMatDescr(&raw mut general))?;
    macro_rules! step {
        ($name:ident($last:expr)) => {
            call!(
                gpu,
                $name(
                    gpu.handle,
                    rows,
                    cols,
                    &raw const one,
                    general,
                    a.0,
                    a.1,
                    a.2,
                    a.3,
                    &raw const one,
                    general,
                    b.0,
                    b.1,
                    b.2,
                    b.3,
                    general,
                    values,
                    offsets,
                    columns,
                    $last
                )
            )
        };
    }
    step!(cusparseDcsrgeam2_bufferSizeExt(&raw mut bytes))?;
    let workspace = gpu.workspace(bytes)?;
    let buffer = address(&workspace);
    let time = median(&gpu.cuda, || {
        call!(
            gpu,
            cusparseXcsrgeam2Nnz(
                gpu.handle,
                rows,
                cols,
                general,
                a.0,
                a.2,
                a.3,
                general,
                b.0,
                b.2,
                b.3,
                general,
                offsets,
                &raw mut nnz,
                buffer
            )
        )?;
        assert_eq!(nnz as usize, ours.nnz(), "cuSPARSE counts other entries");
        step!(cusparseDcsrgeam2(buffer))
    })?;
    ensure_agrees("cuSPARSE", ours, &output.into_matrix(ours)?).map(|()| time)
}
