//! A solver packs its matrix once the products so far have cost a few times what packing does.

use super::LinearOperator;
use crate::executor::op::Capacity;
use crate::{CsrView, ErrorKind, Float, Index, Packed, Result, Value, Vector, Widest};
use std::cell::{Cell, OnceCell};

/// Packing takes about 14 products, and then saves a quarter of each.
const PRODUCTS_BEFORE: usize = 40;
/// With fewer entries a product gains too little, on the host and on a device.
const FEWEST_ENTRIES: [usize; 2] = [1 << 17, 1 << 20];

/// `y = A x` for a packed matrix.
pub type PackedProduct<T> = Box<dyn Fn(&Vector<T>, &mut Vector<T>) -> Result<()> + Send>;

/// The products with one matrix.
#[derive(Default)]
pub(super) struct Packing<T> {
    products: Cell<usize>,
    packed: OnceCell<PackedProduct<T>>,
}

impl<T: Float> Packing<T> {
    pub fn apply(&self, a: &dyn LinearOperator<T>, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        if self.products.replace(self.products.get().saturating_add(1)) == PRODUCTS_BEFORE {
            match a.packed() {
                // The bits are the same either way, so the solve can go on.
                Err(cause) if cause.kind() == ErrorKind::OutOfMemory => {}
                packed => drop(packed?.map(|packed| self.packed.set(packed))),
            }
        }
        match self.packed.get() {
            Some(packed) => packed(x, y),
            None => a.apply(x, y),
        }
    }
}

/// [`LinearOperator::packed`] for a matrix.
pub(super) fn packed<A: Value + Widest<T, T>, T: Float, I: Index>(
    a: &CsrView<'_, A, I>,
) -> Result<Option<PackedProduct<T>>> {
    let Some(packed) = pack_if_large(a)? else { return Ok(None) };
    Ok(Some(Box::new(move |x, y| packed.mul_into(x, y))))
}

pub(crate) fn pack_if_large<A: Value, I: Index>(a: &CsrView<'_, A, I>) -> Result<Option<Packed<A, I>>> {
    let device = a.exec().device();
    if a.nnz() < FEWEST_ENTRIES[usize::from(device.is_some())] {
        return Ok(None);
    }
    // Linux would sooner end the process than refuse the memory.
    Capacity::of::<A, I>(device).ensure(a.nnz() as u64)?;
    a.pack().map(Some)
}
