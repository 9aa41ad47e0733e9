//! Rayon's kernels against the Reference, on inputs large or odd enough to reach each of their paths.

mod common;

use common::observed::Observed;
use common::{assert_refused, skip};
use sparsile::executor::Rayon;
use sparsile::generate::{Family, random_values, with_random_values};
use sparsile::semiring::Semiring;
use sparsile::{
    Csr, CsrView, Dense, DenseView, DenseViewMut, ErrorKind, Exec, Index, MulOptions, Pattern, Result, Scalar,
    Strategy, Triplets, Vector, VectorView, VectorViewMut, Widest, expr, f16,
};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const STRATEGIES: [Strategy; 4] =
    [Strategy::Automatic, Strategy::Classical, Strategy::LoadBalance, Strategy::MergePath];

fn rayon(threads: usize) -> Result<Exec> {
    Ok(Rayon::with_threads(threads)?.into())
}

/// An executor for each set of instructions that this processor has.
fn every_instruction_set() -> Result<Vec<(&'static str, Exec)>> {
    let mut all = Vec::new();
    for name in ["portable", "avx2", "avx512"] {
        match Rayon::with_threads(3)?.with_instructions(name) {
            Ok(rayon) => all.push((rayon.instructions(), rayon.into())),
            Err(cause) if cause.kind() == ErrorKind::Unavailable => skip(cause),
            Err(cause) => return Err(cause),
        }
    }
    Ok(all)
}

#[track_caller]
fn assert_same<T: PartialEq + std::fmt::Debug>(what: impl std::fmt::Display, found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len(), "{what}");
    if let Some(at) = found.iter().zip(expected).position(|(found, expected)| found != expected) {
        panic!("{what}: element {at} is {:?}, not {:?}", found[at], expected[at]);
    }
}

#[track_caller]
fn assert_same_matrix<I: Index>(what: &str, found: &Csr<f64, I>, expected: &Csr<f64, I>) -> Result<()> {
    let (ours, theirs) = (found.pattern().as_slices()?, expected.pattern().as_slices()?);
    assert_same(format_args!("{what}, offsets"), ours.0, theirs.0);
    assert_same(format_args!("{what}, columns"), ours.1, theirs.1);
    assert_same(format_args!("{what}, values"), found.values().as_slice()?, expected.values().as_slice()?);
    Ok(())
}

fn random_ids(len: usize, bound: usize, seed: u64) -> Result<Vec<usize>> {
    Ok(random_values::<f64>(len, seed)?.iter().map(|value| ((value - 0.5) * bound as f64) as usize % bound).collect())
}

/// Rows of the given lengths, with columns spread over all of `cols`.
fn scattered<I: Index>(cols: usize, lengths: impl IntoIterator<Item = usize>) -> Result<Pattern<I>> {
    let lengths = Vec::from_iter(lengths);
    let mut draws = random_ids(lengths.iter().sum(), cols, 9)?.into_iter();
    let (mut offsets, mut columns) = (vec![I::from_usize(0)], Vec::new());
    for &len in &lengths {
        let gap = cols / len.max(1);
        columns.extend(draws.by_ref().take(len).enumerate().map(|(at, draw)| I::from_usize(at * gap + draw % gap)));
        offsets.push(I::from_usize(columns.len()));
    }
    Pattern::new(lengths.len(), cols, offsets, columns)
}

/// Between them, these use every kind of window and of packed step.
fn patterns() -> Result<Vec<(String, Pattern)>> {
    let mut all = Vec::new();
    for family in Family::BENCHMARKS {
        all.push((family.to_string(), family.pattern(0.005)?));
    }
    let edges = [32, 33, 1024, 1025, 1056, 32_768, 32_769, 70_000];
    let length = |row: usize| if row % 5000 == 7 { edges[row / 5000] } else { row * 7 % 11 };
    all.push(("far and uneven".into(), scattered(300_000, (0..40_000).map(length))?));
    all.push(("near and uneven".into(), scattered(5000, (0..50_000).map(|row| row * 7 % 45))?));
    all.push(("one huge row".into(), scattered(1_200_000, [0, 1_100_000, 5])?));
    Ok(all)
}

