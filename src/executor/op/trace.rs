//! Builds an expression over arrays, and has an executor evaluate it.

use super::{Effect, Expression, Items, MAX_ARRAYS, MapArguments, MapOptions, Output, Reduction, SegmentArguments};
use crate::constant::Constant;
use crate::error::ensure;
use crate::executor::{Array, Buffer, Strided, StridedMut};
use crate::expression::{Fault, Op, Program, Recording, Symbol};
use crate::listed::Listed;
use crate::{Element, ElementType, Result};
use smallvec::SmallVec;

/// What a trace needs of an executor, which a device's kernels also have of their device.
pub(crate) trait Evaluator: Sync + 'static {
    /// An array whose every element the caller must write.
    fn allocate(&self, element: ElementType, len: usize) -> Result<Buffer>;

    fn evaluate(&self, arguments: MapArguments<'_>) -> Result<()>;

    fn evaluate_segments(&self, arguments: SegmentArguments<'_>) -> Result<()>;
}

/// An expression under construction. While a newer one lives, it cannot be used.
///
/// The caller vouches that each array is in the executor's reach, and that what is loaded or stored
/// has the shape of the items.
pub(crate) struct Trace<'a> {
    pub exec: &'a dyn Evaluator,
    pub items: Items<'a>,
    inputs: Listed<Strided<'a>, MAX_ARRAYS>,
    recording: Recording,
}

/// A vector that an expression can read at any position.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Source {
    slot: u16,
    element: ElementType,
}

impl Source {
    /// The element at an unsigned position. Past the end, zero.
    #[inline]
    pub fn at(self, position: Symbol) -> Symbol {
        match self.element {
            ElementType::Unit => Symbol::literal(self.element, 1.0),
            _ => Symbol::record(Op::Gather, self.element, self.slot, &[position]),
        }
    }
}

impl<'a> Trace<'a> {
    #[inline(always)]
    pub fn over(exec: &'a dyn Evaluator, items: Items<'a>) -> Self {
        Self { exec, items, inputs: Listed::new(Array::units(0).into()), recording: Recording::start() }
    }

    #[inline(always)]
    pub fn new(exec: &'a dyn Evaluator, len: usize) -> Self {
        Self::over(exec, Items { rows: len, cols: 1, offsets: None })
    }

    /// Over `len` entries, whose rows start at `offsets`.
    pub fn entries(exec: &'a dyn Evaluator, offsets: Array<'a>, len: usize) -> Self {
        Self::over(exec, Items { rows: len, cols: 1, offsets: Some(offsets) })
    }

    /// Each item's row: as wide as the offsets, or else `u64`.
    pub fn row(&self) -> Symbol {
        let element = self.items.offsets.map_or(ElementType::U64, |offsets| offsets.element().unsigned());
        Symbol::record(Op::Row, element, 0, &[])
    }

    /// Reads `input` as `element`, which must have the size of its own type.
    pub fn source(&mut self, input: impl Into<Strided<'a>>, element: ElementType) -> Source {
        Source { slot: self.inputs.push(input.into()) as u16, element }
    }

    /// Each item's element of `input`, read as for [`Self::source`].
    pub fn load(&mut self, input: impl Into<Strided<'a>>, element: ElementType) -> Symbol {
        match self.source(input, element) {
            Source { element: ElementType::Unit, .. } => Symbol::literal(element, 1.0),
            Source { slot, .. } => Symbol::record(Op::Load, element, slot, &[]),
        }
    }

    /// Each item's element of an array of ids, as unsigned.
    pub fn ids(&mut self, ids: Array<'a>) -> Symbol {
        self.load(ids, ids.element().unsigned())
    }

