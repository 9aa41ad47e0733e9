//! `sparsile spmv`, and the choice of strategy that `bench` shares.

use crate::files::Files;
use crate::input::{MATRIX_HELP, MatrixName, with_index, with_types};
use crate::report::Report;
use crate::settings::{Precision, Settings, Spread};
use clap::{Args, ValueEnum};
use sparsile::io::{self, Content, Field, Reader};
use sparsile::{
    Csr, Exec, Float, Index, MulOptions, Number, OperandMut, Packed, Result, Scalar, Strategy, Vector, expr, vector,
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
        let field = x.as_ref().map_or(Field::Pattern, |x| x.header().field());
        if input.is_integer_with(field) && matches!(settings.precision, Precision::F64) {
            return with_index!(input.index_width(settings), |I| self
                .multiply_integers::<I>(self.operands(input.load(exec)?, x)?));
        }
        with_types!(settings, input, is_complex, |T, I| self.multiply::<T, I>(self.operands(input.load(exec)?, x)?))
    }

    fn operands<T: Scalar, I: Index>(&self, matrix: Csr<T, I>, x: Option<Reader>) -> Result<(Csr<T, I>, Vector<T>)> {
        let matrix = if self.transpose { matrix.transpose()? } else { matrix };
        let x = match x {
            Some(file) => file.read_vector()?.to(matrix.exec())?,
            None => Vector::filled(matrix.exec(), matrix.cols(), T::ONE)?,
        };
        Ok((matrix, x))
    }

    fn multiply<T: Float, I: Index>(&self, (matrix, x): (Csr<T, I>, Vector<T>)) -> Result<Report> {
        let y = self.product(&matrix, &x)?;
        Ok(self.report(Report::of(&matrix).engine(&matrix), vector::norm(&y)?, &y.into_vec()?))
    }

    /// In `f64`, which every strategy has, unless that could round.
    fn multiply_integers<I: Index>(&self, (matrix, x): (Csr<i64, I>, Vector<i64>)) -> Result<Report> {
        let largest = |list: &Vector<i64>| {
            expr::max(list, |value| value.convert::<f64>().abs()).map(|found| found.map_or(0.0, |found| found.0))
        };
        if largest(matrix.values())? * largest(&x)? * (x.len() as f64) < 9e15 {
            return self.multiply::<f64, I>((matrix.cast()?, x.cast()?));
        }
        let y = self.product(&matrix, &x)?;
        Ok(self.report(Report::of(&matrix).engine(&matrix), vector::norm(&y.cast::<f64>()?)?, &y.into_vec()?))
    }

    /// Also writes it.
    fn product<T: Scalar, I: Index>(&self, matrix: &Csr<T, I>, x: &Vector<T>) -> Result<Vector<T>> {
        let mut y = Vector::zeros(matrix.exec(), matrix.rows())?;
        self.strategy.prepare(matrix)?.mul_into(x, &mut y)?;
        self.output.iter().try_for_each(|path| io::write_dense(path, &y)).map(|()| y)
    }

    fn report<T: Scalar>(&self, report: Report, norm: impl Into<f64> + std::fmt::Debug, y: &[T]) -> Report {
        let report = report.fact("strategy", self.strategy.name());
        report.line("norm", format!("{norm:?}")).key("norm", Into::<f64>::into(norm)).line("y", first_few(y))
    }
}

#[cfg(feature = "mpi")]
impl Spmv {
    pub fn run_on(self, ranks: &sparsile::distributed::Ranks, settings: &Settings) -> Result<Report> {
        use crate::distributed::{describe, input_vector, is_complex, output_vector};
        let is_complex = is_complex(ranks, &self.matrix, &[&self.x], settings)?;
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
