use super::select::collect;
use crate::executor::op::{self, MovedPattern};
use crate::index::Word;
use crate::{Number, Result, Scalar};

pub(crate) fn mark_large<T: Scalar>(op: op::MarkLarge<'_>) -> Result<()> {
    let op::Threshold { limit, scale, square } = op.threshold;
    for (flag, value) in op.flags.host::<bool>()?.iter_mut().zip(op.values.host::<T>()?) {
        *flag = match value.to_number() {
            Number::Integer(value) => value.unsigned_abs() > limit as u64,
            Number::Real(value) => value.is_nan() || value.abs() > limit,
            Number::Complex(re, im) => {
                let scaled = T::from_number(Number::Complex(re * scale, im * scale));
                let norm = scaled.times(scaled.conjugate()).to_number().parts().0;
                re.is_nan() || im.is_nan() || re.abs() > limit || im.abs() > limit || norm > square
            }
        };
    }
    Ok(())
}

pub(crate) fn filter<W: Word>(op: op::Filter<'_>) -> Result<MovedPattern> {
    let (pattern, flags) = (op.pattern.host::<W>()?, op.flags.host::<bool>()?);
    collect::<W>(pattern.rows(), flags.iter().filter(|&&flag| flag).count(), &|row| {
        pattern.row(row).filter(|&at| flags[at]).map(|at| (pattern.columns[at].to_usize(), at)).collect()
    })
}
