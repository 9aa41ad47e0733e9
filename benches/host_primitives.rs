//! Expressions beside the host's bandwidth, and dense products beside the OpenBLAS that SciPy ships.

mod host_peers;
mod support;

use sparsile::{Exec, Result};
use support::primitives::{expressions, products};

type Gemm =
    unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, f64, *const f64, i32, *const f64, i32, f64, *mut f64, i32);

fn main() -> Result<()> {
    let (exec, bandwidth) = (Exec::default(), support::host_bandwidth()?);
    println!("{}\n{}", expressions::<f64>(&exec, 1 << 24, bandwidth)?, expressions::<f32>(&exec, 1 << 25, bandwidth)?);
    let openblas = host_peers::Library::open("lib/python3*/site-packages/scipy.libs/libscipy_openblas*.so")?;
    // SAFETY: the signature follows cblas.h.
    let gemm = unsafe { openblas.get::<Gemm>("scipy_cblas_dgemm") }?;
    let tables = products(&exec, (500_000, &[64, 128, 256, 512, 1024, 2048]), &|product, c| {
        const BY_ROWS: i32 = 101;
        const PLAIN: i32 = 111;
        let [rows, terms, cols] = [product.rows, product.terms, product.cols].map(|len| len as i32);
        let (turn, down) = if product.is_long { (PLAIN + 1, rows) } else { (PLAIN, terms) };
        let (a, b, c) =
            (product.a.as_slice()?.as_ptr(), product.b.as_slice()?.as_ptr(), c.as_mut_slice()?.as_mut_ptr());
        host_peers::median(|| {
            // SAFETY: the arrays have these shapes.
            unsafe { gemm(BY_ROWS, turn, PLAIN, rows, cols, terms, 1.0, a, down, b, cols, 0.0, c, cols) };
            Ok(())
        })
    })?;
    tables.iter().for_each(|table| println!("{table}"));
    Ok(())
}
