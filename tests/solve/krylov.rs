use crate::common::{self, assert_refused, sparse};
use crate::on;
use sparsile::generate::Family;
use sparsile::solve::{self, Jacobi, LinearOperator, Method, Report, Solver, Stop};
use sparsile::{Complex, Csr, Error, ErrorKind, Exec, Float, Result, Vector, io};
use std::ops::ControlFlow;

const METHODS: [Method; 3] = [Method::Cg, Method::BiCgStab, Method::Gmres];

/// What each method gives, with Jacobi and without.
fn outcomes<T: Float>(a: &Csr<T>, b: &[T], guess: &[T]) -> Result<Vec<(Report, Vec<T>)>> {
    let (jacobi, mut all) = (Jacobi::new(a)?, Vec::new());
    for solver in
        METHODS.into_iter().flat_map(|method| [Solver::new(method), Solver::new(method).preconditioner(&jacobi)])
    {
        let mut x = on(a.exec(), guess)?;
        all.push((solver.max_iterations(60).solve(a, &on(a.exec(), b)?, &mut x)?, x.to_vec()?));
    }
    Ok(all)
}

/// `|b - A x| / |b|`, by plain loops.
fn residual<T: Float>(a: &Csr<T>, b: &[T], x: &[T]) -> Result<f64> {
    let a = a.to(&Exec::reference())?;
    let ((offsets, columns), values) = (a.pattern().as_slices()?, a.values().as_slice()?);
    let norm = |norm: f64, value: T| norm.hypot(value.convert::<Complex<f64>>().norm());
    let rows = offsets.windows(2).zip(b).map(|(ends, &b)| {
        (ends[0] as usize..ends[1] as usize).fold(b, |rest, at| rest - values[at] * x[columns[at] as usize])
    });
    Ok(rows.fold(0.0, norm) / b.iter().copied().fold(0.0, norm))
}

fn nothing_to_do(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[2.0, 0.0], [0.0, 2.0]])?;
    for (b, guess, expected) in [([2.0, 4.0], [1.0, 2.0], [1.0, 2.0]), ([0.0; 2], [f64::NAN, 2.0], [0.0; 2])] {
        for (report, x) in outcomes(&a, &b, &guess)? {
            assert_eq!(
                (report.stop(), report.iterations(), report.residual(), x),
                (Stop::Converged, 0, 0.0, expected.into())
            );
        }
    }
    assert!(outcomes::<f64>(&Csr::empty(exec, 0, 0)?, &[], &[])?.iter().all(|(report, _)| report.converged()));
    Ok(())
}

fn hermitian(exec: &Exec) -> Result<()> {
    let (i, one, zero) = (Complex::<f64>::I, Complex::ONE, Complex::ZERO);
    for (report, x) in outcomes(&sparse(exec, &[[2.0 * one, i], [-i, 2.0 * one]])?, &[one, zero], &[zero; 2])? {
        assert!(report.converged() && (x[0] - 2.0 / 3.0).norm() + (x[1] - i / 3.0).norm() < 1e-14, "{report}: {x:?}");
    }
    Ok(())
}

fn no_false_success(exec: &Exec) -> Result<()> {
    let (nan, infinity) = (f64::NAN, f64::INFINITY);
    let identity = [[1.0, 0.0], [0.0, 1.0]];
    for (rows, b, guess) in [
        ([[1.0, 0.0], [0.0, 0.0]], [1.0, 1.0], [0.0; 2]),
        ([[1.0, 1.0], [1.0, 1.0]], [1.0, 2.0], [0.0; 2]),
        ([[0.0; 2]; 2], [1.0, 1.0], [0.0; 2]),
        ([[1.0, nan], [nan, 1.0]], [1.0, 1.0], [0.0; 2]),
        ([[1.0, nan], [nan, 1.0]], [0.0, 0.0], [1.0; 2]),
        ([[1e-300, 0.0], [0.0, 1e-300]], [1e300, 1e300], [0.0; 2]),
        (identity, [1.0, nan], [0.0; 2]),
        (identity, [infinity, 1.0], [0.0; 2]),
        (identity, [f64::MAX; 2], [0.0; 2]),
    ] {
        for (report, x) in outcomes(&sparse(exec, &rows)?, &b, &guess)? {
            assert!(!report.converged() && x.iter().all(|x| x.is_finite()), "{rows:?}, {b:?}: {report}, {x:?}");
        }
    }
    // No entry of the matrix ever meets this NaN.
    for (report, _) in outcomes(&sparse(exec, &[[1.0, 0.0], [0.0, 0.0]])?, &[1.0, 0.0], &[1.0, nan])? {
        assert_eq!(report.stop(), Stop::NotFinite);
    }
    let swap = outcomes(&sparse(exec, &[[0.0, 1.0], [1.0, 0.0]])?, &[1.0, 0.0], &[0.0; 2])?;
    assert_eq!(
        (swap[0].0.stop(), swap[2].0.stop(), &swap[4].1[..]),
        (Stop::Breakdown, Stop::Breakdown, &[0.0, 1.0][..])
    );
    Ok(())
}

