//! Products with a vector, against answers worked out by hand or by a plain model.

mod common;

use common::{assert_refused, sparse};
use sparsile::executor::Rayon;
use sparsile::semiring::{MaxTimes, MinPlus, OrAnd, Semiring, Source};
use sparsile::{
    Complex, Csr, CsrView, Dense, ErrorKind, Exec, MulOptions, Packed, Pattern, Result, Scalar, Strategy, Triplets,
    Value, Vector, Widest, bf16, f16,
};

const INF: f64 = f64::INFINITY;
const STRATEGIES: [Strategy; 4] =
    [Strategy::Automatic, Strategy::Classical, Strategy::LoadBalance, Strategy::MergePath];

/// Asserts that every strategy, and the packed matrix, turn `y` into `expected`.
#[track_caller]
fn assert_product<A: Widest<X, X>, X: Scalar, S: Semiring<A::Arithmetic> + Copy>(
    a: CsrView<'_, A>,
    (x, y): (&[X], &[X]),
    options: MulOptions<'_, A::Arithmetic, S>,
    expected: &[X],
) -> Result<()> {
    let x = Vector::from_slice(a.exec(), x)?;
    for strategy in STRATEGIES.map(Some).into_iter().chain([None]) {
        let mut y = Vector::from_slice(a.exec(), y)?;
        match strategy {
            Some(strategy) => a.mul_with::<Vector<X>, Vector<X>, S>(&x, &mut y, &options.strategy(strategy))?,
            None => a.pack()?.mul_with::<Vector<X>, Vector<X>, S>(&x, &mut y, &options)?,
        }
        assert_eq!(y.to_vec()?, expected, "{}", strategy.map_or("packed".into(), |strategy| strategy.to_string()));
    }
    Ok(())
}

/// A matrix whose rows start at column 0 and hold these values.
fn ragged<T: Scalar>(exec: &Exec, rows: &[Vec<T>]) -> Result<Csr<T>> {
    let mut entries = Triplets::new(rows.len(), rows.iter().map(Vec::len).max().unwrap_or(0))?;
    for (row, values) in rows.iter().enumerate() {
        entries.extend(values.iter().enumerate().map(|(col, &value)| (row, col, value)))?;
    }
    entries.to_csr()?.to(exec)
}

/// The promised order, from the bottom up: replace runs of 32 by their sums until one is left.
fn sum_in_runs<T: Scalar>(mut terms: Vec<T>) -> T {
    let left_to_right = |run: &[T]| run.iter().fold(T::ZERO, |sum, &term| sum.plus(term));
    while terms.len() > 32 {
        terms = terms.chunks(32).map(left_to_right).collect();
    }
    left_to_right(&terms)
}

fn alpha_and_beta(exec: &Exec) -> Result<()> {
    let (a, ones) = (sparse(exec, &[[1.0, 2.0], [0.0, 0.0]])?, &[1.0, 1.0][..]);
    let doubled = MulOptions::new().alpha(2.0);
    assert_product(a.view(), (ones, &[f64::NAN, INF]), doubled.beta(0.0), &[6.0, 0.0])?;
    assert_product(a.view(), (ones, &[1.0, 10.0]), doubled.beta(3.0), &[9.0, 30.0])?;
    assert_product(a.t(), (ones, &[1.0, 10.0]), doubled.beta(3.0), &[5.0, 34.0])
}

fn matrices_with_no_entries(exec: &Exec) -> Result<()> {
    for cols in [0, 2] {
        let (a, x) = (Csr::<f64>::empty(exec, 2, cols)?, vec![1.0; cols]);
        assert_product(a.view(), (&x, &[5.0, 7.0]), MulOptions::new().beta(2.0), &[10.0, 14.0])?;
        assert_product(a.view(), (&x, &[5.0, 7.0]), MulOptions::new(), &[0.0, 0.0])?;
        assert_product(a.t(), (&[5.0, 7.0], &x), MulOptions::new(), &vec![0.0; cols])?;
    }
    Ok(())
}

fn conjugates_and_transposes(exec: &Exec) -> Result<()> {
    let z = |re: i32, im: i32| Complex::new(f64::from(re), f64::from(im));
    let a = sparse(exec, &[[z(0, 1), z(2, 1)], [z(0, 0), z(3, 0)]])?;
    for (view, expected) in [
        (a.view(), [z(-1, 3), z(0, 3)]),
        (a.conj(), [z(1, 1), z(0, 3)]),
        (a.t(), [z(0, 1), z(2, 4)]),
        (a.h(), [z(0, -1), z(2, 2)]),
    ] {
        assert_product(view, (&[z(1, 0), z(0, 1)], &[z(9, 9); 2]), MulOptions::new(), &expected)?;
    }
    Ok(())
}

