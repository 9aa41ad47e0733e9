//! Clones of plans, and products into a given pattern.

use crate::common::{self, assert_refused, dense, sparse};
use sparsile::{Csr, ErrorKind, Exec, GalerkinPlan, Result, SpgeamPlan, SpgemmOptions, SpgemmPlan, Vector};

fn a_product_keeps_the_given_pattern(exec: &Exec) -> Result<()> {
    // The square is [[1, 8, 8], [0, 9, 12], [0, 0, 0]].
    let a = sparse(exec, &[[1.0, 2.0, 0.0], [0.0, 3.0, 4.0], [0.0, 0.0, 0.0]])?;
    let (mut c, mut part) = (sparse(exec, &[[f64::NAN, 0.0, 7.0], [7.0, 0.0, 7.0], [0.0, 0.0, 7.0]])?, a.clone());
    let given = c.pattern().clone();
    a.multiply_into(&a, &mut c)?;
    a.multiply_into(&a, &mut part)?;
    assert_eq!(
        (c.values().to_vec()?, part.values().to_vec()?),
        (vec![1.0, 8.0, 0.0, 12.0, 0.0], vec![1.0, 8.0, 9.0, 12.0])
    );

    let (plan, old) = (SpgemmPlan::with_pattern(&a, &a, &given)?, c.clone());
    plan.multiply_with(&a, &a, &mut c, &SpgemmOptions::new().alpha(2.0).addend(&old))?;
    assert_eq!(c.values().to_vec()?, [3.0, 24.0, 0.0, 36.0, 0.0]);
    assert_refused(plan.multiply_into(&a, &a, &mut part), ErrorKind::WrongPattern, "the output");
    assert_refused(a.multiply_into(&a, &mut Csr::empty(exec, 2, 3)?), ErrorKind::Shape, "must be 3x3");
    Ok(())
}

fn clones_are_independent(exec: &Exec) -> Result<()> {
    let (a, ones) = (sparse(exec, &[[1.0, 2.0], [0.0, 3.0]])?, Vector::filled(exec, 2, 1.0)?);
    let first = a.pack()?;
    let mut second = first.clone();
    second.update(&a.add(&a)?)?;
    assert_eq!((first.mul(&ones)?.to_vec()?, second.mul(&ones)?.to_vec()?), (vec![3.0, 3.0], vec![6.0, 6.0]));

    let (plans, mut c) = ((GalerkinPlan::new(&a, &a, &a)?, SpgeamPlan::new(&a, &a)?), a.clone());
    let (cube, sum) = plans.clone();
    drop(plans);
    cube.multiply_into(&a, &a, &a, &mut c)?;
    assert_eq!(dense(&c)?, [[1.0, 26.0], [0.0, 27.0]]);
    sum.add_into(&a, &a, &mut c)?;
    assert_eq!(dense(&c)?, [[2.0, 4.0], [0.0, 6.0]]);
    Ok(())
}

common::on_every_executor!(a_product_keeps_the_given_pattern, clones_are_independent);
