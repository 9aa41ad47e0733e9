//! Products of two sparse matrices.
