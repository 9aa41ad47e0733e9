//! Reading and writing Matrix Market files.

#[cfg(all(feature = "cli", target_os = "linux"))]
#[path = "io/capped.rs"]
mod capped;
mod common;

use common::{assert_refused, dense, sparse};
use sparsile::io::{self, Field, ReadOptions, Reader, Symmetry, WriteOptions};
use sparsile::{Complex, Csr, Dense, ErrorKind, Exec, Pattern, Result, Scalar, Vector, bf16, f16};
use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs;
use std::path::PathBuf;

/// A file in a folder of its own.
struct Scratch {
    folder: tempfile::TempDir,
    path: PathBuf,
}

impl AsRef<std::path::Path> for Scratch {
    fn as_ref(&self) -> &std::path::Path {
        &self.path
    }
}

fn named(name: &str) -> Scratch {
    let folder = tempfile::tempdir().unwrap();
    Scratch { path: folder.path().join(name), folder }
}

fn holding(bytes: impl AsRef<[u8]>) -> Scratch {
    let file = named("a.mtx");
    fs::write(&file, bytes).unwrap();
    file
}

/// The text after `%%MatrixMarket matrix`, with `/` for a line end.
fn market(text: &str) -> Scratch {
    holding(format!("%%MatrixMarket matrix {}\n", text.replace('/', "\n")))
}

fn read(file: impl AsRef<std::path::Path>) -> Result<Csr<f64>> {
    io::read(file)
}

fn value<T: Scalar>(field: &str, text: &str) -> Result<T> {
    io::read_vector(market(&format!("array {field} general/1 1/{text}")))?.get(0)
}

