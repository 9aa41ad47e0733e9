//! Cutting a line into fields.

use crate::Result;
use crate::error::{ensure, error};
use crate::io::number::{parse_whole, scan_digits};
use crate::io::text::is_marked;
use std::collections::VecDeque;
use std::ops::Range;

/// Stands for any run of spaces and tabs.
pub(super) const BLANKS: u8 = b' ';
/// A field takes many times the memory of its separator.
const MOST_COLUMNS: usize = 1 << 16;

/// The fields of the line that was split last.
pub(super) struct Fields {
    separator: u8,
    /// Fed a line at a time, so that a stray quote cannot swallow the lines after it.
    reader: csv::Reader<VecDeque<u8>>,
    record: csv::ByteRecord,
    /// Each field in `record`, without its padding.
    spans: Vec<Range<usize>>,
}

impl Fields {
    pub fn new(separator: u8) -> Self {
        let reader = csv::ReaderBuilder::new().delimiter(separator).flexible(true).from_reader(VecDeque::from(*b"-\n"));
        Self { separator, reader, record: csv::ByteRecord::new(), spans: Vec::new() }
    }

    /// Splits a line that is not blank.
    pub fn split(&mut self, mut line: &[u8]) -> Result<()> {
        let Self { separator, reader, record, spans } = self;
        // NetworkX's `{'weight': 3, ...}` is one field.
        if line.trim_ascii_end().ends_with(b"}")
            && let Some(at) =
                line.windows(3).position(|start| matches!(start, [b' ' | b'\t' | b',' | b';', b'{', b'\'']))
        {
            line = &line[..at + 2];
        }
        let is_narrow = line.len() < MOST_COLUMNS || line.split(|byte| byte == separator).count() <= MOST_COLUMNS;
        ensure!(is_narrow, Parse, "the line has over {MOST_COLUMNS} columns");
        // Numbers that are typed into a tab-separated file tend to have spaces between them.
        let is_numbers = || line.iter().all(|byte| b" .-+e0123456789".contains(byte));
        let (has_blanks, fed) = (*separator == BLANKS || (*separator == b'\t' && is_numbers()), reader.get_mut());
        match has_blanks {
            true => fed.extend(with_blanks_as(*separator, line)),
            false => fed.extend(line),
        }
        fed.push_back(b'\n');
        reader.read_byte_record(record).map_err(|cause| error!(Parse, "{cause}"))?;
        ensure!(!record.as_slice().ends_with(b"\n"), Parse, "a quote is not closed on its line");

        spans.clear();
        let (mut start, mut in_line) = (0, 0);
        for field in record.iter() {
            let mut span = start..start + field.len();
            start = span.end;
            let opens = line.get(in_line) == Some(&b'"');
            in_line += field.len() + 1 + if opens { 2 + field.iter().filter(|&&byte| byte == b'"').count() } else { 0 };
            if !opens || line.get(in_line - 2) != Some(&b'"') {
                let (end, text) = (span.start + field.trim_ascii_end().len(), field.trim_ascii());
                span = end - text.len()..end;
                if let [b'"', rest @ ..] = text {
                    let is_whole = rest.iter().position(|&byte| byte == b'"').is_some_and(|at| at + 1 == rest.len());
                    ensure!(is_whole, Parse, "a quoted field has a space before it; remove that");
                    span = span.start + 1..end - 1;
                }
            }
            if has_blanks && !opens && spans.len() >= 2 && matches!(field, b"#" | b"%") {
                break;
            } else if !has_blanks || !span.is_empty() {
                spans.push(span);
            }
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// The length without the empty fields at the end.
    pub fn filled(&self) -> usize {
        self.spans.iter().rposition(|span| !span.is_empty()).map_or(0, |last| last + 1)
    }

    /// Empty past the end.
    pub fn get(&self, at: usize) -> &[u8] {
        self.spans.get(at).map_or(&[], |span| &self.record.as_slice()[span.clone()])
    }

    /// The field at `at`, which must not be empty. Messages call it `what`.
    pub fn column(&self, at: usize, what: &str) -> Result<&[u8]> {
        ensure!(!self.get(at).is_empty(), Parse, "the line has no {what} in column {}", at.saturating_add(1));
        Ok(self.get(at))
    }
}

/// Spaces and tabs become `separator`, but not within a quoted field.
fn with_blanks_as(separator: u8, line: &[u8]) -> impl Iterator<Item = u8> {
    let (mut is_quoted, mut may_open) = (false, true);
    line.iter().map(move |&byte| {
        let (toggles, separates) = (byte == b'"' && (is_quoted || may_open), !is_quoted && b" \t".contains(&byte));
        (is_quoted, may_open) = (is_quoted ^ toggles, toggles || separates);
        if separates { separator } else { byte }
    })
}

/// Whether a line is sure to be no data: an empty row, or a comment whose mark stands alone.
pub(super) fn is_remark(line: &[u8]) -> bool {
    let after_marks = line.trim_ascii_start().iter().find(|byte| !b"#%".contains(byte));
    (is_marked(line) && after_marks.is_none_or(u8::is_ascii_whitespace))
        || line.iter().all(|byte| byte.is_ascii_whitespace() || b",;|".contains(byte))
}

/// An id that is a whole number, also when written as `3.0` or `1e+05`.
#[inline]
pub(super) fn whole_number(field: &[u8]) -> Option<i64> {
    match scan_digits(field) {
        Some((number, len)) if len == field.len() => Some(number as i64),
        _ => parse_whole(field)?.try_into().ok(),
    }
}
