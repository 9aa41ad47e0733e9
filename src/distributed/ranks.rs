//! The processes, and the few ways in which they talk.

use super::channel::{Channel, Message, Topic};
use crate::error::{ensure, error};
use crate::executor::{self, zeroed};
use crate::{Element, Error, ErrorKind, Exec, Index, Result};
use mpi::traits::Communicator;
use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The ranks of a communicator, and this one's executor. Each rank may have any executor.
///
/// It works on a duplicate of the communicator, so its messages never meet the caller's. Once a rank has
/// dropped it, and all that was made from it, calls that wait for that rank return an error. A panic that
/// drops it aborts all ranks.
///
/// ```no_run
/// sparsile::distributed::Ranks::run("cuda", |ranks| {
///     println!("rank {} of {} runs on {}", ranks.rank(), ranks.size(), ranks.exec().name());
///     ranks.agree(ranks.exec().wait())
/// })?;
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone)]
pub struct Ranks {
    channel: Arc<Mutex<Channel>>,
    exec: Exec,
    rank: usize,
    size: usize,
}

impl Ranks {
    /// Starts MPI, [opens](Self::open) the executor on all its ranks, runs `work` and ends MPI.
    ///
    /// After an error it does not wait for the other ranks, which may be in MPI calls of your own. Return
    /// that error from `main`: it is printed, and the launcher ends the job.
    pub fn run<R, E: From<Error>>(executor: &str, work: impl FnOnce(&Self) -> Result<R, E>) -> Result<R, E> {
        let started = mpi::initialize_with_threading(mpi::Threading::Funneled);
        let (universe, _) = started.ok_or_else(|| error!(Invalid, "MPI has been started before; use `Ranks::open`"))?;
        let universe = std::mem::ManuallyDrop::new(universe);
        let done = work(&Self::open(&universe.world(), executor)?)?;
        drop(std::mem::ManuallyDrop::into_inner(universe));
        Ok(done)
    }

    /// Runs this rank's work on `exec`. Collective.
    ///
    /// Executors have threads, so start MPI with `Threading::Funneled` or more.
    pub fn new(communicator: &impl Communicator, exec: &Exec) -> Self {
        let (rank, size) = (communicator.rank() as usize, communicator.size() as usize);
        Self { channel: Arc::new(Mutex::new(Channel::new(communicator))), exec: exec.clone(), rank, size }
    }

    /// Opens the [executor](Exec) of this name. With plain `cuda` or `opencl`, the ranks of a machine
    /// take its GPUs in turn.
    pub fn open(communicator: &impl Communicator, executor: &str) -> Result<Self> {
        let local_rank = communicator.split_shared(communicator.rank()).rank() as usize;
        let ranks = Self::new(communicator, &Exec::default());
        Ok(Self { exec: ranks.agree(open_nth(executor, local_rank))?, ..ranks })
    }

