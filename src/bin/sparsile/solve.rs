//! `sparsile solve`

use crate::files::Files;
use crate::history::History;
use crate::input::{MATRIX_HELP, MatrixName, with_types};
use crate::report::Report;
use crate::settings::{Settings, Spread};
use crate::spmv::{SHOWN, first_few};
use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};
use sparsile::io::{self, Reader};
use sparsile::solve::{self, Assembled, Auto, Cause, Solver};
use sparsile::{Csr, Dense, Error, ErrorKind, Exec, Float, Index, Result, Vector};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

#[derive(Args)]
pub struct Solve {
    #[arg(value_name = "A", help = MATRIX_HELP)]
    matrix: MatrixName,
    /// The right side, with one column or several: Matrix Market, .npy or plain numbers [default: all ones]
    #[arg(long, value_name = "B")]
    rhs: Option<PathBuf>,
    /// The first x [default: zeros]
    #[arg(long, value_name = "FILE")]
    guess: Option<PathBuf>,
    /// If A is not square, lsmr and direct solve least squares
    #[arg(long, default_value = "auto")]
    method: Method,
    #[arg(long, default_value = "auto")]
    preconditioner: Preconditioner,
    /// For multigrid: an array with a vector in each column that A takes to almost zero
    #[arg(long, value_name = "FILE")]
    near_null: Option<PathBuf>,
    /// The unknowns at each node, for multigrid and block-jacobi [default: 1; for block-jacobi 4]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=64))]
    block_size: Option<usize>,
    /// The residual to reach, relative to B [default: 1e-8, or 1e-5 in f32, unless the rounding of x leaves more]
    #[arg(long, value_name = "T", value_parser = tolerance)]
    tol: Option<f64>,
    /// The most iterations in all [default: 10000 for each attempt]
    #[arg(long, value_name = "N")]
    max_iterations: Option<usize>,
    /// Iterations after which gmres restarts
    #[arg(long, value_name = "N", default_value = "30", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    restart: usize,
    /// Draw the residual of each iteration
    #[arg(long, value_name = "OUT.svg", value_parser = svg_name)]
    history: Option<PathBuf>,
    /// Write x as a Matrix Market array; if it is no solution, the best one seen
    #[arg(short, long, value_name = "X")]
    output: Option<PathBuf>,
    #[command(flatten)]
    pub spread: Spread,
}

/// An option's values: those of the library's enum of that name, and some more.
macro_rules! choices {
    ($name:ident { $($own:ident),* ; $($value:ident = $known:ident),* }) => {
        #[derive(Clone, Copy, PartialEq, ValueEnum)]
        enum $name {
            $($own,)*
            $($value,)*
        }

        impl $name {
            fn known(self) -> Option<solve::$name> {
                match self {
                    $(Self::$value => Some(solve::$name::$known),)*
                    _ => None,
                }
            }

            /// The value for `known`, or else the last of our own.
            fn name(known: Option<solve::$name>) -> String {
                let value = Self::value_variants().iter().rfind(|value| value.known() == known);
                value.and_then(Self::to_possible_value).map_or_else(String::new, |value| value.get_name().into())
            }
        }
    };
}

choices!(Method { Auto, Direct; Cg = Cg, Bicgstab = BiCgStab, Gmres = Gmres, Minres = Minres, Lsmr = Lsmr });
choices!(Preconditioner {
    Auto; None = None, Jacobi = Jacobi, BlockJacobi = BlockJacobi, GaussSeidel = GaussSeidel, Ic0 = Ic0, Ilu0 = Ilu0,
    Ilut = Ilut, Multigrid = Multigrid
});

pub fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|value| (0.0..f64::INFINITY).contains(value)).ok_or("it must be a number, 0 or more")
}

pub fn svg_name(text: &str) -> Result<PathBuf, &'static str> {
    if text.to_lowercase().ends_with(".svg") { Ok(text.into()) } else { Err("the name must end in .svg") }
}

impl Solve {
    /// The files of the right side, the guess and the near-null vectors.
    fn arrays(&self) -> [&Option<PathBuf>; 3] {
        [&self.rhs, &self.guess, &self.near_null]
    }

