//! Finding incomplete factors: arranging the matrix, eliminating, and checking the pivots.

use super::{Incomplete, Kind, Part, ilut};
use crate::error::{ensure, error};
use crate::executor::op;
use crate::expr::{self, Expr};
use crate::order::Colouring;
use crate::solve::system::epsilon;
use crate::solve::triangular::Analysis;
use crate::solve::{Triangle, Triangular};
use crate::{Csr, EntryMap, Error, Exec, Float, Index, Pattern, Permutation, Result, Scalar, Value, Vector};

/// What depends on the pattern alone.
pub(super) struct Plan<I: Index> {
    pub options: Incomplete,
    pub source: Pattern<I>,
    /// For IC(0), a symmetric pattern, and the entry of the lower triangle that each one takes.
    mirror: Option<(Pattern<I>, Vector<I>)>,
    /// What then leads to the matrix that is factorized.
    maps: Vec<EntryMap<I>>,
    pub order: Option<Permutation<I>>,
    /// The triangles of that matrix, unless the factors have a pattern of their own.
    triangles: Vec<Analysis<I>>,
    /// For ILU(0), the first row with no diagonal entry.
    missing: Option<usize>,
}

impl<I: Index> Plan<I> {
    pub fn new(options: Incomplete, source: &Pattern<I>) -> Result<Self> {
        options.ensure_valid()?;
        ensure!(source.rows() == source.cols(), Shape, "a {}x{} matrix is not square", source.rows(), source.cols());
        let mirror = (options.kind == Kind::Ic0).then(|| mirror(source)).transpose()?;
        let (mut pattern, mut maps) = (mirror.as_ref().map_or(source, |mirror| &mirror.0).clone(), Vec::new());
        let mut follow = |map: EntryMap<I>| {
            maps.push(map.clone());
            map.pattern().clone()
        };
        if let Some(block) = options.block.filter(|&block| block < source.rows()) {
            let ids = (&pattern.row_ids()?, &pattern.column_ids());
            let number = |id: Expr<I>| id.convert::<u64>() / block as u64;
            pattern = follow(pattern.filter(&expr::map(ids, |(row, col)| number(row).eq(number(col)))?)?);
        }
        let order = options
            .is_coloured
            .then(|| Colouring::new(&pattern).map(|found| found.permutation().clone()))
            .transpose()?;
        if let Some(order) = &order {
            pattern = follow(pattern.select(order, order)?);
        }
        let triangles = match options.kind {
            Kind::GaussSeidel => vec![Analysis::new(&follow(pattern.lower(0)?), Triangle::Lower)?],
            Kind::Ilut => Vec::new(),
            _ => both_triangles(&pattern)?,
        };
        let missing = if options.kind == Kind::Ilu0 { triangles[0].find_missing()? } else { None };
        Ok(Self { options, source: source.clone(), mirror, maps, order, triangles, missing })
    }

    /// The matrix that is factorized.
    fn arrange<T: Float>(&self, a: &Csr<T, I>) -> Result<Csr<T, I>> {
        self.source.ensure_same(a.pattern(), "the matrix")?;
        let mut a = a.to(self.source.exec())?;
        if let Some((pattern, positions)) = &self.mirror {
            let inputs = (pattern, positions, expr::table(a.values()), expr::row(), expr::column());
            let values = expr::map(inputs, |(_, at, values, row, col)| {
                let value = values.get_or(at, T::ZERO);
                row.eq(col).select(value.re().convert::<T>(), row.lt(col).select(value.conj(), value))
            })?;
            a = Csr::from_pattern(pattern, values)?;
        }
        self.maps.iter().try_fold(a, |a, map| map.apply(&a))
    }

    fn refusal<T>(&self, part: Part<'_, T>, row: usize, why: &str) -> Error {
        match self.order.as_ref().map_or(Ok(row), |order| order.ids().get(row).map(I::to_usize)) {
            Ok(row) => error!(Singular, "{} fails at row {}: {why}", self.options, (part.id)(row)),
            Err(cause) => cause,
        }
    }

    /// Both factors in one matrix, and the shift that they took.
    pub fn factor<T: Float>(&self, a: &Csr<T, I>, part: Part<'_, T>) -> Result<(Csr<T, I>, f64)> {
        let refuse = |row: Option<usize>, why| row.map_or(Ok(()), |row| Err(self.refusal(part, row, why)));
        let a = part.all.agreed(self.arrange(a))?;
        // NaN and infinity last into the factors, so one look at those clears the matrix too.
        if self.options.kind == Kind::Ilu0 && !part.any(Ok(self.missing.is_some()))? {
            let factors = part.all.agreed(self.eliminate(&a))?;
            if !part.any(self.triangles[0].has_flaw(factors.values()))? {
                return Ok((factors, 0.0));
            }
        }
        part.all.agreed(find_infinite(&a).and_then(|row| {
            refuse(row, "it holds NaN or infinity")?;
            let lower = self.triangles.first().filter(|_| self.options.kind != Kind::Ilu0);
            let zero = lower.map_or(Ok(self.missing), |lower| lower.find_zero(a.values().array()))?;
            refuse(zero, "its diagonal entry is zero or missing")
        }))?;
        let factors = match self.options.kind {
            Kind::Ic0 => return self.cholesky(&a, part),
            Kind::GaussSeidel => Ok(a),
            Kind::Ssor(relaxation) => ssor(&a, relaxation),
            Kind::Ilu0 => self.eliminate(&a),
            Kind::Ilut => a.to(&Exec::default()).and_then(|host| {
                let (share, times) = self.options.limits();
                let why = |row| self.refusal(part, row, "it is zero, or its factors overflow");
                ilut::factor(&host, share, times)?.map_err(why)?.to(a.exec())
            }),
        };
        part.all.agreed(factors.and_then(|factors| {
            let zero = self.triangles.first().map(|lower| lower.find_zero(factors.values().array())).transpose()?;
            let row = zero.flatten().into_iter().chain(find_infinite(&factors)?).min();
            refuse(row, "its pivot is zero, or its factors overflow").map(|()| (factors, 0.0))
        }))
    }

