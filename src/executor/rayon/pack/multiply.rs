//! A packed matrix times a vector: first the pieces of long rows, then the blocks.

use super::super::Rayon;
use super::super::instructions::{Vectorized, Vectors, lanes, portable, prefetch_all};
use super::super::long_rows::{LongSum, PIECE};
use super::super::output::Output;
use super::super::spmv::terms::Terms;
use super::super::tasks::Disjoint;
use super::format::{Kind, LANES, Layout, joins, steps};
use super::steps::Step;
use crate::Result;
use crate::executor::HostDense;
use crate::executor::op::{self, HostPattern, ProductTypes, RUN};
use crate::semiring::Semiring;
use std::ops::Range;

pub(crate) fn packed_spmv<K: ProductTypes>(threads: &Rayon, op: op::PackedSpmv<'_>) -> Result<()> {
    let job = Job::<K> {
        threads,
        layout: op.layout.get()?,
        pattern: op.pattern.host()?,
        values: op.packed.host()?,
        x: op.product.x.host()?,
        conjugate: op.product.conjugate,
        output: Output::new(&op.product, op.y)?,
    };
    if job.layout.pieces.is_empty() {
        return job.blocks(&[]);
    }
    job.layout.piece_sums.with(|sums| {
        job.pieces(sums);
        job.blocks(sums)
    })
}

/// Operands whose shapes were checked, with the layout and the values that were packed from `pattern`.
struct Job<'a, K: ProductTypes> {
    threads: &'a Rayon,
    layout: &'a Layout,
    pattern: HostPattern<'a, K::W>,
    values: &'a [K::A],
    x: HostDense<'a, K::X>,
    conjugate: bool,
    output: Output<'a, K>,
}

impl<K: ProductTypes> Job<'_, K> {
    fn pieces(&self, sums: &mut [K::C]) {
        let sums = Disjoint::new(sums);
        self.layout.for_pieces(self.threads, &|piece| {
            if self.output.wants(piece.row) {
                let (columns, len) = (&self.pattern.columns[piece.entries.clone()], piece.entries.len());
                let terms = Terms::<K>::new(
                    columns,
                    &self.values[piece.value..][..len],
                    self.x,
                    self.conjugate,
                    (self.threads, false),
                );
                // SAFETY: the pattern's columns are rows of `x`, and each piece has its own number.
                unsafe { sums.set(piece.number, terms.sum_long(0..len)) };
            }
        });
    }

    fn blocks(&self, piece_sums: &[K::C]) -> Result<()> {
        self.layout.for_blocks(self.threads, &|blocks| {
            self.layout.slots.with(|slots| {
                match self.x.layout().row_stride {
                    1 => self.threads.vectorized::<K::C, _>(Task::<K, true> { job: self, blocks, slots, piece_sums }),
                    _ => portable(Task::<K, false> { job: self, blocks, slots, piece_sums }),
                }
                Ok(())
            })
        })
    }

    /// The sum of a long row, from the sums at the front of `piece_sums`, which it takes away.
    #[inline(never)]
    fn long_row(&self, row: usize, piece_sums: &mut &[K::C]) -> K::C {
        let (len, ours) = (self.pattern.row(row).len(), *piece_sums);
        *piece_sums = &ours[len.div_ceil(PIECE)..];
        if !self.output.wants(row) {
            return K::S::ZERO;
        }
        let piece = &|entries: Range<usize>| ours[entries.start / PIECE];
        LongSum { zero: K::S::ZERO, add: K::S::add, piece, sharing: None, weight: 1 }.of(0..len)
    }
}

/// Blocks that no other task has. `UNIT` says that `x` has no gaps.
struct Task<'a, K: ProductTypes, const UNIT: bool> {
    job: &'a Job<'a, K>,
    blocks: Range<usize>,
    slots: &'a mut [K::C],
    piece_sums: &'a [K::C],
}

impl<K: ProductTypes, const UNIT: bool> Vectorized for Task<'_, K, UNIT> {
    #[inline(always)]
    fn run(self, vectors: impl Vectors) {
        let Self { job, blocks, slots, piece_sums } = self;
        let (x, stride) = (job.x.pointer(0, 0), if UNIT { 1 } else { job.x.layout().row_stride });
        let (is_masked, codes) = (job.output.is_masked(), job.values[job.layout.values..].as_ptr().cast::<u16>());
        for number in blocks {
            let (block, hints) = (job.layout.block(number), job.layout.hints_after(number));
            let (rows, mut piece_sums) = (block.rows, &piece_sums[block.first_piece..]);
            if is_masked && !rows.clone().any(|row| job.output.wants(row)) {
                continue;
            }
            slots[..block.zeroed_slots].fill(K::S::ZERO);
            // Where vectors repeat, this block's end short of the next block's, and no other prefetch reaches those.
            prefetch_all::<_, { 8 * LANES }>(job.values.as_ptr().wrapping_add(block.values.end));
            let (values, codes, y) = (
                job.values[block.values].as_ptr(),
                codes.wrapping_add(block.codes.start),
                job.output.pointer(rows.start),
            );
            let mut step = Step::<K, _> { values, codes, x, stride, conjugate: job.conjugate, vectors, hints, y };
            for (header, words) in steps(block.words) {
                // SAFETY: the builders wrote the words that the header describes, with columns of the
                // pattern and slots of the block, and left space for the values and their codes.
                unsafe {
                    match header.kind {
                        Kind::Diagonal => step.shifted(header, words, lanes(|lane| lane), slots),
                        Kind::Shifted => {
                            step.shifted(header, &words[LANES..], lanes(|lane| words[lane] as usize), slots)
                        }
                        Kind::Narrow => step.irregular::<true>(words, slots),
                        Kind::Wide => step.irregular::<false>(words, slots),
                        Kind::Sweep => step.sweep(words, slots),
                        Kind::Join => join::<K>(words, slots),
                        Kind::Long => slots[header.slot] = job.long_row(rows.start + header.slot, &mut piece_sums),
                    }
                }
            }
            step.follow(step.hints);
            // SAFETY: the block's rows are rows of `y`, and this task's alone.
            unsafe { job.output.store(rows.clone(), 0..1, &slots[..rows.len()]) };
        }
    }
}

/// Gives each row the sum of its runs, of which there are up to [`PIECE`].
#[inline(never)]
fn join<K: ProductTypes>(words: &[u32], slots: &mut [K::C]) {
    let sum = |sums: &[K::C]| sums.iter().copied().fold(K::S::ZERO, K::S::add);
    for (slot, runs) in joins(words) {
        slots[slot] = match slots[runs] {
            [first, second] => sum(&[first, second]),
            ref sums => sums.chunks(RUN).map(sum).fold(K::S::ZERO, K::S::add),
        };
    }
}
