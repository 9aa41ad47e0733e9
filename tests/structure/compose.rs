//! Kronecker products, blocks, diagonals, functions of entries and norms.

use crate::common::{self, assert_refused, dense, sparse};
use sparsile::ErrorKind::{Invalid, Overflow, Shape};
use sparsile::{Complex, Csr, CsrView, Dense, Exec, Norm, Result, Triplets, Vector};

type Rows = Vec<Vec<f64>>;

/// A matrix with some empty rows, and its elements.
fn random(exec: &Exec, random: &mut fastrand::Rng, rows: usize, cols: usize) -> Result<(Csr<f64>, Rows)> {
    let mut list = Triplets::new(rows, cols)?;
    for _ in 0..rows * cols / 2 {
        list.push(random.usize(..rows), random.usize(..cols), random.i32(1..9).into())?;
    }
    Ok((list.to_csr()?.to(exec)?, dense(&list.to_csr()?)?))
}

/// The elements, once the arrays have passed the checks that a user's would get.
fn checked(a: Csr<f64>) -> Result<Rows> {
    dense(&Csr::new(a.rows(), a.cols(), a.offsets(), a.column_ids(), a.values().clone())?)
}

fn compositions_follow_their_definitions(exec: &Exec) -> Result<()> {
    let mut seed = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        let [m, n, p, q] = [(); 4].map(|()| seed.usize(..6));
        let ((a, of_a), (b, of_b)) = (random(exec, &mut seed, m, n)?, random(exec, &mut seed, p, q)?);
        let (c, of_c) = random(exec, &mut seed, m, q)?;
        let table = |rows, cols, at: &dyn Fn(usize, usize) -> f64| -> Rows {
            (0..rows).map(|row| (0..cols).map(|col| at(row, col)).collect()).collect()
        };
        let kron = table(m * p, n * q, &|row, col| of_a[row / p][col / q] * of_b[row % p][col % q]);
        assert_eq!(checked(a.kron(&b)?)?, kron);
        assert_eq!(checked(a.to_csc()?.kron(&b)?.to_csr()?)?, kron);
        assert_eq!(a.pattern().view().kron(b.pattern())?.nnz(), a.nnz() * b.nnz());

        let upper = |corner: f64| {
            table(m + p, n + q, &|row, col| match (row < m, col < n) {
                (true, true) => of_a[row][col],
                (true, false) => corner * of_c[row][col - n],
                (false, true) => 0.0,
                (false, false) => of_b[row - m][col - n],
            })
        };
        let by_columns = c.to_csc()?;
        assert_eq!(
            checked(Csr::from_blocks(&[[Some(a.view()), Some(by_columns.view())], [None, Some(b.view())]])?)?,
            upper(1.0)
        );
        assert_eq!(checked(Csr::block_diagonal([&a, &b])?)?, upper(0.0));
        assert_eq!(checked(Csr::hstack([&a, &c])?)?, upper(1.0)[..m]);
        assert_eq!(checked(Csr::vstack([&c, &b])?)?, [of_c.clone(), of_b.clone()].concat());
    }
    Ok(())
}

fn compositions_refuse_what_does_not_fit(exec: &Exec) -> Result<()> {
    let (a, large) = (sparse(exec, &[[1, 2]])?, sparse(exec, &[[50_000]])?);
    assert_refused(Csr::vstack([&a, &large]), Shape, "block (1, 0) has 1 columns");
    assert_refused(Csr::from_blocks(&[[Some(a.view()), None]]), Shape, "column 1 has no block");
    assert_refused(Csr::from_blocks(&[vec![Some(a.view())], vec![]]), Shape, "row 1 has 0 blocks");
    assert_refused(Csr::<i32>::hstack(None::<&Csr<i32>>), Shape, "no blocks");
    assert_refused(large.kron(&large), Overflow, "overflow");
    let wide = Csr::<i32>::empty(exec, 1, 1 << 30)?;
    assert_refused(wide.kron(&a), Overflow, "columns");
    assert_refused(Csr::hstack([&wide, &wide]), Overflow, "columns");
    Ok(())
}

#[test]
fn a_block_may_be_part_of_a_callers_arrays() -> Result<()> {
    let part = CsrView::new(1, 2, &[1, 3], &[0, 0, 1], &[9.0, 1.0, 2.0])?;
    assert_eq!(checked(Csr::vstack([&part, &part])?)?, [[1.0, 2.0]; 2]);
    assert_eq!(checked(part.kron(&part)?)?, [[1.0, 2.0, 2.0, 4.0]]);
    assert_eq!((checked(part.map(|x| -x)?)?, part.norm(Norm::One)?), (vec![vec![-1.0, -2.0]], 2.0));
    Ok(())
}

