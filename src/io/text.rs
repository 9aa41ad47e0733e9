//! Text with a record on each line: read in blocks, parsed in parallel, with line numbers in errors.

use super::file::read_error;
use crate::error::error;
use crate::{Error, Result};
use rayon::prelude::*;
use std::io::Read;
use std::sync::Mutex;

/// A block and what is parsed from it fit a core's own cache.
const BLOCK: usize = 1 << 19;
const LONGEST_LINE: usize = 1 << 24;

/// A text that is being read. Lines end in LF, CR LF or CR.
pub(super) struct Text {
    blocks: Blocks,
    block: Vec<u8>,
    /// How much of `block` has been consumed.
    used: usize,
    /// The number of the line at that point, from 1.
    line: u64,
}

impl Text {
    pub fn new(source: Box<dyn Read + Send>) -> Self {
        Self { blocks: Blocks { source, carried: Vec::new() }, block: Vec::new(), used: 0, line: 1 }
    }

    /// Gives the next line that is not blank to `parse`, which may leave part of it unread.
    /// At the end of the text, the result is `None`.
    pub fn next_line<R>(&mut self, parse: impl FnOnce(&mut Cursor<'_>) -> Result<R>) -> Result<Option<R>> {
        loop {
            let mut cursor = Cursor::new(&self.block[self.used..]);
            let found = cursor.find_line();
            self.line += cursor.lines;
            if found {
                let parsed = parse(&mut cursor).map_err(|cause| at_line(self.line, cause))?;
                cursor.skip_line();
                self.used = self.block.len() - cursor.rest.len();
                return Ok(Some(parsed));
            }
            self.used = 0;
            self.blocks.fill(&mut self.block).map_err(|stop| stop.at(self.line))?;
            if self.block.is_empty() {
                return Ok(None);
            }
        }
    }

    /// The next whole lines, without consuming them: a block's worth at the start of the text.
    pub fn peek(&mut self) -> Result<&[u8]> {
        if self.used == self.block.len() {
            self.used = 0;
            self.blocks.fill(&mut self.block).map_err(|stop| stop.at(self.line))?;
        }
        Ok(&self.block[self.used..])
    }

    /// Gives `visit` each remaining line, blank ones included, on this thread.
    pub fn for_each_line(mut self, visit: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        while !self.peek()?.is_empty() {
            let mut cursor = Cursor::new(&self.block[self.used..]);
            while !cursor.rest.is_empty() {
                visit(cursor.skip_line()).map_err(|cause| at_line(self.line, cause))?;
                cursor.rest = cursor.rest.strip_prefix(b"\r").unwrap_or(cursor.rest);
                cursor.rest = cursor.rest.strip_prefix(b"\n").unwrap_or(cursor.rest);
                self.line += 1;
            }
            self.used = self.block.len();
        }
        Ok(())
    }

    /// Parses the rest, which must hold `declared` records, and returns each block's result in order.
    /// Only [`Cursor::next_record`] counts them.
    pub fn parse_blocks<P: Send>(self, declared: u64, parse: Parser<'_, P>) -> Result<Vec<P>> {
        let mut parts = Vec::new();
        self.visit_blocks(declared, parse, &mut |part| {
            parts.push(part);
            Ok(())
        })?;
        Ok(parts)
    }

    /// As [`Self::parse_blocks`], but hands each result to `visit`, on this thread.
    pub fn visit_blocks<P: Send>(
        self,
        declared: u64,
        parse: Parser<'_, P>,
        visit: &mut dyn FnMut(P) -> Result<()>,
    ) -> Result<()> {
        let Self { mut blocks, block, used, mut line } = self;
        blocks.carried.splice(..0, block[used..].iter().copied());
        let batches =
            std::iter::repeat_with(|| blocks.parse_batch(declared, parse)).take_while(|batch| !batch.is_empty());
        let mut records = 0;
        for block in batches.flatten() {
            let Parsed { part, records: found, lines, record_lines } = block.map_err(|stop| stop.at(line))?;
            let space = declared - records;
            if found > space {
                let cause = error!(Parse, "too many entries: the header declares {declared}");
                return Err(at_line(
                    line + record_lines.get(space as usize).map_or(space, |&lines| lines.into()),
                    cause,
                ));
            }
            line += lines;
            visit(part.map_err(|cause| at_line(line, cause))?)?;
            records += found;
        }
        if records < declared {
            let cause = error!(Parse, "too few entries: the file ends after {records} of the {declared} declared");
            return Err(at_line(line, cause));
        }
        Ok(())
    }
}

fn at_line(line: u64, cause: Error) -> Error {
    cause.within(format_args!("line {line}"))
}

/// Why there is no next block.
enum Stop {
    Unreadable(std::io::Error),
    LongLine,
    NoMemory,
}

impl Stop {
    /// The error for a block that would have started at `line`.
    fn at(self, line: u64) -> Error {
        match self {
            Self::Unreadable(cause) => read_error(cause),
            Self::NoMemory => error!(OutOfMemory, "not enough memory to read on"),
            Self::LongLine => at_line(line, error!(Parse, "the line is over {} MiB long", LONGEST_LINE >> 20)),
        }
    }
}

/// Cuts a stream at line ends.
struct Blocks {
    source: Box<dyn Read + Send>,
    /// The start of the line that the last block stopped before.
    carried: Vec<u8>,
}

impl Blocks {
    /// Replaces `block` with the next whole lines, or with nothing at the end.
    fn fill(&mut self, block: &mut Vec<u8>) -> Result<(), Stop> {
        block.clear();
        block.append(&mut self.carried);
        let mut searched = 0;
        loop {
            block.try_reserve(BLOCK).map_err(|_| Stop::NoMemory)?;
            if self.source.by_ref().take(BLOCK as u64).read_to_end(block).map_err(Stop::Unreadable)? < BLOCK {
                return Ok(());
            }
            // A CR at the very end may be half of a CR LF.
            let whole = block.strip_suffix(b"\r").unwrap_or(block);
            if let Some(end) = whole[searched..].iter().rposition(|&byte| is_line_end(byte)) {
                self.carried.extend(block.drain(searched + end + 1..));
                return Ok(());
            }
            searched = whole.len();
            if searched > LONGEST_LINE {
                return Err(Stop::LongLine);
            }
        }
    }

