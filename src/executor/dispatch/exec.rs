//! The handle that every matrix and vector holds.

use super::{Backend, Executor, Reference};
use crate::error::ensure;
use crate::executor::memory::{Array, Buffer, Device};
use crate::executor::op::{self, Evaluator, MapArguments, SegmentArguments};
use crate::executor::threads::{Rayon, host::Threads};
use crate::{ElementType, Result};
use std::any::Any;
use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

/// A shared handle to an [`Executor`].
///
/// Parse one from `"reference"`, `"rayon"`, `"cuda"`, `"cuda:N"`, `"opencl"` or `"opencl:N"`.
/// The default is Rayon on its current pool. Host executors accept each other's data, and slices.
///
/// ```
/// use sparsile::{Exec, Vector};
///
/// let exec: Exec = "reference".parse()?;
/// let x = Vector::filled(&exec, 3, 1.0)?;
/// assert_eq!(x.exec().name(), "reference");
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone)]
pub struct Exec(Arc<dyn Executor>);

impl Exec {
    /// Wraps any executor.
    pub fn new(executor: impl Executor) -> Self {
        Self(Arc::new(executor))
    }

    /// The serial oracle that every other executor is held to.
    pub fn reference() -> Self {
        Self::new(Reference)
    }

    /// The parallel host executor, on Rayon's current pool. It is also the default.
    pub fn rayon() -> Self {
        Self::default()
    }

    /// Whether data lives in ordinary memory, where slices can reach it.
    pub fn is_host(&self) -> bool {
        self.device().is_none()
    }

    /// Waits until all work given to the executor is done, and reports any failure of it.
    pub fn wait(&self) -> Result<()> {
        self.device().map_or(Ok(()), Device::wait)
    }

    /// How long `work` keeps this executor busy: by the device's own clock, or else the host's.
    /// Waits until the work is done.
    pub fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        match self.device() {
            Some(device) => device.time(work),
            None => {
                let start = Instant::now();
                work().map(|()| start.elapsed())
            }
        }
    }

    /// The executor itself, if it is an `E`.
    pub fn downcast<E: Executor>(&self) -> Option<&E> {
        (&*self.0 as &dyn Any).downcast_ref()
    }

    /// The device behind the executor, unless it runs on the host.
    pub fn device(&self) -> Option<&Device> {
        match self.backend() {
            Backend::Device(device) => Some(device),
            Backend::Reference | Backend::Rayon(_) => None,
        }
    }

    /// The default executor, which plain slices are taken to be on.
    pub(crate) fn host() -> &'static Self {
        static HOST: LazyLock<Exec> = LazyLock::new(|| Exec::new(Rayon::default()));
        &HOST
    }

    /// The threads for the steps that run on the host wherever the data is.
    pub(crate) fn host_threads(&self) -> Threads {
        match self.backend() {
            Backend::Reference => Threads::new(Rayon::default()).alone(),
            Backend::Rayon(threads) => Threads::new(threads.clone()),
            Backend::Device(_) => Threads::new(Rayon::default()),
        }
    }

    /// An array whose every element the caller must write before safe code can read it.
    pub(crate) fn allocate(&self, element: ElementType, len: usize) -> Result<Buffer> {
        self.device().map_or_else(|| Buffer::unwritten(element, len), |device| device.allocate(element, len))
    }

    /// For the small steps that are expressions.
    pub(crate) fn steps(&self) -> &dyn Evaluator {
        self
    }

    /// Whether this executor's kernels can use `array` where it lies.
    pub(crate) fn reaches(&self, array: Array<'_>) -> bool {
        match (self.device(), array.allocation()) {
            (None, None) => true,
            (Some(device), Some(allocation)) => device.reaches(allocation),
            _ => false,
        }
    }

    /// Refuses an operand, called `what` in the message, that lives elsewhere.
    pub(crate) fn ensure_reaches(&self, array: Array<'_>, what: &str) -> Result<()> {
        ensure!(
            self.reaches(array),
            WrongDevice,
            "{what} is on {} but the operation runs on {}; move it with `to`",
            array.allocation().map_or("the host", |allocation| allocation.device().name()),
            self.name()
        );
        Ok(())
    }

    /// A copy of `array`, from wherever it lies, in this executor's memory.
    pub(crate) fn copy_of(&self, array: Array<'_>) -> Result<Buffer> {
        let mut copy = self.allocate(array.element(), array.len())?;
        copy.array_mut().copy_from(array)?;
        Ok(copy)
    }
}

impl Evaluator for Exec {
    fn allocate(&self, element: ElementType, len: usize) -> Result<Buffer> {
        self.allocate(element, len)
    }

    fn evaluate(&self, arguments: MapArguments<'_>) -> Result<()> {
        self.map(op::Map { arguments, host: op::Map::host() })
    }

    fn evaluate_segments(&self, arguments: SegmentArguments<'_>) -> Result<()> {
        self.reduce_segments(op::ReduceSegments { arguments, host: op::ReduceSegments::host() })
    }
}

impl Default for Exec {
    fn default() -> Self {
        Self::host().clone()
    }
}

impl Deref for Exec {
    type Target = dyn Executor;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl fmt::Display for Exec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Exec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Exec({self})")
    }
}

/// The process's one executor for the device `ordinal`, so that every parse of a name shares its
/// memory pool and its kernels.
#[cfg(any(feature = "cuda", feature = "opencl"))]
pub(in crate::executor) fn shared(
    open: &std::sync::Mutex<std::collections::BTreeMap<usize, Exec>>,
    ordinal: usize,
    make: impl FnOnce() -> Result<Exec>,
) -> Result<Exec> {
    use std::collections::btree_map::Entry;
    Ok(match crate::executor::memory::lock(open).entry(ordinal) {
        Entry::Occupied(known) => known.get().clone(),
        Entry::Vacant(slot) => slot.insert(make()?).clone(),
    })
}
