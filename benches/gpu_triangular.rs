//! Triangular solves and ILU(0) on a GPU beside cuSPARSE, in `f64`.

mod gpu_support;
mod support;

use clap::Parser;
use gpu_support::{Gpu, Object, address, call, data_type};
use sparsile::solve::{Incomplete, LinearOperator, Triangle, Triangular};
use sparsile::{Csr, Exec, Result, Vector, generate};
use std::time::Duration;
use support::{Cell, Table, ensure_close, once, triangles};

fn main() -> Result<()> {
    let (triangles::Options { args, solves }, gpu) = (Parser::parse(), Gpu::new()?);
    if solves {
        return triangles::whole_solves(&args, &gpu.cuda, 1.0);
    }
    for &set in &args.sets {
        let headers = ["cuSPARSE", "CUDA", "ratio", "OpenCL ratio", "cuSPARSE's analysis", "ours", "ratio"];
        let mut solves = Table::new(format!("A solve with each triangle, {set}"), headers);
        let headers =
            ["cuSPARSE", "ours", "ratio", "against `csrilu02` alone", "cuSPARSE, new values", "ours", "ratio"];
        let mut factors = Table::new(format!("ILU(0), ready to apply, {set}"), headers);
        for input in triangles::inputs(&args, set, 1.0, 40e6)? {
            let input = input?;
            let a = triangles::dominant(&input, &gpu.cuda)?;
            let b = Vector::from(generate::random_values::<f64>(a.rows(), 1)?).to(&gpu.cuda)?;
            let (lower, upper) = (compare(&gpu, &a, Triangle::UnitLower, &b)?, compare(&gpu, &a, Triangle::Upper, &b)?);
            let [peer, ours, opencl, their_analysis, analysis, update] =
                [0, 1, 2, 3, 4, 5].map(|at| lower[at] + upper[at]);
            let [solve, analyse] = [beside(peer, ours), beside(their_analysis, analysis)];
            solves.row(&input.name, solve.into_iter().chain([Cell::speedup(peer, opencl)]).chain(analyse));
            // cuSPARSE takes too long over rows of a million entries.
            if !["circuit", "rmat"].contains(&&*input.name) {
                let ([their_levels, their_values], [whole, new_values]) = compare_ilu(&gpu, &a, &b)?;
                let (first, alone) = (
                    beside(their_levels + their_values + their_analysis, whole),
                    Cell::speedup(their_levels + their_values, whole),
                );
                factors.row(
                    &input.name,
                    first.into_iter().chain([alone]).chain(beside(their_values + update, new_values)),
                );
            }
        }
        args.show(&solves)?;
        args.show(&factors)?;
    }
    Ok(())
}

fn beside(peer: Duration, ours: Duration) -> [Cell; 3] {
    [Cell::Time(peer), Cell::Time(ours), Cell::speedup(peer, ours)]
}

/// The median of three calls after one that warms up, or of one if they are long.
fn median(exec: &Exec, mut work: impl FnMut() -> Result<()>) -> Result<Duration> {
    let count = if exec.time(&mut work)? > Duration::from_millis(50) { 1 } else { 3 };
    let mut times = (0..count).map(|_| exec.time(&mut work)).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[count / 2])
}

/// A solve by cuSPARSE, CUDA and OpenCL; cuSPARSE's analysis and ours; and what new values cost cuSPARSE.
fn compare(gpu: &Gpu, a: &Csr<f64>, triangle: Triangle, b: &Vector<f64>) -> Result<[Duration; 6]> {
    let a = if triangle == Triangle::Upper { a.upper(0) } else { a.lower(0) }?;
    let (theirs, [peer, their_analysis, update]) = solve_by_cusparse(gpu, &a, triangle, b)?;
    let time = |exec: &Exec| {
        let (inverse, b, mut x) =
            (Triangular::new(&a.to(exec)?, triangle)?, b.to(exec)?, Vector::zeros(exec, a.rows())?);
        let time = median(exec, || inverse.apply(&b, &mut x))?;
        ensure_close(exec.name(), &x.to_vec()?, &theirs.to_vec()?, 1e-10).map(|()| time)
    };
    let analysis = median(&gpu.cuda, || Triangular::new(&a, triangle).map(drop))?;
    let opencl = time(&gpu.opencl)?;
    Ok([peer, time(&gpu.cuda)?, opencl, their_analysis, analysis, update])
}

