//! Sums of two sparse matrices.
