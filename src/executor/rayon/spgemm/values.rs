//! Summing the terms of a product whose pattern is known.

use super::jobs::{Jobs, Split, Workers, lock};
use super::scratch::{Method, Schedule, Scratch};
use super::{ensure_len, first_slot};
use crate::executor::Rayon;
use crate::executor::op::{Factor, HostPattern, SparseTypes, SpgemmShape, SpgemmTerms};
use crate::executor::threads::instructions::{prefetch, prefetch_all};
use crate::index::Word;
use crate::semiring::Semiring;
use crate::{Element, Index, Result, Value};
use std::ops::Range;

/// How many entries of `A` ahead rows of `B` are asked for.
const AHEAD: usize = 4;

/// A factor's pattern, its values, and whether they are read conjugated.
type Side<'a, T, W> = (HostPattern<'a, W>, &'a [T], bool);

pub(super) struct Terms<'a, K: SparseTypes> {
    pub a: Side<'a, K::A, K::W>,
    pub b: Side<'a, K::B, K::W>,
    pub alpha: Factor<K::C>,
    /// Whether some terms have no entry in the product.
    pub masked: bool,
}

impl<'a, K: SparseTypes> Terms<'a, K> {
    pub fn new(shape: SpgemmShape<'a>, terms: SpgemmTerms<'a>) -> Result<Self> {
        Ok(Self {
            a: (shape.a.host()?, terms.a.array.host()?, terms.a.conjugate),
            b: (shape.b.host()?, terms.b.array.host()?, terms.b.conjugate),
            alpha: terms.alpha.typed()?,
            masked: shape.mask.is_some(),
        })
    }

    /// Writes a value for each entry of `product`, and sets the `hits` of those that a term falls on.
    pub fn sum(
        &self,
        threads: &Rayon,
        schedule: &Schedule<K::W>,
        product: HostPattern<'_, K::W>,
        values: &mut [K::Y],
        hits: Option<&mut [bool]>,
    ) -> Result<()> {
        let (a, workers) = (self.a.0, Workers { threads, count: schedule.scratch.len(), runs: schedule.runs });
        let weight = |row: usize| row + a.start(row) + product.start(row);
        let jobs = Jobs::new(workers.cut_output(a.rows(), weight, |row| product.start(row), (values, hits)));
        workers.run(&|worker| {
            let scratch = &mut *lock(&schedule.scratch[worker]);
            while let Some((rows, mut rest)) = jobs.take() {
                for row in rows {
                    let columns = product.columns_of(row);
                    let (values, hits);
                    ((values, hits), rest) = rest.split(columns.len());
                    if columns.is_empty() {
                        continue;
                    }
                    match (schedule.method(a.row(row).len(), columns), hits) {
                        (Method::Dense(span), None) => {
                            self.by_column(row, columns, &schedule.triples, scratch.sums.get(span)?, values)
                        }
                        (Method::Dense(span), Some(hits)) => {
                            self.by_marks(row, columns, span, scratch, values, hits)?
                        }
                        (Method::Hash(bits), hits) => self.by_hash(row, columns, bits, scratch, values, hits)?,
                        (Method::Heap, hits) => self.by_merging(row, columns, scratch, values, hits)?,
                    }
                }
            }
            Ok(())
        })
    }

    #[inline(always)]
    fn by_column(&self, row: usize, columns: &[K::W], triples: &[bool], sums: &mut [K::C], values: &mut [K::Y]) {
        let first = columns[0].to_usize();
        for column in columns {
            sums[column.to_usize() - first] = K::S::ZERO;
        }
        if self.masked {
            // Terms that are masked out fall outside the array, or on sums that nobody reads.
            self.for_each_term(row, columns, |column, term| {
                if let Some(sum) = sums.get_mut(column.to_usize().wrapping_sub(first)) {
                    *sum = K::S::add(*sum, term);
                }
            });
        } else if !triples.is_empty() {
            // SAFETY: without a mask, each term has an entry in the row, whose span the array has.
            unsafe { self.add_triples(row, triples, sums.as_mut_ptr().wrapping_sub(first)) };
        } else {
            // SAFETY: without a mask, each term has an entry in the row, whose span the array has.
            unsafe { self.add_terms(row, sums.as_mut_ptr().wrapping_sub(first)) };
        }
        for (value, column) in values.iter_mut().zip(columns) {
            *value = self.finish(sums[column.to_usize() - first]);
        }
    }

