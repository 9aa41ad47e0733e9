//! Coarsening: nodes gather around roots, no two of which are within two strong connections.

use super::level::{Rows, number, random, square};
use super::spread::{Halo, Part, Spread};
use crate::expr::{self, by_column, by_row, table};
use crate::semiring::MaxTimes;
use crate::{Csr, EntryMap, Float, Index, MulOptions, Pattern, Result, Scalar, Vector};

/// How much each node depends on each other.
pub(super) struct Graph<R, I: Index, S: Spread<I>> {
    spread: S,
    /// Negated, as in a Laplacian.
    weights: Part<R, I, S>,
    /// False for nodes that the smoother solves by itself, such as those of Dirichlet conditions.
    is_coupled: Vector<bool>,
    /// A connection is strong if it has this share of a node's greatest weight.
    share: f64,
}

/// A row whose other entries come to less than this share of its diagonal needs no coarser level.
const DOMINANCE: f64 = 0.15;

/// The graph of a problem with one unknown at a node, whose near-null vector `b` has this `image`. Only connections that pull
/// two nodes together count. `sides` are the matrix and, if that differs, its adjoint on the same pattern.
pub(super) fn of_scalars<T: Float, I: Index, S: Spread<I>>(
    rows: &Rows<T, I, S>,
    sides: &[Part<T, I, S>],
    (b, image): (&Vector<T>, &Vector<T>),
    is_constant: bool,
) -> Result<Graph<T::Real, I, S>> {
    let (a, all) = (&sides[0], sides[0].halo.elements(b)?);
    let is_coupled = expr::map((image, &rows.size, &rows.sign, b), |(image, size, sign, b)| {
        sign.ne(T::ZERO) & (b.conj() * sign * image).re().lt(size * square(b) * number(1.0 - DOMINANCE))
    })?;
    let is_plain = is_constant
        && !T::TYPE.is_complex()
        && rows.spread.count(expr::count(&rows.sign, |sign| sign.eq(-T::ONE))?)?.1 == 0;
    let weights = match sides {
        [_, adjoint] => {
            let inputs = (a.local.values(), &adjoint.local, by_row(&rows.sign), by_row(b), by_column(&all));
            expr::map(inputs, |(a, adjoint, sign, own, b)| (own.conj() * (sign * a + sign.conj() * adjoint) * b).re())?
        }
        // The usual matrix is its own graph.
        _ if is_plain => Vector::from_buffer(b.exec(), a.local.values().buffer().clone()),
        _ => {
            let left = expr::map((&rows.sign, b), |(sign, b)| sign * b.conj())?;
            expr::map((a.local.pattern(), &a.local, by_row(&left), by_column(&all)), |(_, a, left, b)| {
                (left * a * b).re()
            })?
        }
    };
    // Stretched bilinear elements have connections of a quarter of the greatest in their weak direction.
    Ok(Graph { spread: rows.spread.clone(), weights: a.with_values(&weights)?, is_coupled, share: 0.3 })
}

/// The graph whose weights are the norms of the scaled matrix's blocks.
pub(super) fn of_blocks<T: Float, I: Index, S: Spread<I>>(
    rows: &Rows<T, I, S>,
    sides: &[Part<T, I, S>],
    block: usize,
) -> Result<Graph<T::Real, I, S>> {
    let (a, spread, range) = (&sides[0], rows.spread.nodes(block)?, rows.spread.range());
    let (exec, all) = (a.local.exec(), a.halo.elements(&rows.weight)?);
    let inputs = (&a.local, &sides[sides.len() - 1].local, by_row(&rows.weight), by_column(&all));
    let squares = expr::map(inputs, |(a, adjoint, left, right)| {
        let scale = (left * right).convert::<T>();
        square(a * scale) + square(adjoint * scale)
    })?;
    let nodes = |first: usize, count| {
        let ids = expr::map(expr::range(exec, range.len()), |row| (row.wrapping_add(first) / block).convert::<I>())?;
        Csr::from_pattern(&Pattern::one_in_each_row(count, &ids)?, Vector::filled(exec, range.len(), <T::Real>::ONE)?)
    };
    let by_nodes = squares.multiply(&a.halo.rows(&nodes(range.start, spread.total())?)?)?;
    let sums = Part::new(nodes(0, range.len() / block)?.transpose()?.multiply(&by_nodes)?, &spread)?;
    let entries = (&sums.local, expr::row(), expr::column());
    let weights = expr::map(entries, |(sum, row, col)| {
        row.wrapping_add(sums.halo.before()).eq(col).select(number(0.0), -sum.sqrt())
    })?;
    let is_coupled = expr::map(&expr::row_sums(&weights, |weight| -weight)?, |sum| sum.gt(number(DOMINANCE)))?;
    Ok(Graph { spread, weights: sums.with_values(weights.values())?, is_coupled, share: 0.2 })
}

