//! Samples that leave edges out, negative pairs, batches of edges, and bipartite graphs.

use crate::common::{assert_refused, on_every_executor, sparse};
use crate::{assert_distributed, on, random_edges, rows_of, weighted};
use sparsile::ErrorKind::{Invalid, OutOfRange, Shape};
use sparsile::graph::{Bipartite, Direction, EdgeLoader, Exclusion, NegativeOptions, Negatives, Side};
use sparsile::graph::{Sample, SampleOptions, Sampler};
use sparsile::{Dense, Exec, Result, Vector};

on_every_executor!(
    leaving_out_is_removing,
    weighted_draws_pass_over_what_is_left_out,
    a_loop_that_is_left_out_is_replaced,
    negatives_have_their_probabilities,
    batches_of_edges,
    two_sides,
    bad_input,
);

fn contents(sample: &Sample) -> Result<Vec<Vec<i32>>> {
    let blocks = sample.blocks().iter().flat_map(|block| [block.offsets(), block.neighbours(), block.edge_ids()]);
    sample.layers().iter().chain(blocks).map(Vector::to_vec).collect()
}

fn leaving_out_is_removing(exec: &Exec) -> Result<()> {
    let (all, seeds) = (random_edges(2, 40, 900), on(exec, &[0, 1, 7, 30, 39])?);
    let mut simple = all.clone();
    simple.sort_by_key(|edge| (edge.1, edge.0));
    simple.dedup_by_key(|edge| (edge.1, edge.0));
    for (edges, exclusion) in [(&all, Exclusion::Pairs), (&all, Exclusion::Edges), (&simple, Exclusion::Pairs)] {
        let (graph, given) =
            (weighted(exec, 40, edges)?, Vec::from_iter((0..150).map(|at| at * at % edges.len() as i32)));
        let pair = |edge: i32| {
            (edges[edge as usize].0.min(edges[edge as usize].1), edges[edge as usize].0.max(edges[edge as usize].1))
        };
        let is_gone = |&edge: &i32| {
            given.iter().any(|&other| other == edge || (exclusion == Exclusion::Pairs && pair(other) == pair(edge)))
        };
        let rest = graph.remove_edges(&on(exec, &Vec::from_iter((0..edges.len() as i32).filter(is_gone)))?)?;
        let mut cases = vec![
            SampleOptions::neighbours([4, 35]),
            SampleOptions::neighbours([3, SampleOptions::ALL]).replace(true).direction(Direction::Out),
            SampleOptions::labor([3, 2]),
            SampleOptions::labor([3, 2]).weighted(true),
            SampleOptions::layer_wise([6, 4]),
            SampleOptions::layer_wise([6, 4]).weighted(true),
            SampleOptions::layer_wise([6, 4]).replace(true),
        ];
        if exclusion == Exclusion::Pairs {
            cases.push(SampleOptions::neighbours([4, 2]).self_loops(true));
            cases.push(SampleOptions::labor([3, 2]).weighted(true).self_loops(true));
        }
        for options in cases {
            let found = Sampler::new(&graph, &options)?.sample_without(&seeds, &on(exec, &given)?, exclusion, 4)?;
            assert_eq!(contents(&found)?, contents(&Sampler::new(&rest, &options)?.sample(&seeds, 4)?)?, "{options:?}");
        }
    }
    Ok(())
}

fn weighted_draws_pass_over_what_is_left_out(exec: &Exec) -> Result<()> {
    const NODES: i32 = 6000;
    let weights = [1e200, 1.0, 2.0, 3.0, 2.5];
    let edges = Vec::from_iter((0..5 * NODES).map(|edge| (edge % 5, edge / 5, weights[edge as usize % 5])));
    let (graph, gone) =
        (weighted(exec, NODES as usize, &edges)?, Vec::from_iter((0..5 * NODES).filter(|edge| edge % 5 % 4 == 0)));
    let rows = |options: SampleOptions| {
        let sampler = Sampler::new(&graph, &options.weighted(true))?;
        let sample =
            sampler.sample_without(&Vector::sequence(exec, NODES as usize)?, &on(exec, &gone)?, Exclusion::Edges, 0)?;
        rows_of(&sample).map(|rows| rows.into_iter().map(|row| Vec::from_iter(row.iter().map(|edge| edge % 5))))
    };
    let both = |a: f64, b: f64| a / 6.0 * b / (6.0 - a) + b / 6.0 * a / (6.0 - b);
    let pairs = [(vec![1, 2], both(1.0, 2.0)), (vec![1, 3], both(1.0, 3.0)), (vec![2, 3], both(2.0, 3.0))];
    assert_distributed(rows(SampleOptions::neighbours([2]))?, &pairs);
    assert_distributed(rows(SampleOptions::neighbours([4]).replace(true))?.flatten(), &[(1, 1.0), (2, 2.0), (3, 3.0)]);
    assert_distributed(rows(SampleOptions::neighbours([4]))?, &[(vec![1, 2, 3], 1.0)]);
    Ok(())
}

