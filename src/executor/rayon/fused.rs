//! A pass runs all its steps on one block at a time, so that only the first to touch an element
//! goes to memory.

use super::Rayon;
use super::instructions::{Vectorized, Vectors, lanes};
use super::tasks::Disjoint;
use crate::executor::op::{
    self, Factor, MAX_STEPS, MAX_SUMS, MAX_VECTORS, NormRange, SUM_BLOCK, SUM_LANES, Step, Term,
};
use crate::{Float, Result, Scalar, Value};
use num_traits::Float as _;
use std::hint::select_unpredictable;
use std::ops::Range;

/// Few enough for their sums to lie on the stack.
const MAX_TASKS: usize = 256;

type Sums<T> = [T; MAX_SUMS];
type Lanes<T> = [T; SUM_LANES];

pub(crate) fn fused<T: Float>(threads: &Rayon, op: op::Fused<'_>) -> Result<()> {
    let op::Fused { length, steps, gates, backwards, mut memory, .. } = op;
    let scalars = memory.scalars.take().map_or(Ok(&mut [][..]), |scalars| scalars.host::<T>())?;
    let mut block_sums = memory.block_sums.take().map(|sums| sums.host::<T>()).transpose()?;
    let (mut totals, wants_totals) = ([T::ZERO; MAX_SUMS], block_sums.is_none());

    if gates.iter().all(|gate| gate.is_open(scalars)) {
        let mut pass = Pass {
            length,
            steps,
            factors: [[Factor::Zero; 2]; MAX_STEPS],
            vectors: [(std::ptr::null_mut(), 1); MAX_VECTORS],
            traffic: Step::traffic(steps),
            block_sums: block_sums.take().map(Disjoint::new),
        };
        for (factors, step) in pass.factors.iter_mut().zip(steps) {
            if let Step::Combine { terms, .. } = step {
                *factors = [terms[0].0.value(scalars)?, terms[1].0.value(scalars)?];
            }
        }
        for (position, slot) in (0..).zip(&mut pass.vectors) {
            if let Some(vector) = memory.vector(position) {
                *slot = (vector.host::<T>()?.pointer(0, 0).cast_mut(), vector.strides().0);
            }
        }
        totals = pass.run(threads, backwards);
    } else if let Some(sums) = block_sums {
        sums.fill(T::ZERO);
    }
    if wants_totals {
        op::publish(steps, &totals, |at, value| scalars[at] = value);
    }
    Ok(())
}

struct Pass<'a, T> {
    length: usize,
    steps: &'a [Step],
    factors: [[Factor<T>; 2]; MAX_STEPS],
    /// The start and the stride of each vector that a step names. Targets are borrowed exclusively.
    vectors: [(*mut T, usize); MAX_VECTORS],
    traffic: (u32, u32),
    block_sums: Option<Disjoint<'a, T>>,
}

// SAFETY: tasks touch separate blocks of the vectors.
unsafe impl<T: Float> Sync for Pass<'_, T> {}

