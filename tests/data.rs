//! The public matrices give the values that SciPy gave, and the malformed files are refused.

mod common;

use sparsile::io::{self, Field, Reader};
use sparsile::{Complex, Csr, ErrorKind, Exec, MulOptions, Result, Scalar, Strategy, Vector};
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

/// A line of `expected.tsv`, by column name.
type Expected<'a> = HashMap<&'a str, &'a str>;

fn matrix_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| !path.ends_with("expected.tsv")).collect()
}

/// `without_values` files of the folder have no line in its table.
fn check_folder(exec: &Exec, name: &str, without_values: usize) -> Result<()> {
    let Some(folder) = common::data(name) else { return Ok(()) };
    let table = fs::read_to_string(folder.join("expected.tsv")).unwrap();
    let (names, lines) = table.split_once('\n').unwrap();
    assert_eq!(lines.lines().count() + without_values, matrix_files(&folder).len());
    for line in lines.lines() {
        let expected: Expected<'_> = names.split('\t').zip(line.split('\t')).collect();
        let file = Reader::open(folder.join(expected["file"]))?;
        let header = file.header();
        assert_eq!(
            [header.field().to_string(), header.symmetry().to_string()],
            [expected["field"], expected["symmetry"]]
        );
        match header.field() {
            Field::Complex => check_matrix::<Complex<f64>>(exec, file.read()?, &expected)?,
            _ => check_matrix::<f64>(exec, file.read()?, &expected)?,
        }
    }
    Ok(())
}

fn check_matrix<T: Scalar>(exec: &Exec, host: Csr<T>, expected: &Expected<'_>) -> Result<()> {
    let file = expected["file"];
    let number = |name: &str| expected[name].parse::<f64>().unwrap();
    let lengths = Vec::from_iter(host.pattern().as_slices()?.0.windows(2).map(|ends| (ends[1] - ends[0]) as usize));
    for (name, found) in [
        ("rows", host.rows()),
        ("cols", host.cols()),
        ("nnz", host.nnz()),
        ("max_row_len", lengths.iter().copied().max().unwrap_or(0)),
        ("empty_rows", lengths.iter().filter(|&&len| len == 0).count()),
    ] {
        assert_eq!(found.to_string(), expected[name], "{name} of {file}");
    }

    let input =
        |len| Vector::<T>::from_iter((0..len).map(|at: usize| sparsile::Value::convert(1.0 + (at % 7) as f64 / 8.0)));
    let (a, x) = (host.to(exec)?, input(host.cols()).to(exec)?);
    let parts = |y: Vector<T>| y.into_vec().map(|y| Vec::from_iter(y.iter().map(|value| value.to_number().parts())));
    let (y, transposed) = (parts(a.mul(&x)?)?, parts(a.t().mul(&input(a.rows()).to(exec)?)?)?);
    let norm = |y: &[(f64, f64)]| y.iter().map(|(re, im)| re * re + im * im).sum::<f64>().sqrt();
    let sum_scale = number("norm_ax") * number("rows").sqrt();
    for (name, found, scale) in [
        ("sum_ax_re", y.iter().map(|part| part.0).sum(), sum_scale),
        ("sum_ax_im", y.iter().map(|part| part.1).sum(), sum_scale),
        ("norm_ax", norm(&y), number("norm_ax")),
        ("norm_atx", norm(&transposed), number("norm_atx")),
    ] {
        let wanted = number(name);
        let close = scale.is_finite() && (found - wanted).abs() <= 1e-12 * scale;
        assert!(
            close || found == wanted || (found.is_nan() && wanted.is_nan()),
            "{name} of {file}: {found}, not {wanted}"
        );
    }

    let bits = |y: Vec<(f64, f64)>| {
        let of = |part: f64| (!part.is_nan()).then(|| part.to_bits());
        Vec::from_iter(y.into_iter().map(|(re, im)| (of(re), of(im))))
    };
    let oracle = bits(parts(host.to(&Exec::reference())?.mul(&input(a.cols()))?)?);
    assert!(bits(y) == oracle, "the bits of {file}");
    assert!(bits(parts(a.pack()?.mul(&x)?)?) == oracle, "the bits of {file}, packed");
    for strategy in [Strategy::Classical, Strategy::LoadBalance, Strategy::MergePath] {
        let mut y = Vector::zeros(exec, a.rows())?;
        a.mul_with::<_, Vector<T>, _>(&x, &mut y, &MulOptions::new().strategy(strategy))?;
        assert!(bits(parts(y)?) == oracle, "the bits of {file}, {strategy}");
    }
    // The product of this one has over 2^31 entries, and tests/spgemm.rs sees it refused.
    if file == "arrow.mtx.gz" { Ok(()) } else { check_product(&a, expected) }
}

fn check_product<T: Scalar>(a: &Csr<T>, expected: &Expected<'_>) -> Result<()> {
    let (file, product) = (expected["file"], a.multiply(a.t())?);
    assert_eq!(product.nnz().to_string(), expected["nnz_aat"], "nnz_aat of {file}");
    let values = product.values().to_vec()?;
    let square = |value: &T| Complex::<f64>::from_number(value.to_number()).norm_sqr();
    let found = values.chunks(4096).map(|chunk| chunk.iter().map(square).sum::<f64>()).sum::<f64>().sqrt();
    let wanted: f64 = expected["fro_aat"].parse().unwrap();
    let close = wanted.is_finite() && (found - wanted).abs() <= 1e-12 * wanted;
    assert!(
        close || found == wanted || (found.is_nan() && wanted.is_nan()),
        "fro_aat of {file}: {found}, not {wanted}"
    );
    Ok(())
}

fn matrices_from_applications(exec: &Exec) -> Result<()> {
    check_folder(exec, "matrices", 0)
}

fn valid_oddities(exec: &Exec) -> Result<()> {
    check_folder(exec, "matrix-market/valid", 3)
}

common::on_every_executor!(matrices_from_applications, valid_oddities);

#[test]
fn valid_files_that_scipy_does_not_read() -> Result<()> {
    let Some(folder) = common::data("matrix-market/valid") else { return Ok(()) };
    for name in ["fmm_vector_array.mtx", "fmm_vector_coordinate.mtx"] {
        assert_eq!(io::read_vector::<f64>(folder.join(name))?.to_vec()?, [101.0, 202.0, 0.0, 404.0]);
    }
    // The other copy of this matrix is in order, and has a NaN added.
    let jumbled = io::read_dense::<f64>(folder.join("lagraph_west0067_jumbled.mtx"))?.to_vec()?;
    let ordered = io::read_dense::<f64>(folder.join("lagraph_comments_west0067.mtx"))?.to_vec()?;
    assert_eq!(jumbled, Vec::from_iter(ordered.into_iter().map(|value| if value.is_nan() { 0.0 } else { value })));
    Ok(())
}

#[test]
fn invalid_files_are_refused() {
    let Some(folder) = common::data("matrix-market/invalid") else { return };
    let paths = matrix_files(&folder);
    assert!(!paths.is_empty());
    for path in paths {
        let name = path.file_name().unwrap().to_str().unwrap();
        common::assert_refused(io::read::<f64, i64>(&path), ErrorKind::Parse, name);
        common::assert_refused(io::read_pattern::<i32>(&path), ErrorKind::Parse, name);
    }
}
