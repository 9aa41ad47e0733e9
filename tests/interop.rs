//! Other crates' types. Each module needs the feature of its name.

#![cfg(any(
    feature = "faer",
    feature = "nalgebra-sparse",
    feature = "ndarray",
    feature = "petgraph",
    feature = "serde",
    feature = "sprs"
))]
#![allow(unused, reason = "each feature uses a part of this")]

mod common;

use common::{assert_refused, dense, on_every_executor, sparse};
use sparsile::{Complex, Csc, Csr, CsrView, Dense, ErrorKind, Exec, Result, Triplets, Vector};

const ROWS: [[f64; 3]; 2] = [[1.0, 0.0, 2.0], [0.0, 3.0, 4.0]];

fn wide() -> Result<Csr<f64, usize>> {
    sparse(&Exec::default(), &ROWS)?.cast_index()
}

/// Where the three arrays lie, to tell a move from a copy.
fn addresses(matrix: &Csr<f64, usize>) -> Result<(*const usize, *const usize, *const f64)> {
    let (offsets, columns) = matrix.pattern().as_slices()?;
    Ok((offsets.as_ptr(), columns.as_ptr(), matrix.values().as_slice()?.as_ptr()))
}

#[cfg(feature = "nalgebra-sparse")]
mod with_nalgebra {
    use super::*;
    use nalgebra::{DMatrix, Matrix3x2, Vector3, dmatrix, dvector};
    use nalgebra_sparse::{CooMatrix, CscMatrix, CsrMatrix};

    #[test]
    fn compressed_matrices_move_both_ways_in_their_memory() -> Result<()> {
        let ours = wide()?;
        let before = addresses(&ours)?;
        let theirs = CsrMatrix::try_from(ours)?;
        assert_eq!(DMatrix::from(&theirs), dmatrix![1.0, 0.0, 2.0; 0.0, 3.0, 4.0]);
        assert_eq!(CsrView::try_from(&theirs)?.mul(&dvector![1.0, 10.0, 100.0])?, dvector![201.0, 430.0]);

        let by_columns = CscMatrix::try_from(Csr::try_from(theirs)?.into_transpose())?;
        assert_eq!(CsrView::try_from(&by_columns)?.mul(&dvector![1.0, 10.0])?, dvector![1.0, 30.0, 42.0]);
        assert_eq!(addresses(Csc::try_from(by_columns)?.as_transpose())?, before);
        Ok(())
    }

    #[test]
    fn triplets_keep_their_order_and_repeats() -> Result<()> {
        let theirs = CooMatrix::try_from_triplets(2, 3, vec![1, 0, 1], vec![2, 0, 2], vec![1.0, 2.0, 4.0]).unwrap();
        assert_eq!(dense(&Triplets::try_from(&theirs)?.to_csr()?)?, [[2.0, 0.0, 0.0], [0.0, 0.0, 5.0]]);
        assert_eq!(CooMatrix::try_from(Triplets::try_from(theirs.clone())?)?, theirs);
        Ok(())
    }

    #[test]
    fn dense_views_are_operands() -> Result<()> {
        let (a, x) = (wide()?, Matrix3x2::new(1.0, -1.0, 10.0, 0.0, 100.0, 1.0));
        assert_eq!(a.mul(&x)?, dmatrix![201.0, 1.0; 430.0, 4.0]);
        assert_eq!(a.mul(&Vector3::new(0.0, 1.0, 0.0))?, dvector![0.0, 3.0]);

        let mut y = DMatrix::from_element(3, 3, 7.0);
        a.mul_into(&x, &mut y.view_with_steps_mut((0, 1), (2, 2), (1, 0)))?;
        assert_eq!(y, dmatrix![7.0, 201.0, 1.0; 7.0, 7.0, 7.0; 7.0, 430.0, 4.0]);
        assert_refused(a.mul(&x.row(0)), ErrorKind::Shape, "3 rows, not 1");
        Ok(())
    }

    fn matrices_come_from_any_executor(exec: &Exec) -> Result<()> {
        let theirs = CsrMatrix::try_from(sparse(exec, &ROWS)?)?;
        assert_eq!(theirs.csr_data(), (&[0, 2, 4][..], &[0, 2, 1, 2][..], &[1.0, 2.0, 3.0, 4.0][..]));
        Ok(())
    }

    on_every_executor!(matrices_come_from_any_executor);
}

#[cfg(feature = "ndarray")]
mod with_ndarray {
    use super::*;
    use ndarray::{Array1, Array2, ShapeBuilder, array, s};