    fn eliminate<T: Float>(&self, a: &Csr<T, I>) -> Result<Csr<T, I>> {
        let mut factors = Csr::unwritten(a.pattern())?;
        a.exec().incomplete_lu(op::IncompleteLu {
            pattern: a.pattern().operand(),
            layout: &self.triangles[0].layout,
            values: a.values().array(),
            factors: factors.parts_mut()?.1,
            host: op::IncompleteLu::host::<T, I::Word>(),
        })?;
        Ok(factors)
    }

    /// Of a Hermitian matrix, ILU(0) is `L D L^H`. Manteuffel's shift grows until each pivot keeps its sign.
    fn cholesky<T: Float>(&self, a: &Csr<T, I>, part: Part<'_, T>) -> Result<(Csr<T, I>, f64)> {
        const FIRST_SHIFT: f64 = 1.0 / 1024.0;
        let diagonal = part.all.agreed(a.diagonal())?;
        let refuse =
            |row: Option<usize>, why| part.all.agreed(row.map_or(Ok(()), |row| Err(self.refusal(part, row, why))));
        let with_sign = |sign: T::Real| expr::position(&diagonal, |entry| (entry.re() * sign).gt(<T::Real>::ZERO));
        if part.any(with_sign(<T::Real>::ONE).map(|row| row.is_some()))? {
            let negative = part.all.agreed(with_sign(-<T::Real>::ONE))?;
            refuse(negative, "the matrix is not definite, since this diagonal entry is negative and others are not")?;
        }
        // A smaller pivot is what rounding left of zero.
        let (least, mut shift): (T::Real, f64) =
            ((epsilon::<T>().sqrt() * epsilon::<T>().sqrt().sqrt()).convert(), 0.0);
        loop {
            let attempt = || {
                let (inputs, scale): (_, T) = ((a, expr::row(), expr::column()), (1.0 + shift).convert());
                let shifted = || expr::map(inputs, |(value, row, col)| row.eq(col).select(value * scale, value));
                let factors = if shift == 0.0 { self.eliminate(a) } else { self.eliminate(&shifted()?) }?;
                let pivots = (&factors.diagonal()?, &diagonal);
                let failed = expr::position(pivots, |(pivot, entry)| {
                    !((pivot.re() / entry.re()).gt(least) & pivot.is_finite())
                })?;
                Ok((factors, failed))
            };
            let (factors, failed) = part.all.agreed(attempt())?;
            if !part.any(Ok(failed.is_some()))? {
                return Ok((factors, shift));
            }
            // That much makes any definite matrix dominant.
            let rows = part.all.part().map_or(a.rows(), |(_, total)| total);
            refuse(
                failed.filter(|_| shift > rows as f64),
                "the matrix is not definite, and no shift saves this pivot",
            )?;
            shift = FIRST_SHIFT.max(2.0 * shift);
        }
    }

    pub fn sweeps<T: Float>(&self, factors: &Csr<T, I>) -> Result<Vec<Triangular<T, I>>> {
        let triangles =
            if self.triangles.is_empty() { both_triangles(factors.pattern())? } else { self.triangles.clone() };
        triangles
            .into_iter()
            .map(|analysis| Triangular::with_values(analysis, factors.values().array(), false))
            .collect()
    }
}

fn both_triangles<I: Index>(pattern: &Pattern<I>) -> Result<Vec<Analysis<I>>> {
    Ok(vec![Analysis::new(pattern, Triangle::UnitLower)?, Analysis::new(pattern, Triangle::Upper)?])
}

fn mirror<I: Index>(source: &Pattern<I>) -> Result<(Pattern<I>, Vector<I>)> {
    let lower = source.lower(0)?;
    let whole = lower.pattern().add(lower.pattern().t())?;
    let (rows, cols) = expr::map((&whole.row_ids()?, &whole.column_ids()), |(row, col)| (row.max(col), row.min(col)))?;
    Ok((whole, crate::Lookup::searching(source).answer(rows.array(), cols.array())?))
}

/// The factors `I + w L D^-1` and `(D / w + U) / (2 - w)`.
fn ssor<T: Float, I: Index>(a: &Csr<T, I>, relaxation: f64) -> Result<Csr<T, I>> {
    let [below, on, above]: [T; 3] =
        [relaxation, (relaxation * (2.0 - relaxation)).recip(), (2.0 - relaxation).recip()].map(Value::convert);
    expr::map((a, expr::by_column(&a.diagonal()?), expr::row(), expr::column()), |(value, pivot, row, col)| {
        col.lt(row).select(value / pivot * below, value * row.eq(col).select(on, above))
    })
}

/// The first row that holds NaN or infinity.
fn find_infinite<T: Float, I: Index>(a: &Csr<T, I>) -> Result<Option<usize>> {
    let entry = expr::position(a.values(), |value| !value.is_finite())?;
    entry.map(|entry| Ok(a.pattern().row_ids()?.get(entry)?.to_usize())).transpose()
}
