//! SciPy's archives. A checksum would stop nearly every change to an array, so each input is also
//! read with its members packed anew.

#![no_main]

use sparsile::Complex;
use sparsile_fuzz::{check_matrix, file};
use std::io::{Cursor, Read, Write};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check_matrix::<f64, i32>(&file("a.npz", bytes), "copy.mtx");
    if let Some(repacked) = repack(bytes) {
        let copy = if bytes.len().is_multiple_of(8) { "copy.npz" } else { "copy.mtx" };
        check_matrix::<Complex<f32>, i64>(&file("a.npz", &repacked), copy);
    }
});

fn repack(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).ok()?;
    let mut repacked = ZipWriter::new(Cursor::new(Vec::new()));
    for number in 0..archive.len() {
        let (member, mut contents) = (archive.by_index(number).ok()?, Vec::new());
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        repacked.start_file(String::from_utf8_lossy(member.name_raw()), stored).ok()?;
        // What was read before the checksum failed is what is wanted.
        let _ = member.take(1 << 12).read_to_end(&mut contents);
        repacked.write_all(&contents).ok()?;
    }
    Some(repacked.finish().ok()?.into_inner())
}
