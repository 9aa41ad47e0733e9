//! Matrices made of other matrices, and of diagonals.

use super::gather::conjugate_into;
use super::{Csr, CsrView, DenseView, Pattern, Triplets, Vector};
use crate::error::{ensure, error};
use crate::executor::op::Capacity;
use crate::index::ensure_fits;
use crate::{Exec, Index, Result, Scalar, Value, expr};

impl<T: Value, I: Index> Csr<T, I> {
    /// The matrix with these rows of blocks, where `None` has no entries. Each row and each column
    /// of blocks needs one that gives its size.
    ///
    /// ```
    /// use sparsile::{Csr, Exec};
    ///
    /// let a: Csr<f64> = Csr::identity(&Exec::default(), 2)?;
    /// let b = Csr::new(1, 2, vec![0, 2], vec![0, 1], vec![3.0, 4.0])?;
    /// let saddle = Csr::from_blocks(&[[Some(a.view()), Some(b.t())], [Some(b.view()), None]])?;
    /// assert_eq!(saddle.mul(&[1.0, 1.0, 1.0])?, [4.0, 5.0, 7.0]);
    /// # Ok::<(), sparsile::Error>(())
    /// ```
    pub fn from_blocks<'a>(blocks: &[impl AsRef<[Option<CsrView<'a, T, I>>]>]) -> Result<Self> {
        let (across, mut placed) = (blocks.first().map_or(0, |row| row.as_ref().len()), Vec::new());
        for (row, line) in blocks.iter().map(AsRef::as_ref).enumerate() {
            ensure!(line.len() == across, Shape, "row {row} has {} blocks, but the first has {across}", line.len());
            placed.extend(line.iter().enumerate().filter_map(|(col, block)| Some(([row, col], block.clone()?))));
        }
        compose([blocks.len(), across], &placed)
    }

    /// The matrices one below the other.
    pub fn vstack<'a>(blocks: impl IntoIterator<Item = impl Into<CsrView<'a, T, I>>>) -> Result<Self> {
        let placed = Vec::from_iter((0..).zip(blocks).map(|(at, block)| ([at, 0], block.into())));
        compose([placed.len(), 1], &placed)
    }

    /// The matrices side by side.
    pub fn hstack<'a>(blocks: impl IntoIterator<Item = impl Into<CsrView<'a, T, I>>>) -> Result<Self> {
        let placed = Vec::from_iter((0..).zip(blocks).map(|(at, block)| ([0, at], block.into())));
        compose([1, placed.len()], &placed)
    }

    /// The matrices along the diagonal.
    pub fn block_diagonal<'a>(blocks: impl IntoIterator<Item = impl Into<CsrView<'a, T, I>>>) -> Result<Self> {
        let placed = Vec::from_iter((0..).zip(blocks).map(|(at, block)| ([at, at], block.into())));
        compose([placed.len(); 2], &placed)
    }
}

/// A block, and its row and column among the blocks.
type Placed<'a, T, I> = ([usize; 2], CsrView<'a, T, I>);

