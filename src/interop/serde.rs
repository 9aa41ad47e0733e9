//! Matrices, vectors and graphs are `Serialize` from any executor, and `Deserialize` onto the default one,
//! with the checks of their constructors.
//!
//! ```
//! use sparsile::Csr;
//!
//! let a: Csr<f64> = Csr::new(1, 3, vec![0, 2], vec![0, 2], vec![1.5, 2.0])?;
//! let text = serde_json::to_string(&a).unwrap();
//! assert_eq!(
//!     text,
//!     r#"{"format":"csr","version":1,"rows":1,"cols":3,"offsets":[0,2],"indices":[0,2],"values":[1.5,2.0]}"#
//! );
//! assert!(serde_json::from_str::<Csr<f64>>(&text).is_ok());
//! assert!(serde_json::from_str::<Csr<f64>>(&text.replace(r#""cols":3"#, r#""cols":2"#)).is_err());
//! # Ok::<(), sparsile::Error>(())
//! ```

use crate::graph::Graph;
use crate::{Csc, Csr, Dense, Element, Index, Pattern, Result, Triplets, Value, Vector};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use std::borrow::Cow;

/// A change to any record below needs a new version, and a way to read the old one.
const VERSION: u32 = 1;

const FORMATS: [&str; 7] = ["csr", "csc", "pattern", "triplets", "dense", "vector", "graph"];
const CSR: usize = 0;
const CSC: usize = 1;
const PATTERN: usize = 2;
const TRIPLETS: usize = 3;
const DENSE: usize = 4;
const VECTOR: usize = 5;
const GRAPH: usize = 6;

/// The name `FORMATS[N]`. It and [`Version`] come first and are checked as they are read, so that
/// another kind of record is refused for what it is, not for a field that it lacks.
struct Format<const N: usize>;

impl<const N: usize> Serialize for Format<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        FORMATS[N].serialize(serializer)
    }
}

impl<'de, const N: usize> Deserialize<'de> for Format<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match String::deserialize(deserializer)? {
            found if found == FORMATS[N] => Ok(Self),
            found => Err(de::Error::custom(format_args!("the format is {found:?}, not {:?}", FORMATS[N]))),
        }
    }
}

struct Version;

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        VERSION.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u32::deserialize(deserializer)? {
            VERSION => Ok(Self),
            found => Err(de::Error::custom(format_args!("the version is {found}, but this sparsile reads {VERSION}"))),
        }
    }
}

/// A vector as a plain sequence.
struct Elements<T>(Vector<T>);

impl<T: Element + Serialize> Serialize for Elements<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(vector) = self;
        let on_host =
            if vector.exec().is_host() { vector.as_slice().map(Cow::from) } else { vector.to_vec().map(Cow::from) };
        on_host.map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de, T: Element + Deserialize<'de>> Deserialize<'de> for Elements<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Vec::deserialize(deserializer)?.into()))
    }
}

#[derive(Serialize, Deserialize)]
struct CompressedRecord<T: Element, I: Element, const N: usize> {
    format: Format<N>,
    version: Version,
    rows: usize,
    cols: usize,
    offsets: Elements<I>,
    indices: Elements<I>,
    values: Elements<T>,
}

