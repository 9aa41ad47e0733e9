//! Checked constructors must accept exactly the valid arrays. What they accept is then used on the
//! Reference and on Rayon, and compared with a list of its entries.

#![no_main]

use libfuzzer_sys::arbitrary::Unstructured;
use sparsile::executor::Rayon;
use sparsile::graph::{Direction, Graph};
use sparsile::{
    BlockCsr, Csc, Csr, CsrView, DenseView, DenseViewMut, Exec, Pattern, Permutation, Result, Triplets, UnsortedCsr,
};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

/// Rows and columns up to this many are cheap enough to operate on.
const SMALL: usize = 300;
const LIMIT: usize = i32::MAX as usize;

static EXECUTORS: LazyLock<[Exec; 2]> = LazyLock::new(|| [Exec::reference(), Rayon::with_threads(3).unwrap().into()]);

type Entries = Vec<(usize, usize, f64)>;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut draw = Draw(Unstructured::new(bytes));
    let checks = [compressed, borrowed, triplets, permutation, strided, graph, json];
    checks[usize::from(draw.byte()) % checks.len()](&mut draw).unwrap();
});

/// Numbers that are mostly small, and otherwise at the edge of a type.
struct Draw<'a>(Unstructured<'a>);

impl Draw<'_> {
    fn byte(&mut self) -> u8 {
        self.0.arbitrary().unwrap()
    }

    fn size(&mut self) -> usize {
        const EDGES: [usize; 8] = [LIMIT - 1, LIMIT, LIMIT + 1, 1 << 32, 1 << 61, (1 << 63) - 1, 1 << 63, usize::MAX];
        match usize::from(self.byte()) {
            byte @ ..192 => byte % 12,
            byte @ ..248 => (byte - 192) * 5,
            byte => EDGES[byte - 248],
        }
    }

    /// Mostly `right`.
    fn near(&mut self, right: usize) -> usize {
        if self.byte() < 240 { right } else { self.size() }
    }

    fn ids(&mut self, len: usize) -> Vec<i32> {
        (0..len.min(SMALL)).map(|_| self.size() as i32).collect()
    }

    /// Small whole numbers, whose sums are exact in any order.
    fn values(&mut self, len: usize) -> Vec<f64> {
        (0..self.near(len).min(SMALL * SMALL)).map(|at| (at % 7) as f64 - 2.0).collect()
    }

    /// Offsets and columns that mostly ascend.
    fn arrays(&mut self, rows: usize, first: i32) -> (Vec<i32>, Vec<i32>) {
        let (mut offsets, mut columns) = (vec![self.near(first as usize) as i32], Vec::new());
        for _ in 0..self.near(rows).min(SMALL) {
            let mut next = 0;
            for _ in 0..self.size() % SMALL {
                let gap = usize::from(self.byte() % 4);
                columns.push(self.near(next + gap) as i32);
                next += gap + 1;
            }
            offsets.push(self.near(first as usize + columns.len()) as i32);
        }
        offsets.truncate(self.near(offsets.len()));
        (offsets, columns)
    }
}

fn all_below(ids: &[i32], bound: usize) -> bool {
    ids.iter().all(|&id| usize::try_from(id).is_ok_and(|id| id < bound))
}

/// The entries of compressed rows, if the offsets cover `columns` and all of those are in range.
fn listed((rows, cols): (usize, usize), offsets: &[i32], columns: &[i32], values: &[f64]) -> Option<Entries> {
    let (&first, &last) = (offsets.first()?, offsets.last()?);
    let covers = offsets.len() - 1 == rows && first >= 0 && offsets.is_sorted();
    let is_valid = covers && (last - first) as usize == columns.len() && values.len() == columns.len();
    (is_valid && cols <= LIMIT && all_below(columns, cols)).then(|| {
        let row_ids = (0..rows).flat_map(|row| (offsets[row]..offsets[row + 1]).map(move |_| row));
        row_ids.zip(columns).zip(values).map(|((row, &col), &value)| (row, col as usize, value)).collect()
    })
}

fn ascends(entries: &Entries) -> bool {
    entries.is_sorted_by(|a, b| (a.0, a.1) < (b.0, b.1))
}

fn summed(entries: impl IntoIterator<Item = (usize, usize, f64)>) -> Entries {
    let mut sums = BTreeMap::new();
    entries.into_iter().for_each(|(row, col, value)| *sums.entry((row, col)).or_default() += value);
    sums.into_iter().map(|((row, col), sum)| (row, col, sum)).collect()
}

fn entries_of(matrix: &Csr<f64>) -> Result<Entries> {
    Ok(matrix.entries()?.collect())
}

#[track_caller]
fn agreed<R, E>(outcome: Result<R>, expected: Option<E>) -> Option<(R, E)> {
    assert_eq!(outcome.is_ok(), expected.is_some(), "{:?}", outcome.as_ref().err());
    outcome.ok().zip(expected)
}

