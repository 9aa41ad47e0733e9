//! What the targets share.

use sparsile::io::{self, ReadOptions, Reader};
use sparsile::{Csr, ErrorKind, Index, Result, Scalar};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// Low enough that no accepted file is slow to read.
pub const LIMITS: ReadOptions = ReadOptions::new().max_entries(1 << 16).max_empty(1 << 10);

/// A path in a folder of this process's own.
pub fn scratch(name: &str) -> PathBuf {
    static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
    FOLDER.path().join(name)
}

/// A scratch file with these contents.
pub fn file(name: &str, contents: &[u8]) -> PathBuf {
    let path = scratch(name);
    std::fs::write(&path, contents).unwrap();
    path
}

/// What was read from `path`. A refusal must name the file in one line, and blame the file.
pub fn accepted<R>(path: &Path, outcome: Result<R>) -> Option<R> {
    let check = |cause: &sparsile::Error| {
        let message = cause.to_string();
        assert!(message.starts_with(path.to_str().unwrap()) && !message.contains(['\n', '\r']), "{cause:?}");
        assert!(!matches!(cause.kind(), ErrorKind::Io | ErrorKind::OutOfMemory), "{cause:?}");
    };
    outcome.inspect_err(check).ok()
}

pub fn open(path: &Path) -> Result<Reader> {
    Reader::open_with(path, &LIMITS)
}

/// A matrix as text, which tells all values apart but NaNs.
pub fn shown<T: Scalar, I: Index>(matrix: &Csr<T, I>) -> String {
    format!("{}x{} {:?}", matrix.rows(), matrix.cols(), Vec::from_iter(matrix.entries().unwrap()))
}

/// Reads a matrix. If that works, it must agree with its header and its pattern, be valid, and come
/// back the same from a file called `copy`.
pub fn check_matrix<T: Scalar, I: Index>(path: &Path, copy: &str) -> Option<Csr<T, I>> {
    let file = accepted(path, open(path))?;
    let header = file.header();
    let matrix: Csr<T, I> = accepted(path, file.read())?;
    assert_eq!((matrix.rows(), matrix.cols()), (header.rows(), header.cols()));
    assert!(matrix.nnz() as u64 <= header.max_nnz());
    let positions = Vec::from_iter(matrix.pattern().entries().unwrap());
    assert!(positions.is_sorted_by(|a, b| a < b) && positions.iter().all(|&(_, col)| col < header.cols()));
    assert!(open(path).unwrap().read_pattern::<I>().unwrap().same_as(matrix.pattern()).unwrap());

    let copy = scratch(copy);
    io::write(&copy, &matrix).unwrap();
    assert_eq!(shown::<T, I>(&io::read(&copy).unwrap()), shown(&matrix));
    Some(matrix)
}
