//! Looks for inputs on which an executor is far slower than on their neighbours.

#[path = "../../tests/common/observed.rs"]
mod observed;
#[path = "../support/mod.rs"]
mod support;

mod growth;
mod traps;

use clap::Parser;
use sparsile::generate::{random_values, with_random_values};
use sparsile::{
    Complex, Csr, CsrView, Exec, Index, MulOptions, Pattern, Result, Scalar, Strategy, Vector, Widest, f16,
};
use support::{Cell, Table, median};

#[derive(Parser)]
struct Args {
    #[command(flatten)]
    common: support::Args,
    /// A GPU needs its feature: scripts/compare takes FEATURES from the environment
    #[arg(long, default_value = "rayon")]
    executor: Exec,
    /// What to vary
    #[arg(long, value_delimiter = ',', default_value = "types,strategies")]
    vary: Vec<Vary>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Vary {
    /// Bytes a second with other types, and transposed, as a share of those in f64
    Types,
    /// The automatic strategy against the best of the others
    Strategies,
    /// Time and memory for each entry at ten times the size
    Size,
    /// Searches, selections and siblings at ten times the size, on inputs of their own
    Traps,
}

const TYPES: [&str; 7] = ["f64", "f32", "f16", "complex f64", "64-bit indices", "transposed", "packed"];
const STRATEGIES: [&str; 5] = ["classical", "load-balance", "merge-path", "automatic", "the best over automatic"];

fn main() -> Result<()> {
    let Args { common: args, executor: exec, vary } = Args::parse();
    let scale = if exec.is_host() { 0.25 } else { 1.0 };
    if vary.iter().any(|vary| matches!(vary, Vary::Traps)) {
        args.show(&traps::table(&exec, args.scale.unwrap_or(1.0))?)?;
    }
    for &set in &args.sets {
        for vary in &vary {
            let (title, headers, row): (_, &[_], fn(&Pattern) -> _) = match vary {
                Vary::Types => ("Types", &TYPES, types),
                Vary::Strategies => ("Strategies in f64", &STRATEGIES, strategies),
                Vary::Traps => continue,
                Vary::Size => {
                    args.show(&growth::table(&args, &exec, set, scale)?)?;
                    continue;
                }
            };
            let mut table = Table::new(format!("{title} on {exec}, {set}"), headers.iter().copied());
            for input in args.inputs(set, scale) {
                let input = input?;
                table.row(&input.name, row(&input.pattern.to(&exec)?)?);
            }
            args.show(&table)?;
        }
    }
    Ok(())
}

fn types(pattern: &Pattern) -> Result<Vec<Cell>> {
    fn plain<T: Scalar + Widest<T, T>, I: Index>(pattern: &Pattern<I>) -> Result<f64> {
        rate(with_random_values::<T, I>(pattern)?.view())
    }
    let a: Csr<f64> = with_random_values(pattern)?;
    let (base, packed) = (rate(a.view())?, a.pack()?);
    let (x, mut y) = vectors(a.view())?;
    let others = [
        plain::<f32, _>(pattern)?,
        plain::<f16, _>(pattern)?,
        plain::<Complex<f64>, _>(pattern)?,
        plain::<f64, i64>(&pattern.cast_index()?)?,
        rate(a.t())?,
        bytes(a.view()) / median(a.exec(), || packed.mul_into(&x, &mut y))?.as_secs_f64(),
    ];
    // Every share rests on this, and the machine can be slow just after an input was generated.
    let base = base.max(rate(a.view())?);
    Ok([Cell::Text(format!("{:.1} GB/s", base / 1e9))]
        .into_iter()
        .chain(others.map(|rate| Cell::Share(rate / base)))
        .collect())
}

fn strategies(pattern: &Pattern) -> Result<Vec<Cell>> {
    const ROUNDS: usize = 3;
    let a: Csr<f64> = with_random_values(pattern)?;
    let ((x, mut y), mut times) = (vectors(a.view())?, [std::time::Duration::MAX; 4]);
    // They take turns, so that a slow spell of the machine does not fall on one alone.
    for _ in 0..ROUNDS {
        let strategies = [Strategy::Classical, Strategy::LoadBalance, Strategy::MergePath, Strategy::Automatic];
        for (time, strategy) in times.iter_mut().zip(strategies) {
            *time = median(a.exec(), || a.mul_with(&x, &mut y, &MulOptions::new().strategy(strategy)))?.min(*time);
        }
    }
    let ratio = Cell::speedup(times[0].min(times[1]).min(times[2]), times[3]);
    Ok(times.into_iter().map(Cell::Time).chain([ratio]).collect())
}

/// An input and an output for `a`.
fn vectors<T: Scalar, I: Index>(a: CsrView<'_, T, I>) -> Result<(Vector<T>, Vector<T>)> {
    Ok((Vector::from_slice(a.exec(), &random_values(a.cols(), 2)?)?, Vector::zeros(a.exec(), a.rows())?))
}

/// What a product must move: the matrix, the output, and no more of the input than there are entries.
fn bytes<T: Scalar, I: Index>(a: CsrView<'_, T, I>) -> f64 {
    ((a.nnz() + a.rows()) * (size_of::<T>() + size_of::<I>()) + a.cols().min(a.nnz()) * size_of::<T>()) as f64
}

fn rate<T: Scalar + Widest<T, T>, I: Index>(a: CsrView<'_, T, I>) -> Result<f64> {
    let (x, mut y) = vectors(a.clone())?;
    let time = median(a.exec(), || a.mul_into(&x, &mut y))?;
    Ok(bytes(a) / time.as_secs_f64())
}