fn a_loop_that_is_left_out_is_replaced(exec: &Exec) -> Result<()> {
    let graph = weighted(exec, 2, &[(0, 0, 1.0), (1, 0, 1.0), (1, 1, 1.0)])?;
    let (sampler, seeds) =
        (Sampler::new(&graph, &SampleOptions::neighbours([5]).self_loops(true))?, on(exec, &[0, 1])?);
    assert_eq!(
        rows_of(&sampler.sample_without(&seeds, &on(exec, &[0])?, Exclusion::Edges, 0)?)?,
        [vec![-1, 1], vec![2]]
    );
    assert_eq!(rows_of(&sampler.sample_without(&seeds, &on(exec, &[])?, Exclusion::Pairs, 0)?)?, [vec![0, 1], vec![2]]);
    Ok(())
}

fn negatives_have_their_probabilities(exec: &Exec) -> Result<()> {
    let edges = random_edges(3, 12, 45);
    let (graph, sources) = (weighted(exec, 13, &edges)?, Vec::from_iter((0..13_000).map(|at| at % 13)));
    let degree = |node: i32| edges.iter().filter(|edge| edge.1 == node).count() as f64;
    for (power, allow_edges) in [(None, false), (None, true), (Some(1.0), false), (Some(0.75), true)] {
        let options = power.map_or(NegativeOptions::uniform(), NegativeOptions::by_degree).allow_edges(allow_edges);
        let targets = Negatives::new(&graph, &options)?.sample(&on(exec, &sources)?, 0)?.to_vec()?;
        for source in 0..13 {
            let is_open = |&node: &i32| {
                allow_edges || (node != source && !edges.iter().any(|edge| (edge.0, edge.1) == (source, node)))
            };
            let odds = (0..13).filter(is_open).map(|node| (node, power.map_or(1.0, |power| degree(node).powf(power))));
            assert_distributed(targets.iter().copied().skip(source as usize).step_by(13), &Vec::from_iter(odds));
        }
    }
    // One node in a thousand is left to draw.
    let hub = weighted(exec, 1000, &Vec::from_iter((1..1000).filter(|&node| node != 600).map(|node| (0, node, 1.0))))?;
    assert_eq!(Negatives::new(&hub, &NegativeOptions::uniform())?.sample(&on(exec, &[0; 9])?, 0)?.to_vec()?, [600; 9]);
    Ok(())
}

fn batches_of_edges(exec: &Exec) -> Result<()> {
    let edges = random_edges(4, 60, 200);
    let graph = weighted(exec, 60, &edges)?;
    let (sampler, negatives) = (
        Sampler::new(&graph, &SampleOptions::neighbours([100]))?,
        Negatives::new(&graph, &NegativeOptions::uniform())?,
    );
    let (loader, mut listed) =
        (EdgeLoader::new(&sampler, Vec::from_iter(0..100), 32)?.negatives(&negatives, 2), Vec::new());
    for batch in loader.epoch(1)? {
        let batch = batch?;
        let (positions, nodes) =
            (batch.edge_positions().to_vec()?, |places| batch.sample().seeds().select(places)?.to_vec());
        let pairs = Vec::from_iter(nodes(batch.sources())?.into_iter().zip(nodes(batch.targets())?));
        let (ends, count) = (|&edge: &i32| (edges[edge as usize].0, edges[edge as usize].1), positions.len());
        assert_eq!(pairs[..count], Vec::from_iter(positions.iter().map(ends)));
        assert_eq!(batch.labels::<i32>()?.to_vec()?, [vec![1; count], vec![0; 2 * count]].concat());
        for (at, &pair) in pairs.iter().enumerate().skip(count) {
            assert!(pair.0 == pairs[at % count].0 && (0..200).all(|edge| ends(&edge) != pair));
        }
        for (from, to) in rows_of(batch.sample())?.iter().flatten().map(ends) {
            assert!(!pairs[..count].contains(&(from, to)) && !pairs[..count].contains(&(to, from)));
        }
        listed.extend(positions);
    }
    assert_eq!(
        loader.epoch(1)?.nth(3).transpose()?.map(|last| last.edge_positions().to_vec()).transpose()?,
        Some(listed[96..].to_vec())
    );
    assert!(!listed.is_sorted());
    listed.sort();
    assert_eq!(listed, Vec::from_iter(0..100));
    let open = EdgeLoader::new(&sampler, vec![5], 1)?.exclude(None);
    assert!(rows_of(open.epoch(0)?.next().expect("there is a batch")?.sample())?.concat().contains(&5));
    Ok(())
}

