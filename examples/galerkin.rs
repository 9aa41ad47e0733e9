//! Builds a multigrid hierarchy by Galerkin products, then rebuilds it for new values with plans.
//!
//! `cargo run --release --example galerkin -- [EXECUTOR]`

use sparsile::generate::Family;
use sparsile::{Csr, Exec, GalerkinPlan, Pattern, Result, Vector};

/// One step down the hierarchy: `coarse = P^T A P`.
struct Level {
    prolongation: Pattern,
    plan: GalerkinPlan,
    coarse: Csr<f64>,
}

impl Level {
    /// Joins each cube of eight nodes of `fine`'s grid, which has `side` nodes along each axis.
    fn below(fine: &Pattern, side: usize) -> Result<Self> {
        let half = side / 2;
        let cube = |node: usize| node % side / 2 + half * (node / side % side / 2 + half * (node / (side * side) / 2));
        let offsets = Vector::from_iter(0..=fine.rows() as i32);
        let columns = Vector::from_iter((0..fine.rows()).map(|node| cube(node) as i32));
        let prolongation = Pattern::new(fine.rows(), half.pow(3), offsets, columns)?.to(fine.exec())?;
        let plan = GalerkinPlan::new(prolongation.t(), fine, &prolongation)?;
        Ok(Self { coarse: plan.zeros()?, prolongation, plan })
    }
}

/// Computes the values of every level. After the first call this allocates nothing.
fn coarsen<'a>(mut fine: &'a Csr<f64>, levels: &'a mut [Level]) -> Result<()> {
    for Level { prolongation, plan, coarse } in levels {
        plan.multiply_into(prolongation.t(), fine, &*prolongation, coarse)?;
        fine = coarse;
    }
    Ok(())
}

fn main() -> Result<()> {
    const SIDE: usize = 64;
    let exec: Exec = std::env::args().nth(1).as_deref().unwrap_or("rayon").parse()?;
    // At scale 1 this family has 128 nodes along each axis.
    let mut a: Csr<f64> = Family::Stencil27.matrix((SIDE as f64 / 128.0).powi(3))?.to(&exec)?;

    let mut levels: Vec<Level> = Vec::new();
    for side in [SIDE, SIDE / 2, SIDE / 4] {
        levels.push(Level::below(levels.last().map_or(&a, |level| &level.coarse).pattern(), side)?);
    }
    coarsen(&a, &mut levels)?;

    a.values_mut()?.fill(0.5)?;
    println!("new values took {:.1?} to reach every level", exec.time(|| coarsen(&a, &mut levels))?);
    // Each fine entry goes into one coarse entry, so every level has the same sum.
    for matrix in [&a].into_iter().chain(levels.iter().map(|level| &level.coarse)) {
        println!("{matrix:?}: the entries add up to {}", matrix.values().to_vec()?.iter().sum::<f64>());
    }
    Ok(())
}
