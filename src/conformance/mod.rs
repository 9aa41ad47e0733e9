//! Holds any executor to the Reference, bit for bit.
//!
//! ```no_run
//! let exec: sparsile::Exec = "opencl".parse()?;
//! sparsile::conformance::all(&exec)?;
//! # Ok::<(), sparsile::Error>(())
//! ```
//!
//! Each function runs one group of kernels on seeded inputs and returns the first difference as an
//! error that names the case. Any two NaNs count as equal.
//!
//! With `SPARSILE_PRINT_HASHES=1` each case prints hashes of its results and then its name, so that two
//! machines can be compared.

// The entry points are `#[inline]` and all below them is generic, so that the many kernels they
// need are compiled only into programs that call them.

mod dense;
mod dense_products;
mod dijkstra;
mod expressions;
mod inputs;
mod learning;
mod sample;
mod scatter_min;
mod spgemm;
mod spmv;
mod storage;
mod structure;
mod triangles;
mod vector;

pub use dense::{sddmm, spmm};
pub use dense_products::dense_products;
pub use dijkstra::dijkstra;
pub use expressions::expressions;
pub use learning::learning;
pub use sample::sample;
pub use scatter_min::scatter_min;
pub use spgemm::*;
pub use spmv::{spmv, spmv_semirings, spmv_types};
pub use storage::storage;
pub use structure::{structure, structure_types};
pub use triangles::triangles;
pub use vector::{solvers, vectors};

use crate::error::{ensure, error};
use crate::{Csr, Exec, Index, MultiPattern, Number, Pattern, Result, Value};
use std::sync::LazyLock;
use xxhash_rust::xxh3::xxh3_64;

static PRINTS_HASHES: LazyLock<bool> = LazyLock::new(|| std::env::var_os("SPARSILE_PRINT_HASHES") == Some("1".into()));

/// Runs every group.
#[inline]
pub fn all(exec: &Exec) -> Result<()> {
    storage(exec)?;
    sample(exec)?;
    learning(exec)?;
    structure(exec)?;
    structure_types(exec)?;
    expressions(exec)?;
    dense_products(exec)?;
    vectors(exec)?;
    solvers(exec)?;
    triangles(exec)?;
    spmv(exec)?;
    spmv_types(exec)?;
    spmv_semirings(exec)?;
    spmm(exec)?;
    sddmm(exec)?;
    scatter_min(exec)?;
    dijkstra(exec)?;
    spgemm(exec)?;
    spgemm_types(exec)?;
    spgemm_semirings(exec)?;
    spgeam(exec)
}

/// A result that can be compared across executors.
trait Outcome {
    /// Describes the first difference from `expected`.
    fn ensure_matches(&self, expected: &Self) -> Result<()>;
}

/// Runs `case` on the Reference and on `exec`, and compares what it returns.
fn agree<R: Outcome>(exec: &Exec, name: &str, case: impl Fn(&Exec) -> Result<R>) -> Result<()> {
    let expected = case(&Exec::reference()).map_err(|cause| cause.within(format_args!("{name} on the reference")))?;
    matches(exec, name, case(exec), &expected)
}

/// Compares one result of `exec` with what the Reference gave.
fn matches<R: Outcome>(exec: &Exec, name: &str, result: Result<R>, expected: &R) -> Result<()> {
    result
        .and_then(|result| result.ensure_matches(expected))
        .map_err(|cause| cause.within(format_args!("{name} on {exec}")))?;
    if *PRINTS_HASHES {
        println!("{name}");
    }
    Ok(())
}

fn same_lists<T: std::fmt::Debug>(found: &[T], expected: &[T], bits: impl Fn(&T) -> [u64; 2]) -> Result<()> {
    ensure!(found.len() == expected.len(), Conformance, "{} elements, not {}", found.len(), expected.len());
    if *PRINTS_HASHES {
        let bytes = Vec::from_iter(found.iter().map(|element| bits(element).map(u64::to_le_bytes)));
        print!("{:016x} ", xxh3_64(bytes.as_flattened().as_flattened()));
    }
    match found.iter().zip(expected).position(|(found, expected)| bits(found) != bits(expected)) {
        Some(at) => Err(error!(Conformance, "element {at} is {:?}, not {:?}", found[at], expected[at])),
        None => Ok(()),
    }
}

impl<T: Value> Outcome for Vec<T> {
    fn ensure_matches(&self, expected: &Self) -> Result<()> {
        let bits = |part: f64| if part.is_nan() { u64::MAX } else { part.to_bits() };
        same_lists(self, expected, |value| match value.to_number() {
            Number::Integer(value) => [value as u64, 0],
            number => <[f64; 2]>::from(number.parts()).map(bits),
        })
    }
}

/// Ids or offsets, as an [`Outcome`].
struct Ids<I>(Vec<I>);

impl<I: Index> Outcome for Ids<I> {
    fn ensure_matches(&self, expected: &Self) -> Result<()> {
        same_lists(&self.0, &expected.0, |id| [id.to_usize() as u64, 0])
    }
}

impl<I: Index> Outcome for Pattern<I> {
    fn ensure_matches(&self, expected: &Self) -> Result<()> {
        ensure!(self.cols() == expected.cols(), Conformance, "{} columns, not {}", self.cols(), expected.cols());
        let ids = |pattern: &Self| {
            Ok::<_, crate::Error>((Ids(pattern.offsets().to_vec()?), Ids(pattern.column_ids().to_vec()?)))
        };
        let (found, expected) = (ids(self)?, ids(expected)?);
        found.0.ensure_matches(&expected.0).map_err(|cause| cause.within("offsets"))?;
        found.1.ensure_matches(&expected.1).map_err(|cause| cause.within("columns"))
    }
}

impl<I: Index> Outcome for MultiPattern<I> {
    fn ensure_matches(&self, expected: &Self) -> Result<()> {
        self.pattern().ensure_matches(expected.pattern())?;
        let arrays = |all: &Self| -> Result<_> {
            let groups = all.groups().map_or(Ok(Vec::new()), |groups| groups.to_vec())?;
            Ok((Ids(all.offsets().to_vec()?), (Ids(all.column_ids().to_vec()?), Ids(groups))))
        };
        arrays(self)?.ensure_matches(&arrays(expected)?).map_err(|cause| cause.within("with repeats"))
    }
}

impl<T: Value, I: Index> Outcome for Csr<T, I> {
    fn ensure_matches(&self, expected: &Self) -> Result<()> {
        self.pattern().ensure_matches(expected.pattern())?;
        self.values().to_vec()?.ensure_matches(&expected.values().to_vec()?).map_err(|cause| cause.within("values"))
    }
}

/// For cases that must fail alike: the same message, or none.
impl Outcome for Option<String> {
    #[inline]
    fn ensure_matches(&self, expected: &Self) -> Result<()> {
        ensure!(self == expected, Conformance, "the error is {self:?}, not {expected:?}");
        Ok(())
    }
}

impl<A: Outcome, B: Outcome> Outcome for (A, B) {
    fn ensure_matches(&self, expected: &Self) -> Result<()> {
        self.0.ensure_matches(&expected.0)?;
        self.1.ensure_matches(&expected.1)
    }
}

/// The message of a result's error, as an [`Outcome`].
fn refusal<R>(result: Result<R>) -> Result<Option<String>> {
    Ok(result.err().map(|cause| cause.to_string()))
}
