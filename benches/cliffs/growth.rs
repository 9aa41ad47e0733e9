//! Time and peak memory for each entry, at two sizes.

use crate::observed::Observed;
use crate::support::{Args, Cell, Set, Table, median, once};
use sparsile::generate::with_random_values;
use sparsile::{Csr, Exec, Pattern, Result};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const GROWTH: f64 = 10.0;
const HEADERS: [&str; 7] = ["entries", "SpMV", "packed SpMV", "packing", "its memory", "transpose", "its memory"];

/// Each ratio is the cost for an entry of the large matrix over that of the small one.
pub fn table(args: &Args, exec: &Exec, set: Set, scale: f64) -> Result<Table> {
    let mut table = Table::new(format!("Ten times the size on {exec}, {set}"), HEADERS);
    let mut grown = args.clone();
    grown.scale = Some(GROWTH * args.scale.unwrap_or(scale));
    for (small, large) in args.inputs(set, scale).zip(grown.inputs(set, scale)) {
        let (small, large) = (small?, large?);
        let (before, after) = (costs(&small.pattern.to(exec)?)?, costs(&large.pattern.to(exec)?)?);
        let ratios = after.iter().zip(before).map(|(after, before)| Cell::Ratio(after / before));
        table.row(&small.name, [Cell::Count(large.pattern.nnz())].into_iter().chain(ratios));
    }
    Ok(table)
}

fn costs(pattern: &Pattern) -> Result<[f64; 6]> {
    let (exec, a): (_, Csr<f64>) = (pattern.exec(), with_random_values(pattern)?);
    let (x, mut y) = crate::vectors(a.view())?;
    let (packing, packing_memory) = set_up(exec, || a.pack())?;
    let (transpose, transpose_memory) = set_up(exec, || a.transpose())?;
    let (in_place, packed) = (median(exec, || a.mul_into(&x, &mut y))?.as_secs_f64(), a.pack()?);
    let packed = median(exec, || packed.mul_into(&x, &mut y))?.as_secs_f64();
    Ok([in_place, packed, packing, packing_memory, transpose, transpose_memory].map(|cost| cost / a.nnz() as f64))
}

/// The seconds and the most extra bytes of the second call, which finds the kernels compiled.
fn set_up<R>(exec: &Exec, work: impl Fn() -> Result<R>) -> Result<(f64, f64)> {
    let in_use = || exec.device().map_or_else(|| IN_USE.load(Relaxed), |device| device.memory_in_use());
    let take_peak = || exec.device().map_or_else(|| PEAK.swap(0, Relaxed), |device| device.take_peak_memory());
    drop(work()?);
    let (before, _) = (in_use(), take_peak());
    let (_, time) = once(exec, work)?;
    Ok((time.as_secs_f64(), take_peak().saturating_sub(before) as f64))
}

static IN_USE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: Observed = Observed(|taken, returned| {
    let change = taken.wrapping_sub(returned);
    PEAK.fetch_max(IN_USE.fetch_add(change, Relaxed).wrapping_add(change), Relaxed);
});
