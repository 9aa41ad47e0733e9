//! Sums and element-wise products of two sparse matrices: count each merged row, then write it.

use super::Rayon;
use super::spgemm::jobs::{Jobs, Split, Workers};
use super::spgemm::read;
use crate::executor::op::{self, Capacity, Factor, HostPattern, Merge, MergedPattern, PatternRef, SparseTypes};
use crate::executor::op::{NewMatrix, NewPattern, SpgeamTerms};
use crate::index::Word;
use crate::semiring::Semiring;
use crate::{Index, Result, Value};
use std::ops::Range;

pub(crate) fn spgeam<K: SparseTypes>(threads: &Rayon, op: op::Spgeam<'_>) -> Result<NewMatrix> {
    let (merger, terms) = (Merger::<K::W>::new(threads, op.a, op.b, op.merge)?, Terms::<K>::new(op.terms, op.merge)?);
    let (offsets, mut columns) = merger.allocate(op.capacity)?;
    let mut values = merger.workers.zeroed::<K::Y>(columns.len())?;
    merger.fill(&offsets, (&mut columns[..], &mut values[..]), |rows, (columns, values)| {
        merger.walk(rows, |at, column, left, right| (columns[at], values[at]) = (column, terms.value(left, right)));
    })?;
    Ok(NewMatrix::new(NewPattern::new(offsets, columns), values))
}

pub(crate) fn spgeam_pattern<W: Word>(threads: &Rayon, op: op::SpgeamPattern<'_>) -> Result<MergedPattern> {
    let merger = Merger::<W>::new(threads, op.a, op.b, op.merge)?;
    let (offsets, mut columns) = merger.allocate(op.capacity)?;
    let mut sources = None;
    if op.with_sources {
        let (mut in_a, mut in_b) =
            (merger.workers.zeroed::<W>(columns.len())?, merger.workers.zeroed::<W>(columns.len())?);
        merger.fill(
            &offsets,
            (&mut columns[..], (&mut in_a[..], &mut in_b[..])),
            |rows, (columns, (in_a, in_b))| {
                merger.walk(rows, |at, column, left, right| {
                    (columns[at], in_a[at], in_b[at]) = (column, W::from_usize(left), W::from_usize(right));
                });
            },
        )?;
        sources = Some([in_a.into(), in_b.into()]);
    } else {
        merger.fill(&offsets, &mut columns[..], |rows, columns| {
            merger.walk(rows, |at, column, _, _| columns[at] = column)
        })?;
    }
    Ok(MergedPattern::new(NewPattern::new(offsets, columns), sources))
}

pub(crate) fn spgeam_values<K: SparseTypes>(threads: &Rayon, op: op::SpgeamValues<'_>) -> Result<()> {
    let (terms, values) = (Terms::<K>::new(op.terms, Merge::Union)?, op.values.host::<K::Y>()?);
    let (in_a, in_b) = (op.sources[0].host::<K::W>()?, op.sources[1].host::<K::W>()?);
    let workers = Workers::for_work(threads, values.len() as u64);
    let jobs = Jobs::new(workers.cut_output(values.len(), |at| at, |at| at, values));
    workers.run(&|_| {
        while let Some((entries, values)) = jobs.take() {
            for (value, (left, right)) in values.iter_mut().zip(in_a[entries.clone()].iter().zip(&in_b[entries])) {
                *value = terms.value(left.to_usize(), right.to_usize());
            }
        }
        Ok(())
    })
}

/// Two patterns, and which of their entries to keep.
struct Merger<'a, W> {
    a: HostPattern<'a, W>,
    b: HostPattern<'a, W>,
    merge: Merge,
    workers: Workers<'a>,
}

impl<'a, W: Word> Merger<'a, W> {
    fn new(threads: &'a Rayon, a: PatternRef<'a>, b: PatternRef<'a>, merge: Merge) -> Result<Self> {
        let workers = Workers::for_work(threads, (a.rows() + a.nnz() + b.nnz()) as u64);
        Ok(Self { a: a.host()?, b: b.host()?, merge, workers })
    }

