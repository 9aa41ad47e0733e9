//! The form in which executors get an expression.

use crate::ElementType;
use crate::constant::Constant;
use smallvec::SmallVec;

/// A position in a [`Program`].
pub(crate) type NodeId = u16;

/// What a node computes. No operation can fail, and integers wrap.
///
/// Arithmetic is for 32- and 64-bit numbers only. Its arguments have the node's type, unless noted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    /// A constant that a device takes as an argument, so that its value costs no compilation.
    Scalar,
    /// A constant that a device compiles in.
    Literal,
    /// The number of the item, as `u64`.
    Position,
    /// The row of the item.
    Row,
    /// The item's element of an input.
    Load,
    /// The element of an input at a `u32` or `u64` position. Past its end, zero.
    Gather,
    /// The bits of an argument of the same size.
    Copy,
    /// As `as` does, but a float must fit the integer type. 16-bit floats go to and from `f32`.
    Cast,
    /// For real floats, as are the next four.
    Neg,
    Abs,
    Sqrt,
    Floor,
    /// `a b + c`, rounded once.
    Fma,
    /// What a real or complex float adds to one of the three sums of a norm: see [`NormRange`].
    Square,
    /// For complex numbers, as are the next three.
    Re,
    Im,
    Conj,
    Complex,
    Add,
    Sub,
    Mul,
    /// For reals, and for integers whose quotient exists.
    Div,
    /// The first argument if it is less than the second, or NaN; otherwise the second.
    Min,
    Max,
    /// For integers and `bool`.
    And,
    Or,
    Xor,
    /// By less than the width.
    Shl,
    Shr,
    /// From two reals or integers to `bool`.
    Less,
    LessOrEqual,
    Equal,
    /// The second argument if the first, a `bool`, is true; otherwise the third.
    Select,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    pub op: Op,
    pub element: ElementType,
    /// Whether it has one value for all items.
    pub is_uniform: bool,
    pub arity: u8,
    /// Which constant, input or sum of a norm.
    pub slot: u16,
    /// Earlier nodes, and past the arity the node itself.
    pub all_args: [NodeId; 3],
}

impl Node {
    #[inline]
    pub fn args(&self) -> &[NodeId] {
        &self.all_args[..self.arity.into()]
    }
}

/// Short ones lie on the stack, so that loops of them allocate nothing.
#[derive(Debug, Default)]
pub(crate) struct Program {
    pub nodes: SmallVec<[Node; 96]>,
    pub constants: SmallVec<[Constant; 32]>,
}

impl Program {
    #[inline]
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[usize::from(id)]
    }

    /// The value of a scalar or a literal.
    #[inline]
    pub fn constant(&self, node: &Node) -> Constant {
        self.constants[usize::from(node.slot)]
    }
}

/// Keeps the squares in a norm from overflowing and underflowing, after Blue.
///
/// A part of an element that is above `limit` in magnitude is divided by `scale` and its square
/// goes to the third sum. One below `1 / limit` is multiplied by `scale`, for the first. Any other
/// goes to the second. A complex element adds the sum of its two squares.
#[derive(Clone, Copy)]
pub(crate) struct NormRange {
    pub limit: f64,
    pub scale: f64,
}

impl NormRange {
    pub const fn of(element: ElementType) -> Self {
        let (limit, scale) = if element.real().size() == 4 { (40, 84) } else { (400, 600) };
        Self { limit: f64::from_bits((1023 + limit) << 52), scale: f64::from_bits((1023 + scale) << 52) }
    }
}
