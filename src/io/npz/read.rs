//! SciPy's CSR, CSC and COO matrices.

use super::archive::Archive;
use crate::error::{ensure, error};
use crate::index::ensure_fits;
use crate::io::assemble::{Assembler, zeros};
use crate::io::number::Stored;
use crate::io::{Header, Symmetry};
use crate::{Csr, Index, Number, Result};
use rayon::prelude::*;
use std::fs::File;
use std::io::BufReader;

#[derive(Clone, Copy)]
pub(super) enum Layout {
    Rows,
    Columns,
    Coordinates,
}

/// An archive whose small arrays have been read. A one-dimensional array counts as one row.
pub(in crate::io) struct Source {
    pub header: Header,
    pub(super) layout: Layout,
    pub(super) dimensions: u64,
    pub(super) archive: Archive,
}

impl Source {
    pub fn new(file: BufReader<File>) -> Result<Self> {
        let mut archive = Archive::new(file)?;
        let layout = match archive.word("format")?.as_str() {
            "csr" => Layout::Rows,
            "csc" => Layout::Columns,
            "coo" => Layout::Coordinates,
            other => return Err(error!(Unsupported, "cannot read SciPy's {other:?} format; save `tocsr()` instead")),
        };
        let dimensions = archive.describe("shape")?.1;
        ensure!(matches!(dimensions, 1 | 2), Unsupported, "an array of {dimensions} dimensions is not a matrix");
        let shape: Vec<usize> = archive.list("shape", dimensions, below(usize::LIMIT))?;
        let (rows, cols) = if dimensions == 1 { (1, shape[0]) } else { (shape[0], shape[1]) };
        let (field, entries) = archive.describe("data")?;
        let header = Header { rows, cols, entries, field, symmetry: Symmetry::General, dense: false };
        Ok(Self { header, layout, dimensions, archive })
    }

    pub fn read<T: Stored, I: Index>(mut self) -> Result<Csr<T, I>> {
        if !self.archive.is_boolean("data")? {
            return self.summed();
        }
        // True and true make true, whatever the type that is asked for.
        let (flags, one) = (self.summed::<bool, I>()?, T::nearest(Number::Integer(1))?);
        let mut values = zeros::<T>(flags.nnz())?;
        values
            .iter_mut()
            .zip(flags.values().as_slice()?)
            .filter(|(_, flag)| **flag)
            .for_each(|(value, _)| *value = one);
        Csr::from_pattern(flags.pattern(), values)
    }

    fn summed<T: Stored, I: Index>(mut self) -> Result<Csr<T, I>> {
        const PIECE: usize = 1 << 16;
        let Header { rows, cols, entries, .. } = self.header;
        let assembler = Assembler::new::<I>(rows, cols)?;
        ensure_fits::<I>(entries, "entries")?;
        let mut values = self.archive.list("data", entries, T::nearest)?;
        let (row_ids, column_ids) = match self.layout {
            Layout::Coordinates => self.coordinates::<I>()?,
            Layout::Columns => {
                let (offsets, row_ids) = self.compressed(cols, rows)?;
                (row_ids, expand(&offsets)?)
            }
            Layout::Rows => {
                let (offsets, columns) = self.compressed::<I>(rows, cols)?;
                let ascends = |ends: &[I]| columns[ends[0].to_usize()..ends[1].to_usize()].is_sorted_by(|a, b| a < b);
                if offsets.par_windows(2).all(ascends) {
                    values.truncate(columns.len());
                    return Csr::new(rows, cols, offsets, columns, values);
                }
                (expand(&offsets)?, columns)
            }
        };
        let pieces = (row_ids.par_chunks(PIECE), column_ids.par_chunks(PIECE), values.par_chunks(PIECE))
            .into_par_iter()
            .map(|(rows, columns, values)| {
                assembler.piece(&Vec::from_iter((0..rows.len()).map(|at| (rows[at], columns[at], values[at]))))
            })
            .collect::<Result<_>>()?;
        drop((row_ids, column_ids, values));
        assembler.finish(pieces)
    }

    /// The offsets of `outer` rows or columns, and the ids below `inner` that they cover.
    fn compressed<I: Index>(&mut self, outer: usize, inner: usize) -> Result<(Vec<I>, Vec<I>)> {
        let entries = self.header.entries;
        let offsets: Vec<I> = self.archive.list("indptr", outer as u64 + 1, below(entries as usize + 1))?;
        ensure!(offsets[0].to_usize() == 0 && offsets.is_sorted(), Parse, "array \"indptr\" must ascend from 0");
        let mut ids = self.archive.list("indices", entries, below(inner))?;
        // SciPy allows spare space after the last entry.
        ids.truncate(offsets[outer].to_usize());
        Ok((offsets, ids))
    }

    fn coordinates<I: Index>(&mut self) -> Result<(Vec<I>, Vec<I>)> {
        let Header { rows, cols, entries, .. } = self.header;
        let archive = &mut self.archive;
        if !archive.has("coords") {
            return Ok((archive.list("row", entries, below(rows))?, archive.list("col", entries, below(cols))?));
        }
        ensure!(self.dimensions == 1, Parse, "a matrix in the coo format needs the arrays \"row\" and \"col\"");
        let columns: Vec<I> = archive.list("coords", entries, below(cols))?;
        Ok((zeros(columns.len())?, columns))
    }
}

pub(super) fn below<I: Index>(bound: usize) -> impl Fn(Number) -> Result<I> {
    move |number| match number {
        Number::Integer(id) if usize::try_from(id).is_ok_and(|id| id < bound) => Ok(I::from_usize(id as usize)),
        Number::Integer(id) => Err(error!(Parse, "{id} is out of range: it must be at least 0 and below {bound}")),
        _ => Err(error!(Parse, "expected an integer below {bound}")),
    }
}

/// The row or column of each entry.
fn expand<I: Index>(offsets: &[I]) -> Result<Vec<I>> {
    let mut ids = zeros(offsets[offsets.len() - 1].to_usize())?;
    for (id, ends) in offsets.windows(2).enumerate() {
        ids[ends[0].to_usize()..ends[1].to_usize()].fill(I::from_usize(id));
    }
    Ok(ids)
}
