//! The matrices that triangular solves are measured on, and whole solves with them.

use super::{Args, Cell, Input, Set, Table, once};
use sparsile::generate::{Family, random_values, with_random_values};
use sparsile::solve::{Incomplete, Jacobi, Method, Solver};
use sparsile::{Csr, Dense, Exec, Pattern, Result, Triplets, Vector, expr};

#[derive(clap::Parser)]
pub struct Options {
    #[command(flatten)]
    pub args: Args,
    /// Times whole solves instead
    #[arg(long)]
    pub solves: bool,
}

/// The families, or the square real files of 20,000 entries or more. Enlarged, those are repeated along the diagonal.
/// The extremes have one row in each level.
pub fn inputs(args: &Args, set: Set, scale: f64, entries: f64) -> Result<Box<dyn Iterator<Item = Result<Input>> + '_>> {
    if set == Set::Families {
        return Ok(args.inputs(set, scale));
    } else if set == Set::Extremes {
        let band = |(name, size, reach): (&str, usize, usize)| {
            let mut entries = Triplets::new(size, size)?;
            let row =
                |row: usize| (row.saturating_sub(reach)..size.min(row + reach + 1)).map(move |col| (row, col, 1.0));
            entries.extend((0..size).flat_map(row))?;
            Ok(Input::generated(name, entries.to_csr()?.pattern().clone()))
        };
        return Ok(Box::new([("chain", 20_000, 1), ("dense", 1500, 1500)].into_iter().map(band)));
    }
    let files = super::inputs::files(&["matrices", "systems"])?;
    let read = move |(name, path): (String, std::path::PathBuf)| {
        let pattern: Pattern = sparsile::io::read_pattern(path)?;
        let is_complex = ["mhd1280b", "young1c", "young3c"].contains(&&*name);
        if is_complex || pattern.nnz() < 20_000 || pattern.rows() != pattern.cols() {
            return Ok(None);
        }
        let copies = if set == Set::Files { 1.0 } else { entries * args.scale.unwrap_or(1.0) / pattern.nnz() as f64 };
        let (one, copies) =
            (with_random_values::<f64, _>(&pattern)?, Csr::identity(pattern.exec(), copies.ceil() as usize)?);
        Ok(Some(Input::generated(name, copies.kron(&one)?.pattern().clone())))
    };
    let files = files.into_iter().filter(|(name, _)| args.wants(name));
    Ok(Box::new(files.filter_map(move |file| read(file).transpose())))
}

/// The pattern with ones on the diagonal. The other entries are negative, so that no sum cancels, and add up to less.
pub fn dominant(input: &Input, exec: &Exec) -> Result<Csr<f64>> {
    let a = input.matrix::<f64>()?.to(exec)?.plus_identity(1.0, 1.0)?;
    let sums = expr::row_sums(&a, |value| value)?;
    let inputs = (&a, expr::by_row(&sums), expr::row(), expr::column());
    expr::map(inputs, |(value, sum, row, col)| row.eq(col).select(1.0, -value / sum))
}

/// Prints whole solves of Poisson's equation with each preconditioner, and what eight columns gain together.
pub fn whole_solves(args: &Args, exec: &Exec, scale: f64) -> Result<()> {
    let a = Family::Poisson.matrix::<f64, i32>(args.scale.unwrap_or(scale))?.to(exec)?;
    let random = |len| Vector::from(random_values::<f64>(len, 1)?).to(exec);
    let mut table = Table::new(format!("CG on {} unknowns, on {exec}", a.rows()), ["iterations", "set-up", "solve"]);
    let (b, ssor, ic0) = (random(a.rows())?, Incomplete::ssor, Incomplete::ic0());
    for (name, options) in [
        ("Jacobi", None),
        ("SSOR, 1", Some(ssor(1.0))),
        ("SSOR, 1.8", Some(ssor(1.8))),
        ("IC(0)", Some(ic0)),
        ("IC(0), coloured", Some(ic0.coloured(true))),
    ] {
        let set_up = || match options {
            Some(options) => Ok(Solver::new(Method::Cg).preconditioner(options.factor(&a)?)),
            None => Ok(Solver::new(Method::Cg).preconditioner(Jacobi::new(&a)?)),
        };
        let solve = |mut solver: Solver<'_, f64>| {
            solver.solve(&super::poisson::in_place(&a), &b, &mut Vector::zeros(exec, a.rows())?)
        };
        let _ = solve(set_up()?.tolerance(0.1))?;
        let (solver, setting_up) = once(exec, set_up)?;
        let (report, solving) = once(exec, || solve(solver))?;
        assert!(report.converged(), "{name}: {report}");
        table.row(name, [Cell::Count(report.iterations()), Cell::Time(setting_up), Cell::Time(solving)]);
    }
    args.show(&table)?;

    let mut table =
        Table::new(format!("Eight columns together over one by one, on {exec}"), ["BiCGStab", "with ILU(0)"]);
    for family in [Family::Stencil7, Family::Stencil27, Family::Elasticity] {
        let a = dominant(&Input::generated(family, family.pattern(args.scale.unwrap_or(scale))?), exec)?;
        let (b, factors) = (Dense::from_columns(a.rows(), 8, random(8 * a.rows())?)?, Incomplete::ilu0().factor(&a)?);
        let gain = |solver: Solver<'_, f64>| {
            let mut solver = solver.tolerance(0.0).max_iterations(10);
            let mut time = |cols: usize| {
                let mut x = Dense::from_columns(a.rows(), cols, Vector::zeros(exec, a.rows() * cols)?)?;
                once(exec, || solver.solve(&a, &b.view().block(0..a.rows(), 0..cols)?, &mut x)).map(|(_, time)| time)
            };
            Ok::<_, sparsile::Error>(Cell::speedup(time(1)?.min(time(1)?) * 8, time(8)?.min(time(8)?)))
        };
        let new = || Solver::new(Method::BiCgStab);
        table.row(&family.to_string(), [gain(new())?, gain(new().preconditioner(&factors))?]);
    }
    args.show(&table)
}
