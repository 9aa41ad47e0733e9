//! A vector as plain numbers, in one column or one row.

use super::assemble::reserve;
use super::number::parse_float;
use super::text::{Text, advice, is_marked, quoted};
use super::{Field, ReadOptions};
use crate::Result;
use crate::error::ensure;

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let line = if is_marked(line) { &[] } else { line };
    line.split(|byte| b" \t,;".contains(byte)).filter(|word| !word.is_empty()).map(unquoted)
}

fn unquoted(word: &[u8]) -> &[u8] {
    word.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(word)
}

/// One word that cannot be a mistyped or missing number.
pub(super) fn is_label(field: &[u8]) -> bool {
    let field = unquoted(field);
    let is_value = ["na", "n/a", "nan", "inf", "infinity", "null", "none"]
        .iter()
        .any(|word| field.eq_ignore_ascii_case(word.as_bytes()));
    field.first().is_some_and(u8::is_ascii_alphabetic) && !field.iter().any(u8::is_ascii_digit) && !is_value
}

/// Whether a text starts with a number, perhaps under a label, where a banner should be.
pub(super) fn is_vector(start: &[u8]) -> bool {
    let lines = start.split(|byte| b"\r\n".contains(byte));
    let is_banner = |line: &[u8]| line.to_ascii_lowercase().windows(13).any(|word| word == b"%matrixmarket");
    let mut lines = lines.filter(|line| words(line).next().is_some() || is_banner(line)).peekable();
    lines.next_if(|line| is_label(line));
    lines.next().and_then(|line| words(line).next()).and_then(parse_float::<f64>).is_some()
}

/// The same numbers as a Matrix Market array, each on the line where it was.
pub(super) fn to_array(text: Text, options: &ReadOptions) -> Result<(usize, Field, Text)> {
    let (mut array, mut len, mut rows, mut field) = (Vec::new(), 0, 0, Field::Integer);
    let mut is_labelled = false;
    text.for_each_line(&mut |line| {
        let before = len;
        if len == 0 && !is_labelled && is_label(line) {
            is_labelled = true;
        } else {
            for word in words(line) {
                ensure!(
                    parse_float::<f64>(word).is_some(),
                    Parse,
                    "expected a number, found {}{}",
                    quoted(word),
                    advice(word)
                );
                if str::from_utf8(word).is_ok_and(|word| word.parse::<i64>().is_err()) {
                    field = Field::Real;
                }
                reserve(&mut array, word.len() + 1)?;
                array.extend(word.iter().chain(b"\n"));
                len += 1;
            }
        }
        let cells = line.split(|byte| b",;".contains(byte)).map(<[u8]>::trim_ascii);
        let has_gap = len > before && cells.skip_while(|cell| !cell.is_empty()).any(|cell| !cell.is_empty());
        ensure!(!has_gap, Parse, "a number is missing before a separator");
        rows += usize::from(len > before);
        let cause = "with no %%MatrixMarket banner, a file must be one column or one row of numbers";
        ensure!(rows == 1 || rows == len, Parse, "{cause}, with points in decimals");
        if len == before {
            reserve(&mut array, 1)?;
            array.push(b'\n');
        }
        options.ensure_few_enough(len as u64)
    })?;
    Ok((len, field, Text::new(Box::new(std::io::Cursor::new(array)))))
}
