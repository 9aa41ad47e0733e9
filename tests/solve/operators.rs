//! Operators made of others, and solvers as operators.

use crate::common::{self, assert_refused, sparse};
use crate::on;
use sparsile::generate::Family;
use sparsile::solve::{self, Blocks, Jacobi, LinearOperator, Method, Report, Solver};
use sparsile::{Complex, Csr, Dense, ErrorKind, Exec, Result, Vector};

type C = Complex<f64>;

/// Checks an operator and its adjoint against these rows: on all columns at once, on a vector, and on views.
#[track_caller]
fn assert_is<const N: usize>(a: impl LinearOperator<C>, rows: &[[C; N]]) -> Result<()> {
    let adjoint = Vec::from_iter((0..N).flat_map(|col| rows.iter().map(move |row| row[col].conj())));
    for (a, expected) in [(&a as &dyn LinearOperator<C>, rows.concat()), (&solve::adjoint(&a), adjoint)] {
        let (exec, (height, width)) = (a.exec(), a.shape());
        let ones = Vector::from_iter((0..width * width).map(|at| C::from(f64::from(at % (width + 1) == 0))));
        let identity = Dense::from_rows(width, width, ones)?.to(exec)?;
        let mut all = Dense::from_columns(height, width, Vector::filled(exec, height * width, C::from(f64::NAN))?)?;
        (&a).apply_to(&identity, &mut all)?;
        assert_eq!(all.to_vec()?, expected);

        let (last, mut y) = (identity.view().column(width - 1)?, Vector::zeros(exec, height)?);
        let mut wide = Dense::zeros(exec, height, 3)?;
        a.apply(&last.to_vector()?, &mut y)?;
        (&a).apply_to(&last, &mut wide.view_mut()?.column(1)?)?;
        assert!(
            [y.to_vec()?, wide.view().column(1)?.to_vec()?]
                == [(); 2].map(|()| all.view().column(width - 1).unwrap().to_vec().unwrap())
        );
    }
    Ok(())
}

fn combinations(exec: &Exec) -> Result<()> {
    let (i, one, zero) = (C::I, C::ONE, C::ZERO);
    let (a, b) = (sparse(exec, &[[one, i], [zero, 2.0 * one]])?, sparse(exec, &[[3.0 * one, -i]])?);
    let d = solve::diagonal(on(exec, &[i, 5.0 * one])?);
    let closure =
        solve::from_fn(exec, 2, |x, y| b.mul_into(x, y)).with_rows(1).with_adjoint(|x, y| b.h().mul_into(x, y));
    assert_is(&closure, &[[3.0 * one, -i]])?;
    assert_is(solve::sum(&a, &d)?, &[[one + i, i], [zero, 7.0 * one]])?;
    assert_is(solve::scaled(i, &a), &[[i, -one], [zero, 2.0 * i]])?;
    assert_is(solve::product(&closure, &a)?, &[[3.0 * one, i]])?;
    assert_is(solve::narrow::<Complex<f32>, _>(b.cast::<Complex<f32>>()?), &[[3.0 * one, -i]])?;
    assert_is(Jacobi::new(&a)?, &[[one, zero], [zero, 0.5 * one]])?;
    let blocks = Blocks::new(exec, &[2, 1, 1], &[2, 1])?.with(0, 0, &a)?.with(0, 1, b.h())?.with(1, 0, &closure)?;
    assert_is(
        blocks.with(0, 0, &d)?,
        &[[one + i, i, 3.0 * one], [zero, 7.0 * one, i], [3.0 * one, -i, zero], [zero; 3]],
    )
}

/// With only the three methods that are required.
struct Plain<'a>(&'a Csr<f64>);

impl LinearOperator<f64> for Plain<'_> {
    fn exec(&self) -> &Exec {
        self.0.exec()
    }

    fn shape(&self) -> (usize, usize) {
        (self.0.rows(), self.0.cols())
    }

    fn apply(&self, x: &Vector<f64>, y: &mut Vector<f64>) -> Result<()> {
        self.0.mul_into(x, y)
    }
}

