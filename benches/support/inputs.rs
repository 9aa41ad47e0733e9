//! The matrices that benchmarks run on.

use super::Args;
use rayon::prelude::*;
use sparsile::generate::{Family, random_values, with_random_values};
use sparsile::{Csr, Error, ErrorKind, Pattern, Result, Scalar};
use std::path::PathBuf;

/// A set of inputs, which gets a table of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Set {
    /// The seven generated families
    Families,
    /// The files in `matrices` of the public data (`SPARSILE_TEST_DATA`, by default ../shared/data)
    Files,
    /// Those files repeated along the diagonal to 50M entries, with rows shuffled in runs of 512
    Enlarged,
    /// A nearly empty matrix, and a single huge row
    Extremes,
}

impl std::fmt::Display for Set {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A named pattern on the host.
pub struct Input {
    pub name: String,
    pub pattern: Pattern,
}

impl Input {
    /// The pattern with random values, so that repeated values gain nothing.
    pub fn matrix<T: Scalar>(&self) -> Result<Csr<T>> {
        with_random_values(&self.pattern)
    }
}

impl Args {
    /// The chosen inputs of `set`, each made when it is reached. `--scale` overrides `scale`.
    pub fn inputs(&self, set: Set, scale: f64) -> Box<dyn Iterator<Item = Result<Input>> + '_> {
        let scale = self.scale.unwrap_or(scale);
        match set {
            Set::Families => Box::new(
                (Family::BENCHMARKS.into_iter().filter(|family| self.wants(&family.to_string())))
                    .map(move |family| Ok(Input { name: family.to_string(), pattern: family.pattern(scale)? })),
            ),
            Set::Extremes => Box::new(
                ([("nearly-empty", nearly_empty as fn(f64) -> _), ("one-row", one_row)].into_iter())
                    .filter(|(name, _)| self.wants(name))
                    .map(move |(name, make)| Ok(Input { name: name.into(), pattern: make(scale)? })),
            ),
            Set::Files | Set::Enlarged => match files("matrices") {
                Err(cause) => Box::new([Err(cause)].into_iter()),
                Ok(files) => {
                    Box::new(files.into_iter().filter(|(name, _)| self.wants(name)).map(move |(name, path)| {
                        let pattern = sparsile::io::read_pattern(path)?;
                        Ok(Input {
                            name,
                            pattern: if set == Set::Files { pattern } else { enlarged(&pattern, scale)? },
                        })
                    }))
                }
            },
        }
    }

    /// Whether `--only` lets this input through.
    pub fn wants(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|wanted| wanted == name)
    }
}

/// A diagonal entry in one row out of a thousand.
fn nearly_empty(scale: f64) -> Result<Pattern> {
    const STEP: i32 = 1000;
    let rows = (50e6 * scale) as i32;
    let offsets = Vec::from_iter((0..=rows).map(|row| (row + STEP - 1) / STEP));
    Pattern::new(rows as usize, rows as usize, offsets, Vec::from_iter((0..rows).step_by(STEP as usize)))
}

fn one_row(scale: f64) -> Result<Pattern> {
    let len = (50e6 * scale) as usize;
    Pattern::new(1, len, [0, len as i32], sparsile::Vector::sequence(&Default::default(), len)?)
}

/// The name and path of each real matrix.
pub(super) fn files(folder: &str) -> Result<Vec<(String, PathBuf)>> {
    let folder = std::env::var_os("SPARSILE_TEST_DATA").map_or("../shared/data".into(), PathBuf::from).join(folder);
    let entries = folder
        .read_dir()
        .map_err(|cause| Error::new(ErrorKind::Io, format!("{}: {cause}; set SPARSILE_TEST_DATA", folder.display())))?;
    let named =
        |entry: std::fs::DirEntry| Some((entry.file_name().to_str()?.split_once(".mtx")?.0.into(), entry.path()));
    let mut files: Vec<(String, PathBuf)> = entries.flatten().filter_map(named).collect();
    files.sort_by_key(|(name, _)| name.to_lowercase());
    Ok(files)
}

fn enlarged(pattern: &Pattern, scale: f64) -> Result<Pattern> {
    let copies = (50e6 * scale / pattern.nnz() as f64).ceil() as usize;
    let (rows, cols) = (copies * pattern.rows(), copies * pattern.cols());
    let (keys, mut order) = (random_values::<f64>(rows, 7)?, Vec::from_iter(0..rows));
    order.par_chunks_mut(512).for_each(|run| run.sort_unstable_by_key(|&row| (keys[row].to_bits(), row)));

    // The library's own arrays, so that they lie on huge pages as the families do.
    let zeros = |len| sparsile::Vector::<i32>::zeros(pattern.exec(), len)?.into_vec();
    let (mut offsets, mut columns) = (zeros(rows + 1)?, zeros(copies * pattern.nnz())?);
    let ((old_offsets, old_columns), mut len) = (pattern.as_slices()?, 0);
    for (end, row) in offsets[1..].iter_mut().zip(order) {
        let (shift, row) = ((row / pattern.rows() * pattern.cols()) as i32, row % pattern.rows());
        for column in &old_columns[old_offsets[row] as usize..old_offsets[row + 1] as usize] {
            columns[len] = column.wrapping_add(shift);
            len += 1;
        }
        *end = len as i32;
    }
    Pattern::new(rows, cols, offsets, columns)
}
