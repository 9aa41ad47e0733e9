//! The Kronecker product.

use super::{Csr, CsrView, Pattern, Vector, sparse_methods};
use crate::executor::op::Capacity;
use crate::expr::{self, Expr, Table, table};
use crate::index::ensure_fits;
use crate::{Index, Result, Value};

sparse_methods! {
    impl<T: Value> {
        /// The Kronecker product: each entry is replaced by its product with `b`.
        pub fn kron<'b>(&self, b: impl Into<CsrView<'b, T, I>>) -> Result<Owned<T, I>> {
            let (a, b) = (CsrView::from(self), b.into());
            b.ensure_operand(a.exec(), (b.rows(), b.cols()), "the right factor")?;
            let transposed = a.storage().transposed;
            let (a, b) = if transposed { (a.t(), b.t()) } else { (a, b) };
            Owned::from_storage(kron(&a.to_csr()?, &b.to_csr()?)?, transposed)
        }
    }
}

fn kron<T: Value, I: Index>(a: &Csr<T, I>, b: &Csr<T, I>) -> Result<Csr<T, I>> {
    let (exec, times) = (a.exec(), |a: usize, b: usize| (a as u64).saturating_mul(b as u64));
    let rows = ensure_fits::<I>(times(a.rows(), b.rows()), "rows")?;
    let cols = ensure_fits::<I>(times(a.cols(), b.cols()), "columns")?;
    let nnz = Capacity::of::<T, I>(exec.device()).ensure(times(a.nnz(), b.nnz()))?;
    if nnz == 0 {
        return Csr::empty(exec, rows, cols);
    }
    let (a_offsets, b_offsets) = (a.offsets(), b.offsets());
    let factors = || (table(&a_offsets), table(&b_offsets));
    // The start and the length of the row of each factor that a row comes from.
    let origins = |row: Expr<usize>, (of_a, of_b): (Table<I>, Table<I>)| {
        [(of_a, row / b.rows()), (of_b, row % b.rows())].map(|(offsets, row)| {
            let at = |row| offsets.get_or(row, I::from_usize(0)).convert::<usize>();
            (at(row), at(row.wrapping_add(1usize)).wrapping_sub(at(row)))
        })
    };
    let offsets = expr::map((expr::range(exec, rows + 1), factors()), |(row, factors)| {
        let [(a_start, a_len), (b_start, _)] = origins(row, factors);
        a_start.wrapping_mul(b.nnz()).wrapping_add(a_len.wrapping_mul(b_start)).convert::<I>()
    })?;
    let (row_ids, [a_columns, b_columns]) = (offsets.expand_rows(nnz)?, [a, b].map(Csr::column_ids));
    let places = || (&row_ids, expr::index(), table(&offsets), factors());
    // The entry of each factor that an entry comes from.
    let entries = |(row, at, offsets, factors): (Expr<I>, Expr<usize>, Table<I>, _)| {
        let [(a_start, _), (b_start, b_len)] = origins(row.convert(), factors);
        let within = at.wrapping_sub(offsets.get(row).convert());
        (a_start.wrapping_add(within / b_len), b_start.wrapping_add(within % b_len))
    };
    let columns = expr::map((places(), table(&a_columns), table(&b_columns)), |(place, of_a, of_b)| {
        let (in_a, in_b) = entries(place);
        of_a.get(in_a).convert::<usize>().wrapping_mul(b.cols()).wrapping_add(of_b.get(in_b).convert()).convert::<I>()
    })?;
    let values = match size_of::<T>() {
        0 => Vector::unwritten(exec, nnz)?,
        _ => expr::map((places(), table(a.values()), table(b.values())), |(place, of_a, of_b)| {
            let (in_a, in_b) = entries(place);
            of_a.get(in_a) * of_b.get(in_b)
        })?,
    };
    Csr::from_pattern(&Pattern::trusted(exec, cols, offsets.buffer().clone(), columns.buffer().clone()), values)
}
