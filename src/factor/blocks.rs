//! Factors as dense blocks, and solves with them.
//!
//! A solve takes each row's terms from the far end toward the diagonal, as a sparse triangular solve does on any
//! executor, and so has the same bits.

use super::multifrontal::Pivoted;
use super::panel::{Panel, View};
use super::plan::Plan;
use super::size;
use crate::executor::{lanes, prefetch};
use crate::order::lists::{Lists, inverse, select};
use crate::{Float, Value};
use std::array::from_fn;

/// How many elements before a block a backward solve asks for.
const AHEAD: usize = 1024;

/// Consecutive pivots. Their columns of `L` lie whole, under `U`'s triangle; then come the rest of `U`'s rows.
#[derive(Clone, Copy)]
struct Block {
    first: usize,
    pivots: usize,
    store: usize,
    offset: usize,
}

pub(super) struct Blocks<T> {
    blocks: Vec<Block>,
    /// The first is laid out by the plan.
    stores: Vec<Vec<T>>,
    /// The later rows of each block of `L`, ascending.
    below: Lists,
    /// The later columns of each block of `U`. For Cholesky `U` is the transpose of `L`.
    beside: Option<Lists>,
    /// For each pivot, its row and its column in the plan.
    pub rows: Vec<u32>,
    pub cols: Vec<u32>,
    /// The first pivot that stands in for a zero.
    pub null: Option<usize>,
}

impl<T: Float> Blocks<T> {
    pub fn cholesky(plan: &Plan, factors: Vec<T>) -> Self {
        let block = |front: usize| {
            let (first, pivots) = (plan.firsts[front] as usize, plan.columns(front).len());
            Block { first, pivots, store: 0, offset: plan.offsets[front] }
        };
        let (blocks, order) =
            ((0..plan.parents.len()).map(block).collect(), Vec::from_iter(0..plan.order.len() as u32));
        let below = plan.rows.clone();
        Self { blocks, stores: vec![factors], below, beside: None, rows: order.clone(), cols: order, null: None }
    }

    /// Numbers the pivots as they were taken. The first fronts are `singletons`, whose entries are their factors.
    pub fn lu(
        plan: &Plan,
        factors: Vec<T>,
        mut fronts: Vec<Option<Box<Pivoted<T>>>>,
        (singletons, values): (usize, &[T]),
    ) -> Self {
        let (len, mut lu) = (plan.order.len(), Self::cholesky(plan, factors));
        let (mut rows, mut cols) = (Vec::with_capacity(len), Vec::with_capacity(len));
        for (front, (block, pivoted)) in lu.blocks.iter_mut().zip(&mut fronts).enumerate() {
            block.first = rows.len();
            let Some(pivoted) = pivoted else {
                rows.extend(plan.columns(front));
                cols.extend(plan.columns(front));
                continue;
            };
            block.pivots = pivoted.pivots;
            lu.null = lu.null.or((pivoted.first_null < pivoted.pivots).then_some(block.first + pivoted.first_null));
            rows.extend(&pivoted.rows[..pivoted.pivots]);
            cols.extend(&pivoted.cols[..pivoted.pivots]);
            if !pivoted.values.is_empty() {
                (block.store, block.offset) = (lu.stores.len(), 0);
                lu.stores.push(std::mem::take(&mut pivoted.values));
            }
        }
        let (places, mut peeled) = ([inverse(&rows, len), inverse(&cols, len)], Vec::new());
        let mut lists = [(); 2].map(|()| Lists::with_capacity(fronts.len(), plan.rows.ids.len()));
        for (front, block) in lu.blocks[..singletons].iter_mut().enumerate() {
            let (entries, own) = (plan.entries(front), front as u32);
            let diagonal = entries.iter().find(|entry| entry.row == entry.col).map(|entry| values[entry.source]);
            let pivot = diagonal.filter(|&pivot| size(pivot) > 0.0);
            (block.store, block.offset) = (lu.stores.len(), peeled.len());
            lu.null = lu.null.or(pivot.is_none().then_some(front));
            // An infinite pivot leaves its row out, and sets its unknown to zero.
            peeled.push(pivot.unwrap_or(f64::INFINITY.convert()));
            for entry in entries.iter().filter(|entry| entry.row != own) {
                lists[0].ids.push(places[0][entry.row as usize]);
                peeled.push(values[entry.source].over(peeled[block.offset]));
            }
            for entry in entries.iter().filter(|entry| entry.col != own) {
                lists[1].ids.push(places[1][entry.col as usize]);
                peeled.push(values[entry.source]);
            }
            lists.iter_mut().for_each(Lists::close);
        }
        lu.stores.push(peeled);
        for (front, pivoted) in fronts.iter().enumerate().skip(singletons) {
            let delayed =
                pivoted.as_ref().map_or([&[][..]; 2], |own| [&own.rows[own.pivots..], &own.cols[own.pivots..]]);
            for ((list, places), delayed) in lists.iter_mut().zip(&places).zip(delayed) {
                list.ids.extend(delayed.iter().chain(&plan.rows[front]).map(|&id| places[id as usize]));
                list.close();
            }
        }
        for (number, block) in lu.blocks.iter().enumerate() {
            let (height, [below, beside]) = (block.pivots + lists[0][number].len(), &mut lists);
            let (lower, upper) = lu.stores[block.store][block.offset..].split_at_mut(height * block.pivots);
            sort_rows(below, number, Panel::new(lower, height, block.pivots).split_rows(block.pivots).1);
            sort_rows(beside, number, Panel::new(upper, beside[number].len(), block.pivots));
        }
        let [below, beside] = lists;
        Self { below, beside: Some(beside), rows, cols, ..lu }
    }

