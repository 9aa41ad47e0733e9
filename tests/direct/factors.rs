use crate::common::{assert_refused, on_every_executor, sparse};
use crate::{C, backward_error, bits, from_entries, grid, known, poisson, size, systems};
use sparsile::executor::Rayon;
use sparsile::order::Ordering;
use sparsile::solve::{Cholesky, DirectOptions, LinearOperator, Lu};
use sparsile::{Csr, Dense, ErrorKind, Exec, Float, Number, Result, Vector, io};

fn draw<T: Float>(random: &mut fastrand::Rng) -> T {
    T::from_number(Number::Complex(2.0 * random.f64() - 1.0, 2.0 * random.f64() - 1.0))
}

/// Matrices that between them take every path: rows and fronts, singletons, exchanged and delayed pivots.
fn awkward<T: Float>(side: usize, seed: u64) -> Result<Vec<Csr<T>>> {
    let (mut random, len) = (fastrand::Rng::with_seed(seed), side * side * side);
    let weak = grid(&[side; 3], T::ZERO, |_, _| draw(&mut random))?;
    let entries = Vec::from_iter(
        weak.entries()?.map(|(row, col, value)| (row, col, if row == col { value + draw(&mut random) } else { value })),
    );
    let strong = entries.iter().map(|&(row, col, value)| {
        (row, col, if row == col { value + T::from_number(Number::Real(7.0)) } else { value })
    });
    let constraints =
        Vec::from_iter((0..len / 3).flat_map(|at| [3 * at, 3 * at + 1].map(|col| (len + at, col, T::ONE))));
    let mirrored = constraints.iter().map(|&(row, col, value)| (col, row, value));
    let saddle = from_entries(len + len / 3, strong.clone().chain(constraints.iter().copied()).chain(mirrored))?;
    // Fixed rows, and an unsymmetric pattern under shuffled rows.
    let fixed = from_entries(len, strong.filter(|&(row, col, _)| row == col || (row % 9 != 0 && col % 31 != 1)))?;
    let mut scattered = |per_row: usize| {
        let ends = Vec::from_iter(
            (0..per_row * len).map(|at| (at % len, if at < len { len - 1 - at } else { random.usize(..len) })),
        );
        from_entries(
            len,
            ends.into_iter().map(|(row, col)| {
                (row, col, draw::<T>(&mut random) + if row + col == len - 1 { T::ONE + T::ONE } else { T::ZERO })
            }),
        )
    };
    let (circuit, tangle) = (scattered(2)?, scattered(6)?);
    let full =
        from_entries(9 * side, (0..81 * side * side).map(|at| (at / (9 * side), at % (9 * side), draw(&mut random))))?;
    Ok(vec![from_entries(len, entries)?, saddle, fixed, circuit, tangle, full])
}

fn definite<T: Float>(sides: &[usize]) -> Result<Csr<T>> {
    let entry = |axis: usize, is_forward| {
        T::from_number(Number::Complex(-0.7, if is_forward { 0.3 } else { -0.3 } * axis as f64))
    };
    grid(sides, T::from_number(Number::Real(6.0)), entry)
}

/// Unrefined solves with the matrix and its adjoint, for three columns.
fn substitutions<T: Float>(a: &Csr<T>, factors: &dyn LinearOperator<T>) -> Result<Vec<(u64, u64)>> {
    let (len, mut all) = (a.rows(), Vec::new());
    let b = Dense::from_rows(len, 3, known::<T>(3 * len))?.to(factors.exec())?;
    let mut x = Dense::zeros(factors.exec(), len, 3)?;
    for matrix in [a.clone(), a.h().to_csr()?] {
        match all.is_empty() {
            true => factors.apply_dense(b.view(), x.view_mut()?)?,
            false => factors.apply_adjoint(b.view(), x.view_mut()?)?,
        }
        let error = backward_error(&matrix, &x.view().column(1)?.to_vec()?, &b.view().column(1)?.to_vec()?)?;
        assert!(error < if size_of::<T::Real>() == 4 { 1e-2 } else { 1e-10 }, "{error} for {a:?}");
        all.extend(bits(&x.to_vec()?));
    }
    Ok(all)
}

