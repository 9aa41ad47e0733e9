//! Products with dense matrices, and updates of stored entries from them.

use super::agree;
use super::inputs::{Shape, awkward_values, mixed, name_of, shapes, values};
use crate::semiring::{MinPlus, PlusTimes, Semiring};
use crate::{Complex, CsrView, Dense, Exec, Index, MulOptions, Result, Scalar, Value, Vector, Widest, bf16, f16};

/// Sparse times dense and dense times sparse, in many shapes, widths, layouts and types, and the
/// sums of rows and columns.
#[inline]
pub fn spmm(exec: &Exec) -> Result<()> {
    for shape in shapes() {
        let a = shape.matrix::<f32, i32>()?;
        product::<_, f32, f32, _, _>(exec, shape.name, &a.view(), 8, PlusTimes)?;
        agree(exec, &format!("sums of {}", shape.name), |exec| {
            let a = a.to(exec)?;
            Ok((a.row_sums(0.3f32)?.to_vec()?, a.column_sums(1f32)?.to_vec()?))
        })?;
    }
    let (shape, a) = (mixed(), mixed().matrix::<f32, i32>()?);
    for width in [0, 3, 20, 64, 100, 132] {
        product::<_, f32, f32, _, _>(exec, "mixed", &a.view(), width, PlusTimes)?;
    }
    product::<_, f64, f64, _, _>(exec, "transposed", &shape.matrix::<f64, i64>()?.t(), 16, PlusTimes)?;
    product::<_, f16, bf16, _, _>(exec, "halves", &shape.matrix::<f16, i32>()?.view(), 24, PlusTimes)?;
    product::<_, Complex<f64>, Complex<f64>, _, _>(
        exec,
        "conjugated",
        &shape.matrix::<Complex<f64>, i32>()?.h(),
        5,
        PlusTimes,
    )?;
    product::<_, i32, i32, _, _>(exec, "pattern, min-plus", &a.pattern().view(), 6, MinPlus)?;
    agree(exec, "dense times sparse", |exec| {
        let x = Dense::from_rows(20, a.rows(), values::<f32>(20 * a.rows(), 2))?.to(exec)?;
        a.to(exec)?.left_mul(&x)?.to_vec()
    })
}

