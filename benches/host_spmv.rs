//! Rayon's products and transpose beside MKL, GraphBLAS and SciPy.

mod support;

use clap::Parser;
use sparsile::{Exec, Result};
use support::{Args, Cell, Table};

fn main() -> Result<()> {
    let (args, exec) = (Args::parse(), Exec::default());
    for &set in &args.sets {
        let mut table = Table::new(format!("SpMV, f64, {set:?}"), ["entries", "time"]);
        for input in args.inputs(set, 0.25) {
            let input = input?;
            let a = input.matrix::<f64>()?;
            let (x, mut y) = (sparsile::generate::random_values::<f64>(a.cols(), 2)?, vec![0.0; a.rows()]);
            let time = support::median(&exec, || a.mul_into(&x, &mut y))?;
            table.row(&input.name, [Cell::Count(a.nnz()), Cell::Time(time)]);
        }
        println!("{table}");
    }
    Ok(())
}