    /// The next blocks in order, several for each thread, or nothing at the end.
    ///
    /// Threads take turns to read, and each parses what it has read while that is in its cache.
    fn parse_batch<P: Send>(&mut self, declared: u64, parse: Parser<'_, P>) -> Vec<Result<Parsed<P>, Stop>> {
        let source = Mutex::new((self, 0..(16 * rayon::current_num_threads()).min(128)));
        let next = |block: &mut Vec<u8>| {
            let (blocks, numbers) = &mut *source.lock().ok()?;
            let (number, filled) = (numbers.next()?, blocks.fill(block));
            if filled.is_err() || block.is_empty() {
                *numbers = 0..0;
            }
            (filled.is_err() || !block.is_empty()).then_some((number, filled))
        };
        let work = |_| {
            let (mut block, mut done) = (Vec::new(), Vec::new());
            while let Some((number, filled)) = next(&mut block) {
                let parsed = filled.map(|()| Parsed::new(&block, parse));
                // What follows a fault would be parsed in vain.
                if parsed.as_ref().is_ok_and(|parsed| parsed.part.is_err() || parsed.records > declared)
                    && let Ok(mut source) = source.lock()
                {
                    source.1 = 0..0;
                }
                done.push((number, parsed));
            }
            done
        };
        let done: Vec<Vec<_>> = (0..rayon::current_num_threads()).into_par_iter().with_max_len(1).map(work).collect();
        let mut done = Vec::from_iter(done.into_iter().flatten());
        done.sort_unstable_by_key(|&(number, _)| number);
        done.into_iter().map(|(_, parsed)| parsed).collect()
    }
}

type Parser<'a, P> = &'a (dyn Fn(&mut Cursor<'_>) -> Result<P> + Sync);

/// What is kept of a block. The counts stop at an error.
struct Parsed<P> {
    part: Result<P>,
    records: u64,
    lines: u64,
    /// The line ends before each record, or nothing if each line is one.
    record_lines: Vec<u32>,
}

impl<P> Parsed<P> {
    fn new(block: &[u8], parse: Parser<'_, P>) -> Self {
        let mut cursor = Cursor::new(block);
        let (part, mut record_lines) = (parse(&mut cursor), Vec::new());
        let Cursor { records, lines, .. } = cursor;
        let is_open = part.is_err() || !block.last().is_some_and(|&byte| is_line_end(byte));
        if records > 0 && lines + u64::from(is_open) != records {
            let mut cursor = Cursor::new(block);
            while cursor.next_record() {
                record_lines.push(cursor.lines as u32);
                cursor.skip_line();
            }
        }
        Self { part, records, lines, record_lines }
    }
}

#[inline(always)]
fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// A position in a block of lines, whose words are separated by spaces and tabs.
pub(super) struct Cursor<'a> {
    rest: &'a [u8],
    /// Line ends passed.
    lines: u64,
    /// Records begun.
    records: u64,
}

impl<'a> Cursor<'a> {
    const COMMENT: u8 = b'%';

    pub fn new(rest: &'a [u8]) -> Self {
        Self { rest, lines: 0, records: 0 }
    }

    /// Moves to the start of the next word on any line, if there is one.
    #[inline(always)]
    fn find_line(&mut self) -> bool {
        while let [byte, rest @ ..] = self.rest {
            match byte {
                b'\r' if rest.first() == Some(&b'\n') => {}
                b'\n' | b'\r' => self.lines += 1,
                _ if byte.is_ascii_whitespace() => {}
                _ => return true,
            }
            self.rest = rest;
        }
        false
    }

    /// Takes the next line that is not blank, with its indent.
    #[inline]
    pub fn line(&mut self) -> Option<&'a [u8]> {
        let before = self.rest;
        let word = self.find_line().then(|| before.len() - self.rest.len())?;
        let start = before[..word].iter().rposition(|&byte| is_line_end(byte)).map_or(0, |end| end + 1);
        Some(&before[start..word + self.skip_line().len()])
    }

    /// The bytes that are left.
    pub fn remaining(&self) -> usize {
        self.rest.len()
    }

    /// Whether only blanks are left.
    pub fn is_at_end(&mut self) -> bool {
        self.skip_blanks();
        self.rest.is_empty()
    }

    /// Moves to the end of this line, and returns what it passed.
    pub fn skip_line(&mut self) -> &'a [u8] {
        self.take_until(is_line_end)
    }

