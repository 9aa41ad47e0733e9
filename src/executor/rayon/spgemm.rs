//! Products of two sparse matrices: one pass finds the sorted pattern, and a second sums the terms.

mod bitmap;
mod heap;
pub(super) mod jobs;
mod pattern;
mod scratch;
mod shifts;
mod values;

use super::Rayon;
use crate::executor::op::{self, Capacity, Factor, HostPattern, Sparse, SparseTypes, SpgemmSchedule, SpgemmShape};
use crate::executor::op::{NewMatrix, NewPattern};
use crate::executor::zeroed;
use crate::index::Word;
use crate::semiring::PlusTimes;
use crate::{Result, SpgemmAlgorithm};
use jobs::{Jobs, Workers};
use scratch::Schedule;
use std::sync::Mutex;
use values::Terms;
pub(super) use values::read;

pub(crate) fn spgemm<K: SparseTypes>(threads: &Rayon, op: op::Spgemm<'_>) -> Result<NewMatrix> {
    let (factors, terms) = (Factors::<K::W>::survey(threads, op.shape)?, Terms::<K>::new(op.shape, op.terms)?);
    if let Some(mask) = factors.wanted {
        return masked(&factors, &terms, mask, op.capacity);
    }
    let (offsets, columns) = pattern::find(&factors, op.capacity)?;
    let mut values = factors.workers.zeroed::<K::Y>(columns.len())?;
    let product = HostPattern { cols: factors.b.cols, base: 0, offsets: &offsets, columns: &columns };
    terms.sum(threads, &Schedule::new(&factors)?, product, &mut values, None)?;
    Ok(NewMatrix::new(NewPattern::new(offsets, columns), values))
}

pub(crate) fn spgemm_pattern<W: Word>(threads: &Rayon, op: op::SpgemmPattern<'_>) -> Result<NewPattern> {
    let factors = Factors::<W>::survey(threads, op.shape)?;
    let Some(mask) = factors.wanted else {
        return pattern::find(&factors, op.capacity).map(|(offsets, columns)| NewPattern::new(offsets, columns));
    };
    let (a, b) = (vec![(); factors.a.columns.len()], vec![(); factors.b.columns.len()]);
    let terms = Terms::<Sparse<(), (), bool, W, PlusTimes>> {
        a: (factors.a, &a, false),
        b: (factors.b, &b, false),
        alpha: Factor::One,
        masked: true,
    };
    Ok(masked(&factors, &terms, mask, op.capacity)?.structure)
}

pub(crate) fn spgemm_prepare<W: Word>(threads: &Rayon, op: op::SpgemmPrepare<'_>) -> Result<SpgemmSchedule> {
    let factors = Factors::<W>::survey(threads, op.shape)?;
    Ok(SpgemmSchedule::new(Schedule::new(&factors)?.allocated(factors.a, op.product.host()?)?))
}

pub(crate) fn spgemm_values<K: SparseTypes>(threads: &Rayon, op: op::SpgemmValues<'_>) -> Result<()> {
    Terms::<K>::new(op.shape, op.terms)?.sum(threads, op.schedule.get()?, op.product.host()?, op.values.host()?, None)
}

/// The patterns of a product, and what their row lengths tell about it.
struct Factors<'a, W> {
    a: HostPattern<'a, W>,
    b: HostPattern<'a, W>,
    /// The only positions to compute.
    wanted: Option<HostPattern<'a, W>>,
    /// Positions that a complemented mask leaves out.
    excluded: Option<HostPattern<'a, W>>,
    algorithm: SpgemmAlgorithm,
    workers: Workers<'a>,
    terms: u64,
    /// Bounds on the number of entries, unless a mask that is not complemented lowers it.
    at_least: u64,
    at_most: u64,
}

