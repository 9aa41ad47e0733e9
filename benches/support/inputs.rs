//! The matrices that benchmarks run on.

use super::Args;
use rayon::prelude::*;
use sparsile::generate::{Family, random_values, with_random_values};
use sparsile::io::{Field, Reader};
use sparsile::{Csr, Error, ErrorKind, Exec, Number, Pattern, Result, Scalar, Vector};
use std::path::PathBuf;

/// A set of inputs, which gets a table of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Set {
    /// The seven generated families
    Families,
    /// The real matrices of 20,000 entries or more in the public data (`SPARSILE_TEST_DATA`, by default ../shared/data)
    Files,
    /// Those files repeated along the diagonal to 40M entries (12M on the host), each copy scaled by a factor of its own
    Enlarged,
    /// A nearly empty matrix, and a single huge row
    Extremes,
}

impl std::fmt::Display for Set {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A named matrix on the host.
pub struct Input {
    pub name: String,
    pub pattern: Pattern,
    /// A file's own values, and whether it declares them real.
    values: Option<(Vec<f64>, bool)>,
}

impl Input {
    /// A pattern that gets random values, so that repeats gain nothing.
    pub fn generated(name: impl ToString, pattern: Pattern) -> Self {
        Self { name: name.to_string(), pattern, values: None }
    }

    pub fn to(self, exec: &Exec) -> Result<Self> {
        Ok(Self { pattern: self.pattern.to(exec)?, ..self })
    }

    /// The name, marked for a file of integers or with no values.
    pub fn label(&self) -> String {
        format!("{}{}", self.name, if matches!(self.values, Some((_, false))) { NOT_REAL } else { "" })
    }

    pub fn matrix<T: Scalar>(&self) -> Result<Csr<T>> {
        let Some((values, _)) = &self.values else { return with_random_values(&self.pattern) };
        let values = filled(values.len(), |at| T::from_number(Number::Real(values[at])))?;
        Csr::from_pattern(&self.pattern, Vector::from(values).to(self.pattern.exec())?)
    }
}

/// Ends the label of an input whose values are not real numbers.
pub const NOT_REAL: &str = " †";
const FEWEST_ENTRIES: usize = 20_000;

impl Args {
    /// The chosen inputs of `set`, each made when it is reached. `--scale` overrides `scale`.
    pub fn inputs(&self, set: Set, scale: f64) -> Box<dyn Iterator<Item = Result<Input>> + '_> {
        let scale = self.scale.unwrap_or(scale);
        match set {
            Set::Families => Box::new(
                (Family::BENCHMARKS.into_iter().filter(|family| self.wants(&family.to_string())))
                    .map(move |family| Ok(Input::generated(family, family.pattern(scale)?))),
            ),
            Set::Extremes => Box::new(
                ([("nearly-empty", nearly_empty as fn(f64) -> _), ("one-row", one_row)].into_iter())
                    .filter(|(name, _)| self.wants(name))
                    .map(move |(name, make)| Ok(Input::generated(name, make(scale)?))),
            ),
            Set::Files | Set::Enlarged => {
                match files(&["matrices", "systems"]) {
                    Err(cause) => Box::new([Err(cause)].into_iter()),
                    Ok(files) => Box::new(files.into_iter().filter(|(name, _)| self.wants(name)).filter_map(
                        move |(name, path)| real(name, path, (set == Set::Enlarged).then_some(scale)).transpose(),
                    )),
                }
            }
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

/// The name and path of each file.
pub(super) fn files(folders: &[&str]) -> Result<Vec<(String, PathBuf)>> {
    let (data, mut files) =
        (std::env::var_os("SPARSILE_TEST_DATA").map_or("../shared/data".into(), PathBuf::from), Vec::new());
    for folder in folders.iter().map(|name| data.join(name)) {
        let entries = folder.read_dir().map_err(|cause| {
            Error::new(ErrorKind::Io, format!("{}: {cause}; set SPARSILE_TEST_DATA", folder.display()))
        })?;
        let named = |entry: std::fs::DirEntry| {
            Some((entry.file_name().to_str()?.split_once(".mtx")?.0.to_string(), entry.path()))
        };
        files.extend(entries.flatten().filter_map(named));
    }
    files.sort_by_key(|(name, _)| name.to_lowercase());
    Ok(files)
}

/// The file, enlarged if there is a `scale`, unless it is complex or small.
fn real(name: String, path: PathBuf, scale: Option<f64>) -> Result<Option<Input>> {
    let reader = Reader::open(path)?;
    let field = reader.header().field();
    if field == Field::Complex || reader.header().max_nnz() < FEWEST_ENTRIES as u64 {
        return Ok(None);
    }
    let a: Csr<f64> = reader.read()?;
    let ((offsets, columns), values, nnz) = (a.pattern().as_slices()?, a.values().as_slice()?, a.nnz());
    if nnz < FEWEST_ENTRIES {
        return Ok(None);
    }
    // The host's scale of 1/4 stands for 12M entries.
    let copies = scale.map_or(1, |scale| ((48e6 * scale).min(40e6 * scale.max(1.0)) / nnz as f64).ceil() as usize);
    let factors = if scale.is_some() { random_values::<f64>(copies, 6)? } else { vec![1.0] };
    let offsets = filled(copies * a.rows() + 1, |row| offsets[row % a.rows()] + (row / a.rows() * nnz) as i32)?;
    let columns = filled(copies * nnz, |at| columns[at % nnz] + (at / nnz * a.cols()) as i32)?;
    let values = filled(copies * nnz, |at| values[at % nnz] * factors[at / nnz])?;
    let pattern = Pattern::new(copies * a.rows(), copies * a.cols(), offsets, columns)?;
    Ok(Some(Input { name, pattern, values: Some((values, field == Field::Real)) }))
}

/// One of the library's own arrays, so that it lies on huge pages as the families do.
fn filled<T: Scalar>(len: usize, element: impl Fn(usize) -> T + Sync) -> Result<Vec<T>> {
    let mut all = Vector::<T>::zeros(&Exec::default(), len)?.into_vec()?;
    all.par_iter_mut().enumerate().with_min_len(1 << 14).for_each(|(at, place)| *place = element(at));
    Ok(all)
}
