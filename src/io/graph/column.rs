//! A column of an edge list, as a user chooses it.

use super::sample::Row;
use crate::Result;
use crate::error::{ensure, error};
use std::fmt;

/// A column of an edge list: its position from 0, or its header in any letter case.
#[derive(Clone, Copy)]
pub struct Column {
    position: Option<usize>,
    /// The start of the header, held in place so that options are `Copy`.
    name: [u8; 128],
}

impl From<usize> for Column {
    fn from(position: usize) -> Self {
        Self { position: Some(position), name: [0; _] }
    }
}

impl From<&str> for Column {
    fn from(header: &str) -> Self {
        Self { position: None, name: std::array::from_fn(|at| header.as_bytes().get(at).copied().unwrap_or(0)) }
    }
}

impl Column {
    fn places(&self, header: &Row<'_>) -> Vec<usize> {
        let (wanted, all) = (format!("{self:?}").to_lowercase(), 0..header.cells.len());
        all.filter(|&at| format!("{:?}", Self::from(header.cell(at))).to_lowercase() == wanted).collect()
    }

    pub(super) fn is_named_in(&self, row: &Row<'_>) -> bool {
        !self.places(row).is_empty()
    }

    pub(super) fn find(&self, header: Option<&Row<'_>>) -> Result<usize> {
        let places = self.position.map_or_else(|| header.map_or(Vec::new(), |row| self.places(row)), |at| vec![at]);
        ensure!(places.len() < 2, Invalid, "several columns are called {self:?}; choose one by its number");
        places.first().copied().ok_or_else(|| error!(Invalid, "no header has a column called {self:?}"))
    }
}

impl fmt::Debug for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.position {
            Some(position) => position.fmt(f),
            None => String::from_utf8_lossy(&self.name).trim_end_matches('\0').fmt(f),
        }
    }
}
