//! Multiplies a matrix by a vector on any executor, and prints what it achieved.
//!
//! `cargo run --release --example spmv -- [EXECUTOR] [FILE]`; with no file it makes a matrix.

use sparsile::generate::Family;
use sparsile::{Csr, Exec, Result, Vector, io};

const PRODUCTS: u32 = 50;

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let exec: Exec = arguments.next().as_deref().unwrap_or("rayon").parse()?;
    let host: Csr<f64> = match arguments.next() {
        Some(path) => io::read(path)?,
        None => Family::Stencil7.matrix(0.25)?,
    };
    let a = host.to(&exec)?;
    let x = Vector::filled(&exec, a.cols(), 1f64)?;
    println!("{a:?}");

    // What plain CSR must move. A packed matrix moves less, so it can seem to pass the memory's limit.
    let bytes = (a.nnz() + a.rows()) * size_of::<i32>() + (a.nnz() + a.rows() + a.cols()) * size_of::<f64>();
    let measure = |name: &str, product: &mut dyn FnMut() -> Result<()>| {
        product()?;
        let time = exec.time(|| (0..PRODUCTS).try_for_each(|_| product()))? / PRODUCTS;
        let rate = |count: usize| count as f64 / time.as_secs_f64() / 1e9;
        println!("{name:9}{time:.2?} a product, {:.1} GFLOP/s, {:.1} GB/s", rate(2 * a.nnz()), rate(bytes));
        Result::<()>::Ok(())
    };
    let mut y = a.mul(&x)?;
    measure("in place", &mut || a.mul_into(&x, &mut y))?;
    let packed = a.pack()?;
    measure("packed", &mut || packed.mul_into(&x, &mut y))?;

    let expected = host.to(&Exec::reference())?.mul(&x.to_vec()?)?;
    let same = y.to_vec()?.iter().zip(expected).all(|(a, b)| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan()));
    println!("the same bits as the serial Reference: {}", if same { "yes" } else { "no" });
    Ok(())
}
