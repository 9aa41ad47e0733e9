//! The matching of rows to columns with the largest product, and the scaling that proves it (Duff and Koster).
//!
//! Weights are integers near the logarithm, so the result is the same on every machine.

use super::lists::{Lists, NONE};
use crate::Float;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

/// The weight of a factor of two.
pub(crate) const OCTAVE: i64 = 16;

/// The larger part of a number, which cannot overflow.
#[inline(always)]
pub(crate) fn size<T: Float>(value: T) -> f64 {
    let (re, im): (f64, f64) = (value.parts().0.into(), value.parts().1.into());
    if size_of::<T>() == size_of::<T::Real>() { re.abs() } else { re.abs().max(im.abs()) }
}

/// `2^exponent`, or the nearest power that `T` holds together with its reciprocal.
#[inline]
pub(crate) fn power_of_two<T: Float>(exponent: i64) -> T::Real {
    let most = if size_of::<T::Real>() == 4 { 126 } else { 1022 };
    crate::Value::convert(f64::from_bits(((exponent.clamp(-most, most) + 1023) as u64) << 52))
}

/// The scale that takes the largest of a row's `values`, each times its column's scale, to between 1 and 2.
#[inline]
pub(crate) fn row_scale<T: Float>(cols: &[u32], values: &[T], col_scales: &[T::Real]) -> T::Real {
    let sizes = cols.iter().zip(values).map(|(&col, &value)| size(value) * col_scales[col as usize].into());
    let largest = sizes.fold(0.0, |largest, size: f64| if size > largest { size } else { largest });
    power_of_two::<T>(if largest > 0.0 { 1023 - (largest.to_bits() >> 52) as i64 } else { 0 })
}

/// A weight for each entry. Zeros get 0, and are never matched. The diagonal gets a `bonus`.
pub(crate) fn weights<T: Float>(pattern: &Lists, values: &[T], bonus: i64) -> Vec<u16> {
    let weight = |&value: &T| if value == T::ZERO { 0 } else { (size(value).to_bits() >> 48) as u16 + 1 };
    let mut weights = Vec::from_iter(values.iter().map(weight));
    for row in 0..pattern.len() {
        if let Ok(at) = pattern[row].binary_search(&(row as u32)) {
            let weight = &mut weights[pattern.starts[row] + at];
            *weight += if *weight > 0 { bonus as u16 } else { 0 };
        }
    }
    weights
}

/// For every entry `row_bounds[row] + col_bounds[col] >= weight`, with equality for those that are matched.
pub(crate) struct Matching {
    /// The row of each column.
    pub rows: Vec<u32>,
    row_bounds: Vec<i64>,
    col_bounds: Vec<i64>,
    /// The bounds before any matching: those of scaling the rows to a largest entry of 1, and then the columns.
    plain_bounds: Vec<i64>,
    /// The columns that were paired with spare rows, if the matrix is singular whatever its nonzero values.
    pub unmatched: Vec<u32>,
}

/// A column in a search for a shortest augmenting path.
#[derive(Clone, Copy)]
struct Visit {
    distance: i64,
    from: u32,
}

const UNSEEN: Visit = Visit { distance: i64::MAX, from: NONE };

impl Matching {
    pub fn new(pattern: &Lists, weights: &[u16]) -> Self {
        let len = pattern.len();
        let entries = |row: usize| {
            let all = pattern[row].iter().zip(&weights[pattern.range(row)]);
            all.filter(|(_, weight)| **weight > 0).map(|(&col, &weight)| (col as usize, i64::from(weight)))
        };
        let row_bounds = Vec::from_iter((0..len).map(|row| entries(row).map(|entry| entry.1).max().unwrap_or(0)));
        let mut col_bounds = vec![i64::MIN; len];
        for (row, bound) in row_bounds.iter().enumerate() {
            entries(row).for_each(|(col, weight)| col_bounds[col] = col_bounds[col].max(weight - bound));
        }
        col_bounds.iter_mut().filter(|bound| **bound == i64::MIN).for_each(|bound| *bound = 0);
        let plain_bounds = col_bounds.clone();
        let mut matching = Self { rows: vec![NONE; len], row_bounds, col_bounds, plain_bounds, unmatched: Vec::new() };

        // The diagonal has the first choice.
        let mut cols = vec![NONE; len];
        for takes_any in [false, true] {
            for (row, own) in cols.iter_mut().enumerate().filter(|(_, own)| **own == NONE) {
                let Self { rows, row_bounds, col_bounds, .. } = &mut matching;
                let mut tight = entries(row).filter(|&(col, weight)| row_bounds[row] + col_bounds[col] == weight);
                if let Some((col, _)) = tight.find(|&(col, _)| rows[col] == NONE && (takes_any || col == row)) {
                    (rows[col], *own) = (row as u32, col as u32);
                }
            }
        }
        matching.augment(&mut cols, entries);
        matching.unmatched.extend((0..len as u32).filter(|&col| matching.rows[col as usize] == NONE));
        let spare_rows = (0..len as u32).filter(|&row| cols[row as usize] == NONE);
        matching.unmatched.iter().zip(spare_rows).for_each(|(&col, row)| matching.rows[col as usize] = row);
        matching
    }

