//! Constructors, triplets, casts and moves.

mod common;

use common::{assert_refused, dense, sparse};
use sparsile::ErrorKind::{Invalid, OutOfMemory, OutOfRange, Overflow, Shape};
use sparsile::{Complex, Csr, CsrView, Dense, DenseView, DenseViewMut, Exec, Pattern, Result, Triplets, Vector, f16};

fn triplets(exec: &Exec, rows: usize, cols: usize, entries: &[(usize, usize, f64)]) -> Result<Csr<f64>> {
    let mut list = Triplets::new(rows, cols)?;
    list.extend(entries.iter().copied())?;
    list.to(exec)?.to_csr()
}

fn patterns_are_checked(exec: &Exec) -> Result<()> {
    let new = |offsets: &[i32], columns: &[i32]| {
        Pattern::new(2, 3, Vector::from_slice(exec, offsets)?, Vector::from_slice(exec, columns)?)
    };
    let pattern = new(&[0, 2, 3], &[1, 2, 0])?;
    assert_eq!((pattern.rows(), pattern.cols(), pattern.nnz()), (2, 3, 3));
    assert_refused(new(&[0, 1], &[0]), Shape, "one offset more");
    assert_refused(new(&[1, 1, 2], &[0, 0]), Invalid, "first offset");
    assert_refused(new(&[0, 1, 3], &[0, 0]), Shape, "last offset");
    assert_refused(new(&[0, 5, 2], &[0, 1]), Invalid, "ascend");
    assert_refused(new(&[0, -1, 2], &[0, 1]), Invalid, "negative");
    assert_refused(new(&[0, 1, 2], &[0, 3]), OutOfRange, "column 3 at position 1");
    assert_refused(new(&[0, 1, 2], &[-1, 0]), OutOfRange, "column -1");
    assert_refused(new(&[0, 2, 2], &[1, 0]), Invalid, "UnsortedCsr");
    assert_refused(new(&[0, 2, 2], &[1, 1]), Invalid, "repeats");
    assert_refused(Csr::from_pattern(&pattern, Vector::<f64>::zeros(exec, 2)?), Shape, "2 values for 3 entries");

    assert!(pattern.same_as(&new(&[0, 2, 3], &[1, 2, 0])?)?);
    assert!(!pattern.same_as(&new(&[0, 2, 3], &[1, 2, 1])?)?);
    assert!(!new(&[0, 1, 2], &[0, 1])?.same_as(&new(&[0, 2, 2], &[0, 1])?)?);
    Ok(())
}

fn empty_matrices_have_a_shape(exec: &Exec) -> Result<()> {
    for (rows, cols) in [(0, 0), (0, 3), (2, 0), (2, 3)] {
        for a in [Csr::empty(exec, rows, cols)?, triplets(exec, rows, cols, &[])?] {
            assert_eq!((a.cols(), a.pattern().offsets().to_vec()?), (cols, vec![0; rows + 1]));
            assert_eq!(a.transpose()?.pattern().offsets().to_vec()?, vec![0; cols + 1]);
        }
    }
    assert_refused(Pattern::<i32>::empty(exec, 1 << 31, 1), Overflow, "64-bit");
    assert_refused(Pattern::<i64>::empty(exec, 1 << 60, 1), OutOfMemory, "");
    Ok(())
}

fn triplets_are_sorted_and_summed(exec: &Exec) -> Result<()> {
    let a = triplets(exec, 2, 2, &[(0, 0, 1.0), (1, 0, 2.0), (0, 1, 3.0)])?;
    assert_eq!(a.mul(&Vector::from_slice(exec, &[1.0, 10.0])?)?.to_vec()?, [31.0, 2.0]);
    let repeated = triplets(exec, 2, 3, &[(0, 0, 1.0), (1, 0, 5.0), (0, 0, 2.0)])?;
    assert_eq!(dense(&repeated)?, [[3.0, 0.0, 0.0], [5.0, 0.0, 0.0]]);
    assert_eq!(triplets(exec, 5, 4, &[(2, 3, 1.0)])?.pattern().offsets().to_vec()?, [0, 0, 0, 1, 1, 1]);

    // 1e17 + 1 is 1e17, so the order shows. A sum of zero stays stored.
    let entries = [(0, 1, 1e17), (0, 0, 1e17), (0, 1, -1e17), (0, 0, 1.0), (0, 1, 1.0), (0, 0, -1e17)];
    assert_eq!(triplets(exec, 1, 2, &entries)?.values().to_vec()?, [0.0, 1.0]);
    Ok(())
}

