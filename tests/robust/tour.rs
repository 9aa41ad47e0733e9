//! Every kernel, on inputs small enough for an interpreter. `scripts/sanitize` runs this.

use crate::common::{on_every_executor, skip};
use crate::operands::{Inputs, banded, from_rows, scattered, supernodal};
use crate::operations::{ANY_SHAPE, SQUARE, named, outcome};
use crate::watched::Watch;
use sparsile::{Exec, Index, Result};
use std::collections::BTreeSet;

on_every_executor!(
    #[ignore = "slow"]
    narrow_indices,
    #[ignore = "slow"]
    wide_indices
);

/// A name, inputs, and the operations that meet something new in them.
type Stop<I> = (&'static str, Inputs<I>, Vec<&'static str>);

fn stops<I: Index>() -> Result<Vec<Stop<I>>> {
    let all = [ANY_SHAPE, SQUARE].concat();
    let empty = |rows, inner, cols| Inputs::new(scattered(inner, vec![0; rows])?, scattered(cols, vec![0; inner])?);
    let alone = |a: sparsile::Csr<f64, I>| Inputs::new(a.clone(), scattered(1, vec![0; a.cols()])?);
    // Each row has most of its entries in the first columns, and its last far from them.
    let favouring = from_rows(66_000, (0..8300).map(|row| (row % 400..row % 400 + 31).chain([65_999])))?;
    // Against a full row, one entry gets 600 terms, some get dozens, and so many get one that the terms are listed.
    let column = |row: usize| match row {
        ..600 => 0,
        600..1500 => row.isqrt(),
        _ => row,
    };
    let crowded = from_rows(5500, (0..5500).map(|row| [column(row)]))?;
    Ok(vec![
        ("stencil", Inputs::stencil(36)?, all.clone()),
        ("long stencil", Inputs::stencil(300)?, vec!["spmv, packed", "dense, s", "spgeam, sum"]),
        (
            "wide band",
            alone(banded(70, &Vec::from_iter(-30..30))?)?,
            vec!["spmv, classical", "spmv, packed", "sample, weighted"],
        ),
        ("supernodes", alone(supernodal(70, 90, 3, 40)?)?, vec!["wide"]),
        ("cells", alone(banded(200, &[-9, -1, 0, 1, 9])?)?, vec!["wide"]),
        ("pieces", alone(scattered(3000, [2100, 1024, 40, 1025])?)?, vec!["spmv, packed"]),
        ("huge row", alone(scattered(34_000, [2, 33_000])?)?, vec!["spmv, automatic", "vector, dot"]),
        ("long columns", alone(scattered(3, [3; 1500])?)?, vec!["structure, transpose"]),
        ("windows", Inputs::new(scattered(5, [5, 1])?, scattered(140_000, [700; 5])?)?, vec!["spgemm, automatic"]),
        (
            "uneven",
            Inputs::uneven()?,
            vec!["spmv, m", "spmv, p", "dense, spmm", "spgeam, sum", "build, by sort", "structure, lookup"],
        ),
        ("uneven factors", Inputs::uneven()?, vec!["spgemm, automatic", "spgemm, complement"]),
        ("long sums", Inputs::new(scattered(5500, [5500, 2])?, crowded)?, vec!["spgemm, automatic"]),
        ("no columns", empty(3, 0, 2)?, vec!["spmv", "dense", "spgemm"]),
        ("no entries", empty(3, 2, 4)?, ANY_SHAPE.into()),
        ("0x0", empty(0, 0, 0)?, all),
        ("hot columns", alone(favouring)?, vec!["spmv, packed"]),
    ])
}

fn narrow_indices(exec: &Exec) -> Result<()> {
    tour::<i32>(exec)
}

fn wide_indices(exec: &Exec) -> Result<()> {
    tour::<i64>(exec)
}

fn tour<I: Index>(exec: &Exec) -> Result<()> {
    let watched = exec.device().map(|_| Watch::new(exec));
    let exec = watched.as_ref().map_or(exec, |(_, exec)| exec);
    let (mut stops, chosen) = (stops::<I>()?, std::env::var("SPARSILE_TEST_STOPS").ok());
    stops.retain(|(stop, ..)| chosen.as_ref().is_none_or(|chosen| chosen.split(',').any(|name| name == *stop)));
    assert!(!stops.is_empty(), "SPARSILE_TEST_STOPS names no stop");
    for (stop, host, words) in stops {
        let inputs = host.to(exec)?;
        for (name, operation) in named(&words) {
            // This tells which call a tool's next report is about.
            eprintln!("{stop}: {name}");
            assert!(outcome(operation, &inputs)? == outcome(operation, &host)?, "{name} is wrong for {stop}");
        }
    }
    if let (Some((watch, _)), None) = (&watched, chosen)
        && let Some(mut wanted) = all_kernels()
    {
        wanted.retain(|kernel| !watch.ledger().kernels.contains(kernel));
        // `large` reaches this one.
        if crate::large::has_warps(exec) {
            wanted.remove("map.cl:merge");
        }
        if !crate::large::has_table(exec) {
            wanted.remove("spmv_table.cl:multiply_tiles");
        }
        assert!(wanted.is_empty(), "no operation uses {wanted:?}");
        eprintln!("all {} kernels ran", watch.ledger().kernels.len());
    }
    Ok(())
}

/// The `file:name` of each kernel in the source.
fn all_kernels() -> Option<BTreeSet<String>> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/kernels");
    let mut kernels = BTreeSet::new();
    for path in glob::glob(&format!("{}/**/*.cl", glob::Pattern::escape(folder))).unwrap().map(Result::unwrap) {
        for rest in format!("\n{}", std::fs::read_to_string(&path).unwrap()).split("\nKERNEL").skip(1) {
            let mut calls = rest.split(')').skip(1).filter_map(|after| Some(after.split_once('(')?.0.trim()));
            let name = calls.find(|name| name.starts_with(char::is_alphabetic)).expect("a name follows the group size");
            kernels.insert(format!("{}:{name}", path.strip_prefix(folder).unwrap().display()));
        }
    }
    if kernels.is_empty() {
        skip("the source is absent, so which kernels ran is not checked");
    }
    (!kernels.is_empty()).then_some(kernels)
}
