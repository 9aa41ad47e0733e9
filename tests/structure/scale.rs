//! Diagonals and scaling.

use crate::common::{assert_refused, dense, on_every_executor, sparse};
use sparsile::ErrorKind::{Invalid, Shape, Unsupported};
use sparsile::{Complex, Exec, Result, Triplets, Vector};

on_every_executor!(diagonals, identities, scaling);

fn diagonals(exec: &Exec) -> Result<()> {
    let list = Triplets::from_arrays(2, 3, vec![0, 1, 0], vec![0, 0, 0], vec![1., 5., 2.])?;
    let a = list.to(exec)?.to_csr()?;
    assert_eq!((a.diagonal()?.to_vec()?, a.has_full_diagonal()?), (vec![3., 0.], false));
    let tall = sparse(exec, &[[1., 0.], [0., 2.], [3., 0.]])?;
    assert_eq!((tall.diagonal()?.to_vec()?, tall.has_full_diagonal()?), (vec![1., 2.], true));
    assert!(tall.select(.., ..0)?.has_full_diagonal()? && tall.select(.., ..0)?.diagonal()?.is_empty());
    assert_eq!(sparse(exec, &[[Complex::new(1f32, 2.)]])?.h().diagonal()?.to_vec()?, [Complex::new(1., -2.)]);
    Ok(())
}

fn identities(exec: &Exec) -> Result<()> {
    let mut a = sparse(exec, &[[1., 2.], [3., 0.]])?;
    assert_refused(a.add_identity(1., 2.), Invalid, "(1, 1) is not stored");
    assert_eq!(dense(&a)?, [[1., 2.], [3., 0.]]);
    let mut shifted = a.plus_identity(10., 2.)?;
    assert_eq!(dense(&shifted)?, [[12., 4.], [6., 10.]]);
    shifted.add_identity(1., 0.5)?;
    assert_eq!(dense(&shifted)?, [[7., 2.], [3., 6.]]);

    let mut spoilt = sparse(exec, &[[f64::NAN, f64::INFINITY, 0.]])?;
    assert_eq!(dense(&spoilt.t().plus_identity(3., 0.)?)?, [[3.], [0.], [0.]]);
    assert_eq!(dense(&spoilt.transpose()?.plus_identity(3., 0.)?)?, [[3.], [0.], [0.]]);
    spoilt.add_identity(3., 0.)?;
    assert_eq!(spoilt.values().to_vec()?, [3., 0.]);
    Ok(())
}

fn scaling(exec: &Exec) -> Result<()> {
    let mut a = sparse(exec, &[[1., 2., 0.], [0., 3., 4.]])?;
    let (original, two, three) =
        (a.clone(), Vector::from_slice(exec, &[2., 10.])?, Vector::from_slice(exec, &[1., -1., 0.5])?);
    assert_eq!(a.t().mul(&two)?.to_vec()?, [2., 34., 40.]);
    a.scale_rows(&two)?;
    a.scale_columns(&three)?;
    a.scale(2.)?;
    assert_eq!(dense(&a)?, [[4., -8., 0.], [0., -60., 40.]]);
    assert_eq!(a.t().mul(&two)?.to_vec()?, [8., -616., 400.], "the kept transpose follows the values");
    assert_eq!(original.values().to_vec()?, [1., 2., 3., 4.]);
    assert_refused(a.scale_rows(&three), Shape, "3 elements for 2 rows");

    assert_eq!(three.reciprocal()?.to_vec()?, [1., -1., 2.]);
    let complex = Vector::from_slice(exec, &[Complex::new(0., 2.), Complex::new(1., -1.)])?;
    assert_eq!(complex.reciprocal()?.to_vec()?, [Complex::new(0., -0.5), Complex::new(0.5, 0.5)]);
    assert_refused(Vector::from_slice(exec, &[2])?.reciprocal(), Unsupported, "i32");
    Ok(())
}