    /// Adds each term of `row` to its column's sum. Rows of `B` are often short, so nothing else is done for each.
    ///
    /// # Safety
    /// `sums` must be valid at each of those columns.
    #[inline(always)]
    unsafe fn add_terms(&self, row: usize, sums: *mut K::C) {
        let ((a, a_values, conjugate_a), (b, b_values, conjugate_b)) = (self.a, self.b);
        let (columns, values, lefts) =
            (b.columns.as_ptr().wrapping_sub(b.base), b_values.as_ptr().wrapping_sub(b.base), a.row(row));
        // SAFETY: a column of `A` is a row of `B`, whose offsets name its entries. The caller vouches for the sums.
        unsafe {
            let offset = |inner: &K::W, side: usize| b.offsets.get_unchecked(inner.to_usize() + side).to_usize();
            let later = a.columns.get(lefts.start + AHEAD..lefts.end + AHEAD).unwrap_or(&a.columns[lefts.clone()]);
            for ((inner, &factor), later) in a.columns[lefts.clone()].iter().zip(&a_values[lefts]).zip(later) {
                prefetch(columns.wrapping_add(offset(later, 0)));
                prefetch_all::<_, 16>(values.wrapping_add(offset(later, 0)));
                let (factor, mut right, end) = (read(factor, conjugate_a), offset(inner, 0), offset(inner, 1));
                let add = |right: usize| {
                    let sum = sums.wrapping_add((*columns.wrapping_add(right)).to_usize());
                    *sum = K::S::add(*sum, K::S::mul(factor, read(*values.wrapping_add(right), conjugate_b)));
                };
                // Unrolled by the compiler, a short row would pay for two loops.
                while end - right > 4 {
                    (0..4).for_each(|at| add(right + at));
                    right += 4;
                }
                for at in 0..4 {
                    if right + at == end {
                        break;
                    }
                    add(right + at);
                }
            }
        }
    }

    /// [`Self::add_terms`], where three rows of `B` with the same columns share each visit to a sum.
    ///
    /// # Safety
    /// As for that.
    #[inline(never)]
    unsafe fn add_triples(&self, row: usize, triples: &[bool], sums: *mut K::C) {
        let (a, b) = (self.a.0, self.b.0);
        let Range { start: mut left, end } = a.row(row);
        while left < end {
            let inner = a.columns[left].to_usize();
            if let Some(later) = a.columns.get(left + 3 * 2) {
                prefetch_all::<_, 32>(self.b.1.as_ptr().wrapping_add(b.start(later.to_usize())));
            }
            // SAFETY: the caller vouches for the sums, and the rows have the same columns.
            left += unsafe {
                match triples[inner] && left + 2 < end && a.columns[left + 2].to_usize() == inner + 2 {
                    true => self.add_rows::<3>(left, b.row(inner), sums),
                    false => self.add_rows::<1>(left, b.row(inner), sums),
                }
            };
        }
    }

    /// Adds the terms of `N` entries of `A` from `left` on, and returns `N`.
    ///
    /// # Safety
    /// Their rows of `B` must follow each other and have the columns of `first`, at which `sums` must be valid.
    #[inline(always)]
    unsafe fn add_rows<const N: usize>(&self, left: usize, first: Range<usize>, sums: *mut K::C) -> usize {
        let ((_, a_values, conjugate_a), (b, b_values, conjugate_b), len) = (self.a, self.b, first.len());
        let factors: [K::C; N] = std::array::from_fn(|at| read(a_values[left + at], conjugate_a));
        let rows: [&[K::B]; N] = std::array::from_fn(|at| &b_values[first.start + at * len..][..len]);
        for (right, column) in b.columns[first].iter().enumerate() {
            let term = |at: usize| K::S::mul(factors[at], read(rows[at][right], conjugate_b));
            // SAFETY: the caller vouches for it.
            let sum = unsafe { &mut *sums.wrapping_add(column.to_usize()) };
            *sum = (0..N).fold(*sum, |sum, at| K::S::add(sum, term(at)));
        }
        N
    }

    /// [`Self::by_column`], which also marks the columns that it adds to.
    #[inline(never)]
    fn by_marks(
        &self,
        row: usize,
        columns: &[K::W],
        span: usize,
        scratch: &mut Scratch<K::W>,
        values: &mut [K::Y],
        hits: &mut [bool],
    ) -> Result<()> {
        ensure_len(&mut scratch.marks, span)?;
        let (first, sums, marks) = (columns[0].to_usize(), scratch.sums.get(span)?, &mut scratch.marks[..span]);
        for at in columns.iter().map(|column| column.to_usize() - first) {
            (sums[at], marks[at]) = (K::S::ZERO, false);
        }
        self.for_each_term(row, columns, |column, term| {
            let at = column.to_usize().wrapping_sub(first);
            if at < span {
                (sums[at], marks[at]) = (K::S::add(sums[at], term), true);
            }
        });
        for ((value, hit), at) in
            values.iter_mut().zip(hits).zip(columns.iter().map(|column| column.to_usize() - first))
        {
            (*value, *hit) = (self.finish(sums[at]), marks[at]);
        }
        Ok(())
    }