fn vector_kernels_match<T: Scalar + Widest<T, T>>() -> Result<()> {
    let executors = every_instruction_set()?;
    for (name, pattern) in patterns()? {
        let a = with_random_values::<T, _>(&pattern.to(&Exec::reference())?)?;
        let (x, mut expected) = (random_values::<T>(a.cols(), 2)?, vec![T::ZERO; a.rows()]);
        a.mul_into(&x, &mut expected)?;
        for (instructions, exec) in &executors {
            let (a, mut y) = (a.to(exec)?, vec![T::ONE; a.rows()]);
            a.mul_into(&x, &mut y)?;
            assert_same(format_args!("{name} in place, {}, {instructions}", T::TYPE), &y, &expected);
            y.fill(T::ONE);
            a.pack()?.mul_into(&x, &mut y)?;
            assert_same(format_args!("{name} packed, {}, {instructions}", T::TYPE), &y, &expected);
        }
    }
    let lengths = (0..150).map(|row| if row % 50 == 3 { 1000 + 20 * row } else { row * 5 % 67 });
    let a = with_random_values::<T, i32>(&scattered(3500, lengths)?.to(&Exec::reference())?)?;
    for width in (2..=20).chain([27, 100, 257]) {
        let x = Dense::from_rows(a.cols(), width, random_values::<T>(a.cols() * width, 2)?)?;
        let product = |exec: &Exec| {
            let mut y = Dense::<T>::zeros(exec, a.rows(), width)?;
            a.to(exec)?.mul_into(&x, &mut y)?;
            y.to_vec()
        };
        let expected = product(&Exec::reference())?;
        for (instructions, exec) in &executors {
            assert_same(format_args!("{width} columns, {}, {instructions}", T::TYPE), &product(exec)?, &expected);
        }
    }
    Ok(())
}

#[test]
fn every_instruction_set_gives_the_same_bits() -> Result<()> {
    vector_kernels_match::<f64>()?;
    vector_kernels_match::<f32>()?;
    vector_kernels_match::<f16>()
}

#[test]
fn rows_of_one_length_match_four_at_a_time() -> Result<()> {
    fn check<T: Scalar + Widest<T, T>, I: Index>(length: impl Fn(usize) -> usize) -> Result<()> {
        // Only large matrices are searched for such rows. The empty rows make this one large cheaply.
        let lengths = (0..40_003).map(|row| if (2000..39_000).contains(&row) { 0 } else { length(row) });
        let a = with_random_values::<T, I>(&scattered(3000, lengths)?.to(&Exec::reference())?)?;
        let x = random_values::<T>(a.cols(), 2)?;
        let expected = a.mul(&x)?;
        for (instructions, exec) in every_instruction_set()? {
            assert_same(format_args!("{}, {instructions}", T::TYPE), &a.to(&exec)?.mul(&x)?, &expected);
        }
        Ok(())
    }
    let in_order = |row: usize| if (100..108).contains(&row) { 1024 + row / 104 } else { row / 21 % 70 };
    let shuffled = |row: usize| if row.is_multiple_of(97) { row % 200 } else { [0, 5, 14, 27, 32, 33, 67][row % 7] };
    check::<f32, i32>(in_order)?;
    check::<f32, u64>(shuffled)?;
    check::<f16, i32>(shuffled)
}

#[test]
fn instructions_have_names() -> Result<()> {
    assert_eq!(Rayon::default().with_instructions("portable")?.instructions(), "portable");
    assert_refused(Rayon::default().with_instructions("sse"), ErrorKind::Invalid, "portable, avx2, avx512");
    Ok(())
}

#[test]
fn padding_never_meets_an_infinity() -> Result<()> {
    let a = with_random_values::<f64, i32>(&scattered(40, (0..30).map(|row| row % 11))?)?;
    let mut x = vec![1.0; 40];
    x[35..].fill(f64::INFINITY);
    let expected = a.to(&Exec::reference())?.mul(&x)?;
    assert!(expected.contains(&f64::INFINITY) && expected.iter().any(|sum| sum.is_normal()));
    for (instructions, exec) in every_instruction_set()? {
        assert_same(instructions, &a.to(&exec)?.pack()?.mul(&x)?, &expected);
    }
    Ok(())
}

