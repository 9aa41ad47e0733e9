//! Records a thread's symbols, so that they need neither a lifetime nor a handle.

use super::{Node, NodeId, Op, Program, Symbol};
use crate::constant::Constant;
use crate::error::{ensure, error};
use crate::{ElementType, Error, Result};
use smallvec::{SmallVec, smallvec};
use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

/// Keeps the time that a device takes to compile in bounds.
const MAX_NODES: usize = 8192;
/// Scalars share the 1,024 bytes of arguments that OpenCL guarantees with the arrays' layouts.
const MAX_SCALAR_WORDS: usize = 56;

/// Why an item has no value. A symbol carries the greatest that its value depends on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    Overflow = 1,
    Cast,
    DivisionByZero,
    OutOfRange,
}

impl Fault {
    pub fn from_code(code: u32) -> Option<Self> {
        [Self::Overflow, Self::Cast, Self::DivisionByZero, Self::OutOfRange]
            .into_iter()
            .find(|&kind| kind as u32 == code)
    }

    /// `place` is an "element" or a "row".
    pub fn at(self, place: &str, number: usize) -> Error {
        match self {
            Self::Overflow => error!(Overflow, "an integer overflows at {place} {number}; use a wider type"),
            Self::Cast => error!(Overflow, "a value does not fit the type that it is cast to, at {place} {number}"),
            Self::DivisionByZero => error!(Invalid, "an integer is divided by zero at {place} {number}"),
            Self::OutOfRange => error!(OutOfRange, "an index is out of range at {place} {number}"),
        }
    }
}

struct Tape {
    program: Program,
    /// Of the recording under way, or 0. A thread never uses one twice.
    serial: u64,
    last_serial: u64,
    has_foreign_symbol: bool,
}

thread_local! {
    // With no destructor, it can be used while other thread-locals are dropped. A recording frees its memory.
    static TAPE: RefCell<ManuallyDrop<Tape>> = const {
        let program = Program { nodes: SmallVec::new_const(), constants: SmallVec::new_const() };
        RefCell::new(ManuallyDrop::new(Tape { program, serial: 0, last_serial: 0, has_foreign_symbol: false }))
    };
}

impl Tape {
    fn is_full(&self) -> bool {
        self.program.nodes.len() > MAX_NODES
    }

    #[inline(always)]
    fn push<const N: usize>(&mut self, op: Op, element: ElementType, slot: u16, args: [NodeId; N]) -> NodeId {
        let (nodes, id) = (&self.program.nodes[..], self.program.nodes.len() as NodeId);
        let is_uniform = !matches!(op, Op::Position | Op::Row | Op::Load | Op::Copy)
            && args.iter().all(|&arg| nodes[usize::from(arg)].is_uniform);
        let all_args = [0, 1, 2].map(|at| args.get(at).copied().unwrap_or(id));
        self.program.nodes.push(Node { op, element, is_uniform, arity: N as u8, slot, all_args });
        id
    }

    #[inline(always)]
    fn record<const N: usize>(&mut self, op: Op, element: ElementType, slot: u16, args: &[Symbol; N]) -> Symbol {
        self.has_foreign_symbol |= args.iter().any(|arg| arg.serial != self.serial);
        let symbol = Symbol { element, node: 0, fault: None, serial: self.serial };
        if self.serial == 0 || self.has_foreign_symbol || self.is_full() {
            return symbol;
        }
        let faults = args.iter().filter_map(|arg| arg.fault);
        let fault = faults.reduce(|a, b| if a == b { a } else { self.push(Op::Max, ElementType::U32, 0, [a, b]) });
        Symbol { node: self.push(op, element, slot, args.each_ref().map(|arg| arg.node)), fault, ..symbol }
    }
}

impl Symbol {
    /// A new node, with the faults of its arguments. Their types must suit `op`.
    pub(crate) fn record<const N: usize>(op: Op, element: ElementType, slot: u16, args: &[Self; N]) -> Self {
        TAPE.with_borrow_mut(|tape| tape.record(op, element, slot, args))
    }

