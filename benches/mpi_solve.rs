//! An iteration of CG with Jacobi on the ranks of an MPI job. `scripts/compare-mpi` runs PETSc beside it.

mod support;

use clap::Parser;
use mpi::collective::SystemOperation;
use mpi::traits::*;
use sparsile::Result;
use sparsile::distributed::{Matrix, Ranks, Split};
use sparsile::generate::Family;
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
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let Args { side, iterations, executor, .. } = Args::parse();
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().expect("it is the first pool");
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).expect("MPI starts only once");
    let ranks = Ranks::open(&universe.world(), &executor)?;
    let ((mut a, jacobi), set_up) = once(ranks.exec(), || {
        let a = Matrix::generate(&ranks, Family::Poisson, poisson::scale(side), &Split::new())?;
        a.jacobi(1).map(|jacobi| (a, jacobi))
    })?;
    let (in_place, _) = poisson::iteration(&a, Some(&jacobi), iterations)?;
    let ((), packing) = once(ranks.exec(), || a.pack())?;
    let (packed, x) = poisson::iteration(&a, Some(&jacobi), iterations)?;
    let norm = a.row_distribution().norm(&sparsile::Vector::from(x).to(ranks.exec())?)?;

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
