//! Moving values by a list of positions.

use super::Vector;
use crate::executor::{Array, ArrayMut, op};
use crate::{Exec, Index, Result, Value};

impl<I: Index> Vector<I> {
    /// `target[i] = source[self[i]]`, for positions that a kernel made for an array like `source`.
    pub(crate) fn gather<T: Value>(&self, source: Array<'_>, conjugate: bool, target: ArrayMut<'_>) -> Result<()> {
        if size_of::<T>() == 0 {
            return Ok(());
        }
        let (positions, host) = (Some(self.array()), op::Gather::host::<T, I::Word>());
        self.exec().gather(op::Gather { source, positions, conjugate, target, host })
    }
}

/// Copies `source`, conjugated if asked, into a target of the same length.
pub(super) fn conjugate_into<T: Value>(
    exec: &Exec,
    source: Array<'_>,
    conjugate: bool,
    mut target: ArrayMut<'_>,
) -> Result<()> {
    if !(T::TYPE.is_complex() && conjugate) {
        return target.copy_from(source);
    }
    exec.gather(op::Gather { source, positions: None, conjugate, target, host: op::Gather::host::<T, u32>() })
}
