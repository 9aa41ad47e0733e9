//! Finding the sorted columns of a product's rows: once to count them, and again to list them.

use super::classes::{Classes, LONG, NARROW, Purpose, SHORT, SPAN_WORDS, Survey, slot_bits};
use super::sorted::Sorted;
use super::{Factors, joined};
use crate::executor::Buffer;
use crate::executor::device::launch::Arg;
use crate::executor::device::program::{GROUP, Program, TEAM};
use crate::executor::device::scan::Scan;
use crate::executor::device::{args, source};
use crate::executor::op::{Capacity, NewPattern};
use crate::{ElementType, Result, SpgemmAlgorithm};

/// The pattern of a product with no mask, or with a complemented one, and the classes of its rows.
/// The columns of the sorted classes are left for the caller to write.
pub(super) fn find(
    factors: &Factors<'_>,
    survey: &Survey,
    longest: Buffer,
    capacity: Capacity,
) -> Result<(NewPattern, Classes)> {
    let (device, word) = (factors.device, factors.word);
    let may_hash = factors.shape.algorithm != SpgemmAlgorithm::Dense;
    let classes = Classes::new(factors, survey, Purpose::Pattern { longest: longest.array(), may_hash })?;
    capacity.ensure(classes.total)?;
    let marked = Marked::new(factors, &classes, classes.of(0..1).len())?;
    let words = (!classes.of(NARROW).is_empty()).then(|| Words::new(factors)).transpose()?;
    let mut finder = Finder { factors, survey, classes, marked, words };

    // Rows that are in no class have no terms, so their longest is already their length.
    let mut lengths = longest;
    finder.run(None, &mut lengths)?;
    Sorted { factors, classes: &finder.classes }.count(&mut lengths)?;
    let scan = Scan::new(device, lengths.array())?;
    let offsets = scan.offsets(word)?;
    let mut columns = device.allocate(word, capacity.ensure(scan.total()?)?)?;
    finder.run(Some(&offsets), &mut columns)?;
    Ok((NewPattern::new(offsets, columns), finder.classes))
}

struct Finder<'a> {
    factors: &'a Factors<'a>,
    survey: &'a Survey,
    classes: Classes,
    marked: Marked,
    words: Option<Words>,
}

impl Finder<'_> {
    /// With `offsets` it writes the rows' columns to `output`, and else their numbers.
    fn run(&mut self, offsets: Option<&Buffer>, output: &mut Buffer) -> Result<()> {
        let Self { factors, classes, marked, .. } = self;
        let (patterns, output) = (joined(&[&factors.args, &factors.excluded]), Arg::from(output));
        if let Some(Words { words, ends }) = &self.words {
            let (items, teams) = (classes.of(NARROW), factors.summing_teams());
            let rows = args![items.start, items.len(), &classes.items, &self.survey.spans, words, ends];
            let args = joined(&[rows, &factors.args, args![offsets, output]]);
            in_spans(factors, offsets.is_some()).launch(
                "find_in_span",
                items.len().div_ceil(teams),
                teams * TEAM,
                &args,
            )?;
        }

        let most_words = if factors.device.properties().local_memory >= 96 << 10 { 8192 } else { 2048 };
        let window_words = marked.words.min(most_words);
        let staged_bytes = if offsets.is_some() { GROUP * 32 * size_of::<u16>() } else { 0 };
        let args = joined(&[
            args![window_words as u32, marked.rows, marked.words, &marked.bits, &classes.items],
            &patterns,
            args![offsets, output, Arg::Local(4 * window_words + staged_bytes)],
        ]);
        bitmaps(factors, offsets.is_some()).launch("find_by_bitmap", classes.of(LONG).len(), GROUP, &args)?;

        let source = source!("spgemm/factors.cl", "spgemm/hash.cl");
        let program = factors.program(source, Some(("SLOT_BITS", slot_bits(factors).into())));
        for (class, items) in classes.each(SHORT) {
            let (lane_bits, terms) = (class + 2, &self.survey.terms);
            let rows = joined(&[args![items.start, items.len(), &classes.items, lane_bits], &patterns, args![terms]]);
            let groups = (items.len() << lane_bits).div_ceil(GROUP);
            match offsets {
                None => program.launch("count_by_hash", groups, GROUP, &joined(&[&rows, args![output]]))?,
                Some(offsets) => {
                    program.launch("list_by_hash", groups, GROUP, &joined(&[&rows, args![offsets, output]]))?
                }
            }
        }
        Ok(())
    }
}

/// The rows of `B` as words of 32 columns.
struct Words {
    words: Buffer,
    ends: Buffer,
}

impl Words {
    fn new(factors: &Factors<'_>) -> Result<Self> {
        let (device, b) = (factors.device, factors.shape.b);
        let (mut words, mut ends) =
            (device.allocate(ElementType::U64, b.nnz())?, device.allocate(factors.word, b.rows())?);
        let args = args![b.rows(), b.offsets, b.columns, &mut words, &mut ends];
        in_spans(factors, false).for_each("make_words", b.rows(), args).map(|()| Self { words, ends })
    }
}

fn in_spans<'a>(factors: &Factors<'a>, lists: bool) -> Program<'a> {
    let defines = [
        ("W", factors.word.into()),
        ("SPAN_WORDS", SPAN_WORDS.into()),
        ("SUMMING_TEAMS", factors.summing_teams().into()),
        ("LISTS", lists.into()),
    ];
    factors.device.program(source!("spgemm/factors.cl", "spgemm/walk.cl", "spgemm/span.cl"), &defines)
}

/// A bit for each column of the first few rows of class 0, set where a term falls.
struct Marked {
    rows: usize,
    /// For each row.
    words: usize,
    bits: Buffer,
}

impl Marked {
    fn new(factors: &Factors<'_>, classes: &Classes, wanted: usize) -> Result<Self> {
        let (a, b) = (factors.shape.a, factors.shape.b);
        let words = b.cols.div_ceil(32).max(1);
        // The bits take no more than the factors' columns do. Other rows use local memory alone.
        let rows = wanted.min((a.nnz() + b.nnz()) / words);
        let (mut bits, slices) = (factors.device.zeros(ElementType::U32, rows * words)?, factors.slices(rows));
        let args = joined(&[args![slices as u32, words, &classes.items], &factors.args, args![&mut bits]]);
        bitmaps(factors, false).launch("mark_long_rows", rows * slices, GROUP, &args)?;
        Ok(Self { rows, words, bits })
    }
}

fn bitmaps<'a>(factors: &Factors<'a>, lists: bool) -> Program<'a> {
    factors.program(source!("spgemm/factors.cl", "spgemm/bitmap.cl"), Some(("LISTS", lists.into())))
}
