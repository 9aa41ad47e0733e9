//! Runs a test on every executor, and finds the public data.

#![allow(dead_code, unused_macros, unused_imports, reason = "each test program uses a part of this")]

pub mod observed;
pub mod replay;
pub mod watched;

use sparsile::executor::Rayon;
use sparsile::{Error, ErrorKind, Exec};
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

/// Makes each `fn(&Exec) -> Result<()>` a module with one test for each executor. Attributes before
/// a name, such as `#[ignore = "slow"]`, go on each of its tests.
macro_rules! on_every_executor {
    ($($(#[$attribute:meta])* $test:ident),* $(,)?) => {$(
        mod $test {
            $crate::common::on_every_executor!(@each [$(#[$attribute])*] $test: reference, rayon, cuda, opencl);
        }
    )*};
    (@each $attributes:tt $test:ident: $($kind:ident),*) => {
        $($crate::common::on_every_executor!(@one $attributes $test: $kind);)*
    };
    (@one [$(#[$attribute:meta])*] $test:ident: $kind:ident) => {
        #[test]
        $(#[$attribute])*
        fn $kind() -> sparsile::Result<()> {
            $crate::common::executor(stringify!($kind)).map_or(Ok(()), |exec| super::$test(&exec))
        }
    };
}

/// The same for a group of the conformance suite, which would only compare the Reference with itself.
/// On OpenCL it also asks for CUDA's programs and, among the slow tests, runs in the least local memory.
macro_rules! beside_the_reference {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            $crate::common::on_every_executor!(@each [] $test: rayon, cuda);

            #[test]
            fn opencl() -> sparsile::Result<()> {
                $crate::common::executor("opencl").map_or(Ok(()), |exec| $crate::common::replay::and_as_cuda(&exec, &super::$test).map(drop))
            }

            #[test]
            #[ignore = "slow"]
            fn opencl_in_32_kib() -> sparsile::Result<()> {
                let exec = $crate::common::executor("opencl");
                exec.map_or(Ok(()), |exec| super::$test(&$crate::common::watched::Watch::new(&exec).1))
            }
        }
    )*};
}

pub(crate) use {beside_the_reference, on_every_executor};

/// Says that the running test was skipped. The harness would hide what `eprintln!` prints.
pub fn skip(reason: impl std::fmt::Display) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    writeln!(std::io::stderr(), "skipped {test}: {reason}").expect("standard error is open");
}

/// A command with the environment that the tests started in. NVIDIA's OpenCL loader cuts
/// `OCL_ICD_FILENAMES` short in place, which would hide devices from a child.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.envs(FIRST_ENVIRONMENT.iter().cloned());
    command
}

static FIRST_ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> = LazyLock::new(|| std::env::vars_os().collect());

/// The executor of this kind, or `None` after saying why it is skipped.
///
/// `SPARSILE_TEST_EXECUTORS`, such as `cuda,opencl:1`, lists executors that must not be missing.
pub fn executor(kind: &str) -> Option<Exec> {
    LazyLock::force(&FIRST_ENVIRONMENT);
    if kind == "rayon" {
        // An odd count splits work unevenly, whatever the machine has.
        return Some(Rayon::with_threads(3).expect("threads start").into());
    }
    let required = std::env::var("SPARSILE_TEST_EXECUTORS").unwrap_or_default();
    match required.split(',').find(|name| name.split(':').next() == Some(kind)) {
        Some(name) => Some(name.parse().unwrap_or_else(|cause| panic!("{name} was asked for: {cause}"))),
        None => match kind.parse::<Exec>() {
            Ok(exec) => Some(exec),
            Err(cause) if cause.kind() == ErrorKind::Unavailable => {
                skip(cause);
                None
            }
            Err(cause) => panic!("{kind} is there but fails: {cause}"),
        },
    }
}

/// A folder of the public test data, or `None` after saying that it is absent.
pub fn data(folder: &str) -> Option<PathBuf> {
    let root = std::env::var_os("SPARSILE_TEST_DATA").map_or("../shared/data".into(), PathBuf::from);
    let path = root.join(folder);
    if !path.is_dir() {
        skip(format_args!("{} is absent; set SPARSILE_TEST_DATA", path.display()));
    }
    path.is_dir().then_some(path)
}

/// Asserts that `result` is an error of this kind whose message has these words.
#[track_caller]
pub fn assert_refused<T>(result: Result<T, Error>, kind: ErrorKind, words: &str) {
    let Err(cause) = result else { panic!("expected a {kind:?} error about {words:?}") };
    assert!(cause.kind() == kind && cause.to_string().contains(words), "expected {kind:?} and {words:?}: {cause:?}");
}

/// Asserts that `count` is within five deviations of what `trials` with this probability give.
#[track_caller]
pub fn assert_likely(count: usize, trials: usize, probability: f64, what: impl std::fmt::Debug) {
    let mean = trials as f64 * probability;
    let deviation = (mean * (1.0 - probability).abs()).sqrt();
    assert!((count as f64 - mean).abs() <= 5.0 * deviation + 1e-6, "{what:?} came up {count} times, not about {mean}");
}

/// The matrix with these rows, storing what is not zero.
pub fn sparse<T: sparsile::Scalar, const N: usize>(exec: &Exec, rows: &[[T; N]]) -> sparsile::Result<sparsile::Csr<T>> {
    let mut entries = sparsile::Triplets::new(rows.len(), N)?;
    for (row, values) in rows.iter().enumerate() {
        entries.extend((0..N).filter(|&col| values[col] != T::ZERO).map(|col| (row, col, values[col])))?;
    }
    entries.to_csr()?.to(exec)
}

/// The rows of `matrix`, with zeros where nothing is stored.
pub fn dense<T: sparsile::Scalar, I: sparsile::Index>(matrix: &sparsile::Csr<T, I>) -> sparsile::Result<Vec<Vec<T>>> {
    let matrix = matrix.to(&Exec::reference())?;
    let ((offsets, columns), values) = (matrix.pattern().as_slices()?, matrix.values().as_slice()?);
    let mut rows = vec![vec![T::ZERO; matrix.cols()]; matrix.rows()];
    for (row, ends) in rows.iter_mut().zip(offsets.windows(2)) {
        for at in ends[0].to_usize()..ends[1].to_usize() {
            row[columns[at].to_usize()] = values[at];
        }
    }
    Ok(rows)
}
