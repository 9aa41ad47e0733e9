//! Products with vectors, in place and packed.

use super::inputs::{Shape, awkward_values, mixed, name_of, shapes, values};
use super::{agree, matches};
use crate::semiring::{MaxTimes, MinPlus, OrAnd, PlusTimes, Semiring};
use crate::{
    Complex, Csr, CsrView, Dense, Exec, Float, Index, MulOptions, Result, Scalar, Strategy, Value, Vector, Widest,
    bf16, f16,
};

const STRATEGIES: [Strategy; 4] =
    [Strategy::Automatic, Strategy::Classical, Strategy::LoadBalance, Strategy::MergePath];

/// Every strategy and the packed layout, on matrices of many shapes, in `f64` and `f32`.
#[inline]
pub fn spmv(exec: &Exec) -> Result<()> {
    for shape in shapes() {
        plain::<f64, f64, f64, i32>(exec, &shape)?;
        plain::<f32, f32, f32, i64>(exec, &shape)?;
        let a = shape.matrix::<f64, i32>()?;
        forms::<_, f64, f64, _, _>(exec, &format!("{}, transposed", shape.name), &a.t(), PlusTimes)?;
    }
    let is_varied = |shape: &Shape| ["mixed", "one enormous row", "stencil", "near and far"].contains(&shape.name);
    shapes().into_iter().filter(is_varied).try_for_each(|shape| repeats::<f64, i32>(exec, &shape))?;
    repeats::<f32, i64>(exec, &mixed())?;
    strided::<f64, i32>(exec)
}

/// Products in every value type, in mixed precision, conjugated and pattern-only.
#[inline]
pub fn spmv_types(exec: &Exec) -> Result<()> {
    let shape = mixed();
    plain::<f16, f16, f16, i32>(exec, &shape)?;
    plain::<bf16, bf16, f32, u32>(exec, &shape)?;
    plain::<f32, f64, bf16, usize>(exec, &shape)?;
    plain::<f64, Complex<f32>, Complex<f64>, u64>(exec, &shape)?;
    plain::<i32, i64, i32, i32>(exec, &shape)?;
    plain::<bool, bool, bool, i32>(exec, &shape)?;
    repeats::<Complex<f64>, u64>(exec, &shape)?;
    let a = shape.matrix::<Complex<f32>, i32>()?;
    forms::<_, Complex<f32>, Complex<f32>, _, _>(exec, "complex", &a.view(), PlusTimes)?;
    forms::<_, Complex<f32>, Complex<f32>, _, _>(exec, "conjugate transpose", &a.h(), PlusTimes)?;
    forms::<_, f32, f32, _, _>(exec, "pattern only", &a.pattern().t(), PlusTimes)
}

/// Products over the built-in semirings.
#[inline]
pub fn spmv_semirings(exec: &Exec) -> Result<()> {
    let shape = mixed();
    let (real, integer) = (shape.matrix::<f32, i32>()?, shape.matrix::<i32, i32>()?);
    forms::<_, f32, f32, _, _>(exec, "min-plus", &real.view(), MinPlus)?;
    forms::<_, i32, i32, _, _>(exec, "min-plus on integers", &integer.view(), MinPlus)?;
    forms::<_, f64, f64, _, _>(exec, "max-times", &real.view(), MaxTimes)?;
    forms::<_, bool, bool, _, _>(exec, "or-and", &real.pattern().view(), OrAnd)
}

fn plain<T: Scalar + Widest<X, Y>, X: Scalar, Y: Scalar, I: Index>(exec: &Exec, shape: &Shape) -> Result<()> {
    let types = [name_of::<T>(), name_of::<X>(), name_of::<Y>(), name_of::<I>()].join(", ");
    forms::<T, X, Y, I, _>(exec, &format!("{} ({types})", shape.name), &shape.matrix::<T, I>()?.view(), PlusTimes)
}

