//! Sums and decisions over all the processes that share a vector.

use super::LinearOperator;
use super::operator::sealed::Sealed;
use crate::vector::Pass;
use crate::{Float, Result, Vector};
use std::ops::Range;
use std::sync::Arc;

/// The processes that each hold a part of every vector: the ranks of a distributed matrix, or just this one.
/// Sealed. All of them make each call, and get one answer.
///
/// A solver that takes its sums here runs on any operator, with the same bits on any number of ranks:
///
/// ```
/// use sparsile::solve::{self, LinearOperator};
/// use sparsile::vector::{Coefficient, Pass};
/// use sparsile::{Csr, Result, Vector};
///
/// /// Steepest descent, from zero.
/// fn descend(a: &dyn LinearOperator<f64>, b: &Vector<f64>) -> Result<Vector<f64>> {
///     let (all, zeros) = (solve::collective(a)?, |len| Vector::zeros(a.exec(), len));
///     let (mut x, mut r, mut q, mut sums) = (zeros(b.len())?, b.clone(), zeros(b.len())?, zeros(2)?);
///     loop {
///         a.apply(&r, &mut q)?;
///         let mut pass = Pass::new();
///         let (rs, qs) = (pass.read(&r)?, pass.read(&q)?);
///         all.run(pass.dot(rs, rs, 0).dot(rs, qs, 1), &mut sums)?;
///         if sums.get(0)? < 1e-20 {
///             return Ok(x);
///         }
///         let (mut pass, step) = (Pass::new(), Coefficient::ratio(0, 1));
///         let (xs, rs, qs) = (pass.write(&mut x)?, pass.write(&mut r)?, pass.read(&q)?);
///         all.run(pass.axpy(step, rs, xs).axpy(-step, qs, rs), &mut sums)?;
///     }
/// }
///
/// let a: Csr<f64> = Csr::from_diagonal([1.0, 2.0])?;
/// assert!((descend(&a, &Vector::from([1.0, 1.0]))?.get(1)? - 0.5).abs() < 1e-9);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub trait Collective<T: Float>: Sealed + Send + Sync {
    /// As [`Pass::run_with`], with each sum taken over the whole vectors.
    fn run(&self, pass: &mut Pass<'_, T>, scalars: &mut Vector<T>) -> Result<()>;

    /// The largest of the processes' values.
    fn max(&self, value: u64) -> Result<u64>;

    /// The first error that any process has.
    fn agree(&self, outcome: Result<()>) -> Result<()>;

    /// If vectors are distributed, the elements that this process holds, and how many there are in all.
    fn part(&self) -> Option<(Range<usize>, usize)>;

    /// Replaces each word by the bitwise or of the processes' words.
    #[doc(hidden)]
    fn merge(&self, _words: &mut [u64]) -> Result<()> {
        Ok(())
    }

    #[doc(hidden)]
    fn share(&self) -> Arc<dyn Collective<T>>;
}

impl<T: Float> dyn Collective<T> + '_ {
    pub(super) fn is_alone(&self) -> bool {
        self.part().is_none()
    }

    /// [`Collective::agree`], for an outcome with a value.
    pub(crate) fn agreed<R>(&self, outcome: Result<R>) -> Result<R> {
        let mut kept = None;
        self.agree(outcome.map(|result| kept = Some(result)))?;
        Ok(kept.expect("a process hears of its own error"))
    }
}

/// The processes that share the output of `a`. All of them must call this.
///
/// A closure cannot say what it wraps. So in an MPI program, an operator that is neither stored nor names its
/// collective is applied once, to zeros, and takes that of the last distributed matrix that it used.
pub fn collective<T: Float>(a: &dyn LinearOperator<T>) -> Result<Arc<dyn Collective<T>>> {
    Ok(distributed(a)?.unwrap_or_else(|| Alone.share()))
}

/// [`collective`], with no allocation for a process that is alone.
pub(super) fn distributed<T: Float>(a: &dyn LinearOperator<T>) -> Result<Option<Arc<dyn Collective<T>>>> {
    #[cfg(feature = "mpi")]
    if a.collective().is_none() && a.as_stored().is_none() && mpi::environment::is_initialized() {
        return discovery::find(a);
    }
    Ok(a.collective().map(Collective::share))
}

pub(super) struct Alone;

impl Sealed for Alone {}

impl<T: Float> Collective<T> for Alone {
    fn run(&self, pass: &mut Pass<'_, T>, scalars: &mut Vector<T>) -> Result<()> {
        pass.run_with(scalars)
    }

    fn max(&self, value: u64) -> Result<u64> {
        Ok(value)
    }

    fn agree(&self, outcome: Result<()>) -> Result<()> {
        outcome
    }

    fn part(&self) -> Option<(Range<usize>, usize)> {
        None
    }

    fn share(&self) -> Arc<dyn Collective<T>> {
        Arc::new(Self)
    }
}

#[cfg(feature = "mpi")]
pub(crate) mod discovery {
    use super::{Arc, Collective, Float, LinearOperator, Result, Vector};
    use crate::error::ensure;
    use std::any::Any;
    use std::cell::RefCell;

    /// A collective for each type of vector, since a closure may cast.
    type Noted = [Box<dyn Any>; 4];

    thread_local! {
        /// While an operator is being tried, the last distributed product's.
        static LAST: RefCell<Option<Option<Noted>>> = const { RefCell::new(None) };
    }

    pub fn note(collectives: impl FnOnce() -> Noted) {
        LAST.with_borrow_mut(|last| last.as_mut().map(|last| *last = Some(collectives())));
    }

    pub(super) fn find<T: Float>(a: &dyn LinearOperator<T>) -> Result<Option<Arc<dyn Collective<T>>>> {
        /// Lets searches nest, and ends one that a panic cuts short.
        struct Search(Option<Option<Noted>>);
        impl Drop for Search {
            fn drop(&mut self) {
                LAST.set(self.0.take());
            }
        }

        let (rows, cols) = a.shape();
        let (x, mut y) = (Vector::zeros(a.exec(), cols)?, Vector::zeros(a.exec(), rows)?);
        let search = Search(LAST.replace(Some(None)));
        let (outcome, noted) = (a.apply(&x, &mut y), LAST.take().flatten());
        drop(search);
        let found = noted.into_iter().flatten().find_map(|each| each.downcast::<Arc<dyn Collective<T>>>().ok());
        let Some((found, (part, total))) = found.and_then(|found| found.part().map(|part| (*found, part))) else {
            return outcome.map(|()| None);
        };
        found.agree(outcome)?;
        if found.max((rows != part.len()).into())? == 0 {
            return Ok(Some(found));
        }
        let is_replicated = found.max((rows != total).into())? == 0;
        ensure!(
            is_replicated,
            Unsupported,
            "an operator uses a distributed matrix, but its vectors are spread otherwise"
        );
        Ok(None)
    }
}
