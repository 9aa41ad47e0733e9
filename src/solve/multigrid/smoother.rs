//! The smoother: a Chebyshev polynomial of degree two in l1-Jacobi.

use super::level::{Rows, number};
use super::spread::{Part, Spread};
use crate::solve::system::real;
use crate::{Float, Index, Result, Vector, expr};

/// The smoother makes `c[0] b + c[1] A b` of `b`, for a matrix that [`factors`] has scaled.
pub(super) fn coefficients(is_hermitian: bool) -> [f64; 2] {
    // It damps the eigenvalues from here to 1. Complex ones need a wider margin.
    let least = if is_hermitian { 0.15 } else { 0.5 };
    let (middle, radius) = ((1.0 + least) / 2.0, (1.0 - least) / 2.0);
    let product_of_roots = middle * middle - radius * radius / 2.0;
    [2.0 * middle / product_of_roots, -1.0 / product_of_roots]
}

/// A factor for each row of `a`, which has the diagonal of `rows`, that brings the greatest eigenvalue near 1.
///
/// The rows' norms give a bound, which is tight for scalar problems. For systems it pays to `estimate` the rest.
pub(super) fn factors<T: Float, I: Index, S: Spread<I>>(
    rows: &Rows<T, I, S>,
    a: &Part<T, I, S>,
    estimate: bool,
) -> Result<Vector<T>> {
    let norms = rows.norms(a)?;
    let radius = if estimate { (1.05 * spectral_radius(rows, &norms)?).clamp(0.1, 1.0) } else { 1.0 };
    expr::map((&rows.sign, &norms), |(sign, norm)| {
        sign.eq(T::ZERO).select(T::ONE, sign) * (number::<T::Real>(1.0 / radius) / norm).convert()
    })
}

/// A few steps of Lanczos, on a Hermitian matrix scaled from both sides by the roots of `norms`.
fn spectral_radius<T: Float, I: Index, S: Spread<I>>(rows: &Rows<T, I, S>, norms: &Vector<T::Real>) -> Result<f64> {
    const STEPS: usize = 8;
    let roots = expr::map(norms, |norm| norm.sqrt())?;
    let (mut next, mut last) = (rows.random(&roots, 3)?, Vector::<T>::zeros(norms.exec(), norms.len())?);
    // The diagonal of the tridiagonal matrix, and the entries before it.
    let mut steps: Vec<(f64, f64)> = Vec::new();
    for _ in 0..STEPS {
        let mut x = expr::map((&next, norms), |(next, norm)| next * (number::<T::Real>(1.0) / norm).convert())?;
        let beta = real(rows.spread.dot(&next, &x)?).sqrt();
        if beta < 1e-3 {
            break;
        }
        expr::update((&mut x, &mut next), (), |(x, next), ()| (x * number(1.0 / beta), next * number(1.0 / beta)))?;
        let mut image = rows.a.times(&x)?;
        let alpha = real(rows.spread.dot(&x, &image)?);
        expr::update(&mut image, (&next, &last), |image, (now, last)| {
            image - now * number(alpha) - last * number(beta)
        })?;
        steps.push((alpha, beta));
        (last, next) = (next, image);
    }
    let is_above = |bound: f64, side: f64| {
        let pivot = |last: f64, &(alpha, beta): &(f64, f64)| bound + side * alpha - beta * beta / last;
        steps
            .iter()
            .try_fold(f64::INFINITY, |last, step| Some(pivot(last, step)).filter(|&pivot| pivot > 0.0))
            .is_some()
    };
    let mut bounds = (1..100).map(|percent| f64::from(percent) / 100.0);
    Ok(bounds.find(|&bound| !steps.is_empty() && is_above(bound, 1.0) && is_above(bound, -1.0)).unwrap_or(1.0))
}
