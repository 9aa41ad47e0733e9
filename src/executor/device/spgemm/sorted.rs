//! Rows with few terms, which teams expand, sort and sum.

use super::classes::{Classes, SORTED};
use super::{Factors, joined, types};
use crate::executor::device::launch::Arg;
use crate::executor::device::program::{Program, TEAM};
use crate::executor::device::{args, source};
use crate::executor::op::{SpgemmShape, SpgemmTerms};
use crate::executor::{Array, ArrayMut, Buffer};
use crate::{ElementType, Result, SpgemmAlgorithm};

/// The most terms of a row that is sorted: `SLOTS` in the kernels.
pub(super) const MOST_TERMS: usize = 16 * TEAM;
/// The `u32`s that hold the order of one team's terms.
const ORDER_WORDS: usize = 9 * TEAM;

/// The type of a column and a slot together, if rows may be sorted. All bits set is no key.
pub(super) fn key_type(shape: SpgemmShape<'_>) -> Option<ElementType> {
    let bound = (shape.b.cols as u64).checked_add(1)?.checked_mul(MOST_TERMS as u64)?;
    let applies = matches!(shape.algorithm, SpgemmAlgorithm::Automatic | SpgemmAlgorithm::Heap) && shape.mask.is_none();
    applies.then_some(if bound <= 1 << 32 { ElementType::U32 } else { ElementType::U64 })
}

/// The rows of the sorted classes.
#[derive(Clone, Copy)]
pub(super) struct Sorted<'a> {
    pub factors: &'a Factors<'a>,
    pub classes: &'a Classes,
}

impl Sorted<'_> {
    /// Writes their lengths.
    pub fn count(self, lengths: &mut Buffer) -> Result<()> {
        self.launch(&self.pattern_program(), "count_by_sorting", args![lengths], Some(Arg::Array(None, false)))
    }

    /// Writes their columns.
    pub fn list(self, offsets: &Buffer, columns: &mut Buffer) -> Result<()> {
        self.launch(&self.pattern_program(), "list_by_sorting", args![offsets, columns], None)
    }

    /// The order of their terms, unless it takes more than `most_words`.
    pub fn orders(self, most_words: usize) -> Result<Option<Buffer>> {
        let teams = self.classes.each(SORTED).map(|(lane_bits, items)| (items.len() << lane_bits).div_ceil(TEAM));
        let words = teams.sum::<usize>() * ORDER_WORDS;
        if words > most_words {
            return Ok(None);
        }
        let mut orders = self.factors.device.allocate(ElementType::U32, words)?;
        let no_lengths = &[Arg::Array(None, false)];
        self.launch(&self.pattern_program(), "count_by_sorting", no_lengths, Some((&mut orders).into()))?;
        Ok(Some(orders))
    }

    /// Writes their values, and their columns if asked. Given their `orders`, it must not be asked.
    pub fn sum(
        self,
        offsets: Array<'_>,
        terms: SpgemmTerms<'_>,
        orders: Option<&Buffer>,
        (columns, values): (Option<&mut Buffer>, &mut ArrayMut<'_>),
    ) -> Result<()> {
        let Self { factors, .. } = self;
        let [a, b, y, c, w] = types([terms.a, terms.b], values.array().element(), terms.arithmetic, factors.word);
        let defines = [a, b, y, c, w, ("KEY", self.key().into()), ("SUMMING_TEAMS", factors.summing_teams().into())];
        let source = source!("spgemm/factors.cl", "spgemm/terms.cl", "spgemm/walk.cl", "spgemm/sorted.cl");
        let program = factors.device.program(source, &defines);
        let terms = super::terms(terms.a, terms.b, terms.alpha, terms.arithmetic);
        let args = joined(&[args![offsets], &terms, args![values]]);
        match orders {
            Some(orders) => self.launch(&program, "sum_in_order", &args, Some(orders.into())),
            None => self.launch(&program, "sum_by_sorting", &joined(&[&args, args![columns]]), None),
        }
    }

    fn key(self) -> ElementType {
        self.factors.key.unwrap_or(ElementType::U32)
    }

    fn pattern_program(&self) -> Program<'_> {
        let Factors { device, word, .. } = *self.factors;
        let teams = self.factors.summing_teams();
        let defines = [("W", word.into()), ("KEY", self.key().into()), ("SUMMING_TEAMS", teams.into())];
        device.program(source!("spgemm/factors.cl", "spgemm/walk.cl", "spgemm/sorted.cl"), &defines)
    }

    /// One launch for each class. A kernel that takes `orders` is also told where its class's begin.
    fn launch(
        self,
        program: &Program<'_>,
        kernel: &'static str,
        args: &[Arg<'_>],
        orders: Option<Arg<'_>>,
    ) -> Result<()> {
        let (teams, mut first_team) = (self.factors.summing_teams(), 0usize);
        for (lane_bits, items) in self.classes.each(SORTED) {
            let rows = args![items.start, items.len(), &self.classes.items, lane_bits];
            let (count, orders) =
                ((items.len() << lane_bits).div_ceil(TEAM), orders.map(|orders| [first_team.into(), orders]));
            let args = joined(&[rows, &self.factors.args, args, orders.as_slice().as_flattened()]);
            program.launch(kernel, count.div_ceil(teams), teams * TEAM, &args)?;
            first_team += count;
        }
        Ok(())
    }
}
