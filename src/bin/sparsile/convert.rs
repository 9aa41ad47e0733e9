//! `sparsile convert`

use crate::files::Files;
use crate::input::{Input, MATRIX_HELP, MatrixName, with_scalars};
use crate::report::Report;
use crate::settings::Settings;
use clap::Args;
use sparsile::io::{self, Content, Field, Header, WriteOptions};
use sparsile::{Csr, DenseView, Exec, Index, Result, Scalar};
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct Convert {
    #[arg(value_name = "A", help = MATRIX_HELP)]
    matrix: MatrixName,
    /// The file to write: .mtx, .mtx.gz or .npz
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// Write the transpose, with no conjugation
    #[arg(long)]
    transpose: bool,
}

impl Convert {
    pub fn files(&self) -> Files {
        Files::default().reads_matrix(&self.matrix).writes([&self.output], Content::Sparse)
    }

    pub fn run(self, settings: &Settings, exec: &Exec) -> Result<Report> {
        let input = self.matrix.open(settings)?;
        with_scalars!(settings, input, input.is_integer(), input.is_complex(), |T, I| self.rewrite::<T, I>(input, exec))
    }

    fn rewrite<T: Scalar, I: Index>(&self, input: Input, exec: &Exec) -> Result<Report> {
        let (header, mut matrix) = (input.header(), input.load::<T, I>(exec)?);
        if self.transpose {
            matrix = matrix.transpose()?;
        }
        write_like(&self.output, &matrix, header).map(|()| Report::of(&matrix))
    }
}

/// Keeps the field, the symmetry and the choice of array or coordinates, where the format can.
pub fn write_like<T: Scalar, I: Index>(path: &Path, matrix: &Csr<T, I>, header: Option<Header>) -> Result<()> {
    let options = WriteOptions::new().symmetry(header.map(|header| header.symmetry()).unwrap_or_default());
    let to_npz = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npz"));
    let matrix = matrix.to(&Exec::default())?;
    let (rows, cols, values) = (matrix.rows(), matrix.cols(), matrix.values().as_slice()?);
    let was_pattern = header.is_some_and(|header| header.field() == Field::Pattern);
    if header.is_some_and(|header| header.is_dense()) && !to_npz {
        io::write_dense_with(path, &DenseView::new(values, rows, cols, (cols, 1))?, &options)
    } else if was_pattern && values.iter().all(|&value| value == T::ONE) {
        // Repeated entries have summed to more than 1, which only an integer file can hold.
        io::write_with(path, matrix.pattern(), &options)
    } else {
        io::write_with(path, &matrix, &options)
    }
}
