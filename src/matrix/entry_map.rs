//! A new pattern, and where its entries came from.

use crate::{Csr, Index, Pattern, Result, Value, Vector};

/// The outcome of rearranging a pattern: the new pattern, and each entry's old position.
///
/// Applying it moves the values of any matrix with the old pattern, in one pass.
///
/// ```
/// use sparsile::Csr;
///
/// let mut a: Csr<f64> = Csr::new(2, 2, vec![0, 2, 3], vec![0, 1, 1], vec![1.0, 2.0, 3.0])?;
/// let map = a.pattern().lower(0)?;
/// let mut lower = map.apply(&a)?;
/// a.values_mut()?.copy_from(&[4.0, 5.0, 6.0])?;
/// map.apply_into(&a, &mut lower)?;
/// assert_eq!(lower.values().to_vec()?, [4.0, 6.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct EntryMap<I: Index = i32> {
    source: Pattern<I>,
    pattern: Pattern<I>,
    positions: Vector<I>,
}

impl<I: Index> EntryMap<I> {
    /// `positions` must have an element for each entry of `pattern`, each an entry of `source`.
    pub(crate) fn new(source: Pattern<I>, pattern: Pattern<I>, positions: Vector<I>) -> Self {
        Self { source, pattern, positions }
    }

    /// The pattern that the map was made from.
    pub fn source(&self) -> &Pattern<I> {
        &self.source
    }

    /// The new pattern.
    pub fn pattern(&self) -> &Pattern<I> {
        &self.pattern
    }

    /// For each new entry, its position among the old ones.
    pub fn positions(&self) -> &Vector<I> {
        &self.positions
    }

    /// The rearranged `matrix`, which must have the source pattern.
    pub fn apply<T: Value>(&self, matrix: &Csr<T, I>) -> Result<Csr<T, I>> {
        let mut result = Csr::unwritten(&self.pattern)?;
        self.apply_into(matrix, &mut result)?;
        Ok(result)
    }

    /// Writes the rearranged values of `matrix` into `result`, which must have the new pattern.
    pub fn apply_into<T: Value>(&self, matrix: &Csr<T, I>, result: &mut Csr<T, I>) -> Result<()> {
        self.source.ensure_same(matrix.pattern(), "the input")?;
        self.pattern.ensure_same(result.pattern(), "the output")?;
        self.positions.gather::<T>(matrix.values().array(), false, result.parts_mut()?.1)
    }
}
