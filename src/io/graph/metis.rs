//! Reads METIS graphs: a header, then each node's line, which is blank if it has no neighbours.

use super::{GraphFile, GraphOptions, NodeIds};
use crate::error::{ensure, error};
use crate::io::Field;
use crate::io::assemble::reserve;
use crate::io::text::{Cursor, Text, quoted};
use crate::{Dense, Result};

pub(super) fn read(text: Text, options: &GraphOptions) -> Result<GraphFile> {
    let mut body: Option<Body> = None;
    text.for_each_line(&mut |line| {
        let is_blank = line.trim_ascii().is_empty();
        match &mut body {
            _ if line.trim_ascii_start().starts_with(b"%") => {}
            None if is_blank => {}
            None => body = Some(Body::new(Cursor::new(line), options)?),
            Some(body) if body.lines == body.nodes => {
                ensure!(is_blank, Parse, "too many lines: the header declares {} nodes", body.nodes);
            }
            Some(body) => body.add_node(Cursor::new(line))?,
        }
        Ok(())
    })?;
    body.ok_or_else(|| error!(Parse, "the file has no METIS header, with the numbers of nodes and edges"))?
        .finish(options)
}

struct Body {
    nodes: u64,
    /// Each is listed at both of its ends.
    declared_edges: u64,
    has_sizes: bool,
    weights_per_node: u64,
    has_edge_weights: bool,
    lines: u64,
    edges: Vec<[i64; 2]>,
    weights: Vec<f64>,
    node_weights: Vec<i64>,
}

impl Body {
    fn new(mut header: Cursor<'_>, options: &GraphOptions) -> Result<Self> {
        let (nodes, declared_edges) = (header.count("the number of nodes")?, header.count("the number of edges")?);
        let code = if header.is_at_end() { &[] } else { header.word() };
        ensure!(
            code.len() <= 3 && code.iter().all(|digit| b"01".contains(digit)),
            Parse,
            "the format code {} is not up to three digits 0 or 1",
            quoted(code)
        );
        let flag = |from_right: usize| code.iter().nth_back(from_right) == Some(&b'1');
        let constraints = if header.is_at_end() { 0 } else { header.count("the number of weights for a node")? };
        header.end_record("the header")?;
        ensure!(
            flag(1) || constraints <= 1,
            Parse,
            "{constraints} weights for a node need a format code that has them"
        );
        options.limits.ensure_few_enough(declared_edges.saturating_mul(2))?;
        options.limits.ensure_backed(declared_edges.saturating_mul(2), nodes, "nodes")?;
        Ok(Self {
            nodes,
            declared_edges,
            has_sizes: flag(2),
            weights_per_node: if flag(1) { constraints.max(1) } else { 0 },
            has_edge_weights: flag(0),
            lines: 0,
            edges: Vec::new(),
            weights: Vec::new(),
            node_weights: Vec::new(),
        })
    }

    fn add_node(&mut self, mut line: Cursor<'_>) -> Result<()> {
        if self.has_sizes {
            line.count("the node's size")?;
        }
        for _ in 0..self.weights_per_node {
            reserve(&mut self.node_weights, 1)?;
            self.node_weights.push(line.value(Field::Integer)?);
        }
        while !line.is_at_end() {
            let (id, Self { nodes, declared_edges, .. }) = (line.count("a neighbour")?, &*self);
            ensure!((1..=*nodes).contains(&id), Parse, "{id} is out of range: there are {nodes} nodes, counted from 1");
            ensure!(
                self.edges.len() as u64 / 2 < *declared_edges,
                Parse,
                "too many neighbours: the header declares {declared_edges} edges, each listed at both ends"
            );
            reserve(&mut self.edges, 1)?;
            self.edges.push([self.lines as i64, (id - 1) as i64]);
            if self.has_edge_weights {
                reserve(&mut self.weights, 1)?;
                self.weights.push(line.value(Field::Real)?);
            }
        }
        self.lines += 1;
        Ok(())
    }

    fn finish(self, options: &GraphOptions) -> Result<GraphFile> {
        let Self { nodes, declared_edges, lines, edges, .. } = self;
        // Some collections list a self loop once. Editors drop the blank lines at the end of a file.
        let (listed, loops) = (edges.len() as u64, edges.iter().filter(|[from, to]| from == to).count() as u64);
        let is_complete = [listed, listed + loops].contains(&declared_edges.saturating_mul(2));
        let may_be_blank = is_complete && !self.has_sizes && self.weights_per_node == 0;
        ensure!(lines == nodes || may_be_blank, Parse, "too few lines: the file ends after {lines} of {nodes} nodes");
        ensure!(
            is_complete,
            Parse,
            "too few neighbours: there are {listed}, but the header declares {declared_edges} edges, each listed at \
             both ends"
        );
        let nodes = crate::index::ensure_fits::<i64>(nodes, "nodes")?;
        let node_weights = Some(self.weights_per_node as usize).filter(|&count| count > 0);
        Ok(GraphFile {
            ids: NodeIds::counted(1, nodes)?,
            edges,
            weights: (self.has_edge_weights && options.weights).then(|| self.weights.into()),
            node_weights: node_weights.map(|count| Dense::from_rows(nodes, count, self.node_weights)).transpose()?,
            mirrored: Vec::new(),
            columns: Vec::new(),
        })
    }
}