    #[test]
    fn strided_views_are_operands() -> Result<()> {
        let (a, x) = (wide()?, array![[1.0, 10.0, 100.0], [-1.0, 0.0, 1.0]]);
        assert_eq!(a.mul(&x.t())?, array![[201.0, 1.0], [430.0, 4.0]]);
        assert_eq!(a.mul(&*x.row(1))?, array![1.0, 4.0]);
        assert_eq!(a.mul(&array![2.0].broadcast(3).unwrap())?, array![6.0, 14.0]);
        assert_eq!(a.mul(&Array2::<f64>::zeros((3, 0)))?.dim(), (2, 0));

        // Interleaved outputs, each of which must leave the other alone.
        let mut y = Array2::<f64>::zeros((4, 2).f());
        let (mut even, mut odd) = y.multi_slice_mut((s![..;2, ..], s![1..;2, ..]));
        a.mul_into(&x.t(), &mut even)?;
        a.mul_add(2.0, &x.t(), 0.0, &mut odd)?;
        assert_eq!(y, array![[201.0, 1.0], [402.0, 2.0], [430.0, 4.0], [860.0, 8.0]]);
        Ok(())
    }

    #[test]
    fn a_shared_output_is_copied_first() -> Result<()> {
        let first = Array1::<f64>::zeros(8).into_shared().slice_move(s![..;4]);
        let mut second = first.clone();
        wide()?.mul_into(&array![1.0, 10.0, 100.0], &mut second)?;
        assert_eq!((first.to_vec(), second.to_vec()), (vec![0.0; 2], vec![201.0, 430.0]));
        Ok(())
    }

    #[test]
    fn negative_strides_are_refused() -> Result<()> {
        let (a, x, mut y) = (wide()?, array![[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]], Array2::from_elem((2, 2), 7.0));
        let backwards = x.slice(s![..;-1, ..]);
        for exec in [Exec::default(), Exec::reference()] {
            assert_refused(a.to(&exec)?.mul_into(&backwards, &mut y), ErrorKind::Unsupported, "negative stride");
            assert_refused(Dense::zeros(&exec, 3, 2)?.copy_from(&backwards), ErrorKind::Unsupported, "negative stride");
        }
        assert_refused(a.pack()?.mul_into(&backwards, &mut y), ErrorKind::Unsupported, "negative stride");
        assert_refused(a.mul_into(&x, &mut y.slice_mut(s![.., ..;-1])), ErrorKind::Unsupported, "negative stride");
        assert_eq!(y, Array2::from_elem((2, 2), 7.0));
        assert_eq!(a.mul(&x.slice(s![.., ..1;-1]))?, array![[11.0], [29.0]]);
        Ok(())
    }
}

#[cfg(feature = "sprs")]
mod with_sprs {
    use super::*;
    use sprs::{CsMat, CsMatView};

    #[test]
    fn matrices_move_and_are_lent_in_their_memory() -> Result<()> {
        let ours = wide()?;
        let before = addresses(&ours)?;
        assert_eq!(CsMatView::try_from(&ours)?.data().as_ptr(), before.2);
        let ours = ours.into_transpose();
        assert_eq!(CsMatView::try_from(&ours)?.get(2, 1), Some(&4.0));
        let theirs = CsMat::try_from(ours)?;
        assert!(theirs.is_csc() && theirs.shape() == (3, 2));
        assert_eq!(dense(&Csr::try_from(theirs.clone())?)?, [[1.0, 0.0], [0.0, 3.0], [2.0, 4.0]]);
        assert_eq!(addresses(Csc::try_from(theirs)?.as_transpose())?, before);
        Ok(())
    }

    #[test]
    fn views_need_not_start_at_0() -> Result<()> {
        let by_rows = CsMat::try_from(wide()?)?;
        assert_eq!(CsrView::try_from(by_rows.slice_outer(1..))?.mul(&[1.0, 10.0, 100.0])?, [430.0]);
        assert_eq!(CsrView::try_from(by_rows.slice_outer(2..))?.rows(), 0);
        assert_eq!(CsrView::try_from(by_rows.to_csc().slice_outer(1..))?.mul(&[10.0, 100.0])?, [200.0, 430.0]);
        let shifted = CsMat::new((1, 2), vec![5, 6], vec![1], vec![9.0]);
        assert_eq!(dense(&Csr::try_from(shifted)?)?, [[0.0, 9.0]]);
        Ok(())
    }
}

#[cfg(feature = "faer")]
mod with_faer {
    use super::*;
    use faer::dyn_stack::{MemBuffer, MemStack};
    use faer::matrix_free::{BiLinOp, IdentityPrecond, LinOp, conjugate_gradient as cg};
    use faer::sparse::{SparseColMatRef, SparseRowMatRef, SymbolicSparseRowMatRef};
    use faer::{Mat, MatMut, MatRef, Par, col, mat};

