//! What the automatic solve and the eigensolvers need of a matrix, and how a stored one supplies it.

use super::{Choices, Preconditioner};
use crate::factor::{Analysis, Settings};
use crate::solve::direct::{Factorization, OnHost, Shifted, System};
use crate::solve::system::epsilon;
use crate::solve::{Incomplete, Jacobi, LinearOperator, Multigrid, diagonal, product};
use crate::{Csr, Dense, DenseView, Error, ErrorKind, Float, Index, Norm, Result, SpgeamOptions, Value, Vector, order};
use std::any::Any;

pub(crate) type Applied<T> = Box<dyn LinearOperator<T> + Send>;

pub(crate) trait Problem<T: Float>: Any {
    fn operator(&self) -> &dyn LinearOperator<T>;

    /// The rows, columns and entries, on all processes together.
    fn size(&self) -> [usize; 3];

    fn diagonal(&self) -> Result<Vector<T>>;

    /// `incomplete` has the settings of `kind`, if that is an incomplete factorization.
    fn build(
        &self,
        kind: Preconditioner,
        incomplete: Option<Incomplete>,
        choices: &Choices<'_, T>,
    ) -> Result<Applied<T>>;

    /// `None` if the matrix is distributed.
    fn factorable(&self) -> Result<Option<Box<dyn Factorable<T>>>>;

    /// `factors[0] A + factors[1] B`, unless they are distributed or of different types. `B` is by default the identity.
    fn shifted(&self, _factors: [T; 2], _mass: Option<&dyn Any>) -> Result<Option<Box<dyn Shifted<T>>>> {
        Ok(None)
    }
}

/// A square matrix that holds the solution: the matrix itself, or its augmented system for least squares.
pub(crate) trait Factorable<T: Float> {
    fn analyse(&self, is_lu: bool, settings: Settings) -> Result<Analysis<T>>;

    fn solve(&self, analysis: Analysis<T>, b: DenseView<'_, T>) -> Result<Solved<T>>;
}

pub(crate) struct Solved<T> {
    pub x: Dense<T>,
    /// Whether that is the one solution, but for its own rounding.
    pub is_exact: bool,
    /// Whether stricter pivoting might do better.
    pub is_unstable: bool,
    pub factors: Applied<T>,
    /// What to say if `x` does not solve the system.
    pub singular: Error,
}

impl<T: Float, I: Index> Problem<T> for Csr<T, I> {
    #[inline(never)]
    fn operator(&self) -> &dyn LinearOperator<T> {
        self
    }

    fn size(&self) -> [usize; 3] {
        [self.rows(), self.cols(), self.nnz()]
    }

    #[inline(never)]
    fn diagonal(&self) -> Result<Vector<T>> {
        self.diagonal()
    }

    #[inline(never)]
    fn build(
        &self,
        kind: Preconditioner,
        incomplete: Option<Incomplete>,
        choices: &Choices<'_, T>,
    ) -> Result<Applied<T>> {
        let matched = match (kind == Preconditioner::Ilut).then(|| order::matching(self)).transpose() {
            Err(cause) if cause.kind() == ErrorKind::Singular => None,
            matched => matched?,
        };
        Ok(match (incomplete, matched) {
            (Some(incomplete), Some((rows, cols))) => {
                let factors = incomplete.factor(&self.permute(&rows, &cols)?)?;
                let before = Self::identity(self.exec(), self.rows())?.permute(&rows, ..)?;
                Box::new(product(product(diagonal(cols.factors().clone()), factors)?, before)?)
            }
            (Some(incomplete), None) => Box::new(incomplete.factor(self)?),
            _ if kind == Preconditioner::Multigrid => Box::new(Multigrid::with_options(self, &choices.multigrid())?),
            _ => Box::new(Jacobi::with_blocks(self, choices.jacobi_size(kind))?),
        })
    }

    #[inline(never)]
    fn shifted(&self, [own, other]: [T; 2], mass: Option<&dyn Any>) -> Result<Option<Box<dyn Shifted<T>>>> {
        Ok(match mass.map(<dyn Any>::downcast_ref::<Self>) {
            None => Some(Box::new(self.plus_identity(other, own)?)),
            Some(Some(mass)) => Some(Box::new(self.add_with(mass, &SpgeamOptions::new().alpha(own).beta(other))?)),
            Some(None) => None,
        })
    }

    #[inline(never)]
    fn factorable(&self) -> Result<Option<Box<dyn Factorable<T>>>> {
        let (rows, cols) = (self.rows(), self.cols());
        if rows == cols {
            return Ok(Some(Box::new(Square { matrix: OnHost::new(self.clone())?, shape: (rows, cols) })));
        }
        // For a tall matrix [w I, A; A^H, 0] [r; x] = [b; 0], and for a wide one [w I, A^H; A, 0] [x; y] = [0; b].
        let (tall, wide) = if rows > cols { (self.view(), self.h()) } else { (self.h(), self.view()) };
        let weight = Into::<f64>::into(self.norm(Norm::Max)?) / 16.0;
        let weights = Self::from_diagonal(Vector::filled(self.exec(), tall.rows(), weight.convert())?)?;
        let matrix = OnHost::new(Self::from_blocks(&[[Some(weights.view()), Some(tall)], [Some(wide), None]])?)?;
        Ok(Some(Box::new(Square { matrix, shape: (rows, cols) })))
    }
}

struct Square<T, I> {
    matrix: OnHost<T, I>,
    /// Of the problem's own matrix.
    shape: (usize, usize),
}

impl<T: Float, I: Index> Factorable<T> for Square<T, I> {
    fn analyse(&self, is_lu: bool, settings: Settings) -> Result<Analysis<T>> {
        self.matrix.analyse(is_lu, settings)
    }

    fn solve(&self, mut analysis: Analysis<T>, b: DenseView<'_, T>) -> Result<Solved<T>> {
        let ((rows, cols), len, exec) = (self.shape, analysis.pattern.len(), self.matrix.exec());
        analysis.improve(&exec.host_threads())?;
        let factors = Factorization::new(self.matrix.clone(), analysis.into())?;
        let (given, wanted) = if rows > cols { (0..rows, rows..len) } else { (len - rows..len, 0..cols) };
        let (mut whole, mut x) = (Dense::zeros(exec, len, b.cols())?, Dense::zeros(exec, cols, b.cols())?);
        whole.view_mut()?.block(given, 0..b.cols())?.copy_from(&b)?;
        // An augmented system always has solutions, so only its pivots tell whether there is just one.
        let (noise, is_regular) = (1e4 * epsilon::<T>(), factors.ensure_regular().is_ok());
        let (mut is_exact, mut is_unstable) = (is_regular && (rows == cols || factors.weakest()? >= noise), false);
        factors.refine(System::Plain, whole.view(), &mut |col, refined| {
            is_exact &= refined.is_settled;
            is_unstable |= is_regular && refined.backward_error > noise;
            x.view_mut()?.column(col)?.copy_from(&refined.x.view().slice(wanted.clone())?)
        })?;
        Ok(Solved { x, is_exact, is_unstable, singular: factors.singular(), factors: Box::new(factors) })
    }
}
