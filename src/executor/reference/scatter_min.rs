use crate::executor::op;
use crate::index::Word;
use crate::{Ordered, Result};

pub(crate) fn scatter_min<T: Ordered, W: Word>(op: op::ScatterMin<'_>) -> Result<()> {
    let (ids, values) = (op.ids.host::<W>()?, op.values.host::<T>()?);
    let (target, lowers) = (op.target.host::<T>()?, op.lowers.host::<bool>()?);
    for (at, id) in ids.iter().enumerate() {
        lowers[at] = values[at] < target[id.to_usize()];
    }
    for (at, id) in ids.iter().enumerate() {
        let (value, held) = (values[at], &mut target[id.to_usize()]);
        if lowers[at] && (value < *held || (value == *held && value.to_number().parts().0.is_sign_negative())) {
            *held = value;
        }
    }
    Ok(())
}
