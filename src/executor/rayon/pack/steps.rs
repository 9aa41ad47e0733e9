//! The inner loops of a packed product.

use super::super::instructions::{Vectors, lanes, prefetch};
use super::format::{LANES, NARROW_WORDS, Runs};
use crate::Value;
use crate::executor::op::{ProductTypes, RUN};
use crate::semiring::Semiring;

/// How many bytes ahead values and words are asked for.
const AHEAD: usize = 2048;
/// How many entries ahead a sweep asks for `x`.
const SWEEP_AHEAD: usize = 128;

/// The values of one step, and what they are multiplied by.
pub(super) struct Step<K: ProductTypes, V> {
    pub values: *const K::A,
    pub x: *const K::X,
    pub stride: usize,
    pub conjugate: bool,
    pub vectors: V,
}

impl<K: ProductTypes, V: Vectors> Step<K, V> {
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
    pub unsafe fn shifted(&self, columns: *const u32, len: usize, shifts: [usize; LANES]) -> [K::C; LANES] {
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
    pub unsafe fn irregular<const NARROW: bool>(&self, words: *const u32, len: usize, slots: &mut [K::C]) {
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
        (0..LANES).for_each(|lane| slots[usize::from(runs.slots[lane])] = sums[lane]);
    }

    /// # Safety
    /// `words` must be those of a sweep, and `slots` those of its block.
    #[inline(always)]
    pub unsafe fn sweep(&self, words: &[u32], slots: &mut [K::C]) {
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
            if let Some(later) = groups.get(number + SWEEP_AHEAD / LANES) {
                later.iter().for_each(|&word| prefetch(address(word)));
            }
            (0..LANES).for_each(|lane| add(number * LANES + lane, group[lane]));
        }
        (groups.len() * LANES..).zip(rest).for_each(|(at, &word)| add(at, word));
    }
}
