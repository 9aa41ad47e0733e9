//! `Converged` against exact arithmetic, and what a solve that fails leaves behind.

use crate::common::{self, sparse};
use crate::on;
use num_bigint::BigInt;
use sparsile::generate::Family;
use sparsile::num_traits::{Float as _, ToPrimitive};
use sparsile::solve::{self, Cause, Jacobi, LinearOperator, Method, Report, Solver, Stop};
use sparsile::{Complex, Csr, Exec, Float, Number, Result, Triplets, Value, Vector, io};
use std::ops::ControlFlow;

const METHODS: [Method; 3] = [Method::Cg, Method::BiCgStab, Method::Gmres];

/// A rational number: an integer times a power of two.
#[derive(Clone, Default)]
struct Exact(BigInt, i64);

impl Exact {
    fn of(value: f64) -> Self {
        let (digits, exponent, sign) = value.integer_decode();
        if digits == 0 { Self::default() } else { Self(BigInt::from(digits) * sign, exponent.into()) }
    }

    fn plus(&self, other: &Self) -> Self {
        let least = self.1.min(other.1);
        Self((&self.0 << (self.1 - least)) + (&other.0 << (other.1 - least)), least)
    }

    fn times(&self, other: &Self) -> Self {
        Self(&self.0 * &other.0, self.1 + other.1)
    }

    fn log2(&self) -> f64 {
        let dropped = self.0.bits().saturating_sub(60);
        (&self.0 >> dropped).to_f64().unwrap().abs().log2() + (self.1 + dropped as i64) as f64
    }
}

fn parts<T: Value>(value: T) -> [Exact; 2] {
    <[f64; 2]>::from(value.to_number().parts()).map(Exact::of)
}

fn squares(all: impl IntoIterator<Item = [Exact; 2]>) -> Exact {
    all.into_iter().flatten().fold(Exact::default(), |sum, part| sum.plus(&part.times(&part)))
}

/// Whether `|r| <= tolerance |b|`, exactly; `|r| / |b|`; and `|D r| / (|D b| + |x|)`.
fn judge<T: Float>(rows: &[Vec<T>], b: &[T], x: &[T], tolerance: f64) -> (bool, f64, f64) {
    let minus = Exact::of(-1.0);
    let r = Vec::from_iter(rows.iter().zip(b).map(|(row, &b)| {
        row.iter().zip(x).fold(parts(b), |[re, im], (&a, &x)| {
            let ([a, ai], [x, xi]) = (parts(-a), parts(x));
            [re.plus(&a.times(&x)).plus(&ai.times(&xi).times(&minus)), im.plus(&a.times(&xi)).plus(&ai.times(&x))]
        })
    }));
    let (rr, bb) = (squares(r.clone()), squares(b.iter().copied().map(parts)));
    let excess = rr.plus(&bb.times(&Exact::of(tolerance)).times(&Exact::of(-tolerance)));
    let x_size = squares(x.iter().copied().map(parts)).log2().max(-4000.0);
    // Both scaled norms are over `|x|`, which keeps them in range.
    let scaled = |vector: Vec<[Exact; 2]>| {
        let rows = rows.iter().map(|row| squares(row.iter().copied().map(parts)).log2());
        let terms = rows.zip(vector).filter(|(row, _)| row.is_finite());
        terms.map(|(row, element)| (squares([element]).log2() - row - x_size).exp2()).sum::<f64>().sqrt()
    };
    let scaled = scaled(r) / (scaled(b.iter().copied().map(parts).collect()) + 1.0);
    (excess.0 <= BigInt::ZERO, ((rr.log2() - bb.log2()) / 2.0).exp2(), scaled)
}

fn matrix<T: Float>(rows: &[Vec<T>]) -> Result<Csr<T>> {
    let (size, mut entries) = (rows.len(), Triplets::new(rows.len(), rows.len())?);
    let all = (0..size * size).map(|at| (at / size, at % size, rows[at / size][at % size]));
    entries.extend(all.filter(|entry| entry.2 != T::ZERO))?;
    entries.to_csr()
}

