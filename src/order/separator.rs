//! A small set of nodes that cuts a graph in two: found on a coarse copy, and refined on the way back.

use super::lists::{Lists, NONE};
use crate::random::Stream;
use std::collections::BinaryHeap;

/// The side of the nodes in the separator. The others have 0 or 1.
pub(super) const SEPARATOR: u8 = 2;
/// A graph this small is cut directly.
const COARSEST: usize = 100;
const MOST_PASSES: usize = 20;
/// The moves that may pass with no gain. A fifth of this adds an eighth to the fill of a grid.
const PATIENCE: usize = 300;

/// A graph whose nodes and edges each stand for several.
pub(super) struct Weighted<'a> {
    pub graph: &'a Lists,
    pub nodes: &'a [u32],
    /// Empty if all are 1.
    pub edges: &'a [u32],
}

/// The sides of the nodes, and the weight of each side.
#[derive(Clone)]
struct Cut {
    sides: Vec<u8>,
    weights: [i64; 3],
}

impl Weighted<'_> {
    /// The side of each node.
    pub fn separate(&self) -> Vec<u8> {
        self.cut(&mut Stream::new(self.graph.ids.len() as u64), self.graph.len() / 30).sides
    }

    /// Once no more than `retry_below` nodes are left, the best of several cuts is taken.
    fn cut(&self, random: &mut Stream, retry_below: usize) -> Cut {
        let (len, total) = (self.graph.len(), self.nodes.iter().map(|&weight| u64::from(weight)).sum::<u64>());
        if (COARSEST..=retry_below).contains(&len) {
            return best_of(3, || self.cut(random, 0));
        }
        let (groups, count) = self.pair_up(random, (3 * total / (2 * COARSEST as u64)) as u32);
        if len <= COARSEST || count > len - len / 10 {
            return best_of(3, || self.refined(self.grown(random.below(len as u64) as usize, total as i64)));
        }
        let (graph, nodes, edges) = self.contracted(&groups, count);
        let coarse = Weighted { graph: &graph, nodes: &nodes, edges: &edges }.cut(random, retry_below);
        self.refined(Cut { sides: groups.iter().map(|&group| coarse.sides[group as usize]).collect(), ..coarse })
    }

    #[inline]
    fn edge(&self, at: usize) -> u32 {
        self.edges.get(at).copied().unwrap_or(1)
    }

    /// Joins each node to a free neighbour along its heaviest edge. Returns the groups, and their number.
    fn pair_up(&self, random: &mut Stream, heaviest: u32) -> (Vec<u32>, usize) {
        let (len, mut loner) = (self.graph.len(), NONE);
        let (mut order, mut mates) = (Vec::from_iter(0..len as u32), vec![NONE; len]);
        // Shuffling within a window keeps the reads near each other.
        for window in order.chunks_mut(256) {
            (1..window.len()).for_each(|at| window.swap(at, random.below(at as u64 + 1) as usize));
        }
        for node in order {
            if mates[node as usize] != NONE {
                continue;
            }
            let (room, mut best) = (heaviest.saturating_sub(self.nodes[node as usize]), (0, node));
            for at in self.graph.range(node as usize) {
                let next = self.graph.ids[at];
                if mates[next as usize] == NONE && self.edge(at) > best.0 && self.nodes[next as usize] <= room {
                    best = (self.edge(at), next);
                }
            }
            if self.graph[node as usize].is_empty() {
                (best.1, loner) = if loner == NONE { (node, node) } else { (loner, NONE) };
            }
            (mates[node as usize], mates[best.1 as usize]) = (best.1, node);
        }
        number_groups(mates)
    }

    /// The graph of the groups, with the weights of its nodes and edges.
    pub fn contracted(&self, groups: &[u32], count: usize) -> (Lists, Vec<u32>, Vec<u32>) {
        let members = Lists::grouped(count, groups.iter().copied().zip(0..));
        let (mut graph, mut edges) = (Lists::with_capacity(count, 0), vec![0u32; self.graph.ids.len() + 1]);
        // Slot 0 takes the edges within a group.
        let (mut nodes, mut slots, mut ids, mut used) = (vec![0; count], vec![0; count], vec![0; edges.len()], 0);
        for group in 0..count {
            let start = used;
            for &node in &members[group] {
                nodes[group] += self.nodes[node as usize];
                for at in self.graph.range(node as usize) {
                    let next = groups[self.graph.ids[at] as usize] as usize;
                    let is_new = (slots[next] <= start) & (next != group);
                    used += usize::from(is_new);
                    let slot = if is_new { used } else { slots[next] * usize::from(next != group) };
                    (slots[next], ids[slot], edges[slot]) =
                        (slot, next as u32, edges[slot].wrapping_add(self.edge(at)));
                }
            }
            graph.starts.push(used);
        }
        graph.ids = ids[1..=used].to_vec();
        (graph, nodes, edges[1..=used].to_vec())
    }

    /// Grows one side breadth first, until it has half the weight. Its fringe is the separator.
    fn grown(&self, seed: usize, total: i64) -> Cut {
        let mut cut = Cut { sides: vec![1; self.graph.len()], weights: [0, total, 0] };
        let (mut fringe, mut seeds) = (std::collections::VecDeque::new(), (seed..self.graph.len()).chain(0..seed));
        while cut.weights[0] < cut.weights[1] {
            let Some(node) = fringe.pop_front().or_else(|| seeds.find(|&node| cut.sides[node] == 1)) else { break };
            self.shift(&mut cut, node, 0);
            for &next in &self.graph[node] {
                if cut.sides[next as usize] == 1 {
                    self.shift(&mut cut, next as usize, SEPARATOR);
                    fringe.push_back(next as usize);
                }
            }
        }
        cut
    }

    #[inline]
    fn shift(&self, cut: &mut Cut, node: usize, side: u8) {
        cut.weights[usize::from(cut.sides[node])] -= i64::from(self.nodes[node]);
        cut.weights[usize::from(side)] += i64::from(self.nodes[node]);
        cut.sides[node] = side;
    }

    /// Fiduccia and Mattheyses's method, toward one side at a time. A node that leaves the separator for one side
    /// pulls in its neighbours on the other. Losses are borne for a while, and undone if nothing follows.
    fn refined(&self, mut cut: Cut) -> Cut {
        let heaviest = cut.weights.iter().sum::<i64>() * 3 / 5;
        let mut separator =
            Vec::from_iter((0..cut.sides.len() as u32).filter(|&at| cut.sides[at as usize] == SEPARATOR));
        let (mut gains, mut moves, mut queue) = (vec![0i32; cut.sides.len()], Vec::new(), BinaryHeap::new());
        let (mut to, mut idle_passes) = (u8::from(cut.weights[1] < cut.weights[0]), 0);
        for _ in 0..MOST_PASSES {
            let gain = |cut: &Cut, node: u32| {
                let pulled = |&next: &u32| self.nodes[next as usize] * u32::from(cut.sides[next as usize] == 1 - to);
                self.nodes[node as usize].wrapping_sub(self.graph[node as usize].iter().map(pulled).sum()) as i32
            };
            // Among equal gains the latest goes first, which keeps the moves together.
            let mut age = 0u32;
            let mut entry = |gain: i32, node: u32| {
                age = age.wrapping_add(1);
                (i64::from(gain) << 32 | i64::from(age), node)
            };
            separator.iter().for_each(|&node| gains[node as usize] = gain(&cut, node));
            queue.extend(separator.iter().map(|&node| entry(gains[node as usize], node)));
            let (mut best, mut kept, mut losses) = (cut.cost(), 0, 0);
            let patience = (3 * separator.len()).min(PATIENCE);
            while let Some((key, node)) = queue.pop() {
                if cut.sides[node as usize] != SEPARATOR || (key >> 32) as i32 != gains[node as usize] {
                    continue;
                }
                if cut.weights[usize::from(to)] + i64::from(self.nodes[node as usize]) > heaviest || losses > patience {
                    break;
                }
                moves.push((node, SEPARATOR));
                self.shift(&mut cut, node as usize, to);
                for &pulled in &self.graph[node as usize] {
                    if cut.sides[pulled as usize] != 1 - to {
                        continue;
                    }
                    moves.push((pulled, 1 - to));
                    self.shift(&mut cut, pulled as usize, SEPARATOR);
                    gains[pulled as usize] = gain(&cut, pulled);
                    queue.push(entry(gains[pulled as usize], pulled));
                    for &next in self.graph[pulled as usize].iter().filter(|&&at| cut.sides[at as usize] == SEPARATOR) {
                        gains[next as usize] = gains[next as usize].wrapping_add(self.nodes[pulled as usize] as i32);
                        queue.push(entry(gains[next as usize], next));
                    }
                }
                losses += 1;
                if cut.cost() < best {
                    (best, kept, losses) = (cut.cost(), moves.len(), 0);
                }
            }
            queue.clear();
            moves.drain(kept..).rev().for_each(|(node, side)| self.shift(&mut cut, node as usize, side));
            separator.extend(moves.drain(..).filter(|&(_, side)| side != SEPARATOR).map(|(node, _)| node));
            separator.retain(|&node| cut.sides[node as usize] == SEPARATOR);
            (to, idle_passes) = (1 - to, if kept == 0 { idle_passes + 1 } else { 0 });
            if idle_passes == 2 {
                break;
            }
        }
        cut
    }
}

impl Cut {
    #[inline]
    fn cost(&self) -> (i64, i64) {
        (self.weights[2], (self.weights[0] - self.weights[1]).abs())
    }
}

fn best_of(tries: usize, mut cut: impl FnMut() -> Cut) -> Cut {
    (1..tries).fold(cut(), |best, _| std::cmp::min_by_key(best, cut(), Cut::cost))
}

/// Numbers groups in the order of their first nodes, given for each other node an earlier one of its group.
pub(super) fn number_groups(mut links: Vec<u32>) -> (Vec<u32>, usize) {
    let mut count = 0;
    for node in 0..links.len() {
        let is_first = links[node] as usize >= node;
        links[node] = if is_first { count } else { links[links[node] as usize] };
        count += u32::from(is_first);
    }
    (links, count as usize)
}
