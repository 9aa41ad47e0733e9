//! Expressions beside a GPU's bandwidth, and dense products beside cuBLAS.

mod gpu_support;
mod support;

use gpu_support::{Blas, Gpu, address, call};
use sparsile::Result;
use support::primitives::{expressions, products};

fn main() -> Result<()> {
    let gpu = Gpu::new()?;
    let (exec, bandwidth, blas) = (&gpu.cuda, gpu.bandwidth()?, Blas::new(&gpu)?);
    println!("{}\n{}", expressions::<f64>(exec, 1 << 27, bandwidth)?, expressions::<f32>(exec, 1 << 28, bandwidth)?);
    let tables = products(exec, (4_000_000, &[256, 1024, 4096]), &|product, c| {
        let [rows, terms, cols] = [product.rows, product.terms, product.cols].map(|len| len as i32);
        let (turn, down) = if product.is_long { (1i32, rows) } else { (0, terms) };
        let (a, b, c) = (address(&product.a), address(&product.b), address(c));
        // cuBLAS stores by columns, so it gets the transposed product.
        support::median(exec, || {
            call!(blas, cublasDgemm_v2(blas.1, 0i32, turn, cols, rows, terms, &1f64, b, cols, a, down, &0f64, c, cols))
        })
    })?;
    tables.iter().for_each(|table| println!("{table}"));
    Ok(())
}
