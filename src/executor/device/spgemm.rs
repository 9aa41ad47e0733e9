//! Products of two sparse matrices, in three passes: count each row's entries, list their columns,
//! and sum their terms. Rows with few terms list and sum at once. Plans run only the last pass.

mod classes;
mod lists;
mod pattern;
mod sorted;
mod values;

use super::launch::{Arg, Joined, joined};
use super::program::{Define, Program, Source};
use super::{Device, args};
use crate::executor::op::{self, Arithmetic, Capacity, Constant, Factor, PatternRef, SpgemmSchedule, SpgemmShape};
use crate::executor::op::{NewMatrix, NewPattern, SpgemmTerms, ValuesRef};
use crate::executor::{Array, Buffer};
use crate::semiring::PlusTimes;
use crate::{ElementType, Result};
use classes::{Classes, Purpose, SORTED, Survey};
use sorted::Sorted;
use values::Schedule;

pub(crate) fn spgemm(device: &Device, op: op::Spgemm<'_>) -> Result<NewMatrix> {
    let factors = &Factors::new(device, op.shape);
    let (survey, longest) = Survey::new(factors)?;
    if let Some(mask) = factors.wanted() {
        let (structure, positions, sums) = masked(factors, &survey, mask, op.terms, op.element, op.capacity)?;
        return Ok(NewMatrix::new(structure, device.steps().gathered(sums.array(), positions.array())?));
    }
    let (mut structure, classes) = pattern::find(factors, &survey, longest, op.capacity)?;
    let mut values = device.allocate(op.element, structure.columns.len())?;
    let (offsets, target) = (structure.offsets.array(), &mut values.array_mut());
    // The sorted rows are queued first, and keep the device busy while the others are classed.
    Sorted { factors, classes: &classes }.sum(offsets, op.terms, None, (Some(&mut structure.columns), target))?;
    if !classes.of(0..SORTED.start).is_empty() {
        let product = Rows { offsets, columns: structure.columns.array() };
        Schedule::new(factors, &survey, product)?.sum(factors, product, op.terms, target, None)?;
    }
    Ok(NewMatrix::new(structure, values))
}

pub(crate) fn spgemm_pattern(device: &Device, op: op::SpgemmPattern<'_>) -> Result<NewPattern> {
    let factors = &Factors::new(device, op.shape);
    let (survey, longest) = Survey::new(factors)?;
    if let Some(mask) = factors.wanted() {
        let ones = |pattern: PatternRef<'_>| ValuesRef { array: Array::units(pattern.nnz()), conjugate: false };
        let (a, b, arithmetic) = (ones(op.shape.a), ones(op.shape.b), Arithmetic::of::<bool, PlusTimes>());
        let terms = SpgemmTerms { a, b, alpha: Factor::One, arithmetic };
        return Ok(masked(factors, &survey, mask, terms, ElementType::Bool, op.capacity)?.0);
    }
    let (mut structure, classes) = pattern::find(factors, &survey, longest, op.capacity)?;
    Sorted { factors, classes: &classes }.list(&structure.offsets, &mut structure.columns)?;
    Ok(structure)
}

/// What a plan keeps.
struct Prepared {
    /// The pattern's classes, of which the sorted ones are used.
    classes: Classes,
    orders: Option<Buffer>,
    others: Schedule,
}

pub(crate) fn spgemm_prepare(device: &Device, op: op::SpgemmPrepare<'_>) -> Result<SpgemmSchedule> {
    let factors = &Factors::new(device, op.shape);
    let (survey, longest) = Survey::new(factors)?;
    let classes = Classes::new(factors, &survey, Purpose::Pattern { longest: longest.array(), may_hash: true })?;
    // Orders may take no more than two words for each entry of the operands and the result.
    let entries = op.shape.a.nnz() + op.shape.b.nnz() + op.product.nnz();
    let orders = Sorted { factors, classes: &classes }.orders(2 * entries)?;
    Ok(SpgemmSchedule::new(Prepared { classes, orders, others: Schedule::new(factors, &survey, op.product.into())? }))
}

pub(crate) fn spgemm_values(device: &Device, mut op: op::SpgemmValues<'_>) -> Result<()> {
    let (factors, Prepared { classes, orders, others }) = (&Factors::new(device, op.shape), op.schedule.get()?);
    Sorted { factors, classes }.sum(op.product.offsets, op.terms, orders.as_ref(), (None, &mut op.values))?;
    others.sum(factors, op.product.into(), op.terms, &mut op.values, None)
}