/// One product with operands stored by rows, by columns, and inside larger matrices.
fn product<T, X, Y, I, S>(exec: &Exec, name: &str, a: &CsrView<'_, T, I>, width: usize, semiring: S) -> Result<()>
where
    T: Value + Widest<X, Y>,
    X: Scalar,
    Y: Scalar,
    I: Index,
    S: Semiring<T::Arithmetic> + Copy,
{
    let (stored, factors) = (a.stored().to_csr()?, values::<T::Arithmetic>(2, 5));
    let flags: Vec<bool> = (0..a.rows()).map(|row| row % 3 != 0).collect();
    for layout in [Placing::Rows, Placing::Columns, Placing::Inside] {
        agree(exec, &format!("spmm {name}, {width} columns of {}, {layout:?}", name_of::<X>()), |exec| {
            let (stored, flags) = (stored.to(exec)?, Vector::from_slice(exec, &flags)?);
            let (x, mut y) = (layout.dense::<X>(exec, a.cols(), width)?, layout.dense::<Y>(exec, a.rows(), width)?);
            let options = MulOptions::new().semiring(semiring);
            let options = match layout {
                Placing::Rows => options,
                Placing::Columns => options.alpha(factors[0]).beta(factors[1]),
                Placing::Inside => options.mask(&flags),
            };
            let (x_part, mut y_part) = (
                x.view().block(0..a.cols(), layout.columns(width))?,
                y.view_mut()?.block(0..a.rows(), layout.columns(width))?,
            );
            a.like(&stored).mul_with::<crate::DenseView<'_, X>, crate::DenseViewMut<'_, Y>, S>(
                &x_part,
                &mut y_part,
                &options,
            )?;
            y.to_vec()
        })?;
    }
    Ok(())
}

/// Where a dense operand's elements lie.
#[derive(Clone, Copy, Debug)]
enum Placing {
    Rows,
    Columns,
    /// Among other columns, and with awkward values.
    Inside,
}

impl Placing {
    const MARGIN: usize = 8;

    fn dense<T: Scalar>(self, exec: &Exec, rows: usize, cols: usize) -> Result<Dense<T>> {
        let wider = cols + 2 * Self::MARGIN;
        match self {
            Self::Rows => Dense::from_rows(rows, cols, values(rows * cols, rows as u64)),
            Self::Columns => Dense::from_columns(rows, cols, values(rows * cols, rows as u64)),
            Self::Inside => Dense::from_rows(rows, wider, awkward_values(rows * wider, rows as u64)),
        }?
        .to(exec)
    }

    #[inline]
    fn columns(self, cols: usize) -> std::ops::Range<usize> {
        if matches!(self, Self::Inside) { Self::MARGIN..Self::MARGIN + cols } else { 0..cols }
    }
}

/// SDDMM, adding a dense matrix and adding a bias, in many shapes, lengths, layouts and types.
#[inline]
pub fn sddmm(exec: &Exec) -> Result<()> {
    for shape in shapes() {
        sampled::<f32, f32, i32>(exec, &shape, 8)?;
    }
    let shape = mixed();
    for len in [0, 3, 13, 32, 57, 64, 100] {
        sampled::<f32, f32, i32>(exec, &shape, len)?;
    }
    sampled::<f64, f64, i64>(exec, &shape, 48)?;
    sampled::<bf16, f16, i32>(exec, &shape, 16)?;
    sampled::<Complex<f64>, Complex<f32>, i32>(exec, &shape, 40)?;
    sampled::<i32, i64, i32>(exec, &shape, 4)?;
    added::<f32, f32, i32>(exec)?;
    added::<f16, f64, i64>(exec)
}

fn sampled<T: Scalar + Widest<X, X>, X: Scalar, I: Index>(exec: &Exec, shape: &Shape, len: usize) -> Result<()> {
    let (c, factors) = (shape.matrix::<T, I>()?, values::<<T as Widest<X, X>>::Arithmetic>(2, 5));
    for layout in [Placing::Rows, Placing::Columns, Placing::Inside] {
        agree(exec, &format!("sddmm {}, {len} of {}, {layout:?}", shape.name, name_of::<X>()), |exec| {
            let (mut c, u, v) =
                (c.to(exec)?, layout.dense::<X>(exec, c.rows(), len)?, layout.dense::<X>(exec, c.cols(), len)?);
            let [u, v] = [u.view(), v.view()].map(|factor| factor.block(0..factor.rows(), layout.columns(len)));
            let (alpha, beta) =
                if matches!(layout, Placing::Rows) { (Scalar::ONE, Scalar::ZERO) } else { (factors[0], factors[1]) };
            c.sddmm::<X>(alpha, &u?, &v?.t(), beta)?;
            c.values().to_vec()
        })?;
    }
    Ok(())
}

fn added<T: Scalar + Widest<X, X>, X: Scalar, I: Index>(exec: &Exec) -> Result<()> {
    let shape = Shape::scattered("small", 300, (0..90).map(|row| row * row % 301));
    let (a, factors) = (shape.matrix::<T, I>()?, values::<<T as Widest<X, X>>::Arithmetic>(2, 5));
    for layout in [Placing::Rows, Placing::Columns, Placing::Inside] {
        agree(exec, &format!("adding dense {} to {}, {layout:?}", name_of::<X>(), name_of::<T>()), |exec| {
            let (mut a, d) = (a.to(exec)?, layout.dense::<X>(exec, a.rows(), a.cols())?);
            let d = d.view().block(0..a.rows(), layout.columns(a.cols()))?;
            a.add_dense::<X>(factors[0], &d, factors[1])?;
            a.add_column_bias::<X>(factors[1], &d.t().column(7)?)?;
            a.values().to_vec()
        })?;
    }
    Ok(())
}
