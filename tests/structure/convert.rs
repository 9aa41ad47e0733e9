//! Unsorted arrays, triplets, dense matrices and blocks.

use crate::common::{assert_refused, dense, on_every_executor, sparse};
use sparsile::ErrorKind::{Invalid, OutOfRange, Overflow, Shape};
use sparsile::generate::{Family, random_values, with_random_values};
use sparsile::{BlockCsr, Csr, Dense, Exec, Pattern, Result, Triplets, UnsortedCsr, Vector};

on_every_executor!(unsorted_arrays, triplets, dense_matrices, blocks, block_products);

fn unsorted_arrays(exec: &Exec) -> Result<()> {
    let raw = |offsets: &[i32], columns: &[i32]| {
        let values = Vector::from_iter((1..=columns.len()).map(|value| value as f64)).to(exec)?;
        UnsortedCsr::new(
            offsets.len() - 1,
            3,
            Vector::from_slice(exec, offsets)?,
            Vector::from_slice(exec, columns)?,
            values,
        )
    };
    for (columns, is_sorted, has_duplicates) in [
        ([0, 1, 2, 2], true, false),
        ([0, 1, 1, 0], true, true),
        ([2, 0, 1, 1], false, false),
        ([2, 0, 2, 1], false, true),
    ] {
        let a = raw(&[0, 3, 3, 4], &columns)?;
        assert_eq!((a.is_sorted()?, a.has_duplicates()?), (is_sorted, has_duplicates), "{columns:?}");
    }
    let a = raw(&[0, 3, 3, 4], &[2, 0, 2, 1])?;
    let sorted = a.sorted()?;
    assert_eq!((sorted.column_ids().to_vec()?, sorted.values().to_vec()?), (vec![0, 2, 2, 1], vec![2., 1., 3., 4.]));
    assert_eq!(dense(&a.to_csr()?)?, [[2., 0., 4.], [0., 0., 0.], [0., 4., 0.]]);
    assert_eq!(dense(&raw(&[0, 2], &[0, 2])?.to_csr()?)?, [[1., 0., 2.]]);
    assert_refused(raw(&[0, 3], &[2, 0, 3]), OutOfRange, "column 3");
    assert_refused(raw(&[0, 2, 1, 2], &[1, 0]), Invalid, "row 1 goes from 2 to 1");
    assert_refused(raw(&[0, 1], &[1, 0]), Shape, "last offset");
    Ok(())
}

fn triplets(exec: &Exec) -> Result<()> {
    let list = Triplets::from_arrays(2, 2, vec![0, 1, 0], vec![0, 0, 1], vec![1., 2., 3.])?.to(exec)?;
    assert_eq!(list.to_csr()?.mul(&Vector::from_slice(exec, &[1., 10.])?)?.to_vec()?, [31., 2.]);
    assert_eq!(list.to_csc()?.values().to_vec()?, [1., 2., 3.]);
    let lone = Triplets::from_arrays(5, 4, vec![2], vec![3], vec![1.])?.to(exec)?.to_csr()?;
    assert_eq!(lone.pattern().offsets().to_vec()?, [0, 0, 0, 1, 1, 1]);
    let back = lone.t().to_triplets()?;
    assert_eq!((back.rows(), back.row_ids().to_vec()?, back.column_ids().to_vec()?), (4, vec![3], vec![2]));
    Ok(())
}

fn dense_matrices(exec: &Exec) -> Result<()> {
    let source = Dense::from_columns(2, 3, vec![1., 0., -0., 0., f64::INFINITY, 3.])?.to(exec)?;
    let a = Csr::<f64>::from_dense(&source)?;
    assert_eq!((a.pattern().offsets().to_vec()?, a.pattern().column_ids().to_vec()?), (vec![0, 2, 3], vec![0, 2, 2]));
    assert_eq!(a.to_dense()?.to_vec()?, [1., 0., f64::INFINITY, 0., 0., 3.]);

    let mut frame = Dense::from_rows(3, 3, Vector::filled(exec, 9, 9.)?)?;
    a.pattern().to_dense_into(&mut frame.view_mut()?.block(0..3, 1..3)?.t())?;
    assert_eq!(frame.to_vec()?, [9., 1., 0., 9., 0., 0., 9., 1., 1.]);
    assert_refused(a.to_dense_into(&mut frame), Shape, "2x3 matrix cannot be written into a 3x3");
    assert_eq!(frame.to_vec()?[0], 9.);
    for (rows, cols) in [(0, 3), (3, 0)] {
        let empty = Csr::<f64>::from_dense(&Dense::zeros(exec, rows, cols)?)?;
        assert_eq!((empty.pattern().offsets().to_vec()?, empty.to_dense()?.cols()), (vec![0; rows + 1], cols));
    }
    Ok(())
}

fn blocks(exec: &Exec) -> Result<()> {
    let rows = [[1., 0., 0., 0., 0., 2.], [0., 0., 3., 0., 0., 0.], [0., 4., 0., 0., 0., 0.]];
    let a = sparse(exec, &rows)?;
    let blocks = a.to_block_csr(3)?;
    assert_eq!(
        blocks.values().to_vec()?,
        [[1., 0., 0., 0., 0., 3., 0., 4., 0.], [0., 0., 2., 0., 0., 0., 0., 0., 0.]].concat()
    );
    assert_eq!((blocks.to_csr()?.nnz(), dense(&blocks.to_csr()?)?), (18, dense(&a)?));
    let x = Dense::from_rows(6, 2, Vector::from_iter((0..12).map(f64::from)).to(exec)?)?;
    assert_eq!(blocks.mul(&x)?.to_vec()?, [20., 23., 12., 15., 8., 12.]);

    assert_refused(a.to_block_csr(2), Shape, "2x2 do not divide a 3x6");
    assert_refused(a.to_block_csr(0), Invalid, "at least one row");
    assert_refused(BlockCsr::new(blocks.pattern(), 2, blocks.values().clone()), Shape, "18 values for 2 blocks");
    let lone = Csr::from_pattern(&Pattern::<i32>::identity(exec, 50_000)?, Vector::filled(exec, 50_000, 1.)?)?;
    assert_refused(lone.to_block_csr(50_000), Overflow, "2500000000 or more entries");
    Ok(())
}

/// Rows of 81 terms cross the runs of the summation order in the middle of a block.
fn block_products(exec: &Exec) -> Result<()> {
    let a = with_random_values::<f64, i32>(&Family::Elasticity.pattern(0.001)?)?;
    let x = random_values::<f64>(a.cols(), 1)?;
    let blocks = a.to(exec)?.to_block_csr(3)?;
    assert_eq!(blocks.values().len(), a.nnz());
    assert_eq!(blocks.mul(&Vector::from_slice(exec, &x)?)?.to_vec()?, a.mul(&x)?);
    Ok(())
}