    pub fn files(&self) -> Files {
        let files = Files::default().reads_matrix(&self.matrix).reads(self.arrays().into_iter().flatten());
        let files = files.reads(&self.spread.assignment);
        files.writes(&self.output, io::Content::Dense).writes(&self.history, io::Content::Svg)
    }

    pub fn run(self, settings: &Settings, exec: &Exec) -> Result<Report> {
        let (input, [b, guess, modes]) = (self.matrix.open(settings)?, self.arrays().map(|path| settings.open(path)));
        let arrays = [b?, guess?, modes?];
        let is_complex = arrays.iter().any(|file| input.is_complex_with(file));
        with_types!(settings, input, is_complex, |T, I| self.solve::<T, I>(&input.load(exec)?, arrays))
    }

    fn solve<T: Float, I: Index>(&self, matrix: &Csr<T, I>, [b, guess, modes]: [Option<Reader>; 3]) -> Result<Report> {
        let (exec, rows, cols) = (matrix.exec(), matrix.rows(), matrix.cols());
        let read = |file: Option<Reader>, len: usize| {
            // A vector may be written as a row.
            let upright = |array: Dense<T>| if array.rows() == 1 && len != 1 { array.into_transpose() } else { array };
            file.map(|file| upright(file.read_dense()?).to(exec)).transpose()
        };
        let modes = read(modes, cols)?.map_or_else(|| self.known_modes(0..cols, exec), |modes| Ok(Some(modes)))?;
        let arrays = [read(b, rows)?, read(guess, cols)?, modes];
        let report = Report::of(matrix).engine(matrix);
        let (x, report) = self.attempt(matrix, (exec, rows, cols), arrays, report, true)?;
        let x = x.to(&Exec::default())?;
        if let Some(path) = &self.output {
            io::write_dense(path, &x)?;
        }
        Ok(report.line("x", first_few(&x.view().block(0..cols.min(SHOWN + 1), 0..x.cols().min(1))?.to_vec()?)))
    }

    /// These rows of the near-null vectors that come with a generated matrix.
    fn known_modes<T: Float>(&self, rows: impl IntoIterator<Item = usize>, exec: &Exec) -> Result<Option<Dense<T>>> {
        let MatrixName::Generated(family, scale) = self.matrix else { return Ok(None) };
        family.near_null(scale, rows)?.map(|modes| modes.to(exec)).transpose()
    }

    /// Solves, and adds the outcome to `report`. Only a process that `shows` draws anything.
    fn attempt<T: Float>(
        &self,
        a: &dyn Assembled<T>,
        (exec, rows, cols): (&Exec, usize, usize),
        [b, guess, modes]: [Option<Dense<T>>; 3],
        report: Report,
        shows: bool,
    ) -> Result<(Dense<T>, Report)> {
        let b = b.map_or_else(|| Dense::from_rows(rows, 1, Vector::filled(exec, rows, T::ONE)?), Ok)?;
        let mut x = guess.map_or_else(|| Dense::zeros(exec, cols, b.cols()), Ok)?;
        let tolerance = self.tol.unwrap_or(Solver::<T>::DEFAULT_TOLERANCE);
        let mut history = History::new(tolerance, self.max_iterations.unwrap_or(10_000), shows);
        let auto = if self.method == Method::Direct { Auto::new().direct() } else { Auto::new().restart(self.restart) };
        let auto = self.method.known().into_iter().fold(auto, Auto::method);
        let auto = self.preconditioner.known().into_iter().fold(auto, Auto::preconditioner);
        let auto = self.tol.into_iter().fold(auto, Auto::tolerance);
        let auto = self.max_iterations.into_iter().fold(auto, Auto::max_iterations);
        let auto = modes.iter().fold(self.block_size.into_iter().fold(auto, Auto::block_size), Auto::near_null);
        let monitor = |progress: solve::Progress| {
            if progress.column() == 0 {
                history.push(progress);
            }
            ControlFlow::Continue(())
        };

        let start = Instant::now();
        let outcome = auto.monitor(monitor).solve(a, &b, &mut x)?;
        let (end, setup) = (outcome.report(), outcome.setup_time());
        let stop = match outcome.solved() && !end.converged() {
            true => "x is exact but for its own rounding, which leaves this residual".into(),
            false => end.stop().to_string(),
        };
        let mut report = report
            .fact("method", Method::name(outcome.method()))
            .fact("preconditioner", Preconditioner::name(Some(outcome.preconditioner())))
            .fact("reason", outcome.reason())
            .fact("solved", outcome.solved())
            .key("converged", end.converged())
            .fact("stop", stop)
            .fact("iterations", end.iterations())
            .line("residual", format!("{:.2e}", end.residual()))
            .key("residual", end.residual())
            .seconds("setup", setup.as_secs_f64())
            .seconds("solve", start.elapsed().saturating_sub(setup).as_secs_f64());
        if let (Some(failure), Some(cause)) = (outcome.failure(), end.cause()) {
            let (advice, stop, steps, residual) = (self.advice(cause), end.stop(), end.iterations(), end.residual());
            let why = if failure.kind() == ErrorKind::Singular {
                failure.to_string()
            } else {
                format!("likely cause: {cause}")
            };
            let message = format!("not converged: {stop} after {steps} iterations, with a residual of {residual:.2e}");
            report = report.key("likely_cause", cause.to_string()).key("advice", advice.as_str());
            report = report.failing(Error::new(failure.kind(), format!("{message}; {why}; {advice}")));
        } else if let Some(failure) = outcome.failure() {
            report = report.failing(failure.clone());
        }
        if let Some(Err(cause)) = self.history.as_ref().filter(|_| shows).map(|path| history.draw(path)) {
            report = report.failing(cause);
        }
        Ok((x, report))
    }

