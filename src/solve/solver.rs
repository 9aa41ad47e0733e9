//! A call of a solver: its checks, its work space, and its columns.

use super::collective::{Alone, distributed};
use super::columns::{MOST_COLUMNS, Mailbox, Operators};
use super::null_space::NullSpace;
use super::rehearsal::rehearse;
use super::restarts::{self, Needs, Solution, Work};
use super::system::{Preconditioning, System, Watch};
use super::{Collective, LinearOperator, Method, Progress, Report, Solver, Stop};
use crate::error::ensure;
use crate::vector::Pass;
use crate::{DenseView, DenseViewMut, Float, Operand, Result, Value, Vector};
use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The most vectors that the bases of GMRES have, for all columns together, unless one alone needs more.
const MOST_BASIS_VECTORS: usize = 128;

/// What a solve is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// `x` is the first guess. The others start from zero.
    Improve,
    Invert,
    /// It skips what makes a verdict exact.
    Precondition,
}

/// What the columns of one call have in common.
#[derive(Clone, Copy)]
struct Call<'a, T> {
    operators: Operators<'a, T>,
    collective: &'a dyn Collective<T>,
    null_space: Option<&'a NullSpace<T>>,
    max_iterations: usize,
    monitor: Option<&'a dyn Fn(Progress) -> bool>,
    check_every: Option<usize>,
}

impl<'a, T: Float> Call<'a, T> {
    fn system(
        self,
        column: usize,
        mailbox: Option<&'a Mailbox<T>>,
        scalars: &'a mut Vector<T>,
        seen: &'a mut [T],
    ) -> System<'a, T> {
        let Self { operators, collective, null_space, max_iterations, monitor, check_every } = self;
        System {
            operators,
            column,
            mailbox,
            null_space,
            collective,
            unknowns: collective.part().map_or(operators.a.shape().1, |(_, total)| total),
            weights: None,
            scalars,
            seen,
            iterations: 0,
            max_iterations,
            monitor,
            check_every,
            to_relative: 1.0,
            watch: Watch::default(),
            is_indefinite: false,
            is_singular: false,
            failure: None,
        }
    }
}

/// The outcome of some work on a system, unless an operator has failed on any process meanwhile.
fn settled<T: Float, R>(system: System<'_, T>, outcome: Result<R>) -> Result<R> {
    match outcome {
        Ok(result) => system.collective.agree(system.failure.map_or(Ok(()), Err)).map(|()| result),
        Err(cause) => Err(system.failure.unwrap_or(cause)),
    }
}

#[inline(never)]
pub(super) fn solve<T: Float>(
    solver: &mut Solver<'_, T>,
    a: &dyn LinearOperator<T>,
    b: DenseView<'_, T>,
    mut x: DenseViewMut<'_, T>,
    purpose: Purpose,
) -> Result<Report> {
    let is_rough = purpose == Purpose::Precondition;
    let ranks = distributed(a)?;
    let collective = ranks.as_deref().unwrap_or(&Alone);
    let Solver { method, tolerance, max_iterations, restart, check_every, null_space, .. } = *solver;
    let preconditioner = solver.preconditioner.as_deref().map(|inverse| inverse as _);
    let operators = Operators { a, packing: &solver.packing, preconditioner };
    let needs = Needs {
        method,
        rows: a.shape().0,
        restart: restart.min(max_iterations).max(1),
        kind: Preconditioning::of(preconditioner),
    };
    let valid = ensure_valid(solver, a, [b, x.as_dense()], ranks.is_some());
    let width = collective.agreed(valid.and_then(|()| prepare(&mut solver.work, needs, operators, b.cols())))?;
    let kinds = (needs.kind, a.as_stored().is_some(), is_rough);
    let counts = (b.cols(), width, null_space.map(|vectors| vectors.cols()));
    let settings = (method, tolerance.to_bits(), max_iterations, restart, check_every, kinds, counts);
    let settings = BuildHasherDefault::<DefaultHasher>::default().hash_one(settings);
    let is_shared = collective.max(settings)? == !collective.max(!settings)?;
    ensure!(is_shared, Invalid, "the processes have different solver settings, or numbers of columns");
    if ranks.is_none() {
        rehearse(a, method, needs.kind)?;
    }
    let check_every = (collective.max(solver.monitor.is_some().into())? == 1).then_some(check_every);

    let (monitor, wants_to_stop) = (solver.monitor.as_mut().map(RefCell::new), Cell::new(false));
    let tell = |progress| {
        let is_break = monitor.as_ref().is_some_and(|monitor| monitor.borrow_mut()(progress).is_break());
        wants_to_stop.set(wants_to_stop.get() | is_break);
        wants_to_stop.get()
    };
    let call = Call { operators, collective, null_space: None, max_iterations, monitor: Some(&tell), check_every };
    let null_space = null_space.map(|vectors| {
        let Work { scalars, seen, .. } = &mut solver.work[0];
        let mut system = call.system(0, None, scalars, seen);
        let outcome = NullSpace::new(&mut system, vectors);
        settled(system, outcome)
    });
    let null_space = null_space.transpose()?;
    let call = Call { null_space: null_space.as_ref(), ..call };

    if purpose != Purpose::Improve {
        x.fill(T::ZERO)?;
    }
    let mut worst = Report { iterations: 0, residual: 0.0, stop: Stop::Converged, cause: None, left_out: 0.0 };
    for first in (0..b.cols()).step_by(width) {
        let (columns, guess) = (first..b.cols().min(first + width), x.as_dense());
        let solutions =
            operators.side_by_side(columns.clone().zip(&mut solver.work), async |(col, work), mailbox| {
                let Work { method, scalars, seen, .. } = work;
                let mut system = call.system(col, mailbox, scalars, seen);
                let outcome =
                    restarts::solve(method, &mut system, [b.column(col)?, guess.column(col)?], tolerance, is_rough)
                        .await;
                settled(system, outcome)
            })?;
        for (col, Solution { report, x: found }) in columns.zip(solutions) {
            if let Some((found, factor)) = found {
                let (mut x, mut pass) = (x.reborrow().column(col)?, Pass::new());
                let (found, x) = (pass.read(&found)?, pass.write(&mut x)?);
                pass.assign(x, factor.convert::<T>(), found).run()?;
            }
            let badness = |of: Report| (of.stop == Stop::Monitor, !of.converged(), of.residual.is_nan(), of.residual);
            let left_out = worst.left_out.max(report.left_out);
            worst = Report { left_out, ..if col > 0 && badness(worst) >= badness(report) { worst } else { report } };
        }
        if worst.stop == Stop::Monitor {
            break;
        }
    }
    Ok(worst)
}

