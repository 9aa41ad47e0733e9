//! A packed matrix times a vector.

use super::super::Rayon;
use super::super::instructions::{Vectorized, Vectors, lanes, portable, prefetch};
use super::super::output::Output;
use super::super::spmv::terms::Terms;
use super::format::{Header, Kind, LANES, NARROW_WORDS, Runs, SLOTS, Sliced};
use crate::executor::HostDense;
use crate::executor::op::{self, HostPattern, ProductTypes, RUN};
use crate::semiring::Semiring;
use crate::{Result, Value};
use std::ops::Range;

/// How many bytes ahead values and words are asked for.
const AHEAD: usize = 2048;

pub(crate) fn packed_spmv<K: ProductTypes>(threads: &Rayon, op: op::PackedSpmv<'_>) -> Result<()> {
    let job = &Job::<K> {
        threads,
        sliced: op.layout.get()?,
        pattern: op.pattern.host()?,
        values: op.packed.host()?,
        x: op.product.x.host()?,
        conjugate: op.product.conjugate,
        output: Output::new(&op.product, op.y)?,
    };
    let tasks = threads.tasks_for(job.sliced.work());
    threads.for_each(tasks, &|task| {
        let blocks = job.sliced.blocks_of_task(task, tasks);
        match job.x.layout().row_stride {
            1 => threads.vectorized::<K::C, _>(Task::<K, true> { job, blocks }),
            _ => portable(Task::<K, false> { job, blocks }),
        }
    });
    Ok(())
}

/// Operands whose shapes were checked, with the layout and the values that were packed from `pattern`.
struct Job<'a, K: ProductTypes> {
    threads: &'a Rayon,
    sliced: &'a Sliced,
    pattern: HostPattern<'a, K::W>,
    values: &'a [K::A],
    x: HostDense<'a, K::X>,
    conjugate: bool,
    output: Output<'a, K>,
}

impl<K: ProductTypes> Job<'_, K> {
    /// The sum of an unsliced row whose values start at `first`.
    #[inline(never)]
    fn unsliced(&self, row: usize, first: usize) -> K::C {
        let columns = &self.pattern.columns[self.pattern.row(row)];
        let terms = Terms::<K>::new(
            columns,
            &self.values[first..][..columns.len()],
            self.x,
            self.conjugate,
            Some(self.threads),
        );
        // SAFETY: the pattern's columns are rows of `x`.
        unsafe { terms.sum_long(0..columns.len()) }
    }

    /// Whether the mask leaves out all the rows that a step is for. A run's row is not known.
    #[inline(never)]
    fn skips(&self, rows: &Range<usize>, header: Header, words: &[u32]) -> bool {
        let skips = |slot: usize| slot < rows.len() && !self.output.wants(rows.start + slot);
        match (header.kind, words.first_chunk()) {
            (Kind::Diagonal | Kind::Shifted, _) => (header.slot..header.slot + LANES).all(skips),
            (Kind::Narrow | Kind::Wide, Some(words)) => Runs::view(words).slots.iter().all(|&slot| skips(slot.into())),
            _ => skips(header.slot),
        }
    }
}

/// Blocks that no other task has. `UNIT` says that `x` has no gaps.
struct Task<'a, K: ProductTypes, const UNIT: bool> {
    job: &'a Job<'a, K>,
    blocks: Range<usize>,
}

impl<K: ProductTypes, const UNIT: bool> Vectorized for Task<'_, K, UNIT> {
    #[inline(always)]
    fn run(self, vectors: impl Vectors) {
        let (job, mut slots) = (self.job, [K::S::ZERO; SLOTS]);
        let (stride, is_masked) = (if UNIT { 1 } else { job.x.layout().row_stride }, job.output.is_masked());
        for block in self.blocks {
            let (rows, mut words, Range { start: mut value, .. }) = job.sliced.block(block);
            if is_masked && !rows.clone().any(|row| job.output.wants(row)) {
                continue;
            }
            slots[..rows.len()].fill(K::S::ZERO);
            while let Some((&header, rest)) = words.split_first() {
                let header @ Header { kind, len, slot } = Header::decode(header);
                let (ours, values) = (rest.as_ptr(), job.values.as_ptr().wrapping_add(value));
                let slice = Slice::<K, _> { values, x: job.x.pointer(0, 0), stride, conjugate: job.conjugate, vectors };
                // SAFETY: `build` wrote the words that the header describes, with columns of the
                // pattern and slots of the block, and left room for the values.
                unsafe {
                    match kind {
                        _ if is_masked && job.skips(&rows, header, rest) => {}
                        Kind::Diagonal => {
                            slots[slot..slot + LANES].copy_from_slice(&slice.shifted(ours, len, lanes(|lane| lane)));
                        }
                        Kind::Shifted => {
                            let shifts = lanes(|lane| *ours.add(lane) as usize);
                            slots[slot..slot + LANES].copy_from_slice(&slice.shifted(ours.add(LANES), len, shifts));
                        }
                        Kind::Narrow => slice.irregular::<true>(ours, len, &mut slots),
                        Kind::Wide => slice.irregular::<false>(ours, len, &mut slots),
                        Kind::Join => {
                            slots[slot] = slots[*ours as usize..][..len].iter().copied().fold(K::S::ZERO, K::S::add);
                        }
                        Kind::Unsliced => slots[slot] = job.unsliced(rows.start + slot, value),
                    }
                }
                value += match kind {
                    Kind::Join => 0,
                    Kind::Unsliced => job.pattern.row(rows.start + slot).len(),
                    _ => LANES * len,
                };
                words = &rest[header.words()..];
            }
            // SAFETY: the block's rows are rows of `y`, and this task's alone.
            unsafe { job.output.store(rows.clone(), 0..1, &slots[..rows.len()]) };
        }
    }
}

