//! The blocks that nothing uses, by size and by age.

use std::collections::{HashMap, VecDeque};

pub(super) struct Spare<B> {
    /// For each size its blocks, oldest first, each with the time at which it came.
    blocks: HashMap<usize, VecDeque<(u64, B)>>,
    bytes: usize,
    clock: u64,
}

impl<B> Default for Spare<B> {
    fn default() -> Self {
        Self { blocks: HashMap::new(), bytes: 0, clock: 0 }
    }
}

impl<B> Spare<B> {
    /// The newest block of this size.
    pub fn take(&mut self, size: usize) -> Option<B> {
        let (_, block) = self.blocks.get_mut(&size)?.pop_back()?;
        self.bytes -= size;
        Some(block)
    }

    /// Keeps `block`, and makes space for it within `limit` bytes by handing the oldest to `free`.
    /// Otherwise sizes that are no longer asked for would shut the current ones out for good.
    pub fn keep(&mut self, size: usize, block: B, limit: usize, mut free: impl FnMut(B)) {
        let Some(capacity) = limit.checked_sub(size) else { return free(block) };
        self.shrink(capacity, &mut free);
        (self.bytes, self.clock) = (self.bytes + size, self.clock + 1);
        self.blocks.entry(size).or_default().push_back((self.clock, block));
    }

    /// Hands the oldest blocks to `free` until at most `limit` bytes are left.
    pub fn shrink(&mut self, limit: usize, mut free: impl FnMut(B)) {
        while self.bytes > limit {
            let lists = self.blocks.iter_mut().filter(|(_, list)| !list.is_empty());
            let Some((size, list)) = lists.min_by_key(|(_, list)| list[0].0) else { return };
            self.bytes -= size;
            list.pop_front().into_iter().for_each(|(_, block)| free(block));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Spare;

    #[test]
    fn new_sizes_push_out_the_oldest() {
        let (mut spare, mut freed) = (Spare::default(), Vec::new());
        for (size, block) in [(4, 'a'), (3, 'b'), (3, 'c'), (5, 'd'), (11, 'e')] {
            spare.keep(size, block, 10, |block| freed.push(block));
        }
        assert_eq!(freed, ['a', 'b', 'e']);
        assert_eq!([spare.take(5), spare.take(5), spare.take(4)], [Some('d'), None, None]);
        spare.shrink(0, |block| freed.push(block));
        assert_eq!((freed.last(), spare.take(3)), (Some(&'c'), None));
    }
}
