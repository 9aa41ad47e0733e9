//! Expressions and dense products against plain loops and the standard library.

mod common;

use common::{assert_refused, dense, sparse};
use sparsile::conformance::{dense_products, expressions};
use sparsile::expr::{self, Expr};
use sparsile::{Complex, Csr, Dense, ErrorKind, Exec, Result, Vector, f16};

fn on<T: sparsile::Element>(exec: &Exec, elements: &[T]) -> Vector<T> {
    Vector::from_slice(exec, elements).unwrap()
}

fn maps_by_hand(exec: &Exec) -> Result<()> {
    let (mut x, mut y) = (on(exec, &[1f64, -2.0, 3.0]), on(exec, &[4.0, 5.0, f64::NAN]));
    let (sum, either) = expr::map((&x, &y), |(x, y)| (2.0 * x + y.min(4.5), x.lt(0.0) | y.ne(y)))?;
    assert_eq!((&sum.to_vec()?[..2], either.to_vec()?), (&[6.0, 0.5][..], vec![false, true, true]));
    assert!(sum.get(2)?.is_nan());
    expr::update((&mut x, &mut y), (), |(x, y), ()| (y, x))?;
    assert_eq!((x.get(0)?, y.to_vec()?), (4.0, vec![1.0, -2.0, 3.0]));

    let z = on(exec, &[Complex::new(3e30f32, 4e30), Complex::new(0.0, 2.0)]);
    assert_eq!(expr::map(&z, |z| (z.norm() / 5e30 - 1.0).abs().lt(1e-6))?.to_vec()?, [true, false]);
    assert_eq!(expr::map(&z, |z| Complex::new(4.0, 2.0) / z)?.get(1)?, Complex::new(1.0, -2.0));
    assert_eq!(expr::sum(expr::range(exec, 4096), |_| Expr::from(f16::ONE))?, f16::from_f32(4096.0));
    let wild = on(exec, &[f64::NAN, -3e9, 2.9, f64::INFINITY]);
    assert_eq!(expr::map(&wild, |x| x.convert::<i32>())?.to_vec()?, [0, i32::MIN, 2, i32::MAX]);
    // SplitMix64's first output from the state 0.
    assert_eq!(expr::map(expr::range(exec, 1), |at| at.hash())?.to_vec()?, [0xe220_a839_7b1d_cdaf]);
    Ok(())
}

fn matrices_by_hand(exec: &Exec) -> Result<()> {
    let mut a = sparse(exec, &[[1.0, 0.0, 3.0], [0.0, 0.0, 0.0], [0.0, 7.0, 7.0]])?;
    let (greatest, places) = expr::row_max(&a, |a| a)?;
    assert_eq!((greatest.to_vec()?, places.to_vec()?), (vec![3.0, f64::NEG_INFINITY, 7.0], vec![1, usize::MAX, 2]));
    let sides = on(exec, &[1.0, 10.0, 100.0]);
    expr::update(&mut a, (expr::by_row(&sides), expr::by_column(&sides)), |a, (row, column)| a * row + column)?;
    assert_eq!(dense(&a)?, [[2.0, 0.0, 103.0], [0.0; 3], [0.0, 710.0, 800.0]]);
    assert_eq!(expr::row_sums((a.pattern(), expr::column()), |(_, column)| column)?.to_vec()?, [2, 0, 3]);

    let wide = Dense::from_columns(2, 3, vec![1, 4, 2, 5, 3, 6])?.to(exec)?;
    let (down, across) = (on(exec, &[10, 20]), on(exec, &[100, 200, 300]));
    let mapped = expr::map((&wide, expr::by_row(&down), expr::by_column(&across)), |(x, a, b)| x + a + b)?;
    assert_eq!(mapped.to_vec()?, [111, 212, 313, 124, 225, 326]);
    assert_eq!(expr::row_sums(&wide.t(), |x| x)?.to_vec()?, [5, 7, 9]);
    assert_eq!(expr::scan(&wide, |x| x)?.to_vec()?, [1, 3, 6, 10, 15, 21]);
    assert_eq!(expr::compact(&wide, |x| ((x % 2).eq(0), x))?.to_vec()?, [2, 4, 6]);
    Ok(())
}

