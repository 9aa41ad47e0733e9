//! Matrices that cannot be coarsened, are singular, or have rows that stand apart.

use crate::common::{assert_refused, on_every_executor, sparse};
use crate::*;
use sparsile::solve::LinearOperator;
use sparsile::{Dense, ErrorKind};

on_every_executor!(what_cannot_be_coarsened_gets_a_smoother, odd_rows_cost_no_iterations, bad_input_is_refused);

fn what_cannot_be_coarsened_gets_a_smoother(exec: &Exec) -> Result<()> {
    let chain = laplacian(20_000, (1..20_000).map(|row| (row - 1, row, 1.0)), |_| 24.0)?;
    for (a, most) in [
        (Csr::identity(exec, 100_000)?, 2),
        (chain.to(exec)?, 6),
        (sparse(exec, &[[-4.0]])?, 1),
        (Csr::empty(exec, 0, 0)?, 0),
    ] {
        let multigrid = Multigrid::new(&a)?;
        assert!(multigrid.levels().len() == 1 && multigrid.operator_complexity() == 1.0, "{multigrid}");
        assert!(solve(&a, &multigrid, Method::Cg, &wavy(a.rows()))?.0 <= most, "{a:?}");
    }
    // A small matrix is inverted, with pivoting.
    let (turn, mut x) = (sparse(exec, &[[0.0, 2.0], [-4.0, 0.0]])?, Vector::zeros(exec, 2)?);
    Multigrid::new(&turn)?.apply(&Vector::from_slice(exec, &[2.0, 8.0])?, &mut x)?;
    assert_eq!(x.to_vec()?, [-2.0, 1.0]);
    Ok(())
}

fn odd_rows_cost_no_iterations(exec: &Exec) -> Result<()> {
    let a: Csr<f64> = Family::Poisson.matrix(scale(12))?;
    let count = |a: Csr<f64>, method| iterations(&a.to(exec)?, method);
    let (plain, is_fixed) = (count(a.clone(), Method::Cg)?, |row: usize| row < 144 || row.is_multiple_of(37));
    let eliminated = changed(&a, |row, col, value| {
        Some(if is_fixed(row) || is_fixed(col) { f64::from(row == col) } else { value })
    })?;
    let penalized = changed(&a, |row, col, value| Some(if row == col && is_fixed(row) { 1e30 } else { value }))?;
    let replaced =
        changed(&a, |row, col, value| if is_fixed(row) { (row == col).then_some(1.0) } else { Some(value) })?;
    let (isolated, pair) = (Csr::identity(a.exec(), 500)?, sparse(a.exec(), &[[2.0, -1.0], [-1.0, 2.0]])?);
    let components = Csr::block_diagonal([&a, &isolated, &pair, &a.map(|value| value * 1e3)?, &pair])?;
    for (case, a) in [eliminated, penalized, components].into_iter().enumerate() {
        let count = count(a, Method::Cg)?;
        assert!(count <= plain + 2, "case {case}: {count} against {plain}");
    }
    assert!(count(replaced, Method::BiCgStab)? <= plain);
    Ok(())
}

#[test]
fn singular_systems_with_a_solution() -> Result<()> {
    let floating = laplacian(8000, grid(20, |a, b, _| 1.0 + 0.1 * ((a + b) % 7) as f64), |_| 0.0)?;
    // Each of these becomes one coarse row, whose diagonal is rounding alone.
    let triangles =
        laplacian(900, (0..900).map(|at| (at, at / 3 * 3 + (at + 1) % 3, 0.1 + 0.7 / (1 + at) as f64)), |_| 0.0)?;
    let empty = Csr::empty(floating.exec(), 5, 5)?;
    for a in [floating.clone(), Csr::block_diagonal([&floating, &triangles, &empty, &floating])?] {
        let (count, x) = solve(&a, &Multigrid::new(&a)?, Method::Cg, &a.mul(&wavy::<f64>(a.rows()))?)?;
        assert!(count <= 15 && x.iter().all(|x| x.abs() < 1e3), "{count}");
    }
    Ok(())
}

