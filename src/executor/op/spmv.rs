//! A CSR matrix times a vector.

use super::{PatternRef, Product};
use crate::error::error;
use crate::executor::{Array, StridedMut};
use crate::{Error, Result};
use std::fmt;
use std::str::FromStr;

/// How a product shares out its work. All but `Vendor` give the same bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Strategy {
    /// Chooses from the pattern.
    #[default]
    Automatic,
    /// Whole rows, with as many lanes for a row as its length suits.
    Classical,
    /// An equal number of entries for each worker; long rows are split.
    LoadBalance,
    /// An equal number of rows plus entries for each worker; long rows are split.
    MergePath,
    /// cuSPARSE, on CUDA only. Its bits are its own, and can change from call to call.
    Vendor,
}

impl Strategy {
    const NAMES: [(Self, &str); 5] = [
        (Self::Automatic, "automatic"),
        (Self::Classical, "classical"),
        (Self::LoadBalance, "load-balance"),
        (Self::MergePath, "merge-path"),
        (Self::Vendor, "vendor"),
    ];

    /// For every kernel but CUDA's own.
    pub(crate) fn refuse_vendor(self) -> Result<()> {
        match self {
            Self::Vendor => Err(error!(
                Unsupported,
                "the vendor strategy calls cuSPARSE, so it needs a CUDA executor and a matrix that is not packed"
            )),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize].1)
    }
}

impl FromStr for Strategy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = Self::NAMES.iter().find(|(_, name)| *name == text);
        found.map(|&(strategy, _)| strategy).ok_or_else(|| {
            error!(
                Invalid,
                "no strategy is called {text:?}; there are {}",
                Self::NAMES.map(|(_, name)| name).join(", ")
            )
        })
    }
}

descriptor! {
    /// `y = alpha A x + beta y`, where `x` and `y` have one column.
    pub Spmv -> ();
    reads {
        /// `A`'s pattern.
        pattern: PatternRef<'a>,
        /// `A`'s values; of type `()` if all count as 1.
        values: Array<'a>,
        /// The input, the factors and the arithmetic.
        product: Product<'a>,
        /// How to share out the work.
        strategy: Strategy,
    }
    writes {
        /// The output.
        y: StridedMut,
    }
}
