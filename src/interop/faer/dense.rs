//! Dense matrices and columns as operands.

use crate::interop::dense::foreign_operand;
use crate::{Dense, Element, Result};
use faer::{Col, ColMut, ColRef, Mat, MatMut, MatRef};

fn to_mat<T: Element>(result: &Dense<T>) -> Result<Mat<T>> {
    let (elements, (down, across)) = (result.elements().as_slice()?, result.view().strides());
    Ok(Mat::from_fn(result.rows(), result.cols(), |row, col| elements[row * down + col * across]))
}

fn to_col<T: Element>(result: &Dense<T>) -> Result<Col<T>> {
    let elements = result.elements().as_slice()?;
    Ok(Col::from_fn(elements.len(), |row| elements[row]))
}

macro_rules! operands {
    ($mat:ty, $col:ty $(, $as_ptr_mut:ident)?) => {
        // SAFETY: these are the parts of a matrix whose elements the borrow covers.
        foreign_operand! {
            unsafe impl[] $mat, is_vector: false,
            owned: Mat<U> = |result| to_mat(&result)?,
            parts: |mat| (mat.as_ptr(), mat.shape(), (mat.row_stride(), mat.col_stride())),
            $(parts_mut[]: (mat.$as_ptr_mut(), mat.shape(), (mat.row_stride(), mat.col_stride())),)?
        }

        // SAFETY: as above.
        foreign_operand! {
            unsafe impl[] $col, is_vector: true,
            owned: Col<U> = |result| to_col(&result)?,
            parts: |col| (col.as_ptr(), col.shape(), (col.row_stride(), 1)),
            $(parts_mut[]: (col.$as_ptr_mut(), col.shape(), (col.row_stride(), 1)),)?
        }
    };
}

operands!(MatRef<'_, T>, ColRef<'_, T>);
operands!(MatMut<'_, T>, ColMut<'_, T>, as_ptr_mut);
operands!(Mat<T>, Col<T>, as_ptr_mut);
