//! Matrix Market files, sparse and dense, against a plain reader made of the standard library.

#![no_main]

use sparsile::io::{self, Field, Header, Symmetry};
use sparsile::{Complex, Csr, f16};
use sparsile_fuzz::{accepted, check_matrix, file, open, scratch, shown};
use std::collections::BTreeMap;
use std::path::Path;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = file("a.mtx", bytes);
    match bytes.len() % 4 {
        0 => drop(check_matrix::<Complex<f32>, i64>(&path, "copy.mtx")),
        1 => drop(check_matrix::<f16, i32>(&path, "copy.mtx")),
        2 => drop(check_matrix::<i32, i32>(&path, "copy.mtx")),
        _ => {}
    }
    let Some(matrix) = check_matrix::<f64, i32>(&path, "copy.mtx") else { return };
    check_dense(&path, &matrix);
    // Anything else may be gzip or UTF-16.
    let Ok(text) = str::from_utf8(bytes) else { return };
    if let Some(expected) = plain_entries(text, open(&path).unwrap().header()) {
        let unsigned_zero = |(row, col, value): (usize, usize, f64)| ((row, col), value + 0.0);
        let found = BTreeMap::from_iter(matrix.entries().unwrap().map(unsigned_zero));
        assert_eq!(format!("{found:?}"), format!("{expected:?}"));
    }
    let respelled = text.replace("\r\n", "\n").replace('\n', " \r\n").replace(' ', "\t ");
    assert_eq!(shown::<f64, i32>(&io::read(file("respelled.mtx", respelled.as_bytes())).unwrap()), shown(&matrix));
});

fn check_dense(path: &Path, matrix: &Csr<f64>) {
    let Some(dense) = accepted(path, open(path).unwrap().read_dense::<f64>()) else { return };
    let mut expected = vec![0.0; matrix.rows() * matrix.cols()];
    matrix.entries().unwrap().for_each(|(row, col, value)| expected[row * matrix.cols() + col] = value);
    io::write_dense(scratch("dense.mtx"), &dense).unwrap();
    for dense in [dense, io::read_dense(scratch("dense.mtx")).unwrap()] {
        assert_eq!(format!("{:?}", dense.to_vec().unwrap()), format!("{expected:?}"));
    }
}

/// The entries of an accepted coordinate file, unless it has a spelling that `parse` does not know.
fn plain_entries(text: &str, header: Header) -> Option<BTreeMap<(usize, usize), f64>> {
    if header.is_dense() {
        return None;
    }
    let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(|line| line.split('%').next().unwrap());
    let mut lines = lines.map(|line| Vec::from_iter(line.split_ascii_whitespace())).filter(|words| !words.is_empty());
    let is_vector = lines.next()?.len() == 2;
    let mut entries = BTreeMap::new();
    for words in lines {
        let row = words[0].parse::<usize>().ok()? - 1;
        let col = if is_vector { 0 } else { words[1].parse::<usize>().ok()? - 1 };
        let value: f64 = if header.field() == Field::Pattern { 1.0 } else { words.last()?.parse().ok()? };
        *entries.entry((row, col)).or_default() += value;
        if header.symmetry() != Symmetry::General && row != col {
            let sign = if header.symmetry() == Symmetry::SkewSymmetric { -1.0 } else { 1.0 };
            *entries.entry((col, row)).or_default() += sign * value;
        }
    }
    Some(entries)
}
