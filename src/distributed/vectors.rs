//! Moving vectors to and from their ranks, and to and from files.

use super::{Distribution, Ranks};
use crate::error::ensure;
use crate::executor::zeroed;
use crate::io::{self, Entry, ReadOptions, Reader};
use crate::{Dense, Float, Operand, Result, Vector};
use std::ops::Range;
use std::path::Path;

/// Rows that rank 0 holds at a time while it writes.
const WRITE_BATCH: usize = 1 << 18;

impl Distribution {
    /// This rank's part of the vector that has `values[i]` at `ids[i]`, and zeros elsewhere.
    ///
    /// A rank may give any ids. Repeats are summed by rank, and then in the order given.
    pub fn assemble<T: Float>(&self, ids: &[usize], values: &[T]) -> Result<Vector<T>> {
        let check = || {
            ensure!(ids.len() == values.len(), Shape, "there are {} values for {} ids", values.len(), ids.len());
            ensure_below(ids, self.total(), "id")?;
            Part::new(self)
        };
        let mut part = self.ranks().agree(check())?;
        part.add(ids.iter().map(|&id| self.renumbered(id)).collect(), values)?;
        part.finish()
    }

    /// The elements of a whole vector with these ids, from each rank's part. A rank may ask for any.
    pub fn fetch<T: Float>(&self, part: &(impl Operand<Element = T> + ?Sized), ids: Range<usize>) -> Result<Vec<T>> {
        let check = || {
            ensure!(part.as_dense().cols() == 1, Shape, "{} columns are not a vector", part.as_dense().cols());
            ensure!(ids.end <= self.total(), OutOfRange, "{ids:?} is not within the {} elements", self.total());
            self.check(part.as_dense(), "the vector")?;
            part.as_dense().to_vec()
        };
        let own = self.ranks().agree(check())?;
        self.fetch_with(ids, |at| own[at])
    }

    fn fetch_with<T: Float>(&self, ids: Range<usize>, element: impl Fn(usize) -> T) -> Result<Vec<T>> {
        let (ids, first) = (Vec::from_iter(ids.map(|id| self.renumbered(id))), self.range().start);
        let (route, order) = self.route(&ids)?;
        let asked = self.ranks().deliver(&route, &in_order(&ids, &order))?;
        let answers = Vec::from_iter(asked.iter().map(|id| element(id - first)));
        let mut elements = vec![T::ZERO; ids.len()];
        self.ranks()
            .deliver(&route.reversed(), &answers)?
            .into_iter()
            .zip(order)
            .for_each(|(value, at)| elements[at] = value);
        Ok(elements)
    }

    /// This rank's part of a [vector in a file](io::read_vector). Only rank 0 opens it.
    pub fn read_vector<T: Float>(&self, path: impl AsRef<Path>) -> Result<Vector<T>> {
        self.read_vector_with(path, &ReadOptions::new())
    }

    /// As [`Self::read_vector`], with other limits.
    pub fn read_vector_with<T: Float>(&self, path: impl AsRef<Path>, options: &ReadOptions) -> Result<Vector<T>> {
        let (array, path) = (self.read_dense_with(&path, options)?, path.as_ref().display());
        ensure!(array.cols() == 1, Shape, "{path}: a {}x{} matrix is not a vector of {0}", self.total(), array.cols());
        Ok(array.into_elements())
    }

    /// This rank's rows of a vector or a [dense matrix in a file](io::read_dense). Only rank 0 opens it.
    pub fn read_dense_with<T: Float>(&self, path: impl AsRef<Path>, options: &ReadOptions) -> Result<Dense<T>> {
        let (ranks, path, total) = (self.ranks(), path.as_ref(), self.total());
        let (file, (rows, cols)) = open(ranks, path, options)?;
        let is_row = rows != total && (rows, cols) == (1, total);
        ensure!(
            rows == total || is_row,
            Shape,
            "{}: a {rows}x{cols} matrix is not a vector of {total}, or several",
            path.display()
        );
        let mut parts =
            ranks.agree((0..if is_row { 1 } else { cols }).map(|_| Part::new(self)).collect::<Result<Vec<_>>>())?;
        stream::<T>(ranks, file, &mut |entries| {
            parts.iter_mut().enumerate().try_for_each(|(number, part)| {
                let own = entries.iter().filter(|entry| is_row || entry.1 == number);
                let (ids, values): (_, Vec<T>) =
                    own.map(|&(row, col, value)| (self.renumbered(if is_row { col } else { row }), value)).unzip();
                part.add(ids, &values)
            })
        })?;
        let (cols, elements) = (parts.len(), Vector::from_iter(parts.into_iter().flat_map(|part| part.values)));
        ranks.agree(Dense::from_columns(self.range().len(), cols, elements).and_then(|array| array.to(ranks.exec())))
    }

