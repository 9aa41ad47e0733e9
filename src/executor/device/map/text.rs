//! Writes the macros that `map.cl` needs for an expression.

use super::arrays;
use crate::constant::Constant;
use crate::executor::device::Device;
use crate::executor::device::program::{literal, type_name};
use crate::executor::op::{self, Effect, Expression, Output, Reduction};
use crate::expression::{Node, NodeId, NormRange, Op};
use crate::{Element, ElementType, Result};

/// Bytes that an item loads before it uses any.
const IN_FLIGHT: usize = 256;

struct Writer<'a> {
    expression: &'a Expression<'a>,
    /// Whether each array has no gaps.
    is_flat: Vec<bool>,
    text: String,
}

impl<'a> Writer<'a> {
    /// Defines what both kernels need.
    fn start(
        device: &Device,
        expression: &'a Expression<'a>,
        outputs: &[Output<'a>],
        most_batched: usize,
    ) -> Result<Self> {
        let is_flat = Vec::from_iter(arrays(expression, outputs).map(|(array, _)| array.layout().is_row_major()));
        let (nodes, mut word) = (&expression.program.nodes, 3 * is_flat.len());
        let mut writer = Self { expression, is_flat, text: String::new() };
        // Loads come first, so that the scalars arrive while they are under way.
        let (mut loads, mut others) = (Vec::new(), Vec::new());
        for (id, node) in nodes.iter().enumerate() {
            device.ensure_has(node.element)?;
            let (name, value) = (type_name(node.element), writer.value(node, &mut word));
            if node.op == Op::Load { &mut loads } else { &mut others }.push(match node.op {
                _ if node.is_uniform => format!("const {name} v{id} = {value};"),
                Op::Row if expression.items.offsets.is_some() => {
                    format!("{name} v{id}[BATCH]; FIND_ROWS({name}, v{id})")
                }
                Op::Square if nodes[usize::from(node.all_args[0])].element == ElementType::F32 => {
                    let (a, limit) = (writer.name(node.all_args[0]), NormRange::of(node.element).limit);
                    let is_plain = format!("IS_PLAIN({a}, {})", literal(Constant::nearest(node.element, limit)));
                    format!("{name} v{id}[BATCH]; SQUARES(v{id}, {}, {is_plain}, {a} * {a}, {value})", node.slot)
                }
                _ => format!("{name} v{id}[BATCH]; EACH v{id}[item] = {value};"),
            });
        }
        let loaded: usize = nodes
            .iter()
            .filter(|node| matches!(node.op, Op::Load | Op::Gather) && !node.is_uniform)
            .map(|node| node.element.size())
            .sum();
        // A long expression hides the wait by itself, and takes long to compile.
        let batch = (IN_FLIGHT / loaded.max(1)).min(512 / nodes.len()).clamp(1, most_batched);
        writer.define("BATCH", [(1 << batch.ilog2()).to_string()]);
        writer.define("EVALUATE", loads.into_iter().chain(others));
        let offset =
            type_name(expression.items.offsets.map_or(ElementType::U32, |offsets| offsets.element().unsigned()));
        let fixed = format!("u64 nnz, u64 cols, IN({offset}) offsets, IN({offset}) first_rows, Words words");
        writer.define(
            "PARAMETERS",
            [fixed].into_iter().chain((0..writer.is_flat.len()).map(|at| format!(", GLOBAL u8* array{at}"))),
        );
        writer.text += &format!("typedef struct {{ u64 at[{word}]; }} Words;\n");
        Ok(writer)
    }

    fn define(&mut self, name: &str, lines: impl IntoIterator<Item = String>) {
        self.text += &format!("#define {name} {}\n", Vec::from_iter(lines).join(" \\\n"));
    }

    fn name(&self, id: NodeId) -> String {
        format!("v{id}{}", if self.expression.program.node(id).is_uniform { "" } else { "[item]" })
    }

    /// Element `at` of a vector.
    fn element(&self, array: usize, element: ElementType, at: &str) -> String {
        let stride = if self.is_flat[array] { String::new() } else { format!(" * words.at[{}]", 3 * array + 1) };
        format!("((GLOBAL {}*)array{array})[words.at[{}] + ({at}){stride}]", type_name(element), 3 * array)
    }

    /// An item's element of an array.
    fn item(&self, array: usize, element: ElementType) -> String {
        if self.is_flat[array] || self.expression.items.cols == 1 {
            return self.element(array, element, "CLAMPED");
        }
        let [start, down, across] = [0, 1, 2].map(|word| format!("words.at[{}]", 3 * array + word));
        let name = type_name(element);
        format!(
            "((GLOBAL {name}*)array{array})[{start} + DENSE_ROW * {down} + (CLAMPED - DENSE_ROW * cols) * {across}]"
        )
    }

    /// A scalar takes the next words.
    fn value(&self, node: &Node, word: &mut usize) -> String {
        let (&Node { op, element, .. }, program, slot) = (node, self.expression.program, usize::from(node.slot));
        let ([a, b, c], from) = (node.all_args.map(|arg| self.name(arg)), program.node(node.all_args[0]).element);
        let (name, zero) = (type_name(element), literal(Constant::nearest(element, 0.0)));
        // Signed overflow is undefined.
        let unsigned =
            if element.is_integer() { format!("({})", type_name(element.unsigned())) } else { String::new() };
        let infix = |symbol: &str| format!("({name})({unsigned}{a} {symbol} {unsigned}{b})");
        let from_bits = |bits: String| match element {
            ElementType::F32 | ElementType::F64 | ElementType::C32 => format!("{name}_from_bits({bits})"),
            _ => format!("({name}){bits}"),
        };
        match op {
            Op::Scalar => {
                let first = std::mem::replace(word, *word + element.size().div_ceil(8));
                match element {
                    ElementType::C64 => {
                        format!("c64_of(f64_from_bits(words.at[{first}]), f64_from_bits(words.at[{}]))", first + 1)
                    }
                    _ => from_bits(format!("words.at[{first}]")),
                }
            }
            Op::Literal => literal(program.constant(node)),
            Op::Position => "CLAMPED".into(),
            Op::Row => "DENSE_ROW".into(),
            Op::Load => format!("MAY_LOAD ? {} : {zero}", self.item(slot, element)),
            Op::Gather => format!("{a} < words.at[{}] ? {} : {zero}", 3 * slot + 2, self.element(slot, element, &a)),
            Op::Copy if from == element => a,
            Op::Copy => from_bits(if from.is_float() { format!("{}_to_bits({a})", type_name(from)) } else { a }),
            Op::Cast if from.size() == 2 || element.size() == 2 => format!("CONVERT({}, {name}, {a})", type_name(from)),
            Op::Cast => format!("({name}){a}"),
            Op::Neg => format!("-{a}"),
            Op::Abs => format!("fabs({a})"),
            Op::Sqrt => format!("sqrt({a})"),
            Op::Floor => format!("floor({a})"),
            Op::Fma => format!("fma({a}, {b}, {c})"),
            Op::Square => {
                let NormRange { limit, scale } = NormRange::of(element);
                let [limit, scale] = [limit, scale].map(|x| literal(Constant::nearest(element, x)));
                let square = |part: &str| format!("SQUARE({a}{part}, {slot}, {limit}, {scale})");
                if from.is_complex() { format!("{} + {}", square(".x"), square(".y")) } else { square("") }
            }
            Op::Re => format!("{a}.x"),
            Op::Im => format!("{a}.y"),
            Op::Conj => format!("{name}_of({a}.x, -{a}.y)"),
            Op::Complex => format!("{name}_of({a}, {b})"),
            Op::Sub if element.is_complex() => format!("{name}_of({a}.x - {b}.x, {a}.y - {b}.y)"),
            Op::Mul if element.is_complex() => format!("{name}_times({a}, {b})"),
            Op::Add => plus(element, &a, &b),
            Op::Sub => infix("-"),
            Op::Mul => infix("*"),
            Op::And => infix("&"),
            Op::Or => infix("|"),
            Op::Xor => infix("^"),
            Op::Shl => infix("<<"),
            Op::Shr => format!("{a} >> {b}"),
            Op::Div => format!("{a} / {b}"),
            Op::Min => format!("{a} < {b} || {a} != {a} ? {a} : {b}"),
            Op::Max => format!("{a} > {b} || {a} != {a} ? {a} : {b}"),
            Op::Less => format!("{a} < {b}"),
            Op::LessOrEqual => format!("{a} <= {b}"),
            Op::Equal => format!("{a} == {b}"),
            Op::Select => format!("{a} ? {b} : {c}"),
        }
    }

    /// Writes a total, and the position of an extreme, to element `at` of an output's arrays.
    fn deliver(&self, output: &Output<'_>, array: usize, at: &str, (total, position): (&str, &str)) -> String {
        let is_extreme = matches!(output.effect, Effect::Reduce(Reduction::Min | Reduction::Max));
        let second = (is_extreme && output.second.is_some())
            .then(|| format!("{} = {position};", self.element(array + 1, usize::TYPE, at)));
        format!("{} = {total}; {}", self.element(array, output.value.element, at), second.unwrap_or_default())
    }
}

fn plus(element: ElementType, a: &str, b: &str) -> String {
    if element == element.unsigned() && element.is_integer() {
        format!("{a} + {b}")
    } else {
        format!("PLUS({}, {a}, {b})", type_name(element))
    }
}

/// Takes a term and its position into a total and its position.
fn take(
    reduction: Reduction,
    element: ElementType,
    (total, position): (&str, &str),
    (term, at): (&str, &str),
) -> String {
    match (reduction, if at == "at" { "OFFER_LATER" } else { "OFFER" }) {
        (Reduction::Sum, _) => format!("{total} = {};", plus(element, total, term)),
        (_, offer) => format!("{offer}({}, {total}, {position}, {term}, {at});", order(reduction)),
    }
}

fn order(extreme: Reduction) -> char {
    if extreme == Reduction::Min { '<' } else { '>' }
}

/// The statements of a function of `a` and `b`, for a program that loads those as its two inputs.
pub(in crate::executor::device) fn function_body(mut program: crate::expression::Program, result: NodeId) -> String {
    program.nodes.iter_mut().for_each(|node| node.is_uniform = true);
    let expression =
        Expression { items: op::Items { rows: 1, cols: 1, offsets: None }, program: &program, inputs: &[] };
    let writer = Writer { expression: &expression, is_flat: Vec::new(), text: String::new() };
    let statements = program.nodes.iter().enumerate().map(|(id, node)| {
        let value = match node.op {
            Op::Load => ["a", "b"][usize::from(node.slot)].into(),
            Op::Scalar => literal(program.constant(node)),
            _ => writer.value(node, &mut 0),
        };
        format!("const {} v{id} = {value};\n", type_name(node.element))
    });
    format!("{}return v{result};", String::from_iter(statements))
}

pub(super) fn map(device: &Device, op: &op::MapArguments<'_>) -> Result<String> {
    let mut writer = Writer::start(device, &op.expression, op.outputs, if device.has_warps() { 8 } else { 1 })?;
    let mut effects =
        vec![format!("const bool is_open = {};", op.options.gate.map_or("true".into(), |gate| writer.name(gate.node)))];
    let [mut fields, mut nothing, mut merges, mut totals, mut blocks] = [const { Vec::new() }; 5];
    let (mut array, each) = (op.expression.inputs.len(), |effect| format!("EACH if (IS_LIVE) {{ {effect} }}"));
    for (number, output) in op.outputs.iter().enumerate() {
        let (element, value) = (output.value.element, writer.name(output.value.node));
        let of = |totals: &str| (format!("{totals}.total{number}"), format!("{totals}.position{number}"));
        let ((total, position), (a, b), name) = (of("totals"), (of("a"), of("b")), type_name(element));
        let effect = match output.effect {
            Effect::Store => each(format!("{} = {value};", writer.item(array, element))),
            Effect::Scatter(how, position) => {
                let (at, lowers) = (writer.name(position.node), how == Reduction::Min);
                let (place, bits) = (writer.element(array, element, &at), type_name(element.bits()));
                each(format!(
                    "if ({at} < words.at[{}]) SCATTER({name}, {bits}, {lowers}, &{place}, {value})",
                    3 * array + 2
                ))
            }
            Effect::Reduce(_) | Effect::SumBlocks => {
                let how = if let Effect::Reduce(how) = output.effect { how } else { Reduction::Sum };
                fields.push(format!("{name} total{number};"));
                nothing.push(format!("{total} = {};", literal(how.identity(element))));
                // Totals are copied as words, and sanitizers report padding that was never written.
                if element.size() == 4 {
                    fields.push(format!("u32 padding{number};"));
                    nothing.push(format!("totals.padding{number} = 0;"));
                }
                if how != Reduction::Sum {
                    fields.push(format!("u64 position{number};"));
                    nothing.push(format!("{position} = MISSING(u64);"));
                }
                merges.push(take(how, element, (&a.0, &a.1), (&b.0, &b.1)));
                let (list, at) =
                    if let Effect::SumBlocks = output.effect { (&mut blocks, "block") } else { (&mut totals, "0") };
                list.push(writer.deliver(output, array, at, (&total, &position)));
                match how {
                    Reduction::Sum => each(take(how, element, (&total, &position), (&value, ""))),
                    _ => format!("OFFER_BATCH({}, {name}, {total}, {position}, v{})", order(how), output.value.node),
                }
            }
        };
        effects.push(effect);
        array += 1 + usize::from(output.second.is_some());
    }
    writer.define("ITEMS", [super::items(op.outputs).to_string()]);
    writer.define("EFFECTS", effects);
    if !fields.is_empty() {
        writer.text += &format!("typedef struct ALIGNED(8) {{ {} }} Totals;\n", fields.join(" "));
        for (name, lines) in [("NO_TOTALS", nothing), ("MERGE", merges), ("DELIVER", totals), ("DELIVER_BLOCK", blocks)]
        {
            writer.define(name, lines);
        }
    }
    Ok(writer.text)
}

pub(super) fn reduce_segments(device: &Device, op: &op::SegmentArguments<'_>) -> Result<String> {
    let (output, element, array) = (op.output, op.output.value.element, op.expression.inputs.len());
    // The terms of a batch must fit local memory.
    let mut writer = Writer::start(
        device,
        &op.expression,
        &[output],
        if device.has_warps() { (64 / element.size()).min(8) } else { 1 },
    )?;
    let initial = op.initial.map_or_else(|| writer.element(array, element, "segment"), literal);
    let mut macros = vec![
        ("T", type_name(element).into()),
        ("SEGMENT", type_name(op.segments.element().unsigned()).into()),
        ("TERM", format!("v{}", output.value.node)),
        ("START", format!("total = {initial};")),
        ("TAKE", take(op.reduction, element, ("total", "position"), ("term", "at"))),
        ("DELIVER", writer.deliver(&output, array, "segment", ("total", "position"))),
    ];
    if op.reduction == Reduction::Sum && output.second.is_some() {
        macros.push(("RUNNING(position)", writer.element(array + 1, element, "position")));
    }
    macros.into_iter().for_each(|(name, text)| writer.define(name, [text]));
    Ok(writer.text)
}
