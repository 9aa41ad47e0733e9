//! From a row and a column to a position.

use crate::common::{assert_refused, on_every_executor, sparse};
use sparsile::ErrorKind::{OutOfRange, Shape};
use sparsile::LookupKind::{Bitmap, Full, Hash, Search};
use sparsile::{Exec, Lookup, Pattern, Result, Vector};

on_every_executor!(kinds, queries);

fn kinds(exec: &Exec) -> Result<()> {
    let rows = [vec![3, 4, 5], vec![1, 32, 33, 70], vec![0, 500, 999], vec![]];
    let pattern = Pattern::new(4, 1000, vec![0, 3, 7, 10, 10], rows.concat())?.to(exec)?;
    for (allowed, expected) in [
        (&[Full, Bitmap, Hash][..], [Full, Bitmap, Hash]),
        (&[Bitmap], [Bitmap, Bitmap, Search]),
        (&[Hash], [Hash; 3]),
        (&[Full], [Full, Search, Search]),
        (&[], [Search; 3]),
    ] {
        let lookup = Lookup::with_kinds(&pattern, allowed)?;
        assert_eq!([lookup.kind(0)?, lookup.kind(1)?, lookup.kind(2)?], expected);
        let mut positions = 0..;
        for (row, columns) in (0..).zip(&rows) {
            let found = lookup.find_all(&Vector::from_slice(exec, &[row])?, &Vector::sequence(exec, 1000)?)?;
            let expected = (0..1000).map(|column| if columns.contains(&column) { positions.next() } else { Some(-1) });
            assert_eq!(found.to_vec()?, Vec::from_iter(expected.flatten()), "row {row} by {allowed:?}");
        }
    }
    Ok(())
}

fn queries(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[1., 0., 2.], [3., 4., 0.]])?;
    let (lookup, list) = (a.lookup()?, |ids: &[i32]| Vector::from_slice(exec, ids));
    assert_eq!((lookup.find(1, 1)?, lookup.find(0, 1)?), (Some(3), None));
    assert_eq!((a.get(0, 2)?, a.t().get(2, 0)?, a.get(1, 2)?), (Some(2.), Some(2.), None));
    assert_eq!(lookup.find_all(&list(&[1, 0, 1])?, &list(&[0, 2, 2])?)?.to_vec()?, [2, 1, -1]);
    assert_eq!(lookup.contains_all(&list(&[0, 1])?, &list(&[1])?)?.to_vec()?, [false, true]);
    assert!(lookup.find_all(&list(&[1])?, &list(&[])?)?.is_empty());
    assert_refused(lookup.find_all(&list(&[0, 1, 1])?, &list(&[0, 1])?), Shape, "3 rows cannot be paired with 2");
    assert_refused(lookup.find_all(&list(&[0])?, &list(&[3])?), OutOfRange, "column 3");
    assert_refused(a.get(2, 0), OutOfRange, "(2, 0) is outside a 2x3");
    Ok(())
}
