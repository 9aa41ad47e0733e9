//! Device memory: running out of it at every point, and how much a sparse product takes.

use crate::compound;
use crate::operands::{Inputs, scattered};
use crate::operations::{ANY_SHAPE, MAIN, Operation, SQUARE, named, outcome};
use crate::watched::Watch;
use sparsile::solve::{Incomplete, LinearOperator, Lu, Multigrid, Triangle, Triangular};
use sparsile::{Csr, ErrorKind, Exec, Result, SpgemmAlgorithm, SpgemmOptions, SpgemmPlan};

crate::on_every_device!(
    each_allocation_fails,
    #[ignore = "slow"]
    each_fails_in_all_variants,
    #[ignore = "slow"]
    each_fails_in_factors_and_graphs,
    #[ignore = "slow"]
    each_fails_in_multigrid,
    a_failed_update_keeps_the_old_factors,
    #[ignore = "slow"]
    a_failed_update_of_multigrid_can_be_repeated,
    spgemm_memory_follows_the_entries
);

fn each_allocation_fails(exec: &Exec) -> Result<()> {
    fail_in_turn(exec, &Inputs::stencil(12)?, named(MAIN))
}

fn each_fails_in_all_variants(exec: &Exec) -> Result<()> {
    fail_in_turn(exec, &Inputs::stencil(24)?, named(&[ANY_SHAPE, SQUARE].concat()))?;
    fail_in_turn(exec, &Inputs::uneven()?, named(ANY_SHAPE))
}

fn each_fails_in_factors_and_graphs(exec: &Exec) -> Result<()> {
    fail_in_turn(exec, &Inputs::stencil(12)?, [compound::factors(), compound::graphs()].concat())
}

/// With fewer rows there would be only one level, and an automatic solve would not iterate.
fn each_fails_in_multigrid(exec: &Exec) -> Result<()> {
    fail_in_turn(exec, &Inputs::stencil(210)?, compound::multigrid())
}

fn a_failed_update_keeps_the_old_factors(device: &Exec) -> Result<()> {
    assert!(fail_to_update(device, 12, |a| Lu::new(a), |factors, a| factors.refactor(a))?);
    assert!(fail_to_update(device, 12, |a| Incomplete::ilu0().factor(a), |factors, a| factors.update(a))?);
    assert!(fail_to_update(device, 12, |a| Triangular::new(a, Triangle::Lower), |triangle, a| triangle.update(a))?);
    Ok(())
}

fn a_failed_update_of_multigrid_can_be_repeated(device: &Exec) -> Result<()> {
    fail_to_update(device, 210, |a| Multigrid::new(a), |multigrid, a| multigrid.update(a)).map(drop)
}

/// Updates one operator with ever more allocations, until that works. Returns whether each failure left it as it was.
fn fail_to_update<L: LinearOperator<f64>>(
    device: &Exec,
    rows: usize,
    make: fn(&Csr<f64>) -> Result<L>,
    update: fn(&mut L, &Csr<f64>) -> Result<()>,
) -> Result<bool> {
    let (watch, exec) = Watch::new(device);
    let inputs = Inputs::stencil(rows)?.to(&exec)?;
    let (old, applied) = (compound::laplacian(&inputs)?, |operator: &L| compound::applied(operator, &inputs.y));
    let (new, mut operator, mut unhindered) = (old.plus_identity(0.5, 2.0)?, make(&old)?, make(&old)?);
    let (before, mut allowed, mut is_kept) = (applied(&operator)?, 0, true);
    while let Err(cause) = with_allowance(&watch, allowed, || update(&mut operator, &new)) {
        assert_eq!(cause.kind(), ErrorKind::OutOfMemory, "after {allowed} allocations: {cause}");
        (allowed, is_kept) = (allowed + 1, is_kept && applied(&operator)? == before);
    }
    update(&mut unhindered, &new)?;
    assert!(allowed > 0 && applied(&operator)? == applied(&unhindered)? && applied(&operator)? != before);
    Ok(is_kept)
}

fn with_allowance<R>(watch: &Watch, allowed: usize, work: impl FnOnce() -> R) -> R {
    watch.ledger().allowance = Some(allowed);
    let outcome = work();
    watch.ledger().allowance = None;
    outcome
}

fn fail_in_turn(device: &Exec, host: &Inputs<i32>, operations: Vec<(&str, Operation<i32>)>) -> Result<()> {
    let (watch, exec) = Watch::new(device);
    for (name, operation) in operations {
        let expected = outcome(operation, host)?;
        let mut allowed = 0;
        while runs_out(&watch, (name, operation), (host, &exec), allowed, &expected)? {
            assert_eq!(exec.device().unwrap().memory_in_use(), 0, "{name} leaks after {allowed} allocations");
            allowed += 1;
        }
        assert!(allowed > 0, "{name} allocates nothing, so nothing was tested");
    }
    drop(exec);
    assert!(watch.ledger().live.is_empty(), "the executor leaves memory behind");
    Ok(())
}

/// Whether the operation needs more than `allowed` allocations. If so it must fail cleanly, and then
/// succeed on the same operands.
fn runs_out(
    watch: &Watch,
    (name, operation): (&str, Operation<i32>),
    (host, exec): (&Inputs<i32>, &Exec),
    allowed: usize,
    expected: &[u64],
) -> Result<bool> {
    let inputs = host.to(exec)?;
    let mut outputs = inputs.outputs();
    let first = with_allowance(watch, allowed, || operation(&inputs, &mut outputs));
    let has_failed = first.is_err();
    let results = first.or_else(|cause| {
        assert_eq!(cause.kind(), ErrorKind::OutOfMemory, "{name} after {allowed} allocations: {cause}");
        assert!(outputs.bits()? == host.outputs().bits()?, "{name} wrote, and failed after {allowed} allocations");
        operation(&inputs, &mut outputs)
    })?;
    assert!([results, outputs.bits()?].concat() == expected, "{name} is wrong with {allowed} allocations allowed");
    Ok(has_failed)
}

fn spgemm_memory_follows_the_entries(device: &Exec) -> Result<()> {
    let (_, exec) = Watch::new(device);
    let device = exec.device().unwrap();
    let bytes = |matrix: &Csr<f64>| 4 * matrix.rows() + 12 * matrix.nnz();
    // Rows whose terms are hashed, and rows whose terms are sorted.
    for (rows, side) in [(56, 56), (200, 22)] {
        let (a, b) = (scattered(side, vec![side; rows])?.to(&exec)?, scattered(side, vec![side; side])?.to(&exec)?);
        // The product is as large as `a`, and the workspace may be as large as all three.
        let most = bytes(&a) + (2 * bytes(&a) + bytes(&b));
        assert!(4 * rows * side * side > 3 * most / 2, "a word for each term would not show");
        for algorithm in
            [SpgemmAlgorithm::Automatic, SpgemmAlgorithm::Heap, SpgemmAlgorithm::Hash, SpgemmAlgorithm::Dense]
        {
            let (options, operands) = (SpgemmOptions::new().algorithm(algorithm), device.memory_in_use());
            device.take_peak_memory();
            assert_eq!(a.multiply_with(&b, &options)?.nnz(), a.nnz());
            let plan = SpgemmPlan::with_options(&a, &b, &options)?;
            plan.multiply_into(&a, &b, &mut plan.zeros::<f64>()?)?;
            let peak = device.take_peak_memory() - operands;
            assert!(peak <= most, "{algorithm} takes {peak} bytes for {rows}x{side}, not at most {most}");
        }
    }
    Ok(())
}
