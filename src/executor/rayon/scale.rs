//! Arithmetic on each value alone.

use super::Rayon;
use super::rows::row_parts;
use crate::executor::op::{self, Factor};
use crate::index::Word;
use crate::{Element, ElementType, Number, Result, Scalar, Value};
use num_traits::Float;

pub(crate) fn scale<T: Scalar, W: Word>(threads: &Rayon, op: op::Scale<'_>) -> Result<()> {
    let (pattern, factor) = (op.pattern.host::<W>()?, op.factor.typed::<T::Compute>()?);
    let [rows, columns] = [op.rows, op.columns].map(|factors| factors.map(|factors| factors.host::<T>()).transpose());
    let (rows, columns, shift) = (rows?, columns?, op.shift.map(|shift| shift.get::<T::Compute>()).transpose()?);
    let whole = move |value: T::Compute| match factor {
        Factor::Zero => Scalar::ZERO,
        Factor::One => value,
        Factor::Other(factor) => factor.times(value),
    };
    threads.for_chunks(op.values.host::<T>()?, |entries, values| {
        if rows.is_none() && columns.is_none() && shift.is_none() {
            return values.iter_mut().for_each(|value| *value = whole(value.convert()).convert());
        }
        for (row, part) in row_parts(pattern.offsets, entries.clone()) {
            let left = rows.map(|rows| rows[row].convert::<T::Compute>());
            let values = &mut values[part.start - entries.start..part.end - entries.start];
            for (value, column) in values.iter_mut().zip(&pattern.columns[part]) {
                let right = columns.map(|columns| columns[column.to_usize()].convert::<T::Compute>());
                let scaled = whole(match (left, right) {
                    (Some(left), Some(right)) => left.times(right).times(value.convert()),
                    (Some(side), None) | (None, Some(side)) => side.times(value.convert()),
                    (None, None) => value.convert(),
                });
                *value =
                    shift.filter(|_| column.to_usize() == row).map_or(scaled, |shift| scaled.plus(shift)).convert();
            }
        }
    });
    Ok(())
}

pub(crate) fn reciprocal<T: Scalar>(threads: &Rayon, op: op::Reciprocal<'_>) -> Result<Option<usize>> {
    let (source, target) = (op.source.host::<T>()?, op.target.host::<T>()?);
    threads.for_chunks(target, |range, target| {
        for (target, value) in target.iter_mut().zip(&source[range]) {
            let (re, im) = value.to_number().parts();
            *target = T::from_number(match T::Compute::TYPE {
                ElementType::C32 => complex_reciprocal(re as f32, im as f32),
                ElementType::C64 => complex_reciprocal(re, im),
                ElementType::F32 => Number::Real((re as f32).recip().into()),
                _ => Number::Real(re.recip()),
            });
        }
    });
    let is_usable = |(re, im): (f64, f64)| re.is_finite() && im.is_finite() && (re, im) != (0.0, 0.0);
    Ok(threads.find_first(target.len(), &|mut range| range.find(|&at| !is_usable(target[at].to_number().parts()))))
}

#[inline(always)]
fn complex_reciprocal<R: Float + Into<f64>>(re: R, im: R) -> Number {
    let is_flat = re.abs() >= im.abs();
    let (large, small) = if is_flat { (re, im) } else { (im, re) };
    let ratio = small / large;
    let divisor = large + small * ratio;
    let (major, minor) = (divisor.recip().into(), (ratio / divisor).into());
    if is_flat { Number::Complex(major, -minor) } else { Number::Complex(minor, -major) }
}
