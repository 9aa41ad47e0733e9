use crate::common::{assert_refused, data, on_every_executor, sparse};
use crate::{assert_near, grid};
use sparsile::generate::random_values;
use sparsile::solve::{self, Cause, Incomplete, Jacobi, LinearOperator, Method, Report, Solver, Stop};
use sparsile::{Complex, Csr, Dense, DenseView, DenseViewMut, ErrorKind, Exec, Float, Result, Vector};
use std::cell::Cell;
use std::ops::ControlFlow;

on_every_executor!(minres, complex_by_hand, least_squares, a_null_space, columns_keep_their_bits);

/// The report and the solution, from a first guess of zero.
fn run<T: Float>(solver: &mut Solver<'_, T>, a: &dyn LinearOperator<T>, b: &[T]) -> Result<(Report, Vec<T>)> {
    let mut x = Vector::zeros(a.exec(), a.shape().1)?;
    Ok((solver.solve(a, &Vector::from_slice(a.exec(), b)?, &mut x)?, x.to_vec()?))
}

fn minres(exec: &Exec) -> Result<()> {
    let new = || Solver::new(Method::Minres);
    let a = sparse(exec, &[[1.0, 0.0], [0.0, -1.0]])?;
    for mut solver in [new(), new().preconditioner(Jacobi::new(&a)?)] {
        let (report, x) = run(&mut solver, &a, &[1.0, 1.0])?;
        assert!(report.converged(), "{report}");
        assert_near(&x, &[1.0, -1.0], 1e-12);
    }

    // Six eigenvalues are negative.
    let (a, definite, expected) =
        (grid(exec, 12, Some(3.2))?, grid(exec, 12, Some(4.0))?, random_values::<f64>(144, 1)?);
    let (b, host) = (a.mul(&Vector::from_slice(exec, &expected)?)?.to_vec()?, Exec::reference());
    let mut history = Vec::new();
    let listen = |progress: solve::Progress| {
        history.push(progress.residual());
        ControlFlow::Continue(())
    };
    let (plain, x) = run(&mut new().monitor(listen), &a, &b)?;
    assert!(plain.converged() && history.is_sorted_by(|a, b| a >= b), "{plain}");
    assert_near(&x, &expected, 1e-5);
    for sign in [1.0, -1.0] {
        let solve = |exec: &Exec| {
            let factors = Incomplete::ic0().factor(&definite.plus_identity(0.0, sign)?.to(exec)?)?;
            run(&mut new().preconditioner(factors), &a.to(exec)?, &b)
        };
        let (report, x) = solve(exec)?;
        assert!(report.converged() && report.iterations() < plain.iterations(), "{report} against {plain}");
        assert_near(&x, &expected, 1e-5);
        assert!((report, x) == solve(&host)?);
    }

    let failed = run(&mut new().preconditioner(&a), &a, &b)?.0;
    assert_eq!(failed.cause(), Some(Cause::Indefinite), "{failed}");
    let failed = run(&mut new(), &a.upper(0)?.add(&a)?, &b)?.0;
    assert!(failed.converged() || failed.cause() == Some(Cause::NotHermitian), "{failed}");
    let failed = run(&mut new(), &sparse(exec, &[[0.0, 1.0], [-1.0, 0.0]])?, &[1.0, 2.0])?.0;
    assert_eq!(failed.cause(), Some(Cause::NotHermitian), "{failed}");
    let (failed, x) = run(&mut new(), &sparse(exec, &[[1.0, 0.0], [0.0, 0.0]])?, &[1.0, 1.0])?;
    assert!(
        failed.cause() == Some(Cause::Singular) && (x[0] - 1.0).abs() < 1e-9 && x[1].abs() < 9.0,
        "{failed}, {x:?}"
    );
    Ok(())
}