/// The solution, and the times of a solve, of the analysis and of taking new values.
fn solve_by_cusparse(
    gpu: &Gpu,
    a: &Csr<f64>,
    triangle: Triangle,
    b: &Vector<f64>,
) -> Result<(Vector<f64>, [Duration; 3])> {
    let (matrix, x, one) = (gpu.csr(a)?, Vector::zeros(&gpu.cuda, a.rows())?, 1f64);
    // The fill mode, and then the type of the diagonal.
    for (attribute, value) in
        [(0i32, i32::from(triangle == Triangle::Upper)), (1, i32::from(triangle == Triangle::UnitLower))]
    {
        call!(gpu, cusparseSpMatSetAttribute(matrix, attribute, &raw const value, size_of::<i32>()))?;
    }
    let (vectors, mut plan, mut bytes) = ([gpu.vector(b)?, gpu.vector(&x)?], std::ptr::null_mut::<()>(), 0usize);
    macro_rules! spsv {
        ($function:ident $(, $last:expr)?) => {
            call!(gpu, $function(gpu.handle, 0i32, &raw const one, matrix, vectors[0], vectors[1], data_type::<f64>(), 0i32, plan $(, $last)?))
        };
    }
    call!(gpu, cusparseSpSV_createDescr(&raw mut plan))?;
    spsv!(cusparseSpSV_bufferSize, &raw mut bytes)?;
    let workspace = gpu.workspace(bytes)?;
    let analysis = median(&gpu.cuda, || spsv!(cusparseSpSV_analysis, address(&workspace)))?;
    let update =
        median(&gpu.cuda, || call!(gpu, cusparseSpSV_updateMatrix(gpu.handle, plan, address(a.values()), 0i32)))?;
    let solve = median(&gpu.cuda, || spsv!(cusparseSpSV_solve))?;
    call!(gpu, cusparseSpSV_destroyDescr(plan)).map(|()| (x, [solve, analysis, update]))
}

/// The analysis and the elimination of `csrilu02`, and our `factor` and `update`.
fn compare_ilu(gpu: &Gpu, a: &Csr<f64>, b: &Vector<f64>) -> Result<([Duration; 2], [Duration; 2])> {
    const USE_LEVELS: i32 = 1;
    let (mut description, mut info, mut bytes): (Object, Object, i32) = (std::ptr::null_mut(), std::ptr::null_mut(), 0);
    call!(gpu, cusparseCreateMatDescr(&raw mut description))?;
    call!(gpu, cusparseCreateCsrilu02Info(&raw mut info))?;
    let (mut values, shape) = (a.values().view().to_vector()?, [a.rows() as i32, a.nnz() as i32]);
    values.view_mut()?;
    let arrays = [address(&values), address(&a.offsets()), address(&a.column_ids())];
    macro_rules! ilu {
        ($function:ident, $($last:expr),*) => {
            call!(gpu, $function(gpu.handle, shape[0], shape[1], description, arrays[0], arrays[1], arrays[2], info, $($last),*))
        };
    }
    ilu!(cusparseDcsrilu02_bufferSize, &raw mut bytes)?;
    let workspace = gpu.workspace(bytes as u32 as usize)?;
    let analysis = median(&gpu.cuda, || ilu!(cusparseDcsrilu02_analysis, USE_LEVELS, address(&workspace)))?;
    let mut eliminate = || {
        values.copy_from(a.values())?;
        once(&gpu.cuda, || ilu!(cusparseDcsrilu02, USE_LEVELS, address(&workspace))).map(|((), time)| time)
    };
    let elimination = eliminate()?.min(eliminate()?);
    call!(gpu, cusparseDestroyCsrilu02Info(info))?;

    let (mut ours, theirs) = (Incomplete::ilu0().factor(a)?, Csr::from_pattern(a.pattern(), values)?);
    let times = [median(&gpu.cuda, || Incomplete::ilu0().factor(a).map(drop))?, median(&gpu.cuda, || ours.update(a))?];
    let mut x = Vector::zeros(&gpu.cuda, a.rows())?;
    ours.apply(b, &mut x)?;
    let expected =
        Triangular::new(&theirs, Triangle::Upper)?.solve(&Triangular::new(&theirs, Triangle::UnitLower)?.solve(b)?)?;
    ensure_close("ILU(0)", &x.to_vec()?, &expected.to_vec()?, 1e-8).map(|()| ([analysis, elimination], times))
}
