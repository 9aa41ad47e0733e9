//! `sparsile eigen` and `sparsile svd`

use crate::files::Files;
use crate::history::History;
use crate::input::{MATRIX_HELP, MatrixName, with_types};
use crate::report::Report;
use crate::settings::Settings;
use crate::solve::{svg_name, tolerance};
use clap::builder::RangedU64ValueParser;
use clap::{ArgGroup, Args, ValueEnum};
use sparsile::eigen;
use sparsile::io::{self, Reader};
use sparsile::solve::{Progress, Solver};
use sparsile::{Csr, Dense, Error, ErrorKind, Exec, Float, Index, Result};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

/// What both commands take.
#[derive(Args)]
struct Search {
    #[arg(value_name = "A", help = MATRIX_HELP)]
    matrix: MatrixName,
    /// How many values to find
    #[arg(long, value_name = "K", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    count: usize,
    /// The residual to reach, relative to the value [default: 1e-8, or 1e-5 in f32, unless rounding leaves more]
    #[arg(long, value_name = "T", value_parser = tolerance)]
    tol: Option<f64>,
    /// The most steps with a block of vectors
    #[arg(long, value_name = "N", default_value = "10000")]
    max_iterations: usize,
    /// Draw the greatest residual of each iteration
    #[arg(long, value_name = "OUT.svg", value_parser = svg_name)]
    history: Option<PathBuf>,
}

#[derive(Args)]
#[command(group = ArgGroup::new("wanted").required(true).args(["which", "near"]))]
pub struct Eigen {
    #[command(flatten)]
    search: Search,
    /// The end of the spectrum, by sign and not by magnitude
    #[arg(long)]
    which: Option<Which>,
    /// Find the values nearest to this
    #[arg(long, value_name = "SIGMA", allow_hyphen_values = true)]
    near: Option<f64>,
    /// Solve A x = value B x, for a positive definite B
    #[arg(long, value_name = "B")]
    mass: Option<MatrixName>,
    #[arg(long, default_value = "auto")]
    method: Method,
    /// An array with a vector to start from in each column
    #[arg(long, value_name = "FILE")]
    guess: Option<PathBuf>,
    /// An array with a vector to stay orthogonal to in each column
    #[arg(long, value_name = "FILE")]
    orthogonal_to: Option<PathBuf>,
    /// For multigrid: an array with a vector in each column that A takes to almost zero
    #[arg(long, value_name = "FILE")]
    near_null: Option<PathBuf>,
    /// Write the vectors as the columns of an array
    #[arg(short, long, value_name = "VECTORS")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Which {
    Smallest,
    Largest,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    Auto,
    Lanczos,
    Lobpcg,
    ShiftInvert,
}

#[derive(Args)]
pub struct Svd {
    #[command(flatten)]
    search: Search,
    /// Take from each column its mean first, for principal components
    #[arg(long, alias = "center")]
    centre: bool,
    /// Write the left vectors as the columns of an array
    #[arg(long, value_name = "U")]
    left: Option<PathBuf>,
    /// Write the right vectors as the columns of an array
    #[arg(long, visible_alias = "output", short = 'o', value_name = "V")]
    right: Option<PathBuf>,
}

fn follow(history: &mut History) -> impl FnMut(Progress) -> ControlFlow<()> + Send + '_ {
    |progress| {
        history.push(progress);
        ControlFlow::Continue(())
    }
}

fn write<T: Float>(path: &Option<PathBuf>, vectors: &Dense<T>) -> Result<()> {
    path.iter().try_for_each(|path| io::write_dense(path, &vectors.to(&Exec::default())?))
}

impl Search {
    fn files(&self) -> Files {
        Files::default().reads_matrix(&self.matrix).writes(&self.history, io::Content::Svg)
    }

    fn start<T: Float>(&self) -> (f64, History, Instant) {
        let tolerance = self.tol.unwrap_or(Solver::<T>::DEFAULT_TOLERANCE);
        (tolerance, History::new(tolerance, self.max_iterations, true), Instant::now())
    }

    /// Adds a line for each value, and fails unless all have converged.
    fn finish<R: Copy + Into<f64>>(
        &self,
        mut report: Report,
        (values, residuals, converged): (&[R], &[f64], &[bool]),
        history: &History,
    ) -> Report {
        let (values, done) = (
            Vec::<f64>::from_iter(values.iter().map(|&value| value.into())),
            converged.iter().filter(|&&is| is).count(),
        );
        report = report.fact("converged", done == values.len());
        for (at, (value, residual)) in values.iter().zip(residuals).enumerate() {
            let (digits, warning) =
                (if size_of::<R>() == 4 { 6 } else { 12 }, if converged[at] { "" } else { ", not converged" });
            report = report
                .line(format!("value {}", at + 1), format!("{value:.digits$e}, residual {residual:.1e}{warning}"));
        }
        report = report.key("values", values).key("residuals", residuals).key("each_converged", converged);
        if done < self.count {
            let advice = "try a larger --max-iterations or --tol";
            let message = format!("not converged: only {done} of {} values are; {advice}", self.count);
            report = report.failing(Error::new(ErrorKind::NotConverged, message));
        }
        match self.history.as_ref().map(|path| history.draw(path)) {
            Some(Err(cause)) => report.failing(cause),
            _ => report,
        }
    }
}

