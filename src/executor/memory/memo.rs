//! What kernels work out once, and keep with a pattern or a device.

use crate::Result;
use std::any::Any;
use std::sync::OnceLock;

/// At most one value of each type. Reading takes no lock.
#[derive(Debug, Default)]
pub(crate) struct Memo(OnceLock<Box<Entry>>);

#[derive(Debug)]
struct Entry {
    value: Box<dyn Any + Send + Sync>,
    next: Memo,
}

impl Memo {
    /// The `T` kept here, if there is one yet.
    #[inline]
    pub fn get<T: Any>(&self) -> Option<&T> {
        std::iter::successors(self.0.get(), |entry| entry.next.0.get()).find_map(|entry| entry.value.downcast_ref())
    }

    /// The `T` kept here, made now if need be. Threads that race may each call `make`, because
    /// parallel work under a lock can deadlock Rayon.
    #[inline]
    pub fn get_or_make<T: Any + Send + Sync>(&self, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        match self.get() {
            Some(value) => Ok(value),
            None => Ok(self.insert(make()?)),
        }
    }

    #[cold]
    pub fn insert<T: Any + Send + Sync>(&self, value: T) -> &T {
        let mut pending = Some(Box::new(Entry { value: Box::new(value), next: Self::default() }));
        let mut memo = self;
        loop {
            let entry = memo.0.get_or_init(|| pending.take().expect("the loop ends once it is stored"));
            match entry.value.downcast_ref() {
                Some(value) => return value,
                None => memo = &entry.next,
            }
        }
    }
}