fn complex_by_hand(exec: &Exec) -> Result<()> {
    let [zero, one, i] = [Complex::ZERO, Complex::ONE, Complex::<f32>::I];
    let a = sparse(exec, &[[2.0 * one, i], [-i, 2.0 * one]])?;
    for method in [Method::Minres, Method::Lsmr] {
        let (report, x) = run(&mut Solver::new(method), &a, &[3.0 * one, zero])?;
        assert!(report.converged() && (x[0] - 2.0).l1_norm() + (x[1] - i).l1_norm() < 1e-5, "{report}, {x:?}");
    }
    // The residual is large, and single precision cannot make it orthogonal.
    let (report, x) = run(&mut Solver::new(Method::Lsmr), &sparse(exec, &[[i], [3.0 * one]])?, &[i, 3.001 * one])?;
    assert!(report.converged() && (x[0] - 1.0003).l1_norm() < 1e-6, "{report}, {x:?}");
    Ok(())
}

fn least_squares(exec: &Exec) -> Result<()> {
    let check = |a: &dyn LinearOperator<f64>, b: &[f64], expected: &[f64]| -> Result<(f64, usize)> {
        let (report, x) = run(&mut Solver::new(Method::Lsmr), a, b)?;
        assert!(report.converged(), "{report}");
        let relative = Vec::from_iter(x.iter().zip(expected).map(|(x, to)| if *to == 0.0 { *x } else { x / to - 1.0 }));
        assert_near(&relative, &vec![0.0; expected.len()], 1e-7);
        Ok((report.residual(), report.iterations()))
    };
    let flat = sparse(exec, &[[1.0, 1.0], [1.0, 1.0], [0.0, 0.0]])?;
    assert!((check(&flat, &[1.0, 3.0, 5.0], &[1.0, 1.0])?.0 - (27.0f64 / 35.0).sqrt()).abs() < 1e-12);
    check(&flat, &[1e-200, 3e-200, 5e-200], &[1e-200; 2])?;
    check(&flat, &[0.0; 3], &[0.0; 2])?;
    assert_eq!(check(&flat, &[1.0, -1.0, 5.0], &[0.0; 2])?.1, 0);
    check(&flat.t(), &[2.0, 2.0], &[1.0, 1.0, 0.0])?;
    // A line through three points, and a small column that the plain gradient would hide.
    let line = sparse(exec, &[[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]])?;
    check(&line, &[6.0, 0.0, 0.0], &[5.0, -3.0])?;
    check(&sparse(exec, &[[1.0, 0.0], [0.0, 1e-10], [0.0, 0.0]])?, &[1.0; 3], &[1.0, 1e10])?;
    check(&Csr::<f64>::empty(exec, 2, 0)?, &[1.0; 2], &[])?;

    let new = || Solver::new(Method::Lsmr);
    let scaling = Incomplete::gauss_seidel().factor(&sparse(exec, &[[2.0, 0.0], [1.0, 3.0]])?)?;
    assert_near(&run(&mut new().preconditioner(scaling), &line, &[6.0, 0.0, 0.0])?.1, &[5.0, -3.0], 1e-7);
    let penalty = sparse(exec, &[[1e30, -1.0, 0.0], [-1.0, 2.0, -1.0], [0.0, -1.0, 1.0]])?;
    let (report, x) = run(&mut new(), &penalty, &[1e30, 0.0, 0.0])?;
    assert!(!report.converged() || x.iter().all(|x| (x - 1.0).abs() < 1e-6), "{report}, {x:?}");
    let (report, x) = run(&mut new(), &line, &[f64::NAN, 0.0, 0.0])?;
    assert_eq!((report.stop(), report.cause(), x), (Stop::NotFinite, Some(Cause::Input), vec![0.0; 2]));
    assert_eq!(run(&mut new().max_iterations(1), &line, &[6.0, 0.0, 0.0])?.0.stop(), Stop::MaxIterations);
    assert_refused(
        run(&mut new(), &solve::from_fn(exec, 2, |x, y| y.copy_from(x)), &[1.0; 2]),
        ErrorKind::Unsupported,
        "LSMR",
    );
    assert_refused(run(&mut new(), &line, &[1.0; 2]), ErrorKind::Shape, "the matrix and b");
    assert_refused(run(&mut Solver::new(Method::Cg), &line, &[1.0; 3]), ErrorKind::Shape, "use LSMR");
    Ok(())
}

