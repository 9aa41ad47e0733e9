use crate::executor::op::{self, Factor};
use crate::index::Word;
use crate::{Number, Result, Scalar, Value};

pub(crate) fn scale<T: Scalar, W: Word>(op: op::Scale<'_>) -> Result<()> {
    let (pattern, values) = (op.pattern.host::<W>()?, op.values.host::<T>()?);
    for row in 0..pattern.rows() {
        for at in pattern.row(row) {
            let column = pattern.columns[at].to_usize();
            let mut sides = None::<T::Compute>;
            for (factors, id) in [(op.rows, row), (op.columns, column)] {
                if let Some(factors) = factors {
                    let factor = factors.host::<T>()?[id].convert();
                    sides = Some(sides.map_or(factor, |sides| sides.times(factor)));
                }
            }
            let value = values[at].convert();
            let value = sides.map_or(value, |sides| sides.times(value));
            let value = match op.factor.typed::<T::Compute>()? {
                Factor::Zero => Scalar::ZERO,
                Factor::One => value,
                Factor::Other(factor) => factor.times(value),
            };
            values[at] = match op.shift {
                Some(shift) if row == column => value.plus(shift.get()?).convert(),
                _ => value.convert(),
            };
        }
    }
    Ok(())
}

pub(crate) fn reciprocal<T: Scalar>(op: op::Reciprocal<'_>) -> Result<Option<usize>> {
    // One operation in f64, rounded to f32, equals that operation in f32.
    let round = |exact: f64| T::Compute::from_number(Number::Real(exact)).to_number().parts().0;
    let target = op.target.host::<T>()?;
    for (target, value) in target.iter_mut().zip(op.source.host::<T>()?) {
        *target = T::from_number(match value.to_number() {
            Number::Complex(re, im) if re.abs() >= im.abs() => {
                let ratio = round(im / re);
                let divisor = round(re + round(im * ratio));
                Number::Complex(1.0 / divisor, -(ratio / divisor))
            }
            Number::Complex(re, im) => {
                let ratio = round(re / im);
                let divisor = round(im + round(re * ratio));
                Number::Complex(ratio / divisor, -(1.0 / divisor))
            }
            real => Number::Real(1.0 / real.parts().0),
        });
    }
    Ok(target.iter().position(|value| {
        let (re, im) = value.to_number().parts();
        *value == T::ZERO || !re.is_finite() || !im.is_finite()
    }))
}
