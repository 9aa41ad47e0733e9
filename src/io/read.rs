//! Reading any format into any kind of matrix.

use super::assemble::zeros;
use super::file::Input;
use super::number::Stored;
use super::text::Text;
use super::{Field, Header, foreign, market, plain};
use crate::error::{ensure, error};
use crate::index::ensure_fits;
use crate::{Csr, Dense, Index, Pattern, Result, Scalar, Vector};
use std::fmt;
use std::path::{Path, PathBuf};

/// Reads a sparse matrix. Symmetry is expanded, repeats are summed in file order, and zeros stay.
///
/// ```no_run
/// let a: sparsile::Csr<f64> = sparsile::io::read("a.mtx")?;
/// # Ok::<(), sparsile::Error>(())
/// ```
pub fn read<T: Scalar, I: Index>(path: impl AsRef<Path>) -> Result<Csr<T, I>> {
    Reader::open(path)?.read()
}

/// Reads where a matrix has its entries, whatever their values.
pub fn read_pattern<I: Index>(path: impl AsRef<Path>) -> Result<Pattern<I>> {
    Reader::open(path)?.read_pattern()
}

/// Reads a dense matrix, stored row after row. What a sparse file leaves out is zero.
pub fn read_dense<T: Scalar>(path: impl AsRef<Path>) -> Result<Dense<T>> {
    Reader::open(path)?.read_dense()
}

/// Reads a matrix with one column, or one row, as a vector. The file may also hold plain numbers.
pub fn read_vector<T: Scalar>(path: impl AsRef<Path>) -> Result<Vector<T>> {
    Reader::open(path)?.read_vector()
}

fn no_banner() -> crate::Error {
    error!(Parse, "the file has no %%MatrixMarket banner, which only a vector may lack")
}

/// Limits on what a file may declare. A file past one gets [`ErrorKind::Limit`](crate::ErrorKind)
/// before any entry is read.
#[derive(Clone, Copy, Debug)]
pub struct ReadOptions {
    max_entries: u64,
    max_empty: u64,
}

impl ReadOptions {
    /// The default limits.
    pub const fn new() -> Self {
        Self { max_entries: 1 << 32, max_empty: 1 << 24 }
    }

    /// The most entries that a file may list. The default is 2^32.
    ///
    /// Memory is taken as entries arrive, never for the declared count.
    pub const fn max_entries(self, max_entries: u64) -> Self {
        Self { max_entries, ..self }
    }

    /// By how many the rows, the columns, or the elements of a dense result may outnumber the
    /// entries. The default is 2^24.
    ///
    /// These cost memory that nothing in the file accounts for.
    pub const fn max_empty(self, max_empty: u64) -> Self {
        Self { max_empty, ..self }
    }

    pub(super) fn ensure_allows(&self, header: &Header) -> Result<()> {
        self.ensure_few_enough(header.entries)?;
        self.ensure_backed(header.max_nnz(), header.rows as u64, "rows")?;
        self.ensure_backed(header.max_nnz(), header.cols as u64, "columns")
    }

    pub(super) fn ensure_few_enough(&self, entries: u64) -> Result<()> {
        let limit = self.max_entries;
        ensure!(entries <= limit, Limit, "{entries} entries are over the limit of {limit}; raise max_entries");
        Ok(())
    }

    pub(super) fn ensure_backed(&self, entries: u64, count: u64, what: &str) -> Result<()> {
        let (empty, limit) = (count.saturating_sub(entries), self.max_empty);
        ensure!(
            empty <= limit,
            Limit,
            "at least {empty} of {count} {what} would be empty, which is over the limit of {limit}; raise max_empty"
        );
        Ok(())
    }
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self::new()
    }
}

/// An open matrix file, whose header can decide what to read it as.
///
/// ```no_run
/// use sparsile::io::{Field, ReadOptions, Reader};
///
/// let file = Reader::open_with("a.mtx", &ReadOptions::new().max_empty(1 << 30))?;
/// if file.header().field() != Field::Complex {
///     let a: sparsile::Csr<f32> = file.read()?;
/// }
/// # Ok::<(), sparsile::Error>(())
/// ```
pub struct Reader {
    pub(super) path: PathBuf,
    pub(super) options: ReadOptions,
    source: Source,
}

pub(super) enum Source {
    Market(market::Source),
    Plain(market::Source),
    #[cfg(feature = "npz")]
    Npz(super::npz::Source),
    #[cfg(feature = "npz")]
    Npy(super::npz::Npy),
}