fn dense_products_by_hand(exec: &Exec) -> Result<()> {
    let a = Dense::from_rows(2, 3, vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?.to(exec)?;
    assert_eq!(a.mul(&a.t())?.to_vec()?, [14.0, 32.0, 32.0, 77.0]);
    let mut y = on(exec, &[f64::NAN, 1.0, 1.0]);
    a.t().mul_add(2.0, &on(exec, &[1.0, -1.0]), 0.0, &mut y)?;
    assert_refused(a.mul_add(1.0, &y.clone(), 0.0, &mut y), ErrorKind::Shape, "the product is 2x1, not 3x1");
    assert_refused(a.mul(&a), ErrorKind::Shape, "2x3 by 2x3");
    Dense::zeros(exec, 3, 0)?.mul_add(1.0, &on(exec, &[]), 0.5, &mut y)?;
    assert_eq!(y.to_vec()?, [-3.0; 3]);
    let z = Dense::from_rows(2, 1, vec![Complex::new(1.0, 2.0), Complex::new(0.0, 3.0)])?.to(exec)?;
    assert_eq!(
        (z.h().mul(&z)?.get(0, 0)?, z.t().mul(&z)?.get(0, 0)?),
        (Complex::new(14.0, 0.0), Complex::new(-12.0, 4.0))
    );

    // Whole numbers add exactly in any order.
    let (len, mut random) = (270_000, fastrand::Rng::with_seed(4));
    let tall = Vec::from_iter((0..2 * len).map(|_| f64::from(random.i8(..))));
    let dot = |a: usize, b: usize| (0..len).map(|at| tall[2 * at + a] * tall[2 * at + b]).sum::<f64>();
    let ours = Dense::from_rows(len, 2, on(exec, &tall))?;
    assert_eq!(ours.t().mul(&ours)?.to_vec()?, [dot(0, 0), dot(0, 1), dot(1, 0), dot(1, 1)]);
    Ok(())
}

fn faults_are_errors(exec: &Exec) -> Result<()> {
    let (mut x, ids) = (on(exec, &[1, i32::MAX, i32::MIN]), on(exec, &[0, 3, -1]));
    assert_refused(expr::update(&mut x, (), |x, ()| x + 1), ErrorKind::Overflow, "overflows at element 1");
    assert_refused(expr::map(&x, |x| -x), ErrorKind::Overflow, "element 2");
    assert_refused(expr::map(&x, |x| x / -1), ErrorKind::Overflow, "element 2");
    assert_refused(expr::map((&x, &ids), |(x, id)| x / id), ErrorKind::Invalid, "by zero at element 0");
    assert_refused(expr::map(&x, |x| x.cast::<u32>()), ErrorKind::Overflow, "cast to, at element 2");
    assert_refused(expr::map((&ids, expr::table(&x)), |(id, x)| x.get(id)), ErrorKind::OutOfRange, "element 1");
    assert_refused(expr::scatter_max(&mut x, &ids, |id| (id, id + 9)), ErrorKind::OutOfRange, "element 1");
    assert_refused(
        expr::scatter_max(&mut x, expr::range(exec, 9), |at| (at, 9.into())),
        ErrorKind::OutOfRange,
        "element 3",
    );
    assert_refused(expr::sum(&x, |x| x.max(0)), ErrorKind::Overflow, "the sum overflows i32");
    assert_refused(expr::scan(&x, |x| x), ErrorKind::Overflow, "element 1");
    assert_eq!((x.to_vec()?, expr::sum(&x, |x| x)?), (vec![1, i32::MAX, i32::MIN], 0));
    let guarded = expr::map((&ids, expr::table(&x)), |(id, x)| id.eq(0).select(x.get(id) + 1, 0))?;
    assert_eq!(guarded.to_vec()?, [2, 0, 0]);

    let long = on(exec, &[i64::MAX, i64::MAX, -i64::MAX, -1]);
    assert_eq!(expr::sum(&long, |x| x)?, i64::MAX - 1);
    assert_refused(expr::sum(&long, |x| x.max(0)), ErrorKind::Overflow, "i64");
    assert_refused(expr::map((&x, &long), |(x, _)| x), ErrorKind::Shape, "3x1 and 4x1");
    assert_refused(expr::map(expr::index(), |at| at), ErrorKind::Invalid, "no input");
    let (upper, lower) = (sparse(exec, &[[1, 1], [0, 1]])?, sparse(exec, &[[1, 0], [1, 1]])?);
    assert_refused(expr::map((&upper, &lower), |(a, b)| a + b), ErrorKind::WrongPattern, "different patterns");
    if !exec.is_host() {
        assert_refused(expr::map((&x, &[1, 2, 3]), |(a, b)| a + b), ErrorKind::WrongDevice, "the host");
    }

    let mut escaped = None;
    expr::map(&x, |x| *escaped.insert(x))?;
    assert_refused(expr::map(&x, |x| x ^ escaped.unwrap()), ErrorKind::Invalid, "outside the closure");
    assert_refused(expr::map(&x, |x| (0..9000).fold(x, |sum, _| sum ^ x)), ErrorKind::Unsupported, "8192 operations");
    assert_refused(expr::map(&x, |x| (0..57).fold(x, |sum, bits| sum ^ bits)), ErrorKind::Unsupported, "56 scalars");
    // A closure may itself evaluate others.
    assert_eq!(expr::map(&ids, |id| id - expr::max(&ids, |id| id).unwrap().unwrap().0)?.to_vec()?, [-3, 0, -4]);
    Ok(())
}

fn integer_arithmetic_is_exact_or_refused(exec: &Exec) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut number = || (random.i64(..) >> random.u32(0..64)).saturating_add(random.i64(-1..2));
    let edges =
        [(i64::MIN, -1), (i64::MIN, 1), (1 << 32, 1 << 31), (-1 << 32, 1 << 31), (i64::MAX, i64::MAX), (0, i64::MIN)];
    let pairs = Vec::from_iter(edges.into_iter().chain((0..60).map(|_| (number(), number()))));
    type Operation = (fn(Expr<i64>, Expr<i64>) -> Expr<i64>, fn(i64, i64) -> Option<i64>);
    let operations: [Operation; 4] = [
        (|a, b| a + b, i64::checked_add),
        (|a, b| a - b, i64::checked_sub),
        (|a, b| a * b, i64::checked_mul),
        (|a, b| a % b, i64::checked_rem),
    ];
    for (ours, exact) in operations {
        for &(a, b) in &pairs {
            let found = expr::map(&on(exec, &[a]), |a| ours(a, b.into())).and_then(|result| result.get(0));
            assert_eq!(found.ok(), exact(a, b), "{a} and {b}");
        }
    }
    Ok(())
}