/// Singular, nearly singular, graded, badly scaled, with penalty rows, or harmless; half of them Hermitian.
fn random_system<T: Float>(random: &mut fastrand::Rng) -> (Vec<Vec<T>>, Vec<T>) {
    let digits = if size_of::<T::Real>() == 4 { 7 } else { 16 };
    let (size, kind, is_hermitian) = (random.usize(2..9), random.u8(..7), random.bool());
    let number = |random: &mut fastrand::Rng| {
        Complex::new(f64::from(random.i32(-4..5)), if T::TYPE.is_complex() { random.i32(-2..3).into() } else { 0.0 })
    };
    let rank = if kind < 2 { random.usize(1..size) } else { size };
    let left = Vec::from_iter((0..size * rank).map(|_| number(random)));
    let right = Vec::from_iter(left.iter().map(|left| if is_hermitian { left.conj() } else { number(random) }));
    let grade = if kind == 2 { 10f64.powf(-f64::from(random.i32(2..digits + 4)) / size as f64) } else { 1.0 };
    let entry = |row: usize, col: usize| -> Complex<f64> {
        (0..rank).map(|at| left[row * rank + at] * right[col * rank + at] * grade.powi(at as i32)).sum()
    };
    let mut a = Vec::from_iter((0..size).map(|row| Vec::from_iter((0..size).map(|col| entry(row, col)))));
    let mut b = Vec::from_iter((0..size).map(|_| number(random) + 0.3));
    let shift =
        if kind == 1 { 10f64.powi(-random.i32(digits / 2..digits)) } else { f64::from(u8::from(kind > 2)) * 40.0 };
    for at in 0..size {
        a[at][at] += shift;
        if kind == 3 || kind == 4 {
            let factor = 10f64.powi(random.i32(-digits..digits));
            a[at].iter_mut().for_each(|entry| *entry *= factor);
            a.iter_mut().filter(|_| is_hermitian).for_each(|row| row[at] *= factor);
            b[at] *= if kind == 3 { factor } else { 1.0 };
        } else if kind == 5 && random.u8(..3) == 0 {
            let penalty = 10f64.powi(random.i32(digits..2 * digits));
            (a[at][at], b[at]) = (penalty.into(), b[at] * penalty * f64::from(random.u8(u8::from(at == 0)..3)));
        }
    }
    let unit = 10f64.powi([0, 0, 0, -2 * digits, digits / 4, if digits > 7 { -305 } else { -30 }][random.usize(..6)]);
    let narrow = |value: Complex<f64>| T::from_number(Number::Complex(value.re, value.im));
    let unit = if kind == 3 { 1.0 } else { unit };
    (
        a.into_iter().map(|row| row.into_iter().map(narrow).collect()).collect(),
        b.iter().map(|b| narrow(b * unit)).collect(),
    )
}

fn run<T: Float>(mut solver: Solver<'_, T>, a: &dyn LinearOperator<T>, b: &[T]) -> Result<(Report, Vec<T>)> {
    let mut x = Vector::zeros(a.exec(), b.len())?;
    Ok((solver.solve(a, &on(a.exec(), b)?, &mut x)?, x.to_vec()?))
}

/// Returns how many solves converged. Another executor is held to Rayon.
fn verdicts<T: Float>(exec: &Exec, systems: usize) -> Result<usize> {
    let (mut random, mut solved) = (fastrand::Rng::with_seed(14), 0);
    for _ in 0..systems {
        let (rows, b) = random_system::<T>(&mut random);
        let tolerance = Solver::<T>::DEFAULT_TOLERANCE * [1.0, 1.0, 1e3, 0.03][random.usize(..4)];
        let (host, is_packed, has_jacobi) = (matrix(&rows)?, random.bool(), random.bool());
        for method in METHODS {
            let solve = |exec: &Exec| {
                let (a, solver) = (host.to(exec)?, Solver::new(method).tolerance(tolerance).max_iterations(80));
                let solver = if has_jacobi { solver.preconditioner(Jacobi::new(&a)?) } else { solver };
                if is_packed { run(solver, &a.pack()?, &b) } else { run(solver, &a, &b) }
            };
            let (report, x) = solve(exec)?;
            let (is_within, relative, scaled) = judge(&rows, &b, &x, tolerance);
            let case =
                || format!("{method:?}, {has_jacobi}, {rows:?}, {b:?}: {report}; {relative:e}, {scaled:e}, {x:?}");
            assert!(!report.converged() || (is_within && scaled <= tolerance), "{}", case());
            assert!(relative <= 1.01 * report.residual(), "{}", case());
            assert!(report.residual() <= 2.0 && report.converged() == report.cause().is_none(), "{}", case());
            assert!(exec.name() == "rayon" || solve(&Exec::rayon())? == (report, x.clone()), "{}", case());
            solved += usize::from(report.converged());
        }
    }
    Ok(solved)
}