fn tiny_and_huge_right_sides(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[4.0, 1.0], [1.0, 3.0]])?;
    for unit in [1e-320f64, 1e-300, 1e-170, 1e170, 1e307] {
        for (report, x) in outcomes(&a, &[6.0 * unit, 7.0 * unit], &[0.0; 2])? {
            assert!(
                report.converged() && (x[0] / unit - 1.0).abs() + (x[1] / unit - 2.0).abs() < 1e-7,
                "{unit}: {x:?}"
            );
        }
    }
    Ok(())
}

fn every_operator_gives_the_same_iterates(exec: &Exec) -> Result<()> {
    let a: Csr<f64> = Family::Poisson.matrix(1.0 / 8000.0)?.to(exec)?;
    let (b, narrow) = (Vector::filled(exec, 1000, 1.0)?, a.cast::<f32>()?);
    let closure = solve::from_fn(exec, 1000, |x: &Vector<f64>, y| a.mul_into(x, y));
    let solve = |a: &dyn LinearOperator<f64>| {
        let mut x = Vector::zeros(exec, 1000)?;
        Ok::<_, Error>((Solver::new(Method::Cg).solve(a, &b, &mut x)?, x.to_vec()?))
    };
    let expected = solve(&a)?;
    assert!(expected.0.converged() && residual(&a, &[1.0; 1000], &expected.1)? <= 1e-8);
    for other in [&a.t() as &dyn LinearOperator<f64>, &a.pack()?, &a.to_csc()?, &narrow] {
        assert!(solve(other)? == expected);
    }
    // Its residual is not summed in twice the precision.
    assert!(solve(&closure).is_ok_and(|(report, x)| report.converged() && x == expected.1));
    Ok(())
}

