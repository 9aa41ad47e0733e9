// Listing the terms of chosen rows, and keeping the entries of a mask that a term falls on.

// The number of terms of each entry of A in the rows `items`, which `slices` groups share.
KERNEL(GROUP) count_terms(u32 slices, IN(W) items, FACTORS, OUT(W) counts) {
    W row = items[GROUP_ID / slices];
    u64 first = (u64)a_offsets[row] + GROUP_ID % slices * GROUP + LOCAL_ID;
    for (u64 left = first; left < a_offsets[row + 1]; left += slices * GROUP)
        counts[left] = b_offsets[a_columns[left] + 1] - b_offsets[a_columns[left]];
}

// Each term's entry of the product, or `nnz` if it has none. `starts` has each entry of A's first term.
KERNEL(GROUP) find_entries(u64 count, u64 rows, u64 nnz, IN(W) starts, IN(W) lefts, FACTORS, IN(W) c_offsets,
                           IN(W) c_columns, OUT(W) entries) {
    FOR_EACH(term, count) {
        W left = lefts[term], row = LOWER_BOUND(W, a_offsets, 0, rows, left + 1) - 1;
        W column = b_columns[b_offsets[a_columns[left]] + (term - starts[left])];
        W entry = position_of(c_columns, c_offsets[row], c_offsets[row + 1], column);
        entries[term] = MIN(entry, nnz);
    }
}

// The positions in A and in B of the terms in `order`.
KERNEL(GROUP) order_terms(u64 count, IN(W) order, IN(W) starts, IN(W) lefts, FACTORS, OUT(W) ordered_lefts,
                          OUT(W) ordered_rights) {
    FOR_EACH(at, count) {
        W term = order[at], left = lefts[term];
        ordered_lefts[at] = left;
        ordered_rights[at] = b_offsets[a_columns[left]] + (term - starts[left]);
    }
}

// `places` has the number of kept entries before each entry, and last their total.
KERNEL(GROUP) keep_entries(u64 nnz, IN(W) places, OUT(W) positions) {
    FOR_EACH(entry, nnz) if (places[entry] != places[entry + 1]) positions[places[entry]] = entry;
}
