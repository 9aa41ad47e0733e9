//! Child processes with little memory, or with little space for their files.

use crate::common;
use sparsile::graph::Graph;
use sparsile::io;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::{Command, Output};

/// The system would kill the process in the write that takes a file past 512 bytes.
const SMALL_FILES: &str = "ulimit -f 1";
const ONE_GIB: &str = "ulimit -v 1048576";

/// A program that runs in `folder`, after the shell has run `setup`.
fn capped(folder: &Path, setup: &str, program: impl AsRef<OsStr>) -> Command {
    let mut command = common::command("sh");
    command.args(["-c", &format!("{setup}; exec \"$@\""), "sh"]).arg(program).current_dir(folder);
    command
}

fn sparsile(folder: &Path, setup: &str, arguments: &str) -> Output {
    let program = std::env::var_os("SPARSILE_TEST_PROGRAM").unwrap_or(env!("CARGO_BIN_EXE_sparsile").into());
    // Each thread takes address space, which the cap counts.
    capped(folder, setup, program).args(arguments.split(' ')).args(["--threads", "2"]).output().unwrap()
}

#[track_caller]
fn assert_fails(output: Output, words: &str) {
    let message = String::from_utf8(output.stderr).unwrap();
    let is_plain = output.status.code() == Some(1) && message.starts_with("error: ") && message.lines().count() == 1;
    assert!(is_plain && message.contains(words), "expected {words:?}; {}: {message}", output.status);
}

/// What is in a folder. A folder in it has no contents.
fn contents(folder: &Path) -> BTreeMap<String, Option<Vec<u8>>> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).ok())).collect()
}

/// Gives `run` the cap on files. What `folder` holds must stay, with no draft beside it.
fn assert_survives(folder: &Path, run: impl Fn(&str) -> Output, check_failure: impl Fn(Output)) {
    let old = contents(folder);
    check_failure(run(SMALL_FILES));
    assert_eq!(contents(folder), old);
}

/// A folder with a path of 300 nodes, and lists for it.
fn with_graph() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, line: fn(usize) -> String| {
        fs::write(folder.path().join(name), String::from_iter((1..300).map(line))).unwrap();
    };
    write("g.txt", |node| format!("{} {node}\n", node - 1));
    write("seeds.txt", |node| format!("{node}\n"));
    // Part 0 is small enough to be written.
    write("parts.txt", |node| if node == 1 { "0\n0\n" } else { "1\n" }.into());
    folder
}

#[test]
fn every_command_keeps_the_old_file_if_the_new_one_does_not_fit() {
    let folder = with_graph();
    for (command, name) in [
        ("convert gen:uniform:1e-4", "a.mtx"),
        ("convert gen:uniform:1e-4", "a.mtx.gz"),
        ("convert gen:uniform:1e-3", "a.npz"),
        ("multiply gen:stencil7:2e-5 gen:stencil7:2e-5 -o", "c.mtx"),
        ("spmv gen:uniform:1e-4 -o", "y.mtx"),
        ("solve gen:stencil7:2e-5 -o", "x.mtx"),
        ("solve gen:stencil7:2e-5 --history", "history.svg"),
        ("info gen:uniform:1e-4 --spy", "a.png"),
        ("graph bfs g.txt --from 0 -o", "depths.tsv"),
        ("graph pagerank g.txt -o", "ranks.tsv"),
        ("graph sample g.txt --seeds seeds.txt --fanouts 1 -o", "sample.tsv"),
    ] {
        fs::write(folder.path().join(name), "old").unwrap();
        let run = |cap: &str| sparsile(folder.path(), cap, &format!("{command} {name}"));
        let words = format!("{name}: cannot write: File too large");
        assert_survives(folder.path(), run, |output| assert_fails(output, &words));
    }
}

#[test]
fn a_partition_that_cannot_be_written_leaves_all_of_the_old_one() {
    let folder = with_graph();
    let parts = folder.path().join("parts");
    fs::create_dir(&parts).unwrap();
    for name in ["assignment.tsv", "part-0.nodes.tsv", "part-0.edges.tsv", "part-1.nodes.tsv", "part-1.edges.tsv"] {
        fs::write(parts.join(name), "old").unwrap();
    }
    let run = |cap: &str| sparsile(folder.path(), cap, "graph partition g.txt --assignment parts.txt -o parts");
    assert_survives(&parts, run, |output| assert_fails(output, "part-1.nodes.tsv: cannot write: File too large"));
}