fn product(entries: &Entries, rows: usize, x: &[f64]) -> Vec<f64> {
    let mut y = vec![0.0; rows];
    entries.iter().for_each(|&(row, col, value)| y[row] += value * x[col]);
    y
}

fn operate(matrix: CsrView<'_, f64>, entries: &Entries) -> Result<()> {
    if matrix.rows().max(matrix.cols()) > SMALL {
        return Ok(());
    }
    let turned = summed(entries.iter().map(|&(row, col, value)| (col, row, value)));
    for exec in &*EXECUTORS {
        let matrix = matrix.on(exec)?;
        for (view, entries) in [(matrix.t(), &turned), (matrix.clone(), entries)] {
            let x = Vec::from_iter((0..view.cols()).map(|col| col as f64 + 1.0));
            assert_eq!(view.mul(&x)?, product(entries, view.rows(), &x));
            assert_eq!(&entries_of(&view.to_csr()?)?, entries);
        }
    }
    Ok(())
}

fn compressed(draw: &mut Draw<'_>) -> Result<()> {
    let shape @ (rows, cols) = (draw.size(), draw.size());
    let (offsets, columns) = draw.arrays(rows, 0);
    let values = draw.values(columns.len());
    let entries = listed(shape, &offsets, &columns, &values).filter(|_| offsets[0] == 0);

    let unsorted = UnsortedCsr::new(rows, cols, offsets.clone(), columns.clone(), values.clone());
    if let Some((unsorted, entries)) = agreed(unsorted, entries.clone()) {
        for exec in &*EXECUTORS {
            assert_eq!(entries_of(&unsorted.to(exec)?.to_csr()?)?, summed(entries.clone()));
        }
    }
    let entries = entries.filter(ascends);
    agreed(Csc::new(cols, rows, offsets.clone(), columns.clone(), values.clone()), entries.as_ref());
    let Some((matrix, entries)) = agreed(Csr::new(rows, cols, offsets, columns, values), entries) else {
        return Ok(());
    };
    operate(matrix.view(), &entries)?;
    blocks(draw, matrix.pattern())
}

fn blocks(draw: &mut Draw<'_>, pattern: &Pattern) -> Result<()> {
    let size = draw.size();
    let len = pattern.nnz().saturating_mul(size).saturating_mul(size);
    let (values, side) = (draw.values(len.min(SMALL)), pattern.rows().max(pattern.cols()).saturating_mul(size));
    let is_valid = size > 0 && values.len() == len && side <= LIMIT;
    if let Some((blocks, ())) = agreed(BlockCsr::new(pattern, size, values), is_valid.then_some(()))
        && side <= SMALL
    {
        let matrix = blocks.to_csr()?;
        assert_eq!(matrix.nnz(), len);
        operate(matrix.view(), &summed(matrix.entries()?))?;
    }
    Ok(())
}

fn borrowed(draw: &mut Draw<'_>) -> Result<()> {
    let (shape, first) = ((draw.size(), draw.size()), draw.size() % SMALL);
    let (offsets, mut columns) = draw.arrays(shape.0, first as i32);
    if draw.byte() % 2 == 1 {
        columns = [draw.ids(first), columns, draw.ids(2)].concat();
    }
    let values = draw.values(columns.len());
    let entries = listed(shape, &offsets, &columns, &values).or_else(|| {
        let span = usize::try_from(*offsets.first()?).ok()?..usize::try_from(*offsets.last()?).ok()?;
        listed(shape, &offsets, columns.get(span.clone())?, values.get(span)?).filter(|_| values.len() == columns.len())
    });
    agreed(CsrView::new(shape.0, shape.1, &offsets, &columns, &values), entries.filter(ascends))
        .map_or(Ok(()), |(view, entries)| operate(view, &entries))
}

fn triplets(draw: &mut Draw<'_>) -> Result<()> {
    let (rows, cols, len) = (draw.size(), draw.size(), draw.size() % SMALL);
    let other_len = draw.near(len);
    let (row_ids, columns, values) = (draw.ids(len), draw.ids(other_len), draw.values(len));
    let fits = rows.max(cols) <= LIMIT && all_below(&row_ids, rows) && all_below(&columns, cols);
    let entries = (fits && columns.len() == len && values.len() == len)
        .then(|| summed((0..len).map(|at| (row_ids[at] as usize, columns[at] as usize, values[at]))));
    if let Some((list, entries)) = agreed(Triplets::from_arrays(rows, cols, row_ids, columns, values), entries)
        && rows <= SMALL
    {
        for exec in &*EXECUTORS {
            assert_eq!(entries_of(&list.to(exec)?.to_csr()?)?, entries);
        }
    }
    Ok(())
}

