//! Formats that are not read, told by how they start so that a refusal can name them.

/// In lower case.
const STARTS: [(&[u8], &str); 19] = [
    (b"*vertices", "Pajek"),
    (b"*network", "Pajek"),
    (b"<?xml", "XML"),
    (b"<graphml", "GraphML"),
    (b"graph [", "GML"),
    (b"creator \"", "GML"),
    (b"digraph ", "DOT"),
    (b"graph {", "DOT"),
    (b"{", "JSON"),
    (b"nodedef>", "GDF"),
    (b"dl n=", "UCINET DL"),
    (b"pk\x03\x04", "a zip archive or a spreadsheet"),
    (b"\x93numpy", "a NumPy array"),
    (b"matlab 5.0", "a MATLAB file"),
    (b"matlab 7.3", "a MATLAB file"),
    (b"\x89hdf", "HDF5"),
    (b"par1\x15", "Parquet"),
    (b"\xfd7zxz", "xz; unpack it first"),
    (b"\x28\xb5\x2f\xfd", "Zstandard; unpack it first"),
];

/// The format of a file that starts with these bytes.
pub(super) fn format_of(start: &[u8]) -> Option<&'static str> {
    let all = start.split(|&byte| byte == b'\n');
    let lines = all.clone().map(<[u8]>::trim_ascii).filter(|line| !matches!(line, [] | [b'#' | b'%', ..]));
    let words =
        |line: &[u8]| Vec::from_iter(String::from_utf8_lossy(line).split_whitespace().take(6).map(str::to_owned));
    let are_counts = |words: &[String]| words.iter().all(|word| word.parse::<u64>().is_ok());

    // The third line has a type such as RUA, and the sizes.
    if let Some([kind, sizes @ ..]) = all.clone().nth(2).map(words).as_deref()
        && let [b'R' | b'C' | b'P' | b'I' | b'Q', b'S' | b'U' | b'H' | b'Z' | b'R', b'A' | b'E'] =
            kind.to_uppercase().as_bytes()
        && sizes.len() >= 3
        && are_counts(sizes)
        && all.clone().nth(3).is_some_and(|formats| formats.trim_ascii().starts_with(b"("))
    {
        return Some(
            "Harwell-Boeing or Rutherford-Boeing; convert it to Matrix Market, as SciPy's hb_read and mmwrite can",
        );
    }
    let first = lines.clone().next()?.to_ascii_lowercase();
    let mut problems = lines.filter(|line| !matches!(line, [b'c'] | [b'c', b' ' | b'\t', ..])).take(2).map(words);
    let is_dimacs = problems.any(|problem| {
        matches!(&problem[..], [p, kind, sizes @ ..]
            if p.eq_ignore_ascii_case("p") && kind.len() > 1 && sizes.len() == 2 && are_counts(sizes))
    });
    let is_bzip = start.starts_with(b"BZh") && start.get(4..10) == Some(b"1AY&SY");
    let known = STARTS.iter().find(|(start, _)| first.starts_with(start)).map(|&(_, name)| name);
    known.or(is_dimacs.then_some("DIMACS")).or(is_bzip.then_some("bzip2; unpack it first"))
}
