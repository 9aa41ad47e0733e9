//! Products and sums of sparse matrices: against answers made by hand or by dense arithmetic, and
//! against the Reference's bits.

mod common;

use common::{assert_refused, dense, sparse};
use sparsile::conformance::{scatter_min, spgeam, spgemm, spgemm_semirings, spgemm_types};
use sparsile::semiring::MinPlus;
use sparsile::{Complex, Csr, CsrView, ErrorKind, Exec, GalerkinPlan, Pattern, Result, SpgeamOptions, SpgeamPlan};
use sparsile::{SpgemmAlgorithm, SpgemmOptions, SpgemmPlan, Triplets, Vector};

const ALGORITHMS: [SpgemmAlgorithm; 4] =
    [SpgemmAlgorithm::Automatic, SpgemmAlgorithm::Heap, SpgemmAlgorithm::Hash, SpgemmAlgorithm::Dense];

/// The offsets, the columns and the values.
fn arrays(matrix: &Csr<f64>) -> Result<(Vec<i32>, Vec<i32>, Vec<f64>)> {
    Ok((matrix.pattern().offsets().to_vec()?, matrix.pattern().column_ids().to_vec()?, matrix.values().to_vec()?))
}

fn ones(exec: &Exec, rows: usize, cols: usize) -> Result<Csr<f64>> {
    let offsets = Vector::from_iter((0..=rows).map(|row| (row * cols) as i32));
    let columns = Vector::from_iter((0..rows * cols).map(|at| (at % cols) as i32));
    Csr::new(rows, cols, offsets, columns, vec![1.0; rows * cols])?.to(exec)
}

fn empty_factors(exec: &Exec) -> Result<()> {
    let exec = &if exec.name() == "rayon" { sparsile::executor::Rayon::with_threads(8)?.into() } else { exec.clone() };
    for (rows, inner) in [(0, 3), (2, 0)] {
        let c = ones(exec, rows, inner)?.multiply(&ones(exec, inner, 3)?)?;
        assert_eq!((c.rows(), c.cols(), arrays(&c)?), (rows, 3, (vec![0; rows + 1], vec![], vec![])));
    }
    Ok(())
}

fn columns_are_sorted_and_cancelled_entries_stay(exec: &Exec) -> Result<()> {
    let (a, b) = (sparse(exec, &[[1.0, 1.0]])?, sparse(exec, &[[0.0, 0.0, 5.0], [7.0, 0.0, 0.0]])?);
    let opposite = sparse(exec, &[[3.0], [-3.0]])?;
    for algorithm in ALGORITHMS {
        let options = SpgemmOptions::new().algorithm(algorithm);
        assert_eq!(arrays(&a.multiply_with(&b, &options)?)?, (vec![0, 2], vec![0, 2], vec![7.0, 5.0]));
        assert_eq!(arrays(&a.multiply_with(&opposite, &options)?)?, (vec![0, 1], vec![0], vec![0.0]));
    }
    assert_eq!(arrays(&a.add_with(&a, &SpgeamOptions::new().beta(-1.0))?)?, (vec![0, 2], vec![0, 1], vec![0.0; 2]));
    Ok(())
}

/// Every 1 after the large term is lost, which no other order of the 100 terms does in just this way.
fn terms_are_added_in_ascending_inner_index(exec: &Exec) -> Result<()> {
    let terms = [&[1.0; 4][..], &[2f64.powi(53)], &[1.0; 94], &[-(2f64.powi(53))]].concat();
    let b = Csr::from_pattern(ones(exec, 100, 1)?.pattern(), Vector::from_slice(exec, &terms)?)?;
    for algorithm in ALGORITHMS {
        let c = ones(exec, 1, 100)?.multiply_with(&b, &SpgemmOptions::new().algorithm(algorithm))?;
        assert_eq!(c.values().to_vec()?, [4.0], "{algorithm}");
    }
    Ok(())
}

/// A dense matrix that tells stored zeros from absent entries.
type Grid = Vec<Vec<Option<f64>>>;

fn grid(rows: usize, cols: usize, mut entry: impl FnMut(usize, usize) -> Option<f64>) -> Grid {
    (0..rows).map(|row| (0..cols).map(|col| entry(row, col)).collect()).collect()
}

fn stored(exec: &Exec, grid: &Grid) -> Result<Csr<f64>> {
    let mut entries = Triplets::new(grid.len(), grid[0].len())?;
    for (row, values) in grid.iter().enumerate() {
        entries.extend(values.iter().enumerate().filter_map(|(col, &value)| Some((row, col, value?))))?;
    }
    entries.to_csr()?.to(exec)
}

