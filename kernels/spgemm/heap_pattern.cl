// With `c_offsets` it writes the rows' columns to `output`, and else their numbers.
KERNEL(GROUP) find_by_merging(u64 rows, u64 nnz, GLOBAL W* scratch, FACTORS, EXCLUDED, IN(W) c_offsets, OUT(W) output) {
    FOR_EACH(row, rows) {
        Merge merge = start_merge(PASS_FACTORS, nnz, scratch, row);
        W left, right, found = 0, last = MISSING(W);
        while (next_term(&merge, PASS_FACTORS, &left, &right)) {
            if (b_columns[right] == last) continue;
            last = b_columns[right];
            if (is_excluded(mask_offsets, mask_columns, row, last)) continue;
            if (c_offsets) output[c_offsets[row] + found] = last;
            found++;
        }
        if (!c_offsets) output[row] = found;
    }
}
