//! A packed matrix times a vector: first the pieces of long rows, then the blocks.

use super::super::Rayon;
use super::super::instructions::{Vectorized, Vectors, lanes, portable, prefetch};
use super::super::long_rows::{LongSum, PIECE};
use super::super::output::Output;
use super::super::spmv::terms::Terms;
use super::super::tasks::Disjoint;
use super::format::{Header, Kind, LANES, Layout, Runs, steps};
use super::steps::Step;
use crate::Result;
use crate::executor::HostDense;
use crate::executor::op::{self, HostPattern, ProductTypes, RUN};
use crate::semiring::Semiring;
use std::ops::Range;

/// How many of the next block's hints are followed before each step.
const HINTS_PER_STEP: usize = 4;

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

    /// Whether the mask leaves out all the rows of a slice. A run's row is not known.
    #[inline(never)]
    fn skips(&self, rows: &Range<usize>, header: Header, words: &[u32]) -> bool {
        let skips = |slot: usize| slot < rows.len() && !self.output.wants(rows.start + slot);
        match (header.kind, words.first_chunk()) {
            (Kind::Diagonal | Kind::Shifted, _) => (header.slot..header.slot + LANES).all(skips),
            (Kind::Narrow | Kind::Wide, Some(words)) => Runs::view(words).slots.iter().all(|&slot| skips(slot.into())),
            _ => false,
        }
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
        let follow = |&hint: &u32| prefetch(x.wrapping_add(hint as usize * stride));
        let is_masked = job.output.is_masked();
        for number in blocks {
            let (block, mut hints) = (job.layout.block(number), job.layout.hints_after(number));
            let (rows, mut piece_sums) = (block.rows, &piece_sums[block.first_piece..]);
            if is_masked && !rows.clone().any(|row| job.output.wants(row)) {
                continue;
            }
            slots[..block.zeroed_slots].fill(K::S::ZERO);
            let values = job.values[block.values].as_ptr();
            let mut step = Step::<K, _> { values, x, stride, conjugate: job.conjugate, vectors };
            for (header @ Header { kind, len, slot }, words) in steps(block.words) {
                if let Some((first, rest)) = hints.split_first_chunk::<HINTS_PER_STEP>() {
                    first.iter().for_each(follow);
                    hints = rest;
                }
                // SAFETY: the builders wrote the words that the header describes, with columns of the
                // pattern and slots of the block, and left space for the values.
                unsafe {
                    match kind {
                        _ if is_masked && job.skips(&rows, header, words) => {}
                        Kind::Diagonal => {
                            slots[slot..slot + LANES].copy_from_slice(&step.shifted(
                                words.as_ptr(),
                                len,
                                lanes(|lane| lane),
                            ));
                        }
                        Kind::Shifted => {
                            let shifts = lanes(|lane| words[lane] as usize);
                            slots[slot..slot + LANES].copy_from_slice(&step.shifted(
                                words[LANES..].as_ptr(),
                                len,
                                shifts,
                            ));
                        }
                        Kind::Narrow => step.irregular::<true>(words.as_ptr(), len, slots),
                        Kind::Wide => step.irregular::<false>(words.as_ptr(), len, slots),
                        Kind::Sweep => step.sweep(words, slots),
                        Kind::Join => slots[slot] = join::<K>(&slots[words[0] as usize..][..len]),
                        Kind::Long => slots[slot] = job.long_row(rows.start + slot, &mut piece_sums),
                    }
                    step.values = step.values.add(header.values());
                }
            }
            hints.iter().for_each(follow);
            // SAFETY: the block's rows are rows of `y`, and this task's alone.
            unsafe { job.output.store(rows.clone(), 0..1, &slots[..rows.len()]) };
        }
    }
}

/// The sum of up to [`PIECE`] run sums.
#[inline(never)]
fn join<K: ProductTypes>(sums: &[K::C]) -> K::C {
    sums.chunks(RUN).map(|run| run.iter().copied().fold(K::S::ZERO, K::S::add)).fold(K::S::ZERO, K::S::add)
}
