//! The entries of an archive a batch at a time. Its three arrays are read side by side.

use super::archive::Archive;
use super::read::{Layout, Source, below};
use crate::error::{ensure, error};
use crate::io::Entry;
use crate::io::file::Input;
use crate::io::number::Stored;
use crate::{Number, Result};
use std::path::Path;
use std::sync::mpsc;
use std::thread::Scope;

const BATCH: usize = 1 << 16;

impl Source {
    pub fn for_each_batch<T: Stored>(
        mut self,
        path: &Path,
        visit: &mut dyn FnMut(&[Entry<T>]) -> Result<()>,
    ) -> Result<()> {
        if self.archive.is_boolean("data")? {
            // Repeats must meet before they become numbers.
            return crate::io::batches::visit_all(self.read::<T, i64>()?.entries()?, visit);
        }
        let (rows, cols, entries) = (self.header.rows, self.header.cols, self.header.entries);
        let (outer, inner) = if matches!(self.layout, Layout::Columns) { (cols, rows) } else { (rows, cols) };
        let (is_compressed, is_vector) = (!matches!(self.layout, Layout::Coordinates), self.archive.has("coords"));
        ensure!(
            !is_vector || self.dimensions == 1,
            Parse,
            "a matrix in the coo format needs the arrays \"row\" and \"col\""
        );
        std::thread::scope(|scope| {
            let mut values = numbers(scope, path, "data", entries);
            let mut inner_ids = numbers(
                scope,
                path,
                if is_compressed {
                    "indices"
                } else if is_vector {
                    "coords"
                } else {
                    "col"
                },
                entries,
            );
            let mut outer_ids = match (is_compressed, is_vector) {
                (true, _) => Some(numbers(scope, path, "indptr", outer as u64 + 1)),
                (false, false) => Some(numbers(scope, path, "row", entries)),
                (false, true) => None,
            };
            let mut next_outer =
                |bound: usize| outer_ids.as_mut().map_or(Ok(0), |ids| below::<usize>(bound)(next(ids)?));

            // Each run of entries shares a row or column. SciPy allows spare space after the last.
            let (mut batch, mut done) = (Vec::with_capacity(BATCH), 0);
            let unsorted = || error!(Parse, "array \"indptr\" must ascend from 0");
            ensure!(!is_compressed || next_outer(usize::MAX)? == 0, Parse, "{}", unsorted());
            for run in 0..if is_compressed { outer } else { entries as usize } {
                let (line, end) = if is_compressed {
                    (run, next_outer(entries as usize + 1)?)
                } else {
                    (next_outer(outer)?, run + 1)
                };
                for _ in 0..end.checked_sub(std::mem::replace(&mut done, end)).ok_or_else(unsorted)? {
                    let (id, value) = (below::<usize>(inner)(next(&mut inner_ids)?)?, T::nearest(next(&mut values)?)?);
                    batch.push(if matches!(self.layout, Layout::Columns) {
                        (id, line, value)
                    } else {
                        (line, id, value)
                    });
                    if batch.len() == BATCH {
                        visit(&batch)?;
                        batch.clear();
                    }
                }
            }
            // A checksum is verified at the end of its array.
            values.chain(inner_ids).chain(outer_ids.into_iter().flatten()).try_for_each(|number| number.map(drop))?;
            visit(&batch)
        })
    }
}

type Numbers = Box<dyn Iterator<Item = Result<Number>>>;

fn next(numbers: &mut Numbers) -> Result<Number> {
    numbers.next().unwrap_or_else(|| Err(error!(Parse, "an array is cut short")))
}

/// The numbers of one array, from a thread that ends when they do or are dropped.
fn numbers<'a>(scope: &'a Scope<'a, '_>, path: &'a Path, name: &'static str, len: u64) -> Numbers {
    let (sender, receiver) = mpsc::sync_channel::<Result<Vec<Number>>>(16);
    scope.spawn(move || {
        let mut send =
            |numbers: &[Number]| sender.send(Ok(numbers.into())).map_err(|_| error!(Io, "nobody is reading"));
        let outcome = Input::open(path).and_then(|input| Archive::new(input.0)?.for_each_batch(name, len, &mut send));
        // If this cannot be sent, the reader has an error of its own.
        let _ = sender.send(outcome.map(|()| Vec::new()));
    });
    Box::new(receiver.into_iter().flat_map(|batch| {
        let (numbers, failure) = batch.map_or_else(|cause| (Vec::new(), Some(cause)), |numbers| (numbers, None));
        numbers.into_iter().map(Ok).chain(failure.map(Err))
    }))
}
