#define PIECE (RUN * RUN)

// A place between rows, or between the pieces of a long row. Its work is the entries before it,
// plus `row_work` for each row before it.
typedef struct { W row, entry; } Cut;
#define WORK(row, entry) ((u64)(entry) + row_work * (row))

// The last cut with at most this much work, in a row from `low` to `high`.
FUNCTION Cut last_cut(IN(W) offsets, u64 rows, u64 row_work, W low, W high, u64 work) {
    while (low < high) {
        W middle = high - (high - low) / 2;
        if (WORK(middle, offsets[middle]) <= work) low = middle; else high = middle - 1;
    }
    Cut cut = {low, offsets[low]};
    if (low < rows && offsets[low + 1] - cut.entry > PIECE)
        cut.entry += MIN(work - WORK(low, cut.entry), (u64)(offsets[low + 1] - cut.entry - 1)) / PIECE * PIECE;
    return cut;
}

// Fills one chunk's tiles in turn, and returns how many there are. `tiles` may be null.
FUNCTION u32 walk(u64 chunk, u64 chunk_work, u64 tile_work, u64 row_work, u64 rows, IN(W) offsets, GLOBAL Tile* tiles) {
    Cut from = {0, 0}, end = last_cut(offsets, rows, row_work, 0, rows, (chunk + 1) * chunk_work);
    if (chunk > 0) from = last_cut(offsets, rows, row_work, 0, end.row, chunk * chunk_work);
    u32 count = 0;
    for (; from.row != end.row || from.entry != end.entry; count++) {
        u64 work = WORK(from.row, from.entry) + tile_work;
        Cut to = end;
        if (work < WORK(end.row, end.entry)) to = last_cut(offsets, rows, row_work, from.row, end.row, work);
        // Where an item takes a row, none should have one more than the others.
        if (row_work > 1 && to.row != end.row && to.row - from.row > GROUP)
            to.row -= (to.row - from.row) % GROUP, to.entry = offsets[to.row];
        Tile tile = {from.row, to.row + (to.entry > offsets[to.row]), from.entry, to.entry};
        if (tiles) tiles[count] = tile;
        from = to;
    }
    return count;
}

KERNEL(GROUP) count_tiles(u64 chunks, u64 chunk_work, u64 tile_work, u64 row_work, u64 rows, IN(W) offsets,
                          OUT(u32) counts) {
    FOR_EACH(chunk, chunks) counts[chunk] = walk(chunk, chunk_work, tile_work, row_work, rows, offsets, 0);
}

KERNEL(GROUP) write_tiles(u64 chunks, u64 chunk_work, u64 tile_work, u64 row_work, u64 rows, IN(W) offsets,
                          IN(u64) starts, OUT(Tile) tiles) {
    FOR_EACH(chunk, chunks) walk(chunk, chunk_work, tile_work, row_work, rows, offsets, tiles + starts[chunk]);
}

// How far through the input a tile reads: by its columns if it starts inside a long row, and
// otherwise as if the matrix were banded. This decides only the order in which tiles run.
KERNEL(GROUP) place_tiles(u64 len, IN(Tile) tiles, u64 rows, u64 cols, IN(W) offsets, IN(W) columns, u32 bits,
                          OUT(u32) places) {
    FOR_EACH(at, len) {
        Tile tile = tiles[at];
        bool inside = tile.first_entry > offsets[tile.first_row];
        float share = inside ? (float)columns[tile.first_entry] / (float)cols : (float)tile.first_row / (float)rows;
        places[at] = MIN((u32)(share * (1u << bits)), (1u << bits) - 1);
    }
}

KERNEL(GROUP) order_tiles(u64 len, IN(Tile) tiles, IN(u32) order, OUT(Tile) sorted) {
    FOR_EACH(at, len) sorted[at] = tiles[order[at]];
}
