//! Every executor gives the Reference's bits for products and sums of sparse matrices.

mod common;

use sparsile::conformance::{spgeam, spgemm, spgemm_semirings, spgemm_types};

common::on_every_executor!(spgemm, spgemm_types, spgemm_semirings, spgeam);
