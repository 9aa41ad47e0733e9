// Chooses rows, columns or single entries.

// The first entry of a row on or after the diagonal `up - down`, but within the columns [left, right].
FUNCTION W cut_row(GLOBAL const W* columns, W start, W end, u64 row, u64 up, u64 down, u64 left, u64 right, u64 cols) {
    u64 bound = row + up > down ? row + up - down : 0;
    bound = MIN(MAX(bound, left), right);
    return bound == 0 ? start : bound == cols ? end : LOWER_BOUND(W, columns, start, end, bound);
}

KERNEL(GROUP) measure_rows(u64 count, u64 first, u32 has_ids, IN(W) ids, u64 cols, IN(W) offsets, IN(W) columns,
                           u64 left, u64 right, u64 start_up, u64 start_down, u64 end_up, u64 end_down,
                           OUT(W) starts, OUT(W) lengths) {
    FOR_EACH(at, count) {
        u64 row = has_ids ? ids[at] : first + at;
        W start = offsets[row], end = offsets[row + 1];
        start = cut_row(columns, start, end, row, start_up, start_down, left, right, cols);
        starts[at] = start;
        lengths[at] = cut_row(columns, start, end, row, end_up, end_down, left, right, cols) - start;
    }
}

// `positions` arrives holding each new entry's row.
KERNEL(GROUP) copy_rows(u64 nnz, IN(W) starts, IN(W) new_offsets, IN(W) columns, u64 left, OUT(W) new_columns,
                        OUT(W) positions) {
    FOR_EACH(at, nnz) {
        W row = positions[at], from = starts[row] + ((W)at - new_offsets[row]);
        new_columns[at] = columns[from] - (W)left;
        positions[at] = from;
    }
}

// For each entry, the stretch of the sorted `ids` that names its column. `table` has those of all columns.
KERNEL(GROUP) find_copies(u64 nnz, IN(W) columns, u64 count, IN(W) ids, u32 has_table, IN(W) table, OUT(W) firsts,
                          OUT(W) copies) {
    FOR_EACH(at, nnz) {
        W column = columns[at], first = has_table ? table[column] : LOWER_BOUND(W, ids, 0, count, column);
        firsts[at] = first;
        copies[at] = (has_table ? table[column + 1] : LOWER_BOUND(W, ids, first, count, column + 1)) - first;
    }
}

// `places` is the scan of the copies.
KERNEL(GROUP) name_copies(u64 nnz, IN(W) positions, IN(W) places, IN(W) firsts, IN(W) new_ids, OUT(W) new_columns) {
    FOR_EACH(at, nnz) {
        W from = positions[at];
        new_columns[at] = new_ids[firsts[from] + ((W)at - places[from])];
    }
}

// `places` is the scan of the flags.
KERNEL(GROUP) list_flagged(u64 len, IN(flag) flags, IN(W) places, OUT(W) positions) {
    FOR_EACH(at, len) if (flags[at]) positions[places[at]] = at;
}
