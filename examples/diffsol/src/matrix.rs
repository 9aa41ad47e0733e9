//! diffsol's matrix traits, for a `Csr` and its `Pattern`. Vectors stay faer's, which are operands as they are.

use diffsol_la::{Context, FaerContext, FaerVec, FaerVecIndex, LaError, Matrix, MatrixCommon, MatrixSparsity};
use diffsol_la::{MatrixSparsityRef, Scale, Vector, VectorCommon, VectorIndex};
use sparsile::{Csr, Exec, Pattern, Result, SpgeamOptions, Triplets, Value};
use std::ops::Mul;

/// Most of diffsol's methods cannot return an error, so a wrong shape panics, as with its own matrices.
#[derive(Clone, Debug)]
pub struct Sparse(pub Csr<f64>, FaerContext);

impl Sparse {
    fn new(matrix: Csr<f64>, context: FaerContext) -> Self {
        assert_eq!(context.nbatch(), 1, "batches of matrices are not supported");
        Self(matrix, context)
    }

    fn values_mut(&mut self) -> &mut [f64] {
        self.0.values_mut().unwrap().into_slice().unwrap()
    }
}

pub fn la_error(error: sparsile::Error) -> LaError {
    LaError::Other(error.to_string())
}

fn triplets<T: Value>(rows: usize, cols: usize, at: Vec<(usize, usize)>, values: Vec<T>) -> Result<Triplets<T>> {
    assert_eq!(at.len(), values.len(), "each position needs one value");
    let mut list = Triplets::new(rows, cols)?;
    list.extend(at.into_iter().zip(values).map(|((row, col), value)| (row, col, value)))?;
    Ok(list)
}

impl MatrixCommon for Sparse {
    type T = f64;
    type V = FaerVec<f64>;
    type C = FaerContext;
    type Inner = Csr<f64>;

    fn nrows(&self) -> usize {
        self.0.rows()
    }

    fn ncols(&self) -> usize {
        self.0.cols()
    }

    fn inner(&self) -> &Csr<f64> {
        &self.0
    }
}

impl Mul<Scale<f64>> for Sparse {
    type Output = Self;

    fn mul(mut self, factor: Scale<f64>) -> Self {
        self.0.scale(factor.value()).unwrap();
        self
    }
}

impl Mul<Scale<f64>> for &Sparse {
    type Output = Sparse;

    fn mul(self, factor: Scale<f64>) -> Sparse {
        self.clone() * factor
    }
}

impl Matrix for Sparse {
    type Sparsity = Pattern;
    // A clone shares the memory.
    type SparsityRef<'a> = Pattern;

    fn zeros(rows: usize, cols: usize, context: FaerContext) -> Self {
        Self::new(Csr::empty(&Exec::default(), rows, cols).unwrap(), context)
    }

    fn new_from_sparsity(_: usize, _: usize, pattern: Option<Pattern>, context: FaerContext) -> Self {
        let pattern = pattern.expect("a sparse matrix needs a pattern");
        Self::new(Csr::from_pattern(&pattern, vec![0.0; pattern.nnz()]).unwrap(), context)
    }

    fn from_diagonal(values: &Self::V) -> Self {
        Self::new(Csr::from_diagonal(values.clone_as_vec()).unwrap(), *values.context())
    }

    fn try_from_triplets(
        rows: usize,
        cols: usize,
        at: Vec<(usize, usize)>,
        values: Vec<f64>,
        context: FaerContext,
    ) -> Result<Self, LaError> {
        Ok(Self::new(triplets(rows, cols, at, values).and_then(|list| list.to_csr()).map_err(la_error)?, context))
    }

    fn sparsity(&self) -> Option<Pattern> {
        Some(self.0.pattern().clone())
    }

    fn context(&self) -> &FaerContext {
        &self.1
    }

    fn inner_mut(&mut self) -> &mut Csr<f64> {
        &mut self.0
    }

    fn triplet_iter(&self) -> (impl Iterator<Item = (usize, usize)> + '_, impl Iterator<Item = f64> + '_) {
        (self.0.pattern().entries().unwrap(), self.0.values().as_slice().unwrap().iter().copied())
    }

    fn partition_indices_by_zero_diagonal(&self) -> (FaerVecIndex, FaerVecIndex) {
        let diagonal = self.0.diagonal().unwrap().into_vec().unwrap();
        let (zeros, others) = (0..diagonal.len()).partition(|&row| diagonal[row] == 0.0);
        (FaerVecIndex::from_vec(zeros, self.1), FaerVecIndex::from_vec(others, self.1))
    }

