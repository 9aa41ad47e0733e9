//! Cutting a line into fields.

use crate::Result;
use crate::error::{ensure, error};
use crate::io::number::{parse_whole, scan_digits};
use csv_core::{ReadFieldResult, ReaderBuilder};
use std::borrow::Cow;

pub(super) type Fields<'a> = Vec<Cow<'a, [u8]>>;

/// Stands for any run of spaces and tabs.
pub(super) const BLANKS: u8 = b' ';
/// Makes each line one field.
pub(super) const WHOLE_LINE: u8 = b'\n';

/// A field takes many times the memory of its separator.
const MOST_COLUMNS: usize = 1 << 16;

pub(super) struct Splitter {
    separator: u8,
    /// Reads quoted fields. It is slow to make, and most files need none.
    quoted: Option<Box<csv_core::Reader>>,
}

impl Splitter {
    pub fn new(separator: u8) -> Self {
        Self { separator, quoted: None }
    }

    /// Replaces `fields` with those of `line`, trimmed and unquoted. Empty ones at its end are left out.
    pub fn split<'a>(&mut self, line: &'a [u8], fields: &mut Fields<'a>) -> Result<()> {
        // A line typed into a tab-separated file tends to have spaces.
        let separator = if self.separator == b'\t' && !line.contains(&b'\t') { BLANKS } else { self.separator };
        let ends_field = |byte: &u8| *byte == separator || (separator == BLANKS && byte.is_ascii_whitespace());
        let is_padding = |byte: &&u8| byte.is_ascii_whitespace() && (**byte != separator || separator == BLANKS);
        let mut rest = line.trim_ascii();
        fields.clear();
        while !rest.is_empty() {
            ensure!(fields.len() < MOST_COLUMNS, Parse, "the line has over {MOST_COLUMNS} columns");
            rest = &rest[rest.iter().take_while(is_padding).count()..];
            let len = if rest.first() == Some(&b'"') {
                let mut inside = false;
                let len = rest.iter().take_while(|byte| {
                    inside ^= **byte == b'"';
                    inside || !ends_field(byte)
                });
                let len = len.count();
                ensure!(!inside, Parse, "a quote is not closed on its line");
                fields.push(self.unquote(rest[..len].trim_ascii()).into());
                len
            } else {
                let len = rest.iter().position(ends_field).unwrap_or(rest.len());
                fields.push(rest[..len].trim_ascii_end().into());
                len
            };
            rest = rest.get(len + 1..).unwrap_or_default();
        }
        while fields.pop_if(|field| field.is_empty()).is_some() {}
        Ok(())
    }

    fn unquote(&mut self, field: &[u8]) -> Vec<u8> {
        let reader = self.quoted.get_or_insert_with(|| ReaderBuilder::new().delimiter(0).build().into());
        let mut text = vec![0; field.len()];
        reader.reset();
        let (_, _, len): (ReadFieldResult, _, _) = reader.read_field(field, &mut text);
        text.truncate(len);
        text
    }
}

/// The field at `at`, which must not be empty. Messages call it `what`.
#[inline]
pub(super) fn column<'a>(fields: &'a Fields<'_>, at: usize, what: &str) -> Result<&'a [u8]> {
    let field = fields.get(at).map(|field| &**field).filter(|field| !field.is_empty());
    field.ok_or_else(|| error!(Parse, "the line has no {what} in column {}", at.saturating_add(1)))
}

/// Finds a header by its letters and digits, which `name` gives in lower case.
pub(super) fn column_called(header: &Fields<'_>, name: &str) -> Option<usize> {
    header.iter().position(|field| {
        field.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase).eq(name.bytes())
    })
}

/// A row whose first cell is a spreadsheet's error is no comment: passing over it would lose data.
pub(super) fn is_comment(line: &[u8]) -> bool {
    const FAILED_CELLS: [&str; 8] = ["#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#SPILL!", "#VALUE!"];
    let line = line.trim_ascii_start();
    matches!(line.first(), Some(b'#' | b'%')) && !FAILED_CELLS.iter().any(|cell| line.starts_with(cell.as_bytes()))
}

/// An id that is a whole number, also when written as `3.0` or `1e+05`.
#[inline]
pub(super) fn whole_number(field: &[u8]) -> Option<i64> {
    match scan_digits(field) {
        Some((number, len)) if len == field.len() => Some(number as i64),
        _ => parse_whole(field)?.try_into().ok(),
    }
}