fn diagonals_make_a_matrix(exec: &Exec) -> Result<()> {
    let on = |values: &[f64]| Vector::from_slice(exec, values);
    let make = |diagonals: Vec<(i64, Vector<f64>)>| Csr::<f64>::from_diagonals(exec, 3, 4, diagonals);
    let a =
        make(vec![(2, on(&[5.0, 6.0])?), (0, on(&[1.0, 2.0, 3.0])?), (-1, [7.0].into()), (i64::MIN, [8.0].into())])?;
    assert_eq!(checked(a)?, [[1.0, 0.0, 5.0, 0.0], [7.0, 2.0, 0.0, 6.0], [0.0, 7.0, 3.0, 0.0]]);
    assert_eq!(make(Vec::new())?.nnz(), 0);
    assert_refused(make(vec![(1, on(&[1.0, 2.0])?)]), Shape, "has 3 elements, not 2");
    assert_refused(make(vec![(1, on(&[1.0])?), (1, on(&[1.0])?)]), Invalid, "twice");
    Ok(())
}

fn functions_see_each_entry(exec: &Exec) -> Result<()> {
    let (a, b) = (sparse(exec, &[[4.0, -9.0, 0.0], [0.0, 0.0, 1.0]])?, sparse(exec, &[[5.0, 0.0, -2.0], [0.0; 3]])?);
    assert_eq!(dense(&a.map(|x| x.abs().sqrt())?)?, [[2.0, 3.0, 0.0], [0.0, 0.0, 1.0]]);
    assert_eq!(dense(&a.t().map(|x| x.gt(0.0))?)?, [[true, false], [false, false], [false, true]]);
    assert_eq!(dense(&a.zip_map(&b, |a, b| a.max(b))?)?, [[5.0, 0.0, 0.0], [0.0, 0.0, 1.0]]);
    assert_eq!(dense(&a.to_csc()?.zip_map(&b, |a, b| a - b)?.to_csr()?)?, [[-1.0, -9.0, 2.0], [0.0, 0.0, 1.0]]);
    let d = Dense::from_rows(2, 3, vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?.to(exec)?;
    assert_eq!(dense(&a.zip_map_dense(&d, |a, d| a * d)?)?, [[4.0, -18.0, 0.0], [0.0, 0.0, 6.0]]);
    assert_eq!(dense(&a.t().zip_map_dense(&d.t(), |a, d| a * d)?)?, [[4.0, 0.0], [-18.0, 0.0], [0.0, 6.0]]);
    assert_refused(a.zip_map(a.t(), |a, b| a + b), Shape, "must be 2x3");
    assert_refused(a.zip_map_dense(&d.t(), |a, d| a + d), Shape, "3x2");
    Ok(())
}

fn norms_and_conjugates(exec: &Exec) -> Result<()> {
    let z = Complex::new;
    let a = sparse(exec, &[[z(3.0, 4.0), z(0.0, 0.0)], [z(0.0, -2.0), z(-14.0, 0.0)]])?;
    let all = |a: CsrView<'_, Complex<f64>>| {
        [Norm::Frobenius, Norm::One, Norm::Infinity, Norm::Max].map(|norm| a.norm(norm).unwrap())
    };
    assert_eq!((all(a.view()), all(a.h())), ([15.0, 14.0, 16.0, 14.0], [15.0, 16.0, 14.0, 14.0]));
    assert_eq!(all(Csr::empty(exec, 0, 2)?.view()), [0.0; 4]);
    assert!(all(sparse(exec, &[[z(1.0, 0.0), z(f64::NAN, 0.0)]])?.view()).iter().all(|norm| norm.is_nan()));
    assert_eq!(dense(&a.h().map(|x| x.im())?)?, [[-4.0, 2.0], [0.0, 0.0]]);
    assert_eq!(Csr::hstack([a.conj(), a.view()])?.values().to_vec()?[..2], [z(3.0, -4.0), z(3.0, 4.0)]);
    assert_eq!(a.conj().kron(&a)?.values().get(0)?, z(25.0, 0.0));
    Ok(())
}

common::on_every_executor!(
    compositions_follow_their_definitions,
    compositions_refuse_what_does_not_fit,
    diagonals_make_a_matrix,
    functions_see_each_entry,
    norms_and_conjugates,
);
