//! SciPy, in a process of its own. Matrices travel through pipes as raw arrays.

use super::{failure, find};
use sparsile::{Csr, Result};
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

pub fn version() -> Result<String> {
    let version = python("import scipy; print(scipy.__version__)", &[])?;
    Ok(format!("SciPy {}", String::from_utf8_lossy(&version).trim()))
}

/// The transpose by `tocsc`, and its median time.
pub fn transpose(a: &Csr<f64>) -> Result<(Csr<f64>, Duration)> {
    let (offsets, columns) = a.pattern().as_slices()?;
    let shape = [a.rows(), a.cols(), a.nnz()].map(|count| count as i32);
    let ids = shape.iter().chain(offsets).chain(columns).flat_map(|id| id.to_ne_bytes());
    let input = Vec::from_iter(ids.chain(a.values().as_slice()?.iter().flat_map(|value| value.to_ne_bytes())));

    let output = python(include_str!("transpose.py"), &input)?;
    let (ids, reals) = output.split_at(size_of::<i32>() * (a.cols() + 1 + a.nnz()));
    let mut offsets = Vec::from_iter(ids.as_chunks().0.iter().copied().map(i32::from_ne_bytes));
    let mut values = Vec::from_iter(reals.as_chunks().0.iter().copied().map(f64::from_ne_bytes));
    let (columns, seconds) = (offsets.split_off(a.cols() + 1), values.split_off(a.nnz())[0]);
    Ok((Csr::new(a.cols(), a.rows(), offsets, columns, values)?, Duration::from_secs_f64(seconds)))
}

/// What a Python program writes, given `input`.
pub fn python(program: &str, input: &[u8]) -> Result<Vec<u8>> {
    let mut command = Command::new(find("bin/python")?);
    let mut child =
        command.args(["-c", program]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(failure)?;
    let written = child.stdin.take().map(|mut pipe| pipe.write_all(input));
    let output = child.wait_with_output().map_err(failure)?;
    written.transpose().map_err(failure)?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(failure(format!("Python ended with {}", output.status)))
    }
}