#[test]
fn views_with_a_base_strides_and_a_mask_match_for_any_thread_count() -> Result<()> {
    let executors = [rayon(1)?, rayon(2)?, rayon(7)?];
    for (name, pattern) in patterns()? {
        let (whole, (offsets, columns)) = (with_random_values::<f64, _>(&pattern)?, pattern.as_slices()?);
        let (skipped, cols) = (if pattern.rows() > 300 { 300 } else { 0 }, pattern.cols());
        let a = CsrView::new(pattern.rows() - skipped, cols, &offsets[skipped..], columns, whole.values().as_slice()?)?;
        let (x, flags) =
            (random_values::<f64>(3 * cols, 2)?, Vec::from_iter((0..a.rows()).map(|row| row % 700 % 9 < 6)));
        for (stride, options) in [(1, MulOptions::new()), (3, MulOptions::new().alpha(0.3).beta(-2.0).mask(&flags))] {
            type Multiply<'a> = &'a dyn Fn(&VectorView<'_, f64>, &mut VectorViewMut<'_, f64>) -> Result<()>;
            let product = |multiply: Multiply<'_>| {
                let mut y = random_values::<f64>(stride * a.rows(), 3)?;
                multiply(&VectorView::new(&x, cols, stride)?, &mut VectorViewMut::new(&mut y, a.rows(), stride)?)?;
                Ok::<_, sparsile::Error>(y)
            };
            let expected = product(&|x, y| a.on(&Exec::reference())?.mul_with(x, y, &options))?;
            for exec in &executors {
                for strategy in STRATEGIES {
                    let y = product(&|x, y| a.on(exec)?.mul_with(x, y, &options.strategy(strategy)))?;
                    assert_same(format_args!("{name}, stride {stride}, {strategy}"), &y, &expected);
                }
                let y = product(&|x, y| a.on(exec)?.pack()?.mul_with(x, y, &options))?;
                assert_same(format_args!("{name}, stride {stride}, packed"), &y, &expected);
            }
        }
    }
    Ok(())
}

#[test]
fn packed_matrices_take_new_values() -> Result<()> {
    for (name, pattern) in patterns()? {
        let pattern = pattern.to(&rayon(3)?)?;
        let mut packed = with_random_values::<f64, _>(&pattern)?.pack()?;
        let (a, x) =
            (Csr::from_pattern(&pattern, random_values(pattern.nnz(), 5)?)?, random_values::<f64>(pattern.cols(), 2)?);
        packed.update(&a)?;
        assert_same(name, &packed.mul(&x)?, &a.to(&Exec::reference())?.mul(&x)?);
    }
    Ok(())
}

#[test]
fn several_columns_in_any_layout_equal_their_own_products() -> Result<()> {
    let exec = rayon(3)?;
    let busy = scattered(40_000, (0..3000).map(|row| if row == 9 { 35_000 } else { row % 40 }))?;
    for pattern in [busy, scattered(40_000, [3, 0, 40])?] {
        let a = with_random_values::<f64, i32>(&pattern.to(&exec)?)?;
        let flags = Vec::from_iter((0..a.rows()).map(|row| row % 4 != 2));
        let options = [MulOptions::new(), MulOptions::new().alpha(0.3).beta(2.0).mask(&flags)];
        for (width, options) in [(0, options[0]), (2, options[1]), (5, options[0]), (19, options[1])] {
            let layouts = |rows: usize| [(width, 1), (width + 3, 1), (1, rows), (2 * width, 2)];
            let (x, old) =
                (random_values::<f64>(a.cols() * (2 * width + 3), 2)?, random_values(a.rows() * (2 * width + 3), 3)?);
            for (x_strides, y_strides) in layouts(a.cols()).into_iter().flat_map(|x| layouts(a.rows()).map(|y| (x, y)))
            {
                let x = DenseView::new(&x, a.cols(), width, x_strides)?;
                let (mut found, mut expected) = (old.clone(), old.clone());
                a.mul_with(&x, &mut DenseViewMut::<f64>::new(&mut found, a.rows(), width, y_strides)?, &options)?;
                for col in 0..width {
                    let mut y = DenseViewMut::new(&mut expected, a.rows(), width, y_strides)?.column(col)?;
                    a.mul_with(&x.column(col)?, &mut y, &options)?;
                }
                assert_same(
                    format_args!("{width} columns, strides {x_strides:?} and {y_strides:?}"),
                    &found,
                    &expected,
                );
            }
        }
    }
    Ok(())
}

/// Only the pages of `x` that are touched get memory.
#[cfg(target_pointer_width = "64")]
#[test]
fn an_output_larger_than_the_cache() -> Result<()> {
    const ROWS: usize = 540_000;
    let a =
        with_random_values::<f64, i32>(&scattered(3000, (0..ROWS).map(|row| if row == 9 { 2000 } else { row % 3 }))?)?;
    let x = Dense::from_rows(3000, 16, random_values::<f64>(3000 * 16, 2)?)?;
    let (found, expected) = (a.to(&rayon(3)?)?.mul(&x)?, a.to(&Exec::reference())?.mul(&x)?);
    assert_same("16 columns", found.elements().as_slice()?, expected.elements().as_slice()?);
    Ok(())
}