fn all_bits<T: Float>(exec: &Exec, side: usize) -> Result<Vec<(u64, u64)>> {
    let a = definite::<T>(&[side + 4; 3])?;
    let mut all = substitutions(&a, &Cholesky::new(&a.to(exec)?)?)?;
    for a in awkward::<T>(side, 7)? {
        all.extend(substitutions(&a, &Lu::new(&a.to(exec)?)?)?);
    }
    Ok(all)
}

fn factors_have_the_same_bits(exec: &Exec) -> Result<()> {
    assert!(all_bits::<f64>(exec, 7)? == all_bits::<f64>(&Exec::reference(), 7)?);
    assert!(all_bits::<C>(exec, 6)? == all_bits::<C>(&Exec::reference(), 6)?);
    Ok(())
}

#[test]
fn threads_and_instructions_change_no_bit() -> Result<()> {
    let expected = (all_bits::<f64>(&Exec::reference(), 12)?, all_bits::<f32>(&Exec::reference(), 6)?);
    for (threads, instructions) in [(2, "portable"), (5, "avx2"), (3, "avx512")] {
        let Ok(threads) = Rayon::with_threads(threads)?.with_instructions(instructions) else { continue };
        let exec = Exec::from(threads);
        assert!((all_bits::<f64>(&exec, 12)?, all_bits::<f32>(&exec, 6)?) == expected, "{instructions}");
    }
    Ok(())
}

fn small_cases(exec: &Exec) -> Result<()> {
    let solve = |lu: &Lu<f64>, b: [f64; 2]| lu.solve(&Vector::from(b).to(exec)?)?.to_vec();
    let singular =
        |rows: &[[f64; 3]], words| assert_refused(Lu::new(&sparse(exec, rows).unwrap()), ErrorKind::Singular, words);
    singular(&[[1.0, 0.0, 1.0], [0.0; 3], [1.0, 0.0, 1.0]], "singular: row 1");
    singular(&[[1.0, 0.0, 1.0], [2.0, 0.0, 1.0], [1.0, 0.0, 3.0]], "singular: column 1");
    singular(&[[1.0, 1.0, 1.0], [0.0, 0.0, 1.0], [0.0, 0.0, 3.0]], "pivot in column");
    singular(&[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]], "pivot of column");
    assert_refused(Lu::new(&sparse(exec, &[[0.0, 1.0], [0.0, 1.0]])?), ErrorKind::Singular, "singular: column 0");
    assert_refused(Cholesky::new(&sparse(exec, &[[1.0, 2.0], [2.0, 1.0]])?), ErrorKind::Singular, "pivot of row");
    assert_refused(Cholesky::new(&sparse(exec, &[[2.0, 1.0], [0.0, 2.0]])?), ErrorKind::Invalid, "not symmetric");
    assert_refused(Cholesky::new(&sparse(exec, &[[2.0, 0.0], [1.0, 2.0]])?), ErrorKind::Invalid, "not symmetric");
    assert_refused(Lu::new(&sparse(exec, &[[2.0, 0.0], [f64::NAN, 2.0]])?), ErrorKind::Invalid, "row 1 and column 0");
    assert_refused(Lu::new(&sparse(exec, &[[2.0, 1.0]])?), ErrorKind::Shape, "not square");
    assert!(Lu::new(&Csr::<f64>::empty(exec, 0, 0)?)?.solve(&Vector::<f64>::zeros(exec, 0)?)?.is_empty());

    let mut lu = Lu::new(&sparse(exec, &[[1.0, 1.0], [1.0, 2.0]])?)?;
    lu.refactor(&sparse(exec, &[[1e-20, 1.0], [1.0, 2.0]])?)?;
    assert_eq!((solve(&lu, [1.0, 3.0])?, solve(&lu, [0.0; 2])?), (vec![1.0; 2], vec![0.0; 2]));
    assert_refused(lu.refactor(&sparse(exec, &[[1.0, 2.0], [2.0, 4.0]])?), ErrorKind::Singular, "singular");
    assert_refused(lu.refactor(&sparse(exec, &[[1.0, 0.0], [2.0, 4.0]])?), ErrorKind::WrongPattern, "pattern");
    assert_eq!(solve(&lu, [1.0, 3.0])?, [1.0; 2]);
    assert_refused(solve(&lu, [f64::NAN, 3.0]), ErrorKind::Invalid, "NaN");
    assert_refused(lu.solve(&Vector::<f64>::zeros(exec, 3)?), ErrorKind::Shape, "2x2");

    let i = C::i();
    let a = sparse(exec, &[[C::from(2.0), i], [-i, C::from(2.0)]])?;
    let (b, cholesky) = (Vector::from([C::from(1.0), C::from(0.0)]).to(exec)?, Cholesky::new(&a)?);
    assert_eq!(cholesky.solve(&b)?.to_vec()?, [C::from(2.0 / 3.0), i / 3.0]);
    assert_eq!(cholesky.solve_transposed(&b)?.to_vec()?, [C::from(2.0 / 3.0), -i / 3.0]);
    Ok(())
}

