//! `sparsile solve`

use crate::files::Files;
use crate::history::History;
use crate::input::{Input, MATRIX_HELP, MatrixName, with_types};
use crate::report::Report;
use crate::settings::{Settings, Spread};
use crate::spmv::first_few;
use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};
use sparsile::generate::Family;
use sparsile::io::{self, Reader, Symmetry};
use sparsile::solve::{self, Cause, Jacobi, LinearOperator, Solver, Stored};
use sparsile::{Csr, Error, ErrorKind, Exec, Float, Index, Packed, Result, Vector};
use std::cell::{Cell, OnceCell};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

/// About what packing costs. A solve that gets this far will likely go on long enough to gain.
const PRODUCTS_BEFORE_PACKING: usize = 30;
/// The progress bar needs no more, and a GPU need not be waited for in between.
const CHECK_EVERY: usize = 32;

#[derive(Args)]
pub struct Solve {
    #[arg(value_name = "A", help = MATRIX_HELP)]
    matrix: MatrixName,
    /// The right side: Matrix Market, .npy or plain numbers [default: all ones]
    #[arg(long, value_name = "B")]
    rhs: Option<PathBuf>,
    /// [default: cg if the matrix is declared real symmetric or Hermitian, or else bicgstab]
    #[arg(long)]
    method: Option<Method>,
    #[arg(long, default_value = "jacobi")]
    preconditioner: Preconditioner,
    /// Rows in a block of block-jacobi
    #[arg(long, value_name = "N", default_value = "4", value_parser = RangedU64ValueParser::<usize>::new().range(1..=64))]
    block_size: usize,
    /// The residual to reach, relative to B [default: 1e-8, or 1e-5 in f32]
    #[arg(long, value_name = "T", value_parser = tolerance)]
    tol: Option<f64>,
    #[arg(long, value_name = "N", default_value = "10000")]
    max_iterations: usize,
    /// Iterations after which gmres restarts
    #[arg(long, value_name = "N", default_value = "30", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    restart: usize,
    /// Draw the residual of each iteration
    #[arg(long, value_name = "OUT.svg", value_parser = svg_name)]
    history: Option<PathBuf>,
    /// Write x as a Matrix Market array; if it has not converged, the best one seen
    #[arg(short, long, value_name = "X")]
    output: Option<PathBuf>,
    #[command(flatten)]
    pub spread: Spread,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    Cg,
    Bicgstab,
    Gmres,
}

#[derive(Clone, Copy, ValueEnum)]
enum Preconditioner {
    None,
    Jacobi,
    BlockJacobi,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|value| (0.0..f64::INFINITY).contains(value)).ok_or("it must be a number, 0 or more")
}

fn svg_name(text: &str) -> Result<PathBuf, &'static str> {
    if text.to_lowercase().ends_with(".svg") { Ok(text.into()) } else { Err("the name must end in .svg") }
}

fn name_of(choice: impl ValueEnum) -> String {
    choice.to_possible_value().expect("no variant is hidden").get_name().into()
}

impl Solve {
    pub fn files(&self) -> Files {
        let files = Files::default().reads_matrix(&self.matrix).reads(&self.rhs).reads(&self.spread.assignment);
        files.writes(&self.output, io::Content::Dense).writes(&self.history, io::Content::Svg)
    }

    pub fn run(self, settings: &Settings, exec: &Exec) -> Result<Report> {
        let (input, b) = (self.matrix.open(settings)?, settings.open(&self.rhs)?);
        let is_complex = input.is_complex_with(&b);
        let method = self.method(is_hermitian(&input));
        with_types!(settings, input, is_complex, |T, I| self.solve::<T, I>(method, input.load(exec)?, b))
    }

    fn method(&self, is_hermitian: bool) -> Method {
        self.method.unwrap_or(if is_hermitian { Method::Cg } else { Method::Bicgstab })
    }

    /// What to try, in this command's options.
    fn advice(&self, cause: Cause) -> String {
        let stronger = match self.preconditioner {
            Preconditioner::None => "--preconditioner jacobi",
            Preconditioner::Jacobi => "--preconditioner block-jacobi",
            Preconditioner::BlockJacobi => "another --block-size",
        };
        match cause {
            Cause::NotHermitian => "try --method bicgstab or --method gmres".into(),
            Cause::Indefinite => "try --method gmres".into(),
            Cause::Precision => "try a larger --tol, or --precision f64 in place of f32".into(),
            Cause::ShortRestart => format!("try a larger --restart, or {stronger}"),
            Cause::Unstable => format!("try --method gmres with a large --restart, or {stronger}"),
            Cause::Slow => format!("try a larger --max-iterations, or {stronger}"),
            other => other.advice().into(),
        }
    }

    fn block_size(&self) -> Option<usize> {
        match self.preconditioner {
            Preconditioner::None => None,
            Preconditioner::Jacobi => Some(1),
            Preconditioner::BlockJacobi => Some(self.block_size),
        }
    }

    fn solve<T: Float, I: Index>(&self, method: Method, matrix: Csr<T, I>, b: Option<Reader>) -> Result<Report> {
        let (exec, rows, cols) = (matrix.exec(), matrix.rows(), matrix.cols());
        if rows != cols {
            return Err(Error::new(ErrorKind::Shape, format!("a {rows}x{cols} matrix is not square")));
        }
        let b = b.map_or_else(|| Vector::filled(exec, rows, T::ONE), |file| file.read_vector()?.to(exec))?;
        let jacobi = self.block_size().map(|size| Jacobi::with_blocks(&matrix, size)).transpose()?;

        let a = PackedLater { matrix: &matrix, products: Cell::new(0), packed: OnceCell::new() };
        let report = Report::of(&matrix).engine(&matrix);
        let (x, report) = self.iterate(method, &a, jacobi.as_ref().map(|jacobi| jacobi as _), &b, report, true)?;
        let x = x.into_vec()?;
        if let Some(path) = &self.output {
            io::write_dense(path, &x)?;
        }
        Ok(report.key("packed", a.packed.get().is_some()).line("x", first_few(&x)))
    }