    /// A scalar or a literal.
    pub(crate) fn constant(op: Op, value: Constant) -> Self {
        TAPE.with_borrow_mut(|tape| {
            let slot = tape.program.constants.len() as u16;
            if tape.serial != 0 && !tape.is_full() {
                tape.program.constants.push(value);
            }
            tape.record(op, value.element(), slot, &[])
        })
    }

    /// The same values, in a node that has one for each item. With `own`, that is not an input's.
    pub(crate) fn spread(self, own: bool) -> Self {
        let node = TAPE.with_borrow(|tape| tape.program.nodes.get(usize::from(self.node)).copied());
        let needs_copy = node.is_some_and(|node| node.is_uniform || (own && node.op == Op::Load));
        if needs_copy { Self::record(Op::Copy, self.element, 0, &[self]) } else { self }
    }
}

/// While it lives, this thread's new symbols belong to it. Recordings nest.
pub(crate) struct Recording {
    outer: Option<Box<(Program, u64, bool)>>,
    thread: PhantomData<*const ()>,
}

impl Recording {
    pub fn start() -> Self {
        TAPE.with_borrow_mut(|tape| {
            let outer = (tape.serial != 0)
                .then(|| Box::new((std::mem::take(&mut tape.program), tape.serial, tape.has_foreign_symbol)));
            tape.last_serial += 1;
            (tape.serial, tape.has_foreign_symbol) = (tape.last_serial, false);
            Self { outer, thread: PhantomData }
        })
    }

    /// Fills `program` with just what `roots` need, and gives each root its place in that.
    pub fn extract(&self, roots: &mut [&mut Symbol], program: &mut Program) -> Result<()> {
        TAPE.with_borrow(|tape| {
            ensure!(!tape.is_full(), Unsupported, "an expression can have up to {MAX_NODES} operations");
            ensure!(
                !tape.has_foreign_symbol && roots.iter().all(|root| root.serial == tape.serial),
                Invalid,
                "an `Expr` was made outside the closure that uses it"
            );
            let nodes = &tape.program.nodes[..];
            // First whether each node is needed, and then its place.
            let mut places: SmallVec<[NodeId; 128]> = smallvec![0; nodes.len()];
            let (places, mut scalar_words) = (&mut places[..], 0);
            roots.iter().for_each(|root| places[usize::from(root.node)] = 1);
            for (id, node) in nodes.iter().enumerate().rev() {
                let is_needed = places[id];
                node.all_args.iter().for_each(|&arg| places[usize::from(arg)] |= is_needed);
            }
            let mut next = 0..;
            for (id, &(mut node)) in nodes.iter().enumerate() {
                if places[id] == 0 {
                    continue;
                }
                places[id] = next.next().unwrap_or_default();
                let [a, b, c] = node.all_args;
                node.all_args = [places[usize::from(a)], places[usize::from(b)], places[usize::from(c)]];
                if matches!(node.op, Op::Scalar | Op::Literal) {
                    scalar_words += if node.op == Op::Scalar { node.element.size().div_ceil(8) } else { 0 };
                    program.constants.push(tape.program.constant(&node));
                    node.slot = program.constants.len() as u16 - 1;
                }
                program.nodes.push(node);
            }
            ensure!(
                scalar_words <= MAX_SCALAR_WORDS,
                Unsupported,
                "an expression can have up to {MAX_SCALAR_WORDS} scalars; pass more in a `table`"
            );
            roots.iter_mut().for_each(|root| root.node = places[usize::from(root.node)]);
            Ok(())
        })
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        TAPE.with_borrow_mut(|tape| match self.outer.take() {
            Some(outer) => (tape.program, tape.serial, tape.has_foreign_symbol) = *outer,
            None => {
                let Program { nodes, constants } = &mut tape.program;
                nodes.clear();
                nodes.shrink_to_fit();
                constants.clear();
                constants.shrink_to_fit();
                tape.serial = 0;
            }
        })
    }
}
