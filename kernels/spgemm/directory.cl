// A directory cuts the columns into equal cells for each row of B, about one for four entries, and
// has the first position of each. A row's cells and their end stand at the row's own positions.

FUNCTION u32 cells_of(W length) {
    return MIN(length / 4, 1u << 30);
}

// `scale` is 2^64 over the number of columns, rounded down.
FUNCTION u32 cell_of(W column, u64 scale, u32 cells) {
    return (column * scale >> 32) * cells >> 32;
}

// Like `clip`, in a few loads.
FUNCTION void clip_by_directory(IN(W) directory, u64 scale, IN(W) columns, W* start, W* end, W first, W last) {
    W lows[2] = {*start, *start}, highs[2] = {*end, *end}, bounds[2] = {first, last + 1};
    u32 cells = cells_of(*end - *start);
    if (cells > 1) {
        UNROLL for (u32 side = 0; side < 2; side++) {
            GLOBAL const W* cell = directory + *start + cell_of(bounds[side] - side, scale, cells);
            lows[side] = cell[0];
            highs[side] = cell[1];
        }
    }
    while (lows[0] < highs[0] || lows[1] < highs[1]) {
        W middles[2], met[2];
        UNROLL for (u32 side = 0; side < 2; side++) {
            middles[side] = lows[side] + (highs[side] - lows[side]) / 2;
            met[side] = lows[side] < highs[side] ? columns[middles[side]] : MISSING(W);
        }
        UNROLL for (u32 side = 0; side < 2; side++)
            if (met[side] < bounds[side]) lows[side] = middles[side] + 1; else highs[side] = middles[side];
    }
    *start = lows[0];
    *end = lows[1];
}

// `directory` comes with the row of each entry.
KERNEL(GROUP) make_directory(u64 nnz, u64 scale, IN(W) offsets, IN(W) columns, GLOBAL W* directory) {
    FOR_EACH(at, nnz) {
        W low = offsets[directory[at]], high = offsets[directory[at] + 1], cell = at - low;
        u32 cells = cells_of(high - low);
        if (cell > cells) continue;
        while (low < high) {
            W middle = low + (high - low) / 2;
            if (cell_of(columns[middle], scale, cells) < cell) low = middle + 1; else high = middle;
        }
        directory[at] = low;
    }
}
