//! The kernels that a device keeps for large matrices, tried on small ones.

use crate::common::{on_every_executor, skip};
use crate::operands::{from_rows, scattered, supernodal};
use crate::watched::Watch;
use sparsile::executor::device::Dialect;
use sparsile::generate::random_values;
use sparsile::{Csr, Dense, Exec, Index, MulOptions, Result, Scalar, Value, Vector, Widest, conformance, f16};

on_every_executor!(conforms, heights, widths, types, unrelated_rows, hot_columns, long_sums);

pub fn has_warps(exec: &Exec) -> bool {
    exec.device().is_some_and(|device| device.properties().dialect != Dialect::OpenCl)
}

fn conforms(exec: &Exec) -> Result<()> {
    if !has_warps(exec) {
        skip("this executor has no other kernels for small matrices");
        return Ok(());
    }
    let (_, exec) = Watch::new(exec);
    let groups = [
        conformance::spmv,
        conformance::spmv_types,
        conformance::spmv_semirings,
        conformance::spmm,
        conformance::sddmm,
    ];
    groups.iter().try_for_each(|group| group(&exec))
}

/// Holds `case` to the Reference, and returns whether a device ran kernels of all these files.
fn uses<T: Scalar>(exec: &Exec, files: &[&str], case: impl Fn(&Exec) -> Result<Vec<T>>) -> Result<Option<bool>> {
    let watched = exec.device().map(|_| Watch::new(exec));
    let (ours, expected) = (case(watched.as_ref().map_or(exec, |(_, exec)| exec))?, case(&Exec::reference())?);
    let bits = |value: &T| value.convert::<f64>().to_bits();
    assert_eq!(ours.len(), expected.len());
    assert_eq!(
        ours.iter().map(bits).zip(expected.iter().map(bits)).position(|(ours, expected)| ours != expected),
        None
    );
    Ok(watched
        .map(|(watch, _)| files.iter().all(|file| watch.ledger().kernels.iter().any(|ran| ran.starts_with(file)))))
}

/// Tries SpMM and SDDMM, and returns whether a device used supernodes for both.
fn supernodes<T: Scalar + Widest<T, T>, I: Index>(
    exec: &Exec,
    a: &Csr<f64, I>,
    width: usize,
    is_plain: bool,
) -> Result<Option<bool>> {
    uses(exec, &["spmm_supernodes", "sddmm_supernodes"], |exec| {
        let dense = |rows, seed| Dense::from_rows(rows, width, random_values::<T>(rows * width, seed)?)?.to(exec);
        let (mut a, x, mut y) = (a.cast::<T>()?.to(exec)?, dense(a.cols(), 1)?, dense(a.rows(), 2)?);
        let mask = Vector::from_iter((0..a.rows()).map(|row| row % 5 != 1)).to(exec)?;
        let (alpha, beta) = if is_plain { (1.0, 0.0) } else { (0.75f64, -0.5f64) };
        let options = MulOptions::new().alpha(alpha.convert()).beta(beta.convert());
        a.mul_with(&x, &mut y, &if is_plain { options } else { options.mask(&mask) })?;
        a.sddmm::<T>(alpha.convert(), &y, &x.t(), beta.convert())?;
        Ok([y.elements().to_vec()?, a.values().to_vec()?].concat())
    })
}

fn heights(exec: &Exec) -> Result<()> {
    for (height, longest) in [(1, 32), (2, 33), (3, 256), (4, 20)] {
        assert_ne!(supernodes::<f32, i32>(exec, &supernodal(1500, 1500, height, longest)?, 64, true)?, Some(false));
    }
    Ok(())
}

fn widths(exec: &Exec) -> Result<()> {
    for (height, width) in [(3, 32), (1, 67), (1, 100)] {
        assert_ne!(supernodes::<f32, i32>(exec, &supernodal(900, 700, height, 70)?, width, false)?, Some(false));
    }
    Ok(())
}

fn types(exec: &Exec) -> Result<()> {
    assert_ne!(supernodes::<f16, i32>(exec, &supernodal(700, 900, 2, 70)?, 64, false)?, Some(false));
    assert_ne!(supernodes::<f64, i64>(exec, &supernodal(700, 700, 3, 70)?, 72, false)?, Some(false));
    Ok(())
}

fn unrelated_rows(exec: &Exec) -> Result<()> {
    assert_ne!(supernodes::<f32, i32>(exec, &scattered(4000, [16; 4000])?, 64, true)?, Some(true));
    Ok(())
}

/// Whether the device keeps hot columns in local memory.
pub fn has_table(exec: &Exec) -> bool {
    has_warps(exec) && exec.device().is_some_and(|device| device.properties().local_memory >= 163 << 10)
}

/// More columns are in use than a table holds, and rows of every kind use them. Runs span too many for slices.
fn power_law() -> Result<Csr<f64>> {
    const COLS: usize = 200_000;
    let mut random = fastrand::Rng::with_seed(3);
    let row = |row: usize| {
        let len = if row % 4000 == 7 { 3000 } else { [0, 2, 31, 60][row % 4] };
        std::collections::BTreeSet::from_iter(
            (0..len).map(|_| (random.f64().powi(3) * COLS as f64) as usize * 7919 % COLS),
        )
    };
    from_rows(COLS, (0..40_000).map(row))
}

fn packed_product<T: Scalar + Widest<T, T>, I: Index>(exec: &Exec, a: &Csr<T, I>) -> Result<Vec<T>> {
    a.to(exec)?.pack()?.mul(&Vector::from_slice(exec, &random_values::<T>(a.cols(), 1)?)?)?.to_vec()
}

fn hot_columns(exec: &Exec) -> Result<()> {
    let (a, files) = (power_law()?, ["hot_columns", if has_table(exec) { "spmv_table" } else { "spmv_tiles" }]);
    assert_ne!(uses(exec, &files, |exec| packed_product(exec, &a))?, Some(false));
    Ok(())
}

/// With no GPU at hand, this is what gives NVRTC the kernel with a table.
#[test]
fn cuda_is_asked_for_a_table() -> Result<()> {
    let Some(exec) = crate::common::executor("opencl") else { return Ok(()) };
    let ((_, exec), a) = (Watch::with(&exec, |_| {}), power_law()?);
    let files = crate::common::replay::and_as_cuda(&exec, &|exec| {
        packed_product(exec, &a)?;
        packed_product(exec, &a.cast::<f32>()?.cast_index::<i64>()?).map(drop)
    })?;
    assert_eq!(files.contains("spmv_table.cl"), exec.device().unwrap().properties().local_memory >= 48 << 10);
    Ok(())
}

/// With warps, only sums of over 2^23 terms take a second kernel.
fn long_sums(exec: &Exec) -> Result<()> {
    if !has_warps(exec) {
        skip("this executor has no other kernels for short vectors");
        return Ok(());
    }
    let x = random_values::<f32>(8_400_000, 1)?;
    let sums = |exec: &Exec| {
        let x = Vector::from_slice(exec, &x)?;
        Ok(vec![sparsile::vector::dot(&x, &x)?, sparsile::vector::norm(&x)?])
    };
    assert_eq!(uses(exec, &["map.cl:merge"], sums)?, Some(true));
    Ok(())
}
