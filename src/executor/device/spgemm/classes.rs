//! Sorting a product's rows into classes, each of which one launch takes.
//!
//! | class | to find the pattern | to sum the terms |
//! | --- | --- | --- |
//! | 0 | a bitmap in global memory | a sorted list of terms |
//! | 1, 2 | a bitmap in local memory, the slowest rows first | pieces of a row, the slowest first |
//! | 3 to 9 | a hash table, with 4, 8, ... 256 lanes | whole rows, with space for 32, 64, ... entries |
//! | 10 | a team's bitmap of the row's whole span | none |
//! | 11 to 16 | sorting, with 1, 2, ... 32 lanes | none: the pattern's classes serve again |

use super::{Factors, joined};
use crate::executor::device::program::{GROUP, Program};
use crate::executor::device::{args, source};
use crate::executor::{Array, Buffer};
use crate::{ElementType, Result};
use std::ops::Range;

const CLASSES: usize = 17;
/// The classes whose rows take a group or more.
pub(super) const LONG: Range<usize> = 0..3;
pub(super) const SHORT: Range<usize> = 3..10;
pub(super) const NARROW: Range<usize> = 10..11;
pub(super) const SORTED: Range<usize> = 11..CLASSES;
/// The most words of 32 columns that a narrow row spans.
pub(super) const SPAN_WORDS: usize = 1024;
/// The most entries whose terms one team sums.
pub(super) const PIECE: usize = 512;
/// One item surveys a row of `A` with up to this many entries.
const SHORT_ROW: usize = 128;
const ROWS_AN_ITEM: usize = 4;

/// The number of terms in each row of a product.
pub(super) struct Survey {
    pub terms: Buffer,
    /// The least and the greatest column of each row that has too many terms to be sorted.
    pub spans: Buffer,
}

impl Survey {
    /// Also gives, for each row, the length of the longest row of `B` that it merges.
    pub fn new(factors: &Factors<'_>) -> Result<(Self, Buffer)> {
        let (&Factors { device, word, rows, .. }, program) = (factors, program(factors));
        let (mut terms, mut longest) = (device.allocate(word, rows)?, device.allocate(word, rows)?);
        let (mut has_long_rows, nnz) = (device.zeros(ElementType::U32, 1)?, factors.shape.a.nnz());
        let mut spans = device.allocate(word, 2 * rows)?;
        let outputs = args![&mut terms, &mut longest, &mut spans, &mut has_long_rows];
        program.for_each("survey_short_rows", rows, &joined(&[args![rows], &factors.args, outputs]))?;
        let teams = nnz.div_ceil(SHORT_ROW).min(64 * device.properties().compute_units);
        program.for_teams("survey_long_rows", teams, &joined(&[args![rows, nnz], &factors.args, outputs]))?;
        Ok((Self { terms, spans }, longest))
    }
}

/// What rows are classed for, with what that takes.
#[derive(Clone, Copy)]
pub(super) enum Purpose<'a> {
    Pattern { longest: Array<'a>, may_hash: bool },
    Values { offsets: Array<'a>, may_list: bool },
}

/// Rows, or pieces of rows, class by class. Those with nothing to do are left out.
pub(super) struct Classes {
    /// The row of each item.
    pub items: Buffer,
    /// For values, the piece of each item of classes 1 and 2.
    pub parts: Option<Buffer>,
    starts: [usize; CLASSES + 1],
    /// For the pattern, the least number of entries. For values, the terms of class 0.
    pub total: u64,
    /// For values, how many times a piece narrows a row of `B` to its own columns.
    pub clips: u64,
}

impl Classes {
    /// Waits for the device.
    pub fn new(factors: &Factors<'_>, survey: &Survey, purpose: Purpose<'_>) -> Result<Self> {
        let (device, program, shape) = (factors.device, program(factors), factors.shape);
        let (is_allowed, longest, offsets) = match purpose {
            Purpose::Pattern { longest, may_hash } => (may_hash, Some(longest), None),
            Purpose::Values { offsets, may_list } => (may_list, None, Some(offsets)),
        };
        let classify = |tallies: &mut Buffer, items: Option<&mut Buffer>, parts: Option<&mut Buffer>| {
            let args = joined(&[
                args![
                    factors.rows,
                    shape.b.cols,
                    factors.key.is_some(),
                    is_allowed,
                    shape.a.offsets,
                    &survey.terms,
                    &survey.spans,
                    longest
                ],
                &factors.excluded[..1],
                args![offsets, tallies, items, parts],
            ]);
            program.launch("classify", factors.rows.div_ceil(GROUP * ROWS_AN_ITEM), GROUP, &args)
        };
        let mut tallies = device.zeros(ElementType::U64, 2 * CLASSES + 2)?;
        classify(&mut tallies, None, None)?;
        let counts = tallies.array().to_vec::<u64>()?;
        let starts = std::array::from_fn(|class| counts[..class].iter().sum::<u64>() as usize);
        let mut items = device.allocate(factors.word, starts[CLASSES])?;
        let mut parts = offsets.map(|_| device.allocate(factors.word, starts[LONG.end])).transpose()?;
        if !items.is_empty() {
            classify(&mut tallies, Some(&mut items), parts.as_mut())?;
        }
        Ok(Self { items, parts, starts, total: counts[CLASSES], clips: counts[2 * CLASSES + 1] })
    }

    /// The items of these classes.
    pub fn of(&self, classes: Range<usize>) -> Range<usize> {
        self.starts[classes.start]..self.starts[classes.end]
    }

    /// Those of these classes that have items, counted from 0 and the longest rows first.
    pub fn each(&self, classes: Range<usize>) -> impl Iterator<Item = (u32, Range<usize>)> {
        let classes = classes.enumerate().rev().map(|(rank, class)| (rank as u32, self.of(class..class + 1)));
        classes.filter(|(_, items)| !items.is_empty())
    }
}

/// Each lane of a row has two to this power slots of its hash table.
pub(super) fn slot_bits(factors: &Factors<'_>) -> usize {
    if factors.word.size() == 8 && factors.device.properties().local_memory < 48 << 10 { 3 } else { 4 }
}

fn program<'a>(factors: &Factors<'a>) -> Program<'a> {
    let defines = [
        ("W", factors.word.into()),
        ("CLASSES", CLASSES.into()),
        ("PIECE", PIECE.into()),
        ("FIRST_SHORT", SHORT.start.into()),
        ("NARROW", NARROW.start.into()),
        ("SPAN_WORDS", SPAN_WORDS.into()),
        ("FIRST_SORTED", SORTED.start.into()),
        ("MOST_SORTED", super::sorted::MOST_TERMS.into()),
        ("SHORT_ROW", SHORT_ROW.into()),
        ("ROWS_AN_ITEM", ROWS_AN_ITEM.into()),
        // Tables are at most three quarters full.
        ("TERMS_A_LANE", (3usize << (slot_bits(factors) - 2)).into()),
    ];
    factors.device.program(source!("spgemm/factors.cl", "spgemm/classes.cl"), &defines)
}