#[test]
fn symmetry_is_expanded() -> Result<()> {
    let skew = read(market("coordinate real skew-symmetric/2 2 2/1 1 0/2 1 3"))?;
    assert_eq!((dense(&skew)?, skew.nnz()), (vec![vec![0.0, -3.0], vec![3.0, 0.0]], 3));
    assert_eq!(dense(&read(market("coordinate pattern symmetric/2 2 2/1 1/2 1"))?)?, [[1.0, 1.0], [1.0, 0.0]]);
    assert_eq!(dense(&read(market("coordinate real symmetric/2 2 2/1 2 1/2 1 2"))?)?, [[0.0, 3.0], [3.0, 0.0]]);
    let hermitian: Dense<Complex<f64>> = io::read_dense(market("array complex hermitian/2 2/1 0/2 3/4 0"))?;
    assert_eq!(hermitian.to_vec()?, [(1., 0.), (2., -3.), (2., 3.), (4., 0.)].map(|(re, im)| Complex::new(re, im)));
    let skew = read(market("array real skew-symmetric/3 3/1/2/3"))?;
    assert_eq!(skew.values().to_vec()?, [0.0, -1.0, -2.0, 1.0, 0.0, -3.0, 2.0, 3.0, 0.0]);
    Ok(())
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() -> Result<()> {
    let clean = "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 3\n2 2 -25\n";
    let utf16 = |order: fn(u16) -> [u8; 2]| Vec::from_iter(format!("\u{feff}{clean}").encode_utf16().flat_map(order));
    let forms: [Vec<u8>; 11] = [
        "\n %%MatrixMarket MATRIX Coordinate Real General\n\n  2 2 2\n\n\t1 1 3.\n 2  2 -2.5E1 \n\n".into(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        clean.replace(' ', "\t").into(),
        clean.trim_end().into(),
        format!("\u{feff}{clean}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        b"%%MatrixMarket matrix coordinate real general\n% M\xfcller\n2 2 2\n1 1 3\n2 2 -25\n".into(),
        format!("% a title\n{}% the end", clean.replace("1 1 3", "% first\n1 1 3 % three")).into(),
        clean.replace("1 1 3", "1.000000e+00 +1 3.000000e+00").into(),
    ];
    for form in forms {
        assert_eq!(dense(&read(holding(&form))?)?, [[3.0, 0.0], [0.0, -25.0]], "{}", form.escape_ascii());
    }
    Ok(())
}

#[test]
fn ids_of_every_length_are_read() -> Result<()> {
    const SIDE: usize = 1_234_567_890;
    let ids = Vec::from_iter((0..10).rev().map(|cut| SIDE / 10usize.pow(cut)));
    let lines = String::from_iter(ids.iter().enumerate().map(|(at, id)| format!("/{:0at$} {id} {at}.5", 1)));
    let file = market(&format!("coordinate real general/1 {SIDE} 10{lines}"));
    let a: Csr<f64> = Reader::open_with(file, &ReadOptions::new().max_empty(1 << 31))?.read()?;
    assert!(a.entries()?.eq(ids.iter().enumerate().map(|(at, id)| (0, id - 1, at as f64 + 0.5))));
    Ok(())
}

#[test]
fn numbers_have_many_spellings() -> Result<()> {
    for (text, expected) in [("1.5D+00", 1.5), ("+2", 2.0), ("1d-3", 0.001), ("-.25", -0.25), ("Inf", f64::INFINITY)] {
        assert_eq!(value::<f64>("real", text)?, expected);
        assert_eq!(value::<f32>("real", text)?, expected as f32);
    }
    assert!(value::<f64>("real", "NaN")?.is_nan());
    assert_eq!(value::<i32>("integer", "1e+05")?, 100_000);
    assert_eq!(value::<i64>("integer", "-9223372036854775808")?, i64::MIN);
    assert_eq!(value::<i64>("real", "9007199254740993")?, 9_007_199_254_740_993);
    assert_eq!(value::<f64>("unsigned-integer", "18446744073709551615")?, 2f64.powi(64));
    assert_eq!(value::<Complex<f32>>("integer", "7")?, Complex::new(7.0, 0.0));
    Ok(())
}

#[test]
fn values_are_rounded_once() -> Result<()> {
    // Each lies just off the middle between two neighbours, and a wider type would round it onto it.
    assert_eq!(value::<f32>("real", "1.0000000596046447753906251")?, 1f32.next_up());
    assert_eq!(value::<f32>("real", "1.0000000596046447753906251d0")?, 1f32.next_up());
    for (text, bits) in [
        ("1.00048828125", 0x3c00),
        ("1.00048829", 0x3c01),
        ("1.000488281250000000000001", 0x3c01),
        ("-0.1001464843749999999999999e1", 0xbc01),
        ("1.00146484375", 0x3c02),
        ("65519.999999999999999999", 0x7bff),
        ("0.99999999999999999999999", 0x3c00),
    ] {
        assert_eq!(value::<f16>("real", text)?.to_bits(), bits, "{text}");
    }
    assert_eq!(value::<bf16>("integer", &((257i64 << 52) + 1).to_string())?.to_f64(), (258i64 << 52) as f64);
    Ok(())
}

#[test]
fn values_that_do_not_fit_are_refused() {
    assert_refused(value::<f32>("real", "1e300"), ErrorKind::Overflow, "line 3: the value 1e300 does not fit f32");
    assert_refused(value::<f16>("real", "65520"), ErrorKind::Overflow, "f16");
    assert_refused(value::<i32>("integer", "2147483648"), ErrorKind::Overflow, "i32");
    assert_refused(value::<i32>("real", "1.5"), ErrorKind::Overflow, "1.5");
    assert_refused(value::<i64>("real", "9007199254740993.0"), ErrorKind::Overflow, "exact");
    assert_refused(value::<f64>("complex", "1 0"), ErrorKind::Invalid, "complex, so they cannot be read as f64");
    let least = market("coordinate integer skew-symmetric/2 2 1/2 1 -2147483648");
    assert_refused(io::read::<i32, i32>(least), ErrorKind::Overflow, "2147483648");
}

#[test]
fn faults_name_the_file_and_line() {
    for (text, words) in [
        ("coordinate real general/2 2 2/1 1 1", "too few entries"),
        ("coordinate real general/2 2 1/1 1 1//% c/2 2 1/x", "a.mtx: line 6: too many entries"),
        ("coordinate real general/2 2 1/0 1 1", "line 3: 0 is out of range for a row"),
        ("coordinate real general/2 2 1/1 3 1", "line 3: 3 is out of range for a column"),
        ("coordinate real general/2 2 1/1.5 1 1", "line 3: expected a row"),
        ("coordinate real general/2 2 2/1 1/2 2 2", "line 3: the line ends where a value should be"),
        ("coordinate real general/2 2 1/1 1 1,5", "decimals with a point"),
        ("coordinate real general/2 2 1/1;1;1", "separate numbers with spaces"),
        ("coordinate real general/2 2 1/\"1\" 1 1", "without quotes"),
        ("coordinate real general/2 2 1/1 1 \u{2212}1", "only ASCII"),
        ("coordinate real general/2 2 1/1 1 5%", "expected a value"),
        ("coordinate real general/2 2 1/1 1 1 2", "line 3: extra \"2\""),
        ("coordinate pattern general/2 2 1/1 1 1", "the banner says pattern"),
        ("coordinate integer general/2 2 1/1 1 0.5", "expected an integer"),
        ("coordinate real skew-symmetric/2 2 1/1 1 1", "diagonal"),
        ("coordinate real symmetric/2 3 0", "line 2: a 2x3 matrix cannot be symmetric"),
        ("coordinate real general/-2 2 0", "negative"),
        ("coordinate float general/2 2 0", "line 1: the banner's field is \"float\""),
        ("coordinate real general/% only this", "no size line"),
    ] {
        assert_refused(read(market(text)), ErrorKind::Parse, words);
    }
    assert_refused(read(holding("")), ErrorKind::Parse, "no %%MatrixMarket banner");
    assert_refused(read(holding("Results\n")), ErrorKind::Parse, "line 1: expected the %%MatrixMarket banner");
    let unmarked = Vec::from_iter("%%MatrixMarket matrix".encode_utf16().flat_map(u16::to_le_bytes));
    assert_refused(read(holding(unmarked)), ErrorKind::Parse, "UTF-16 with no byte-order mark");
    assert_refused(read(holding("%%MatrixMarket\u{a0}matrix\n")), ErrorKind::Parse, "ordinary spaces");
    assert_refused(read(holding(b"a/a.mtx\0\0\0ustar\x0000")), ErrorKind::Parse, "tar archive");
    assert_refused(read(holding(vec![b'%'; 17 << 20])), ErrorKind::Parse, "over 16 MiB");
    assert_refused(read(named("absent.mtx")), ErrorKind::Io, "absent.mtx: cannot read");
}

#[test]
fn a_header_alone_allocates_little() -> Result<()> {
    for sizes in ["2 2 1000000000000000", "1000000000000000 2 1", "2 1000000000000000 1", "2000000000 2 1"] {
        let file = market(&format!("coordinate real general/{sizes}/1 1 1"));
        assert_refused(io::read::<f64, i64>(file), ErrorKind::Limit, "raise max_");
    }
    for text in ["coordinate real general/4000000000 2 4000000000/1 1 1", "array real general/60000 60000/1"] {
        assert_refused(io::read::<f64, i64>(market(text)), ErrorKind::Parse, "too few");
    }
    assert_refused(read(market("array real general/0 1000000000000000")), ErrorKind::Limit, "columns");
    let square = market("coordinate real general/1000000 1000000 1/1 1 1");
    assert_refused(io::read_dense::<f64>(&square), ErrorKind::Limit, "elements");
    assert_eq!(read(&square)?.rows(), 1_000_000);

    let wide = market("coordinate real general/1 1099511627776 1/1 1099511627776 2");
    let raised = || Reader::open_with(&wide, &ReadOptions::new().max_empty(1 << 40));
    assert_eq!(raised()?.read::<f64, i64>()?.pattern().column_ids().to_vec()?, [(1 << 40) - 1]);
    assert_refused(raised()?.read::<f64, i32>(), ErrorKind::Overflow, "64-bit");
    let lowered = Reader::open_with(&square, &ReadOptions::new().max_entries(0))?;
    assert_refused(lowered.read_pattern::<i32>(), ErrorKind::Limit, "max_entries");
    Ok(())
}

#[test]
fn any_file_reads_as_any_kind() -> Result<()> {
    let file = market("coordinate complex hermitian/2 2 1/2 1 1 1");
    let header = Reader::open(&file)?.header();
    assert_eq!((header.rows(), header.cols(), header.entries(), header.max_nnz()), (2, 2, 1, 2));
    assert_eq!((header.field(), header.symmetry(), header.is_dense()), (Field::Complex, Symmetry::Hermitian, false));
    let pattern: Pattern = io::read_pattern(&file)?;
    assert_eq!(pattern.column_ids().to_vec()?, [1, 0]);

    let row = market("coordinate integer general/1 3 1/1 2 5");
    assert_eq!(io::read_vector::<f64>(&row)?.to_vec()?, [0.0, 5.0, 0.0]);
    let block = market("array integer general/2 3/1/2/3/4/5/0");
    assert_eq!(io::read_dense::<f64>(&block)?.to_vec()?, [1.0, 3.0, 5.0, 2.0, 4.0, 0.0]);
    assert_eq!(read(&block)?.nnz(), 6);
    assert_refused(io::read_vector::<f64>(&block), ErrorKind::Shape, "2x3 matrix is not a vector");
    Ok(())
}

#[test]
fn a_vector_may_be_plain_numbers() -> Result<()> {
    for text in ["1\n-2.5\n3e0\n", "# b\r\n1.0\r\n\r\n-2.5\r\n3", "1 -2.5 3", "1,-2.5,3\n", "\"x\"\n1\n-2.5\n3"] {
        assert_eq!(io::read_vector::<f64>(holding(text))?.to_vec()?, [1.0, -2.5, 3.0], "{text:?}");
    }
    assert_eq!(io::read_vector::<i64>(holding("9007199254740993"))?.to_vec()?, [9_007_199_254_740_993]);
    for (text, words) in [
        ("1,5\n2,5", "line 2: with no %%MatrixMarket"),
        ("1\n\nx", "line 3"),
        ("NA\n1", "banner"),
        ("1\n#N/A\n3", "line 2"),
        ("1,,3", "missing"),
    ] {
        assert_refused(io::read_vector::<f64>(holding(text)), ErrorKind::Parse, words);
    }
    assert_refused(io::read_vector::<i32>(holding("b\n\n1\n0.5")), ErrorKind::Overflow, "line 4");
    assert_refused(read(holding("2 2 0")), ErrorKind::Parse, "only a vector");
    Ok(())
}

#[test]
fn other_formats_are_named() {
    let boeing = "Title    KEY\n 3 1 1 1\nRUA  2 2 2 0\n(3I4) (2I4) (2E16.8)\n 1 2 3\n 1 2\n 1.0 2.0\n";
    for (text, name) in
        [(boeing, "Harwell-Boeing"), (&boeing.replace("RUA", "psa"), "Boeing"), ("MATLAB 5.0 MAT", "MATLAB")]
    {
        assert_refused(read(holding(text)), ErrorKind::Unsupported, name);
    }
}

#[test]
fn integer_repeats_are_exact_or_refused() -> Result<()> {
    let twice = "coordinate integer general/1 1 2/1 1 2000000000/1 1 2000000000";
    assert_refused(io::read::<i32, i32>(market(twice)), ErrorKind::Overflow, "overflows i32");
    assert_eq!(io::read::<i64, i32>(market(twice))?.values().to_vec()?, [4_000_000_000]);
    let back = format!("{}/1 1 -2000000001", twice.replace("1 1 2/", "1 1 3/"));
    assert_eq!(io::read::<i32, i32>(market(&back))?.values().to_vec()?, [1_999_999_999]);
    Ok(())
}

#[test]
fn a_large_jumbled_file_sums_repeats_in_file_order() -> Result<()> {
    const ENTRIES: usize = 200_000;
    let mut random = fastrand::Rng::with_seed(1);
    for (rows, cols, line_end) in [(5000, 40, "\r\n"), (1, 100_000, "\n"), (17_000_000, 3, "\r")] {
        let mut text = format!("%%MatrixMarket matrix coordinate real general{line_end}{rows} {cols} {ENTRIES}");
        let mut model = BTreeMap::new();
        for _ in 0..ENTRIES {
            let (row, col, value) = (random.usize(..rows), random.i32(0..cols), random.f64() * 1e3);
            write!(text, "{line_end}{} {} {value}", row + 1, col + 1).unwrap();
            *model.entry((row, col)).or_insert(0.0) += value;
        }
        let read = |text: &str| Reader::open_with(holding(text), &ReadOptions::new().max_empty(1 << 25))?.read();
        let a: Csr<f64> = read(&text)?;
        let ((offsets, columns), values) = (a.pattern().as_slices()?, a.values().as_slice()?);
        assert_eq!(a.nnz(), model.len());
        for (at, (&(row, col), &sum)) in model.iter().enumerate() {
            assert!((offsets[row]..offsets[row + 1]).contains(&(at as i32)) && (columns[at], values[at]) == (col, sum));
        }
        assert_refused(read(&format!("{text}x")), ErrorKind::Parse, "line 200002: expected a value");
        assert_refused(read(&format!("{text}{line_end}1 1 1")), ErrorKind::Parse, "line 200003: too many");
    }
    Ok(())
}

#[test]
fn numbers_read_back_to_the_same_bits() -> Result<()> {
    fn check<T: Scalar>(values: impl Iterator<Item = T>) -> Result<()> {
        let (file, values) = (named("x.mtx"), Vec::from_iter(values));
        io::write_dense(&file, &values)?;
        let back = io::read_vector::<T>(&file)?.into_vec()?;
        assert_eq!(back.len(), values.len());
        // Debug output tells all values apart, zeros of either sign too, but no two NaNs.
        values.iter().zip(back).for_each(|(value, back)| assert_eq!(format!("{value:?}"), format!("{back:?}")));
        Ok(())
    }
    let mut random = fastrand::Rng::with_seed(2);
    let bits = Vec::from_iter((0..20_000).map(|_| random.u64(..)).chain([0, 1, 1 << 31, 1 << 63, 0x7ff << 52]));
    let single = |bits: u64| f32::from_bits(bits as u32);
    check((0..=u16::MAX).map(f16::from_bits))?;
    check((0..=u16::MAX).map(bf16::from_bits))?;
    // The shortest text of this `f32` comes back wrong by way of `f64`.
    check(bits.iter().map(|&bits| single(bits)).chain([7.038531e-26, f32::MAX]))?;
    check(bits.iter().map(|&bits| f64::from_bits(bits)))?;
    check(bits.iter().map(|&bits| Complex::new(single(bits), single(bits >> 32))))?;
    check(bits.iter().map(|&bits| bits as i64))?;
    check([true, false].into_iter())
}

fn writes_the_expected_text(exec: &Exec) -> Result<()> {
    let file = named("a.mtx");
    let text = || fs::read_to_string(&file).unwrap().replace("%%MatrixMarket matrix ", "").replace('\n', "/");
    let a = sparse(exec, &[[0.0, 0.0, 0.0], [1.5, 0.0, -2e-30]])?;
    io::write(&file, &a)?;
    assert_eq!(text(), "coordinate real general/2 3 2/2 1 1.5/2 3 -2e-30/");
    io::write_with(&file, a.pattern().t(), &WriteOptions::new().comment("Müller\r\n1 1 1\r%%MatrixMarket"))?;
    assert_eq!(text(), "coordinate pattern general/% Müller/% 1 1 1/% %%MatrixMarket/3 2 2/1 2/3 2/");
    io::write_dense(&file, &Dense::from_rows(2, 2, vec![1, 2, 3, 4])?.to(exec)?)?;
    assert_eq!(text(), "array integer general/2 2/1/3/2/4/");
    io::write_dense(&file, &Vector::<f64>::zeros(exec, 0)?)?;
    assert_eq!(text(), "array real general/0 1/");
    Ok(())
}

common::on_every_executor!(writes_the_expected_text);

#[test]
fn one_triangle_is_written_only_if_it_is_enough() -> Result<()> {
    let (file, z) = (named("a.mtx"), Complex::new);
    let cases = [
        (Symmetry::Symmetric, [[z(1.0, 0.0), z(2.0, 3.0)], [z(2.0, 3.0), z(0.0, 0.0)]], 2),
        (Symmetry::Hermitian, [[z(1.0, 0.0), z(2.0, -3.0)], [z(2.0, 3.0), z(4.0, 0.0)]], 3),
        (Symmetry::SkewSymmetric, [[z(0.0, 0.0), z(-2.0, -3.0)], [z(2.0, 3.0), z(0.0, 0.0)]], 1),
    ];
    for (symmetry, rows, listed) in cases {
        let (a, block) = (sparse(&Exec::default(), &rows)?, Dense::from_rows(2, 2, rows.concat())?);
        let options = WriteOptions::new().symmetry(symmetry);
        io::write_with(&file, &a, &options)?;
        assert_eq!(Reader::open(&file)?.header().entries(), listed);
        assert_eq!(io::read_dense::<Complex<f64>>(&file)?.to_vec()?, rows.concat());
        io::write_dense_with(&file, &block, &options)?;
        assert_eq!(io::read_dense::<Complex<f64>>(&file)?.to_vec()?, rows.concat());
        for (other, ..) in cases.into_iter().filter(|case| case.0 != symmetry) {
            let options = WriteOptions::new().symmetry(other);
            assert_refused(io::write_with(&file, &a, &options), ErrorKind::Invalid, &format!("not {other}"));
            assert_refused(io::write_dense_with(&file, &block, &options), ErrorKind::Invalid, &format!("not {other}"));
        }
    }
    let upper = sparse(&Exec::default(), &[[0.0, 1.0], [0.0, 0.0]])?;
    let symmetric = WriteOptions::new().symmetry(Symmetry::Symmetric);
    assert_refused(io::write_with(&file, upper.pattern(), &symmetric), ErrorKind::Invalid, "(1, 0) does not mirror");
    Ok(())
}

#[test]
fn gzip_is_written_by_name_and_read_by_content() -> Result<()> {
    let (file, a) = (named("a.MTX.GZ"), sparsile::generate::Family::Rmat.matrix::<f64, i32>(0.003)?);
    io::write(&file, &a)?;
    let zipped = fs::read(&file).unwrap();
    assert_eq!(zipped[..2], [0x1f, 0x8b]);
    let back = read(holding(&zipped))?;
    assert!(back.pattern().same_as(a.pattern())? && back.values().as_slice()? == a.values().as_slice()?);

    for len in [5, zipped.len() / 2, zipped.len() - 1] {
        assert_refused(read(holding(&zipped[..len])), ErrorKind::Parse, "the gzip data is cut short");
    }
    let mut damaged = zipped.clone();
    damaged[zipped.len() - 6] ^= 1;
    assert_refused(read(holding(damaged)), ErrorKind::Parse, "the gzip data is damaged");
    Ok(())
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let file = holding("old");
    let failed = io::write_whole(&file, |out| {
        out.write_all(&[b'x'; 100_000])?;
        assert_eq!(fs::read(&file)?, b"old");
        Err(std::io::ErrorKind::StorageFull.into())
    });
    assert_refused(failed, ErrorKind::Io, "a.mtx: cannot write");
    assert_refused(io::write_dense(file.folder.path().join("no/y.mtx"), &[1.0]), ErrorKind::Io, "y.mtx");
    assert_refused(io::write_dense(file.folder.path().join("y.npy"), &[1.0]), ErrorKind::Unsupported, "use .mtx");
    assert_eq!(fs::read(&file).unwrap(), b"old");
    assert_eq!(fs::read_dir(&file.folder).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn replacing_a_file_keeps_its_links_and_permissions() -> Result<()> {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let (file, link) = (holding("old"), named("link.mtx"));
    symlink(&file, &link).unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    io::write_dense(&link, &[2.0])?;
    assert_eq!(io::read_vector::<f64>(&file)?.to_vec()?, [2.0]);
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
    fs::set_permissions(&file, fs::Permissions::from_mode(0o440)).unwrap();
    assert_refused(io::write_dense(&file, &[3.0]), ErrorKind::Io, "read-only");
    Ok(())
}