    /// This rank's number.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.size
    }

    /// This rank's executor.
    pub fn exec(&self) -> &Exec {
        &self.exec
    }

    /// Returns `outcome` if every rank's is `Ok`, and otherwise the first rank's error on all of them.
    ///
    /// Pass your own fallible steps through this, so that all ranks learn the cause and can go on.
    pub fn agree<R>(&self, outcome: Result<R>) -> Result<R> {
        match self.first_error(outcome.as_ref().err()) {
            Ok(first) => first.map_or(outcome, Err),
            Err(lost) => outcome.and(Err(lost)),
        }
    }

    fn first_error(&self, own: Option<&Error>) -> Result<Option<Error>> {
        let mut from_the_end = [own.map_or(0, |_| self.size - self.rank) as u64];
        self.join_each(Topic::Agreement, &mut from_the_end, u64::max)?;
        let failed = self.size - from_the_end[0] as usize;
        if failed == self.size {
            return Ok(None);
        }
        let kind = self.max(own.filter(|_| self.rank == failed).map_or(0, |cause| cause.kind() as u64))?;
        let kind = ErrorKind::ALL.into_iter().find(|&known| known as u64 == kind).unwrap_or(ErrorKind::Invalid);
        let text = self.text_of(failed, &own.map(Error::to_string).unwrap_or_default())?;
        Ok(Some(Error::new(kind, text).within(format_args!("rank {failed}"))))
    }

    /// Refuses a value, called `what` in the message, that is not the same on every rank.
    pub fn ensure_same(&self, value: impl Hash + fmt::Debug, what: &str) -> Result<()> {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&value);
        let mut ends = [hash, !hash];
        self.join_each(Topic::Comparison, &mut ends, u64::max)?;
        if ends[0] == !ends[1] {
            return Ok(());
        }
        let own = format!("{value:?}");
        let first = self.text_of(0, &own)?;
        let check = || {
            ensure!(own == first, Invalid, "the ranks disagree on {what}: it is {own} here, but {first} on rank 0");
            Ok(())
        };
        self.agree(check())
    }

    /// The largest of the ranks' values.
    pub fn max(&self, value: u64) -> Result<u64> {
        let mut largest = [value];
        self.join_each(Topic::Counts, &mut largest, u64::max).map(|()| largest[0])
    }

    /// Rank 0's list, on every rank.
    pub fn broadcast<I: Index>(&self, list: &[I]) -> Result<Vec<I>> {
        let words = self.words_of(0, list.iter().map(|id| id.to_usize() as u64).collect())?;
        Ok(words.into_iter().map(|word| I::from_usize(word as usize)).collect())
    }

    fn text_of(&self, root: usize, text: &str) -> Result<String> {
        let words = self.words_of(root, text.chars().map(u64::from).collect())?;
        Ok(words.into_iter().filter_map(|word| char::from_u32(word as u32)).collect())
    }

    fn words_of(&self, root: usize, mut words: Vec<u64>) -> Result<Vec<u64>> {
        if self.rank != root {
            words.clear();
        }
        words.resize(self.max(words.len() as u64)? as usize, 0);
        self.join_each(Topic::Counts, &mut words, u64::max).map(|()| words)
    }

    pub(super) fn sum_each(&self, values: &[usize]) -> Result<Vec<usize>> {
        let mut sums = Vec::from_iter(values.iter().map(|&value| value as u64));
        self.join_each(Topic::Counts, &mut sums, u64::saturating_add)?;
        Ok(sums.into_iter().map(|sum| sum as usize).collect())
    }

    /// Every rank's value.
    pub(super) fn gather(&self, value: usize) -> Result<Vec<usize>> {
        self.sum_each(&Vec::from_iter((0..self.size).map(|rank| if rank == self.rank { value } else { 0 })))
    }

    fn join_each(&self, topic: Topic, words: &mut [u64], join: fn(u64, u64) -> u64) -> Result<()> {
        self.channel().reduce(topic, words, &|earlier, later| {
            earlier.iter().zip(later).for_each(|(earlier, later)| *later = join(*earlier, *later));
        })
    }

    pub(super) fn channel(&self) -> MutexGuard<'_, Channel> {
        self.channel.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tells each rank how many elements it will get from this one.
    pub(super) fn route(&self, counts: &[usize]) -> Result<Route> {
        let messages = |counts: &[usize]| {
            let ranges = counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count)..*end));
            Vec::from_iter(ranges.enumerate().filter(|(_, range)| !range.is_empty()))
        };
        let (one_each, mut incoming) = (messages(&vec![1; self.size]), vec![0; self.size]);
        self.channel().exchange((Topic::Counts, 1), (&one_each, counts), (&one_each, &mut incoming), &mut || ())?;
        Ok(Route { sends: messages(counts), receives: messages(&incoming) })
    }

    /// Sends elements that are sorted by rank, and returns those that arrive, sorted by rank.
    pub(super) fn deliver<T: Element>(&self, route: &Route, outgoing: &[T]) -> Result<Vec<T>> {
        let mut incoming = self.agree(zeroed(route.incoming()))?;
        self.exchange(route, 1, outgoing, &mut incoming, &mut || ()).map(|()| incoming)
    }

    /// Runs `meanwhile` while rows of `width` elements travel. Only the route's ranks are waited for.
    pub(super) fn exchange<T: Element>(
        &self,
        route: &Route,
        width: usize,
        outgoing: &[T],
        incoming: &mut [T],
        meanwhile: &mut dyn FnMut(),
    ) -> Result<()> {
        self.channel().exchange((Topic::Rows, width), (&route.sends, outgoing), (&route.receives, incoming), meanwhile)
    }
}

/// Who sends how much to whom, as one rank sees it.
pub(super) struct Route {
    pub sends: Vec<Message>,
    pub receives: Vec<Message>,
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
