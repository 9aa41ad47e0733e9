//! Building, multiplying, reading and writing.

use crate::*;

/// All but one rank have no rows.
pub fn by_hand(ranks: &Ranks, _: &Path) -> Result<()> {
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

pub fn generated(ranks: &Ranks, _: &Path) -> Result<()> {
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

pub fn from_triplets_and_rows(ranks: &Ranks, _: &Path) -> Result<()> {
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

/// Ranks with no rows, and lists and messages with nothing in them.
pub fn empty_ranks(ranks: &Ranks, folder: &Path) -> Result<()> {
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

/// MPI was started as `Funneled`.
pub fn other_threads(ranks: &Ranks, _: &Path) -> Result<()> {
    let outcome = std::thread::scope(|scope| scope.spawn(|| ranks.agree(Ok(()))).join().unwrap());
    if ranks.size() > 1 {
        assert_refused(outcome, ErrorKind::Invalid, "only the thread");
    }
    Ok(())
}

pub fn assignments(ranks: &Ranks, folder: &Path) -> Result<()> {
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

pub fn files(ranks: &Ranks, folder: &Path) -> Result<()> {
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

pub fn bad_input_on_one_rank(ranks: &Ranks, folder: &Path) -> Result<()> {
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
