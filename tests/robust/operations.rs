//! A list of operations that together use every kernel.

use crate::operands::{Bits, Inputs, Outputs, entries, ids, reals, wide};
use sparsile::graph::{Aggregation, Exclusion, Graph, SampleOptions, Sampler, WalkOptions, Walker};
use sparsile::solve::{Jacobi, Method, Solver, Stored};
use sparsile::vector::{self, IndexMap};
use sparsile::{
    AssemblyPlan, Csr, Dense, Dirichlet, Exec, Index, MulOptions, Operand, Pattern, Permutation, Result, expr,
};
use sparsile::{SpgeamPlan, SpgemmAlgorithm, SpgemmOptions, SpgemmPlan, Strategy, Triplets, UnsortedCsr, Vector};

/// Only its last step writes an output. It returns its other results.
pub type Operation<I> = fn(&Inputs<I>, &mut Outputs<I>) -> Result<Bits>;

/// The operations whose names start with one of these words.
pub fn named<I: Index>(words: &[&str]) -> Vec<(&'static str, Operation<I>)> {
    let all = [products(), sparse_products(), structure(), systems()].concat();
    let chosen = Vec::from_iter(all.into_iter().filter(|(name, _)| words.iter().any(|word| name.starts_with(word))));
    assert!(
        words.iter().all(|word| chosen.iter().any(|(name, _)| name.starts_with(word))),
        "one of {words:?} is unknown"
    );
    chosen
}

/// What takes factors of any shape.
pub const ANY_SHAPE: &[&str] = &["spmv", "dense", "spgemm", "spgeam", "build", "structure", "vector"];
/// What takes a square matrix with a full diagonal.
pub const SQUARE: &[&str] = &["solve", "sample", "paths"];
/// The usual variant of each main operation.
pub const MAIN: &[&str] = &[
    "spmv",
    "dense, spmm",
    "dense, packed",
    "dense, sddmm",
    "wide",
    "spgemm, automatic",
    "spgemm, planned",
    "spgeam, sum",
    "build, from arrays",
    "build, by sorting",
    "structure, transpose",
    "structure, ranges",
    "structure, permute",
    "structure, lookup",
    "solve, CG",
    "solve, conditions",
    "sample, neighbours",
];

/// The results of an operation, and then all outputs.
pub fn outcome<I: Index>(operation: Operation<I>, inputs: &Inputs<I>) -> Result<Bits> {
    let mut outputs = inputs.outputs();
    Ok([operation(inputs, &mut outputs)?, outputs.bits()?].concat())
}

fn nothing((): ()) -> Bits {
    Bits::new()
}

