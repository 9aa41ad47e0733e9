//! Orders of rows and columns that narrow a band, save fill, cut the levels of a triangular solve, or put large
//! entries on the diagonal.
//!
//! ```
//! use sparsile::{Csr, order};
//!
//! // Eliminating a full first row and column fills everything in. Eliminating them last fills in nothing.
//! let a: Csr<f64> = Csr::new(4, 4, vec![0, 4, 6, 8, 10], vec![0, 1, 2, 3, 0, 1, 0, 2, 0, 3], vec![1.0; 10])?;
//! let p = order::amd(a.pattern())?;
//! assert_eq!((order::fill(a.pattern())?, order::fill(a.permute(&p, &p)?.pattern())?), (10, 7));
//! # Ok::<(), sparsile::Error>(())
//! ```
//!
//! They are found on the host, with integers, and returned on the matrix's executor. Those for both rows and columns
//! look at the pattern of `A + A^T`.

pub(crate) mod dissection;
pub(crate) mod lists;
pub(crate) mod matching;
pub(crate) mod minimum_degree;
pub(crate) mod tree;

mod colouring;
mod cuthill_mckee;
mod separator;

pub use colouring::Colouring;

use crate::error::{ensure, error};
use crate::index::ensure_fits;
use crate::{CsrView, Exec, Float, Index, Pattern, Permutation, Result, ScaledPermutation, Value, Vector};
use lists::Lists;

/// The order that a factorization eliminates in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Ordering {
    /// [`amd`], or [`nested_dissection`] where that saves more time than it takes.
    #[default]
    Automatic,
    /// See [`amd`].
    Amd,
    /// See [`column_amd`].
    ColumnAmd,
    /// See [`nested_dissection`].
    NestedDissection,
    /// The matrix's own, up to exchanges that keep the fill.
    Natural,
}

/// Reverse Cuthill-McKee, which gathers the entries near the diagonal.
pub fn reverse_cuthill_mckee<I: Index>(pattern: &Pattern<I>) -> Result<Permutation<I>> {
    permutation(pattern.exec(), &cuthill_mckee::reverse_cuthill_mckee(&square(pattern)?.graph()))
}

/// Approximate minimum degree, which saves fill.
pub fn amd<I: Index>(pattern: &Pattern<I>) -> Result<Permutation<I>> {
    permutation(pattern.exec(), &minimum_degree::amd(&square(pattern)?.graph())?)
}

/// An order for the columns alone, of a matrix of any shape, that bounds the fill whichever rows become pivots. It
/// does COLAMD's job: minimum degree on `A^T A`, without the dense rows.
pub fn column_amd<I: Index>(pattern: &Pattern<I>) -> Result<Permutation<I>> {
    permutation(pattern.exec(), &minimum_degree::column_amd(&on_host(pattern)?, pattern.cols())?)
}

/// Nested dissection. It takes longer than [`amd`], and saves more on large meshes, above all in three dimensions.
pub fn nested_dissection<I: Index>(pattern: &Pattern<I>) -> Result<Permutation<I>> {
    let exec = pattern.exec();
    permutation(exec, &dissection::nested_dissection(&exec.host_threads(), &square(pattern)?.graph())?)
}

/// What to [permute](crate::Csr::permute) the rows and the columns by, so that the diagonal has about the largest
/// product that it can, and its entries are the largest of their rows, to a factor of four. Only the rows move. The
/// scales are powers of two, and no scaled entry reaches 2.
///
/// Scales that would span more than the type can hold only even out the rows and columns. A matrix whose nonzero
/// entries cannot fill the diagonal is an error.
pub fn matching<'a, T: Float, I: Index>(
    matrix: impl Into<CsrView<'a, T, I>>,
) -> Result<(ScaledPermutation<T, I>, ScaledPermutation<T, I>)> {
    let matrix = matrix.into().shared()?;
    let (exec, pattern, values) = (matrix.exec(), square(matrix.pattern())?, matrix.values().to(Exec::host())?);
    let values = values.as_slice()?;
    let found = matching::Matching::new(&pattern, &matching::weights(&pattern, values, 0));
    if let Some(col) = found.unmatched.first() {
        return Err(error!(Singular, "the matrix is singular: its entries leave no row for a pivot in column {col}"));
    }
    let col_scales = found.col_scales::<T>(false);
    let row_scale =
        |&row: &u32| matching::row_scale(&pattern[row as usize], &values[pattern.range(row as usize)], &col_scales);
    let [rows, cols] = [&found.rows.iter().map(row_scale).collect(), &col_scales]
        .map(|scales| Vector::from_iter(scales.iter().map(|scale| scale.convert::<T>())).to(exec));
    let rows = ScaledPermutation::new(permutation(exec, &found.rows)?, rows?)?;
    Ok((rows, ScaledPermutation::new(Permutation::identity(exec, pattern.len())?, cols?)?))
}

/// The greatest distance of an entry from the diagonal.
pub fn bandwidth<I: Index>(pattern: &Pattern<I>) -> Result<usize> {
    Ok(pattern.to(Exec::host())?.entries()?.map(|(row, col)| row.abs_diff(col)).max().unwrap_or(0))
}

/// The entries of the Cholesky factor of `A + A^T` in its present order, with the diagonal. They are counted in about
/// the time that reading the pattern takes.
pub fn fill<I: Index>(pattern: &Pattern<I>) -> Result<u64> {
    let graph = square(pattern)?.graph();
    Ok(tree::Tree::new(&graph, &Vec::from_iter(0..graph.len() as u32)).entries())
}

fn on_host<I: Index>(pattern: &Pattern<I>) -> Result<Lists> {
    let most = pattern.rows().max(pattern.cols());
    ensure_fits::<i32>(most as u64, "")
        .map_err(|_| error!(Overflow, "{most} rows or columns are too many to order"))?;
    let pattern = pattern.owned()?.to(Exec::host())?;
    let (offsets, columns) = pattern.as_slices()?;
    let ids = columns.iter().map(|col| col.to_usize() as u32).collect();
    Ok(Lists { starts: offsets.iter().map(|offset| offset.to_usize()).collect(), ids })
}

pub(crate) fn square<I: Index>(pattern: &Pattern<I>) -> Result<Lists> {
    let (rows, cols) = (pattern.rows(), pattern.cols());
    ensure!(rows == cols, Shape, "a {rows}x{cols} matrix is not square");
    on_host(pattern)
}

pub(crate) fn ids<I: Index>(exec: &Exec, order: &[u32]) -> Result<Vector<I>> {
    Vector::from_iter(order.iter().map(|&id| I::from_usize(id as usize))).to(exec)
}

fn permutation<I: Index>(exec: &Exec, order: &[u32]) -> Result<Permutation<I>> {
    Permutation::new(ids(Exec::host(), order)?)?.to(exec)
}
