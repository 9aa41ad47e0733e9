// Scales values of T by their row, their column and a factor, and shifts the diagonal, all in C.

KERNEL(GROUP) scale(u64 nnz, IN(W) rows, IN(W) columns, u32 by_row, IN(T) row_factors, u32 by_column,
                    IN(T) column_factors, u32 clears, u32 has_factor, C factor, u32 shifts, C shift, OUT(T) values) {
    FOR_EACH(at, nnz) {
        T stored = values[at];
        C value = CONVERT(T, C, stored);
        if (by_row || by_column) {
            stored = by_row ? row_factors[rows[at]] : column_factors[columns[at]];
            C sides = CONVERT(T, C, stored);
            if (by_row && by_column) {
                stored = column_factors[columns[at]];
                sides = TIMES(C, sides, CONVERT(T, C, stored));
            }
            value = TIMES(C, sides, value);
        }
        if (has_factor) value = TIMES(C, factor, value);
        if (clears) value = MAKE(C, 0, 0);
        if (shifts && rows[at] == columns[at]) value = PLUS(C, value, shift);
        values[at] = CONVERT(C, T, value);
    }
}
