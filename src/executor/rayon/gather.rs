//! Moving elements by a list of positions.

use super::Rayon;
use super::instructions::prefetch;
use crate::executor::op;
use crate::index::Word;
use crate::{Result, Value};

/// How many elements ahead scattered reads are asked for.
pub(super) const AHEAD: usize = 64;

pub(crate) fn gather<T: Value, W: Word>(threads: &Rayon, op: op::Gather<'_>) -> Result<()> {
    let (source, conjugate) = (op.source.host::<T>()?, op.conjugate);
    let positions = op.positions.map(|positions| positions.host::<W>()).transpose()?;
    let moved = |&value: &T| if conjugate { value.conjugate() } else { value };
    threads.for_chunks(op.target.host::<T>()?, |range, target| {
        let (source, Some(positions)) = (source, positions) else {
            return target.iter_mut().zip(&source[range]).for_each(|(target, value)| *target = moved(value));
        };
        let positions = &positions[range];
        for (at, (target, position)) in target.iter_mut().zip(positions).enumerate() {
            if let Some(later) = positions.get(at + AHEAD) {
                prefetch(source.as_ptr().wrapping_add(later.to_usize()));
            }
            // A missing position lies past the end of any source.
            *target = source.get(position.to_usize()).map_or_else(T::default, moved);
        }
    });
    Ok(())
}
