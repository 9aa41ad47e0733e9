//! The banner and the size line.

use crate::Result;
use crate::error::{ensure, error};
use crate::io::text::{Cursor, Text, advice, quoted};
use crate::io::{Field, Header, Symmetry};

/// Reads up to the first entry. The flag says that the object is a vector, whose entries name no
/// column.
pub(super) fn read_header(text: &mut Text) -> Result<(Header, bool)> {
    let (header, is_vector) = first_of(text, "no %%MatrixMarket banner", banner)?;
    let sized = |line: &mut Cursor<'_>| (!line.at_comment()).then(|| sizes(line, header, is_vector)).transpose();
    Ok((first_of(text, "no size line", sized)?, is_vector))
}

/// The result for the first line that `parse` does not pass over.
fn first_of<R>(text: &mut Text, missing: &str, parse: impl Fn(&mut Cursor<'_>) -> Result<Option<R>>) -> Result<R> {
    loop {
        if let Some(found) = text.next_line(&parse)?.ok_or_else(|| error!(Parse, "the file has {missing}"))? {
            return Ok(found);
        }
    }
}

/// Passes over a comment.
fn banner(line: &mut Cursor<'_>) -> Result<Option<(Header, bool)>> {
    let is_comment = line.at_comment();
    let first = line.word();
    if ![&b"%%MatrixMarket"[..], b"%MatrixMarket"].iter().any(|name| first.eq_ignore_ascii_case(name)) {
        // The SuiteSparse collection ships its files in tar archives.
        ensure!(!first.windows(6).any(|bytes| bytes == b"\0ustar"), Parse, "this is a tar archive; unpack it first");
        let is_run_on = first.starts_with(b"%%MatrixMarket");
        ensure!(!is_run_on, Parse, "the banner's words must have ordinary spaces between them: {}", quoted(first));
        let is_text = !first.contains(&0);
        let advice =
            if is_text && !first.starts_with(b"\"") { "; only % comments may be above it" } else { advice(first) };
        ensure!(is_comment && is_text, Parse, "expected the %%MatrixMarket banner, found {}{advice}", quoted(first));
        return Ok(None);
    }
    let is_vector = choice(line, "object", &[("matrix", false), ("vector", true)])?;
    let dense = choice(line, "format", &[("coordinate", false), ("array", true)])?;
    let fields = [
        ("real", Field::Real),
        ("double", Field::Real),
        ("integer", Field::Integer),
        ("unsigned-integer", Field::Integer),
        ("complex", Field::Complex),
        ("pattern", Field::Pattern),
    ];
    let field = choice(line, "field", &fields)?;
    let symmetries = [
        ("general", Symmetry::General),
        ("symmetric", Symmetry::Symmetric),
        ("skew-symmetric", Symmetry::SkewSymmetric),
        ("hermitian", Symmetry::Hermitian),
    ];
    let symmetry = choice(line, "symmetry", &symmetries)?;
    line.end_record("the banner")?;

    ensure!(!is_vector || symmetry == Symmetry::General, Parse, "a vector cannot be {symmetry}");
    if field == Field::Pattern {
        ensure!(!dense, Parse, "an array cannot be a pattern");
        ensure!(matches!(symmetry, Symmetry::General | Symmetry::Symmetric), Parse, "a pattern cannot be {symmetry}");
    }
    Ok(Some((Header { rows: 0, cols: 0, entries: 0, field, symmetry, dense }, is_vector)))
}

fn choice<C: Copy>(line: &mut Cursor<'_>, what: &str, choices: &[(&str, C)]) -> Result<C> {
    let word = line.word();
    let found = choices.iter().find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes()));
    found.map(|&(_, choice)| choice).ok_or_else(|| {
        let names = Vec::from_iter(choices.iter().map(|&(name, _)| name)).join(", ");
        let found = if word.is_empty() { "missing".into() } else { quoted(word) };
        error!(Parse, "the banner's {what} is {found}; it must be one of {names}")
    })
}

fn sizes(line: &mut Cursor<'_>, header: Header, is_vector: bool) -> Result<Header> {
    let mut extent = |what| {
        let count = line.count(what)?;
        usize::try_from(count).map_err(|_| error!(Overflow, "{count} is too large as {what}"))
    };
    let rows = extent("the number of rows")?;
    let cols = if is_vector { 1 } else { extent("the number of columns")? };
    let symmetry = header.symmetry;
    ensure!(symmetry == Symmetry::General || rows == cols, Parse, "a {rows}x{cols} matrix cannot be {symmetry}");

    let header = Header { rows, cols, ..header };
    let below_diagonal = header.positions().saturating_sub(rows as u64) / 2;
    let entries = match symmetry {
        _ if !header.dense => line.count("the number of entries")?,
        Symmetry::General => header.positions(),
        Symmetry::SkewSymmetric => below_diagonal,
        Symmetry::Symmetric | Symmetry::Hermitian => below_diagonal + rows as u64,
    };
    line.end_record(if header.dense { "an array's shape" } else { "the number of entries" })?;
    Ok(Header { entries, ..header })
}
