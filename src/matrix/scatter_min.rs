//! Lowering chosen elements of a vector.

use super::{Operand, Vector, expr};
use crate::error::ensure;
use crate::executor::Trace;
use crate::executor::op::{Effect, Output, Reduction};
use crate::{ElementType, Index, Ordered, Result};

impl<T: Ordered> Vector<T> {
    /// Lowers each element `ids[k]` to `values[k]`, if that is less. Ids may repeat, and NaNs are
    /// passed over. The work follows the number of ids, not the vector's length.
    ///
    /// Tells for each value whether it is less than its element was before the call.
    ///
    /// ```
    /// use sparsile::Vector;
    ///
    /// let mut best = Vector::from(vec![5.0, 5.0]);
    /// let lowers = best.scatter_min(&[1, 0, 1], &[2.0, 7.0, 3.0])?;
    /// assert_eq!((best.to_vec()?, lowers.to_vec()?), (vec![5.0, 2.0], vec![true, false, true]));
    /// # Ok::<(), sparsile::Error>(())
    /// ```
    pub fn scatter_min<I: Index>(
        &mut self,
        ids: &(impl Operand<Element = I> + ?Sized),
        values: &(impl Operand<Element = T> + ?Sized),
    ) -> Result<Vector<bool>> {
        let (ids, values) = (ids.to_vector()?, values.to_vector()?);
        ensure!(ids.len() == values.len(), Shape, "there are {} values for {} ids", values.len(), ids.len());
        self.exec().ensure_reaches(ids.array(), "the id array")?;
        self.exec().ensure_reaches(values.array(), "the value array")?;
        ids.ensure_below(self.len(), "position")?;
        let lowers =
            expr::map((&ids, &values, expr::table(&*self)), |(id, value, old)| value.lt(old.get_or(id, value)))?;
        let mut trace = Trace::new(ids.exec(), ids.len());
        let (id, value) = (trace.ids(ids.array()).convert(ElementType::U64), trace.load(values.array(), T::TYPE));
        let lower = Effect::Scatter(
            Reduction::Min,
            trace.load(lowers.array(), ElementType::Bool).select(id, id.bits(u64::MAX)),
        );
        trace.run(&[Output::new(lower, value, self.array_mut()?)])?;
        drop(trace);
        Ok(lowers)
    }
}
