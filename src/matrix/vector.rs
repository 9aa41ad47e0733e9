//! Owned dense vectors.

use super::{Operand, VectorView, VectorViewMut};
use crate::error::{ensure, error};
use crate::executor::{Array, ArrayMut, Buffer};
use crate::{Element, Exec, Index, Result};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

/// A dense vector of values or ids, on an executor.
///
/// A clone shares the memory until one of the two is written.
///
/// ```
/// use sparsile::{Exec, Vector};
///
/// let x = Vector::from(vec![1.0, 2.0]).to(&Exec::default())?; // or a GPU
/// let mut y = x.clone();
/// y.copy_from(&[3.0, 4.0])?;
/// assert_eq!((x.get(0)?, y.to_vec()?), (1.0, vec![3.0, 4.0]));
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone)]
pub struct Vector<T> {
    exec: Exec,
    buffer: Arc<Buffer>,
    element: PhantomData<T>,
}

impl<T: Element> Vector<T> {
    /// `len` zeros on `exec`.
    pub fn zeros(exec: &Exec, len: usize) -> Result<Self> {
        match exec.is_host() {
            true => Ok(Self::from_buffer(exec, Buffer::from(crate::executor::zeroed::<T>(len)?))),
            false => Self::filled(exec, len, T::default()),
        }
    }

    /// `len` copies of `value` on `exec`.
    pub fn filled(exec: &Exec, len: usize, value: T) -> Result<Self> {
        let mut vector = Self::unwritten(exec, len)?;
        vector.view_mut()?.fill(value)?;
        Ok(vector)
    }

    /// A copy of `elements` on `exec`.
    pub fn from_slice(exec: &Exec, elements: &[T]) -> Result<Self> {
        Ok(Self::from_buffer(exec, exec.copy_of(elements.into())?))
    }

    /// A vector whose every element the caller must write.
    pub(crate) fn unwritten(exec: &Exec, len: usize) -> Result<Self> {
        Ok(Self::from_buffer(exec, exec.allocate(T::TYPE, len)?))
    }

    pub(crate) fn from_buffer(exec: &Exec, buffer: impl Into<Arc<Buffer>>) -> Self {
        Self { exec: exec.clone(), buffer: buffer.into(), element: PhantomData }
    }

    /// The executor that holds the vector.
    pub fn exec(&self) -> &Exec {
        &self.exec
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.buffer.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.buffer.is_empty()
    }

    /// The vector on `exec`. Nothing is copied if `exec` can use it where it is.
    pub fn to(&self, exec: &Exec) -> Result<Self> {
        Ok(if exec.reaches(self.array()) {
            Self::from_buffer(exec, self.buffer.clone())
        } else {
            Self::from_buffer(exec, exec.copy_of(self.array())?)
        })
    }

    /// Refuses a vector that `exec` cannot use where it is. The message calls it `what`.
    pub(crate) fn ensure_on(&self, exec: &Exec, what: &str) -> Result<()> {
        exec.ensure_reaches(self.array(), what)
    }

    /// The element at `position`. Waits for a device.
    pub fn get(&self, position: usize) -> Result<T> {
        ensure!(position < self.len(), OutOfRange, "position {position} is outside a vector of {}", self.len());
        self.array().read(position)
    }

    /// A copy on the host. Waits for a device.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.array().to_vec()
    }

    /// The elements as a `Vec`: with no copy if they are on the host and no clone shares them.
    pub fn into_vec(self) -> Result<Vec<T>> {
        match Arc::try_unwrap(self.buffer) {
            Ok(buffer) => buffer.into_vec().or_else(|buffer| buffer.array().to_vec()),
            Err(shared) => shared.array().to_vec(),
        }
    }

    /// The elements, if they are on the host.
    pub fn as_slice(&self) -> Result<&[T]> {
        self.array().host()
    }

    /// The elements, for writing, if they are on the host.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.array_mut()?.host()
    }

    /// Borrows the vector.
    pub fn view(&self) -> VectorView<'_, T> {
        VectorView::wrap(&self.exec, self.array().into())
    }

    /// Borrows the vector for writing. This copies it first if a clone shares it.
    pub fn view_mut(&mut self) -> Result<VectorViewMut<'_, T>> {
        let (exec, array) = self.parts_mut()?;
        Ok(VectorViewMut::wrap(exec, array.into()))
    }

    /// Overwrites the vector with one of the same length, from any executor.
    pub fn copy_from(&mut self, source: &(impl Operand<Element = T> + ?Sized)) -> Result<()> {
        self.view_mut()?.copy_from(source)
    }

    #[inline]
    pub(crate) fn array(&self) -> Array<'_> {
        self.buffer.array().signed_as::<T>()
    }

    #[inline]
    pub(crate) fn array_mut(&mut self) -> Result<ArrayMut<'_>> {
        Ok(self.parts_mut()?.1)
    }

    #[inline]
    pub(crate) fn parts_mut(&mut self) -> Result<(&Exec, ArrayMut<'_>)> {
        Ok((&self.exec, exclusive(&self.exec, &mut self.buffer)?.array_mut().signed_as::<T>()))
    }

    pub(crate) fn buffer(&self) -> &Arc<Buffer> {
        &self.buffer
    }

    /// Opens a vector on the host for appending.
    #[inline]
    pub(super) fn append(&mut self) -> Result<Appending<'_, T>> {
        self.as_slice()?;
        let home = exclusive(&self.exec, &mut self.buffer)?;
        let taken = std::mem::replace(home, Vec::<T>::new().into());
        let elements = taken.into_vec().expect("a vector on the host owns its memory");
        Ok(Appending { kept: elements.len(), elements, home })
    }
}

