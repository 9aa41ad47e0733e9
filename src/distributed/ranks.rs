//! The processes, and the few ways in which they talk.

use super::sums::Reducer;
use crate::error::{ensure, error};
use crate::executor::{self, zeroed};
use crate::{Element, Error, ErrorKind, Exec, Result};
use mpi::collective::SystemOperation;
use mpi::ffi;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use std::cell::RefCell;
use std::fmt;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::rc::Rc;

/// The ranks of a communicator, and this one's executor. Each rank may have any executor.
///
/// It works on a duplicate of the communicator, so its messages never meet the caller's. A panic that
/// drops it aborts all ranks, which would otherwise wait for this one for ever.
#[derive(Clone)]
pub struct Ranks(Rc<Shared>);

struct Shared {
    communicator: SimpleCommunicator,
    exec: Exec,
    reducer: Reducer,
    /// Kept for its capacity.
    requests: RefCell<Vec<ffi::MPI_Request>>,
}

impl Drop for Shared {
    fn drop(&mut self) {
        // Unwinding goes on to `MPI_Finalize`, which would wait for ranks that wait for this one.
        if std::thread::panicking() && self.communicator.size() > 1 {
            self.communicator.abort(101);
        }
    }
}

/// For each of some ranks, in order, the rows of a buffer that go to it or come from it.
pub(super) type Messages = Vec<(usize, Range<usize>)>;

impl Ranks {
    /// Runs this rank's work on `exec`. Collective.
    pub fn new(communicator: &impl Communicator, exec: &Exec) -> Self {
        let (communicator, exec) = (communicator.duplicate(), exec.clone());
        Self(Rc::new(Shared { communicator, exec, reducer: Reducer::new(), requests: RefCell::default() }))
    }

    /// Opens the [executor](Exec) of this name. With plain `cuda` or `opencl`, the ranks of a machine
    /// take its GPUs in turn.
    pub fn open(communicator: &impl Communicator, executor: &str) -> Result<Self> {
        let local_rank = communicator.split_shared(communicator.rank()).rank() as usize;
        let mut ranks = Self::new(communicator, &Exec::default());
        let exec = ranks.agree(open_nth(executor, local_rank))?;
        Rc::get_mut(&mut ranks.0).expect("it has no clone yet").exec = exec;
        Ok(ranks)
    }

    /// This rank's number.
    pub fn rank(&self) -> usize {
        self.0.communicator.rank() as usize
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.0.communicator.size() as usize
    }

    /// This rank's executor.
    pub fn exec(&self) -> &Exec {
        &self.0.exec
    }

    /// Returns `outcome` if every rank's is `Ok`, and otherwise the first rank's error on all of them.
    ///
    /// Pass your own fallible steps through this, so that no rank leaves the others waiting.
    pub fn agree<R>(&self, outcome: Result<R>) -> Result<R> {
        let after_failed = self.max(if outcome.is_err() { (self.size() - self.rank()) as u64 } else { 0 });
        if after_failed == 0 { outcome } else { Err(self.share(self.size() - after_failed as usize, outcome.err())) }
    }

    fn share(&self, failed: usize, cause: Option<Error>) -> Error {
        let (kind, mut text) = cause.map_or((0, Vec::new()), |cause| (cause.kind() as usize, cause.to_string().into()));
        let (root, mut header) = (self.0.communicator.process_at_rank(failed as i32), [kind, text.len()]);
        root.broadcast_into(&mut header[..]);
        text.resize(header[1], 0);
        root.broadcast_into(&mut text[..]);
        let kind = ErrorKind::ALL.into_iter().find(|&kind| kind as usize == header[0]).unwrap_or(ErrorKind::Invalid);
        Error::new(kind, String::from_utf8_lossy(&text)).within(format_args!("rank {failed}"))
    }

    pub(super) fn max(&self, value: u64) -> u64 {
        let mut largest = 0;
        self.0.communicator.all_reduce_into(&value, &mut largest, SystemOperation::max());
        largest
    }

    /// Refuses a value, called `what` in the message, that is not the same on every rank.
    pub(super) fn ensure_same(&self, value: usize, what: &str) -> Result<()> {
        let (least, most) = (!self.max(!(value as u64)), self.max(value as u64));
        ensure!(least == most, Invalid, "the ranks disagree on {what}: it goes from {least} to {most}");
        Ok(())
    }

    pub(super) fn sum_each(&self, values: &[usize]) -> Vec<usize> {
        let mut sums = vec![0; values.len()];
        self.0.communicator.all_reduce_into(values, &mut sums[..], SystemOperation::sum());
        sums
    }

    /// Every rank's value.
    pub(super) fn gather(&self, value: usize) -> Vec<usize> {
        let mut all = vec![0; self.size()];
        self.0.communicator.all_gather_into(&value, &mut all[..]);
        all
    }

