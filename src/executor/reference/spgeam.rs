use super::spgemm::{columns_of, compress_rows, scaled, value_at};
use crate::executor::op::{self, Capacity, Factor, Merge, MergedPattern, PatternRef, SparseTypes, SpgeamTerms};
use crate::executor::op::{NewMatrix, NewPattern};
use crate::executor::{Buffer, zeroed};
use crate::index::Word;
use crate::semiring::Semiring;
use crate::{Index, Result, Value};
use std::collections::BTreeSet;

pub(crate) fn spgeam<K: SparseTypes>(op: op::Spgeam<'_>) -> Result<NewMatrix> {
    let (structure, [in_a, in_b]) = merge::<K::W>(op.a, op.b, op.merge, op.capacity)?;
    let mut values = zeroed(in_a.len())?;
    combine::<K>(op.merge, [&in_a, &in_b], op.terms, &mut values)?;
    Ok(NewMatrix::new(structure, values))
}

pub(crate) fn spgeam_pattern<W: Word>(op: op::SpgeamPattern<'_>) -> Result<MergedPattern> {
    let (structure, sources) = merge::<W>(op.a, op.b, op.merge, op.capacity)?;
    Ok(MergedPattern::new(structure, op.with_sources.then(|| sources.map(Buffer::from))))
}

pub(crate) fn spgeam_values<K: SparseTypes>(op: op::SpgeamValues<'_>) -> Result<()> {
    combine::<K>(Merge::Union, [op.sources[0].host()?, op.sources[1].host()?], op.terms, op.values.host()?)
}

/// The merged pattern, and each entry's position in `a` and in `b`.
fn merge<W: Word>(
    a: PatternRef<'_>,
    b: PatternRef<'_>,
    merge: Merge,
    capacity: Capacity,
) -> Result<(NewPattern, [Vec<W>; 2])> {
    let sides = [a.host::<W>()?, b.host::<W>()?];
    let (offsets, columns) = compress_rows(a.rows(), capacity, &|row| {
        let [in_a, in_b] = sides.map(|side| BTreeSet::from_iter(columns_of(&side, row).iter().copied()));
        match merge {
            Merge::Union => in_a.union(&in_b).copied().collect(),
            Merge::Intersection => in_a.intersection(&in_b).copied().collect(),
        }
    })?;
    let mut sources = [zeroed(columns.len())?, zeroed(columns.len())?];
    for (side, positions) in sides.iter().zip(&mut sources) {
        for row in 0..a.rows() {
            for entry in offsets[row].to_usize()..offsets[row + 1].to_usize() {
                let found = columns_of(side, row).binary_search(&columns[entry]);
                positions[entry] = found.map_or(W::MISSING, |at| W::from_usize(side.start(row) + at));
            }
        }
    }
    Ok((NewPattern::new(offsets, columns), sources))
}

fn combine<K: SparseTypes>(
    merge: Merge,
    [in_a, in_b]: [&[K::W]; 2],
    terms: SpgeamTerms<'_>,
    values: &mut [K::Y],
) -> Result<()> {
    for (entry, value) in values.iter_mut().enumerate() {
        let (mut left, mut right) = (None, None);
        if in_a[entry] != K::W::MISSING {
            let stored = value_at::<K::A, _>(terms.a, in_a[entry].to_usize())?;
            left = Some(scaled::<K::C, K::S>(terms.alpha.typed()?, stored));
        }
        if in_b[entry] != K::W::MISSING && terms.beta != Factor::Zero {
            let stored = value_at::<K::B, _>(terms.b, in_b[entry].to_usize())?;
            right = Some(scaled::<K::C, K::S>(terms.beta.typed()?, stored));
        }
        let combined = match (left, right, merge) {
            (Some(left), Some(right), Merge::Union) => K::S::add(left, right),
            (Some(left), Some(right), Merge::Intersection) => K::S::mul(left, right),
            _ => left.or(right).unwrap_or(K::S::ZERO),
        };
        *value = combined.convert();
    }
    Ok(())
}
