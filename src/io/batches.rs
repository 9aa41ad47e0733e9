//! Files too large for one process: their entries a batch at a time.

use super::number::push_value;
use super::read::Source;
use super::{Field, Reader, Symmetry, market, write_whole};
use crate::{Result, Scalar};
use std::ops::Range;
use std::path::Path;

/// A row, a column and a value.
pub(crate) type Entry<T> = (usize, usize, T);

impl Reader {
    /// Refuses a header that is past the limits.
    pub(crate) fn within_limits(self) -> Result<Self> {
        self.options.ensure_allows(&self.header()).map_err(|cause| cause.within(self.path.display()))?;
        Ok(self)
    }

    /// Gives `visit` all entries in file order, with symmetry expanded.
    pub(crate) fn for_each_batch<T: Scalar>(self, visit: &mut dyn FnMut(&[Entry<T>]) -> Result<()>) -> Result<()> {
        #[cfg(feature = "npz")]
        let path = self.path.clone();
        self.finish::<T, _>(|source| match source {
            Source::Market(source) | Source::Plain(source) => source.for_each_batch(visit),
            #[cfg(feature = "npz")]
            Source::Npz(source) => source.for_each_batch(&path, visit),
            #[cfg(feature = "npz")]
            Source::Npy(source) => {
                let cols = source.header.cols;
                visit_all(
                    source.array()?.into_iter().enumerate().map(|(at, value)| (at / cols, at % cols, value)),
                    visit,
                )
            }
        })
    }
}

/// For a file that has to be read whole.
#[cfg(feature = "npz")]
pub(super) fn visit_all<T>(
    entries: impl Iterator<Item = Entry<T>>,
    visit: &mut dyn FnMut(&[Entry<T>]) -> Result<()>,
) -> Result<()> {
    let mut entries = entries.peekable();
    while entries.peek().is_some() {
        visit(&Vec::from_iter(entries.by_ref().take(1 << 16)))?;
    }
    Ok(())
}

/// As [`write_dense`](super::write_dense), with `fetch` giving up to `batch` rows of a column at a time.
pub(crate) fn write_in_batches<T: Scalar>(
    path: &Path,
    (rows, cols): (usize, usize),
    batch: usize,
    fetch: &mut dyn FnMut(usize, Range<usize>) -> Result<Vec<T>>,
) -> Result<()> {
    super::Content::Dense.ensure_named(path)?;
    write_whole(path, |out| {
        market::write_banner(out, "array", Field::of(T::TYPE), Symmetry::General, "")?;
        writeln!(out, "{rows} {cols}")?;
        for (col, first) in (0..cols).flat_map(|col| (0..rows).step_by(batch).map(move |first| (col, first))) {
            let values = fetch(col, first..rows.min(first + batch)).map_err(std::io::Error::other)?;
            market::write_lines(out, values.len(), market::LONGEST_ENTRY, &|positions, text| {
                for &value in &values[positions] {
                    push_value(text, value);
                    text.push(b'\n');
                }
            })?;
        }
        Ok(())
    })
}
