//! Products of dense matrices.

use super::agree;
use super::inputs::{name_of, values};
use crate::{Complex, Dense, Exec, Float, Result};

/// Square, tall and long products, with operands that lie either way.
#[inline]
pub fn dense_products(exec: &Exec) -> Result<()> {
    products::<f64>(exec, &[(131, 300, 140), (1000, 16, 16), (3, 20_000, 8), (1, 1, 1), (50, 9, 1)])?;
    products::<f32>(exec, &[(70, 33, 300), (5, 9000, 33)])?;
    products::<Complex<f64>>(exec, &[(37, 530, 70)])?;
    products::<Complex<f32>>(exec, &[(9, 8200, 3)])
}

fn products<T: Float>(exec: &Exec, shapes: &[(usize, usize, usize)]) -> Result<()> {
    for &(rows, terms, cols) in shapes {
        let (a, b, c) = (values::<T>(rows * terms, 1), values::<T>(terms * cols, 2), values::<T>(rows * cols, 3));
        agree(exec, &format!("{rows}x{terms} times {terms}x{cols} of {}", name_of::<T>()), |exec| {
            let (left, right) = (Dense::from_rows(rows, terms, a.clone())?, Dense::from_rows(terms, cols, b.clone())?);
            let product = left.to(exec)?.mul(&right.to(exec)?)?;
            let (left, right) =
                (Dense::from_rows(terms, rows, a.clone())?, Dense::from_columns(terms, cols, b.clone())?);
            let mut updated = Dense::from_columns(rows, cols, c.clone())?.to(exec)?;
            left.to(exec)?.h().mul_add(a[0], &right.to(exec)?, b[0], &mut updated)?;
            Ok((product.to_vec()?, updated.to_vec()?))
        })?;
    }
    Ok(())
}
