//! Opening files, and what their names say.

use crate::error::error;
use crate::{Error, Result};
use flate2::bufread::MultiGzDecoder;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

/// An open file whose first bytes can be looked at, even if it is a pipe.
pub(super) struct Input(pub BufReader<File>);

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self(BufReader::new(File::open(path).map_err(read_error)?)))
    }

    pub fn starts_with(&mut self, magic: &[u8]) -> Result<bool> {
        Ok(self.0.fill_buf().map_err(read_error)?.starts_with(magic))
    }

    /// The text, unzipped if need be. A byte-order mark names the encoding and is dropped.
    pub fn into_text(mut self) -> Result<Box<dyn Read + Send>> {
        let bytes: Box<dyn Read + Send> =
            if self.starts_with(b"\x1f\x8b")? { Box::new(Gzip(MultiGzDecoder::new(self.0))) } else { Box::new(self.0) };
        Ok(Box::new(encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)))
    }
}

/// Makes the decoder's errors say that gzip is at fault.
struct Gzip(MultiGzDecoder<BufReader<File>>);

impl Read for Gzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|cause| match cause.kind() {
            _ if cause.raw_os_error().is_some() => cause,
            io::ErrorKind::UnexpectedEof => io::Error::other("the gzip data is cut short"),
            _ => io::Error::other(format!("the gzip data is damaged: {cause}")),
        })
    }
}

/// Tells what the system refused from what a decoder did.
pub(super) fn read_error(cause: io::Error) -> Error {
    match cause.raw_os_error() {
        Some(_) => error!(Io, "cannot read: {cause}"),
        None => error!(Parse, "{cause}"),
    }
}

pub(super) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// The name without `.gz`.
pub(super) fn unzipped(path: &Path) -> &Path {
    path.file_stem().filter(|_| has_extension(path, "gz")).map_or(path, Path::new)
}
