//! Eigenpairs of matrices whose spectra are known.

use super::common::{assert_refused, on_every_executor};
use super::*;
use sparsile::ErrorKind;
use sparsile::eigen::{Eigen, Eigenpairs, Method};
use sparsile::solve::{self, Jacobi, LinearOperator, Lu};
use std::f64::consts::PI;
use std::ops::ControlFlow;

on_every_executor!(
    repeated_values_come_with_their_multiplicity,
    trivial_matrices,
    a_shift_may_be_an_eigenvalue,
    every_method_has_the_bits_of_the_reference,
    random_spectra_with_clusters,
    constraints_and_guesses,
    unconverged_pairs_say_so,
);

/// Holds pairs to the expected values and to their definition.
#[track_caller]
fn check<T: Float>(
    a: &Csr<T>,
    mass: Option<&Csr<T>>,
    found: &Eigenpairs<T>,
    expected: &[f64],
    slack: f64,
) -> Result<()> {
    let (x, values) = (found.vectors(), Vec::from_iter(found.values().iter().map(|&value| value.into())));
    let weighted = mass.map_or(Ok(x.clone()), |mass| mass.mul(x))?;
    assert_near(&values, expected, slack);
    assert_near(&misses(&a.mul(x)?, &weighted, &values)?, &vec![0.0; values.len()], slack);
    assert_near(found.residuals(), &vec![0.0; values.len()], slack);
    assert!(found.each_converged().iter().all(|&is_converged| is_converged));
    assert_orthonormal(x, &weighted, if size_of::<T::Real>() == 4 { 2e-5 } else { 1e-13 })
}

fn cycle(exec: &Exec, nodes: usize) -> Result<(Csr<f64>, Vec<f64>)> {
    let values = (0..nodes).map(|at| 2.0 - 2.0 * (2.0 * PI * at.div_ceil(2) as f64 / nodes as f64).cos());
    Ok((laplacian(exec, nodes, (0..nodes).map(|node| (node, (node + 1) % nodes)))?, values.collect()))
}

/// Linear elements on a square with fixed edges: stiffness, mass, and the values of the pencil in ascending order.
fn membrane(exec: &Exec, side: usize) -> Result<(Csr<f64>, Csr<f64>, Vec<f64>)> {
    let band = |middle: f64, beside: f64| {
        let off = (1..side).flat_map(|at| [(at, at - 1, beside), (at - 1, at, beside)]);
        matrix(exec, (side, side), off.chain((0..side).map(|at| (at, at, middle))).collect())
    };
    let (k, m) = (band(2.0, -1.0)?, band(4.0 / 6.0, 1.0 / 6.0)?);
    let along = |at: usize| (PI * (at + 1) as f64 / (side + 1) as f64).cos();
    let along = |at: usize| 6.0 * (1.0 - along(at)) / (2.0 + along(at));
    let mut values = Vec::from_iter((0..side * side).map(|at| along(at / side) + along(at % side)));
    values.sort_by(f64::total_cmp);
    Ok((k.kron(&m)?.add(&m.kron(&k)?)?, m.kron(&m)?, values))
}

const METHODS: [Method; 3] = [Method::Lanczos, Method::Lobpcg, Method::ShiftInvert];

fn repeated_values_come_with_their_multiplicity(exec: &Exec) -> Result<()> {
    let a = cycle(exec, 20)?.0;
    check(&a, None, &Eigen::smallest(5).solve(&a)?, &[0.0, 0.0978870, 0.0978870, 0.381966, 0.381966], 1e-7)?;
    let triangles = |count: usize| laplacian(exec, 3 * count, (0..3 * count).map(|at| (at, at / 3 * 3 + (at + 1) % 3)));
    check(&triangles(7)?, None, &Eigen::smallest(8).solve(&triangles(7)?)?, &[0., 0., 0., 0., 0., 0., 0., 3.], 1e-13)?;
    // More copies than a block has vectors, on paths of 12 nodes.
    let paths = laplacian(exec, 228, (1..228).filter(|at| at % 12 > 0).map(|at| (at - 1, at)))?;
    let expected = Vec::from_iter((0..22).map(|at| if at < 19 { 0.0 } else { 2.0 - 2.0 * (PI / 12.0).cos() }));
    let (ring, values) = cycle(exec, 300)?;
    for method in METHODS {
        check(&paths, None, &Eigen::smallest(22).method(method).solve(&paths)?, &expected, 1e-9)?;
        check(&paths, None, &Eigen::smallest(5).method(method).solve(&paths)?, &expected[..5], 1e-12)?;
        check(&ring, None, &Eigen::smallest(5).method(method).solve(&ring)?, &values[..5], 1e-10)?;
    }
    Ok(())
}

