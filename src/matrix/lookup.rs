//! From a row and a column to an entry's position.

use crate::error::ensure;
use crate::executor::op::{self, LookupTables};
use crate::executor::{Array, ArrayMut};
use crate::matrix::sparse_methods;
use crate::{CsrView, Element, Index, Operand, Pattern, Result, Value, Vector};
use std::fmt;
use std::sync::Arc;

pub use crate::executor::op::lookup::LookupKind;

/// Finds the position of an entry among a matrix's values, in constant time.
///
/// ```
/// let a: sparsile::Csr<f64> = sparsile::Csr::new(2, 2, vec![0, 1, 3], vec![0, 0, 1], vec![5.0, 6.0, 7.0])?;
/// let lookup = a.lookup()?;
/// assert_eq!(lookup.find(1, 1)?, Some(2));
/// assert_eq!(lookup.find_all(&[0, 1], &[1])?.to_vec()?, [-1, 2]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone)]
pub struct Lookup<I: Index = i32> {
    pattern: Pattern<I>,
    tables: Option<Arc<LookupTables>>,
    subtracts: bool,
    /// Whether the pattern is the transpose of the matrix that is asked about.
    transposed: bool,
}

impl<I: Index> Lookup<I> {
    /// Makes tables of the `allowed` kinds only, for a matrix, a view or a pattern. Rows that none
    /// of them suits are searched, so with no kinds the lookup costs nothing to make.
    pub fn with_kinds<'a, T: Value>(matrix: impl Into<CsrView<'a, T, I>>, allowed: &[LookupKind]) -> Result<Self> {
        let view = matrix.into();
        let stored = view.storage();
        let (pattern, mut tables) = (stored.pattern.owned()?, None);
        if allowed.contains(&LookupKind::Bitmap) || allowed.contains(&LookupKind::Hash) {
            let op = op::BuildLookup { pattern: pattern.operand(), allowed, host: op::BuildLookup::host::<I::Word>() };
            tables = Some(Arc::new(pattern.exec().build_lookup(op)?));
        }
        Ok(Self { pattern, tables, subtracts: allowed.contains(&LookupKind::Full), transposed: stored.transposed })
    }

    /// A lookup with no tables. It must not outlive a view that `pattern` belongs to.
    pub(crate) fn searching(pattern: &Pattern<I>) -> Self {
        Self { pattern: pattern.clone(), tables: None, subtracts: true, transposed: false }
    }

    /// The position of entry (`row`, `col`), if it is stored. Waits for a device.
    pub fn find(&self, row: usize, col: usize) -> Result<Option<usize>> {
        let (rows, cols) = self.orient(self.pattern.rows(), self.pattern.cols());
        ensure!(row < rows && col < cols, OutOfRange, "({row}, {col}) is outside a {rows}x{cols} matrix");
        let (exec, ids, mut position) =
            (self.pattern.exec(), [[I::from_usize(row)], [I::from_usize(col)]], [I::default()]);
        if exec.is_host() {
            self.run(ids[0][..].into(), ids[1][..].into(), (&mut position[..]).into())?;
        } else {
            let (row, col) = (Vector::from_slice(exec, &ids[0])?, Vector::from_slice(exec, &ids[1])?);
            position[0] = self.answer(row.array(), col.array())?.get(0)?;
        }
        Ok(Some(position[0].to_usize()).filter(|&position| position < self.pattern.nnz()))
    }

    /// The position of each entry asked for. One that is not stored has all bits set: -1, or an
    /// unsigned type's maximum.
    ///
    /// The lists must be on the matrix's device. A list of one id stands for that id in every query.
    pub fn find_all(
        &self,
        rows: &(impl Operand<Element = I> + ?Sized),
        columns: &(impl Operand<Element = I> + ?Sized),
    ) -> Result<Vector<I>> {
        self.ask(rows, columns)
    }

    /// Whether each entry asked for is stored. The lists are those of [`Self::find_all`].
    pub fn contains_all(
        &self,
        rows: &(impl Operand<Element = I> + ?Sized),
        columns: &(impl Operand<Element = I> + ?Sized),
    ) -> Result<Vector<bool>> {
        self.ask(rows, columns)
    }

    /// How entries are found in one row, or in one column of a matrix that is stored by columns.
    pub fn kind(&self, row: usize) -> Result<LookupKind> {
        let (pattern, rows) = (self.pattern.operand(), self.pattern.rows());
        ensure!(row < rows, OutOfRange, "row {row} is out of range: there are {rows}, counted from 0");
        let starts = self.tables.as_ref().map(|tables| tables.arrays().0.slice(row..row + 2).to_vec::<u64>());
        let at = |array: Array<'_>, position: usize| array.read::<I>(position).map(I::to_usize);
        let (start, end) = (at(pattern.offsets, row)?, at(pattern.offsets, row + 1)?);
        let has_gaps = start < end && at(pattern.columns, end - 1)? - at(pattern.columns, start)? >= end - start;
        Ok(match starts.transpose()?.map_or(0, |starts| starts[1] - starts[0]) {
            0 if self.subtracts && !has_gaps => LookupKind::Full,
            0 => LookupKind::Search,
            words if words % 2 == 0 => LookupKind::Bitmap,
            _ => LookupKind::Hash,
        })
    }

    fn ask<A: Element>(
        &self,
        rows: &(impl Operand<Element = I> + ?Sized),
        columns: &(impl Operand<Element = I> + ?Sized),
    ) -> Result<Vector<A>> {
        let (exec, shape) = (self.pattern.exec(), self.orient(self.pattern.rows(), self.pattern.cols()));
        let (rows, columns) = (rows.as_dense(), columns.as_dense());
        ensure!(
            rows.rows() == columns.rows() || rows.rows() == 1 || columns.rows() == 1,
            Shape,
            "{} rows cannot be paired with {} columns; only a list of one id stands for every query",
            rows.rows(),
            columns.rows()
        );
        self.answer(rows.as_ids_below(exec, shape.0, "row")?, columns.as_ids_below(exec, shape.1, "column")?)
    }

    /// Positions or flags, for ids that have been checked.
    pub(crate) fn answer<A: Element>(&self, rows: Array<'_>, columns: Array<'_>) -> Result<Vector<A>> {
        let mut answers =
            Vector::unwritten(self.pattern.exec(), if rows.len() == 1 { columns.len() } else { rows.len() })?;
        if !answers.is_empty() {
            self.run(rows, columns, answers.array_mut()?)?;
        }
        Ok(answers)
    }

    fn run(&self, rows: Array<'_>, columns: Array<'_>, answers: ArrayMut<'_>) -> Result<()> {
        let ((row_ids, column_ids), host) = (self.orient(rows, columns), op::Find::host::<I::Word>());
        let (pattern, tables, subtracts) = (self.pattern.operand(), self.tables.as_deref(), self.subtracts);
        self.pattern.exec().find(op::Find { pattern, tables, subtracts, row_ids, column_ids, answers, host })
    }

    fn orient<X>(&self, row: X, column: X) -> (X, X) {
        if self.transposed { (column, row) } else { (row, column) }
    }
}

const ALL_KINDS: [LookupKind; 3] = [LookupKind::Full, LookupKind::Bitmap, LookupKind::Hash];

impl<I: Index> Pattern<I> {
    /// Makes the tables that find any entry in constant time.
    pub fn lookup(&self) -> Result<Lookup<I>> {
        Lookup::with_kinds(self, &ALL_KINDS)
    }
}

sparse_methods! {
    impl<T: Value> {
        /// Makes the tables that find any entry in constant time.
        pub fn lookup(&self) -> Result<Lookup<I>> {
            Lookup::with_kinds(self, &ALL_KINDS)
        }

        /// The entry at (`row`, `col`), if it is stored, by a binary search. Waits for a device.
        pub fn get(&self, row: usize, col: usize) -> Result<Option<T>> {
            let view = CsrView::from(self);
            let stored = view.storage();
            let lookup = Lookup { transposed: stored.transposed, ..Lookup::searching(stored.pattern) };
            let value = lookup.find(row, col)?.map(|position| stored.values.read::<T>(position)).transpose()?;
            Ok(value.map(|value| if stored.conjugated { value.conjugate() } else { value }))
        }
    }
}

impl<I: Index> fmt::Debug for Lookup<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Lookup({:?})", self.pattern)
    }
}
