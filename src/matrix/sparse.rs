//! Writes a method once for matrices stored by rows and by columns.

/// Gives [`Csr`](crate::Csr), [`Csc`](crate::Csc) and [`CsrView`](crate::CsrView) the same methods.
///
/// A method reads `CsrView::from(self)`, and calls a matrix that it returns `Owned<T, I>`. With
/// `impl mut`, views are left out and `self.storage_mut()` gives what to write.
macro_rules! sparse_methods {
    (impl mut <T: $bound:ident> $methods:tt) => {
        impl<T: $bound, I: $crate::Index> $crate::Csr<T, I> $methods
        impl<T: $bound, I: $crate::Index> $crate::Csc<T, I> $methods
    };
    (impl<T: $bound:ident> $methods:tt) => {
        $crate::matrix::sparse_methods!(@one $bound, $crate::Csr<T, I>, Csr, $methods);
        $crate::matrix::sparse_methods!(@one $bound, $crate::Csc<T, I>, Csc, $methods);
        $crate::matrix::sparse_methods!(@one $bound, $crate::CsrView<'_, T, I>, Csr, $methods);
    };
    (@one $bound:ident, $type:ty, $owned:ident, $methods:tt) => {
        const _: () = {
            #[allow(dead_code, reason = "not every method returns a matrix")]
            type Owned<T, I> = $crate::$owned<T, I>;
            impl<T: $bound, I: $crate::Index> $type $methods
        };
    };
}

pub(crate) use sparse_methods;
