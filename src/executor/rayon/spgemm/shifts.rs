//! On a grid, most rows are the one before moved right by one. So are most rows of a product of two such matrices.

use super::Factors;
use crate::Result;
use crate::executor::op::HostPattern;
use crate::index::Word;

/// Whether each row of `B` is the one before, shifted.
pub(super) struct Shifts(Vec<bool>);

impl Shifts {
    /// The flags, if most of a few rows of both factors are shifted ones.
    pub fn if_worthwhile<W: Word>(factors: &Factors<'_, W>) -> Result<Option<Self>> {
        const SAMPLES: usize = 32;
        let Factors { a, b, excluded, workers, terms, .. } = *factors;
        let is_regular = |pattern: HostPattern<'_, W>| {
            let rows = (1..pattern.rows()).step_by((pattern.rows() / SAMPLES) | 1);
            2 * rows.clone().filter(|&row| is_shifted(pattern, row)).count() > rows.len()
        };
        if excluded.is_some() || terms < 2 * b.columns.len().max(b.rows()) as u64 || !is_regular(a) || !is_regular(b) {
            return Ok(None);
        }
        let mut flags = workers.zeroed::<bool>(b.rows())?;
        workers.threads.for_chunks(&mut flags, |rows, flags| {
            rows.zip(flags).for_each(|(row, flag)| *flag = row > 0 && is_shifted(b, row));
        });
        Ok(Some(Self(flags)))
    }

    /// Whether this row of the product, which is not its first, is the one before, shifted.
    #[inline(always)]
    pub fn carry_over<W: Word>(&self, a: HostPattern<'_, W>, row: usize) -> bool {
        is_shifted(a, row) && a.columns_of(row).iter().all(|inner| self.0[inner.to_usize()])
    }
}

#[inline(always)]
fn is_shifted<W: Word>(pattern: HostPattern<'_, W>, row: usize) -> bool {
    let (before, own) = (pattern.columns_of(row - 1), pattern.columns_of(row));
    before.len() == own.len()
        && before.iter().zip(own).fold(true, |all, (&before, &own)| all & (before + W::one() == own))
}
