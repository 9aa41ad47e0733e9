//! No command loses an input, a result, or what its output file was.

use crate::Shell;
use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, chown, symlink};
use std::path::PathBuf;

impl Shell {
    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }
}

const PRODUCT: &str = "array real general/2 1/3.0/0.0";

#[test]
fn no_input_is_overwritten_under_any_spelling() {
    let shell = Shell::new().with_lines("g", "1 2/2 3");
    for command in [
        "info in --spy",
        "convert in",
        "spmv in -o",
        "spmv a.mtx --x in -o",
        "solve in -o",
        "solve a.mtx --rhs in -o",
        "multiply in a.mtx -o",
        "multiply a.mtx in -o",
        "graph bfs in --from 1 -o",
        "graph pagerank in -o",
        "graph sample in --seeds g --fanouts 1 -o",
        "graph sample g --seeds in --fanouts 1 -o",
    ] {
        fs::create_dir_all(shell.path("folder")).unwrap();
        fs::write(shell.path("in"), "kept").unwrap();
        symlink("in", shell.path("soft")).unwrap();
        fs::hard_link(shell.path("in"), shell.path("hard")).unwrap();
        for name in ["in", "folder/../in", "soft", "hard"] {
            shell.fails(&format!("{command} {name}"), 1, "would overwrite the input in");
        }
        assert_eq!(shell.text("in"), "kept");
        ["soft", "hard"].iter().for_each(|name| fs::remove_file(shell.path(name)).unwrap());
    }
    let shell = shell.with_lines("parts", "0/0/1");
    shell.succeed("graph partition g --assignment parts -o p");
    shell.fails("graph partition g --assignment p/assignment.tsv -o p", 1, "would overwrite the input");
    shell.fails("graph partition p/part-1.edges.tsv --assignment parts -o ./p/", 1, "would overwrite the input");
    symlink("plot.svg", shell.path("x")).unwrap();
    shell.fails("solve absent -o x --history plot.svg", 1, "two outputs");
}

/// The input is absent, so a command that had started would say that.
#[test]
fn a_bad_destination_is_refused_before_the_work() {
    let shell = Shell::new();
    symlink("circle", shell.path("circle")).unwrap();
    for (command, names) in [
        ("solve absent -o", "x.csv x.npz x.json x.csv.gz"),
        ("spmv absent -o", "y.tsv y.npy y.png"),
        ("convert absent", "a.graph a.npz.gz a.mtx.bz2 a.tar.gz a.XLSX"),
        ("multiply absent absent -o", "c.parquet"),
        ("info absent --spy", "a.svg a.jpg a.txt"),
        ("graph pagerank absent -o", "r.json r.mtx r.xlsx"),
        ("graph bfs absent --from 1 -o", "r.graph"),
        ("graph sample absent --seeds absent --fanouts 1 -o", "r.npz"),
    ] {
        names.split(' ').for_each(|name| shell.fails(&format!("{command} {name}"), 1, "; use ."));
        for name in ["no/out", ".", "new/", "a.mtx/out", "circle"] {
            shell.fails(&format!("{command} {name}"), 1, "cannot write");
        }
    }
    shell.fails("solve absent --history no/plot.svg", 1, "cannot write");
    for name in ["a.mtx", "a.mtx/p"] {
        shell.fails(&format!("graph partition absent --parts 2 -o {name}"), 1, "cannot write");
    }
    shell.fails("graph partition absent --parts 2 -o new/p", 1, "absent");
    assert_eq!(fs::read_dir(&shell.0).unwrap().count(), 2);
}

#[test]
fn streams_are_appended_to_and_get_no_report() {
    let shell = Shell::new();
    let log = || File::options().append(true).open(shell.path("log")).unwrap();
    for name in ["/dev/stdout", "/dev/fd/1", "log"] {
        fs::write(shell.path("log"), "before\n").unwrap();
        let mut command = shell.command(&format!("spmv a.mtx -o {name}"));
        assert!(String::from_utf8(command.stdout(log()).output().unwrap().stderr).unwrap().contains("norm"));
        assert!(command.stdout(log()).stderr(log()).status().unwrap().success());
        assert_eq!(shell.text("log"), format!("before/{PRODUCT}/{PRODUCT}"));
    }
    fs::write(shell.path("log"), "before\n").unwrap();
    assert!(shell.command("spmv a.mtx -o /dev/fd/0").stdin(log()).output().unwrap().status.success());
    assert_eq!(shell.text("log"), format!("before/{PRODUCT}"));
    assert!(shell.succeed("spmv a.mtx -o /dev/stdout --json").ends_with("3.0\n0.0\n"));
}

#[test]
fn links_and_owners_stay() {
    let shell = Shell::new().with_lines("g", "1 2").with_lines("parts", "0/0");
    symlink("y.mtx", shell.path("dangling")).unwrap();
    shell.succeed("spmv a.mtx -o dangling");
    assert!(shell.path("dangling").is_symlink() && shell.text("y.mtx") == PRODUCT);

    fs::hard_link(shell.path("y.mtx"), shell.path("hard")).unwrap();
    for old in ["short", &"long".repeat(100)] {
        fs::write(shell.path("hard"), old).unwrap();
        shell.succeed("spmv a.mtx -o hard");
        assert_eq!(shell.text("y.mtx"), PRODUCT);
    }

    fs::create_dir(shell.path("p")).unwrap();
    symlink("../owners.tsv", shell.path("p/assignment.tsv")).unwrap();
    shell.succeed("graph partition g --assignment parts -o p");
    assert_eq!(shell.text("owners.tsv"), "node\tpart/1\t0/2\t0");

    if chown(shell.path("owners.tsv"), Some(1234), Some(5678)).is_err() {
        return crate::common::skip("only root can give a file to another user");
    }
    shell.succeed("graph pagerank g -o owners.tsv");
    let file = fs::metadata(shell.path("owners.tsv")).unwrap();
    assert_eq!((file.uid(), file.gid()), (1234, 5678));
}

#[test]
fn a_table_has_the_separator_that_its_name_says() {
    let shell = Shell::new().with_lines("g", "1 2").with_lines("seeds", "2");
    shell.succeed("graph bfs g --from 1 -o levels.CSV");
    assert_eq!(shell.text("levels.CSV"), "node,level/1,0/2,1");
    shell.succeed("graph sample g --seeds seeds --fanouts 1 -o edges.csv");
    assert_eq!(shell.text("edges.csv"), "hop,node,neighbour,edge/1,2,1,0");
}
