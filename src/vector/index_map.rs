//! Gathering from, and scattering to, a fixed list of places.

use crate::error::ensure;
use crate::executor::{Buffer, Strided, op};
use crate::expr::{self, Expr};
use crate::index::ensure_fits;
use crate::matrix::exact;
use crate::{DenseView, DenseViewMut, Element, Index, Operand, OperandMut, Result, Scalar, Vector};
use std::fmt;
use std::sync::Arc;

/// A list of places in a vector, or of rows in a dense matrix, in any order and with repeats.
///
/// The ids are checked once, so using the map neither waits for a device nor allocates, but to
/// check sums of integers.
///
/// ```
/// let map = sparsile::vector::IndexMap::new(3, vec![2, 0, 2])?;
/// let mut sums = [0.0; 3];
/// map.scatter_add(&[1.0, 2.0, 4.0], &mut sums)?;
/// assert_eq!(sums, [2.0, 0.0, 5.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone)]
pub struct IndexMap<I = i32> {
    len: usize,
    ids: Vector<I>,
    /// The order and the groups of `op::ScatterRows`.
    repeats: Option<Arc<(Buffer, Buffer)>>,
}

impl<I: Index> IndexMap<I> {
    /// Takes ids below `len`. The map runs on their executor.
    pub fn new(len: usize, ids: impl Into<Vector<I>>) -> Result<Self> {
        let ids = ids.into();
        ensure_fits::<I>(len.max(ids.len()) as u64, "elements")?;
        ids.ensure_below(len, "id")?;
        let zeros = Vector::<I>::zeros(ids.exec(), ids.len())?;
        let (row_ids, column_ids, host) = (ids.array(), zeros.array(), op::Compress::host::<I::Word>());
        let sorted = ids.exec().compress(op::Compress { rows: len, cols: 1, row_ids, column_ids, host })?;
        Ok(Self { len, repeats: sorted.groups.map(|groups| (sorted.order, groups).into()), ids })
    }

    /// The ids.
    pub fn ids(&self) -> &Vector<I> {
        &self.ids
    }

    /// `listed[i] = whole[ids[i]]`
    pub fn gather<T: Element>(
        &self,
        whole: &(impl Operand<Element = T> + ?Sized),
        listed: &mut (impl OperandMut<Element = T> + ?Sized),
    ) -> Result<()> {
        let (whole, mut listed) = (whole.as_dense(), listed.as_dense_mut()?);
        self.check(whole.strided, listed.strided.strided())?;
        match listed.strided.reborrow().into_array() {
            Some(target) if size_of::<T>() == 0 || target.array().is_empty() => Ok(()),
            Some(target) => {
                let (source, ids, host) = (whole.strided, self.ids.array(), op::GatherRows::host::<T, I::Word>());
                self.ids.exec().gather_rows(op::GatherRows { source, ids, target, host })
            }
            // Only an output with gaps needs a copy.
            None => listed.copy_from(&whole.gather_rows(&self.ids)?),
        }
    }

    /// `whole[ids[i]] = listed[i]`. Where an id repeats, the last value stays.
    pub fn scatter<T: Scalar>(
        &self,
        listed: &(impl Operand<Element = T> + ?Sized),
        whole: &mut (impl OperandMut<Element = T> + ?Sized),
    ) -> Result<()> {
        self.send(listed.as_dense(), false, whole.as_dense_mut()?)
    }

    /// `whole[ids[i]] += listed[i]`, in the order of the list.
    pub fn scatter_add<T: Scalar>(
        &self,
        listed: &(impl Operand<Element = T> + ?Sized),
        whole: &mut (impl OperandMut<Element = T> + ?Sized),
    ) -> Result<()> {
        let (listed, whole) = (listed.as_dense(), whole.as_dense_mut()?);
        if const { !T::TYPE.is_integer() } {
            return self.send(listed, true, whole);
        }
        self.check(whole.strided.strided(), listed.strided)?;
        let old = whole.as_dense().gather_rows(&self.ids)?;
        ensure!(self.ids.len() < i32::MAX as usize, Unsupported, "a sum of integers can have up to 2^31 - 1 terms");
        let sums = exact::summands(T::TYPE).iter().map(|summand| {
            let part =
                |terms: DenseView<'_, T>| expr::map(&terms, |x| Expr::<i64>::new(summand(x.0).convert(i64::TYPE)));
            // Only the listed places of this are used, so it needs no zeros.
            let mut sums = crate::Dense::unwritten(self.ids.exec(), self.len, listed.cols())?;
            self.send(part(old.view())?.view(), false, sums.view_mut()?)?;
            self.send(part(listed)?.view(), true, sums.view_mut()?)?;
            sums.view().gather_rows(&self.ids)
        });
        let sums = sums.collect::<Result<Vec<_>>>()?;
        let total = |(first, last): (Expr<i64>, Expr<i64>)| Expr::<T>::new(exact::total(T::TYPE, &[first.0, last.0]));
        let sums = expr::map((&sums[0], &sums[sums.len() - 1]), total).map_err(exact::named::<T>)?;
        self.send(sums.view(), false, whole)
    }

    fn send<T: Scalar>(&self, listed: DenseView<'_, T>, adds: bool, whole: DenseViewMut<'_, T>) -> Result<()> {
        self.check(whole.strided.strided(), listed.strided)?;
        self.ids.exec().scatter_rows(op::ScatterRows {
            source: listed.strided,
            ids: self.ids.array(),
            repeats: self.repeats.as_deref().map(|(order, groups)| (order.array(), groups.array())),
            adds,
            target: whole.strided,
            host: op::ScatterRows::host::<T, I::Word>(),
        })
    }

    pub(crate) fn check(&self, whole: Strided<'_>, listed: Strided<'_>) -> Result<()> {
        let (len, count) = (self.len, self.ids.len());
        ensure!(whole.rows() == len, Shape, "the ids point into {len} elements, not {}", whole.rows());
        ensure!(listed.rows() == count, Shape, "there are {} values for {count} ids", listed.rows());
        ensure!(whole.cols() == listed.cols(), Shape, "{} and {} columns do not match", whole.cols(), listed.cols());
        [whole, listed].iter().try_for_each(|operand| self.ids.exec().ensure_reaches(operand.span(), "a vector"))
    }
}

/// The sum of the `terms` at each of `len` places, in their order. The places must be below `len`.
pub(crate) fn sums_at<T: Scalar, I: Index>(len: usize, places: Vector<I>, terms: &Vector<T>) -> Result<Vector<T>> {
    let mut sums = Vector::<T>::zeros(places.exec(), len)?;
    if !places.exec().is_host() {
        return IndexMap::new(len, places)?.scatter_add(terms, &mut sums).map(|()| sums);
    }
    // One thread is done long before all could have sorted the places.
    let slice = sums.as_mut_slice()?;
    for (place, &term) in places.as_slice()?.iter().zip(terms.as_slice()?) {
        slice[place.to_usize()] = slice[place.to_usize()].plus(term);
    }
    Ok(sums)
}

impl<I: Index> fmt::Debug for IndexMap<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "IndexMap({} ids below {}, on {})", self.ids.len(), self.len, self.ids.exec())
    }
}
