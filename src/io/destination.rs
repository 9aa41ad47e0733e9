//! Where an output goes, and whether it may go there.

use super::draft;
use super::file::{has_extension, unzipped};
use crate::error::{ensure, error};
use crate::{Error, Result};
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind::NotFound};
use std::path::{Path, PathBuf};

/// What an output holds, which decides the names that it may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    /// A sparse matrix: Matrix Market, or `.npz`.
    Sparse,
    /// A vector or a dense matrix: Matrix Market.
    Dense,
    /// An edge list or another table: tabs, or commas for `.csv`.
    Table,
    /// A PNG image.
    Png,
    /// An SVG image.
    Svg,
    /// A folder, which will be made if it is missing.
    Folder,
}

/// Endings that say what a file is. Any other, such as `.out`, suits every content.
const FORMATS: &str = "7z adjlist arrow avro bin bmp br bson bz2 cbor csv db dimacs doc docx dot edgelist edges eps \
    feather gdf gexf gif gml gr graph graphml gv gzip h5 hb hdf hdf5 htm html jld2 jpeg jpg json jsonl lgl lz lz4 lzma \
    mat md metis mgraph mm msgpack mtx nc ncol ndjson net npy npz numbers ods orc pajek parquet pdf petsc pickle pkl png \
    pq ps psa psv pt pth pua rar rb rda rdata rds rsa rtf rua safetensors sif sqlite svg svgz tab tar tex tgf tgz tif \
    tiff toml tsv txt vtk vtu webp xls xlsb xlsm xlsx xml xz yaml yml z zarr zip zst zstd";

impl Content {
    /// Refuses a name that promises a format other than the one the file would have.
    pub(super) fn ensure_named(self, path: &Path) -> Result<()> {
        let (own, advice) = match self {
            Self::Sparse => ("mtx mm txt", ".mtx, .mtx.gz or .npz"),
            Self::Dense => ("mtx mm txt", ".mtx or .mtx.gz"),
            Self::Table => ("csv tsv tab txt edges edgelist", ".tsv, .csv or .txt"),
            Self::Png => ("png", ".png"),
            Self::Svg => ("svg", ".svg"),
            Self::Folder => return Ok(()),
        };
        let is_among = |endings: &str| endings.split(' ').any(|ending| has_extension(unzipped(path), ending));
        let (is_npz, name) = (has_extension(path, "npz"), path.display());
        ensure!(!is_npz || self == Self::Sparse, Unsupported, "{name}: .npz is for sparse matrices; use {advice}");
        #[cfg(not(feature = "npz"))]
        if is_npz {
            return Err(super::npz_missing());
        }
        let suits = is_npz || is_among(own) || !is_among(FORMATS);
        ensure!(suits, Unsupported, "{name}: the name is for another format than can be written; use {advice}");
        Ok(())
    }
}

/// Checks a job's outputs before its work, so that neither an input nor the result is lost.
///
/// ```
/// use sparsile::io::{Content, Outputs};
///
/// let mut outputs = Outputs::new(["Cargo.toml"]);
/// assert!(outputs.add("no/such/folder/x.mtx", Content::Dense).is_err());
/// assert!(outputs.add("x.csv", Content::Dense).is_err());
/// ```
#[derive(Debug)]
pub struct Outputs {
    inputs: Vec<PathBuf>,
    outputs: Vec<PathBuf>,
}

impl Outputs {
    /// Starts with the files that the job reads.
    pub fn new(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self { inputs: inputs.into_iter().map(|path| path.as_ref().into()).collect(), outputs: Vec::new() }
    }

    /// Refuses a destination that is an input or an earlier output under any spelling, cannot be
    /// written, or is named for another format. Nothing is changed on disk.
    pub fn add(&mut self, path: impl AsRef<Path>, content: Content) -> Result<()> {
        let (mut path, name) = (path.as_ref(), path.as_ref().display());
        let inside = path.join("file");
        if content == Content::Folder {
            // The first thing that will be made.
            let missing = inside.ancestors().take_while(|folder| folder.file_name().is_some() && !folder.is_dir());
            path = missing.last().unwrap_or(&inside);
            ensure!(path == inside || !path.exists(), Io, "{name}: cannot write: {} is no folder", path.display());
        }
        let is_same = |other: &&PathBuf| path.is_file() && is_same_file(path, other);
        if let Some(input) = self.inputs.iter().find(is_same) {
            return Err(error!(Invalid, "{name}: this would overwrite the input {}", input.display()));
        }
        content.ensure_named(path)?;
        let target = match Destination::of(path).map_err(|cause| cannot_write(path, cause))? {
            Destination::Stream => path.into(),
            Destination::File { target, old } => {
                draft::create(&target, old.is_some()).map_err(|cause| cannot_write(path, cause))?;
                target
            }
        };
        let is_taken = self.outputs.iter().any(|other| is_same(&other) || (*other == target && !path.exists()));
        ensure!(!is_taken, Invalid, "{name}: two outputs would go to this file");
        self.outputs.push(target);
        Ok(())
    }