    fn take_until(&mut self, stop: impl Fn(u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.iter().take_while(|&&byte| !stop(byte)).count());
        taken
    }

    #[inline(always)]
    pub fn at_comment(&self) -> bool {
        self.rest.first() == Some(&Self::COMMENT)
    }

    /// Moves to the next line that is neither blank nor a comment, if there is one.
    #[inline(always)]
    pub fn next_record(&mut self) -> bool {
        if let [b'\n', b'0'..=b'9', ..] = self.rest {
            (self.rest, self.lines, self.records) = (&self.rest[1..], self.lines + 1, self.records + 1);
            return true;
        }
        while self.find_line() {
            if !self.at_comment() {
                self.records += 1;
                return true;
            }
            self.skip_line();
        }
        false
    }

    #[inline(always)]
    fn skip_blanks(&mut self) {
        while let [b' ' | b'\t' | b'\x0c', rest @ ..] = self.rest {
            self.rest = rest;
        }
    }

    /// The next word of this line, which is empty at its end.
    pub fn word(&mut self) -> &'a [u8] {
        self.skip_blanks();
        self.take_until(|byte| byte.is_ascii_whitespace())
    }

    /// Takes the next word if `scan`, which returns a value and the bytes it used, uses all of it.
    #[inline(always)]
    pub fn scan<R>(&mut self, scan: impl FnOnce(&[u8]) -> Option<(R, usize)>) -> Option<R> {
        self.skip_blanks();
        let (value, len) = scan(self.rest)?;
        let rest = &self.rest[len..];
        rest.first().is_none_or(u8::is_ascii_whitespace).then(|| {
            self.rest = rest;
            value
        })
    }

    /// Takes the rest of this line if `scan`, which returns a value and what follows it, uses all of it.
    #[inline(always)]
    pub fn scan_line<R>(&mut self, scan: impl FnOnce(&'a [u8]) -> Option<(R, &'a [u8])>) -> Option<R> {
        let (value, rest) = scan(self.rest)?;
        is_line_end(*rest.first()?).then(|| {
            self.rest = rest;
            value
        })
    }

    /// Refuses anything more on this line but a comment. The message says it should be `expected`.
    #[inline(always)]
    pub fn end_record(&mut self, expected: &str) -> Result<()> {
        self.skip_blanks();
        match self.rest.first() {
            None | Some(&(b'\n' | b'\r' | Self::COMMENT)) => Ok(()),
            Some(_) => Err(error!(Parse, "extra {} after {expected}", quoted(self.word()))),
        }
    }
}

/// Whether a line starts with `#` or `%`. A spreadsheet's error does not count: it stands for lost data.
pub(super) fn is_marked(line: &[u8]) -> bool {
    const FAILED_CELLS: [&str; 8] = ["#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#SPILL!", "#VALUE!"];
    let line = line.trim_ascii_start();
    matches!(line.first(), Some(b'#' | b'%')) && !FAILED_CELLS.iter().any(|cell| line.starts_with(cell.as_bytes()))
}

/// The end of a message about an unexpected `word`: how it was probably saved, if that shows.
#[cold]
pub(super) fn advice(word: &[u8]) -> &'static str {
    match word {
        _ if word.contains(&0) => "; this is binary, or UTF-16 with no byte-order mark: save it as UTF-8",
        [b'"' | b'\'', ..] => "; write it without quotes",
        _ if word.iter().any(|byte| b",;".contains(byte)) => {
            "; separate numbers with spaces, and write decimals with a point and no grouping"
        }
        _ if !word.is_ascii() => "; use only ASCII digits, signs and spaces",
        _ => "",
    }
}

/// The start of a piece of a file, fit for a one-line message.
#[cold]
pub(super) fn quoted(text: &[u8]) -> String {
    const SHOWN: usize = 40;
    let more = if text.len() > SHOWN { "..." } else { "" };
    format!("{:?}{more}", String::from_utf8_lossy(&text[..text.len().min(SHOWN)]))
}