fn halves_are_summed_in_f32(exec: &Exec) -> Result<()> {
    let (ones, sum) = (vec![f16::ONE; 4096], f16::from_f32(4096.0));
    assert_product(ragged(exec, std::slice::from_ref(&ones))?.view(), (&ones, &[f16::NAN]), MulOptions::new(), &[sum])?;
    let (ones, sum) = (vec![bf16::ONE; 4096], bf16::from_f32(4096.0));
    assert_product(ragged(exec, std::slice::from_ref(&ones))?.view(), (&ones, &[bf16::NAN]), MulOptions::new(), &[sum])
}

fn arithmetic_is_in_the_widest_type(exec: &Exec) -> Result<()> {
    let (a, add) = (sparse(exec, &[[0f32, 3.0], [3.0, 2.0]])?, MulOptions::new().beta(1.0));
    assert_product(a.t(), (&[0.5f64, 0.25], &[0.25, 0.25]), add, &[1.0, 2.25])?;
    // In f32, this input would be 1.
    let tiny = 2f64.powi(-40);
    assert_product(a.view(), (&[0.0, 1.0 + tiny], &[-3.0, -2.0]), add, &[3.0 * tiny, 2.0 * tiny])
}

fn products_are_rounded_before_they_are_added(exec: &Exec) -> Result<()> {
    // (1 + e)(1 - e) rounds to 1, where a fused multiply-add would keep the -e^2.
    let (e, least) = (2f64.powi(-30), f64::from_bits(1));
    let a = sparse(exec, &[[-1.0, 1.0 + e, 0.0], [0.0, 0.0, 3.0]])?;
    assert_product(a.view(), (&[1.0, 1.0 - e, least], &[9.0; 2]), MulOptions::new(), &[0.0, f64::from_bits(3)])
}

fn only_stored_entries_meet_the_input(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[0.0, 1.0, 0.0], [1.0, 1.0, 1.0], [0.0, 0.0, 0.0]])?;
    assert_product(a.view(), (&[INF, 2.0, INF], &[9.0; 3]), MulOptions::new(), &[2.0, INF, 0.0])
}

fn rows_are_summed_in_runs_of_32(exec: &Exec) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(3);
    let lengths = [0, 1, 31, 32, 33, 64, 65, 1023, 1024, 1025, 1057, 32_768, 32_769, 70_001];
    let mut rows = Vec::from(lengths.map(|len| Vec::from_iter((0..len).map(|_| (random.f32() - 0.5).powi(5)))));
    rows.push([1e8, 1.0, -1e8].repeat(1000));
    let expected = Vec::from_iter(rows.iter().cloned().map(sum_in_runs));
    assert_ne!(expected, Vec::from_iter(rows.iter().map(|row| row.iter().sum::<f32>())), "the order must show");

    let thread_counts = if exec.downcast::<Rayon>().is_some() { &[1, 2, 7, 16][..] } else { &[] };
    let pools = thread_counts.iter().map(|&threads| Rayon::with_threads(threads).unwrap().into());
    for exec in pools.chain([exec.clone()]) {
        let a = ragged(&exec, &rows)?;
        let (x, y) = (vec![1f32; a.cols()], vec![f32::NAN; a.rows()]);
        assert_product(a.view(), (&x, &y), MulOptions::new(), &expected)?;
        assert_product(a.transpose()?.t(), (&x, &y), MulOptions::new(), &expected)?;
    }
    Ok(())
}

fn patterns_count_as_ones(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[5.0, 6.0], [7.0, 0.0]])?;
    assert_product(a.pattern().view(), (&[1.0, 10.0], &[9.0; 2]), MulOptions::new(), &[11.0, 1.0])?;
    assert_product(a.pattern().t(), (&[1.0, 1.0], &[9.0; 2]), MulOptions::new(), &[2.0, 1.0])
}

