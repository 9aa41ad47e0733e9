use crate::executor::op;
use crate::index::Word;
use crate::{Ordered, Result};

pub(crate) fn row_max<T: Ordered, W: Word>(op: op::RowMax<'_>) -> Result<()> {
    let (offsets, columns, x) = (op.offsets.host::<W>()?, op.columns.host::<W>()?, op.x.host::<T>()?);
    let weights = op.weights.map(|weights| weights.host::<T>()).transpose()?;
    let is_nan = |value: T| value.partial_cmp(&value).is_none();
    for (at, (best, winner)) in op.values.host::<T>()?.iter_mut().zip(op.winners.host::<W>()?).enumerate() {
        let (row, col) = (at / op.width, at % op.width);
        (*best, *winner) = (T::ZERO, W::MISSING);
        for item in offsets[row].to_usize()..offsets[row + 1].to_usize() {
            let term =
                weights.map_or(T::ONE, |weights| weights[item]).times(x[columns[item].to_usize() * op.width + col]);
            if *winner == W::MISSING || term > *best || (is_nan(term) && !is_nan(*best)) {
                (*best, *winner) = (term, W::from_usize(item));
            }
        }
    }
    Ok(())
}
