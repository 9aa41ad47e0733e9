//! Solvers and preconditioners, which give the bits of one process.

use crate::*;

pub fn solves(ranks: &Ranks, _: &Path) -> Result<()> {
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
pub fn long_solves(ranks: &Ranks, _: &Path) -> Result<()> {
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
pub fn factors(ranks: &Ranks, _: &Path) -> Result<()> {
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

pub fn multigrid(ranks: &Ranks, _: &Path) -> Result<()> {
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

pub fn closures(ranks: &Ranks, _: &Path) -> Result<()> {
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
pub fn failures(ranks: &Ranks, _: &Path) -> Result<()> {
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

pub fn own_solver(ranks: &Ranks, _: &Path) -> Result<()> {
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

pub fn eigenpairs(ranks: &Ranks, _: &Path) -> Result<()> {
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
