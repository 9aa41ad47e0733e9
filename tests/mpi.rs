//! Distributed matrices on one to four ranks, against one process.
//!
//! Each test starts this program again under `mpirun`, where it runs `one_rank`.

mod common;

use common::assert_refused;
use sparsile::distributed::{Distribution, Matrix, Ranks, Split, mpi};
use sparsile::generate::{Family, random_values};
use sparsile::solve::{self, Jacobi, LinearOperator, Method, Solver, Stop};
use sparsile::{Complex, Csr, Dense, Error, ErrorKind, Float, Permutation, Result, Triplets, Vector, io, vector};
use std::ops::ControlFlow;
use std::path::Path;
use std::process::{Command, Output};

fn mpirun(ranks: usize, folder: &Path) -> Command {
    let mut command = common::command("mpirun");
    command.args(["--oversubscribe", "--bind-to", "none", "--timeout", "600", "-n", &ranks.to_string()]);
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
    let mut command = mpirun(ranks, folder);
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
fn on_one_to_four_ranks() {
    (1..=4).for_each(|ranks| launch(ranks, "rayon,reference"));
}

#[test]
fn a_panic_on_one_rank_ends_all() {
    let folder = tempfile::tempdir().unwrap();
    let output = this_program(2, "rayon", folder.path()).env("RANK_THAT_PANICS", "1").output().unwrap();
    assert_eq!(output.status.code(), Some(101), "{}", text_of(&output));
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
    let universe = mpi::initialize().unwrap();
    let executor = executors.split(',').cycle().nth(universe.world().rank() as usize).unwrap();
    let ranks = Ranks::open(&universe.world(), executor).unwrap();
    assert!(std::env::var("RANK_THAT_PANICS") != Ok(ranks.rank().to_string()), "as asked");
    for case in [by_hand, generated, from_triplets_and_rows, solves, assignments, files, bad_input_on_one_rank] {
        case(&ranks, Path::new(&folder)).unwrap();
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
        let mut command = mpirun(3, folder.path());
        command.arg(&program);
        run(command, arguments + " --distributed")
    };
    let matrix: Csr<f64> = Family::Circuit.matrix(0.0005).unwrap();
    io::write(folder.path().join("a.mtx"), &matrix).unwrap();
    for command in ["spmv a.mtx --transpose", "solve gen:poisson:1/2000 --preconditioner block-jacobi --block-size 3"] {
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