    /// What to try, in this command's options.
    fn advice(&self, cause: Cause) -> String {
        let stronger = match (self.method, self.preconditioner) {
            (Method::Auto, Preconditioner::Auto) if !self.spread.distributed => "--method direct",
            (Method::Auto, Preconditioner::Auto) => "--method direct without --distributed",
            _ => "neither --method nor --preconditioner",
        };
        match cause {
            Cause::NotHermitian => "try --method bicgstab or --method gmres".into(),
            Cause::Indefinite => "try --method minres or --method gmres".into(),
            Cause::Precision => "try a larger --tol, or --precision f64 in place of f32".into(),
            Cause::ShortRestart => format!("try a larger --restart, or {stronger}"),
            Cause::Unstable => format!("try --method gmres with a large --restart, or {stronger}"),
            Cause::Slow => format!("try a larger --max-iterations, or {stronger}"),
            other => other.advice().into(),
        }
    }
}

#[cfg(feature = "mpi")]
impl Solve {
    pub fn run_on(self, ranks: &sparsile::distributed::Ranks, settings: &Settings) -> Result<Report> {
        use crate::distributed::{describe, is_complex};
        use Preconditioner::*;
        with_types!(settings, is_complex(ranks, &self.matrix, &self.arrays(), settings)?, |T| {
            // No block may lie across two ranks.
            let block = match self.preconditioner {
                BlockJacobi => self.block_size.unwrap_or(4),
                Auto | Multigrid if self.near_null.is_some() => self.block_size.unwrap_or(6),
                Auto | Multigrid => self.block_size.unwrap_or(match self.matrix {
                    MatrixName::Generated(family, _) => family.block_size(),
                    MatrixName::File(_) => 1,
                }),
                _ => 1,
            };
            let a = self.spread.load::<T>(ranks, &self.matrix, block, settings)?;
            let (rows, cols, options) = (a.row_distribution(), a.column_distribution(), settings.read_options());
            let read = |path: &Option<PathBuf>, of: &sparsile::distributed::Distribution| {
                path.as_ref().map(|path| of.read_dense_with(path, &options)).transpose()
            };
            let known = || ranks.agree(self.known_modes(cols.ids(), ranks.exec()));
            let modes = read(&self.near_null, cols)?.map_or_else(known, |modes| Ok(Some(modes)))?;
            let arrays = [read(&self.rhs, rows)?, read(&self.guess, cols)?, modes];
            let shape = (ranks.exec(), rows.range().len(), cols.range().len());
            let (x, report) = self.attempt(&a, shape, arrays, describe(&a), ranks.rank() == 0)?;
            if let Some(path) = &self.output {
                cols.write(path, &x)?;
            }
            let first = x.view().column(0).ok().map(|first| cols.fetch(&first, 0..cols.total().min(SHOWN + 1)));
            Ok(report.line("x", first_few(&first.transpose()?.unwrap_or_default())))
        })
    }
}