fn trivial_matrices(exec: &Exec) -> Result<()> {
    for (size, value) in [(1, 1.0), (3, 1.0), (3, 0.0), (200, 1.0), (200, 0.0), (200, -1e200), (200, 1e-200)] {
        let (a, count) = (diagonal::<f64>(exec, vec![value; size])?, size.min(11));
        let forced = METHODS.map(|method| Eigen::smallest(count).method(method));
        for mut eigen in forced.into_iter().chain([Eigen::largest(count), Eigen::nearest(count, value)]) {
            let found = eigen.solve(&a)?;
            assert_near(found.values(), &vec![value; count], 1e-13 * value.abs());
            assert_orthonormal(found.vectors(), found.vectors(), 1e-13)?;
        }
    }
    let a = common::sparse(exec, &[[2.0, 1.0, 0.0], [1.0, 2.0, 0.0], [0.0, 0.0, -5.0]])?;
    check(&a, None, &Eigen::largest(3).solve(&a)?, &[3.0, 1.0, -5.0], 1e-14)?;
    for size in [60, 600] {
        let a = diagonal::<f32>(exec, (1..=size).map(|at| -f64::from(at)))?;
        check(&a, None, &Eigen::largest(4).solve(&a)?, &[-1.0, -2.0, -3.0, -4.0], 2e-6 * f64::from(size))?;
    }
    Ok(())
}

fn a_shift_may_be_an_eigenvalue(exec: &Exec) -> Result<()> {
    for size in [60, 100, 1000] {
        let a = diagonal::<f64>(exec, (1..=size).map(f64::from))?;
        check(&a, None, &Eigen::nearest(3, 50.0).solve(&a)?, &[49.0, 50.0, 51.0], 1e-6)?;
    }
    let (ring, values) = cycle(exec, 300)?;
    check(&ring, None, &Eigen::nearest(6, values[99]).solve(&ring)?, &values[97..103], 1e-8)?;
    check(&ring, None, &Eigen::nearest(5, 0.0).solve(&ring)?, &values[..5], 1e-10)?;
    let lu = Lu::new(&ring.plus_identity(-1.001, 1.0)?)?;
    let found = Eigen::nearest(6, 1.001).shifted_inverse(&lu).solve_operator(&ring)?;
    check(&ring, None, &found, &values[97..103], 1e-8)
}

fn every_method_has_the_bits_of_the_reference(exec: &Exec) -> Result<()> {
    let run = |exec: &Exec| {
        let ((k, m, values), (ring, ring_values), mut all) = (membrane(exec, 20)?, cycle(exec, 400)?, Vec::new());
        let (largest, jacobi) = (Vec::from_iter(values.iter().rev().take(6).copied()), Jacobi::new(&k)?);
        let cases = [
            (Eigen::smallest(6), &values[..6], Method::ShiftInvert),
            (Eigen::smallest(6).method(Method::Lobpcg), &values[..6], Method::Lobpcg),
            (Eigen::smallest(6).preconditioner(&jacobi), &values[..6], Method::Lobpcg),
            (Eigen::largest(6).method(Method::ShiftInvert), &largest[..], Method::ShiftInvert),
            (Eigen::nearest(6, -1.0), &values[..6], Method::ShiftInvert),
        ];
        for (eigen, expected, method) in cases {
            let found = eigen.mass(&m).solve(&k)?;
            check(&k, Some(&m), &found, expected, 2e-8 * expected[5])?;
            assert_eq!(found.method(), method);
            all.push(found);
        }
        check(&k, Some(&m), &Eigen::largest(6).mass(&m).solve(&k)?, &largest, 1e-6)?;
        let closure = solve::from_fn(exec, 400, |x, y| ring.apply(x, y));
        all.push(Eigen::smallest(3).solve_operator(&closure)?);
        check(&ring, None, &all[5], &ring_values[..3], 1e-11)?;
        let bits = |found: &Eigenpairs<f64>| {
            let numbers = [found.values(), found.residuals(), &found.vectors().to_vec()?].concat();
            Ok((Vec::from_iter(numbers.into_iter().map(f64::to_bits)), found.iterations()))
        };
        all.iter().map(bits).collect::<Result<Vec<_>>>()
    };
    assert!(run(exec)? == run(&Exec::reference())?);
    Ok(())
}