    #[test]
    fn sparse_views_go_both_ways() -> Result<()> {
        let ours = sparse(&Exec::default(), &ROWS)?;
        let lent = SparseRowMatRef::try_from(&ours)?;
        assert_eq!(lent.to_dense(), mat![[1.0, 0.0, 2.0], [0.0, 3.0, 4.0]]);
        assert_eq!(CsrView::try_from(lent)?.mul(&col![1.0, 10.0, 100.0])?, col![201.0, 430.0]);
        let ours = ours.into_transpose();
        let lent = SparseColMatRef::try_from(&ours)?;
        assert_eq!(
            CsrView::try_from(lent)?.mul(&mat![[1.0, 0.0], [10.0, 1.0]])?,
            mat![[1.0, 0.0], [30.0, 3.0], [42.0, 4.0]]
        );
        Ok(())
    }

    #[test]
    fn only_sorted_and_compressed_views_are_borrowed() -> Result<()> {
        let view = |offsets: &'static [u32], lengths: Option<&'static [u32]>| {
            let symbolic = SymbolicSparseRowMatRef::new_unsorted_checked(1, 3, offsets, lengths, &[2, 0, 1, 0]);
            CsrView::try_from(SparseRowMatRef::new(symbolic, &[1.0, 2.0, 3.0, 4.0]))
        };
        assert_eq!(dense(&view(&[1, 3], Some(&[2]))?.to_csr()?)?, [[2.0, 3.0, 0.0]]);
        assert_refused(view(&[1, 3], Some(&[1])), ErrorKind::Unsupported, "not compressed");
        assert_refused(view(&[0, 2], None), ErrorKind::Invalid, "must ascend");
        let too_wide = Csr::<f64, u32>::empty(&Exec::default(), 1, 1 << 31)?;
        assert_refused(SparseRowMatRef::try_from(&too_wide), ErrorKind::Overflow, "64-bit");
        Ok(())
    }

    #[test]
    fn operators_transpose_and_conjugate() -> Result<()> {
        type C = Complex<f64>;
        let c = |re: i32, im: i32| C::new(re.into(), im.into());
        let a = sparse(&Exec::default(), &[[c(0, 1), c(2, 1)], [c(0, 0), c(3, 0)]])?;
        let (packed, backwards) = (a.pack()?, mat![[c(0, 1)], [c(1, 0)]]);
        type Apply<'a> = &'a dyn Fn(MatMut<'_, C>, MatRef<'_, C>, &mut MemStack);
        let result = |apply: Apply<'_>| {
            let mut y = Mat::zeros(2, 1);
            apply(y.as_mut(), backwards.reverse_rows(), MemStack::new(&mut []));
            [y[(0, 0)], y[(1, 0)]]
        };
        assert_eq!(result(&|y, x, stack| LinOp::apply(&a, y, x, Par::Seq, stack)), [c(-1, 3), c(0, 3)]);
        assert_eq!(result(&|y, x, stack| a.conj_apply(y, x, Par::Seq, stack)), [c(1, 1), c(0, 3)]);
        assert_eq!(result(&|y, x, stack| packed.conj_apply(y, x, Par::Seq, stack)), [c(1, 1), c(0, 3)]);
        assert_eq!(result(&|y, x, stack| a.transpose_apply(y, x, Par::Seq, stack)), [c(0, 1), c(2, 4)]);
        assert_eq!(result(&|y, x, stack| a.adjoint_apply(y, x, Par::Seq, stack)), [c(0, -1), c(2, 2)]);
        Ok(())
    }

    fn their_solver_runs_on_our_product(exec: &Exec) -> Result<()> {
        let a = sparse(exec, &[[2.0, -1.0, 0.0], [-1.0, 2.0, -1.0], [0.0, -1.0, 2.0]])?;
        let (b, mut x, identity) = (mat![[0.0], [0.0], [4.0]], Mat::zeros(3, 1), IdentityPrecond { dim: 3 });
        let mut memory = MemBuffer::new(cg::conjugate_gradient_scratch(identity, &a, 1, Par::Seq));
        let (params, stack) = (Default::default(), MemStack::new(&mut memory));
        cg::conjugate_gradient(x.as_mut(), identity, &a, b.as_ref(), params, |_| {}, Par::Seq, stack).unwrap();
        assert!((x - mat![[1.0], [2.0], [3.0]]).norm_max() < 1e-12);
        Ok(())
    }

    on_every_executor!(their_solver_runs_on_our_product);
}

#[cfg(feature = "petgraph")]
mod with_petgraph {
    use super::*;
    use petgraph::graph::{DiGraph, UnGraph};
    use sparsile::graph::Graph;

