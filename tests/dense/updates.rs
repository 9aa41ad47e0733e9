//! SDDMM, adding a dense matrix and adding a bias, against answers worked out by hand or by a model.

use crate::common::{self, assert_refused, dense, sparse};
use crate::matrix;
use sparsile::{Csr, Dense, DenseView, ErrorKind, Exec, Pattern, Result, Triplets, Vector};

fn factors_in_all_four_transposes(exec: &Exec) -> Result<()> {
    let (u, v) = (matrix(exec, &[[1f32, 2.0], [3.0, 4.0]])?, matrix(exec, &[[5f32, 6.0], [7.0, 8.0]])?);
    let cases = [
        (u.view(), v.view(), [19.0, 50.0]),
        (u.view(), v.t(), [17.0, 53.0]),
        (u.t(), v.view(), [26.0, 44.0]),
        (u.t(), v.t(), [23.0, 46.0]),
    ];
    for (u, v, expected) in cases {
        let mut c = sparse(exec, &[[f32::NAN, 0.0], [0.0, f32::NAN]])?;
        c.sddmm(1.0, &u, &v, 0.0)?;
        assert_eq!(c.values().to_vec()?, expected);
    }
    Ok(())
}

fn factors_with_no_inner_elements(exec: &Exec) -> Result<()> {
    let (mut c, u) = (sparse(exec, &[[2f32, 0.0], [0.0, 4.0]])?, Dense::<f32>::zeros(exec, 2, 0)?);
    c.sddmm(3.0, &u, &u.t(), 0.5)?;
    assert_eq!(c.values().to_vec()?, [1.0, 2.0]);
    Ok(())
}

fn compressed_columns_get_the_same_updates(exec: &Exec) -> Result<()> {
    let mut by_rows = sparse(exec, &[[1f32, 0.0, 2.0], [0.0, 3.0, 4.0]])?;
    let mut by_columns = by_rows.to_csc()?;
    let (u, d) = (matrix(exec, &[[1f32, 2.0], [3.0, 4.0]])?, matrix(exec, &[[1f32, 2.0, 3.0], [4.0, 5.0, 6.0]])?);
    let bias = Vector::from_slice(exec, &[100f32, 200.0, 300.0])?;
    macro_rules! assert_step {
        ($method:ident$arguments:tt, $expected:expr) => {
            by_rows.$method$arguments?;
            by_columns.$method$arguments?;
            assert_eq!(dense(&by_rows)?, $expected);
            assert_eq!(dense(&by_columns.to_csr()?)?, $expected);
        };
    }
    assert_step!(add_dense(2.0, &d, -1.0), [[1.0, 0.0, 4.0], [0.0, 7.0, 8.0]]);
    assert_step!(add_column_bias(0.5, &bias), [[51.0, 0.0, 154.0], [0.0, 107.0, 158.0]]);
    assert_step!(sddmm(-1.0, &u, &d, 1.0), [[42.0, 0.0, 139.0], [0.0, 81.0, 125.0]]);
    Ok(())
}

fn products_are_summed_in_fours_and_pairs(exec: &Exec) -> Result<()> {
    let pattern: Pattern = Pattern::new(1, 1, vec![0, 1], vec![0])?.to(exec)?;
    let dot = |terms: &[(usize, f32)]| {
        let mut u = vec![0f32; 72];
        terms.iter().for_each(|&(at, term)| u[at] = term);
        pattern.sddmm(&Dense::from_rows(1, 72, u)?.to(exec)?, &Vector::filled(exec, 72, 1f32)?)?.values().get(0)
    };
    // The 1 is lost if it meets either large term before they cancel.
    assert_eq!(dot(&[(0, 1.0), (2, 1e8), (3, -1e8)])?, 1.0);
    assert_eq!(dot(&[(0, 1e8), (1, 1.0), (2, -1e8)])?, 0.0);
    assert_eq!(dot(&[(0, 1e8), (4, 1.0), (32, -1e8)])?, 1.0);
    assert_eq!(dot(&[(0, 1.0), (32, 1e8), (64, -1e8)])?, 0.0);
    assert_eq!(dot(&[(0, 1.0), (8, 1e8), (12, -1e8)])?, 1.0);
    assert_eq!(dot(&[(8, 1.0), (12, 1e8), (16, -1e8)])?, 0.0);
    Ok(())
}

