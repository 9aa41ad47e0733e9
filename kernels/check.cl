// Each kernel reports the first position at which its arrays are wrong.

KERNEL(GROUP) check_ids(u64 len, IN(W) ids, u64 bound, GLOBAL u64* fault) {
    FOR_EACH(at, len) if (ids[at] >= bound) report(fault, at);
}

KERNEL(GROUP) check_offsets(u64 rows, IN(W) offsets, GLOBAL u64* fault) {
    FOR_EACH(row, rows) if (offsets[row + 1] < offsets[row]) report(fault, row);
}

KERNEL(GROUP) check_columns(u64 rows, u64 cols, u64 nnz, IN(W) offsets, IN(W) columns, GLOBAL u64* fault) {
    FOR_EACH(at, nnz) {
        bool wrong = columns[at] >= cols;
        // Only the first entry of a row may fail to ascend.
        if (at > 0 && columns[at] <= columns[at - 1]) wrong |= offsets[LOWER_BOUND(W, offsets, 0, rows, at)] != at;
        if (wrong) report(fault, at);
    }
}

KERNEL(GROUP) compare(u64 len, IN(W) left, IN(W) right, GLOBAL u64* fault) {
    FOR_EACH(at, len) if (left[at] != right[at]) report(fault, at);
}
