//! Writing a file whole or not at all.

use super::destination::{Destination, cannot_write, standard_streams};
use super::file::has_extension;
use crate::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use tempfile::TempPath;

/// Writes any file as matrices are written: whole or not at all, and gzipped if its name ends in
/// `.gz`.
///
/// An old file keeps its contents until the new ones are on disk, and then keeps its owner, its
/// permissions and the links to it. A pipe, a device or a name such as `/dev/stdout` is appended to.
pub fn write_whole(path: impl AsRef<Path>, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    Draft::new(path, contents)?.commit()
}

/// [`write_whole`] in two steps, for files that belong together: draft them all, then commit them.
/// A draft that is dropped leaves nothing behind.
#[derive(Debug)]
#[must_use = "the file is not written until the draft is committed"]
pub struct Draft {
    path: PathBuf,
    /// The contents, their target and what was there. A stream has been written already.
    pending: Option<(TempPath, PathBuf, Option<Metadata>)>,
}

impl Draft {
    /// Puts the contents on disk, beside `path`.
    pub fn new(path: impl AsRef<Path>, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Self> {
        let (path, mut contents) = (path.as_ref(), Some(contents));
        let pending = write(path, &mut |out| contents.take().map_or(Ok(()), |contents| contents(out)));
        Ok(Self { pending: pending.map_err(|cause| cannot_write(path, cause))?, path: path.into() })
    }

    /// Puts the contents in their place.
    pub fn commit(self) -> Result<()> {
        let Some((draft, target, old)) = self.pending else { return Ok(()) };
        match old {
            None => draft.persist(target).map_err(|failure| failure.error),
            Some(old) if can_stand_for(&draft, &old) => {
                // A file that is mounted by itself, or is in a closed folder, cannot be replaced.
                draft.persist(&target).or_else(|failure| overwrite(&failure.path, &target))
            }
            Some(_) => overwrite(&draft, &target),
        }
        .map_err(|cause| cannot_write(&self.path, cause))
    }
}

type Contents<'a> = &'a mut dyn FnMut(&mut dyn Write) -> io::Result<()>;

fn write(path: &Path, contents: Contents<'_>) -> io::Result<Option<(TempPath, PathBuf, Option<Metadata>)>> {
    let Destination::File { target, old } = Destination::of(path)? else {
        io::stdout().flush()?;
        let standard = standard_streams(path).into_iter().flatten().next();
        fill(&standard.map_or_else(|| File::options().append(true).open(path), Ok)?, path, contents)?;
        return Ok(None);
    };
    let (file, name) = create(&target, old.is_some())?;
    if let Some(old) = &old {
        file.set_permissions(old.permissions())?;
    }
    fill(&file, path, contents)?;
    file.sync_all()?;
    Ok(Some((name.map_or_else(|| name_beside(&file, &target), Ok)?, target, old)))
}

fn fill(file: &File, path: &Path, contents: Contents<'_>) -> io::Result<()> {
    // Buffers and compressors abort if they cannot allocate, so see first that they can.
    ensure_memory(1 << 21)?;
    let metadata = file.metadata()?;
    let left = if metadata.is_file() { largest_file().saturating_sub(metadata.len()) } else { u64::MAX };
    let mut buffered = BufWriter::new(Limited { file, left });
    if has_extension(path, "gz") {
        let mut zipped = GzEncoder::new(&mut buffered, Compression::fast());
        contents(&mut zipped)?;
        zipped.finish()?;
    } else {
        contents(&mut buffered)?;
    }
    buffered.flush()
}

pub(super) fn ensure_memory(bytes: usize) -> io::Result<()> {
    Ok(std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes)?)
}

/// Stops at the process's limit on file sizes, past which a write would kill it.
struct Limited<'a> {
    file: &'a File,
    left: u64,
}

impl Write for Limited<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.len() as u64 > self.left {
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, "File too large for the limit of `ulimit -f`"));
        }
        self.file.write(bytes).inspect(|&written| self.left -= written as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[allow(clippy::unnecessary_cast, reason = "the type differs between systems")]
fn largest_file() -> u64 {
    #[cfg(unix)]
    {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the call writes only to `limit`.
        if unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) } == 0 && limit.rlim_cur != libc::RLIM_INFINITY {
            return limit.rlim_cur as u64;
        }
    }
    u64::MAX
}

fn drafts() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".sparsile-");
    builder
}

/// An empty draft for `target`. On Linux it has no name yet, so not even a killed process leaves it.
pub(super) fn create(target: &Path, exists: bool) -> io::Result<(File, Option<TempPath>)> {
    let folder = target.parent().unwrap_or(target);
    #[cfg(target_os = "linux")]
    if Path::new("/proc/self/fd").exists() {
        use std::os::unix::fs::OpenOptionsExt;
        if let Ok(file) = File::options().read(true).write(true).custom_flags(libc::O_TMPFILE).open(folder) {
            return Ok((file, None));
        }
    }
    // Made by `File`, so that it gets the permissions of any new file rather than private ones.
    let (file, name) = match drafts().make_in(folder, |name| File::create_new(name)) {
        Err(_) if exists => drafts().tempfile()?.into_parts(),
        made => made?.into_parts(),
    };
    Ok((file, Some(name)))
}

#[cfg(target_os = "linux")]
fn name_beside(file: &File, target: &Path) -> io::Result<TempPath> {
    use std::ffi::CString;
    let from = CString::new(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file)))?;
    let link = |name: &Path| {
        let to = CString::new(name.as_os_str().as_encoded_bytes())?;
        // SAFETY: both strings end in a zero, and outlive the call.
        match unsafe {
            libc::linkat(libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr(), libc::AT_SYMLINK_FOLLOW)
        } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    };
    Ok(drafts().make_in(target.parent().unwrap_or(target), link)?.into_temp_path())
}

#[cfg(not(target_os = "linux"))]
fn name_beside(_: &File, _: &Path) -> io::Result<TempPath> {
    unreachable!("only on Linux does a draft start without a name")
}

/// Gives the draft the old file's owner. It cannot stand for one that has other names too.
#[cfg(unix)]
fn can_stand_for(draft: &Path, old: &Metadata) -> bool {
    use std::os::unix::fs::{MetadataExt, lchown};
    old.nlink() == 1 && lchown(draft, Some(old.uid()), Some(old.gid())).is_ok()
}

#[cfg(not(unix))]
fn can_stand_for(_: &Path, _: &Metadata) -> bool {
    true
}

/// Copies the draft into the old file. What makes that longer goes first, so a full disk harms nothing.
fn overwrite(draft: &Path, target: &Path) -> io::Result<()> {
    let (mut from, mut to) = (File::open(draft)?, File::options().write(true).open(target)?);
    let old_len = to.seek(SeekFrom::End(0))?;
    from.seek(SeekFrom::Start(old_len))?;
    if fs::metadata(draft)?.len() > old_len {
        io::copy(&mut from, &mut to).or_else(|cause| to.set_len(old_len).and(Err(cause)))?;
    }
    from.rewind().and(to.rewind())?;
    io::copy(&mut (&from).take(old_len.min(from.metadata()?.len())), &mut to)?;
    to.set_len(from.metadata()?.len())?;
    to.sync_all()
}
