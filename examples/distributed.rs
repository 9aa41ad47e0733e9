//! Each rank assembles its own elements of a bar, and together they solve for its temperature.
//!
//! `cargo build --release --features mpi --example distributed`, then
//! `mpirun -n 4 target/release/examples/distributed [EXECUTOR]`. Any number of ranks prints the same.

use sparsile::Result;
use sparsile::distributed::{Matrix, Ranks, Split};
use sparsile::solve::{Method, Solver};

const ELEMENTS: usize = 2000;

fn main() -> Result<()> {
    Ranks::run(std::env::args().nth(1).as_deref().unwrap_or("rayon"), bar)
}

fn bar(ranks: &Ranks) -> Result<()> {
    // -k u'' = 1 on (0, 1), with u = 0 at both ends. Unknown `i` lies between elements `i` and `i + 1`.
    // Nobody needs to know which rank will own a row.
    let (h, unknowns) = (1.0 / ELEMENTS as f64, ELEMENTS - 1);
    let (mut rows, mut cols, mut stiffness, mut loaded) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for element in ELEMENTS * ranks.rank() / ranks.size()..ELEMENTS * (ranks.rank() + 1) / ranks.size() {
        let ends = element.saturating_sub(1)..unknowns.min(element + 1);
        for row in ends.clone() {
            loaded.push(row);
            for col in ends.clone() {
                rows.push(row);
                cols.push(col);
                stiffness.push(if row == col { 1.0 / h } else { -1.0 / h });
            }
        }
    }
    let mut a = Matrix::from_triplets(ranks, (unknowns, unknowns), &rows, &cols, &stiffness, &Split::new())?;
    let b = a.row_distribution().assemble(&loaded, &vec![h / 2.0; loaded.len()])?;

    for k in [1.0, 2.0] {
        a.update(&Vec::from_iter(stiffness.iter().map(|value| k * value)))?;
        let mut u = a.column_distribution().filled(0.0)?;
        let report = Solver::new(Method::Cg).preconditioner(a.jacobi(1)?).solve(&a, &b, &mut u)?;
        let middle = a.column_distribution().fetch(&u, unknowns / 2..unknowns / 2 + 1)?[0];
        if ranks.rank() == 0 {
            println!("k = {k}: {report}; u(1/2) = {middle}, and exactly {}", 1.0 / (8.0 * k));
        }
    }
    Ok(())
}
