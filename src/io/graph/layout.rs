//! Finding an edge list's header and columns.

use super::GraphOptions;
use super::fields::{BLANKS, is_remark};
use super::sample::{self, Row, SEPARATORS, mostly};
use crate::Result;
use crate::error::{ensure, error};
use crate::io::text::{is_marked, quoted};

/// Starts the first line of a list whose ids are names, and which has no header.
pub(super) const NAMES_MARK: &str = "# ids are names";

/// Headers, as [`Row::column_called`] takes them. An end's may have an affix on either side.
const SOURCES: [&str; 5] = ["source", "src", "from", "origin", "1"];
const TARGETS: [&str; 7] = ["target", "destination", "dst", "dest", "tgt", "to", "2"];
const AFFIXES: [&str; 6] = ["", "id", "node", "nodeid", "vertex", "name"];
const WEIGHTS: [&str; 3] = ["weight", "weights", "w"];

#[derive(Default)]
pub(super) struct Layout {
    pub separator: u8,
    /// The lines above the first edge, not counting blank ones.
    pub preamble: usize,
    /// The header's cells, if there is one.
    pub header: Vec<String>,
    /// The fields that a row has at least, and those that it may fill.
    pub width: (usize, usize),
    pub ends: [usize; 2],
    pub weight: Option<usize>,
    /// Gephi's column, which may say that an edge is undirected.
    pub kind: Option<usize>,
    pub has_names: bool,
    /// Whether `#word` at the start of a row is data. Among names, it may be unknown.
    pub marks_are_data: Option<bool>,
    /// The first row, if it is an edge only for want of a sign that it is none.
    pub doubtful: Option<Vec<String>>,
}

