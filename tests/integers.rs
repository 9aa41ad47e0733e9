//! Integer results are exact, or an overflow error that leaves the output alone.

mod common;

use common::{assert_refused, dense, sparse};
use sparsile::ErrorKind::Overflow;
use sparsile::graph::Graph;
use sparsile::semiring::{MaxTimes, MinPlus, OrAnd};
use sparsile::vector::IndexMap;
use sparsile::{
    AssemblyPlan, Csr, Dense, Exec, MulOptions, Result, SpgeamPlan, SpgemmOptions, SpgemmPlan, Value, Vector,
};

const BIG: i32 = 2_000_000_000;

fn repeats_sum_exactly(exec: &Exec) -> Result<()> {
    let zeros = Vector::<i32>::zeros(exec, 3)?;
    let plan = AssemblyPlan::new(1, 1, zeros.clone(), zeros.clone())?;
    let mut a = plan.assemble(&Vector::from_slice(exec, &[BIG, BIG, -BIG])?)?;
    assert_refused(plan.assemble_into(&Vector::from_slice(exec, &[BIG, BIG, 0])?, &mut a), Overflow, "overflows i32");
    assert_eq!(a.values().to_vec()?, [BIG]);
    for (terms, sum) in [
        ([i64::MAX, i64::MAX, i64::MIN], Some(i64::MAX - 1)),
        ([i64::MIN, -1, 1], Some(i64::MIN)),
        ([i64::MAX, 1, 0], None),
    ] {
        let found = plan.assemble(&Vector::from_slice(exec, &terms)?).and_then(|a| a.values().get(0));
        assert_eq!(found.map_err(|cause| cause.kind()), sum.ok_or(Overflow));
        let (mut whole, listed) = (Vector::from_slice(exec, &terms[..1])?, Vector::from_slice(exec, &terms[1..])?);
        let found = IndexMap::new(1, Vector::<i32>::zeros(exec, 2)?)?.scatter_add(&listed, &mut whole);
        assert_eq!(found.and_then(|()| whole.get(0)).map_err(|cause| cause.kind()), sum.ok_or(Overflow));
    }
    let graph = Graph::new(1, vec![0, 0], vec![0, 0])?.with_weights(vec![2e9, 2e9])?.to(exec)?;
    assert_refused(graph.to_csr::<i32>(), Overflow, "overflows i32");
    assert_eq!(graph.to_csr::<i64>()?.values().to_vec()?, [4_000_000_000]);

    let (map, mut whole) = (IndexMap::new(2, zeros)?, Vector::from_slice(exec, &[BIG, 7])?);
    map.scatter_add(&Vector::from_slice(exec, &[BIG, -BIG, 1])?, &mut whole)?;
    assert_refused(map.scatter_add(&Vector::from_slice(exec, &[BIG, 0, 0])?, &mut whole), Overflow, "overflows i32");
    assert_eq!(whole.to_vec()?, [BIG + 1, 7]);
    Ok(())
}

/// Against `i128`, with factors of every size. Only a sum of magnitudes past `i64` excuses an error.
fn products_are_exact_or_refused(exec: &Exec) -> Result<()> {
    let (mut random, mut outcomes) = (fastrand::Rng::with_seed(1), [0; 2]);
    for _ in 0..100 {
        let bits = random.u32(20..40);
        let [row, x] =
            [bits, random.u32(60..66) - bits].map(|bits| [(); 3].map(|()| (random.i64(..) >> (63 - bits)) | 1));
        let terms = [0, 1, 2].map(|at| i128::from(row[at]) * i128::from(x[at]));
        let (exact, is_safe) =
            (terms.iter().sum::<i128>(), terms.iter().map(|term| term.abs()).sum::<i128>() < 1 << 63);
        let (a, column) = (sparse(exec, &[row])?, Dense::from_rows(3, 1, x)?.to(exec)?);
        let (x, b) = (column.elements(), Csr::from_dense(&column)?);
        for found in [
            a.mul(x).and_then(|y| y.get(0)),
            a.pack()?.mul(x).and_then(|y| y.get(0)),
            a.multiply(&b).and_then(|c| c.values().get(0)),
            Csr::<i64>::identity(exec, 1)?.pattern().sddmm(&a.to_dense()?, &column).and_then(|c| c.values().get(0)),
        ] {
            outcomes[usize::from(found.is_ok())] += 1;
            assert!(
                found
                    .as_ref()
                    .map_or_else(|cause| cause.kind() == Overflow && !is_safe, |&found| exact == found.into()),
                "{terms:?}: {found:?}"
            );
        }
    }
    assert!(outcomes.iter().all(|&count| count > 50), "{outcomes:?}");
    Ok(())
}