/// The residual is orthogonal to the columns, which is what defines the solution.
#[test]
fn real_least_squares() -> Result<()> {
    let Some(folder) = data("systems") else { return Ok(()) };
    for (name, most) in [("well1850", 700), ("illc1033", 6000)] {
        let a: Csr<f64> = sparsile::io::read(folder.join(format!("{name}.mtx.gz")))?;
        let mut r = random_values::<f64>(a.rows(), 1)?;
        let (report, x) = run(&mut Solver::new(Method::Lsmr), &a, &r)?;
        assert!(report.converged() && report.iterations() < most, "{name}: {report}");
        a.entries()?.for_each(|(row, col, value)| r[row] -= value * x[col]);
        let mut gradient = vec![0.0; a.cols()];
        a.entries()?.for_each(|(row, col, value)| gradient[col] += value * r[row]);
        assert!(sparsile::vector::norm(&gradient)? < 1e-7 * sparsile::vector::norm(&r)?, "{name}");
    }
    Ok(())
}

fn a_null_space(exec: &Exec) -> Result<()> {
    let (a, ones, mut expected) =
        (grid(exec, 10, None)?, Vector::filled(exec, 100, 1.0)?, random_values::<f64>(100, 1)?);
    let mean = expected.iter().sum::<f64>() / 100.0;
    expected.iter_mut().for_each(|x| *x -= mean);
    let b = Vec::from_iter(a.mul(&Vector::from_slice(exec, &expected)?)?.to_vec()?.iter().map(|b| b + 1e-6));
    let (factors, left_out) = (Incomplete::ic0().factor(&a)?, 1e-5 / sparsile::vector::norm(&b)?);
    for method in [Method::Cg, Method::Minres, Method::Gmres, Method::BiCgStab] {
        let new = || Solver::new(method).null_space(&ones).tolerance(1e-10);
        for mut solver in [new(), new().preconditioner(&factors)] {
            let mut x = Vector::filled(exec, 100, 7.0)?;
            let report = solver.solve(&a, &Vector::from_slice(exec, &b)?, &mut x)?;
            assert!(report.converged() && (report.left_out() / left_out - 1.0).abs() < 1e-6, "{method:?}: {report}");
            assert_near(&x.to_vec()?, &expected, 1e-8);
        }
    }
    let (report, x) = run(&mut Solver::new(Method::Cg).null_space(&ones), &a, &[0.1; 100])?;
    assert!(report.converged() && report.left_out() == 1.0 && x == [0.0; 100], "{report}");

    // Two components, with vectors that are not orthogonal.
    let pairs = sparse(exec, &[[1.0, -1.0, 0.0], [-1.0, 1.0, 0.0], [0.0, 0.0, 0.0]])?;
    let solve = |a: &Csr<f64>, vectors: &[f64]| {
        let vectors = Dense::from_columns(3, vectors.len() / 3, Vector::from_slice(exec, vectors)?)?;
        run(&mut Solver::new(Method::Gmres).null_space(&vectors), a, &[2.0, -4.0, 5.0])
    };
    assert_near(&solve(&pairs, &[1.0, 1.0, 1.0, 0.0, 0.0, 2.0])?.1, &[1.5, -1.5, 0.0], 1e-12);
    assert_refused(solve(&pairs, &[1.0, 0.0, 0.0]), ErrorKind::Invalid, "vector 0 is not in the null space");
    assert_refused(solve(&pairs, &[1.0, 1.0, 1.0, 2.0, 2.0, 2.0]), ErrorKind::Invalid, "vector 1 of the null space");
    assert_refused(
        run(&mut Solver::new(Method::Cg).null_space(&ones), &pairs, &[0.0; 3]),
        ErrorKind::Shape,
        "null space",
    );
    // The adjoint has another null space, so all of `b` counts.
    let (report, x) = solve(&sparse(exec, &[[1.0, -1.0, 0.0], [-2.0, 2.0, 0.0], [0.0, 0.0, 1.0]])?, &[1.0, 1.0, 0.0])?;
    assert!(report.converged() && report.left_out() == 0.0, "{report}");
    assert_near(&x, &[1.0, -1.0, 5.0], 1e-9);
    Ok(())
}