    /// Gives up the memory that the plan laid out.
    pub fn into_store(mut self) -> Vec<T> {
        self.stores.swap_remove(0)
    }

    /// A block of `L`, or of the transpose of `U`: its triangle, what lies below that, and the rows there.
    #[inline]
    fn side(&self, number: usize, is_upper: bool) -> (View<'_, T>, View<'_, T>, &[u32]) {
        let (Block { pivots, store, offset, .. }, below) = (self.blocks[number], &self.below[number]);
        let (values, height) = (&self.stores[store][offset..], pivots + below.len());
        let lower = View::new(values, height, pivots);
        let triangle = lower.part(0..pivots, 0..pivots);
        match self.beside.as_ref().filter(|_| is_upper).map(|beside| &beside[number]) {
            Some(beside) => (triangle.t(), View::new(&values[height * pivots..], beside.len(), pivots), beside),
            None => (triangle, lower.part(pivots..height, 0..pivots), below),
        }
    }

    /// The entries of `L` and `U` with the diagonal once, or of Cholesky's `L`.
    pub fn entries(&self) -> u64 {
        let entries = |(number, &Block { pivots, .. }): (usize, &Block)| match &self.beside {
            Some(beside) => pivots * (pivots + self.below[number].len() + beside[number].len()),
            None => pivots * (pivots + 1) / 2 + pivots * self.below[number].len(),
        };
        self.blocks.iter().enumerate().map(|block| entries(block) as u64).sum()
    }

    pub fn pivots(&self) -> Vec<T> {
        let triangles = (0..self.blocks.len()).map(|number| self.side(number, false).0);
        triangles.flat_map(|triangle| (0..triangle.rows).map(move |at| triangle.get(at, at))).collect()
    }

    /// Visits the entries that [`Self::entries`] counts, each row's from left to right.
    pub fn for_each(&self, mut visit: impl FnMut(usize, usize, T)) {
        for (number, &Block { first, pivots, .. }) in self.blocks.iter().enumerate() {
            for pivot in 0..pivots {
                for is_upper in [false, true].into_iter().take(1 + usize::from(self.beside.is_some())) {
                    let (triangle, rest, ids) = self.side(number, is_upper);
                    let near = (pivot + usize::from(is_upper)..pivots).map(|at| (first + at, triangle.get(at, pivot)));
                    let all = near.chain(ids.iter().map(|&id| id as usize).zip(rest.column(pivot).iter().copied()));
                    all.for_each(|(other, value)| match is_upper {
                        true => visit(first + pivot, other, value),
                        false => visit(other, first + pivot, value),
                    });
                }
            }
        }
    }

    /// Solves with `L`, or with the transpose of `U`, for `W` right-hand sides.
    pub fn forward<const W: usize>(&self, x: &mut [[T; W]], is_upper: bool) {
        let (is_unit, mut later) = (self.beside.is_some() && !is_upper, Vec::new());
        for (number, &Block { first, pivots, .. }) in self.blocks.iter().enumerate() {
            let (triangle, rest, ids) = self.side(number, is_upper);
            solve::<T, W, false>(&mut x[first..first + pivots], triangle, is_unit);
            later.extend(ids.iter().map(|&id| x[id as usize]));
            subtract::<T, W, false>(&mut later, rest, &x[first..first + pivots]);
            ids.iter().zip(later.drain(..)).for_each(|(&id, values)| x[id as usize] = values);
        }
    }

    /// Solves with `U`, or with the transpose of `L`.
    pub fn backward<const W: usize>(&self, x: &mut [[T; W]], is_upper: bool) {
        let (is_unit, mut later) = (self.beside.is_some() && !is_upper, Vec::new());
        for (number, &Block { first, pivots, .. }) in self.blocks.iter().enumerate().rev() {
            let (triangle, rest, ids) = self.side(number, is_upper);
            // No hardware prefetcher follows blocks that run forwards but are taken backwards.
            let (start, len) = (triangle.pointer(0, 0), (pivots * (pivots + ids.len())).min(AHEAD));
            (0..len).step_by(64 / size_of::<T>()).for_each(|at| prefetch(start.wrapping_sub(AHEAD).wrapping_add(at)));
            later.clear();
            later.extend(ids.iter().map(|&id| x[id as usize]));
            subtract::<T, W, true>(&mut x[first..first + pivots], rest.t(), &later);
            solve::<T, W, true>(&mut x[first..first + pivots], triangle.t(), is_unit);
        }
    }
}