fn an_overflow_leaves_the_output_alone(exec: &Exec) -> Result<()> {
    let (a, on) = (sparse(exec, &[[1, 0, 0], [BIG, BIG, -BIG]])?, |values: &[i32]| Vector::from_slice(exec, values));
    let (ones, mut y) = (on(&[1, 1, 1])?, on(&[5, 6])?);
    assert_eq!((a.mul(&ones)?.to_vec()?, a.row_sums(1)?.to_vec()?), (vec![1, BIG], vec![1, BIG]));
    assert_refused(a.mul_add(2, &ones, 0, &mut y), Overflow, "element 1");
    assert_refused(a.mul_add(1, &ones, 100_000_000, &mut y), Overflow, "overflows i32");
    assert_refused(a.cast::<i64>()?.mul_into(&on(&[1, 1, 0])?, &mut y), Overflow, "overflows i32");
    assert_refused(a.mul(&Dense::from_rows(3, 2, [1, 1, 1, 1, 1, 0])?.to(exec)?), Overflow, "element 3");
    assert_refused(a.to_block_csr(1)?.mul(&on(&[2, 0, 0])?), Overflow, "overflows i32");
    a.mul_with(&on(&[2, 0, 0])?, &mut y, &MulOptions::new().mask(&Vector::from_slice(exec, &[true, false])?))?;
    assert_eq!(y.to_vec()?, [2, 6]);

    let (mut packed, mut wide) = (sparse(exec, &[[1i64]])?.pack()?, Vector::filled(exec, 1, i64::MAX)?);
    assert_refused(packed.mul_add(1, &on(&[4])?, 1, &mut wide), Overflow, "overflows i64");
    packed.update(&sparse(exec, &[[1i64 << 62]])?)?;
    assert_refused(packed.mul_into(&on(&[4])?, &mut wide), Overflow, "overflows i64");

    let mut grown = sparse(exec, &[[1i64]])?;
    grown.mul_into(&on(&[4])?, &mut wide)?;
    grown.scale(1 << 62)?;
    assert_refused(grown.mul_into(&on(&[4])?, &mut wide), Overflow, "overflows i64");

    let (square, mut c) = (sparse(exec, &[[BIG]])?, sparse(exec, &[[7]])?);
    assert_refused(square.add(&square), Overflow, "overflows i32");
    assert_refused(square.multiply_entries(&square), Overflow, "overflows i32");
    assert_refused(square.plus_identity(BIG, 1), Overflow, "overflows i32");
    assert_refused(SpgeamPlan::new(&c, &c)?.add_into(&square, &square, &mut c), Overflow, "overflows i32");
    assert_refused(SpgemmPlan::new(&c, &c)?.multiply_into(&square, &square, &mut c), Overflow, "overflows i32");
    assert_refused(c.sddmm(1, &on(&[BIG])?, &on(&[2])?, 0), Overflow, "i32");
    assert_refused(c.add_dense(1, &on(&[i32::MAX])?, 1), Overflow, "i32");
    assert_refused(c.scale(BIG), Overflow, "");
    assert_refused(c.scale_rows(&on(&[BIG])?), Overflow, "");
    assert_refused(c.add_identity(i32::MAX, 1), Overflow, "");
    c.add_dense(2, &on(&[BIG])?, -300_000_000)?;
    assert_eq!((dense(&c)?, dense(&square.add(square.pattern())?)?), (vec![vec![1_900_000_000]], vec![vec![BIG + 1]]));
    Ok(())
}

