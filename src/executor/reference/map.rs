//! Evaluates an expression item by item, on numbers wide enough for every type.

use crate::constant::Constant;
use crate::executor::Strided;
use crate::executor::op::{self, Effect, Expression, Reduction, SUM_BLOCK, SUM_LANES};
use crate::expression::{Node, NormRange, Op, Symbol};
use crate::{Complex, ElementType, ElementType::*, Result, bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Number {
    Integer(i128),
    /// A real has no imaginary part.
    Float(f64, f64),
}

use Number::{Float, Integer};

impl Number {
    fn integer(self) -> i128 {
        match self {
            Integer(integer) => integer,
            Float(re, _) => re as i128,
        }
    }

    fn parts(self) -> (f64, f64) {
        match self {
            Integer(integer) => (integer as f64, 0.0),
            Float(re, im) => (re, im),
        }
    }

    fn is_nan(self) -> bool {
        matches!(self, Float(re, _) if re.is_nan())
    }

    /// Wrapped or rounded to `element`.
    fn narrowed(self, element: ElementType) -> Self {
        let mut bytes = [0; 16];
        // SAFETY: every element fits these bytes.
        unsafe {
            self.write(element, bytes.as_mut_ptr());
            Self::read(element, bytes.as_ptr())
        }
    }

    fn beats(self, other: Self, reduction: Reduction) -> bool {
        (if reduction == Reduction::Min { self < other } else { self > other }) || (self.is_nan() && !other.is_nan())
    }

    fn plus(self, other: Self, element: ElementType) -> Self {
        compute(Op::Add, element, 0, [self, other, other])
    }
}

macro_rules! storage {
    ($($tag:ident: $type:ty, |$x:ident| $read:expr, $write:expr;)*) => {
        impl Number {
            /// # Safety
            /// An `element` must lie at `address`.
            unsafe fn read(element: ElementType, address: *const u8) -> Self {
                // SAFETY: the caller vouches for it.
                match element { $($tag => { let $x = unsafe { address.cast::<$type>().read_unaligned() }; $read })* }
            }

            /// # Safety
            /// The caller must have the right to write an `element` at `address`.
            unsafe fn write(self, element: ElementType, address: *mut u8) {
                // SAFETY: the caller vouches for it.
                match element { $($tag => { let $x = self; unsafe { address.cast::<$type>().write_unaligned($write) } })* }
            }
        }
    };
}

storage! {
    Unit: (), |_x| Integer(1), ();
    Bool: bool, |x| Integer(x.into()), x.integer() != 0;
    I32: i32, |x| Integer(x.into()), x.integer() as i32;
    I64: i64, |x| Integer(x.into()), x.integer() as i64;
    U32: u32, |x| Integer(x.into()), x.integer() as u32;
    U64: u64, |x| Integer(x.into()), x.integer() as u64;
    F16: f16, |x| Float(x.into(), 0.0), f16::from_f32(x.parts().0 as f32);
    Bf16: bf16, |x| Float(x.into(), 0.0), bf16::from_f32(x.parts().0 as f32);
    F32: f32, |x| Float(x.into(), 0.0), if let Integer(integer) = x { integer as f32 } else { x.parts().0 as f32 };
    F64: f64, |x| Float(x, 0.0), x.parts().0;
    C32: Complex<f32>, |x| Float(x.re.into(), x.im.into()), Complex::new(x.parts().0 as f32, x.parts().1 as f32);
    C64: Complex<f64>, |x| Float(x.re, x.im), Complex::new(x.parts().0, x.parts().1);
}

fn constant(value: Constant) -> Number {
    // SAFETY: these are the bytes of such an element.
    unsafe { Number::read(value.element(), value.bytes().as_ptr()) }
}

/// Element number `at`, row after row.
fn read(from: Strided<'_>, at: usize, element: ElementType) -> Result<Number> {
    // SAFETY: the operand has this element, whose type has the size of `element`.
    from.host_address(at).map(|address| unsafe { Number::read(element, address) })
}

fn write(to: Strided<'_>, at: usize, element: ElementType, value: Number) -> Result<()> {
    // SAFETY: as above, and this is called only for the targets of outputs.
    to.host_address(at).map(|address| unsafe { value.write(element, address) })
}

fn compute(op: Op, element: ElementType, slot: u16, [x, y, z]: [Number; 3]) -> Number {
    match (op, x) {
        (Op::Less, _) => Integer((x < y).into()),
        (Op::LessOrEqual, _) => Integer((x <= y).into()),
        (Op::Equal, _) => Integer((x == y).into()),
        (Op::Select, _) => [z, y][usize::from(x != Integer(0))],
        (Op::Min, _) => [y, x][usize::from(x < y || x.is_nan())],
        (Op::Max, _) => [y, x][usize::from(x > y || x.is_nan())],
        (Op::Cast | Op::Re, _) => x.narrowed(element),
        (_, Integer(a)) => Integer(compute_integer(op, a, y.integer())).narrowed(element),
        (_, Float(a, b)) => compute_float(op, element, slot, (a, b), y, z),
    }
}

fn compute_integer(op: Op, a: i128, b: i128) -> i128 {
    match op {
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << b,
        Op::Shr => a >> b,
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a.wrapping_mul(b),
        _ => a / b,
    }
}

/// Rounding a sum, product, quotient or root of `f32`s twice is the same as rounding it once.
fn compute_float(op: Op, element: ElementType, slot: u16, (a, b): (f64, f64), y: Number, z: Number) -> Number {
    let ((c, d), is_single) = (y.parts(), matches!(element, F32 | C32));
    let round = |real: f64| if is_single { (real as f32).into() } else { real };
    let square = |part: f64| {
        let NormRange { limit, scale } = NormRange::of(element);
        let range = if part.abs() > limit { 2 } else { u16::from(part.abs() >= 1.0 / limit || part.is_nan()) };
        let scaled = round(part * [scale, 1.0, 1.0 / scale][usize::from(range)]);
        if range == slot { round(scaled * scaled) } else { 0.0 }
    };
    let (re, im) = match op {
        Op::Add => (a + c, b + d),
        Op::Sub => (a - c, b - d),
        Op::Mul if element.is_complex() => (round(a * c) - round(b * d), round(a * d) + round(b * c)),
        Op::Mul => (a * c, 0.0),
        Op::Div => (a / c, 0.0),
        Op::Fma if is_single => ((a as f32).mul_add(c as f32, z.parts().0 as f32).into(), 0.0),
        Op::Fma => (a.mul_add(c, z.parts().0), 0.0),
        Op::Neg => (-a, 0.0),
        Op::Abs => (a.abs(), 0.0),
        Op::Sqrt => (a.sqrt(), 0.0),
        Op::Floor => (a.floor(), 0.0),
        Op::Square => (square(a) + square(b), 0.0),
        Op::Im => (b, 0.0),
        Op::Conj => (a, -b),
        _ => (a, c),
    };
    Float(round(re), round(im))
}

/// The value of each node at one item, and the nodes that differ between items.
struct Values(Vec<Number>, Vec<(usize, Node)>);

impl Values {
    /// With the values of the uniform nodes.
    fn new(expression: &Expression<'_>) -> Result<Self> {
        let nodes = expression.program.nodes.iter().copied().enumerate();
        let (uniform, varying) = nodes.partition(|(_, node)| node.is_uniform);
        let mut values = Self(vec![Integer(0); expression.program.nodes.len()], uniform);
        evaluate(expression, 0, &mut values).map(|()| Self(values.0, varying))
    }

    fn of(&self, symbol: Symbol) -> Number {
        self.0[usize::from(symbol.node)]
    }
}

fn evaluate(expression: &Expression<'_>, at: usize, Values(values, nodes): &mut Values) -> Result<()> {
    let Expression { items, program, inputs } = *expression;
    for &(id, ref node) in nodes.iter() {
        let &Node { op, element, slot, all_args: [a, b, c], .. } = node;
        let args = [values[usize::from(a)], values[usize::from(b)], values[usize::from(c)]];
        let input = || inputs[usize::from(slot)];
        values[id] = match op {
            Op::Scalar | Op::Literal => constant(program.constant(node)),
            Op::Position => Integer(at as i128),
            Op::Row => Integer(
                items
                    .offsets
                    .map_or(Ok(at / items.cols), |offsets| offsets.host_offsets().map(|rows| rows.row_of(at)))?
                    as i128,
            ),
            Op::Load => read(input(), at, element)?,
            Op::Gather if args[0].integer() < input().rows() as i128 => {
                read(input(), args[0].integer() as usize, element)?
            }
            Op::Gather => Integer(0).narrowed(element),
            Op::Copy => {
                let mut bytes = [0; 16];
                // SAFETY: both types fit these bytes, and neither is `bool` unless both are.
                unsafe {
                    args[0].write(program.node(a).element, bytes.as_mut_ptr());
                    Number::read(element, bytes.as_ptr())
                }
            }
            _ => compute(op, element, slot, args),
        };
    }
    Ok(())
}

/// Sums neighbours, level by level.
fn pairwise(mut sums: Vec<Number>, element: ElementType) -> Option<Number> {
    while sums.len() > 1 {
        sums = sums.chunks(2).filter_map(|pair| pair.iter().copied().reduce(|a, b| a.plus(b, element))).collect();
    }
    sums.pop()
}

fn block_sum(terms: &[Number], element: ElementType) -> Number {
    let mut lanes = vec![Integer(0).narrowed(element); SUM_LANES];
    for (at, &term) in terms.iter().enumerate() {
        lanes[at % SUM_LANES] = lanes[at % SUM_LANES].plus(term, element);
    }
    while lanes.len() > 1 {
        let (low, high) = lanes.split_at(lanes.len() / 2);
        lanes = low.iter().zip(high).map(|(low, &high)| low.plus(high, element)).collect();
    }
    lanes[0]
}

/// An extreme so far, and its position.
type Extreme = (Number, Option<usize>);

fn offer(extreme: &mut Extreme, reduction: Reduction, term: Number, at: usize) {
    if extreme.1.is_none() || term.beats(extreme.0, reduction) {
        *extreme = (term, Some(at));
    }
}

fn write_extreme(output: &op::Output<'_>, at: usize, (value, position): Extreme) -> Result<()> {
    write(output.target, at, output.value.element, value)?;
    let position = Integer(position.unwrap_or(usize::MAX) as i128);
    output.second.map_or(Ok(()), |second| write(second, at, second.element(), position))
}

pub(crate) fn map(op::Map { arguments: op, .. }: op::Map<'_>) -> Result<()> {
    let (mut values, len) = (Values::new(&op.expression)?, op.expression.items.len());
    let is_open = op.options.gate.is_none_or(|gate| values.of(gate) != Integer(0));
    // For each output: the terms of this block, the sums of the blocks before, and the extreme.
    let mut states = vec![(Vec::new(), Vec::new(), (Integer(0), None)); op.outputs.len()];
    for at in 0..len {
        if is_open {
            evaluate(&op.expression, at, &mut values)?;
        }
        for (output, (terms, sums, extreme)) in op.outputs.iter().zip(&mut states) {
            let (value, element) = (values.of(output.value), output.value.element);
            match output.effect {
                Effect::Reduce(Reduction::Sum) | Effect::SumBlocks => {
                    terms.extend(is_open.then_some(value));
                    if (at + 1) % SUM_BLOCK == 0 || at + 1 == len {
                        sums.push(block_sum(&std::mem::take(terms), element));
                    }
                }
                _ if !is_open => {}
                Effect::Store => write(output.target, at, element, value)?,
                Effect::Reduce(reduction) => offer(extreme, reduction, value, at),
                Effect::Scatter(reduction, position) => {
                    let position = values.of(position).integer();
                    if position < output.target.rows() as i128 {
                        let key = |number: Number| (number, number.parts().0.is_sign_positive());
                        let (new, old) = (key(value), key(read(output.target, position as usize, element)?));
                        if if reduction == Reduction::Min { new < old } else { new > old } {
                            write(output.target, position as usize, element, value)?;
                        }
                    }
                }
            }
        }
    }
    for (output, (_, sums, extreme)) in op.outputs.iter().zip(states) {
        let (target, element) = (output.target, output.value.element);
        match output.effect {
            Effect::SumBlocks => sums.iter().enumerate().try_for_each(|(at, &sum)| write(target, at, element, sum))?,
            Effect::Reduce(Reduction::Sum) => write(target, 0, element, pairwise(sums, element).unwrap_or(Integer(0)))?,
            Effect::Reduce(_) if extreme.1.is_some() => write_extreme(output, 0, extreme)?,
            Effect::Reduce(reduction) => write_extreme(output, 0, (constant(reduction.identity(element)), None))?,
            Effect::Store | Effect::Scatter(..) => {}
        }
    }
    Ok(())
}

pub(crate) fn reduce_segments(op::ReduceSegments { arguments: op, .. }: op::ReduceSegments<'_>) -> Result<()> {
    let (mut values, output, element) = (Values::new(&op.expression)?, op.output, op.output.value.element);
    let segments = op.segments.host_offsets()?;
    for segment in 0..op.segments.len() - 1 {
        let mut total = (op.initial.map_or_else(|| read(output.target, segment, element), |x| Ok(constant(x)))?, None);
        for at in segments.get(segment)..segments.get(segment + 1) {
            evaluate(&op.expression, at, &mut values)?;
            let term = values.of(output.value);
            if op.reduction == Reduction::Sum {
                total.0 = total.0.plus(term, element);
                output.second.map_or(Ok(()), |running| write(running, at, element, total.0))?;
            } else {
                offer(&mut total, op.reduction, term, at);
            }
        }
        match op.reduction {
            Reduction::Sum => write(output.target, segment, element, total.0)?,
            _ => write_extreme(&output, segment, total)?,
        }
    }
    Ok(())
}
