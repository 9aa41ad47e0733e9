//! `sparsile multiply`

use crate::files::Files;
use crate::input::{Input, MATRIX_HELP, MatrixName, with_scalars};
use crate::report::Report;
use crate::settings::{IndexWidth, Settings};
use clap::Args;
use sparsile::{Csr, ErrorKind, Exec, Index, Result, Scalar, SpgemmAlgorithm, SpgemmOptions, io};
use std::path::PathBuf;

pub const ALGORITHM_HELP: &str = "How a sparse product collects a row: automatic, heap, hash or dense";

#[derive(Args)]
pub struct Multiply {
    #[arg(value_name = "A", help = MATRIX_HELP)]
    left: MatrixName,
    /// The right factor, in any of the same forms
    #[arg(value_name = "B")]
    right: MatrixName,
    /// Multiply by the transpose of B, with no conjugation
    #[arg(long)]
    transpose_b: bool,
    #[arg(long, value_name = "NAME", default_value_t, help = ALGORITHM_HELP)]
    algorithm: SpgemmAlgorithm,
    /// Where to write C
    #[arg(short, long, value_name = "C")]
    output: PathBuf,
}

impl Multiply {
    pub fn files(&self) -> Files {
        Files::default().reads_matrix(&self.left).reads_matrix(&self.right).writes([&self.output], io::Content::Sparse)
    }

    pub fn run(self, settings: &Settings, exec: &Exec) -> Result<Report> {
        let (left, right) = (self.left.open(settings)?, self.right.open(settings)?);
        let wider = if matches!(right.index_width(settings), IndexWidth::Wide) { &right } else { &left };
        let (is_integer, is_complex) = (left.is_integer_with(right.field()), left.is_complex() || right.is_complex());
        with_scalars!(settings, wider, is_integer, is_complex, |T, I| {
            self.multiply::<T, I>([left, right], settings, exec)
        })
    }

    fn multiply<T: Scalar, I: Index>(
        &self,
        [left, right]: [Input; 2],
        settings: &Settings,
        exec: &Exec,
    ) -> Result<Report> {
        let (a, b) = (left.load::<T, I>(exec)?, right.load::<T, I>(exec)?);
        let b = if self.transpose_b { b.transpose()? } else { b };
        match self.write_product(&a, &b) {
            // Only the product can tell that it needs wider indices than its factors.
            Err(cause) if cause.kind() == ErrorKind::Overflow && settings.index.is_none() => {
                self.write_product::<T, i64>(&a.cast_index()?, &b.cast_index()?)
            }
            report => report,
        }
    }

    fn write_product<T: Scalar, I: Index>(&self, a: &Csr<T, I>, b: &Csr<T, I>) -> Result<Report> {
        let product = a.multiply_with(b, &SpgemmOptions::new().algorithm(self.algorithm))?;
        io::write(&self.output, &product)?;
        Ok(Report::of(&product).engine(&product))
    }
}
