// Sorts rows that are in any order.

KERNEL(GROUP) measure_long_rows(u64 rows, IN(W) offsets, OUT(W) lengths) {
    FOR_EACH(row, rows) {
        W len = offsets[row + 1] - offsets[row];
        lengths[row] = len > SHORT_ROW ? len : 0;
    }
}

// Neighbouring items mostly share a row, so one load serves them all.
KERNEL(GROUP) sort_short_rows(u64 nnz, IN(W) offsets, IN(W) rows, IN(W) columns, u32 has_labels, IN(W) labels,
                              OUT(W) sorted_columns, OUT(W) sorted_labels) {
    FOR_EACH(at, nnz) {
        W row = rows[at], start = offsets[row], len = offsets[row + 1] - start, column = columns[at];
        if (len > SHORT_ROW) continue;
        GLOBAL const W* others = columns + start;
        u32 own = at - start, place = 0;
        for (u32 other = 0; other < (u32)len; other++) place += other < own ? others[other] <= column : others[other] < column;
        sorted_columns[start + place] = column;
        sorted_labels[start + place] = has_labels ? labels[at] : (W)at;
    }
}

// `starts` are the offsets that the rows have once the short ones are emptied.
KERNEL(GROUP) collect_long_rows(u64 len, IN(W) offsets, IN(W) starts, IN(W) rows, IN(W) columns, OUT(W) keys) {
    FOR_EACH(at, len) keys[at] = columns[offsets[rows[at]] - starts[rows[at]] + at];
}

KERNEL(GROUP) place_long_rows(u64 len, IN(W) offsets, IN(W) starts, IN(W) rows, IN(W) order, IN(W) columns,
                              u32 has_labels, IN(W) labels, OUT(W) sorted_columns, OUT(W) sorted_labels) {
    FOR_EACH(at, len) {
        W skipped = offsets[rows[at]] - starts[rows[at]], from = skipped + order[at];
        sorted_columns[skipped + at] = columns[from];
        sorted_labels[skipped + at] = has_labels ? labels[from] : from;
    }
}