pub(super) struct Aggregates<I: Index> {
    /// For each node, the global number of its aggregate plus one, or zero if it has none.
    pub labels: Vector<usize>,
    /// The aggregates with a root on an earlier process, and those on all.
    pub counts: (usize, usize),
    /// The graph's entries that are strong for their row, and the diagonal.
    pub strong: Subset<I>,
}

/// Some of a pattern's entries. All of them need no map.
pub(super) struct Subset<I: Index>(Option<EntryMap<I>>);

impl<I: Index> Subset<I> {
    fn new(pattern: &Pattern<I>, flags: &Vector<bool>) -> Result<Self> {
        (expr::count(flags, |flag| flag)? < pattern.nnz()).then(|| pattern.filter(flags)).transpose().map(Self)
    }

    pub fn of<T: Float>(&self, a: &Csr<T, I>) -> Result<Csr<T, I>> {
        self.0.as_ref().map_or_else(|| Ok(a.clone()), |map| map.apply(a))
    }
}

impl<R: Float + PartialOrd, I: Index, S: Spread<I>> Graph<R, I, S> {
    pub fn aggregate(&self, seed: usize) -> Result<Aggregates<I>> {
        let Part { local: weights, halo, .. } = &self.weights;
        let (mut limits, _) = expr::row_min(weights, |weight| weight)?;
        expr::update(&mut limits, &self.is_coupled, |least, is_coupled| {
            (is_coupled & least.lt(R::ZERO)).select(least * number(-self.share), number(f64::INFINITY))
        })?;
        // A connection to a node that has none counts as mutual.
        let all = halo.elements(&expr::map(&limits, |limit| limit.is_finite().select(limit, R::ZERO))?)?;
        let inputs = (weights, by_row(&limits), by_column(&all), expr::row(), expr::column());
        let (is_strong, is_mutual) = expr::map(inputs, |(weight, own, other, row, col)| {
            let (is_strong, is_own) = ((-weight).ge(own), row.wrapping_add(halo.before()).eq(col));
            (is_strong | is_own, is_strong & (-weight).ge(other) | is_own)
        })?;
        // Roots need mutual connections, so that no aggregate bridges two stiff regions through a soft one.
        let (is_strong, mutual) = (is_strong.values(), Subset::new(weights.pattern(), is_mutual.values())?);
        let graph = mutual.0.as_ref().map_or(weights.pattern(), EntryMap::pattern);
        let is_root = self.roots(graph, seed)?;
        let counts = self.spread.count(expr::count(&is_root, |is_root| is_root)?)?;
        let roots =
            expr::map((&is_root, &expr::scan(&is_root, |is_root| is_root.convert::<f64>())?), |(is_root, count)| {
                is_root.select(count + counts.0 as f64, 0.0)
            })?;
        let mut nearest = Vector::<f64>::unwritten(graph.exec(), graph.rows())?;
        graph.mul_with(&halo.elements(&roots)?, &mut nearest, &MulOptions::new().semiring(MaxTimes))?;
        let mut labels =
            expr::map((&roots, &nearest), |(own, nearest)| own.gt(0.0).select(own, nearest.max(0.0)).convert())?;
        self.grow(&limits, &mut labels)?;
        let are_same = expr::count(is_strong, |is_strong| is_strong)? == graph.nnz();
        let strong = if are_same { mutual } else { Subset::new(weights.pattern(), is_strong)? };
        Ok(Aggregates { labels, counts, strong })
    }

