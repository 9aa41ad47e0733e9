//! What the comments above an edge list declare, as KONECT and SNAP write them.

use super::fields::is_remark;
use super::sample::lines;
use crate::Result;
use crate::error::ensure;
use crate::io::text::is_marked;

const ADVICE: &str = "to take the edges as they are, set the as_listed option";

#[derive(Default)]
pub(super) struct Declared {
    pub is_undirected: bool,
    /// Of nodes, and of edges.
    pub counts: Option<[u64; 2]>,
}

impl Declared {
    /// The first lines of `start`, up to `preamble`, are titles or the header.
    pub fn of(start: &[u8], preamble: usize) -> Result<Self> {
        let (mut declared, mut is_konect) = (Self::default(), false);
        let above = lines(start).enumerate().take_while(|&(at, line)| at < preamble || is_marked(line));
        for (_, line) in above.filter(|(_, line)| is_remark(line) || line.starts_with(b"%")) {
            let text = String::from_utf8_lossy(line).to_lowercase();
            let words = Vec::from_iter(
                text.split(|c: char| c.is_whitespace() || "#%:,;".contains(c)).filter(|word| !word.is_empty()),
            );
            match words[..] {
                [kind @ ("sym" | "asym" | "bip" | "bipartite"), ..] => {
                    let cause = "the file declares a bipartite graph, whose two sets of nodes may share ids";
                    ensure!(!kind.starts_with("bip"), Unsupported, "{cause}; {ADVICE}");
                    (declared.is_undirected, is_konect) = (kind == "sym", true);
                }
                ["undirected", ..] => declared.is_undirected = true,
                ["nodes", nodes, "edges", edges] => declared.counts = counts(nodes, edges),
                [edges, nodes, _] if is_konect => declared.counts = declared.counts.or(counts(nodes, edges)),
                _ => {}
            }
        }
        Ok(declared)
    }

    /// Refuses a file that has been cut short, or added to. An edge may be listed from both ends.
    pub fn ensure_counts(&self, nodes: usize, edges: &[[i64; 2]]) -> Result<()> {
        let Some([declared_nodes, declared]) = self.counts else { return Ok(()) };
        let (listed, loops) = (edges.len() as u64, edges.iter().filter(|[from, to]| from == to).count() as u64);
        let agrees = declared == listed || (self.is_undirected && declared == (listed + loops) / 2);
        ensure!(
            agrees && declared_nodes == nodes as u64,
            Parse,
            "the file declares {declared_nodes} nodes and {declared} edges, but has {nodes} and {listed}; {ADVICE}"
        );
        Ok(())
    }
}

pub(super) fn counts(nodes: &str, edges: &str) -> Option<[u64; 2]> {
    Some([nodes.parse().ok()?, edges.parse().ok()?])
}
