//! Messages between ranks, whose waits end when a rank leaves.
//!
//! An MPI collective waits for ever for a rank that has gone on to `MPI_Finalize`, and that rank waits
//! too, with its error unprinted. So all talk here is from rank to rank, a receive takes any tag, and a
//! rank's last message to every other is a farewell, which arrives in place of what it never sent.

use crate::error::{ensure, error};
use crate::{Element, Result};
use mpi::ffi;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use std::ffi::c_int;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Range;
use std::thread::{self, ThreadId};

/// The tag of a message. Ranks that make different calls find out by it.
#[derive(Clone, Copy)]
pub(super) enum Topic {
    Farewell,
    Agreement,
    Comparison,
    Counts,
    Sums,
    Rows,
}

/// For a rank, the rows of a buffer that go to it or come from it.
pub(super) type Message = (usize, Range<usize>);

pub(super) struct Channel {
    communicator: ManuallyDrop<SimpleCommunicator>,
    rank: usize,
    /// For each rank, whether its farewell was received.
    has_left: Vec<bool>,
    /// Why this rank has said its own, if it has.
    fault: Option<String>,
    /// The only thread that may call MPI, unless all may.
    home: Option<ThreadId>,
    /// These two are kept for their capacity.
    pending: Vec<Pending>,
    received: Vec<u64>,
}

struct Pending {
    request: ffi::MPI_Request,
    peer: usize,
    /// The bytes expected, or `None` for a send.
    expects: Option<c_int>,
}

// SAFETY: the handles are only used on a thread that MPI allows: see `ensure_usable`.
unsafe impl Send for Channel {}

impl Channel {
    pub fn new(communicator: &impl Communicator) -> Self {
        let communicator = communicator.duplicate();
        // SAFETY: the communicator is valid, and ours alone. A message of the wrong length is then a
        // failed request, not an abort.
        unsafe { ffi::MPI_Comm_set_errhandler(communicator.as_raw(), ffi::RSMPI_ERRORS_RETURN) };
        let is_free = mpi::environment::threading_support() == mpi::Threading::Multiple;
        Self {
            rank: communicator.rank() as usize,
            has_left: vec![false; communicator.size() as usize],
            communicator: ManuallyDrop::new(communicator),
            fault: None,
            home: (!is_free).then(|| thread::current().id()),
            pending: Vec::new(),
            received: Vec::new(),
        }
    }

    fn ensure_usable(&self) -> Result<()> {
        let is_home = self.home.is_none_or(|home| home == thread::current().id());
        ensure!(is_home, Invalid, "only the thread that made the `Ranks` may use them, unless MPI has `Multiple`");
        ensure!(!mpi::environment::is_finalized(), Invalid, "MPI has been finalized");
        Ok(())
    }

