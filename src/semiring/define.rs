//! Semirings from expressions.

use super::Semiring;
use crate::expression::{Expr, NodeId, Op, Program, Recording, Symbol};
use crate::{Result, Scalar};

/// Defines a semiring whose operations are [expressions](crate::expr). It runs on every executor, with the same bits.
///
/// ```
/// use sparsile::{Csr, MulOptions};
///
/// sparsile::define_semiring! {
///     /// Widest paths: the greatest of the least capacities.
///     pub MaxMin: f64 {
///         zero: f64::NEG_INFINITY,
///         one: f64::INFINITY,
///         add: |a, b| a.max(b),
///         mul: |a, b| a.lt(b).select(a, b),
///     }
/// }
///
/// let capacities: Csr<f64> = Csr::new(1, 2, vec![0, 2], vec![0, 1], vec![5.0, 2.0])?;
/// let mut widest = [0.0];
/// capacities.mul_with(&[3.0, 7.0], &mut widest, &MulOptions::new().semiring(MaxMin))?;
/// assert_eq!(widest, [3.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
///
/// A GPU compiles what the closures make of [`Expr`](crate::expr::Expr)s. The host inlines them, on
/// [`Known`](crate::semiring::Known) numbers, so they may use what both types have. Integers wrap, and cannot
/// be divided. [`Semiring`](crate::semiring::Semiring) says what the four parts must obey.
#[macro_export]
macro_rules! define_semiring {
    (
        $(#[$attribute:meta])*
        $visibility:vis $name:ident: $type:ty { zero: $zero:expr, one: $one:expr, add: $add:expr, mul: $mul:expr $(,)? }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, Default)]
        $visibility struct $name;

        const _: () = {
            type Operation = fn($crate::expr::Expr<$type>, $crate::expr::Expr<$type>) -> $crate::expr::Expr<$type>;

            impl $crate::semiring::Semiring<$type> for $name {
                const ZERO: $type = $zero;
                const ONE: $type = $one;
                const EXPRESSIONS: ::std::option::Option<[Operation; 2]> = {
                    let add: Operation = $add;
                    let mul: Operation = $mul;
                    ::std::option::Option::Some([add, mul])
                };

                #[inline(always)]
                fn add(a: $type, b: $type) -> $type {
                    $crate::semiring::Known::apply(a, b, $add)
                }

                #[inline(always)]
                fn mul(a: $type, b: $type) -> $type {
                    $crate::semiring::Known::apply(a, b, $mul)
                }
            }
        };
    };
}

/// Gives `add` and `mul`, each as a program that loads two inputs, and the node of its result.
pub(crate) type Recorder = fn() -> Result<[(Program, NodeId); 2]>;

pub(crate) const fn recorder<T: Scalar, S: Semiring<T>>() -> Option<Recorder> {
    if S::EXPRESSIONS.is_some() { Some(|| Ok([record::<T, S>(0)?, record::<T, S>(1)?])) } else { None }
}

fn record<T: Scalar, S: Semiring<T>>(operation: usize) -> Result<(Program, NodeId)> {
    let (recording, mut program) = (Recording::start(), Program::default());
    let [a, b] = [0, 1].map(|input| Expr::new(Symbol::record(Op::Load, T::TYPE, input, &[])));
    let mut result = S::EXPRESSIONS.map_or(a, |operations| operations[operation](a, b)).0;
    recording.extract(&mut [&mut result], &mut program).map(|()| (program, result.node))
}
