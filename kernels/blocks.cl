// Between entries and square blocks of `size` rows, each stored row after row.

KERNEL(GROUP) name_blocks(u64 nnz, u64 size, IN(W) rows, IN(W) columns, OUT(W) block_rows, OUT(W) block_columns) {
    FOR_EACH(at, nnz) {
        block_rows[at] = rows[at] / (W)size;
        block_columns[at] = columns[at] / (W)size;
    }
}

KERNEL(GROUP) place_in_blocks(u64 nnz, u64 size, IN(W) rows, IN(W) columns, IN(W) block_offsets, IN(W) block_columns,
                              OUT(W) positions) {
    FOR_EACH(at, nnz) {
        W side = size, row = rows[at], column = columns[at];
        W block = LOWER_BOUND(W, block_columns, block_offsets[row / side], block_offsets[row / side + 1], column / side);
        positions[(block * side + row % side) * side + column % side] = at;
    }
}

KERNEL(GROUP) expand_offsets(u64 rows, u64 size, IN(W) block_offsets, OUT(W) offsets) {
    FOR_EACH(row, rows + 1) {
        W side = size, block_row = (W)row / side, line = (W)row % side, start = block_offsets[block_row];
        offsets[row] = (start * side + (line == 0 ? 0 : line * (block_offsets[block_row + 1] - start))) * side;
    }
}

// `positions` arrives holding each entry's row.
KERNEL(GROUP) expand_blocks(u64 nnz, u64 size, IN(W) block_offsets, IN(W) block_columns, IN(W) offsets, OUT(W) columns,
                            OUT(W) positions) {
    FOR_EACH(at, nnz) {
        W side = size, row = positions[at], term = (W)at - offsets[row], block = block_offsets[row / side] + term / side;
        columns[at] = block_columns[block] * side + term % side;
        positions[at] = (block * side + row % side) * side + term % side;
    }
}
