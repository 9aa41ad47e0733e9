//! Draws that give what they take unequal importances: LABOR and layers by weight, and layers with replacement.
//! They look at every edge of a layer, which expressions do well, so they have no kernel.

use super::exclusion::Excluded;
use super::{Method, SampleOptions};
use crate::executor::Recycling;
use crate::expr::{self, Expr, by_column, by_row, table};
use crate::graph::draws::{fraction, partition_point, relative_to_all, relative_to_rows};
use crate::graph::reorder::joined;
use crate::graph::sample::Importance;
use crate::graph::{Adjacency, added_edge_id};
use crate::random::Stream;
use crate::row_sampling::{RowSample, RowSampleStep, RowSampler};
use crate::vector::sums_at;
use crate::{Csr, Index, Lookup, Pattern, Result, Triplets, Vector};

#[derive(Debug)]
pub(super) struct ImportanceSampler<I: Index> {
    adjacency: Adjacency<I>,
    /// For each node, the items of the adjacency that it can draw, as columns.
    edges: Pattern<I>,
    /// For each item. None is above 1, so no sum overflows.
    weights: Vector<f64>,
    /// What a candidate of a layer counts as, unless that is the sum of its edges' weights.
    scores: Option<Vector<f64>>,
    /// For each node, the item of the self loop that it gets.
    loops: Option<Vector<I>>,
    /// For each hop of LABOR and each node, the weight from which an edge is certain to be kept.
    thresholds: Vec<Vector<f64>>,
    /// Takes no steps, and so only numbers nodes.
    numbering: RowSampler<I>,
}

impl<I: Index> ImportanceSampler<I> {
    /// `weights` are checked, and include the nodes' `probabilities`, which are at most 1.
    pub fn new(
        adjacency: &Adjacency<I>,
        weights: Option<Vector<f64>>,
        probabilities: Option<Vector<f64>>,
        options: &SampleOptions,
    ) -> Result<Self> {
        let (rows, items) = (adjacency.multi_pattern(), adjacency.multi_pattern().item_pattern()?);
        let ones = |len: usize| Vector::filled(rows.exec(), len, 1.0);
        let (mut weights, mut loops) = (weights.map_or_else(|| ones(rows.len()), Ok)?, None);
        if options.self_loops {
            let (has_loop, first) = expr::row_max((&items, rows.column_ids(), expr::row()), |(_, neighbour, node)| {
                neighbour.convert::<usize>().eq(node).convert::<u32>()
            })?;
            let own = expr::map((&has_loop, &first), |(has, at)| has.eq(1u32).select(at, usize::MAX))?;
            let inputs = (&items, by_row(&own), expr::index());
            expr::update(&mut weights, inputs, |weight, (_, own, at)| own.eq(at).select(0.0, weight))?;
            loops = Some(expr::map(&own, Expr::convert)?);
        }
        let is_labor = options.method == Method::Labor;
        let weights = if is_labor { relative_to_rows(&items, &weights) } else { relative_to_all(&weights) }?;
        let mut sampler = Self {
            adjacency: adjacency.clone(),
            edges: items.filter(&expr::map(&weights, |weight| weight.gt(0.0))?)?.pattern().clone(),
            weights,
            scores: (!options.weighted).then(|| probabilities.map_or_else(|| ones(rows.rows()), Ok)).transpose()?,
            loops,
            thresholds: Vec::new(),
            numbering: RowSampler::new(rows, adjacency.positions(), None, false)?,
        };
        if is_labor {
            sampler.thresholds = sampler.thresholds_of_hops(&sampler.edges, &options.sizes)?;
        }
        Ok(sampler)
    }

