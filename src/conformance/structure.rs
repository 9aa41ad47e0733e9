//! Selecting, permuting, sorting, scaling, looking up and converting.

use super::inputs::{Shape, awkward_values, mixed, name_of, shapes, values};
use super::{Ids, Outcome, agree, refusal};
use crate::generate::{Family, with_random_values};
use crate::random::Stream;
use crate::{Complex, Csr, Dense, EntryMap, Exec, Index, Lookup, LookupKind, MulOptions, Pattern, Permutation, Result};
use crate::{Scalar, ScaledPermutation, UnsortedCsr, Vector, bf16, f16};

type PatternCase<'a, I> = &'a dyn Fn(&Exec, &Pattern<I>) -> Result<EntryMap<I>>;
type MatrixCase<'a, T, I> = &'a dyn Fn(&Exec, Csr<T, I>) -> Result<Csr<T, I>>;

/// Operations on patterns, for both index widths, and transposes and blocks of every shape.
#[inline]
pub fn structure(exec: &Exec) -> Result<()> {
    for shape in shapes() {
        // The large regular shapes reach no corner of these kernels that the others miss.
        let is_regular = shape.rows.len() == shape.cols && shape.cols > 1000;
        if !is_regular {
            patterns::<i32>(exec, &shape)?;
        }
        let a = shape.matrix::<f64, i32>()?;
        transposes(exec, shape.name, &a)?;
        if a.nnz() < 100_000 || a.rows() < 10 {
            blocks(exec, shape.name, &a, 3)?;
        }
    }
    // Large enough that the host shares out the work: by columns, and through buckets.
    for family in [Family::Mesh, Family::Uniform] {
        transposes(exec, &family.to_string(), &with_random_values::<f64, i32>(&family.pattern(0.012)?)?)?;
    }
    // Symmetric but for one entry, which few samples would meet.
    let band = |row: usize| [-700, -9, -1, 0, 1, 9, 700, 5][..7 + usize::from(row == 40_123)].to_vec();
    transposes(exec, "nearly symmetric", &Shape::banded("", 80_000, band).matrix::<f64, i32>()?)?;
    patterns::<u64>(exec, &mixed())?;
    patterns::<u64>(exec, &Shape::scattered("vast", 1 << (usize::BITS * 5 / 8), [3, 0, 700, 40]))?;
    let a = mixed().matrix::<f64, i32>()?;
    blocks(exec, "mixed", &a, 1)?;
    blocks(exec, "mixed", &a, 10)
}

/// Operations on values, for each kind of value type.
#[inline]
pub fn structure_types(exec: &Exec) -> Result<()> {
    arithmetic::<f64, i32>(exec)?;
    arithmetic::<f16, i32>(exec)?;
    arithmetic::<Complex<f32>, u64>(exec)?;
    arithmetic::<i32, i32>(exec)?;
    magnitudes::<Complex<f64>>(exec)?;
    transposes(exec, "mixed", &mixed().matrix::<Complex<f64>, u64>()?)?;
    transposes(exec, "mixed", &mixed().matrix::<f16, i32>()?)?;
    magnitudes::<bf16>(exec)?;
    magnitudes::<bool>(exec)?;
    blocks(exec, "mixed", &mixed().matrix::<Complex<f32>, u64>()?, 2)
}

impl<I: Index> Outcome for EntryMap<I> {
    fn ensure_matches(&self, expected: &Self) -> Result<()> {
        self.pattern().ensure_matches(expected.pattern())?;
        Ids(self.positions().to_vec()?).ensure_matches(&Ids(expected.positions().to_vec()?))
    }
}

/// `len` ids below `bound`, or none if there are none to draw.
fn ids<I: Index>(len: usize, bound: usize, seed: u64) -> Vector<I> {
    let mut random = Stream::new(seed);
    (0..if bound == 0 { 0 } else { len }).map(|_| I::from_usize(random.below(bound as u64) as usize)).collect()
}

fn shuffled<I: Index>(len: usize, seed: u64) -> Vector<I> {
    let (mut random, mut ids) = (Stream::new(seed), Vec::from_iter((0..len).map(I::from_usize)));
    (1..len).for_each(|last| ids.swap(last, random.below(last as u64 + 1) as usize));
    ids.into()
}

