use crate::executor::op;
use crate::index::Word;
use crate::{Result, Scalar, Value};

pub(crate) fn row_shares<T: Scalar, W: Word>(op: op::RowShares<'_>) -> Result<()> {
    let (pattern, is_double) = (op.pattern.host::<W>()?, op.is_double());
    let (groups, shares) = (op.groups.map(|groups| groups.host::<W>()).transpose()?, op.shares.host::<T>()?);
    let items =
        |start: usize, end: usize| groups.map_or(end - start, |groups| (groups[end] - groups[start]).to_usize());
    for row in 0..pattern.rows() {
        for entry in pattern.row(row) {
            let (part, whole) = (items(entry, entry + 1), items(pattern.start(row), pattern.start(row + 1)));
            shares[entry] =
                if is_double { (part as f64 / whole as f64).convert() } else { (part as f32 / whole as f32).convert() };
        }
    }
    Ok(())
}
