//! Working memory that a layout keeps, so that products allocate nothing.

use crate::executor::zeroed;
use crate::{Complex, Element, ElementType, Result};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The widest and most strictly aligned element.
type Slot = Complex<f64>;

/// Arrays of one length and any element type.
pub(super) struct Scratch {
    len: usize,
    idle: Mutex<Vec<Vec<Slot>>>,
}

impl Scratch {
    /// Makes arrays for `users` at a time. More users get new ones, which are then kept too.
    pub fn new(len: usize, users: usize) -> Result<Self> {
        Ok(Self { len, idle: Mutex::new((0..users).map(|_| zeroed(len)).collect::<Result<_>>()?) })
    }

    /// Lends `work` an array of unspecified elements.
    #[inline]
    pub fn with<T: Element>(&self, work: impl FnOnce(&mut [T]) -> Result<()>) -> Result<()> {
        let idle = self.lock().pop();
        let mut array = idle.map_or_else(|| zeroed(self.len), Ok)?;
        let start = array.as_mut_ptr().cast::<T>();
        // SAFETY: there is space for `len` of any element, and any bytes are valid for all but `bool`.
        let result = work(unsafe {
            if T::TYPE == ElementType::Bool {
                start.write_bytes(0, self.len);
            }
            std::slice::from_raw_parts_mut(start, self.len)
        });
        self.lock().push(array);
        result
    }

    #[inline]
    fn lock(&self) -> MutexGuard<'_, Vec<Vec<Slot>>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
