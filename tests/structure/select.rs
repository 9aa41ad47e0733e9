//! Submatrices, triangles, pruning and permutations.

use crate::common::{assert_refused, dense, on_every_executor, sparse};
use sparsile::ErrorKind::{Invalid, OutOfRange, Overflow, Shape, WrongDevice};
use sparsile::{Complex, Csr, CsrView, Exec, Pattern, Permutation, Result, ScaledPermutation, Vector};

on_every_executor!(
    rows_of_a_transposed_view,
    submatrices,
    bad_selections,
    vast_selections,
    triangles,
    pruning,
    permutations,
    scaled_permutations
);

fn list(exec: &Exec, ids: &[i32]) -> Result<Vector<i32>> {
    Vector::from_slice(exec, ids)
}

fn rows_of_a_transposed_view(exec: &Exec) -> Result<()> {
    let [o, i, z] = [Complex::ONE, Complex::I, Complex::<f64>::ZERO];
    let mut a = sparse(exec, &[[o, i, z, z], [z, z, z, i + o], [i + i, o + o, -i, z]])?;
    assert_eq!(dense(&a.h().select(&list(exec, &[1, 0, 1])?, ..)?)?, [[-i, z, o + o], [o, z, -i - i], [-i, z, o + o]]);
    assert_eq!(dense(&a.t().select(3.., &list(exec, &[2, 1])?)?)?, [[z, i + o]]);
    a.values_mut()?.fill(i)?;
    assert_eq!(dense(&a.t().select(1..2, ..)?)?, [[i, z, i]]);
    Ok(())
}

fn submatrices(exec: &Exec) -> Result<()> {
    assert_eq!(dense(&sparse(exec, &[[1., 2., 3.]])?.select(.., &list(exec, &[2, 0])?)?)?, [[3., 1.]]);
    assert_eq!(dense(&sparse(exec, &[[1., 2.]])?.select(.., &list(exec, &[1, 1, 0])?)?)?, [[2., 2., 1.]]);
    let a = sparse(exec, &[[1., 2., 0.], [0., 0., 0.], [4., 5., 6.]])?;
    assert_eq!(dense(&a.select(1.., ..=1)?)?, [[0., 0.], [4., 5.]]);
    assert_eq!(dense(&a.select(&list(exec, &[2, 2, 0])?, 1..3)?)?, [[5., 6.], [5., 6.], [2., 0.]]);
    assert_eq!(dense(&a.t().select(..2, &list(exec, &[2, 0])?)?)?, [[4., 1.], [5., 2.]]);
    let none = a.select(3.., &list(exec, &[])?)?;
    assert_eq!((none.rows(), none.cols(), none.nnz()), (0, 0, 0));

    let map = a.pattern().select(&list(exec, &[2, 0])?, &list(exec, &[1, 0])?)?;
    assert_eq!(map.positions().to_vec()?, [3, 2, 1, 0]);
    assert_eq!(dense(&map.apply(&a)?)?, [[5., 4.], [2., 1.]]);
    if exec.is_host() {
        let rows = CsrView::new(2, 3, &[1, 2, 4], &[0, 1, 0, 2], &[9., 1., 2., 3.])?.on(exec)?;
        assert_eq!(dense(&rows.select(&[1, 0], &[2, 1])?)?, [[3., 0.], [0., 1.]]);
        assert_eq!(dense(&rows.select(.., &[2, 1])?)?, [[0., 1.], [3., 0.]]);
        assert_eq!(dense(&rows.prune(1.0)?)?, [[0., 0., 0.], [2., 0., 3.]]);
        assert_eq!(rows.to_triplets()?.row_ids().to_vec()?, [0, 1, 1]);
        assert_eq!((rows.get(1, 2)?, rows.diagonal()?.to_vec()?), (Some(3.), vec![0., 0.]));
        assert_eq!(rows.to_dense()?.to_vec()?, [0., 1., 0., 2., 0., 3.]);
        assert_eq!(dense(&rows.t().to_csr()?)?, [[0., 2.], [1., 0.], [0., 3.]]);
    }
    Ok(())
}

