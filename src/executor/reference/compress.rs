use super::offsets_of;
use crate::Result;
use crate::executor::op::{self, CompressedPattern, NewPattern};
use crate::index::Word;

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
