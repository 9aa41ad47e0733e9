//! Writes Matrix Market files, formatting the numbers in parallel.

use crate::error::ensure;
use crate::io::draft::ensure_memory;
use crate::io::number::{push_count, push_value};
use crate::io::{Field, Symmetry, WriteOptions, write_whole};
use crate::{Csr, Index, Number, Result, Value};
use rayon::prelude::*;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

/// Two ids of 20 digits and two numbers of 24 characters, each with a space or a line end.
pub(in crate::io) const LONGEST_ENTRY: usize = 92;

/// Writes a matrix that is on the host.
pub(in crate::io) fn write_coordinate<T: Value, I: Index>(
    path: &Path,
    matrix: &Csr<T, I>,
    options: &WriteOptions,
) -> Result<()> {
    let ((offsets, columns), values) = (matrix.pattern().as_slices()?, matrix.values().as_slice()?);
    let (rows, cols, field) = (matrix.rows(), matrix.cols(), Field::of(T::TYPE));
    let symmetry = declared(options.symmetry, field, rows, cols)?;
    let span = |row: usize| offsets[row].to_usize()..offsets[row + 1].to_usize();
    let is_listed = |row: usize, at: usize| symmetry == Symmetry::General || columns[at].to_usize() <= row;

    let mut listed = matrix.nnz();
    if symmetry != Symmetry::General {
        for (row, at) in (0..rows).flat_map(|row| span(row).map(move |at| (row, at))) {
            let col = columns[at].to_usize();
            let across = columns[span(col)].binary_search(&I::from_usize(row)).ok();
            ensure_mirrored(symmetry, (row, col), values[at], across.map(|at| values[span(col)][at]))?;
            listed -= usize::from(!is_listed(row, at));
        }
    }
    write_whole(path, |out| {
        write_banner(out, "coordinate", field, symmetry, &options.comment)?;
        writeln!(out, "{rows} {cols} {listed}")?;
        write_lines(out, matrix.nnz(), LONGEST_ENTRY, &|entries, text| {
            let mut row = offsets.partition_point(|offset| offset.to_usize() <= entries.start) - 1;
            for at in entries {
                while span(row).end <= at {
                    row += 1;
                }
                if is_listed(row, at) {
                    push_count(text, row + 1);
                    text.push(b' ');
                    push_count(text, columns[at].to_usize() + 1);
                    if field != Field::Pattern {
                        text.push(b' ');
                        push_value(text, values[at]);
                    }
                    text.push(b'\n');
                }
            }
        })
    })
}

/// Writes `rows * cols` elements that are given row after row.
pub(in crate::io) fn write_array<T: Value>(
    path: &Path,
    (rows, cols): (usize, usize),
    elements: &[T],
    options: &WriteOptions,
) -> Result<()> {
    let field = Field::of(T::TYPE);
    let symmetry = declared(options.symmetry, field, rows, cols)?;
    if symmetry != Symmetry::General {
        for (at, &value) in elements.iter().enumerate() {
            let (row, col) = (at / cols, at % cols);
            ensure_mirrored(symmetry, (row, col), value, Some(elements[col * cols + row]))?;
        }
    }
    write_whole(path, |out| {
        write_banner(out, "array", field, symmetry, &options.comment)?;
        writeln!(out, "{rows} {cols}")?;
        write_lines(out, elements.len(), LONGEST_ENTRY, &|positions, text| {
            for (row, col) in positions.map(|at| (at % rows, at / rows)) {
                if row >= symmetry.first_row(col) {
                    push_value(text, elements[row * cols + col]);
                    text.push(b'\n');
                }
            }
        })
    })
}

/// The symmetry for the banner, where the format allows `hermitian` only with complex values.
fn declared(wanted: Symmetry, field: Field, rows: usize, cols: usize) -> Result<Symmetry> {
    ensure!(wanted == Symmetry::General || rows == cols, Invalid, "a {rows}x{cols} matrix is not {wanted}");
    ensure!((field, wanted) != (Field::Pattern, Symmetry::SkewSymmetric), Invalid, "a pattern is not {wanted}");
    Ok(if wanted == Symmetry::Hermitian && field != Field::Complex { Symmetry::Symmetric } else { wanted })
}

/// Refuses an entry that a reader would not get back from the one across the diagonal.
fn ensure_mirrored<T: Value>(
    symmetry: Symmetry,
    (row, col): (usize, usize),
    value: T,
    across: Option<T>,
) -> Result<()> {
    if row == col {
        let holds = symmetry != Symmetry::SkewSymmetric || value == T::default();
        ensure!(holds, Invalid, "the matrix is not {symmetry}: entry ({row}, {col}) is not zero");
        return Ok(());
    }
    let same = |a: f64, b: f64| a == b || (a.is_nan() && b.is_nan());
    let holds = across.is_some_and(|across| match (symmetry.mirror(value.to_number()), across.to_number()) {
        (Number::Integer(a), Number::Integer(b)) => a == b,
        (a, b) => same(a.parts().0, b.parts().0) && same(a.parts().1, b.parts().1),
    });
    ensure!(holds, Invalid, "the matrix is not {symmetry}: entry ({col}, {row}) does not mirror ({row}, {col})");
    Ok(())
}

pub(in crate::io) fn write_banner(
    out: &mut dyn Write,
    format: &str,
    field: Field,
    symmetry: Symmetry,
    comment: &str,
) -> io::Result<()> {
    writeln!(out, "%%MatrixMarket matrix {format} {field} {symmetry}")?;
    comment.lines().flat_map(|line| line.split('\r')).try_for_each(|line| writeln!(out, "% {line}"))
}

/// Writes, in order, the text that `format` makes of each range of `0..count`. No line is longer
/// than `longest`, so memory is taken only here, where a lack of it is an error.
pub(in crate::io) fn write_lines(
    out: &mut dyn Write,
    count: usize,
    longest: usize,
    format: &(dyn Fn(Range<usize>, &mut Vec<u8>) + Sync),
) -> io::Result<()> {
    let lines = ((1 << 20) / longest).clamp(1, count.max(1));
    let mut texts = vec![Vec::new(); count.div_ceil(lines).clamp(1, 4 * rayon::current_num_threads())];
    texts.iter_mut().try_for_each(|text| text.try_reserve_exact(lines * longest))?;
    ensure_memory(1 << 20)?;
    for first in (0..count).step_by(lines * texts.len()) {
        texts.par_iter_mut().enumerate().for_each(|(piece, text)| {
            text.clear();
            let start = first + piece * lines;
            if start < count {
                format(start..count.min(start + lines), text);
            }
        });
        texts.iter().try_for_each(|text| out.write_all(text))?;
    }
    Ok(())
}
