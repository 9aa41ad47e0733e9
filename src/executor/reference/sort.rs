use crate::Result;
use crate::executor::op;
use crate::index::Word;

pub(crate) fn sort_rows<W: Word>(op: op::SortRows<'_>) -> Result<()> {
    let (columns, labels) = (op.columns.host::<W>()?, op.labels.map(|labels| labels.host::<W>()).transpose()?);
    let (sorted_columns, sorted_labels) = (op.sorted_columns.host::<W>()?, op.sorted_labels.host::<W>()?);
    for ends in op.offsets.host::<W>()?.windows(2) {
        let row = ends[0].to_usize()..ends[1].to_usize();
        let mut entries = Vec::from_iter(row.clone().map(|at| (columns[at].to_usize(), at)));
        entries.sort();
        for (to, (_, from)) in row.zip(entries) {
            sorted_columns[to] = columns[from];
            sorted_labels[to] = labels.map_or(W::from_usize(from), |labels| labels[from]);
        }
    }
    Ok(())
}