impl Reader {
    /// Reads the header. The limits, here the default ones, apply only to reading on.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &ReadOptions::new())
    }

    /// As [`Self::open`], with other limits.
    pub fn open_with(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let path = path.as_ref();
        let source = Source::open(path, options).map_err(|cause| cause.within(path.display()))?;
        Ok(Self { path: path.into(), options: *options, source })
    }

    /// What the file declares.
    pub fn header(&self) -> Header {
        self.source.header()
    }

    /// See [`read`].
    pub fn read<T: Scalar, I: Index>(self) -> Result<Csr<T, I>> {
        self.finish::<T, _>(Source::sparse)
    }

    /// See [`read_pattern`].
    pub fn read_pattern<I: Index>(self) -> Result<Pattern<I>> {
        self.finish::<(), _>(|source| Ok(source.sparse::<(), I>()?.pattern().clone()))
    }

    /// See [`read_dense`].
    pub fn read_dense<T: Scalar>(self) -> Result<Dense<T>> {
        let (header, options) = (self.header(), self.options);
        self.finish::<T, _>(|source| Dense::from_rows(header.rows, header.cols, source.elements(&options)?))
    }

    /// See [`read_vector`].
    pub fn read_vector<T: Scalar>(self) -> Result<Vector<T>> {
        let (Header { rows, cols, .. }, options) = (self.header(), self.options);
        self.finish::<T, _>(|source| {
            ensure!(rows == 1 || cols == 1, Shape, "a {rows}x{cols} matrix is not a vector");
            Ok(source.elements(&options)?.into())
        })
    }

    /// Refuses a file that can only be a vector.
    #[cfg(feature = "mpi")]
    pub(crate) fn ensure_matrix(&self) -> Result<()> {
        if matches!(self.source, Source::Plain(_)) { Err(no_banner().within(self.path.display())) } else { Ok(()) }
    }

    /// Checks the header against the limits and the value type `T`, then reads on.
    pub(super) fn finish<T: Stored, R>(self, read: impl FnOnce(Source) -> Result<R>) -> Result<R> {
        let header = self.header();
        let checked = || {
            self.options.ensure_allows(&header)?;
            ensure!(
                header.field != Field::Complex || matches!(Field::of(T::TYPE), Field::Complex | Field::Pattern),
                Invalid,
                "the values are complex, so they cannot be read as {}",
                T::TYPE
            );
            read(self.source)
        };
        checked().map_err(|cause| cause.within(self.path.display()))
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Reader({}, {:?})", self.path.display(), self.header())
    }
}

impl Source {
    fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        let mut input = Input::open(path)?;
        if input.starts_with(b"PK\x03\x04")? {
            #[cfg(feature = "npz")]
            return super::npz::Source::new(input.0).map(Self::Npz);
            #[cfg(not(feature = "npz"))]
            return Err(super::npz_missing());
        }
        if input.starts_with(b"\x93NUMPY")? {
            #[cfg(feature = "npz")]
            return super::npz::Npy::new(input.0).map(Self::Npy);
            #[cfg(not(feature = "npz"))]
            return Err(super::npz_missing());
        }
        let mut text = Text::new(input.into_text()?);
        if let Some(name) = foreign::format_of(text.peek()?) {
            return Err(error!(Unsupported, "this is not Matrix Market: it looks like {name}"));
        }
        if plain::is_vector(text.peek()?) {
            let (len, field, text) = plain::to_array(text, options)?;
            return Ok(Self::Plain(market::Source::column(len, field, text)));
        }
        market::Source::new(text).map(Self::Market)
    }

    fn header(&self) -> Header {
        match self {
            Self::Market(source) | Self::Plain(source) => source.header,
            #[cfg(feature = "npz")]
            Self::Npz(source) => source.header,
            #[cfg(feature = "npz")]
            Self::Npy(source) => source.header,
        }
    }

    fn sparse<T: Stored, I: Index>(self) -> Result<Csr<T, I>> {
        let header @ Header { rows, cols, .. } = self.header();
        match self {
            Self::Plain(_) => Err(no_banner()),
            Self::Market(source) if !header.dense => source.coordinate(),
            #[cfg(feature = "npz")]
            Self::Npz(source) => source.read(),
            dense => {
                let nnz = ensure_fits::<I>(header.positions(), "entries")?;
                let values = dense.array::<T>()?;
                let (mut offsets, mut columns) = (zeros(rows.saturating_add(1))?, zeros(nnz)?);
                offsets.iter_mut().enumerate().for_each(|(row, offset)| *offset = I::from_usize(row * cols));
                columns.iter_mut().zip((0..cols).cycle()).for_each(|(column, col)| *column = I::from_usize(col));
                Csr::new(rows, cols, offsets, columns, values)
            }
        }
    }

    /// The elements of a dense file, row after row.
    fn array<T: Stored>(self) -> Result<Vec<T>> {
        match self {
            Self::Market(source) | Self::Plain(source) => source.array(),
            #[cfg(feature = "npz")]
            Self::Npy(source) => source.array(),
            #[cfg(feature = "npz")]
            Self::Npz(_) => unreachable!("an archive is never dense"),
        }
    }

    /// Every element, row after row.
    fn elements<T: Scalar>(self, options: &ReadOptions) -> Result<Vec<T>> {
        let header = self.header();
        options.ensure_backed(header.max_nnz(), header.positions(), "elements")?;
        let len = ensure_fits::<usize>(header.positions(), "elements")?;
        if header.dense {
            return self.array();
        }
        let matrix: Csr<T, usize> = self.sparse()?;
        let ((offsets, columns), values) = (matrix.pattern().as_slices()?, matrix.values().as_slice()?);
        let mut elements = zeros(len)?;
        for (row, ends) in offsets.windows(2).enumerate() {
            (ends[0]..ends[1]).for_each(|at| elements[row * header.cols + columns[at]] = values[at]);
        }
        Ok(elements)
    }
}
