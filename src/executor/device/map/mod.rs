//! Evaluates an expression in a kernel of its own, which is compiled once for each shape of expression.

mod text;

pub(super) use text::function_body;

use super::launch::Arg;
use super::program::{GROUP, Program, Variant};
use super::rows::tile_rows;
use super::{Device, args, source};
use crate::executor::op::{self, Effect, Expression, Output, Reduction};
use crate::executor::{Buffer, Strided};
use crate::expression::Op;
use crate::{ElementType, Result};
use smallvec::SmallVec;
use std::sync::Arc;

/// The entries for each that has its row looked up beforehand.
const ROW_TILE: usize = GROUP * 8;
/// Totals for each group that merges them.
const MERGED: usize = GROUP * 16;

/// Where the groups put their totals, as the kernel numbers it.
#[derive(Clone, Copy, PartialEq)]
enum Destination {
    Partials,
    LastGroup,
    Targets,
}

/// How many elements an item takes. Extremes have no order to keep, and cost more to merge.
fn items(outputs: &[Output<'_>]) -> usize {
    let is_extreme = |output: &Output<'_>| matches!(output.effect, Effect::Reduce(Reduction::Min | Reduction::Max));
    if outputs.iter().all(is_extreme) { 32 } else { op::SUM_BLOCK / op::SUM_LANES }
}

/// The inputs, and then each output's target and second array.
fn arrays<'a>(expression: &Expression<'a>, outputs: &[Output<'a>]) -> impl Iterator<Item = (Strided<'a>, bool)> {
    let targets = outputs.iter().flat_map(|output| [Some(output.target), output.second]).flatten();
    expression.inputs.iter().map(|&input| (input, false)).chain(targets.map(|target| (target, true)))
}

/// What the kernels' `PARAMETERS` stand for.
struct Parameters {
    /// For each array its start and strides, or for a vector its start, stride and length. Then the scalars.
    words: SmallVec<[u64; 128]>,
    first_rows: Option<Buffer>,
    /// All that the text depends on.
    key: SmallVec<[u64; 256]>,
}

impl Parameters {
    #[inline(always)]
    fn new() -> Self {
        Self { words: SmallVec::new(), first_rows: None, key: SmallVec::new() }
    }

    fn fill(&mut self, device: &Device, expression: &Expression<'_>, outputs: &[Output<'_>]) -> Result<()> {
        let Expression { items, program, .. } = *expression;
        self.key
            .push(items.offsets.map_or(0, |offsets| offsets.element().size() as u64) | u64::from(items.cols == 1) << 8);
        self.key
            .push((program.nodes.len() as u64) << 32 | (expression.inputs.len() as u64) << 16 | outputs.len() as u64);
        for (array, _) in arrays(expression, outputs) {
            let start = array.device_memory().map_or(0, |(_, before)| before / array.element().size().max(1));
            let (down, across) = array.strides();
            self.words
                .extend([start, down, if array.cols() == 1 { array.rows() } else { across }].map(|word| word as u64));
            self.key.push(u64::from(array.layout().is_row_major()));
        }
        for node in &program.nodes {
            let [a, b, c] = node.all_args;
            let (a, b, c) = (u64::from(a), u64::from(b), u64::from(c));
            self.key.push(
                node.op as u64 | (node.element as u64) << 6 | u64::from(node.slot) << 10 | a << 24 | b << 37 | c << 50,
            );
            match node.op {
                Op::Scalar => program.constant(node).words()[..node.element.size().div_ceil(8)]
                    .iter()
                    .for_each(|&word| self.words.push(word)),
                Op::Literal => program.constant(node).words().into_iter().for_each(|word| self.key.push(word)),
                Op::Row if items.len() > 0 && self.first_rows.is_none() => {
                    self.first_rows =
                        items.offsets.map(|offsets| tile_rows(device, offsets, items.len(), ROW_TILE)).transpose()?;
                }
                _ => {}
            }
        }
        for output in outputs {
            let effect = match output.effect {
                Effect::Store => 0,
                Effect::SumBlocks => 1,
                Effect::Reduce(how) => 2 | (how as u64) << 2,
                Effect::Scatter(how, position) => 3 | (how as u64) << 2 | u64::from(position.node) << 8,
            };
            self.key.push(effect << 32 | u64::from(output.second.is_some()) << 16 | u64::from(output.value.node));
        }
        Ok(())
    }

    /// Launches a kernel whose own parameters come first.
    fn launch(
        &self,
        (program, kernel, groups): (&Program<'_>, &'static str, usize),
        own: &[Arg<'_>],
        (expression, outputs): (&Expression<'_>, &[Output<'_>]),
    ) -> Result<()> {
        let (items, offsets) = (expression.items, expression.items.offsets.filter(|_| self.first_rows.is_some()));
        let words = Arg::Struct(crate::element::bytes_of(&self.words));
        let mut all = SmallVec::<[Arg<'_>; 32]>::new();
        all.extend_from_slice(own);
        all.extend_from_slice(args![items.len(), items.cols, offsets, self.first_rows.as_ref(), words]);
        arrays(expression, outputs).for_each(|(array, writes)| all.push(Arg::Whole(array.span(), writes)));
        program.launch(kernel, groups, GROUP, &all)
    }
}

pub(crate) fn map(device: &Device, op: op::Map<'_>) -> Result<()> {
    evaluate(device, op.arguments)
}

pub(crate) fn reduce_segments(device: &Device, op: op::ReduceSegments<'_>) -> Result<()> {
    evaluate_segments(device, op.arguments)
}

impl op::Evaluator for Device {
    fn allocate(&self, element: ElementType, len: usize) -> Result<Buffer> {
        self.allocate(element, len)
    }

    fn evaluate(&self, arguments: op::MapArguments<'_>) -> Result<()> {
        evaluate(self, arguments)
    }

    fn evaluate_segments(&self, arguments: op::SegmentArguments<'_>) -> Result<()> {
        evaluate_segments(self, arguments)
    }
}

fn map_program<'a>(device: &'a Device, op: &op::MapArguments<'_>, parameters: &mut Parameters) -> Result<Program<'a>> {
    parameters.fill(device, &op.expression, op.outputs)?;
    parameters.key.push(op.options.gate.map_or(u64::MAX, |gate| gate.node.into()));
    device.generated(source!("map.cl"), &parameters.key, || text::map(device, op))
}

/// The program for an expression, which may be compiled before it is needed.
pub(crate) struct Prepared(Arc<Variant>);

impl Prepared {
    pub fn new(device: &Device, op: &op::MapArguments<'_>) -> Result<Self> {
        map_program(device, op, &mut Parameters::new()).map(|program| Self(program.variant))
    }

    pub fn compile(&self, device: &Device) -> Result<()> {
        Program { device, source: source!("map.cl"), variant: self.0.clone() }.kernel("map").map(drop)
    }
}

impl PartialEq for Prepared {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

fn evaluate(device: &Device, op: op::MapArguments<'_>) -> Result<()> {
    let (work, mut parameters) = ((&op.expression, op.outputs), Parameters::new());
    let totals = op.outputs.iter().filter(|output| matches!(output.effect, Effect::Reduce(_))).count();
    if op.expression.items.len() == 0 && totals == 0 {
        return Ok(());
    }
    let program = map_program(device, &op, &mut parameters)?;

    let mut groups = op.expression.items.len().div_ceil(GROUP * items(op.outputs)).max(1);
    let destination = match groups {
        _ if groups == 1 || totals == 0 => Destination::Targets,
        ..=MERGED if device.has_warps() => Destination::LastGroup,
        _ => Destination::Partials,
    };
    let allocate = |groups: usize| device.allocate(ElementType::U64, groups * 4 * op.outputs.len());
    let mut partials = (destination != Destination::Targets).then(|| allocate(groups)).transpose()?;
    let arrivals = Arg::Private(if destination == Destination::LastGroup { device.0.pool.arrivals()? } else { 0 });
    let own = args![op.options.backwards, destination as u32, partials.as_mut(), arrivals];
    parameters.launch((&program, "map", groups), own, work)?;
    while destination == Destination::Partials && groups > 1 {
        let count = std::mem::replace(&mut groups, 0);
        groups = count.div_ceil(MERGED);
        let mut next = allocate(groups)?;
        parameters.launch((&program, "merge", groups), args![count, partials.as_ref(), &mut next], work)?;
        partials = Some(next);
    }
    Ok(())
}

fn evaluate_segments(device: &Device, op: op::SegmentArguments<'_>) -> Result<()> {
    let (work, mut parameters, count) = ((&op.expression, &[op.output][..]), Parameters::new(), op.segments.len() - 1);
    parameters.fill(device, work.0, work.1)?;
    parameters.key.extend(op.initial.into_iter().flat_map(|initial| initial.words()));
    parameters.key.extend([op.segments.element().size() as u64, u64::MAX - 1]);
    let program = device.generated(source!("map.cl"), &parameters.key, || text::reduce_segments(device, &op))?;
    parameters.launch((&program, "reduce_segments", count.div_ceil(GROUP)), args![count, op.segments], work)
}
