//! Building, checking, copying, casting and transposing.

use super::inputs::{awkward_values, mixed, name_of, shapes, values};
use super::{Ids, agree, refusal};
use crate::random::Stream;
use crate::{Complex, Dense, Exec, Index, Number, Pattern, Result, Scalar, Triplets, Vector, bf16, f16};

/// Constructors, triplets, dense copies, casts and transposes.
#[inline]
pub fn storage(exec: &Exec) -> Result<()> {
    faults::<i32>(exec)?;
    faults::<i64>(exec)?;
    transposes::<f64, i32>(exec)?;
    transposes::<Complex<f32>, u64>(exec)?;
    triplets::<f32, i32>(exec)?;
    triplets::<f16, i64>(exec)?;
    triplets::<Complex<f64>, u32>(exec)?;
    triplets::<bool, usize>(exec)?;
    selections::<f32, i32>(exec)?;
    selections::<f16, i64>(exec)?;
    copies::<bool>(exec)?;
    copies::<bf16>(exec)?;
    copies::<f32>(exec)?;
    copies::<i64>(exec)?;
    copies::<Complex<f64>>(exec)?;
    casts::<f64, f32>(exec)?;
    casts::<f64, f16>(exec)?;
    casts::<f32, bf16>(exec)?;
    casts::<f16, f64>(exec)?;
    casts::<f64, i32>(exec)?;
    casts::<f32, i64>(exec)?;
    casts::<i64, f32>(exec)?;
    casts::<i64, i32>(exec)?;
    casts::<i32, bool>(exec)?;
    casts::<bool, Complex<f32>>(exec)?;
    casts::<Complex<f64>, Complex<f32>>(exec)?;
    casts::<Complex<f32>, f64>(exec)
}

/// Valid arrays, and then the same with one element spoilt.
fn faults<I: Index>(exec: &Exec) -> Result<()> {
    let pattern = mixed().pattern::<I>()?;
    let (rows, cols, nnz) = (pattern.rows(), pattern.cols(), pattern.nnz());
    let spoilt = [(0, 0, 0), (0, 350, 1), (0, 9, usize::MAX), (1, 3000, 0), (1, nnz - 1, cols), (1, 0, usize::MAX)];
    for (array, position, value) in spoilt {
        let mut arrays = [pattern.offsets().to_vec()?, pattern.column_ids().to_vec()?];
        arrays[array][position] = I::from_usize(value);
        agree(exec, &format!("checking array {array} at {position} ({})", name_of::<I>()), |exec| {
            let [offsets, columns] = [Vector::from_slice(exec, &arrays[0])?, Vector::from_slice(exec, &arrays[1])?];
            let as_triplets =
                Triplets::from_arrays(cols, cols, columns.clone(), columns.clone(), Vector::<f32>::zeros(exec, nnz)?);
            Ok((refusal(Pattern::new(rows, cols, offsets, columns))?, refusal(as_triplets)?))
        })?;
    }
    agree(exec, "comparing and casting patterns", |exec| {
        let (ours, mut columns) = (pattern.to(exec)?, pattern.column_ids().to_vec()?);
        let round_trip = ours.cast_index::<u32>()?.cast_index::<u64>()?.cast_index::<I>()?;
        columns[nnz - 1] = I::from_usize(cols - 1);
        let other = Pattern::new(rows, cols, pattern.offsets(), columns)?.to(exec)?;
        Ok((vec![ours.same_as(&round_trip)?, ours.same_as(&other)?], round_trip))
    })
}

fn transposes<T: Scalar, I: Index>(exec: &Exec) -> Result<()> {
    for shape in shapes() {
        let a = shape.matrix::<T, I>()?;
        agree(exec, &format!("transposing {} ({})", shape.name, name_of::<I>()), |exec| {
            let a = a.to(exec)?;
            let positions = Ids(a.pattern().transpose()?.positions().to_vec()?);
            Ok((positions, (a.h().to_csr()?, a.conj().to_csr()?)))
        })?;
    }
    Ok(())
}

