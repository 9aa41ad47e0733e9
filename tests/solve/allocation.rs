//! Loops allocate nothing.

use crate::common::observed::Observed;
use sparsile::generate::Family;
use sparsile::solve::{self, Blocks, Incomplete, Jacobi, LinearOperator, Method, Multigrid, Solver};
use sparsile::{AssemblyPlan, Csr, Dirichlet, Result};
use std::cell::Cell;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

#[global_allocator]
static ALLOCATOR: Observed = Observed(|taken, _| ALLOCATIONS.set(ALLOCATIONS.get() + usize::from(taken > 0)));

/// The inputs are small enough for all work to stay on this thread.
fn allocations(work: impl FnOnce() -> Result<()>) -> Result<usize> {
    let before = ALLOCATIONS.get();
    work().map(|()| ALLOCATIONS.get() - before)
}

#[test]
fn iterations() -> Result<()> {
    let a: Csr<f64> = Family::Poisson.matrix(1.0 / 8000.0)?;
    let (blocks, factors) = (Jacobi::with_blocks(&a, 2)?, Incomplete::ic0().coloured(true).factor(&a)?);
    let cases: [(_, &(dyn LinearOperator<f64> + Sync)); 6] = [
        (Method::Cg, &blocks),
        (Method::BiCgStab, &blocks),
        (Method::Gmres, &blocks),
        (Method::Minres, &blocks),
        (Method::Cg, &factors),
        (Method::Cg, &Multigrid::new(&a)?),
    ];
    for (method, preconditioner) in cases {
        let solve = |count: usize| {
            let mut solver =
                Solver::new(method).preconditioner(preconditioner).tolerance(0.0).restart(4).max_iterations(count);
            allocations(|| {
                solver.solve(&a, &[1.0; 1000], &mut [0.0; 1000]).map(|report| assert_eq!(report.iterations(), count))
            })
        };
        solve(4)?;
        assert_eq!(solve(4)?, solve(8)?, "{method:?}");
    }
    Ok(())
}

#[test]
fn a_second_nested_solve() -> Result<()> {
    let a: Csr<f64> = Family::Poisson.matrix(1.0 / 64_000.0)?;
    let inner = Solver::new(Method::Cg).max_iterations(3).approximate_inverse(solve::sum(&a, &a)?);
    let blocks = Blocks::new(a.exec(), &[125], &[125])?.with(0, 0, solve::product(&a, &a)?)?;
    let mut solver = Solver::new(Method::Gmres).preconditioner(solve::scaled(2.0, inner));
    let mut solve = || solver.solve(&blocks, &[1.0; 125], &mut [0.0; 125]).map(|report| assert!(report.converged()));
    solve()?;
    assert_eq!(allocations(solve)?, 0);
    Ok(())
}

#[test]
fn refills() -> Result<()> {
    let plan = AssemblyPlan::new(2, 2, vec![0, 1, 0], vec![0, 1, 0])?;
    let (mut a, mut conditions) = (plan.assemble(&[1.0; 3])?, Dirichlet::new(plan.pattern(), vec![1])?);
    let mut refill =
        || plan.assemble_into(&[2.0; 3], &mut a).and_then(|()| conditions.apply(&[1.0], &mut a, &mut [0.0; 2]));
    refill()?;
    assert_eq!(allocations(refill)?, 0);
    Ok(())
}