/// Sorts list `number`, and the rows of `panel` with it.
fn sort_rows<T: Float>(lists: &mut Lists, number: usize, mut panel: Panel<'_, T>) {
    let range = lists.range(number);
    let ids = &mut lists.ids[range];
    if ids.is_sorted() {
        return;
    }
    let mut order = Vec::from_iter(0..ids.len() as u32);
    order.sort_by_key(|&at| ids[at as usize]);
    ids.copy_from_slice(&select(ids, &order));
    let (moves, mut moved) = (Vec::from_iter(order.into_iter().zip(0..).filter(|(from, to)| from != to)), Vec::new());
    for col in 0..panel.cols {
        let column = panel.column(col);
        moved.extend(moves.iter().map(|&(from, _)| column[from as usize]));
        moves.iter().zip(moved.drain(..)).for_each(|(&(_, to), value)| column[to as usize] = value);
    }
}

/// `sum - a x`
#[inline(always)]
fn less<T: Float, const W: usize>(sum: [T; W], a: T, x: [T; W]) -> [T; W] {
    lanes(|lane| sum[lane] - a * x[lane])
}

/// Solves with a lower triangle, or if `BACKWARD` with an upper one.
fn solve<T: Float, const W: usize, const BACKWARD: bool>(x: &mut [[T; W]], triangle: View<'_, T>, is_unit: bool) {
    let len = x.len();
    if len > 8 {
        let middle = (len / 2).next_multiple_of(4);
        let (top, bottom) = x.split_at_mut(middle);
        let (top, bottom) = ((top, 0..middle), (bottom, middle..len));
        let ((first, known), (second, rest)) = if BACKWARD { (bottom, top) } else { (top, bottom) };
        solve::<T, W, BACKWARD>(first, triangle.part(known.clone(), known.clone()), is_unit);
        subtract::<T, W, BACKWARD>(second, triangle.part(rest.clone(), known), first);
        return solve::<T, W, BACKWARD>(second, triangle.part(rest.clone(), rest), is_unit);
    }
    for row in (0..len).map(|step| nth::<BACKWARD>(step, len)) {
        let terms = (0..nth::<BACKWARD>(row, len)).map(|step| nth::<BACKWARD>(step, len));
        let sums = terms.fold(x[row], |sums, term| less(sums, triangle.get(row, term), x[term]));
        x[row] = if is_unit { sums } else { lanes(|lane| sums[lane].over(triangle.get(row, row))) };
    }
}

#[inline(always)]
fn nth<const BACKWARD: bool>(step: usize, len: usize) -> usize {
    if BACKWARD { len - 1 - step } else { step }
}

/// `Y -= A X`, term by term.
fn subtract<T: Float, const W: usize, const BACKWARD: bool>(y: &mut [[T; W]], a: View<'_, T>, x: &[[T; W]]) {
    let done = if const { W == 1 } { subtract_lines::<T, W, BACKWARD, 8>(y, a, x, 0) } else { 0 };
    let done = subtract_lines::<T, W, BACKWARD, 4>(y, a, x, done);
    let done = subtract_lines::<T, W, BACKWARD, 2>(y, a, x, done);
    subtract_lines::<T, W, BACKWARD, 1>(y, a, x, done);
}

/// Takes `N` lines at a time, which are the columns of `A` or its rows, whichever lie side by side.
#[inline(always)]
fn subtract_lines<T: Float, const W: usize, const BACKWARD: bool, const N: usize>(
    y: &mut [[T; W]],
    a: View<'_, T>,
    x: &[[T; W]],
    mut done: usize,
) -> usize {
    let (rows, terms) = (a.rows, a.cols);
    let (x, y) = (&x[..terms], &mut y[..rows]);
    while done + N <= if a.is_by_columns() { terms } else { rows } {
        if a.is_by_columns() {
            let term = |at| nth::<BACKWARD>(done + at, terms);
            let (lines, x): ([&[T]; N], [_; N]) = (lanes(|at| &a.column(term(at))[..rows]), from_fn(|at| x[term(at)]));
            (0..rows).for_each(|row| y[row] = (0..N).fold(y[row], |sums, at| less(sums, lines[at][row], x[at])));
        } else {
            let lines: [&[T]; N] = lanes(|at| &a.t().column(done + at)[..terms]);
            let mut sums: [[T; W]; N] = from_fn(|at| y[done + at]);
            for term in (0..terms).map(|step| nth::<BACKWARD>(step, terms)) {
                for (sums, line) in sums.iter_mut().zip(lines) {
                    // SAFETY: all these slices have `terms` elements.
                    *sums = unsafe { less(*sums, *line.get_unchecked(term), *x.get_unchecked(term)) };
                }
            }
            y[done..done + N].copy_from_slice(&sums);
        }
        done += N;
    }
    done
}
