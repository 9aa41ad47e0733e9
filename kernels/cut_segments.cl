KERNEL(GROUP) count_segments(u64 rows, IN(W) offsets, OUT(W) counts) {
    FOR_EACH(row, rows) counts[row] = (offsets[row + 1] - offsets[row] + SEGMENT - 1) / SEGMENT;
}

// `firsts` has the first segment of each row.
KERNEL(GROUP) start_segments(u64 len, u64 nnz, IN(W) rows, IN(W) firsts, IN(W) offsets, OUT(W) starts) {
    FOR_EACH(at, len + 1) starts[at] = at < len ? offsets[rows[at]] + (at - firsts[rows[at]]) * SEGMENT : nnz;
}
