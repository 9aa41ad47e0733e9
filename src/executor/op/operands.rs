//! Arguments and results that several kernels share.

use crate::executor::{Array, Buffer, Memo};
use crate::index::Word;
use crate::{ElementType, Result};
use std::ops::Range;

/// A valid CSR pattern: columns in range, and strictly ascending within each row.
#[derive(Clone, Copy, Debug)]
pub struct PatternRef<'a> {
    pub(crate) cols: usize,
    pub(crate) offsets: Array<'a>,
    pub(crate) columns: Array<'a>,
    pub(crate) memo: &'a Memo,
}

impl<'a> PatternRef<'a> {
    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of columns.
    #[inline]
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The number of entries.
    #[inline]
    pub fn nnz(&self) -> usize {
        self.columns.len()
    }

    /// Where each row starts, and the last ends. On the host the first offset need not be 0:
    /// subtract it from all of them.
    pub fn offsets(&self) -> Array<'a> {
        self.offsets
    }

    /// The column of each entry.
    pub fn column_ids(&self) -> Array<'a> {
        self.columns
    }

    /// `U32` or `U64`.
    pub(crate) fn word(&self) -> ElementType {
        self.offsets.element().unsigned()
    }

    #[inline]
    pub(crate) fn host<W: Word>(&self) -> Result<HostPattern<'a, W>> {
        let offsets = self.offsets.host::<W>()?;
        Ok(HostPattern { cols: self.cols, base: offsets[0].to_usize(), offsets, columns: self.columns.host()? })
    }
}

/// A [`PatternRef`] in host memory.
#[derive(Clone, Copy)]
pub(crate) struct HostPattern<'a, W> {
    pub cols: usize,
    /// The first offset, which a borrowed view may have above 0.
    pub base: usize,
    pub offsets: &'a [W],
    pub columns: &'a [W],
}

impl<W: Word> HostPattern<'_, W> {
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The position of the first entry of `row`; for `rows()`, the number of entries.
    #[inline(always)]
    pub fn start(&self, row: usize) -> usize {
        self.offsets[row].to_usize() - self.base
    }

    /// The positions of the entries of `row`.
    #[inline(always)]
    pub fn row(&self, row: usize) -> Range<usize> {
        self.start(row)..self.start(row + 1)
    }
}

/// The arrays of a new valid pattern, whose offsets start at 0.
#[derive(Debug)]
pub struct NewPattern {
    pub(crate) offsets: Buffer,
    pub(crate) columns: Buffer,
}

impl NewPattern {
    /// Takes arrays of the width of the kernel's input indices.
    pub fn new(offsets: impl Into<Buffer>, columns: impl Into<Buffer>) -> Self {
        Self { offsets: offsets.into(), columns: columns.into() }
    }
}

/// A new pattern, and for each of its entries the position it had in the old one.
#[derive(Debug)]
pub struct MovedPattern {
    pub(crate) structure: NewPattern,
    pub(crate) positions: Buffer,
}

impl MovedPattern {
    /// Takes positions of the width of the pattern's indices.
    pub fn new(structure: NewPattern, positions: impl Into<Buffer>) -> Self {
        Self { structure, positions: positions.into() }
    }
}
