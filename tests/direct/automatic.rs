use crate::common::{self, assert_refused, on_every_executor, sparse};
use crate::{C, backward_error, bits, from_entries, grid, known, poisson, systems};
use sparsile::solve::{Auto, Cause, Method, Outcome, Preconditioner, Stop};
use sparsile::{Csr, Dense, ErrorKind, Exec, Float, Result, Vector, io, vector};
use std::ops::ControlFlow;

fn solve<T: Float>(a: &Csr<T>, b: &[T]) -> Result<Vec<T>> {
    a.solve(&Vector::from_slice(a.exec(), b)?)?.to_vec()
}

fn residual<T: Float>(a: &Csr<T>, x: &[T], b: &[T]) -> Result<f64> {
    let mut r = a.to(&Exec::default())?.mul(x)?;
    vector::axpy(-T::ONE, b, &mut r)?;
    Ok((vector::norm(&r)? / vector::norm(b)?).into())
}

#[track_caller]
fn assert_near(found: Vec<f64>, expected: &[f64]) {
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(|(x, y)| (x - y).abs() < 1e-7),
        "{found:?}"
    );
}

fn outcome_of(mut auto: Auto<'_, f64>, a: &Csr<f64>) -> Result<Outcome> {
    auto.solve(a, &known::<f64>(a.rows()), &mut vec![0.0; a.rows()])
}

fn small_systems(exec: &Exec) -> Result<()> {
    assert_eq!(solve(&sparse(exec, &[[1.0, 0.0], [0.0, -1.0]])?, &[1.0, 2.0])?, [1.0, -2.0]);
    assert_eq!(solve(&sparse(exec, &[[0.0, 1.0], [-1.0, 0.0]])?, &[1.0, 2.0])?, [-2.0, 1.0]);
    assert_eq!(solve(&sparse(exec, &[[1.0, 2.0], [2.0, 1.0]])?, &[5.0, 4.0])?, [1.0, 2.0]);
    let penalty = sparse(exec, &[[1e30, -1.0, 0.0], [-1.0, 2.0, -1.0], [0.0, -1.0, 1.0]])?;
    assert_near(solve(&penalty, &[1e30, 0.0, 0.0])?, &[1.0; 3]);
    assert_eq!(solve(&Csr::<f64>::empty(exec, 0, 0)?, &[])?, []);
    let mut random = fastrand::Rng::with_seed(1);
    let full = from_entries(100, (0..10_000).map(|at| (at / 100, at % 100, random.f64() - 0.5)))?.to(exec)?;
    assert!(backward_error(&full, &solve(&full, &known(100))?, &known(100))? < 1e-15);

    // Singular matrices, with a `b` that allows a solution and one that does not.
    for (rows, good) in [
        ([[1.0, 0.0], [0.0, 0.0]], [1.0, 0.0]),
        ([[4.0, 6.0], [6.0, 9.0]], [2.0, 3.0]),
        ([[0.0, 1.0], [0.0, 2.0]], [1.0, 2.0]),
    ] {
        let a = sparse(exec, &rows)?;
        assert!(residual(&a, &solve(&a, &good)?, &good)? < 1e-15);
        assert_refused(solve(&a, &[1.0, 1.0]), ErrorKind::Singular, "singular");
    }
    // The matching may keep the two equal rows, and leave out the third.
    let deficient = sparse(exec, &[[8.0, 8.0, 0.0], [8.0, 8.0, 0.0], [1e-3, 0.0, 0.0]])?;
    assert!(residual(&deficient, &solve(&deficient, &[24.0, 24.0, 1e-3])?, &[24.0, 24.0, 1e-3])? < 1e-8);
    assert_refused(solve(&Csr::<f64>::empty(exec, 300, 300)?, &[1.0; 300]), ErrorKind::Singular, "row 0");

    assert_near(solve(&sparse(exec, &[[1.0, 1.0], [1.0, 1.0], [0.0, 0.0]])?, &[1.0, 3.0, 5.0])?, &[1.0, 1.0]);
    let (tall, b) = (sparse(exec, &[[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]])?, Vector::from([6.0, 0.0, 0.0]).to(exec)?);
    let (mut x, mut y) = (Vector::zeros(exec, 2)?, Vector::zeros(exec, 3)?);
    assert!(Auto::new().direct().solve(&tall, &b, &mut x)?.solved());
    assert!(Auto::new().direct().solve(&tall.transpose()?, &x, &mut y)?.solved());
    assert_near([x.to_vec()?, y.to_vec()?].concat(), &[5.0, -3.0, 17.0 / 3.0, 5.0 / 3.0, -7.0 / 3.0]);

    assert_refused(solve(&penalty, &[1.0, f64::NAN, 0.0]), ErrorKind::Invalid, "NaN");
    assert_refused(solve(&sparse(exec, &[[f64::INFINITY]])?, &[1.0]), ErrorKind::Invalid, "not finite");
    assert_refused(solve(&penalty, &[1.0]), ErrorKind::Shape, "3 and 1");
    Ok(())
}