/// Counts its passes over a matrix.
struct Counting<'a>(&'a Csr<f64>, Cell<usize>);

impl LinearOperator<f64> for Counting<'_> {
    fn exec(&self) -> &Exec {
        self.0.exec()
    }

    fn shape(&self) -> (usize, usize) {
        (self.0.rows(), self.0.cols())
    }

    fn apply(&self, x: &Vector<f64>, y: &mut Vector<f64>) -> Result<()> {
        self.apply_to(x, y)
    }

    fn apply_dense(&self, x: DenseView<'_, f64>, y: DenseViewMut<'_, f64>) -> Result<()> {
        self.1.set(self.1.get() + 1);
        self.0.apply_dense(x, y)
    }

    fn apply_adjoint(&self, x: DenseView<'_, f64>, y: DenseViewMut<'_, f64>) -> Result<()> {
        self.0.apply_adjoint(x, y)
    }

    fn shares_columns(&self) -> bool {
        true
    }

    fn as_stored(&self) -> Option<&dyn solve::Stored<f64>> {
        self.0.as_stored()
    }
}

fn columns_keep_their_bits(exec: &Exec) -> Result<()> {
    const ROWS: usize = 225;
    let (a, count) = (grid(exec, 15, Some(4.0))?, if exec.is_host() { 11 } else { 4 });
    let (factors, counting) = (Incomplete::ic0().factor(&a)?, Counting(&a, Cell::new(0)));
    // The columns end at different iterations, one at once.
    let mut b = random_values::<f64>(ROWS * count, 1)?;
    b[ROWS..3 * ROWS - 1].fill(0.0);
    for method in [Method::Cg, Method::BiCgStab, Method::Gmres, Method::Minres, Method::Lsmr] {
        let (mut solver, mut x) =
            (Solver::new(method).preconditioner(&factors).restart(9), Dense::zeros(exec, ROWS, count)?);
        let report = solver.solve(&counting, &Dense::from_columns(ROWS, count, b.clone())?.to(exec)?, &mut x)?;
        let (together, mut worst) = (counting.1.take(), 0f64);
        for (col, b) in b.chunks(ROWS).enumerate() {
            let (alone, expected) = run(&mut solver, &counting, b)?;
            assert!(x.view().column(col)?.to_vec()? == expected, "{method:?}, column {col}");
            worst = worst.max(alone.residual());
        }
        assert!(report.converged() && report.residual() == worst, "{method:?}: {report}");
        let apart = counting.1.take();
        assert!(5 * together < 3 * apart, "{method:?}: {together} passes against {apart}");
    }

    let stop = |progress: solve::Progress| match (progress.column(), progress.iteration()) {
        (2, 3) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    let (b, mut x) = (Dense::from_columns(ROWS, count, b)?.to(exec)?, Dense::zeros(exec, ROWS, count)?);
    let report = Solver::new(Method::Cg).monitor(stop).solve(&a, &b, &mut x)?;
    assert!(report.stop() == Stop::Monitor && report.iterations() <= 4, "{report}");
    Ok(())
}

/// Without the flexible form, the estimates are false and each restart starts over.
#[test]
fn gmres_is_flexible() -> Result<()> {
    let (a, b) = (grid(&Exec::default(), 30, Some(4.0))?, random_values::<f64>(900, 1)?);
    let inner = Solver::new(Method::Cg).tolerance(0.1).approximate_inverse(&a);
    let (report, _) = run(&mut Solver::new(Method::Gmres).preconditioner(inner), &a, &b)?;
    assert!(report.converged() && report.iterations() <= 8, "{report}");
    Ok(())
}