fn random_updates_match_a_dense_model(exec: &Exec) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..12 {
        let (rows, cols, len) = (random.usize(1..30), random.usize(1..30), random.usize(1..80));
        let mut whole = |count: usize| Vec::from_iter((0..count).map(|_| random.i32(-9..10) as f32));
        let (u, v, old) = (whole(rows * len), whole(len * cols), whole(rows * cols));
        let stored = Vec::from_iter((0..rows * cols).filter(|&at| old[at] > 2.0));
        let mut entries = Triplets::new(rows, cols)?;
        entries.extend(stored.iter().map(|&at| (at / cols, at % cols, old[at])))?;
        let mut c: Csr<f32> = entries.to_csr()?.to(exec)?;
        let dot = |at: usize| (0..len).map(|k| u[at / cols * len + k] * v[k * cols + at % cols]).sum::<f32>();
        let expected = Vec::from_iter(stored.iter().map(|&at| 2.0 * dot(at) - old[at]));
        c.sddmm(2.0, &Dense::from_rows(rows, len, u)?.to(exec)?, &Dense::from_rows(len, cols, v)?.to(exec)?, -1.0)?;
        assert_eq!(c.values().to_vec()?, expected, "{rows}x{len} times {len}x{cols}");
    }
    Ok(())
}

fn more_rows_than_a_grid_has(exec: &Exec) -> Result<()> {
    const ROWS: i32 = 1 << 16;
    let pattern = Pattern::new(ROWS as usize, 1, Vec::from_iter(0..=ROWS), vec![0; ROWS as usize])?.to(exec)?;
    let numbers = Vector::from_iter((0..ROWS).map(|row| row as f32)).to(exec)?;
    let mut c = pattern.sddmm(&numbers, &Vector::filled(exec, 1, 2f32)?)?;
    c.add_dense(1.0, &numbers, 1.0)?;
    assert!(c.values().to_vec()?.into_iter().eq((0..ROWS).map(|row| 3.0 * row as f32)));
    Ok(())
}

fn errors_leave_the_values_untouched(exec: &Exec) -> Result<()> {
    let (mut c, wide) = (sparse(exec, &[[1f32, 2.0], [0.0, 3.0]])?, Dense::<f32>::zeros(exec, 2, 3)?);
    assert_refused(c.sddmm(1.0, &wide, &wide, 0.0), ErrorKind::Shape, "factors of 2xK and Kx2, not 2x3 and 2x3");
    assert_refused(c.add_dense(1.0, &wide, 0.0), ErrorKind::Shape, "dense 2x3 matrix with a 2x2");
    assert_refused(c.add_column_bias(1.0, &wide), ErrorKind::Shape, "one element for each of 2 columns");
    if !exec.is_host() {
        let on_host = DenseView::new(&[0f32; 6], 3, 2, (2, 1))?;
        assert_refused(c.sddmm(1.0, &wide, &on_host, 0.0), ErrorKind::WrongDevice, "the right factor is on the host");
    }
    assert_eq!(c.values().to_vec()?, [1.0, 2.0, 3.0]);
    Ok(())
}

common::on_every_executor!(
    factors_in_all_four_transposes,
    factors_with_no_inner_elements,
    compressed_columns_get_the_same_updates,
    products_are_summed_in_fours_and_pairs,
    random_updates_match_a_dense_model,
    more_rows_than_a_grid_has,
    errors_leave_the_values_untouched,
);