fn products<I: Index>() -> Vec<(&'static str, Operation<I>)> {
    fn spmv<I: Index>(of: &Inputs<I>, out: &mut Outputs<I>, strategy: Strategy) -> Result<Bits> {
        of.a.mul_with(&of.x, &mut out.y, &MulOptions::new().beta(0.5).strategy(strategy)).map(nothing)
    }
    vec![
        ("spmv, automatic", |of, out| spmv(of, out, Strategy::Automatic)),
        ("spmv, classical", |of, out| spmv(of, out, Strategy::Classical)),
        ("spmv, load-balance", |of, out| spmv(of, out, Strategy::LoadBalance)),
        ("spmv, merge-path", |of, out| spmv(of, out, Strategy::MergePath)),
        ("spmv, transposed", |of, out| of.a.t().mul_add(2.0, &of.y, 0.5, &mut out.x).map(nothing)),
        ("spmv, strided", |of, out| of.a.mul_into(&of.xs.view().column(1)?, &mut out.y).map(nothing)),
        ("spmv, packed", |of, out| of.a.pack()?.mul_add(2.0, &of.x, 0.5, &mut out.y).map(nothing)),
        ("dense, spmm", |of, out| of.a.mul_add(2.0, &of.xs, 0.5, &mut out.ys).map(nothing)),
        ("spmv, packed residual", |of, _| {
            let (mut r, mut scales) = (of.y.clone(), of.y.clone());
            Stored::residual(&of.a.pack()?, &of.x, &mut r, &mut scales)?;
            Ok([reals(&r)?, reals(&scales)?].concat())
        }),
        ("dense, packed", |of, out| of.a.pack()?.mul_add(2.0, &of.xs, 0.5, &mut out.ys).map(nothing)),
        ("dense, sddmm", |of, out| out.a.sddmm(2.0, &of.ys, &of.xs.t(), 0.5).map(nothing)),
        ("dense, padded sddmm", |of, out| {
            let right = of.xs.t().block(1..4, 0..of.a.cols())?;
            out.a.sddmm(2.0, &of.ys.view().block(0..of.a.rows(), 1..4)?, &right, 0.5).map(nothing)
        }),
        ("wide, spmm", |of, _| reals(of.a.mul(&wide(of.exec(), of.a.cols())?)?.elements())),
        ("wide, sddmm", |of, out| {
            let (left, right) = (wide(of.exec(), of.a.rows())?, wide(of.exec(), of.a.cols())?);
            out.a.sddmm(2.0, &left, &right.t(), 0.5).map(nothing)
        }),
        ("dense, bias", |of, out| out.a.add_column_bias(2.0, &of.x).map(nothing)),
        ("dense, rows", |of, _| {
            let narrow = of.xs.view().block(0..of.xs.rows(), 1..4)?.select_rows(&of.column_order)?;
            Ok([reals(narrow.elements())?, reals(of.ys.select_rows(&of.row_order)?.elements())?].concat())
        }),
    ]
}

fn sparse_products<I: Index>() -> Vec<(&'static str, Operation<I>)> {
    fn spgemm<I: Index>(of: &Inputs<I>, options: SpgemmOptions<'_, f64, I>) -> Result<Bits> {
        entries(&of.a.multiply_with(&of.b, &options)?)
    }
    vec![
        ("spgemm, automatic", |of, _| spgemm(of, SpgemmOptions::new())),
        ("spgemm, heap", |of, _| spgemm(of, SpgemmOptions::new().algorithm(SpgemmAlgorithm::Heap))),
        ("spgemm, hash", |of, _| spgemm(of, SpgemmOptions::new().algorithm(SpgemmAlgorithm::Hash))),
        ("spgemm, dense", |of, _| spgemm(of, SpgemmOptions::new().algorithm(SpgemmAlgorithm::Dense))),
        ("spgemm, masked", |of, _| spgemm(of, SpgemmOptions::new().mask(of.mask.pattern()))),
        ("spgemm, complement and addend", |of, _| {
            spgemm(of, SpgemmOptions::new().mask_complement(of.mask.pattern()).addend(&of.mask))
        }),
        ("spgemm, planned", |of, out| {
            SpgemmPlan::new(&of.a, &of.b)?.multiply_into(&of.a, &of.b, &mut out.product).map(nothing)
        }),
        ("spgeam, sum", |of, _| entries(&of.a.add(&of.beside)?)),
        ("spgeam, entry by entry", |of, _| entries(&of.a.multiply_entries(&of.beside)?)),
        ("spgeam, planned", |of, out| {
            SpgeamPlan::new(&of.a, &of.beside)?.add_into(&of.a, &of.beside, &mut out.sum).map(nothing)
        }),
    ]
}

/// The rows of `a`'s entries, each with the column of another entry.
fn jumbled<I: Index>(of: &Inputs<I>) -> Result<(Vector<I>, Vector<I>)> {
    Ok((of.a.pattern().row_ids()?, of.a.pattern().column_ids().select(&of.entry_order)?))
}