impl<T: Float> Pass<'_, T> {
    fn run(&self, threads: &Rayon, backwards: bool) -> Sums<T> {
        let blocks = self.length.div_ceil(SUM_BLOCK);
        let run = |blocks: Range<usize>| {
            let mut sums = Pairwise::new();
            threads.vectorized::<T, _>(Task { pass: self, blocks, sums: &mut sums });
            sums.total()
        };
        let streams = (self.traffic.0.count_ones() + self.traffic.1.count_ones()) as usize;
        let work = self.length.saturating_mul(streams) / 4;
        let tasks = threads.tasks_in_loops(work).min(MAX_TASKS);
        if tasks == 1 {
            return run(0..blocks);
        }
        // A power of two of blocks is a whole branch of the tree of sums.
        let span = blocks.div_ceil(tasks).next_power_of_two();
        let (tasks, mut partials) = (blocks.div_ceil(span), [[T::ZERO; MAX_SUMS]; MAX_TASKS]);
        let shared = Disjoint::new(&mut partials);
        // Short vectors are best left with the core whose own cache holds them.
        let backwards = backwards && work > 1 << 18;
        threads.for_each(tasks, &|number| {
            let task = if backwards { tasks - 1 - number } else { number };
            // SAFETY: each task has an element of its own.
            unsafe { shared.set(task, run(task * span..blocks.min((task + 1) * span))) };
        });
        let mut sums = Pairwise::new();
        partials[..tasks].iter().for_each(|&partial| sums.push(partial));
        sums.total()
    }

    /// Copies the block's elements of the vectors in `mask` to or from `copies`.
    #[inline(never)]
    fn stage(&self, elements: Range<usize>, copies: &[*mut T; MAX_VECTORS], mask: u32, back: bool) {
        for (position, (&(start, stride), &copy)) in self.vectors.iter().zip(copies).enumerate() {
            for (at, element) in elements.clone().enumerate().filter(|_| mask >> position & 1 == 1) {
                // SAFETY: the element is in this task's block, and a copy has space for a block.
                unsafe {
                    let (home, copy) = (start.add(element * stride), copy.add(at));
                    if back { *home = *copy } else { *copy = *home }
                }
            }
        }
    }

    /// Runs the steps on one block of `len` elements.
    ///
    /// # Safety
    /// Each vector that a step names must be the caller's for `len` elements, and for zeros after
    /// them up to a multiple of the lanes.
    #[inline(always)]
    unsafe fn block(&self, vectors: &[*mut T; MAX_VECTORS], len: usize) -> Sums<T> {
        let rows = len.div_ceil(SUM_LANES);
        let start = |position: u8| vectors[usize::from(position)].cast::<Lanes<T>>();
        let source = |term: Term| Source { vector: start(term.vector), weight: term.weight.map(start) };
        let (mut sums, mut made) = ([T::ZERO; MAX_SUMS], 0);
        for (step, &[a, b]) in self.steps.iter().zip(&self.factors) {
            // SAFETY: the caller vouches for `rows` rows of every vector.
            unsafe {
                match *step {
                    Step::Combine { target, terms } => {
                        let (target, x, y) = (start(target), source(terms[0].1), source(terms[1].1));
                        for row in 0..rows {
                            *target.add(row) = match (a, b) {
                                (Factor::Zero, Factor::Zero) => [T::ZERO; SUM_LANES],
                                (_, Factor::Zero) => x.scaled(a, row),
                                (Factor::Zero, _) => y.scaled(b, row),
                                _ => add(x.scaled(a, row), y.scaled(b, row)),
                            };
                        }
                        // An infinite factor would have made the padding NaN.
                        (len..rows * SUM_LANES).for_each(|at| *target.cast::<T>().add(at) = T::ZERO);
                    }
                    Step::Dot { left, right, .. } => {
                        let (left, right, mut sum) = (source(left), source(right), [T::ZERO; SUM_LANES]);
                        for row in 0..rows {
                            let (x, y) = (left.row(row), right.row(row));
                            sum = lanes(|lane| sum[lane] + x[lane].conjugate() * y[lane]);
                        }
                        sums[made] = fold(sum);
                    }
                    Step::Norm { term, .. } => sums = squares(source(term), rows),
                }
            }
            made += step.sums();
        }
        sums
    }
}

struct Task<'a, T> {
    pass: &'a Pass<'a, T>,
    blocks: Range<usize>,
    sums: &'a mut Pairwise<T>,
}

impl<T: Float> Vectorized for Task<'_, T> {
    #[inline(always)]
    fn run(self, _: impl Vectors) {
        let Self { pass, blocks, sums } = self;
        let has_gaps = pass.vectors.iter().any(|&(_, stride)| stride != 1);
        let count: usize = pass.steps.iter().map(Step::sums).sum();
        let mut copies = None;
        for block in blocks {
            let elements = block * SUM_BLOCK..pass.length.min((block + 1) * SUM_BLOCK);
            let is_staged = has_gaps || elements.len() % SUM_LANES != 0;
            let mut vectors = pass.vectors.map(|(start, _)| start.wrapping_add(elements.start));
            if is_staged {
                if elements.len() < SUM_BLOCK {
                    copies = None;
                }
                #[allow(clippy::unnecessary_lazy_evaluations, reason = "it is kilobytes of zeros")]
                let copies = copies.get_or_insert_with(|| [[T::ZERO; SUM_BLOCK]; MAX_VECTORS]);
                vectors = copies.each_mut().map(|copy| copy.as_mut_ptr());
                pass.stage(elements.clone(), &vectors, pass.traffic.0, false);
            }
            // SAFETY: the block is this task's. It fills its rows of lanes, or is a padded copy.
            let made = unsafe { pass.block(&vectors, elements.len()) };
            if is_staged {
                pass.stage(elements, &vectors, pass.traffic.1, true);
            }
            match pass.block_sums {
                // SAFETY: these are the block's own sums.
                Some(all) => (0..count).for_each(|at| unsafe { all.set(block * count + at, made[at]) }),
                None if count > 0 => sums.push(made),
                None => {}
            }
        }
    }
}

