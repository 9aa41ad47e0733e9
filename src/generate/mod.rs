//! Seeded test matrices: the seven families that kernels are timed on, and the five problems that solvers are.
//!
//! ```
//! use sparsile::{Csr, generate::Family};
//!
//! let a: Csr<f64> = Family::Stencil7.matrix(0.001)?; // a 20 x 20 x 20 grid
//! assert_eq!((a.rows(), a.nnz()), (8000, 53_600));
//! # Ok::<(), sparsile::Error>(())
//! ```
//!
//! Results are on the default executor, and do not depend on the number of threads.

mod assemble;
mod problems;
mod recipes;

use crate::error::{ensure, error};
use crate::executor::zeroed;
use crate::random::Stream;
use crate::{Csr, Dense, ElementType, Error, Index, Number, Pattern, Result, Scalar, Value, Vector};
pub(crate) use assemble::{Recipe, assemble};
use problems::Problem;
use rayon::prelude::*;
use recipes::{Circuit, Grid, Mesh, Rmat, Stencil, Uniform};
use std::fmt;
use std::str::FromStr;

/// A kind of square matrix. At scale 1 each has between 45 and 77 million entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Family {
    /// The 7-point stencil on a 200^3 grid.
    Stencil7,
    /// The 27-point stencil on a 128^3 grid.
    Stencil27,
    /// The 27-point stencil on a 64^3 grid, with three unknowns for each node.
    Elasticity,
    /// A 27-point 160^3 grid with half its edges dropped, numbered at random within runs of 512.
    Mesh,
    /// 8 million rows of about five entries near the diagonal; eight touch a tenth of all columns.
    Circuit,
    /// A power-law graph of 2^22 nodes: see [`rmat`].
    Rmat,
    /// 4 million rows of about 16 random columns.
    Uniform,
    /// `Stencil7` with 6 on the diagonal and -1 beside it: positive definite, for solvers.
    Poisson,
    /// `Poisson` with a thousandth of the conductivity along y and z.
    Anisotropic,
    /// `Poisson` with conductivities from 1e-3 to 1e3, each constant on a block of 10^3 cells.
    Jump,
    /// `Poisson` plus an upwind flow that circles the z axis, at a cell Peclet number of up to 10. Not symmetric.
    Convection,
    /// Linear elasticity on 80^3 nodes of trilinear cubes, clamped at one face. See [`Family::near_null`].
    Solid,
}

impl Family {
    /// The seven families with random values, which the benchmarks of kernels use.
    pub const BENCHMARKS: [Self; 7] =
        [Self::Stencil7, Self::Stencil27, Self::Elasticity, Self::Mesh, Self::Circuit, Self::Rmat, Self::Uniform];

    /// The five linear systems that the benchmarks of solvers use.
    pub const PROBLEMS: [Self; 5] = [Self::Poisson, Self::Anisotropic, Self::Jump, Self::Convection, Self::Solid];

    /// The pattern with about `scale` times the rows of scale 1, and at least one.
    pub fn pattern<I: Index>(self, scale: f64) -> Result<Pattern<I>> {
        let recipe = self.recipe::<I>(scale)?;
        assemble(&*recipe, 0..recipe.rows())
    }

    /// [`Self::pattern`] with [`random_values`], or with those of one of the [`Self::PROBLEMS`].
    pub fn matrix<T: Scalar, I: Index>(self, scale: f64) -> Result<Csr<T, I>> {
        self.with_values(&self.pattern(scale)?, 0, 0)
    }

    /// The number of rows at this scale.
    pub fn rows(self, scale: f64) -> Result<usize> {
        Ok(self.recipe::<i64>(scale)?.rows())
    }

    fn grid<I: Index>(self, scale: f64) -> Result<Grid> {
        let side = match self {
            Self::Stencil27 => 128.0,
            Self::Elasticity => 64.0,
            Self::Mesh => 160.0,
            Self::Solid => 80.0,
            _ => 200.0,
        };
        Grid::new::<I>((side * scale.cbrt()).round() as u64, self.block_size())
    }

    pub(crate) fn recipe<I: Index>(self, scale: f64) -> Result<Box<dyn Recipe>> {
        ensure!(scale > 0.0 && scale.is_finite(), Invalid, "the scale must be a positive number, not {scale}");
        let grid = || self.grid::<I>(scale);
        let rows = |rows: f64| crate::index::ensure_fits::<I>(((rows * scale) as u64).max(1), "rows");
        Ok(match self {
            Self::Stencil7 | Self::Poisson | Self::Anisotropic | Self::Jump | Self::Convection => {
                Box::new(Stencil::new(grid()?, 1))
            }
            Self::Solid => Box::new(Problem::new(self, grid()?)?),
            Self::Stencil27 | Self::Elasticity => Box::new(Stencil::new(grid()?, 3)),
            Self::Mesh => Box::new(Mesh::new(grid()?)?),
            Self::Circuit => Box::new(Circuit(rows(8e6)?)),
            Self::Rmat => Box::new(rmat_recipe::<I>((22.0 + scale.log2()).round() as u32)?),
            Self::Uniform => Box::new(Uniform(rows(4e6)?)),
        })
    }