    /// For each hop and each row the `t` with which `min(1, weight / t)` adds up to the fanout, by Michelot's method:
    /// the edges above `t` are certain, and the others share what is left. So `t` falls, until no more are certain.
    fn thresholds_of_hops(&self, rows: &Pattern<I>, sizes: &[usize]) -> Result<Vec<Vector<f64>>> {
        let (exec, len, mut distinct) = (rows.exec(), rows.rows(), sizes.to_vec());
        distinct.sort_unstable();
        distinct.dedup();
        // A round waits for a device several times, so all fanouts share it.
        let (count, each) = (len * distinct.len(), len.max(1));
        crate::index::ensure_fits::<I>(count as u64, "thresholds of nodes")?;
        let fanouts = Vector::from_iter(distinct.iter().map(|&fanout| fanout as f64)).to(exec)?;
        let offsets = rows.offsets();
        let inputs = (expr::range(exec, count), table(&fanouts), table(&offsets));
        let (mut ids, fanouts, mut thresholds) = expr::map(inputs, |(at, fanouts, offsets)| {
            let (row, fanout) = (at % each, fanouts.get_or(at / each, 0.0));
            let offset = |at: Expr<usize>| offsets.get_or(at, I::default()).convert::<f64>();
            let degree = offset(row.wrapping_add(1usize)) - offset(row);
            (row.convert::<I>(), fanout, degree.gt(fanout).select(f64::INFINITY, 0.0))
        })?;
        let weights = Csr::from_pattern(rows, expr::map((rows, by_column(&self.weights)), |(_, weight)| weight)?)?;
        let mut rest = expr::row_sums(&weights, |weight| weight)?.select(&ids)?;
        let heaviest = expr::row_max(&weights, |weight| weight)?.0.select(&ids)?;
        // Few rows need more than a round, so the later ones look only at those.
        let mut open = Vector::<I>::sequence(exec, count)?;
        let (mut last, mut certain) = (thresholds.clone(), Vector::<f64>::zeros(exec, count)?);
        while !open.is_empty() {
            let inputs = (&rest, &certain, &last, &open, table(&fanouts), table(&heaviest));
            let (next, changes) = expr::map(inputs, |(rest, certain, last, at, fanouts, heaviest)| {
                let fanout = fanouts.get_or(at, 0.0);
                let next = certain.lt(fanout).select((rest / (fanout - certain)).min(last), last);
                (next, next.lt(last) & next.lt(heaviest.get_or(at, 0.0)))
            })?;
            expr::scatter_min(&mut thresholds, (&open, &next), |pair| pair)?;
            let changed: Vector<I> = changes.true_positions()?;
            (open, last, ids) = (open.select(&changed)?, next.select(&changed)?, ids.select(&changed)?);
            let rows = weights.select(&ids, ..)?;
            certain = expr::row_sums((&rows, by_row(&last)), |(weight, last)| weight.gt(last).convert())?;
            rest = expr::row_sums((&rows, by_row(&last)), |(weight, last)| weight.gt(last).select(0.0, weight))?;
        }
        let first = |size: &usize| distinct.partition_point(|other| other < size) * len;
        sizes.iter().map(|size| thresholds.view().slice(first(size)..first(size) + len)?.to_vector()).collect()
    }

    /// The distinct `nodes` in the order they first come, and the place of each among them.
    fn number(&self, nodes: &Vector<I>) -> Result<(Vector<I>, Vector<I>)> {
        self.numbering.sample(nodes, &[], 0, 0).map(|mut numbered| (numbered.lists.remove(0), numbered.places))
    }

    fn edges_of(&self, nodes: &Vector<I>) -> Result<Pattern<I>> {
        Ok(self.edges.select(nodes, ..)?.pattern().clone())
    }

    /// The excluded items whose nodes are among these distinct `nodes`, and before them the places of those.
    fn within(&self, nodes: &Vector<I>, excluded: &Excluded<I>) -> Result<(Vector<I>, Vector<I>)> {
        let places = self.number(&joined(nodes.exec(), &[nodes.view(), excluded.nodes.view()])?)?.1;
        let places = places.view().slice(nodes.len()..places.len())?.to_vector()?;
        let is_there = expr::map((&places, &excluded.items), |(place, item)| {
            place.convert::<usize>().lt(nodes.len()) & item.convert::<usize>().lt(self.weights.len())
        })?;
        let there: Vector<I> = is_there.true_positions()?;
        Ok((places.select(&there)?, excluded.items.select(&there)?))
    }

    /// The `rows` of these `nodes`, without the excluded items. Those are few, so they are looked up in the rows.
    fn strike(&self, rows: Pattern<I>, nodes: &Vector<I>, excluded: Option<&Excluded<I>>) -> Result<Pattern<I>> {
        let Some(excluded) = excluded else { return Ok(rows) };
        let (places, items) = self.within(nodes, excluded)?;
        let found: Vector<I> = Lookup::searching(&rows).answer(places.array(), items.array())?;
        let found = expr::compact(&found, |at| (at.convert::<usize>().lt(rows.nnz()), at))?;
        if found.is_empty() { Ok(rows) } else { Ok(rows.filter(&flags_but(rows.nnz(), &found)?)?.pattern().clone()) }
    }