fn infinity_stays_infinity(exec: &Exec) -> Result<()> {
    const INF: i32 = i32::MAX;
    let (a, on) =
        (sparse(exec, &[[0, 0], [5i64, 0], [BIG.into(), 3]])?, |values: &[i32]| Vector::from_slice(exec, values));
    let (shortest, mut y) = (MulOptions::new().semiring(MinPlus), on(&[0; 3])?);
    a.mul_with(&on(&[INF, 1])?, &mut y, &shortest)?;
    assert_eq!(y.to_vec()?, [INF, INF, 4]);
    // A term that is too large is harmless beside a smaller one.
    a.mul_with(&on(&[BIG, 1])?, &mut y, &shortest.beta(0))?;
    assert_eq!(y.to_vec()?, [INF, BIG + 5, 4]);
    assert_refused(a.mul_with(&on(&[BIG, INF])?, &mut y, &shortest), Overflow, "element 2");
    assert_refused(a.mul_with(&on(&[INF - 5, 0])?, &mut y, &shortest), Overflow, "element 1");

    let (narrow, mut wide) = (sparse(exec, &[[INF, 0], [0, -2]])?, Vector::<i64>::zeros(exec, 2)?);
    narrow.mul_with(&on(&[-1, 1])?, &mut wide, &shortest)?;
    assert_eq!(wide.to_vec()?, [i64::MAX, -1]);
    assert_refused(narrow.mul_with(&Vector::filled(exec, 2, i64::MIN + 1)?, &mut wide, &shortest), Overflow, "i64");
    let greatest = MulOptions::new().semiring(MaxTimes);
    a.mul_with(&on(&[i32::MIN, 2])?, &mut y, &greatest)?;
    assert_eq!(y.to_vec()?, [i32::MIN, i32::MIN, 6]);
    assert_refused(a.mul_with(&on(&[2, 2])?, &mut y, &greatest), Overflow, "element 2");
    a.mul_with(&on(&[0, 2])?, &mut y, &MulOptions::new().semiring(OrAnd))?;
    assert_eq!(y.to_vec()?, [0, 0, 1]);

    let (steps, far) = (SpgemmOptions::new().semiring(MinPlus), sparse(exec, &[[BIG]])?);
    assert_eq!(narrow.multiply_with(&narrow, &steps)?.values().to_vec()?, [INF, -4]);
    assert_refused(far.multiply_with(&far, &steps), Overflow, "overflows i32");
    Ok(())
}

fn casts_and_comparisons_keep_their_sense(exec: &Exec) -> Result<()> {
    let on = |values: &[i32]| Vector::from_slice(exec, values);
    assert_eq!(on(&[-1, 5, 5])?.exceeds(&on(&[5, -1, 5])?)?.to_vec()?, [false, true, false]);
    assert_eq!(on(&[-1, 5])?.saturating_sub(&on(&[5, -1])?)?.to_vec()?, [0, 6]);
    assert_refused(on(&[i32::MAX])?.saturating_sub(&on(&[-1])?), Overflow, "");
    let ends = Vector::from_slice(exec, &[f64::INFINITY, f64::NEG_INFINITY])?;
    assert_eq!(ends.cast::<sparsile::f16>()?.cast::<f64>()?.to_vec()?, ends.to_vec()?);
    assert_refused(ends.cast::<i32>(), Overflow, "does not fit i32");
    assert_refused(Vector::filled(exec, 1, i64::MAX)?.cast::<i32>(), Overflow, "does not fit i32");
    assert_eq!([f64::INFINITY, -1e30].map(f64::convert::<i32>), [i32::MAX, i32::MIN]);
    Ok(())
}

common::on_every_executor!(
    repeats_sum_exactly,
    products_are_exact_or_refused,
    an_overflow_leaves_the_output_alone,
    infinity_stays_infinity,
    casts_and_comparisons_keep_their_sense,
);