fn converged_is_exact(exec: &Exec) -> Result<()> {
    let count = if exec.name() == "rayon" { 120 } else { 6 };
    let solved = [
        verdicts::<f64>(exec, count)?,
        verdicts::<f32>(exec, count)?,
        verdicts::<Complex<f64>>(exec, count / 2)?,
        verdicts::<Complex<f32>>(exec, count / 2)?,
    ];
    assert!(solved.iter().sum::<usize>() > 2 * count, "{solved:?}");
    Ok(())
}

/// Every kind of operator, for a matrix with an even number of rows.
fn for_each_form(a: &Csr<f64>, check: impl Fn(&dyn LinearOperator<f64>) -> Result<()>) -> Result<()> {
    let (transpose, closure) = (a.transpose()?, solve::from_fn(a.exec(), a.rows(), |x, y| a.mul_into(x, y)));
    let size = if a.rows().is_multiple_of(2) { 2 } else { a.rows() };
    let forms: [&dyn LinearOperator<f64>; 6] =
        [a, &transpose.t(), &a.to_csc()?, &a.pack()?, &a.to_block_csr(size)?, &closure];
    forms.into_iter().try_for_each(check)
}

fn a_singular_system_gets_its_best_x(exec: &Exec) -> Result<()> {
    for_each_form(&sparse(exec, &[[4.0, 6.0], [6.0, 9.0]])?, |a| {
        for method in METHODS {
            let (report, x) = run(Solver::new(method), a, &[1.0, 1.0])?;
            let (_, relative, _) = judge(&[vec![4.0, 6.0], vec![6.0, 9.0]], &[1.0, 1.0], &x, 0.0);
            // The least is 1 / sqrt(26).
            assert!(
                (0.196..0.201).contains(&relative) && (report.residual() - relative).abs() < 1e-9,
                "{report}: {x:?}"
            );
            assert!(report.cause() == Some(Cause::Singular) && x[0].abs() < 1e3, "{method:?}: {report}: {x:?}");
        }
        Ok(())
    })
}