fn patterns<I: Index>(exec: &Exec, shape: &Shape) -> Result<()> {
    let pattern = shape.pattern::<I>()?;
    let (rows, cols, nnz) = (pattern.rows(), pattern.cols(), pattern.nnz());
    let name = |what: &str| format!("{what} of {} ({})", shape.name, name_of::<I>());
    let check = |what: &str, case: PatternCase<'_, I>| agree(exec, &name(what), |exec| case(exec, &pattern.to(exec)?));
    let stored = pattern.column_ids().select(&ids::<I>(nnz.min(cols) / 2 + 1, nnz, 2))?;
    let (listed, flags) = (ids::<I>(rows + 3, rows, 1), Vector::from(values::<bool>(nnz, 3)));
    check("a range", &|_, a| a.select(rows / 3.., cols / 4..cols - cols / 3))?;
    check("listed rows", &|exec, a| a.select(&listed.to(exec)?, ..))?;
    check("listed rows and columns", &|exec, a| a.select(&listed.to(exec)?, &stored.to(exec)?))?;
    check("the lower triangle", &|_, a| a.lower(-1))?;
    check("the upper triangle", &|_, a| a.upper(30))?;
    check("flagged entries", &|exec, a| a.filter(&flags.to(exec)?))?;
    if cols < 1 << 20 {
        let order = shuffled::<I>(cols, 4);
        check("permuted columns", &|exec, a| a.select(.., &Permutation::new(order.to(exec)?)?.inverse()))?;
    }

    // Every entry, and then every entry's row with another entry's column.
    let (row_ids, order) = (pattern.row_ids()?, shuffled::<I>(nnz, 5));
    let others = pattern.column_ids().select(&order)?;
    for kinds in [&[LookupKind::Full, LookupKind::Bitmap, LookupKind::Hash][..], &[LookupKind::Hash], &[]] {
        agree(exec, &name(&format!("a lookup by {kinds:?}")), |exec| {
            let (a, row_ids, others) = (pattern.to(exec)?, row_ids.to(exec)?, others.to(exec)?);
            let lookup = Lookup::with_kinds(&a, kinds)?;
            let (own, found) = (lookup.find_all(&a.row_ids()?, &a.column_ids())?, lookup.find_all(&row_ids, &others)?);
            Ok(((Ids(own.to_vec()?), Ids(found.to_vec()?)), lookup.contains_all(&row_ids, &others)?.to_vec()?))
        })?;
    }
    agree(exec, &name("sorting the rows"), |exec| {
        let raw = UnsortedCsr::new(rows, cols, pattern.offsets(), others.clone(), vec![(); nnz])?.to(exec)?;
        let (sorted, positions) = raw.sorted_with_positions()?;
        let facts = vec![raw.is_sorted()?, raw.has_duplicates()?, sorted.is_sorted()?];
        Ok(((Ids(sorted.column_ids().to_vec()?), Ids(positions.to_vec()?)), facts))
    })?;
    agree(exec, &name("subtracting the ids"), |exec| {
        let (left, right) = (pattern.column_ids().to(exec)?, others.to(exec)?);
        Ok((Ids(left.saturating_sub(&right)?.to_vec()?), left.exceeds(&right)?.to_vec()?))
    })
}

/// There and back again, so that long rows become long columns.
fn transposes<T: Scalar, I: Index>(exec: &Exec, name: &str, a: &Csr<T, I>) -> Result<()> {
    agree(exec, &format!("transposing {name} twice ({})", name_of::<T>()), |exec| {
        let there = a.to(exec)?.transpose()?;
        Ok(((there.transpose()?, there.pattern().transpose()?), there))
    })
}