fn triplets_are_checked(exec: &Exec) -> Result<()> {
    let new = |rows: &[i32], cols: &[i32]| {
        let (rows, cols) = (Vector::from_slice(exec, rows)?, Vector::from_slice(exec, cols)?);
        Triplets::from_arrays(2, 2, rows, cols, Vector::<f64>::zeros(exec, 2)?)
    };
    assert_eq!(new(&[1, 1], &[0, 0])?.to_pattern()?.nnz(), 1);
    assert_refused(new(&[0, 2], &[0, 0]), OutOfRange, "row 2 at position 1");
    assert_refused(new(&[0, 0], &[-1, 0]), OutOfRange, "column -1");
    assert_refused(new(&[0], &[0, 0]), Shape, "as many");
    Ok(())
}

fn transposes_are_explicit(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[1.0, 2.0, 0.0], [0.0, 3.0, 4.0]])?;
    assert_eq!(dense(&a.transpose()?)?, [[1.0, 0.0], [2.0, 3.0], [0.0, 4.0]]);
    let z = sparse(exec, &[[Complex::new(1.0, 2.0), Complex::new(3.0, -4.0)]])?;
    assert_eq!(dense(&z.h().to_csr()?)?, [[Complex::new(1.0, -2.0)], [Complex::new(3.0, 4.0)]]);
    Ok(())
}

fn value_casts_round_but_lose_nothing_else(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[0.1, 3.0, 1e-60]])?;
    assert_eq!(a.cast::<f32>()?.values().to_vec()?, [0.1f32, 3.0, 0.0]);
    assert_refused(sparse(exec, &[[1.0, 1e300]])?.cast::<f32>(), Overflow, "1e300 at position 1");
    assert_eq!(dense(&sparse(exec, &[[-2.0, 2_147_483_647.0]])?.cast::<i32>()?)?, [[-2, i32::MAX]]);
    for bad in [0.5, 2_147_483_648.0, f64::NAN] {
        assert_refused(sparse(exec, &[[bad]])?.cast::<i32>(), Overflow, "does not fit i32");
    }
    let complex = |im| Vector::from_slice(exec, &[Complex::new(2.0, im)]);
    assert_eq!(complex(0.0)?.cast::<f64>()?.to_vec()?, [2.0]);
    assert_refused(complex(1.0)?.cast::<f64>(), Overflow, "does not fit f64");
    assert_eq!(Vector::from_slice(exec, &[65504f32])?.cast::<f16>()?.to_vec()?, [f16::MAX]);
    let halves = Vec::from_iter((0..=u16::MAX).map(f16::from_bits).filter(|half| !half.is_nan()));
    let widened = Vector::from_slice(exec, &halves)?.cast::<f32>()?.to_vec()?;
    assert!(widened.iter().zip(halves).all(|(wide, half)| wide.to_bits() == half.to_f32_const().to_bits()));
    assert_refused(Vector::from_slice(exec, &[65520f32])?.cast::<f16>(), Overflow, "f16");
    Ok(())
}

fn index_casts_are_checked(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[0.0, 2.0], [3.0, 0.0]])?;
    let wide = a.cast_index::<u32>()?.cast_index::<i64>()?.cast_index::<usize>()?;
    assert_eq!(wide.pattern().column_ids().to_vec()?, [1, 0]);
    assert_eq!(dense(&wide.cast_index::<u64>()?.cast_index::<i32>()?)?, [[0.0, 2.0], [3.0, 0.0]]);
    let long: Csr<f64, i64> = Csr::new(1, (1 << 32) + 1, vec![0, 1], vec![1 << 32], vec![1.0])?.to(exec)?;
    assert_refused(long.cast_index::<i32>(), Overflow, "4294967297 columns");
    assert_refused(long.cast_index::<u32>(), Overflow, "u32");
    Ok(())
}

