//! The host peers, from the Python environment that `scripts/compare` sets up.
//!
//! `SPARSILE_PEERS` names that environment; the default is `target/peers`. MKL and GraphBLAS are
//! loaded into this process, and SciPy runs in another.

#![allow(dead_code, unused_imports, reason = "each benchmark uses a part of this")]

pub mod graphblas;
pub mod mkl;
pub mod scipy;

pub use graphblas::GraphBlas;
pub use mkl::Mkl;

use sparsile::{Error, ErrorKind, Exec, Result, Scalar};
use std::path::PathBuf;
use std::time::Duration;

/// A value type that the peers have.
pub trait Real: Scalar<Compute = Self> {
    /// The letter in MKL's function names.
    const MKL: &str;
    /// The suffix of GraphBLAS's names.
    const GRAPHBLAS: &str;
}

impl Real for f64 {
    const MKL: &str = "d";
    const GRAPHBLAS: &str = "FP64";
}

impl Real for f32 {
    const MKL: &str = "s";
    const GRAPHBLAS: &str = "FP32";
}

/// [`median`](crate::support::median) for a peer. It then waits for the peer's threads to stop
/// spinning, which Intel's OpenMP does after 200 ms, so that they slow nothing that follows.
pub fn median(work: impl FnMut() -> Result<()>) -> Result<Duration> {
    let time = crate::support::median(&Exec::default(), work);
    settle();
    time
}

/// Waits until no peer's threads are spinning.
pub fn settle() {
    std::thread::sleep(Duration::from_millis(220));
}

fn failure(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unavailable, message.to_string())
}

/// The file that `pattern` matches in the peers' environment.
fn find(pattern: &str) -> Result<PathBuf> {
    let root = std::env::var("SPARSILE_PEERS").unwrap_or("target/peers".into());
    let mut found = glob::glob(&format!("{}/{pattern}", glob::Pattern::escape(&root))).map_err(failure)?.flatten();
    found.next().ok_or_else(|| failure(format!("{root} has no {pattern}; run this through scripts/compare")))
}

/// A peer's shared library. It is never unloaded, because its threads outlive any use of it.
#[derive(Clone, Copy)]
pub struct Library(&'static libloading::Library);

impl Library {
    pub fn open(pattern: &str) -> Result<Self> {
        use libloading::os::unix;
        // Bound lazily, GraphBLAS would find some of its OpenMP calls in MKL's runtime, and crash.
        // SAFETY: the peers' initializers have no preconditions.
        let library = unsafe { unix::Library::open(Some(find(pattern)?), unix::RTLD_NOW) }.map_err(failure)?;
        Ok(Self(Box::leak(Box::new(library.into()))))
    }

    /// The function, or the address of the variable, called `name`.
    ///
    /// # Safety
    /// `F` must be its type.
    pub unsafe fn get<F: Copy>(self, name: &str) -> Result<F> {
        // SAFETY: the caller vouches for the type, and the library stays loaded.
        unsafe { self.0.get::<F>(name.as_bytes()) }.map(|symbol| *symbol).map_err(failure)
    }
}

/// Both C peers return 0 for success.
pub fn check(what: &str, status: i32) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(failure(format!("{what} failed with status {status}"))) }
}

/// Calls a C function by name: `call!(library, "name", argument => Type, ...)`. It needs `unsafe`,
/// and looks the name up, so tiny jobs should use [`Library::get`] outside the timed region.
macro_rules! call {
    ($library:expr, $name:expr $(, $argument:expr => $type:ty)* $(,)?) => {{
        let name: &str = &$name;
        ($library.get::<unsafe extern "C" fn($($type),*) -> i32>(name))
            .and_then(|function| $crate::host_peers::check(name, function($($argument),*)))
    }};
}

pub(crate) use call;