fn random_spectrum<T: Float>(exec: &Exec, seed: u64, slack: f64) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(seed);
    let (size, count, unit) = (random.usize(150..260), random.usize(1..16), [1.0, 1e-9, 1e9][random.usize(..3)]);
    let (offset, mut values) = ([0.0, -0.5, 0.01, 3.0][random.usize(..4)], Vec::new());
    while values.len() < size {
        let (centre, spread) = (offset + random.f64().powi(2), [0.0, 0.0, 1e-11, 1e-6, 1e-3][random.usize(..5)]);
        values.extend((0..[1, 1, 1, 2, 5, 11][random.usize(..6)]).map(|_| unit * (centre + spread * random.f64())));
    }
    let (q, d) = (unitary::<T>(values.len(), &mut random)?, diagonal::<T>(&Exec::reference(), values.clone())?);
    let half = q.multiply(&d)?.multiply(q.h())?.plus_identity(T::ZERO, 0.5.convert())?;
    let (a, shift) = (half.add(half.h())?.to(exec)?, values[random.usize(..size)]);
    let slack = slack * unit * (1.0 + offset.abs());
    let mut check = |name: &str, mut eigen: Eigen<'_, T>, key: &dyn Fn(f64) -> f64| {
        println!("seed {seed}, {name}, {count} in {}", T::TYPE);
        values.sort_by(|&a, &b| key(a).total_cmp(&key(b)));
        let mut expected = values[..count].to_vec();
        if name == "nearest" {
            expected.sort_by(f64::total_cmp);
        }
        check(&a, None, &eigen.solve(&a)?, &expected, slack)
    };
    check("smallest", Eigen::smallest(count), &|value| value)?;
    check("largest", Eigen::largest(count), &|value| -value)?;
    check("nearest", Eigen::nearest(count, shift), &|value| (value - shift).abs())?;
    let method = METHODS[seed as usize % 3];
    check(&method.to_string(), Eigen::smallest(count).method(method), &|value| value)
}

fn random_spectra_with_clusters(exec: &Exec) -> Result<()> {
    seeds(exec, 6).try_for_each(|seed| {
        random_spectrum::<f64>(exec, seed, 5e-8)?;
        random_spectrum::<Complex<f32>>(exec, seed + 1000, 1e-4)
    })
}

fn constraints_and_guesses(exec: &Exec) -> Result<()> {
    let (ring, values) = cycle(exec, 200)?;
    let ones = Dense::from_rows(200, 1, vec![3.0; 200])?.to(exec)?;
    // Holding one node still leaves a path with fixed ends.
    let first = Dense::from_rows(200, 1, Vec::from_iter((0..200).map(|row| f64::from(row == 0))))?.to(exec)?;
    let held = [1.0, 2.0, 3.0, 4.0].map(|mode| 2.0 - 2.0 * (PI * mode / 200.0).cos());
    let (right, wrong) = (Eigen::smallest(3).solve(&ring)?, Eigen::nearest(4, 0.1).solve(&ring)?);
    for method in METHODS.into_iter().chain([Method::Dense]) {
        check(
            &ring,
            None,
            &Eigen::smallest(4).method(method).orthogonal_to(&ones).solve(&ring)?,
            &values[1..5],
            1e-10,
        )?;
        assert_near(Eigen::smallest(4).method(method).orthogonal_to(&first).solve(&ring)?.values(), &held, 1e-12);
        check(
            &ring,
            None,
            &Eigen::smallest(3).method(method).guess(wrong.vectors()).solve(&ring)?,
            &values[..3],
            1e-10,
        )?;
    }
    let cold = Eigen::smallest(3).method(Method::Lobpcg).solve(&ring)?;
    assert!(Eigen::smallest(3).guess(right.vectors()).solve(&ring)?.iterations() < cold.iterations());
    Ok(())
}