#[test]
fn graphs_with_no_geometry_do_not_fill_in() -> Result<()> {
    let (rows, mut random) = (30_000, fastrand::Rng::with_seed(4));
    let expander = Vec::from_iter((0..5 * rows).map(|at| (at % rows, random.usize(0..rows), 1.0)));
    let hub =
        Vec::from_iter(grid(31, |_, _, _| 1.0).into_iter().chain((1..rows).step_by(3).map(|leaf| (0, leaf, 1.0))));
    for edges in [expander, hub, (1..rows).map(|leaf| (0, leaf, 1.0)).collect()] {
        let a = laplacian(rows, edges, |_| 0.01)?;
        let multigrid = Multigrid::new(&a)?;
        assert!(multigrid.operator_complexity() <= 1.8, "{multigrid}");
        assert!(solve(&a, &multigrid, Method::Cg, &wavy(rows))?.0 <= 30);
    }
    Ok(())
}

/// Any pattern and any finite values give a finite operator, with the same bits on any threads.
#[test]
fn random_matrices_give_finite_results() -> Result<()> {
    let (mut random, threads) = (fastrand::Rng::with_seed(5), common::executor("rayon").unwrap());
    for _ in 0..60 {
        let (block, is_symmetric, bias) = (random.usize(1..4), random.bool(), random.f64());
        let (rows, reach) = (block * random.usize(1..500), random.usize(1..40));
        let mut entries =
            Vec::from_iter((0..rows).map(|row| (row, row, f64::from(random.u8(0..8)))).filter(|entry| entry.2 != 1.0));
        for _ in 0..random.usize(0..5 * rows) {
            let (row, value) = (random.usize(0..rows), random.f64() * bias - 1.0 + 0.5 * bias);
            let col = (row + random.usize(0..reach)) % rows;
            entries.extend([(row, col, value), (col, row, value)].into_iter().take(1 + usize::from(is_symmetric)));
        }
        let a = assemble(rows, entries)?;
        let [expected, found] = [&Exec::reference(), &threads].map(|exec| {
            let multigrid = Multigrid::with_options(&a.to(exec)?, &MultigridOptions::new().block_size(block))?;
            let mut z = vec![0.0; rows];
            multigrid.apply_to(&wavy(rows), &mut z).map(|()| z)
        });
        let expected: Vec<f64> = expected?;
        assert!(expected.iter().all(|z| z.is_finite()) && found? == expected, "{a:?} in blocks of {block}");
    }
    Ok(())
}

fn bad_input_is_refused(exec: &Exec) -> Result<()> {
    let a: Csr<f64> = Family::Poisson.matrix(scale(7))?.to(exec)?;
    let with = |options| Multigrid::with_options(&a, &options);
    assert_refused(Multigrid::new(&Csr::<f64>::empty(exec, 2, 3)?), ErrorKind::Shape, "not square");
    assert_refused(with(MultigridOptions::new().block_size(0)), ErrorKind::Invalid, "1 to 64");
    assert_refused(with(MultigridOptions::new().block_size(2)), ErrorKind::Shape, "blocks of 2");
    let [short, none, zero] =
        [(342, 1), (343, 0), (343, 2)].map(|(rows, cols)| Dense::zeros(exec, rows, cols).unwrap());
    assert_refused(with(MultigridOptions::new().near_null(&short)), ErrorKind::Shape, "342 rows");
    assert_refused(with(MultigridOptions::new().near_null(&none)), ErrorKind::Invalid, "not 0");
    assert_refused(with(MultigridOptions::new().near_null(&zero)), ErrorKind::Invalid, "vector 0 is zero");

    let (mut multigrid, b) = (Multigrid::new(&a)?, vec![1.0; 343]);
    let before = solve(&a, &multigrid, Method::Cg, &b)?;
    for (place, bad) in [((5, 6), f64::NAN), ((5, 5), f64::INFINITY)] {
        let spoiled = changed(&a, |row, col, value| Some(if (row, col) == place { bad } else { value }))?.to(exec)?;
        assert_refused(Multigrid::new(&spoiled), ErrorKind::Invalid, "row 5 ");
        assert_refused(multigrid.update(&spoiled), ErrorKind::Invalid, "row 5 ");
    }
    assert_refused(multigrid.update(&Csr::identity(exec, 343)?), ErrorKind::WrongPattern, "another pattern");
    let mut y = Vector::filled(exec, 343, 7.0)?;
    assert_refused(multigrid.apply(&Vector::zeros(exec, 3)?, &mut y), ErrorKind::Shape, "343x343");
    assert!(y.to_vec()? == [7.0; 343] && solve(&a, &multigrid, Method::Cg, &b)? == before);
    Ok(())
}
