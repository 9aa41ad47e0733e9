//! Sums and element-wise products of two sparse matrices, by merge path over all rows at once.

use super::launch::{Arg, Joined, joined};
use super::program::{GROUP, Program};
use super::scan::Scan;
use super::spgemm::{factor, patterns, terms, types};
use super::{Device, args, source};
use crate::executor::Buffer;
use crate::executor::op::{
    self, Capacity, Factor, Merge, MergedPattern, NewMatrix, NewPattern, PatternRef, SpgeamTerms,
};
use crate::{ElementType, Result};

/// Steps of the merge for each item. An odd number spreads the items over the banks of local memory.
const ITEMS: usize = 7;

pub(crate) fn spgeam(device: &Device, op: op::Spgeam<'_>) -> Result<NewMatrix> {
    let tiles = Tiles::new(device, op.a, op.b, op.merge, op.capacity)?;
    let mut values = device.allocate(op.element, tiles.entries)?;
    let program = value_program(device, op.terms, op.element, op.a.word());
    let structure = tiles.write(&program, &joined(&[&sides(op.terms), args![&mut values]]))?;
    Ok(NewMatrix::new(structure, values))
}

pub(crate) fn spgeam_pattern(device: &Device, op: op::SpgeamPattern<'_>) -> Result<MergedPattern> {
    let (tiles, word) = (Tiles::new(device, op.a, op.b, op.merge, op.capacity)?, op.a.word());
    let positions = || op.with_sources.then(|| device.allocate(word, tiles.entries)).transpose();
    let (mut in_a, mut in_b) = (positions()?, positions()?);
    let structure = tiles.write(&pattern_program(device, word), args![in_a.as_mut(), in_b.as_mut()])?;
    Ok(MergedPattern::new(structure, in_a.zip(in_b).map(Into::into)))
}

pub(crate) fn spgeam_values(device: &Device, mut op: op::SpgeamValues<'_>) -> Result<()> {
    let [in_a, in_b] = op.sources;
    let program = value_program(device, op.terms, op.values.array().element(), in_a.element().unsigned());
    let args = joined(&[args![in_a.len(), in_a, in_b], &sides(op.terms), args![&mut op.values]]);
    program.for_each("sum_sources", in_a.len(), &args)
}

/// Two patterns cut into tiles, with the merged entries of each counted.
struct Tiles<'a> {
    a: PatternRef<'a>,
    /// `PATTERNS` in the kernels, and whether the merge is a union.
    operands: Joined<'a>,
    count: usize,
    cuts: Buffer,
    /// The number of merged entries before each tile.
    starts: Buffer,
    entries: usize,
}

impl<'a> Tiles<'a> {
    fn new(device: &Device, a: PatternRef<'a>, b: PatternRef<'a>, merge: Merge, capacity: Capacity) -> Result<Self> {
        let (program, patterns) = (pattern_program(device, a.word()), patterns(a, b));
        let count = (a.rows() + a.nnz() + b.nnz()).div_ceil(GROUP * ITEMS).max(1);
        let (mut cuts, mut counts) =
            (device.allocate(a.word(), 3 * (count + 1))?, device.allocate(ElementType::U32, count)?);
        program.for_each("cut_tiles", count + 1, &joined(&[args![count, a.rows()], &patterns, args![&mut cuts]]))?;
        let operands = joined(&[&patterns, args![merge == Merge::Union]]);
        program.launch("count_tiles", count, GROUP, &joined(&[args![&cuts], &operands, args![&mut counts]]))?;
        let scan = Scan::new(device, counts.array())?;
        Ok(Self { a, operands, count, cuts, starts: scan.offsets(a.word())?, entries: capacity.ensure(scan.total()?)? })
    }

    /// Writes the merged pattern, and the `outputs` of `program` with it.
    fn write(&self, program: &Program<'_>, outputs: &[Arg<'_>]) -> Result<NewPattern> {
        let allocate = |len| program.device.allocate(self.a.word(), len);
        let (mut offsets, mut columns) = (allocate(self.a.rows() + 1)?, allocate(self.entries)?);
        let args =
            joined(&[args![&self.cuts, &self.starts], &self.operands, args![&mut offsets, &mut columns], outputs]);
        program.launch("write_tiles", self.count, GROUP, &args)?;
        Ok(NewPattern::new(offsets, columns))
    }
}

/// `SIDES` in the kernels.
fn sides(sides: SpgeamTerms<'_>) -> Joined<'_> {
    let SpgeamTerms { a, b, alpha, beta, arithmetic } = sides;
    joined(&[&terms(a, b, alpha, arithmetic), args![beta != Factor::Zero], &factor(beta, arithmetic)])
}

fn pattern_program(device: &Device, word: ElementType) -> Program<'_> {
    device.program(source!("spgeam.cl"), &[("W", word.into()), ("ITEMS", ITEMS.into())])
}

fn value_program<'a>(
    device: &'a Device,
    terms: SpgeamTerms<'_>,
    result: ElementType,
    word: ElementType,
) -> Program<'a> {
    let [a, b, y, c, w] = types([terms.a, terms.b], result, terms.arithmetic, word);
    device.program(source!("spgemm/terms.cl", "spgeam.cl"), &[a, b, y, c, w, ("ITEMS", ITEMS.into())])
}
