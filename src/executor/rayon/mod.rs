//! Tuned host kernels on a Rayon thread pool.

pub(super) mod block_inverse;
pub(super) mod blocks;
pub(super) mod compact;
pub(super) mod compress;
pub(super) mod convert;
pub(super) mod copy;
pub(super) mod dense_product;
pub(super) mod dijkstra;
pub(super) mod gather;
pub(super) mod lookup;
pub(super) mod map;
pub(super) mod pack;
pub(super) mod residual;
pub(super) mod row_max;
pub(super) mod sample;
pub(super) mod scatter;
pub(super) mod sddmm;
pub(super) mod select;
pub(super) mod sort;
pub(super) mod spgeam;
pub(super) mod spgemm;
pub(super) mod spmm;
pub(super) mod spmv;
pub(super) mod transpose;
pub(super) mod triangular;
pub(super) mod walk;

mod buckets;
mod long_rows;
mod output;
mod partition;
mod rewrite;
mod rows;

use super::threads::{Rayon, instructions, tasks};
