//! The command line, run as a program.

mod common;
#[path = "cli/eigen.rs"]
mod eigen;
#[path = "cli/graph.rs"]
mod graph;
#[cfg(unix)]
#[path = "cli/outputs.rs"]
mod outputs;

use serde_json::{Value as Json, json};
use std::fs;
use std::process::{Command, Output};

/// A folder to run commands in. It starts with `a.mtx`, which holds `[[1, 2, 0], [0, 0, 0]]`.
struct Shell(tempfile::TempDir);

impl Shell {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap()).with("a.mtx", "coordinate real general/2 3 2/1 2 2/1 1 1")
    }

    /// Adds a file: the text after `%%MatrixMarket matrix`, with `/` for a line end.
    fn with(self, name: &str, text: &str) -> Self {
        fs::write(self.0.path().join(name), format!("%%MatrixMarket matrix {}\n", text.replace('/', "\n"))).unwrap();
        self
    }

    /// A file, in the form that [`Self::with`] takes.
    fn text(&self, name: &str) -> String {
        let text = fs::read_to_string(self.0.path().join(name)).unwrap();
        text.trim_end().replace("%%MatrixMarket matrix ", "").replace('\n', "/")
    }

    fn command(&self, arguments: &str) -> Command {
        let program = std::env::var_os("SPARSILE_TEST_PROGRAM").unwrap_or(env!("CARGO_BIN_EXE_sparsile").into());
        let mut command = common::command(program);
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        command
    }

    fn run(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    #[track_caller]
    fn succeed(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Asserts that the command's JSON has these keys and values, and returns all of it.
    #[track_caller]
    fn reports(&self, arguments: &str, expected: Json) -> Json {
        let found: Json = serde_json::from_str(&self.succeed(&format!("{arguments} --json"))).unwrap();
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(&found[key], value, "{key} of {arguments}");
        }
        found
    }

    #[track_caller]
    fn fails(&self, arguments: &str, status: i32, words: &str) {
        let output = self.run(arguments);
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(status) && message.contains(words), "{arguments}: {message}");
        assert!(output.stdout.is_empty() && (status == 2 || message.lines().count() == 1), "{arguments}: {message}");
    }
}

