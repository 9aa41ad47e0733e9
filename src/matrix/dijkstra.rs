//! The fixed point of min-plus products.

use super::{CsrView, Vector};
use crate::executor::op::{self, Constant};
use crate::{Index, Ordered, Result};

impl<T: Ordered, I: Index> CsrView<'_, T, I> {
    /// [`op::Dijkstra`], whose conditions the caller has checked.
    pub(crate) fn dijkstra(&self, starts: &Vector<I>, distances: &mut Vector<T>) -> Result<()> {
        let matrix = self.resolve()?;
        self.exec().dijkstra(op::Dijkstra {
            pattern: matrix.pattern.operand(),
            lengths: matrix.values,
            starts: starts.array(),
            greatest: Constant::new(T::GREATEST),
            distances: distances.array_mut()?,
            host: op::Dijkstra::host::<T, I::Word>(),
        })
    }
}
