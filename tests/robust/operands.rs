//! Seeded operands for every operation, and results as bits.

use sparsile::{Csr, Dense, Exec, Index, Pattern, Result, Vector};
use std::collections::BTreeSet;

/// The columns of the dense operands.
pub const WIDTH: usize = 4;

/// Rows of the given lengths, with columns drawn anywhere.
pub fn scattered<I: Index>(cols: usize, lengths: impl IntoIterator<Item = usize>) -> Result<Csr<f64, I>> {
    let mut random = fastrand::Rng::with_seed(cols as u64);
    let row = |len: usize| {
        let mut chosen = BTreeSet::new();
        for last in cols - len..cols {
            if !chosen.insert(random.usize(..=last)) {
                chosen.insert(last);
            }
        }
        chosen
    };
    from_rows(cols, lengths.into_iter().map(row))
}

/// A square matrix with entries on these diagonals.
pub fn banded<I: Index>(size: usize, diagonals: &[isize]) -> Result<Csr<f64, I>> {
    let row = |row: usize| diagonals.iter().filter_map(move |&step| row.checked_add_signed(step));
    from_rows(size, (0..size).map(|at| row(at).filter(|&col| col < size)))
}

pub fn from_rows<I: Index>(
    cols: usize,
    rows: impl IntoIterator<Item: IntoIterator<Item = usize>>,
) -> Result<Csr<f64, I>> {
    let (mut offsets, mut columns) = (vec![I::from_usize(0)], Vec::new());
    for row in rows {
        columns.extend(row.into_iter().map(I::from_usize));
        offsets.push(I::from_usize(columns.len()));
    }
    let values = numbers(columns.len());
    Csr::new(offsets.len() - 1, cols, offsets, columns, values)
}

/// A band in which neighbouring rows have the same columns: mostly `height` of them, with up to `longest` entries.
pub fn supernodal<I: Index>(rows: usize, cols: usize, height: usize, longest: usize) -> Result<Csr<f64, I>> {
    let mut random = fastrand::Rng::with_seed(height as u64);
    let nodes = (0..).flat_map(|node: usize| {
        let len = if node % 16 == 5 { longest } else { random.usize(..12) };
        let columns = BTreeSet::from_iter((0..len).map(|at| (node * height + 2 * at + random.usize(..2)) % cols));
        std::iter::repeat_n(columns, if node % 9 == 4 { random.usize(1..2 * height + 1) } else { height })
    });
    from_rows(cols, nodes.take(rows))
}

/// An operand with rows long enough for a device to order the sparse rows.
pub fn wide(exec: &Exec, rows: usize) -> Result<Dense<f64>> {
    Dense::from_rows(rows, 32, numbers(rows * 32))?.to(exec)
}

/// Numbers whose sums change with their order.
fn numbers(len: usize) -> Vector<f64> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| random.f64() - 0.5).collect()
}

/// What operations only read.
pub struct Inputs<I: Index> {
    pub a: Csr<f64, I>,
    /// It has a row for each column of `a`.
    pub b: Csr<f64, I>,
    /// It has the shape of `a`, and some of its entries.
    pub beside: Csr<f64, I>,
    /// It has the shape of `a b`, and some of its entries.
    pub mask: Csr<f64, I>,
    /// These have an element or a row for each column of `a`.
    pub x: Vector<f64>,
    pub xs: Dense<f64>,
    /// These have one for each row.
    pub y: Vector<f64>,
    pub ys: Dense<f64>,
    /// Permutations of the rows, of the columns and of the entries.
    pub row_order: Vector<I>,
    pub column_order: Vector<I>,
    pub entry_order: Vector<I>,
    /// Results to write over: of `a b`, and of `a + beside`.
    product: Csr<f64, I>,
    sum: Csr<f64, I>,
}

