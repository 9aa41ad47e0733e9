//! A dense table that tells stored zeros from absent entries. It shares no code with the library.

#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub rows: usize,
    pub cols: usize,
    cells: Vec<Option<f64>>,
}

/// The sum of those that are stored.
pub fn either(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    a.into_iter().chain(b).reduce(|a, b| a + b)
}

impl Table {
    pub fn new(rows: usize, cols: usize, mut cell: impl FnMut(usize, usize) -> Option<f64>) -> Self {
        Self { rows, cols, cells: (0..rows * cols).map(|at| cell(at / cols, at % cols)).collect() }
    }

    /// Small whole numbers, so that sums are exact in any order. Rows differ widely in length.
    pub fn random(random: &mut fastrand::Rng, rows: usize, cols: usize) -> Self {
        let fills = Vec::from_iter((0..rows).map(|_| (1.2 * random.f64()).powi(3)));
        Self::new(rows, cols, |row, _| (random.f64() < fills[row]).then(|| random.i32(-3..4).into()))
    }

    pub fn at(&self, row: usize, col: usize) -> Option<f64> {
        self.cells[row * self.cols + col]
    }

    /// A table of this shape, from each place and what this one has there.
    pub fn map(&self, mut cell: impl FnMut(usize, usize, Option<f64>) -> Option<f64>) -> Self {
        Self::new(self.rows, self.cols, |row, col| cell(row, col, self.at(row, col)))
    }

    pub fn transposed(&self) -> Self {
        Self::new(self.cols, self.rows, |row, col| self.at(col, row))
    }

    pub fn selected(&self, rows: &[usize], cols: &[usize]) -> Self {
        Self::new(rows.len(), cols.len(), |row, col| self.at(rows[row], cols[col]))
    }

    pub fn times(&self, other: &Self) -> Self {
        Self::new(self.rows, other.cols, |row, col| {
            (0..self.cols).map(|inner| Some(self.at(row, inner)? * other.at(inner, col)?)).fold(None, either)
        })
    }

    /// The stored entries, row after row.
    pub fn entries(&self) -> Vec<(usize, usize, f64)> {
        let stored = self.cells.iter().enumerate();
        stored.filter_map(|(at, &cell)| Some((at / self.cols, at % self.cols, cell?))).collect()
    }

    /// All elements, row after row.
    pub fn elements(&self) -> Vec<f64> {
        self.cells.iter().map(|cell| cell.unwrap_or(0.0)).collect()
    }
}
