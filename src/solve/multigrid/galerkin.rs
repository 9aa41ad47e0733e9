//! The coarse matrix `R A P`, thinned where it would have too many entries.

use super::aggregate::lengths;
use super::level::number;
use super::spread::{Halo, Part, Spread};
use crate::expr::{self, by_column, by_row};
use crate::{Csr, EntryMap, Float, Index, Pattern, Result, SpgemmPlan, Vector};

pub(super) struct Galerkin<T: Float, I: Index, S: Spread<I>> {
    pub p: Csr<T, I>,
    pub r: Part<T, I, S>,
    pub coarse: S,
    /// The rows of `P` that this process's rows of `A` read.
    p_rows: Csr<T, I>,
    /// Of `A P`, and of `R` times that.
    plans: [SpgemmPlan<I>; 2],
    /// The entries of the product that stay, as a map and as flags.
    thinning: Option<(EntryMap<I>, Vector<bool>)>,
}

fn multiply<T: Float, I: Index>(plan: &SpgemmPlan<I>, a: &Csr<T, I>, b: &Csr<T, I>) -> Result<Csr<T, I>> {
    let mut product = Csr::unwritten(plan.pattern())?;
    plan.multiply_into(a, b, &mut product).map(|()| product)
}

impl<T: Float, I: Index, S: Spread<I>> Galerkin<T, I, S> {
    /// The product of `left^H`, `a` and `p`, unless a step would take more than `most` terms. `reach` is a
    /// symmetric pattern that holds that of `a`.
    pub fn new(
        (fine, coarse): (&S, &S),
        (a, reach): (&Part<T, I, S>, &Pattern<I>),
        [p, left]: [&Csr<T, I>; 2],
        most: usize,
    ) -> Result<Option<(Self, Csr<T, I>)>> {
        let is_too_much = |columns: &Pattern<I>, rows: &Pattern<I>| -> Result<bool> {
            Ok(fine.count(expr::sum((&lengths(columns)?, &lengths(rows)?), |(a, b)| a * b)?)?.1 > most)
        };
        if is_too_much(reach, p.pattern())? {
            return Ok(None);
        }
        let p_rows = a.halo.rows(p)?;
        let right = SpgemmPlan::new(&a.local, &p_rows)?;
        if is_too_much(left.pattern(), right.pattern())? {
            return Ok(None);
        }
        let left = if T::TYPE.is_complex() { &expr::map(left, |left| left.conj())? } else { left };
        let r = Part::new(fine.transpose(left, coarse)?, fine)?;
        let ap = r.halo.rows(&multiply(&right, &a.local, &p_rows)?)?;
        let plans = [right, SpgemmPlan::new(&r.local, &ap)?];
        let product = multiply(&plans[1], &r.local, &ap)?;
        Ok(Some((Self { p: p.clone(), r, coarse: coarse.clone(), p_rows, plans, thinning: None }, product)))
    }

    fn product(&self, r: &Csr<T, I>, a: &Csr<T, I>, p_rows: &Csr<T, I>) -> Result<Csr<T, I>> {
        multiply(&self.plans[1], r, &self.r.halo.rows(&multiply(&self.plans[0], a, p_rows)?)?)
    }

    /// The coarse matrix for new values.
    pub fn apply(&self, a: &Part<T, I, S>) -> Result<Csr<T, I>> {
        self.thinned(self.product(&self.r.local, &a.local, &self.p_rows)?)
    }

    /// Drops small entries of `product`, in the hope of leaving at most `budget`. Its near-null vector must be
    /// constant. Entries between aggregates that touch all stay: weak as they are, coarser levels may need them.
    pub fn thin(
        &mut self,
        a: &Part<T, I, S>,
        labels: &Vector<usize>,
        product: Csr<T, I>,
        budget: usize,
    ) -> Result<Csr<T, I>> {
        let (first, all) = (self.coarse.range().start, self.r.halo.elements(labels)?);
        let is_member = |label: expr::Expr<usize>, at: expr::Expr<usize>, first: usize| {
            at.wrapping_add(first + 1).eq(label).select(T::ONE, T::ZERO)
        };
        let p = expr::map((&self.p, by_row(labels), expr::column()), |(_, label, col)| is_member(label, col, 0))?;
        let r =
            expr::map((&self.r.local, by_column(&all), expr::row()), |(_, label, row)| is_member(label, row, first))?;
        let ones = Csr::from_pattern(a.local.pattern(), Vector::filled(p.exec(), a.local.nnz(), T::ONE)?)?;
        let contacts = self.product(&r, &ones, &a.halo.rows(&p)?)?;

        let Part { local, halo, .. } = Part::new(product.clone(), &self.coarse)?;
        let (most, _) = expr::row_max((&local, expr::row(), expr::column()), |(a, row, col)| {
            row.wrapping_add(halo.before()).eq(col).select(number(0.0), a.norm())
        })?;
        let (all, mut keeps) = (halo.elements(&most)?, Vector::zeros(p.exec(), 0)?);
        // Not round numbers, which would tie with a stencil's ratios and so leave symmetry to rounding.
        for share in [0.031, 0.107] {
            let inputs = (local.pattern(), &local, contacts.values(), by_row(&most), by_column(&all));
            keeps = expr::map(inputs, |(_, a, contacts, own, other)| {
                contacts.ne(T::ZERO) | a.norm().ge(own.min(other) * number(share))
            })?;
            if self.coarse.count(expr::count(&keeps, |keeps| keeps)?)?.1 <= budget {
                break;
            }
        }
        self.thinning = Some((product.pattern().filter(&keeps)?, keeps));
        self.thinned(product)
    }

    /// Adds the entries that are dropped to the diagonal.
    fn thinned(&self, product: Csr<T, I>) -> Result<Csr<T, I>> {
        let Some((map, keeps)) = &self.thinning else { return Ok(product) };
        let (dropped, mut thin) =
            (expr::row_sums((&product, keeps), |(a, keeps)| keeps.select(T::ZERO, a))?, map.apply(&product)?);
        expr::update(&mut thin, (by_row(&dropped), expr::row(), expr::column()), |a, (dropped, row, col)| {
            row.wrapping_add(self.coarse.range().start).eq(col).select(a + dropped, a)
        })?;
        Ok(thin)
    }
}