fn random_matrices_agree_with_dense_arithmetic(exec: &Exec) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(3);
    let either = |a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(|a, b| a + b);
    for round in 0..12 {
        let [rows, inner, cols] = [20, 60, 900].map(|most| random.usize(1..most));
        let [a, b, d, mask] = [(rows, inner), (inner, cols), (rows, cols), (rows, cols)].map(|(rows, cols)| {
            let fills = Vec::from_iter((0..rows).map(|_| random.f64().powi(4)));
            grid(rows, cols, |row, _| (random.f64() < fills[row]).then(|| random.i32(-9..10).into()))
        });
        let product = grid(rows, cols, |row, col| (0..inner).map(|k| Some(a[row][k]? * b[k][col]?)).fold(None, either));
        let check = |what: &str, found: Csr<f64>, entry: &dyn Fn(usize, usize) -> Option<f64>| {
            let expected = stored(&Exec::reference(), &grid(rows, cols, entry))?;
            assert!(arrays(&found)? == arrays(&expected)?, "{what} in round {round}");
            Ok::<_, sparsile::Error>(())
        };
        let [left, right, addend, chosen] = [&a, &b, &d, &mask].map(|grid| stored(exec, grid).unwrap());
        let options = || SpgemmOptions::new().algorithm(ALGORITHMS[round % 4]);
        let scaled = |factor: f64, value: Option<f64>| value.map(|value| factor * value);

        check("A B", left.multiply_with(&right, &options())?, &|row, col| product[row][col])?;
        let found = left.multiply_with(&right, &options().mask(chosen.pattern()))?;
        check("a mask", found, &|row, col| mask[row][col].and(product[row][col]))?;
        let all = options().mask_complement(chosen.pattern()).alpha(2.0).addend(&addend).beta(-3.0);
        check("a complement and an addend", left.multiply_with(&right, &all)?, &|row, col| {
            either(scaled(2.0, product[row][col].filter(|_| mask[row][col].is_none())), scaled(-3.0, d[row][col]))
        })?;
        let found = addend.add_with(&chosen, &SpgeamOptions::new().alpha(2.0).beta(0.5))?;
        check("a sum", found, &|row, col| either(scaled(2.0, d[row][col]), scaled(0.5, mask[row][col])))?;
        check("entry by entry", addend.multiply_entries(&chosen)?, &|row, col| Some(d[row][col]? * mask[row][col]?))?;
    }
    Ok(())
}

fn views_and_semirings(exec: &Exec) -> Result<()> {
    let number = Complex::<f32>::new;
    let z = sparse(exec, &[[number(0.0, 1.0), number(2.0, 1.0)]])?;
    assert_eq!(dense(&z.multiply(z.h())?)?, [[number(6.0, 0.0)]]);
    let outer = [[number(1.0, 0.0), number(1.0, -2.0)], [number(1.0, 2.0), number(5.0, 0.0)]];
    assert_eq!(dense(&z.h().multiply(&z)?)?, outer);
    // From 0 to 2 in two steps: 1 + 7 through node 0, or 4 + 2 through node 1.
    let lengths = sparse::<f32, 3>(exec, &[[1.0, 4.0, 7.0], [0.0, 0.0, 2.0], [0.0; 3]])?;
    let two_steps = lengths.multiply_with(&lengths, &SpgemmOptions::new().semiring(MinPlus))?;
    assert_eq!(dense(&two_steps)?, [[2.0, 5.0, 6.0], [0.0; 3], [0.0; 3]]);
    Ok(())
}

fn plans_take_new_values_and_refuse_other_patterns(exec: &Exec) -> Result<()> {
    let (diagonal, full) = (sparse(exec, &[[2.0, 0.0], [0.0, 3.0]])?, ones(exec, 2, 2)?);
    let (product, sum) = (SpgemmPlan::new(&diagonal, &diagonal)?, SpgeamPlan::new(&diagonal, &diagonal)?);
    let (mut c, other) = (product.zeros()?, sparse(exec, &[[5.0, 0.0], [0.0, 7.0]])?);
    sum.add_into(&diagonal, &other, &mut c)?;
    assert_eq!(c.values().to_vec()?, [7.0, 10.0]);
    product.multiply_into(&diagonal, &other, &mut c)?;
    // This one differs from the plan's in its columns alone.
    let crossed = sparse(exec, &[[0.0, 1.0], [1.0, 0.0]])?;
    assert_refused(product.multiply_into(&full, &full, &mut c), ErrorKind::WrongPattern, "left factor");
    assert_refused(product.multiply_into(&other, &crossed, &mut c), ErrorKind::WrongPattern, "right factor");
    assert_refused(product.multiply_into(&other, &other, &mut full.clone()), ErrorKind::WrongPattern, "output");
    assert_refused(sum.add_into(&other, &crossed, &mut c), ErrorKind::WrongPattern, "right operand");
    let with_addend = SpgemmOptions::new().addend(&full);
    assert_refused(product.multiply_with(&other, &other, &mut c, &with_addend), ErrorKind::WrongPattern, "addend");
    assert_eq!(c.values().to_vec()?, [10.0, 21.0]);

    let plan = SpgemmPlan::with_options(&diagonal, &diagonal, &with_addend)?;
    let mut c = plan.zeros()?;
    plan.multiply_with(&diagonal, &other, &mut c, &with_addend.alpha(2.0).beta(-1.0))?;
    assert_eq!(dense(&c)?, [[19.0, -1.0], [-1.0, 41.0]]);
    Ok(())
}

