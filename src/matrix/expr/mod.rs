//! Element-wise work, written as a closure, that runs on any executor with the same bits.
//!
//! ```
//! use sparsile::{Vector, expr};
//!
//! let (mut u, g) = (Vector::from(vec![0.0, -1.0]), Vector::from(vec![1.0, 2.0]));
//! let f = expr::map((&u, &g), |(u, g)| u.exp() * 6.0 - g)?;
//! expr::update(&mut u, &f, |u, f| u.lt(0.0).select(0.0, u - f))?;
//! assert_eq!((u.to_vec()?, expr::sum(&u, |u| u * u)?), (vec![-5.0, 0.0], 25.0));
//! # Ok::<(), sparsile::Error>(())
//! ```
//!
//! The closure runs once, on [`Expr`]s that stand for the elements of its [inputs](Input). The host
//! evaluates what it leaves block by block, and a GPU compiles that into one kernel. Plain numbers in
//! it are the kernel's arguments, so a loop compiles once.
//!
//! Integer arithmetic, [`Expr::cast`] and [`Table::get`] can fail. That is an error which names the
//! element, and leaves outputs as they were. It also makes the call wait for a device.
//! One that overwrites then evaluates its closure twice. [`Expr::wrapping_add`] and its kin, [`Expr::convert`] and
//! [`Table::get_or`] cannot fail.
//!
//! A call takes up to 16 inputs and outputs, 56 plain numbers and 8,192 operations. An integer sum takes fewer than
//! 2^32 terms.

mod inputs;
mod map;
mod reduce;
mod scan;
mod sort;

pub use crate::expression::Expr;
pub use inputs::{Exprs, Input, Table, Target, by_column, by_row, column, index, range, row, table};
pub use map::{map, scatter_max, scatter_min, update};
pub use reduce::{count, max, min, position, row_max, row_min, row_sums, sum};
pub use scan::{offsets, scan};
pub use sort::{compact, sort_by_key};

pub(crate) use reduce::sum_groups;
pub(super) use sort::flagged;