    /// Writes a whole vector or dense matrix, from each rank's rows, as one Matrix Market array.
    ///
    /// The file has the bytes that [`io::write_dense`] gives. Rank 0 writes it, a batch at a time.
    pub fn write<T: Float>(&self, path: impl AsRef<Path>, part: &(impl Operand<Element = T> + ?Sized)) -> Result<()> {
        let (ranks, part, total) = (self.ranks(), part.as_dense(), self.total());
        let (own, cols) = (ranks.agree(self.check(part, "the output").and_then(|()| part.to_vec()))?, part.cols());
        ranks.ensure_same(cols, "the number of columns")?;
        // Rank 0 calls for each column's batches by its number, from 1, and ends with 0.
        let fetch = |col: usize, ids| self.fetch_with(ids, |at| own[at * cols + col]);
        let outcome = if ranks.rank() == 0 {
            let outcome = io::write_in_batches(path.as_ref(), (total, cols), WRITE_BATCH, &mut |col, ids| {
                ranks.max(col as u64 + 1)?;
                fetch(col, ids)
            });
            outcome.and(ranks.max(0).map(drop))
        } else {
            while let Some(col) = ranks.max(0)?.checked_sub(1) {
                // Rank 0 gets the same error, and ends the loop.
                let _ = fetch(col as usize, 0..0);
            }
            Ok(())
        };
        ranks.agree(outcome)
    }
}

/// A rank's part of a vector that is being assembled.
struct Part<'a, T> {
    distribution: &'a Distribution,
    values: Vec<T>,
    /// A sum starts from its first term, so that -0 stays -0.
    is_begun: Vec<bool>,
}

impl<'a, T: Float> Part<'a, T> {
    fn new(distribution: &'a Distribution) -> Result<Self> {
        let len = distribution.range().len();
        Ok(Self { distribution, values: zeroed(len)?, is_begun: zeroed(len)? })
    }

    fn add(&mut self, renumbered: Vec<usize>, values: &[T]) -> Result<()> {
        let (ranks, first) = (self.distribution.ranks(), self.distribution.range().start);
        let (route, order) = self.distribution.route(&renumbered)?;
        let ids = ranks.deliver(&route, &in_order(&renumbered, &order))?;
        for (id, value) in ids.into_iter().zip(ranks.deliver(&route, &in_order(values, &order))?) {
            let (sum, is_begun) = (&mut self.values[id - first], &mut self.is_begun[id - first]);
            *sum = if std::mem::replace(is_begun, true) { *sum + value } else { value };
        }
        Ok(())
    }

    fn finish(self) -> Result<Vector<T>> {
        let ranks = self.distribution.ranks();
        ranks.agree(Vector::from(self.values).to(ranks.exec()))
    }
}

pub(super) fn in_order<T: Copy>(items: &[T], order: &[usize]) -> Vec<T> {
    order.iter().map(|&at| items[at]).collect()
}

pub(super) fn ensure_below(ids: &[usize], bound: usize, what: &str) -> Result<()> {
    let fault = ids.iter().position(|&id| id >= bound);
    let Some(at) = fault else { return Ok(()) };
    Err(crate::error::error!(
        OutOfRange,
        "{what} {} at position {at} is out of range: there are {bound}, counted from 0",
        ids[at]
    ))
}

/// The file on rank 0, and its shape on every rank.
pub(super) fn open(ranks: &Ranks, path: &Path, options: &ReadOptions) -> Result<(Option<Reader>, (usize, usize))> {
    let open = || Reader::open_with(path, options).and_then(Reader::within_limits);
    let file = ranks.agree((ranks.rank() == 0).then(open).transpose())?;
    let (rows, cols) = file.as_ref().map_or((0, 0), |file| (file.header().rows(), file.header().cols()));
    Ok((file, (ranks.max(rows as u64)? as usize, ranks.max(cols as u64)? as usize)))
}

/// Calls the collective `visit` for each batch of the file: on rank 0 with its entries, and on the
/// others with none.
pub(super) fn stream<T: Float>(
    ranks: &Ranks,
    file: Option<Reader>,
    visit: &mut dyn FnMut(&[Entry<T>]) -> Result<()>,
) -> Result<()> {
    let Some(file) = file else {
        while ranks.max(0)? == 1 {
            // Rank 0 gets the same error, and ends the loop.
            let _ = visit(&[]);
        }
        return ranks.agree(Ok(()));
    };
    let outcome = file.for_each_batch(&mut |entries| {
        ranks.max(1)?;
        visit(entries)
    });
    ranks.agree(outcome.and(ranks.max(0).map(drop)))
}
