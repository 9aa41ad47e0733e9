// Between CSR and dense matrices of T.

KERNEL(GROUP) spread_entries(u64 nnz, IN(W) rows, IN(W) columns, IN(T) values, DENSE_OUT(T, target)) {
    FOR_EACH(at, nnz) DENSE_AT(target, rows[at], columns[at]) = values[at];
}

// A division of 32-bit numbers is much faster.
FUNCTION u64 row_of(u64 at, u64 cols) {
    return (at | cols) >> 32 == 0 ? (u32)at / (u32)cols : at / cols;
}

KERNEL(GROUP) mark_stored(u64 rows, u64 cols, DENSE_IN(T, source), OUT(flag) flags) {
    FOR_EACH(at, rows * cols) {
        u64 row = row_of(at, cols);
        T value = DENSE_AT(source, row, at - row * cols);
        flags[at] = CONVERT(T, flag, value);
    }
}

// `places` is the scan of the marks.
KERNEL(GROUP) keep_stored(u64 rows, u64 cols, DENSE_IN(T, source), IN(W) places, OUT(W) offsets, OUT(W) columns,
                          OUT(T) values) {
    FOR_EACH(row, rows + 1) offsets[row] = places[row * cols];
    FOR_EACH(at, rows * cols) {
        W place = places[at];
        if (places[at + 1] == place) continue;
        u64 row = row_of(at, cols), col = at - row * cols;
        columns[place] = col;
        values[place] = DENSE_AT(source, row, col);
    }
}
