//! Streams batches through a product, and measures what overlapping the copies with it gains.
//!
//! `cargo run --release --features cuda --example overlap -- [EXECUTOR]`

use sparsile::generate::{Family, random_values};
use sparsile::{Csr, Exec, Pinned, Result, Vector};
use std::time::{Duration, Instant};

const BATCHES: usize = 120;

/// One queue, with the buffers for one batch. All lanes share the matrix.
struct Lane {
    a: Csr<f32>,
    input: Pinned<f32>,
    x: Vector<f32>,
    y: Vector<f32>,
    output: Pinned<f32>,
}

impl Lane {
    fn new(a: &Csr<f32>, input: &[f32]) -> Result<Self> {
        let exec = a.exec().sibling()?;
        let mut lane = Self {
            a: a.to(&exec)?,
            input: Pinned::zeros(&exec, a.cols())?,
            x: Vector::zeros(&exec, a.cols())?,
            y: Vector::zeros(&exec, a.rows())?,
            output: Pinned::zeros(&exec, a.rows())?,
        };
        lane.input.as_mut_slice()?.copy_from_slice(input);
        Ok(lane)
    }

    /// The host waits for none of this.
    fn queue_batch(&mut self) -> Result<()> {
        self.input.upload(&mut self.x)?;
        self.a.mul_into(&self.x, &mut self.y)?;
        self.output.download(&self.y)
    }
}

fn time_of_batch(lanes: &mut [Lane], expected: &[f32]) -> Result<Duration> {
    let start = Instant::now();
    for batch in 0..BATCHES {
        lanes[batch % lanes.len()].queue_batch()?;
    }
    lanes.iter().try_for_each(|lane| lane.a.exec().wait())?;
    let time = start.elapsed() / BATCHES as u32;
    for lane in lanes {
        assert!(lane.output.as_slice()? == expected);
    }
    Ok(time)
}

fn main() -> Result<()> {
    let exec: Exec = std::env::args().nth(1).as_deref().unwrap_or("cuda").parse()?;
    let host: Csr<f32> = Family::Stencil27.matrix(1.0)?;
    let input = random_values::<f32>(host.cols(), 1)?;
    let (a, expected) = (host.to(&exec)?, host.mul(&input)?);
    let mut lanes = [Lane::new(&a, &input)?, Lane::new(&a, &input)?, Lane::new(&a, &input)?];
    // The first batches compile the kernels.
    time_of_batch(&mut lanes, &expected)?;
    let alone = time_of_batch(&mut lanes[..1], &expected)?;
    println!("{a:?}\n1 queue: {alone:.1?} a batch");
    for queues in 2..=lanes.len() {
        let time = time_of_batch(&mut lanes[..queues], &expected)?;
        println!("{queues} queues: {time:.1?} a batch, {:.2} times as fast", alone.div_duration_f64(time));
    }
    Ok(())
}