    fn gemv(&self, alpha: f64, x: &Self::V, beta: f64, y: &mut Self::V) {
        self.0.mul_add(alpha, x.inner(), beta, y.inner_mut()).unwrap();
    }

    fn scale_add_and_assign(&mut self, x: &Self, beta: f64, y: &Self) {
        self.0 = x.0.add_with(&y.0, &SpgeamOptions::new().beta(beta)).unwrap();
    }

    fn copy_from(&mut self, other: &Self) {
        self.0 = other.0.clone();
    }

    fn set_column(&mut self, column: usize, values: &Self::V) {
        for (row, _, value) in self.0.entries_mut().unwrap().filter(|entry| entry.1 == column) {
            *value = values.get_index(row);
        }
    }

    fn add_column_to_vector(&self, column: usize, sums: &mut Self::V) {
        for (row, _, value) in self.0.entries().unwrap().filter(|entry| entry.1 == column) {
            sums.inner_mut().row_mut(row).iter_mut().for_each(|sum| *sum += value);
        }
    }

    fn add_columns_to_batched_vector(&self, sums: &mut Self::V) {
        self.0.entries().unwrap().for_each(|(row, col, value)| sums.inner_mut()[(row, col)] += value);
    }

    fn set_data_with_indices(&mut self, to: &FaerVecIndex, from: &FaerVecIndex, data: &Self::V) {
        let values = self.values_mut();
        for (to, from) in to.clone_as_vec().into_iter().zip(from.clone_as_vec()) {
            values[to] = data.get_index(from);
        }
    }

    fn gather(&mut self, other: &Self, from: &FaerVecIndex) {
        let source = other.0.values().as_slice().unwrap();
        self.values_mut().iter_mut().zip(from.clone_as_vec()).for_each(|(value, from)| *value = source[from]);
    }
}

/// What diffsol asks of owned and of borrowed patterns alike.
macro_rules! shape {
    () => {
        fn nrows(&self) -> usize {
            self.rows()
        }

        fn ncols(&self) -> usize {
            self.cols()
        }

        fn is_sparse() -> bool {
            true
        }

        fn indices(&self) -> Vec<(usize, usize)> {
            self.entries().unwrap().collect()
        }
    };
}

impl MatrixSparsity<Sparse> for Pattern {
    shape!();

    fn try_from_indices(rows: usize, cols: usize, at: Vec<(usize, usize)>) -> Result<Self, LaError> {
        let values = vec![(); at.len()];
        triplets(rows, cols, at, values).and_then(|list| list.to_pattern()).map_err(la_error)
    }

    fn new_diagonal(size: usize) -> Self {
        Csr::<f64>::identity(&Exec::default(), size).unwrap().pattern().clone()
    }

    fn union(self, other: Self) -> Result<Self, LaError> {
        self.add(&other).map_err(la_error)
    }

    fn as_ref(&self) -> Self {
        self.clone()
    }

    fn get_index(&self, at: &[(usize, usize)], context: FaerContext) -> FaerVecIndex {
        let lookup = self.lookup().unwrap();
        let find = |&(row, col)| lookup.find(row, col).unwrap().expect("the entry is not stored");
        FaerVecIndex::from_vec(at.iter().map(find).collect(), context)
    }
}

impl MatrixSparsityRef<'_, Sparse> for Pattern {
    shape!();

    fn to_owned(&self) -> Self {
        self.clone()
    }

    fn split(&self, algebraic: &FaerVecIndex) -> [(Self, FaerVecIndex); 4] {
        let mut is_algebraic = vec![false; self.rows()];
        algebraic.clone_as_vec().into_iter().for_each(|row| is_algebraic[row] = true);
        let (lower, upper): (Vec<_>, _) = (0..self.rows() as i32).partition(|&row| is_algebraic[row as usize]);
        [(&upper, &upper), (&upper, &lower), (&lower, &upper), (&lower, &lower)].map(|(rows, cols)| {
            let block = self.select(rows, cols).unwrap();
            let positions = block.positions().as_slice().unwrap().iter().map(|&at| at as usize).collect();
            (block.pattern().clone(), FaerVecIndex::from_vec(positions, *algebraic.context()))
        })
    }
}
