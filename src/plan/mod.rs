//! Work on patterns that is done once and reused for any values.

mod entry_map;
mod pack;

pub use entry_map::EntryMap;
pub use pack::Packed;
