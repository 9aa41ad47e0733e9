//! Expressions: what a closure leaves behind when it runs on symbolic values.
//!
//! [`Expr`] is the typed face. Under it, a `Symbol` lowers everything to the few operations of a
//! `Program`, which is all that executors know.

mod bits;
mod convert;
mod known;
mod math;
mod program;
mod symbol;
mod tape;
mod typed;

pub use known::Known;
pub(crate) use program::{Node, NodeId, NormRange, Op, Program};
pub(crate) use symbol::Symbol;
pub(crate) use tape::{Fault, Recording};
pub use typed::Expr;