    fn weight_before(&self, row: usize) -> usize {
        row + self.a.start(row) + self.b.start(row)
    }

    /// The merged offsets, and space for the columns.
    fn allocate(&self, capacity: Capacity) -> Result<(Vec<W>, Vec<W>)> {
        let length = |row: usize| {
            let (a, b) = (self.a.columns_of(row), self.b.columns_of(row));
            let shared = if a == b { a.len() } else { count_shared(a, b) };
            if self.merge == Merge::Union { a.len() + b.len() - shared } else { shared }
        };
        let (offsets, entries) = self.workers.offsets(self.a.rows(), &|row| self.weight_before(row), &length)?;
        Ok((offsets, self.workers.zeroed(capacity.ensure(entries)?)?))
    }

    fn fill<P: Split>(&self, offsets: &[W], output: P, write: impl Fn(Range<usize>, P) + Sync) -> Result<()> {
        self.workers.fill(offsets, &|row| self.weight_before(row), output, write)
    }

    /// Gives each merged entry of `rows`: its number among them, its column, and its positions in
    /// `a` and `b`, which have all bits set where it has none.
    #[inline(always)]
    fn walk(&self, rows: Range<usize>, mut visit: impl FnMut(usize, W, usize, usize)) {
        let (mut at, keeps_all) = (0, self.merge == Merge::Union);
        for row in rows {
            let (mut left, mut right) = (self.a.start(row), self.b.start(row));
            let (a, b) = (&self.a.columns[..self.a.start(row + 1)], &self.b.columns[..self.b.start(row + 1)]);
            while left < a.len() || right < b.len() {
                let (in_a, in_b) = (*a.get(left).unwrap_or(&W::MISSING), *b.get(right).unwrap_or(&W::MISSING));
                if keeps_all || in_a == in_b {
                    let position = |is_here, position| if is_here { position } else { usize::MAX };
                    visit(at, in_a.min(in_b), position(in_a <= in_b, left), position(in_b <= in_a, right));
                    at += 1;
                }
                left += usize::from(in_a <= in_b);
                right += usize::from(in_b <= in_a);
            }
        }
    }
}

fn count_shared<W: Word>(a: &[W], b: &[W]) -> usize {
    let (mut left, mut right, mut shared) = (0, 0, 0);
    while let (Some(in_a), Some(in_b)) = (a.get(left), b.get(right)) {
        shared += usize::from(in_a == in_b);
        left += usize::from(in_a <= in_b);
        right += usize::from(in_b <= in_a);
    }
    shared
}

/// Each side's values, whether they are read conjugated, and its factor.
struct Terms<'a, K: SparseTypes> {
    a: (&'a [K::A], bool, Factor<K::C>),
    b: (&'a [K::B], bool, Factor<K::C>),
    merge: Merge,
}

impl<'a, K: SparseTypes> Terms<'a, K> {
    fn new(terms: SpgeamTerms<'a>, merge: Merge) -> Result<Self> {
        let b_values = if terms.beta == Factor::Zero { &[] } else { terms.b.array.host()? };
        let a = (terms.a.array.host()?, terms.a.conjugate, terms.alpha.typed()?);
        Ok(Self { a, b: (b_values, terms.b.conjugate, terms.beta.typed()?), merge })
    }

    /// The value of the entry with these positions. One past a side's values means that it has none.
    #[inline(always)]
    fn value(&self, left: usize, right: usize) -> K::Y {
        match (Self::scaled(self.a, left), Self::scaled(self.b, right)) {
            (Some(a), Some(b)) if self.merge == Merge::Union => K::S::add(a, b),
            (Some(a), Some(b)) => K::S::mul(a, b),
            (a, b) => a.or(b).unwrap_or(K::S::ZERO),
        }
        .convert()
    }

    #[inline(always)]
    fn scaled<T: Value>((values, conjugate, factor): (&[T], bool, Factor<K::C>), position: usize) -> Option<K::C> {
        let value = read(*values.get(position)?, conjugate);
        Some(if let Factor::Other(factor) = factor { K::S::mul(factor, value) } else { value })
    }
}
