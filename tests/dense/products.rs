//! Sparse times dense, dense times sparse, and sums, against answers worked out by hand.

use crate::common::{self, assert_refused, sparse};
use crate::matrix;
use sparsile::generate::{Family, random_values};
use sparsile::{Csr, Dense, ErrorKind, Exec, MulOptions, Pattern, Result, Strategy, Vector, f16};

const A: [[f32; 3]; 2] = [[1.0, 0.0, 2.0], [0.0, 3.0, 0.0]];

fn either_operand_may_be_transposed(exec: &Exec) -> Result<()> {
    let (a, tall) = (sparse(exec, &A)?, matrix(exec, &[[1f32, 2.0], [3.0, 4.0], [5.0, 6.0]])?);
    let (by_columns, square) = (a.to_csc()?, matrix(exec, &[[1f32, 2.0], [3.0, 4.0]])?);
    assert_eq!(a.mul(&tall)?.to_vec()?, [11.0, 14.0, 9.0, 12.0]);
    assert_eq!(by_columns.mul(&tall)?.to_vec()?, [11.0, 14.0, 9.0, 12.0]);
    assert_eq!(a.t().mul(&square.t())?.to_vec()?, [1.0, 3.0, 6.0, 12.0, 2.0, 6.0]);
    assert_eq!(a.left_mul(&square)?.to_vec()?, [1.0, 6.0, 2.0, 3.0, 12.0, 6.0]);
    assert_eq!(by_columns.left_mul(&square.t())?.to_vec()?, [1.0, 9.0, 2.0, 2.0, 12.0, 4.0]);
    assert_eq!(a.t().left_mul(&tall.t())?.to_vec()?, [11.0, 9.0, 14.0, 12.0]);
    assert_eq!(a.left_mul(&Vector::from_slice(exec, &[1f32, 10.0])?)?.to_vec()?, [1.0, 30.0, 2.0]);
    Ok(())
}

fn left_products_scale_and_mask(exec: &Exec) -> Result<()> {
    let (a, x) = (sparse(exec, &A)?, matrix(exec, &[[1f32, 2.0], [3.0, 4.0]])?);
    let mut y = matrix(exec, &[[f32::NAN; 3]; 2])?;
    a.left_mul_into(&x, &mut y)?;
    a.left_mul_add(2.0, &x, -1.0, &mut y)?;
    assert_eq!(y.to_vec()?, [1.0, 6.0, 2.0, 3.0, 12.0, 6.0]);
    let middle = Vector::from_slice(exec, &[false, true, false])?;
    a.left_mul_with(&x, &mut y, &MulOptions::new().alpha(10.0).mask(&middle))?;
    assert_eq!(y.to_vec()?, [1.0, 60.0, 2.0, 3.0, 120.0, 6.0]);

    assert_refused(a.left_mul(&y), ErrorKind::Shape, "needs 2 columns on its left, not 3");
    assert_refused(
        a.left_mul_into(&x, &mut y.view_mut()?.t()),
        ErrorKind::Shape,
        "the product is 2x3, but the output is 3x2",
    );
    assert_eq!(y.to_vec()?, [1.0, 60.0, 2.0, 3.0, 120.0, 6.0]);
    Ok(())
}

fn each_column_equals_its_own_product(exec: &Exec) -> Result<()> {
    let a: Csr<f32> = Family::Rmat.matrix(1.0 / 2048.0)?.to(exec)?;
    let x = Dense::from_rows(a.cols(), 12, random_values::<f32>(a.cols() * 12, 4)?)?.to(exec)?;
    let y = a.mul(&x)?;
    for col in 0..12 {
        assert_eq!(y.view().column(col)?.to_vec()?, a.mul(&x.view().column(col)?)?.to_vec()?, "column {col}");
    }
    Ok(())
}

fn sums_of_rows_and_columns(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[1f32, 2.0], [3.0, 0.0]])?;
    assert_eq!(a.column_sums(2f32)?.to_vec()?, [8.0, 4.0]);
    assert_eq!(a.to_csc()?.column_sums(2f32)?.to_vec()?, [8.0, 4.0]);
    assert_eq!(a.row_sums(-1f32)?.to_vec()?, [-3.0, -3.0]);
    assert_eq!(a.pattern().column_sums(1i32)?.to_vec()?, [2, 1]);
    assert_eq!(Csr::<f32>::empty(exec, 2, 0)?.row_sums(1f32)?.to_vec()?, [0.0, 0.0]);
    Ok(())
}

fn more_rows_than_a_grid_has(exec: &Exec) -> Result<()> {
    const ROWS: i32 = 1 << 23;
    let pattern =
        Pattern::new(ROWS as usize, 3, Vec::from_iter(0..=ROWS), Vec::from_iter((0..ROWS).map(|row| row % 3)))?;
    let a = Csr::from_pattern(&pattern, vec![2f32; ROWS as usize])?.to(exec)?;
    let y = a.mul(&matrix(exec, &[[1f32, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]])?)?.to_vec()?;
    assert!(y.iter().enumerate().all(|(at, &value)| value == (2 * (at % 9 + 1)) as f32));
    Ok(())
}

fn dense_offsets_have_64_bits(exec: &Exec) -> Result<()> {
    const ROWS: usize = (1 << 20) + 1;
    let mut x = match Dense::<f16>::zeros(exec, ROWS, 2048) {
        Err(cause) if cause.kind() == ErrorKind::OutOfMemory => {
            common::skip(cause);
            return Ok(());
        }
        x => x?,
    };
    let last = Vec::from_iter((0..2048).map(|col| f16::from_f32(col as f32)));
    x.view_mut()?.t().column(ROWS - 1)?.copy_from(&last)?;
    let a: Csr<f16> = Csr::new(1, ROWS, vec![0, 2], vec![0, ROWS as i32 - 1], vec![f16::ONE; 2])?;
    assert_eq!(a.to(exec)?.mul(&x)?.to_vec()?, last);
    Ok(())
}

#[test]
fn cusparse_runs_the_vendor_strategy_on_cuda() -> Result<()> {
    let Some(exec) = common::executor("cuda") else { return Ok(()) };
    let (a, vendor) = (sparse(&exec, &A)?, MulOptions::new().strategy(Strategy::Vendor));
    let (x, mut y) = (matrix(&exec, &[[1f32, 2.0], [3.0, 4.0], [5.0, 6.0]])?, matrix(&exec, &[[f32::NAN; 2]; 2])?);
    a.mul_with(&x, &mut y, &vendor)?;
    assert_eq!(y.to_vec()?, [11.0, 14.0, 9.0, 12.0]);
    let (ones, mut z) = (Vector::filled(&exec, 2, 1f32)?, Vector::filled(&exec, 3, 1f32)?);
    a.t().mul_with(&ones, &mut z, &vendor.alpha(2.0).beta(10.0))?;
    assert_eq!(z.to_vec()?, [12.0, 16.0, 14.0]);
    let all = Vector::filled(&exec, 3, true)?;
    assert_refused(a.t().mul_with(&ones, &mut z, &vendor.mask(&all)), ErrorKind::Unsupported, "mask");
    Ok(())
}

common::on_every_executor!(
    either_operand_may_be_transposed,
    left_products_scale_and_mask,
    each_column_equals_its_own_product,
    sums_of_rows_and_columns,
    more_rows_than_a_grid_has,
    dense_offsets_have_64_bits,
);
