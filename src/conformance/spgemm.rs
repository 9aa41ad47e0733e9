//! Products and sums of two sparse matrices.

use super::inputs::{Shape, awkward_values, name_of, values};
use super::{agree, matches};
use crate::random::Stream;
use crate::semiring::{MaxTimes, MinPlus, OrAnd, PlusTimes, Semiring};
use crate::{Complex, Csr, Exec, GalerkinPlan, Index, Pattern, Result, Scalar, SpgeamOptions, SpgeamPlan};
use crate::{SpgemmAlgorithm, SpgemmOptions, SpgemmPlan, bf16, f16};

const ALGORITHMS: [SpgemmAlgorithm; 4] =
    [SpgemmAlgorithm::Automatic, SpgemmAlgorithm::Heap, SpgemmAlgorithm::Hash, SpgemmAlgorithm::Dense];

/// Every algorithm, with and without masks and plans, on factors of many shapes in `f64`.
#[inline]
pub fn spgemm(exec: &Exec) -> Result<()> {
    for (a, b) in factors() {
        products::<f64, i32, _>(exec, &a, &b, &ALGORITHMS, PlusTimes)?;
    }
    let (a, p) = (stencil(3000), Shape::scattered("prolongation", 400, (0..3000).map(|row| 1 + row % 3)));
    let (a, p) = (a.matrix::<f64, i32>()?, p.matrix::<f64, i32>()?);
    agree(exec, "the Galerkin product", |exec| {
        let (a, p) = (a.to(exec)?, p.to(exec)?);
        let plan = GalerkinPlan::new(p.t(), &a, &p)?;
        let mut coarse = plan.zeros()?;
        plan.multiply_into(p.t(), &a, &p, &mut coarse)?;
        Ok(coarse)
    })
}

/// Products and sums in every value type and index width, conjugated and of patterns.
#[inline]
pub fn spgemm_types(exec: &Exec) -> Result<()> {
    let (a, b) = modest();
    let automatic = &ALGORITHMS[..1];
    products::<f32, i64, _>(exec, &a, &b, &ALGORITHMS, PlusTimes)?;
    products::<f16, u32, _>(exec, &a, &b, automatic, PlusTimes)?;
    products::<Complex<f64>, i32, _>(exec, &a, &b, automatic, PlusTimes)?;
    let (real, complex) = (a.matrix::<bf16, i32>()?, a.matrix::<Complex<f32>, i32>()?);
    agree(exec, "spgemm with a pattern", |exec| {
        let (a, b) = (real.to(exec)?, b.pattern()?.to(exec)?);
        Ok((a.multiply(&b)?, a.pattern().view().multiply_with(&b, &SpgemmOptions::<i64>::new())?))
    })?;
    agree(exec, "spgemm and spgeam, conjugated", |exec| {
        let a = complex.to(exec)?;
        let gram = a.conj().multiply_with(a.h(), &SpgemmOptions::new())?;
        Ok((gram.conj().add(gram.h())?, gram))
    })
}

/// Products and sums over the built-in semirings.
#[inline]
pub fn spgemm_semirings(exec: &Exec) -> Result<()> {
    let (a, b) = modest();
    let automatic = &ALGORITHMS[..1];
    products::<f32, i32, _>(exec, &a, &b, automatic, MinPlus)?;
    products::<i32, i32, _>(exec, &a, &b, automatic, MaxTimes)?;
    products::<bool, i32, _>(exec, &a, &b, automatic, OrAnd)
}

/// Sums and element-wise products, with and without plans, of matrices of many shapes.
#[inline]
pub fn spgeam(exec: &Exec) -> Result<()> {
    for shape in super::inputs::shapes() {
        sums::<f64, i32>(exec, &shape)?;
    }
    sums::<f32, i64>(exec, &super::inputs::mixed())
}

