//! Summing new values into the same matrix again and again.

use crate::error::{ensure, error};
use crate::executor::op;
use crate::{Csr, Index, Operand, Pattern, Result, Scalar, Triplets, Value, Vector};

/// The positions of a list of triplets, sorted once.
///
/// ```
/// let plan = sparsile::AssemblyPlan::new(2, 2, vec![0, 1, 0], vec![0, 1, 0])?;
/// let mut a = plan.assemble(&[1.0, 5.0, 2.0])?;
/// plan.assemble_into(&[2.0, 7.0, 2.0], &mut a)?;
/// assert_eq!(a.values().to_vec()?, [4.0, 7.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct AssemblyPlan<I: Index = i32> {
    pattern: Pattern<I>,
    /// The triplets by row, column and position.
    order: Vector<I>,
    /// Where each entry's triplets start in `order`, if any position repeats.
    groups: Option<Vector<I>>,
}

impl<I: Index> AssemblyPlan<I> {
    /// Takes the row and the column of each triplet, in any order and with repeats. The plan runs on
    /// their executor.
    pub fn new(
        rows: usize,
        cols: usize,
        row_ids: impl Into<Vector<I>>,
        column_ids: impl Into<Vector<I>>,
    ) -> Result<Self> {
        let row_ids = row_ids.into();
        let units = Vector::<()>::unwritten(row_ids.exec(), row_ids.len())?;
        Self::from_triplets(&Triplets::from_arrays(rows, cols, row_ids, column_ids, units)?)
    }

    /// Takes the positions of `triplets`.
    pub fn from_triplets<T: Value>(triplets: &Triplets<T, I>) -> Result<Self> {
        let (exec, op::CompressedPattern { structure, order, groups }) = (triplets.exec(), triplets.compress()?);
        Ok(Self {
            pattern: Pattern::from_structure(exec, triplets.cols(), structure),
            order: Vector::from_buffer(exec, order),
            groups: groups.map(|groups| Vector::from_buffer(exec, groups)),
        })
    }

    /// The pattern of the matrices that the plan makes.
    pub fn pattern(&self) -> &Pattern<I> {
        &self.pattern
    }

    /// The matrix with a value for each triplet. Repeats are summed in the order they were given.
    pub fn assemble<T: Scalar>(&self, values: &(impl Operand<Element = T> + ?Sized)) -> Result<Csr<T, I>> {
        let mut matrix = Csr::unwritten(&self.pattern)?;
        self.assemble_into(values, &mut matrix)?;
        Ok(matrix)
    }

    /// As [`Self::assemble`], over the values of a matrix with the plan's pattern. For `f32`, `f64` and complex
    /// values, it allocates nothing.
    pub fn assemble_into<T: Scalar>(
        &self,
        values: &(impl Operand<Element = T> + ?Sized),
        matrix: &mut Csr<T, I>,
    ) -> Result<()> {
        let (exec, count) = (self.pattern.exec(), self.order.len());
        let values =
            values.as_dense().strided.as_array().ok_or_else(|| error!(Invalid, "the values must have no gaps"))?;
        ensure!(values.len() == count, Shape, "there are {} values for {count} triplets", values.len());
        exec.ensure_reaches(values, "the value array")?;
        self.pattern.ensure_same(matrix.pattern(), "the output")?;
        let sums = matrix.parts_mut()?.1;
        let Some(groups) = &self.groups else {
            return self.order.gather::<T>(values, false, sums);
        };
        crate::expr::sum_groups(exec, values, Some(self.order.array()), groups.array(), sums)
    }
}