fn permutation(draw: &mut Draw<'_>) -> Result<()> {
    let len = draw.size() % SMALL;
    let mut ids = Vec::from_iter((0..len).map(|id| draw.near(id) as i32));
    (0..len).for_each(|at| ids.swap(at, usize::from(draw.byte()) % len));
    let is_valid = all_below(&ids, len) && BTreeSet::from_iter(&ids).len() == len;
    let Some((order, ())) = agreed(Permutation::new(ids.clone()), is_valid.then_some(())) else { return Ok(()) };
    let matrix = Csr::new(len, len, Vec::from_iter(0..=len as i32), ids.clone(), vec![1.0; len])?;
    let expected = summed((0..len).map(|row| (row, ids[ids[row] as usize] as usize, 1.0)));
    for exec in &*EXECUTORS {
        let order = order.to(exec)?;
        assert!(order.then(&order.inverse())?.ids().to_vec()?.into_iter().eq(0..len as i32));
        assert_eq!(entries_of(&matrix.to(exec)?.permute(&order, ..)?)?, expected);
    }
    Ok(())
}

fn strided(draw: &mut Draw<'_>) -> Result<()> {
    let mut elements = Vec::from_iter((0..draw.size() % SMALL).map(|at| at as f64));
    let (rows, cols, strides) = (draw.size(), draw.size(), (draw.size(), draw.size()));
    let (block_rows, block_cols) = (draw.near(0)..draw.near(rows), draw.near(0)..draw.near(cols));
    let place = |row: usize, col: usize| row as u128 * strides.0 as u128 + col as u128 * strides.1 as u128;
    let Ok(view) = DenseView::new(&elements, rows, cols, strides) else { return Ok(()) };
    assert!(rows.min(cols) == 0 || place(rows - 1, cols - 1) < elements.len() as u128);
    let within = |range: &std::ops::Range<usize>, count: usize| range.start <= range.end && range.end <= count;
    let is_valid = within(&block_rows, rows) && within(&block_cols, cols);
    let block = agreed(view.block(block_rows.clone(), block_cols.clone()), is_valid.then_some(()));
    let Some((block, ())) = block.filter(|(block, ())| block.rows().max(block.cols()) <= SMALL) else { return Ok(()) };
    let places = block_rows.clone().flat_map(|row| block_cols.clone().map(move |col| place(row, col) as usize));
    let (places, shape) = (Vec::from_iter(places), (block.rows(), block.cols()));
    assert!(block.to_vec()?.into_iter().eq(places.iter().map(|&at| at as f64)));

    // Only a view whose elements are all different may be written.
    let (source, mut expected) = (block.to_dense()?, elements.clone());
    let offsets = Vec::from_iter(0..=shape.0 as i32);
    let twice = Csr::new(shape.0, shape.0, offsets.clone(), offsets[..shape.0].to_vec(), vec![2.0; shape.0])?;
    let Ok(target) = DenseViewMut::new(&mut elements, rows, cols, strides) else { return Ok(()) };
    assert_eq!(BTreeSet::from_iter(&places).len(), places.len());
    let exec = &EXECUTORS[usize::from(draw.byte() % 2)];
    twice.to(exec)?.mul_into(&source, &mut target.block(block_rows, block_cols)?)?;
    places.iter().for_each(|&at| expected[at] *= 2.0);
    assert_eq!(elements, expected);
    Ok(())
}

fn graph(draw: &mut Draw<'_>) -> Result<()> {
    let (nodes, len) = (draw.size(), draw.size() % SMALL);
    let other_len = draw.near(len);
    let (sources, targets) = (draw.ids(len), draw.ids(other_len));
    let is_valid = nodes <= LIMIT && targets.len() == len && all_below(&sources, nodes) && all_below(&targets, nodes);
    let graph = agreed(Graph::new(nodes, sources.clone(), targets.clone()), is_valid.then_some(()));
    let Some((graph, ())) = graph.filter(|_| nodes <= SMALL) else { return Ok(()) };
    let node = draw.size();
    for exec in &*EXECUTORS {
        let graph = graph.to(exec)?;
        for (direction, near, far) in [(Direction::Out, &sources, &targets), (Direction::In, &targets, &sources)] {
            let edges = (0..len).filter(|&edge| near[edge] as usize == node).map(|edge| (far[edge], edge as i32));
            let expected = (node < nodes).then(|| BTreeSet::from_iter(edges));
            if let Some(((others, ids), expected)) = agreed(graph.neighbours(node, direction), expected) {
                assert!(others.to_vec()?.into_iter().zip(ids.to_vec()?).eq(expected));
            }
        }
    }
    Ok(())
}

fn json(draw: &mut Draw<'_>) -> Result<()> {
    let shape @ (rows, cols) = (draw.size(), draw.size());
    let (offsets, columns) = draw.arrays(rows, 0);
    let values = draw.values(columns.len());
    let entries = listed(shape, &offsets, &columns, &values).filter(|entries| offsets[0] == 0 && ascends(entries));
    let record = serde_json::json!({
        "format": "csr", "version": 1, "rows": rows, "cols": cols,
        "offsets": offsets, "indices": columns, "values": values,
    });
    let loaded = serde_json::from_value::<Csr<f64>>(record.clone()).ok();
    assert_eq!(loaded.as_ref().map(entries_of).transpose()?, entries);
    assert!(loaded.is_none_or(|matrix| serde_json::to_value(matrix).unwrap() == record));
    Ok(())
}
