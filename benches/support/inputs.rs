//! The matrices that benchmarks run on.

use super::Args;
use sparsile::generate::{Family, with_random_values};
use sparsile::{Csr, Pattern, Result, Scalar};

/// A set of inputs, which gets a table of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Set {
    /// The seven generated families
    Families,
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
                (Family::ALL.into_iter().filter(|family| self.wants(&family.to_string())))
                    .map(move |family| Ok(Input { name: family.to_string(), pattern: family.pattern(scale)? })),
            ),
        }
    }

    /// Whether `--only` lets this input through.
    pub fn wants(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|wanted| wanted == name)
    }
}