on_every_executor!(factors_have_the_same_bits, small_cases);

#[test]
fn solves_are_refined_to_the_last_digits() -> Result<()> {
    for a in (0..6).map(|seed| awkward::<C>(2 + seed as usize, seed)).collect::<Result<Vec<_>>>()?.concat() {
        let (lu, b) = (Lu::new(&a)?, known::<C>(a.rows()));
        let solved = [(a.view(), lu.solve(&b)?), (a.t(), lu.solve_transposed(&b)?), (a.h(), lu.solve_adjoint(&b)?)];
        for (view, x) in solved {
            assert!(backward_error(&view.to_csr()?, &x, &b)? < 2e-15, "{a:?}");
        }
    }
    // A chain's condition number is the square of its length, and its `b` is exact.
    let (chain, x) = (poisson(&[100_000])?, known::<f64>(100_000));
    let b = chain.mul(&x)?;
    for found in [Cholesky::new(&chain)?.solve(&b)?, Lu::new(&chain)?.solve(&b)?] {
        assert!(found.iter().zip(&x).all(|(found, x)| (found - x).abs() < 1e-14));
    }
    Ok(())
}

#[test]
fn columns_are_solved_as_if_alone() -> Result<()> {
    let a = &awkward::<f64>(6, 1)?[1];
    let (lu, b) = (Lu::new(a)?, Dense::from_rows(a.rows(), 19, known::<f64>(19 * a.rows()))?);
    let x = lu.solve(&b)?;
    for col in 0..19 {
        assert_eq!(x.view().column(col)?.to_vec()?, lu.solve(&b.view().column(col)?)?.to_vec()?);
    }
    Ok(())
}

#[test]
fn scales_do_not_matter() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(5);
    for mut a in awkward::<f64>(7, 2)? {
        let (b, lu) = (known::<f64>(a.rows()), Lu::new(&a)?);
        let [rows, cols] = [(); 2].map(|()| Vec::from_iter((0..a.rows()).map(|_| 2f64.powi(random.i32(-200..200)))));
        let (expected, mut stale) = (lu.solve(&b)?, lu);
        a.scale_rows(&rows)?;
        a.scale_columns(&cols)?;
        stale.refactor(&a)?;
        for lu in [Lu::new(&a)?, stale] {
            let x = lu.solve(&Vec::from_iter(b.iter().zip(&rows).map(|(b, scale)| b * scale)))?;
            assert!((0..x.len()).all(|at| (x[at] * cols[at] / expected[at] - 1.0).abs() < 1e-9), "{a:?}");
        }
    }
    Ok(())
}