/// A vector's elements, which go back on drop. What was appended since `keep` is then cut off.
pub(super) struct Appending<'a, T: Element> {
    pub elements: Vec<T>,
    kept: usize,
    home: &'a mut Buffer,
}

impl<T: Element> Appending<'_, T> {
    pub fn keep(mut self) {
        self.kept = self.elements.len();
    }
}

impl<T: Element> Drop for Appending<'_, T> {
    fn drop(&mut self) {
        self.elements.truncate(self.kept);
        *self.home = std::mem::take(&mut self.elements).into();
    }
}

impl<I: Index> Vector<I> {
    /// Refuses an id that is negative or not below `bound`. The message calls it a `what`. Waits
    /// for a device.
    pub(crate) fn ensure_below(&self, bound: usize, what: &str) -> Result<()> {
        ensure_ids_below::<I>(&self.exec, self.array(), bound, what)
    }
}

/// [`Vector::ensure_below`] for any array in `exec`'s reach.
pub(super) fn ensure_ids_below<I: Index>(exec: &Exec, ids: Array<'_>, bound: usize, what: &str) -> Result<()> {
    // A short list is fetched sooner than a kernel's answer about it.
    let beyond = match ids.len() {
        ..=2048 if !exec.is_host() => {
            ids.to_vec::<I>()?.iter().position(|&id| id < I::default() || id.to_usize() >= bound)
        }
        _ => exec.steps().first_beyond(ids, bound)?,
    };
    match beyond {
        None => Ok(()),
        Some(at) => Err(error!(
            OutOfRange,
            "{what} {} at position {at} is out of range: there are {bound}, counted from 0",
            ids.read::<I>(at)?
        )),
    }
}

/// The buffer, after a copy if anything else holds it.
#[inline]
fn exclusive<'a>(exec: &Exec, buffer: &'a mut Arc<Buffer>) -> Result<&'a mut Buffer> {
    if Arc::strong_count(buffer) > 1 {
        *buffer = Arc::new(exec.copy_of(buffer.array())?);
    }
    Ok(Arc::get_mut(buffer).expect("no clone is left, and buffers have no weak handles"))
}

impl<T: Element> From<Vec<T>> for Vector<T> {
    /// Takes the elements, with no copy, onto the default executor.
    fn from(elements: Vec<T>) -> Self {
        Self::from_buffer(Exec::host(), Buffer::from(elements))
    }
}

impl<T: Element, const N: usize> From<[T; N]> for Vector<T> {
    /// Puts the elements on the default executor.
    fn from(elements: [T; N]) -> Self {
        Vec::from(elements).into()
    }
}

impl<T: Element> FromIterator<T> for Vector<T> {
    fn from_iter<E: IntoIterator<Item = T>>(elements: E) -> Self {
        Vec::from_iter(elements).into()
    }
}

impl<T: Element> fmt::Debug for Vector<T> {
    /// Shows the first few elements of a host vector. It never waits for a device.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 8;
        write!(f, "Vector<{}>({} on {})", T::TYPE, self.len(), self.exec)?;
        match self.as_slice() {
            Ok(elements) if elements.len() <= SHOWN => write!(f, " {elements:?}"),
            Ok(elements) => write!(f, " {:?}...", &elements[..SHOWN]),
            Err(_) => Ok(()),
        }
    }
}
