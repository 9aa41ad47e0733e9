//! Spectral clustering: splits a graph into eight parts, by the leading eigenvectors of its normalized adjacency.
//!
//! `cargo run --release --example clusters -- ../shared/data/graphs/4elt.graph.gz rayon` prints the same on every executor.

use sparsile::eigen::Eigen;
use sparsile::expr::{self, by_column, by_row};
use sparsile::{Csr, Exec, Result, io};

const PARTS: usize = 8;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The position of the greatest score.
fn best(scores: impl Iterator<Item = f64>) -> usize {
    scores.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(at, _)| at)
}

/// The eigenvalues, each node's part, and the share of the edges that run between parts.
fn cluster(path: &std::path::Path, exec: &Exec) -> Result<(Vec<f64>, Vec<usize>, f64)> {
    let edges: Csr<f64> = io::read_graph(path)?.to_graph::<i32>()?.to_csr()?;
    let links = edges.add(edges.t())?.to(exec)?;
    let roots = expr::map(&links.row_sums(1.0)?, |degree| degree.sqrt())?;
    let normalized = expr::map((&links, by_row(&roots), by_column(&roots)), |(link, from, to)| link / (from * to))?;
    let modes = Eigen::largest(PARTS).solve(&normalized)?;

    // Each node is a point on a sphere. Centres start far apart, and then move to the means of their points.
    let mut points = modes.vectors().to_vec()?;
    let normalize = |point: &mut [f64]| {
        let length = dot(point, point).sqrt().max(f64::MIN_POSITIVE);
        point.iter_mut().for_each(|x| *x /= length);
    };
    points.chunks_mut(PARTS).for_each(normalize);
    let (mut centres, mut parts) = (points[..PARTS].to_vec(), Vec::new());
    for _ in 1..PARTS {
        let nearness = |point| centres.chunks(PARTS).map(|centre| dot(centre, point)).fold(-1.0, f64::max);
        centres.extend(&points[best(points.chunks(PARTS).map(|point| -nearness(point))) * PARTS..][..PARTS]);
    }
    for _ in 0..20 {
        parts =
            points.chunks(PARTS).map(|point| best(centres.chunks(PARTS).map(|centre| dot(centre, point)))).collect();
        centres.fill(0.0);
        points.iter().enumerate().for_each(|(at, x)| centres[parts[at / PARTS] * PARTS + at % PARTS] += x);
        centres.chunks_mut(PARTS).for_each(normalize);
    }
    let cut = edges.entries()?.filter(|&(from, to, _)| parts[from] != parts[to]).count();
    Ok((modes.values().into(), parts, cut as f64 / edges.nnz() as f64))
}

fn main() -> Result<()> {
    let argument = |at, default: &str| std::env::args().nth(at).unwrap_or(default.into());
    let path = argument(1, "../shared/data/graphs/4elt.graph.gz");
    let (values, parts, cut) = cluster(path.as_ref(), &argument(2, "rayon").parse()?)?;
    let sizes = Vec::from_iter((0..PARTS).map(|part| parts.iter().filter(|&&own| own == part).count()));
    println!("eigenvalues {values:?}\nparts of {sizes:?} nodes, with {:.2}% of the edges between them", 100.0 * cut);
    Ok(())
}

#[cfg(test)]
#[path = "../tests/common/mod.rs"]
mod common;

#[cfg(test)]
fn few_edges_are_cut(exec: &Exec) -> Result<()> {
    let Some(path) = common::data("graphs").map(|folder| folder.join("4elt.graph.gz")) else { return Ok(()) };
    let found = cluster(&path, exec)?;
    // Parts at random would cut seven edges in eight.
    assert!((found.0[0] - 1.0).abs() < 1e-12 && found.2 < 0.03 && (0..PARTS).all(|part| found.1.contains(&part)));
    assert!(found == cluster(&path, &Exec::rayon())?);
    Ok(())
}

#[cfg(test)]
common::on_every_executor!(few_edges_are_cut);
