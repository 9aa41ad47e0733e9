use crate::executor::op;
use crate::index::Word;
use crate::{Number, Ordered, Result};
use std::collections::BTreeSet;

pub(crate) fn dijkstra<T: Ordered, W: Word>(op: op::Dijkstra<'_>) -> Result<()> {
    let (pattern, lengths, distances) = (op.pattern.host::<W>()?, op.lengths.host::<T>()?, op.distances.host::<T>()?);
    // Numbers that are not negative have the order of their bits.
    let key = |distance: T| match distance.to_number() {
        Number::Integer(whole) => whole as u64,
        real => real.parts().0.to_bits(),
    };
    let starts = op.starts.host::<W>()?.iter().map(|row| row.to_usize());
    let mut queue = BTreeSet::from_iter(starts.map(|row| (key(distances[row]), row)));
    while let Some((_, row)) = queue.pop_first() {
        for at in pattern.row(row) {
            let (column, offer) = (pattern.columns[at].to_usize(), distances[row].saturating_plus(lengths[at]));
            if offer < distances[column] {
                queue.remove(&(key(distances[column]), column));
                queue.insert((key(offer), column));
                distances[column] = offer;
            }
        }
    }
    Ok(())
}
