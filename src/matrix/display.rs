//! `Display`: the `Debug` line, then the first few values. It never waits for a device.

use super::{Csc, Csr, CsrView, Dense, DenseView, Operand, Pattern, Triplets, Vector, VectorView};
use crate::{Complex, Element, ElementType, Index, Value};
use std::any::Any;
use std::fmt::{self, Debug, Display, Formatter};

/// The most entries, rows or columns that are shown.
const SHOWN: usize = 8;

/// Passes on the formatter's precision and width.
fn write_element<T: Element>(f: &mut Formatter<'_>, element: T) -> fmt::Result {
    let any: &dyn Any = &element;
    match (any.downcast_ref::<Complex<f32>>(), any.downcast_ref::<Complex<f64>>()) {
        (Some(complex), _) => write_complex(f, complex.re, complex.im, complex.im.is_sign_negative()),
        (_, Some(complex)) => write_complex(f, complex.re, complex.im, complex.im.is_sign_negative()),
        _ => element.fmt(f),
    }
}

/// `Complex`'s own `Display` would spell out 1e300.
fn write_complex<R: Debug>(f: &mut Formatter<'_>, re: R, im: R, has_sign: bool) -> fmt::Result {
    re.fmt(f)?;
    f.write_str(if has_sign { "" } else { "+" })?;
    im.fmt(f)?;
    f.write_str("i")
}

fn write_entries<T: Value>(
    f: &mut Formatter<'_>,
    entries: impl Iterator<Item = (usize, usize, T)>,
    count: usize,
) -> fmt::Result {
    for (row, col, value) in entries.take(SHOWN) {
        write!(f, "\n  ({row}, {col})")?;
        if T::TYPE != ElementType::Unit {
            f.write_str(" ")?;
            write_element(f, value)?;
        }
    }
    if count > SHOWN { write!(f, "\n  ... and {} more", count - SHOWN) } else { Ok(()) }
}

fn write_list<T: Element>(f: &mut Formatter<'_>, len: usize, element: impl Fn(usize) -> T) -> fmt::Result {
    f.write_str("[")?;
    for at in 0..len.min(SHOWN) {
        f.write_str(if at > 0 { ", " } else { "" })?;
        write_element(f, element(at))?;
    }
    f.write_str(if len > SHOWN { ", ...]" } else { "]" })
}

macro_rules! sparse {
    ($([$($generics:tt)*] $type:ty: |$this:ident| $matrix:expr, $count:ident;)*) => {$(
        impl<$($generics)*> Display for $type {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                write!(f, "{self:?}")?;
                let $this = self;
                $matrix.entries().map_or(Ok(()), |entries| write_entries(f, entries, self.$count()))
            }
        }
    )*};
}

sparse! {
    [T: Value, I: Index] Csr<T, I>: |matrix| matrix, nnz;
    [T: Value, I: Index] Csc<T, I>: |matrix| matrix, nnz;
    [T: Value, I: Index] CsrView<'_, T, I>: |view| view, nnz;
    [I: Index] Pattern<I>: |pattern| pattern.view(), nnz;
    [T: Value, I: Index] Triplets<T, I>: |list| list, len;
}

macro_rules! dense {
    ($($type:ty),*) => {$(
        impl<T: Element> Display for $type {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                let view = self.as_dense();
                let (rows, cols) = (view.rows(), view.cols());
                match view.strided.host::<T>() {
                    Err(_) => write!(f, "{self:?}"),
                    Ok(elements) if Self::IS_VECTOR => write_list(f, rows, |row| elements.get(row, 0)),
                    Ok(elements) => {
                        write!(f, "{self:?}")?;
                        for row in 0..rows.min(SHOWN) {
                            f.write_str("\n  ")?;
                            write_list(f, cols, |col| elements.get(row, col))?;
                        }
                        if rows > SHOWN { write!(f, "\n  ... and {} more rows", rows - SHOWN) } else { Ok(()) }
                    }
                }
            }
        }
    )*};
}

dense!(Vector<T>, VectorView<'_, T>, Dense<T>, DenseView<'_, T>);
