use crate::Result;
use crate::executor::op::{self, Draw, NewPattern, Sampled, SampledStep, WeightClasses};
use crate::index::Word;
use crate::random::Stream;
use std::collections::{BTreeMap, BTreeSet};

/// A positive weight is `significand * 2^(exponent - 1074)`, and its significand is at most `2^bits`.
struct Weight {
    significand: u64,
    bits: u32,
    class: usize,
}

impl Weight {
    fn new(weight: f64) -> Self {
        let (field, fraction) = (weight.to_bits() >> 52, weight.to_bits() % (1 << 52));
        let (significand, exponent) = if field == 0 { (fraction, 0) } else { (fraction + (1 << 52), field - 1) };
        let bits = significand.next_power_of_two().ilog2();
        Self { significand, bits, class: WeightClasses::LAST - exponent as usize - bits as usize }
    }

    /// True with the probability `significand / 2^(bits + halvings)`.
    fn passes(&self, draw: u64, halvings: usize) -> bool {
        let mut more = Stream::new(draw);
        (u128::from(draw) >> (64 - self.bits)) < self.significand.into()
            && (0..halvings).step_by(64).all(|done| more.next().leading_zeros() as usize >= (halvings - done).min(64))
    }
}

pub(crate) fn classify_items<W: Word>(op: op::ClassifyItems<'_>) -> Result<Option<usize>> {
    let (offsets, columns, labels) = (op.offsets.host::<W>()?, op.columns.host::<W>()?, op.labels.host::<W>()?);
    let weights = op.weights.map(|weights| weights.host::<f64>()).transpose()?;
    let (row_ids, classes, diagonal) = (op.row_ids.host::<W>()?, op.classes.host::<W>()?, op.diagonal.host::<W>()?);
    let rows = offsets.len() - 1;
    diagonal.fill(W::MISSING);
    for row in 0..rows {
        for at in offsets[row].to_usize()..offsets[row + 1].to_usize() {
            let weight = weights.map_or(1.0, |weights| weights[at]);
            if !weight.is_finite() || weight < 0.0 {
                return Ok(Some(at));
            }
            let is_set_aside = columns[at].to_usize() == row && diagonal.get(row) == Some(&W::MISSING);
            if is_set_aside {
                diagonal[row] = labels[at];
            }
            let (row, class) = match weights {
                _ if is_set_aside || weight == 0.0 => (rows, 0),
                Some(_) => (row, Weight::new(weight).class),
                None => (row, 0),
            };
            (row_ids[at], classes[at]) = (W::from_usize(row), W::from_usize(class));
        }
    }
    Ok(None)
}

/// Ids in the order they first came.
#[derive(Default)]
struct List<W> {
    ids: Vec<W>,
    places: BTreeMap<W, W>,
}

impl<W: Word> List<W> {
    fn place(&mut self, id: W) -> W {
        *self.places.entry(id).or_insert_with(|| {
            self.ids.push(id);
            W::from_usize(self.ids.len() - 1)
        })
    }
}

pub(crate) fn sample_rows<W: Word>(op: op::SampleRows<'_>) -> Result<Option<Sampled>> {
    let start = op.start.host::<W>()?;
    if start.iter().any(|id| id.to_usize() >= op.source.size) {
        return Ok(None);
    }
    let mut list = List::default();
    let places = Vec::from_iter(start.iter().map(|&id| list.place(id)));
    let first = list.ids.clone();
    let steps = (0..op.steps.len()).map(|step| take_step(&op, step, &mut list)).collect::<Result<_>>()?;
    Ok(Some(Sampled::new(first.into(), places.into(), steps)))
}

