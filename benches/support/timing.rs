//! Timing by the executor's own clock.

use sparsile::{Exec, Result};
use std::time::Duration;

/// Shorter jobs are timed in batches of about this length.
const BATCH: Duration = Duration::from_micros(500);
/// Sampling stops after this long, if it has the fewest samples.
const BUDGET: Duration = Duration::from_millis(250);
const FEWEST_SAMPLES: usize = 3;
const MOST_SAMPLES: usize = 21;

/// The median time of one call of `work`, after two calls that warm it up.
///
/// For a peer on the host, pass any host executor. A peer on a GPU must use `exec`'s stream.
pub fn median(exec: &Exec, mut work: impl FnMut() -> Result<()>) -> Result<Duration> {
    exec.time(&mut work)?;
    let warm = exec.time(&mut work)?;
    let calls = (BATCH.as_nanos() / warm.as_nanos().max(1)).max(1) as u32;
    let mut samples = Vec::new();
    while samples.len() < FEWEST_SAMPLES || (samples.len() < MOST_SAMPLES && samples.iter().sum::<Duration>() < BUDGET)
    {
        samples.push(exec.time(|| (0..calls).try_for_each(|_| work()))?);
    }
    samples.sort();
    Ok(samples[samples.len() / 2] / calls)
}

/// The result of `work` and its wall-clock time, the wait for `exec` included: for set-up steps.
pub fn once<R>(exec: &Exec, work: impl FnOnce() -> Result<R>) -> Result<(R, Duration)> {
    exec.wait()?;
    let start = std::time::Instant::now();
    let result = work()?;
    exec.wait()?;
    Ok((result, start.elapsed()))
}
