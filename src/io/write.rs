//! Writing any kind of matrix in the format that a file's name asks for.

use super::{Content, Symmetry, market};
use crate::{CsrView, Exec, Index, Operand, Result, Scalar, Value};
use std::path::Path;

/// Choices for Matrix Market files. An `.npz` has no place for them.
#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    pub(super) symmetry: Symmetry,
    pub(super) comment: String,
}

impl WriteOptions {
    /// Every entry, and no comment.
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes only the lower triangle. It is an error if the upper one does not follow from it.
    pub fn symmetry(self, symmetry: Symmetry) -> Self {
        Self { symmetry, ..self }
    }

    /// Text for the comment lines under the banner.
    pub fn comment(self, comment: impl Into<String>) -> Self {
        Self { comment: comment.into(), ..self }
    }
}

/// Writes a [`Csr`](crate::Csr), a [`Pattern`](crate::Pattern) or a view, from any executor.
///
/// A name ending in `.npz` gives SciPy's format, and one that names no other format a Matrix Market
/// coordinate file, gzipped for `.gz`. Numbers read back to the same bits.
/// The file appears whole or not at all.
pub fn write<'a, T: Value, I: Index>(path: impl AsRef<Path>, matrix: impl Into<CsrView<'a, T, I>>) -> Result<()> {
    write_with(path, matrix, &WriteOptions::new())
}

/// As [`write`](write()), with a symmetry or a comment.
pub fn write_with<'a, T: Value, I: Index>(
    path: impl AsRef<Path>,
    matrix: impl Into<CsrView<'a, T, I>>,
    options: &WriteOptions,
) -> Result<()> {
    let path = path.as_ref();
    Content::Sparse.ensure_named(path)?;
    let matrix = matrix.into().to_csr()?.to(&Exec::default())?;
    #[cfg(feature = "npz")]
    if super::file::has_extension(path, "npz") {
        return super::npz::write(path, &matrix);
    }
    market::write_coordinate(path, &matrix, options)
}

/// Writes a dense matrix, or a vector as one column, as a Matrix Market array. See [`write`](write()).
pub fn write_dense(path: impl AsRef<Path>, dense: &(impl Operand<Element: Scalar> + ?Sized)) -> Result<()> {
    write_dense_with(path, dense, &WriteOptions::new())
}

/// As [`write_dense`], with a symmetry or a comment.
pub fn write_dense_with(
    path: impl AsRef<Path>,
    dense: &(impl Operand<Element: Scalar> + ?Sized),
    options: &WriteOptions,
) -> Result<()> {
    let (path, dense) = (path.as_ref(), dense.as_dense());
    Content::Dense.ensure_named(path)?;
    market::write_array(path, (dense.rows(), dense.cols()), &dense.to_vec()?, options)
}