#[test]
fn missing_drivers_say_what_to_get_and_the_host_still_works() {
    let (shell, no_platforms) = (Shell::new(), tempfile::tempdir().unwrap());
    let run = |executor: &str| {
        let mut command = shell.command(&format!("spmv a.mtx --executor {executor}"));
        command.env("SPARSILE_NVRTC", "no-such-library").env("OCL_ICD_VENDORS", no_platforms.path());
        let output = command.env_remove("OCL_ICD_FILENAMES").output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    assert_eq!(run("rayon"), (Some(0), String::new()));
    let (status, message) = run("cuda");
    assert!(status == Some(1) && ["driver", "SPARSILE_NVRTC"].iter().any(|what| message.contains(what)), "{message}");
    let (status, message) = run("opencl");
    let advice = if cfg!(feature = "opencl") { "install your GPU's OpenCL driver" } else { "feature" };
    assert!(status == Some(1) && message.contains(advice), "{message}");
}

#[test]
fn devices_lists_every_kind() {
    let shell = Shell::new();
    let listed = shell.reports("devices --threads 3", json!({}));
    let listed = listed["executors"].as_array().unwrap();
    assert_eq!(listed[1], json!({ "name": "rayon", "available": true, "detail": "3 threads on the host" }));
    for kind in ["reference", "cuda", "opencl"] {
        assert!(listed.iter().any(|entry| entry["name"].as_str().unwrap().starts_with(kind)), "{kind}");
    }
    for missing in listed.iter().filter(|entry| entry["available"] == false) {
        shell.fails(&format!("spmv a.mtx --executor {}", missing["name"].as_str().unwrap()), 1, "error: ");
    }
}

#[test]
fn info_describes_the_matrix() {
    let shell = Shell::new()
        .with("skew.mtx", "coordinate integer general/2 2 3/1 2 -3/2 1 3/1 1 0")
        .with("hermitian.mtx", "coordinate complex hermitian/2 2 1/2 1 1 1")
        .with("empty.mtx", "coordinate pattern general/0 0 0");
    let shape = json!({ "rows": 2, "cols": 3, "nnz": 2, "max_row_len": 2, "empty_rows": 1, "symmetry": "general" });
    shell.reports("info a.mtx", shape);
    shell.reports("info skew.mtx", json!({ "symmetry": "skew-symmetric", "stored_zeros": 1, "field": "integer" }));
    shell.reports("info hermitian.mtx", json!({ "symmetry": "hermitian", "nnz": 2 }));
    shell.reports("info empty.mtx --spy empty.png", json!({ "rows": 0, "max_row_len": 0 }));
    shell.reports("info gen:stencil7:1/1000", json!({ "rows": 8000, "nnz": 53_600, "symmetric_pattern": true }));
    assert!(shell.succeed("info a.mtx").lines().any(|line| line.split_whitespace().eq(["empty", "rows", "1"])));
}

#[test]
fn spy_draws_the_entries() {
    let shell = Shell::new();
    shell.succeed("info a.mtx --spy a.png");
    let file = std::io::Cursor::new(fs::read(shell.0.path().join("a.png")).unwrap());
    let mut image = png::Decoder::new(file).read_info().unwrap();
    let mut pixels = vec![0; image.output_buffer_size().unwrap()];
    let frame = image.next_frame(&mut pixels).unwrap();
    let (width, cell) = (frame.width as usize, frame.width as usize / 3);
    assert_eq!(frame.height as usize, 2 * cell);
    let shades = [0, 1].map(|row| [0, 1, 2].map(|col| pixels[row * cell * width + col * cell]));
    assert_eq!(shades, [[0, 0, 255], [255, 255, 255]]);
}

#[test]
fn convert_keeps_what_the_format_can() {
    let shell = Shell::new();
    shell.succeed("convert a.mtx a.npz --transpose");
    shell.succeed("convert a.npz a.mtx.gz");
    shell.succeed("convert a.mtx.gz a.mtx");
    assert_eq!(shell.text("a.mtx"), "coordinate real general/3 2 2/1 1 1.0/2 1 2.0");

    let kept = [
        "coordinate integer skew-symmetric/2 2 1/2 1 9007199254740993",
        "coordinate pattern symmetric/2 2 2/1 1/2 1",
        "coordinate complex hermitian/2 2 1/2 1 0.1 -2.5",
        "array real general/2 1/0.0/0.30000000000000004",
    ];
    let repeats = ("coordinate pattern general/1 1 2/1 1/1 1", "coordinate integer general/1 1 1/1 1 2");
    for (text, expected) in kept.map(|text| (text, text)).into_iter().chain([repeats]) {
        let shell = Shell::new().with("in.mtx", text);
        shell.succeed("convert in.mtx out.mtx");
        assert_eq!(shell.text("out.mtx"), expected);
    }
}

fn spmv_with_every_strategy(exec: &sparsile::Exec) -> sparsile::Result<()> {
    let shell = Shell::new().with("x.mtx", "array real general/3 1/0.5/10/100");
    for strategy in ["automatic", "classical", "load-balance", "merge-path", "packed"] {
        let command = format!("--executor {exec} spmv a.mtx --x x.mtx --strategy {strategy} -o {strategy}.mtx");
        shell.reports(&command, json!({ "norm": 20.5, "executor": exec.name(), "strategy": strategy }));
        assert_eq!(shell.text(&format!("{strategy}.mtx")), "array real general/2 1/20.5/0.0");
    }
    Ok(())
}

fn bench_reports_what_it_achieved(exec: &sparsile::Exec) -> sparsile::Result<()> {
    let report = Shell::new().reports(&format!("bench spmv a.mtx --strategy packed --executor {exec}"), json!({}));
    let number = |key: &str| report[key].as_f64().unwrap();
    assert!(number("median_seconds") > 0.0 && number("setup_seconds") >= 0.0);
    // Two entries make four operations. They, three offsets, x and y take 76 bytes.
    assert!((number("gigaflops") * number("median_seconds") * 1e9 - 4.0).abs() < 1e-6);
    assert!((number("gigabytes_per_second") * number("median_seconds") * 1e9 - 76.0).abs() < 1e-6);
    for operation in ["spmm", "sddmm"] {
        let command = format!("bench {operation} a.mtx --columns 8 --executor {exec}");
        let report = Shell::new().reports(&command, json!({ "columns": 8 }));
        let operations = report["gigaflops"].as_f64().unwrap() * report["median_seconds"].as_f64().unwrap() * 1e9;
        assert!((operations - 32.0).abs() < 1e-6);
    }
    // Each of the 2x3 matrix and its transpose has two entries of 12 bytes, and they have seven offsets.
    let report = Shell::new().reports(&format!("bench transpose a.mtx --executor {exec}"), json!({}));
    let bytes = report["gigabytes_per_second"].as_f64().unwrap() * report["median_seconds"].as_f64().unwrap() * 1e9;
    assert!((bytes - 76.0).abs() < 1e-6 && report["setup_seconds"].is_number());
    Ok(())
}

fn multiply_and_its_benchmark(exec: &sparsile::Exec) -> sparsile::Result<()> {
    let shell = Shell::new().with("b.mtx", "coordinate real general/3 2 3/1 2 5/2 1 7/3 1 9");
    shell.reports(&format!("multiply a.mtx b.mtx -o c.mtx --executor {exec}"), json!({ "cols": 2, "nnz": 2 }));
    assert_eq!(shell.text("c.mtx"), "coordinate real general/2 2 2/1 1 14.0/1 2 5.0");
    let report = shell.reports(&format!("bench spgemm b.mtx --executor {exec}"), json!({ "product_nnz": 5 }));
    assert!(["median_seconds", "setup_seconds", "planned_seconds"].iter().all(|&key| report[key].as_f64() > Some(0.0)));
    Ok(())
}

#[test]
fn multiply_transposes_and_chooses_its_types() {
    let shell = Shell::new().with("z.mtx", "coordinate complex general/1 3 1/1 2 0 1");
    shell.reports("multiply a.mtx z.mtx --transpose-b --algorithm heap -o c.mtx", json!({ "values": "Complex<f64>" }));
    shell.fails("multiply a.mtx a.mtx -o c.mtx", 1, "needs a right factor with 3 rows");
    shell.fails("multiply a.mtx a.mtx --algorithm fast -o c.mtx", 2, "heap");
    assert_eq!(shell.text("c.mtx"), "coordinate complex general/2 1 1/1 1 0.0 2.0");
}

#[test]
fn integer_files_multiply_exactly() {
    let shell = Shell::new()
        .with("n.mtx", "coordinate integer general/1 1 1/1 1 94906267")
        .with("x.mtx", "array integer general/1 1/94906267");
    shell.succeed("multiply n.mtx n.mtx -o c.mtx");
    assert_eq!(shell.text("c.mtx"), "coordinate integer general/1 1 1/1 1 9007199515875289");
    shell.succeed("spmv n.mtx --x x.mtx -o y.mtx");
    assert_eq!(shell.text("y.mtx"), "array integer general/1 1/9007199515875289");
    shell.reports("spmv n.mtx", json!({ "values": "f64", "norm": 94_906_267.0 }));
    shell.fails("multiply c.mtx c.mtx -o d.mtx", 1, "overflows i64");
    shell.fails("spmv c.mtx --x y.mtx", 1, "overflows i64");
}

common::on_every_executor!(multiply_and_its_benchmark);
common::on_every_executor!(spmv_with_every_strategy, bench_reports_what_it_achieved);

#[test]
fn bench_samples_the_nodes_that_have_edges() {
    let shell = Shell::new()
        .with("g.mtx", "coordinate real general/4 4 3/1 2 1/2 3 0/4 3 2")
        .with("negative.mtx", "coordinate real general/2 2 1/1 2 -1")
        .with("empty.mtx", "coordinate real general/2 2 0");
    // Each of the three hops takes every edge that can be drawn.
    let report = shell.reports("bench sample g.mtx", json!({ "seeds": 2, "sampled_edges": 9, "weighted": false }));
    assert!(report["median_seconds"].as_f64().unwrap() > 0.0 && report["setup_seconds"].as_f64().unwrap() > 0.0);
    shell.reports("bench sample g.mtx --weighted", json!({ "sampled_edges": 6, "weighted": true }));
    shell.fails("bench sample negative.mtx --weighted", 1, "weight -1");
    shell.fails("bench sample empty.mtx", 1, "no entries");
    shell.fails("bench sample a.mtx", 1, "square");
}

#[test]
fn spmv_chooses_its_types() {
    let shell = Shell::new()
        .with("z.mtx", "array complex general/3 1/0 1/1 0/0 0")
        .with("tenths.mtx", "array real general/1 2/0.1/0.2");
    shell.reports("spmv a.mtx --transpose -o y.mtx", json!({ "values": "f64", "index": "i32" }));
    assert_eq!(shell.text("y.mtx"), "array real general/3 1/1.0/2.0/0.0");
    shell.reports("spmv a.mtx --x z.mtx --index 64 -o y.mtx", json!({ "values": "Complex<f64>", "index": "i64" }));
    assert_eq!(shell.text("y.mtx"), "array complex general/2 1/2.0 1.0/0.0 0.0");
    for (precision, sum) in [("f64", "0.30000000000000004"), ("f32", "0.3")] {
        shell.succeed(&format!("spmv tenths.mtx --precision {precision} -o y.mtx"));
        assert_eq!(shell.text("y.mtx"), format!("array real general/1 1/{sum}"));
    }
}

fn solve_gives_one_answer(exec: &sparsile::Exec) -> sparsile::Result<()> {
    let shell = Shell::new();
    let command = |executor: &str| format!("solve gen:poisson:1/8000 --executor {executor} -o {executor}.mtx");
    let expected = shell.reports(&command("reference"), json!({ "converged": true, "method": "cg", "rows": 1000 }));
    assert!(expected["residual"].as_f64().unwrap() <= 1e-8);
    shell.reports(
        &command(exec.name()),
        json!({ "iterations": expected["iterations"], "residual": expected["residual"] }),
    );
    assert_eq!(shell.text(&format!("{exec}.mtx")), shell.text("reference.mtx"));
    Ok(())
}

common::on_every_executor!(solve_gives_one_answer);

#[test]
fn solve_takes_its_options() {
    let shell = Shell::new()
        .with("square.mtx", "coordinate real general/2 2 4/1 1 2/1 2 1/2 1 1/2 2 4")
        .with("b.mtx", "array complex general/2 1/4 0/2 7")
        .with("singular.mtx", "coordinate real symmetric/2 2 1/1 1 1");
    for method in ["cg", "bicgstab", "gmres"] {
        let command = format!("solve square.mtx --method {method} --preconditioner block-jacobi --rhs b.mtx -o x.mtx");
        shell.reports(&command, json!({ "converged": true, "iterations": 1, "values": "Complex<f64>" }));
        let x = sparsile::io::read_vector::<sparsile::Complex<f64>>(shell.0.path().join("x.mtx"))
            .unwrap()
            .to_vec()
            .unwrap();
        assert!(
            (x[0] - sparsile::Complex::new(2.0, -1.0)).norm() + (x[1] - sparsile::Complex::new(0.0, 2.0)).norm()
                < 1e-14
        );
    }
    shell.succeed("solve gen:poisson:1/8000 --preconditioner none --precision f32 --history history.svg");
    assert!(shell.text("history.svg").contains("<polyline"));

    for arguments in ["singular.mtx", "gen:poisson:1/8000 --max-iterations 2"] {
        let output = shell.run(&format!("solve {arguments} --json"));
        assert_eq!(serde_json::from_slice::<Json>(&output.stdout).unwrap()["converged"], false);
        assert!(output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("not converged"));
    }
    let shell = shell.with("singular.mtx", "array real general/2 2/4/6/6/9");
    let output = shell.run("solve singular.mtx --method gmres --json");
    let report: Json = serde_json::from_slice(&output.stdout).unwrap();
    assert!(report["converged"] == false && (0.196..0.197).contains(&report["residual"].as_f64().unwrap()), "{report}");
    assert!(report["advice"].is_string() && String::from_utf8_lossy(&output.stderr).contains("matrix is singular"));
    shell.fails("solve a.mtx --method cg", 1, "not square");
    shell.fails("solve gen:poisson:1/8000 --rhs b.mtx", 1, "1000 and 2");
    shell.fails("solve square.mtx --tol nan", 2, "--tol");
    shell.fails("solve square.mtx --history history.png", 2, ".svg");
}

#[test]
fn solve_chooses_what_is_left_open() {
    let shell = Shell::new()
        .with("swap.mtx", "coordinate real general/2 2 2/1 2 1/2 1 -1")
        .with("two.mtx", "array real general/2 2/1/2/3/4")
        .with("ones.mtx", &format!("array real general/1000 1{}", "/1".repeat(1000)));
    let report =
        shell.reports("solve swap.mtx --rhs two.mtx -o x.mtx", json!({ "method": "direct", "preconditioner": "none" }));
    assert!(report["setup_seconds"].is_number() && report["reason"].as_str().unwrap().contains("unsymmetric"));
    assert_eq!(shell.text("x.mtx"), "array real general/2 2/-2.0/1.0/-4.0/3.0");
    shell.reports("solve a.mtx", json!({ "method": "lsmr", "converged": true }));
    shell.fails("solve swap.mtx --preconditioner ilu0", 1, "row 0");
    shell.fails("solve swap.mtx --guess ones.mtx", 1, "2 and 1000");
    shell.fails("solve swap.mtx --guess two.mtx -o two.mtx", 1, "input");

    // Symmetry is found from the values.
    shell.succeed("convert gen:poisson:1/8000 p.npz");
    for kind in ["none", "jacobi", "block-jacobi", "gauss-seidel", "ic0", "ilu0", "multigrid"] {
        shell.reports(
            &format!("solve p.npz --preconditioner {kind}"),
            json!({ "method": "cg", "preconditioner": kind }),
        );
    }
    shell.reports("solve p.npz --preconditioner ilut", json!({ "preconditioner": "ilut", "converged": true }));
    shell.reports("solve p.npz --near-null ones.mtx --block-size 1", json!({ "preconditioner": "multigrid" }));
    for method in ["minres", "lsmr", "direct"] {
        shell.reports(
            &format!("solve p.npz --method {method} -o x.mtx"),
            json!({ "method": method, "converged": true }),
        );
    }
    shell.reports("solve p.npz --guess x.mtx", json!({ "iterations": 0, "converged": true }));
}

#[test]
fn reorder_tells_what_it_gained() {
    let shell = Shell::new().with("path.mtx", "coordinate integer symmetric/4 4 3/3 1 5/4 1 6/4 2 7");
    let expected = json!({ "bandwidth_before": 3, "bandwidth_after": 1, "fill_before": 8, "fill_after": 7 });
    shell.reports("reorder path.mtx --method rcm -o out.mtx --permutation p.mtx", expected);
    let path = |name: &str| shell.0.path().join(name);
    let order = sparsile::Permutation::new(sparsile::io::read_vector::<i32>(path("p.mtx")).unwrap()).unwrap();
    let [before, after] = ["path.mtx", "out.mtx"].map(|name| sparsile::io::read::<i32, i32>(path(name)).unwrap());
    assert_eq!(common::dense(&before.permute(&order, &order).unwrap()).unwrap(), common::dense(&after).unwrap());
    assert!(shell.text("out.mtx").starts_with("coordinate integer symmetric"));
    for method in ["amd", "dissection"] {
        shell.reports(&format!("reorder path.mtx --method {method} -o out.mtx"), json!({ "fill_after": 7 }));
    }
    shell.reports("reorder gen:poisson:1/8000 --method colour -o out.npz", json!({ "colours": 2 }));
    shell.fails("reorder a.mtx --method amd -o out.mtx", 1, "not square");
}

#[test]
fn limits_can_be_raised() {
    let shell = Shell::new().with("wide.mtx", "coordinate real general/1 4294967297 1/1 4294967297 1");
    shell.fails("info wide.mtx", 1, "raise --max-empty");
    shell.fails("info a.mtx --max-entries 1", 1, "raise --max-entries");
    shell.fails("info wide.mtx --max-empty 5000000000 --index 32", 1, "64-bit");
    shell.reports("info wide.mtx --max-empty 5000000000 --spy wide.png", json!({ "cols": 4_294_967_297u64 }));
}

#[test]
fn failures_exit_with_1_and_leave_the_output_alone() {
    let shell =
        Shell::new().with("bad.mtx", "coordinate real general/1 1 1/1 1 one").with("y.mtx", "array real general/1 1/7");
    shell.fails("spmv absent.mtx -o y.mtx", 1, "absent.mtx");
    shell.fails("convert bad.mtx y.mtx", 1, "bad.mtx: line 3");
    shell.fails("spmv a.mtx --x y.mtx -o z.mtx", 1, "needs an input with 3 rows, not 1");
    shell.fails("spmv a.mtx --strategy vendor -o y.mtx", 1, "cuSPARSE");
    shell.fails("spmv a.mtx --executor cuda:99 -o y.mtx", 1, "error: ");
    shell.fails("convert a.mtx absent/a.mtx", 1, "cannot write");
    assert_eq!(shell.text("y.mtx"), "array real general/1 1/7");
}

#[test]
fn bad_usage_exits_with_2() {
    let shell = Shell::new();
    for (arguments, words) in [
        ("", "Usage"),
        ("spmv", "<A>"),
        ("spmv a.mtx --executor gpu", "cuda[:N]"),
        ("spmv a.mtx --strategy fast", "merge-path"),
        ("spmv a.mtx --threads 0", "--threads"),
        ("spmv a.mtx --index 16", "32"),
        ("info gen:grid", "stencil7"),
        ("info gen:rmat:-1", "positive"),
        ("bench sort a.mtx", "spmv"),
    ] {
        shell.fails(arguments, 2, words);
    }
}
