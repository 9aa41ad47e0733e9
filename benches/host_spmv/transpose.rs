//! The explicit transpose, values included.

use crate::Bench;
use crate::host_peers::scipy;
use crate::support::{Cell, Set, ensure_close, median};
use sparsile::Result;

pub fn against_scipy(bench: &Bench, set: Set) -> Result<()> {
    bench.table("Transpose, f64", set, &["SciPy", "ours", "ratio"], |input| {
        let a = input.matrix::<f64>()?;
        let time = median(&bench.exec, || a.transpose().map(drop))?;
        let (ours, (theirs, peer)) = (a.transpose()?, scipy::transpose(&a)?);
        assert!(ours.pattern().same_as(theirs.pattern())?, "SciPy's transpose has another pattern");
        ensure_close("SciPy", ours.values().as_slice()?, theirs.values().as_slice()?, 0.0)?;
        Ok(vec![Cell::Time(peer), Cell::Time(time), Cell::speedup(peer, time)])
    })
}
