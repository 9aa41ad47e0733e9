//! The expressions and the dense products that the host and the GPU are timed on.

use super::{Cell, Table, ensure_close, median, tolerance};
use sparsile::{Csr, Dense, Exec, Float, Result, Value, Vector, expr, num_traits, vector};
use std::time::Duration;

pub fn numbers<T: Float>(exec: &Exec, len: usize) -> Result<Vector<T>> {
    expr::map(expr::range(exec, len), |at| ((at.hash() >> 40).convert::<f32>() / 16e6 + 0.01).convert())
}

/// The share of `bandwidth` that each primitive reaches, counting each byte of its inputs and outputs once.
pub fn expressions<T: Float + num_traits::Float>(exec: &Exec, len: usize, bandwidth: f64) -> Result<Table> {
    let mut table =
        Table::new(format!("{len} of {} at {:.0} GB/s", T::TYPE, bandwidth / 1e9), ["time", "of bandwidth"]);
    let (x, y, mut z, a) =
        (numbers::<T>(exec, len)?, numbers::<T>(exec, len)?, numbers::<T>(exec, len)?, 0.5.convert::<T>());
    let mut time = |name: &str, streams: f64, work: &mut dyn FnMut(&mut Vector<T>) -> Result<()>| {
        let time = median(exec, || work(&mut z))?;
        let share = streams * (len * size_of::<T>()) as f64 / time.as_secs_f64() / bandwidth;
        table.row(name, [Cell::Time(time), Cell::Share(share)]);
        Ok::<_, sparsile::Error>(())
    };
    time("z = a x + a z", 3.0, &mut |z| expr::update(z, &x, |z, x| x * a + z * a))?;
    time("z = a x + y", 3.0, &mut |z| expr::update(z, (&x, &y), |_, (x, y)| x * a + y))?;
    time("z = max((x - y) x / y, a)", 3.0, &mut |z| expr::update(z, (&x, &y), |_, (x, y)| ((x - y) * x / y).max(a)))?;
    time("a new a x + y", 3.0, &mut |_| expr::map((&x, &y), |(x, y)| x * a + y).map(drop))?;
    time("sum of x", 1.0, &mut |_| expr::sum(&x, |x| x).map(drop))?;
    time("sum of (x - y)^2", 2.0, &mut |_| expr::sum((&x, &y), |(x, y)| (x - y) * (x - y)).map(drop))?;
    time("max of abs(x), and where", 1.0, &mut |_| expr::max(&x, |x| x.abs()).map(drop))?;
    time("norm of x", 1.0, &mut |_| vector::norm(&x).map(drop))?;
    for width in [8, 64] {
        let offsets = expr::map(expr::range(exec, len / width + 1), |row| row.wrapping_mul(width).convert::<i32>())?;
        let columns = expr::map(expr::range(exec, len), |at| (at & (width - 1)).convert::<i32>())?;
        let matrix = Csr::new(len / width, width, offsets, columns, x.clone())?;
        let streams = 1.0 + (1.0 + 4.0 / size_of::<T>() as f64) / width as f64;
        time(&format!("sums of squares in rows of {width}"), streams, &mut |_| {
            expr::row_sums(&matrix, |x| x * x).map(drop)
        })?;
    }
    time("z = exp(x)", 2.0, &mut |z| expr::update(z, &x, |_, x| x.exp()))?;
    time("z = ln(x)", 2.0, &mut |z| expr::update(z, &x, |_, x| x.ln()))?;
    time("z = tanh(x)", 2.0, &mut |z| expr::update(z, &x, |_, x| x.tanh()))?;
    time("scan", 2.0, &mut |_| expr::scan(&x, |x| x).map(drop))?;
    time("compact half", 1.5, &mut |_| expr::compact(&x, |x| (x.lt(a), x)).map(drop))?;
    time("sort by key", 4.0, &mut |_| expr::sort_by_key((&x, &y), |pair| pair).map(drop))?;
    Ok(table)
}

/// `C = A B`, where `A` is stored as its transpose if the product is long. All lie row after row.
pub struct Product {
    pub rows: usize,
    pub terms: usize,
    pub cols: usize,
    pub is_long: bool,
    pub a: Vector<f64>,
    pub b: Vector<f64>,
}

/// Our products beside a peer's, which writes its result to the vector and tells its time.
pub fn products(
    exec: &Exec,
    (tall, sides): (usize, &[usize]),
    peer: &dyn Fn(&Product, &mut Vector<f64>) -> Result<Duration>,
) -> Result<[Table; 3]> {
    let thin = [4, 8, 16, 32, 64];
    let mut tables = ["tall times small", "tall transposed times tall", "square"]
        .map(|title| Table::new(title, ["peer", "ours", "ratio"]));
    let shapes = [
        thin.map(|k| (tall, k, k)).to_vec(),
        thin.map(|k| (k, tall, k)).to_vec(),
        sides.iter().map(|&n| (n, n, n)).collect(),
    ];
    for (table, shapes) in tables.iter_mut().zip(shapes) {
        for (rows, terms, cols) in shapes {
            let (a, b) = (numbers(exec, rows * terms)?, numbers(exec, terms * cols)?);
            let product = Product { rows, terms, cols, is_long: terms == tall, a: a.clone(), b: b.clone() };
            let a =
                if product.is_long { Dense::from_columns(rows, terms, a)? } else { Dense::from_rows(rows, terms, a)? };
            let (b, mut c, mut theirs) =
                (Dense::from_rows(terms, cols, b)?, Dense::zeros(exec, rows, cols)?, Vector::zeros(exec, rows * cols)?);
            let (peer, ours) = (peer(&product, &mut theirs)?, median(exec, || a.mul_add(1.0, &b, 0.0, &mut c))?);
            ensure_close("the product", &c.to_vec()?, &theirs.to_vec()?, tolerance::<f64>())?;
            table.row(
                &format!("{rows} x {terms} x {cols}"),
                [Cell::Time(peer), Cell::Time(ours), Cell::speedup(peer, ours)],
            );
        }
    }
    Ok(tables)
}
