#define TILE (GROUP * ITEMS)

// The row of each tile's first entry, and last that of the last entry.
KERNEL(GROUP) find_tile_rows(u64 tiles, u64 size, u64 rows, u64 nnz, IN(W) offsets, OUT(W) first_rows) {
    FOR_EACH(tile, tiles + 1) first_rows[tile] = LOWER_BOUND(W, offsets, 0, rows, MIN(tile * size, nnz - 1) + 1) - 1;
}

// Each entry searches only the rows of its tile, whose offsets stay in the cache.
KERNEL(GROUP) expand_rows(u64 nnz, IN(W) offsets, IN(W) first_rows, OUT(W) ids) {
    W low = first_rows[GROUP_ID], high = first_rows[GROUP_ID + 1];
    u64 first = (u64)GROUP_ID * TILE + LOCAL_ID;
    W found[ITEMS];
    UNROLL for (u32 item = 0; item < ITEMS; item++) found[item] = low;
    for (W step = high > low ? (W)1 << (63 - leading_zeros_u64(high - low)) : 0; step > 0; step /= 2) {
        UNROLL for (u32 item = 0; item < ITEMS; item++)
            if (step <= high - found[item] && offsets[found[item] + step] <= first + item * GROUP) found[item] += step;
    }
    UNROLL for (u32 item = 0; item < ITEMS; item++)
        if (first + item * GROUP < nnz) ids[first + item * GROUP] = found[item];
}

KERNEL(GROUP) find_offsets(u64 rows, u64 nnz, IN(W) ids, OUT(W) offsets) {
    FOR_EACH(row, rows + 1) offsets[row] = LOWER_BOUND(W, ids, 0, nnz, row);
}

KERNEL(GROUP) count_up(u64 len, OUT(W) ids) {
    FOR_EACH(at, len) ids[at] = at;
}

KERNEL(GROUP) subtract_ids(u64 len, IN(W) left, IN(W) right, u32 as_flags, OUT(W) target) {
    FOR_EACH(at, len) {
        W difference = left[at] - MIN(left[at], right[at]);
        if (as_flags) ((GLOBAL flag*)target)[at] = difference != 0;
        else target[at] = difference;
    }
}
