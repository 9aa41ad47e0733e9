use super::offsets_of;
use crate::executor::op::{self, CompressedPattern, NewPattern};
use crate::index::Word;
use crate::{Result, Scalar, Value};

pub(crate) fn compress<W: Word>(op: op::Compress<'_>) -> Result<CompressedPattern> {
    let (row_ids, column_ids) = (op.row_ids.host::<W>()?, op.column_ids.host::<W>()?);
    let place = |triplet: &W| (row_ids[triplet.to_usize()], column_ids[triplet.to_usize()]);
    let mut order: Vec<W> = (0..row_ids.len()).map(W::from_usize).collect();
    order.sort_by_key(place);

    let (mut places, mut groups, mut end) = (Vec::new(), vec![W::zero()], 0);
    for group in order.chunk_by(|a, b| place(a) == place(b)) {
        places.push(place(&group[0]));
        end += group.len();
        groups.push(W::from_usize(end));
    }
    let offsets = offsets_of(op.rows, places.iter().map(|&(row, _)| row))?;
    let columns: Vec<W> = places.iter().map(|&(_, column)| column).collect();
    let groups = (places.len() < order.len()).then(|| groups.into());
    Ok(CompressedPattern::new(NewPattern::new(offsets, columns), order.into(), groups))
}

pub(crate) fn sum_groups<T: Scalar, W: Word>(op: op::SumGroups<'_>) -> Result<()> {
    let (values, order) = (op.values.host::<T>()?, op.order.host::<W>()?);
    let value = |at: usize| values[order[at].to_usize()].convert::<T::Compute>();
    for (sum, ends) in op.sums.host::<T>()?.iter_mut().zip(op.groups.host::<W>()?.windows(2)) {
        let (start, end) = (ends[0].to_usize(), ends[1].to_usize());
        *sum = (start + 1..end).fold(value(start), |sum, at| sum.plus(value(at))).convert();
    }
    Ok(())
}
