//! What every comparison benchmark shares: arguments, inputs, timing, checks and tables.
//!
//! A benchmark parses [`Args`] (or flattens it into its own), and for each of `args.sets` makes one
//! [`Table`] with a row for each of `args.inputs(set, ...)`.

#![allow(dead_code, unused_imports, reason = "each benchmark uses a part of this")]

pub mod poisson;
pub mod primitives;
pub mod triangles;

mod bandwidth;
mod chart;
mod inputs;
mod table;
mod timing;

pub use bandwidth::host_bandwidth;
pub use inputs::{Input, Set};
pub use table::{Cell, Table};
pub use timing::{median, once};

use sparsile::{Error, ErrorKind, Result, Value};

/// The arguments of every comparison.
#[derive(Clone, Debug, clap::Parser)]
#[group(skip)]
pub struct Args {
    /// Multiplies the size of the generated and the enlarged inputs [default: the benchmark's own]
    #[arg(long)]
    pub scale: Option<f64>,
    /// The sets of inputs
    #[arg(long, value_delimiter = ',', default_value = "families")]
    pub sets: Vec<Set>,
    /// Only the inputs with these names
    #[arg(long, value_delimiter = ',')]
    pub only: Vec<String>,
    /// The value types
    #[arg(long, value_delimiter = ',', default_value = "f64,f32")]
    pub precision: Vec<Precision>,
    /// Draws the first table's ratios into this SVG file
    #[arg(long)]
    chart: Option<std::path::PathBuf>,
    #[arg(skip)]
    has_drawn: std::cell::Cell<bool>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

impl Args {
    /// Prints `table`, and draws it if it is the one that `--chart` asks for.
    pub fn show(&self, table: &Table) -> Result<()> {
        println!("{table}");
        match self.chart.as_ref().filter(|_| !self.has_drawn.replace(true)) {
            Some(path) => chart::draw(table, path),
            None => Ok(()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Precision {
    F64,
    F32,
}

/// Fails unless the results of `what` differ by at most `tolerance` times the greatest magnitude, since sums may cancel.
pub fn ensure_close<T: Value>(what: &str, ours: &[T], theirs: &[T], tolerance: f64) -> Result<()> {
    let fail = |how: String| Err(Error::new(ErrorKind::Conformance, format!("{what}: {how}")));
    if ours.len() != theirs.len() {
        return fail(format!("we have {} elements and the peer {}", ours.len(), theirs.len()));
    }
    let sizes = ours.iter().map(|value| value.to_number().parts()).map(|(re, im)| re.abs().max(im.abs()));
    let limit = tolerance * sizes.filter(|size| size.is_finite()).fold(0.0, f64::max);
    let near = |a: f64, b: f64| a == b || (a - b).abs() <= limit;
    let close = |(a, b): (&T, &T)| {
        let (a, b) = (a.to_number().parts(), b.to_number().parts());
        near(a.0, b.0) && near(a.1, b.1)
    };
    match ours.iter().zip(theirs).position(|pair| !close(pair)) {
        Some(at) => fail(format!("element {at} is {:?}, but the peer has {:?}", ours[at], theirs[at])),
        None => Ok(()),
    }
}

/// A tolerance for [`ensure_close`] that allows a peer any order of summation.
pub fn tolerance<T: Value>() -> f64 {
    match T::TYPE {
        sparsile::ElementType::F64 | sparsile::ElementType::C64 => 1e-10,
        sparsile::ElementType::F16 | sparsile::ElementType::Bf16 => 2e-2,
        _ => 2e-3,
    }
}
