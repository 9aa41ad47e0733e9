//! An iteration of CG with Jacobi, or a whole solve with multigrid, on the ranks of an MPI job.
//! `scripts/compare-mpi` runs PETSc beside it.

mod support;

use clap::Parser;
use mpi::collective::SystemOperation;
use mpi::traits::*;
use sparsile::distributed::{Matrix, Ranks, Split};
use sparsile::generate::Family;
use sparsile::solve::{Jacobi, LinearOperator, Method, MultigridOptions, Solver, from_fn};
use sparsile::{Result, Vector};
use std::time::Duration;
use support::{once, poisson};

#[derive(Parser)]
struct Args {
    /// Unknowns along a side of the grid
    #[arg(long, default_value = "128")]
    side: usize,
    #[arg(long, default_value = "100")]
    iterations: usize,
    #[arg(long, default_value = "rayon")]
    executor: String,
    /// Times the set-up of multigrid and a solve to 1e-8
    #[arg(long)]
    multigrid: bool,
    /// Also times what the ranks can do at once with no messages: solves of their own, and reads of memory
    #[arg(long)]
    apart: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let Args { side, iterations, executor, multigrid, apart, .. } = Args::parse();
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().expect("it is the first pool");
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).expect("MPI starts only once");
    let ranks = Ranks::open(&universe.world(), &executor)?;
    if multigrid {
        return whole_solve(&ranks, side);
    }
    let ((mut a, jacobi), set_up) = once(ranks.exec(), || {
        let a = Matrix::generate(&ranks, Family::Poisson, poisson::scale(side), &Split::new())?;
        a.jacobi(1).map(|jacobi| (a, jacobi))
    })?;
    let (in_place, _) = poisson::iteration(&poisson::in_place(&a), Some(&jacobi), iterations)?;
    let ((), packing) = once(ranks.exec(), || a.pack())?;
    let (packed, x) = poisson::iteration(&a, Some(&jacobi), iterations)?;
    let norm = a.row_distribution().norm(&Vector::from(x).to(ranks.exec())?)?;

    let neighbours = a.neighbours();
    let (own, mut most) =
        ([neighbours.len(), neighbours.iter().map(|(_, count)| count).sum(), peak_megabytes()], [0usize; 3]);
    universe.world().all_reduce_into(&own[..], &mut most[..], SystemOperation::max());
    if ranks.rank() == 0 {
        let [neighbours, halo, megabytes] = most;
        println!(
            "sparsile on {} x {executor}, {side}^3: in place {in_place:.2?}, packed {packed:.2?}, |x| = {norm:e}; set-up \
             {set_up:.2?}, packing {packing:.2?}; at most {neighbours} neighbours, a halo of {halo} and {megabytes} MB a rank",
            ranks.size()
        );
    }
    if apart {
        let own = poisson::matrix((side as f64 / (ranks.size() as f64).cbrt()).round() as usize)?.to(ranks.exec())?;
        let (jacobi, own) = ranks.agree(Jacobi::new(&own).and_then(|jacobi| Ok((jacobi, own.pack()?))))?;
        let slowest = |time: Duration| ranks.max(time.as_nanos() as u64).map(Duration::from_nanos);
        let alone = slowest(poisson::iteration(&own, Some(&jacobi), iterations)?.0)?;
        // An iteration has two sums, and so waits twice for the slowest rank.
        let waits = from_fn(ranks.exec(), own.rows(), |x: &Vector<f64>, y| {
            ranks.agree(Ok(())).and_then(|()| ranks.agree(own.apply(x, y)))
        });
        let in_step = slowest(poisson::iteration(&waits, Some(&jacobi), iterations)?.0)?;
        let product = |a: &dyn LinearOperator<f64>| {
            let (x, mut y) = (Vector::filled(a.exec(), a.shape().0, 1.0)?, Vector::zeros(a.exec(), a.shape().0)?);
            let all = poisson::median_solve(|| a.exec().time(|| (0..iterations).try_for_each(|_| a.apply(&x, &mut y))));
            slowest(all? / iterations as u32)
        };
        let products = [product(&own)?, product(&a)?];
        let words = vec![1u64; 1 << 24];
        let read = poisson::median_solve(|| {
            ranks.agree(Ok(()))?;
            let sum = || ranks.agree(Ok(std::hint::black_box(&words).iter().step_by(8).sum::<u64>()));
            once(ranks.exec(), || sum().map(std::hint::black_box)).map(|(_, time)| time)
        })?;
        if ranks.rank() == 0 {
            let rate = (ranks.size() * size_of_val(&words[..])) as f64 / read.as_secs_f64() / 1e9;
            println!(
                "apart {alone:.2?}, in step {in_step:.2?}; a product apart and shared {products:.2?}; reads {rate:.1} GB/s"
            );
        }
    }
    Ok(())
}

fn whole_solve(ranks: &Ranks, side: usize) -> Result<()> {
    let a = Matrix::<f64>::generate(ranks, Family::Poisson, poisson::scale(side), &Split::new())?;
    let (b, mut x) = (a.row_distribution().filled(1.0)?, a.row_distribution().filled(0.0)?);
    let (multigrid, set_up) = once(ranks.exec(), || a.multigrid(&MultigridOptions::new()))?;
    let (report, solve) =
        once(ranks.exec(), || Solver::new(Method::Cg).preconditioner(&multigrid).solve(&a, &b, &mut x))?;
    let (norm, megabytes) = (a.row_distribution().norm(&x)?, ranks.max(peak_megabytes() as u64)?);
    if ranks.rank() == 0 {
        let size = ranks.size();
        println!(
            "sparsile on {size} ranks, {side}^3: set-up {set_up:.2?}, solve {solve:.2?}, {report}, |x| = {norm:e}; {megabytes} MB"
        );
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn peak_megabytes() -> usize {
    // SAFETY: the struct holds only integers, and the call fills it.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    usage.ru_maxrss as usize * 1024 / 1_000_000
}

#[cfg(not(target_os = "linux"))]
fn peak_megabytes() -> usize {
    0
}
