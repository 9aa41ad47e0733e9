//! Bellman and Ford's algorithm in exact arithmetic, for lengths of either sign.
//!
//! Rounded sums would make some cycles of length zero negative, and hide others that are. So paths are compared as
//! fixed-point numbers of several limbs, the lowest first. A distance is then the plain sum along the path that won.

use super::overflow;
use crate::error::{ensure, error};
use crate::expr::{self, Expr, table};
use crate::{Csr, CsrView, Element, ElementType, Index, Ordered, Result, Value, Vector};

/// Two limbs and a carry fit an `i64`.
const LIMB_BITS: i64 = 61;
/// Each limb, and the parent, of a node that has not been reached.
const NONE: i64 = i64::MAX;

/// `distances` must be those before any edge is followed.
pub(super) fn distances<T: Ordered, I: Index>(
    edges: &CsrView<'_, T, I>,
    mut distances: Vector<T>,
    source: usize,
) -> Result<Vector<T>> {
    let edges = edges.filter(&expr::map(&edges.stored_values(), |length| length.lt(T::GREATEST))?)?;
    let (exec, nodes, lengths) = (edges.exec(), edges.rows(), limbs(&edges)?);
    let mut exact = vec![expr::map(&distances, |distance| distance.eq(T::ZERO).select(0i64, NONE))?; lengths.len()];
    let (mut parents, mut frontier) =
        (Vector::filled(exec, nodes, NONE)?, Vector::filled(exec, 1, I::from_usize(source))?);
    let (top, mut rounds, mut work) = (lengths.len() - 1, 0, 0);
    while !frontier.is_empty() {
        let out = edges.pattern().select(&frontier, ..)?;
        let (from, to, entries) =
            (frontier.select(&out.pattern().row_ids()?)?, out.pattern().column_ids(), out.positions());

        // Add each edge to its source's path, and compare that with its target's.
        let (mut sums, mut carries, mut wins) =
            (Vec::new(), Vector::zeros(exec, to.len())?, Vector::zeros(exec, to.len())?);
        for (limb, (exact, lengths)) in exact.iter().zip(&lengths).enumerate() {
            let inputs = ((&from, &to, entries), &carries, &wins, table(exact), table(lengths));
            let sum;
            (sum, carries, wins) = expr::map(inputs, |((from, to, entry), carry, wins, exact, lengths)| {
                let whole = exact.get_or(from, 0).wrapping_add(lengths.get_or(entry, 0)).wrapping_add(carry);
                let (sum, old) = (if limb < top { whole & ((1 << LIMB_BITS) - 1) } else { whole }, exact.get_or(to, 0));
                (sum, whole >> LIMB_BITS, sum.lt(old) | (sum.eq(old) & wins))
            })?;
            sums.push(sum);
        }

        // Of the shorter paths to one node the least wins, limb by limb, and of equals that from the least node.
        let shorter: Vector<I> = wins.true_positions()?;
        let (from, to, entries) = (from.select(&shorter)?, to.select(&shorter)?, entries.select(&shorter)?);
        let mut wins = Vector::filled(exec, to.len(), true)?;
        for (exact, sums) in exact.iter_mut().zip(&sums).rev() {
            assign_least(exact, &to, &sums.select(&shorter)?, &mut wins, NONE)?;
        }
        assign_least(&mut parents, &to, &expr::map(&from, Expr::convert)?, &mut wins, NONE)?;
        let offers =
            expr::map((&distances.select(&from)?, &edges.values().select(&entries)?), |(a, b)| sum_or_greatest(a, b))?;
        assign_least(&mut distances, &to, &offers, &mut wins, T::GREATEST)?;
        frontier = expr::compact((&wins, &to), |pair| pair)?;

        // Without a negative cycle, a path has fewer edges than there are nodes. Most cycles show far sooner.
        (rounds, work) = (rounds + 1, work + 1024 + out.pattern().nnz());
        let is_due = work / 32 >= nodes;
        ensure!(
            frontier.is_empty() || (rounds < nodes && !(is_due && has_cycle(&parents)?)),
            Invalid,
            "a cycle of negative length can be reached from node {source}, so no path is shortest"
        );
        work = if is_due { 0 } else { work };
    }
    match expr::position((&parents, &distances), |(parent, distance)| parent.ne(NONE) & distance.eq(T::GREATEST))? {
        Some(node) => Err(overflow::<T>(node)),
        None => Ok(distances),
    }
}

