//! A short list that borrows no longer than its items do, which a type with a destructor cannot.

use crate::Result;
use crate::error::ensure;

/// Keeps the first `N` items, and counts all, so that too many can be refused later.
pub(crate) struct Listed<I, const N: usize> {
    items: [I; N],
    count: usize,
}

impl<I: Copy, const N: usize> Listed<I, N> {
    /// `filler` stands in the places that are not in use.
    #[inline]
    pub fn new(filler: I) -> Self {
        Self { items: [filler; N], count: 0 }
    }

    /// Returns the item's position.
    #[inline]
    pub fn push(&mut self, item: I) -> usize {
        if let Some(place) = self.items.get_mut(self.count) {
            *place = item;
        }
        self.count += 1;
        self.count - 1
    }

    /// Refuses too many `things` in a `whole`.
    #[inline]
    pub fn ensure_whole(&self, whole: &str, things: &str) -> Result<()> {
        ensure!(self.count <= N, Invalid, "{whole} holds up to {N} {things}, not {}", self.count);
        Ok(())
    }
}

impl<I, const N: usize> std::ops::Deref for Listed<I, N> {
    type Target = [I];

    #[inline]
    fn deref(&self) -> &[I] {
        &self.items[..self.count.min(N)]
    }
}