fn unconverged_pairs_say_so(exec: &Exec) -> Result<()> {
    let ring = cycle(exec, 500)?.0;
    for method in METHODS {
        let hurried = || Eigen::smallest(5).method(method).max_iterations(1);
        assert_refused(hurried().solve(&ring), ErrorKind::NotConverged, "not converged");
        let found = hurried().allow_unconverged(true).solve(&ring)?;
        assert!(!found.each_converged()[4] && found.residuals()[4] > 1e-10);
        assert_near(found.residuals(), &misses(&ring.mul(found.vectors())?, found.vectors(), found.values())?, 1e-13);
    }
    let stop = |progress: solve::Progress| {
        if progress.iteration() < 3 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    assert_eq!(Eigen::smallest(5).monitor(stop).allow_unconverged(true).solve(&ring)?.iterations(), 3);
    Ok(())
}

#[test]
fn penalties_on_the_diagonal_hide_nothing() -> Result<()> {
    for size in [40, 400] {
        let exec = Exec::rayon();
        let penalties = diagonal::<f64>(&exec, (0..size).map(|row| if row == 0 { 1e30 } else { 0.0 }))?;
        let a = cycle(&exec, size)?.0.add(&penalties)?;
        let held = [1.0, 2.0, 3.0].map(|mode| 2.0 - 2.0 * (PI * mode / size as f64).cos());
        for mut eigen in [Eigen::smallest(3), Eigen::nearest(3, 0.0), Eigen::smallest(3).method(Method::Lobpcg)] {
            assert_near(eigen.solve(&a)?.values(), &held, 1e-12);
        }
    }
    Ok(())
}

#[test]
fn values_that_crowd_far_from_zero() -> Result<()> {
    let values = Vec::from_iter((0..700).map(|at| 0.005 + (f64::from(at - 700) / 50.0).exp()));
    let a = diagonal::<f64>(&Exec::rayon(), values.clone())?;
    let found = Eigen::smallest(12).solve(&a)?;
    assert!(found.iterations() < 300, "{}", found.iterations());
    check(&a, None, &found, &values[..12], 1e-10)
}

#[test]
fn bad_input_is_refused() -> Result<()> {
    use ErrorKind::*;
    let (exec, eigen) = (Exec::rayon(), || Eigen::<f64>::smallest(2));
    let (a, small) = (cycle(&exec, 200)?.0, diagonal(&exec, [1.0, 2.0])?);
    let with = |row, col, value| a.add(&matrix::<f64>(&exec, (200, 200), vec![(row, col, value)])?);
    assert_refused(eigen().solve(&with(3, 77, 1e-6)?), Invalid, "the matrix is not symmetric");
    assert_refused(eigen().solve(&with(3, 3, f64::NAN)?), Invalid, "NaN");
    assert_refused(eigen().solve(&matrix::<f64>(&exec, (2, 3), vec![])?), Shape, "not square");
    assert_refused(Eigen::largest(3).solve(&small), Shape, "only 2");
    assert_refused(Eigen::largest(0).solve(&small), Invalid, "at least 1");
    assert_refused(Eigen::nearest(1, f64::NAN).solve(&small), Invalid, "finite");
    assert_refused(eigen().tolerance(f64::NAN).solve(&a), Invalid, "tolerance");
    assert_refused(eigen().mass(&small).solve(&a), Shape, "the mass matrix is 2x2");
    assert_refused(eigen().mass(&with(5, 5, -2.0)?).solve(&a), Invalid, "diagonal in row 5");
    assert_refused(
        eigen().mass(&common::sparse(&exec, &[[1.0, 2.0], [2.0, 1.0]])?).solve(&small),
        Invalid,
        "not positive",
    );
    assert_refused(eigen().guess(&[1.0; 3]).solve(&a), Shape, "the guess");
    assert_refused(
        eigen().orthogonal_to(&Dense::from_rows(200, 2, vec![1.0; 400])?).solve(&a),
        Invalid,
        "column 1 depends",
    );
    assert_refused(Eigen::<f64>::nearest(2, 1.0).solve_operator(&a), Unsupported, "a shifted inverse");
    let skew = Csr::<Complex<f32>>::from_diagonal([Complex::new(1.0, 0.5)])?;
    assert_refused(Eigen::smallest(1).solve(&skew), Invalid, "not Hermitian");
    Ok(())
}
