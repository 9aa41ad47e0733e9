//! Random choices from rows, step after step.

use crate::error::{ensure, error};
use crate::executor::Memo;
use crate::executor::op::{self, Capacity, Draw, SampleSource, SampledStep, WeightClasses};
use crate::index::ensure_fits;
use crate::{Exec, Index, MultiPattern, Operand, Pattern, Result, Triplets, Vector, expr};
use std::fmt;
use std::sync::{Arc, OnceLock};

/// Square rows, prepared for choosing items from at random.
///
/// Each step takes items from a list of rows, and appends their columns to the list, so the next
/// step takes from those rows too. The result depends on nothing but the arguments. Clones share
/// their memory, and any number of threads may sample at once.
///
/// ```
/// use sparsile::row_sampling::{Draw, RowSampler};
/// use sparsile::{Pattern, Vector};
///
/// let pattern = Pattern::new(3, 3, vec![0, 0, 1, 3], vec![0, 0, 1])?;
/// let sampler = RowSampler::new(&pattern.into(), &Vector::from(vec![10, 20, 21]), None, false)?;
/// let sample = sampler.sample(&Vector::from(vec![1]), &[Draw::Distinct(5)], 0, 0)?;
/// assert_eq!(sample.lists[1].to_vec()?, [1, 0]);
/// assert_eq!(sample.steps[0].labels.to_vec()?, [10]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone)]
pub struct RowSampler<I = i32> {
    size: usize,
    has_repeats: bool,
    offsets: Vector<I>,
    columns: Vector<I>,
    labels: Vector<I>,
    /// With the class of each as its column.
    weights: Option<(Vector<f64>, MultiPattern<I>)>,
    diagonal: Option<Vector<I>>,
    /// If the items were sorted.
    order: Option<Arc<Order<I>>>,
    memo: Arc<Memo>,
}

/// Where each item came from and, once that is needed, where each went.
type Order<I> = (Vector<I>, OnceLock<Vector<I>>);

/// What a [`RowSampler`] took.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RowSample<I: Index = i32> {
    /// The start without its repeats, in order, and then the list after each step.
    pub lists: Vec<Vector<I>>,
    /// For each id of the start, its place in the first list.
    pub places: Vector<I>,
    /// What each step took.
    pub steps: Vec<RowSampleStep<I>>,
}

/// What one step of a [`RowSampler`] took.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RowSampleStep<I: Index = i32> {
    /// A row for each place of the list before the step, and a column for each of the list after it.
    pub items: MultiPattern<I>,
    /// The label of each item.
    pub labels: Vector<I>,
    /// For [`Draw::Columns`], the number of columns that it drew from.
    pub candidates: Option<usize>,
}

impl<I: Index> RowSampler<I> {
    /// Prepares `rows`, with a label for each item, by which samples name it.
    ///
    /// With `weights`, items are drawn in proportion to them, and never if they are zero. With
    /// `diagonal`, each row's first item on the diagonal is taken as well as those that it draws.
    /// A row with none gets one, whose label has all bits set. Either costs a sorted copy of the rows.
    pub fn new(
        rows: &MultiPattern<I>,
        labels: &Vector<I>,
        weights: Option<&Vector<f64>>,
        diagonal: bool,
    ) -> Result<Self> {
        let (exec, size, len) = (rows.exec(), rows.rows(), rows.len());
        ensure!(size == rows.cols(), Shape, "rows to sample must be square, not {size}x{}", rows.cols());
        for (what, array) in [("labels", Some(labels.array())), ("weights", weights.map(Vector::array))] {
            let Some(array) = array else { continue };
            ensure!(array.len() == len, Shape, "there are {} {what} for {len} items", array.len());
            exec.ensure_reaches(array, &format!("the list of {what}"))?;
        }
        let plain = Self {
            size,
            has_repeats: rows.groups().is_some(),
            offsets: rows.offsets().clone(),
            columns: rows.column_ids().clone(),
            labels: labels.to(exec)?,
            weights: None,
            diagonal: None,
            order: None,
            memo: Arc::default(),
        };
        if weights.is_none() && !diagonal { Ok(plain) } else { plain.classified(weights, diagonal) }
    }

