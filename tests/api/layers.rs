//! No layer imports a higher one. The layers are the rows of the first table in `docs/architecture.md`.

use std::collections::BTreeSet;
use std::fs;
use std::iter::Peekable;
use std::path::Path;

/// A path from the crate's root, such as `["executor", "op"]`.
type Module = Vec<String>;

/// Each place that the table names, and its row. A name without `src/` is beside the one before it.
fn layers() -> Vec<(Module, usize)> {
    let lines = include_str!("../../docs/architecture.md").lines();
    let rows = lines.skip_while(|line| !line.starts_with("| `src/")).take_while(|line| line.starts_with('|'));
    let mut layers = Vec::<(Module, usize)>::new();
    for (row, line) in rows.enumerate() {
        for name in line.split('|').nth(1).unwrap().split('`').skip(1).step_by(2) {
            let beside = layers.last().map_or(&[][..], |(last, _)| &last[..last.len() - 1]);
            let place = name.strip_prefix("src/").map_or_else(|| [beside, &module_of(name)].concat(), module_of);
            layers.push((place, row));
        }
    }
    layers
}

fn module_of(path: &str) -> Module {
    let parts = path.trim_end_matches(".rs").split(['/', '\\']);
    parts.filter(|part| !["", "mod", "lib"].contains(part)).map(String::from).collect()
}

/// Words and single marks, without comments and documentation.
fn tokens(text: &str) -> Vec<&str> {
    let is_mark = |letter: char| !letter.is_alphanumeric() && letter != '_';
    let lines = text.lines().filter(|line| !line.contains("#[doc")).filter_map(|line| line.split("//").next());
    let pieces = lines.flat_map(|line| line.split_inclusive(is_mark));
    let tokens = pieces.flat_map(|piece| <[_; 2]>::from(piece.split_at(piece.trim_end_matches(is_mark).len())));
    tokens.filter(|token| !token.trim().is_empty()).collect()
}

/// Reads a path such as `a::{b, c::d}` that goes on from `path`, and adds where it leads.
fn follow<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>, mut path: Module, found: &mut BTreeSet<Module>) {
    while let Some(token) = tokens.next() {
        match token {
            "{" => {
                while tokens.next_if_eq(&"}").is_none() {
                    follow(tokens, path.clone(), found);
                    while tokens.next_if(|&token| token != "}").is_some_and(|token| token != ",") {}
                }
                return;
            }
            "crate" => path.clear(),
            "super" => drop(path.pop()),
            name => path.push(name.into()),
        }
        if tokens.next_if_eq(&":").and_then(|_| tokens.next_if_eq(&":")).is_none() {
            break;
        }
    }
    found.insert(path);
}

fn imports(module: &Module, tokens: &[&str]) -> BTreeSet<Module> {
    let (mut tokens, mut found) = (tokens.iter().copied().peekable(), BTreeSet::new());
    while let Some(&token) = tokens.peek() {
        match token {
            "crate" | "super" => follow(&mut tokens, module.clone(), &mut found),
            // An exported macro expands in the caller's crate.
            "$" => drop(tokens.nth(1)),
            // Only a visibility can follow.
            "pub" => drop((tokens.next(), tokens.next_if_eq(&"(").and_then(|_| tokens.find(|&token| token == ")")))),
            _ => drop(tokens.next()),
        }
    }
    found
}

/// What these files import from above, and the files that are in no layer.
fn faults(files: &[(String, String)]) -> Vec<String> {
    let layers = layers();
    let row_of = |path: &[String]| layers.iter().find(|(place, _)| path.starts_with(place)).map(|&(_, row)| row);
    let files = Vec::from_iter(files.iter().map(|(name, text)| (name, module_of(name), tokens(text))));
    let (mut items, mut faults) = (Vec::new(), Vec::new());
    for (_, module, tokens) in &files {
        let is_item = |words: &&[&str]| ["struct", "enum", "trait", "type", "fn", "mod"].contains(&words[1]);
        let visible = tokens.windows(3).filter(is_item).filter(|words| ["pub", ")", "unsafe"].contains(&words[0]));
        items.extend(visible.map(|words| (words[2], words[0] == "pub", module)));
    }
    // The root and `executor` only pass names on. Such a name is in the lowest layer under them that defines it.
    let row_of_name = |path: &[String]| {
        let (parent, name) = path.split_at(usize::from(path.first()? == "executor"));
        let may_be = |item: &&(&str, bool, &Module)| {
            name.first().is_some_and(|name| name == item.0)
                && item.2.starts_with(parent)
                && (item.1 || !parent.is_empty())
        };
        items.iter().filter(may_be).filter_map(|item| row_of(item.2)).max()
    };
    for (name, module, tokens) in files.iter().filter(|(_, module, _)| !module.is_empty() && module != &["executor"]) {
        let Some(own) = row_of(module) else {
            faults.push(format!("{name} is in no layer"));
            continue;
        };
        // A binary's `crate` is its own.
        for path in imports(module, tokens).iter().filter(|_| module[0] != "bin") {
            if row_of(path).or_else(|| row_of_name(path)).is_some_and(|row| row < own) {
                faults.push(format!("{name} imports {}", path.join("::")));
            }
        }
    }
    faults
}

#[test]
fn imports_point_down() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let paths = glob::glob(&format!("{}/**/*.rs", glob::Pattern::escape(folder.to_str().unwrap()))).unwrap();
    let read =
        |path: &Path| (path.strip_prefix(&folder).unwrap().display().to_string(), fs::read_to_string(path).unwrap());
    let files = Vec::from_iter(paths.map(|path| read(&path.unwrap())));
    if files.is_empty() {
        return crate::common::skip("the source is absent");
    }
    assert_eq!(faults(&files), [""; 0]);
}

#[test]
fn each_way_to_import_from_above_is_found() {
    let files = [
        ("plan/pack.rs", "pub struct Packed; // crate::solve"),
        ("executor/dispatch/mod.rs", "pub(crate) fn run() {}"),
        ("matrix/csr.rs", "use crate::{error::{self as e}, Packed};\npub(super) fn f() { crate::solve::sum() }"),
        ("executor/op/mod.rs", "use super::run;"),
        ("stray.rs", ""),
    ];
    let expected = [
        "matrix/csr.rs imports Packed",
        "matrix/csr.rs imports solve::sum",
        "executor/op/mod.rs imports executor::run",
        "stray.rs is in no layer",
    ];
    assert_eq!(faults(&files.map(|(name, text)| (name.into(), text.into()))), expected);
}