fn penalty_rows_hide_nothing(exec: &Exec) -> Result<()> {
    for (penalty, value) in [(1e30, 1.0), (1e12, 0.1), (1e20, -7.3), (1e200, 0.3)] {
        let stored = sparse(exec, &[[penalty, -1.0, 0.0], [-1.0, 2.0, -1.0], [0.0, -1.0, 1.0]])?;
        let jacobi = Jacobi::new(&stored)?;
        for_each_form(&stored, |a| {
            for solver in METHODS.into_iter().flat_map(|of| [Solver::new(of), Solver::new(of).preconditioner(&jacobi)])
            {
                let case = format!("{solver:?}, {penalty}");
                let (report, x) = run(solver, a, &[penalty * value, 0.0, 0.0])?;
                assert!(
                    report.converged() && x.iter().all(|x| (x / value - 1.0).abs() < 1e-6),
                    "{case}: {report}: {x:?}"
                );
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// The Laplacian of a square grid with no boundary conditions, plus what `diagonal` adds.
fn grid(side: usize, diagonal: impl Fn(usize) -> f64) -> Result<Csr<f64>> {
    let mut entries = Triplets::new(side * side, side * side)?;
    for at in 0..side * side {
        for to in [(at % side > 0).then(|| at - 1), at.checked_sub(side)].into_iter().flatten() {
            entries.extend([(at, at, 1.0), (to, to, 1.0), (at, to, -1.0), (to, at, -1.0)])?;
        }
        entries.extend([(at, at, diagonal(at))])?;
    }
    entries.to_csr()
}

/// With one side held at 0.7, so is all of it.
fn a_grid_with_penalty_rows(exec: &Exec) -> Result<()> {
    let penalty = |at: usize| if at < 12 { 1e30 } else { 0.0 };
    let (a, b) = (grid(12, penalty)?.to(exec)?, Vec::from_iter((0..144).map(|at| 0.7 * penalty(at))));
    let blocks = Jacobi::with_blocks(&a, 3)?;
    for solver in METHODS.into_iter().flat_map(|of| [Solver::new(of), Solver::new(of).preconditioner(&blocks)]) {
        let (report, x) = run(solver, &a, &b)?;
        assert!(
            report.converged() && report.iterations() < 300 && x.iter().all(|x| (x - 0.7).abs() < 1e-5),
            "{report}"
        );
    }
    Ok(())
}

/// Returns the report, once it is known to be early, as good as any iterate, and the same on the host.
fn failure(exec: &Exec, host: &Csr<f64>, b: &[f64], method: Method, limit: usize) -> Result<Report> {
    let mut least = 1f64;
    let solver = || Solver::new(method).max_iterations(limit);
    let watched = solver().monitor(|progress| {
        least = least.min(progress.residual());
        ControlFlow::Continue(())
    });
    let (report, x) = run(watched, host, b)?;
    assert!(!report.converged() && report.iterations() < 1000, "{method:?}: {report}");
    // On a singular matrix, estimates can end up below what any `x` has.
    let may_drift = method != Method::Cg && report.cause() == Some(Cause::Singular);
    assert!(may_drift || report.residual() <= 1.01 * least, "{method:?}: {report}, {least}");
    assert!(run(solver(), &host.to(exec)?, b)? == (report, x), "{method:?}: {report}");
    Ok(report)
}

fn failures_end_early_with_the_best_x(exec: &Exec) -> Result<()> {
    let (neumann, b) = (grid(10, |_| 0.0)?, Vec::from_iter((0..100).map(|at| f64::from(at % 7) - 2.9)));
    let floor = b.iter().sum::<f64>() / 10.0 / sparsile::vector::norm(&b)?;
    for method in METHODS {
        let report = failure(exec, &neumann, &b, method, 10_000)?;
        let most = if method == Method::Gmres { 1.0001 } else { 3.0 };
        assert!((0.9999..most).contains(&(report.residual() / floor)), "{method:?}: {report}, {floor}");
        assert!(report.to_string().contains("singular"), "{method:?}: {report}");
    }
    let shifted = grid(10, |_| -3.1)?;
    for limit in [9, 14, 23] {
        for method in METHODS {
            assert_eq!(failure(exec, &shifted, &b, method, limit)?.stop(), Stop::MaxIterations);
        }
    }

    let Some(folder) = common::data("matrices") else { return Ok(()) };
    let west: Csr<f64> = io::read(folder.join("west0479.mtx.gz"))?;
    for (method, cause) in METHODS.into_iter().zip([Cause::NotHermitian, Cause::Unstable, Cause::ShortRestart]) {
        let report = failure(exec, &west, &[1.0; 479], method, 10_000)?;
        assert!(report.cause() == Some(cause) && report.to_string().ends_with(cause.advice()), "{report}");
    }
    Ok(())
}

/// Each layout of packed values, with rows short and long, gives the verdict of the matrix itself.
fn packing_keeps_the_verdict(exec: &Exec) -> Result<()> {
    for family in Family::BENCHMARKS {
        let host: Csr<f64> = family.matrix(0.001)?;
        let (a, b) = (host.to(exec)?, Vector::filled(exec, host.rows(), 1.0)?);
        let guess = Vector::from_iter((0..host.rows()).map(|at| 1.0 / (1 + at % 13) as f64));
        let check = |a: &dyn LinearOperator<f64>| {
            Solver::new(Method::Cg).max_iterations(0).solve(a, &b.to(a.exec())?, &mut guess.to(a.exec())?)
        };
        assert_eq!([check(&a)?, check(&a.pack()?)?], [check(&host.to(&Exec::reference())?)?; 2], "{family:?}");
    }
    Ok(())
}

common::on_every_executor!(
    converged_is_exact,
    a_singular_system_gets_its_best_x,
    penalty_rows_hide_nothing,
    a_grid_with_penalty_rows,
    failures_end_early_with_the_best_x,
    packing_keeps_the_verdict
);

#[test]
fn causes() -> Result<()> {
    let exec = Exec::default();
    let cause = |method, rows: [[f64; 2]; 2], b: [f64; 2]| {
        run(Solver::new(method), &sparse(&exec, &rows)?, &b).map(|run| run.0.cause())
    };
    assert_eq!(cause(Method::Cg, [[1.0, 0.0], [0.0, -1.0]], [1.0; 2])?, Some(Cause::Indefinite));
    for method in METHODS {
        assert_eq!(cause(method, [[1.0, f64::NAN], [0.0, 1.0]], [1.0; 2])?, Some(Cause::Input));
        assert_eq!(cause(method, [[1.0, 0.0], [0.0, 1.0]], [1.0, f64::INFINITY])?, Some(Cause::Input));
        assert_eq!(cause(method, [[1e-300, 0.0], [0.0, 1e-300]], [1e300; 2])?, Some(Cause::Overflow));
        let a: Csr<f32> = Family::Poisson.matrix(1.0 / 8000.0)?;
        assert_eq!(run(Solver::new(method).tolerance(1e-12), &a, &[1f32; 1000])?.0.cause(), Some(Cause::Precision));
        assert_eq!(run(Solver::new(method).max_iterations(5), &a, &[1f32; 1000])?.0.cause(), Some(Cause::Slow));
    }
    Ok(())
}