/// The lengths as signed digits, in a unit that divides them all, with enough limbs for any path.
fn limbs<T: Ordered, I: Index>(edges: &Csr<T, I>) -> Result<Vec<Vector<i64>>> {
    let wide = |extreme: Option<(T, usize)>| extreme.map_or(1.0, |(value, _)| value.convert::<f64>().abs());
    let largest = wide(expr::min(edges, |length| length)?).max(wide(expr::max(edges, |length| length)?));
    if largest.is_infinite() {
        return Err(error!(Invalid, "an edge has the length minus infinity"));
    }
    let exponent = |value: f64| value.log2().floor() as i64;
    let smallest = || expr::min(edges, |length| length.eq(T::ZERO).select(T::GREATEST, length.abs())).map(wide);
    let lowest = match T::TYPE {
        ElementType::F32 => (exponent(smallest()?) - 24).max(-149),
        ElementType::F64 => (exponent(smallest()?) - 53).max(-1074),
        _ => 0,
    };
    let highest = exponent(largest) + exponent(edges.rows() as f64) + 3;
    let (mut rest, mut limbs) = (edges.values().clone(), Vec::new());
    for limb in (0..=(highest - lowest) / LIMB_BITS).rev() {
        let unit = power_of_two(lowest + limb * LIMB_BITS);
        // It may be more than `T` holds.
        if unit > largest {
            limbs.push(Vector::zeros(edges.exec(), edges.nnz())?);
            continue;
        }
        let digits = expr::map(&rest, |rest| (rest / unit.convert::<T>()).convert::<i64>())?;
        expr::update(&mut rest, &digits, |rest, digit| rest - digit.convert::<T>() * unit.convert::<T>())?;
        limbs.push(digits);
    }
    limbs.reverse();
    Ok(limbs)
}

fn power_of_two(exponent: i64) -> f64 {
    let normal = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
    normal(exponent / 2) * normal(exponent - exponent / 2)
}

pub(in crate::graph::algorithms) fn sum_or_greatest<T: Ordered>(a: Expr<T>, b: Expr<T>) -> Expr<T> {
    let fits = match T::TYPE.is_integer() {
        true => a.le(Expr::from(T::GREATEST) - b.max(T::ZERO)) & a.ge(Expr::from(T::min_value()) - b.min(T::ZERO)),
        false => (a + b).is_finite(),
    };
    fits.select(a + b, T::GREATEST)
}

/// Sets each element at `ids` to the least of its `values` that still `wins`. The others no longer win.
fn assign_least<T: Element + PartialOrd, I: Index>(
    target: &mut Vector<T>,
    ids: &Vector<I>,
    values: &Vector<T>,
    wins: &mut Vector<bool>,
    greatest: T,
) -> Result<()> {
    expr::scatter_max(target, ids, |id| (id, greatest.into()))?;
    expr::scatter_min(target, (ids, values, &*wins), |(id, value, wins)| (id, wins.select(value, greatest)))?;
    expr::update(wins, (ids, values, table(target)), |wins, (id, value, least)| {
        wins & least.get_or(id, greatest).eq(value)
    })
}

/// By pointer jumping. In exact arithmetic, only a cycle of negative length can be one of parents.
fn has_cycle(parents: &Vector<i64>) -> Result<bool> {
    let mut ancestors = parents.clone();
    for _ in 0..=parents.len().ilog2() {
        ancestors = expr::map((&ancestors, table(&ancestors)), |(node, ancestors)| ancestors.get_or(node, NONE))?;
    }
    Ok(expr::position(&ancestors, |node| node.ne(NONE))?.is_some())
}
