use crate::executor::op;
use crate::index::Word;
use crate::{Result, Scalar, Value};
use std::collections::BTreeMap;

pub(crate) fn scatter_rows<T: Scalar, W: Word>(op: op::ScatterRows<'_>) -> Result<()> {
    let (source, mut target) = (op.source.host::<T>()?, op.target.host::<T>()?);
    let mut sums = BTreeMap::new();
    for (row, id) in op.ids.host::<W>()?.iter().map(|id| id.to_usize()).enumerate() {
        for col in 0..op.source.cols() {
            let (value, place) = (source.get(row, col), target.at(id, col));
            if op.adds {
                let sum: &mut T::Compute = sums.entry((id, col)).or_insert(place.convert());
                *sum = sum.plus(value.convert());
                *place = sum.convert();
            } else {
                *place = value;
            }
        }
    }
    Ok(())
}
