//! How fast the host reads its memory.

use rayon::prelude::*;
use sparsile::{Exec, Result, Vector};
use std::hint::black_box;

/// Bytes a second that the current pool reads.
///
/// Reads one word of each cache line of a gigabyte, as four streams in each thread.
pub fn host_bandwidth() -> Result<f64> {
    const CHUNK: usize = 1 << 20;
    let exec = Exec::default();
    let words = Vector::filled(&exec, 1 << 27, 1u64)?;
    let words = words.as_slice()?;
    let read = |chunk: &[u64]| {
        let lines = (0..CHUNK / 4).step_by(8);
        lines.map(|at| (0..4).map(|stream| chunk[at + stream * (CHUNK / 4 - 72)]).sum::<u64>()).sum::<u64>()
    };
    let time = super::median(&exec, || {
        black_box(words.par_chunks(CHUNK).map(read).max());
        Ok(())
    })?;
    Ok(size_of_val(words) as f64 / time.as_secs_f64())
}
