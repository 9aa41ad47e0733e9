//! The command line with `--distributed`.

use crate::*;

#[test]
fn the_command_line_gives_the_same_files() {
    let folder = tempfile::tempdir().unwrap();
    let program = std::env::var_os("SPARSILE_TEST_PROGRAM").unwrap_or(env!("CARGO_BIN_EXE_sparsile").into());
    let run = |mut command: Command, arguments: String| {
        command.args(arguments.split(' ')).current_dir(&folder).output().unwrap()
    };
    let on_ranks = |arguments: String| {
        let mut command = mpirun(3, LIMIT, folder.path());
        command.arg(&program);
        run(command, arguments + " --distributed")
    };
    let matrix: Csr<f64> = Family::Circuit.matrix(0.0005).unwrap();
    io::write(folder.path().join("a.mtx"), &matrix).unwrap();
    let two = sparsile::Dense::from_rows(4096, 2, Vec::from_iter((0..8192).map(f64::from))).unwrap();
    io::write_dense(folder.path().join("two.mtx"), &two).unwrap();
    for command in [
        "spmv a.mtx --transpose",
        "solve gen:poisson:1/2000 --preconditioner block-jacobi --block-size 3",
        "solve gen:poisson:1/2000 --preconditioner multigrid --rhs two.mtx --guess two.mtx",
        "solve gen:solid:1/2000",
    ] {
        let (alone, spread) = (
            run(Command::new(&program), format!("{command} --json -o 1.mtx")),
            on_ranks(format!("{command} --json -o 3.mtx")),
        );
        assert!(alone.status.success() && spread.status.success(), "{}", text_of(&spread));
        let [alone, spread] =
            [alone, spread].map(|output| serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap());
        assert!(
            spread["ranks"] == 3
                && ["nnz", "norm", "iterations", "residual"].iter().all(|key| alone[key] == spread[key])
        );
        assert!(
            std::fs::read(folder.path().join("1.mtx")).unwrap() == std::fs::read(folder.path().join("3.mtx")).unwrap()
        );
    }
    std::fs::write(folder.path().join("parts.txt"), "2\n0\n1\n0\n".repeat(1000)).unwrap();
    let assigned = on_ranks("solve gen:poisson:1/2000 --assignment parts.txt".into());
    assert!(assigned.status.code() == Some(1) && text_of(&assigned).matches("4000 of 4096 nodes").count() == 1);
    assert!(on_ranks("spmv a.mtx --assignment parts.txt".into()).status.success());
}

/// Starts the command line on a rank for each folder and list of arguments.
fn each_with(ranks: &[(&Path, &str)]) -> (Option<i32>, String) {
    let program = std::env::var_os("SPARSILE_TEST_PROGRAM").unwrap_or(env!("CARGO_BIN_EXE_sparsile").into());
    let folder = tempfile::tempdir().unwrap();
    let mut command = mpirun(1, LIMIT, folder.path());
    for (rank, (folder, arguments)) in ranks.iter().enumerate() {
        command.args([":", "-n", "1"].into_iter().filter(|_| rank > 0)).arg("--wdir").arg(folder);
        command.arg(std::fs::canonicalize(&program).unwrap()).args(arguments.split(' ')).arg("--distributed");
    }
    let output = command.output().unwrap();
    (output.status.code(), text_of(&output))
}

#[test]
fn the_command_line_always_ends() {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let (full, bare) = (folders[0].path(), folders[1].path());
    for (first, second, words) in [
        ("--max-iterations 3", "--max-iterations 3", "not converged: the iterations ran out after 3"),
        ("--precision f64", "--precision f32", "disagree on --precision"),
        ("-o x.mtx", "--threads 1", "disagree on --output"),
        ("--method cg", "--method gmres", "disagree on --method"),
        ("--method direct", "--method direct", "a direct solve cannot be distributed"),
        ("--json", "--threads 1", "disagree on --json"),
        ("--rhs absent.mtx", "--rhs absent.mtx", "absent.mtx"),
        ("--threads 1", "--executor opencl:99", "rank 1: "),
    ] {
        let [first, second] = [first, second].map(|options| format!("solve gen:poisson:0.001 {options}"));
        let (status, text) = each_with(&[(full, &first), (full, &second)]);
        assert!(status == Some(1) && text.matches(words).count() == 1, "{second}: {status:?}, {text}");
    }
    let (status, text) = each_with(&[(full, "solve gen:poisson:0.001"), (full, "spmv gen:poisson:0.001")]);
    assert!(status == Some(1) && text.contains("disagree on the command"), "{text}");

    // Only rank 0 has the files, and only one rank has rows.
    io::write(full.join("a.mtx"), &Csr::<f64>::from_diagonal([2.0, 4.0]).unwrap()).unwrap();
    io::write_dense(full.join("b.mtx"), &[2.0, 4.0]).unwrap();
    std::fs::write(full.join("parts"), "1\n1\n").unwrap();
    for (arguments, expected) in
        [("solve a.mtx --rhs b.mtx --assignment parts", [1.0; 2]), ("spmv a.mtx --x b.mtx", [4.0, 16.0])]
    {
        let arguments = format!("{arguments} -o out.mtx");
        let (status, text) = each_with(&[(full, &arguments), (bare, &format!("{arguments} --executor reference"))]);
        assert_eq!(status, Some(0), "{text}");
        assert_eq!(io::read_vector::<f64>(full.join("out.mtx")).unwrap().to_vec().unwrap(), expected);
    }
}
