//! Distributed matrices on one to seven ranks, against one process.
//!
//! Each test starts this program again under `mpirun`, where it runs `one_rank`.

#[cfg(feature = "cli")]
#[path = "mpi/cli.rs"]
mod cli;
mod common;
#[path = "mpi/matrices.rs"]
mod matrices;
#[path = "mpi/solvers.rs"]
mod solvers;

use common::assert_refused;
use matrices::*;
use solvers::*;
use sparsile::distributed::{Distribution, Matrix, Ranks, Split, mpi};
use sparsile::generate::{Family, random_values};
use sparsile::solve::{
    self, Incomplete, Jacobi, LinearOperator, Method, Multigrid, MultigridOptions, Report, Solver, Stop,
};
use sparsile::{Complex, Csr, Dense, Error, ErrorKind, Float, Permutation, Result, Triplets, Vector, io, vector};
use std::ops::ControlFlow;
use std::path::Path;
use std::process::{Command, Output};

/// For jobs that once hung, and take under a second.
const LIMIT: u32 = 60;

/// The job is ended after `seconds`, with status 110.
fn mpirun(ranks: usize, seconds: u32, folder: &Path) -> Command {
    let mut command = common::command("mpirun");
    command.args(["--oversubscribe", "--bind-to", "none", "--timeout", &seconds.to_string(), "-n", &ranks.to_string()]);
    command.env("OMPI_ALLOW_RUN_AS_ROOT", "1").env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
    // Launches at the same time would race for one session folder.
    command.env("OMPI_MCA_orte_tmpdir_base", folder);
    command
}

fn text_of(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into()
}

/// Ranks take the `executors` in turn.
fn this_program(ranks: usize, executors: &str, folder: &Path) -> Command {
    let mut command = mpirun(ranks, 600, folder);
    command.arg(std::env::current_exe().unwrap()).args(["--exact", "one_rank", "--ignored", "--nocapture"]);
    command.env("RANK_EXECUTORS", executors).env("RANK_FOLDER", folder);
    command
}

fn launch(ranks: usize, executors: &str) {
    let folder = tempfile::tempdir().unwrap();
    let output = this_program(ranks, executors, folder.path()).output().unwrap();
    let text = text_of(&output);
    assert!(output.status.success() && text.matches("this rank passed").count() == ranks, "{text}");
}

#[test]
fn on_one_to_seven_ranks() {
    [1, 2, 3, 4, 7].into_iter().for_each(|ranks| launch(ranks, "rayon,reference"));
}

/// Runs `one_rank_leaves` on three ranks.
fn leaving(how: &str, others_do: &str) -> (Option<i32>, String) {
    let folder = tempfile::tempdir().unwrap();
    let mut command = mpirun(3, LIMIT, folder.path());
    command.arg(std::env::current_exe().unwrap()).args(["--exact", "one_rank_leaves", "--ignored", "--nocapture"]);
    let output = command.env("RANK_LEAVES", how).env("RANKS_DO", others_do).output().unwrap();
    (output.status.code(), text_of(&output))
}

#[test]
fn a_rank_that_fails_ends_all_and_says_why() {
    let in_our_calls = ["agree", "generate", "sum", "product", "solve", "write", "unwrap"].map(|call| ("error", call));
    for (how, others_do) in
        in_our_calls.into_iter().chain([("panic", "solve"), ("panic", "barrier"), ("run", "barrier")])
    {
        let (status, text) = leaving(how, others_do);
        assert!(status == Some(101) && text.contains("the true cause"), "{how}, {others_do}: {status:?}, {text}");
    }
    for (how, words) in [("quietly", "left while"), ("astray", "different calls")] {
        let (status, text) = leaving(how, "solve");
        assert!(status == Some(101) && text.contains(words), "{how}: {status:?}, {text}");
    }
}