/// The solution's bits, the words of the choice, and the iterations.
fn real_system<T: Float>(path: &str, exec: &Exec) -> Result<(Vec<(u64, u64)>, String)> {
    let a = io::read::<T, i32>(path)?.to(exec)?;
    let (b, mut x) = (Vector::filled(exec, a.rows(), T::ONE)?, Vector::zeros(exec, a.cols())?);
    let outcome = Auto::new().solve(&a, &b, &mut x)?;
    let (x, b) = (x.to_vec()?, b.to_vec()?);
    assert!(outcome.solved(), "{path}: {outcome}");
    // No vector of doubles brings `nnc1374` below 3e-6.
    assert!(outcome.report().converged() || path.contains("nnc1374"), "{path}: {outcome}");
    assert!(
        a.rows() != a.cols() || residual(&a, &x, &b)? < 2e-8 || backward_error(&a, &x, &b)? < 1e-15,
        "{path}: {outcome}"
    );
    Ok((bits(&x), outcome.to_string()))
}

fn real_systems(exec: &Exec, rows: std::ops::Range<usize>) -> Result<()> {
    for system in systems().iter().filter(|system| system[5] == "no" && rows.contains(&system[1].parse().unwrap())) {
        let solve = if system[4] == "complex" { real_system::<C> } else { real_system::<f64> };
        let found = solve(&system[0], exec)?;
        assert!(
            exec.name() == "reference" || found == solve(&system[0], &Exec::reference())?,
            "{}: {}",
            system[0],
            found.1
        );
    }
    common::data("matrices")
        .map_or(Ok(()), |folder| real_system::<f64>(&format!("{}/west0479.mtx.gz", folder.display()), exec).map(drop))
}

fn small_real_systems(exec: &Exec) -> Result<()> {
    real_systems(exec, 0..2000)
}

fn large_real_systems(exec: &Exec) -> Result<()> {
    real_systems(exec, 2000..usize::MAX)
}

on_every_executor!(
    small_systems,
    small_real_systems,
    #[ignore = "slow"]
    large_real_systems
);

#[test]
fn a_large_singular_system_is_solved_if_b_allows() -> Result<()> {
    let Some(folder) = common::data("systems") else { return Ok(()) };
    let a: Csr<f64> = io::read(folder.join("stokes64.mtx.gz"))?;
    let b = a.mul(&known::<f64>(a.rows()))?;
    assert!(residual(&a, &a.solve(&b)?, &b)? <= 1e-8);
    assert_refused(a.solve(&vec![1.0; a.rows()]), ErrorKind::Singular, "column");
    Ok(())
}

#[test]
fn the_choice_follows_the_matrix() -> Result<()> {
    let chosen = |a: Csr<f64>| -> Result<_> {
        let outcome = outcome_of(Auto::new(), &a)?;
        assert!(outcome.solved(), "{outcome}");
        Ok((outcome.method(), outcome.preconditioner()))
    };
    let direct = (None, Preconditioner::None);
    assert_eq!(chosen(grid(&[20; 3], 12.0, |_, _| -1.0)?)?, (Some(Method::Cg), Preconditioner::Jacobi));
    assert_eq!(chosen(grid(&[20; 3], -12.0, |_, _| 1.0)?)?, (Some(Method::Cg), Preconditioner::Jacobi));
    let flow = |_, is_forward| if is_forward { -1.0 } else { -2.0 };
    assert_eq!(chosen(grid(&[20; 3], 20.0, flow)?)?, (Some(Method::BiCgStab), Preconditioner::Jacobi));
    assert_eq!(chosen(poisson(&[50_000])?)?, direct);
    // Indefinite, though the diagonal does not show it.
    assert_eq!(chosen(grid(&[60, 60], 3.1, |_, _| -1.0)?)?, direct);
    assert_eq!(chosen(poisson(&[460, 460])?)?, (Some(Method::Cg), Preconditioner::Multigrid));
    Ok(())
}

