//! `sparsile info`

use crate::files::Files;
use crate::input::{MATRIX_HELP, MatrixName, with_types};
use crate::report::Report;
use crate::settings::Settings;
use crate::spy;
use clap::Args;
use sparsile::io::{Content, Symmetry};
use sparsile::{Csr, Exec, Index, Result, Scalar};
use std::path::PathBuf;

#[derive(Args)]
pub struct Info {
    #[arg(value_name = "A", help = MATRIX_HELP)]
    matrix: MatrixName,
    /// Draw the pattern
    #[arg(long, value_name = "OUT.png")]
    spy: Option<PathBuf>,
}

impl Info {
    pub fn files(&self) -> Files {
        Files::default().reads_matrix(&self.matrix).writes(&self.spy, Content::Png)
    }

    pub fn run(self, settings: &Settings, exec: &Exec) -> Result<Report> {
        let input = self.matrix.open(settings)?;
        let field = input.field();
        let report = with_types!(settings, input, input.is_complex(), |T, I| self.describe::<T, I>(input.load(exec)?))?;
        Ok(report.fact("field", field.to_string()))
    }

    fn describe<T: Scalar, I: Index>(&self, matrix: Csr<T, I>) -> Result<Report> {
        let host = matrix.to(&Exec::default())?;
        let (offsets, values) = (host.pattern().as_slices()?.0, host.values().as_slice()?);
        if let Some(path) = &self.spy {
            spy::draw(host.pattern(), path)?;
        }
        let lengths = || offsets.windows(2).map(|ends| ends[1].to_usize() - ends[0].to_usize());
        let mean = host.nnz() as f64 / host.rows().max(1) as f64;
        let symmetry = symmetry(&matrix, values)?;
        Ok(Report::of(&host)
            .fact("stored_zeros", values.iter().filter(|&&value| value == T::ZERO).count())
            .fact("min_row_len", lengths().min().unwrap_or(0))
            .line("mean row len", format!("{mean:.2}"))
            .key("mean_row_len", mean)
            .fact("max_row_len", lengths().max().unwrap_or(0))
            .fact("empty_rows", lengths().filter(|&len| len == 0).count())
            .fact("symmetric_pattern", symmetry.is_some())
            .fact("symmetry", symmetry.unwrap_or_default().to_string()))
    }
}

/// The symmetry that the values have, whatever the file declared; `None` if the pattern has none.
fn symmetry<T: Scalar, I: Index>(matrix: &Csr<T, I>, values: &[T]) -> Result<Option<Symmetry>> {
    if matrix.rows() != matrix.cols() {
        return Ok(None);
    }
    let transpose = matrix.transpose()?;
    if !transpose.pattern().same_as(matrix.pattern())? {
        return Ok(None);
    }
    let across = transpose.into_arrays().2.into_vec()?;
    let mirrors = |mirror: fn(T) -> T| values.iter().zip(&across).all(|(&value, &across)| mirror(value) == across);
    Ok(Some(if mirrors(|value| value) {
        Symmetry::Symmetric
    } else if mirrors(T::conjugate) {
        Symmetry::Hermitian
    } else if mirrors(T::negate) {
        Symmetry::SkewSymmetric
    } else {
        Symmetry::General
    }))
}
