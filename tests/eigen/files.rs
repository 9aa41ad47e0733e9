//! The public matrices, against the first and the last value that LAPACK finds in their dense copies.

use super::*;
use sparsile::eigen::{Eigen, Svd};
use sparsile::io;

/// A shift; then the ends of the 6 smallest, the 6 largest, and the 5 nearest.
const HERMITIAN: [(&str, f64, [[f64; 2]; 3]); 5] = [
    (
        "matrices/1138_bus",
        1.000000e+00,
        [[3.516860008e-03, 1.856223098e-01], [3.014879442e+04, 2.052245889e+04], [9.279007267e-01, 1.080243915e+00]],
    ),
    (
        "matrices/bcsstk13",
        1.000000e+06,
        [[2.843328126e+02, 8.374055470e+02], [3.114811969e+12, 1.608550301e+12], [9.784498487e+05, 1.006408587e+06]],
    ),
    (
        "matrices/zenios",
        5.000000e-01,
        [[-1.405598594e+00, -8.892613895e-01], [3.337948160e+00, 1.382299374e+00], [5.166129921e-01, 5.492724754e-01]],
    ),
    (
        "matrices/mhd1280b",
        1.000000e+00,
        [[1.480618015e-11, 1.384510507e-09], [7.032203242e+01, 1.224801509e+01], [9.736160204e-01, 1.009990698e+00]],
    ),
    (
        "systems/nos7",
        1.000000e+02,
        [[4.154132517e-03, 1.591601927e-02], [9.864030300e+06, 6.836226639e+06], [1.000311071e+02, 1.000350290e+02]],
    ),
];

/// The ends of the 10 largest, plain and centred.
const SINGULAR: [(&str, [[f64; 2]; 2]); 4] = [
    ("matrices/10x_counts", [[3.105034030e+02, 4.131159579e+01], [3.038023061e+02, 4.117428212e+01]]),
    ("matrices/lp_e226", [[1.985289589e+03, 1.448967119e+02], [1.984468984e+03, 1.448914727e+02]]),
    ("matrices/west0479", [[3.189517598e+05, 4.244119959e+03], [3.187370859e+05, 4.239413762e+03]]),
    ("systems/illc1033", [[2.144354511e+00, 1.878476475e+00], [2.106569157e+00, 1.865917243e+00]]),
];

fn read<T: Float>(name: &str) -> Result<Option<Csr<T>>> {
    common::data("").map(|root| io::read(root.join(format!("{name}.mtx.gz")))).transpose()
}

#[track_caller]
fn assert_ends(name: &str, found: &[f64], expected: [f64; 2]) {
    let ends = [found[0], found[found.len() - 1]];
    assert!((0..2).all(|at| (ends[at] / expected[at] - 1.0).abs() < 1e-6), "{name}: {found:?}, not {expected:?}");
}

fn check_ends<T: Float<Real = f64>>((name, shift, expected): (&str, f64, [[f64; 2]; 3])) -> Result<()> {
    let Some(a) = read::<T>(name)? else { return Ok(()) };
    for (mut eigen, ends) in [Eigen::smallest(6), Eigen::largest(6), Eigen::nearest(5, shift)].into_iter().zip(expected)
    {
        assert_ends(name, eigen.solve(&a)?.values(), ends);
    }
    Ok(())
}

#[test]
fn eigenvalues_are_those_of_lapack() -> Result<()> {
    let check = |case: (&str, _, _)| {
        if case.0.contains("mhd") { check_ends::<Complex<f64>>(case) } else { check_ends::<f64>(case) }
    };
    HERMITIAN.into_iter().try_for_each(check)
}

#[test]
fn a_shift_may_lie_in_a_vast_null_space() -> Result<()> {
    let Some(a) = read::<f64>("matrices/bcsstk33")? else { return Ok(()) };
    let found = Eigen::nearest(4, 0.0).solve(&a)?;
    assert_near(&misses(&a.mul(found.vectors())?, found.vectors(), &[0.0; 4])?, &[0.0; 4], 1e-10);
    assert_orthonormal(found.vectors(), found.vectors(), 1e-13)
}

#[test]
fn singular_values_are_those_of_lapack() -> Result<()> {
    for (name, [plain, centred]) in SINGULAR {
        let Some(a) = read::<f64>(name)? else { return Ok(()) };
        assert_ends(name, Svd::largest(10).solve(&a)?.values(), plain);
        assert_ends(name, Svd::largest(10).centred(true).solve(&a)?.values(), centred);
    }
    Ok(())
}
