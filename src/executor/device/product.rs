//! What the kernels of products with a dense operand share.