    pub fn sample(
        &self,
        seeds: &Vector<I>,
        excluded: Option<&Excluded<I>>,
        options: &SampleOptions,
        batch: u64,
    ) -> Result<(RowSample<I>, Vec<Importance>)> {
        let ((first, places), _recycling) = (self.number(seeds)?, Recycling::start());
        let (mut sample, mut importances) = (RowSample { lists: vec![first], places, steps: Vec::new() }, Vec::new());
        let is_labor = options.method == Method::Labor;
        let thinned = excluded.filter(|_| is_labor).map(|excluded| {
            let nodes = self.number(&excluded.nodes)?.0;
            let rows = self.strike(self.edges_of(&nodes)?, &nodes, Some(excluded))?;
            Ok::<_, crate::Error>((self.thresholds_of_hops(&rows, &options.sizes)?, nodes))
        });
        let thinned = thinned.transpose()?;
        for (hop, &size) in options.sizes.iter().enumerate() {
            let (layer, stream) = (&sample.lists[hop], Stream::new(options.seed).branch(batch).branch(hop as u64));
            let (kept, importance) = if is_labor {
                self.keep_edges(layer, &self.thresholds_of(layer, hop, thinned.as_ref())?, excluded, stream)?
            } else {
                self.keep_nodes(self.strike(self.edges_of(layer)?, layer, excluded)?, size, options.replace, stream)?
            };
            let (list, step, of_edges) = self.block(layer, is_labor, &kept, importance, excluded)?;
            let mut of_nodes = (!is_labor).then(|| Vector::zeros(list.exec(), list.len())).transpose()?;
            if let Some(of_nodes) = &mut of_nodes {
                expr::scatter_max(of_nodes, (step.items.column_ids(), &of_edges), |pair| pair)?;
            }
            importances.push(Importance::Unequal { of_edges, of_nodes });
            sample.lists.push(list);
            sample.steps.push(step);
        }
        Ok((sample, importances))
    }

    /// `thinned` has the thresholds of the nodes that lose edges, and those nodes.
    fn thresholds_of(
        &self,
        layer: &Vector<I>,
        hop: usize,
        thinned: Option<&(Vec<Vector<f64>>, Vector<I>)>,
    ) -> Result<Vector<f64>> {
        let Some((lower, nodes)) = thinned else { return self.thresholds[hop].select(layer) };
        let (all, places) = self.number(&joined(layer.exec(), &[layer.view(), nodes.view()])?)?;
        let (mut thresholds, places) =
            (self.thresholds[hop].select(&all)?, places.view().slice(layer.len()..places.len())?);
        // With fewer edges, a threshold is never higher.
        expr::scatter_min(&mut thresholds, (&places, &lower[hop]), |pair| pair)?;
        thresholds.view().slice(0..layer.len())?.to_vector()
    }

    /// LABOR's edges, and the importance of each.
    fn keep_edges(
        &self,
        layer: &Vector<I>,
        thresholds: &Vector<f64>,
        excluded: Option<&Excluded<I>>,
        stream: Stream,
    ) -> Result<(Pattern<I>, Vector<f64>)> {
        let all = self.edges_of(layer)?;
        let inputs = (&all, by_column(&self.weights), by_column(self.adjacency.neighbours()), by_row(thresholds));
        let passes = expr::map(inputs, |(_, weight, neighbour, threshold)| {
            (fraction(stream, neighbour) * threshold).lt(weight)
        })?;
        let kept = self.strike(all.filter(&passes)?.pattern().clone(), layer, excluded)?;
        let inputs = (&kept, by_column(&self.weights), by_row(thresholds));
        let importance = expr::map(inputs, |(_, weight, threshold)| (threshold / weight).max(1.0))?;
        Ok((kept, importance))
    }

    /// Those of `all` edges whose neighbours are drawn, and the importance of each.
    fn keep_nodes(
        &self,
        all: Pattern<I>,
        size: usize,
        replace: bool,
        stream: Stream,
    ) -> Result<(Pattern<I>, Vector<f64>)> {
        let (exec, items) = (all.exec(), all.column_ids());
        let (candidates, places) = self.number(&self.adjacency.neighbours().select(&items)?)?;
        let scores = match &self.scores {
            Some(scores) => scores.select(&candidates)?,
            None => sums_at(candidates.len(), places.clone(), &self.weights.select(&items)?)?,
        };
        let importance = match size {
            _ if size == 0 || candidates.is_empty() => Vector::zeros(exec, candidates.len())?,
            _ if size == SampleOptions::ALL || (!replace && size >= candidates.len()) => {
                Vector::filled(exec, candidates.len(), 1.0)?
            }
            _ if replace || size == 1 => draw_with_replacement::<I>(&scores, size, stream)?,
            _ => draw_without_replacement(&candidates, &scores, size, stream)?,
        };
        let importance = importance.select(&places)?;
        let kept = all.filter(&expr::map(&importance, |importance| importance.gt(0.0))?)?;
        Ok((kept.pattern().clone(), importance.select(kept.positions())?))
    }

