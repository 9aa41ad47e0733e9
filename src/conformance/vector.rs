//! Vector operations, what a linear system is built with, and whole solves.

use super::agree;
use super::inputs::{Shape, awkward_values, name_of, values};
use crate::random::Stream;
use crate::solve::{Jacobi, Method, Solver};
use crate::vector::{self, Coefficient, IndexMap, Pass};
use crate::{Complex, Dense, Dirichlet, Exec, Float, Index, Result, Scalar, Value, Vector, f16};

/// Passes over vectors, gathers and scatters.
#[inline]
pub fn vectors(exec: &Exec) -> Result<()> {
    passes::<f64>(exec)?;
    passes::<f32>(exec)?;
    passes::<Complex<f64>>(exec)?;
    passes::<Complex<f32>>(exec)?;
    index_maps::<f64, i32>(exec)?;
    index_maps::<f16, u64>(exec)?;
    // Long enough for the sums of the groups to need two more levels on a device.
    let long = values::<f32>(4097 * 2048 + 5, 1);
    agree(exec, "a long dot product", |exec| {
        let long = Vector::from_slice(exec, &long)?;
        Ok(vec![vector::dot(&long, &long)?])
    })
}

/// Dirichlet conditions, block inverses and the three solvers.
#[inline]
pub fn solvers(exec: &Exec) -> Result<()> {
    systems::<f64, i32>(exec)?;
    systems::<Complex<f32>, i64>(exec)
}

fn passes<T: Float>(exec: &Exec) -> Result<()> {
    for len in [0, 1, 31, 256, 257, 2048, 2049, 7000, 150_001] {
        let columns = Dense::from_rows(len, 3, values::<T>(3 * len, 1))?;
        let (plain, awkward) = (values::<T>(len, 2), awkward_values::<T>(len, 3));
        agree(exec, &format!("passes over {len} of {}", name_of::<T>()), |exec| {
            let (mut columns, mut y) = (columns.to(exec)?, Vector::from_slice(exec, &plain)?);
            let (w, mut z) = (Vector::from_slice(exec, &plain)?, Vector::from_slice(exec, &awkward)?);
            let mut scalars = Vector::from_slice(exec, &[&[T::ZERO], &values::<T>(11, 4)[..]].concat())?;

            // Scalar 0 shuts the gate, and scalar 1 opens it.
            for (gate, first) in [(0, 3), (1, 6)] {
                let (mut pass, mut x) = (Pass::new(), columns.view_mut()?.column(1)?);
                let (x, y, w) = (pass.write(&mut x)?, pass.write(&mut y)?, pass.read(&w)?);
                pass.combine(y, -Coefficient::ratio(1, 2), w.times(x), Coefficient::scalar(2), y).dot(x, y, first);
                pass.combine(x, plain.last().copied().unwrap_or(T::ONE), y, Coefficient::ratio(1, 0), x);
                pass.dot(y, w.times(y), first + 1).dot(x, x, first + 2).only_if_above(gate, <T::Real>::ZERO);
                pass.backwards().run_with(&mut scalars)?;
            }
            let mut pass = Pass::new();
            let (z_slot, y_slot) = (pass.write(&mut z)?, pass.read(&y)?);
            pass.axpy(Coefficient::scalar(1), y_slot, z_slot).norm(y_slot, 9).run_with(&mut scalars)?;

            let mut sums = scalars.to_vec()?;
            sums.push(vector::norm(&Vector::from_slice(exec, &awkward)?)?.convert());
            for scale in [1e-12, 1e-30, 1e12, 1e30, 4e-121, 1e-300, 2e120, 1e300] {
                let scaled = Vec::from_iter(plain.iter().take(2500).map(|&value| value * scale.convert()));
                sums.push(vector::norm(&Vector::from_slice(exec, &scaled)?)?.convert());
            }
            Ok((sums, (columns.to_vec()?, (y.to_vec()?, z.to_vec()?))))
        })?;
    }
    Ok(())
}

fn index_maps<T: Scalar, I: Index>(exec: &Exec) -> Result<()> {
    let mut random = Stream::new(1);
    let repeated = Vec::from_iter((0..70_000).map(|_| I::from_usize(random.below(900) as usize)));
    let distinct = Vec::from_iter((0..300).map(|at| I::from_usize(at * 7 % 1000)));
    for (ids, cols) in [(&repeated[..], 1), (&distinct, 3), (&[], 1)] {
        let whole = Dense::from_columns(1000, cols, values::<T>(1000 * cols, 2))?;
        let listed = Dense::from_rows(ids.len(), cols, values::<T>(ids.len() * cols, 3))?;
        agree(exec, &format!("scattering {} rows of {}", ids.len(), name_of::<T>()), |exec| {
            let map = IndexMap::new(1000, Vector::from_slice(exec, ids)?)?;
            let (mut added, mut set, mut listed) = (whole.to(exec)?, whole.to(exec)?, listed.to(exec)?);
            map.scatter_add(&listed, &mut added)?;
            map.scatter(&listed, &mut set)?;
            map.gather(&added, &mut listed)?;
            Ok((added.to_vec()?, (set.to_vec()?, listed.to_vec()?)))
        })?;
    }
    Ok(())
}

fn systems<T: Float, I: Index>(exec: &Exec) -> Result<()> {
    const ROWS: usize = 2501;
    // Every tenth row lacks all but its farthest entries, which makes its block singular.
    let steps = |row: usize| if row % 10 == 3 { vec![-70, 70] } else { vec![-70, -2, -1, 0, 1, 2, 70] };
    let holed = Shape::banded("holed", ROWS, steps).matrix::<T, I>()?;
    for size in [1, 3, 64] {
        agree(exec, &format!("inverting blocks of {size} {}", name_of::<T>()), |exec| {
            holed.to(exec)?.conj().invert_diagonal_blocks(size)
        })?;
    }

    let mut a = Shape::banded("band", ROWS, |_| vec![-70, -1, 0, 1, 70]).matrix::<T, I>()?;
    a.add_identity(40.0.convert(), T::ONE)?;
    let ids = Vec::from_iter((0..ROWS).step_by(9).chain([0]).map(I::from_usize));
    for (method, size) in [(Method::Cg, 1), (Method::Cg, 4), (Method::BiCgStab, 1), (Method::Gmres, 4)] {
        agree(exec, &format!("{method:?} with blocks of {size} {}", name_of::<T>()), |exec| {
            let (mut a, mut b) = (a.to(exec)?, Vector::from_slice(exec, &values::<T>(ROWS, 2))?);
            let fixed = Vector::from_slice(exec, &values::<T>(ids.len(), 3))?;
            Dirichlet::new(a.pattern(), Vector::from_slice(exec, &ids)?)?.apply(&fixed, &mut a, &mut b)?;
            let (jacobi, mut x) = (Jacobi::with_blocks(&a, size)?, Vector::zeros(exec, ROWS)?);
            let mut solver = Solver::new(method).preconditioner(&jacobi).tolerance(1e-3).restart(3).max_iterations(20);
            // A packed matrix gives its values back for the last residual.
            let report = if size == 1 { solver.solve(&a, &b, &mut x) } else { solver.solve(&a.pack()?, &b, &mut x) }?;
            Ok(((a, b.to_vec()?), (x.to_vec()?, vec![report.iterations() as f64, report.residual()])))
        })?;
    }
    Ok(())
}
