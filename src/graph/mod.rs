//! Directed graphs on any executor.
//!
//! ```
//! use sparsile::graph::{Direction, Graph};
//!
//! let graph = Graph::new(3, vec![2, 0, 1], vec![0, 1, 0])?; // 2 > 0, 0 > 1 and 1 > 0
//! let incoming = graph.adjacency(Direction::In)?;
//! assert_eq!(incoming.offsets().to_vec()?, [0, 2, 3, 3]);
//! assert_eq!(incoming.neighbours().to_vec()?, [1, 2, 0]);
//! assert_eq!(incoming.edge_ids().to_vec()?, [2, 0, 1]);
//! # Ok::<(), sparsile::Error>(())
//! ```

mod adjacency;
mod algorithms;
mod bipartite;
mod convert;
mod draws;
mod edge_loader;
mod edges;
mod edit;
mod halo;
mod loader;
mod messages;
#[cfg(feature = "metis")]
mod metis;
mod negatives;
mod partition;
mod query;
mod reorder;
mod sample;
mod sampler;
mod subgraph;
mod walk;

pub use adjacency::{Adjacency, Direction};
pub use algorithms::*;
pub use bipartite::{Bipartite, Side};
pub use edge_loader::{EdgeBatch, EdgeLoader};
pub use edges::Graph;
pub use edit::Merge;
pub use loader::{Batches, Loader};
pub use messages::{Aggregate, Aggregation, Feature, Messages};
#[cfg(feature = "metis")]
pub use metis::MetisOptions;
pub use negatives::{NegativeOptions, Negatives};
pub use partition::Partition;
pub use query::Matches;
pub use sample::{Block, Sample, added_edge_id};
pub use sampler::{Exclusion, SampleOptions, Sampler};
pub use subgraph::Subgraph;
pub use walk::{WalkOptions, Walker};
