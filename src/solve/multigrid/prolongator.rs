//! Prolongators: the near-null vectors are cut into aggregates, and then smoothed by one step of Jacobi.

use super::aggregate::Subset;
use super::level::{Rows, number, over, square};
use super::spread::{Halo, Part, Spread};
use crate::expr::{self, by_column, by_row, table};
use crate::solve::system::epsilon;
use crate::{Csr, Dense, Float, Index, Pattern, Result, Vector};

/// For each row with a label, its value in the column of that aggregate.
pub(super) fn piecewise<T: Float, I: Index>(
    (labels, block): (&Vector<usize>, usize),
    aggregates: usize,
    values: Vector<T>,
) -> Result<Csr<T, I>> {
    let (columns, has_one) = expr::map((expr::range(labels.exec(), values.len()), table(labels)), |(row, labels)| {
        let label = labels.get_or(if block == 1 { row } else { row / block }, 0usize);
        (label.max(1usize).wrapping_sub(1usize).convert::<I>(), label.gt(0usize))
    })?;
    Csr::from_pattern(&Pattern::one_in_each_row(aggregates, &columns)?, values)?.filter(&has_one)
}

type Tentative<T, I> = (Csr<T, I>, Vec<Vector<T>>);

/// Orthonormalizes the vectors within each aggregate, by modified Gram-Schmidt. Returns them as the tentative
/// prolongator, and the coarse vectors that it maps to them. A vector that adds nothing leaves its column empty.
pub(super) fn tentative<T: Float, I: Index, S: Spread<I>>(
    (fine, coarse): (&S, &S),
    membership: &Csr<T, I>,
    vectors: &[Vector<T>],
) -> Result<Tentative<T, I>> {
    // The process that owns an aggregate gets all its members, so that sums have one order.
    let members = Part::new(fine.transpose(membership, &coarse.nodes(vectors.len())?)?, fine)?;
    let (exec, aggregates, count) = (membership.exec(), members.local.rows(), vectors.len());
    let (mut basis, mut coarse_vectors) = (Vec::<Csr<T, I>>::new(), Vec::new());
    for vector in vectors {
        let all = members.halo.elements(vector)?;
        let mut q = expr::map((&members.local, by_column(&all)), |(_, element)| element)?;
        let (whole, mut factors) = (expr::row_sums(&q, square)?, Dense::<T>::zeros(exec, aggregates, count)?);
        for (at, earlier) in basis.iter().enumerate() {
            let overlap = expr::row_sums((earlier, &q), |(earlier, q)| earlier.conj() * q)?;
            expr::update(&mut q, (earlier, by_row(&overlap)), |q, (earlier, overlap)| q - overlap * earlier)?;
            factors.view_mut()?.column(at)?.copy_from(&overlap)?;
        }
        let (norms, inverses) = expr::map((&expr::row_sums(&q, square)?, &whole), |(rest, whole)| {
            let norm = rest.gt(whole * number(epsilon::<T>() * epsilon::<T>().sqrt())).select(rest.sqrt(), number(0.0));
            (norm.convert::<T>(), over(number(1.0), norm).convert::<T>())
        })?;
        expr::update(&mut q, by_row(&inverses), |q, inverse| q * inverse)?;
        factors.view_mut()?.column(basis.len())?.copy_from(&norms)?;
        coarse_vectors.push(factors.into_elements());
        basis.push(q);
    }
    let global = basis.iter().map(|q| Csr::from_pattern(members.global.pattern(), q.values().clone()));
    let order = expr::map(expr::range(exec, aggregates * count), |row| {
        (row % count * aggregates + row / count).convert::<I>()
    })?;
    let transpose = Csr::vstack(&global.collect::<Result<Vec<_>>>()?)?.select(&order, ..)?.prune(0.0)?;
    Ok((coarse.transpose(&transpose, fine)?, coarse_vectors))
}

/// `(I - damping F A) tentative`, where `F` holds the smoother's factors for `a`.
pub(super) fn smooth<T: Float, I: Index, S: Spread<I>>(
    a: &Part<T, I, S>,
    (damping, factors): (f64, &Vector<T>),
    tentative: &Csr<T, I>,
) -> Result<Csr<T, I>> {
    let mut step = a.local.multiply(&a.halo.rows(tentative)?)?;
    expr::update(&mut step, by_row(factors), |step, factor| step * factor * number(-damping))?;
    step.add(tentative)
}

/// The same for the one vector `b`, with the weak entries of `a` moved to its diagonal so that `A b` stays.
pub(super) fn smooth_filtered<T: Float, I: Index, S: Spread<I>>(
    rows: &Rows<T, I, S>,
    (a, signs): (&Part<T, I, S>, &Vector<T>),
    (damping, strong): (f64, &Subset<I>),
    (b, image, is_constant): (&Vector<T>, &Vector<T>, bool),
    (tentative, labels): (&Csr<T, I>, &Vector<usize>),
) -> Result<Csr<T, I>> {
    let (strong, all) = (strong.of(&a.local)?, a.halo.elements(b)?);
    let (kept, norms) = (
        strong.mul(&all)?,
        expr::row_sums((&strong, by_column(&all)), |(a, b)| if is_constant { a } else { a * b }.norm())?,
    );
    let inputs = ((image, &kept, &norms), b, signs, &rows.size);
    let (factors, own_terms) = expr::map(inputs, |((image, kept, norm), b, sign, size)| {
        let (weak, diagonal) = (image - kept, size * b.norm());
        let norm = norm - diagonal + (b * size.convert() + sign * weak).norm();
        let factor = sign * over(b.norm() * number(-damping), norm.max(diagonal)).convert();
        (factor, b + factor * weak)
    })?;
    let mut p = strong.multiply(&a.halo.rows(tentative)?)?;
    let inputs = (by_row(&factors), by_row(&own_terms), by_row(labels), expr::column());
    expr::update(&mut p, inputs, |sum, (factor, own, label, col)| {
        factor * sum + col.wrapping_add(1usize).eq(label).select(own, T::ZERO)
    })?;
    Ok(p)
}