impl<'a, W: Word> Factors<'a, W> {
    fn survey(threads: &'a Rayon, shape: SpgemmShape<'a>) -> Result<Self> {
        let (a, b) = (shape.a.host::<W>()?, shape.b.host::<W>()?);
        let mask = |wanted| shape.mask.filter(|mask| mask.wanted == wanted).map(|mask| mask.pattern.host()).transpose();
        let (wanted, excluded) = (mask(true)?, mask(false)?);
        let add = |sums: [u64; 3], more: [u64; 3]| [0, 1, 2].map(|at| sums[at].saturating_add(more[at]));
        let totals = Mutex::new([0; 3]);
        let workers = Workers::for_work(threads, (a.rows() + a.columns.len()) as u64);
        let jobs = Jobs::new(workers.cut(a.rows(), |row| row + a.start(row)));
        workers.run(&|_| {
            let sums = std::iter::from_fn(|| jobs.take()).flatten().fold([0; 3], |sums, row| {
                let lengths = a.columns_of(row).iter().map(|inner| b.row(inner.to_usize()).len());
                let (terms, longest) = lengths.fold((0, 0), |(sum, most), length| (sum + length, length.max(most)));
                let at_least = longest.saturating_sub(excluded.map_or(0, |mask| mask.row(row).len()));
                add(sums, [terms, at_least, terms.min(b.cols)].map(|count| count as u64))
            });
            let mut totals = jobs::lock(&totals);
            *totals = add(*totals, sums);
            Ok(())
        })?;
        let [terms, at_least, at_most] = *jobs::lock(&totals);
        let workers = Workers::for_work(threads, terms.saturating_add(a.rows() as u64));
        Ok(Self { a, b, wanted, excluded, algorithm: shape.algorithm, workers, terms, at_least, at_most })
    }
}

/// Sums into all of the mask's entries, and keeps those that a term falls on.
fn masked<K: SparseTypes>(
    factors: &Factors<'_, K::W>,
    terms: &Terms<'_, K>,
    mask: HostPattern<'_, K::W>,
    capacity: Capacity,
) -> Result<NewMatrix> {
    let (workers, nnz) = (factors.workers, mask.columns.len());
    let (mut sums, mut is_hit) = (workers.zeroed::<K::Y>(nnz)?, workers.zeroed::<bool>(nnz)?);
    terms.sum(workers.threads, &Schedule::new(factors)?, mask, &mut sums, Some(&mut is_hit))?;

    let weight = |row: usize| row + mask.start(row);
    let length = |row: usize| is_hit[mask.row(row)].iter().filter(|&&is_hit| is_hit).count();
    let (offsets, entries) = workers.offsets::<K::W>(mask.rows(), &weight, &length)?;
    let entries = capacity.ensure(entries)?;
    let (mut columns, mut values) = (workers.zeroed::<K::W>(entries)?, workers.zeroed::<K::Y>(entries)?);
    workers.fill(&offsets, &weight, (&mut columns[..], &mut values[..]), |rows, (columns, values)| {
        for (kept, at) in (mask.start(rows.start)..mask.start(rows.end)).filter(|&at| is_hit[at]).enumerate() {
            (columns[kept], values[kept]) = (mask.columns[at], sums[at]);
        }
    })?;
    Ok(NewMatrix::new(NewPattern::new(offsets, columns), values))
}

impl<'a, W: Word> HostPattern<'a, W> {
    #[inline(always)]
    pub(super) fn columns_of(&self, row: usize) -> &'a [W] {
        &self.columns[self.row(row)]
    }
}

/// Where a column's probes start in a hash table of `2^bits` slots, with `bits` at least 1.
#[inline(always)]
fn first_slot(column: usize, bits: u32) -> usize {
    ((column as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - bits)) as usize
}

/// The bits of a hash table that `keys` fill to at most a half.
#[inline(always)]
fn table_bits(keys: usize) -> u32 {
    (2 * keys.max(1)).next_power_of_two().trailing_zeros()
}

/// Makes `scratch` at least `len` long. What it held is lost if it grows.
#[inline(always)]
fn ensure_len<T: crate::Element>(scratch: &mut Vec<T>, len: usize) -> Result<()> {
    if scratch.len() < len {
        *scratch = zeroed(len.max(2 * scratch.len()))?;
    }
    Ok(())
}