fn monitors_and_limits_stop_at_the_same_iterate(exec: &Exec) -> Result<()> {
    let host: Csr<f64> = Family::Poisson.matrix(1.0 / 8000.0)?;
    for (method, every, last) in
        [(Method::Cg, 1, 5), (Method::Cg, 7, 7), (Method::BiCgStab, 2, 6), (Method::Gmres, 1, 5)]
    {
        let (mut heard, mut x, mut expected) = (Vec::new(), Vector::zeros(exec, 1000)?, [0.0; 1000]);
        let solver = Solver::new(method).check_every(every).monitor(|progress| {
            heard.push(progress);
            if progress.iteration() == 5 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        let report = { solver }.solve(&host.to(exec)?, &Vector::filled(exec, 1000, 1.0)?, &mut x)?;
        let limited = Solver::new(method).max_iterations(last).solve(&host, &[1.0; 1000], &mut expected)?;
        assert_eq!((report.stop(), report.iterations(), limited.stop()), (Stop::Monitor, last, Stop::MaxIterations));
        assert!(x.to_vec()? == expected && heard.iter().map(|progress| progress.iteration()).eq(1..=last));
        let truth = residual(&host, &[1.0; 1000], &expected)?;
        assert!((report.residual() / truth - 1.0).abs() + (heard[last - 1].residual() / truth - 1.0).abs() < 1e-9);
    }
    Ok(())
}

/// Each is solved for a known `x`, and gives the bits that it gives on the host.
fn matrices_from_applications(exec: &Exec) -> Result<()> {
    let Some(folder) = common::data("matrices") else { return Ok(()) };
    fn check<T: Float>(exec: &Exec, host: Csr<T>, method: Method, block: usize, tolerance: f64) -> Result<()> {
        let b = host.mul(&vec![T::ONE; host.cols()])?;
        let solve = |exec: &Exec| {
            let (a, mut x) = (host.to(exec)?, Vector::zeros(exec, b.len())?);
            let jacobi = Jacobi::with_blocks(&a, block)?;
            let report =
                Solver::new(method).tolerance(tolerance).preconditioner(&jacobi).solve(&a, &on(exec, &b)?, &mut x)?;
            Ok::<_, Error>((report, x.to_vec()?))
        };
        let (report, x) = solve(exec)?;
        assert!(report.converged() && residual(&host, &b, &x)? <= 1.01 * tolerance, "{host:?}: {report}");
        assert!((report, x) == solve(&Exec::default())?, "{host:?}");
        Ok(())
    }
    for (name, block) in [("1138_bus", 1), ("bcsstk13", 6), ("bcsstk15", 1)] {
        check::<f64>(exec, io::read(folder.join(format!("{name}.mtx.gz")))?, Method::Cg, block, 1e-8)?;
    }
    check::<f64>(exec, io::read(folder.join("cage8.mtx.gz"))?, Method::Gmres, 1, 1e-12)?;
    check::<Complex<f64>>(exec, io::read(folder.join("mhd1280b.mtx.gz"))?, Method::Cg, 1, 1e-10)?;
    check::<Complex<f64>>(exec, io::read(folder.join("young1c.mtx.gz"))?, Method::BiCgStab, 1, 1e-8)
}

common::on_every_executor!(
    nothing_to_do,
    hermitian,
    no_false_success,
    tiny_and_huge_right_sides,
    every_operator_gives_the_same_iterates,
    monitors_and_limits_stop_at_the_same_iterate,
    matrices_from_applications
);

#[test]
fn an_unreachable_tolerance_ends_early() -> Result<()> {
    let a: Csr<f32> = Family::Poisson.matrix(1.0 / 8000.0)?;
    for method in METHODS {
        let report = Solver::new(method).tolerance(1e-12).solve(&a, &[1f32; 1000], &mut [0.0; 1000])?;
        assert!(report.stop() == Stop::Stagnated && report.iterations() < 1000 && report.residual() < 1e-5, "{report}");
    }
    Ok(())
}

#[test]
fn bad_arguments_leave_x_alone() -> Result<()> {
    let (exec, mut x) = (Exec::default(), [7.0; 2]);
    let (a, small) = (sparse(&exec, &[[2.0, 0.0], [0.0, 2.0]])?, sparse(&exec, &[[1.0]])?);
    let failing = solve::from_fn(&exec, 2, |_, _| Err(Error::new(ErrorKind::Device, "unplugged")));
    let new = || Solver::new(Method::Gmres);
    assert_refused(new().solve(&sparse(&exec, &[[1.0, 1.0]])?, &[1.0], &mut x), ErrorKind::Shape, "not square");
    assert_refused(new().solve(&a, &[1.0], &mut x), ErrorKind::Shape, "the matrix and b");
    assert_refused(new().solve(&small, &[1.0], &mut x), ErrorKind::Shape, "the matrix and x");
    for (mut solver, kind, words) in [
        (new().preconditioner(&small), ErrorKind::Shape, "the preconditioner 1x1"),
        (new().preconditioner(&failing), ErrorKind::Device, "unplugged"),
        (new().tolerance(f64::NAN), ErrorKind::Invalid, "tolerance"),
        (new().restart(0), ErrorKind::Invalid, "restart"),
        (new().restart(usize::MAX).max_iterations(usize::MAX), ErrorKind::OutOfMemory, "GMRES"),
    ] {
        assert_refused(solver.solve(&a, &[1.0; 2], &mut x), kind, words);
    }
    assert_eq!(x, [7.0; 2]);
    Ok(())
}

/// A closure hides its matrix, so that is never packed.
#[test]
fn a_long_solve_packs_its_matrix_and_keeps_its_bits() -> Result<()> {
    use sparsile::executor::{Backend, op};
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    struct Counting(Exec, AtomicUsize);
    // SAFETY: the other executor does all the work.
    unsafe impl sparsile::Executor for Counting {
        fn name(&self) -> &str {
            "counting"
        }
        fn backend(&self) -> Backend<'_> {
            self.0.backend()
        }
        fn packed_spmv(&self, op: op::PackedSpmv<'_>) -> Result<()> {
            self.1.fetch_add(1, Relaxed);
            op.run(self.backend())
        }
    }
    for exec in ["rayon", "cuda"].into_iter().filter_map(crate::common::executor) {
        let (scale, exec) = (if exec.is_host() { 0.003 } else { 0.03 }, Exec::new(Counting(exec, AtomicUsize::new(0))));
        let a = sparsile::generate::Family::Poisson.matrix::<f64, i32>(scale)?.to(&exec)?;
        // The bits of `x`, and how many products were packed.
        let solve = |solver: &mut Solver<'_, f64>, a: &dyn LinearOperator<f64>| {
            let (b, mut x) = (Vector::filled(&exec, a.shape().0, 1.0)?, Vector::zeros(&exec, a.shape().0)?);
            assert_eq!(solver.solve(a, &b, &mut x)?.stop(), Stop::MaxIterations);
            Ok::<_, sparsile::Error>((x.to_vec()?, exec.downcast::<Counting>().unwrap().1.swap(0, Relaxed)))
        };
        let cg = |iterations| Solver::new(Method::Cg).tolerance(0.0).max_iterations(iterations);
        assert_eq!(solve(&mut cg(20), &a)?.1, 0);

        // New values go into the copy that the solver has, and so sooner than another pattern is packed.
        let (mut kept, mut other_values) = (cg(50), a.clone());
        other_values.add_identity(0.01, 3.0)?;
        let other_pattern = a.select(1.., 1..)?;
        for (a, expected) in [(&a, 10..20), (&other_values, 38..48), (&other_pattern, 10..20)] {
            let closure = sparsile::solve::from_fn(&exec, a.rows(), |x, y| a.mul_into(x, y));
            let ((x, packed), hidden) = (solve(&mut kept, a)?, solve(&mut cg(50), &closure)?);
            assert!((x, 0) == hidden && expected.contains(&packed), "{packed} products were packed");
        }
    }
    Ok(())
}