    #[inline(never)]
    fn by_hash(
        &self,
        row: usize,
        columns: &[K::W],
        bits: u32,
        scratch: &mut Scratch<K::W>,
        values: &mut [K::Y],
        mut hits: Option<&mut [bool]>,
    ) -> Result<()> {
        ensure_len(&mut scratch.table, 1 << bits)?;
        let (table, sums) = (&mut scratch.table[..1 << bits], scratch.sums.get::<K::C>(columns.len())?);
        // A slot holds an entry of the row.
        let slot_of = |table: &[K::W], column: K::W| {
            let mut slot = first_slot(column.to_usize(), bits);
            while columns.get(table[slot].to_usize()).is_some_and(|&held| held != column) {
                slot = (slot + 1) & (table.len() - 1);
            }
            slot
        };
        table.fill(K::W::MISSING);
        sums.fill(K::S::ZERO);
        for (entry, &column) in columns.iter().enumerate() {
            table[slot_of(table, column)] = K::W::from_usize(entry);
        }
        // Terms that are masked out fall on empty slots.
        self.for_each_term(row, columns, |column, term| {
            let entry = table[slot_of(table, column)].to_usize();
            if let Some(sum) = sums.get_mut(entry) {
                *sum = K::S::add(*sum, term);
                hits.iter_mut().for_each(|hits| hits[entry] = true);
            }
        });
        values.iter_mut().zip(sums).for_each(|(value, sum)| *value = self.finish(*sum));
        Ok(())
    }

    #[inline(never)]
    fn by_merging(
        &self,
        row: usize,
        columns: &[K::W],
        scratch: &mut Scratch<K::W>,
        values: &mut [K::Y],
        mut hits: Option<&mut [bool]>,
    ) -> Result<()> {
        let (mut at, mut sum) = (0, K::S::ZERO);
        scratch.heap.merge(&self.a.0, &self.b.0, row, |column, left, right| {
            while columns.get(at).is_some_and(|&open| open < column) {
                values[at] = self.finish(std::mem::replace(&mut sum, K::S::ZERO));
                at += 1;
            }
            if columns.get(at) == Some(&column) {
                sum = K::S::add(sum, K::S::mul(read(self.a.1[left], self.a.2), read(self.b.1[right], self.b.2)));
                hits.iter_mut().for_each(|hits| hits[at] = true);
            }
        })?;
        for value in &mut values[at..] {
            *value = self.finish(std::mem::replace(&mut sum, K::S::ZERO));
        }
        Ok(())
    }

    /// Gives the terms of `row` in ascending inner index. It may skip those not in `columns`.
    #[inline(always)]
    fn for_each_term(&self, row: usize, columns: &[K::W], mut visit: impl FnMut(K::W, K::C)) {
        let ((a, a_values, conjugate_a), (b, b_values, conjugate_b)) = (self.a, self.b);
        // Past this length, looking the row's entries up in a row of `B` beats reading all of it.
        let longest_read = if self.masked { 16 * columns.len() } else { usize::MAX };
        for left in a.row(row) {
            if let Some(ahead) = a.columns.get(left + AHEAD) {
                let start = b.start(ahead.to_usize());
                prefetch(b.columns.as_ptr().wrapping_add(start));
                prefetch_all::<_, 16>(b_values.as_ptr().wrapping_add(start));
            }
            let factor = read(a_values[left], conjugate_a);
            let entries = b.row(a.columns[left].to_usize());
            let (in_b, values) = (&b.columns[entries.clone()], &b_values[entries]);
            if in_b.len() <= longest_read {
                for (&column, &value) in in_b.iter().zip(values) {
                    visit(column, K::S::mul(factor, read(value, conjugate_b)));
                }
            } else {
                for at in columns.iter().filter_map(|column| in_b.binary_search(column).ok()) {
                    visit(in_b[at], K::S::mul(factor, read(values[at], conjugate_b)));
                }
            }
        }
    }

    #[inline(always)]
    fn finish(&self, sum: K::C) -> K::Y {
        if let Factor::Other(alpha) = self.alpha { K::S::mul(alpha, sum) } else { sum }.convert()
    }
}

/// A stored value in the arithmetic type.
#[inline(always)]
pub(crate) fn read<T: Value, C: crate::Scalar>(value: T, conjugate: bool) -> C {
    if <T as Element>::TYPE.is_complex() && conjugate { value.conjugate() } else { value }.convert()
}
