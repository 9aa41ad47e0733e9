//! `eigen` and `svd`.

use super::*;

#[track_caller]
fn finds(shell: &Shell, arguments: &str, expected: &[f64]) {
    let report = shell.reports(arguments, json!({"converged": true}));
    let [values, residuals] = ["values", "residuals"].map(|key| report[key].as_array().unwrap());
    let is_near = |(value, expected): (&Json, &f64)| (value.as_f64().unwrap() - expected).abs() < 1e-9;
    assert!(values.iter().zip(expected).all(is_near), "{arguments}: {report}");
    assert_eq!([values.len(), residuals.len()], [expected.len(); 2]);
}

#[test]
fn values_and_vectors() {
    let shell = Shell::new().with("k.mtx", "coordinate real symmetric/3 3 4/1 1 2/2 1 1/2 2 2/3 3 -5");
    let shell = shell.with("m.mtx", "coordinate integer general/3 3 3/1 1 4/2 2 4/3 3 4");
    finds(&shell, "eigen k.mtx --count 2 --which largest", &[3.0, 1.0]);
    finds(&shell, "eigen k.mtx --count 2 --near -1.5e0", &[-5.0, 1.0]);
    finds(&shell, "eigen k.mtx --count 1 --which smallest --mass m.mtx -o x.mtx", &[-1.25]);
    assert!(shell.text("x.mtx").starts_with("array real general/3 1/"));
    finds(&shell, "eigen k.mtx --count 1 --which smallest --orthogonal-to x.mtx", &[1.0]);
    finds(&shell, "svd a.mtx --count 2 --left u.mtx --right v.mtx", &[5f64.sqrt(), 0.0]);
    assert!(shell.text("u.mtx").contains("/2 2/") && shell.text("v.mtx").contains("/3 2/"));
    finds(&shell, "svd a.mtx --count 1 --centre", &[2.5f64.sqrt()]);
    let least = 6.0 - 6.0 * (std::f64::consts::PI / 11.0).cos();
    finds(&shell, "eigen gen:poisson:1/8000 --count 1 --which smallest --history h.svg", &[least]);
    assert!(shell.text("h.svg").contains("<polyline"));
}

#[test]
fn failures() {
    let shell = Shell::new().with("n.mtx", "coordinate real general/2 2 1/1 2 1");
    shell.fails("eigen n.mtx --count 1 --which largest", 1, "not symmetric");
    shell.fails("eigen n.mtx --count 1", 2, "--which");
    shell.fails("svd a.mtx --count 3", 1, "only 2");
    let output = shell.run("eigen gen:poisson:1/8000 --count 2 --which smallest --max-iterations 2 --json");
    let report: Json = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &report["each_converged"]), (Some(1), &json!([false, false])));
}
