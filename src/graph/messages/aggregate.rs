//! What each node makes of its neighbours' messages.

use super::{Feature, Messages, ensure_shape};
use crate::executor::op;
use crate::expr::{self, by_row, table};
use crate::vector::sums_at;
use crate::{Csr, Dense, DenseView, Index, Operand, Result, Vector};

/// How a node combines its messages, feature by feature. With none it gets zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Aggregation {
    /// Their sum.
    Sum,
    /// Their sum over their number.
    Mean,
    /// The greatest: the first NaN, or else the first that no other beats.
    ///
    /// It gets the whole gradient. On a GPU one thread finds each, so a node of very high degree is slow.
    Max,
}

/// The result of [`Messages::aggregate`], with what its gradients need.
#[derive(Clone, Debug)]
pub struct Aggregate<T: Feature, I: Index = i32> {
    messages: Messages<I>,
    values: Dense<T>,
    origin: Origin<T, I>,
}

#[derive(Clone, Debug)]
enum Origin<T: Feature, I: Index> {
    Product { matrix: Box<Csr<T, I>>, is_mean: bool },
    Winners { winners: Dense<I>, weights: Option<Vector<T>> },
}

impl<I: Index> Messages<I> {
    /// Each edge carries its neighbour's row of `features`, times its weight if there are `weights`, and each node
    /// combines what its edges carry.
    pub fn aggregate<T: Feature>(
        &self,
        how: Aggregation,
        features: &(impl Operand<Element = T> + ?Sized),
        weights: Option<&Vector<T>>,
    ) -> Result<Aggregate<T, I>> {
        let (features, edges) = (features.as_dense(), &self.edges);
        ensure_shape(features, (edges.cols(), features.cols()), "the neighbours' features")?;
        let matrix = match (how, weights.map(|weights| self.of_edges(weights, "weights")).transpose()?) {
            (Aggregation::Max, weights) => return self.greatest(features, weights),
            (Aggregation::Sum, None) => edges.sum(&Vector::filled(edges.exec(), edges.len(), T::ONE)?)?,
            (Aggregation::Sum, Some(weights)) => edges.sum(weights)?,
            (Aggregation::Mean, None) => edges.mean()?,
            (Aggregation::Mean, Some(weights)) => edges.sum(&self.over_degrees(weights)?)?,
        };
        let (values, is_mean) = (matrix.mul(&features)?, how == Aggregation::Mean);
        Ok(Aggregate { messages: self.clone(), values, origin: Origin::Product { matrix: matrix.into(), is_mean } })
    }

    fn over_degrees<T: Feature>(&self, of_edges: &Vector<T>) -> Result<Vector<T>> {
        let (offsets, rows) = (self.edges.offsets().view(), self.edges.rows());
        let (starts, ends) = (offsets.slice(0..rows)?, offsets.slice(1..rows + 1)?);
        expr::map((&self.rows, of_edges, by_row(&starts), by_row(&ends)), |(_, value, start, end)| {
            value / end.convert::<u64>().wrapping_sub(start.convert::<u64>()).convert::<T>()
        })
    }

    fn greatest<T: Feature>(&self, features: DenseView<'_, T>, weights: Option<&Vector<T>>) -> Result<Aggregate<T, I>> {
        let (exec, rows, width) = (self.edges.exec(), self.edges.rows(), features.cols());
        exec.ensure_reaches(features.strided.span(), "the features")?;
        let copy = features.strided.as_array().is_none().then(|| features.to_dense()).transpose()?;
        let (mut values, mut winners) = (
            Dense::unwritten(exec, rows, width)?.into_elements(),
            Dense::unwritten(exec, rows, width)?.into_elements(),
        );
        if !values.is_empty() {
            exec.row_max(op::RowMax {
                offsets: self.edges.offsets().array(),
                columns: self.edges.column_ids().array(),
                weights: weights.map(Vector::array),
                x: copy.as_ref().map_or(features.strided.span(), |copy| copy.elements().array()),
                width,
                values: values.array_mut()?,
                winners: winners.array_mut()?,
                host: op::RowMax::host::<T, I::Word>(),
            })?;
        }
        let origin = Origin::Winners { winners: Dense::from_rows(rows, width, winners)?, weights: weights.cloned() };
        Ok(Aggregate { messages: self.clone(), values: Dense::from_rows(rows, width, values)?, origin })
    }
}

