use super::launch::Arg;
use super::program::{Define, GROUP, Program, TEAM};
use super::{Device, args, source};
use crate::executor::op::{
    self, Access, Factor, Gate, MAX_GATES, MAX_STEPS, MAX_SUMS, MAX_VECTORS, Multiplier, NormRange, SUM_BLOCK, Step,
    Term,
};
use crate::{ElementType, Result};

/// Elements for each group.
const TILE: usize = GROUP / TEAM * SUM_BLOCK;
/// Partial sums for each item of a group that adds them up. The kernel allows no more.
const FOLD_ITEMS: usize = 16;
/// From this length on, a program of its own pays even where compiling is slow.
const SPECIALIZED_LENGTH: usize = 1 << 20;
/// Bytes that an item loads before it uses any.
const IN_FLIGHT: usize = 256;

/// Where the groups put their sums, as the kernel numbers it.
#[derive(Clone, Copy, PartialEq)]
enum Destination {
    Blocks,
    Partials,
    LastGroup,
    Scalars,
}

pub(crate) fn fused(device: &Device, op: op::Fused<'_>) -> Result<()> {
    let op::Fused { length, steps, gates, backwards, memory, .. } = op;
    let first = memory.vector(0).expect("a pass has a vector");
    let element = first.element();
    let plan = Plan::new(element, steps, gates);
    let has_warps = device.has_warps();
    // NVRTC 13.0 drops a store from the general form, so CUDA must never get that.
    let program = plan.program(device, element, has_warps || length >= SPECIALIZED_LENGTH);

    let (mut groups, sums) = (length.div_ceil(TILE).max(1), steps.iter().map(Step::sums).sum::<usize>());
    let destination = match memory.block_sums {
        Some(_) => Destination::Blocks,
        None if groups == 1 || sums == 0 => Destination::Scalars,
        None if has_warps && groups <= GROUP * FOLD_ITEMS => Destination::LastGroup,
        None => Destination::Partials,
    };
    let needs_partials = matches!(destination, Destination::Partials | Destination::LastGroup);
    let mut partials = needs_partials.then(|| device.allocate(element, groups * sums)).transpose()?;

    let scalars = Arg::Array(memory.scalars.as_ref().map(|scalars| scalars.array()), sums > 0);
    let outputs = memory.block_sums.as_ref().map(|sums| sums.array()).or(partials.as_ref().map(|sums| sums.array()));
    let vectors: [_; MAX_VECTORS] = memory.vectors.each_ref().map(|vector| match vector {
        Some(Access::Write(vector)) => Arg::Dense(vector.strided(), true),
        Some(Access::Read(vector)) => Arg::Dense(*vector, false),
        None => Arg::Dense(first, false),
    });
    let [v0, v1, v2, v3, v4, v5] = vectors;
    let (plan, outputs) = (Arg::Struct(plan.bytes()), Arg::Array(outputs, true));
    let (arrivals, to) = (Arg::Private(device.0.pool.arrivals()?), destination as u32);
    let arguments = args![plan, length, backwards, to, scalars, outputs, arrivals, v0, v1, v2, v3, v4, v5];
    program.launch("fused", groups, GROUP, arguments)?;

    while destination == Destination::Partials && groups > 1 {
        let count = groups;
        groups = count.div_ceil(GROUP * FOLD_ITEMS);
        let mut next = device.allocate(element, groups * sums)?;
        program.launch("fold", groups, GROUP, args![plan, count, partials.as_ref(), scalars, &mut next])?;
        partials = Some(next);
    }
    Ok(())
}

/// A pass as the kernel reads it. Real numbers are given by their bits.
#[derive(Default)]
#[repr(C)]
struct Plan {
    /// From bit 0 the vectors to load, from 8 those to store, from 16 the number of sums, at 18
    /// whether they make a norm, and from 19 the number of gates.
    shape: u64,
    /// From bit 0 the kind, from 2 the target or the sum, and from 8 and 16 the terms. A term has 3
    /// bits for its vector, 3 for its weight, and 2 for the kind of its multiplier.
    steps: [u64; MAX_STEPS],
    /// The parts of a constant. Or twice the numerator, plus 1 to negate, and the denominator.
    multipliers: [[u64; 2]; 2 * MAX_STEPS],
    gates: [[u64; 2]; MAX_GATES],
    /// The scalar that each sum goes to.
    results: [u64; MAX_SUMS],
    limit: u64,
    scale: u64,
}

