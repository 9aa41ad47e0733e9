//! Sampling rows. A step with a small count gets space for the most that it could take, and leaves
//! the true lengths on the device, so the host waits only once for any number of such steps.

mod draw;
mod long;
mod numbering;
mod omitted;

use super::program::{Define, GROUP, Program, Source};
use super::{Device, args, compress, source};
use crate::executor::Buffer;
use crate::executor::op::{self, Constant, Draw, NewPattern, Sampled, SampledStep, WeightClasses};
use crate::{ElementType, Result};
use numbering::Table;

/// One call in progress. The buffers of lists and items may be longer than `counts` says.
struct Call<'a, 'op> {
    device: &'a Device,
    op: &'a op::SampleRows<'op>,
    word: ElementType,
    numbering: Program<'a>,
    /// The first fault; then, for the start and each step, its items and the length of its list.
    counts: Buffer,
    /// A sum for each group of the prefix sum in progress.
    sums: Buffer,
    table: Table<'a>,
    /// As `omitted.cl` wants them.
    omitted: Option<Buffer>,
}

/// The items that a step has drawn.
struct Drawn {
    offsets: Buffer,
    item_rows: Buffer,
    positions: Buffer,
    /// Whether no row can have more than [`draw::FEW`] of them, beside the diagonal.
    is_short: bool,
}

/// A finished step, before its buffers are cut to length.
struct Taken {
    step: SampledStep,
    item_rows: Buffer,
}

/// The most groups in a prefix sum, each of which adds up the sums of all before it.
const MOST_GROUPS: usize = 1024;

fn groups_for(len: usize) -> usize {
    len.div_ceil(GROUP).clamp(1, MOST_GROUPS)
}

/// Where `counts` has the number of items of a step.
fn slot_of(step: usize) -> usize {
    2 * step + 3
}

fn program<'a>(device: &'a Device, source: &'static Source, word: ElementType) -> Program<'a> {
    device.program(source, &[("W", word.into()), last_class()])
}

fn last_class() -> (&'static str, Define) {
    ("LAST_CLASS", WeightClasses::LAST.into())
}

pub(crate) fn sample_rows(device: &Device, op: op::SampleRows<'_>) -> Result<Option<Sampled>> {
    let word = op.source.offsets.element().unsigned();
    let mut call = Call {
        device,
        op: &op,
        word,
        numbering: device.program(source!("sample/share.cl", "sample/number.cl"), &[("W", word.into())]),
        counts: device.filled(slot_of(op.steps.len()), u64::MAX)?,
        sums: device.allocate(ElementType::U64, MOST_GROUPS)?,
        omitted: op.omitted.map(|items| omitted::ordered(device, items, op.source.columns.len())).transpose()?,
        table: Table::new(device, op.source)?,
    };
    let (mut first, places) = call.number_start()?;
    let mut taken: Vec<Taken> = Vec::new();
    for step in 0..op.steps.len() {
        let next = call.take(step, taken.last_mut().map_or(&mut first, |last| &mut last.step.list))?;
        taken.push(next);
    }
    call.forget(slot_of(taken.len()) - 2, taken.last().map_or(&first, |last| &last.step.list))?;

    let counts = call.counts.array().to_vec::<u64>()?;
    call.table.give_back();
    if counts[0] != u64::MAX {
        return Ok(None);
    }
    first.truncate(counts[2] as usize);
    let steps = taken.into_iter().enumerate().map(|(number, Taken { mut step, mut item_rows })| {
        let [rows, items, listed] = [0, 1, 2].map(|at| counts[slot_of(number) - 1 + at] as usize);
        step.items.offsets.truncate(rows + 1);
        step.list.truncate(listed);
        [&mut step.items.columns, &mut step.labels, &mut item_rows].into_iter().for_each(|each| each.truncate(items));
        if op.may_repeat(number) {
            step.merged = compress::merge_repeats(device, &step.items, item_rows.array())?;
        }
        Ok(step)
    });
    Ok(Some(Sampled::new(first, places, steps.collect::<Result<_>>()?)))
}

impl Call<'_, '_> {
    fn allocate(&self, len: usize) -> Result<Buffer> {
        self.device.allocate(self.word, len)
    }

    /// Queues one step from `list`, which it may cut to length.
    fn take(&mut self, step: usize, list: &mut Buffer) -> Result<Taken> {
        let (slot, choice) = (slot_of(step), self.op.steps[step]);
        let (drawn, candidates) = match choice {
            Draw::Distinct(count) => (self.draw(step, list, count, true)?, 0),
            Draw::Repeated(count) => (self.draw(step, list, count, false)?, 0),
            Draw::Shared(count) => (self.draw_shared(step, list, count)?, 0),
            Draw::Columns(count) => self.draw_columns(step, list, count)?,
        };
        let (columns, labels, list) = self.number_items(slot, list, !matches!(choice, Draw::Columns(_)), &drawn)?;
        let (columns, labels) = self.sort_rows(slot, &drawn, (&columns, &labels), list.len())?;
        let step = SampledStep::new(list, NewPattern::new(drawn.offsets, columns), labels, None, candidates);
        Ok(Taken { step, item_rows: drawn.item_rows })
    }
}

pub(crate) fn classify_items(device: &Device, mut op: op::ClassifyItems<'_>) -> Result<Option<usize>> {
    let (len, size, word) = (op.columns.len(), op.offsets.len() - 1, op.offsets.element().unsigned());
    let (item_rows, mut fault) = (device.steps().row_ids(op.offsets, len)?, device.filled(1, u64::MAX)?);
    device.steps().fill(missing(word), op.diagonal.reborrow().into())?;
    let args = args![
        len,
        size,
        &item_rows,
        op.columns,
        op.labels,
        op.weights.is_some(),
        op.weights,
        !op.diagonal.array().is_empty(),
        &mut op.row_ids,
        &mut op.classes,
        &mut op.diagonal,
        &mut fault
    ];
    program(device, source!("sample/random.cl", "sample/classify.cl"), word).for_each("classify", len, args)?;
    Ok(Some(fault.array().read::<u64>(0)?).filter(|&at| at != u64::MAX).map(|at| at as usize))
}

/// An index with all bits set.
fn missing(word: ElementType) -> Constant {
    if word.size() == 4 { Constant::new(u32::MAX) } else { Constant::new(u64::MAX) }
}

fn all_missing(device: &Device, word: ElementType, len: usize) -> Result<Buffer> {
    if word.size() == 4 { device.filled(len, u32::MAX) } else { device.filled(len, u64::MAX) }
}
