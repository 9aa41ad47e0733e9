//! What summing a product's terms needs besides the operands: a method for each row, and space.

use super::heap::Heap;
use super::jobs::lock;
use super::{Factors, ensure_len, table_bits};
use crate::executor::op::HostPattern;
use crate::index::Word;
use crate::{Complex, ElementType, Result, Scalar, SpgemmAlgorithm};
use std::sync::Mutex;

/// How one row's terms find their entries.
#[derive(Clone, Copy)]
pub(super) enum Method {
    Heap,
    /// A table with this many bits in a slot's number.
    Hash(u32),
    /// An array over this many columns.
    Dense(usize),
}

pub(super) struct Schedule<W: Word> {
    algorithm: SpgemmAlgorithm,
    /// The most columns that a dense accumulator may span, unless the row fills much of it.
    widest_span: usize,
    /// How many runs the rows are cut into.
    pub runs: usize,
    /// Whether each row of `B` has the columns of the next two, as the unknowns at a node of a mesh do. It is empty if
    /// few have.
    pub triples: Vec<bool>,
    /// One for each worker.
    pub scratch: Vec<Mutex<Scratch<W>>>,
}

impl<W: Word> Schedule<W> {
    /// A schedule whose space grows as rows need it.
    pub fn new(factors: &Factors<'_, W>) -> Result<Self> {
        // A wider array misses the cache, and a small product does not repay mapping its pages.
        let widest_span = match factors.algorithm {
            SpgemmAlgorithm::Dense => 1 << 24,
            _ => factors.terms.saturating_mul(8).clamp(1 << 12, 1 << 20) as usize,
        };
        let scratch = (0..factors.workers.count).map(|_| Mutex::default()).collect();
        Ok(Self {
            algorithm: factors.algorithm,
            widest_span,
            runs: factors.workers.runs,
            triples: triples(factors)?,
            scratch,
        })
    }

    /// The schedule with space for every row of `product`, in any value type.
    pub fn allocated(self, a: HostPattern<'_, W>, product: HostPattern<'_, W>) -> Result<Self> {
        let (mut merged, mut slots, mut span) = (0, 0, 0);
        for row in (0..a.rows()).filter(|&row| !product.row(row).is_empty()) {
            match self.method(a.row(row).len(), product.columns_of(row)) {
                Method::Heap => merged = merged.max(a.row(row).len()),
                Method::Hash(bits) => slots = slots.max(1 << bits),
                Method::Dense(columns) => span = span.max(columns),
            }
        }
        for scratch in &self.scratch {
            let scratch = &mut *lock(scratch);
            scratch.heap.ensure_len(merged)?;
            ensure_len(&mut scratch.table, slots)?;
            scratch.sums.get::<Complex<f64>>(span.max(slots))?;
        }
        Ok(self)
    }

    /// The method for a row that merges this many rows of `B` into `columns`, which is not empty.
    #[inline(always)]
    pub fn method(&self, merged: usize, columns: &[W]) -> Method {
        let span = columns[columns.len() - 1].to_usize() - columns[0].to_usize() + 1;
        match self.algorithm {
            SpgemmAlgorithm::Heap => Method::Heap,
            SpgemmAlgorithm::Automatic | SpgemmAlgorithm::Dense
                if span <= self.widest_span || span / 16 <= columns.len() =>
            {
                Method::Dense(span)
            }
            SpgemmAlgorithm::Automatic if merged <= 2 => Method::Heap,
            _ => Method::Hash(table_bits(columns.len())),
        }
    }
}

fn triples<W: Word>(&Factors { b, workers, terms, wanted, excluded, .. }: &Factors<'_, W>) -> Result<Vec<bool>> {
    let is_triple = |row: usize| {
        row + 2 < b.rows() && b.columns_of(row) == b.columns_of(row + 1) && b.columns_of(row) == b.columns_of(row + 2)
    };
    let samples = (0..b.rows()).step_by((b.rows() / 64 / 6) * 6 + 1);
    let is_heavy = terms >= 8 * b.columns.len().max(4 * b.rows()) as u64 && wanted.or(excluded).is_none();
    if !is_heavy || 8 * samples.clone().filter(|&row| !b.row(row).is_empty() && is_triple(row)).count() < samples.len()
    {
        return Ok(Vec::new());
    }
    let mut flags = workers.zeroed::<bool>(b.rows())?;
    workers
        .threads
        .for_chunks(&mut flags, |rows, flags| rows.zip(flags).for_each(|(row, flag)| *flag = is_triple(row)));
    Ok(flags)
}

#[derive(Default)]
pub(super) struct Scratch<W: Word> {
    pub heap: Heap<W>,
    pub table: Vec<W>,
    pub sums: Sums,
    /// Which sums of a dense accumulator have a term.
    pub marks: Vec<bool>,
}

/// Space for sums of any type, since a plan does not know which it will meet.
#[derive(Default)]
pub(super) struct Sums {
    memory: Vec<Complex<f64>>,
    /// The type that was written, if any. The rest of the space is zero.
    written: Option<ElementType>,
}

impl Sums {
    /// `len` elements with any values.
    #[inline(always)]
    pub fn get<C: Scalar>(&mut self, len: usize) -> Result<&mut [C]> {
        ensure_len(&mut self.memory, (len * size_of::<C>()).div_ceil(size_of::<Complex<f64>>()))?;
        if C::TYPE == ElementType::Bool && self.written != Some(ElementType::Bool) {
            self.memory.fill(Complex::ZERO);
        }
        self.written = Some(C::TYPE);
        // SAFETY: the space is large enough, and no scalar is more aligned. Any bytes are a valid
        // scalar other than `bool`, for which the space holds only zeros and `bool`s.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.memory.as_mut_ptr().cast(), len) })
    }
}
