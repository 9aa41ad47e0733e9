//! `sparsile spmv`, and the choice of strategy that `bench` shares.

use crate::files::Files;
use crate::input::{MATRIX_HELP, MatrixName, with_types};
use crate::report::Report;
use crate::settings::{Settings, Spread};
use clap::{Args, ValueEnum};
use sparsile::io::{self, Content, Reader};
use sparsile::{
    Csr, Exec, Float, Index, MulOptions, Number, OperandMut, Packed, Result, Scalar, Strategy, Vector, vector,
};
use std::path::PathBuf;

#[derive(Args)]
pub struct Spmv {
    #[arg(value_name = "A", help = MATRIX_HELP)]
    matrix: MatrixName,
    /// The vector: Matrix Market, .npy or plain numbers [default: all ones]
    #[arg(long, value_name = "X")]
    x: Option<PathBuf>,
    /// Multiply by the transpose, with no conjugation
    #[arg(long)]
    transpose: bool,
    /// How the work is shared out; all but vendor give the same bits
    #[arg(long, value_name = "S", default_value = "automatic")]
    strategy: Method,
    /// Write y as a Matrix Market array
    #[arg(short, long, value_name = "Y")]
    output: Option<PathBuf>,
    #[command(flatten)]
    pub spread: Spread,
}

impl Spmv {
    pub fn files(&self) -> Files {
        Files::default()
            .reads_matrix(&self.matrix)
            .reads(&self.x)
            .reads(&self.spread.assignment)
            .writes(&self.output, Content::Dense)
    }

    pub fn run(self, settings: &Settings, exec: &Exec) -> Result<Report> {
        let input = self.matrix.open(settings)?;
        let x = settings.open(&self.x)?;
        let is_complex = input.is_complex_with(&x);
        with_types!(settings, input, is_complex, |T, I| self.multiply::<T, I>(input.load(exec)?, x))
    }

    fn multiply<T: Float, I: Index>(&self, mut matrix: Csr<T, I>, x: Option<Reader>) -> Result<Report> {
        if self.transpose {
            matrix = matrix.transpose()?;
        }
        let exec = matrix.exec();
        let x = match x {
            Some(file) => file.read_vector()?.to(exec)?,
            None => Vector::filled(exec, matrix.cols(), T::ONE)?,
        };
        let mut y = Vector::zeros(exec, matrix.rows())?;
        self.strategy.prepare(&matrix)?.mul_into(&x, &mut y)?;
        let (norm, y) = (vector::norm(&y)?, y.into_vec()?);
        if let Some(path) = &self.output {
            io::write_dense(path, &y)?;
        }
        Ok(self.report(Report::of(&matrix).engine(&matrix), norm, &y))
    }

    fn report<T: Float>(&self, report: Report, norm: T::Real, y: &[T]) -> Report {
        let report = report.fact("strategy", self.strategy.name());
        report.line("norm", format!("{norm:?}")).key("norm", Into::<f64>::into(norm)).line("y", first_few(y))
    }
}

#[cfg(feature = "mpi")]
impl Spmv {
    pub fn run_on(self, ranks: &sparsile::distributed::Ranks, settings: &Settings) -> Result<Report> {
        use crate::distributed::{describe, input_vector, kind_of, output_vector};
        let [is_complex, _] = kind_of(ranks, &self.matrix, &self.x, settings)?;
        with_types!(settings, is_complex, |T| {
            let mut matrix = self.spread.load::<T>(ranks, &self.matrix, 1, settings)?;
            if self.transpose {
                matrix = matrix.transpose()?;
            }
            match self.strategy {
                Method::Packed => matrix.pack()?,
                other => matrix.set_strategy(other.name().parse()?),
            }
            let (x, mut y) = (
                input_vector::<T>(matrix.column_distribution(), &self.x, settings)?,
                matrix.row_distribution().filled(T::default())?,
            );
            matrix.mul_into(&x, &mut y)?;
            Ok(self.report(
                describe(&matrix),
                matrix.row_distribution().norm(&y)?,
                &output_vector(matrix.row_distribution(), &y, &self.output)?,
            ))
        })
    }
}

/// The elements of a vector that a report shows.
pub const SHOWN: usize = 5;

pub fn first_few<T: Scalar>(values: &[T]) -> String {
    let show = |value: &T| match value.to_number() {
        Number::Complex(re, im) => format!("{re:.5e}{im:+.5e}i"),
        _ => format!("{value:?}"),
    };
    let more = (values.len() > SHOWN).then(|| "...".into());
    format!("[{}]", Vec::from_iter(values.iter().take(SHOWN).map(show).chain(more)).join(", "))
}

/// A [`Strategy`], or packing.
#[derive(Clone, Copy, ValueEnum)]
pub enum Method {
    Automatic,
    Classical,
    LoadBalance,
    MergePath,
    Packed,
    Vendor,
}

impl Method {
    pub fn name(self) -> String {
        self.to_possible_value().expect("no variant is hidden").get_name().into()
    }

    pub fn prepare<T: Scalar, I: Index>(self, matrix: &Csr<T, I>) -> Result<Prepared<'_, T, I>> {
        Ok(match self {
            Self::Packed => Prepared::Packed(matrix.pack()?),
            _ => Prepared::InPlace(matrix, self.name().parse()?),
        })
    }
}

/// A matrix that is ready for products.
pub enum Prepared<'a, T, I: Index> {
    InPlace(&'a Csr<T, I>, Strategy),
    Packed(Packed<T, I>),
}

impl<T: Scalar, I: Index> Prepared<'_, T, I> {
    pub fn mul_into<X: OperandMut<Element = T>>(&self, x: &X, y: &mut X) -> Result<()> {
        match self {
            Self::InPlace(matrix, strategy) => matrix.mul_with(x, y, &MulOptions::new().strategy(*strategy)),
            Self::Packed(packed) => packed.mul_into(x, y),
        }
    }
}
