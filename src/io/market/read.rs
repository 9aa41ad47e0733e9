//! The entries of a Matrix Market file.

use super::banner::read_header;
use crate::error::{ensure, error};
use crate::io::assemble::{Assembler, reserve, zeros};
use crate::io::number::Stored;
use crate::io::text::{Cursor, Text};
use crate::io::{Field, Header, Symmetry};
use crate::{Csr, Index, Result};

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

    /// The matrix of a coordinate file.
    pub fn coordinate<T: Stored, I: Index>(self) -> Result<Csr<T, I>> {
        let Self { header: Header { rows, cols, entries, field, symmetry, .. }, is_vector, text } = self;
        let assembler = Assembler::new::<I>(rows, cols)?;
        let last_word = last_word(field);
        let pieces = text.parse_blocks(entries, &|lines| {
            let mut entries = Vec::with_capacity(1 << 12);
            while lines.next_record() {
                let row = position::<I>(lines, "a row", rows)?;
                let col = if is_vector { I::from_usize(0) } else { position(lines, "a column", cols)? };
                let value = lines.value::<T>(field)?;
                lines.end_record(last_word)?;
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
            assembler.piece(&entries)
        })?;
        assembler.finish(pieces)
    }

    /// Every element of an array file, row after row.
    pub fn array<T: Stored>(self) -> Result<Vec<T>> {
        let Header { rows, cols, entries, field, symmetry, .. } = self.header;
        let blocks = self.text.parse_blocks(entries, &|lines| {
            let mut values = Vec::new();
            while lines.next_record() {
                reserve(&mut values, 1)?;
                values.push(lines.value::<T>(field)?);
                lines.end_record(last_word(field))?;
            }
            Ok(values)
        })?;
        let mut elements = zeros(rows * cols)?;
        let positions = (0..cols).flat_map(|col| (symmetry.first_row(col)..rows).map(move |row| (row, col)));
        for (value, (row, col)) in blocks.into_iter().flatten().zip(positions) {
            elements[row * cols + col] = value;
            if symmetry != Symmetry::General && row != col {
                elements[col * cols + row] = mirror(symmetry, value)?;
            }
        }
        Ok(elements)
    }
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
