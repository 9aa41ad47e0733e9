//! Pinned copies, sibling executors, and the caller's queues and device memory.

use crate::common::{self, assert_refused, sparse};
use sparsile::generate::{Family, random_values};
use sparsile::{Csr, Dense, ErrorKind, Exec, Pinned, Result, Vector};
use std::sync::Arc;

fn new_values_arrive_from_pinned_memory(exec: &Exec) -> Result<()> {
    let (mut a, x) = (sparse(exec, &[[1f32, 1.0], [0.0, 1.0]])?, Vector::from_slice(exec, &[1f32, 10.0])?);
    let (mut values, mut result, mut packed) = (Pinned::zeros(exec, 3)?, Pinned::zeros(exec, 2)?, a.pack()?);
    assert_eq!(values.as_slice()?, [0.0; 3]);
    for step in [1f32, 2.0, 3.0] {
        values.as_mut_slice()?.copy_from_slice(&[step, 2.0 * step, 3.0 * step]);
        values.upload(&mut a.values_mut()?)?;
        // This must wait for the copy, or the product would see it.
        values.as_mut_slice()?.fill(f32::NAN);
        packed.update(&a)?;
        result.download(&packed.mul(&x)?)?;
        assert_eq!(result.as_slice()?, [21.0 * step, 30.0 * step]);
    }
    Ok(())
}

fn either_side_of_a_copy_may_be_dropped_in_flight(exec: &Exec) -> Result<()> {
    const LEN: usize = 1 << 22;
    let (mut staged, mut vector) = (Pinned::<f32>::zeros(exec, LEN)?, Vector::zeros(exec, LEN)?);
    staged.as_mut_slice()?.fill(7.0);
    staged.upload(&mut vector)?;
    drop(staged);
    let mut back = Pinned::zeros(exec, LEN)?;
    back.download(&vector)?;
    drop(vector);
    let reused = Vector::filled(exec, LEN, 1f32)?;
    assert!(back.as_slice()?.iter().all(|&value| value == 7.0) && reused.get(LEN - 1)? == 1.0);
    Ok(())
}

fn pinned_copies_refuse_what_does_not_fit(exec: &Exec) -> Result<()> {
    let (mut staged, mut dense) = (Pinned::<f32>::zeros(exec, 4)?, Dense::zeros(exec, 2, 2)?);
    assert_refused(staged.upload(&mut dense.view_mut()?.t()), ErrorKind::Invalid, "row after row");
    assert_refused(staged.download(&Vector::zeros(exec, 5)?), ErrorKind::Shape, "4 pinned elements and 5");
    assert_refused(Pinned::<f32>::zeros(exec, usize::MAX), ErrorKind::OutOfMemory, "do not fit");
    Pinned::<f32>::zeros(exec, 0)?.upload(&mut Vector::zeros(exec, 0)?)
}

fn siblings_share_data_in_order(exec: &Exec) -> Result<()> {
    let host: Csr<f32> = Family::Stencil7.matrix(1.0 / 200.0)?;
    let (other, start) = (exec.sibling()?, random_values::<f32>(host.cols(), 1)?);
    let a = host.to(exec)?;
    let shared = a.to(&other)?;
    if let (Some(ours), Some(theirs)) = (exec.device(), other.device()) {
        assert!(ours.properties().queue != theirs.properties().queue && theirs.memory_in_use() == 0);
    }
    // Each step reads what the other queue has just written, and overwrites what it has just read.
    let (mut x, mut y) = (Vector::from_slice(exec, &start)?, Vector::<f32>::zeros(&other, host.rows())?);
    let mut expected = start;
    for _ in 0..8 {
        shared.mul_into(&x, &mut y)?;
        a.mul_into(&y, &mut x)?;
        expected = host.mul(&host.mul(&expected)?)?;
    }
    let mut result = Pinned::zeros(exec, host.rows())?;
    result.download(&y)?;
    result.download(&x)?;
    assert_eq!(result.as_slice()?, expected);
    Ok(())
}

