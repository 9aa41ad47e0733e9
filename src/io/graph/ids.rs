//! What a file calls its nodes.

use super::fields::whole_number;
use super::names::Names;
use crate::error::{ensure, error};
use crate::index::ensure_fits;
use crate::{Index, Operand, Result, Vector};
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
    /// As `Numbers`, in any order, with the node of each.
    Selected(Vec<i64>, Padded, HashMap<i64, usize>),
    Names(Names),
}

pub(super) type Padded = HashMap<i64, Box<str>>;

/// One node's id. `Display` gives it as a field of a CSV or tab-separated line: quoted if need be,
/// and behind an apostrophe if a spreadsheet would take it for a formula.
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
    pub fn counted(first: i64, len: usize) -> Result<Self> {
        let fits = first.checked_add_unsigned(len.saturating_sub(1) as u64).is_some();
        ensure!(fits, Overflow, "{len} ids from {first} overflow i64");
        Ok(Self(Kind::Counted { first, len: ensure_fits::<i64>(len as u64, "nodes")? }))
    }

    /// The ids of `nodes`, which must all differ: node `i` of the result is `nodes[i]`. With a
    /// [`Subgraph`](crate::graph::Subgraph)'s nodes, these are the ids of its graph.
    pub fn select<I: Index>(&self, nodes: &(impl Operand<Element = I> + ?Sized)) -> Result<Self> {
        let (mut names, mut numbers, mut padded, mut places) =
            (Names::default(), Vec::new(), Padded::new(), HashMap::new());
        for (place, node) in nodes.as_dense().to_vec()?.into_iter().enumerate() {
            let id = node.try_into().ok().and_then(|node| self.id(node));
            let id = id.ok_or_else(|| error!(OutOfRange, "node {node} is out of range: there are {}", self.len()))?;
            let mut add_number = |number| {
                numbers.push(number);
                places.insert(number, place).is_none()
            };
            let is_new = match id {
                NodeId::Number(number) => add_number(number),
                NodeId::Text(name) if self.are_names() => names.node(name)? as usize == place,
                NodeId::Text(text) => {
                    let number = whole_number(text.as_bytes()).expect("a padded id is a number");
                    padded.insert(number, text.into());
                    add_number(number)
                }
            };
            ensure!(is_new, Invalid, "node {node} is selected twice");
        }
        Ok(Self(if self.are_names() { Kind::Names(names) } else { Kind::Selected(numbers, padded, places) }))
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
            Kind::Numbers(numbers, _) | Kind::Selected(numbers, ..) => numbers.len(),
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
            Kind::Numbers(numbers, padded) | Kind::Selected(numbers, padded, _) => {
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
            Kind::Selected(.., nodes) => number().and_then(|number| nodes.get(&number).copied()),
            Kind::Names(names) => names.find(id).or_else(|| names.find(unguarded(id))),
        };
        node.filter(|&node| node < self.len()).ok_or_else(|| error!(OutOfRange, "the graph has no node {id:?}"))
    }

    /// The node of each of `ids`, on the default executor.
    pub fn nodes<I: Index>(&self, ids: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vector<I>> {
        to_indices(ids.into_iter().map(|id| self.node(id.as_ref())).collect::<Result<_>>()?, "nodes")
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
            starts_plainly && !text.contains(['"', '\t', ',', ';', '|', '}']) && text.trim() == text
        };
        match *self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => {
                let guard = if is_formula(text) { "'" } else { "" };
                match is_plain(text) {
                    true if guard.is_empty() => f.pad(text),
                    true => f.pad(&format!("{guard}{text}")),
                    false => write!(f, "\"{guard}{}\"", text.replace('"', "\"\"")),
                }
            }
        }
    }
}

/// Also behind apostrophes, so that a name that looks guarded gets one more, and guards can be undone.
pub(super) fn is_formula(name: &str) -> bool {
    name.trim_start_matches('\'').trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

pub(super) fn is_bare_formula(name: &str) -> bool {
    is_formula(name) && !name.starts_with('\'')
}

pub(super) fn unguarded(name: &str) -> &str {
    name.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(name)
}

/// Narrows nodes or parts, which messages call `what`.
pub(super) fn to_indices<I: Index>(list: Vec<usize>, what: &str) -> Result<Vector<I>> {
    ensure_fits::<I>(list.iter().max().map_or(0, |&last| last as u64 + 1), what)?;
    Ok(list.into_iter().map(I::from_usize).collect())
}

/// A name, which other encodings could make equal to another.
pub(super) fn as_name(field: &[u8]) -> Result<&str> {
    let name = str::from_utf8(field).ok().filter(|name| !name.contains('\0'));
    name.ok_or_else(|| {
        error!(Parse, "the id {} is not UTF-8 text; save the file as UTF-8", crate::io::text::quoted(field))
    })
}