impl<T: Feature, I: Index> Aggregate<T, I> {
    /// A row for each node.
    pub fn values(&self) -> &Dense<T> {
        &self.values
    }

    /// For [`Aggregation::Max`], the edge that each value came along, by its place among the edges. For a node with
    /// none it is -1, or the greatest value of an unsigned type.
    pub fn winners(&self) -> Option<&Dense<I>> {
        if let Origin::Winners { winners, .. } = &self.origin { Some(winners) } else { None }
    }

    /// The gradient by the features.
    pub fn feature_gradient(&self, by_result: &(impl Operand<Element = T> + ?Sized)) -> Result<Dense<T>> {
        let (by_result, edges, width) =
            (self.like_values(by_result.as_dense())?, &self.messages.edges, self.values.cols());
        let (winners, weights) = match &self.origin {
            Origin::Product { matrix, .. } => return matrix.t().mul(&by_result),
            Origin::Winners { winners, weights } => (winners, weights),
        };
        let terms = match weights {
            Some(weights) => expr::map((winners, &by_result, table(weights)), |(edge, by, weights)| {
                by * weights.get_or(edge, T::ZERO)
            })?,
            None => by_result.to_dense()?,
        };
        let len = edges.cols() * width;
        Dense::from_rows(edges.cols(), width, sums_below(len, self.sources(winners)?, &terms)?)
    }

    /// The gradient by the weights, given the same `features` again. If there were none, it is that by weights of 1.
    pub fn weight_gradient(
        &self,
        features: &(impl Operand<Element = T> + ?Sized),
        by_result: &(impl Operand<Element = T> + ?Sized),
    ) -> Result<Vector<T>> {
        let (features, by_result, messages) =
            (features.as_dense(), self.like_values(by_result.as_dense())?, &self.messages);
        let winners = match &self.origin {
            Origin::Product { is_mean: false, .. } => return messages.dot(&by_result, &features),
            Origin::Product { is_mean: true, .. } => {
                return messages.over_degrees(&messages.dot(&by_result, &features)?);
            }
            Origin::Winners { winners, .. } => winners,
        };
        messages.ensure_ends(by_result, features)?;
        let inputs = (&self.sources(winners)?, &by_result, &features.to_dense()?.into_elements());
        let terms =
            expr::map((inputs.0, inputs.1, table(inputs.2)), |(at, by, features)| by * features.get_or(at, T::ZERO))?;
        let len = messages.edges.len();
        sums_below(len, expr::map(winners, |edge| edge.convert::<u64>().min(len as u64))?, &terms)
    }

    fn like_values<'a>(&self, by_result: DenseView<'a, T>) -> Result<DenseView<'a, T>> {
        ensure_shape(by_result, (self.values.rows(), self.values.cols()), "the gradient by the result")
            .map(|()| by_result)
    }

    /// Which feature each value came from, counted row after row, or else their number.
    fn sources(&self, winners: &Dense<I>) -> Result<Dense<u64>> {
        let (edges, width) = (&self.messages.edges, winners.cols() as u64);
        expr::map((winners, expr::column(), table(edges.column_ids())), |(edge, column, neighbours)| {
            let neighbour = neighbours.get_or(edge, I::from_usize(edges.cols())).convert::<u64>();
            neighbour.wrapping_mul(width).wrapping_add(column.convert::<u64>()).min(edges.cols() as u64 * width)
        })
    }
}

/// The sum of the `terms` at each of `len` places. Those at the place `len` are dropped. Both are stored by rows.
fn sums_below<T: Feature>(len: usize, places: Dense<u64>, terms: &Dense<T>) -> Result<Vector<T>> {
    let sums = sums_at(len + 1, places.into_elements(), terms.elements())?;
    sums.view().slice(0..len)?.to_vector()
}
