//! The entries of a Matrix Market file.

use super::banner::read_header;
use crate::error::{ensure, error};
use crate::io::assemble::{Assembler, reserve, zeros};
use crate::io::number::{Stored, leading_digits, scan_value};
use crate::io::text::{Cursor, Text};
use crate::io::{Field, Header, Symmetry};
use crate::{Csr, Index, Result};

/// Few lines with a value are shorter, so few lists have to grow.
const USUAL_LINE: usize = 16;

/// A row, a column and a value.
type Listed<T, I> = (I, I, T);

/// A file that has been read up to its first entry.
pub(in crate::io) struct Source {
    pub header: Header,
    is_vector: bool,
    text: Text,
}

impl Source {
    pub fn new(mut text: Text) -> Result<Self> {
        let (header, is_vector) = read_header(&mut text)?;
        Ok(Self { header, is_vector, text })
    }

    /// A column of `len` values that have no banner above them.
    pub fn column(len: usize, field: Field, text: Text) -> Self {
        let header =
            Header { rows: len, cols: 1, entries: len as u64, field, symmetry: Symmetry::General, dense: true };
        Self { header, is_vector: true, text }
    }

    /// The matrix of a coordinate file.
    pub fn coordinate<T: Stored, I: Index>(self) -> Result<Csr<T, I>> {
        let Self { header, is_vector, text } = self;
        let assembler = Assembler::new::<I>(header.rows, header.cols)?;
        let pieces =
            text.parse_blocks(header.entries, &|lines| assembler.piece(&entries::<T, I>(lines, header, is_vector)?))?;
        assembler.finish(pieces)
    }

    /// Every element of an array file, row after row.
    pub fn array<T: Stored>(self) -> Result<Vec<T>> {
        let header @ Header { rows, cols, entries, field, symmetry, .. } = self.header;
        let blocks = self.text.parse_blocks(entries, &|lines| values::<T>(lines, field))?;
        let mut elements = zeros(rows * cols)?;
        for (value, (row, col)) in blocks.into_iter().flatten().zip(listed_positions(header)) {
            elements[row * cols + col] = value;
            if symmetry != Symmetry::General && row != col {
                elements[col * cols + row] = mirror(symmetry, value)?;
            }
        }
        Ok(elements)
    }

    /// Gives `visit` the entries of each block. In an array file, every position has one.
    #[cfg(feature = "mpi")]
    pub fn for_each_batch<T: Stored>(self, visit: &mut dyn FnMut(&[crate::io::Entry<T>]) -> Result<()>) -> Result<()> {
        let Self { header, is_vector, text } = self;
        if !header.dense {
            let parse = |lines: &mut Cursor<'_>| entries(lines, header, is_vector);
            return text.visit_blocks(header.entries, &parse, &mut |entries| visit(&entries));
        }
        let (mut positions, symmetry) = (listed_positions(header), header.symmetry);
        text.visit_blocks(header.entries, &|lines| values::<T>(lines, header.field), &mut |values| {
            let mut entries = Vec::new();
            for (value, (row, col)) in values.into_iter().zip(&mut positions) {
                entries.push((row, col, value));
                if symmetry != Symmetry::General && row != col {
                    entries.push((col, row, mirror(symmetry, value)?));
                }
            }
            visit(&entries)
        })?;
        let unlisted = if symmetry == Symmetry::SkewSymmetric { header.rows } else { 0 };
        visit(&Vec::from_iter((0..unlisted).map(|at| (at, at, T::default()))))
    }
}

/// The entries in a block of a coordinate file, with symmetry expanded.
fn entries<T: Stored, I: Index>(lines: &mut Cursor<'_>, header: Header, is_vector: bool) -> Result<Vec<Listed<T, I>>> {
    let (mut entries, symmetry) = (Vec::new(), header.symmetry);
    reserve(&mut entries, lines.remaining() / USUAL_LINE)?;
    while lines.next_record() {
        let plain = if is_vector { None } else { lines.scan_line(|text| plain_entry(text, &header)) };
        let (row, col, value) = match plain {
            Some(entry) => entry,
            None => any_entry(lines, &header, is_vector)?,
        };
        reserve(&mut entries, 2)?;
        entries.push((row, col, value));
        if symmetry == Symmetry::General {
            continue;
        }
        if row != col {
            entries.push((col, row, mirror(symmetry, value)?));
        } else if symmetry == Symmetry::SkewSymmetric {
            ensure!(value == T::default(), Parse, "the diagonal of a skew-symmetric matrix must be zero");
        }
    }
    Ok(entries)
}

/// An entry as nearly all programs write it: with single spaces, and ids of up to eight digits.
#[inline(always)]
fn plain_entry<'a, T: Stored, I: Index>(text: &'a [u8], header: &Header) -> Option<(Listed<T, I>, &'a [u8])> {
    // With a known length, the ids need no more checks of it.
    let ids: &[u8; 17] = text.first_chunk()?;
    let (row, space) = leading_digits(*ids.first_chunk()?)?;
    let (col, len) = leading_digits(*ids[space + 1..].first_chunk()?)?;
    let (row, col) = ((row as usize).wrapping_sub(1), (col as usize).wrapping_sub(1));
    if ids[space] != b' ' || row >= header.rows || col >= header.cols {
        return None;
    }
    let (value, rest) = scan_value(header.field, &text[space + 1 + len..])?;
    Some(((I::from_usize(row), I::from_usize(col), value), rest))
}

/// An entry in any spelling, or what is wrong with it.
#[inline(never)]
fn any_entry<T: Stored, I: Index>(line: &mut Cursor<'_>, header: &Header, is_vector: bool) -> Result<Listed<T, I>> {
    let row = position(line, "a row", header.rows)?;
    let col = if is_vector { I::from_usize(0) } else { position(line, "a column", header.cols)? };
    let value = line.value(header.field)?;
    line.end_record(last_word(header.field))?;
    Ok((row, col, value))
}

/// The values in a block of an array file.
fn values<T: Stored>(lines: &mut Cursor<'_>, field: Field) -> Result<Vec<T>> {
    let mut values = Vec::new();
    while lines.next_record() {
        reserve(&mut values, 1)?;
        values.push(lines.value::<T>(field)?);
        lines.end_record(last_word(field))?;
    }
    Ok(values)
}

/// The row and the column of each value of an array file.
fn listed_positions(Header { rows, cols, symmetry, .. }: Header) -> impl Iterator<Item = (usize, usize)> {
    (0..cols).flat_map(move |col| (symmetry.first_row(col)..rows).map(move |row| (row, col)))
}

/// What a line should end with.
fn last_word(field: Field) -> &'static str {
    match field {
        Field::Pattern => "the position: the banner says pattern, which has no values",
        Field::Complex => "the imaginary part",
        Field::Real | Field::Integer => "the value: the banner allows one on a line",
    }
}

/// A row or column, counted from 0.
#[inline(always)]
fn position<I: Index>(line: &mut Cursor<'_>, what: &str, count: usize) -> Result<I> {
    let id = line.count(what)?;
    if id.wrapping_sub(1) >= count as u64 {
        return Err(error!(Parse, "{id} is out of range for {what}: there are {count}, counted from 1"));
    }
    Ok(I::from_usize(id as usize - 1))
}

#[inline(always)]
fn mirror<T: Stored>(symmetry: Symmetry, value: T) -> Result<T> {
    if symmetry == Symmetry::Symmetric { Ok(value) } else { T::nearest(symmetry.mirror(value.to_number())) }
}