fn stencil(size: usize) -> Shape {
    Shape::banded("stencil", size, |row| {
        [-400, -20, -1, 0, 1, 20, 400].into_iter().filter(|&step| step != 1 || row % 20 != 19).collect()
    })
}

/// Small factors whose product has empty, short and long rows.
fn modest() -> (Shape, Shape) {
    let a = Shape::scattered("modest", 300, (0..90).map(|row| if row == 7 { 280 } else { row * 5 % 19 }));
    (a, Shape::scattered("", 9000, (0..300).map(|row| if row % 60 == 1 { 1500 } else { row * 3 % 41 })))
}

/// Pairs at the edges of the kernels' classes of rows.
fn factors() -> Vec<(Shape, Shape)> {
    let mut random = Stream::new(11);
    let mut power_law = |name, size| {
        Shape::scattered(name, size, Vec::from_iter((0..size).map(|_| 900 / (1 + random.below(900) as usize))))
    };
    let around_powers = || (0..14).flat_map(|bits| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1]);
    let blocks = || {
        Shape::banded("blocks", 330, |row| {
            let nodes = [-31, -30, -29, -6, -5, -1, 0, 1, 5, 6, 29, 30, 31].into_iter();
            nodes.flat_map(|node| (0..3).map(move |part| 3 * node + part - row as isize % 3)).collect()
        })
    };
    // Entries get one term, many thousands, and any number up to 154.
    let arrow_row = |row: usize| vec![usize::from(row < 512), 2 + (2 * row).isqrt(), 200 + row];
    vec![
        (Shape::scattered("no rows", 3, []), Shape::scattered("", 3, [1, 2, 3])),
        (Shape::scattered("no inner index", 0, [0, 0]), Shape::scattered("", 3, [])),
        (Shape::scattered("no columns", 2, [1, 2]), Shape::scattered("", 0, [0, 0])),
        (Shape::scattered("only empty rows are met", 2, [2, 0, 1]), Shape::scattered("", 4, [0, 0])),
        modest(),
        (stencil(2500), stencil(2500)),
        (blocks(), blocks()),
        (power_law("power law", 1200), power_law("", 1200)),
        (Shape::banded("lengths around powers of two", 42, |_| vec![0]), Shape::scattered("", 20_000, around_powers())),
        (Shape::scattered("dense", 70, [70; 20]), Shape::scattered("", 150, [150; 70])),
        (Shape::scattered("small and dense", 22, [22; 90]), Shape::scattered("", 22, [22; 22])),
        (
            Shape::scattered("one enormous row", 30_000, [2, 25_000, 0, 1025]),
            Shape::scattered("", 700_000, (0..30_000).map(|row| row % 4)),
        ),
        (
            Shape::scattered("an arrow's full row", 12_003, [12_003, 1]),
            Shape { name: "", cols: 12_203, rows: (0..12_003).map(arrow_row).collect() },
        ),
        (
            Shape::scattered("many terms on few entries", 5000, [5000, 33, 700]),
            Shape::scattered("", 3, (0..5000).map(|row| row % 3)),
        ),
        (
            Shape::scattered("far more columns than entries", 200, [0, 1, 2, 5, 14, 30]),
            Shape::scattered("", 2_000_000_000, (0..200).map(|row| row % 50)),
        ),
    ]
}

/// A pattern with some entries of `pattern` and some of its own. Some rows keep all, and some none.
fn overlapping<I: Index>(pattern: &Pattern<I>, seed: u64) -> Result<Shape> {
    let ((offsets, columns), cols) = (pattern.as_slices()?, pattern.cols());
    let mut random = Stream::new(seed);
    let row = |ends: &[I]| {
        let (kept, mut row) = (random.below(5), Vec::new());
        for column in &columns[ends[0].to_usize()..ends[1].to_usize()] {
            if random.below(4) < kept {
                row.push(column.to_usize());
            } else if kept > 0 {
                row.push((column.to_usize() + 1) % cols);
            }
        }
        row.extend((0..random.below(3).min(cols as u64)).map(|_| random.below(cols as u64) as usize));
        row.sort_unstable();
        row.dedup();
        row
    };
    Ok(Shape { name: "", cols, rows: offsets.windows(2).map(row).collect() })
}

