//! Calls what the heat equation does not, on a small unsymmetric matrix.

use diffsol_la::{DefaultSolver, FaerContext, FaerVec, LaError, LinearOp, LinearSolver, Matrix, MatrixSparsityRef};
use diffsol_la::{Scale, Vector, VectorIndex};

struct Fixed<M>(M);

impl<M: Matrix> LinearOp for Fixed<M> {
    type T = M::T;
    type V = M::V;
    type M = M;
    type C = M::C;

    fn nrows(&self) -> usize {
        self.0.nrows()
    }

    fn ncols(&self) -> usize {
        self.0.ncols()
    }

    fn context(&self) -> &M::C {
        self.0.context()
    }

    fn matrix_inplace(&self, matrix: &mut M) {
        matrix.copy_from(&self.0);
    }

    fn sparsity(&self) -> Option<M::Sparsity> {
        self.0.sparsity().map(|pattern| pattern.to_owned())
    }
}

/// The results, one after the other.
pub fn tour<M: DefaultSolver<T = f64, V = FaerVec<f64>, C = FaerContext>>() -> Result<Vec<f64>, LaError> {
    let (context, at) = (FaerContext::new(), vec![(2, 0), (0, 0), (0, 1), (1, 2), (2, 2), (0, 1)]);
    let mut a = M::try_from_triplets(3, 3, at, vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0], context)? * Scale(0.5);
    let x = FaerVec::from_vec(vec![7.0, -8.0, 9.0], context);
    a.set_column(2, &x);

    let (mut y, mut dense) = (x.clone(), FaerVec::zeros(3, FaerContext::with_nbatch(3)));
    a.gemv(2.0, &x, -1.0, &mut y);
    a.add_column_to_vector(0, &mut y);
    let (zeros, _) = a.partition_indices_by_zero_diagonal();
    let [(upper, _), (right, _), (left, _), (lower, _)] = a.split(&zeros);
    M::combine(&upper, &right, &left, &lower, &zeros).add_columns_to_batched_vector(&mut dense);

    let (op, mut solver, mut transposed) = (Fixed(a), M::default_solver(), x.clone());
    solver.set_sparsity(&op);
    solver.set_linearisation(&op);
    solver.solve_transpose_in_place(&mut transposed)?;
    let results = [y, solver.solve(&dense)?, dense, transposed].into_iter().flat_map(|result| result.clone_as_vec());
    Ok(results.chain(zeros.clone_as_vec().into_iter().map(|row| row as f64)).collect())
}