fn built_in_semirings(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[5.0, 1.0, 0.0], [0.0, 0.0, 0.0], [0.0, -2.0, 4.0]])?;
    let (x, y) = (&[1.0, 3.0, INF][..], &[2.0, 7.0, 8.0][..]);
    let shortest = MulOptions::new().semiring(MinPlus);
    assert_product(a.view(), (x, y), shortest, &[4.0, INF, 1.0])?;
    assert_product(a.view(), (x, y), shortest.alpha(10.0).beta(0.0), &[2.0, 7.0, 8.0])?;
    assert_product(a.view(), (x, y), shortest.beta(1.0), &[3.0, 8.0, 1.0])?;
    assert_product(a.view(), (&[1.0, 3.0, -1.0], y), MulOptions::new().semiring(MaxTimes), &[5.0, -INF, -4.0])?;
    let reach = MulOptions::new().semiring(OrAnd);
    assert_product(a.pattern().view(), (&[true, false, false], &[true; 3]), reach, &[true, false, false])
}

/// Widest paths: the greatest of the least capacities.
#[derive(Clone, Copy)]
struct MaxMin<const HAS_SOURCE: bool>;

impl<const HAS_SOURCE: bool> Semiring<f64> for MaxMin<HAS_SOURCE> {
    const ZERO: f64 = -INF;
    const ONE: f64 = INF;
    const SOURCE: Option<Source> = match HAS_SOURCE {
        // SAFETY: both expressions only compare `a` and `b`.
        true => Some(unsafe { Source::new("b > a ? b : a", "b < a ? b : a") }),
        false => None,
    };

    fn add(a: f64, b: f64) -> f64 {
        a.max(b)
    }

    fn mul(a: f64, b: f64) -> f64 {
        a.min(b)
    }
}

fn a_semiring_of_the_user(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[5.0, 2.0], [0.0, 0.0], [1.0, 9.0]])?;
    let (operands, expected) = ((&[3.0, 7.0][..], &[0.0; 3][..]), [3.0, -INF, 7.0]);
    assert_product(a.view(), operands, MulOptions::new().semiring(MaxMin::<true>), &expected)?;
    let without_source = assert_product(a.view(), operands, MulOptions::new().semiring(MaxMin::<false>), &expected);
    if exec.is_host() {
        return without_source;
    }
    assert_refused(without_source, ErrorKind::Unsupported, "MaxMin");
    Ok(())
}

fn masks_leave_other_rows_alone(exec: &Exec) -> Result<()> {
    let a = ragged(exec, &[vec![1.0; 5000], vec![], vec![2.0; 5000], vec![], vec![3.0]])?;
    let flags = Vector::from_slice(exec, &[true, true, false, false, true])?;
    let (x, y, options) = (&vec![1.0; 5000][..], &[10.0; 5][..], MulOptions::new().beta(2.0));
    assert_product(a.view(), (x, y), options.mask(&flags), &[5020.0, 20.0, 10.0, 10.0, 23.0])?;
    assert_product(a.view(), (x, y), options.mask_complement(&flags), &[10.0, 10.0, 10_020.0, 20.0, 10.0])
}

fn operands_have_any_strides(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[1.0, 2.0], [0.0, 3.0]])?;
    let x = Dense::from_rows(2, 2, vec![1.0, 100.0, 10.0, 1000.0])?.to(exec)?;
    assert_eq!(a.mul(&x)?.to_vec()?, [21.0, 2100.0, 30.0, 3000.0]);
    assert_eq!(a.pack()?.mul(&x.t())?.to_vec()?, [201.0, 2010.0, 300.0, 3000.0]);
    let mut y = Dense::from_rows(2, 3, vec![7.0; 6])?.to(exec)?;
    a.mul_add(1.0, &x.view().column(1)?, 1.0, &mut y.view_mut()?.column(1)?)?;
    assert_eq!(y.to_vec()?, [7.0, 2107.0, 7.0, 7.0, 3007.0, 7.0]);
    Ok(())
}

fn views_need_not_start_at_offset_0(exec: &Exec) -> Result<()> {
    let (offsets, columns, values) = ([0, 2, 3, 5], [0, 1, 1, 0, 2], [1.0, 2.0, 3.0, 4.0, 5.0]);
    for first in [0, 2] {
        let view = CsrView::new(2, 3, &offsets[1..], &columns[first..], &values[first..])?;
        let moved = view.to_csr()?.to(exec)?;
        assert_eq!(moved.pattern().offsets().to_vec()?, [0, 1, 3]);
        let view = if exec.is_host() { view.on(exec)? } else { moved.view() };
        assert_product(view.t(), (&[1.0, 10.0], &[9.0; 3]), MulOptions::new(), &[40.0, 3.0, 50.0])?;
        assert_product(view, (&[1.0, 10.0, 100.0], &[9.0; 2]), MulOptions::new(), &[30.0, 504.0])?;
    }
    Ok(())
}