fn blocks<T: Scalar, I: Index>(exec: &Exec, name: &str, a: &Csr<T, I>, size: usize) -> Result<()> {
    let [rows, cols] = [a.rows(), a.cols()].map(|count| count / size * size);
    let a = a.select(..rows, ..cols)?;
    let (x, y, mask) = (awkward_values::<T>(cols, 6), values::<T>(rows, 7), values::<bool>(rows, 8));
    agree(exec, &format!("{name} in blocks of {size} ({})", name_of::<T>()), |exec| {
        let (blocks, x) = (a.to(exec)?.to_block_csr(size)?, Vector::from_slice(exec, &x)?);
        let (mut y, mask) = (Vector::from_slice(exec, &y)?, Vector::from_slice(exec, &mask)?);
        let [alpha, beta] = [9, 10].map(|seed| values::<T::Compute>(1, seed)[0]);
        blocks.mul_with(&x, &mut y, &MulOptions::new().alpha(alpha).beta(beta).mask_complement(&mask))?;
        Ok(((blocks.pattern().clone(), blocks.to_csr()?), (blocks.mul(&x)?.to_vec()?, y.to_vec()?)))
    })
}

fn arithmetic<T: Scalar, I: Index>(exec: &Exec) -> Result<()> {
    magnitudes::<T>(exec)?;
    let pattern = mixed().pattern::<I>()?;
    let a = Csr::from_pattern(&pattern, awkward_values::<T>(pattern.nnz(), 1))?;
    let (left, right) = (Vector::from(values::<T>(a.rows(), 2)), Vector::from(values::<T>(a.cols(), 3)));
    let [alpha, beta] = [4, 5].map(|seed| values::<T::Compute>(1, seed)[0]);
    let check = |what: &str, case: MatrixCase<'_, T, I>| {
        agree(exec, &format!("{what} of {}", name_of::<T>()), |exec| case(exec, a.to(exec)?))
    };
    check("scaling", &|exec, mut a| {
        a.scale(alpha)?;
        a.scale_rows(&left.to(exec)?)?;
        a.scale_columns(&right.to(exec)?).map(|()| a)
    })?;
    check("a scaled permutation", &|exec, a| {
        let rows = ScaledPermutation::new(Permutation::new(shuffled::<I>(a.rows(), 6))?, left.clone())?.to(exec)?;
        let columns = ScaledPermutation::new(Permutation::new(shuffled::<I>(a.cols(), 7))?, right.clone())?;
        a.permute(&rows.then(&rows)?, &columns.to(exec)?)
    })?;
    let shifted = a.pattern().add(Pattern::identity(a.exec(), a.cols())?.select(..a.rows(), ..)?.pattern())?;
    let shifted = Csr::from_pattern(&shifted, awkward_values::<T>(shifted.nnz(), 8))?;
    for beta in [beta, Scalar::ZERO] {
        check("a shift", &|exec, _| {
            let mut a = shifted.to(exec)?;
            a.add_identity(alpha, beta).map(|()| a)
        })?;
    }
    agree(exec, &format!("dense forms of {}", name_of::<T>()), |exec| {
        let (a, mut dense) = (a.to(exec)?.select(90..310, ..400)?, Dense::<T>::zeros(exec, 410, 230)?);
        a.h().to_dense_into(&mut dense.view_mut()?.block(3..403, 5..225)?)?;
        Ok((Csr::<T, I>::from_dense(&dense.t())?, (dense.to_vec()?, a.h().diagonal()?.to_vec()?)))
    })
}

/// Pruning and reciprocals.
fn magnitudes<T: Scalar>(exec: &Exec) -> Result<()> {
    let pattern = mixed().pattern::<i32>()?;
    let a = Csr::from_pattern(&pattern, awkward_values::<T>(pattern.nnz(), 9))?;
    for limit in [0.0, 1e-300, 1e-39, 0.1, 1000.0, 1e300, f64::INFINITY] {
        agree(exec, &format!("pruning {} at {limit:e}", name_of::<T>()), |exec| a.to(exec)?.prune(limit))?;
    }
    let usable = Vec::from_iter(
        values::<T>(2000, 10).into_iter().filter(|&value| Vector::from(vec![value]).reciprocal().is_ok()),
    );
    agree(exec, &format!("reciprocals of {}", name_of::<T>()), |exec| {
        let reciprocals = Vector::from_slice(exec, &usable)?.reciprocal().map_or(Ok(Vec::new()), |all| all.to_vec())?;
        Ok((reciprocals, refusal(a.values().to(exec)?.reciprocal())?))
    })
}
