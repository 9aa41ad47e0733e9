//! `sparsile reorder`

use crate::files::Files;
use crate::input::{Input, MATRIX_HELP, MatrixName, with_scalars};
use crate::report::Report;
use crate::settings::Settings;
use clap::{Args, ValueEnum};
use sparsile::io::{self, Content};
use sparsile::order::Colouring;
use sparsile::{Exec, Index, Pattern, Permutation, Result, Scalar, order};
use std::path::PathBuf;

#[derive(Args)]
pub struct Reorder {
    #[arg(value_name = "A", help = MATRIX_HELP)]
    matrix: MatrixName,
    #[arg(long)]
    method: Method,
    /// The file to write: .mtx, .mtx.gz or .npz
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Write the old number, from 0, of each new row and column, as a Matrix Market array
    #[arg(long, value_name = "FILE")]
    permutation: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    /// Reverse Cuthill-McKee, for a narrow band
    Rcm,
    /// Approximate minimum degree, for little fill
    Amd,
    /// Nested dissection, for less fill on large meshes
    Dissection,
    /// Rows that share no entry come together
    #[value(alias = "color")]
    Colour,
}

impl Reorder {
    pub fn files(&self) -> Files {
        let files = Files::default().reads_matrix(&self.matrix);
        files.writes(&self.output, Content::Sparse).writes(&self.permutation, Content::Dense)
    }

    pub fn run(self, settings: &Settings, exec: &Exec) -> Result<Report> {
        let input = self.matrix.open(settings)?;
        with_scalars!(settings, input, input.is_integer(), input.is_complex(), |T, I| self.rewrite::<T, I>(input, exec))
    }

    fn rewrite<T: Scalar, I: Index>(&self, input: Input, exec: &Exec) -> Result<Report> {
        let (header, matrix) = (input.header(), input.load::<T, I>(exec)?);
        let (order, report) = self.find(matrix.pattern(), Report::of(&matrix))?;
        let reordered = matrix.permute(&order, &order)?;
        let report = compare(matrix.pattern(), reordered.pattern(), report)?;
        if let Some(path) = &self.output {
            crate::convert::write_like(path, &reordered, header)?;
        }
        if let Some(path) = &self.permutation {
            io::write_dense(path, &Vec::from_iter(order.ids().to_vec()?.into_iter().map(|id| id.to_usize() as i64)))?;
        }
        Ok(report)
    }

    fn find<I: Index>(&self, pattern: &Pattern<I>, report: Report) -> Result<(Permutation<I>, Report)> {
        let report = report.fact("method", self.method.to_possible_value().expect("none is hidden").get_name());
        Ok(match self.method {
            Method::Rcm => (order::reverse_cuthill_mckee(pattern)?, report),
            Method::Amd => (order::amd(pattern)?, report),
            Method::Dissection => (order::nested_dissection(pattern)?, report),
            Method::Colour => {
                let colouring = Colouring::new(pattern)?;
                (colouring.permutation().clone(), report.fact("colours", colouring.count()))
            }
        })
    }
}

fn compare<I: Index>(before: &Pattern<I>, after: &Pattern<I>, report: Report) -> Result<Report> {
    Ok(report
        .fact("bandwidth_before", order::bandwidth(before)?)
        .fact("bandwidth_after", order::bandwidth(after)?)
        .fact("fill_before", order::fill(before)?)
        .fact("fill_after", order::fill(after)?))
}
