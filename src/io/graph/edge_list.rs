//! Reads edge lists: blocks of lines in parallel, then their ids become nodes.

use super::fields::{Fields, Splitter, WHOLE_LINE, column, is_comment, whole_number};
use super::ids::{Padded, as_name};
use super::layout::Layout;
use super::names::Names;
use super::{GraphFile, GraphOptions, NodeId, NodeIds};
use crate::Result;
use crate::error::{ensure, error};
use crate::io::Field;
use crate::io::assemble::{reserve, zeros};
use crate::io::text::{Cursor, Text, quoted};
use rayon::prelude::*;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Starts a comment that names a node with no edges. Other programs pass over it.
pub(super) const ISOLATED_MARK: &str = "# isolated node: ";

pub(super) fn read(mut text: Text, options: &GraphOptions) -> Result<GraphFile> {
    let layout = Layout::of(text.peek()?, options)?;
    for _ in 0..layout.preamble {
        text.next_line(|_| Ok(()))?;
    }
    let seen = AtomicU64::new(0);
    let mut parts = text.parse_blocks(0, &|lines| {
        let part = Part::parse(lines, &layout)?;
        let count = part.edges.len() as u64;
        options.limits.ensure_few_enough(seen.fetch_add(count, Relaxed) + count)?;
        Ok(part)
    })?;
    let ids = if layout.has_names { name_nodes(&mut parts)? } else { number_nodes(&mut parts)? };

    let (mut edges, mut weights) = (Vec::new(), Vec::new());
    reserve(&mut edges, seen.into_inner() as usize)?;
    reserve(&mut weights, parts.iter().map(|part| part.weights.len()).sum())?;
    for part in parts {
        edges.extend(part.edges);
        weights.extend(part.weights);
    }
    if layout.is_guess {
        ensure_first_is_an_edge(&edges, &ids)?;
    }
    Ok(GraphFile { ids, edges, weights: layout.weight.map(|_| weights.into()), node_weights: None })
}

/// One block. Its ends are first numbers or places in `names`, and later nodes.
#[derive(Default)]
struct Part {
    edges: Vec<[i64; 2]>,
    weights: Vec<f64>,
    isolated: Vec<i64>,
    names: Names,
    padded: Padded,
}

impl Part {
    fn parse(lines: &mut Cursor<'_>, layout: &Layout) -> Result<Self> {
        let (mut part, mut fields) = (Self::default(), Fields::new());
        let (mut columns, mut whole) = (Splitter::new(layout.separator), Splitter::new(WHOLE_LINE));
        while let Some(line) = lines.line() {
            if !is_comment(line) {
                columns.split(line, &mut fields)?;
                if !fields.is_empty() {
                    part.add_edge(&fields, layout)?;
                }
            } else if let Some(id) = line.strip_prefix(ISOLATED_MARK.as_bytes()) {
                whole.split(id, &mut fields)?;
                let id = part.id(column(&fields, 0, "id")?, layout)?;
                reserve(&mut part.isolated, 1)?;
                part.isolated.push(id);
            }
        }
        Ok(part)
    }

    fn add_edge(&mut self, fields: &Fields<'_>, layout: &Layout) -> Result<()> {
        let ends = [column(fields, layout.ends[0], "source")?, column(fields, layout.ends[1], "target")?];
        let edge = [self.id(ends[0], layout)?, self.id(ends[1], layout)?];
        reserve(&mut self.edges, 1)?;
        self.edges.push(edge);
        if let Some(at) = layout.weight {
            let mut text = Cursor::new(column(fields, at, "weight")?);
            reserve(&mut self.weights, 1)?;
            self.weights.push(text.value(Field::Real)?);
            let rest = text.skip_line();
            ensure!(rest.is_empty(), Parse, "extra {} after the weight", quoted(rest));
        }
        Ok(())
    }

