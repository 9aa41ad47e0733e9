//! Files exchanged with SciPy. `tests/npz/samples.py` made the samples.

mod common;

use common::{assert_refused, dense, sparse};
use sparsile::io::{self, Field, Reader, Symmetry, WriteOptions};
use sparsile::{Complex, Csr, ErrorKind, Exec, Pattern, Result, f16};
use std::process::Command;

const SAMPLE: [[f64; 4]; 3] = [[1.0, 0.0, 2.0, 0.0], [0.0; 4], [0.0, 3.0, 0.0, 100.0]];

fn sample(name: &str) -> String {
    format!("tests/npz/{name}.npz")
}

#[test]
fn every_layout_and_real_dtype_gives_the_same_matrix() -> Result<()> {
    let paths = Vec::from_iter(glob::glob(&sample("same_*")).unwrap().flatten());
    assert_eq!(paths.len(), 18);
    for path in paths {
        let a: Csr<f64> = io::read(&path)?;
        assert_eq!((dense(&a)?, a.nnz()), (SAMPLE.map(Vec::from).into(), 4), "{path:?}");
    }
    Ok(())
}

#[test]
fn booleans_complex_values_and_odd_shapes() -> Result<()> {
    assert_eq!(io::read::<f64, i32>(sample("bool"))?.values().to_vec()?, [1.0; 4]);
    for name in ["complex64", "complex128"] {
        let a: Csr<Complex<f64>> = io::read(sample(name))?;
        assert_eq!(a.values().to_vec()?, [1.0, 2.0, 3.0, 100.0].map(|re| Complex::new(re, -re / 2.0)));
        assert_refused(io::read::<f64, i32>(sample(name)), ErrorKind::Invalid, "complex");
    }
    let empty: Pattern = io::read_pattern(sample("empty"))?;
    assert_eq!((empty.rows(), empty.cols(), empty.nnz()), (0, 3, 0));
    for name in ["vector_coo", "vector_csr"] {
        assert_eq!(io::read_vector::<f64>(sample(name))?.to_vec()?, SAMPLE[2]);
    }
    let header = Reader::open(sample("same_coo_repeats"))?.header();
    assert_eq!((header.rows(), header.cols(), header.entries(), header.field()), (3, 4, 5, Field::Integer));
    Ok(())
}

#[test]
fn repeated_booleans_are_true() -> Result<()> {
    assert_eq!(io::read::<f64, i32>(sample("bool_repeats"))?.values().to_vec()?, [1.0, 0.0]);
    assert_eq!(io::read::<i32, i64>(sample("bool_repeats"))?.values().to_vec()?, [1, 0]);
    Ok(())
}

#[test]
fn numpy_arrays_are_vectors_and_dense_matrices() -> Result<()> {
    assert_eq!(io::read_vector::<f64>("tests/npz/vector.npy")?.to_vec()?, SAMPLE[2]);
    for name in ["tests/npz/by_rows.npy", "tests/npz/by_columns.npy"] {
        assert_eq!(io::read_dense::<f64>(name)?.to_vec()?, SAMPLE.concat());
        assert_eq!(dense(&io::read::<f64, i32>(name)?)?, SAMPLE);
    }
    let (folder, whole) = (tempfile::tempdir().unwrap(), std::fs::read("tests/npz/vector.npy").unwrap());
    std::fs::write(folder.path().join("b"), &whole[..whole.len() - 1]).unwrap();
    assert_refused(io::read_vector::<f64>(folder.path().join("b")), ErrorKind::Parse, "cut short");
    Ok(())
}