/// A [`Term`] in one block.
#[derive(Clone, Copy)]
struct Source<T> {
    vector: *mut Lanes<T>,
    weight: Option<*mut Lanes<T>>,
}

impl<T: Float> Source<T> {
    /// # Safety
    /// The row must be in the block.
    #[inline(always)]
    unsafe fn row(self, row: usize) -> Lanes<T> {
        // SAFETY: the caller vouches for the row.
        unsafe {
            let x = *self.vector.add(row);
            let Some(weight) = self.weight else { return x };
            let weight = *weight.add(row);
            lanes(|lane| weight[lane] * x[lane])
        }
    }

    /// # Safety
    /// As for [`Self::row`].
    #[inline(always)]
    unsafe fn scaled(self, factor: Factor<T>, row: usize) -> Lanes<T> {
        // SAFETY: the caller vouches for the row.
        let x = unsafe { self.row(row) };
        if let Factor::Other(factor) = factor { lanes(|lane| factor * x[lane]) } else { x }
    }
}

/// The three sums of a norm.
///
/// # Safety
/// The rows must be in the block.
#[inline(always)]
unsafe fn squares<T: Float>(source: Source<T>, rows: usize) -> Sums<T> {
    let NormRange { limit, scale } = NormRange::<T::Real>::default();
    let zero = <T::Real>::ZERO;
    let of_part = |part: T::Real| {
        let (is_small, is_large) = (part.abs() < limit.recip(), part.abs() > limit);
        // Choosing before squaring keeps slow subnormal products away.
        let small = select_unpredictable(is_small, part, zero) * scale;
        let middle = select_unpredictable(is_small | is_large, zero, part);
        let large = select_unpredictable(is_large, part, zero) * scale.recip();
        [small * small, middle * middle, large * large]
    };
    let mut sums = [[zero; SUM_LANES]; 3];
    for row in 0..rows {
        // SAFETY: the caller vouches for the row.
        for (lane, element) in unsafe { source.row(row) }.into_iter().enumerate() {
            let (re, im) = (of_part(element.parts().0), of_part(element.parts().1));
            for range in 0..3 {
                sums[range][lane] += if T::TYPE.is_complex() { re[range] + im[range] } else { re[range] };
            }
        }
    }
    lanes(|range| fold(sums[range]).convert())
}

#[inline(always)]
fn add<T: Float, const N: usize>(a: [T; N], b: [T; N]) -> [T; N] {
    lanes(|lane| a[lane] + b[lane])
}

#[inline(always)]
fn fold<T: Float>(sums: Lanes<T>) -> T {
    let sums: [T; 16] = lanes(|lane| sums[lane] + sums[lane + 16]);
    let sums: [T; 8] = lanes(|lane| sums[lane] + sums[lane + 8]);
    let sums: [T; 4] = lanes(|lane| sums[lane] + sums[lane + 4]);
    (sums[0] + sums[2]) + (sums[1] + sums[3])
}

/// Adds neighbouring pairs, level by level, as the sums arrive.
struct Pairwise<T> {
    /// For each bit of `count`, the sum of that many.
    levels: [Sums<T>; usize::BITS as usize - SUM_BLOCK.ilog2() as usize],
    count: usize,
}

impl<T: Float> Pairwise<T> {
    fn new() -> Self {
        Self { levels: [[T::ZERO; MAX_SUMS]; _], count: 0 }
    }

    #[inline(always)]
    fn push(&mut self, sums: Sums<T>) {
        let level = self.count.trailing_ones() as usize;
        self.levels[level] = self.levels[..level].iter().fold(sums, |later, &earlier| add(earlier, later));
        self.count += 1;
    }

    /// No sum is -0, so starting from zero changes no bit.
    fn total(&self) -> Sums<T> {
        let levels =
            (0..(usize::BITS - self.count.leading_zeros()) as usize).filter(|level| self.count >> level & 1 == 1);
        levels.fold([T::ZERO; MAX_SUMS], |later, level| add(self.levels[level], later))
    }
}
