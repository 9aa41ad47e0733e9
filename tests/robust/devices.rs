//! Devices with the least that OpenCL promises, and what is left of executors that are dropped.

use crate::common::{assert_refused, sparse};
use crate::operands::scattered;
use crate::watched::Watch;
use sparsile::generate::random_values;
use sparsile::{Complex, Csr, Dense, ErrorKind, Exec, Index, Result, Scalar, Vector, Widest, f16};

crate::on_every_device!(
    wide_types_fit_local_memory,
    arrays_stay_within_the_largest_allocation,
    memory_forgets_dropped_executors,
    a_dropped_sibling_has_finished
);

fn wide_types_fit_local_memory(exec: &Exec) -> Result<()> {
    fn products<A, X, I: Index>(exec: &Exec, widths: &[usize]) -> Result<()>
    where
        A: Scalar + Widest<X, X>,
        X: Scalar,
    {
        let a: Csr<A, I> = scattered::<I>(3000, [1024, 0, 2100, 3, 1023, 40, 1025])?.cast()?;
        for &width in widths {
            let x = Dense::from_rows(3000, width, random_values::<X>(3000 * width, 1)?)?;
            let product = |exec| {
                let mut y = Dense::<X>::zeros(exec, 7, width)?;
                a.to(exec)?.mul_into(&x.to(exec)?, &mut y).and_then(|()| y.to_vec())
            };
            assert!(
                product(exec)? == product(&Exec::reference())?,
                "{width} columns of {}",
                std::any::type_name::<X>()
            );
        }
        Ok(())
    }
    let (_, exec) = &Watch::new(exec);
    products::<Complex<f64>, Complex<f64>, i32>(exec, &[1, 4])?;
    products::<Complex<f64>, Complex<f32>, i64>(exec, &[1, 4])?;
    products::<f16, f16, i32>(exec, &[16])?;
    let a: Csr<Complex<f64>, i64> = scattered::<i64>(3, [3; 1500])?.cast()?;
    assert!(a.to(exec)?.transpose()?.values().to_vec()? == a.transpose()?.values().to_vec()?);
    Ok(())
}

fn arrays_stay_within_the_largest_allocation(exec: &Exec) -> Result<()> {
    let (_, exec) =
        Watch::with(exec, |properties| (properties.largest_allocation, properties.pools_memory) = (80_008, true));
    let largest = Vector::from_slice(&exec, &[1.0; 10_001])?;
    assert_eq!((largest.get(10_000)?, exec.device().unwrap().memory_in_use()), (1.0, 80_008));
    assert_refused(Vector::<f64>::zeros(&exec, 10_002), ErrorKind::OutOfMemory, "allows 80008 in one array");
    Ok(())
}

fn memory_forgets_dropped_executors(exec: &Exec) -> Result<()> {
    let (long_lived, host) = (Vector::from_slice(exec, &[1, 2, 3])?, Exec::reference());
    let (watch, reader) = Watch::with(exec, |properties| properties.pools_memory = true);
    let mut copy = Vector::<i32>::from_slice(&reader, &[0; 3])?;
    copy.view_mut()?.copy_from(&long_lived)?;
    drop(Vector::from_slice(&reader, &[0; 1000])?);
    let result = copy.to(exec)?;
    drop((copy, reader));
    assert_eq!(watch.ledger().live.len(), 1, "no spare memory is kept for the sake of a result");
    assert_eq!(result.to(&host)?.to_vec()?, [1, 2, 3]);
    drop(result);
    assert!(watch.is_dropped(), "memory that a driver has read keeps it alive");
    Ok(())
}

fn a_dropped_sibling_has_finished(exec: &Exec) -> Result<()> {
    let (step, mut counts) = (sparse(exec, &[[1.0]])?, Dense::<f64>::zeros(exec, 1, 1)?);
    let one = Dense::from_rows(1, 1, vec![1.0])?.to(exec)?;
    for round in 1..4 {
        let step = step.to(&exec.sibling()?)?;
        (0..100).try_for_each(|_| step.mul_add(1.0, &one, 1.0, &mut counts))?;
        drop(step);
        assert_eq!(counts.to_vec()?, [f64::from(100 * round)]);
    }
    Ok(())
}

/// CUDA reads such memory only when the copy's turn comes, which must be before the borrow ends.
#[test]
#[cfg(feature = "cuda")]
fn uploads_are_done_with_managed_and_registered_memory() -> Result<()> {
    use cudarc::driver::sys;
    const LEN: usize = 1 << 20;
    let Some(exec) = crate::common::executor("cuda") else { return Ok(()) };
    let (mut busy, mut plain) = (Vector::<u32>::zeros(&exec, 1 << 26)?, vec![0u32; LEN]);
    // SAFETY: the context is alive, and each piece of memory is used only until it is given up.
    unsafe {
        let (mut managed, context) = (0, exec.device().unwrap().properties().context);
        sys::cuCtxSetCurrent(context as _).result().unwrap();
        sys::cuMemAllocManaged(&mut managed, 4 * LEN, sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32)
            .result()
            .unwrap();
        sys::cuMemHostRegister_v2(plain.as_mut_ptr().cast(), 4 * LEN, 0).result().unwrap();
        for source in [std::slice::from_raw_parts_mut(managed as *mut u32, LEN), &mut plain[..]] {
            source.fill(7);
            (0..100).try_for_each(|round| busy.view_mut()?.fill(round))?;
            let uploaded = Vector::from_slice(&exec, source)?;
            source.fill(8);
            assert!(uploaded.to_vec()?.iter().all(|&value| value == 7));
        }
        sys::cuMemHostUnregister(plain.as_mut_ptr().cast()).result().unwrap();
        sys::cuMemFree_v2(managed).result().unwrap();
    }
    Ok(())
}