/// One matrix with and without alpha, beta and a mask, by every strategy and packed.
fn forms<T, X, Y, I, S>(exec: &Exec, name: &str, a: &CsrView<'_, T, I>, semiring: S) -> Result<()>
where
    T: Value + Widest<X, Y>,
    X: Scalar,
    Y: Scalar,
    I: Index,
    S: Semiring<T::Arithmetic> + Copy,
{
    // Moving the stored matrix, not the view's entries, leaves the transposing to `exec`.
    let stored = a.stored().to_csr()?.to(exec)?;
    let (reference, ours) = (a.on(&Exec::reference())?, a.like(&stored));
    let packed = ours.pack().map_err(|cause| cause.within(format_args!("packing {name} on {exec}")))?;
    let factors = values::<T::Arithmetic>(2, 5);
    let flags: Vec<bool> = (0..a.rows()).map(|row| row % 3 == 0 || row % 500 > 400).collect();
    let our_flags = Vector::from_slice(exec, &flags)?;

    for form in ["plain", "scaled", "masked", "complement"] {
        let x =
            if form == "plain" || form == "scaled" { values::<X>(a.cols(), 2) } else { awkward_values(a.cols(), 2) };
        let (our_x, old_y) = (Vector::from_slice(exec, &x)?, awkward_values::<Y>(a.rows(), 3));
        let base = MulOptions::new().semiring(semiring);
        let (options, our_options) = match form {
            "plain" => (base, base),
            "scaled" => [base.alpha(factors[0]).beta(factors[1]); 2].into(),
            "masked" => (base.mask(&flags), base.mask(&our_flags)),
            _ => (base.beta(S::ONE).mask_complement(&flags), base.beta(S::ONE).mask_complement(&our_flags)),
        };
        let mut expected = old_y.clone();
        reference.mul_with::<Vec<X>, Vec<Y>, S>(&x, &mut expected, &options)?;
        for strategy in STRATEGIES.map(Some).into_iter().chain([None]) {
            let run = || {
                let mut y = Vector::from_slice(exec, &old_y)?;
                match strategy {
                    Some(strategy) => {
                        ours.mul_with::<Vector<X>, Vector<Y>, S>(&our_x, &mut y, &our_options.strategy(strategy))?
                    }
                    None => packed.mul_with::<Vector<X>, Vector<Y>, S>(&our_x, &mut y, &our_options)?,
                }
                y.to_vec()
            };
            let how = strategy.map_or("packed".into(), |strategy| strategy.to_string());
            matches(exec, &format!("spmv {name}, {form}, {how}"), run(), &expected)?;
        }
    }
    Ok(())
}

/// A packed matrix that is refilled with more and with fewer distinct values, of which two are zeros.
fn repeats<T: Float + Widest<T, T>, I: Index>(exec: &Exec, shape: &Shape) -> Result<()> {
    let (pattern, mut known) = (shape.pattern::<I>()?, values::<T>(1 << 14, 4));
    known[1..3].copy_from_slice(&[T::ZERO, -T::ZERO]);
    agree(exec, &format!("spmv {} with repeated values ({})", shape.name, name_of::<T>()), |exec| {
        let (pattern, x) = (pattern.to(exec)?, Vector::from_slice(exec, &values::<T>(shape.cols, 2))?);
        let matrix = |distinct: usize| {
            let chosen = Vec::from_iter((0..pattern.nnz()).map(|at| known[(at * 31 + at / 5000) % distinct]));
            Csr::from_pattern(&pattern, Vector::from_slice(exec, &chosen)?)
        };
        let (mut packed, mut results) = (matrix(1)?.pack()?, Vec::new());
        for distinct in [256, known.len(), 257, 1] {
            packed.update(&matrix(distinct)?)?;
            let (mut y, mut scales) = (packed.mul(&x)?, Vector::zeros(exec, packed.rows())?);
            results.extend(y.to_vec()?);
            // An executor with a layout of its own need not unpack it.
            if !packed.residual(&x, [&mut y, &mut scales])? {
                matrix(distinct)?.view().residual(&x, [&mut y, &mut scales])?;
            }
            results.extend(y.to_vec()?);
        }
        Ok(results)
    })
}

/// Vectors that are columns of dense matrices, several columns at once, and new values.
fn strided<T: Scalar, I: Index>(exec: &Exec) -> Result<()> {
    let a = mixed().matrix::<T, I>()?;
    let operands = |exec: &Exec| {
        let x = Dense::from_rows(a.cols(), 3, values::<T>(a.cols() * 3, 2))?.to(exec)?;
        let y = Dense::from_rows(a.rows(), 3, values::<T>(a.rows() * 3, 3))?.to(exec)?;
        Ok::<_, crate::Error>((a.to(exec)?, x, y))
    };
    for strategy in STRATEGIES {
        agree(exec, &format!("spmv on strided vectors, {strategy}"), |exec| {
            let (a, x, mut y) = operands(exec)?;
            let options = MulOptions::new().beta(<T::Compute>::ONE).strategy(strategy);
            a.mul_with(&x.view().column(1)?, &mut y.view_mut()?.column(2)?, &options)?;
            y.to_vec()
        })?;
    }
    agree(exec, "spmv on several columns", |exec| {
        let (a, x, y) = operands(exec)?;
        Ok((a.mul(&x)?.to_vec()?, a.t().pack()?.mul(&y)?.to_vec()?))
    })?;
    agree(exec, "spmv with new values", |exec| {
        let (mut a, x, y) = operands(exec)?;
        let mut packed = a.pack()?;
        a.t().mul(&y)?;
        let fresh = values::<T>(a.nnz(), 9);
        a.values_mut()?.copy_from(&fresh)?;
        packed.update(&a)?;
        Ok((packed.mul(&x)?.to_vec()?, a.t().mul(&y)?.to_vec()?))
    })
}
