//! Compares the public API with its record in `tests/api.txt`. `scripts/api` runs this.

mod common;
#[path = "api/layers.rs"]
mod layers;

use std::collections::BTreeSet;
use std::{env, fs};

const RECORD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/api.txt");
/// Automatic traits that follow private fields, and are no part of the promise.
const UNPROMISED: [&str; 4] = ["Freeze for ", "Unpin for ", "UnwindSafe for ", "StructuralPartialEq for "];
/// Methods that their `impl` line implies.
const IMPLIED: [&str; 5] = ["::clone(", "::drop(", "::eq(", "::fmt(", "::hash<"];
const PREFIXES: [&str; 6] =
    ["sparsile::", "core::clone::", "core::convert::", "core::marker::", "core::option::", "core::"];

#[test]
#[ignore = "it needs rustdoc's JSON; scripts/api runs it"]
fn the_public_api_is_the_recorded_one() {
    let json = env::var_os("SPARSILE_API_JSON").expect("SPARSILE_API_JSON is set");
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build().unwrap();
    let shortened = |line: String| PREFIXES.iter().fold(line, |line, prefix| line.replace(prefix, ""));
    let (mut lines, mut seen) = (Vec::from_iter(api.items().map(ToString::to_string).map(shortened)), BTreeSet::new());
    lines
        .retain(|line| !UNPROMISED.iter().chain(&IMPLIED).any(|part| line.contains(part)) && seen.insert(line.clone()));
    if env::var_os("SPARSILE_API_RECORD").is_some() {
        fs::write(RECORD, lines.join("\n") + "\n").unwrap();
    }

    let record = fs::read_to_string(RECORD).unwrap();
    let (old, new) = (BTreeSet::from_iter(record.lines()), BTreeSet::from_iter(lines.iter().map(String::as_str)));
    let removed = old.difference(&new).map(|line| format!("- {line}\n"));
    let changes = String::from_iter(removed.chain(new.difference(&old).map(|line| format!("+ {line}\n"))));
    assert!(changes.is_empty(), "{changes}A line with - may break users. To accept these, run scripts/api --record.");
}
