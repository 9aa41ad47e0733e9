//! Reading single elements, rows and entries.

use super::view::Storage;
use super::{Csc, Csr, CsrView, Dense, DenseView, Pattern, Triplets};
use crate::error::ensure;
use crate::{Element, Index, Result, Value};
use std::ops::Range;

/// One row of a sparse matrix on the host.
///
/// ```
/// let a: sparsile::Csr<f64> = sparsile::Csr::new(2, 3, vec![0, 2, 3], vec![0, 2, 1], vec![1.0, 2.0, 3.0])?;
/// assert_eq!(a.row(0)?.column_ids(), [0, 2]);
/// assert_eq!(Vec::from_iter(a.row_iter()?.map(|row| row.len())), [2, 1]);
/// assert_eq!(a.entries()?.last(), Some((1, 1, 3.0)));
/// assert_eq!((a.get(0, 2)?, a.get(0, 1)?), (Some(2.0), None));
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Row<'a, T, I = i32> {
    columns: &'a [I],
    values: &'a [T],
}

impl<'a, T: Value, I: Index> Row<'a, T, I> {
    /// The number of stored entries.
    pub fn len(&self) -> usize {
        self.columns.len()
    }

    /// Whether nothing is stored.
    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// The column of each entry, ascending.
    pub fn column_ids(&self) -> &'a [I] {
        self.columns
    }

    /// The value of each entry.
    pub fn values(&self) -> &'a [T] {
        self.values
    }

    /// The column and the value of each entry.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (usize, T)> + ExactSizeIterator + Clone + use<'a, T, I> {
        self.columns.iter().zip(self.values).map(|(column, &value)| (column.to_usize(), value))
    }
}

fn ensure_inside((row, col): (usize, usize), (rows, cols): (usize, usize)) -> Result<()> {
    ensure!(row < rows && col < cols, OutOfRange, "({row}, {col}) is outside a {rows}x{cols} matrix");
    Ok(())
}

impl<I: Index> Pattern<I> {
    /// The positions of the entries of `row`.
    fn entries_of(&self, row: usize) -> Result<Range<usize>> {
        ensure!(row < self.rows(), OutOfRange, "row {row} is outside a {}x{} matrix", self.rows(), self.cols());
        let offsets = self.as_slices()?.0;
        Ok(offsets[row].to_usize()..offsets[row + 1].to_usize())
    }

    /// The columns of one row, if the pattern is on the host.
    pub fn row(&self, row: usize) -> Result<&[I]> {
        Ok(&self.as_slices()?.1[self.entries_of(row)?])
    }

    /// The columns of each row, if the pattern is on the host.
    pub fn row_iter(&self) -> Result<impl DoubleEndedIterator<Item = &[I]> + ExactSizeIterator + Clone> {
        let (offsets, columns) = self.as_slices()?;
        Ok(offsets.windows(2).map(|ends| &columns[ends[0].to_usize()..ends[1].to_usize()]))
    }

    /// The row and column of each entry, row after row, if the pattern is on the host.
    pub fn entries(&self) -> Result<impl DoubleEndedIterator<Item = (usize, usize)> + Clone> {
        let rows = self.row_iter()?.enumerate();
        Ok(rows.flat_map(|(row, columns)| columns.iter().map(move |column| (row, column.to_usize()))))
    }
}

impl<T: Value, I: Index> Csr<T, I> {
    /// The value at (`row`, `col`) for writing, if it is stored and the matrix is on the host.
    pub fn get_mut(&mut self, row: usize, col: usize) -> Result<Option<&mut T>> {
        ensure_inside((row, col), (self.rows(), self.cols()))?;
        let (entries, found) =
            (self.pattern().entries_of(row)?, self.pattern().row(row)?.binary_search(&I::from_usize(col)));
        let values = &mut self.values_mut()?.into_slice()?[entries];
        Ok(found.ok().map(|at| &mut values[at]))
    }

