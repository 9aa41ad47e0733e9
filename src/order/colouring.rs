//! Splitting the rows of a matrix into sets that do not read each other.

use crate::error::ensure;
use crate::executor::zeroed;
use crate::{Exec, Index, Pattern, Permutation, Result, Vector};

/// A colour for each row of a square matrix, such that no entry joins two rows of one colour.
///
/// In the order of the colours, a triangular solve has no more levels than there are colours.
///
/// ```
/// let chain: sparsile::Pattern = sparsile::Pattern::new(3, 3, [0, 1, 3, 4], [1, 0, 2, 1])?;
/// let colouring = sparsile::order::Colouring::new(&chain)?;
/// assert_eq!((colouring.count(), colouring.permutation().ids().to_vec()?), (2, vec![0, 2, 1]));
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Colouring<I: Index = i32> {
    count: usize,
    colours: Vector<I>,
    permutation: Permutation<I>,
}

impl<I: Index> Colouring<I> {
    /// Gives each row in turn the first colour that none of its neighbours has. That is done on the host; the
    /// results are on the pattern's executor.
    pub fn new(pattern: &Pattern<I>) -> Result<Self> {
        let (exec, size) = (pattern.exec(), pattern.rows());
        ensure!(size == pattern.cols(), Shape, "a {size}x{} matrix is not square", pattern.cols());
        let earlier = pattern.lower(-1)?.pattern().add(pattern.upper(1)?.pattern().t())?.to(&Exec::default())?;
        // For each colour, the last row that had a neighbour of it, and how many rows have it.
        let (mut colours, mut barred, mut counts) = (zeroed::<I>(size)?, Vec::new(), Vec::new());
        for (row, neighbours) in earlier.row_iter()?.enumerate() {
            neighbours.iter().for_each(|other| barred[colours[other.to_usize()].to_usize()] = row);
            let colour = barred.iter().position(|&last| last != row).unwrap_or(barred.len());
            if colour == barred.len() {
                barred.push(row);
                counts.push(0);
            }
            (colours[row], counts[colour]) = (I::from_usize(colour), counts[colour] + 1);
        }
        counts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut ids = zeroed::<I>(size)?;
        for (row, colour) in colours.iter().enumerate() {
            ids[counts[colour.to_usize()]] = I::from_usize(row);
            counts[colour.to_usize()] += 1;
        }
        let permutation = Permutation::new(Vector::from(ids).to(exec)?)?;
        Ok(Self { count: counts.len(), colours: Vector::from(colours).to(exec)?, permutation })
    }

    /// The number of colours.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The colour of each row, from 0.
    pub fn colours(&self) -> &Vector<I> {
        &self.colours
    }

    /// The rows colour by colour, and otherwise in their order.
    pub fn permutation(&self) -> &Permutation<I> {
        &self.permutation
    }
}
