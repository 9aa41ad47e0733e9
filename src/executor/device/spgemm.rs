//! Products of two sparse matrices, in three passes: count each row's entries, list their columns,
//! and sum their terms. Plans run only the last.

mod classes;
mod lists;
mod pattern;
mod values;

use super::launch::Arg;
use super::program::{Define, Program, Source};
use super::scan::Scan;
use super::{Argument, Device, args};
use crate::executor::op::{self, Arithmetic, Capacity, Constant, Factor, PatternRef, SpgemmSchedule, SpgemmShape};
use crate::executor::op::{SpgemmTerms, Structure, Valued, ValuesRef};
use crate::executor::{Array, Buffer};
use crate::semiring::PlusTimes;
use crate::{ElementType, Result, SpgemmAlgorithm};
use classes::Survey;
use values::Schedule;

pub(crate) fn spgemm(device: &Device, op: op::Spgemm<'_>) -> Result<Valued> {
    let factors = Factors::new(device, op.shape);
    let (survey, longest) = Survey::new(&factors)?;
    let structure = structure(&factors, &survey, longest, op.capacity)?;
    let mut values = device.allocate(op.element, structure.columns.len())?;
    let product = Rows { offsets: structure.offsets.array(), columns: structure.columns.array() };
    Schedule::new(&factors, &survey, product)?.sum(&factors, product, op.terms, values.array_mut())?;
    Ok(Valued::new(structure, values))
}

pub(crate) fn spgemm_pattern(device: &Device, op: op::SpgemmPattern<'_>) -> Result<Structure> {
    let factors = Factors::new(device, op.shape);
    let (survey, longest) = Survey::new(&factors)?;
    structure(&factors, &survey, longest, op.capacity)
}

pub(crate) fn spgemm_prepare(device: &Device, op: op::SpgemmPrepare<'_>) -> Result<SpgemmSchedule> {
    let factors = Factors::new(device, op.shape);
    Ok(SpgemmSchedule::new(Schedule::new(&factors, &Survey::new(&factors)?.0, op.product.into())?))
}

pub(crate) fn spgemm_values(device: &Device, op: op::SpgemmValues<'_>) -> Result<()> {
    op.schedule.get::<Schedule>()?.sum(&Factors::new(device, op.shape), op.product.into(), op.terms, op.values)
}

fn structure(factors: &Factors<'_>, survey: &Survey, longest: Buffer, capacity: Capacity) -> Result<Structure> {
    let Some(mask) = factors.shape.mask.filter(|mask| mask.wanted) else {
        return pattern::find(factors, survey, longest, capacity);
    };
    // The mask's entries that a term falls on are those that a Boolean product sets.
    let (device, mask) = (factors.device, Rows::from(mask.pattern));
    let ones = |pattern: PatternRef<'_>| ValuesRef { array: Array::units(pattern.nnz()), conjugate: false };
    let (a, b, arithmetic) = (ones(factors.shape.a), ones(factors.shape.b), Arithmetic::of::<bool, PlusTimes>());
    let mut is_hit = device.zeros(ElementType::Bool, mask.columns.len())?;
    let terms = SpgemmTerms { a, b, alpha: Factor::One, arithmetic };
    Schedule::new(factors, survey, mask)?.sum(factors, mask, terms, is_hit.array_mut())?;
    let hits = Scan::new(device, is_hit.array())?;
    lists::keep_entries(factors, mask, &hits.offsets(factors.word)?, capacity.ensure(hits.total()?)?)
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
        Self { device, shape, word: a.word(), rows: a.rows(), args: patterns(a, b), excluded }
    }

    /// A program that needs only the index type, and perhaps one more setting.
    fn program(&self, source: &'static Source, setting: Option<(&'static str, Define)>) -> Program<'a> {
        let word = ("W", self.word.into());
        match setting {
            Some(setting) => self.device.program(source, &[word, setting]),
            None => self.device.program(source, &[word]),
        }
    }

    /// Room for the heaps of all rows, if that is the algorithm.
    fn heaps(&self) -> Result<Option<Buffer>> {
        let merges = self.shape.algorithm == SpgemmAlgorithm::Heap;
        merges.then(|| self.device.allocate(self.word, 2 * self.shape.a.nnz())).transpose()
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

/// Lists of arguments, one after the other, with no allocation.
pub(super) struct Joined<'a>([Arg<'a>; Argument::MAX_COUNT], usize);

pub(super) fn joined<'a>(lists: &[&[Arg<'a>]]) -> Joined<'a> {
    let mut all = Joined([Arg::Local(0); Argument::MAX_COUNT], 0);
    for list in lists {
        all.0[all.1..][..list.len()].copy_from_slice(list);
        all.1 += list.len();
    }
    all
}

impl<'a> std::ops::Deref for Joined<'a> {
    type Target = [Arg<'a>];

    fn deref(&self) -> &Self::Target {
        &self.0[..self.1]
    }
}
