//! Singular values of matrices that are made from them.

use super::common::{assert_refused, on_every_executor};
use super::*;
use sparsile::ErrorKind;
use sparsile::eigen::{SingularTriplets, Svd};

on_every_executor!(low_rank_and_graded_matrices, centring_has_the_values_of_the_dense_matrix);

fn with_values<T: Float>(exec: &Exec, shape: (usize, usize), values: &[f64], seed: u64) -> Result<Csr<T>> {
    let (mut random, entries) =
        (fastrand::Rng::with_seed(seed), (0..values.len()).map(|at| (at, at, values[at].convert())));
    let (left, right) = (unitary::<T>(shape.0, &mut random)?, unitary::<T>(shape.1, &mut random)?);
    left.multiply(&matrix::<T>(&Exec::reference(), shape, entries.collect())?)?.multiply(&right)?.to(exec)
}

#[track_caller]
fn check<T: Float>(a: &Csr<T>, found: &SingularTriplets<T>, expected: &[f64]) -> Result<()> {
    let (tolerance, rounding) = if size_of::<T::Real>() == 4 { (1e-5, 3e-5) } else { (1e-8, 1e-13) };
    let (u, v, values) =
        (found.left(), found.right(), Vec::from_iter(found.values().iter().map(|&value| value.into())));
    assert_near(&values, expected, rounding * expected[0]);
    for misses in [misses(&a.mul(v)?, u, &values)?, misses(&a.h().mul(u)?, v, &values)?] {
        assert!(misses.iter().zip(&values).all(|(miss, value)| *miss <= tolerance * value + rounding * values[0]));
    }
    assert_orthonormal(u, u, rounding).and(assert_orthonormal(v, v, rounding))
}

fn low_rank_and_graded_matrices(exec: &Exec) -> Result<()> {
    let slow = Vec::from_iter((0..150).map(|at| 1.0 - f64::from(at / 2) / 75.0));
    let graded = Vec::from_iter((0..150).map(|at| 0.03f64.powi(at.min(40))));
    let cases: [(_, &[f64], _); 8] = [
        ((500, 500), &[9.0, 7.0, 7.0, 2.0, 0.5], 8),
        ((150, 400), &slow, 7),
        ((300, 150), &graded, 8),
        ((20, 30), &graded[..20], 8),
        ((200, 200), &[], 3),
        ((200, 200), &[1e-12; 200], 11),
        ((3, 2), &[2.0, 1.0], 2),
        ((1, 1), &[2.0], 1),
    ];
    for seed in seeds(exec, 3) {
        for (shape, values, count) in cases {
            println!("seed {seed}, {count} of {shape:?}");
            let expected = Vec::from_iter(values.iter().copied().chain(std::iter::repeat(0.0)).take(count));
            let a = with_values::<f64>(exec, shape, values, seed)?;
            check(&a, &Svd::largest(count).solve(&a)?, &expected)?;
            let a = with_values::<Complex<f32>>(exec, shape, values, seed)?;
            check(&a, &Svd::largest(count).solve(&a)?, &expected)?;
        }
    }
    Ok(())
}

fn centring_has_the_values_of_the_dense_matrix(exec: &Exec) -> Result<()> {
    for (rows, cols) in [(260, 120), (120, 260)] {
        let mut random = fastrand::Rng::with_seed(5);
        let entries = Vec::from_iter((0..3000).map(|_| (random.usize(..rows), random.usize(..cols), random.f64())));
        let (a, mut full) = (matrix(exec, (rows, cols), entries.clone())?, entries.clone());
        for col in 0..cols {
            let sum: f64 = entries.iter().filter(|entry| entry.1 == col).map(|entry| entry.2).sum();
            full.extend((0..rows).map(|row| (row, col, -sum / rows as f64)));
        }
        let (full, found) = (matrix(&Exec::rayon(), (rows, cols), full)?, Svd::largest(4).centred(true).solve(&a)?);
        check(&full.to(exec)?, &found, Svd::largest(120).solve(&full)?.values().split_at(4).0)?;
        let reference = Svd::<f64>::largest(4).centred(true).solve_operator(&a.to(&Exec::reference())?)?;
        assert!(found.values() == reference.values() && found.left().to_vec()? == reference.left().to_vec()?);
    }
    Ok(())
}

#[test]
fn bad_input_is_refused() -> Result<()> {
    let (exec, values) = (Exec::rayon(), Vec::from_iter((0..200).map(|at| 300.0 - f64::from(at))));
    let a = with_values::<f64>(&exec, (200, 300), &values, 1)?;
    assert_refused(Svd::largest(201).solve(&a), ErrorKind::Shape, "only 200");
    assert_refused(Svd::largest(2).max_iterations(2).solve(&a), ErrorKind::NotConverged, "not converged");
    assert_eq!(Svd::largest(2).max_iterations(2).allow_unconverged(true).solve(&a)?.each_converged(), [false; 2]);
    assert_refused(Svd::largest(1).solve(&diagonal::<f64>(&exec, [f64::INFINITY])?), ErrorKind::Invalid, "infinity");
    Ok(())
}
