//! METIS leaves the program's signals and standard output alone. Each test starts a copy of itself.

use crate::{common, graph_of};
use sparsile::graph::{Graph, MetisOptions, Partition};
use sparsile::{Exec, Result};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

fn path(nodes: i32) -> Result<Graph> {
    graph_of(&Exec::default(), nodes as usize, &Vec::from_iter((1..nodes).map(|node| (node - 1, node))))
}

/// What `test` and the harness print in a process of their own, or `None` in that process.
fn alone(test: impl FnOnce() -> Result<()>) -> Result<Option<String>> {
    const IS_CHILD: &str = "SPARSILE_TEST_CHILD";
    if std::env::var_os(IS_CHILD).is_some() {
        return test().map(|()| None);
    }
    let mut child = common::command(std::env::current_exe().unwrap());
    let output = child.args(["--exact", std::thread::current().name().unwrap()]).env(IS_CHILD, "1").output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(printed.contains("ok. 1 passed"), "{output:?}");
    Ok(Some(printed))
}

#[test]
fn prints_nothing() -> Result<()> {
    let printed = alone(|| {
        let weights = Vec::from_iter((0..100).map(|node| if node == 0 { 1000 } else { 1 }));
        let parts = Partition::metis(&path(100)?, 8, &MetisOptions::new().node_weights(&weights))?;
        assert_eq!(parts.assignment().len(), 100);
        Ok(())
    })?;
    assert!(printed.as_ref().is_none_or(|printed| !printed.contains("***")), "{printed:?}");
    Ok(())
}

#[test]
fn signals_reach_the_programs_handler() -> Result<()> {
    static CAUGHT: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn catch(_: i32, _: *mut libc::siginfo_t, _: *mut libc::c_void) {
        CAUGHT.fetch_add(1, SeqCst);
    }
    let test = || {
        let (graph, is_done) = (path(100_000)?, AtomicBool::new(false));
        let expected = Partition::metis(&graph, 16, &MetisOptions::new())?.assignment().to_vec()?;
        // SAFETY: the handler only counts, and this process runs no other test.
        let (mut action, worker) = unsafe { (std::mem::zeroed::<libc::sigaction>(), libc::pthread_self() as usize) };
        (action.sa_sigaction, action.sa_flags) = (catch as *const () as usize, libc::SA_SIGINFO);
        // SAFETY: as above.
        unsafe { libc::sigaction(libc::SIGTERM, &action, std::ptr::null_mut()) };
        let found = std::thread::scope(|scope| {
            // In turn on the thread that partitions and on another, each once the last has arrived.
            scope.spawn(|| {
                for sent in (0..).take_while(|_| !is_done.load(SeqCst)) {
                    // SAFETY: both threads outlive the scope's work.
                    unsafe { libc::pthread_kill([worker as _, libc::pthread_self()][sent % 2], libc::SIGTERM) };
                    while CAUGHT.load(SeqCst) <= sent && !is_done.load(SeqCst) {
                        std::thread::yield_now();
                    }
                    std::thread::sleep(std::time::Duration::from_millis(1));
                }
            });
            let found = Partition::metis(&graph, 16, &MetisOptions::new());
            is_done.store(true, SeqCst);
            found
        });
        assert!(found?.assignment().to_vec()? == expected && CAUGHT.load(SeqCst) > 0);
        // SAFETY: it writes one record.
        unsafe { libc::sigaction(libc::SIGTERM, std::ptr::null(), &mut action) };
        assert_eq!(action.sa_sigaction, catch as *const () as usize);
        assert_eq!(action.sa_flags & (libc::SA_SIGINFO | libc::SA_RESTART), libc::SA_SIGINFO);
        Ok(())
    };
    alone(test).map(drop)
}