    /// Finds a column for each row that has none, by Dijkstra's method.
    fn augment<E: Iterator<Item = (usize, i64)>>(&mut self, cols: &mut [u32], entries: impl Fn(usize) -> E) {
        let Self { rows, row_bounds, col_bounds, .. } = self;
        let (mut visits, mut seen, mut queue) = (vec![UNSEEN; rows.len()], Vec::new(), BinaryHeap::new());
        // The columns that are no farther than the present one need no sorting.
        let mut level = VecDeque::new();
        for root in 0..cols.len() {
            if cols[root] != NONE {
                continue;
            }
            let (mut row, mut reached, mut shortest, mut end) = (root, 0, i64::MAX, NONE);
            loop {
                for (col, weight) in entries(row) {
                    let distance = reached + row_bounds[row] + col_bounds[col] - weight;
                    if distance < shortest && distance < visits[col].distance {
                        if visits[col].from == NONE {
                            seen.push(col);
                        }
                        visits[col] = Visit { distance, from: row as u32 };
                        match rows[col] {
                            NONE => (shortest, end) = (distance, col as u32),
                            _ if distance == reached => level.push_back(Reverse((distance, col as u32))),
                            _ => queue.push(Reverse((distance, col as u32))),
                        }
                    }
                }
                let mut nearest = std::iter::from_fn(|| level.pop_front().or_else(|| queue.pop()))
                    .take_while(|Reverse(next)| next.0 < shortest);
                match nearest.find(|Reverse(next)| next.0 == visits[next.1 as usize].distance) {
                    Some(Reverse((distance, col))) => (row, reached) = (rows[col as usize] as usize, distance),
                    None => break,
                }
            }
            queue.clear();
            level.clear();
            if end == NONE {
                // No later path can pass here either.
                seen.drain(..).for_each(|col| visits[col].distance = i64::MIN);
                continue;
            }
            row_bounds[root] -= shortest;
            for &col in seen.iter().filter(|&&col| visits[col].distance < shortest && rows[col] != NONE) {
                col_bounds[col] += shortest - visits[col].distance;
                row_bounds[rows[col] as usize] -= shortest - visits[col].distance;
            }
            while end != NONE {
                rows[end as usize] = visits[end as usize].from;
                end = std::mem::replace(&mut cols[rows[end as usize] as usize], end);
            }
            seen.drain(..).for_each(|col| visits[col] = UNSEEN);
        }
    }

    /// Powers of two for the columns, under which a row's matched entry is near its largest.
    ///
    /// Along a chain such scales can grow without bound. Then, or if `is_plain`, they only even out the columns.
    pub fn col_scales<T: Float>(&self, is_plain: bool) -> Vec<T::Real> {
        let ends = |bounds: &[i64]| (*bounds.iter().min().unwrap_or(&0), *bounds.iter().max().unwrap_or(&0));
        let ((least, most), plain) = (ends(&self.col_bounds), ends(&self.plain_bounds));
        let (leeway, range) = if size_of::<T::Real>() == 4 { (40, 120) } else { (160, 1000) };
        let is_sound = most - least <= (2 * (plain.1 - plain.0) + leeway * OCTAVE).min(range * OCTAVE);
        let (bounds, ends) = match is_sound && !is_plain && self.unmatched.is_empty() {
            true => (&self.col_bounds, (least, most)),
            false => (&self.plain_bounds, plain),
        };
        let middle = (ends.0 + ends.1) / 2 + OCTAVE / 2;
        bounds.iter().map(|bound| power_of_two::<T>((middle - bound).div_euclid(OCTAVE))).collect()
    }
}