fn random_lists_agree_with_plain_loops(exec: &Exec) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(2);
    for len in [0, 1, 32, 33, 1025, 40_000] {
        let list = Vec::from_iter((0..len).map(|_| random.i64(-40..40) << random.u32(0..40)));
        let x = on(exec, &list);
        let running = Vec::from_iter(list.iter().scan(0, |sum, term| Some(std::mem::replace(sum, *sum + term) + term)));
        assert_eq!(expr::scan(&x, |x| x)?.to_vec()?, running);
        assert_eq!(expr::sum(&x, |x| x)?, list.iter().sum());
        assert_eq!(expr::min(&x, |x| x)?, list.iter().copied().zip(0..).min());
        assert_eq!(expr::position(&x, |x| x.eq(0))?, list.iter().position(|&x| x == 0));
        assert_eq!(expr::count(&x, |x| x.gt(0))?, list.iter().filter(|&&x| x > 0).count());
        let mut order = Vec::from_iter(0..len);
        order.sort_by_key(|&at| list[at]);
        assert_eq!(expr::sort_by_key((&x, expr::index()), |pair| pair)?.1.to_vec()?, order);
        assert_eq!(expr::sort_by_key((&x, expr::index()), |(x, at)| (x.convert::<f32>(), at))?.1.to_vec()?, order);

        let mut offsets =
            Vec::from_iter((0..40).map(|_| random.i64(0..=len as i64) >> random.u32(0..12)).chain([0, len as i64]));
        offsets.sort();
        let a = Csr::new(41, len, offsets.clone(), Vec::from_iter(0..len as i64), list.clone())?.to(exec)?;
        let rows = || offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize);
        assert_eq!(
            expr::row_sums(&a, |a| a)?.to_vec()?,
            Vec::from_iter(rows().map(|row| list[row].iter().sum::<i64>()))
        );
        let firsts = Vec::from_iter(rows().map(|row| row.min_by_key(|&at| list[at]).unwrap_or(usize::MAX)));
        assert_eq!(expr::row_min(&a, |a| a)?.1.to_vec()?, firsts);
        let real = expr::map(&a, |a| a.convert::<f64>() / 3.0)?;
        assert_eq!(expr::row_sums(&real, |a| a)?.to_vec()?, real.row_sums(1.0)?.to_vec()?);
    }
    let keys = expr::sort_by_key(&on::<f64>(exec, &[f64::NAN, 0.0, f64::INFINITY, -0.0, -1.0]), |x| (x, 1.0 / x))?
        .1
        .to_vec()?;
    assert!(keys[..4] == [-1.0, f64::INFINITY, f64::NEG_INFINITY, 0.0] && keys[4].is_nan(), "{keys:?}");
    Ok(())
}