fn a_solver_is_an_operator(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[4.0, 1.0], [1.0, 3.0]])?;
    let (b, mut x) = (Dense::from_rows(2, 2, on(exec, &[6.0, 3.0, 7.0, -2.0])?)?, Dense::zeros(exec, 2, 2)?);
    let is_right =
        |x: &Dense<f64>| x.to_vec().unwrap().iter().zip([1.0, 1.0, 2.0, -1.0]).all(|(x, to)| (x - to).abs() < 1e-12);
    let mut solver = Solver::new(Method::Cg).preconditioner(Jacobi::new(&a)?);
    std::thread::scope(|scope| scope.spawn(|| solver.solve(&a, &b, &mut x)).join().unwrap())
        .map(|report| assert!(report.converged()))?;
    assert!(is_right(&x));

    let inverse = solver.inverse(Plain(&a));
    x.view_mut()?.fill(f64::NAN)?;
    std::thread::scope(|scope| scope.spawn(|| inverse.apply_to(&b, &mut x)).join().unwrap())?;
    assert!(is_right(&x) && inverse.last_report().is_some_and(|report| report.iterations() == 2));
    solve::product(&inverse, Plain(&a))?.apply_to(&x.clone(), &mut x)?;
    assert!(is_right(&x));

    let singular = Solver::new(Method::Gmres).inverse(sparse(exec, &[[4.0, 6.0], [6.0, 9.0]])?);
    assert_refused(singular.apply_to(&b, &mut x), ErrorKind::NotConverged, "singular");
    Ok(())
}

/// An inner solve to 0.1 gains a digit in each outer iteration, if the outer method allows for it.
fn nested_solves(exec: &Exec) -> Result<()> {
    fn all(exec: &Exec) -> Result<Vec<(Report, Vec<f64>)>> {
        let a: Csr<f64> = Family::Poisson.matrix(1.0 / 27_000.0)?.to(exec)?;
        let b = Vector::from_iter((0..a.rows()).map(|at| (at % 11) as f64)).to(exec)?;
        let inner = Solver::new(Method::Gmres).tolerance(0.1).approximate_inverse(&a);
        let hidden = solve::from_fn(exec, a.rows(), |x, y| inner.apply(x, y));
        let single =
            solve::narrow::<f32, _>(Solver::new(Method::Cg).tolerance(0.1).approximate_inverse(a.cast::<f32>()?));
        let mut all = Vec::new();
        for method in [Method::Cg, Method::BiCgStab, Method::Gmres] {
            for inverse in [&inner as &(dyn LinearOperator<f64> + Sync), &hidden, &single] {
                let mut x = Vector::zeros(exec, a.rows())?;
                let report = Solver::new(method).tolerance(1e-12).preconditioner(inverse).solve(&a, &b, &mut x)?;
                assert!(report.converged() && report.iterations() <= 12, "{method:?}: {report}");
                all.push((report, x.to_vec()?));
            }
        }
        Ok(all)
    }
    assert!(all(exec)? == all(&Exec::default())?);
    Ok(())
}

common::on_every_executor!(combinations, a_solver_is_an_operator, nested_solves);

#[test]
fn what_does_not_fit_is_refused() -> Result<()> {
    let (exec, mut y) = (Exec::default(), [7.0; 2]);
    let (a, b) = (sparse(&exec, &[[2.0, 0.0], [0.0, 2.0]])?, sparse(&exec, &[[1.0, 1.0]])?);
    let blocks = || Blocks::<f64>::new(&exec, &[1, 1], &[2]);
    assert_refused(solve::sum::<f64>(&a, &b), ErrorKind::Shape, "2x2 and a 1x2");
    assert_refused(solve::product::<f64>(&a, &b), ErrorKind::Shape, "2x2 by a 1x2");
    assert_refused(blocks()?.with(0, 0, &a), ErrorKind::Shape, "is 1x2, not 2x2");
    assert_refused(blocks()?.with(0, 1, &b), ErrorKind::OutOfRange, "(0, 1)");
    assert_refused(Blocks::<f64>::new(&exec, &[usize::MAX, 1], &[]), ErrorKind::Overflow, "too large");
    assert_refused(solve::adjoint(Plain(&a)).apply_to(&[1.0; 2], &mut y), ErrorKind::Unsupported, "no adjoint");
    let others: [&dyn LinearOperator<f64>; 4] =
        [&blocks()?, &Plain(&a), &solve::scaled(2.0, &a), &Solver::new(Method::Cg).inverse(&a)];
    for other in others {
        assert_refused((&other).apply_to(&[1.0; 3], &mut y), ErrorKind::Shape, "3");
    }
    assert_eq!(y, [7.0; 2]);
    Ok(())
}
