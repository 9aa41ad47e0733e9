//! Multiplies a matrix by a vector on any executor.
//!
//! `cargo run --release --example spmv -- [EXECUTOR] [FILE]`; with no file it makes a matrix.

use sparsile::generate::Family;
use sparsile::{Csr, Exec, Vector, io};

fn main() -> sparsile::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let exec: Exec = arguments.next().as_deref().unwrap_or("rayon").parse()?;
    let a: Csr<f64> = match arguments.next() {
        Some(path) => io::read(path)?,
        None => Family::Stencil7.matrix(0.01)?,
    };
    let a = a.to(&exec)?;
    let x = Vector::filled(&exec, a.cols(), 1.0)?;

    let mut y = a.mul(&x)?;
    println!("{a:?}: the elements of A x add up to {}", y.to_vec()?.iter().sum::<f64>());

    // For many products, pack once and reuse the output. The bits stay the same.
    let packed = a.pack()?;
    packed.mul_into(&x, &mut y)?;
    println!("packed, a product takes {:.1?}", exec.time(|| packed.mul_into(&x, &mut y))?);
    Ok(())
}
