//! The automatic solve beside the best explicit choice, for a right side of ones.

use crate::median;
use crate::support::{Cell, Table};
use sparsile::solve::{Auto, Method, Outcome, Preconditioner};
use sparsile::{Csr, Float, Result};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

type Choice = (Option<Method>, Preconditioner);

pub fn table() -> Table {
    let headers = ["automatic", "its choice", "the best", "that choice", "automatic over best"];
    Table::new(format!("Automatic solves on {} threads", rayon::current_num_threads()), headers)
}

fn solve<T: Float>(a: &Csr<T>, choice: Option<Choice>, limit: Duration) -> Result<Outcome> {
    let (auto, start) = (Auto::new(), Instant::now());
    let mut auto = match choice {
        None => auto,
        Some((None, _)) => auto.direct(),
        Some((Some(method), kind)) => auto.method(method).preconditioner(kind),
    }
    .monitor(move |_| if start.elapsed() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) });
    auto.solve(a, &vec![T::ONE; a.rows()], &mut vec![T::ZERO; a.cols()])
}

pub fn row<T: Float>(a: &Csr<T>) -> Result<Vec<Cell>> {
    use {Method::*, Preconditioner::*};
    let outcome = solve(a, Option::None, Duration::MAX)?;
    eprintln!("{outcome}");
    let time = |choice| median(|| solve(a, choice, Duration::MAX).map(drop));
    let (automatic, chosen) = (time(Option::None)?, (outcome.method(), outcome.preconditioner()));
    let iterative = [Jacobi, Multigrid, Ic0, Ilu0, GaussSeidel, None, BlockJacobi, Ilut]
        .into_iter()
        .flat_map(|kind| [Cg, BiCgStab, Gmres, Minres, Lsmr].map(|method| (Some(method), kind)))
        .filter(|&(method, kind)| method != Some(Lsmr) || kind == None);
    let (mut best, mut too_slow) = ((automatic, chosen), Vec::new());
    for choice in iterative.chain([(Option::None, None)]) {
        if too_slow.contains(&choice.1) && choice.0.is_some() {
            continue;
        }
        let start = Instant::now();
        let Ok(outcome) = solve(a, Some(choice), best.0) else { continue };
        too_slow.extend((outcome.setup_time() > best.0).then_some(choice.1));
        if outcome.solved() && start.elapsed() < best.0 * 3 / 2 {
            best = std::cmp::min_by_key(best, (time(Some(choice))?, choice), |timed| timed.0);
        }
    }
    let name =
        |(method, kind): Choice| Cell::Text(method.map_or("direct".into(), |method| format!("{method:?}, {kind:?}")));
    Ok(vec![Cell::Time(automatic), name(chosen), Cell::Time(best.0), name(best.1), Cell::speedup(automatic, best.0)])
}
