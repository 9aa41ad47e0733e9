//! Compressed columns do what compressed rows do.

use crate::common::{assert_refused, dense, on_every_executor, sparse};
use sparsile::ErrorKind::{Invalid, Shape};
use sparsile::{Csc, Exec, Result, SpgemmOptions, Vector};

on_every_executor!(arrays, products);

fn arrays(exec: &Exec) -> Result<()> {
    let mut a: Csc<f64> = Csc::new(2, 3, vec![0, 2, 2, 3], vec![0, 1, 1], vec![1., 2., 3.])?.to(exec)?;
    assert_eq!(dense(&a.to_csr()?)?, [[1., 0., 0.], [2., 0., 3.]]);
    assert_eq!(dense(a.as_transpose())?, [[1., 2.], [0., 0.], [0., 3.]]);
    assert_eq!(Csc::<f64>::from_dense(&a.to_dense()?)?.offsets().to_vec()?, [0, 2, 2, 3]);
    assert_eq!((a.lookup()?.find(1, 2)?, a.get(1, 0)?), (Some(2), Some(2.)));
    assert_refused(a.add_identity(1., 1.), Invalid, "(1, 1)");
    assert_refused(Csc::<f64>::new(2, 1, vec![0, 2], vec![1, 0], vec![1., 2.]), Invalid, "of the transpose");
    Ok(())
}

fn products(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[1., 0., 0.], [2., 0., 3.]])?.to_csc()?;
    let b = sparse(exec, &[[0., 4.], [5., 0.], [6., 7.]])?;
    assert_eq!(a.mul(&Vector::from_slice(exec, &[1., 10., 100.])?)?.to_vec()?, [1., 302.]);
    assert_eq!(a.t().mul(&Vector::from_slice(exec, &[1., 10.])?)?.to_vec()?, [21., 0., 30.]);
    assert_eq!(a.multiply(&b)?.to_dense()?.to_vec()?, [0., 4., 18., 29.]);
    assert_eq!(a.multiply_with(&b.to_csc()?, &SpgemmOptions::new().alpha(2.))?.values().to_vec()?, [36., 8., 58.]);
    assert_eq!(a.add(b.t())?.to_dense()?.to_vec()?, [1., 5., 6., 6., 0., 10.]);
    assert_eq!(a.multiply_entries(b.t())?.values().to_vec()?, [8., 21.]);
    assert_refused(a.add(&b), Shape, "must be 2x3, not 3x2");
    assert_refused(a.multiply(&a), Shape, "must be 3x3, not 2x3");
    Ok(())
}