fn ensure_valid<T: Float>(
    solver: &Solver<'_, T>,
    a: &dyn LinearOperator<T>,
    vectors: [DenseView<'_, T>; 2],
    is_distributed: bool,
) -> Result<()> {
    let ((rows, cols), is_lsmr) = (a.shape(), solver.method == Method::Lsmr);
    ensure!(!(is_lsmr && is_distributed), Unsupported, "LSMR cannot be distributed, since it needs an adjoint");
    ensure!(!is_lsmr || solver.null_space.is_none(), Invalid, "LSMR takes no null space, and needs none");
    ensure!(is_lsmr || rows == cols, Shape, "a {rows}x{cols} matrix is not square; for least squares use LSMR");
    ensure!(solver.restart > 0 && solver.check_every > 0, Invalid, "`restart` and `check_every` must be at least 1");
    if let Some((height, width)) = solver.preconditioner.as_ref().map(|inverse| inverse.shape()) {
        let fits = (height, width) == (cols, cols);
        ensure!(fits, Shape, "the matrix is {rows}x{cols}, but the preconditioner {height}x{width}");
    }
    let diagonal = solver.preconditioner.as_ref().and_then(|inverse| inverse.as_diagonal()).map(Operand::as_dense);
    ensure_system(a, vectors, solver.tolerance)?;
    diagonal.map_or(Ok(()), |diagonal| ensure_fits(a, "the preconditioner", diagonal, cols))?;
    solver.null_space.map_or(Ok(()), |vectors| ensure_fits(a, "the null space", vectors, cols))
}

/// Refuses what no method could solve.
pub(super) fn ensure_system<T: Float>(
    a: &dyn LinearOperator<T>,
    [b, x]: [DenseView<'_, T>; 2],
    tolerance: f64,
) -> Result<()> {
    ensure!(tolerance >= 0.0 && tolerance.is_finite(), Invalid, "the tolerance must be 0 or more, not {tolerance}");
    ensure!(b.cols() == x.cols(), Shape, "b has {} columns, but x has {}", b.cols(), x.cols());
    ensure_fits(a, "b", b, a.shape().0).and_then(|()| ensure_fits(a, "x", x, a.shape().1))
}

fn ensure_fits<T: Float>(a: &dyn LinearOperator<T>, name: &str, vectors: DenseView<'_, T>, len: usize) -> Result<()> {
    let given = vectors.rows();
    ensure!(given == len, Shape, "the matrix and {name}: vectors of {len} and {given} elements do not match");
    let reached = a.exec().ensure_reaches(vectors.strided.span(), "a vector");
    reached.map_err(|cause| cause.within(format_args!("the matrix and {name}")))
}

/// Makes sure of the work space, and returns how many of the `columns` are solved at once.
fn prepare<T: Float>(
    work: &mut Vec<Work<T>>,
    needs: Needs,
    operators: Operators<'_, T>,
    columns: usize,
) -> Result<usize> {
    let exec = operators.a.exec();
    let most = match needs.method {
        _ if !operators.share_columns() => 1,
        Method::Gmres => (MOST_BASIS_VECTORS / needs.restart).clamp(1, MOST_COLUMNS),
        _ => MOST_COLUMNS,
    };
    // Batches of one size.
    let width = columns.div_ceil(columns.div_ceil(most).max(1)).max(1);
    work.retain(|work| work.needs == needs && std::ptr::addr_eq(&**work.scalars.exec(), &**exec));
    while work.len() < width {
        work.push(needs.allocate(exec)?);
    }
    Ok(width)
}