/// No command writes one, so the child is this test.
#[test]
fn an_old_edge_list_is_kept_too() {
    if std::env::var_os("SPARSILE_TEST_CHILD").is_some() {
        let written = io::write_edge_list("g.txt", &Graph::new(1000, vec![0], vec![1]).unwrap());
        return common::assert_refused(written, sparsile::ErrorKind::Io, "g.txt: cannot write: File too large");
    }
    let folder = with_graph();
    let run = |cap: &str| {
        let mut child = capped(folder.path(), cap, std::env::current_exe().unwrap());
        child.arg("an_old_edge_list_is_kept_too").env("SPARSILE_TEST_CHILD", "1").output().unwrap()
    };
    assert_survives(folder.path(), run, |output| assert!(output.status.success(), "{output:?}"));
}

#[test]
fn a_lack_of_memory_while_writing_is_an_error_and_leaves_no_draft() {
    let folder = tempfile::tempdir().unwrap();
    let run = |kib: usize| {
        let setup = format!("ulimit -c 0; export MALLOC_ARENA_MAX=1; ulimit -v {kib}");
        sparsile(folder.path(), &setup, "convert gen:stencil7:2e-3 a.mtx")
    };
    // Writing comes last, so it is what fails just below the least memory that is enough.
    let (mut short, mut enough) = (0, 1 << 20);
    while enough - short > 512 {
        let middle = (short + enough) / 2;
        *if run(middle).status.success() { &mut enough } else { &mut short } = middle;
    }
    fs::write(folder.path().join("a.mtx"), "old").unwrap();
    for less in [512, 1024, 2048, 4096] {
        assert_survives(folder.path(), |_| run(short - less), |output| assert_fails(output, "not enough memory"));
    }
}

#[test]
fn a_full_device_is_named_as_the_cause() {
    assert_fails(sparsile(Path::new("/"), ":", "convert gen:uniform:1e-4 /dev/full"), "No space left on device");
}

/// A gzip file of `start`, and then 4 GiB of `repeated`.
fn write_bomb(path: &Path, start: &str, repeated: &str) {
    let zipped = |text: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        std::io::Write::write_all(&mut encoder, text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    fs::write(path, [zipped(start), zipped(&repeated.repeat((1 << 20) / repeated.len())).repeat(4096)].concat())
        .unwrap();
}

#[test]
fn input_past_a_limit_is_refused_within_a_gibibyte() {
    let folder = with_graph();
    let market = |sizes: &str| format!("%%MatrixMarket matrix coordinate real general\n{sizes}\n");
    for (command, start, repeated, words) in [
        ("info bomb", market("2 2 5000000000"), "1 1 1\n", "raise --max-entries"),
        ("info bomb", market("5000000000 2 1"), "1 1 1\n", "raise --max-empty"),
        ("info bomb", market("2 2 1"), "1 1 1\n", "line 4: too many entries"),
        ("info bomb", market("4000000000 2 4000000000") + "1 1 1\nx\n", "1 1 1\n", "line 4: expected a row"),
        ("info bomb", market("2 2 1"), "1", "line 3: the line is over 16 MiB long"),
        ("graph stats bomb --max-entries 1000", String::new(), "1 2\n", "raise --max-entries"),
        ("graph stats bomb", format!("1,2\n1,2{}\n", ",".repeat(1 << 17)), "1,2\n", "line 2: the line has over 65536"),
        ("graph stats bomb --format metis", "5000000000 1\n".into(), "\n", "raise --max-empty"),
        ("graph stats bomb --format metis", "2 1\n".into(), "2 2 2\n", "too many neighbours"),
        ("graph partition g.txt -o parts --assignment bomb", String::new(), "0\n", "more lines than the 300 nodes"),
    ] {
        write_bomb(&folder.path().join("bomb"), &start, repeated);
        assert_fails(sparsile(folder.path(), ONE_GIB, command), words);
    }
    for command in ["info", "graph stats"] {
        assert_fails(sparsile(folder.path(), ONE_GIB, &format!("{command} /dev/zero")), "line 1: the line is over");
    }
    for (name, words) in
        [("bad_shape", "raise --max-empty"), ("bad_count", "raise --max-entries"), ("bad_tail", "after its end")]
    {
        assert_fails(sparsile(Path::new("tests/npz"), ONE_GIB, &format!("info {name}.npz")), words);
    }
}
