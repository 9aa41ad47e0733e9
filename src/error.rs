//! The one error type.

use std::fmt;

/// The result of anything that can fail in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for programs that react to it. The message has the details.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Shapes or lengths do not agree.
    Shape,
    /// A row, column or other id is out of range.
    OutOfRange,
    /// An argument breaks a rule of its type, such as unsorted columns.
    Invalid,
    /// A size or value does not fit the type asked for.
    Overflow,
    /// Operands live on different devices, or host access was asked of device memory.
    WrongDevice,
    /// A plan was given a pattern that it was not made for.
    WrongPattern,
    /// A driver, compiler or device is missing.
    Unavailable,
    /// The executor cannot do this.
    Unsupported,
    /// Host or device memory ran out.
    OutOfMemory,
    /// A driver or its compiler reported a failure.
    Device,
    /// A file is malformed.
    Parse,
    /// The operating system refused a read or a write.
    Io,
    /// Input is past a limit that the caller can raise.
    Limit,
    /// An executor's result differs from the Reference's.
    Conformance,
    /// A matrix is singular, or a factorization met a pivot that it cannot use.
    Singular,
    /// An iteration ended short of its tolerance.
    NotConverged,
}

#[cfg(feature = "mpi")]
impl ErrorKind {
    /// For sending a kind to another process, by its number.
    pub(crate) const ALL: [Self; 16] = {
        use ErrorKind::*;
        [
            Shape,
            OutOfRange,
            Invalid,
            Overflow,
            WrongDevice,
            WrongPattern,
            Unavailable,
            Unsupported,
            OutOfMemory,
            Device,
            Parse,
            Io,
            Limit,
            Conformance,
            Singular,
            NotConverged,
        ]
    };
}

/// An error whose message names the cause.
///
/// ```
/// use sparsile::{Csr, ErrorKind};
///
/// let a: Csr<f64> = Csr::new(2, 2, vec![0, 2, 3], vec![0, 1, 1], vec![1.0, 2.0, 3.0])?;
/// assert_eq!(a.mul(&[1.0, 2.0, 3.0]).unwrap_err().kind(), ErrorKind::Shape);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone)]
pub struct Error(Box<(ErrorKind, String)>);

impl Error {
    /// Makes an error, for executors and operators outside this crate.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new((kind, message.into())))
    }

    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }

    /// Puts `context` in front of the message.
    pub fn within(self, context: impl fmt::Display) -> Self {
        Self::new(self.kind(), format!("{context}: {self}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.1)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::new(ErrorKind::Io, cause.to_string())
    }
}

/// Makes an [`Error`] of the named kind from a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)+))
    };
}

/// Returns an [`Error`] of the named kind unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::error!($kind, $($message)+));
        }
    };
}

pub(crate) use {ensure, error};
