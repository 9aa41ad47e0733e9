//! Edge lists, METIS graphs, and lists of nodes and parts. The first byte chooses the options, and
//! a list may follow the graph after `====`.

#![no_main]

use sparsile::graph::Graph;
use sparsile::io::{self, GraphFile, GraphOptions, NodeIds};
use sparsile_fuzz::{LIMITS, accepted, file, scratch};
use std::collections::BTreeSet;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, bytes)) = bytes.split_first() else { return };
    let cut = bytes.windows(4).position(|mark| mark == b"====");
    let (text, list) = cut.map_or((bytes, &[][..]), |at| (&bytes[..at], &bytes[at + 4..]));
    let (name, options) = ("g.txt", GraphOptions::new().limits(LIMITS));
    let (name, options) = match choice % 8 {
        1 => ("g.graph", options),
        2 => (name, options.header(true)),
        3 => (name, options.header(false)),
        4 => (name, options.names(true)),
        5 => (name, options.weights(false)),
        6 => (name, options.weight_column(3)),
        _ => (name, options),
    };
    let path = file(name, text);
    let Some(read) = accepted(&path, io::read_graph_with(&path, &options)) else { return };
    let ids = read.ids();
    assert_eq!(all_ids(ids).len(), ids.len());

    let copy = scratch(if choice & 8 == 0 { "copy.tsv" } else { "copy.csv" });
    io::write_edge_list_with_ids(&copy, &read.to_graph::<i32>().unwrap(), ids).unwrap();
    let back = io::read_graph(&copy).unwrap();
    assert_eq!((edges(&back), all_ids(back.ids())), (edges(&read), all_ids(ids)));
    check_lists(ids, list);
});

fn all_ids(ids: &NodeIds) -> BTreeSet<String> {
    (0..ids.len()).map(|node| ids.id(node).unwrap().to_string()).collect()
}

fn edges(file: &GraphFile) -> Vec<String> {
    let graph: Graph = file.to_graph().unwrap();
    let edge = |at: usize| {
        let ends = [graph.sources(), graph.targets()].map(|nodes| file.ids().id(nodes.get(at).unwrap() as usize));
        format!("{:?} {:?}", ends.map(Option::unwrap), graph.weights().map(|weights| weights.get(at).unwrap()))
    };
    (0..graph.edge_count()).map(edge).collect()
}

fn check_lists(ids: &NodeIds, list: &[u8]) {
    let path = file("list.txt", list);
    if let Some(nodes) = accepted(&path, ids.read_nodes::<usize>(&path)) {
        assert!(nodes.to_vec().unwrap().iter().all(|&node| node < ids.len()));
    }
    if let Some(parts) = accepted(&path, ids.read_parts::<usize>(&path)) {
        assert_eq!(parts.len(), ids.len());
    }

    // As the command line writes them.
    let nodes = Vec::from_iter((0..ids.len().min(64)).rev());
    let seeds = String::from_iter(nodes.iter().map(|&node| format!("{}\n", ids.id(node).unwrap())));
    assert_eq!(ids.read_nodes::<usize>(file("seeds.txt", seeds.as_bytes())).unwrap().to_vec().unwrap(), nodes);
    let parts = String::from_iter((0..ids.len()).map(|node| format!("{}\t{node}\n", ids.id(node).unwrap())));
    let parts = ids.read_parts::<usize>(file("parts.tsv", format!("node\tpart\n{parts}").as_bytes())).unwrap();
    assert!(parts.to_vec().unwrap().into_iter().eq(0..ids.len()));
}
