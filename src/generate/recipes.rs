//! The rows of each family.

use super::assemble::Recipe;
use crate::executor::zeroed;
use crate::index::ensure_fits;
use crate::random::Stream;
use crate::{Index, Result};
use rayon::prelude::*;

/// A cube of nodes, numbered along x, then y, then z.
pub(super) struct Grid {
    pub side: usize,
    /// Rows for each node.
    unknowns: usize,
}

impl Grid {
    pub fn new<I: Index>(side: u64, unknowns: usize) -> Result<Self> {
        ensure_fits::<I>(side.saturating_pow(3).saturating_mul(unknowns as u64), "rows")?;
        Ok(Self { side: side.max(1) as usize, unknowns })
    }

    pub fn rows(&self) -> usize {
        self.side.pow(3) * self.unknowns
    }

    pub fn point(&self, node: usize) -> [usize; 3] {
        [node % self.side, node / self.side % self.side, node / (self.side * self.side)]
    }

    /// Visits, in order, the nodes one step or less from `node` along at most `axes` axes.
    pub fn around(&self, node: usize, axes: usize, mut visit: impl FnMut(usize)) {
        let side = self.side;
        let near = |at: usize| (at.saturating_sub(1)..side.min(at + 2)).map(move |to| (to, to.abs_diff(at)));
        let (along_x, along_y) = (near(node % side), near(node / side % side));
        for (z, dz) in near(node / (side * side)) {
            for (y, dy) in along_y.clone() {
                for (x, _) in along_x.clone().filter(|(_, dx)| dx + dy + dz <= axes) {
                    visit(x + side * (y + side * z));
                }
            }
        }
    }
}

pub(super) struct Stencil {
    grid: Grid,
    axes: usize,
}

impl Stencil {
    /// Steps along one axis at a time give 7 points, and along three 27.
    pub fn new(grid: Grid, axes: usize) -> Self {
        Self { grid, axes }
    }
}

impl Recipe for Stencil {
    fn rows(&self) -> usize {
        self.grid.rows()
    }

    fn draws(&self, row: usize) -> usize {
        let mut count = 0;
        self.grid.around(row / self.grid.unknowns, self.axes, |_| count += self.grid.unknowns);
        count
    }

    fn draw(&self, row: usize, columns: &mut Vec<usize>) {
        let unknowns = self.grid.unknowns;
        self.grid.around(row / unknowns, self.axes, |node| columns.extend(node * unknowns..(node + 1) * unknowns));
    }
}

/// A renumbering, in both directions.
struct Shuffle {
    new_ids: Vec<usize>,
    old_ids: Vec<usize>,
}

impl Shuffle {
    /// Shuffles `0..len` within runs of `run`.
    fn new(len: usize, run: usize) -> Result<Self> {
        let (mut new_ids, mut old_ids) = (zeroed(len)?, zeroed(len)?);
        new_ids.par_chunks_mut(run).zip(old_ids.par_chunks_mut(run)).enumerate().for_each(
            |(at, (new_ids, old_ids))| {
                let (first, mut random) = (at * run, Stream::new(2).branch(at as u64));
                for last in 0..old_ids.len() {
                    old_ids[last] = first + last;
                    old_ids.swap(last, random.below(last as u64 + 1) as usize);
                }
                for (new_id, old_id) in (first..).zip(old_ids) {
                    new_ids[*old_id - first] = new_id;
                }
            },
        );
        Ok(Self { new_ids, old_ids })
    }
}

pub(super) struct Mesh {
    grid: Grid,
    shuffle: Shuffle,
}

impl Mesh {
    pub fn new(grid: Grid) -> Result<Self> {
        Ok(Self { shuffle: Shuffle::new(grid.rows(), 512)?, grid })
    }

    /// Whether the edge was kept. Both ends get one answer, so the pattern is symmetric.
    fn joins(a: usize, b: usize) -> bool {
        a == b || Stream::new(a.min(b) as u64).branch(a.max(b) as u64).below(2) == 0
    }
}

impl Recipe for Mesh {
    fn rows(&self) -> usize {
        self.grid.rows()
    }

    fn draws(&self, row: usize) -> usize {
        let (node, mut count) = (self.shuffle.old_ids[row], 0);
        self.grid.around(node, 3, |other| count += usize::from(Self::joins(node, other)));
        count
    }

