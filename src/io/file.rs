//! Opening files, and replacing them whole.

use crate::error::error;
use crate::{Error, Result};
use flate2::Compression;
use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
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

/// Writes any file as matrices are written: whole or not at all, and gzipped if its name ends in
/// `.gz`.
///
/// An old file keeps its contents until the new ones are on disk, and then keeps its permissions
/// and the symbolic links to it. A pipe or device is written directly.
pub fn write_whole(path: impl AsRef<Path>, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let path = path.as_ref();
    let fill = |file: &mut File| {
        let mut buffered = BufWriter::new(file);
        if has_extension(path, "gz") {
            let mut zipped = GzEncoder::new(&mut buffered, Compression::fast());
            contents(&mut zipped)?;
            zipped.finish()?;
        } else {
            contents(&mut buffered)?;
        }
        buffered.flush()
    };
    replace(path, fill).map_err(|cause| error!(Io, "{}: cannot write: {cause}", path.display()))
}

fn replace(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    let target = match &old {
        None => std::path::absolute(path)?,
        Some(old) if !old.is_file() => return fill(&mut File::options().write(true).open(path)?),
        Some(old) if old.permissions().readonly() => return Err(io::Error::other("the file is read-only")),
        Some(_) => fs::canonicalize(path)?,
    };
    // Made by `File`, so that it gets the permissions of any new file rather than private ones.
    let mut draft = tempfile::Builder::new()
        .prefix(".sparsile-")
        .make_in(target.parent().unwrap_or(&target), |draft| File::create_new(draft))?;
    if let Some(old) = old {
        draft.as_file().set_permissions(old.permissions())?;
    }
    fill(draft.as_file_mut())?;
    draft.as_file().sync_all()?;
    draft.persist(target).map(drop).map_err(|failure| failure.error)
}
