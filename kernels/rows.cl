// The row of each tile's first entry, and last that of the last entry.
KERNEL(GROUP) find_tile_rows(u64 tiles, u64 size, u64 rows, u64 nnz, IN(W) offsets, OUT(W) first_rows) {
    FOR_EACH(tile, tiles + 1) first_rows[tile] = LOWER_BOUND(W, offsets, 0, rows, MIN(tile * size, nnz - 1) + 1) - 1;
}

KERNEL(GROUP) find_offsets(u64 rows, u64 nnz, IN(W) ids, OUT(W) offsets) {
    FOR_EACH(row, rows + 1) offsets[row] = LOWER_BOUND(W, ids, 0, nnz, row);
}