    /// Replaces each item's element of `target`, read as `element`, by what `update` makes of it.
    pub fn update(
        &mut self,
        target: impl Into<StridedMut<'a>>,
        element: ElementType,
        update: impl FnOnce(Symbol) -> Symbol,
    ) -> Output<'a> {
        let output = Output::store(Symbol::position(), target);
        Output { value: update(self.load(output.target, element)), ..output }
    }

    fn extract(&self, outputs: &mut [Output<'_>], gate: Option<&mut Symbol>, program: &mut Program) -> Result<()> {
        let arrays = self.inputs.len() + outputs.iter().map(|output| 1 + output.second.iter().len()).sum::<usize>();
        ensure!(arrays <= MAX_ARRAYS, Unsupported, "an expression can have up to {MAX_ARRAYS} inputs and outputs");
        let mut roots = SmallVec::<[&mut Symbol; MAX_ARRAYS]>::from_iter(gate);
        for Output { effect, value, .. } in outputs {
            *value = value.spread(matches!(effect, Effect::Store));
            roots.push(value);
            if let Effect::Scatter(_, position) = effect {
                *position = position.spread(false);
                roots.push(position);
            }
        }
        self.recording.extract(&mut roots, program)
    }

    /// Evaluates the outputs, whatever faults they have.
    pub fn run(&self, outputs: &[Output<'_>]) -> Result<()> {
        self.run_with(outputs, MapOptions::default())
    }

    pub fn run_with(&self, outputs: &[Output<'_>], mut options: MapOptions) -> Result<()> {
        let outputs = outputs.iter().filter(|output| output.value.element != ElementType::Unit).copied();
        let (mut outputs, mut program) = (SmallVec::<[_; 8]>::from_iter(outputs), Program::default());
        self.extract(&mut outputs, options.gate.as_mut(), &mut program)?;
        let (mut expression, turned): (_, SmallVec<[_; 8]>);
        expression = Expression { items: self.items, program: &program, inputs: &self.inputs };
        // Where no result shows the order of the items, they follow the target's memory.
        if outputs.iter().all(|output| matches!(output.effect, Effect::Store) && output.target.runs_down())
            && !program.nodes.iter().any(|node| matches!(node.op, Op::Position | Op::Row | Op::Gather))
        {
            outputs.iter_mut().for_each(|output| output.target = output.target.transposed());
            turned = self.inputs.iter().map(|input| input.transposed()).collect();
            expression.inputs = &turned;
            expression.items = Items { rows: self.items.cols, cols: self.items.rows, offsets: None };
        }
        match &outputs[..] {
            [] => Ok(()),
            outputs => self.exec.evaluate(MapArguments { expression, outputs, options }),
        }
    }

    /// Evaluates [`super::ReduceSegments`], whatever faults it has.
    pub fn reduce_segments(&self, segments: Array<'_>, initial: Option<Constant>, output: Output<'_>) -> Result<()> {
        let Effect::Reduce(reduction) = output.effect else { unreachable!("segments can only be reduced") };
        let (mut outputs, mut program) = ([output], Program::default());
        self.extract(&mut outputs, None, &mut program)?;
        let (expression, output) =
            (Expression { items: self.items, program: &program, inputs: &self.inputs }, outputs[0]);
        self.exec.evaluate_segments(SegmentArguments { expression, segments, reduction, initial, output })
    }

    /// A new array of each item's `value`.
    pub fn collect(&self, value: Symbol) -> Result<Buffer> {
        let mut values = self.exec.allocate(value.element, self.items.len())?;
        self.run(&[Output::store(value, values.array_mut())]).map(|()| values)
    }

    /// Evaluates the outputs, and finds the first item with the greatest of `codes`, unless that is 0.
    /// Waits for a device.
    fn search(&self, codes: Symbol, outputs: &[Output<'_>]) -> Result<Option<(u32, usize)>> {
        let (mut code, mut position) = (self.exec.allocate(u32::TYPE, 1)?, self.exec.allocate(usize::TYPE, 1)?);
        let mut all = SmallVec::<[_; 8]>::from_slice(outputs);
        let greatest = Output::new(Effect::Reduce(Reduction::Max), codes, code.array_mut());
        all.push(greatest.with_second(Some(position.array_mut())));
        self.run(&all)?;
        drop(all);
        let code = code.array().read::<u32>(0)?;
        (code != 0).then(|| Ok((code, position.array().read(0)?))).transpose()
    }

    /// The first item for which `condition` holds. Waits for a device.
    pub fn find(&self, condition: Symbol) -> Result<Option<usize>> {
        Ok(self.search(condition.convert(ElementType::U32), &[])?.map(|(_, position)| position))
    }

    /// Evaluates the outputs, and finds a fault of `checked`. Waits for a device only if there can be one.
    pub fn find_fault(&self, checked: &[Symbol], outputs: &[Output<'_>]) -> Result<Option<(Fault, usize)>> {
        let found = match checked.iter().filter_map(|symbol| symbol.faults()).reduce(Symbol::max) {
            Some(codes) => self.search(codes, outputs)?,
            None => self.run(outputs).map(|()| None)?,
        };
        Ok(found.and_then(|(code, position)| Some((Fault::from_code(code)?, position))))
    }

    /// [`Self::find_fault`], with a fault as an error.
    pub fn check(&self, checked: &[Symbol], outputs: &[Output<'_>]) -> Result<()> {
        self.find_fault(checked, outputs)?.map_or(Ok(()), |(fault, position)| Err(fault.at("element", position)))
    }
}