/// The values of one slice, and what they are multiplied by.
struct Slice<K: ProductTypes, V> {
    values: *const K::A,
    x: *const K::X,
    stride: usize,
    conjugate: bool,
    vectors: V,
}

impl<K: ProductTypes, V: Vectors> Slice<K, V> {
    /// Each lane's term at position `at`, whose column is `base` plus the lane's distance.
    ///
    /// # Safety
    /// The slice must have that position, and the columns must be rows of `x`.
    #[inline(always)]
    unsafe fn terms(&self, at: usize, base: usize, distances: [usize; LANES]) -> [K::C; LANES] {
        // SAFETY: the caller vouches for the position and the columns.
        let (values, x): ([K::A; LANES], [K::X; LANES]) = unsafe {
            let (values, x) = (self.values.add(at * LANES), self.x.add(base * self.stride));
            prefetch(values.wrapping_byte_add(AHEAD));
            (values.cast::<[K::A; LANES]>().read(), lanes(|lane| x.add(distances[lane] * self.stride).read()))
        };
        let values = if self.conjugate { lanes(|lane| values[lane].conjugate()) } else { values };
        let (values, x): ([K::C; LANES], [K::C; LANES]) = (self.vectors.widen(values), self.vectors.widen(x));
        self.vectors.mul::<K::C, K::S>(values, x)
    }

    /// # Safety
    /// `columns` must point to the `len` columns of a diagonal or shifted slice.
    #[inline(always)]
    unsafe fn shifted(&self, columns: *const u32, len: usize, shifts: [usize; LANES]) -> [K::C; LANES] {
        let (mut totals, mut first) = ([K::S::ZERO; LANES], 0);
        while first < len {
            let mut sums = [K::S::ZERO; LANES];
            for at in first..len.min(first + RUN) {
                // SAFETY: the position is below `len`.
                let terms = unsafe { self.terms(at, *columns.add(at) as usize, shifts) };
                sums = self.vectors.add::<K::C, K::S>(sums, terms);
            }
            totals = self.vectors.add::<K::C, K::S>(totals, sums);
            first += RUN;
        }
        totals
    }

    /// # Safety
    /// `words` must point to the words of a narrow, or else a wide, slice of `len` positions.
    #[inline(always)]
    unsafe fn irregular<const NARROW: bool>(&self, words: *const u32, len: usize, slots: &mut [K::C; SLOTS]) {
        // SAFETY: the words start with the runs.
        let runs = Runs::view(unsafe { &*words.cast() });
        let mut sums = [K::S::ZERO; LANES];
        for at in 0..len {
            // SAFETY: the position is below `len`.
            let terms = unsafe {
                let words = words.add(Runs::WORDS + at * if NARROW { NARROW_WORDS } else { LANES });
                prefetch(words.wrapping_byte_add(AHEAD));
                if NARROW {
                    let distance = |lane: usize| (*words.add(1 + lane / 2) >> (lane % 2 * 16)) as u16;
                    self.terms(at, *words as usize, lanes(|lane| distance(lane).into()))
                } else {
                    self.terms(at, 0, lanes(|lane| *words.add(lane) as usize))
                }
            };
            sums = self.vectors.add_within::<K::C, K::S>(sums, terms, runs.lens, at as u8);
        }
        (0..LANES).for_each(|lane| slots[usize::from(runs.slots[lane]) % SLOTS] = sums[lane]);
    }
}