fn new_values_reach_transposes_and_packs(exec: &Exec) -> Result<()> {
    let (mut a, x) = (sparse(exec, &[[1.0, 2.0], [0.0, 3.0]])?, Vector::from_slice(exec, &[1.0, 10.0])?);
    let mut packed = a.pack()?;
    assert_eq!(a.t().mul(&x)?.to_vec()?, [1.0, 32.0]);
    a.values_mut()?.copy_from(&[4.0, 5.0, 6.0])?;
    assert_eq!(a.t().mul(&x)?.to_vec()?, [4.0, 65.0]);
    assert_eq!(packed.mul(&x)?.to_vec()?, [21.0, 30.0]);
    packed.update(&a)?;
    assert_refused(packed.update(a.t()), ErrorKind::WrongPattern, "another pattern");
    assert_eq!(packed.mul(&x)?.to_vec()?, [54.0, 60.0]);
    Ok(())
}

fn random_products_match_a_dense_model(exec: &Exec) -> Result<()> {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (rows, cols) = (random.usize(..300), random.usize(..300));
        let mut model = vec![vec![None; cols]; rows];
        let mut entries = Triplets::new(rows, cols)?;
        for (row, line) in model.iter_mut().enumerate() {
            let share = random.f64().powi(4);
            for (col, place) in line.iter_mut().enumerate() {
                *place = (random.f64() < share).then(|| random.f64() - 0.5);
                entries.extend(place.map(|value| (row, col, value)))?;
            }
        }
        let a = entries.to_csr()?.to(exec)?;
        let mut view = a.view();
        if random.bool() {
            view = view.t();
            model = (0..cols).map(|col| model.iter().map(|line| line[col]).collect()).collect();
        }

        let [x, y] = [view.cols(), view.rows()].map(|len| Vec::from_iter((0..len).map(|_| random.f64() - 0.5)));
        let [alpha, beta] = [(); 2].map(|()| random.choice([0.0, 1.0, -0.3]).unwrap());
        let masked = random.bool();
        let flags = Vec::from_iter(y.iter().map(|_| !masked || random.bool()));
        let expected = Vec::from_iter((0..y.len()).map(|row| {
            let terms = model[row].iter().zip(&x).filter_map(|(value, x)| Some((*value)? * x));
            if flags[row] { alpha * sum_in_runs(terms.collect()) + beta * y[row] } else { y[row] }
        }));
        let (options, flags) = (MulOptions::new().alpha(alpha).beta(beta), Vector::from_slice(exec, &flags)?);
        assert_product(view, (&x, &y), if masked { options.mask(&flags) } else { options }, &expected)?;
    }
    Ok(())
}

fn errors_leave_the_output_untouched(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])?;
    let (x, mut y) = (Vector::filled(exec, 3, 1.0)?, Vector::filled(exec, 2, 7.0)?);
    assert_refused(a.t().mul_into(&x, &mut y), ErrorKind::Shape, "input with 2 rows, not 3");
    assert_refused(a.t().mul_into(&y.clone(), &mut y), ErrorKind::Shape, "the output is 2x1");
    let flags = Vector::filled(exec, 3, true)?;
    assert_refused(a.mul_with(&x, &mut y, &MulOptions::new().mask(&flags)), ErrorKind::Shape, "mask");
    let vendor = MulOptions::new().strategy(Strategy::Vendor);
    assert_refused(a.pack()?.mul_with(&x, &mut y, &vendor), ErrorKind::Unsupported, "vendor");
    if !exec.name().starts_with("cuda") {
        assert_refused(a.mul_with(&x, &mut y, &vendor), ErrorKind::Unsupported, "CUDA");
    }
    let complex = Vector::from(vec![1.0.convert::<Complex<f64>>(); 3]).to(exec)?;
    assert_refused(a.mul_into(&complex, &mut y), ErrorKind::Invalid, "complex");
    if !exec.is_host() {
        assert_refused(a.mul_into(&[1.0; 3], &mut y), ErrorKind::WrongDevice, "move it with `to`");
    }
    assert_eq!(y.to_vec()?, [7.0, 7.0]);
    Ok(())
}