    /// Runs `meanwhile` while rows of `width` elements travel. Only the ranks named are waited for.
    ///
    /// `T` must be a number, since any bytes may arrive.
    pub fn exchange<T: Element>(
        &mut self,
        (topic, width): (Topic, usize),
        (sends, outgoing): (&[Message], &[T]),
        (receives, incoming): (&[Message], &mut [T]),
        meanwhile: &mut dyn FnMut(),
    ) -> Result<()> {
        /// MPI counts in `i32`.
        const PIECE: usize = 1 << 30;
        /// Waits when it is dropped, so that a panic frees no buffer in use.
        struct Posted<'a>(&'a mut Channel, Topic);
        impl Drop for Posted<'_> {
            fn drop(&mut self) {
                self.0.wait(self.1);
            }
        }

        self.ensure_usable()?;
        self.ensure_intact()?;
        let fits = |messages: &[Message], len| messages.iter().all(|(_, rows)| rows.end * width <= len);
        assert!(fits(sends, outgoing.len()) && fits(receives, incoming.len()));
        let (row, posted) = (width * size_of::<T>(), Posted(self, topic));
        let buffers = [incoming.as_mut_ptr().cast::<u8>(), outgoing.as_ptr().cast_mut().cast()];
        for (messages, buffer, is_send) in [(receives, buffers[0], false), (sends, buffers[1], true)] {
            for &(peer, ref rows) in messages {
                for start in (rows.start * row..rows.end * row).step_by(PIECE) {
                    let len = (rows.end * row - start).min(PIECE) as c_int;
                    // SAFETY: the pieces lie in the slices without overlap, and `posted` waits for them
                    // before the borrows end.
                    let request =
                        unsafe { posted.0.post(is_send, peer, is_send.then_some(topic), buffer.add(start), len) };
                    posted.0.pending.push(Pending { request, peer, expects: (!is_send).then_some(len) });
                }
            }
        }
        meanwhile();
        drop(posted);
        self.ensure_intact()
    }

    fn ensure_intact(&self) -> Result<()> {
        self.fault.as_ref().map_or(Ok(()), |fault| Err(error!(Io, "{fault}")))
    }

    /// Starts a send or a receive. One with no topic takes any.
    ///
    /// # Safety
    /// MPI must have the `len` bytes to itself until the request is done.
    unsafe fn post(
        &self,
        is_send: bool,
        peer: usize,
        topic: Option<Topic>,
        at: *mut u8,
        len: c_int,
    ) -> ffi::MPI_Request {
        let (bytes, peer, communicator) =
            (u8::equivalent_datatype().as_raw(), peer as c_int, self.communicator.as_raw());
        // SAFETY: the caller vouches for the buffer, and the constants are set before `main`.
        unsafe {
            let (tag, mut request) =
                (topic.map_or(ffi::RSMPI_ANY_TAG, |topic| topic as c_int), ffi::RSMPI_REQUEST_NULL);
            let code = match is_send {
                true => ffi::MPI_Isend(at.cast(), len, bytes, peer, tag, communicator, &mut request),
                false => ffi::MPI_Irecv(at.cast(), len, bytes, peer, tag, communicator, &mut request),
            };
            assert!(code == 0, "MPI could not start a message: error {code}");
            request
        }
    }

    /// Ends every pending request. If one did not bring what was expected, this rank gives up too, so
    /// that none waits for it.
    fn wait(&mut self, topic: Topic) {
        let (mut pending, mut fault) = (std::mem::take(&mut self.pending), None);
        // Receives come first, so a farewell that one of them took is known by the time of the sends.
        for Pending { mut request, peer, expects } in pending.drain(..) {
            let arrived = match expects {
                Some(_) => self.receive(request, peer),
                None => {
                    self.send(&mut request, peer);
                    continue;
                }
            };
            self.has_left[peer] |= arrived.is_some_and(|(tag, _)| tag == Topic::Farewell as c_int);
            if arrived != expects.map(|len| (topic as c_int, len)) {
                fault.get_or_insert(match self.has_left[peer] {
                    true => format!("rank {peer} left while rank {} was waiting for it", self.rank),
                    false => format!("ranks {peer} and {} are in different calls, or lost a message", self.rank),
                });
            }
        }
        self.pending = pending;
        if fault.is_some() {
            self.fault = fault;
            self.say_farewell();
        }
    }

    /// The tag and the length of what arrives.
    fn receive(&self, mut request: ffi::MPI_Request, peer: usize) -> Option<(c_int, c_int)> {
        let (mut status, mut len) = (MaybeUninit::<ffi::MPI_Status>::zeroed(), 0);
        // SAFETY: the request is active, and a status is plain numbers.
        unsafe {
            if self.has_left[peer] {
                ffi::MPI_Cancel(&mut request);
            }
            let code = ffi::MPI_Wait(&mut request, status.as_mut_ptr());
            ffi::MPI_Get_count(status.as_ptr(), u8::equivalent_datatype().as_raw(), &mut len);
            (code == 0 && !self.has_left[peer]).then(|| (status.assume_init().MPI_TAG, len))
        }
    }

    /// Waits until the message has gone, or the peer has.
    fn send(&self, request: &mut ffi::MPI_Request, peer: usize) {
        let (farewell, communicator) = (Topic::Farewell as c_int, self.communicator.as_raw());
        let (mut is_sent, mut has_left) = (0, c_int::from(self.has_left[peer]));
        // SAFETY: the request is active. A rank that has said farewell has ended its receives and starts
        // no more, so nothing reads the buffer of a send to it afterwards.
        unsafe {
            while ffi::MPI_Test(request, &mut is_sent, ffi::RSMPI_STATUS_IGNORE) == 0 && is_sent == 0 {
                if has_left != 0 {
                    ffi::MPI_Request_free(request);
                    return;
                }
                ffi::MPI_Iprobe(peer as c_int, farewell, communicator, &mut has_left, ffi::RSMPI_STATUS_IGNORE);
            }
        }
    }

    /// Waits for no one. The others' farewells are taken whenever they come, so that none is left over
    /// for a later communicator.
    fn say_farewell(&self) {
        for peer in (0..self.has_left.len()).filter(|&peer| peer != self.rank) {
            for is_send in [true, false].into_iter().filter(|&is_send| is_send || !self.has_left[peer]) {
                // SAFETY: the message has no bytes, and MPI ends a freed request by itself.
                unsafe { ffi::MPI_Request_free(&mut self.post(is_send, peer, Some(Topic::Farewell), &mut 0, 0)) };
            }
        }
    }

    /// Replaces each rank's `words` by those of all, by recursive doubling. `join(earlier, later)` must be
    /// associative, and leaves its result in `later`.
    pub fn reduce(&mut self, topic: Topic, words: &mut [u64], join: &dyn Fn(&[u64], &mut [u64])) -> Result<()> {
        let (rank, size, len) = (self.rank, self.has_left.len(), words.len());
        let mut received = std::mem::take(&mut self.received);
        received.resize(len, 0);
        let mut talk = |to: Option<usize>, outgoing: &[u64], from: Option<usize>, incoming: &mut [u64]| {
            let [to, from] = [to, from].map(|peer| peer.map(|peer| (peer, 0..len)));
            self.exchange((topic, 1), (to.as_slice(), outgoing), (from.as_slice(), incoming), &mut || ())
        };
        // The first ranks go in pairs, which leaves a power of two.
        let pairs = size - (1 << size.ilog2());
        let (partner, place) = if rank < 2 * pairs { (Some(rank ^ 1), rank / 2) } else { (None, rank - pairs) };
        if partner == Some(rank + 1) {
            talk(partner, words, partner, &mut received)?;
            words.copy_from_slice(&received);
        } else {
            if partner.is_some() {
                talk(None, &[], partner, &mut received)?;
                join(&received, words);
            }
            for other in (0..size.ilog2()).map(|level| place ^ (1 << level)) {
                let peer = Some(if other < pairs { 2 * other + 1 } else { other + pairs });
                talk(peer, words, peer, &mut received)?;
                if other < place {
                    join(&received, words);
                } else {
                    join(words, &mut received);
                    words.copy_from_slice(&received);
                }
            }
            if partner.is_some() {
                talk(partner, words, None, &mut [])?;
            }
        }
        self.received = received;
        Ok(())
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        if self.ensure_usable().is_err() {
            return;
        }
        // After a fault, the rank that left first has yet to print why, so a panic aborts no one.
        if self.fault.is_none() {
            if thread::panicking() && self.has_left.len() > 1 {
                self.communicator.abort(101);
            }
            self.say_farewell();
        }
        // SAFETY: it is not used again. MPI keeps it until the farewells have ended.
        unsafe { ManuallyDrop::drop(&mut self.communicator) };
    }
}