    /// Sorts each row by the class of its weights, and moves what cannot be drawn to a spare row.
    fn classified(self, weights: Option<&Vector<f64>>, has_diagonal: bool) -> Result<Self> {
        let (exec, len) = (self.exec(), self.columns.len());
        let (mut row_ids, mut classes) = (Vector::<I>::unwritten(exec, len)?, Vector::<I>::unwritten(exec, len)?);
        let mut diagonal = Vector::unwritten(exec, if has_diagonal { self.size } else { 0 })?;
        let fault = exec.classify_items(op::ClassifyItems {
            offsets: self.offsets.array(),
            columns: self.columns.array(),
            labels: self.labels.array(),
            weights: weights.map(Vector::array),
            row_ids: row_ids.array_mut()?,
            classes: classes.array_mut()?,
            diagonal: diagonal.array_mut()?,
            host: op::ClassifyItems::host::<I::Word>(),
        })?;
        if let Some((at, weights)) = fault.zip(weights) {
            let (id, weight) = (self.labels.get(at)?, weights.get(at)?);
            return Err(error!(
                Invalid,
                "id {id} has the weight {weight}, but weights must be finite and not negative"
            ));
        }
        let units = Vector::<()>::zeros(exec, len)?;
        let keys = Triplets::from_arrays(self.size + 1, WeightClasses::LAST + 1, row_ids, classes, units)?;
        let (classes, order) = keys.to_multi_pattern()?;
        Ok(Self {
            offsets: classes.offsets().clone(),
            columns: self.columns.select_trusted(&order)?,
            labels: self.labels.select_trusted(&order)?,
            weights: weights.map(|weights| weights.to(exec)?.select_trusted(&order)).transpose()?.zip(Some(classes)),
            diagonal: has_diagonal.then_some(diagonal),
            order: Some(Arc::new((order, OnceLock::new()))),
            ..self
        })
    }

    /// The executor that holds the rows.
    pub fn exec(&self) -> &Exec {
        self.offsets.exec()
    }

    /// Refuses steps that [`Self::sample`] cannot take from these rows.
    pub fn check(&self, steps: &[Draw]) -> Result<()> {
        for &step in steps {
            match step {
                Draw::Distinct(_) => {}
                Draw::Repeated(count) => drop(ensure_fits::<I>(count as u64, "draws with replacement")?),
                Draw::Shared(_) | Draw::Columns(_) => {
                    ensure!(self.weights.is_none(), Unsupported, "the draw {step:?} cannot use weights");
                    let adds_diagonal = self.diagonal.is_some() && matches!(step, Draw::Columns(_));
                    ensure!(!adds_diagonal, Unsupported, "the draw {step:?} cannot add the diagonal");
                }
            }
        }
        Ok(())
    }

    /// Takes `steps` from the rows `start`. Other values of `seed` or `batch` give other draws.
    ///
    /// A step's list is the last one, followed by the new columns in the order that they first came
    /// up. After [`Draw::Columns`] it holds only the columns that were drawn.
    pub fn sample(
        &self,
        start: &(impl Operand<Element = I> + ?Sized),
        steps: &[Draw],
        seed: u64,
        batch: u64,
    ) -> Result<RowSample<I>> {
        self.sample_without(&start.to_vector()?, None, steps, (seed, batch))
    }

