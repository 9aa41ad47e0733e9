//! Lowering chosen elements of a vector: compare with the old ones, then race to the least.

use super::Rayon;
use super::tasks::Disjoint;
use crate::executor::op;
use crate::index::Word;
use crate::{Ordered, Result};
use std::mem::transmute_copy;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

pub(crate) fn scatter_min<T: Ordered, W: Word>(threads: &Rayon, op: op::ScatterMin<'_>) -> Result<()> {
    let (ids, values) = (op.ids.host::<W>()?, op.values.host::<T>()?);
    let (target, lowers) = (op.target.host::<T>()?, op.lowers.host::<bool>()?);
    threads.for_chunks(lowers, |range, lowers| {
        range.zip(lowers).for_each(|(at, lowers)| *lowers = values[at] < target[ids[at].to_usize()]);
    });
    let target = Disjoint::new(target);
    threads.for_ranges(ids.len(), &|range| {
        for at in range.filter(|&at| lowers[at]) {
            // SAFETY: the id was in range above, and all other uses of the target are these.
            unsafe { lower(target.pointer(ids[at].to_usize()).cast_mut(), values[at]) };
        }
    });
    Ok(())
}

/// # Safety
/// `element` must be valid for writing, and all other use of it meanwhile must be through this.
#[inline(always)]
unsafe fn lower<T: Ordered>(element: *mut T, value: T) {
    macro_rules! lower {
        ($atomic:ty) => {{
            assert!(element.cast::<$atomic>().is_aligned());
            // SAFETY: `T` is a plain number of the atomic's size, and the caller vouches for the rest.
            let _ = unsafe {
                let bits = transmute_copy(&value);
                <$atomic>::from_ptr(element.cast()).fetch_update(Relaxed, Relaxed, |held_bits| {
                    let held: T = transmute_copy(&held_bits);
                    // Of two zeros, the negative one has more bits set.
                    (value < held || (value == held && bits > held_bits)).then_some(bits)
                })
            };
        }};
    }
    if size_of::<T>() == 4 { lower!(AtomicU32) } else { lower!(AtomicU64) }
}