    /// The next layer, which starts with `layer` if it `extends` that, the block of the `kept` edges, and their
    /// importances in its order.
    fn block(
        &self,
        layer: &Vector<I>,
        extends: bool,
        kept: &Pattern<I>,
        mut importance: Vector<f64>,
        excluded: Option<&Excluded<I>>,
    ) -> Result<(Vector<I>, RowSampleStep<I>, Vector<f64>)> {
        let (exec, mut rows, mut items) = (layer.exec(), kept.row_ids()?, kept.column_ids());
        let mut neighbours = self.adjacency.neighbours().select(&items)?;
        if let Some(loops) = &self.loops {
            let mut loops = loops.select(layer)?;
            if let Some(excluded) = excluded {
                let (places, items) = self.within(layer, excluded)?;
                let is_loop = expr::map((&loops.select(&places)?, &items), |(own, item)| own.eq(item))?;
                let stays = flags_but(layer.len(), &places.select(&is_loop.true_positions::<I>()?)?)?;
                expr::update(&mut loops, &stays, |item, stays| stays.select(item, added_edge_id::<I>()))?;
            }
            let after = |first: &Vector<I>, rest: &Vector<I>| joined(exec, &[first.view(), rest.view()]);
            (rows, items, neighbours) = (
                after(&Vector::sequence(exec, layer.len())?, &rows)?,
                after(&loops, &items)?,
                after(layer, &neighbours)?,
            );
            importance = joined(exec, &[Vector::filled(exec, layer.len(), 1.0)?.view(), importance.view()])?;
        }
        let old = layer.view().slice(0..if extends { layer.len() } else { 0 })?;
        let (list, places) = self.number(&joined(exec, &[old, neighbours.view()])?)?;
        let (columns, units) =
            (places.view().slice(old.len()..places.len())?.to_vector()?, Vector::<()>::zeros(exec, rows.len())?);
        let (edges, order) =
            Triplets::from_arrays(layer.len(), list.len(), rows, columns, units)?.to_multi_pattern()?;
        let inputs = (&items.select(&order)?, table(self.adjacency.positions()));
        let labels = expr::map(inputs, |(item, positions)| positions.get_or(item, added_edge_id::<I>()))?;
        Ok((list, RowSampleStep { items: edges, labels, candidates: None }, importance.select(&order)?))
    }
}

/// For each score, how often it was drawn over how often it is expected to be.
fn draw_with_replacement<I: Index>(scores: &Vector<f64>, count: usize, stream: Stream) -> Result<Vector<f64>> {
    let (ends, last) = (expr::scan(scores, |score| score)?, scores.len() - 1);
    let total = ends.get(last)?;
    let drawn: Vector<I> = expr::map((expr::range(scores.exec(), count), table(&ends)), |(draw, ends)| {
        let drawn = fraction(stream, draw) * total;
        partition_point((0.into(), (last as u64).into()), last, |at| ends.get_or(at, drawn).le(drawn)).convert()
    })?;
    let times = sums_at(scores.len(), drawn, &Vector::filled(scores.exec(), count, 1.0)?)?;
    expr::map((&times, scores), |(times, score)| times * (total / count as f64) / score)
}

/// The nodes race, each with an exponential time whose rate is its score, and the first `count` are drawn. For each
/// of those, this gives one over its chance to beat the time of the next; for the others, zero.
fn draw_without_replacement<I: Index>(
    nodes: &Vector<I>,
    scores: &Vector<f64>,
    count: usize,
    stream: Stream,
) -> Result<Vector<f64>> {
    // Times themselves could overflow.
    let logarithms = expr::map((nodes, scores), |(node, score)| (-fraction(stream, node).ln()).ln() - score.ln())?;
    let next = expr::sort_by_key(&logarithms, |time| (time, time))?.0.get(count)?;
    expr::map((&logarithms, scores), |(time, score)| {
        // This is `1 / (1 - exp(-x))`, which would cancel for a small `x`.
        time.lt(next).select(0.5 + 0.5 / ((score.ln() + next).exp() * 0.5).tanh(), 0.0)
    })
}

/// `len` flags, which are true but at these `places`.
fn flags_but<I: Index>(len: usize, places: &Vector<I>) -> Result<Vector<bool>> {
    let mut marks = Vector::<u32>::zeros(places.exec(), len)?;
    expr::scatter_max(&mut marks, places, |place| (place, 1u32.into()))?;
    expr::map(&marks, |mark| mark.eq(0u32))
}