    fn draw(&self, row: usize, columns: &mut Vec<usize>) {
        let node = self.shuffle.old_ids[row];
        // A dropped edge is overwritten, because a branch on it would be guessed wrong half the time.
        let (mut kept, mut count) = ([0; 27], 0);
        self.grid.around(node, 3, |other| {
            kept[count] = self.shuffle.new_ids[other];
            count += usize::from(Self::joins(node, other));
        });
        columns.extend(&kept[..count]);
    }
}

/// Holds the number of rows.
pub(super) struct Circuit(pub usize);

impl Circuit {
    const REACH: usize = 1000;

    /// The row's stream, and how many columns it draws near the diagonal and anywhere.
    fn begin(&self, row: usize) -> (Stream, usize, usize) {
        let (mut random, spacing) = (Stream::new(5).branch(row as u64), (self.0 / 8).max(1));
        let near = random.poisson(4.0);
        (random, near, if row.is_multiple_of(spacing) && row / spacing < 8 { self.0 / 10 } else { 0 })
    }
}

impl Recipe for Circuit {
    fn rows(&self) -> usize {
        self.0
    }

    fn draws(&self, row: usize) -> usize {
        let (_, near, far) = self.begin(row);
        1 + near + far
    }

    fn draw(&self, row: usize, columns: &mut Vec<usize>) {
        let (mut random, near, far) = self.begin(row);
        let mut below = |bound: usize| random.below(bound as u64) as usize;
        columns.push(row);
        columns
            .extend((0..near).map(|_| (row + below(2 * Self::REACH + 1)).saturating_sub(Self::REACH).min(self.0 - 1)));
        columns.extend((0..far).map(|_| below(self.0)));
    }
}

/// Draws for each row of `Rmat` and `Uniform`, on average.
const DEGREE: f64 = 16.0;

/// R-MAT, row by row: given the row's bits, the column's bits are independent of each other.
pub(super) struct Rmat {
    shuffle: Shuffle,
    /// The mean number of draws of a node, by how many of its bits are set.
    means: Vec<f64>,
}

impl Rmat {
    pub fn new(levels: u32) -> Result<Self> {
        let odds = |ones: u32, level: u32| if level < ones { 2.0 * 0.24 } else { 2.0 * 0.76 };
        let means = (0..=levels).map(|ones| (0..levels).fold(DEGREE, |mean, level| mean * odds(ones, level)));
        Ok(Self { shuffle: Shuffle::new(1 << levels, 1 << levels)?, means: means.collect() })
    }

    fn begin(&self, row: usize) -> (Stream, usize) {
        let mut random = Stream::new(3).branch(row as u64);
        let draws = random.poisson(self.means[self.shuffle.old_ids[row].count_ones() as usize]);
        (random, draws)
    }
}

impl Recipe for Rmat {
    fn rows(&self) -> usize {
        self.shuffle.old_ids.len()
    }

    fn draws(&self, row: usize) -> usize {
        self.begin(row).1
    }

    fn draw(&self, row: usize, columns: &mut Vec<usize>) {
        let ((mut random, draws), node) = (self.begin(row), self.shuffle.old_ids[row]);
        let first = columns.len();
        columns.extend((0..draws).map(|_| {
            // A bit is set with odds 0.19 / 0.76 = 1/4 where the row's is clear, and otherwise
            // 0.05 / 0.24 = 1/4 * 5/6. In binary 5/6 is 0.11010101..., read here from its end.
            let mut bits = || random.next() as usize;
            let five_sixths = bits() | (0..3).fold(bits(), |odds, _| odds & bits() | bits());
            bits() & bits() & (!node | five_sixths) & (self.rows() - 1)
        }));
        // In a loop of their own, these cache misses overlap.
        columns[first..].iter_mut().for_each(|column| *column = self.shuffle.new_ids[*column]);
    }
}

/// Holds the number of rows.
pub(super) struct Uniform(pub usize);

impl Uniform {
    fn begin(row: usize) -> (Stream, usize) {
        let mut random = Stream::new(4).branch(row as u64);
        let draws = random.poisson(DEGREE);
        (random, draws)
    }
}

impl Recipe for Uniform {
    fn rows(&self) -> usize {
        self.0
    }

    fn draws(&self, row: usize) -> usize {
        Self::begin(row).1
    }

    fn draw(&self, row: usize, columns: &mut Vec<usize>) {
        let (mut random, draws) = Self::begin(row);
        columns.extend((0..draws).map(|_| random.below(self.0 as u64) as usize));
    }
}