fn triplets<T: Scalar, I: Index>(exec: &Exec) -> Result<()> {
    for (rows, cols, len) in
        [(0, 0, 0), (3, 4, 0), (1, 1, 700), (300, 40, 50_000), (70_000, 1 << 30, 90_000), (2, 90_000, 70_000)]
    {
        let mut random = Stream::new(len as u64);
        let mut ids =
            |bound: usize| Vec::from_iter((0..len).map(|_| I::from_usize(random.below(bound as u64) as usize)));
        let list = Triplets::from_arrays(rows, cols, ids(rows), ids(cols), values::<T>(len, 4))?;
        agree(exec, &format!("{len} triplets of {} in {rows}x{cols}", name_of::<T>()), |exec| list.to(exec)?.to_csr())?;
        agree(exec, &format!("{len} triplets with their repeats in {rows}x{cols}"), |exec| {
            let (sorted, order) = list.to(exec)?.to_multi_pattern()?;
            Ok((sorted, Ids(order.to_vec()?)))
        })?;
    }
    Ok(())
}

fn selections<T: Scalar, I: Index>(exec: &Exec) -> Result<()> {
    let source = Dense::from_rows(301, 24, values::<T>(301 * 24, 5))?;
    let ids = Vector::from_iter((0..9000).map(|at| I::from_usize(at * at % 300)));
    agree(exec, &format!("selecting rows of {}", name_of::<T>()), |exec| {
        let (ours, ids) = (source.to(exec)?, ids.to(exec)?);
        let mut found = ours.elements().select(&ids)?.to_vec()?;
        for (rows, cols) in [(0..301, 0..24), (1..301, 0..24), (0..300, 3..8), (1..301, 2..3), (0..301, 5..5)] {
            found.extend(ours.view().block(rows, cols)?.select_rows(&ids)?.to_vec()?);
        }
        Ok((found, refusal(ours.t().select_rows(&ids))?))
    })
}

fn copies<T: Scalar>(exec: &Exec) -> Result<()> {
    let source = Dense::from_rows(301, 170, values::<T>(301 * 170, 6))?;
    agree(exec, &format!("dense copies of {}", name_of::<T>()), |exec| {
        let (ours, mut target) = (source.to(exec)?, Dense::zeros(exec, 200, 310)?);
        target.view_mut()?.block(1..171, 5..306)?.copy_from(&ours.t())?;
        target.view_mut()?.block(180..190, 0..20)?.copy_from(&source.view().block(3..13, 7..27)?)?;
        target.view_mut()?.column(309)?.fill(T::ONE)?;
        Ok((target.to_vec()?, target.t().block(2..300, 1..199)?.to_vec()?))
    })
}

fn casts<T: Scalar, U: Scalar>(exec: &Exec) -> Result<()> {
    let edges = [
        1.0,
        2.0,
        0.5,
        -1.0,
        65_519.0,
        65_520.0,
        2_147_483_647.0,
        2_147_483_648.0,
        -2_147_483_648.0,
        1e19,
        3.4e38,
        1e39,
    ];
    let mut all = awkward_values::<T>(2000, 8);
    all.extend(edges.map(|edge| T::from_number(Number::Real(edge))));
    all.push(T::from_number(Number::Real(2f64.powi(63))));
    let (fitting, others): (Vec<T>, Vec<T>) =
        all.iter().partition(|value| U::checked_from_number(value.to_number()).is_some());
    let name = format!("casting {} to {}", name_of::<T>(), name_of::<U>());
    agree(exec, &name, |exec| Vector::from_slice(exec, &fitting)?.cast::<U>()?.to_vec())?;
    for &value in others.iter().rev().take(12).chain(others.first()) {
        let spoilt = [&fitting[..], &[value, value]].concat();
        agree(exec, &name, |exec| refusal(Vector::from_slice(exec, &spoilt)?.cast::<U>()))?;
    }
    Ok(())
}
