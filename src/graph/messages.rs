//! Message passing, forward and backward.

mod aggregate;

pub use aggregate::{Aggregate, Aggregation};

use crate::error::ensure;
use crate::expr::{self, by_row};
use crate::{Dense, DenseView, Element, Float, Index, MultiPattern, Operand, Ordered, Pattern, Result, Vector};

/// The type of a message: `f32` or `f64`.
pub trait Feature: Float + Ordered + num_traits::Float {}

impl<T: Float + Ordered + num_traits::Float> Feature for T {}

/// The edges along which *nodes*, the rows of a block or an adjacency, hear from their *neighbours*, its columns.
///
/// Data of edges are vectors in the order of its items, so parallel edges and repeated draws each have their own.
/// Each operation has a gradient, which takes that of a loss by its result and gives that by its inputs.
///
/// ```
/// use sparsile::Dense;
/// use sparsile::graph::{Aggregation, Direction, Graph, Messages};
///
/// let graph = Graph::new(3, vec![1, 2], vec![0, 0])?;
/// let messages = Messages::new(graph.adjacency(Direction::In)?.multi_pattern())?;
/// let x = Dense::from_rows(3, 1, vec![0.0, 2.0, 4.0])?;
///
/// let attention = messages.softmax(&messages.dot(&x, &x)?)?;
/// let heard = messages.aggregate(Aggregation::Sum, &x, Some(&attention))?;
/// assert_eq!(heard.values().to_vec()?, [3.0, 0.0, 0.0]);
///
/// let by_result = Dense::from_rows(3, 1, vec![1.0; 3])?;
/// let by_scores = messages.softmax_gradient(&attention, &heard.weight_gradient(&x, &by_result)?)?;
/// assert_eq!(by_scores.to_vec()?, [-0.5, 0.5]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Messages<I: Index = i32> {
    edges: MultiPattern<I>,
    /// The same rows, with an entry for each edge.
    rows: Pattern<I>,
}

impl<I: Index> Messages<I> {
    /// Takes the `multi_pattern()` of a block or an adjacency, or any pattern by `into()`, and shares its memory.
    pub fn new(edges: &MultiPattern<I>) -> Result<Self> {
        let rows = if edges.groups().is_some() { edges.item_pattern()? } else { edges.pattern().clone() };
        Ok(Self { edges: edges.clone(), rows })
    }

    /// For each edge, the dot product of its node's row of `of_nodes` and its neighbour's of `of_neighbours`.
    pub fn dot<T: Feature>(
        &self,
        of_nodes: &(impl Operand<Element = T> + ?Sized),
        of_neighbours: &(impl Operand<Element = T> + ?Sized),
    ) -> Result<Vector<T>> {
        let (of_nodes, of_neighbours) = (of_nodes.as_dense(), of_neighbours.as_dense());
        self.ensure_ends(of_nodes, of_neighbours)?;
        self.edges.spread(self.edges.pattern().sddmm(&of_nodes, &of_neighbours.t())?.values())
    }

    /// The gradients by the two inputs of [`Self::dot`].
    pub fn dot_gradients<T: Feature>(
        &self,
        of_nodes: &(impl Operand<Element = T> + ?Sized),
        of_neighbours: &(impl Operand<Element = T> + ?Sized),
        by_result: &Vector<T>,
    ) -> Result<(Dense<T>, Dense<T>)> {
        let (of_nodes, of_neighbours) = (of_nodes.as_dense(), of_neighbours.as_dense());
        self.ensure_ends(of_nodes, of_neighbours)?;
        let matrix = self.edges.sum(self.of_edges(by_result, "gradients")?)?;
        Ok((matrix.mul(&of_neighbours)?, matrix.t().mul(&of_nodes)?))
    }

    /// The softmax of the `scores` of each node's edges. A score of minus infinity gives 0, even if all do.
    pub fn softmax<T: Feature>(&self, scores: &Vector<T>) -> Result<Vector<T>> {
        let scores = self.of_edges(scores, "scores")?;
        let (greatest, _) = expr::row_max((&self.rows, scores), |(_, score)| score)?;
        let mut weights = expr::map((&self.rows, scores, by_row(&greatest)), |(_, score, greatest)| {
            score.eq(T::neg_infinity()).select(T::ZERO, (score - greatest).exp())
        })?;
        let sums = expr::row_sums((&self.rows, &weights), |(_, weight)| weight)?;
        // The greatest score alone gives 1.
        expr::update(&mut weights, (&self.rows, by_row(&sums)), |weight, (_, sum)| weight / sum.max(T::ONE))?;
        Ok(weights)
    }

    /// The gradient by the scores, given the `result` of [`Self::softmax`].
    pub fn softmax_gradient<T: Feature>(&self, result: &Vector<T>, by_result: &Vector<T>) -> Result<Vector<T>> {
        let inputs = (&self.rows, self.of_edges(result, "weights")?, self.of_edges(by_result, "gradients")?);
        let means = expr::row_sums(inputs, |(_, weight, gradient)| weight * gradient)?;
        expr::map((inputs, by_row(&means)), |((_, weight, gradient), mean)| weight * (gradient - mean))
    }

    fn of_edges<'a, T: Element>(&self, data: &'a Vector<T>, what: &str) -> Result<&'a Vector<T>> {
        ensure!(
            data.len() == self.edges.len(),
            Shape,
            "there are {} {what} for {} edges",
            data.len(),
            self.edges.len()
        );
        data.ensure_on(self.edges.exec(), &format!("the list of {what}")).map(|()| data)
    }

    fn ensure_ends<T: Element>(&self, of_nodes: DenseView<'_, T>, of_neighbours: DenseView<'_, T>) -> Result<()> {
        ensure_shape(of_nodes, (self.edges.rows(), of_nodes.cols()), "the nodes' features")?;
        ensure_shape(of_neighbours, (self.edges.cols(), of_nodes.cols()), "the neighbours' features")
    }
}

fn ensure_shape<T: Element>(data: DenseView<'_, T>, (rows, cols): (usize, usize), what: &str) -> Result<()> {
    ensure!(
        (data.rows(), data.cols()) == (rows, cols),
        Shape,
        "{what} must be {rows}x{cols}, not {}x{}",
        data.rows(),
        data.cols()
    );
    Ok(())
}