impl<I: Index> Inputs<I> {
    pub fn new(a: Csr<f64, I>, b: Csr<f64, I>) -> Result<Self> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut order = |len: usize| {
            let mut ids = Vec::from_iter((0..len).map(I::from_usize));
            random.shuffle(&mut ids);
            Vector::from(ids)
        };
        let shifted = |pattern: &Pattern<I>| {
            let moved = |at: &I| (at.to_usize() + at.to_usize() % 2) % pattern.cols();
            let rows = pattern.row_iter()?.map(|row| BTreeSet::from_iter(row.iter().step_by(2).map(moved)));
            from_rows(pattern.cols(), rows)
        };
        let dense = |rows: usize| Dense::from_rows(rows, WIDTH, numbers(rows * WIDTH));
        let (product, beside) = (a.pattern().multiply(b.pattern())?, shifted(a.pattern())?);
        let sum = a.pattern().add(beside.pattern())?;
        let inputs = Self {
            mask: shifted(&product)?,
            x: numbers(a.cols()),
            xs: dense(a.cols())?,
            y: numbers(a.rows()),
            ys: dense(a.rows())?,
            row_order: order(a.rows()),
            column_order: order(a.cols()),
            entry_order: order(a.nnz()),
            product: Csr::from_pattern(&product, numbers(product.nnz()))?,
            sum: Csr::from_pattern(&sum, numbers(sum.nnz()))?,
            a,
            b,
            beside,
        };
        inputs.to(&Exec::reference())
    }

    /// Factors with empty, short and long rows, whose product has rows of every class.
    pub fn uneven() -> Result<Self> {
        let lengths = [3, 0, 4200, 2000, 300, 130, 64, 33, 32, 1, 0, 0].into_iter().chain((0..24).map(|row| row % 9));
        let inner = |row: usize| if row % 2100 == 7 { 700 } else { 1 + usize::from(row % 100 == 1) * 39 };
        Self::new(scattered(4200, lengths)?, scattered(9000, (0..4200).map(inner))?)
    }

    /// Square factors with short, regular rows.
    pub fn stencil(size: usize) -> Result<Self> {
        Self::new(banded(size, &[-9, -1, 0, 1, 9])?, banded(size, &[-1, 0, 1])?)
    }

    /// On a device these are new arrays, of which nothing is known yet.
    pub fn to(&self, exec: &Exec) -> Result<Self> {
        macro_rules! moved {
            ($($field:ident),*) => { Self { $($field: self.$field.to(exec)?),* } };
        }
        Ok(moved!(a, b, beside, mask, x, xs, y, ys, row_order, column_order, entry_order, product, sum))
    }

    pub fn exec(&self) -> &Exec {
        self.a.exec()
    }

    /// They share memory with the inputs, so the first write to each allocates too.
    pub fn outputs(&self) -> Outputs<I> {
        let Self { a, x, y, ys, product, sum, .. } = self;
        Outputs { a: a.clone(), x: x.clone(), y: y.clone(), ys: ys.clone(), product: product.clone(), sum: sum.clone() }
    }
}

/// What operations write over.
pub struct Outputs<I: Index> {
    pub a: Csr<f64, I>,
    pub x: Vector<f64>,
    pub y: Vector<f64>,
    pub ys: Dense<f64>,
    pub product: Csr<f64, I>,
    pub sum: Csr<f64, I>,
}

impl<I: Index> Outputs<I> {
    pub fn bits(&self) -> Result<Bits> {
        let all = [self.a.values(), &self.x, &self.y, self.ys.elements(), self.product.values(), self.sum.values()];
        Ok(all.into_iter().map(reals).collect::<Result<Vec<_>>>()?.concat())
    }
}

/// A result, for comparing.
pub type Bits = Vec<u64>;

pub fn reals(vector: &Vector<f64>) -> Result<Bits> {
    Ok(vector.to_vec()?.iter().map(|value| value.to_bits()).collect())
}

pub fn ids<I: Index>(vector: &Vector<I>) -> Result<Bits> {
    Ok(vector.to_vec()?.iter().map(|id| id.to_usize() as u64).collect())
}

pub fn entries<I: Index>(matrix: &Csr<f64, I>) -> Result<Bits> {
    Ok([ids(&matrix.pattern().offsets())?, ids(&matrix.pattern().column_ids())?, reals(matrix.values())?].concat())
}