impl Layout {
    /// `start` holds the first lines of the file.
    pub fn of(start: &[u8], options: &GraphOptions) -> Result<Self> {
        let is_ours = start.starts_with(NAMES_MARK.as_bytes());
        let options = &if is_ours { options.names(true).header(false) } else { *options };
        let may_head = |row: &Row<'_>| options.header != Some(false) && names_columns(row, options);
        let (separator, rows) = sample::rows(start, if is_ours { b"\t," } else { SEPARATORS }, &may_head);
        let (above, data) = rows.split_at(preamble(&rows, options)?);
        let header = above.last().filter(|row| row.filled() > 1);
        let is_plain = header.is_some_and(|header| !is_marked(header.line));
        let keeps_marks = is_plain || data.iter().all(|row| is_marked(row.line));
        let data = Vec::from_iter(data.iter().filter(|row| keeps_marks || !is_marked(row.line)).cloned());
        let first = data.first().cloned().unwrap_or_default();

        // A line of counts has no names.
        let mut names = header.filter(|row| !row.has_ids_in([0, 1])).cloned();
        if let Some(names) = names.as_mut().filter(|names| !data.is_empty() && names.cells.len() != first.cells.len()) {
            let is_numbered = |(number, row): (usize, &Row<'_>)| row.cell(0) == number.to_string();
            if names.cells.len() + 1 == first.cells.len() && first.line[0] == b'"' && (1..).zip(&data).all(is_numbered)
            {
                // R gives the numbers of the rows no header.
                names.cells.insert(0, String::new());
            } else if separator == BLANKS && !may_head(names) {
                names.cells = vec![String::new(); first.cells.len()];
            }
        }
        let names = names.or_else(|| commented_header(start, &first, separator).filter(may_head));
        let ends = ends(names.as_ref(), options)?;
        let has_names = options.names || !(data.is_empty() || mostly(&data, |row| row.has_ids_in(ends)));
        if let Some(names) = names.as_ref().filter(|_| has_names && header.is_some() && options.header.is_none()) {
            let is_usual = names_columns(names, options) && !names.cell(ends[0]).ends_with('1');
            let recurs = |name: &str| data.iter().any(|row| ends.iter().any(|&end| row.cell(end) == name));
            ensure!(is_usual || !ends.iter().any(|&end| recurs(names.cell(end))), Parse, "{}", edge_or_header(names));
        }

        let model = names.as_ref().filter(|names| names.filled() > 0).unwrap_or(&first);
        let called = |keys: &[&str]| keys.iter().find_map(|key| names.as_ref()?.column_called(key));
        let next = Some(ends[0].max(ends[1]).saturating_add(1)).filter(|&next| {
            called(&["edge", "edgeid", "id"]) != Some(next) && data.iter().any(|row| row.has_number_in(next))
        });
        let chosen = options.weight_column.map(|column| column.find(names.as_ref())).transpose()?;
        let is_settled = names.is_some() || options.header.is_some();
        // Names with spaces in them would look like this.
        let may_be_cut = has_names && separator == BLANKS && !first.cell(2).starts_with('{') && next.is_none();
        let has_syntax = first.cell(0).ends_with(':') || ["->", "--", "-", "=>", ">"].contains(&first.cell(1));
        if (may_be_cut || has_syntax)
            && first.filled() > 2
            && names.is_none()
            && options.ends.iter().all(Option::is_none)
        {
            let cause = "the rows have over two words, so the first two may not be the ends";
            let advice = "quote names that hold spaces, or set the source_column and target_column options";
            return Err(error!(Parse, "{cause}; {advice}"));
        }
        Ok(Self {
            separator,
            preamble: above.last().map_or(0, |row| row.number),
            width: (model.width(), model.cells.len()),
            ends,
            weight: chosen.or(called(&WEIGHTS)).or(next).filter(|_| options.weights),
            kind: called(&["type"]).filter(|kind| !ends.contains(kind) && !options.as_listed),
            has_names,
            marks_are_data: (!has_names || is_settled || options.names).then_some(has_names || is_plain),
            header: names.as_ref().or(header).map_or(Vec::new(), |row| row.cells.clone()),
            doubtful: (!is_settled).then_some(first.cells),
        })
    }
}

fn known_ends(header: &Row<'_>) -> Option<[usize; 2]> {
    let find = |word: &str, affix: &str| {
        let after = header.column_called(&format!("{affix}{word}"));
        after.or_else(|| header.column_called(&format!("{word}{affix}")))
    };
    let pairs = SOURCES.iter().flat_map(|source| TARGETS.iter().map(move |target| (source, target)));
    let mut pairs = pairs.filter(|&(&source, &target)| (source == "1") == (target == "2"));
    pairs.find_map(|(source, target)| {
        AFFIXES.iter().find_map(|affix| Some([find(source, affix)?, find(target, affix)?]))
    })
}

fn names_columns(row: &Row<'_>, options: &GraphOptions) -> bool {
    let mut chosen = options.ends.iter().chain([&options.weight_column]).flatten();
    chosen.any(|column| column.is_named_in(row)) || (row.is_words() && known_ends(row).is_some())
}

/// The ends are what the user or the header names, or else the only columns that are left.
fn ends(header: Option<&Row<'_>>, options: &GraphOptions) -> Result<[usize; 2]> {
    let usual = header.map_or(Some([0, 1]), |header| {
        let weight = WEIGHTS.iter().find_map(|key| header.column_called(key));
        let left = (0..header.cells.len()).filter(|&at| !header.cell(at).is_empty() && Some(at) != weight);
        known_ends(header).or(Vec::from_iter(left).try_into().ok()).or((header.cells.len() == 2).then_some([0, 1]))
    });
    let unknown = || {
        let header = quoted(header.map_or(&[], |header| header.line));
        error!(
            Parse,
            "the header {header} does not say which columns are the ends; set the source_column and target_column options"
        )
    };
    let end = |at: usize| {
        options.ends[at].map_or_else(|| usual.map(|ends| ends[at]).ok_or_else(unknown), |end| end.find(header))
    };
    let ends = [end(0)?, end(1)?];
    ensure!(
        ends[0] != ends[1],
        Invalid,
        "both ends are in one column; set the source_column and target_column options"
    );
    Ok(ends)
}

/// How many rows are titles or the header.
fn preamble(rows: &[Row<'_>], options: &GraphOptions) -> Result<usize> {
    let plain = Vec::from_iter(rows.iter().filter(|row| !is_marked(row.line) && row.filled() > 1).cloned());
    let (Some(last), true) = (plain.last().or(rows.last()), options.header != Some(false)) else { return Ok(0) };
    let has_titles_above = |at: usize, is_title: &dyn Fn(&Row<'_>) -> bool| {
        rows[..at].iter().all(|row| is_marked(row.line) || row.filled() != rows[at].filled() || is_title(row))
    };
    let mut named = (0..rows.len()).filter(|&at| rows[at].filled() > 1 && names_columns(&rows[at], options));
    let fitting = named.clone().find(|&at| rows[at].cells.len() == last.cells.len());
    if let Some(at) = fitting.or_else(|| named.rfind(|&at| !is_marked(rows[at].line))) {
        let heads_numbers = ends(Some(&rows[at]), options).is_ok_and(|ends| last.has_ids_in(ends));
        let is_sure = options.header.is_some() || has_titles_above(at, &|row| heads_numbers && !row.has_number_in(0));
        ensure!(is_sure, Parse, "{}", edge_or_header(&rows[at]));
        return Ok(at + 1);
    }

    // Words above a column of numbers. With the names option, the ids do not count as one.
    let columns = if options.names { 2 } else { 0 }..last.cells.len();
    let numeric = Vec::from_iter(columns.filter(|&column| mostly(&plain, |row| row.has_number_in(column))));
    let has_numbers = |row: &Row<'_>| !is_marked(row.line) && numeric.iter().any(|&column| row.has_number_in(column));
    let start = rows.iter().position(has_numbers).unwrap_or(0);
    if let Some(at) = rows[..start].iter().rposition(|row| !is_marked(row.line)) {
        let heads = rows[at].cell(0).is_empty() || numeric.iter().any(|&column| !rows[at].cell(column).is_empty());
        let is_title = rows[at].filled() < 2 && last.has_ids_in([0, 1]) && options.header.is_none();
        if is_title || (heads && rows[at].filled() > 1 && rows[at].is_words() && has_titles_above(at, &|_| false)) {
            return Ok(at + 1);
        }
    }
    let first = rows.iter().position(|row| row.filled() > 1 && !is_marked(row.line));
    Ok(first.filter(|_| options.header == Some(true)).map_or(0, |at| at + 1))
}

/// A comment just above the `first` edge that has a word for each column, as SNAP and NumPy write.
fn commented_header<'a>(start: &'a [u8], first: &Row<'_>, separator: u8) -> Option<Row<'a>> {
    let line =
        sample::lines(start).nth(first.number.checked_sub(2)?).filter(|line| is_marked(line) && is_remark(line))?;
    let words = line.split(|&byte| byte == separator || byte.is_ascii_whitespace()).filter(|word| !word.is_empty());
    let mut cells = Vec::from_iter(words.map(|word| String::from_utf8_lossy(word).into_owned()));
    if !line.starts_with(b"#\t") || cells.len() != first.cells.len() {
        cells.remove(0);
    }
    // In a sentence, words stand between `from` and `to`.
    let row = Row { number: 0, line, cells };
    let is_sentence = known_ends(&row).is_some_and(|[source, target]| source.abs_diff(target) > 1);
    Some(row).filter(|row| row.cells.len() == first.cells.len() && !is_sentence)
}

fn edge_or_header(row: &Row<'_>) -> String {
    format!("the line {} may be an edge or a header; set the header option", quoted(row.line))
}