#[test]
fn new_values_reuse_an_analysis() -> Result<()> {
    for (old, new) in awkward::<f64>(8, 3)?.iter().zip(awkward::<f64>(8, 3)?) {
        let mut random = fastrand::Rng::with_seed(4);
        let values = Vec::from_iter(new.values().as_slice()?.iter().map(|value| value * (0.5 + random.f64())));
        let (new, mut lu) = (Csr::from_pattern(new.pattern(), values)?, Lu::new(old)?);
        let before = substitutions(old, &lu)?;
        lu.refactor(old)?;
        assert!(substitutions(old, &lu)? == before);
        lu.refactor(&new)?;
        substitutions(&new, &lu)?;
        substitutions(&new, &Lu::with_symbolic(&new, &Lu::analyse(old, &DirectOptions::new())?)?)?;
    }
    let (a, indefinite) = (poisson(&[9, 9])?, grid(&[9, 9], 2.0, |_, _| -1.0)?);
    let mut cholesky = Cholesky::new(&a)?;
    assert_refused(cholesky.refactor(&indefinite), ErrorKind::Singular, "not positive");
    substitutions(&a, &cholesky)?;
    assert_refused(Lu::with_symbolic(&a, &cholesky.symbolic()), ErrorKind::Invalid, "Lu");
    assert_refused(Cholesky::with_symbolic(&poisson(&[81])?, &cholesky.symbolic()), ErrorKind::WrongPattern, "pattern");
    Ok(())
}

#[test]
fn every_ordering_solves() -> Result<()> {
    use Ordering::*;
    for (a, ordering) in
        awkward::<f64>(8, 9)?.iter().flat_map(|a| [Amd, ColumnAmd, NestedDissection, Natural].map(|by| (a, by)))
    {
        let lu = Lu::with_options(a, &DirectOptions::new().ordering(ordering))?;
        assert_eq!(lu.symbolic().ordering(), ordering);
        substitutions(a, &lu)?;
    }
    Ok(())
}

#[test]
fn growth_dense_rows_and_triangles_do_no_harm() -> Result<()> {
    // Partial pivoting in this order doubles the last column at each step.
    let lower = (0..60).flat_map(|row| (0..=row).map(move |col| (row, col, if row == col { 1.0 } else { -1.0 })));
    let wilkinson = from_entries(60, lower.chain((0..59).map(|row| (row, 59, 1.0))))?;
    let len = 20_000;
    let arrow = from_entries(len, (1..len).flat_map(|at| [(at, at, 2.0), (0, at, 1.0), (at, 0, 3.0)]))?;
    let mut random = fastrand::Rng::with_seed(1);
    let triangle =
        from_entries(len, (0..len).flat_map(|at| [(at, at, 4.0), (at, random.usize(..=at), 1.0), (at, at / 2, 1.0)]))?;
    for a in [wilkinson, arrow, triangle] {
        let (lu, x) = (Lu::new(&a)?, known::<f64>(a.rows()));
        assert!(lu.solve(&a.mul(&x)?)?.iter().zip(&x).all(|(found, x)| (found - x).abs() < 1e-13), "{a:?}");
        assert!(lu.nnz() <= 2 * a.nnz(), "{lu:?}");
    }
    Ok(())
}

#[test]
fn a_singular_matrix_never_gets_a_false_solution() -> Result<()> {
    for sides in [&[50][..], &[13, 17], &[40, 40], &[7, 8, 9]] {
        let grid = grid(sides, 0.0, |axis, _| -1.0 - axis as f64)?;
        let sums = grid.mul(&vec![-1.0; grid.rows()])?;
        let a =
            from_entries(grid.rows(), grid.entries()?.chain(sums.iter().enumerate().map(|(at, &sum)| (at, at, sum))))?;
        let ones = vec![1.0; a.rows()];
        assert_refused(Lu::new(&a).and_then(|lu| lu.solve(&ones)), ErrorKind::Singular, "singular");
        assert_refused(Cholesky::new(&a).and_then(|cholesky| cholesky.solve(&ones)), ErrorKind::Singular, "singular");
    }
    Ok(())
}