#[test]
#[ignore = "another test runs it under mpirun"]
fn one_rank_leaves() -> Result<()> {
    use mpi::traits::CommunicatorCollectives;
    let (Ok(how), Ok(others_do)) = (std::env::var("RANK_LEAVES"), std::env::var("RANKS_DO")) else {
        common::skip("it is not under mpirun");
        return Ok(());
    };
    let work = |ranks: &Ranks| {
        // Its halo is too long for MPI to send unless it is being received.
        let generate = || Matrix::<f64>::generate(ranks, Family::Poisson, 0.004, &Split::new());
        let a = generate()?;
        let (b, mut x) = (a.row_distribution().filled(1.0)?, a.row_distribution().filled(0.0)?);
        match if ranks.rank() == 1 { &how } else { &others_do }.as_str() {
            "error" | "run" => Err(Error::new(ErrorKind::Io, "the true cause")),
            "panic" => panic!("the true cause"),
            "quietly" => Ok(()),
            "astray" => ranks.max(0).map(drop),
            "agree" => ranks.agree(Ok(())),
            "generate" => generate().map(drop),
            "sum" => a.row_distribution().norm(&b).map(drop),
            "product" => a.apply(&b, &mut x),
            "write" => a.row_distribution().write(tempfile::tempdir()?.path().join("x.mtx"), &b),
            "unwrap" => panic!("{:?}", ranks.max(0)),
            "barrier" => Ok(mpi::topology::SimpleCommunicator::world()).map(|world| world.barrier()),
            _ => Solver::new(Method::Cg).solve(&a, &b, &mut x).map(drop),
        }
    };
    if how == "run" {
        return Ranks::run("reference", work);
    }
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
    work(&Ranks::open(&universe.world(), "reference")?)
}

/// Two ranks share the device, and one between them is on the host.
mod with_a_device {
    #[test]
    fn cuda() {
        crate::common::executor("cuda").inspect(|_| crate::launch(3, "cuda,rayon"));
    }

    #[test]
    fn opencl() {
        crate::common::executor("opencl").inspect(|_| crate::launch(2, "opencl,rayon"));
    }
}

#[test]
#[ignore = "the other tests run it under mpirun"]
fn one_rank() {
    use mpi::traits::Communicator;
    let (Ok(executors), Some(folder)) = (std::env::var("RANK_EXECUTORS"), std::env::var_os("RANK_FOLDER")) else {
        return common::skip("it is not under mpirun");
    };
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
    let executor = executors.split(',').cycle().nth(universe.world().rank() as usize).unwrap();
    let ranks = Ranks::open(&universe.world(), executor).unwrap();
    let small = [by_hand, factors, multigrid, eigenpairs, empty_ranks, own_solver, other_threads];
    let large =
        [generated, from_triplets_and_rows, solves, closures, failures, assignments, files, bad_input_on_one_rank];
    for case in small.into_iter().chain(large.into_iter().filter(|_| ranks.size() <= 4)) {
        case(&ranks, Path::new(&folder)).unwrap();
    }
    if ranks.size() == 2 {
        long_solves(&ranks, Path::new(&folder)).unwrap();
    }
    println!("this rank passed");
}

fn part<T: Float>(of: &Distribution, whole: &[T]) -> Result<Vector<T>> {
    Vector::from_iter(of.ids().into_iter().map(|id| whole[id])).to(of.ranks().exec())
}

fn whole<T: Float>(of: &Distribution, part: &Vector<T>) -> Result<Vec<T>> {
    of.fetch(part, 0..of.total())
}

/// Values of either sign, so that the order of a sum shows.
fn signed<T: Float>(len: usize, seed: u64) -> Result<Vec<T>> {
    Ok(random_values::<T>(len, seed)?.into_iter().map(|value| value - T::ONE).collect())
}

fn product<T: Float>(a: &Matrix<T>, x: &[T]) -> Result<Vec<T>> {
    let mut y = a.row_distribution().filled(T::ONE)?;
    a.mul_into(&part(a.column_distribution(), x)?, &mut y)?;
    whole(a.row_distribution(), &y)
}

#[track_caller]
fn assert_same<T: Float>(a: &Matrix<T>, serial: &Csr<T>) -> Result<()> {
    let x = signed::<T>(serial.cols(), 3)?;
    assert!(a.nnz() == serial.nnz() && product(a, &x)? == serial.mul(&x)?, "{a:?}");
    Ok(())
}

/// A grid of 1,000 unknowns on the ranks and on one process, and a right side for each.
#[allow(clippy::type_complexity, reason = "it is taken apart at once")]
fn both_ways(ranks: &Ranks) -> Result<(Matrix<f64>, Csr<f64>, [Vector<f64>; 2])> {
    let (a, b) = (Matrix::generate(ranks, Family::Poisson, 1.0 / 8000.0, &Split::new())?, signed(1000, 5)?);
    let own = part(a.row_distribution(), &b)?;
    Ok((a, Family::Poisson.matrix(1.0 / 8000.0)?, [own, b.into()]))
}