#[test]
fn what_is_chosen_is_kept_to() -> Result<()> {
    use Preconditioner::*;
    let (a, len) = (poisson(&[30, 30])?, 900);
    for kind in [None, Jacobi, BlockJacobi, GaussSeidel, Ic0, Ilu0, Ilut, Multigrid] {
        let outcome = outcome_of(Auto::new().preconditioner(kind), &a)?;
        assert!(outcome.report().converged() && outcome.preconditioner() == kind, "{outcome}");
    }
    for method in [Method::Cg, Method::BiCgStab, Method::Gmres, Method::Minres, Method::Lsmr] {
        let outcome = outcome_of(Auto::new().method(method), &a)?;
        assert!(outcome.report().converged() && outcome.method() == Some(method), "{outcome}");
    }
    let short = outcome_of(Auto::new().max_iterations(3), &a)?;
    assert_eq!(short.failure().map(|cause| cause.kind()), Some(ErrorKind::NotConverged));
    assert!(!short.solved() && (short.report().stop(), short.report().iterations()) == (Stop::MaxIterations, 3));
    assert_eq!(outcome_of(Auto::new().monitor(|_| ControlFlow::Break(())), &a)?.report().stop(), Stop::Monitor);
    let strict = outcome_of(Auto::new().direct().tolerance(1e-30), &a)?;
    assert!(!strict.solved() && strict.report().cause() == Some(Cause::Precision), "{strict}");
    assert_refused(outcome_of(Auto::new().direct().preconditioner(Ilu0), &a), ErrorKind::Invalid, "no preconditioner");

    let x = Dense::from_rows(len, 3, known::<f64>(3 * len))?;
    assert!(a.t().solve(&a.mul(&x)?)?.to_vec()?.iter().zip(x.to_vec()?).all(|(found, x)| (found - x).abs() < 1e-5));
    let mut guess = known::<f64>(len);
    assert_eq!(Auto::new().solve(&a, &a.mul(&guess)?, &mut guess)?.report().iterations(), 0);
    Ok(())
}

#[test]
fn hard_systems_are_solved() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(3);
    let (laplace, len) = (poisson(&[40, 40])?, 1600);
    let weights = Csr::from_diagonal(vec![1e-8; len])?;
    let saddle = Csr::from_blocks(&[[Some(weights.view()), Some(laplace.view())], [Some(laplace.view()), None]])?;
    let centred = grid(&[40, 40], 4.0, |axis, is_forward| {
        -1.0 + (20.0 + 30.0 * axis as f64) * if is_forward { 1.0 } else { -1.0 }
    })?;
    let skew = grid(&[2000], 0.0, |_, is_forward| if is_forward { 1.0 } else { -1.0 })?;
    let wild = grid(&[30, 30], 1.0, |_, _| (random.f64() - 0.5) * 10f64.powf(8.0 * random.f64() - 4.0))?;
    let mut ids = Vec::from_iter(0..len as i32);
    random.shuffle(&mut ids);
    let shuffled = laplace.permute(&sparsile::Permutation::new(ids)?, ..)?;
    // Its least eigenvalue is 1e-12.
    let least = 4.0 * (1.0 - (std::f64::consts::PI / 41.0).cos());
    let nearly_singular = laplace.plus_identity(1e-12 - least, 1.0)?;
    for a in [saddle, centred, skew, wild, shuffled, nearly_singular] {
        for b in [a.mul(&known::<f64>(a.rows()))?, vec![1.0; a.rows()]] {
            let x = a.solve(&b).map_err(|cause| cause.within(format_args!("{a:?}")))?;
            assert!(residual(&a, &x, &b)? <= 1e-8 || backward_error(&a, &x, &b)? < 1e-15, "{a:?}");
        }
    }
    Ok(())
}