fn structure<I: Index>() -> Vec<(&'static str, Operation<I>)> {
    vec![
        ("build, from arrays", |of, _| {
            let host = of.a.to(&Exec::reference())?;
            let [offsets, columns] =
                [host.pattern().offsets().to(of.exec())?, host.pattern().column_ids().to(of.exec())?];
            let pattern = Pattern::new(host.rows(), host.cols(), offsets, columns)?;
            entries(&Csr::from_pattern(&pattern, host.values().to(of.exec())?)?)
        }),
        ("build, from triplets", |of, _| {
            let (rows, columns) = jumbled(of)?;
            entries(&Triplets::from_arrays(of.a.rows(), of.a.cols(), rows, columns, of.a.values().clone())?.to_csr()?)
        }),
        ("build, by sorting rows", |of, _| {
            let (offsets, values) = (of.a.pattern().offsets(), of.a.values().clone());
            entries(&UnsortedCsr::new(of.a.rows(), of.a.cols(), offsets, jumbled(of)?.1, values)?.sorted()?.to_csr()?)
        }),
        ("build, by a plan", |of, out| {
            let plan = AssemblyPlan::from_triplets(&of.a.to_triplets()?)?;
            plan.assemble_into(&of.a.values().select(&of.entry_order)?, &mut out.a).map(nothing)
        }),
        ("build, from dense", |of, _| {
            let dense = of.a.select(..of.a.rows().min(40), ..of.a.cols().min(70))?.to_dense()?;
            let mut turned = Dense::zeros(of.exec(), dense.cols(), dense.rows())?;
            turned.copy_from(&dense.t())?;
            entries(&Csr::<f64, I>::from_dense(&turned)?)
        }),
        ("build, by casts", |of, _| {
            let cast = of.a.cast::<f32>()?.cast_index::<u64>()?.cast_index::<u32>()?;
            entries(&cast.cast_index::<I>()?.cast::<f64>()?)
        }),
        ("structure, transpose", |of, _| entries(&of.a.transpose()?)),
        ("structure, ranges", |of, _| entries(&of.a.select(of.a.rows() / 20.., ..of.a.cols() / 2)?)),
        ("structure, lists", |of, _| entries(&of.a.select(&of.row_order, &of.column_order)?)),
        ("structure, permute", |of, _| {
            let rows = Permutation::new(of.row_order.clone())?;
            entries(&of.a.permute(&rows, &Permutation::new(of.column_order.clone())?)?)
        }),
        ("structure, triangle", |of, _| entries(&of.a.upper(1)?)),
        ("structure, prune", |of, _| entries(&of.a.prune(0.2)?)),
        ("structure, shift", |of, _| entries(&of.a.plus_identity(2.0, 0.5)?)),
        ("structure, scale", |of, out| out.a.scale_rows(&of.y.reciprocal()?).map(nothing)),
        ("structure, lookup", |of, _| {
            let (rows, columns) = jumbled(of)?;
            ids(&of.a.lookup()?.find_all(&rows, &columns)?)
        }),
        ("structure, blocks", |of, _| {
            let (rows, cols) = (of.a.rows() / 3 * 3, of.a.cols() / 3 * 3);
            let blocks = of.a.select(..rows, ..cols)?.to_block_csr(3)?;
            Ok([entries(&blocks.to_csr()?)?, reals(&blocks.mul(&of.x.view().slice(0..cols)?)?)?].concat())
        }),
        ("vector, dot", |of, _| Ok(vec![vector::dot(&of.x, &of.x)?.to_bits()])),
        ("vector, row sums", |of, _| reals(&expr::row_sums((&of.a, expr::by_row(&of.y)), |(a, y)| a * y)?)),
        ("vector, sort and scan", |of, _| reals(&expr::scan(&expr::sort_by_key(&of.x, |x| (x, -x))?.1, |x| x)?)),
        ("vector, dense product", |of, _| reals(&of.x.as_dense().t().mul(&of.x)?)),
        ("vector, scatter", |of, out| {
            IndexMap::new(of.a.cols(), jumbled(of)?.1)?.scatter_add(of.a.values(), &mut out.x).map(nothing)
        }),
        ("vector, lower", |of, out| {
            Ok(out.x.scatter_min(&jumbled(of)?.1, of.a.values())?.to_vec()?.into_iter().map(u64::from).collect())
        }),
        ("vector, subtract", |of, _| ids(&of.a.pattern().column_ids().saturating_sub(&of.entry_order)?)),
    ]
}