/// The standard library is within 1 ulp in `exp` and `ln`, so being within 1 of it proves 2. Its `tanh` is looser.
fn functions_are_accurate(exec: &Exec) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(3);
    let mut x = vec![
        0.0,
        -0.0,
        1.0,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
        5e-324,
        709.78,
        709.79,
        -745.1,
        1e-45,
        88.7,
        -103.9,
    ];
    x.extend((0..4000).map(|_| f64::from_bits(random.u64(..))));
    x.extend(
        [1e-9, 0.7, 3.0, 110.0, 750.0]
            .iter()
            .flat_map(|size| Vec::from_iter((0..4000).map(|_| (2.0 * random.f64() - 1.0) * size))),
    );
    let singles = Vec::from_iter(x.iter().map(|&x| x as f32));
    let (a, b, c, d) = expr::map(&on(exec, &x), |x| (x.exp(), x.ln(), x.tanh(), x.sqrt()))?;
    let (e, f, g, h) = expr::map(&on(exec, &singles), |x| (x.exp(), x.ln(), x.tanh(), x.sqrt()))?;
    let exact: [fn(f64) -> f64; 4] = [f64::exp, f64::ln, f64::tanh, f64::sqrt];
    for (number, (doubles, narrow)) in [(a, e), (b, f), (c, g), (d, h)].into_iter().enumerate() {
        for (&x, found) in x.iter().zip(doubles.to_vec()?) {
            let (expected, allowed) = (exact[number](x), if number == 2 { 3 } else { 1 });
            let is_near = found.to_bits().abs_diff(expected.to_bits()) <= allowed;
            assert!(
                is_near || (found.is_nan() && expected.is_nan()),
                "function {number} of {x:e}: {found:e}, not {expected:e}"
            );
        }
        for (&x, found) in singles.iter().zip(narrow.to_vec()?) {
            let expected = exact[number](x.into());
            let ulp = f64::from((expected.abs() as f32).next_up() - expected.abs() as f32);
            let is_near =
                found.to_bits() == (expected as f32).to_bits() || (f64::from(found) - expected).abs() < 2.0 * ulp;
            assert!(
                is_near || (found.is_nan() && expected.is_nan()),
                "function {number} of {x:e}: {found:e}, not {expected:e}"
            );
        }
    }
    Ok(())
}

/// Rows of one length are summed side by side, and an extreme is sought in batches.
fn even_rows_and_late_extremes_agree_with_plain_loops(exec: &Exec) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(5);
    for (rows, cols) in [(9, 1), (300, 7), (131, 32), (17, 96)] {
        let mut terms = Vec::from_iter((0..rows * cols).map(|_| random.f32() - 0.5));
        let in_turn = |terms: &[f32]| terms.iter().fold(0.0, |sum, term| sum + term);
        let expected = terms.chunks(cols).map(|row| in_turn(&Vec::from_iter(row.chunks(32).map(in_turn))));
        let sums = expr::row_sums(&Dense::from_rows(rows, cols, on(exec, &terms))?, |term| term)?;
        assert_eq!(sums.to_vec()?, Vec::from_iter(expected), "{rows} rows of {cols}");
        for first in [terms.len() - 1, terms.len() / 2, 2] {
            terms[first] = 1.0;
            assert_eq!(expr::max(&on(exec, &terms), |term| term)?, Some((1.0, first)));
        }
    }
    Ok(())
}

common::on_every_executor!(
    even_rows_and_late_extremes_agree_with_plain_loops,
    maps_by_hand,
    dense_products_by_hand,
    matrices_by_hand,
    faults_are_errors,
    integer_arithmetic_is_exact_or_refused,
    random_lists_agree_with_plain_loops,
    functions_are_accurate
);
common::beside_the_reference!(expressions, dense_products);