    pub(super) fn reduce(&self, work: impl FnOnce(&Reducer, &SimpleCommunicator)) {
        work(&self.0.reducer, &self.0.communicator);
    }

    /// Tells each rank how many elements it will get from this one.
    pub(super) fn route(&self, counts: &[usize]) -> Route {
        let mut incoming = vec![0usize; counts.len()];
        self.0.communicator.all_to_all_into(counts, &mut incoming[..]);
        let messages = |counts: &[usize]| {
            let ranges = counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count)..*end));
            ranges.enumerate().filter(|(_, range)| !range.is_empty()).collect()
        };
        Route { sends: messages(counts), receives: messages(&incoming) }
    }

    /// Sends elements that are sorted by rank, and returns those that arrive, sorted by rank.
    pub(super) fn deliver<T: Element>(&self, route: &Route, outgoing: &[T]) -> Result<Vec<T>> {
        let mut incoming = self.agree(zeroed(route.incoming()))?;
        self.exchange(route, 1, outgoing, &mut incoming, || ());
        Ok(incoming)
    }

    /// Runs `meanwhile` while rows of `width` elements travel. Only the route's ranks are waited for.
    pub(super) fn exchange<T: Element, R>(
        &self,
        route: &Route,
        width: usize,
        outgoing: &[T],
        incoming: &mut [T],
        meanwhile: impl FnOnce() -> R,
    ) -> R {
        /// MPI counts in `i32`.
        const PIECE: usize = 1 << 30;
        assert!(route.outgoing() * width == outgoing.len() && route.incoming() * width == incoming.len());
        let (row, communicator) = (width * size_of::<T>(), self.0.communicator.as_raw());
        let mut pending = Pending(self.0.requests.borrow_mut());
        let (source, target) = (outgoing.as_ptr().cast::<u8>(), incoming.as_mut_ptr().cast::<u8>());
        for (messages, is_send) in [(&route.receives, false), (&route.sends, true)] {
            for (rank, rows) in messages {
                for start in (rows.start * row..rows.end * row).step_by(PIECE) {
                    let (len, rank) = ((rows.end * row - start).min(PIECE) as i32, *rank as i32);
                    let (bytes, mut request) = (u8::equivalent_datatype().as_raw(), MaybeUninit::uninit());
                    // SAFETY: the pieces lie in the slices without overlap, and `pending` waits for them
                    // before the borrows end. Callers send numbers, for which any bytes are valid.
                    unsafe {
                        if is_send {
                            ffi::MPI_Isend(
                                source.add(start).cast(),
                                len,
                                bytes,
                                rank,
                                0,
                                communicator,
                                request.as_mut_ptr(),
                            );
                        } else {
                            ffi::MPI_Irecv(
                                target.add(start).cast(),
                                len,
                                bytes,
                                rank,
                                0,
                                communicator,
                                request.as_mut_ptr(),
                            );
                        }
                        pending.0.push(request.assume_init());
                    }
                }
            }
        }
        meanwhile()
    }
}

/// Who sends how much to whom, as one rank sees it.
pub(super) struct Route {
    pub sends: Messages,
    pub receives: Messages,
}

impl Route {
    pub fn outgoing(&self) -> usize {
        self.sends.last().map_or(0, |(_, rows)| rows.end)
    }

    pub fn incoming(&self) -> usize {
        self.receives.last().map_or(0, |(_, rows)| rows.end)
    }

    /// The route of the answers.
    pub fn reversed(self) -> Self {
        Self { sends: self.receives, receives: self.sends }
    }
}

/// Waits for its requests when it is dropped, by a panic too.
struct Pending<'a>(std::cell::RefMut<'a, Vec<ffi::MPI_Request>>);

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        // SAFETY: these are active requests, and each is waited for once.
        unsafe { ffi::MPI_Waitall(self.0.len() as i32, self.0.as_mut_ptr(), ffi::RSMPI_STATUSES_IGNORE) };
        self.0.clear();
    }
}

/// The executor `name`; if that names only a kind of device, the one that it is this rank's turn for.
fn open_nth(name: &str, local_rank: usize) -> Result<Exec> {
    // OpenCL lists CPUs too, so only devices like its own choice count.
    let model = match name {
        "cuda" => String::new(),
        "opencl" => name.parse::<Exec>()?.device().map(|device| device.properties().model.clone()).unwrap_or_default(),
        _ => return name.parse(),
    };
    let mut devices = executor::list();
    devices.retain(|device| device.name().starts_with(name) && device.status().is_ok_and(|line| line.contains(&model)));
    match local_rank.checked_rem(devices.len()) {
        Some(turn) => devices[turn].name().parse(),
        None => Err(name.parse::<Exec>().err().unwrap_or_else(|| error!(Unavailable, "no {name} device can be used"))),
    }
}

impl fmt::Debug for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ranks({} of {}, on {})", self.rank(), self.size(), self.exec())
    }
}
