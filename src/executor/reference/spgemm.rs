use crate::executor::op::{self, Capacity, Factor, HostPattern, NewPattern, SparseTypes, SpgemmShape, SpgemmTerms};
use crate::executor::op::{NewMatrix, SpgemmSchedule, ValuesRef};
use crate::executor::zeroed;
use crate::index::Word;
use crate::semiring::Semiring;
use crate::{Index, Result, Scalar, Value};

pub(crate) fn spgemm<K: SparseTypes>(op: op::Spgemm<'_>) -> Result<NewMatrix> {
    let (offsets, columns) = structure::<K::W>(op.shape, op.capacity)?;
    let mut values = zeroed::<K::Y>(columns.len())?;
    let product = HostPattern { cols: op.shape.b.cols(), base: 0, offsets: &offsets, columns: &columns };
    sum_terms::<K>(op.shape, product, op.terms, &mut values)?;
    Ok(NewMatrix::new(NewPattern::new(offsets, columns), values))
}

pub(crate) fn spgemm_pattern<W: Word>(op: op::SpgemmPattern<'_>) -> Result<NewPattern> {
    let (offsets, columns) = structure::<W>(op.shape, op.capacity)?;
    Ok(NewPattern::new(offsets, columns))
}

#[allow(clippy::extra_unused_type_parameters, reason = "every back end's kernel has the same signature")]
pub(crate) fn spgemm_prepare<W: Word>(_: op::SpgemmPrepare<'_>) -> Result<SpgemmSchedule> {
    Ok(SpgemmSchedule::new(()))
}

pub(crate) fn spgemm_values<K: SparseTypes>(op: op::SpgemmValues<'_>) -> Result<()> {
    sum_terms::<K>(op.shape, op.product.host()?, op.terms, op.values.host()?)
}

/// The columns of one row.
pub(super) fn columns_of<'a, W: Word>(pattern: &HostPattern<'a, W>, row: usize) -> &'a [W] {
    &pattern.columns[pattern.row(row)]
}

/// The offsets and the columns of the product. The algorithm makes no difference here.
fn structure<W: Word>(shape: SpgemmShape<'_>, capacity: Capacity) -> Result<(Vec<W>, Vec<W>)> {
    let (a, b) = (shape.a.host::<W>()?, shape.b.host::<W>()?);
    let mask = shape.mask.map(|mask| mask.pattern.host::<W>().map(|pattern| (pattern, mask.wanted))).transpose()?;
    let rows_of_b = |row| columns_of(&a, row).iter().map(|inner| columns_of(&b, inner.to_usize()));

    // A row has at least the entries of the longest row of `B` in it, less those masked out.
    let at_least = |row| {
        let longest = rows_of_b(row).map(<[W]>::len).max().unwrap_or(0);
        match &mask {
            None => longest,
            Some((mask, false)) => longest.saturating_sub(mask.row(row).len()),
            Some((_, true)) => 0,
        }
    };
    capacity.ensure((0..a.rows()).fold(0, |sum: u64, row| sum.saturating_add(at_least(row) as u64)))?;

    compress_rows(a.rows(), capacity, &|row| {
        let chosen = |column: &&W| match &mask {
            Some((mask, wanted)) => columns_of(mask, row).binary_search(column).is_ok() == *wanted,
            None => true,
        };
        let mut columns = std::collections::BTreeSet::new();
        columns.extend(rows_of_b(row).flatten().filter(chosen));
        columns.into_iter().collect()
    })
}

/// The offsets and the columns of these rows, which are all counted before any is stored.
pub(super) fn compress_rows<W: Word>(
    rows: usize,
    capacity: Capacity,
    columns_in: &dyn Fn(usize) -> Vec<W>,
) -> Result<(Vec<W>, Vec<W>)> {
    let (mut offsets, mut entries) = (zeroed::<W>(rows + 1)?, 0);
    for row in 0..rows {
        entries += columns_in(row).len() as u64;
        offsets[row + 1] = W::from_usize(entries as usize);
    }
    let mut columns = zeroed(capacity.ensure(entries)?)?;
    for row in 0..rows {
        columns[offsets[row].to_usize()..offsets[row + 1].to_usize()].copy_from_slice(&columns_in(row));
    }
    Ok((offsets, columns))
}

/// The value at `position`, in the arithmetic type.
pub(super) fn value_at<T: Value, C: Scalar>(values: ValuesRef<'_>, position: usize) -> Result<C> {
    let value = values.array.host::<T>()?[position];
    Ok(if values.conjugate { value.conjugate() } else { value }.convert())
}

fn sum_terms<K: SparseTypes>(
    shape: SpgemmShape<'_>,
    product: HostPattern<'_, K::W>,
    terms: SpgemmTerms<'_>,
    values: &mut [K::Y],
) -> Result<()> {
    /// Sums are kept on the stack this many at a time, since nothing may be allocated.
    const AT_ONCE: usize = 2048;
    let (a, b) = (shape.a.host::<K::W>()?, shape.b.host::<K::W>()?);
    let mut sums = [K::S::ZERO; AT_ONCE];
    for row in 0..a.rows() {
        let pieces = columns_of(&product, row).chunks(AT_ONCE).zip(values[product.row(row)].chunks_mut(AT_ONCE));
        for (columns, values) in pieces {
            for left in a.row(row) {
                let entries = b.row(a.columns[left].to_usize());
                let first = entries.start + b.columns[entries.clone()].partition_point(|&column| column < columns[0]);
                for right in (first..entries.end).take_while(|&right| Some(&b.columns[right]) <= columns.last()) {
                    // A term that finds no entry is masked out.
                    if let Ok(at) = columns.binary_search(&b.columns[right]) {
                        let term = K::S::mul(value_at::<K::A, _>(terms.a, left)?, value_at::<K::B, _>(terms.b, right)?);
                        sums[at] = K::S::add(sums[at], term);
                    }
                }
            }
            for (value, sum) in values.iter_mut().zip(&mut sums) {
                *value = scaled::<K::C, K::S>(terms.alpha.typed()?, std::mem::replace(sum, K::S::ZERO)).convert();
            }
        }
    }
    Ok(())
}

/// `factor value`, for a factor that is not zero.
pub(super) fn scaled<C: Scalar, S: Semiring<C>>(factor: Factor<C>, value: C) -> C {
    if let Factor::Other(factor) = factor { S::mul(factor, value) } else { value }
}
