//! A solver packs its matrix once the products so far have cost a few times what packing does.

use crate::executor::op::Capacity;
use crate::{CsrView, ErrorKind, Index, Packed, Result, Value};
use std::any::Any;

/// Packing takes about 14 products, and then saves a quarter of each.
const BEFORE_PACKING: usize = 40;
/// New values for a copy take about 4.
const BEFORE_UPDATING: usize = 12;
/// With fewer entries a product gains too little.
const FEWEST_ENTRIES: usize = 1 << 17;

/// A solver's packed copy of its matrix.
#[derive(Debug, Default)]
pub struct Packing {
    /// Since the matrix may last have changed.
    products: usize,
    copy: Option<Box<dyn Any + Send>>,
}

impl Packing {
    /// Says that the next products may be with other values, or with another matrix.
    pub(super) fn outdate(&mut self) {
        self.products = 0;
    }

    /// Counts a product with `a`, and gives the copy that does it sooner, if there is one yet.
    pub(crate) fn copy_of<A: Value, I: Index>(&mut self, a: &CsrView<'_, A, I>) -> Result<Option<&Packed<A, I>>> {
        self.products = self.products.saturating_add(1);
        let made = match self.products - 1 {
            ..BEFORE_UPDATING => return Ok(None),
            BEFORE_UPDATING => self.copy.take().map_or(Ok(None), |old| updated(old, a)),
            BEFORE_PACKING if self.copy.is_none() => packed(a),
            _ => Ok(None),
        };
        match made {
            Ok(None) => {}
            Ok(Some(copy)) => self.copy = Some(copy),
            // The bits are the same either way, so the solve can go on.
            Err(cause) if matches!(cause.kind(), ErrorKind::OutOfMemory | ErrorKind::WrongPattern) => {}
            Err(cause) => return Err(cause),
        }
        Ok(self.copy.as_ref().and_then(|copy| copy.downcast_ref()))
    }
}

fn updated<A: Value, I: Index>(old: Box<dyn Any + Send>, a: &CsrView<'_, A, I>) -> Result<Option<Box<Packed<A, I>>>> {
    let old = old.downcast::<Packed<A, I>>().ok().filter(|old| std::ptr::addr_eq(&**old.exec(), &**a.exec()));
    old.map(|mut copy| copy.update(a).map(|()| copy)).transpose()
}

fn packed<A: Value, I: Index>(a: &CsrView<'_, A, I>) -> Result<Option<Box<Packed<A, I>>>> {
    let device = a.exec().device();
    if a.nnz() < FEWEST_ENTRIES || device.is_some_and(|device| device.is_small(a.nnz())) {
        return Ok(None);
    }
    // Linux would sooner end the process than refuse the memory.
    Capacity::of::<A, I>(device).ensure(a.nnz() as u64)?;
    a.pack().map(|copy| Some(copy.into()))
}
