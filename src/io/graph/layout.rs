//! Finding out from an edge list's first lines what its columns are.

use super::GraphOptions;
use super::fields::{BLANKS, Fields, Splitter, column_called, is_comment, whole_number};
use crate::Result;
use crate::error::error;

/// The first line of a list whose ids are names, and which has no header.
pub(super) const NAMES_MARK: &str = "# ids are names";

/// The lines that are looked at.
const SAMPLE: usize = 64;
/// Headers of the two ends, in lower case and without anything but letters and digits.
const ENDS: [(&str, &str); 9] = [
    ("source", "target"),
    ("source", "destination"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("from", "to"),
    ("fromnodeid", "tonodeid"),
    ("id1", "id2"),
    ("node1", "node2"),
];
const WEIGHTS: [&str; 3] = ["weight", "weights", "w"];
/// How other graph formats start, in lower case. They would pass as edges between names.
const OTHER_FORMATS: [(&str, &str); 11] = [
    ("%%matrixmarket", "Matrix Market; name it .mtx, or set the format"),
    ("*vertices", "Pajek"),
    ("*network", "Pajek"),
    ("<?xml", "XML"),
    ("<graphml", "GraphML"),
    ("graph [", "GML"),
    ("creator \"", "GML"),
    ("digraph ", "DOT"),
    ("graph {", "DOT"),
    ("{", "JSON"),
    ("pk\x03\x04", "a zip archive or a spreadsheet"),
];

pub(super) struct Layout {
    pub separator: u8,
    /// The lines up to and including the header, not counting blank ones.
    pub preamble: usize,
    pub ends: [usize; 2],
    pub weight: Option<usize>,
    pub has_names: bool,
    /// Whether the first edge is taken as one only for want of a sign that it is a header.
    pub is_guess: bool,
}

struct Row<'a> {
    /// Counts the lines that are not blank, from 1.
    number: usize,
    line: &'a [u8],
    fields: Fields<'a>,
}

impl Row<'_> {
    fn has_numbers_in(&self, columns: [usize; 2]) -> bool {
        columns.iter().all(|&column| self.fields.get(column).and_then(|field| whole_number(field)).is_some())
    }

    /// Also with a decimal comma, which is then refused, not passed over.
    fn has_real_in(&self, column: usize) -> bool {
        let text = self.fields.get(column).map(|field| String::from_utf8_lossy(field).replace(',', "."));
        text.is_some_and(|text| crate::io::number::parse_float::<f64>(text.as_bytes()).is_some())
    }

    fn column_called(&self, name: &str) -> Option<usize> {
        column_called(&self.fields, name)
    }

    fn named_ends(&self) -> Option<[usize; 2]> {
        ENDS.iter().find_map(|(source, target)| Some([self.column_called(source)?, self.column_called(target)?]))
    }
}

impl Layout {
    /// `start` holds the first lines of the file.
    pub fn of(start: &[u8], options: &GraphOptions) -> Result<Self> {
        let (first_line, sample) = (lines(start).next().unwrap_or_default().trim_ascii(), sample(start));
        let is_marked = first_line == NAMES_MARK.as_bytes();
        if options.format.is_none() && !is_marked {
            ensure_no_other_format(first_line, &sample)?;
        }
        let options = if is_marked { options.names(true).header(false) } else { *options };
        let separator = separator(&sample, is_marked);

        // A line that cannot be split is refused later, with its number.
        let (mut splitter, mut rows) = (Splitter::new(separator), Vec::new());
        for (number, line) in sample {
            let mut fields = Vec::new();
            if splitter.split(line, &mut fields).is_ok() && !fields.is_empty() {
                rows.push(Row { number, line, fields });
            }
        }
        let (preamble, data) = rows.split_at(preamble(&rows, &options));
        let header = preamble.last().filter(|row| row.fields.len() > 1);
        let shift = header.map_or(0, |header| usize::from(lacks_name_for_row_numbers(header, data)));
        let first = usize::from(header.is_some_and(|header| header.fields[0].is_empty()));
        let ends = header.and_then(Row::named_ends).unwrap_or([first, first + 1]).map(|column| column + shift);

        let named_weight = header.and_then(|header| WEIGHTS.iter().find_map(|name| header.column_called(name)));
        let next = Some(ends[0].max(ends[1]) + 1).filter(|&next| data.iter().any(|row| row.has_real_in(next)));
        let weight = options.weight_column.or(named_weight.map(|column| column + shift)).or(next);
        Ok(Self {
            separator,
            preamble: preamble.last().map_or(0, |row| row.number),
            ends,
            weight: weight.filter(|_| options.weights),
            has_names: options.names || !is_mostly_numbers(data, ends),
            is_guess: header.is_none() && options.header.is_none(),
        })
    }
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.trim_ascii().is_empty())
}