fn galerkin_product_of_a_laplacian(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[2., -1., 0., 0.], [-1., 2., -1., 0.], [0., -1., 2., -1.], [0., 0., -1., 2.]])?;
    let p = sparse(exec, &[[1.0, 0.0], [0.5, 0.5], [0.0, 1.0], [0.0, 0.5]])?;
    let plan = GalerkinPlan::new(p.t(), &a, &p)?;
    let mut coarse = plan.zeros()?;
    plan.multiply_into(p.t(), &a, &p, &mut coarse)?;
    assert_eq!(dense(&coarse)?, [[1.5, -0.5], [-0.5, 1.0]]);
    assert_refused(GalerkinPlan::new(&p, &a, &p), ErrorKind::Shape, "restriction");
    Ok(())
}

fn wrong_operands_are_refused(exec: &Exec) -> Result<()> {
    let (wide, square) = (ones(exec, 2, 3)?, ones(exec, 2, 2)?);
    assert_refused(wide.multiply(&wide), ErrorKind::Shape, "needs a right factor with 3 rows");
    assert_refused(square.multiply_with(&square, &SpgemmOptions::new().mask(wide.pattern())), ErrorKind::Shape, "mask");
    assert_refused(square.multiply_with(&square, &SpgemmOptions::new().addend(&wide)), ErrorKind::Shape, "addend");
    assert_refused(square.multiply_with(&square, &SpgemmOptions::new().beta(2.0)), ErrorKind::Invalid, "no addend");
    assert_refused(square.add(&wide), ErrorKind::Shape, "must be 2x2, not 2x3");
    if exec.device().is_some() {
        let on_host = ones(&Exec::default(), 2, 2)?;
        assert_refused(square.multiply(&on_host), ErrorKind::WrongDevice, "right factor");
        assert_refused(on_host.add(&square), ErrorKind::WrongDevice, "right operand");
    }
    Ok(())
}

fn results_that_are_too_large_are_refused(exec: &Exec) -> Result<()> {
    let column = ones(exec, 1 << 20, 1)?;
    assert_refused(column.multiply(column.t()), ErrorKind::Overflow, "use 64-bit indices");
    let wide = column.pattern().cast_index::<i64>()?;
    assert_refused(wide.multiply(wide.t()), ErrorKind::OutOfMemory, "not enough memory");
    // A mask makes the same product small. Only the Reference still looks at each of its 2^40 terms.
    if exec.name() != "reference" {
        let corner = Pattern::new(1 << 20, 1 << 20, [vec![0], vec![1; 1 << 20]].concat(), vec![5])?.to(exec)?;
        assert_eq!(column.multiply_with(column.t(), &SpgemmOptions::new().mask(&corner))?.values().to_vec()?, [1.0]);
    }

    let Some(folder) = common::data("matrices") else { return Ok(()) };
    let arrow: Csr<f64> = sparsile::io::read(folder.join("arrow.mtx.gz"))?.to(exec)?;
    assert_refused(arrow.multiply(arrow.t()), ErrorKind::Overflow, "use 64-bit indices");
    Ok(())
}

fn more_terms_than_the_index_type_counts(exec: &Exec) -> Result<()> {
    let a = ones(exec, 1291, 1291)?;
    let square = a.multiply(&a)?;
    assert!(square.pattern().same_as(a.pattern())? && square.values().to_vec()?.iter().all(|&sum| sum == 1291.0));
    Ok(())
}

common::beside_the_reference!(spgemm, spgemm_types, spgemm_semirings, spgeam, scatter_min);
common::on_every_executor!(
    empty_factors,
    columns_are_sorted_and_cancelled_entries_stay,
    terms_are_added_in_ascending_inner_index,
    random_matrices_agree_with_dense_arithmetic,
    views_and_semirings,
    plans_take_new_values_and_refuse_other_patterns,
    galerkin_product_of_a_laplacian,
    wrong_operands_are_refused,
    results_that_are_too_large_are_refused,
);

mod more_terms_than_the_index_type_counts {
    crate::common::on_every_executor!(@each [] more_terms_than_the_index_type_counts: rayon, cuda);
    crate::common::on_every_executor!(@each [#[ignore = "slow"]] more_terms_than_the_index_type_counts: reference, opencl);
}

#[test]
fn borrowed_rows_whose_offsets_start_late() -> Result<()> {
    let (offsets, columns, values) = ([0, 1, 3, 4], [1, 0, 1, 1], [9.0, 1.0, 2.0, 3.0]);
    let view = CsrView::<f64>::new(2, 2, &offsets[1..], &columns, &values)?;
    for exec in [Exec::reference(), Exec::default()] {
        let view = view.on(&exec)?;
        assert_eq!(dense(&view.multiply(&view)?)?, [[1.0, 8.0], [0.0, 9.0]]);
        assert_eq!(dense(&view.add(view.t())?)?, [[2.0, 2.0], [2.0, 6.0]]);
        let masked = view.multiply_with(&view, &SpgemmOptions::new().mask(ones(&exec, 2, 2)?.pattern()))?;
        assert_eq!(masked.values().to_vec()?, [1.0, 8.0, 9.0]);
    }
    Ok(())
}