    /// Whether an output goes where standard output does, so that nothing else should be printed there.
    pub fn uses_stdout(&self) -> bool {
        self.uses(0)
    }

    /// The same for standard error.
    pub fn uses_stderr(&self) -> bool {
        self.uses(1)
    }

    fn uses(&self, stream: usize) -> bool {
        self.outputs.iter().any(|path| standard_streams(path)[stream].is_some() && !is_same_file(path, "/dev/null"))
    }
}

pub(super) fn cannot_write(path: &Path, cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::OutOfMemory => error!(OutOfMemory, "{}: cannot write: not enough memory", path.display()),
        _ => error!(Io, "{}: cannot write: {cause}", path.display()),
    }
}

pub(super) enum Destination {
    /// A pipe, a device, or a file that the caller has opened for us. It is appended to.
    Stream,
    /// A file to make or replace. `target` is at the end of any symbolic links.
    File { target: PathBuf, old: Option<Metadata> },
}

impl Destination {
    pub fn of(path: &Path) -> io::Result<Self> {
        // This also refuses a circle of links.
        let old = match fs::metadata(path) {
            Err(cause) if cause.kind() == NotFound => None,
            found => Some(found?),
        };
        let ends_as_folder = path.to_string_lossy().ends_with(std::path::is_separator);
        if ends_as_folder || old.as_ref().is_some_and(Metadata::is_dir) {
            return Err(io::Error::other("it is a folder"));
        }
        if old.as_ref().is_some_and(|old| !old.is_file()) || standard_streams(path).iter().any(Option::is_some) {
            return Ok(Self::Stream);
        }
        let mut target = std::path::absolute(path)?;
        loop {
            let (folder, name) = target.parent().zip(target.file_name()).ok_or(NotFound)?;
            let folder = fs::canonicalize(folder)?;
            if old.is_some() && folder.ends_with("fd") && (folder.starts_with("/proc") || folder.starts_with("/dev")) {
                return Ok(Self::Stream);
            }
            target = folder.join(name);
            let Ok(link) = fs::read_link(&target) else { break };
            target = folder.join(link);
        }
        if let Some(old) = &old {
            if old.permissions().readonly() {
                return Err(io::Error::other("the file is read-only"));
            }
            File::options().write(true).open(&target)?;
        }
        Ok(Self::File { target, old })
    }
}

/// Standard output and standard error, each if `path` names it. Unlike a file that is opened
/// again, these share their position with whatever writes there next.
#[cfg(unix)]
pub(super) fn standard_streams(path: &Path) -> [Option<File>; 2] {
    use std::os::fd::AsFd;
    [io::stdout().as_fd(), io::stderr().as_fd()].map(|stream| {
        let file = File::from(stream.try_clone_to_owned().ok()?);
        (identity(file.metadata())? == identity(fs::metadata(path))?).then_some(file)
    })
}

#[cfg(unix)]
fn identity(file: io::Result<Metadata>) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    file.ok().map(|file| (file.dev(), file.ino()))
}

#[cfg(unix)]
fn is_same_file(a: &Path, b: impl AsRef<Path>) -> bool {
    identity(fs::metadata(a)).is_some_and(|a| Some(a) == identity(fs::metadata(b)))
}

#[cfg(not(unix))]
pub(super) fn standard_streams(_: &Path) -> [Option<File>; 2] {
    [None, None]
}

#[cfg(not(unix))]
fn is_same_file(a: &Path, b: impl AsRef<Path>) -> bool {
    fs::canonicalize(a).is_ok_and(|a| fs::canonicalize(b).is_ok_and(|b| a == b))
}
