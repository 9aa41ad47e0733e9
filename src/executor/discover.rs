//! Finding executors, and choosing one by name.

use super::Exec;
use crate::error::error;
use crate::{Error, Result};
use std::str::FromStr;

/// An executor that this machine has, or one that it lacks.
#[derive(Debug)]
pub struct Listing {
    pub(super) name: String,
    pub(super) status: Result<String>,
}

impl Listing {
    /// The name to parse an [`Exec`] from.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A description with any limits of the device, or why it is missing and how to get it.
    pub fn status(&self) -> Result<&str, &Error> {
        self.status.as_deref()
    }
}

/// Lists the executors: one entry for each device, or one for a kind that is missing.
pub fn list() -> Vec<Listing> {
    let host = |name: &str, description| Listing { name: name.into(), status: Ok(description) };
    let mut all = vec![
        host("reference", "plain serial loops; the oracle for the others".into()),
        host("rayon", format!("{} threads on the host", super::Rayon::default().threads())),
    ];
    for (kind, found) in [("cuda", cuda::describe()), ("opencl", opencl::describe())] {
        match found {
            Ok(devices) => all.extend(
                devices.into_iter().enumerate().map(|(at, status)| Listing { name: format!("{kind}:{at}"), status }),
            ),
            Err(cause) => all.push(Listing { name: kind.into(), status: Err(cause) }),
        }
    }
    all
}

impl FromStr for Exec {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let unknown =
            || error!(Invalid, "no executor is called {name:?}; there are reference, rayon, cuda[:N] and opencl[:N]");
        let (kind, ordinal) = match name.split_once(':') {
            Some((kind, ordinal)) => (kind, Some(ordinal.parse().map_err(|_| unknown())?)),
            None => (name, None),
        };
        match (kind, ordinal) {
            ("reference", None) => Ok(Self::reference()),
            ("rayon", None) => Ok(Self::default()),
            ("cuda", _) => cuda::open(ordinal),
            ("opencl", _) => opencl::open(ordinal),
            _ => Err(unknown()),
        }
    }
}

macro_rules! behind_feature {
    ($kind:ident, $feature:literal) => {
        #[cfg(feature = $feature)]
        use super::$kind;

        #[cfg(not(feature = $feature))]
        mod $kind {
            use crate::{Error, Exec, Result};

            fn missing() -> Error {
                crate::error::error!(Unavailable, "this build has no {0}; enable sparsile's `{0}` feature", $feature)
            }

            pub fn open(_ordinal: Option<usize>) -> Result<Exec> {
                Err(missing())
            }

            pub fn describe() -> Result<Vec<Result<String>>> {
                Err(missing())
            }
        }
    };
}

behind_feature!(cuda, "cuda");
behind_feature!(opencl, "opencl");
