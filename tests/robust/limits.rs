//! Draws and sizes at the limits of 32 bits, and a machine with no OpenCL.

use crate::common::observed::Observed;
use crate::common::{self, assert_refused, on_every_executor};
use sparsile::graph::{Graph, SampleOptions, Sampler};
use sparsile::{Csr, ErrorKind, Exec, Pattern, Result, Vector};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

on_every_executor!(
    vast_sizes_take_little_memory,
    draws_below_three_times_2_to_the_29,
    #[ignore = "slow"]
    a_million_single_draws
);

/// The largest request to the host's allocator since this was last set.
static LARGEST: AtomicUsize = AtomicUsize::new(0);
/// Held by tests that measure memory, and by those that take very much.
pub static MEMORY: Mutex<()> = Mutex::new(());

#[global_allocator]
static ALLOCATOR: Observed = Observed(|taken, _| {
    if taken > LARGEST.load(Relaxed) {
        LARGEST.fetch_max(taken, Relaxed);
    }
});

fn vast_sizes_take_little_memory(exec: &Exec) -> Result<()> {
    let _alone = MEMORY.lock().unwrap_or_else(PoisonError::into_inner);
    let exec = &if exec.is_host() { exec.clone() } else { crate::watched::Watch::new(exec).1 };
    LARGEST.store(0, Relaxed);
    let long = Pattern::new(1, 65_536, vec![0, 65_536], Vec::from_iter(0..65_536))?.to(exec)?;
    assert_refused(long.select(&Vector::<i32>::zeros(exec, 32_768)?, ..), ErrorKind::Overflow, "2147483648 or more");
    let wide: Csr<f64, i64> = Csr::new(1, 1 << 40, vec![0, 1], vec![1 << 39], vec![5.0])?.to(exec)?;
    let one = wide.select(.., &Vector::from_slice(exec, &[1 << 39])?)?;
    assert_eq!((one.rows(), one.cols(), one.values().to_vec()?), (1, 1, vec![5.0]));
    if let Some(folder) = common::data("matrices") {
        let arrow: Csr<f64> = sparsile::io::read(folder.join("arrow.mtx.gz"))?.to(exec)?;
        assert_refused(arrow.multiply(arrow.t()), ErrorKind::Overflow, "64-bit");
    }
    let peaks = [LARGEST.load(Relaxed), exec.device().map_or(0, |device| device.take_peak_memory())];
    assert!(peaks.iter().all(|&bytes| bytes < 1 << 28), "{peaks:?} bytes on the host and on the device");
    Ok(())
}

/// Each of `targets` nodes has `degree` edges of the same weight, which are numbered in a row.
fn sampler(exec: &Exec, targets: i32, degree: i32, options: SampleOptions) -> Result<Sampler> {
    let ends = |end: fn(i32, i32) -> i32| Vector::from_iter((0..targets * degree).map(|edge| end(edge, degree)));
    let graph = Graph::new(targets.max(degree) as usize, ends(|edge, n| edge % n), ends(|edge, n| edge / n))?;
    Sampler::new(&graph.with_weights(vec![1.0; graph.edge_count()])?.to(exec)?, &options.weighted(true))
}

/// Each of the 96 edges holds 2^24 tickets. The bounds are five standard deviations.
fn draws_below_three_times_2_to_the_29(exec: &Exec) -> Result<()> {
    let sampler = sampler(exec, 1, 96, SampleOptions::neighbours([9000]).replace(true))?;
    let edges = sampler.sample(&Vector::from_slice(exec, &[0])?, 0)?.blocks()[0].edge_ids().to_vec()?;
    assert!(edges.iter().filter(|&&edge| edge < 32).count().abs_diff(3000) < 224);
    Ok(())
}

fn a_million_single_draws(exec: &Exec) -> Result<()> {
    let (sampler, mut counts) = (sampler(exec, 1000, 1000, SampleOptions::neighbours([1]))?, [0_usize; 1000]);
    let seeds = Vector::sequence(exec, 1000)?;
    for batch in 0..1000 {
        let edges = sampler.sample(&seeds, batch)?.blocks()[0].edge_ids().to_vec()?;
        edges.into_iter().for_each(|edge| counts[edge as usize % 1000] += 1);
    }
    assert!(counts.iter().all(|count| count.abs_diff(1000) <= 160), "{counts:?}");
    Ok(())
}

#[test]
#[cfg(feature = "opencl")]
fn no_platform_lists_no_device() {
    const IS_CHILD: &str = "SPARSILE_TEST_CHILD";
    if std::env::var_os(IS_CHILD).is_some() {
        let listed = sparsile::executor::list().into_iter().filter(|listing| listing.name().starts_with("opencl"));
        assert_eq!(Vec::from_iter(listed.map(|listing| listing.status().is_ok())), [false]);
        return assert_refused("opencl".parse::<Exec>(), ErrorKind::Unavailable, "install");
    }
    let (nowhere, mut child) = (tempfile::tempdir().unwrap(), common::command(std::env::current_exe().unwrap()));
    child.args(["--exact", std::thread::current().name().unwrap()]).env(IS_CHILD, "1");
    let output = child.env("OCL_ICD_VENDORS", nowhere.path()).env_remove("OCL_ICD_FILENAMES").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
}
