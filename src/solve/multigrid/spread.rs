//! All that the set-up asks of other processes. For a process that is alone it is nothing, so one algorithm
//! serves both.
//!
//! A process holds a run of each matrix's rows, with global columns. It numbers the columns that it reads in
//! global order, so a row's terms keep the order that they have on one process.

use crate::solve::Collective;
use crate::{Csr, Element, Float, Index, Packed, Pattern, Result, Vector, vector};
use std::ops::Range;
use std::sync::Arc;

/// Which rows of a level each process holds. Every call that can fail is made by all of them.
pub(crate) trait Spread<I: Index>: Clone + Send + Sync + 'static {
    type Halo: Halo<I>;

    fn range(&self) -> Range<usize>;

    fn total(&self) -> usize;

    fn collective<T: Float>(&self) -> Option<Arc<dyn Collective<T>>>;

    /// Shares the outcome of a set-up. A process that fails leaves by this, whatever the others call next.
    fn agree<R>(&self, outcome: Result<R>) -> Result<R>;

    /// The sum of the counts of the earlier processes, and that of all.
    fn count(&self, own: usize) -> Result<(usize, usize)>;

    fn max(&self, own: u64) -> Result<u64>;

    fn dot<T: Float>(&self, x: &Vector<T>, y: &Vector<T>) -> Result<T>;

    /// The same for nodes of `block` rows.
    fn nodes(&self, block: usize) -> Result<Self>;

    /// The next level, of `nodes` with `block` rows each. This process would like those from `first` on.
    fn coarser(&self, first: usize, nodes: usize, block: usize) -> Result<Self>;

    /// Renumbers columns that are spread like this by their place in a halo.
    fn localize(&self, pattern: &Pattern<I>) -> Result<(Pattern<I>, Self::Halo)>;

    /// The transpose of a matrix whose rows are spread like this.
    fn transpose<T: Float>(&self, a: &Csr<T, I>, columns: &Self) -> Result<Csr<T, I>>;

    /// Prepares a matrix whose rows are spread like this for many products.
    fn product<T: Float>(&self, a: &Csr<T, I>, columns: &Self) -> Result<Box<dyn Product<T, I>>>;
}

/// The columns that a process reads: all of its own, and some before and after them.
pub(crate) trait Halo<I: Index>: Send + Sync {
    /// How many come before its own.
    fn before(&self) -> usize;

    /// An element for each of them, from each process's own.
    fn elements<E: Element>(&self, own: &Vector<E>) -> Result<Vector<E>>;

    /// A row for each of them, from each process's own.
    fn rows<T: Float>(&self, own: &Csr<T, I>) -> Result<Csr<T, I>>;
}

pub(crate) trait Product<T: Float, I: Index>: Send + Sync {
    /// `y = alpha A x + beta y`
    fn mul_add(&self, alpha: T, x: &Vector<T>, beta: T, y: &mut Vector<T>) -> Result<()>;

    fn update(&mut self, a: &Csr<T, I>) -> Result<()>;
}

/// A process's rows, with their columns numbered in both ways.
pub(super) struct Part<T, I: Index, S: Spread<I>> {
    pub global: Csr<T, I>,
    pub local: Csr<T, I>,
    pub halo: Arc<S::Halo>,
}

impl<T: Float, I: Index, S: Spread<I>> Part<T, I, S> {
    pub fn new(global: Csr<T, I>, columns: &S) -> Result<Self> {
        let (pattern, halo) = columns.localize(global.pattern())?;
        Ok(Self { local: Csr::from_pattern(&pattern, global.values().clone())?, global, halo: halo.into() })
    }

    pub fn shape(&self) -> Shape<I, S> {
        Shape { global: self.global.pattern().clone(), local: self.local.pattern().clone(), halo: self.halo.clone() }
    }

    pub fn with_values<U: Float>(&self, values: &Vector<U>) -> Result<Part<U, I, S>> {
        self.shape().with_values(values)
    }

    pub fn times(&self, x: &Vector<T>) -> Result<Vector<T>> {
        self.local.mul(&self.halo.elements(x)?)
    }
}

/// A [`Part`] without its values.
pub(super) struct Shape<I: Index, S: Spread<I>> {
    pub global: Pattern<I>,
    local: Pattern<I>,
    halo: Arc<S::Halo>,
}

impl<I: Index, S: Spread<I>> Shape<I, S> {
    pub fn with_values<T: Float>(&self, values: &Vector<T>) -> Result<Part<T, I, S>> {
        let [global, local] = [&self.global, &self.local].map(|pattern| Csr::from_pattern(pattern, values.clone()));
        Ok(Part { global: global?, local: local?, halo: self.halo.clone() })
    }
}

/// One process, with this many rows.
#[derive(Clone, Copy)]
pub(super) struct Alone(pub usize);

impl<I: Index> Spread<I> for Alone {
    type Halo = Self;

    fn range(&self) -> Range<usize> {
        0..self.0
    }

    fn total(&self) -> usize {
        self.0
    }

    fn collective<T: Float>(&self) -> Option<Arc<dyn Collective<T>>> {
        None
    }

    fn agree<R>(&self, outcome: Result<R>) -> Result<R> {
        outcome
    }

    fn count(&self, own: usize) -> Result<(usize, usize)> {
        Ok((0, own))
    }

    fn max(&self, own: u64) -> Result<u64> {
        Ok(own)
    }

    fn dot<T: Float>(&self, x: &Vector<T>, y: &Vector<T>) -> Result<T> {
        vector::dot(x, y)
    }

    fn nodes(&self, block: usize) -> Result<Self> {
        Ok(Self(self.0 / block))
    }

    fn coarser(&self, _first: usize, nodes: usize, block: usize) -> Result<Self> {
        Ok(Self(nodes * block))
    }

    fn localize(&self, pattern: &Pattern<I>) -> Result<(Pattern<I>, Self)> {
        Ok((pattern.clone(), *self))
    }

    fn transpose<T: Float>(&self, a: &Csr<T, I>, _columns: &Self) -> Result<Csr<T, I>> {
        a.transpose()
    }

    fn product<T: Float>(&self, a: &Csr<T, I>, _columns: &Self) -> Result<Box<dyn Product<T, I>>> {
        Ok(Box::new(a.pack()?))
    }
}

impl<I: Index> Halo<I> for Alone {
    fn before(&self) -> usize {
        0
    }

    fn elements<E: Element>(&self, own: &Vector<E>) -> Result<Vector<E>> {
        Ok(own.clone())
    }

    fn rows<T: Float>(&self, own: &Csr<T, I>) -> Result<Csr<T, I>> {
        Ok(own.clone())
    }
}

impl<T: Float, I: Index> Product<T, I> for Packed<T, I> {
    fn mul_add(&self, alpha: T, x: &Vector<T>, beta: T, y: &mut Vector<T>) -> Result<()> {
        self.mul_add(alpha, x, beta, y)
    }

    fn update(&mut self, a: &Csr<T, I>) -> Result<()> {
        self.update(a)
    }
}