fn two_sides(exec: &Exec) -> Result<()> {
    let ratings = Bipartite::from_csr(&sparse(exec, &[[0.0, 0.0, 5.0, 0.0], [1.0, 0.0, 3.0, 0.0]])?)?;
    let (graph, item) = (ratings.graph(), ratings.nodes(Side::Right, &on(exec, &[0])?)?);
    let sample = Sampler::new(graph, &SampleOptions::neighbours([5, 5, 5]).weighted(true))?.sample(&item, 0)?;
    assert_eq!(sample.inputs().to_vec()?, [2, 1, 4, 0]);
    assert_eq!(ratings.on_side(Side::Right, sample.inputs())?.to_vec()?, [0, 2]);
    assert_eq!(sample.blocks()[1].edge_ids().to_vec()?, [1, 1, 2]);
    let users = Dense::from_columns(2, 2, on(exec, &[1, 2, -1, -2])?)?;
    let items = Dense::from_rows(4, 2, on(exec, &[10, 11, 20, 21, 30, 31, 40, 41])?)?;
    assert_eq!(ratings.gather(sample.inputs(), &users, &items)?.to_vec()?, [10, 11, 2, -2, 30, 31, 1, -1]);

    let negatives = ratings.negatives(&NegativeOptions::uniform())?;
    let draws = |node: i32| negatives.sample(&on(exec, &[node; 3000])?, 0)?.to_vec();
    assert_distributed(draws(0)?, &[(2, 1.0), (3, 1.0), (5, 1.0)]);
    assert_distributed(draws(2)?, &[(0, 1.0)]);
    assert_refused(draws(4), Invalid, "node 4 has no negative pair");
    assert_refused(ratings.nodes(Side::Left, &on(exec, &[2])?), OutOfRange, "left node 2");
    assert_refused(Bipartite::new(2, 3, vec![0], vec![3]), OutOfRange, "right node 3");
    assert_refused(ratings.gather(&item, &items, &users), Shape, "4 rows of features for 2 nodes");
    Ok(())
}

fn bad_input(exec: &Exec) -> Result<()> {
    let (graph, seeds) = (weighted(exec, 3, &[(0, 1, 1.0)])?, on(exec, &[0])?);
    let sampler = Sampler::new(&graph, &SampleOptions::neighbours([1]))?;
    assert_refused(
        sampler.sample_without(&seeds, &on(exec, &[1])?, Exclusion::Pairs, 0),
        OutOfRange,
        "edge position 1",
    );
    assert_refused(EdgeLoader::new(&sampler, vec![-1], 4), OutOfRange, "edge position -1");
    assert_refused(EdgeLoader::new(&sampler, vec![0], 0), Invalid, "batch size");
    assert_refused(Negatives::new(&graph, &NegativeOptions::by_degree(-1.0)), Invalid, "power of degrees is -1");
    let negatives = Negatives::new(&graph.add_nodes(1)?, &NegativeOptions::uniform())?;
    assert_refused(negatives.sample(&on(exec, &[4])?, 0), OutOfRange, "source node 4");
    let loader = EdgeLoader::new(&sampler, vec![0], 1)?.negatives(&negatives, 1);
    assert_refused(loader.epoch(0)?.next().transpose(), Shape, "among 4 nodes");
    Ok(())
}
