//! An executor from outside the crate: it overrides one kernel, and checks itself.
//!
//! `cargo run --example custom_executor`

use sparsile::executor::op::{self, Factor, RUN};
use sparsile::executor::{Backend, Executor};
use sparsile::semiring::PlusTimes;
use sparsile::{ElementType, Exec, Result, Strategy, conformance};
use std::sync::atomic::{AtomicUsize, Ordering};

/// Has its own SpMV for `f64` with 32-bit indices, and takes all else from the Reference.
#[derive(Default)]
struct Custom {
    products: AtomicUsize,
}

// SAFETY: `spmv` writes every row that it is asked for, in the promised order, and keeps no
// pointer. The back end never changes.
unsafe impl Executor for Custom {
    fn name(&self) -> &str {
        "custom"
    }

    fn backend(&self) -> Backend<'_> {
        Backend::Reference
    }

    fn spmv(&self, mut op: op::Spmv<'_>) -> Result<()> {
        let (pattern, product) = (op.pattern(), op.product());
        let is_ours = [op.values().element(), product.x().element(), op.y().strided().element()]
            == [ElementType::F64; 3]
            && pattern.column_ids().element().size() == size_of::<u32>()
            && product.arithmetic().is::<PlusTimes>()
            && product.mask().is_none()
            && op.strategy() != Strategy::Vendor;
        if !is_ours {
            return op.run(self.backend());
        }
        self.products.fetch_add(1, Ordering::Relaxed);

        let (offsets, columns) = (pattern.offsets().host::<u32>()?, pattern.column_ids().host::<u32>()?);
        let (values, x) = (op.values().host::<f64>()?, product.x().host::<f64>()?);
        let (alpha, beta) = (product.alpha().typed()?, product.beta().typed()?);
        let mut y = op.y().host::<f64>()?;
        for (row, ends) in offsets.windows(2).enumerate() {
            // The offsets of a borrowed view need not start at 0.
            let entries = (ends[0] - offsets[0]) as usize..(ends[1] - offsets[0]) as usize;
            let sum = sum_in_runs(entries.map(|at| values[at] * x.get(columns[at] as usize, 0)).collect());
            let y = y.at(row, 0);
            *y = if beta == Factor::Zero { scaled(alpha, sum) } else { scaled(alpha, sum) + scaled(beta, *y) };
        }
        Ok(())
    }
}

/// The order that gives every executor the same bits: runs of terms, then runs of their sums.
fn sum_in_runs(terms: Vec<f64>) -> f64 {
    let left_to_right = |run: &[f64]| run.iter().fold(0.0, |sum, term| sum + term);
    if terms.len() <= RUN { left_to_right(&terms) } else { sum_in_runs(terms.chunks(RUN).map(left_to_right).collect()) }
}

fn scaled(factor: Factor<f64>, value: f64) -> f64 {
    match factor {
        Factor::Zero => 0.0,
        Factor::One => value,
        Factor::Other(factor) => factor * value,
    }
}

fn main() -> Result<()> {
    check(conformance::all)
}

fn check(suite: fn(&Exec) -> Result<()>) -> Result<()> {
    let exec = Exec::new(Custom::default());
    suite(&exec)?;
    let products = exec.downcast::<Custom>().map_or(0, |custom| custom.products.load(Ordering::Relaxed));
    assert!(products > 0, "the suite never reached the override");
    println!("{exec} gives the Reference's bits; its own kernel ran {products} products");
    Ok(())
}

/// The group that tests the override. `main` runs all, which takes far longer to compile.
#[test]
fn passes_the_conformance_suite() -> Result<()> {
    check(conformance::spmv)
}