fn systems<I: Index>() -> Vec<(&'static str, Operation<I>)> {
    fn solve<I: Index>(of: &Inputs<I>, out: &mut Outputs<I>, method: Method, block: usize) -> Result<Bits> {
        let a = of.a.plus_identity(4.0, 1.0)?;
        let jacobi = Jacobi::with_blocks(&a, block)?;
        let mut solver = Solver::new(method).preconditioner(&jacobi).restart(2).max_iterations(3);
        Ok(vec![solver.solve(&a, &of.y, &mut out.x)?.residual().to_bits()])
    }
    fn sample<I: Index>(of: &Inputs<I>, options: SampleOptions) -> Result<Bits> {
        let (sources, targets) = jumbled(of)?;
        let weights = Vector::from_iter((0..of.a.nnz()).map(|edge| (edge % 7) as f64)).to(of.exec())?;
        let graph = Graph::new(of.a.rows(), sources, targets)?.with_weights(weights)?;
        let seeds = of.row_order.view().slice(0..of.a.rows().min(20))?.to_vector()?;
        let sample = Sampler::new(&graph, &options)?.sample(&seeds, 0)?;
        let block = sample.blocks().last().expect("there is a hop");
        Ok([ids(sample.inputs())?, ids(block.edge_ids())?, entries(&block.mean::<f64>()?)?].concat())
    }
    vec![
        ("solve, CG", |of, out| solve(of, out, Method::Cg, 1)),
        ("solve, BiCGSTAB", |of, out| solve(of, out, Method::BiCgStab, 1)),
        ("solve, GMRES", |of, out| solve(of, out, Method::Gmres, 3)),
        ("solve, ILU(0)", |of, _| {
            let (a, mut x) = (of.a.plus_identity(4.0, 1.0)?, of.y.clone());
            sparsile::solve::LinearOperator::apply(&sparsile::solve::Incomplete::ilu0().factor(&a)?, &of.y, &mut x)?;
            reals(&x)
        }),
        ("solve, conditions", |of, out| {
            let fixed = of.a.rows() / 9;
            let mut conditions = Dirichlet::new(of.a.pattern(), of.row_order.view().slice(0..fixed)?.to_vector()?)?;
            conditions.apply(&of.x.view().slice(0..fixed)?, &mut out.a, &mut out.y).map(nothing)
        }),
        ("paths", |of, _| {
            let lengths = Csr::from_pattern(of.a.pattern(), expr::map(of.a.values(), |value| value.abs())?)?;
            if lengths.rows() == 0 { Ok(Bits::new()) } else { reals(&sparsile::graph::shortest_paths(&lengths, 0)?) }
        }),
        ("sample, neighbours", |of, _| sample(of, SampleOptions::neighbours([3, 2]).self_loops(true))),
        ("sample, weighted", |of, _| sample(of, SampleOptions::neighbours([2, 40]).weighted(true))),
        ("sample, for learning", |of, _| {
            let (sources, targets) = jumbled(of)?;
            let (graph, first) =
                (Graph::new(of.a.rows(), sources, targets)?, Vector::sequence(of.exec(), of.a.rows().min(20))?);
            let walks = Walker::new(&graph, &WalkOptions::new(3).node2vec(0.1, 2.0))?.walk(&first, 0)?;
            let sample = Sampler::new(&graph, &SampleOptions::neighbours([2]))?.sample_without(
                &first,
                &first,
                Exclusion::Pairs,
                0,
            )?;
            let heard = sample.blocks()[0].messages()?.aggregate(Aggregation::Max, &sample.gather(&of.x)?, None)?;
            Ok([ids(walks.elements())?, reals(heard.values().elements())?].concat())
        }),
        ("sample, LABOR", |of, _| sample(of, SampleOptions::labor([2]))),
        ("sample, layers", |of, _| sample(of, SampleOptions::layer_wise([9]))),
    ]
}
