//! What the kernels of products with a dense operand share.

pub(super) mod long_rows;
pub(super) mod segments;
pub(super) mod supernodes;
pub(super) mod tiles;

use super::Device;
use super::program::{Define, Program, Source};
use crate::executor::op::{Blend, Constant, Factor, Product, RUN};
use crate::executor::{Array, Buffer, Layout, Strided, StridedMut};
use crate::{ElementType, Result};

/// A team sums this many terms, a run for each lane. Longer rows leave one partial sum for each
/// such piece.
pub(super) const PIECE: usize = RUN * RUN;

/// The arguments for `UPDATE_PARAMETERS`, which say how a sum gets into `y`.
pub(super) struct Update<'a> {
    pub alpha: Constant,
    pub beta: Constant,
    pub flags: u32,
    pub mask: Option<Array<'a>>,
    pub y: StridedMut<'a>,
    /// The settings `C` and `Y`.
    types: [Define; 2],
}

impl<'a> Update<'a> {
    pub fn new(product: &Product<'a>, y: StridedMut<'a>) -> Self {
        let Product { alpha, beta, arithmetic, mask, conjugate, .. } = *product;
        let mut update = Self::blend(Blend { alpha, beta, arithmetic }, y);
        update.flags |=
            flag_bits([false, false, false, mask.is_some(), mask.is_some_and(|mask| mask.wanted), conjugate]);
        Self { mask: mask.map(|mask| mask.flags), ..update }
    }

    /// With no mask, and nothing conjugated.
    pub fn blend(Blend { alpha, beta, arithmetic }: Blend, y: StridedMut<'a>) -> Self {
        let value = |factor| match factor {
            Factor::Other(value) => value,
            _ => arithmetic.zero,
        };
        Self {
            alpha: value(alpha),
            beta: value(beta),
            flags: flag_bits([alpha != Factor::One, beta != Factor::Zero, beta != Factor::One]),
            mask: None,
            types: [arithmetic.into(), y.strided().element().into()],
            y,
        }
    }

    /// The program for values `A`, an input `X` and indices `W`, with up to eight settings more.
    pub fn program<'d>(
        &self,
        device: &'d Device,
        source: &'static Source,
        [a, x, w]: [ElementType; 3],
        more: &[(&'static str, Define)],
    ) -> Program<'d> {
        let [c, y] = self.types;
        let common = [("A", a.into()), ("X", x.into()), ("W", w.into()), ("C", c), ("Y", y), ("RUN", RUN.into())];
        let mut defines = [common[0]; 14];
        for (slot, define) in defines.iter_mut().zip(common.iter().chain(more)) {
            *slot = *define;
        }
        device.program(source, &defines[..common.len() + more.len()])
    }
}

/// Takes the flags in their order in product.cl.
fn flag_bits<const N: usize>(flags: [bool; N]) -> u32 {
    flags.iter().rev().fold(0, |bits, &flag| bits << 1 | u32::from(flag))
}

/// [`args`](super::args) that start with those of an [`Update`].
macro_rules! update_args {
    ($update:expr, $($rest:expr),*) => {
        $crate::executor::device::args![$update.alpha, $update.beta, $update.flags, $update.mask, &mut $update.y, $($rest),*]
    };
}

pub(super) use update_args;

/// Calls `work` with `x`, or with a compact copy stored by rows if `x` is not `usable`. Scattered
/// reads of a strided input would waste most of each fetch.
pub(super) fn with_compact<R>(
    device: &Device,
    x: Strided<'_>,
    usable: bool,
    work: impl FnOnce(Strided<'_>) -> Result<R>,
) -> Result<R> {
    if usable && x.rows() > 0 {
        return work(x);
    }
    let layout = Layout::row_major(x.rows(), x.cols());
    let mut copy: Buffer = match layout.span()? {
        // Kernels read the first element in place of padding, so there must be one.
        0 => device.zeros(x.element(), 1)?,
        len => device.allocate(x.element(), len)?,
    };
    super::copy::copy_dense(device, x, StridedMut::new(copy.array_mut(), layout)?)?;
    work(Strided::new(copy.array(), layout)?)
}

/// The most elements, up to the power of two `widest`, that every row can be read in steps of.
pub(super) fn aligned_width(dense: Strided<'_>, widest: usize) -> usize {
    let address = dense.span().device_memory().map_or(0, |(_, offset)| offset / dense.element().size());
    1 << (address | dense.cols() | dense.strides().0 | widest).trailing_zeros()
}
