//! Every executor gives the Reference's bits for storage and products with vectors.

mod common;

use sparsile::conformance::{spmv, spmv_semirings, spmv_types, storage};

common::beside_the_reference!(storage, spmv, spmv_types, spmv_semirings);
