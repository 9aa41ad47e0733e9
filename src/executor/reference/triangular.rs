//! The Reference's layout of a triangle is the whole matrix, as it is.

use crate::executor::op::{self, HostPattern, PackedLayout, TriangleLayout};
use crate::index::Word;
use crate::{Float, Result};

fn find<W: Word>(pattern: HostPattern<'_, W>, row: usize, col: usize) -> Option<usize> {
    let found = pattern.columns[pattern.row(row)].binary_search(&W::from_usize(col));
    found.ok().map(|at| pattern.start(row) + at)
}

pub(crate) fn analyse_triangle<W: Word>(op: op::AnalyseTriangle<'_>) -> Result<TriangleLayout> {
    let pattern = op.pattern.host::<W>()?;
    let diagonal = (0..pattern.rows()).map(|row| find(pattern, row, row).map_or(W::MISSING, W::from_usize));
    Ok(TriangleLayout {
        triangle: op.triangle,
        schedule: PackedLayout::new((), op.pattern.nnz()),
        sources: Vec::from_iter((0..op.pattern.nnz()).map(W::from_usize)).into(),
        diagonal: Vec::from_iter(diagonal).into(),
    })
}

pub(crate) fn triangular_solve<T: Float, W: Word>(op: op::TriangularSolve<'_>) -> Result<()> {
    op.layout.schedule.get::<()>()?;
    let (pattern, values, triangle) = (op.pattern.host::<W>()?, op.values.host::<T>()?, op.layout.triangle);
    let (rows, cols, diagonal) = (pattern.rows(), op.x.strided().cols(), op.layout.diagonal.array().host::<W>()?);
    let (b, mut x) = (op.b.map(|b| b.host::<T>()).transpose()?, op.x.host::<T>()?);
    for col in 0..cols {
        for row in (0..rows).map(|turn| if triangle.is_upper() { rows - 1 - turn } else { turn }) {
            let entries = pattern.row(row).map(|at| (pattern.columns[at].to_usize(), values[at]));
            let first = b.map_or(*x.at(row, col), |b| b.get(row, col));
            let subtract = |sum: T, (other, value): (usize, T)| sum - value * *x.at(other, col);
            let sum = match triangle.is_upper() {
                true => entries.rev().filter(|&(other, _)| other > row).fold(first, subtract),
                false => entries.filter(|&(other, _)| other < row).fold(first, subtract),
            };
            *x.at(row, col) = if triangle.is_unit() { sum } else { sum.over(values[diagonal[row].to_usize()]) };
        }
    }
    Ok(())
}

pub(crate) fn incomplete_lu<T: Float, W: Word>(op: op::IncompleteLu<'_>) -> Result<()> {
    let (pattern, diagonal) = (op.pattern.host::<W>()?, op.layout.diagonal.array().host::<W>()?);
    let (factors, column) = (op.factors.host::<T>()?, |at: usize| pattern.columns[at].to_usize());
    factors.copy_from_slice(op.values.host()?);
    for row in 0..pattern.rows() {
        for at in pattern.start(row)..diagonal[row].to_usize() {
            let (k, pivot) = (column(at), diagonal[column(at)].to_usize());
            factors[at] = factors[at].over(factors[pivot]);
            // The columns that both rows have, found from the shorter.
            let (own, above) = (at + 1..pattern.start(row + 1), pivot + 1..pattern.start(k + 1));
            for col in if own.len() < above.len() { own } else { above }.map(column) {
                if let (Some(own), Some(above)) = (find(pattern, row, col), find(pattern, k, col)) {
                    let product = factors[at] * factors[above];
                    factors[own] -= product;
                }
            }
        }
    }
    Ok(())
}
