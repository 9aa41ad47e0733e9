//! One executor and one matrix for many threads, and one kernel cache for several processes.

use crate::common::{self, on_every_executor, skip};
use crate::operands::Inputs;
use crate::operations::{MAIN, named, outcome};
use sparsile::executor::device::Dialect;
use sparsile::{Exec, Result, SpgemmPlan};
use std::sync::Barrier;

on_every_executor!(threads_share_operands, threads_share_plans);
crate::on_every_device!(processes_share_a_cache);

const THREADS: usize = 4;

/// Starts `work` on all threads at the same moment.
fn together(work: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    let (start, work) = (&Barrier::new(THREADS), &work);
    std::thread::scope(|scope| {
        let threads: [_; THREADS] = std::array::from_fn(|thread| {
            scope.spawn(move || {
                start.wait();
                work(thread)
            })
        });
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

fn small() -> Result<Inputs<i32>> {
    Inputs::stencil(40)
}

/// Threads race to analyse the same new patterns, and each also runs what the others are not running.
fn threads_share_operands(exec: &Exec) -> Result<()> {
    let (host, operations) = (small()?, named(MAIN));
    let expected = operations.iter().map(|&(_, operation)| outcome(operation, &host)).collect::<Result<Vec<_>>>()?;
    for first in 0..operations.len() {
        let inputs = small()?.to(exec)?;
        together(|thread| {
            let at = if thread + 1 < THREADS { first } else { (first + 7) % operations.len() };
            assert!(outcome(operations[at].1, &inputs)? == expected[at], "{} is wrong", operations[at].0);
            Ok(())
        })?;
    }
    Ok(())
}

/// Plans keep space for their work, which two calls at once must not both use.
fn threads_share_plans(exec: &Exec) -> Result<()> {
    use sparsile::{SpgemmAlgorithm, SpgemmOptions};
    let host = small()?;
    let Inputs { a, b, mask, x, .. } = &host.to(exec)?;
    let options = SpgemmOptions::new().algorithm(SpgemmAlgorithm::Heap).addend(mask);
    let (plan, packed) = (SpgemmPlan::with_options(a, b, &options)?, a.pack()?);
    together(|thread| {
        let alpha = thread as f64 + 0.5;
        let product = host.a.multiply_with(&host.b, &SpgemmOptions::new().alpha(alpha).addend(&host.mask))?;
        let mut expected = host.y.clone();
        host.a.mul_add(alpha, &host.x, 0.0, &mut expected)?;
        let (mut c, mut y) = (plan.zeros()?, host.y.to(exec)?);
        for _ in 0..10 {
            plan.multiply_with(a, b, &mut c, &options.clone().alpha(alpha))?;
            packed.mul_add(alpha, x, 0.0, &mut y)?;
            assert!(c.values().to_vec()? == product.values().to_vec()? && y.to_vec()? == expected.to_vec()?);
        }
        Ok(())
    })
}

/// This test starts copies of itself: on an empty cache, on a full one, and on one that is damaged.
fn processes_share_a_cache(exec: &Exec) -> Result<()> {
    const IS_CHILD: &str = "SPARSILE_TEST_CHILD";
    if std::env::var_os(IS_CHILD).is_some() {
        let (host, operation) = (small()?, named(&["spmv, classical"])[0].1);
        assert!(outcome(operation, &host.to(exec)?)? == outcome(operation, &host)?);
        return Ok(());
    }
    let (folder, test) = (tempfile::tempdir().unwrap(), std::thread::current().name().unwrap().to_owned());
    let run_children = || {
        together(|_| {
            let mut child = common::command(std::env::current_exe().unwrap());
            let child = child.args(["--exact", &test]).env(IS_CHILD, "1").env("SPARSILE_CACHE_DIR", folder.path());
            let output = child.output().unwrap();
            assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
            Ok(())
        })
        .unwrap();
        let mut files = Vec::from_iter(std::fs::read_dir(folder.path()).unwrap().map(|file| file.unwrap().path()));
        files.sort();
        files
    };
    let files = run_children();
    if files.is_empty() && exec.device().unwrap().properties().dialect == Dialect::OpenCl {
        skip("this driver has a cache of its own, as PoCL does");
        return Ok(());
    }
    assert!(!files.is_empty() && files.iter().all(|file| file.extension().is_some_and(|end| end == "kernel")));
    let times = || Vec::from_iter(files.iter().map(|file| file.metadata().unwrap().modified().unwrap()));
    let written = times();
    assert_eq!((run_children(), times()), (files.clone(), written), "a full cache is only read");
    files.iter().for_each(|file| std::fs::write(file, "cut short").unwrap());
    assert_eq!(run_children(), files);
    assert!(files.iter().all(|file| file.metadata().unwrap().len() > 100), "damaged files are replaced");
    Ok(())
}