    #[inline]
    fn id(&mut self, field: &[u8], layout: &Layout) -> Result<i64> {
        if layout.has_names {
            return self.names.node(as_name(field)?);
        }
        let number = whole_number(field).ok_or_else(|| {
            error!(
                Parse,
                "the id {} is not a whole number that fits i64, as others are; start the line with # if it is no \
                 edge, or set the names option",
                quoted(field)
            )
        })?;
        if field.len() > 1 && field[0] == b'0' && field.iter().all(u8::is_ascii_digit) {
            self.padded.entry(number).or_insert_with(|| String::from_utf8_lossy(field).into());
        }
        Ok(number)
    }

    fn ids(&self) -> impl Iterator<Item = i64> + Clone {
        self.edges.as_flattened().iter().chain(&self.isolated).copied()
    }
}

fn name_nodes(parts: &mut [Part]) -> Result<NodeIds> {
    let mut all = Names::default();
    for part in parts {
        let names = std::mem::take(&mut part.names);
        let nodes = (0..names.len()).map(|at| all.node(names.name(at))).collect::<Result<Vec<_>>>()?;
        part.edges.as_flattened_mut().iter_mut().for_each(|end| *end = nodes[*end as usize]);
    }
    Ok(NodeIds::names(all))
}

fn number_nodes(parts: &mut [Part]) -> Result<NodeIds> {
    let ids = parts.iter().flat_map(Part::ids);
    let (least, most, count) =
        ids.clone().fold((i64::MAX, i64::MIN, 0), |(least, most, count), id| (least.min(id), most.max(id), count + 1));
    let (mut numbers, mut table) = (Vec::new(), Vec::new());
    // Ids that lie close together are looked up in a table, which is no larger than the edges.
    if most.abs_diff(least) < count as u64 {
        table = zeros::<i64>(most.abs_diff(least) as usize + 1)?;
        ids.for_each(|id| table[(id - least) as usize] = 1);
        reserve(&mut numbers, table.iter().sum::<i64>() as usize)?;
        for (at, node) in table.iter_mut().enumerate().filter(|(_, is_used)| **is_used == 1) {
            *node = numbers.len() as i64;
            numbers.push(least + at as i64);
        }
    } else {
        reserve(&mut numbers, count)?;
        numbers.extend(ids);
        numbers.par_sort_unstable();
        numbers.dedup();
        numbers.shrink_to_fit();
    }
    let node = |id: i64| match table.is_empty() {
        true => numbers.partition_point(|&number| number < id) as i64,
        false => table[(id - least) as usize],
    };
    parts.par_iter_mut().for_each(|part| part.edges.as_flattened_mut().iter_mut().for_each(|end| *end = node(*end)));
    // In reverse, so that the first spelling wins.
    Ok(NodeIds::numbers(numbers, parts.iter_mut().rev().flat_map(|part| part.padded.drain()).collect()))
}

/// Refuses a first line that the rest of the file shows may be a header, or a line of counts.
fn ensure_first_is_an_edge(edges: &[[i64; 2]], ids: &NodeIds) -> Result<()> {
    const TOO_MANY_FOR_CHANCE: usize = 100;
    let Some((first, rest @ [_, _, ..])) = edges.split_first() else { return Ok(()) };
    let [source, target] = first.map(|node| ids.id(node as usize).expect("an edge's ends are nodes"));
    let doubt = if ids.are_names() {
        let mut degrees = zeros::<usize>(ids.len())?;
        edges.as_flattened().iter().for_each(|&node| degrees[node as usize] += 1);
        let is_alone = |edge: &[i64; 2]| edge.iter().all(|&node| degrees[node as usize] == 1);
        (is_alone(first) && !rest.iter().any(is_alone)).then_some("a header, since neither name occurs again")
    } else {
        let counts = match (source, target) {
            (NodeId::Number(nodes), NodeId::Number(edges)) => {
                edges == rest.len() as i64 && nodes >= ids.len() as i64 - 2
            }
            _ => false,
        };
        (counts && rest.len() >= TOO_MANY_FOR_CHANCE).then_some("the numbers of nodes and edges")
    };
    doubt.map_or(Ok(()), |doubt| {
        Err(error!(Parse, "the first line, {source} {target}, may be an edge or {doubt}; set the header option"))
    })
}
