//! Numbers ids in the order they first come.

use crate::Result;
use crate::error::error;
use crate::executor::memory::lock;
use crate::executor::threads::instructions::prefetch;
use crate::executor::{Memo, zeroed};
use crate::index::Word;
use std::hint::select_unpredictable;
use std::sync::Mutex;

/// Tables of zeros. Only what a call touched is cleared, so its cost does not follow their size.
type Spares<W> = Mutex<Vec<Vec<W>>>;

pub(super) struct Numbering<'a, W: Word> {
    /// For each id, one more than its place in the list, or else 0.
    table: Vec<W>,
    list: Vec<W>,
    spares: &'a Spares<W>,
}

impl<'a, W: Word> Numbering<'a, W> {
    /// An empty list, for ids below `size`.
    pub fn new(memo: &'a Memo, size: usize) -> Result<Self> {
        let spares = memo.get_or_make(|| Ok(Spares::<W>::default()))?;
        let spare = lock(spares).pop();
        Ok(Self { table: spare.map_or_else(|| zeroed(size), Ok)?, list: Vec::new(), spares })
    }

    pub fn list(&self) -> &[W] {
        &self.list
    }

    /// Replaces each id by its place in the list, to which new ones are appended.
    pub fn renumber(&mut self, ids: &mut [W]) -> Result<()> {
        const AHEAD: usize = 24;
        let (table, mut len) = (&mut self.table[..], self.list.len());
        let capacity = ids.len().min(table.len() - len + 1);
        self.list
            .try_reserve(capacity)
            .map_err(|_| error!(OutOfMemory, "not enough memory for {capacity} more ids"))?;
        self.list.resize(len + capacity, W::zero());
        for at in 0..ids.len() {
            if let Some(later) = ids.get(at + AHEAD) {
                prefetch(table.as_ptr().wrapping_add(later.to_usize()));
            }
            let slot = &mut table[ids[at].to_usize()];
            let is_new = *slot == W::zero();
            self.list[len] = ids[at];
            len += usize::from(is_new);
            *slot = select_unpredictable(is_new, W::from_usize(len), *slot);
            ids[at] = *slot - W::one();
        }
        self.list.truncate(len);
        Ok(())
    }

    pub fn clear(&mut self) {
        self.list.drain(..).for_each(|id| self.table[id.to_usize()] = W::zero());
    }
}

impl<W: Word> Drop for Numbering<'_, W> {
    fn drop(&mut self) {
        self.clear();
        lock(self.spares).push(std::mem::take(&mut self.table));
    }
}
