//! What the dense types of all other crates share.

/// Makes a type an operand. `parts` gives, for a borrow of it, a pointer to its first element, its
/// shape and its strides; `parts_mut` does the same for writing, under further bounds.
///
/// The word `unsafe` in a call promises that the borrow covers every element that the parts name.
macro_rules! foreign_operand {
    (
        unsafe impl[$($generics:tt)*] $type:ty, is_vector: $is_vector:expr,
        owned: $owned:ty = |$result:ident| $own:expr,
        parts: |$this:ident| $parts:expr
        $(, parts_mut[$($bounds:tt)*]: $parts_mut:expr)? $(,)?
    ) => {
        impl<T: $crate::Element, $($generics)*> $crate::matrix::Sealed for $type {}

        impl<T: $crate::Element, $($generics)*> $crate::Operand for $type {
            type Element = T;
            type Owned<U: $crate::Element> = $owned;
            const IS_VECTOR: bool = $is_vector;

            fn as_dense(&self) -> $crate::DenseView<'_, T> {
                let $this = self;
                let (start, shape, strides) = $parts;
                // SAFETY: the macro's caller vouches for the parts.
                let strided = unsafe { $crate::executor::Strided::from_raw_parts::<T>(start, shape, strides) };
                $crate::DenseView::wrap($crate::Exec::host(), strided)
            }

            fn own<U: $crate::Element>($result: $crate::Dense<U>) -> $crate::Result<$owned> {
                Ok($own)
            }
        }

        foreign_operand!(@write [$($generics)*] $type, |$this| $([$($bounds)*] $parts_mut)?);
    };
    (@write [$($generics:tt)*] $type:ty, |$this:ident|) => {};
    (@write [$($generics:tt)*] $type:ty, |$this:ident| [$($bounds:tt)*] $parts:expr) => {
        impl<T: $crate::Element, $($generics)*> $crate::OperandMut for $type where $($bounds)* {
            fn as_dense_mut(&mut self) -> $crate::Result<$crate::DenseViewMut<'_, T>> {
                let $this = self;
                let (start, shape, strides) = $parts;
                // SAFETY: the macro's caller vouches for the parts, and the borrow is exclusive.
                let strided = unsafe { $crate::executor::StridedMut::from_raw_parts::<T>(start, shape, strides) };
                Ok($crate::DenseViewMut::wrap($crate::Exec::host(), strided?))
            }
        }
    };
}

pub(super) use foreign_operand;
