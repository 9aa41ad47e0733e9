//! Mixes a kernel of your own, launched by cudarc, with ours: one stream, and no copies.
//!
//! `cargo run --release --features cuda --example own_kernel`

use cudarc::driver::{CudaContext, DevicePtr, LaunchConfig, PushKernelArg};
use sparsile::executor::Cuda;
use sparsile::{Csr, Exec, Vector};

const RELU: &str = r#"
extern "C" __global__ void relu(float* values, unsigned len) {
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at < len) values[at] = fmaxf(values[at], 0.0f);
}"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // cudarc panics where there is no driver, so ask first.
    Cuda::new(0)?;
    let context = CudaContext::new(0)?;
    let stream = context.new_stream()?;
    let relu = context.load_module(cudarc::nvrtc::compile_ptx(RELU)?)?.load_function("relu")?;
    // SAFETY: the stream is the context's, and both are dropped after everything below.
    let exec = Exec::from(unsafe { Cuda::on_stream(context.cu_ctx() as u64, stream.cu_stream() as u64) }?);

    // Your memory, as our dense matrix.
    let features = stream.clone_htod(&[1f32, -2.0, -3.0, 4.0])?;
    let (pointer, len) = (features.device_ptr(&stream).0, features.len());
    // SAFETY: the copy above is on this stream, and the vector keeps the allocation from here on.
    let features = unsafe { Vector::<f32>::from_device_memory(&exec, pointer, len, features) }?;
    let features = features.view().into_matrix(2, 2, (2, 1))?;

    let a: Csr<f32> = Csr::new(2, 2, vec![0, 2, 3], vec![0, 1, 1], vec![1.0, 1.0, 2.0])?.to(&exec)?;
    let mut hidden = a.mul(&features)?;

    // Our memory, lent to your kernel.
    {
        let mut view = hidden.view_mut()?;
        let (loan, len) = (view.lend_mut()?, len as u32);
        let pointer = loan.memory() + loan.offset() as u64;
        // SAFETY: the kernel touches `len` floats, on the loan's stream.
        unsafe { stream.launch_builder(&relu).arg(&pointer).arg(&len).launch(LaunchConfig::for_num_elems(len)) }?;
    }

    let output = a.mul(&hidden)?.to_vec()?;
    println!("A relu(A X) = {output:?}");
    assert_eq!(output, [0.0, 10.0, 0.0, 16.0]);
    Ok(())
}