#[test]
fn a_map_larger_than_the_cache_writes_only_its_own() -> Result<()> {
    const LEN: usize = (8 << 20) + 1001;
    let x = Vector::from_iter((0..LEN).map(|at| at as f64)).to(&rayon(3)?)?;
    // One of these starts is aligned for writing past the cache.
    for start in [1, 2] {
        let mut y = Vector::filled(x.exec(), LEN + 3, -1.0)?;
        expr::update(&mut y.view_mut()?.slice(start..start + LEN)?, &x, |_, x| x * 2.0 + 1.0)?;
        let expected = |at: usize| if (start..start + LEN).contains(&at) { 2 * (at - start) as i64 + 1 } else { -1 };
        assert_eq!(y.as_slice()?.iter().enumerate().position(|(at, &y)| y != expected(at) as f64), None);
    }
    assert_eq!(expr::sum(&x, |x| x)?, (LEN as f64) * (LEN - 1) as f64 / 2.0);
    Ok(())
}

#[test]
fn columns_beyond_31_and_32_bits() -> Result<()> {
    fn check<I: Index>(cols: usize, lengths: impl IntoIterator<Item = usize>) -> Result<()> {
        let (exec, near_the_end) = (rayon(3)?, scattered::<I>(200_000, lengths)?);
        let (offsets, columns) = near_the_end.as_slices()?;
        let columns = Vec::from_iter(columns.iter().map(|column| I::from_usize(column.to_usize() + cols - 200_000)));
        let a = Pattern::new(near_the_end.rows(), cols, offsets.to_vec(), columns)?.to(&exec)?;
        let mut x = match sparsile::Vector::<f16>::zeros(&exec, cols) {
            Err(cause) if cause.kind() == ErrorKind::OutOfMemory => {
                skip(cause);
                return Ok(());
            }
            zeros => zeros?.into_vec()?,
        };
        x[cols - 200_000..].copy_from_slice(&random_values(200_000, 2)?);
        let expected = near_the_end.to(&Exec::reference())?.mul(&x[cols - 200_000..])?;
        assert_same("in place", &a.mul(&x[..])?, &expected);
        assert_same("packed", &a.pack()?.mul(&x[..])?, &expected);
        Ok(())
    }
    let lengths = || (0..3000).map(|row| if row == 5 { 2000 } else { row / 20 % 40 });
    check::<u32>((1 << 31) + 100_000, lengths())?;
    check::<u64>((1 << 32) + 100_000, lengths())
}

#[test]
fn masked_rows_do_no_arithmetic() -> Result<()> {
    static PRODUCTS: AtomicUsize = AtomicUsize::new(0);
    struct Counting;
    impl Semiring<i32> for Counting {
        const ZERO: i32 = 0;
        const ONE: i32 = 1;
        fn add(a: i32, b: i32) -> i32 {
            a + b
        }
        fn mul(a: i32, b: i32) -> i32 {
            PRODUCTS.fetch_add(1, Relaxed);
            a * b
        }
    }
    let length = |row: usize| if row % 1000 < 2 { 3000 } else { row % 45 };
    let a = scattered::<i32>(5000, (0..4000).map(length))?.to(&rayon(3)?)?;
    let flags = Vec::from_iter((0..4000).map(|row| row % 2 == 0));
    for strategy in STRATEGIES {
        let options = MulOptions::new().semiring(Counting).mask(&flags).strategy(strategy);
        a.mul_with(&[1; 5000], &mut [0; 4000], &options)?;
        assert_eq!(PRODUCTS.swap(0, Relaxed), (0..4000).step_by(2).map(length).sum(), "{strategy}");
    }
    Ok(())
}