fn threads_share_one_matrix(exec: &Exec) -> Result<()> {
    fn is_shareable<T: Send + Sync>() {}
    is_shareable::<(Exec, Csr<f64>, Pattern, CsrView<'_, f64>, Packed<f64>, Triplets<f64>, Vector<f64>, Dense<f64>)>();

    let a = ragged(exec, &[vec![1.0; 20_000], vec![2.0; 20_000]])?;
    let work = |scale: f64| {
        let y = a.t().mul(&Vector::filled(exec, 2, scale)?)?;
        assert_eq!(a.mul(&y)?.to_vec()?, [60_000.0 * scale, 120_000.0 * scale]);
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads = [1.0, 2.0, 3.0, 4.0].map(|scale| scope.spawn(move || (0..5).try_for_each(|_| work(scale))));
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

common::on_every_executor!(
    alpha_and_beta,
    matrices_with_no_entries,
    conjugates_and_transposes,
    halves_are_summed_in_f32,
    arithmetic_is_in_the_widest_type,
    products_are_rounded_before_they_are_added,
    only_stored_entries_meet_the_input,
    rows_are_summed_in_runs_of_32,
    patterns_count_as_ones,
    built_in_semirings,
    a_semiring_of_the_user,
    masks_leave_other_rows_alone,
    operands_have_any_strides,
    views_need_not_start_at_offset_0,
    new_values_reach_transposes_and_packs,
    random_products_match_a_dense_model,
    errors_leave_the_output_untouched,
    threads_share_one_matrix,
);

#[test]
fn products_on_the_host_allocate_nothing_after_the_first() -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    // A worker's first theft of a job registers it with Rayon's queues, which allocates.
    pool.broadcast(|_| rayon::yield_now());
    let pool = Rayon::with_pool(pool.into());
    for exec in [Exec::reference(), pool.clone().into()] {
        let a: Csr<f64> = sparsile::generate::Family::Circuit.matrix(0.01)?.to(&exec)?;
        let (packed, x, mut y) = (a.pack()?, vec![1.0; a.cols()], vec![0.0; a.rows()]);
        let mut products = || {
            packed.mul_into(&x, &mut y)?;
            a.t().mul_add(2.0, &x, 0.5, &mut y)?;
            STRATEGIES.iter().try_for_each(|&strategy| a.mul_with(&x, &mut y, &MulOptions::new().strategy(strategy)))
        };
        pool.install(|| {
            products()?;
            assert_eq!(allocations::in_this_pool(products)?, 0, "on {exec}");
            Ok::<_, sparsile::Error>(())
        })?;
    }
    Ok(())
}

#[test]
fn planned_sparse_products_on_the_host_allocate_nothing() -> Result<()> {
    let pool = Rayon::with_threads(3)?;
    pool.install(|| rayon::broadcast(|_| rayon::yield_now()));
    for exec in [Exec::reference(), pool.clone().into()] {
        let a: Csr<f64> = sparsile::generate::Family::Circuit.matrix(0.001)?.to(&exec)?;
        let options = sparsile::SpgemmOptions::new().alpha(2.0).addend(&a);
        let (plain, with_addend) =
            (sparsile::SpgemmPlan::new(&a, &a)?, sparsile::SpgemmPlan::with_options(&a, &a, &options)?);
        let (mut c, mut d) = (plain.zeros::<f64>()?, with_addend.zeros()?);
        pool.install(|| {
            with_addend.multiply_with(&a, &a, &mut d, &options)?;
            let products =
                || plain.multiply_into(&a, &a, &mut c).and(with_addend.multiply_with(&a, &a, &mut d, &options));
            assert_eq!(allocations::in_this_pool(products)?, 0, "on {exec}");
            Ok::<_, sparsile::Error>(())
        })?;
    }
    Ok(())
}

mod allocations {
    use crate::common::observed::Observed;
    use std::cell::Cell;

    thread_local!(static COUNT: Cell<usize> = const { Cell::new(0) });

    #[global_allocator]
    static ALLOCATOR: Observed = Observed(|taken, _| COUNT.set(COUNT.get() + usize::from(taken > 0)));

    /// How often the threads of the current Rayon pool allocate during `work`.
    pub fn in_this_pool(work: impl FnOnce() -> sparsile::Result<()>) -> sparsile::Result<usize> {
        let me = rayon::current_thread_index();
        let others = || rayon::broadcast(|worker| if Some(worker.index()) == me { 0 } else { COUNT.take() });
        others();
        COUNT.take();
        work()?;
        Ok(COUNT.take() + others().iter().sum::<usize>())
    }
}