    /// One row, if the matrix is on the host.
    pub fn row(&self, row: usize) -> Result<Row<'_, T, I>> {
        let (columns, values) = (self.pattern().as_slices()?.1, self.values().as_slice()?);
        let entries = self.pattern().entries_of(row)?;
        Ok(Row { columns: &columns[entries.clone()], values: &values[entries] })
    }

    /// Each row, if the matrix is on the host.
    pub fn row_iter(&self) -> Result<impl DoubleEndedIterator<Item = Row<'_, T, I>> + ExactSizeIterator + Clone> {
        Ok(rows(self.pattern().as_slices()?, self.values().as_slice()?))
    }

    /// The row, column and value of each entry, row after row, if the matrix is on the host.
    pub fn entries(&self) -> Result<impl DoubleEndedIterator<Item = (usize, usize, T)> + Clone> {
        Ok(entries(self.row_iter()?))
    }

    /// As [`Self::entries`], with the values for writing.
    pub fn entries_mut(&mut self) -> Result<impl Iterator<Item = (usize, usize, &mut T)>> {
        let (pattern, values) = self.parts_mut()?;
        Ok(pattern.entries()?.zip(values.host()?).map(|((row, col), value)| (row, col, value)))
    }
}

/// The offsets may start above 0.
fn rows<'a, T, I: Index>(
    (offsets, columns): (&'a [I], &'a [I]),
    values: &'a [T],
) -> impl DoubleEndedIterator<Item = Row<'a, T, I>> + ExactSizeIterator + Clone {
    let base = offsets[0].to_usize();
    offsets.windows(2).map(move |ends| {
        let entries = ends[0].to_usize() - base..ends[1].to_usize() - base;
        Row { columns: &columns[entries.clone()], values: &values[entries] }
    })
}

fn entries<'a, T: Value, I: Index>(
    rows: impl DoubleEndedIterator<Item = Row<'a, T, I>> + ExactSizeIterator + Clone,
) -> impl DoubleEndedIterator<Item = (usize, usize, T)> + Clone {
    rows.enumerate().flat_map(|(number, row)| row.iter().map(move |(col, value)| (number, col, value)))
}

impl<T: Value, I: Index> CsrView<'_, T, I> {
    /// The row, column and value of each entry, if the matrix is on the host. They come as they
    /// are stored: for a transposed view, column after column.
    pub fn entries(&self) -> Result<impl DoubleEndedIterator<Item = (usize, usize, T)> + Clone> {
        let Storage { pattern, values, transposed, conjugated } = self.storage();
        Ok(entries(rows(pattern.as_slices()?, values.host()?)).map(move |(row, col, value): (_, _, T)| {
            let value = if conjugated { value.conjugate() } else { value };
            if transposed { (col, row, value) } else { (row, col, value) }
        }))
    }
}

impl<T: Value, I: Index> Csc<T, I> {
    /// The row, column and value of each entry, column after column, if the matrix is on the host.
    /// For whole columns, take the rows of [`Self::as_transpose`].
    pub fn entries(&self) -> Result<impl DoubleEndedIterator<Item = (usize, usize, T)> + Clone> {
        Ok(self.as_transpose().entries()?.map(|(col, row, value)| (row, col, value)))
    }
}

impl<T: Value, I: Index> Triplets<T, I> {
    /// The row, column and value of each triplet, in order, if the list is on the host.
    pub fn entries(&self) -> Result<impl DoubleEndedIterator<Item = (usize, usize, T)> + ExactSizeIterator + Clone> {
        let places = self.row_ids().as_slice()?.iter().zip(self.column_ids().as_slice()?);
        Ok(places.zip(self.values().as_slice()?).map(|((row, col), &value)| (row.to_usize(), col.to_usize(), value)))
    }
}

impl<T: Element> DenseView<'_, T> {
    /// The element at (`row`, `col`). Waits for a device.
    pub fn get(&self, row: usize, col: usize) -> Result<T> {
        ensure_inside((row, col), (self.rows(), self.cols()))?;
        self.strided.block(row..row + 1, col..col + 1)?.span().read(0)
    }
}

impl<T: Element> Dense<T> {
    /// The element at (`row`, `col`). Waits for a device.
    pub fn get(&self, row: usize, col: usize) -> Result<T> {
        self.view().get(row, col)
    }
}