#[test]
fn transposes_match_by_either_method() -> Result<()> {
    let mut all = patterns()?;
    all.push(("tall".into(), scattered(5, (0..90_000).map(|row| row % 4))?));
    all.push(("banded".into(), Family::Circuit.pattern(0.02)?));
    for family in [Family::Mesh, Family::Elasticity] {
        let a = family.matrix::<f64, i32>(0.012)?;
        assert_same_matrix("symmetric", &a.to(&rayon(5)?)?.transpose()?, &a.to(&Exec::reference())?.transpose()?)?;
    }
    for (name, pattern) in all {
        let (whole, (offsets, columns)) = (with_random_values::<f64, _>(&pattern)?, pattern.as_slices()?);
        let a = CsrView::new(pattern.rows() - 1, pattern.cols(), &offsets[1..], columns, whole.values().as_slice()?)?;
        let expected = a.on(&Exec::reference())?.t().to_csr()?;
        for threads in [1, 2, 5] {
            assert_same_matrix(&name, &a.on(&rayon(threads)?)?.t().to_csr()?, &expected)?;
        }
    }
    Ok(())
}

#[test]
fn triplets_match_in_any_order() -> Result<()> {
    let len = 150_000;
    for (rows, cols) in [(1, 1 << 20), (300, 300), (400_000, 1 << 31), (5000, usize::MAX >> 20)] {
        let random = Vec::from_iter(random_ids(len, rows, 1)?.into_iter().zip(random_ids(len, cols, 2)?));
        for order in ["random", "by row", "by column", "sorted"] {
            let mut places = random.clone();
            places.sort_by_key(|&(row, col)| match order {
                "random" => (0, 0),
                "by row" => (row, 0),
                "by column" => (col, row),
                _ => (row, col),
            });
            let (row_ids, column_ids): (Vec<usize>, Vec<usize>) = places.into_iter().unzip();
            let list = Triplets::from_arrays(rows, cols, row_ids, column_ids, random_values::<f64>(len, 3)?)?;
            let (found, expected) = (list.to(&rayon(3)?)?.to_csr()?, list.to(&Exec::reference())?.to_csr()?);
            assert_same_matrix(&format!("{rows}x{cols}, {order}"), &found, &expected)?;
        }
    }
    Ok(())
}

#[test]
fn the_first_fault_is_found_wherever_tasks_are_cut() -> Result<()> {
    let (good, exec) = (scattered::<i32>(1000, (0..20_000).map(|row| row % 9))?, rayon(2)?);
    let (offsets, columns) = good.as_slices()?;
    let cut = columns.len() / 4;
    for at in (0..12).chain(cut - 12..cut + 12).chain([columns.len() - 2]) {
        for fault in [0, 999, 1000, -1] {
            let mut columns = columns.to_vec();
            (columns[at], columns[good.nnz() - 1]) = (fault, 1000);
            let message = |exec: &Exec| {
                let on = |ids: &[i32]| sparsile::Vector::from_slice(exec, ids);
                Pattern::<i32>::new(good.rows(), 1000, on(offsets)?, on(&columns)?).map(drop)
            };
            assert_eq!(message(&exec).unwrap_err().to_string(), message(&Exec::reference()).unwrap_err().to_string());
        }
    }
    Ok(())
}

thread_local!(static IS_WATCHED: Cell<bool> = const { Cell::new(false) });
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: Observed = Observed(|taken, _| {
    if taken > 0 && IS_WATCHED.get() {
        ALLOCATIONS.fetch_add(1, Relaxed);
    }
});

/// Runs inside the pool, because Rayon's queue for work from outside grows now and then.
#[test]
fn later_products_allocate_nothing() -> Result<()> {
    let threads = Rayon::with_threads(3)?;
    threads.install(|| rayon::broadcast(|_| IS_WATCHED.set(true)));
    for (name, pattern) in patterns()? {
        let a = with_random_values::<f64, _>(&pattern.to(&threads.clone().into())?)?;
        let (packed, x, mut y) = (a.pack()?, vec![1.0; a.cols()], vec![0.0; a.rows()]);
        let by_columns = Dense::from_columns(a.cols(), 3, vec![1.0; 3 * a.cols()])?;
        let mut block = Dense::<f64>::zeros(a.exec(), a.rows(), 3)?;
        let mut products = || {
            let before = ALLOCATIONS.load(Relaxed);
            for strategy in STRATEGIES {
                a.mul_with(&x, &mut y, &MulOptions::new().beta(0.5).strategy(strategy))?;
            }
            packed.mul_into(&x, &mut y)?;
            a.mul_into(&by_columns, &mut block)?;
            Ok::<_, sparsile::Error>(ALLOCATIONS.load(Relaxed) - before)
        };
        threads.install(|| {
            assert!(products()? > 0 || a.nnz() <= a.cols(), "{name}: the first call makes space for a copy of x");
            assert_eq!(products()?, 0, "{name}");
            Ok::<_, sparsile::Error>(())
        })?;
    }
    Ok(())
}