#[test]
fn memory_is_predicted_and_refused() -> Result<()> {
    let (a, options) = (poisson(&[12; 3])?, DirectOptions::new());
    let symbolic = Cholesky::analyse(&a, &options)?;
    let (bytes, entries) = (symbolic.bytes(), Cholesky::with_symbolic(&a, &symbolic)?.nnz() as u64);
    assert!(
        (symbolic.nnz()..symbolic.nnz() * 5 / 4).contains(&entries) && (8 * entries..24 * entries).contains(&bytes)
    );
    Cholesky::with_options(&a, &options.max_bytes(bytes))?;
    assert_refused(Cholesky::with_options(&a, &options.max_bytes(bytes - 1)), ErrorKind::OutOfMemory, "MiB");
    assert_refused(Lu::with_options(&a, &options.max_bytes(bytes)), ErrorKind::OutOfMemory, "MiB");
    assert_refused(Lu::with_options(&a, &options.pivot_threshold(f64::NAN)), ErrorKind::Invalid, "threshold");
    if cfg!(target_os = "linux") {
        // In its own order this fills in 8 TB.
        let len = 1_000_000;
        let arrow = from_entries(len, (0..len).flat_map(|at| [(at, at, 2.0), (0, at, 1e-4), (at, 0, 1e-4)]))?;
        assert_refused(
            Cholesky::with_options(&arrow, &options.ordering(Ordering::Natural)),
            ErrorKind::OutOfMemory,
            "MiB",
        );
    }
    Ok(())
}

#[test]
fn the_condition_estimate_is_near() -> Result<()> {
    // The inverse's middle column sums to (n + 1)^2 / 8.
    assert!((Cholesky::new(&poisson(&[99])?)?.condition_estimate()? / 5000.0 - 1.0).abs() < 1e-9);
    for a in awkward::<C>(4, 6)? {
        let (lu, len) = (Lu::new(&a)?, a.rows());
        let norm = |elements: Vec<C>| {
            (0..len).map(|col| (0..len).map(|row| size(elements[row * len + col])).sum()).fold(0.0, f64::max)
        };
        let identity = Vec::from_iter((0..len * len).map(|at| C::from(f64::from(at.is_multiple_of(len + 1)))));
        let exact = norm(lu.solve(&Dense::from_rows(len, len, identity)?)?.to_vec()?)
            * norm(crate::common::dense(&a)?.concat());
        assert!((exact / 3.0..exact * 1.000_001).contains(&lu.condition_estimate()?), "{a:?}");
    }
    Ok(())
}

#[test]
fn real_systems_fill_in_less_than_with_superlu() -> Result<()> {
    fn fill<T: Float>(path: &str, is_definite: bool) -> Result<u64> {
        let a: Csr<T> = io::read(path)?;
        if is_definite {
            return Ok(2 * Cholesky::analyse(&a, &DirectOptions::new())?.nnz());
        }
        let (lu, b) = (Lu::new(&a)?, a.mul(&known::<T>(a.rows()))?);
        assert!(backward_error(&a, &lu.solve(&b)?, &b)? < 1e-15, "{path}");
        Ok((lu.nnz() + a.rows()) as u64)
    }
    for system in systems().iter().filter(|system| system[4] != "rectangular" && system[5] == "no") {
        let fill = if system[4] == "complex" { fill::<C> } else { fill::<f64> }(&system[0], system[4] == "spd")?;
        assert!(fill as f64 <= 1.2 * system[6].parse::<f64>().unwrap(), "{fill} for {system:?}");
    }
    Ok(())
}