    #[test]
    fn directed_graphs_keep_their_indices() -> Result<()> {
        let mut theirs = DiGraph::<(), f64>::from_edges([(2, 0, 0.5), (0, 1, 1.5), (0, 1, 2.5)]);
        theirs.add_node(());
        let back = DiGraph::<(), f64>::try_from(&Graph::<i32>::from_weighted_petgraph(&theirs, |&weight| weight)?)?;
        let edges = back.raw_edges().iter().map(|edge| (edge.source().index(), edge.target().index(), edge.weight));
        assert_eq!((back.node_count(), Vec::from_iter(edges)), (4, vec![(2, 0, 0.5), (0, 1, 1.5), (0, 1, 2.5)]));
        Ok(())
    }

    #[test]
    fn undirected_edges_go_both_ways_under_one_id() -> Result<()> {
        let ours = Graph::<i32>::from_petgraph(&UnGraph::<(), ()>::from_edges([(1, 1), (0, 1)]))?;
        assert_eq!((ours.sources().to_vec()?, ours.targets().to_vec()?), (vec![1, 0, 1], vec![1, 1, 0]));
        assert_eq!((ours.edge_ids()?.to_vec()?, ours.weights().is_none()), (vec![0, 1, 1], true));
        Ok(())
    }

    #[test]
    fn a_narrow_index_is_refused() -> Result<()> {
        let with_nodes = |nodes| DiGraph::<(), f64, u8>::try_from(&Graph::new(nodes, vec![0], vec![1])?);
        assert_eq!(with_nodes(255)?.node_count(), 255);
        assert_refused(with_nodes(256), ErrorKind::Overflow, "limit is 255");
        Ok(())
    }
}

#[cfg(feature = "serde")]
mod with_serde {
    use super::*;
    use serde::{Serialize, de::DeserializeOwned};
    use sparsile::graph::Graph;

    /// The texts are version 1 of the stored format, and must stay readable.
    #[track_caller]
    fn assert_stored_as<T: Serialize + DeserializeOwned>(value: &T, format: &str, fields: &str) {
        let text = format!(r#"{{"format":"{format}","version":1,{fields}}}"#);
        assert_eq!(serde_json::to_string(value).unwrap(), text);
        assert_eq!(serde_json::to_string(&serde_json::from_str::<T>(&text).unwrap()).unwrap(), text);
    }

    fn the_stored_format_stays(exec: &Exec) -> Result<()> {
        let (a, arrays) = (sparse(exec, &ROWS)?, r#""offsets":[0,2,4],"indices":[0,2,1,2]"#);
        let values = r#""values":[1.0,2.0,3.0,4.0]"#;
        assert_stored_as(&a, "csr", &format!(r#""rows":2,"cols":3,{arrays},{values}"#));
        assert_stored_as(a.pattern(), "pattern", &format!(r#""rows":2,"cols":3,{arrays}"#));
        assert_stored_as(a.values(), "vector", values);
        let by_columns = Dense::from_columns(2, 2, a.values().clone())?;
        assert_stored_as(&by_columns, "dense", &format!(r#""rows":2,"cols":2,"by_rows":false,{values}"#));
        assert_stored_as(&a.into_transpose(), "csc", &format!(r#""rows":3,"cols":2,{arrays},{values}"#));

        let list = Triplets::from_arrays(2, 1, vec![1], vec![0], vec![Complex::new(0.5, -1.0)])?.to(exec)?;
        assert_stored_as(
            &list,
            "triplets",
            r#""rows":2,"cols":1,"row_ids":[1],"column_ids":[0],"values":[[0.5,-1.0]]"#,
        );
        let graph = Graph::new(3, vec![2], vec![0])?.with_weights(vec![0.5])?.to(exec)?;
        assert_stored_as(&graph, "graph", r#""nodes":3,"sources":[2],"targets":[0],"weights":[0.5],"edge_ids":null"#);
        Ok(())
    }

    on_every_executor!(the_stored_format_stays);

    #[test]
    fn loading_checks_everything() -> Result<()> {
        let text = serde_json::to_string(&wide()?).unwrap();
        for (good, bad, words) in [
            (r#""csr""#, r#""csc""#, r#"the format is "csc", not "csr""#),
            (r#""version":1,"rows""#, r#""version":2,"height""#, "the version is 2"),
            (r#""rows":2"#, r#""rows":1000000000000000"#, "need one offset more"),
            ("[0,2,4]", "[0,5,4]", "offsets must ascend"),
            ("[0,2,1,2]", "[0,2,1,3]", "out of range"),
            ("[0,2,1,2]", "[2,0,1,2]", "columns must ascend"),
            (",4.0]", "]", "3 values for 4 entries"),
        ] {
            let cause = serde_json::from_str::<Csr<f64>>(&text.replace(good, bad)).unwrap_err();
            assert!(cause.to_string().contains(words), "{bad}: {cause}");
        }
        Ok(())
    }
}
