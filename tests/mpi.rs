//! Distributed matrices on one to seven ranks, against one process.
//!
//! Each test starts this program again under `mpirun`, where it runs `one_rank`.

mod common;

use common::assert_refused;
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

fn eigenpairs(ranks: &Ranks, _: &Path) -> Result<()> {
    use sparsile::eigen::{Eigen, Method};
    // More than a run of chunks, so that inner products have sums of two levels.
    let scale = (21.0f64 / 200.0).powi(3);
    let a = Matrix::<f64>::generate(ranks, Family::Poisson, scale, &Split::new())?;
    let serial = Family::Poisson.matrix::<f64, i32>(scale)?;
    for method in [Method::Lanczos, Method::Lobpcg] {
        let eigen = || Eigen::smallest(2).method(method).max_iterations(3).allow_unconverged(true);
        let (spread, alone) = (eigen().solve(&a)?, eigen().solve(&serial)?);
        assert_eq!((spread.values(), spread.residuals()), (alone.values(), alone.residuals()));
        let column = |vectors: &Dense<f64>| vectors.view().column(1)?.to_vector();
        assert!(whole(a.row_distribution(), &column(spread.vectors())?)? == column(alone.vectors())?.to_vec()?);
    }
    Ok(())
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

/// All but one rank have no rows.
fn by_hand(ranks: &Ranks, _: &Path) -> Result<()> {
    let count = ranks.size() as f64;
    let a = Matrix::from_triplets(ranks, (2, 3), &[1, 0], &[2, 0], &[1.0, 2.0], &Split::new())?;
    assert_eq!(product(&a, &[1.0, 10.0, 100.0])?, [2.0 * count, 100.0 * count]);
    assert_eq!(product(&a.transpose()?, &[1.0, 10.0])?, [2.0 * count, 0.0, 10.0 * count]);
    let x = a.column_distribution().assemble(&[2, 0], &[4.0, 3.0])?;
    assert_eq!(
        (a.column_distribution().norm(&x)?, a.column_distribution().dot(&x, &x)?),
        (5.0 * count, 25.0 * count * count)
    );

    let empty = Matrix::<f64>::from_rows(ranks, 0, &[0], &[], &[], &Split::new())?;
    let mut x = empty.column_distribution().filled(0.0)?;
    assert!(Solver::new(Method::Cg).solve(&empty, &x.clone(), &mut x)?.converged());
    Ok(())
}

fn generated(ranks: &Ranks, _: &Path) -> Result<()> {
    for family in Family::BENCHMARKS {
        let (mut a, serial) = (Matrix::<f64>::generate(ranks, family, 0.002, &Split::new())?, family.matrix(0.002)?);
        assert_same(&a, &serial)?;
        let own = a.own_rows()?;
        if family == Family::Stencil7 {
            // A grid of 25^3 is cut into slabs, and only the nearest plane of the next is needed.
            let next_to = (0..ranks.size()).filter(|other| other.abs_diff(ranks.rank()) == 1);
            assert_eq!(a.neighbours(), Vec::from_iter(next_to.map(|other| (other, 625))));
            assert!(own.nnz().abs_diff(a.nnz() / ranks.size()) < 2000);
        }
        if family == Family::Circuit {
            let (rows, dense) = (a.row_distribution().range(), signed::<f64>(3 * serial.cols(), 4)?);
            let x = Dense::from_rows(rows.len(), 3, dense[3 * rows.start..3 * rows.end].to_vec())?.to(ranks.exec())?;
            let mut y = Dense::zeros(ranks.exec(), rows.len(), 3)?;
            a.mul_into(&x, &mut y)?;
            let expected = serial.mul(&Dense::from_rows(serial.cols(), 3, dense)?)?.to_vec()?;
            assert!(y.to_vec()? == expected[3 * rows.start..3 * rows.end]);
        }
        a.pack()?;
        a.update(&Vec::from_iter(own.values().to_vec()?.iter().map(|value| value * value)))?;
        let squares = Vector::from_iter(serial.values().to_vec()?.iter().map(|value| value * value));
        assert_same(&a, &Csr::from_pattern(serial.pattern(), squares)?)?;
    }
    Ok(())
}

fn from_triplets_and_rows(ranks: &Ranks, _: &Path) -> Result<()> {
    const SHAPE: (usize, usize) = (1500, 900);
    let (mut random, count) = (fastrand::Rng::with_seed(7), 40_000);
    let rows = Vec::from_iter((0..count).map(|_| random.usize(..SHAPE.0).pow(2) / SHAPE.0));
    let cols = Vec::from_iter((0..count).map(|_| random.usize(..SHAPE.1)));
    let serial = |values: &[f64]| {
        let mut all = Triplets::new(SHAPE.0, SHAPE.1)?;
        all.extend((0..count).map(|at| (rows[at], cols[at], values[at]))).and_then(|()| all.to_csr())
    };
    // Later ranks give more.
    let share = |len: usize| {
        len * ranks.rank().pow(2) / ranks.size().pow(2)..len * (ranks.rank() + 1).pow(2) / ranks.size().pow(2)
    };
    let (first, second) = (signed(count, 1)?, signed(count, 2)?);
    let mut a = Matrix::from_triplets(
        ranks,
        SHAPE,
        &rows[share(count)],
        &cols[share(count)],
        &first[share(count)],
        &Split::new(),
    )?;
    assert_same(&a, &serial(&first)?)?;
    a.update(&second[share(count)])?;
    let serial = serial(&second)?;
    assert_same(&a, &serial)?;
    assert_same(&a.transpose()?, &serial.transpose()?)?;

    let own = serial.select(share(SHAPE.0), ..)?.cast_index::<usize>()?;
    let (offsets, columns) = own.pattern().as_slices()?;
    assert_same(&Matrix::from_rows(ranks, SHAPE.1, offsets, columns, own.values().as_slice()?, &Split::new())?, &serial)
}

fn solves(ranks: &Ranks, _: &Path) -> Result<()> {
    fn check<T: Float>(ranks: &Ranks, cases: &[(Method, usize)]) -> Result<()> {
        let (scale, split) = (0.0005, Split::new().multiple_of(3));
        let (a, serial) =
            (Matrix::<T>::generate(ranks, Family::Poisson, scale, &split)?, Family::Poisson.matrix::<T, i32>(scale)?);
        let b = signed::<T>(serial.rows(), 5)?;
        let own_b = part(a.row_distribution(), &b)?;
        assert!(
            a.row_distribution().dot(&own_b, &own_b)? == vector::dot(&b, &b)?
                && a.row_distribution().norm(&own_b)? == vector::norm(&b)?
        );
        for &(method, block) in cases {
            let (mut x, mut expected) = (a.column_distribution().filled(T::ZERO)?, vec![T::ZERO; b.len()]);
            let new = || Solver::new(method).restart(4).tolerance(1e-3);
            let report = new().preconditioner(&a.jacobi(block)?).solve(&a, &own_b, &mut x)?;
            assert_eq!(
                report,
                new().preconditioner(&Jacobi::with_blocks(&serial, block)?).solve(&serial, &b, &mut expected)?
            );
            assert!(report.converged() && whole(a.column_distribution(), &x)? == expected, "{method:?}");
        }
        // A monitor on one rank stops them all.
        let mut solver = Solver::new(Method::Cg);
        if ranks.rank() == 0 {
            solver = solver.monitor(|_| ControlFlow::Break(()));
        }
        let report = solver.solve(&a, &own_b, &mut a.column_distribution().filled(T::ZERO)?)?;
        assert_eq!((report.stop(), report.iterations()), (Stop::Monitor, 1));
        Ok(())
    }
    check::<f64>(ranks, &[(Method::Cg, 1), (Method::Cg, 3), (Method::BiCgStab, 1), (Method::Gmres, 3)])?;
    check::<Complex<f32>>(ranks, &[(Method::BiCgStab, 3)])
}

/// The solver packs the interior rows of each rank that has enough of them, and later takes new values for them.
fn long_solves(ranks: &Ranks, _: &Path) -> Result<()> {
    let mut a = Matrix::<f64>::generate(ranks, Family::Poisson, 0.008, &Split::new())?;
    let mut serial = Family::Poisson.matrix::<f64, i32>(0.008)?;
    let (b, cg) = (vec![1.0; serial.rows()], || Solver::new(Method::Cg).tolerance(0.0).max_iterations(45));
    let mut kept = cg();
    for _ in 0..2 {
        let (mut x, mut expected) = (a.column_distribution().filled(0.0)?, vec![0.0; b.len()]);
        let report = kept.solve(&a, &part(a.row_distribution(), &b)?, &mut x)?;
        assert!(report == cg().solve(&serial, &b, &mut expected)? && whole(a.column_distribution(), &x)? == expected);
        a.update(&Vec::from_iter(a.own_rows()?.values().as_slice()?.iter().map(|value| 3.0 * value)))?;
        serial.scale(3.0)?;
    }
    Ok(())
}

/// Incomplete factors of blocks, with several columns and a null space.
fn factors(ranks: &Ranks, _: &Path) -> Result<()> {
    const ROWS: usize = 1500;
    // A ring with chords, and no boundary.
    let mut edges = Vec::from_iter((0..ROWS).flat_map(|row| [1, 30].map(|step| (row, (row + step) % ROWS, 1.0))));
    edges.push((1400, 1402, 99.0));
    let entries =
        edges.iter().flat_map(|&(i, j, w): &(usize, usize, f64)| [(i, i, w), (j, j, w), (i, j, -w), (j, i, -w)]);
    let (rows, (cols, mut values)): (Vec<_>, (Vec<_>, Vec<_>)) = entries.map(|(i, j, value)| (i, (j, value))).unzip();
    let serial = |values: &[f64]| {
        let mut triplets = Triplets::<f64>::new(ROWS, ROWS)?;
        triplets.extend((0..values.len()).map(|at| (rows[at], cols[at], values[at])))?;
        triplets.to_csr()
    };
    let own = if ranks.rank() == 0 { rows.len() } else { 0 };
    let split = Split::new().multiple_of(512);
    let mut a = Matrix::from_triplets(ranks, (ROWS, ROWS), &rows[..own], &cols[..own], &values[..own], &split)?;
    let (spread, b) = (a.row_distribution().clone(), Dense::from_rows(ROWS, 3, signed(3 * ROWS, 1)?)?);
    let own_b = b.view().block(spread.range(), 0..3)?.to_dense()?.to(ranks.exec())?;
    let (own_ones, ones) = (spread.filled(1.0)?, [1.0; ROWS]);
    for (options, block, method) in [
        (Incomplete::ic0(), 256, Method::Cg),
        (Incomplete::ssor(1.0).coloured(true).block_size(512), 512, Method::Minres),
        (Incomplete::ilut().block_size(512), 512, Method::Gmres),
    ] {
        let mut factors = a.incomplete(options)?;
        values.iter_mut().for_each(|value| *value *= 3.0);
        a.update(&values[..own]).and_then(|()| a.update_incomplete(&mut factors))?;
        let (mut x, mut expected) = (Dense::zeros(ranks.exec(), own_b.rows(), 3)?, Dense::zeros(b.exec(), ROWS, 3)?);
        let (matrix, new) = (serial(&values)?, || Solver::new(method).tolerance(1e-2));
        let report = new().preconditioner(&factors).null_space(&own_ones).solve(&a, &own_b, &mut x)?;
        let alone = options.block_size(block).factor(&matrix)?;
        assert_eq!(report, new().preconditioner(&alone).null_space(&ones).solve(&matrix, &b, &mut expected)?);
        assert!(report.converged() && report.left_out() > 0.0 && factors.shift() == alone.shift(), "{report}");
        assert!(x.to_vec()? == expected.view().block(spread.range(), 0..3)?.to_vec()?, "{options}");
    }

    // One rank's pivots fail, and all take its shift.
    let diagonal = |at: usize| rows[at] == cols[at];
    (0..values.len()).filter(|&at| diagonal(at) && rows[at] == 1400).for_each(|at| values[at] *= 0.5);
    a.update(&values[..own])?;
    let shift = a.incomplete(Incomplete::ic0())?.shift();
    assert!(shift > 0.0 && shift == Incomplete::ic0().block_size(256).factor(&serial(&values)?)?.shift());
    (0..values.len()).filter(|&at| diagonal(at) && rows[at] == 1400).for_each(|at| values[at] = 0.0);
    a.update(&values[..own])?;
    assert_refused(a.incomplete(Incomplete::ssor(1.0)), ErrorKind::Singular, "row 1400");
    let lsmr = Solver::new(Method::Lsmr).solve(&a, &own_ones, &mut own_ones.clone());
    assert_refused(lsmr, ErrorKind::Unsupported, "LSMR cannot be distributed");
    if ranks.size() > 1 {
        assert_refused(a.incomplete(Incomplete::ilu0().block_size(768)), ErrorKind::Invalid, "across two ranks");
    }
    Ok(())
}

fn multigrid(ranks: &Ranks, _: &Path) -> Result<()> {
    // The first coarse level of the anisotropic problem stays on several ranks, and a later one is thinned.
    let sides = [(Family::Anisotropic, 24), (Family::Convection, 14), (Family::Jump, 11), (Family::Solid, 20)];
    for (family, side) in sides.into_iter().take(if ranks.size() <= 3 { 4 } else { 1 }) {
        let (scale, split) = ((f64::from(side) / 200.0).powi(3), Split::new().multiple_of(family.block_size()));
        let (mut a, mut serial) = (Matrix::generate(ranks, family, scale, &split)?, family.matrix::<f64, i32>(scale)?);
        let (rows, b) = (a.row_distribution().clone(), signed::<f64>(serial.rows(), 5)?);
        let modes = family.near_null(scale, rows.ids())?.map(|modes| modes.to(ranks.exec())).transpose()?;
        let all_modes = family.near_null(scale, 0..b.len())?;
        let [options, all] =
            [&modes, &all_modes].map(|modes| modes.iter().fold(MultigridOptions::new(), MultigridOptions::near_null));
        let (mut spread, mut alone) = (a.multigrid(&options)?, Multigrid::with_options(&serial, &all)?);
        for is_updated in [false, true] {
            if is_updated {
                let stiffer = |value: f64| value * if value > 0.0 { 1.01 } else { 1.0 };
                a.update(&Vec::from_iter(a.own_rows()?.values().to_vec()?.into_iter().map(stiffer)))?;
                serial = Csr::from_pattern(
                    serial.pattern(),
                    Vector::from_iter(serial.values().to_vec()?.into_iter().map(stiffer)),
                )?;
                a.update_multigrid(&mut spread).and(alone.update(&serial))?;
            }
            let (mut x, mut expected) = (rows.filled(0.0)?, vec![0.0; b.len()]);
            let new = || Solver::new(Method::Gmres).max_iterations(3);
            let report = new().preconditioner(&spread).solve(&a, &part(&rows, &b)?, &mut x)?;
            assert_eq!(report, new().preconditioner(&alone).solve(&serial, &b, &mut expected)?, "{family}");
            assert!(
                report.residual() < 0.2 && spread.to_string() == alone.to_string() && whole(&rows, &x)? == expected
            );
        }
        // Bad input on one rank is an error on all, after which they go on.
        let vector = Vector::filled(ranks.exec(), rows.range().len() + usize::from(ranks.rank() == 0), 1.0)?;
        assert_refused(
            a.multigrid(&MultigridOptions::new().near_null(&vector)),
            ErrorKind::Shape,
            "rank 0: the near-null",
        );
        let mut values = a.own_rows()?.values().to_vec()?;
        if rows.range().contains(&(b.len() - 1)) {
            *values.last_mut().unwrap() = f64::NAN;
        }
        a.update(&values)?;
        assert_refused(a.update_multigrid(&mut spread), ErrorKind::Invalid, &format!("row {} ", b.len() - 1));
    }
    Ok(())
}

/// Ranks with no rows, and lists and messages with nothing in them.
fn empty_ranks(ranks: &Ranks, folder: &Path) -> Result<()> {
    assert_refused(ranks.agree::<()>(Err(Error::new(ErrorKind::Limit, ""))), ErrorKind::Limit, "rank 0: ");
    assert!(ranks.broadcast::<i32>(&[])?.is_empty() && ranks.broadcast(&[-1, ranks.rank() as i32])? == [-1, 0]);
    for size in [0, 3] {
        let ids = Vec::from_iter((0..size).filter(|_| ranks.rank() + 1 == ranks.size()));
        for split in [Split::new(), Split::new().assignment(&vec![ranks.size() / 2; size])] {
            let mut a = Matrix::from_triplets(ranks, (size, size), &ids, &ids, &vec![1.0; ids.len()], &split)?;
            a.pack()?;
            a.update(&vec![2.0; ids.len()])?;
            let (rows, path) = (a.row_distribution(), folder.join("small.mtx"));
            rows.write(&path, &rows.assemble(&ids, &vec![4.0; ids.len()])?)?;
            let b = rows.read_vector(&path)?;
            for method in [Method::Cg, Method::BiCgStab, Method::Gmres] {
                let (mut x, mut solver) = (rows.filled(1.0)?, Solver::new(method).preconditioner(a.jacobi(2)?));
                assert!(solver.solve(&a.transpose()?, &b, &mut x)?.converged());
                assert!(whole(rows, &x)?.iter().all(|x: &f64| (x - 2.0).abs() < 1e-12));
            }
            let mut x = rows.filled(1.0)?;
            a.multigrid(&MultigridOptions::new())?.apply(&b, &mut x)?;
            assert!(whole(rows, &x)?.iter().all(|x: &f64| (x - 2.0).abs() < 1e-12));
            for width in [0, 2] {
                let mut y = Dense::<f64>::zeros(ranks.exec(), rows.range().len(), width)?;
                a.mul_into(&y.clone(), &mut y)?;
                rows.write(&path, &y)?;
            }
        }
    }
    Ok(())
}

/// A grid of 1,000 unknowns on the ranks and on one process, and a right side for each.
#[allow(clippy::type_complexity, reason = "it is taken apart at once")]
fn both_ways(ranks: &Ranks) -> Result<(Matrix<f64>, Csr<f64>, [Vector<f64>; 2])> {
    let (a, b) = (Matrix::generate(ranks, Family::Poisson, 1.0 / 8000.0, &Split::new())?, signed(1000, 5)?);
    let own = part(a.row_distribution(), &b)?;
    Ok((a, Family::Poisson.matrix(1.0 / 8000.0)?, [own, b.into()]))
}

fn closures(ranks: &Ranks, _: &Path) -> Result<()> {
    fn all(a: &(dyn LinearOperator<f64> + Sync), b: &Vector<f64>) -> Result<Vec<(Report, Vector<f64>)>> {
        let closure = solve::from_fn(a.exec(), b.len(), |x, y| a.apply(x, y));
        let shifted =
            solve::sum(solve::diagonal(Vector::filled(a.exec(), b.len(), 0.5)?), solve::product(a, &closure)?)?;
        let inner = Solver::new(Method::Cg).tolerance(0.1).approximate_inverse(&closure);
        let cases: [(Solver<'_, f64>, &dyn LinearOperator<f64>); 3] = [
            (Solver::new(Method::Cg), &closure),
            (Solver::new(Method::Cg), &shifted),
            (Solver::new(Method::Gmres).preconditioner(&inner), a),
        ];
        let solve = |(solver, a): (Solver<'_, f64>, &dyn LinearOperator<f64>)| {
            let mut x = Vector::zeros(a.exec(), b.len())?;
            Ok((solver.tolerance(1e-4).solve(a, b, &mut x)?, x))
        };
        cases.into_iter().map(solve).collect()
    }
    let (a, serial, [own_b, b]) = both_ways(ranks)?;
    for ((report, x), expected) in all(&a, &own_b)?.into_iter().zip(all(&serial, &b)?) {
        assert!(report.converged() && (report, whole(a.row_distribution(), &x)?) == (expected.0, expected.1.to_vec()?));
    }
    let (len, mut x) = (own_b.len(), a.row_distribution().filled(0.0)?);
    let checked = solve::from_fn(ranks.exec(), len, |x, y| a.mul_into(x, y));
    assert!(Solver::new(Method::Cg).tolerance(1e-2).solve(&checked, &own_b, &mut x)?.converged());
    assert_refused(
        solve::Blocks::new(ranks.exec(), &[len], &[len])?.with(0, 0, &a),
        ErrorKind::Unsupported,
        "distributed",
    );
    Ok(())
}

/// Penalty rows, and a singular matrix, end as they do on one process.
fn failures(ranks: &Ranks, _: &Path) -> Result<()> {
    const ROWS: usize = 600;
    for penalty in [1e30, 0.0] {
        let mut entries = vec![(0, 0, penalty)];
        for (at, to) in (1..ROWS).flat_map(|at| [(at, at / 2), (at, at * 7 % ROWS)]) {
            entries.extend([(at, at, 1.0), (to, to, 1.0), (at, to, -1.0), (to, at, -1.0)]);
        }
        let mut serial = Triplets::new(ROWS, ROWS)?;
        serial.extend(entries.iter().copied())?;
        let own = entries.into_iter().filter(|_| ranks.rank() == 0);
        let (rows, cols, values): (Vec<_>, Vec<_>, Vec<_>) = own.collect();
        let (a, mut b) =
            (Matrix::from_triplets(ranks, (ROWS, ROWS), &rows, &cols, &values, &Split::new())?, signed(ROWS, 1)?);
        b[0] += 0.3 * penalty;
        let serial: Csr<f64> = serial.to_csr()?;
        for method in [Method::Cg, Method::Gmres] {
            let (mut x, mut expected) = (a.row_distribution().filled(0.0)?, vec![0.0; ROWS]);
            let mut solver = Solver::new(method).restart(8);
            let report = solver.solve(&a, &part(a.row_distribution(), &b)?, &mut x)?;
            assert_eq!((report, report.converged()), (solver.solve(&serial, &b, &mut expected)?, penalty > 0.0));
            assert!(whole(a.row_distribution(), &x)? == expected);
        }
    }
    Ok(())
}

fn own_solver(ranks: &Ranks, _: &Path) -> Result<()> {
    fn descend(a: &dyn LinearOperator<f64>, b: &Vector<f64>) -> Result<Vector<f64>> {
        let (all, zeros) = (solve::collective(a)?, |len| Vector::zeros(a.exec(), len));
        let (mut x, mut r, mut q, mut sums) = (zeros(b.len())?, b.clone(), zeros(b.len())?, zeros(2)?);
        for _ in 0..5 {
            all.agree(a.apply(&r, &mut q))?;
            let mut pass = vector::Pass::new();
            let (rs, qs) = (pass.read(&r)?, pass.read(&q)?);
            all.run(pass.dot(rs, rs, 0).dot(rs, qs, 1), &mut sums)?;
            let step = sums.get(0)? / sums.get(1)?;
            vector::axpy(step, &r, &mut x).and(vector::axpy(-step, &q, &mut r))?;
        }
        Ok(x)
    }
    let (a, serial, [own_b, b]) = both_ways(ranks)?;
    assert!(whole(a.row_distribution(), &descend(&a, &own_b)?)? == descend(&serial, &b)?.to_vec()?);
    Ok(())
}

/// MPI was started as `Funneled`.
fn other_threads(ranks: &Ranks, _: &Path) -> Result<()> {
    let outcome = std::thread::scope(|scope| scope.spawn(|| ranks.agree(Ok(()))).join().unwrap());
    if ranks.size() > 1 {
        assert_refused(outcome, ErrorKind::Invalid, "only the thread");
    }
    Ok(())
}

fn assignments(ranks: &Ranks, folder: &Path) -> Result<()> {
    let serial: Csr<f64> = Family::Mesh.matrix(0.001)?;
    let parts = Vec::from_iter((0..serial.rows()).map(|row| row / 5 % ranks.size()));
    let a = Matrix::<f64>::generate(ranks, Family::Mesh, 0.001, &Split::new().assignment(&parts))?;
    let ids = a.row_distribution().ids();
    assert!(ids.iter().filter(|&&id| parts[id] != ranks.rank()).count() <= 256 && !ids.is_empty());

    let mut order = Vec::from_iter(0..serial.rows() as i32);
    order.sort_by_key(|&row| parts[row as usize]);
    let (order, x) = (Permutation::new(order)?, signed::<f64>(serial.rows(), 3)?);
    let renumbered = serial.select(&order, &order)?.mul(&order.apply(&x)?)?;
    assert!(product(&a, &x)? == order.inverse().apply(&renumbered)?.to_vec()?);

    let path = folder.join("renumbered.mtx");
    a.row_distribution().write(&path, &part(a.row_distribution(), &x)?)?;
    assert!(
        io::read_vector::<f64>(&path)?.to_vec()? == x
            && whole(a.row_distribution(), &a.row_distribution().read_vector::<f64>(&path)?)? == x
    );
    Ok(())
}

fn files(ranks: &Ranks, folder: &Path) -> Result<()> {
    let serial: Csr<f64> = Family::Rmat.matrix(0.002)?;
    let on_rank_0 = |work: &dyn Fn() -> Result<()>| ranks.agree(if ranks.rank() == 0 { work() } else { Ok(()) });
    for name in ["a.mtx.gz", "a.npz"].into_iter().filter(|name| cfg!(feature = "npz") || name.contains("mtx")) {
        on_rank_0(&|| io::write(folder.join(name), &serial))?;
        assert_same(&Matrix::read(ranks, folder.join(name), &Split::new())?, &serial)?;
    }

    let (rows, values) = (Distribution::even(ranks, 700)?, signed::<f64>(1400, 1)?);
    let own = Dense::from_rows(rows.range().len(), 2, values[2 * rows.range().start..2 * rows.range().end].to_vec())?;
    rows.write(folder.join("ours.mtx"), &own.to(ranks.exec())?)?;
    on_rank_0(&|| io::write_dense(folder.join("serial.mtx"), &Dense::from_rows(700, 2, values.clone())?))?;
    assert!(std::fs::read(folder.join("ours.mtx")).unwrap() == std::fs::read(folder.join("serial.mtx")).unwrap());

    if ranks.size() == 2 { samples(ranks) } else { Ok(()) }
}

/// Each small file reads as it does on one process, or is refused as it is there.
fn samples(ranks: &Ranks) -> Result<()> {
    let data = ["matrix-market/valid", "matrix-market/invalid"].into_iter().filter_map(common::data);
    let listings = data.chain(["tests/npz".into()]).flat_map(|folder| std::fs::read_dir(folder).unwrap());
    let mut paths = Vec::from_iter(listings.map(|entry| entry.unwrap().path()));
    paths.sort();
    for path in paths {
        match (io::read::<f64, i64>(&path), Matrix::<f64>::read(ranks, &path, &Split::new())) {
            (Ok(serial), Ok(a)) => {
                let (own, expected) = (a.own_rows()?, serial.select(a.row_distribution().range(), ..)?);
                let bits = |a: &Csr<f64, i64>| {
                    a.values().to_vec().map(|all| Vec::from_iter(all.into_iter().map(f64::to_bits)))
                };
                assert!(own.pattern().same_as(expected.pattern())? && bits(&own)? == bits(&expected)?, "{path:?}");
            }
            (Err(expected), Err(found)) => assert_eq!(found.kind(), expected.kind(), "{found}"),
            (expected, found) => panic!("{path:?}: {found:?}, not {expected:?}"),
        }
    }
    Ok(())
}

fn bad_input_on_one_rank(ranks: &Ranks, folder: &Path) -> Result<()> {
    let (last, split) = (ranks.size() - 1, Split::new());
    let (fault, culprit) = (usize::from(ranks.rank() == last), &format!("rank {last}: "));
    let triplets = |shape, row| Matrix::from_triplets(ranks, shape, &[row], &[0], &[1.0], &split);
    assert_refused(triplets((2, 2), 2 * fault), ErrorKind::OutOfRange, &format!("{culprit}row 2"));
    assert_refused(Matrix::from_rows(ranks, 2, &[0, 1 + fault], &[0], &[1.0], &split), ErrorKind::Invalid, culprit);
    assert_refused(Matrix::<f64>::read(ranks, folder.join("absent.mtx"), &split), ErrorKind::Io, "absent.mtx");
    let outside = Split::new().assignment(&[0, ranks.size()]);
    assert_refused(Matrix::from_triplets(ranks, (2, 2), &[], &[], &[0.0; 0], &outside), ErrorKind::OutOfRange, "row 1");

    let mut a = Matrix::<f64>::generate(ranks, Family::Poisson, 0.0005, &split)?;
    let (b, mut x, len) =
        (a.row_distribution().filled(1.0)?, a.column_distribution().filled(7.0)?, a.row_distribution().range().len());
    let unfit = Vector::zeros(ranks.exec(), len + fault)?;
    assert_refused(a.mul_into(&unfit, &mut x), ErrorKind::Shape, culprit);
    assert_refused(a.row_distribution().norm(&unfit), ErrorKind::Shape, culprit);
    assert_refused(a.row_distribution().write(folder.join("x.mtx"), &unfit), ErrorKind::Shape, culprit);
    assert_refused(a.row_distribution().write(folder.join("absent/x.mtx"), &b), ErrorKind::Io, "cannot write");
    assert_refused(a.update(&vec![1.0; a.own_rows()?.nnz() + fault]), ErrorKind::Shape, culprit);
    assert_eq!(a.apply(&unfit, &mut x.clone()).is_err(), fault == 1);

    let failing = solve::from_fn(ranks.exec(), len, |r: &Vector<f64>, z| {
        if fault == 1 { Err(Error::new(ErrorKind::Device, "unplugged")) } else { z.copy_from(r) }
    });
    for method in [Method::Cg, Method::BiCgStab, Method::Gmres] {
        assert_refused(Solver::new(method).solve(&a, &unfit, &mut x), ErrorKind::Shape, culprit);
        assert_refused(
            Solver::new(method).preconditioner(&failing).solve(&a, &b, &mut x),
            ErrorKind::Device,
            "unplugged",
        );
    }
    if ranks.size() > 1 {
        assert_refused(triplets((2 + fault, 2), 0), ErrorKind::Invalid, "disagree on the number of rows");
        assert_refused(a.jacobi(7), ErrorKind::Invalid, "across two ranks");
        let mut solver = Solver::new(Method::Cg).max_iterations(5 + fault);
        assert_refused(solver.solve(&a, &b, &mut x), ErrorKind::Invalid, "different solver settings");
    }
    assert!(x.to_vec()?.iter().all(|&value| value == 7.0));
    Ok(())
}

#[cfg(feature = "cli")]
#[test]
fn the_command_line_gives_the_same_files() {
    let folder = tempfile::tempdir().unwrap();
    let program = std::env::var_os("SPARSILE_TEST_PROGRAM").unwrap_or(env!("CARGO_BIN_EXE_sparsile").into());
    let run = |mut command: Command, arguments: String| {
        command.args(arguments.split(' ')).current_dir(&folder).output().unwrap()
    };
    let on_ranks = |arguments: String| {
        let mut command = mpirun(3, LIMIT, folder.path());
        command.arg(&program);
        run(command, arguments + " --distributed")
    };
    let matrix: Csr<f64> = Family::Circuit.matrix(0.0005).unwrap();
    io::write(folder.path().join("a.mtx"), &matrix).unwrap();
    let two = sparsile::Dense::from_rows(4096, 2, Vec::from_iter((0..8192).map(f64::from))).unwrap();
    io::write_dense(folder.path().join("two.mtx"), &two).unwrap();
    for command in [
        "spmv a.mtx --transpose",
        "solve gen:poisson:1/2000 --preconditioner block-jacobi --block-size 3",
        "solve gen:poisson:1/2000 --preconditioner multigrid --rhs two.mtx --guess two.mtx",
        "solve gen:solid:1/2000",
    ] {
        let (alone, spread) = (
            run(Command::new(&program), format!("{command} --json -o 1.mtx")),
            on_ranks(format!("{command} --json -o 3.mtx")),
        );
        assert!(alone.status.success() && spread.status.success(), "{}", text_of(&spread));
        let [alone, spread] =
            [alone, spread].map(|output| serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap());
        assert!(
            spread["ranks"] == 3
                && ["nnz", "norm", "iterations", "residual"].iter().all(|key| alone[key] == spread[key])
        );
        assert!(
            std::fs::read(folder.path().join("1.mtx")).unwrap() == std::fs::read(folder.path().join("3.mtx")).unwrap()
        );
    }
    std::fs::write(folder.path().join("parts.txt"), "2\n0\n1\n0\n".repeat(1000)).unwrap();
    let assigned = on_ranks("solve gen:poisson:1/2000 --assignment parts.txt".into());
    assert!(assigned.status.code() == Some(1) && text_of(&assigned).matches("4000 of 4096 nodes").count() == 1);
    assert!(on_ranks("spmv a.mtx --assignment parts.txt".into()).status.success());
}

/// Starts the command line on a rank for each folder and list of arguments.
#[cfg(feature = "cli")]
fn each_with(ranks: &[(&Path, &str)]) -> (Option<i32>, String) {
    let program = std::env::var_os("SPARSILE_TEST_PROGRAM").unwrap_or(env!("CARGO_BIN_EXE_sparsile").into());
    let folder = tempfile::tempdir().unwrap();
    let mut command = mpirun(1, LIMIT, folder.path());
    for (rank, (folder, arguments)) in ranks.iter().enumerate() {
        command.args([":", "-n", "1"].into_iter().filter(|_| rank > 0)).arg("--wdir").arg(folder);
        command.arg(std::fs::canonicalize(&program).unwrap()).args(arguments.split(' ')).arg("--distributed");
    }
    let output = command.output().unwrap();
    (output.status.code(), text_of(&output))
}

#[cfg(feature = "cli")]
#[test]
fn the_command_line_always_ends() {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let (full, bare) = (folders[0].path(), folders[1].path());
    for (first, second, words) in [
        ("--max-iterations 3", "--max-iterations 3", "not converged: the iterations ran out after 3"),
        ("--precision f64", "--precision f32", "disagree on --precision"),
        ("-o x.mtx", "--threads 1", "disagree on --output"),
        ("--method cg", "--method gmres", "disagree on --method"),
        ("--method direct", "--method direct", "a direct solve cannot be distributed"),
        ("--json", "--threads 1", "disagree on --json"),
        ("--rhs absent.mtx", "--rhs absent.mtx", "absent.mtx"),
        ("--threads 1", "--executor opencl:99", "rank 1: "),
    ] {
        let [first, second] = [first, second].map(|options| format!("solve gen:poisson:0.001 {options}"));
        let (status, text) = each_with(&[(full, &first), (full, &second)]);
        assert!(status == Some(1) && text.matches(words).count() == 1, "{second}: {status:?}, {text}");
    }
    let (status, text) = each_with(&[(full, "solve gen:poisson:0.001"), (full, "spmv gen:poisson:0.001")]);
    assert!(status == Some(1) && text.contains("disagree on the command"), "{text}");

    // Only rank 0 has the files, and only one rank has rows.
    io::write(full.join("a.mtx"), &Csr::<f64>::from_diagonal([2.0, 4.0]).unwrap()).unwrap();
    io::write_dense(full.join("b.mtx"), &[2.0, 4.0]).unwrap();
    std::fs::write(full.join("parts"), "1\n1\n").unwrap();
    for (arguments, expected) in
        [("solve a.mtx --rhs b.mtx --assignment parts", [1.0; 2]), ("spmv a.mtx --x b.mtx", [4.0, 16.0])]
    {
        let arguments = format!("{arguments} -o out.mtx");
        let (status, text) = each_with(&[(full, &arguments), (bare, &format!("{arguments} --executor reference"))]);
        assert_eq!(status, Some(0), "{text}");
        assert_eq!(io::read_vector::<f64>(full.join("out.mtx")).unwrap().to_vec().unwrap(), expected);
    }
}
