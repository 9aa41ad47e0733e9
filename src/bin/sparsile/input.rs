//! A matrix named on the command line, and the types to load it in.

use crate::settings::{IndexWidth, Settings};
use clap::builder::{PathBufValueParser, TryMapValueParser, TypedValueParser, ValueParserFactory};
use sparsile::generate::Family;
use sparsile::io::{Field, Header, Reader};
use sparsile::{Csr, Error, ErrorKind, Exec, Index, Result, Scalar};
use std::path::PathBuf;

pub const MATRIX_HELP: &str = "A Matrix Market file (.mtx, .mtx.gz), a SciPy .npz, or gen:FAMILY[:SCALE]";

#[derive(Clone)]
pub enum MatrixName {
    File(PathBuf),
    Generated(Family, f64),
}

impl MatrixName {
    fn parse(path: PathBuf) -> Result<Self> {
        let Some(recipe) = path.to_str().and_then(|text| text.strip_prefix("gen:")) else {
            return Ok(Self::File(path));
        };
        let (family, scale) = recipe.split_once(':').unwrap_or((recipe, "1"));
        let (above, below) = scale.split_once('/').unwrap_or((scale, "1"));
        match above.parse::<f64>().and_then(|above| Ok(above / below.parse::<f64>()?)) {
            Ok(scale) if scale > 0.0 && scale.is_finite() => Ok(Self::Generated(family.parse()?, scale)),
            _ => Err(Error::new(ErrorKind::Invalid, "the scale must be a positive number, such as 0.25 or 1/4")),
        }
    }

    pub fn open(&self, settings: &Settings) -> Result<Input> {
        Ok(match *self {
            Self::File(ref path) => Input::File(Box::new(Reader::open_with(path, &settings.read_options())?)),
            Self::Generated(family, scale) => Input::Generated(family, scale),
        })
    }
}

impl ValueParserFactory for MatrixName {
    type Parser = TryMapValueParser<PathBufValueParser, fn(PathBuf) -> Result<Self>>;

    fn value_parser() -> Self::Parser {
        PathBufValueParser::new().try_map(Self::parse)
    }
}

/// A matrix that is ready to load.
pub enum Input {
    File(Box<Reader>),
    Generated(Family, f64),
}

impl Input {
    pub fn header(&self) -> Option<Header> {
        match self {
            Self::File(file) => Some(file.header()),
            Self::Generated(..) => None,
        }
    }

    pub fn field(&self) -> Field {
        self.header().map_or(Field::Real, |header| header.field())
    }

    /// A pattern's values are ones.
    pub fn is_integer(&self) -> bool {
        matches!(self.field(), Field::Integer | Field::Pattern)
    }

    pub fn is_complex(&self) -> bool {
        self.field() == Field::Complex
    }

    /// Whether arithmetic with this vector is complex.
    pub fn is_complex_with(&self, vector: &Option<Reader>) -> bool {
        self.is_complex() || vector.as_ref().is_some_and(|vector| vector.header().field() == Field::Complex)
    }

    /// Whether this and an operand of the field `other` are integers, and not both just patterns.
    pub fn is_integer_with(&self, other: Field) -> bool {
        matches!(
            [self.field(), other],
            [Field::Integer, Field::Integer | Field::Pattern] | [Field::Pattern, Field::Integer]
        )
    }

    /// The width that was asked for, or else the narrowest that is sure to fit.
    pub fn index_width(&self, settings: &Settings) -> IndexWidth {
        /// Past this scale, R-MAT rounds up to 2^27 rows of 16 entries.
        const LARGEST_NARROW_SCALE: f64 = 22.0;
        let narrow = match self {
            Self::File(file) => {
                let header = file.header();
                header.max_nnz().max(header.rows().max(header.cols()) as u64) <= i32::LIMIT as u64
            }
            Self::Generated(_, scale) => *scale <= LARGEST_NARROW_SCALE,
        };
        settings.index.unwrap_or(if narrow { IndexWidth::Narrow } else { IndexWidth::Wide })
    }

    pub fn load<T: Scalar, I: Index>(self, exec: &Exec) -> Result<Csr<T, I>> {
        match self {
            Self::File(file) => file.read(),
            Self::Generated(family, scale) => family.matrix(scale),
        }?
        .to(exec)
    }
}

/// Evaluates `$body` with the type `$I` set to the index of this width.
macro_rules! with_index {
    ($width:expr, |$I:ident| $body:expr) => {
        match $width {
            $crate::settings::IndexWidth::Narrow => {
                type $I = i32;
                $body
            }
            $crate::settings::IndexWidth::Wide => {
                type $I = i64;
                $body
            }
        }
    };
}

/// Evaluates `$body` with the types `$T` and `$I` set to the values and indices to load `$input` in.
macro_rules! with_types {
    ($settings:expr, $input:expr, $is_complex:expr, |$T:ident, $I:ident| $body:expr) => {{
        let width = $input.index_width($settings);
        $crate::input::with_types!($settings, $is_complex, |$T| $crate::input::with_index!(width, |$I| $body))
    }};
    ($settings:expr, $is_complex:expr, |$T:ident| $body:expr) => {{
        use $crate::settings::Precision;
        match ($is_complex, $settings.precision) {
            (false, Precision::F64) => $crate::input::with_types!(@as f64, $T, $body),
            (false, Precision::F32) => $crate::input::with_types!(@as f32, $T, $body),
            (true, Precision::F64) => $crate::input::with_types!(@as sparsile::Complex<f64>, $T, $body),
            (true, Precision::F32) => $crate::input::with_types!(@as sparsile::Complex<f32>, $T, $body),
        }
    }};
    (@as $value:ty, $T:ident, $body:expr) => {{
        type $T = $value;
        $body
    }};
}

/// [`with_types`], but with `i64` for `$T` if the values are integers.
macro_rules! with_scalars {
    ($settings:expr, $input:expr, $is_integer:expr, $is_complex:expr, |$T:ident, $I:ident| $body:expr) => {
        if $is_integer {
            type $T = i64;
            $crate::input::with_index!($input.index_width($settings), |$I| $body)
        } else {
            $crate::input::with_types!($settings, $input, $is_complex, |$T, $I| $body)
        }
    };
}

pub(crate) use {with_index, with_scalars, with_types};