fn bad_selections(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[1., 2.], [3., 4.]])?;
    assert_refused(a.select(&list(exec, &[2])?, ..), OutOfRange, "row 2");
    assert_refused(a.select(.., &list(exec, &[0, -1])?), OutOfRange, "column -1");
    assert_refused(a.t().select(&list(exec, &[2])?, ..), OutOfRange, "row 2");
    assert_refused(a.select(1..3, ..), OutOfRange, "rows 1..3");
    assert_refused(a.select(.., 3..), OutOfRange, "columns 3..2");
    assert_refused(a.filter(&Vector::from_slice(exec, &[true])?), Shape, "for 4 entries");
    if !exec.is_host() {
        assert_refused(a.select(&[0], ..), WrongDevice, "the row list");
    }
    Ok(())
}

fn vast_selections(exec: &Exec) -> Result<()> {
    let long = Pattern::new(1, 65_536, vec![0, 65_536], Vec::from_iter(0..65_536))?.to(exec)?;
    let (zeros, one) = (Vector::<i32>::zeros(exec, 32_768)?, list(exec, &[7])?);
    assert_refused(long.select(&zeros, ..), Overflow, "2147483648 or more entries");
    assert_eq!(long.select(&zeros, &one)?.pattern().nnz(), 32_768);
    let tall = long.transpose()?;
    assert_refused(tall.pattern().select(.., &zeros), Overflow, "2147483648 or more entries");

    let wide: Csr<f64, i64> = Csr::new(1, 1 << 40, vec![0, 1], vec![(1 << 40) - 2], vec![5.0])?.to(exec)?;
    assert_eq!(dense(&wide.select(.., &Vector::from_slice(exec, &[(1 << 40) - 2])?)?)?, [[5.0]]);
    assert_eq!(dense(&wide.select(.., (1 << 40) - 3..)?)?, [[0.0, 5.0, 0.0]]);
    assert_eq!((wide.upper((1 << 40) - 2)?.nnz(), wide.upper((1 << 40) - 1)?.nnz()), (1, 0));
    assert_refused(wide.cast_index::<i32>(), Overflow, "columns");
    Ok(())
}

fn triangles(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[1., 2., 3.], [4., 5., 6.]])?;
    assert_eq!(dense(&a.lower(0)?)?, [[1., 0., 0.], [4., 5., 0.]]);
    assert_eq!(dense(&a.lower(-1)?)?, [[0., 0., 0.], [4., 0., 0.]]);
    assert_eq!(dense(&a.upper(1)?)?, [[0., 2., 3.], [0., 0., 6.]]);
    assert_eq!(dense(&a.t().lower(-1)?)?, [[0., 0.], [2., 0.], [3., 6.]]);
    for view in [a.view(), a.t()] {
        let counts = [view.lower(i64::MAX)?, view.lower(i64::MIN)?, view.upper(i64::MAX)?, view.upper(i64::MIN)?];
        assert_eq!(counts.map(|part| part.nnz()), [6, 0, 0, 6]);
    }
    Ok(())
}

fn pruning(exec: &Exec) -> Result<()> {
    let values = vec![0.0, -0.0, 0.5, -0.75, f64::NAN];
    let a: Csr<f64> = Csr::new(1, 5, vec![0, 5], vec![0, 1, 2, 3, 4], values)?.to(exec)?;
    assert_eq!(a.prune(0.0)?.pattern().column_ids().to_vec()?, [2, 3, 4]);
    assert_eq!(a.prune(0.5)?.pattern().column_ids().to_vec()?, [3, 4]);
    assert_refused(a.prune(-1.0), Invalid, "zero or more");
    assert_refused(a.prune(f64::NAN), Invalid, "NaN");
    // Squares of these would overflow and vanish.
    for unit in [1.0, 2f64.powi(600), 2f64.powi(-600)] {
        let a = sparse(exec, &[[Complex::new(3.0 * unit, 4.0 * unit), Complex::new(-4.0 * unit, 3.5 * unit)]])?;
        assert_eq!(a.prune(5.0 * unit)?.pattern().column_ids().to_vec()?, [1]);
    }
    assert_eq!(sparse(exec, &[[i32::MIN, -2, 3]])?.prune(2.5)?.values().to_vec()?, [i32::MIN, 3]);
    Ok(())
}

