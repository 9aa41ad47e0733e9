//! What a file calls its nodes.

use super::fields::whole_number;
use super::names::Names;
use crate::Result;
use crate::error::error;
use std::collections::HashMap;
use std::fmt;

/// The id that a file gives each node, both ways.
///
/// An edge list's numbers become nodes in ascending order, and its names in the order they first
/// occur.
#[derive(Clone)]
pub struct NodeIds(Kind);

#[derive(Clone)]
enum Kind {
    Counted {
        first: i64,
        len: usize,
    },
    /// Ascending, with the text of those that were written with leading zeros.
    Numbers(Vec<i64>, Padded),
    Names(Names),
}

pub(super) type Padded = HashMap<i64, Box<str>>;

/// One node's id. `Display` gives it as a field of a CSV or tab-separated line: quoted if need be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NodeId<'a> {
    /// A whole number.
    Number(i64),
    /// A name, or a number with leading zeros.
    Text(&'a str),
}

impl NodeIds {
    /// `len` ids that count up from `first`, such as the rows of a matrix from 1.
    pub fn counted(first: u8, len: usize) -> Self {
        Self(Kind::Counted { first: first.into(), len })
    }

    pub(super) fn numbers(ascending: Vec<i64>, padded: Padded) -> Self {
        Self(Kind::Numbers(ascending, padded))
    }

    pub(super) fn names(names: Names) -> Self {
        Self(Kind::Names(names))
    }

    pub(super) fn are_names(&self) -> bool {
        matches!(self.0, Kind::Names(_))
    }

    /// The number of nodes.
    pub fn len(&self) -> usize {
        match &self.0 {
            Kind::Counted { len, .. } => *len,
            Kind::Numbers(numbers, _) => numbers.len(),
            Kind::Names(names) => names.len(),
        }
    }

    /// Whether there are no nodes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The id of `node`, if there is such a node.
    pub fn id(&self, node: usize) -> Option<NodeId<'_>> {
        (node < self.len()).then(|| match &self.0 {
            Kind::Counted { first, .. } => NodeId::Number(first + node as i64),
            Kind::Numbers(numbers, padded) => {
                padded.get(&numbers[node]).map_or(NodeId::Number(numbers[node]), |text| NodeId::Text(text))
            }
            Kind::Names(names) => NodeId::Text(names.name(node)),
        })
    }

    /// The node that has `id`.
    pub fn node(&self, id: &str) -> Result<usize> {
        let number = || whole_number(id.trim().as_bytes());
        let node = match &self.0 {
            Kind::Counted { first, .. } => number().and_then(|number| number.checked_sub(*first)?.try_into().ok()),
            Kind::Numbers(numbers, _) => number().and_then(|number| numbers.binary_search(&number).ok()),
            Kind::Names(names) => names.find(id),
        };
        node.filter(|&node| node < self.len()).ok_or_else(|| error!(OutOfRange, "the graph has no node {id:?}"))
    }
}

impl fmt::Debug for NodeIds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NodeIds({} {})", self.len(), if self.are_names() { "names" } else { "numbers" })
    }
}

impl fmt::Display for NodeId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = |text: &str| {
            let starts_plainly = !text.starts_with(['#', '%', '{', '\u{feff}']);
            starts_plainly && !text.contains(['"', '\t', ',', ';', '|']) && text.trim() == text
        };
        match *self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) if is_plain(text) => f.pad(text),
            Self::Text(text) => write!(f, "\"{}\"", text.replace('"', "\"\"")),
        }
    }
}

/// A name, which other encodings could make equal to another.
pub(super) fn as_name(field: &[u8]) -> Result<&str> {
    let name = str::from_utf8(field).ok().filter(|name| !name.contains('\0'));
    name.ok_or_else(|| {
        error!(Parse, "the id {} is not UTF-8 text; save the file as UTF-8", crate::io::text::quoted(field))
    })
}