/// Wraps the memory of a vector, which stands in for the caller's own allocation.
fn borrow<T: sparsile::Element>(exec: &Exec, vector: &Arc<Vector<T>>) -> Result<Vector<T>> {
    vector.exec().wait()?;
    // SAFETY: the memory is filled, the clone keeps it allocated, and the tests read it only later.
    unsafe { Vector::from_device_memory(exec, vector.view().lend()?.memory(), vector.len(), vector.clone()) }
}

fn the_callers_memory_is_used_in_place(exec: &Exec) -> Result<()> {
    let floats = |values: &[f32]| Vector::from_slice(exec, values).map(Arc::new);
    let (values, x, y) = (floats(&[1.0, 2.0, 3.0])?, floats(&[0.0, 1.0, 2.0, 0.0, 3.0, 4.0])?, floats(&[9.0; 5])?);
    if exec.is_host() {
        assert_refused(x.view().lend(), ErrorKind::WrongDevice, "has no device memory");
        return Ok(());
    }
    let ids = |ids: &[i32]| Vector::from_slice(exec, ids).map(Arc::new);
    let (offsets, columns) = (ids(&[0, 2, 3])?, ids(&[0, 1, 1])?);
    let a = Csr::new(2, 2, borrow(exec, &offsets)?, borrow(exec, &columns)?, borrow(exec, &values)?)?;
    let (input, mut output) = (borrow(exec, &x)?, borrow(exec, &y)?);
    let mut by_columns = output.view_mut()?.slice(1..5)?.into_matrix(2, 2, (1, 2))?;
    assert_eq!(by_columns.lend_mut()?.offset(), 4);
    a.mul_into(&input.view().slice(1..6)?.into_matrix(2, 2, (3, 1))?, &mut by_columns)?;
    assert_eq!(Arc::strong_count(&y), 2);
    drop(output);
    assert_eq!((Arc::strong_count(&y), y.to_vec()?), (1, vec![9.0, 7.0, 9.0, 10.0, 12.0]));

    assert_refused(
        Csr::new(2, 1, borrow(exec, &offsets)?, borrow(exec, &columns)?, borrow(exec, &values)?),
        ErrorKind::OutOfRange,
        "column 1",
    );
    // SAFETY: it is refused before the memory is used.
    assert_refused(unsafe { Vector::<f32>::from_device_memory(exec, 0, 1, ()) }, ErrorKind::Invalid, "null");
    Ok(())
}

/// An executor on the queue of `exec`, which stands in for the caller's own.
fn on_queue_of(exec: &Exec) -> Option<Result<Exec>> {
    let properties = exec.device()?.properties();
    match exec.name().split(':').next()? {
        #[cfg(feature = "cuda")]
        "cuda" => {
            // SAFETY: parsed executors, with their streams, live as long as the process.
            Some(unsafe { sparsile::executor::Cuda::on_stream(properties.context, properties.queue) }.map(Exec::from))
        }
        // SAFETY: the queue is alive.
        #[cfg(feature = "opencl")]
        "opencl" => Some(unsafe { sparsile::executor::OpenCl::on_queue(properties.queue) }.map(Exec::from)),
        _ => unreachable!("{} is not a built-in device", properties.name),
    }
}

fn work_goes_to_the_callers_queue(exec: &Exec) -> Result<()> {
    let guest = on_queue_of(exec).unwrap_or(Ok(exec.clone()))?;
    let a = sparse(exec, &[[1f32, 2.0], [0.0, 3.0]])?.to(&guest)?;
    let y = a.mul(&Vector::filled(&guest, 2, 1f32)?)?;
    if let Some(device) = exec.device() {
        assert_eq!(y.view().lend()?.queue(), device.properties().queue);
    }
    assert_eq!(y.to_vec()?, [3.0, 3.0]);
    // The queue outlives its guest.
    drop((a, y, guest));
    assert_eq!(Vector::filled(exec, 1, 5f32)?.get(0)?, 5.0);
    Ok(())
}

common::on_every_executor!(
    new_values_arrive_from_pinned_memory,
    either_side_of_a_copy_may_be_dropped_in_flight,
    pinned_copies_refuse_what_does_not_fit,
    siblings_share_data_in_order,
    the_callers_memory_is_used_in_place,
    work_goes_to_the_callers_queue,
);
