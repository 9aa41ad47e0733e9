//! The oracle: plain serial loops that share no kernel code with any other executor.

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

/// The offsets of `rows` rows whose entries have these row ids.
fn offsets_of<W: crate::index::Word>(rows: usize, row_ids: impl Iterator<Item = W>) -> crate::Result<Vec<W>> {
    let mut offsets = super::zeroed::<W>(rows + 1)?;
    for row in row_ids {
        offsets[row.to_usize() + 1] += W::one();
    }
    for row in 0..rows {
        offsets[row + 1] = offsets[row + 1] + offsets[row];
    }
    Ok(offsets)
}