/// The mask's entries that a term falls on, their positions in the mask, and a sum for each position.
fn masked(
    factors: &Factors<'_>,
    survey: &Survey,
    mask: Rows<'_>,
    terms: SpgemmTerms<'_>,
    element: ElementType,
    capacity: Capacity,
) -> Result<(NewPattern, Buffer, Buffer)> {
    let (device, nnz) = (factors.device, mask.columns.len());
    let (mut sums, mut hits) = (device.allocate(element, nnz)?, device.zeros(ElementType::Bool, nnz)?);
    Schedule::new(factors, survey, mask)?.sum(factors, mask, terms, &mut sums.array_mut(), Some(&mut hits))?;
    let (structure, positions) = lists::keep_entries(factors, mask, &hits, capacity)?;
    Ok((structure, positions, sums))
}

/// The offsets and the columns of a product.
#[derive(Clone, Copy)]
struct Rows<'a> {
    offsets: Array<'a>,
    columns: Array<'a>,
}

impl<'a> From<PatternRef<'a>> for Rows<'a> {
    fn from(pattern: PatternRef<'a>) -> Self {
        Self { offsets: pattern.offsets, columns: pattern.columns }
    }
}

/// The patterns of a product, on their device.
struct Factors<'a> {
    device: &'a Device,
    shape: SpgemmShape<'a>,
    word: ElementType,
    rows: usize,
    /// The type of the keys, if rows with few terms are sorted.
    key: Option<ElementType>,
    /// `FACTORS` in the kernels.
    args: [Arg<'a>; 4],
    /// `EXCLUDED` in the kernels.
    excluded: [Arg<'a>; 2],
}

impl<'a> Factors<'a> {
    fn new(device: &'a Device, shape: SpgemmShape<'a>) -> Self {
        let SpgemmShape { a, b, mask, .. } = shape;
        let excluded = mask.filter(|mask| !mask.wanted).map(|mask| mask.pattern);
        let excluded = [excluded.map(|mask| mask.offsets).into(), excluded.map(|mask| mask.columns).into()];
        Self {
            device,
            shape,
            word: a.word(),
            rows: a.rows(),
            key: sorted::key_type(shape),
            args: patterns(a, b),
            excluded,
        }
    }

    /// The only positions to compute, if there are such.
    fn wanted(&self) -> Option<Rows<'a>> {
        self.shape.mask.filter(|mask| mask.wanted).map(|mask| mask.pattern.into())
    }

    /// Teams in a group that sums: few, because a group's memory is held until its slowest row is done.
    fn summing_teams(&self) -> usize {
        self.device.teams().min(2)
    }

    /// A program that needs only the index type, and perhaps one more setting.
    fn program(&self, source: &'static Source, setting: Option<(&'static str, Define)>) -> Program<'a> {
        let word = ("W", self.word.into());
        match setting {
            Some(setting) => self.device.program(source, &[word, setting]),
            None => self.device.program(source, &[word]),
        }
    }

    /// How many groups should share each of a few long rows, to fill the device.
    fn slices(&self, rows: usize) -> usize {
        (8 * self.device.properties().compute_units).div_ceil(rows.max(1))
    }
}

/// The offsets and the columns of both operands.
pub(super) fn patterns<'a>(a: PatternRef<'a>, b: PatternRef<'a>) -> [Arg<'a>; 4] {
    [a.offsets, a.columns, b.offsets, b.columns].map(Arg::from)
}

/// `TERMS` in the kernels.
pub(super) fn terms<'a>(a: ValuesRef<'a>, b: ValuesRef<'a>, alpha: Factor, arithmetic: Arithmetic) -> Joined<'a> {
    joined(&[args![a.array, a.conjugate, b.array, b.conjugate], &factor(alpha, arithmetic)])
}

/// Whether a factor multiplies, and its value.
pub(super) fn factor<'a>(factor: Factor, arithmetic: Arithmetic) -> [Arg<'a>; 2] {
    let value: Option<Constant> = if let Factor::Other(value) = factor { Some(value) } else { None };
    [value.is_some().into(), value.unwrap_or(arithmetic.zero).into()]
}

/// The settings that `terms.cl` needs, and the index type.
pub(super) fn types(
    [a, b]: [ValuesRef<'_>; 2],
    result: ElementType,
    arithmetic: Arithmetic,
    word: ElementType,
) -> [(&'static str, Define); 5] {
    let (a, b) = (a.array.element().into(), b.array.element().into());
    [("A", a), ("B", b), ("Y", result.into()), ("C", arithmetic.into()), ("W", word.into())]
}
