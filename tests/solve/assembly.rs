use crate::common::{self, assert_refused, dense, sparse};
use crate::on;
use sparsile::{AssemblyPlan, Dirichlet, ErrorKind, Exec, Result};

fn a_plan_sums_in_input_order(exec: &Exec) -> Result<()> {
    let plan = AssemblyPlan::new(2, 3, on(exec, &[1, 0, 1, 1])?, on(exec, &[2, 1, 2, 2])?)?;
    let mut a = plan.assemble(&on(exec, &[1e17, 5.0, -1e17, 1.0])?)?;
    assert_eq!(dense(&a)?, [[0.0, 5.0, 0.0], [0.0, 0.0, 1.0]]);
    plan.assemble_into(&on(exec, &[1.0, 6.0, 1e17, -1e17])?, &mut a)?;
    assert_refused(plan.assemble_into(&on(exec, &[1.0])?, &mut a), ErrorKind::Shape, "1 values for 4 triplets");
    assert_eq!(a.values().to_vec()?, [6.0, 0.0]);

    let mut other = sparse(exec, &[[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]])?;
    assert_refused(plan.assemble_into(&on(exec, &[1.0; 4])?, &mut other), ErrorKind::WrongPattern, "the output");
    assert_refused(AssemblyPlan::new(2, 2, on(exec, &[2])?, on(exec, &[0])?), ErrorKind::OutOfRange, "row 2");
    Ok(())
}

fn dirichlet_keeps_pattern_and_symmetry(exec: &Exec) -> Result<()> {
    let mut a = sparse(exec, &[[4.0, -1.0, -2.0], [-1.0, 5.0, -3.0], [-2.0, -3.0, 6.0]])?;
    let (mut b, mut conditions) = (on(exec, &[1.0, 2.0, 3.0])?, Dirichlet::new(a.pattern(), on(exec, &[1, 1])?)?);
    assert_refused(conditions.apply(&on(exec, &[1.0])?, &mut a, &mut b), ErrorKind::Shape, "1 values for 2 ids");
    conditions.apply(&on(exec, &[99.0, 10.0])?, &mut a, &mut b)?;
    assert_eq!(a.values().to_vec()?, [4.0, 0.0, -2.0, 0.0, 1.0, 0.0, -2.0, 0.0, 6.0]);
    assert_eq!(b.to_vec()?, [11.0, 10.0, 33.0]);

    let mut hollow = sparse(exec, &[[1.0, 1.0], [1.0, 0.0]])?;
    assert_refused(
        Dirichlet::<f64>::new(hollow.pattern(), on(exec, &[0, 1])?),
        ErrorKind::Invalid,
        "(1, 1) is not stored",
    );
    assert_refused(conditions.apply_to_matrix(&mut hollow), ErrorKind::WrongPattern, "the matrix");
    Dirichlet::new(hollow.pattern(), on(exec, &[])?)?.apply(
        &on(exec, &[])?,
        &mut hollow,
        &mut on(exec, &[1.0, 2.0])?,
    )?;
    assert_eq!(hollow.values().to_vec()?, [1.0; 3]);
    Ok(())
}

fn blocks_are_inverted(exec: &Exec) -> Result<()> {
    // A block that needs a pivot, a singular one, and a short one with nothing stored.
    let rows = [
        [0.0, 2.0, 7.0, 0.0, 0.0],
        [4.0, 8.0, 0.0, 0.0, 0.0],
        [7.0, 0.0, 2.0, 4.0, 0.0],
        [0.0, 0.0, 4.0, 8.0, 7.0],
        [0.0; 5],
    ];
    let a = sparse(exec, &rows)?;
    let inverse = a.view().invert_diagonal_blocks(2)?;
    assert_eq!(inverse.values().to_vec()?, [-1.0, 0.25, 0.5, 0.0, 0.5, 0.0, 0.0, 0.125, 1.0]);
    assert_eq!(inverse.pattern().column_ids().to_vec()?, [0, 1, 0, 1, 2, 3, 2, 3, 4]);
    assert_eq!(a.t().invert_diagonal_blocks(2)?.values().to_vec()?[..4], [-1.0, 0.5, 0.25, 0.0]);
    assert_refused(a.view().invert_diagonal_blocks(65), ErrorKind::Invalid, "1 to 64");
    Ok(())
}

common::on_every_executor!(a_plan_sums_in_input_order, dirichlet_keeps_pattern_and_symmetry, blocks_are_inverted);