impl Plan {
    fn new(element: ElementType, steps: &[Step], gates: &[Gate]) -> Self {
        let is_single = element.real() == ElementType::F32;
        let bits = |real: f64| if is_single { (real as f32).to_bits().into() } else { real.to_bits() };
        let (single, double) = (NormRange::<f32>::default(), NormRange::<f64>::default());
        let (limit, scale) =
            if is_single { (single.limit.into(), single.scale.into()) } else { (double.limit, double.scale) };
        let mut plan = Self { limit: bits(limit), scale: bits(scale), ..Self::default() };

        let code = |term: Term| u64::from(term.vector | term.weight.unwrap_or(7) << 3);
        let (mut sums, mut has_norm) = (0, false);
        for (at, step) in steps.iter().enumerate() {
            plan.steps[at] = match *step {
                Step::Combine { target, terms } => (0..2).fold(1 | u64::from(target) << 2, |step, side| {
                    let (multiplier, term) = terms[side];
                    let kind = encode(multiplier, &mut plan.multipliers[2 * at + side]);
                    step | (code(term) | kind << 6) << (8 + 8 * side)
                }),
                Step::Dot { left, right, into } => {
                    plan.results[sums] = into as u64;
                    2 | (sums as u64) << 2 | code(left) << 8 | code(right) << 16
                }
                Step::Norm { term, into } => {
                    (plan.results[0], has_norm) = (into as u64, true);
                    3 | code(term) << 8
                }
            };
            sums += step.sums();
        }
        for (encoded, gate) in plan.gates.iter_mut().zip(gates) {
            *encoded = [gate.scalar as u64, bits(gate.limit)];
        }
        let (loads, stores) = Step::traffic(steps);
        plan.shape =
            u64::from(loads | stores << 8) | (sums << 16 | usize::from(has_norm) << 18 | gates.len() << 19) as u64;
        plan
    }

    fn program<'a>(&self, device: &'a Device, element: ElementType, is_specialized: bool) -> Program<'a> {
        let code = |code: u64| Define::Number(if is_specialized { code as usize } else { 0 });
        let loaded = (self.shape & 255).count_ones().max(1) as usize * element.size();
        let batch = if is_specialized { (1 << (IN_FLIGHT / loaded).ilog2()).min(SUM_BLOCK / TEAM) } else { 1 };
        let defines = [
            ("T", element.into()),
            ("R", element.real().into()),
            ("SPECIALIZED", is_specialized.into()),
            ("BATCH", batch.into()),
            ("FOLD_ITEMS", FOLD_ITEMS.into()),
            ("SHAPE", code(self.shape)),
            ("STEP0", code(self.steps[0])),
            ("STEP1", code(self.steps[1])),
            ("STEP2", code(self.steps[2])),
            ("STEP3", code(self.steps[3])),
            ("STEP4", code(self.steps[4])),
            ("STEP5", code(self.steps[5])),
        ];
        device.program(source!("float.cl", "fused.cl"), &defines)
    }

    fn bytes(&self) -> &[u8] {
        // SAFETY: the plan is made of `u64`s alone, so it has no padding.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).cast(), size_of::<Self>()) }
    }
}

/// Writes a multiplier's two words, and returns its kind.
fn encode(multiplier: Multiplier, words: &mut [u64; 2]) -> u64 {
    match multiplier {
        Multiplier::Constant(Factor::Zero) => 0,
        Multiplier::Constant(Factor::One) => 1,
        Multiplier::Constant(Factor::Other(constant)) => {
            for (word, part) in words.iter_mut().zip(constant.bytes().chunks(constant.element().real().size())) {
                *word = part.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
            }
            2
        }
        Multiplier::Stored { numerator, denominator, negated } => {
            *words = [(numerator as u64) << 1 | u64::from(negated), denominator.map_or(u64::MAX, |at| at as u64)];
            3
        }
    }
}