/// Where each of `count` rows of blocks starts, and the last ends; or for `side` 1 each column.
fn bounds<T: Value, I: Index>(side: usize, count: usize, blocks: &[Placed<'_, T, I>]) -> Result<Vec<usize>> {
    let (what, mut sizes, mut bounds) = (["row", "column"][side], vec![None; count], vec![0]);
    for (place @ [row, col], block) in blocks {
        let size = [block.rows(), block.cols()][side];
        let wanted = *sizes[place[side]].get_or_insert(size);
        ensure!(
            size == wanted,
            Shape,
            "block ({row}, {col}) has {size} {what}s, but another in its {what} has {wanted}"
        );
    }
    for (at, size) in sizes.into_iter().enumerate() {
        let size =
            size.ok_or_else(|| error!(Shape, "{what} {at} has no block to give its size; use `Csr::empty` for one"))?;
        bounds.push(ensure_fits::<I>((bounds[at] as u64).saturating_add(size as u64), &format!("{what}s"))?);
    }
    Ok(bounds)
}

/// `blocks` are listed row after row.
fn compose<T: Value, I: Index>(counts: [usize; 2], blocks: &[Placed<'_, T, I>]) -> Result<Csr<T, I>> {
    let exec = blocks.first().ok_or_else(|| error!(Shape, "there are no blocks"))?.1.exec();
    let (tops, lefts) = (bounds(0, counts[0], blocks)?, bounds(1, counts[1], blocks)?);
    let (rows, cols) = (tops[counts[0]], lefts[counts[1]]);
    let total = |size: &dyn Fn(&CsrView<'_, T, I>) -> usize| {
        blocks.iter().fold(0u64, |sum, block| sum.saturating_add(size(&block.1) as u64))
    };
    let nnz = Capacity::of::<T, I>(exec.device()).ensure(total(&|block| block.nnz()))?;
    let height = ensure_fits::<I>(total(&|block| block.rows()), "rows in all blocks")?;

    // First all blocks go one below the other, each in its own columns.
    let mut offsets = Vector::<I>::zeros(exec, height + 1)?;
    let (mut columns, mut values) = (Vector::<I>::unwritten(exec, nnz)?, Vector::<T>::unwritten(exec, nnz)?);
    let (mut top, mut first) = (0, 0);
    for ([row, col], view) in blocks {
        view.ensure_operand(exec, (view.rows(), view.cols()), &format!("block ({row}, {col})"))?;
        let block = view.resolve()?;
        let (pattern, entries) = (block.pattern.operand(), first..first + view.nnz());
        let moved = [
            (
                offsets.view_mut()?.slice(top..top + view.rows() + 1)?,
                pattern.offsets,
                first.wrapping_sub(block.pattern.base()?),
            ),
            (columns.view_mut()?.slice(entries.clone())?, pattern.columns, lefts[*col]),
        ];
        for (mut target, ids, shift) in moved {
            let ids = DenseView::<I>::wrap(exec, ids.signed_as::<I>().into());
            expr::update(&mut target, &ids, |_, id| id.convert::<usize>().wrapping_add(shift).convert())?;
        }
        if size_of::<T>() > 0 {
            conjugate_into::<T>(exec, block.values, block.conjugate, values.array_mut()?.slice(entries.clone()))?;
        }
        (top, first) = (top + view.rows(), entries.end);
    }
    let matrix = |offsets: Vector<I>, columns: Vector<I>, values: Vector<T>| {
        Csr::from_pattern(&Pattern::trusted(exec, cols, offsets.buffer().clone(), columns.buffer().clone()), values)
    };
    let tall = matrix(offsets, columns, values)?;
    if height == rows {
        return Ok(tall);
    }

    // Then the rows of blocks that stand side by side take turns, and each turn becomes one row.
    let (mut order, mut starts) =
        (Vector::<I>::unwritten(exec, height)?, Vector::filled(exec, rows + 1, I::from_usize(height))?);
    let mut top = 0;
    for (line, ends) in blocks.chunk_by(|a, b| a.0[0] == b.0[0]).zip(tops.windows(2)) {
        let (across, len) = (line.len(), ends[1] - ends[0]);
        expr::update(&mut order.view_mut()?.slice(top..top + across * len)?, expr::index(), |_, at| {
            (at % across * len + at / across + top).convert()
        })?;
        expr::update(&mut starts.view_mut()?.slice(ends[0]..ends[1])?, expr::index(), |_, at| {
            (at * across + top).convert()
        })?;
        top += across * len;
    }
    let (offsets, columns, values) = tall.select(&order, ..)?.into_arrays();
    matrix(offsets.select_trusted(&starts)?, columns, values)
}

impl<T: Scalar, I: Index> Csr<T, I> {
    /// The matrix on `exec` with these diagonals, each given by its `column - row` and its values.
    /// One value stands for a whole diagonal; more must be on `exec` already.
    ///
    /// ```
    /// use sparsile::{Csr, Exec};
    ///
    /// let a: Csr<f64> = Csr::from_diagonals(&Exec::default(), 3, 3, [(-1, [-1.0]), (0, [2.0]), (1, [-1.0])])?;
    /// assert_eq!(a.mul(&[1.0, 1.0, 1.0])?, [1.0, 0.0, 1.0]);
    /// # Ok::<(), sparsile::Error>(())
    /// ```
    pub fn from_diagonals(
        exec: &Exec,
        rows: usize,
        cols: usize,
        diagonals: impl IntoIterator<Item = (i64, impl Into<Vector<T>>)>,
    ) -> Result<Self> {
        let mut diagonals = Vec::from_iter(diagonals.into_iter().map(|(offset, values)| (offset, values.into())));
        diagonals.sort_by_key(|&(offset, _)| offset);
        if let Some(pair) = diagonals.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(error!(Invalid, "diagonal {} is given twice", pair[0].0));
        }
        Pattern::<I>::ensure_shape_fits(rows, cols)?;
        // Its first row, its first column and its length.
        let span = |offset: i64| {
            let distance = usize::try_from(offset.unsigned_abs()).unwrap_or(usize::MAX);
            let (row, col) = if offset < 0 { (distance, 0) } else { (0, distance) };
            (row, col, rows.saturating_sub(row).min(cols.saturating_sub(col)))
        };
        let total = diagonals.iter().fold(0u64, |sum, (offset, _)| sum.saturating_add(span(*offset).2 as u64));
        let (nnz, mut first) = (Capacity::of::<T, I>(exec.device()).ensure(total)?, 0);
        let (mut row_ids, mut column_ids) = (Vector::<I>::unwritten(exec, nnz)?, Vector::<I>::unwritten(exec, nnz)?);
        let mut all = Vector::<T>::unwritten(exec, nnz)?;
        for (offset, values) in &diagonals {
            let (row, col, len) = span(*offset);
            ensure!(
                [1, len].contains(&values.len()),
                Shape,
                "diagonal {offset} of a {rows}x{cols} matrix has {len} elements, not {}",
                values.len()
            );
            for (ids, start) in [(&mut row_ids, row), (&mut column_ids, col)] {
                expr::update(&mut ids.view_mut()?.slice(first..first + len)?, expr::index(), |_, at| {
                    at.wrapping_add(start).convert()
                })?;
            }
            let mut target = all.view_mut()?.slice(first..first + len)?;
            match values.len() {
                1 => target.fill(values.get(0)?),
                _ => values.ensure_on(exec, &format!("diagonal {offset}")).and_then(|()| target.copy_from(values)),
            }?;
            first += len;
        }
        Triplets::trusted(rows, cols, row_ids, column_ids, all).to_csr()
    }
}
