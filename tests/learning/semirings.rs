//! Semirings from expressions.

#![forbid(unsafe_code)]

use crate::common::{dense, on_every_executor, sparse};
use crate::on;
use sparsile::semiring::Known;
use sparsile::{Exec, MulOptions, Result, SpgemmOptions, Vector, define_semiring, expr};

on_every_executor!(products);

define_semiring! {
    MaxMin: i32 { zero: i32::MIN, one: i32::MAX, add: |a, b| a.max(b), mul: |a, b| a.lt(b).select(a, b) }
}

define_semiring! {
    LogSum: f64 {
        zero: f64::NEG_INFINITY,
        one: 0.0,
        add: |a, b| a.min(b).eq(f64::NEG_INFINITY).select(a.max(b), a.max(b) + (1.0 + (-(a - b).abs()).exp()).ln()),
        mul: |a, b| a + b,
    }
}

fn products(exec: &Exec) -> Result<()> {
    let capacities = sparse(exec, &[[5, 2], [1, 9]])?;
    let widest = capacities.multiply_with(&capacities, &SpgemmOptions::new().semiring(MaxMin))?;
    assert_eq!(dense(&widest)?, [[5, 2], [1, 9]]);

    let row: [f64; 100] = std::array::from_fn(|at| (at as f64 + 2.0).ln());
    let run = |exec: &Exec| {
        let mut sums = on(exec, &[0.0; 2])?;
        sparse(exec, &[row, [0.0; 100]])?.mul_with(
            &on(exec, &[1000.0; 100])?,
            &mut sums,
            &MulOptions::new().semiring(LogSum),
        )?;
        sums.to_vec()
    };
    let sums = run(exec)?;
    assert!((sums[0] - 1000.0 - 5150.0_f64.ln()).abs() < 1e-10 && sums[1] == f64::NEG_INFINITY);
    assert_eq!(sums, run(&Exec::reference())?);
    Ok(())
}

#[test]
fn known_numbers_have_the_bits_of_expressions() -> Result<()> {
    macro_rules! check {
        ($type:ty: $($operation:expr),*) => {
            let (mut random, special) = (fastrand::Rng::with_seed(1), [0.0, -0.0, 1.0, -0.6, 1e-40, 1e-310, 800.0, -730.0, f64::INFINITY, f64::NAN]);
            let mut value = |at: usize| special.get(at).copied().unwrap_or((random.f64() - 0.4) * 4.0_f64.powi(random.i32(-3..5))) as $type;
            let (a, b): (Vec<_>, Vec<_>) = (0..2000).map(|at| (value(at / 10), value(at % 20))).unzip();
            $(
                let operation: fn(expr::Expr<$type>, expr::Expr<$type>) -> expr::Expr<$type> = $operation;
                let expected = expr::map((&Vector::from(a.clone()), &b), |(a, b)| operation(a, b))?.to_vec()?;
                for ((&a, &b), expected) in a.iter().zip(&b).zip(expected) {
                    assert_eq!(format!("{:?}", Known::apply(a, b, $operation)), format!("{expected:?}"), "{} of {a}, {b}", stringify!($operation));
                }
            )*
        };
    }
    check!(f64: |a, _| a.exp(), |a, _| a.ln(), |a, _| a.tanh(), |a, b| a.min(b), |a, b| a.max(b), |a, b| a.abs() / -b);
    check!(f32: |a, _| a.exp(), |a, _| a.ln(), |a, _| a.tanh(), |a, b| a.mul_add(b, a.sqrt()), |a, b| a.floor() - b);
    Ok(())
}
