//! Writes what `scipy.sparse.load_npz` reads as a `csr_array`.

use crate::io::write_whole;
use crate::{Complex, Csr, ElementType, Index, Result, Scalar, Value};
use npyz::{AutoSerialize, DType, WriteOptions, WriterBuilder};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, ZipWriter};

/// Writes a matrix that is on the host. SciPy has no 16-bit floats or patterns, so those become
/// `float32` and `bool`.
pub(in crate::io) fn write<T: Value, I: Index>(path: &Path, matrix: &Csr<T, I>) -> Result<()> {
    let ((offsets, columns), values) = (matrix.pattern().as_slices()?, matrix.values().as_slice()?);
    let narrow = matrix.rows().max(matrix.cols()).max(matrix.nnz()) <= i32::LIMIT;
    write_whole(path, |out| {
        let mut archive = Archive(ZipWriter::new_stream(FailsOnce(Some(out))));
        archive.format()?;
        archive.list("shape", &[matrix.rows(), matrix.cols()], |extent| extent as i64)?;
        for (name, ids) in [("indptr", offsets), ("indices", columns)] {
            if narrow {
                archive.list(name, ids, |id| id.to_usize() as i32)?;
            } else {
                archive.list(name, ids, |id| id.to_usize() as i64)?;
            }
        }
        match T::TYPE {
            ElementType::Unit | ElementType::Bool => archive.data::<T, bool>(values),
            ElementType::I32 => archive.data::<T, i32>(values),
            ElementType::I64 => archive.data::<T, i64>(values),
            ElementType::F16 | ElementType::Bf16 | ElementType::F32 => archive.data::<T, f32>(values),
            ElementType::C32 => archive.data::<T, Complex<f32>>(values),
            ElementType::C64 => archive.data::<T, Complex<f64>>(values),
            _ => archive.data::<T, f64>(values),
        }?;
        archive.list("_is_array", &[true], |flag| flag)?;
        let FailsOnce(out) = archive.0.finish()?.into_inner();
        out.map(drop).ok_or_else(|| io::Error::other("a write failed"))
    })
}

/// Drops all that follows a failed write. A `ZipWriter` writes on when it is dropped, and would
/// print a second failure to standard error.
struct FailsOnce<'a>(Option<&'a mut dyn Write>);

impl FailsOnce<'_> {
    fn attempt(&mut self, action: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        self.0.as_mut().map_or(Ok(()), |out| action(out)).inspect_err(|_| self.0 = None)
    }
}

impl Write for FailsOnce<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|out| out.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(|out| out.flush())
    }
}

struct Archive<'a>(ZipWriter<StreamWriter<FailsOnce<'a>>>);

impl Archive<'_> {
    fn member(
        &mut self,
        name: &str,
        write: impl FnOnce(&mut BufWriter<&mut dyn Write>) -> io::Result<()>,
    ) -> io::Result<()> {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .compression_level(Some(1))
            .large_file(true);
        self.0.start_file(format!("{name}.npy"), options)?;
        let mut buffered = BufWriter::with_capacity(1 << 16, &mut self.0 as &mut dyn Write);
        write(&mut buffered)?;
        buffered.into_inner().map(drop).map_err(io::IntoInnerError::into_error)
    }

    fn format(&mut self) -> io::Result<()> {
        let three_bytes = DType::Plain("|S3".parse().map_err(io::Error::other)?);
        self.member("format", |out| {
            let mut array = WriteOptions::<[u8]>::new().dtype(three_bytes).shape(&[]).writer(out).begin_nd()?;
            array.push(b"csr")?;
            array.finish()
        })
    }

    fn list<E: Copy, N: AutoSerialize>(&mut self, name: &str, list: &[E], convert: impl Fn(E) -> N) -> io::Result<()> {
        self.member(name, |out| {
            let mut array = WriteOptions::new().default_dtype().shape(&[list.len() as u64]).writer(out).begin_nd()?;
            array.extend(list.iter().copied().map(convert))?;
            array.finish()
        })
    }

    fn data<T: Value, N: Scalar + AutoSerialize>(&mut self, values: &[T]) -> io::Result<()> {
        self.list("data", values, T::convert::<N>)
    }
}