    /// [`Self::sample`], as if the rows lacked the `omitted` items. Those may repeat, or lie past the last. The
    /// labels must all differ.
    pub(crate) fn sample_without(
        &self,
        start: &Vector<I>,
        omitted: Option<&Vector<I>>,
        steps: &[Draw],
        key: (u64, u64),
    ) -> Result<RowSample<I>> {
        let (exec, omitted) = (self.exec(), omitted.map(|items| self.places_of(items)).transpose()?);
        let diagonal = self.diagonal.as_ref().map(|all| self.diagonal_without(all, omitted.as_ref())).transpose()?;
        self.check(steps)?;
        exec.ensure_reaches(start.array(), "the list to start from")?;
        ensure_fits::<I>(start.len() as u64, "ids to start from")?;
        let op = op::SampleRows {
            source: self.source(diagonal.as_ref()),
            omitted: omitted.as_ref().map(Vector::array),
            start: start.array(),
            steps,
            key,
            has_repeats: self.has_repeats,
            capacity: Capacity::of::<I, I>(exec.device()),
            host: op::SampleRows::host::<I::Word>(),
        };
        let sampled = if self.size == 0 && !start.is_empty() { None } else { exec.sample_rows(op)? };
        let Some(sampled) = sampled else {
            start.ensure_below(self.size, "id")?;
            return Err(error!(Device, "{exec} refused ids that are in range"));
        };

        let vector = |buffer| Vector::from_buffer(exec, buffer);
        let mut sample = RowSample { lists: vec![vector(sampled.list)], places: vector(sampled.places), steps: vec![] };
        for (SampledStep { list, items, labels, merged, candidates }, draw) in sampled.steps.into_iter().zip(steps) {
            let pattern = |structure| Pattern::from_structure(exec, list.len(), structure);
            let items = match merged {
                None => pattern(items).into(),
                Some((entries, groups)) => MultiPattern::with_repeats(
                    vector(items.offsets),
                    vector(items.columns),
                    pattern(entries),
                    vector(groups),
                ),
            };
            let candidates = matches!(draw, Draw::Columns(_)).then_some(candidates);
            sample.steps.push(RowSampleStep { items, labels: vector(labels), candidates });
            sample.lists.push(vector(list));
        }
        Ok(sample)
    }

    /// Where the items that were given to [`Self::new`] lie now.
    fn places_of(&self, items: &Vector<I>) -> Result<Vector<I>> {
        let Some((order, kept)) = self.order.as_deref() else { return Ok(items.clone()) };
        let end = I::from_usize(order.len());
        let places = match kept.get() {
            Some(places) => places,
            // Parallel work inside `get_or_init` can deadlock Rayon.
            None => {
                let mut places = Vector::filled(self.exec(), order.len(), end)?;
                expr::scatter_min(&mut places, (order, expr::index()), |(item, at)| (item, at.convert()))?;
                kept.get_or_init(|| places)
            }
        };
        expr::map((items, expr::table(places)), |(item, places)| places.get_or(item, end))
    }

    /// A row whose item on the diagonal is omitted gets one like a row that has none.
    fn diagonal_without(&self, diagonal: &Vector<I>, omitted: Option<&Vector<I>>) -> Result<Vector<I>> {
        let (mut diagonal, none) = (diagonal.clone(), I::from_usize(usize::MAX));
        let Some(omitted) = omitted else { return Ok(diagonal) };
        let inputs = (omitted, expr::table(&self.columns), expr::table(&self.labels), expr::table(&diagonal));
        let rows = expr::compact(inputs, |(at, columns, labels, diagonal)| {
            let (row, label) = (columns.get_or(at, none), labels.get_or(at, none));
            (label.ne(none) & diagonal.get_or(row, none).eq(label), row)
        })?;
        match (rows.is_empty(), none < I::default()) {
            (true, _) => {}
            (false, true) => expr::scatter_min(&mut diagonal, &rows, |row| (row, none.into()))?,
            (false, false) => expr::scatter_max(&mut diagonal, &rows, |row| (row, none.into()))?,
        }
        Ok(diagonal)
    }

    fn source<'a>(&'a self, diagonal: Option<&'a Vector<I>>) -> SampleSource<'a> {
        SampleSource {
            size: self.size,
            offsets: self.offsets.array(),
            columns: self.columns.array(),
            labels: self.labels.array(),
            weights: self.weights.as_ref().map(|(weights, classes)| WeightClasses {
                weights: weights.array(),
                classes: classes.pattern().operand(),
                groups: classes.groups().map(Vector::array),
            }),
            diagonal: diagonal.map(Vector::array),
            memo: &self.memo,
        }
    }
}

impl<I: Index> fmt::Debug for RowSampler<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RowSampler({} rows, {} items, on {})", self.size, self.columns.len(), self.exec())
    }
}
