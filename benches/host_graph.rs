//! Triangle counts and PageRank on Rayon beside GraphBLAS, searches and strong components beside SciPy, and cores.

mod host_peers;
mod support;

use clap::Parser;
use host_peers::graphblas::{Handle, Object};
use host_peers::{GraphBlas, call};
use sparsile::graph::{PageRankOptions, bfs, connected_components, count_triangles, pagerank, shortest_paths};
use sparsile::graph::{bfs_predecessors, core_numbers, path_predecessors, strong_components};
use sparsile::{Csr, Exec, Pattern, Result, SpgemmOptions, generate::with_random_values};
use std::ptr::null_mut;
use std::time::Duration;
use support::{Args, Cell, Input, Table, ensure_close, median, once};

#[derive(Parser)]
struct Options {
    #[command(flatten)]
    args: Args,
    /// The algorithms
    #[arg(long, value_delimiter = ',', default_value = "triangles,pagerank,searches,trees")]
    algorithms: Vec<Algorithm>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Algorithm {
    Triangles,
    Pagerank,
    Searches,
    Trees,
}

const ITERATIONS: usize = 20;
const DAMPING: f64 = 0.85;

fn main() -> Result<()> {
    let (Options { args, algorithms }, peer) = (Options::parse(), GraphBlas::load()?);
    println!("{} threads; {}\n", rayon::current_num_threads(), peer.version()?);
    for (&set, algorithm) in args.sets.iter().flat_map(|set| algorithms.iter().map(move |algorithm| (set, algorithm))) {
        let (title, headers): (_, &[&str]) = match algorithm {
            Algorithm::Triangles => {
                ("Triangles", &["triangles", "GraphBLAS", "product", "ratio", "all steps", "ratio"])
            }
            Algorithm::Pagerank => ("PageRank", &["GraphBLAS", "Rayon", "ratio"]),
            Algorithm::Trees => (
                "Ours, the peer's and the ratio",
                &["BFS tree", "", "", "tree of paths", "", "", "strong components", "", "", "cores", "", ""],
            ),
            Algorithm::Searches => ("Searches", &["depth", "BFS", "shortest paths", "components"]),
        };
        let mut table = Table::new(format!("{title}, {set}"), headers.iter().copied());
        for input in args.inputs(set, 0.25) {
            let Input { name, pattern, .. } = input?;
            if pattern.rows() == pattern.cols() {
                let cells = match algorithm {
                    Algorithm::Triangles => triangles(&peer, &pattern.add(pattern.t())?),
                    Algorithm::Pagerank => ranks(&peer, &pattern),
                    Algorithm::Searches => searches(&pattern),
                    Algorithm::Trees => trees(&peer, &pattern),
                };
                table.row(&name, cells?);
            }
        }
        args.show(&table)?;
    }
    Ok(())
}

/// What takes less than a second is timed again, as a median. The peer gets the graph sorted by degree and cut for
/// nothing. Its masked product by rows is twice as fast as the one by dot products.
fn triangles(peer: &GraphBlas, graph: &Pattern) -> Result<Vec<Cell>> {
    let offsets = graph.as_slices()?.0;
    let (count, all_steps) = timed(|| count_triangles(graph))?;
    let mut order = Vec::from_iter(0..graph.rows() as i32);
    order.sort_by_key(|&node| offsets[node as usize + 1] - offsets[node as usize]);
    let upper = graph.select(&order, &order)?.pattern().upper(1)?.pattern().clone();
    let options = SpgemmOptions::<i64>::new().mask(&upper);
    let product = timed(|| upper.view().multiply_with(&upper, &options))?.1;

    let copy = peer.matrix(&with_random_values::<f64, _>(&upper)?)?;
    let (theirs, best) = timed(|| peer_triangles(peer, graph.rows(), &copy))?;
    assert_eq!(theirs, count, "GraphBLAS counts other triangles");
    let ours = [product, all_steps].into_iter().flat_map(|time| [Cell::Time(time), Cell::speedup(best, time)]);
    Ok([Cell::Count(count as usize), Cell::Time(best)].into_iter().chain(ours).collect())
}

fn timed<R>(work: impl Fn() -> Result<R>) -> Result<(R, Duration)> {
    let (result, time) = once(&Exec::default(), &work)?;
    let time = if time.as_secs() > 0 { time } else { median(&Exec::default(), || work().map(drop))? };
    host_peers::settle();
    Ok((result, time))
}

/// The sum of `A A`, masked by `A`.
fn peer_triangles(peer: &GraphBlas, nodes: usize, a: &Object) -> Result<u64> {
    let (mut c, mut sum, none): (Handle, i64, Handle) = (null_mut(), 0, null_mut());
    let [element, semiring, plus, descriptor] =
        ["GrB_INT64", "GxB_PLUS_PAIR_INT64", "GrB_PLUS_MONOID_INT64", "GrB_DESC_S"].map(|name| peer.builtin(name));
    // SAFETY: these are the functions' types, and the objects are live.
    unsafe {
        call!(peer.library, "GrB_Matrix_new", &mut c => *mut Handle, element? => Handle, nodes => usize, nodes => usize)?;
        call!(peer.library, "GrB_mxm", c => Handle, a.handle => Handle, none => Handle, semiring? => Handle,
            a.handle => Handle, a.handle => Handle, descriptor? => Handle)?;
        call!(peer.library, "GrB_Matrix_reduce_INT64", &mut sum => *mut i64, none => Handle, plus? => Handle,
            c => Handle, none => Handle)?;
        call!(peer.library, "GrB_Matrix_free", &mut c => *mut Handle)?;
    }
    Ok(sum as u64)
}

/// Both sides have the transpose at hand, and the peer the degrees too. Our packing is timed.
fn ranks(peer: &GraphBlas, graph: &Pattern) -> Result<Vec<Cell>> {
    let (nodes, offsets) = (graph.rows(), graph.as_slices()?.0);
    let options = PageRankOptions::new().damping(DAMPING).tolerance(0.0).max_iterations(ITERATIONS);
    let found = pagerank(graph, &options)?;
    let ours = median(graph.exec(), || pagerank(graph, &options).map(drop))?;

    let incoming = peer.matrix(&with_random_values::<f64, _>(graph.transpose()?.pattern())?)?;
    let factors = Vec::from_iter(offsets.windows(2).map(|ends| DAMPING / f64::from(ends[1] - ends[0]).max(1.0)));
    let [factors, shares, mut ranks, mut next] = [(); 4].map(|()| peer.vector(&factors).expect("GraphBLAS has memory"));
    let names = ["GrB_TIMES_FP64", "GrB_PLUS_FP64", "GrB_MINUS_FP64", "GrB_ABS_FP64", "GxB_PLUS_SECOND_FP64"];
    let [times, plus, minus, abs, semiring] = names.map(|name| peer.builtin(name).expect("GraphBLAS has it"));
    let (all, monoid, none): (_, _, Handle) =
        (peer.builtin("GrB_ALL")?, peer.builtin("GrB_PLUS_MONOID_FP64")?, null_mut());
    // SAFETY: here and below these are the functions' types, and the objects are live.
    let assign = |vector: &Object, with: Handle, value: f64| unsafe {
        call!(peer.library, "GrB_Vector_assign_FP64", vector.handle => Handle, none => Handle, with => Handle,
            value => f64, all => Handle, nodes => usize, none => Handle)
    };
    let binary = |function: &str, target: &Object, with: Handle, operation: Handle, [a, b]: [&Object; 2]| {
        // SAFETY: as above.
        unsafe {
            call!(peer.library, function, target.handle => Handle, none => Handle, with => Handle,
                operation => Handle, a.handle => Handle, b.handle => Handle, none => Handle)
        }
    };
    let sum = |vector: &Object| {
        let mut sum = 0.0;
        // SAFETY: as above.
        unsafe {
            call!(peer.library, "GrB_Vector_reduce_FP64", &mut sum => *mut f64, none => Handle, monoid => Handle,
                vector.handle => Handle, none => Handle)
        }
        .map(|()| sum)
    };
    let theirs = host_peers::median(|| {
        assign(&ranks, none, 1.0 / nodes as f64)?;
        for _ in 0..found.iterations() {
            binary("GrB_Vector_eWiseMult_BinaryOp", &shares, none, times, [&ranks, &factors])?;
            assign(&next, none, 0.0)?;
            binary("GrB_mxv", &next, plus, semiring, [&incoming, &shares])?;
            assign(&next, plus, (1.0 - sum(&next)?) / nodes as f64)?;
            binary("GrB_Vector_eWiseMult_BinaryOp", &ranks, none, minus, [&ranks, &next])?;
            // SAFETY: as above.
            unsafe {
                call!(peer.library, "GrB_Vector_apply", ranks.handle => Handle, none => Handle, none => Handle,
                    abs => Handle, ranks.handle => Handle, none => Handle)?;
            }
            sum(&ranks)?;
            std::mem::swap(&mut ranks, &mut next);
        }
        Ok(())
    })?;
    ensure_close("GraphBLAS", found.ranks().as_slice()?, &peer.elements::<f64>(&ranks, nodes)?, 1e-8)?;
    Ok(vec![Cell::Time(theirs), Cell::Time(ours), Cell::speedup(theirs, ours)])
}

/// From the node with the most edges.
fn searches(graph: &Pattern) -> Result<Vec<Cell>> {
    let (exec, offsets, lengths): (_, _, Csr<f64>) =
        (Exec::default(), graph.as_slices()?.0, with_random_values(graph)?);
    let source = (0..graph.rows()).max_by_key(|&node| offsets[node + 1] - offsets[node]).unwrap_or(0);
    Ok(vec![
        Cell::Count(bfs(graph, source)?.depth()),
        Cell::Time(median(&exec, || bfs(graph, source).map(drop))?),
        Cell::Time(median(&exec, || shortest_paths(&lengths, source).map(drop))?),
        Cell::Time(median(&exec, || connected_components(graph).map(drop))?),
    ])
}

/// Searches with their predecessors, and strong components, beside SciPy. Cores beside GraphBLAS.
fn trees(peer: &GraphBlas, graph: &Pattern) -> Result<Vec<Cell>> {
    let ((offsets, columns), lengths): (_, Csr<f64>) = (graph.as_slices()?, with_random_values(graph)?);
    let source = (0..graph.rows()).max_by_key(|&node| offsets[node + 1] - offsets[node]).unwrap_or(0);
    let reached = |before: sparsile::Vector<i64>| Ok(before.as_slice()?.iter().filter(|&&node| node >= 0).count());
    let ours = [
        timed(|| reached(bfs_predecessors(graph, &bfs(graph, source)?)?))?,
        timed(|| reached(path_predecessors(&lengths, source, &shortest_paths(&lengths, source)?)?))?,
        timed(|| Ok(strong_components(graph)?.count()))?,
        timed(|| Ok(core_numbers(graph)?.as_slice()?.iter().sum::<i64>() as usize))?,
    ];
    let sizes = [graph.rows(), graph.nnz(), source].map(|count| count as i32);
    let ids = sizes.iter().chain(offsets).chain(columns).flat_map(|id| id.to_ne_bytes());
    let input = Vec::from_iter(ids.chain(lengths.values().as_slice()?.iter().flat_map(|value| value.to_ne_bytes())));
    let output = host_peers::scipy::python(include_str!("host_peers/trees.py"), &input)?;
    let mut theirs = Vec::from_iter(output.as_chunks().0.iter().copied().map(f64::from_ne_bytes));
    let upper = graph.add(graph.t())?.upper(1)?.pattern().clone();
    let simple = upper.add(upper.t())?;
    let degrees = Vec::from_iter(simple.as_slices()?.0.windows(2).map(|ends| f64::from(ends[1] - ends[0])));
    let simple = peer.matrix(&with_random_values::<f64, _>(&simple)?)?;
    let (cores, time) = timed(|| peer_cores(peer, &simple, &degrees))?;
    theirs.insert(3, cores);
    theirs.push(time.as_secs_f64());
    ensure_close("the peers", &ours.map(|(check, _)| check as f64), &theirs[..4], 0.0)?;
    let times = ours.iter().zip(&theirs[4..]).map(|(ours, &theirs)| (ours.1, Duration::from_secs_f64(theirs)));
    Ok(times.flat_map(|(ours, theirs)| [Cell::Time(ours), Cell::Time(theirs), Cell::speedup(theirs, ours)]).collect())
}

/// The sum of the core numbers, with a product for each round of peeling. The peer gets the simple undirected graph
/// and its degrees for nothing.
fn peer_cores(peer: &GraphBlas, edges: &Object, degrees: &[f64]) -> Result<f64> {
    let (left, going, losses) = (peer.vector(degrees)?, peer.vector(degrees)?, peer.vector(degrees)?);
    let (left, going, losses, none): (_, _, _, Handle) = (left.handle, going.handle, losses.handle, null_mut());
    let [least, at_most, count, minus, first, all, structure] = [
        "GrB_MIN_MONOID_FP64",
        "GrB_VALUELE_FP64",
        "GxB_PLUS_PAIR_FP64",
        "GrB_MINUS_FP64",
        "GrB_FIRST_FP64",
        "GrB_ALL",
        "GrB_DESC_S",
    ]
    .map(|name| peer.builtin(name).expect("GraphBLAS has it"));
    let (library, nodes, mut level, mut sum, mut from) = (peer.library, degrees.len(), 0.0, 0.0, left);
    // SAFETY: these are the functions' types, and the objects are live.
    unsafe {
        loop {
            if from == left {
                call!(library, "GrB_Vector_reduce_FP64", &mut level => *mut f64, none => Handle, least => Handle,
                    left => Handle, none => Handle)?;
            }
            if level == f64::INFINITY {
                return Ok(sum);
            }
            let mut len = 0;
            call!(library, "GrB_Vector_select_FP64", going => Handle, none => Handle, none => Handle, at_most => Handle,
                from => Handle, level => f64, none => Handle)?;
            call!(library, "GrB_Vector_nvals", &mut len => *mut u64, going => Handle)?;
            (sum, from) = (sum + level * len as f64, if len == 0 { left } else { losses });
            call!(library, "GrB_Vector_assign_FP64", left => Handle, going => Handle, none => Handle,
                f64::INFINITY => f64, all => Handle, nodes => usize, structure => Handle)?;
            call!(library, "GrB_vxm", losses => Handle, none => Handle, none => Handle, count => Handle,
                going => Handle, edges.handle => Handle, none => Handle)?;
            call!(library, "GrB_Vector_assign", left => Handle, none => Handle, minus => Handle, losses => Handle,
                all => Handle, nodes => usize, none => Handle)?;
            call!(library, "GrB_Vector_eWiseMult_BinaryOp", losses => Handle, none => Handle, none => Handle,
                first => Handle, left => Handle, losses => Handle, none => Handle)?;
        }
    }
}