impl<T: Value, I: Index, const N: usize> CompressedRecord<T, I, N> {
    fn new(rows: usize, cols: usize, storage: &Csr<T, I>) -> Self {
        let (offsets, indices) = (Elements(storage.pattern().offsets()), Elements(storage.pattern().column_ids()));
        Self {
            format: Format,
            version: Version,
            rows,
            cols,
            offsets,
            indices,
            values: Elements(storage.values().clone()),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct PatternRecord<I: Element> {
    format: Format<PATTERN>,
    version: Version,
    rows: usize,
    cols: usize,
    offsets: Elements<I>,
    indices: Elements<I>,
}

#[derive(Serialize, Deserialize)]
struct TripletsRecord<T: Element, I: Element> {
    format: Format<TRIPLETS>,
    version: Version,
    rows: usize,
    cols: usize,
    row_ids: Elements<I>,
    column_ids: Elements<I>,
    values: Elements<T>,
}

#[derive(Serialize, Deserialize)]
struct DenseRecord<T: Element> {
    format: Format<DENSE>,
    version: Version,
    rows: usize,
    cols: usize,
    by_rows: bool,
    values: Elements<T>,
}

#[derive(Serialize, Deserialize)]
struct VectorRecord<T: Element> {
    format: Format<VECTOR>,
    version: Version,
    values: Elements<T>,
}

#[derive(Serialize, Deserialize)]
struct GraphRecord<I: Element> {
    format: Format<GRAPH>,
    version: Version,
    nodes: usize,
    sources: Elements<I>,
    targets: Elements<I>,
    weights: Option<Elements<f64>>,
    edge_ids: Option<Elements<I>>,
}

impl<I: Index> GraphRecord<I> {
    fn load(self) -> Result<Graph<I>> {
        let mut graph = Graph::new(self.nodes, self.sources.0, self.targets.0)?;
        if let Some(Elements(weights)) = self.weights {
            graph = graph.with_weights(weights)?;
        }
        if let Some(Elements(ids)) = self.edge_ids {
            graph = graph.with_edge_ids(ids)?;
        }
        Ok(graph)
    }
}

/// Stores a type as a record, and loads it through a checked constructor.
macro_rules! stored_as {
    ($type:ident<$($parameter:ident: $bound:ident),*> = $record:ty, |$this:ident| $store:expr, |$loaded:ident| $load:expr) => {
        impl<$($parameter: $bound + Serialize),*> Serialize for $type<$($parameter),*> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let $this = self;
                <$record>::serialize(&$store, serializer)
            }
        }

        impl<'de, $($parameter: $bound + Deserialize<'de>),*> Deserialize<'de> for $type<$($parameter),*> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let $loaded = <$record>::deserialize(deserializer)?;
                let loaded: Result<Self> = $load;
                loaded.map_err(de::Error::custom)
            }
        }
    };
}

stored_as!(
    Csr<T: Value, I: Index> = CompressedRecord<T, I, CSR>,
    |matrix| CompressedRecord::new(matrix.rows(), matrix.cols(), matrix),
    |record| Csr::new(record.rows, record.cols, record.offsets.0, record.indices.0, record.values.0)
);

stored_as!(
    Csc<T: Value, I: Index> = CompressedRecord<T, I, CSC>,
    |matrix| CompressedRecord::new(matrix.rows(), matrix.cols(), matrix.as_transpose()),
    |record| Csc::new(record.rows, record.cols, record.offsets.0, record.indices.0, record.values.0)
);

stored_as!(
    Pattern<I: Index> = PatternRecord<I>,
    |pattern| PatternRecord {
        format: Format,
        version: Version,
        rows: pattern.rows(),
        cols: pattern.cols(),
        offsets: Elements(pattern.offsets()),
        indices: Elements(pattern.column_ids()),
    },
    |record| Pattern::new(record.rows, record.cols, record.offsets.0, record.indices.0)
);

stored_as!(
    Triplets<T: Value, I: Index> = TripletsRecord<T, I>,
    |list| TripletsRecord {
        format: Format,
        version: Version,
        rows: list.rows(),
        cols: list.cols(),
        row_ids: Elements(list.row_ids().clone()),
        column_ids: Elements(list.column_ids().clone()),
        values: Elements(list.values().clone()),
    },
    |record| Triplets::from_arrays(record.rows, record.cols, record.row_ids.0, record.column_ids.0, record.values.0)
);

stored_as!(
    Dense<T: Element> = DenseRecord<T>,
    |dense| DenseRecord {
        format: Format,
        version: Version,
        rows: dense.rows(),
        cols: dense.cols(),
        by_rows: dense.view().strided.layout().is_row_major(),
        values: Elements(dense.elements().clone()),
    },
    |record| match record.by_rows {
        true => Dense::from_rows(record.rows, record.cols, record.values.0),
        false => Dense::from_columns(record.rows, record.cols, record.values.0),
    }
);

stored_as!(
    Vector<T: Element> = VectorRecord<T>,
    |vector| VectorRecord { format: Format, version: Version, values: Elements(vector.clone()) },
    |record| Ok(record.values.0)
);

stored_as!(
    Graph<I: Index> = GraphRecord<I>,
    |graph| GraphRecord {
        format: Format,
        version: Version,
        nodes: graph.node_count(),
        sources: Elements(graph.sources().clone()),
        targets: Elements(graph.targets().clone()),
        weights: graph.weights().cloned().map(Elements),
        edge_ids: graph.given_edge_ids().cloned().map(Elements),
    },
    |record| record.load()
);
