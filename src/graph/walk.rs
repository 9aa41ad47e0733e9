//! Random walks.

use super::draws::{Purpose, relative_to_rows, tickets};
use super::{Direction, Graph};
use crate::error::{ensure, error};
use crate::executor::op;
use crate::{Dense, Exec, Index, Operand, Result, Vector, expr};

/// How a [`Walker`] walks. By default each step follows one of the node's out-edges, all equally likely.
#[derive(Clone, Debug)]
pub struct WalkOptions {
    steps: usize,
    direction: Direction,
    weighted: bool,
    restart: f64,
    node2vec: (f64, f64),
    seed: u64,
}

impl WalkOptions {
    /// Walks of this many steps after the seed.
    pub fn new(steps: usize) -> Self {
        Self { steps, direction: Direction::Out, weighted: false, restart: 0.0, node2vec: (1.0, 1.0), seed: 0 }
    }

    /// Which edges of a node to follow.
    pub fn direction(self, direction: Direction) -> Self {
        Self { direction, ..self }
    }

    /// Whether edges are followed in proportion to their weights. Those must be finite and not negative, and an edge
    /// of weight zero counts as absent.
    pub fn weighted(self, weighted: bool) -> Self {
        Self { weighted, ..self }
    }

    /// The probability that a step goes back to the seed, and the walk on from there.
    pub fn restart(self, probability: f64) -> Self {
        Self { restart: probability, ..self }
    }

    /// Divides the weight of an edge by `p` if it leads back to the node before, and by `q` if it leads neither there
    /// nor to a neighbour of that node.
    pub fn node2vec(self, p: f64, q: f64) -> Self {
        Self { node2vec: (p, q), ..self }
    }

    /// The seed of all draws. The default is 0.
    pub fn rng_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    fn check(&self) -> Result<()> {
        let Self { restart, node2vec: (p, q), .. } = *self;
        ensure!((0.0..=1.0).contains(&restart), Invalid, "the restart probability is {restart}, not from 0 to 1");
        for (name, value) in [("p", p), ("q", q)] {
            ensure!(value > 0.0 && value.is_finite(), Invalid, "node2vec's {name} is {value}, not positive and finite");
        }
        Ok(())
    }

    /// `1 / p`, 1 and `1 / q`, over the greatest of them.
    fn biases(&self) -> Option<[f64; 3]> {
        let (p, q) = self.node2vec;
        ((p, q) != (1.0, 1.0)).then(|| [p, 1.0, q].map(|divisor| (p.min(q).min(1.0) / divisor).max(f64::MIN_POSITIVE)))
    }
}

/// Draws random walks on a graph, on the executor that holds it.
///
/// Walks are independent, even from one node. Each depends only on the graph, the options, its seed node, its place
/// among the seeds and the batch number. Clones share their memory, and threads may walk at once.
///
/// ```
/// use sparsile::graph::{Graph, WalkOptions, Walker};
///
/// let chain = Graph::new(3, vec![0, 1], vec![1, 2])?;
/// let walks = Walker::new(&chain, &WalkOptions::new(2))?.walk(&[0, 1], 0)?;
/// assert_eq!(walks.to_vec()?, [0, 1, 2, 1, 2, -1]);
/// # Ok::<(), sparsile::Error>(())
/// ```
///
/// # The draws
///
/// They use the [streams](super::Sampler#the-draws) of sampling. A share `s` of at most 1 holds `max(1, round(s 2^b))`
/// *tickets*, or none if it is zero. For `n` shares, `b` is `min(52, 62 - floor(log2(n)))`: 38 for 30 million edges.
///
/// Walk `w` has the stream `new(seed).branch(2^64 - 2).branch(batch).branch(w)`. A step from a node with `d` edges:
///
/// 1. With restarts, it goes back if `next() < r 2^64`.
/// 2. It proposes the edge that holds ticket `below(tickets)`, in the order of the adjacency. Each edge has one ticket
///    or, with weights, those of its share of the node's greatest.
/// 3. With node2vec and a node before, the proposal stands if the high 53 bits of `next()`, as a fraction, are below
///    its bias: `1 / p`, 1 or `1 / q`, over the greatest of the three. After `d + 8` failures, one such fraction
///    chooses among the three kinds of edges by their tickets times their bias, and `below` chooses a ticket of that
///    kind.
#[derive(Clone, Debug)]
pub struct Walker<I: Index = i32> {
    offsets: Vector<I>,
    neighbours: Vector<I>,
    tickets: Option<Vector<u64>>,
    options: WalkOptions,
}

impl<I: Index> Walker<I> {
    /// Checks the options and the weights, and prepares the graph. With weights that takes 12 or 16 bytes an edge.
    pub fn new(graph: &Graph<I>, options: &WalkOptions) -> Result<Self> {
        options.check()?;
        let (adjacency, options) = (graph.adjacency(options.direction)?, options.clone());
        let (offsets, neighbours) = (adjacency.offsets().clone(), adjacency.neighbours().clone());
        if !options.weighted {
            return Ok(Self { offsets, neighbours, tickets: None, options });
        }
        let (edges, weights) =
            (adjacency.multi_pattern().item_pattern()?, graph.checked_weights_by(options.direction)?);
        let open = edges.filter(&expr::map(&weights, |weight| weight.gt(0.0))?)?;
        let shares = relative_to_rows(open.pattern(), &weights.select(open.positions())?)?;
        let tickets = Some(expr::offsets(&shares, |share| tickets(share, shares.len()))?);
        Ok(Self {
            offsets: open.pattern().offsets(),
            neighbours: neighbours.select(open.positions())?,
            tickets,
            options,
        })
    }

    /// The executor that holds the graph and the walks.
    pub fn exec(&self) -> &Exec {
        self.offsets.exec()
    }

    /// A row for each of `seeds`, which must be on the graph's device: the seed, and then the node after each step.
    ///
    /// A node with no edge to follow ends a walk, and the rest of its row is [`Self::ended`]. Each `batch` has draws
    /// of its own.
    pub fn walk(&self, seeds: &(impl Operand<Element = I> + ?Sized), batch: u64) -> Result<Dense<I>> {
        let (exec, seeds, WalkOptions { steps, restart, seed, .. }) = (self.exec(), seeds.to_vector()?, &self.options);
        seeds.ensure_on(exec, "the list of seeds")?;
        seeds.ensure_below(self.offsets.len() - 1, "seed node")?;
        let len = steps.checked_add(1).and_then(|width| width.checked_mul(seeds.len()));
        let len = len.ok_or_else(|| error!(Overflow, "{} walks of {steps} steps are too many nodes", seeds.len()))?;
        let mut nodes = Vector::unwritten(exec, len)?;
        exec.walk(op::Walk {
            offsets: self.offsets.array(),
            columns: self.neighbours.array(),
            tickets: self.tickets.as_ref().map(Vector::array),
            seeds: seeds.array(),
            steps: *steps,
            stream: Purpose::Walks.stream(*seed).branch(batch),
            restart: (restart * u64::MAX as f64) as u64,
            biases: self.options.biases(),
            rows: nodes.array_mut()?,
            host: op::Walk::host::<I::Word>(),
        })?;
        Dense::from_rows(seeds.len(), steps + 1, nodes)
    }

    /// What follows the end of a walk: -1, or the greatest value of an unsigned type.
    pub fn ended(&self) -> I {
        I::from_usize(usize::MAX)
    }
}