    /// A maximal independent set at distance two. In each round, an open node learns the highest priority that
    /// is this near: a root's closes it, and its own makes it a root.
    fn roots(&self, graph: &Pattern<I>, seed: usize) -> Result<Vector<bool>> {
        const ROOT: f32 = 2.0;
        let (exec, rows, halo) = (graph.exec(), graph.rows(), &self.weights.halo);
        let (mut priorities, mut is_open) = expr::map((&lengths(graph)?, expr::index()), |(len, row)| {
            (len.gt(1usize).select(random::<f32>(row, self.spread.range().start, seed), 0f32), len.gt(1usize))
        })?;
        let (mut near, mut far) = (Vector::<f32>::zeros(exec, rows)?, Vector::<f32>::zeros(exec, rows)?);
        let mut can_change = is_open.clone();
        while self.spread.count(expr::count(&is_open, |is_open| is_open)?)?.1 > 0 {
            let spread = |from: &Vector<f32>, rows: &Vector<bool>, to: &mut Vector<f32>| {
                graph.mul_with(&halo.elements(from)?, to, &MulOptions::new().semiring(MaxTimes).mask(rows))
            };
            spread(&priorities, &can_change, &mut near)?;
            spread(&near, &is_open, &mut far)?;
            let targets = (&mut priorities, &mut is_open, &mut can_change);
            expr::update(targets, (&near, &far), |(own, is_open, can_change), (near, far)| {
                let (wins, loses) = (own.eq(far), far.eq(ROOT));
                let decided = is_open.select(wins.select(ROOT, loses.select(0f32, own)), own);
                (decided, is_open & !wins & !loses, can_change & near.gt(0f32) & near.lt(ROOT))
            })?;
        }
        expr::map(&priorities, |priority| priority.eq(ROOT))
    }

    /// In each round, a node with no label takes that of its strongest neighbour that has one.
    fn grow(&self, limits: &Vector<R>, labels: &mut Vector<usize>) -> Result<()> {
        // One round reaches all nodes with a mutual connection. Each further one leads to much weaker nodes.
        const ROUNDS: usize = 12;
        let (Part { local: weights, halo, .. }, mut left) = (&self.weights, usize::MAX);
        for _ in 0..ROUNDS {
            let waits = expr::map((&*labels, limits), |(label, limit)| label.eq(0usize) & limit.is_finite())?;
            let nodes = waits.true_positions::<I>()?;
            let before = std::mem::replace(&mut left, self.spread.count(nodes.len())?.1);
            if left == 0 || left == before {
                break;
            }
            let (rows, all) = (weights.select(&nodes, ..)?, halo.elements(labels)?);
            let (pull, at) =
                expr::row_max((&rows, by_column(&all)), |(weight, label)| label.gt(0usize).select(-weight, R::ZERO))?;
            let columns = rows.column_ids();
            let inputs = (&nodes, &pull, &at, table(&columns), table(&all), table(limits));
            expr::scatter_max(labels, inputs, |(node, pull, at, columns, all, limits)| {
                let label = all.get_or(columns.get_or(at, I::default()), 0usize);
                (node, pull.ge(limits.get_or(node, R::ZERO)).select(label, 0usize))
            })?;
        }
        Ok(())
    }
}

/// The number of entries in each row.
pub(super) fn lengths<I: Index>(pattern: &Pattern<I>) -> Result<Vector<usize>> {
    let (offsets, rows) = (pattern.offsets(), pattern.rows());
    expr::map((&offsets.view().slice(0..rows)?, &offsets.view().slice(1..rows + 1)?), |(start, end)| {
        end.convert::<usize>().wrapping_sub(start.convert::<usize>())
    })
}
