//! Writing dense operands without arithmetic.

use super::Rayon;
use super::tasks::share;
use crate::executor::{HostDense, HostDenseMut, Layout, op};
use crate::{Element, Result};

/// The side of the tiles in which a copy changes direction. Both tiles stay in the first cache.
const TILE: usize = 32;
/// The most elements that are moved in one go where nothing changes direction.
const LINE: usize = 1 << 12;

pub(crate) fn copy<T: Element>(threads: &Rayon, op: op::CopyDense<'_>) -> Result<()> {
    copy_dense(threads, op.source.host::<T>()?, op.target.host::<T>()?);
    Ok(())
}

/// Copies between operands of one shape.
pub(super) fn copy_dense<T: Element>(threads: &Rayon, source: HostDense<'_, T>, target: HostDenseMut<'_, T>) {
    let walk = Walk::new(source.layout(), target.layout());
    walk.run(threads, &|from, to, len| {
        // SAFETY: the walk names elements of the source, and each element of the target once.
        unsafe {
            let (from, to) = (source.pointer(0, 0).add(from), target.pointer(0, 0).add(to));
            match (walk.source.col_stride, walk.target.col_stride) {
                (1, 1) => to.copy_from_nonoverlapping(from, len),
                (read, write) => (0..len).for_each(|at| to.add(at * write).write(from.add(at * read).read())),
            }
        }
    });
}

/// Two layouts of one shape, turned so that the target's rows run along its memory.
struct Walk {
    source: Layout,
    target: Layout,
}

impl Walk {
    fn new(mut source: Layout, mut target: Layout) -> Self {
        assert!((source.rows, source.cols) == (target.rows, target.cols));
        if target.cols == 1 || (target.rows > 1 && target.row_stride < target.col_stride) {
            (source, target) = (source.transposed(), target.transposed());
        }
        if source.is_row_major() && target.is_row_major() {
            source = Layout::row_major(1, source.rows * source.cols);
            target = source;
        }
        Self { source, target }
    }

    /// Calls `line` with the source's position, the target's and a length, for parts of rows.
    fn run(&self, threads: &Rayon, line: &(dyn Fn(usize, usize, usize) + Sync)) {
        let Layout { rows, cols, row_stride, col_stride } = self.source;
        let (height, width) =
            if rows > 1 && row_stride < col_stride { (TILE, TILE) } else { (LINE.div_ceil(cols.max(1)), LINE) };
        let across = cols.div_ceil(width);
        let tasks = threads.tasks_for(rows * cols);
        threads.for_each(tasks, &|task| {
            for tile in share(rows.div_ceil(height) * across, task, tasks) {
                let (top, col) = (tile / across * height, tile % across * width);
                for row in top..rows.min(top + height) {
                    let position = |layout: Layout| row * layout.row_stride + col * layout.col_stride;
                    line(position(self.source), position(self.target), width.min(cols - col));
                }
            }
        });
    }
}