fn writing_to_a_clone_leaves_the_original(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[1.0, 2.0]])?;
    let mut b = a.clone();
    b.values_mut()?.fill(7.0)?;
    assert_eq!((a.values().to_vec()?, b.values().to_vec()?), (vec![1.0, 2.0], vec![7.0, 7.0]));
    Ok(())
}

fn dense_views_follow_their_strides(exec: &Exec) -> Result<()> {
    let mut a = Dense::from_columns(2, 3, vec![1.0, 4.0, 2.0, 5.0, 3.0, 6.0])?.to(exec)?;
    assert_eq!(a.to_vec()?, [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(a.t().block(1..3, 0..2)?.to_vec()?, [2.0, 5.0, 3.0, 6.0]);
    a.view_mut()?.t().column(1)?.slice(1..3)?.copy_from(&[50.0, 60.0])?;
    assert_eq!(a.to_vec()?, [1.0, 2.0, 3.0, 4.0, 50.0, 60.0]);
    assert_refused(a.view().column(3), OutOfRange, "");
    assert_refused(a.copy_from(&[1.0]), Shape, "1x1");
    assert_refused(a.elements().get(6), OutOfRange, "position 6");
    Ok(())
}

fn diagonal_matrices_are_made(exec: &Exec) -> Result<()> {
    let identity: Csr<f64> = Csr::identity(exec, 2)?;
    let scaling: Csr<f64> = Csr::from_diagonal(Vector::from([2.0, 0.0, 3.0]).to(exec)?)?;
    assert_eq!(identity.to_dense()?.to_vec()?, [1.0, 0.0, 0.0, 1.0]);
    assert_eq!((scaling.offsets().to_vec()?, scaling.column_ids().to_vec()?), (vec![0, 1, 2, 3], vec![0, 1, 2]));
    assert_eq!(scaling.diagonal()?.to_vec()?, [2.0, 0.0, 3.0]);
    Ok(())
}

common::on_every_executor!(
    diagonal_matrices_are_made,
    patterns_are_checked,
    empty_matrices_have_a_shape,
    triplets_are_sorted_and_summed,
    triplets_are_checked,
    transposes_are_explicit,
    value_casts_round_but_lose_nothing_else,
    index_casts_are_checked,
    writing_to_a_clone_leaves_the_original,
    dense_views_follow_their_strides,
);

#[test]
fn a_list_of_ids_is_any_vector() -> Result<()> {
    let (values, ids) = (Vector::from([0.5, 1.5, 2.5]), Dense::from_rows(2, 2, [2, 1, 0, 1])?);
    assert_eq!(values.select(&ids.view().column(0)?)?.to_vec()?, [2.5, 0.5]);
    assert_refused(values.select(&ids), Shape, "2x2");
    Ok(())
}

#[test]
fn a_failed_extend_adds_nothing() -> Result<()> {
    let mut list = Triplets::<f64>::new(2, 2)?;
    list.push(0, 0, 1.0)?;
    assert_refused(list.extend([(1, 1, 2.0), (2, 0, 3.0)]), OutOfRange, "(2, 0)");
    assert_eq!(dense(&list.to_csr()?)?, [[1.0, 0.0], [0.0, 0.0]]);
    Ok(())
}

#[test]
fn host_arrays_are_taken_and_given_back_with_no_copy() -> Result<()> {
    let values = vec![1.0, 2.0];
    let address = values.as_ptr();
    let a: Csr<f64> = Csr::new(1, 2, vec![0, 2], vec![0, 1], values)?.to(&Exec::reference())?;
    let returned = a.into_arrays().2.into_vec()?;
    assert_eq!(returned.as_ptr(), address);
    Ok(())
}

#[test]
fn views_of_slices_are_checked() {
    assert_refused(CsrView::new(1, 2, &[1, 4], &[0, 1], &[1.0, 1.0]), Shape, "from 1 to 4");
    assert_refused(CsrView::new(1, 2, &[0, 2], &[1, 0], &[1.0, 1.0]), Invalid, "ascend");
    assert_refused(CsrView::new(1, 2, &[0, 2], &[0, 1], &[1.0]), Shape, "1 values");
    assert_refused(Dense::from_rows(2, 2, vec![1.0; 3]), Shape, "4 elements, not 3");
    assert!(DenseView::new(&[0.0; 4], 2, 2, (3, 1)).is_err(), "the last element is outside");
    assert!(DenseView::new(&[0.0; 4], 3, 1, (usize::MAX, 1)).is_err(), "the strides overflow");
    assert!(DenseViewMut::new(&mut [0.0; 4], 2, 2, (1, 1)).is_err(), "two elements share a place");
}

#[test]
fn rows_and_entries_can_be_walked() -> Result<()> {
    let mut a = common::sparse(&Exec::default(), &[[1.0, 0.0, 2.0], [0.0; 3], [0.0, 3.0, 0.0]])?;
    assert_eq!(Vec::from_iter(a.entries()?), [(0, 0, 1.0), (0, 2, 2.0), (2, 1, 3.0)]);
    assert_eq!(Vec::from_iter(a.t().entries()?.rev()), [(1, 2, 3.0), (2, 0, 2.0), (0, 0, 1.0)]);
    assert_eq!(Vec::from_iter(a.pattern().row_iter()?), [&[0, 2][..], &[], &[1]]);
    assert_eq!((a.row(2)?.column_ids(), a.row(2)?.values()), (&[1][..], &[3.0][..]));
    assert_refused(a.row(3), OutOfRange, "row 3");
    assert_refused(a.get_mut(0, 1 << 32), OutOfRange, "outside");

    // The transposed product keeps a copy of the values, which a write must outdate.
    assert_eq!(a.t().mul(&[1.0; 3])?, [1.0, 3.0, 2.0]);
    assert_eq!(a.get_mut(1, 1)?, None);
    *a.get_mut(2, 1)?.unwrap() = 5.0;
    assert_eq!(a.t().mul(&[1.0; 3])?, [1.0, 5.0, 2.0]);
    a.entries_mut()?.for_each(|(row, col, value)| *value = (10 * row + col) as f64);
    assert_eq!(a.t().mul(&[1.0; 3])?, [0.0, 21.0, 2.0]);

    let lower_rows = sparsile::CsrView::new(1, 2, &[1, 2], &[0, 1], &[7.0, 8.0])?;
    assert_eq!(Vec::from_iter(lower_rows.entries()?), [(0, 1, 8.0)]);
    assert_eq!(sparsile::Dense::from_columns(2, 2, vec![1, 2, 3, 4])?.get(0, 1)?, 3);
    Ok(())
}

#[test]
fn display_stays_short() -> Result<()> {
    let a = Csr::new(1, 2, vec![0, 1], vec![1], vec![sparsile::Complex::new(0.25f32, 2.0)])?;
    assert_eq!(format!("{:.2}", a.h()), "CsrView<Complex<f32>>(2x1, 1 entries, on rayon)\n  (1, 0) 0.25-2.00i");
    assert_eq!(a.pattern().to_string(), "Pattern(1x2, 1 entries, on rayon)\n  (0, 1)");

    let long = Vector::from_iter(0..1000);
    assert_eq!(long.to_string(), "[0, 1, 2, 3, 4, 5, 6, 7, ...]");
    let row = Csr::new(1, 1000, vec![0, 1000], long.clone(), long.clone())?.to_string();
    assert!(row.ends_with("(0, 7) 7\n  ... and 992 more") && row.lines().count() == 10, "{row}");
    let block = sparsile::Dense::from_rows(500, 2, long)?.to_string();
    assert!(block.ends_with("[14, 15]\n  ... and 492 more rows") && block.lines().count() == 10, "{block}");
    Ok(())
}