fn take_step<W: Word>(op: &op::SampleRows<'_>, step: usize, list: &mut List<W>) -> Result<SampledStep> {
    let (source, choice, stream, rows) = (op.source, op.steps[step], op.stream(step), list.ids.clone());
    let (offsets, columns, labels) = (source.offsets.host::<W>()?, source.columns.host::<W>()?, source.labels.host()?);
    let weights = source.weights.map(|classes| classes.weights.host::<f64>()).transpose()?;
    let diagonal = source.diagonal.map(|diagonal| diagonal.host::<W>()).transpose()?;
    let omitted = op.omitted.map_or(Ok(&[][..]), |omitted| omitted.host::<W>())?;
    let omitted = BTreeSet::from_iter(omitted.iter().map(|at| at.to_usize()));
    let span_of = |row: W| offsets[row.to_usize()].to_usize()..offsets[row.to_usize() + 1].to_usize();
    let items_of = |row: W| Vec::from_iter(span_of(row).filter(|at| !omitted.contains(at)));
    let column_draw = |at: usize| stream.branch(columns[at].to_usize() as u64).state();

    let (mut candidates, mut drawn) = (BTreeSet::new(), BTreeSet::new());
    if let Draw::Columns(count) = choice {
        candidates.extend(rows.iter().flat_map(|&row| items_of(row)).map(column_draw));
        drawn.extend(candidates.iter().copied().take(count));
        *list = List::default();
    }
    if let Draw::Repeated(count) = choice {
        let drawing = rows.iter().filter(|&&row| !items_of(row).is_empty()).count();
        op.capacity.ensure((drawing as u64).saturating_mul(count as u64))?;
    }

    let mut taken: Vec<(W, W, W)> = Vec::new();
    for (place, &row) in rows.iter().enumerate() {
        let (items, random) = (items_of(row), stream.branch(row.to_usize() as u64));
        let (span, len) = (span_of(row), items.len());
        let by_weight = |weights: &[f64], count, is_distinct| {
            let spent = BTreeSet::from_iter(omitted.range(span.clone()).map(|at| at - span.start));
            let drawn = weighted(random, &weights[span.clone()], spent, count, is_distinct);
            Vec::from_iter(drawn.iter().map(|drawn| items.partition_point(|&at| at < span.start + drawn)))
        };
        let chosen = match (choice, weights) {
            _ if len == 0 => Vec::new(),
            (Draw::Distinct(count), _) if count >= len => Vec::from_iter(0..len),
            (Draw::Distinct(count), None) => distinct(random, len, count),
            (Draw::Repeated(count), None) => repeated(random, len, count),
            (Draw::Distinct(count), Some(weights)) => by_weight(weights, count, true),
            (Draw::Repeated(count), Some(weights)) => by_weight(weights, count, false),
            (Draw::Shared(count), _) => Vec::from_iter(
                (0..len).filter(|&item| (u128::from(column_draw(items[item])) * len as u128) >> 64 < count as u128),
            ),
            (Draw::Columns(_), _) => Vec::from_iter((0..len).filter(|&item| drawn.contains(&column_draw(items[item])))),
        };
        let own = diagonal.map(|diagonal| (row, diagonal[row.to_usize()]));
        for (column, label) in own.into_iter().chain(chosen.iter().map(|&at| (columns[items[at]], labels[items[at]]))) {
            taken.push((W::from_usize(place), list.place(column), label));
        }
    }
    op.capacity.ensure(taken.len() as u64)?;
    taken.sort_by_key(|&(row, column, _)| (row, column));

    let structure = |items: &[(W, W, W)]| -> Result<NewPattern> {
        let offsets = super::offsets_of(rows.len(), items.iter().map(|item| item.0))?;
        Ok(NewPattern::new(offsets, Vec::from_iter(items.iter().map(|item| item.1))))
    };
    let (mut entries, mut groups) = (Vec::new(), vec![W::zero()]);
    for group in taken.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        groups.push(groups[entries.len()] + W::from_usize(group.len()));
        entries.push(group[0]);
    }
    let merged = if entries.len() < taken.len() { Some((structure(&entries)?, groups.into())) } else { None };
    let labels = Vec::from_iter(taken.iter().map(|item| item.2));
    Ok(SampledStep::new(list.ids.clone().into(), structure(&taken)?, labels.into(), merged, candidates.len()))
}

fn repeated(mut random: Stream, len: usize, count: usize) -> Vec<usize> {
    (0..count).map(|_| random.exactly_below(len as u64) as usize).collect()
}

/// Floyd's algorithm.
fn distinct(mut random: Stream, len: usize, count: usize) -> Vec<usize> {
    let mut taken = BTreeSet::new();
    let draw = |last: usize| {
        let drawn = random.exactly_below(last as u64 + 1) as usize;
        let item = if taken.contains(&drawn) { last } else { drawn };
        taken.insert(item);
        item
    };
    (len - count..len).map(draw).collect()
}

/// Items that are omitted count as `taken` from the start.
fn weighted(
    mut random: Stream,
    weights: &[f64],
    mut taken: BTreeSet<usize>,
    count: usize,
    is_distinct: bool,
) -> Vec<usize> {
    let weights = Vec::from_iter(weights.iter().map(|&weight| Weight::new(weight)));
    let mut chosen = Vec::new();
    while chosen.len() < count {
        let first = (0..).find(|item| !taken.contains(item)).expect("the set is finite");
        let gap = |item: usize| weights[item].class - weights[first].class;
        let (mut ends, mut total) = (Vec::new(), 0);
        for item in first..weights.len() {
            total += 1 << WeightClasses::SPAN.saturating_sub(gap(item));
            ends.push(total);
        }
        for _ in 0..(count - chosen.len()).min(WeightClasses::ROUND) {
            let ticket = random.exactly_below(total);
            let item = first + ends.partition_point(|&end| end <= ticket);
            let passes = weights[item].passes(random.next(), gap(item).saturating_sub(WeightClasses::SPAN));
            if passes && !taken.contains(&item) {
                taken.extend(is_distinct.then_some(item));
                chosen.push(item);
            }
        }
    }
    chosen
}
