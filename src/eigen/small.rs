//! The small matrices of a projected problem. They live on the host, in double precision whatever the vectors have.

use crate::Complex;
use std::ops::{Index, IndexMut, Range};

pub(super) type Number = Complex<f64>;

/// Stored column after column.
#[derive(Clone, Debug)]
pub(super) struct Small {
    pub rows: usize,
    pub cols: usize,
    pub elements: Vec<Number>,
}

impl Index<(usize, usize)> for Small {
    type Output = Number;

    #[inline]
    fn index(&self, (row, col): (usize, usize)) -> &Number {
        &self.elements[col * self.rows + row]
    }
}

impl IndexMut<(usize, usize)> for Small {
    #[inline]
    fn index_mut(&mut self, (row, col): (usize, usize)) -> &mut Number {
        &mut self.elements[col * self.rows + row]
    }
}

/// The magnitude. `hypot` differs between systems.
#[inline]
pub(super) fn modulus(value: Number) -> f64 {
    let (large, small) = (value.re.abs().max(value.im.abs()), value.re.abs().min(value.im.abs()));
    if small > 0.0 { large * (1.0 + (small / large) * (small / large)).sqrt() } else { large }
}

impl Small {
    pub fn from_fn(rows: usize, cols: usize, mut element: impl FnMut(usize, usize) -> Number) -> Self {
        Self { rows, cols, elements: (0..rows * cols).map(|at| element(at % rows, at / rows)).collect() }
    }

    pub fn zeros(rows: usize, cols: usize) -> Self {
        Self { rows, cols, elements: vec![Number::ZERO; rows * cols] }
    }

    pub fn diagonal(values: &[f64]) -> Self {
        Self::from_fn(values.len(), values.len(), |row, col| if row == col { values[row] } else { 0.0 }.into())
    }

    pub fn identity(size: usize) -> Self {
        Self::diagonal(&vec![1.0; size])
    }

    pub fn column(&self, col: usize) -> &[Number] {
        &self.elements[col * self.rows..][..self.rows]
    }

    pub fn column_norm(&self, col: usize) -> f64 {
        self.column(col).iter().map(Number::norm_sqr).sum::<f64>().sqrt()
    }

    pub fn block(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        Self::from_fn(rows.len(), cols.len(), |row, col| self[(rows.start + row, cols.start + col)])
    }

    pub fn add_block(&mut self, (top, left): (usize, usize), block: &Self) {
        for col in 0..block.cols {
            (0..block.rows).for_each(|row| self[(top + row, left + col)] += block[(row, col)]);
        }
    }

    pub fn adjoint(&self) -> Self {
        Self::from_fn(self.cols, self.rows, |row, col| self[(col, row)].conj())
    }

    pub fn mul(&self, other: &Self) -> Self {
        let mut product = Self::zeros(self.rows, other.cols);
        for (col, sums) in product.elements.chunks_mut(self.rows.max(1)).enumerate() {
            for (term, &factor) in other.column(col).iter().enumerate().filter(|(_, factor)| **factor != Number::ZERO) {
                sums.iter_mut().zip(self.column(term)).for_each(|(sum, element)| *sum += element * factor);
            }
        }
        product
    }

    /// An orthonormal basis of the columns, without those that add nothing to the ones before.
    pub fn orthonormal(&self) -> Self {
        let mut basis = Self::zeros(self.rows, 0);
        for col in 0..self.cols {
            let mut new = self.block(0..self.rows, col..col + 1);
            for known in (0..2 * basis.cols).map(|at| basis.column(at % basis.cols)) {
                let overlap: Number = known.iter().zip(&new.elements).map(|(known, new)| known.conj() * new).sum();
                new.elements.iter_mut().zip(known).for_each(|(new, known)| *new -= known * overlap);
            }
            let norm = new.column_norm(0);
            if norm > 1e-12 * self.column_norm(col) && norm > 1e-100 {
                basis.elements.extend(new.elements.iter().map(|element| element / norm));
                basis.cols += 1;
            }
        }
        basis
    }

    /// Cholesky's upper factor of a Gram matrix with a positive diagonal. Pivots are raised to the share `least` of
    /// their diagonal entry. Later columns ignore a weak one, so that the inverse loses no digits.
    pub fn cholesky(&self, least: f64) -> Self {
        let mut upper = Self::zeros(self.rows, self.rows);
        for row in 0..self.rows {
            let rest = |upper: &Self, col: usize| {
                (0..row).fold(self[(row, col)], |rest, at| rest - upper[(at, row)].conj() * upper[(at, col)])
            };
            let (whole, left) = (self[(row, row)].re, rest(&upper, row).re);
            let pivot = left.max(least * whole).sqrt();
            upper[(row, row)] = pivot.into();
            if left > least.max(1e-4) * whole {
                (row + 1..self.rows).for_each(|col| upper[(row, col)] = rest(&upper, col) / pivot);
            }
        }
        upper
    }

    /// The inverse of an upper triangle with a real diagonal.
    pub fn inverse_of_upper(&self) -> Self {
        let mut inverse = Self::identity(self.rows);
        for (col, x) in inverse.elements.chunks_mut(self.rows.max(1)).enumerate() {
            for row in (0..=col).rev() {
                let known = x[row] / self[(row, row)].re;
                x[row] = known;
                x[..row].iter_mut().zip(self.column(row)).for_each(|(x, element)| *x -= element * known);
            }
        }
        inverse
    }
}
