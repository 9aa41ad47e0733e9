use super::select::collect;
use super::spmv::{blend, ordered_sum};
use crate::executor::op::{self, BlocksRef, MovedPattern, NewPattern, ProductTypes};
use crate::executor::zeroed;
use crate::index::Word;
use crate::semiring::Semiring;
use crate::{Result, Value};
use std::collections::BTreeSet;

pub(crate) fn to_blocks<W: Word>(op: op::CsrToBlocks<'_>) -> Result<MovedPattern> {
    let (pattern, size) = (op.pattern.host::<W>()?, op.size);
    let mut blocks = BTreeSet::new();
    for row in 0..pattern.rows() {
        blocks.extend(pattern.row(row).map(|at| (row / size, pattern.columns[at].to_usize() / size)));
    }
    let elements = (blocks.len() as u64).saturating_mul(size as u64).saturating_mul(size as u64);
    let mut positions = zeroed::<W>(op.capacity.ensure(elements)?)?;
    for (block, &(block_row, block_column)) in blocks.iter().enumerate() {
        for element in 0..size * size {
            let (row, column) = (block_row * size + element / size, block_column * size + element % size);
            let place = pattern.columns[pattern.row(row)].binary_search(&W::from_usize(column));
            positions[block * size * size + element] =
                place.map_or(W::MISSING, |place| W::from_usize(pattern.start(row) + place));
        }
    }
    let offsets = super::offsets_of(pattern.rows() / size, blocks.iter().map(|block| W::from_usize(block.0)))?;
    let columns = Vec::from_iter(blocks.iter().map(|block| W::from_usize(block.1)));
    Ok(MovedPattern::new(NewPattern::new(offsets, columns), positions))
}

/// For any row of the whole matrix, the column and the value's position of each of its entries.
fn entries<W: Word>(blocks: BlocksRef<'_>) -> Result<impl Fn(usize) -> Vec<(usize, usize)>> {
    let (pattern, size) = (blocks.pattern.host::<W>()?, blocks.size);
    Ok(move |row: usize| {
        let line = |block: usize| {
            let (column, position) = (pattern.columns[block].to_usize() * size, (block * size + row % size) * size);
            (column..column + size).zip(position..)
        };
        pattern.row(row / size).flat_map(line).collect()
    })
}

pub(crate) fn from_blocks<W: Word>(op: op::BlocksToCsr<'_>) -> Result<MovedPattern> {
    let BlocksRef { pattern, size } = op.blocks;
    collect::<W>(pattern.rows() * size, pattern.nnz() * size * size, &entries::<W>(op.blocks)?)
}

pub(crate) fn block_spmv<K: ProductTypes>(op: op::BlockSpmv<'_>) -> Result<()> {
    let (entries, values, product) = (entries::<K::W>(op.blocks)?, op.values.host::<K::A>()?, op.product);
    let (x, mut y) = (product.x.host::<K::X>()?, op.y.host::<K::Y>()?);
    for row in 0..op.blocks.pattern.rows() * op.blocks.size {
        if let Some(mask) = product.mask
            && mask.flags.host::<bool>()?[row] != mask.wanted
        {
            continue;
        }
        let entries = entries(row);
        let term = |at: usize| K::S::mul(values[entries[at].1].convert(), x.get(entries[at].0, 0).convert());
        let (sum, y) = (ordered_sum::<K::C, K::S>(0..entries.len(), &term), y.at(row, 0));
        *y = blend::<K::C, K::S>(product.alpha.typed()?, sum, product.beta.typed()?, y.convert()).convert();
    }
    Ok(())
}
