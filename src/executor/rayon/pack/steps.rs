//! The inner loops of a packed product.

use super::super::instructions::{Vectors, lanes, prefetch};
use super::format::{Header, LANES, Runs, has_codes};
use crate::executor::op::{ProductTypes, RUN};
use crate::semiring::Semiring;
use crate::{Element, Value};

/// How many bytes ahead values and words are asked for.
pub(super) const AHEAD: usize = 2048;
/// How many entries ahead a sweep asks for `x`, and how many rows ahead a shifted slice does.
const X_AHEAD: usize = 128;
/// How many of the next block's hints are followed before each slice.
const HINTS_PER_SLICE: usize = 4;

/// A block's values, what they are multiplied by, and what to ask for meanwhile.
pub(super) struct Step<'a, K: ProductTypes, V> {
    /// The block's first, if the values have codes and come in slices; otherwise the next.
    pub values: *const K::A,
    pub codes: *const u16,
    pub x: *const K::X,
    pub stride: usize,
    pub conjugate: bool,
    pub vectors: V,
    pub hints: &'a [u32],
    /// The next part of the output.
    pub y: *const K::Y,
}

impl<K: ProductTypes, V: Vectors> Step<'_, K, V> {
    #[inline(always)]
    pub fn follow(&self, hints: &[u32]) {
        hints.iter().for_each(|&hint| prefetch(self.x.wrapping_add(hint as usize * self.stride)));
    }

    #[inline(always)]
    fn start_slice(&mut self) {
        if let Some((first, rest)) = self.hints.split_first_chunk::<HINTS_PER_SLICE>() {
            self.follow(first);
            self.hints = rest;
        }
        prefetch(self.y);
        self.y = self.y.wrapping_add(LANES);
    }

    /// Each lane's term at the next position, whose input is at its distance from `x`.
    ///
    /// # Safety
    /// The block must have another position, and the inputs must be rows of the whole `x`.
    #[inline(always)]
    unsafe fn terms(&mut self, x: *const K::X, distances: [usize; LANES]) -> [K::C; LANES] {
        // SAFETY: the caller vouches for the position and the inputs, and a code names a vector of its block.
        let (values, x): ([K::A; LANES], [K::X; LANES]) = unsafe {
            let mut values = self.values;
            if const { has_codes(K::A::TYPE) } {
                (values, self.codes) = (values.add((*self.codes).into()), self.codes.add(1));
            } else {
                self.values = values.add(LANES);
            }
            prefetch(values.wrapping_byte_add(AHEAD));
            (values.cast::<[K::A; LANES]>().read(), lanes(|lane| x.add(distances[lane] * self.stride).read()))
        };
        let values = if self.conjugate { lanes(|lane| values[lane].conjugate()) } else { values };
        let (values, x): ([K::C; LANES], [K::C; LANES]) = (self.vectors.widen(values), self.vectors.widen(x));
        self.vectors.mul::<K::C, K::S>(values, x)
    }

    /// # Safety
    /// `columns` must be those of the block's next step, which has `header` and these shifts.
    #[inline(always)]
    pub unsafe fn shifted(&mut self, header: Header, columns: &[u32], shifts: [usize; LANES], slots: &mut [K::C]) {
        let (mut left, mut x, mut slot) = (header.positions, self.x, header.slot);
        while left > 0 {
            self.start_slice();
            // The last column is the first to reach each part of `x`.
            prefetch(x.wrapping_add((columns[columns.len() - 1] as usize + X_AHEAD) * self.stride));
            let mut totals = [K::S::ZERO; LANES];
            for run in columns.chunks(RUN) {
                let mut sums = [K::S::ZERO; LANES];
                for &column in run {
                    // SAFETY: the caller vouches for the step.
                    let terms = unsafe { self.terms(x.add(column as usize * self.stride), shifts) };
                    sums = self.vectors.add::<K::C, K::S>(sums, terms);
                }
                totals = self.vectors.add::<K::C, K::S>(totals, sums);
            }
            slots[slot..slot + LANES].copy_from_slice(&totals);
            (left, x, slot) = (left - header.len, x.wrapping_add(LANES * self.stride), slot + LANES);
        }
    }

    /// The terms of the position that `words` point to, which then point to the next.
    ///
    /// # Safety
    /// As for [`Self::terms`].
    #[inline(always)]
    unsafe fn next_terms<const NARROW: bool>(&mut self, x: *const K::X, words: &mut *const u32) -> [K::C; LANES] {
        let at = std::mem::replace(words, words.wrapping_add(Runs::position_words(NARROW)));
        // SAFETY: the caller vouches for the position.
        unsafe {
            if !NARROW {
                prefetch(at.wrapping_byte_add(AHEAD));
                return self.terms(x, lanes(|lane| *at.add(lane) as usize));
            }
            // Loads are what is scarce, and the compiler would split a plain one in two.
            let pairs: [u32; LANES / 2] = lanes(|pair| at.add(pair).read_volatile());
            self.terms(x, lanes(|lane| (pairs[lane / 2] >> (lane % 2 * 16)) as u16 as usize))
        }
    }

    /// # Safety
    /// `words` must be those of the block's next step, which is narrow or else wide, and `slots` those of the block.
    #[inline(always)]
    pub unsafe fn irregular<const NARROW: bool>(&mut self, words: &[u32], slots: &mut [K::C]) {
        let std::ops::Range { start: mut words, end } = words.as_ptr_range();
        while words < end {
            self.start_slice();
            prefetch(words.wrapping_byte_add(AHEAD / 2));
            // SAFETY: a slice starts with its runs, which name its positions and slots of the block.
            unsafe {
                let (runs, mut sums) = (Runs::view(&*words.cast()), [K::S::ZERO; LANES]);
                let (x, shortest) = (self.x.add(runs.base as usize * self.stride), runs.lens[LANES - 1]);
                words = words.add(Runs::WORDS);
                let ragged = words.add(usize::from(shortest) * Runs::position_words(NARROW));
                while words < ragged {
                    let terms = self.next_terms::<NARROW>(x, &mut words);
                    sums = self.vectors.add::<K::C, K::S>(sums, terms);
                }
                for at in shortest..runs.lens[0] {
                    let terms = self.next_terms::<NARROW>(x, &mut words);
                    sums = self.vectors.add_within::<K::C, K::S>(sums, terms, runs.lens, at);
                }
                (0..LANES).for_each(|lane| *slots.get_unchecked_mut(usize::from(runs.slots[lane])) = sums[lane]);
            }
        }
    }

    /// # Safety
    /// `words` must be those of a sweep, and `slots` those of its block.
    #[inline(always)]
    pub unsafe fn sweep(&mut self, words: &[u32], slots: &mut [K::C]) {
        let (x, entries) = (self.x.wrapping_add(words[0] as usize * self.stride), &words[1..]);
        let address = |word: u32| x.wrapping_add(usize::from(word as u16) * self.stride);
        let mut add = |at: usize, word: u32| {
            // SAFETY: each entry has a value, a column that is a row of `x`, and a slot of the block.
            let (value, x, sum) =
                unsafe { (*self.values.add(at), *address(word), slots.get_unchecked_mut(word as usize >> 16)) };
            let [value] = self.vectors.widen([if self.conjugate { value.conjugate() } else { value }]);
            let [x] = self.vectors.widen([x]);
            *sum = K::S::add(*sum, K::S::mul(value, x));
        };
        let (groups, rest) = entries.as_chunks::<LANES>();
        for (number, group) in groups.iter().enumerate() {
            prefetch(self.values.wrapping_add(number * LANES).wrapping_byte_add(AHEAD));
            prefetch(group.as_ptr().wrapping_byte_add(AHEAD));
            if let Some(later) = groups.get(number + X_AHEAD / LANES) {
                later.iter().for_each(|&word| prefetch(address(word)));
            }
            (0..LANES).for_each(|lane| add(number * LANES + lane, group[lane]));
        }
        (groups.len() * LANES..).zip(rest).for_each(|(at, &word)| add(at, word));
        self.values = self.values.wrapping_add(entries.len());
    }
}
