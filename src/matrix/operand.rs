//! What can stand where a dense vector or matrix is wanted.

use super::{Dense, DenseView, DenseViewMut, Vector, VectorView, VectorViewMut};
use crate::error::ensure;
use crate::executor::{Array, ArrayMut};
use crate::{Element, Exec, Result};

pub(crate) mod sealed {
    pub trait Sealed {}
}

/// A dense vector or matrix that an operation reads. Sealed.
///
/// Slices, arrays and `Vec`s are vectors on the host.
pub trait Operand: sealed::Sealed {
    /// The type of the elements.
    type Element: Element;

    /// The type of a result shaped like this operand: `Vec`, [`Vector`] or [`Dense`].
    type Owned<U: Element>: OperandMut<Element = U>;

    /// Lets products skip compiling the kernels for several columns.
    #[doc(hidden)]
    const IS_VECTOR: bool;

    /// Borrows the operand as a matrix. A vector is one column.
    fn as_dense(&self) -> DenseView<'_, Self::Element>;

    /// The operand's one column as a [`Vector`] on its executor. A `Vector` shares its memory, and
    /// all else is copied.
    fn to_vector(&self) -> Result<Vector<Self::Element>> {
        let dense = self.as_dense();
        ensure!(dense.cols() == 1, Shape, "a vector is needed, not a {}x{} matrix", dense.rows(), dense.cols());
        Ok(dense.to_dense()?.into_elements())
    }

    #[doc(hidden)]
    fn own<U: Element>(result: Dense<U>) -> Result<Self::Owned<U>>;
}

/// A dense vector or matrix that an operation writes. Sealed.
pub trait OperandMut: Operand {
    /// Borrows the operand for writing, as a matrix. A vector is one column.
    fn as_dense_mut(&mut self) -> Result<DenseViewMut<'_, Self::Element>>;
}

macro_rules! operand {
    (@own Vec, $result:ident) => { $result.into_elements().into_vec() };
    (@own Vector, $result:ident) => { Ok($result.into_elements()) };
    (@own Dense, $result:ident) => { Ok($result) };
    (@is_vector Dense) => { false };
    (@is_vector $other:ident) => { true };
    ($type:ty $(where const $len:ident)? => $owned:ident, |$this:ident| $read:expr $(, $write:expr)? $(; $more:item)?) => {
        impl<T: Element $(, const $len: usize)?> sealed::Sealed for $type {}

        impl<T: Element $(, const $len: usize)?> Operand for $type {
            type Element = T;
            type Owned<U: Element> = $owned<U>;
            const IS_VECTOR: bool = operand!(@is_vector $owned);

            #[inline]
            fn as_dense(&self) -> DenseView<'_, T> {
                let $this = self;
                $read
            }

            fn own<U: Element>(result: Dense<U>) -> Result<$owned<U>> {
                operand!(@own $owned, result)
            }

            $($more)?
        }

        operand!(@write [$(const $len: usize)?] $type, |$this| $($write)?);
    };
    (@write [$($generic:tt)*] $type:ty, |$this:ident|) => {};
    (@write [$($generic:tt)*] $type:ty, |$this:ident| $write:expr) => {
        impl<T: Element, $($generic)*> OperandMut for $type {
            #[inline]
            fn as_dense_mut(&mut self) -> Result<DenseViewMut<'_, T>> {
                let $this = self;
                $write
            }
        }
    };
}

operand!([T] => Vec, |slice| DenseView::wrap(Exec::host(), Array::from(slice).into()),
    Ok(DenseViewMut::wrap(Exec::host(), ArrayMut::from(slice).into())));
operand!([T; N] where const N => Vec, |array| array[..].as_dense(), array[..].as_dense_mut());
operand!(Vec<T> => Vec, |vec| vec[..].as_dense(), vec[..].as_dense_mut());
operand!(Vector<T> => Vector, |vector| DenseView::wrap(vector.exec(), vector.array().into()),
    vector.parts_mut().map(|(exec, array)| DenseViewMut::wrap(exec, array.into()));
    fn to_vector(&self) -> Result<Self> { Ok(self.clone()) });
operand!(VectorView<'_, T> => Vector, |view| DenseView::wrap(view.exec(), view.strided));
operand!(VectorViewMut<'_, T> => Vector, |view| DenseView::wrap(view.exec(), view.strided.strided()),
    Ok(DenseViewMut::wrap(view.exec(), view.strided.reborrow())));
operand!(Dense<T> => Dense, |dense| dense.view(), dense.view_mut());
operand!(DenseView<'_, T> => Dense, |view| *view);
operand!(DenseViewMut<'_, T> => Dense, |view| DenseView::wrap(view.exec(), view.strided.strided()),
    Ok(view.reborrow()));