    /// Gives values to rows that start at this row and this entry of the whole matrix.
    pub(crate) fn with_values<T: Scalar, I: Index>(
        self,
        rows: &Pattern<I>,
        row: usize,
        entry: usize,
    ) -> Result<Csr<T, I>> {
        if !Self::PROBLEMS.contains(&self) {
            return Csr::from_pattern(rows, random_values_from(entry, rows.nnz(), 1)?);
        }
        ensure!(
            self == Self::Poisson || T::TYPE.is_float(),
            Invalid,
            "{self} has fractions, which {} cannot hold",
            T::TYPE
        );
        let unknowns = self.block_size();
        let grid = Grid::new::<i64>(((rows.cols() / unknowns) as f64).cbrt().round() as u64, unknowns)?;
        Csr::from_pattern(rows, Problem::new(self, grid)?.values(rows, row)?)
    }

    /// The unknowns at each node.
    pub fn block_size(self) -> usize {
        if matches!(self, Self::Elasticity | Self::Solid) { 3 } else { 1 }
    }

    /// For [`Self::Solid`], these rows of its six rigid-body modes, which multigrid takes as near-null vectors.
    pub fn near_null<T: Scalar>(self, scale: f64, rows: impl IntoIterator<Item = usize>) -> Result<Option<Dense<T>>> {
        if self != Self::Solid {
            return Ok(None);
        }
        let grid = self.grid::<i64>(scale)?;
        let modes = Vector::from_iter(rows.into_iter().flat_map(|row| Problem::modes(&grid, row)).map(Value::convert));
        Dense::from_rows(modes.len() / 6, 6, modes).map(Some)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Stencil7 => "stencil7",
            Self::Stencil27 => "stencil27",
            Self::Elasticity => "elasticity",
            Self::Mesh => "mesh",
            Self::Circuit => "circuit",
            Self::Rmat => "rmat",
            Self::Uniform => "uniform",
            Self::Poisson => "poisson",
            Self::Anisotropic => "anisotropic",
            Self::Jump => "jump",
            Self::Convection => "convection",
            Self::Solid => "solid",
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Family {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let all = || Self::BENCHMARKS.into_iter().chain(Self::PROBLEMS);
        all().find(|family| family.name() == text).ok_or_else(|| {
            error!(
                Invalid,
                "no family is called {text:?}; there are {}",
                Vec::from_iter(all().map(Self::name)).join(", ")
            )
        })
    }
}

/// An R-MAT graph of `2^levels` nodes, numbered at random.
///
/// About 16 edges a node are drawn with the quadrant odds 0.57, 0.19, 0.19 and 0.05, and repeats
/// are merged.
pub fn rmat<I: Index>(levels: u32) -> Result<Pattern<I>> {
    let recipe = rmat_recipe::<I>(levels)?;
    assemble(&recipe, 0..recipe.rows())
}

fn rmat_recipe<I: Index>(levels: u32) -> Result<Rmat> {
    ensure!(levels < u64::BITS, Overflow, "2^{levels} rows overflow every index type");
    crate::index::ensure_fits::<I>(1 << levels, "rows")?;
    Rmat::new(levels)
}

/// `pattern` with [`random_values`], on the pattern's executor.
pub fn with_random_values<T: Scalar, I: Index>(pattern: &Pattern<I>) -> Result<Csr<T, I>> {
    Csr::from_pattern(pattern, Vector::from(random_values(pattern.nnz(), 1)?).to(pattern.exec())?)
}

/// `len` values that depend only on `seed` and their position.
///
/// Real numbers, and both parts of complex ones, lie between 0.5 and 1.5. Integers go from 1 to 9,
/// and a `bool` is true half the time.
pub fn random_values<T: Scalar>(len: usize, seed: u64) -> Result<Vec<T>> {
    random_values_from(0, len, seed)
}

fn random_values_from<T: Scalar>(first: usize, len: usize, seed: u64) -> Result<Vec<T>> {
    const CHUNK: usize = 1 << 14;
    let mut values = zeroed(len.saturating_add(first % CHUNK))?;
    values.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, values)| {
        let mut random = Stream::new(seed).branch((first / CHUNK + chunk) as u64);
        values.fill_with(|| {
            T::from_number(match T::TYPE {
                ElementType::Bool => Number::Integer(random.below(2) as i64),
                ElementType::I32 | ElementType::I64 => Number::Integer(1 + random.below(9) as i64),
                ElementType::C32 | ElementType::C64 => {
                    Number::Complex(random.fraction() + 0.5, random.fraction() + 0.5)
                }
                _ => Number::Real(random.fraction() + 0.5),
            })
        });
    });
    values.drain(..first % CHUNK);
    Ok(values)
}