#[test]
fn faults_are_named() {
    for (name, kind, words) in [
        ("bad_dia", ErrorKind::Unsupported, "tocsr"),
        ("bad_dense", ErrorKind::Parse, "save_npz"),
        ("bad_column", ErrorKind::Parse, "bad_column.npz: array \"indices\": position 3: 4 is out of range"),
        ("bad_negative", ErrorKind::Parse, "-2 is out of range"),
        ("bad_offsets", ErrorKind::Parse, "must ascend"),
        ("bad_length", ErrorKind::Parse, "indptr"),
        ("bad_dtype", ErrorKind::Unsupported, "dtype"),
        ("bad_shape", ErrorKind::Limit, "max_empty"),
        ("bad_count", ErrorKind::Limit, "max_entries"),
        ("bad_product", ErrorKind::Parse, "the header is damaged"),
        ("bad_nesting", ErrorKind::Parse, "the header is damaged"),
        ("bad_syntax", ErrorKind::Parse, "the header is damaged"),
        ("bad_tail", ErrorKind::Parse, "data after its end"),
    ] {
        assert_refused(io::read::<f64, i32>(sample(name)), kind, words);
    }
}

#[test]
fn damage_is_refused_or_harmless() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (path, whole) = (folder.path().join("a.npz"), std::fs::read(sample("same_uncompressed")).unwrap());
    std::fs::write(&path, &whole[..whole.len() / 2]).unwrap();
    assert_refused(io::read::<f64, i32>(&path), ErrorKind::Parse, "cut short");
    for at in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x11;
        std::fs::write(&path, damaged).unwrap();
        if let Ok(a) = io::read::<f64, i32>(&path) {
            assert_eq!(dense(&a)?, SAMPLE, "byte {at}");
        }
    }
    Ok(())
}

#[test]
fn what_is_written_reads_back() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.NPZ");
    let wide: Csr<f64, i64> = Csr::new(1, (1 << 32) + 1, vec![0, 2], vec![7, 1 << 32], vec![0.1, -5e-324])?;
    io::write(&path, &wide)?;
    let read: Csr<f64, i64> = Reader::open_with(&path, &io::ReadOptions::new().max_empty(1 << 33))?.read()?;
    assert!(read.pattern().same_as(wide.pattern())?);
    assert_eq!(read.values().to_vec()?, [0.1, -5e-324]);
    assert_refused(io::write_dense(&path, &[1.0]), ErrorKind::Unsupported, "sparse");
    Ok(())
}

#[test]
fn scipy_reads_what_is_written() -> Result<()> {
    let Some(python) = std::env::var_os("SPARSILE_TEST_PYTHON") else {
        common::skip("set SPARSILE_TEST_PYTHON to a Python that has SciPy");
        return Ok(());
    };
    let folder = tempfile::tempdir().unwrap();
    let (mut paths, mut expected) = (Vec::new(), String::new());
    let mut expect = |name: &str, shown: &str| {
        expected += &format!("{shown}\n");
        paths.push(folder.path().join(name));
        folder.path().join(name)
    };
    let a = sparse(&Exec::default(), &[[0.0, 0.1], [-0.1, 0.0]])?;
    let skew = WriteOptions::new().symmetry(Symmetry::SkewSymmetric).comment("two\nlines");
    for name in ["a.npz", "a.mtx", "a.mtx.gz"] {
        io::write_with(expect(name, "float64 [[0.0, 0.1], [-0.1, 0.0]]"), &a, &skew)?;
    }
    io::write(expect("pattern.npz", "bool [[False, True], [True, False]]"), a.pattern())?;
    io::write(expect("pattern.mtx", "float64 [[0.0, 1.0], [1.0, 0.0]]"), a.pattern())?;
    io::write(expect("half.npz", "float32 [[1.5]]"), &sparse(&Exec::default(), &[[f16::from_f32(1.5)]])?)?;
    io::write(expect("whole.npz", "int64 [[9007199254740993]]"), &sparse(&Exec::default(), &[[(1i64 << 53) + 1]])?)?;
    let complex = sparse(&Exec::default(), &[[Complex::new(1.0, 2.0)]])?;
    for name in ["complex.npz", "complex.mtx"] {
        io::write(expect(name, "complex128 [[(1-2j)]]"), complex.h())?;
    }
    let block = sparsile::Dense::from_rows(2, 2, vec![1, 2, 3, 4])?;
    io::write_dense(expect("dense.mtx", "int64 [[1, 2], [3, 4]]"), &block)?;

    let shown = Command::new(python).args(["tests/npz/samples.py", "show"]).args(paths).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&shown.stdout), expected, "{}", String::from_utf8_lossy(&shown.stderr));
    Ok(())
}
