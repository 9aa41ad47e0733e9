//! Keeps METIS away from the program's own state.
//!
//! METIS takes over the handlers of `SIGTERM` and `SIGABRT`, reseeds `rand`, and prints on standard
//! output. All of those belong to the whole process, and no option spares them, so it gets a child process.

use metis::Idx;
use std::io;

/// Has `work` fill `output`, which fails if `work` says so. It must use no lock or thread of the program.
#[cfg(unix)]
pub(super) fn isolated(output: &mut [Idx], work: impl FnOnce(&mut [Idx]) -> bool) -> io::Result<()> {
    use std::io::{Read, Write};
    use std::os::fd::AsRawFd;
    use std::panic::{AssertUnwindSafe, catch_unwind};

    fn bytes(ids: &mut [Idx]) -> &mut [u8] {
        // SAFETY: integers have no padding, and any bytes make one.
        unsafe { std::slice::from_raw_parts_mut(ids.as_mut_ptr().cast(), size_of_val(ids)) }
    }

    let (mut reader, mut writer) = io::pipe()?;
    // SAFETY: a set of signals is plain data. The child has only this thread, and ends without returning or
    // unwinding. Besides system calls it runs only `work`; the C library keeps its allocator usable after a fork.
    let child = unsafe {
        // The program's handlers must not run in the child.
        let (mut blocked, mut before) = std::mem::zeroed();
        libc::sigfillset(&mut blocked);
        libc::pthread_sigmask(libc::SIG_SETMASK, &blocked, &mut before);
        let child = libc::fork();
        if child == 0 {
            // METIS raises these two on failure. In a group of its own it gets none that is meant for the program.
            libc::setpgid(0, 0);
            for signal in [libc::SIGTERM, libc::SIGABRT] {
                libc::signal(signal, libc::SIG_DFL);
                libc::sigdelset(&mut blocked, signal);
            }
            libc::pthread_sigmask(libc::SIG_SETMASK, &blocked, std::ptr::null_mut());
            // The child ends with the program, and holds none of its files open.
            #[cfg(target_os = "linux")]
            {
                let pipe = writer.as_raw_fd();
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                libc::syscall(libc::SYS_close_range, 0, pipe - 1, 0);
                libc::syscall(libc::SYS_close_range, pipe + 1, libc::c_uint::MAX, 0);
            }
            libc::close(reader.as_raw_fd());
            libc::close(libc::STDOUT_FILENO);
            let _ = catch_unwind(AssertUnwindSafe(|| work(output) && writer.write_all(bytes(output)).is_ok()));
            libc::_exit(0);
        }
        let child = if child < 0 { Err(io::Error::last_os_error()) } else { Ok(child) };
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        child?
    };
    drop(writer);
    let received = reader.read_exact(bytes(output));
    // SAFETY: it writes nothing. If the program reaps its children itself, this just fails.
    while unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) } < 0
        && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
    {}
    received.map_err(|_| no_result())
}

/// With no `fork`, calls only take turns at the random generator.
#[cfg(not(unix))]
pub(super) fn isolated(output: &mut [Idx], work: impl FnOnce(&mut [Idx]) -> bool) -> io::Result<()> {
    static ALONE: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _alone = ALONE.lock();
    work(output).then_some(()).ok_or_else(no_result)
}

fn no_result() -> io::Error {
    io::Error::other("it ran out of memory, or was killed")
}