    /// Solves, and adds the outcome to `report`. Only a process that `shows` draws anything.
    fn iterate<T: Float>(
        &self,
        method: Method,
        a: &dyn LinearOperator<T>,
        preconditioner: Option<&(dyn LinearOperator<T> + Sync)>,
        b: &Vector<T>,
        report: Report,
        shows: bool,
    ) -> Result<(Vector<T>, Report)> {
        let tolerance = self.tol.unwrap_or(Solver::<T>::DEFAULT_TOLERANCE);
        let mut history = History::new(tolerance, self.max_iterations, shows);
        let solver = Solver::new(match method {
            Method::Cg => solve::Method::Cg,
            Method::Bicgstab => solve::Method::BiCgStab,
            Method::Gmres => solve::Method::Gmres,
        });
        let solver = solver.tolerance(tolerance).max_iterations(self.max_iterations).restart(self.restart);
        let solver = preconditioner.into_iter().fold(solver, Solver::preconditioner).check_every(CHECK_EVERY);

        let (mut x, start) = (Vector::zeros(a.exec(), a.shape().1)?, Instant::now());
        let monitor = |progress| {
            history.push(progress);
            ControlFlow::Continue(())
        };
        let outcome = solver.monitor(monitor).solve(a, b, &mut x)?;
        let mut report = report
            .fact("method", name_of(method))
            .fact("preconditioner", name_of(self.preconditioner))
            .fact("converged", outcome.converged())
            .key("stop", outcome.stop().to_string())
            .fact("iterations", outcome.iterations())
            .line("residual", format!("{:.2e}", outcome.residual()))
            .key("residual", outcome.residual())
            .seconds("solve", start.elapsed().as_secs_f64());
        if let Some(cause) = outcome.cause() {
            let (advice, stop, steps) = (self.advice(cause), outcome.stop(), outcome.iterations());
            let message = format!(
                "not converged: {stop} after {steps} iterations, with a residual of {:.2e}",
                outcome.residual()
            );
            report = report.key("likely_cause", cause.to_string()).key("advice", advice.as_str());
            report =
                report.failing(Error::new(ErrorKind::Invalid, format!("{message}; likely cause: {cause}; {advice}")));
        }
        if let Some(Err(cause)) = self.history.as_ref().filter(|_| shows).map(|path| history.draw(path)) {
            report = report.failing(cause);
        }
        Ok((x, report))
    }
}

#[cfg(feature = "mpi")]
impl Solve {
    pub fn run_on(self, ranks: &sparsile::distributed::Ranks, settings: &Settings) -> Result<Report> {
        use crate::distributed::{describe, input_vector, kind_of, output_vector};
        let [is_complex, is_hermitian] = kind_of(ranks, &self.matrix, &self.rhs, settings)?;
        with_types!(settings, is_complex, |T| {
            let mut a = self.spread.load::<T>(ranks, &self.matrix, self.block_size().unwrap_or(1), settings)?;
            let (b, jacobi) = (
                input_vector(a.row_distribution(), &self.rhs, settings)?,
                self.block_size().map(|size| a.jacobi(size)).transpose()?,
            );
            // A matrix that is worth spreading takes many iterations, if it may.
            let packed = self.max_iterations > 2 * PRODUCTS_BEFORE_PACKING && was_packed(a.pack())?.is_some();
            let (method, jacobi) = (self.method(is_hermitian), jacobi.as_ref().map(|jacobi| jacobi as _));
            let (x, report) = self.iterate(method, &a, jacobi, &b, describe(&a), ranks.rank() == 0)?;
            Ok(report
                .key("packed", packed)
                .line("x", first_few(&output_vector(a.column_distribution(), &x, &self.output)?)))
        })
    }
}

/// Whether the matrix is declared real symmetric or Hermitian.
pub fn is_hermitian(input: &Input) -> bool {
    match input.header().map(|header| header.symmetry()) {
        Some(symmetry) => symmetry == Symmetry::Hermitian || (symmetry == Symmetry::Symmetric && !input.is_complex()),
        None => matches!(input, Input::Generated(Family::Poisson, _)),
    }
}

/// A matrix that is packed once enough products have been asked of it.
struct PackedLater<'a, T, I: Index> {
    matrix: &'a Csr<T, I>,
    products: Cell<usize>,
    packed: OnceCell<Packed<T, I>>,
}

impl<T: Float, I: Index> LinearOperator<T> for PackedLater<'_, T, I> {
    fn exec(&self) -> &Exec {
        self.matrix.exec()
    }

    fn shape(&self) -> (usize, usize) {
        (self.matrix.rows(), self.matrix.cols())
    }

    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        if self.products.replace(self.products.get() + 1) == PRODUCTS_BEFORE_PACKING
            && let Some(made) = was_packed(self.matrix.pack())?
        {
            self.packed.get_or_init(|| made);
        }
        match self.packed.get() {
            Some(packed) => packed.mul_into(x, y),
            None => self.matrix.mul_into(x, y),
        }
    }

    fn as_stored(&self) -> Option<&dyn Stored<T>> {
        Some(self.matrix)
    }
}

/// The bits are the same either way, so a lack of memory for packing need not end the solve.
fn was_packed<P>(outcome: Result<P>) -> Result<Option<P>> {
    match outcome {
        Err(cause) if cause.kind() == ErrorKind::OutOfMemory => Ok(None),
        outcome => outcome.map(Some),
    }
}
