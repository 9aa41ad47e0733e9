//! The first rows of a table, which decide how it is read.

use super::fields::{BLANKS, Fields, is_remark, whole_number};
use crate::io::number::parse_float;
use crate::io::text::is_marked;

const ROWS: usize = 64;
pub(super) const SEPARATORS: &[u8] = &[b'\t', b';', b',', b'|', BLANKS];

#[derive(Clone, Default)]
pub(super) struct Row<'a> {
    /// Counts the lines that are not blank, from 1.
    pub number: usize,
    pub line: &'a [u8],
    pub cells: Vec<String>,
}

impl Row<'_> {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// The length without the empty cells at the end.
    pub fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    /// Also with a decimal comma, which is then refused, not passed over.
    pub fn has_number_in(&self, column: usize) -> bool {
        let cell = self.cell(column);
        cell.contains(|c: char| c.is_ascii_digit()) && parse_float::<f64>(cell.replace(',', ".").as_bytes()).is_some()
    }

    pub fn has_ids_in(&self, columns: [usize; 2]) -> bool {
        columns.iter().all(|&column| whole_number(self.cell(column).as_bytes()).is_some())
    }

    pub fn is_words(&self) -> bool {
        !(0..self.cells.len()).any(|column| self.has_number_in(column))
    }

    /// Finds a header by its letters and digits, which `key` gives in lower case.
    pub fn column_called(&self, key: &str) -> Option<usize> {
        let letters = |cell: &String| String::from_iter(cell.chars().filter(|c| c.is_alphanumeric())).to_lowercase();
        self.cells.iter().position(|cell| letters(cell) == key)
    }
}

pub(super) fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    text.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.trim_ascii().is_empty())
}

/// Whether at least half of the rows are such.
pub(super) fn mostly<'a>(rows: &[Row<'a>], holds: impl Fn(&Row<'a>) -> bool) -> bool {
    !rows.is_empty() && 2 * rows.iter().filter(|row| holds(row)).count() >= rows.len()
}

/// The separator and the first rows. Of `separators` it is the first that gives a header, or else
/// two numbers, or else several fields. A line that cannot be split is refused later, with its number.
pub(super) fn rows<'a>(start: &'a [u8], separators: &[u8], is_header: &dyn Fn(&Row<'_>) -> bool) -> (u8, Vec<Row<'a>>) {
    let split = |&separator: &u8| {
        let mut fields = Fields::new(separator);
        let rows =
            (1..).zip(lines(start)).filter(|(_, line)| !is_remark(line)).take(ROWS).filter_map(|(number, line)| {
                fields.split(line).ok()?;
                let cells = (0..fields.len()).map(|at| String::from_utf8_lossy(fields.get(at)).into());
                Some(Row { number, line, cells: cells.collect() })
                    .filter(|row| row.filled() > usize::from(is_marked(line)))
            });
        (separator, Vec::from_iter(rows))
    };
    let merit = |(separator, rows): &(u8, Vec<Row<'_>>)| {
        let plain = Vec::from_iter(rows.iter().filter(|row| !is_marked(row.line)).cloned());
        let plain = if plain.is_empty() { rows } else { &plain };
        let is_split = |row: &Row<'_>| {
            let mut unquoted = row.line.split(|&byte| byte == b'"').step_by(2).flatten();
            row.cells.len() > 1 && unquoted.any(|byte| byte == separator || (*separator == BLANKS && *byte == b'\t'))
        };
        let split_count = plain.iter().filter(|row| is_split(row)).count();
        match mostly(plain, is_split) && split_count >= plain.len().min(2) {
            true if rows.iter().any(|row| is_split(row) && is_header(row)) => 4,
            _ if mostly(plain, |row| is_split(row) && row.has_ids_in([0, 1])) => 3,
            true => 2,
            false => u8::from(split_count > 0),
        }
    };
    separators.iter().rev().map(split).max_by_key(merit).expect("there is a separator")
}
