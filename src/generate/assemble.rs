//! From a description of each row to a pattern, in parallel.

use crate::executor::zeroed;
use crate::index::ensure_fits;
use crate::{Index, Pattern, Result};
use rayon::prelude::*;
use std::ops::Range;

/// A square pattern whose rows can be made in any order.
pub(crate) trait Recipe: Sync {
    fn rows(&self) -> usize;

    /// How many columns `draw` gives.
    fn draws(&self, row: usize) -> usize;

    /// Appends the columns of `row`, in any order and with any repeats.
    fn draw(&self, row: usize, columns: &mut Vec<usize>);
}

/// Rows in one task.
const BLOCK: usize = 2048;

/// The rows in `range`, with all columns.
pub(crate) fn assemble<I: Index>(recipe: &dyn Recipe, range: Range<usize>) -> Result<Pattern<I>> {
    let rows = range.len();
    let mut offsets = zeroed::<I>(rows + 1)?;
    let capacity = draws_by_block(recipe, range.clone());
    let mut columns = zeroed::<I>(ensure_fits::<I>(capacity.iter().sum::<usize>() as u64, "drawn entries")?)?;

    let blocks = cut(&mut columns, &capacity).into_par_iter().zip(offsets[1..].par_chunks_mut(BLOCK)).enumerate();
    let kept: Vec<usize> = blocks
        .map(|(block, (columns, ends))| {
            let (mut drawn, mut len) = (Vec::new(), 0);
            for (row, end) in (range.start + block * BLOCK..).zip(ends) {
                sorted_row(recipe, row, &mut drawn);
                for (column, &id) in columns[len..len + drawn.len()].iter_mut().zip(&drawn) {
                    *column = I::from_usize(id);
                }
                len += drawn.len();
                *end = I::from_usize(len);
            }
            len
        })
        .collect();

    // Repeats left a gap at the end of their block.
    if kept != capacity {
        let mut closed = zeroed(kept.iter().sum())?;
        let blocks = cut(&mut closed, &kept).into_par_iter().zip(cut(&mut columns, &capacity));
        blocks.for_each(|(target, source)| target.copy_from_slice(&source[..target.len()]));
        columns = closed;
    }
    let starts = Vec::from_iter(kept.iter().scan(0, |end, len| Some(std::mem::replace(end, *end + len))));
    offsets[1..].par_chunks_mut(BLOCK).zip(starts).for_each(|(ends, start)| {
        ends.iter_mut().for_each(|end| *end = I::from_usize(start + end.to_usize()));
    });
    Pattern::new(rows, recipe.rows(), offsets, columns)
}

fn draws_by_block(recipe: &dyn Recipe, rows: Range<usize>) -> Vec<usize> {
    rows.into_par_iter().fold_chunks(BLOCK, || 0, |sum, row| sum + recipe.draws(row)).collect()
}

fn sorted_row(recipe: &dyn Recipe, row: usize, columns: &mut Vec<usize>) {
    columns.clear();
    recipe.draw(row, columns);
    columns.sort_unstable();
    columns.dedup();
}

pub(super) fn cut<'a, T>(mut rest: &'a mut [T], lengths: &[usize]) -> Vec<&'a mut [T]> {
    lengths.iter().map_while(|&len| rest.split_off_mut(..len)).collect()
}