fn permutations(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[1., 2., 0.], [0., 3., 0.], [0., 0., 4.]])?;
    let (p, q) = (Permutation::new(list(exec, &[1, 2, 0])?)?, Permutation::new(list(exec, &[1, 0, 2])?)?);
    assert_eq!(dense(&a.permute(&p, &p)?)?, [[3., 0., 0.], [0., 4., 0.], [2., 0., 1.]]);
    assert_eq!(dense(&a.permute(&p.inverse(), &p.inverse())?)?, [[4., 0., 0.], [0., 1., 2.], [0., 0., 3.]]);
    assert_eq!(dense(&a.permute(&p, ..)?)?, [[0., 3., 0.], [0., 0., 4.], [1., 2., 0.]]);
    assert_eq!(dense(&a.permute(&p, &q)?)?, [[3., 0., 0.], [0., 0., 4.], [2., 1., 0.]]);
    let both = p.then(&q)?;
    assert_eq!((both.ids().to_vec()?, p.inverse().ids().to_vec()?), (vec![2, 1, 0], vec![2, 0, 1]));
    assert_eq!(p.then(&p)?.inverse().ids().to_vec()?, [1, 2, 0]);
    assert_eq!(dense(&a.permute(.., &both)?)?, dense(&a.permute(.., &p)?.permute(.., &q)?)?);
    assert_eq!(p.apply(&Vector::from_slice(exec, &[5., 6., 7.])?)?.to_vec()?, [6., 7., 5.]);

    let four = sparse(exec, &[[1.], [2.], [3.], [4.]])?;
    let permuted = |ids: &[i32]| four.permute(&Permutation::new(list(exec, ids)?)?, ..);
    assert_refused(permuted(&[0, 0, 1, 2]), Invalid, "0 is at positions 0 and 1");
    assert_refused(permuted(&[0, 3, 2, 3]), Invalid, "3 is at positions 1 and 3");
    assert_refused(permuted(&[0, 1, 2]), Shape, "3 elements for 4 rows");
    assert_refused(permuted(&[0, 1, 2, 4]), OutOfRange, "id 4");
    assert_refused(p.then(&Permutation::identity(exec, 4)?), Shape, "4 elements");
    assert!(Permutation::new(list(exec, &[])?)?.is_empty());
    Ok(())
}

fn scaled_permutations(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[1., 2., 0.], [0., 3., 0.], [0., 0., 4.]])?;
    let p = Permutation::new(list(exec, &[1, 2, 0])?)?;
    let scaled = |factors: &[f64]| ScaledPermutation::new(p.clone(), Vector::from_slice(exec, factors)?);
    let s = scaled(&[2., 4., 0.5])?;
    assert_eq!(dense(&a.permute(&s, ..)?)?, [[0., 6., 0.], [0., 0., 16.], [0.5, 1., 0.]]);
    assert_eq!(dense(&a.permute(&s, &s)?)?, [[12., 0., 0.], [0., 64., 0.], [2., 0., 0.25]]);
    assert_eq!(dense(&a.permute(&p, &s)?.permute(&p.inverse(), &s.inverse()?)?)?, dense(&a)?);
    let t = scaled(&[3., 5., 7.])?;
    assert_eq!(dense(&a.permute(&s.then(&t)?, ..)?)?, dense(&a.permute(&s, ..)?.permute(&t, ..)?)?);
    assert_refused(scaled(&[1., 0., 1.])?.inverse(), Invalid, "position 1 has no reciprocal");
    assert_refused(scaled(&[1.]), Shape, "1 elements");
    Ok(())
}
