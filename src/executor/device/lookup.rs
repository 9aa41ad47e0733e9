//! Building the tables of a lookup, and answering queries from them.

use super::program::Program;
use super::scan::Scan;
use super::{Device, args, source};
use crate::executor::op::{self, LookupKind, LookupTables, PatternRef};
use crate::{ElementType, Result};

fn program<'a>(device: &'a Device, pattern: PatternRef<'_>) -> Program<'a> {
    device.program(source!("lookup.cl"), &[("W", pattern.word().into())])
}

pub(crate) fn build_lookup(device: &Device, op: op::BuildLookup<'_>) -> Result<LookupTables> {
    let (pattern, rows, nnz) = (op.pattern, op.pattern.rows(), op.pattern.nnz());
    let [full, bitmap, hash] =
        [LookupKind::Full, LookupKind::Bitmap, LookupKind::Hash].map(|kind| op.allowed.contains(&kind));
    let (program, mut sizes) = (program(device, pattern), device.allocate(ElementType::U64, rows)?);
    program.for_each(
        "size_tables",
        rows,
        args![rows, pattern.offsets, pattern.columns, full, bitmap, hash, &mut sizes],
    )?;
    let scan = Scan::new(device, sizes.array())?;
    let (starts, mut words) = (scan.offsets(ElementType::U64)?, device.zeros(pattern.word(), scan.total()? as usize)?);
    let ids = device.steps().row_ids(pattern.offsets, nnz)?;
    let args = args![nnz, pattern.offsets, &ids, pattern.columns, &starts, LookupTables::MULTIPLIER, &mut words];
    program.for_each("fill_tables", nnz, args)?;
    Ok(LookupTables::new(starts, words))
}

pub(crate) fn find(device: &Device, mut op: op::Find<'_>) -> Result<()> {
    let (pattern, len, as_flags) =
        (op.pattern, op.answers.array().len(), op.answers.array().element() == ElementType::Bool);
    let (starts, words) = op.tables.map(LookupTables::arrays).unzip();
    #[rustfmt::skip]
    let args = args![
        len, op.row_ids.len() - 1, op.row_ids, op.column_ids.len() - 1, op.column_ids, pattern.offsets, pattern.columns,
        starts.is_some(), starts, words, LookupTables::MULTIPLIER, op.subtracts, as_flags, &mut op.answers
    ];
    program(device, pattern).for_each("find", len, args)
}