impl Eigen {
    fn arrays(&self) -> [&Option<PathBuf>; 3] {
        [&self.guess, &self.orthogonal_to, &self.near_null]
    }

    pub fn files(&self) -> Files {
        let files = self.mass.iter().fold(self.search.files(), Files::reads_matrix);
        files.reads(self.arrays().into_iter().flatten()).writes(&self.output, io::Content::Dense)
    }

    pub fn run(self, settings: &Settings, exec: &Exec) -> Result<Report> {
        let (input, mass) = (self.search.matrix.open(settings)?, self.mass.as_ref().map(|mass| mass.open(settings)));
        let (mass, [guess, constraints, modes]) = (mass.transpose()?, self.arrays().map(|path| settings.open(path)));
        let arrays = [guess?, constraints?, modes?];
        let is_complex =
            arrays.iter().any(|file| input.is_complex_with(file)) || mass.iter().any(|mass| mass.is_complex());
        with_types!(settings, input, is_complex, |T, I| {
            self.solve::<T, I>(&input.load(exec)?, mass.map(|mass| mass.load(exec)).transpose()?, arrays)
        })
    }

    fn solve<T: Float, I: Index>(
        &self,
        a: &Csr<T, I>,
        mass: Option<Csr<T, I>>,
        arrays: [Option<Reader>; 3],
    ) -> Result<Report> {
        let [guess, constraints, modes] =
            arrays.map(|file| file.map(|file| file.read_dense::<T>()?.to(a.exec())).transpose());
        let (guess, constraints, modes, count) = (guess?, constraints?, modes?, self.search.count);
        let modes = match (modes, &self.search.matrix) {
            (None, &MatrixName::Generated(family, scale)) => {
                family.near_null(scale, 0..a.rows())?.map(|modes| modes.to(a.exec())).transpose()?
            }
            (modes, _) => modes,
        };
        let search = match (self.near, self.which) {
            (Some(shift), _) => eigen::Eigen::nearest(count, shift),
            (_, Some(Which::Largest)) => eigen::Eigen::largest(count),
            _ => eigen::Eigen::smallest(count),
        };
        let search = match self.method {
            Method::Auto => search,
            Method::Lanczos => search.method(eigen::Method::Lanczos),
            Method::Lobpcg => search.method(eigen::Method::Lobpcg),
            Method::ShiftInvert => search.method(eigen::Method::ShiftInvert),
        };
        let search = guess.iter().fold(mass.iter().fold(search, eigen::Eigen::mass), eigen::Eigen::guess);
        let search = constraints.iter().fold(search, eigen::Eigen::orthogonal_to);
        let search = modes.iter().fold(search, eigen::Eigen::near_null);
        let (tolerance, mut history, start) = self.search.start::<T>();
        let search = search.tolerance(tolerance).max_iterations(self.search.max_iterations).allow_unconverged(true);
        let found = search.monitor(follow(&mut history)).solve(a)?;
        let report = Report::of(a).engine(a).fact("method", found.method().to_string());
        let report = report.fact("iterations", found.iterations()).seconds("solve", start.elapsed().as_secs_f64());
        write(&self.output, found.vectors())?;
        Ok(self.search.finish(report, (found.values(), found.residuals(), found.each_converged()), &history))
    }
}

impl Svd {
    pub fn files(&self) -> Files {
        self.search.files().writes(&self.left, io::Content::Dense).writes(&self.right, io::Content::Dense)
    }

    pub fn run(self, settings: &Settings, exec: &Exec) -> Result<Report> {
        let input = self.search.matrix.open(settings)?;
        with_types!(settings, input, input.is_complex(), |T, I| self.solve::<T, I>(&input.load(exec)?))
    }

    fn solve<T: Float, I: Index>(&self, a: &Csr<T, I>) -> Result<Report> {
        let (tolerance, mut history, start) = self.search.start::<T>();
        let search = eigen::Svd::largest(self.search.count).tolerance(tolerance).allow_unconverged(true);
        let search = search.centred(self.centre);
        let found = search.max_iterations(self.search.max_iterations).monitor(follow(&mut history)).solve(a)?;
        let report = Report::of(a).engine(a).fact("iterations", found.iterations());
        let report = report.seconds("solve", start.elapsed().as_secs_f64());
        write(&self.left, found.left()).and_then(|()| write(&self.right, found.right()))?;
        Ok(self.search.finish(report, (found.values(), found.residuals(), found.each_converged()), &history))
    }
}