fn awkward<T: Scalar, I: Index>(shape: &Shape) -> Result<Csr<T, I>> {
    let pattern = shape.pattern()?;
    Csr::from_pattern(&pattern, awkward_values(pattern.nnz(), 4))
}

/// One pair of factors in every form, at once, through a plan and as patterns.
fn products<T: Scalar, I: Index, S: Semiring<T::Compute> + Copy>(
    exec: &Exec,
    a: &Shape,
    b: &Shape,
    algorithms: &[SpgemmAlgorithm],
    semiring: S,
) -> Result<()> {
    let name = format!("spgemm {} ({}, {})", a.name, name_of::<T>(), name_of::<I>());
    let reference = Exec::reference();
    let (a, b) = (a.matrix::<T, I>()?.to(&reference)?, awkward::<T, I>(b)?);
    let other = overlapping(&a.pattern().multiply(b.pattern())?, 3)?.matrix::<T, I>()?;
    let (our_a, our_b, our_other) = (a.to(exec)?, b.to(exec)?, other.to(exec)?);
    for form in ["plain", "masked", "complement and addend"] {
        let expected = a.multiply_with(&b, &in_form(form, &other).semiring(semiring))?;
        for &algorithm in algorithms {
            let name = format!("{name}, {form}, {algorithm}");
            let options = in_form(form, &our_other).semiring(semiring).algorithm(algorithm);
            matches(exec, &name, our_a.multiply_with(&our_b, &options), &expected)?;
            let planned = || {
                let plan = SpgemmPlan::with_options(our_a.pattern(), our_b.pattern(), &options)?;
                let mut c = plan.zeros()?;
                // The second call meets whatever the first left in the plan and in the output.
                (0..2).try_for_each(|_| plan.multiply_with(&our_a, &our_b, &mut c, &options))?;
                Ok(c)
            };
            matches(exec, &format!("{name}, planned"), planned(), &expected)?;
        }
    }
    Ok(())
}

fn in_form<'a, T: Scalar, I: Index>(form: &str, other: &'a Csr<T, I>) -> SpgemmOptions<'a, T, I> {
    let (options, factors) = (SpgemmOptions::new(), values::<T::Compute>(2, 5));
    match form {
        "plain" => options,
        "masked" => options.mask(other.pattern()).alpha(factors[0]),
        _ => options.mask_complement(other.pattern()).alpha(factors[0]).addend(other).beta(factors[1]),
    }
}

fn sums<T: Scalar, I: Index>(exec: &Exec, shape: &Shape) -> Result<()> {
    let a = shape.matrix::<T, I>()?;
    let b = awkward::<T, I>(&overlapping(a.pattern(), 8)?)?;
    let factors = values::<T::Compute>(2, 5);
    agree(exec, &format!("spgeam {} ({}, {})", shape.name, name_of::<T>(), name_of::<I>()), |exec| {
        let (a, b) = (a.to(exec)?, b.to(exec)?);
        let scaled = SpgeamOptions::new().alpha(factors[0]).beta(factors[1]);
        let plan = SpgeamPlan::new(&a, &b)?;
        let mut planned = plan.zeros()?;
        plan.add_with(&a, &b, &mut planned, &scaled)?;
        let sums = (b.add(&a)?, (a.add_with(&b, &scaled)?, a.add_with(&b, &scaled.beta(<T::Compute>::ZERO))?));
        let patterns = (a.pattern().add(a.pattern())?, a.pattern().multiply_entries(b.pattern())?);
        Ok(((sums, planned), (a.multiply_entries(&b)?, patterns)))
    })
}