/// The first lines that are not comments, each with its number among those that are not blank.
pub(super) fn sample(start: &[u8]) -> Vec<(usize, &[u8])> {
    (1..).zip(lines(start)).filter(|(_, line)| !is_comment(line)).take(SAMPLE).collect()
}

fn ensure_no_other_format(first_line: &[u8], sample: &[(usize, &[u8])]) -> Result<()> {
    let lines = [first_line, sample.first().map_or(b"", |(_, line)| line.trim_ascii())].map(<[u8]>::to_ascii_lowercase);
    let known = OTHER_FORMATS.iter().find(|(start, _)| lines.iter().any(|line| line.starts_with(start.as_bytes())));
    let is_dimacs = sample.iter().any(|(_, line)| line.starts_with(b"p sp ") || line.starts_with(b"p edge "));
    match known.map(|&(_, name)| name).or(is_dimacs.then_some("DIMACS")) {
        Some(name) => Err(error!(Unsupported, "this is not an edge list: it looks like {name}")),
        None => Ok(()),
    }
}

/// The first separator that most lines have outside quotes, and before any `{attributes}`.
pub(super) fn separator(lines: &[(usize, &[u8])], is_marked: bool) -> u8 {
    let most = |holds: &dyn Fn(&[u8]) -> bool| 2 * lines.iter().filter(|(_, line)| holds(line)).count() > lines.len();
    let has = |line: &[u8], wanted: u8| {
        let unquoted = line.trim_ascii().split(|&byte| byte == b'"').step_by(2).flatten();
        unquoted.take_while(|&&byte| is_marked || byte != b'{').any(|&byte| byte == wanted)
    };
    let starts_with_two_numbers = |line: &[u8]| {
        let words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        words.take(2).filter_map(whole_number).count() == 2
    };
    let is_aligned = |line: &[u8]| {
        let mut cells = line.trim_ascii().split(|&byte| byte == b'\t');
        cells.clone().nth(1).is_some_and(<[u8]>::is_empty) || cells.any(starts_with_two_numbers)
    };
    if !is_marked && most(&is_aligned) {
        return BLANKS;
    }
    [b'\t', b';', b',', b'|'].into_iter().find(|&wanted| most(&|line| has(line, wanted))).unwrap_or(BLANKS)
}

fn is_mostly_numbers(rows: &[Row<'_>], ends: [usize; 2]) -> bool {
    2 * rows.iter().filter(|row| row.has_numbers_in(ends)).count() >= rows.len()
}

/// How many rows are titles or the header.
fn preamble(rows: &[Row<'_>], options: &GraphOptions) -> usize {
    if options.header == Some(false) {
        return 0;
    }
    let titles = rows.iter().take_while(|row| row.fields.len() == 1 && !row.has_real_in(0)).count();
    let before_numbers = rows.iter().take_while(|row| !row.has_numbers_in([0, 1]));
    if let Some((at, ends)) = before_numbers.enumerate().find_map(|(at, row)| Some((at, row.named_ends()?)))
        && (at == titles || is_mostly_numbers(&rows[at + 1..], ends))
    {
        return at + 1;
    }
    let Some((first, data)) = rows[titles..].split_first() else { return 0 };
    let is_wordy = !first.has_real_in(0) && !first.has_real_in(1);
    let heads_numbers = |column: usize| {
        !first.has_real_in(column) && !data.is_empty() && data.iter().all(|row| row.has_real_in(column))
    };
    let numbers_follow = !options.names && !data.is_empty() && is_mostly_numbers(data, [0, 1]);
    let is_header = first.fields[0].is_empty() || numbers_follow || (2..first.fields.len()).any(heads_numbers);
    if options.header == Some(true) || (is_wordy && is_header) {
        titles + 1
    } else if numbers_follow {
        titles
    } else {
        0
    }
}

/// R and pandas put a row's number in front of it, and may give that column no header.
fn lacks_name_for_row_numbers(header: &Row<'_>, data: &[Row<'_>]) -> bool {
    const TOO_MANY_FOR_CHANCE: usize = 8;
    let counts_from = |first| {
        (first..).zip(data).all(|(number, row)| {
            row.fields.len() == header.fields.len() + 1 && whole_number(&row.fields[0]) == Some(number)
        })
    };
    let is_marked = header.line.starts_with(b"\t") || data.first().is_some_and(|row| row.line.starts_with(b"\""));
    (counts_from(0) || counts_from(1)) && (is_marked || data.len() >= TOO_MANY_FOR_CHANCE)
}
