// A group takes a tile and a slab of columns. It puts the tile's entries in local memory; then each
// subwarp of `lanes` items sums one run at a time, each item for WIDTH neighbouring columns.

#if IS_C64
// Aligned as a whole, it would pad each entry to 32 bytes.
typedef struct { f64 x, y; } Factor;
FUNCTION Factor to_factor(C value) { Factor factor = {value.x, value.y}; return factor; }
#define from_factor(factor) c64_of((factor).x, (factor).y)
#else
typedef C Factor;
#define to_factor(value) (value)
#define from_factor(factor) (factor)
#endif

// One load fetches both, where they are small.
typedef struct ALIGNED(8) { Factor factor; W column; } Entry;
// A row of several runs, or a piece of a long row.
typedef struct { W row; u16 first, len; u32 first_run; } Wide;

#define MOST_WIDE (TILE / (NARROW_ROW + 1) + TILE / PIECE + 2)
#define MOST_SUBWARP 32
#define AHEAD 4

FUNCTION void add_entries(Sums* sums, u32 count, LOCAL const Entry* entries, GLOBAL const X* x, u32 row_bytes) {
    C factors[AHEAD];
    Inputs inputs[AHEAD];
    UNROLL for (u32 step = 0; step < count; step++) {
        Entry entry = entries[step];
        factors[step] = from_factor(entry.factor);
        inputs[step] = load_inputs((GLOBAL const u8*)x + (u64)entry.column * row_bytes);
    }
    UNROLL for (u32 step = 0; step < count; step++)
        FOR_WIDTH sums->at[part] = add(sums->at[part], mul(factors[step], CONVERT(X, C, inputs[step].at[part])));
}

// In batches of fixed sizes, so that no load waits behind a test.
FUNCTION Sums add_run(LOCAL const Entry* entries, u32 first, u32 end, GLOBAL const X* x, u32 row_bytes) {
    Sums sums = no_sums();
    u32 left = end - first;
    entries += first;
    NO_UNROLL for (; left >= AHEAD; left -= AHEAD, entries += AHEAD) add_entries(&sums, AHEAD, entries, x, row_bytes);
    if (left == 3) add_entries(&sums, 3, entries, x, row_bytes);
    if (left == 2) add_entries(&sums, 2, entries, x, row_bytes);
    if (left == 1) add_entries(&sums, 1, entries, x, row_bytes);
    return sums;
}

KERNEL_RESIDENT(GROUP, RESIDENT_GROUPS)
multiply_tiles(UPDATE_PARAMETERS, DENSE_IN(X, x), u64 cols, u32 lanes, u32 packs_y, IN(Tile) tiles, u32 tiles_len,
               IN(W) offsets, IN(W) columns, IN(A) values, OUT(C) partials) {
    // Rows and entries together fit a tile: the entries fill it from the front, and the rows'
    // starts from the back.
    SHARED Entry entries[TILE + 2];
    SHARED Wide wide[MOST_WIDE];
    SHARED u8 wide_of_run[TILE / RUN + MOST_WIDE];
    SHARED Sums run_sums[GROUP];
    SHARED Sums carried[2][MOST_SUBWARP];
    SHARED u32 counts[2];
#define ROW_START(at) entries[TILE + 1 - (at)].column

    const Tile tile = tiles[GROUP_ID % tiles_len];
    const u32 len = tile.end_entry - tile.first_entry, rows = tile.end_row - tile.first_row;
    const u32 subwarps = GROUP / lanes, subwarp = LOCAL_ID / lanes, place = LOCAL_ID % lanes;
    const u64 col = ((u64)(GROUP_ID / tiles_len) * lanes + place) * WIDTH;
    const bool active = subwarp < subwarps && col < cols;
    GLOBAL const X* from = x + x_start + col;
    const u32 row_bytes = x_down * sizeof(X);
    SETTLE(from);

    if (LOCAL_ID < 2) counts[LOCAL_ID] = 0;
    const W own_start = CACHED(W, offsets + tile.first_row + MIN(LOCAL_ID, rows));
    NO_UNROLL for (u32 first = LOCAL_ID; first < len; first += 4 * GROUP) {
        W column[4];
        A value[4];
        UNROLL for (u32 item = 0; item < 4; item++) {
            const W at = tile.first_entry + MIN(first + item * GROUP, len - 1);
            column[item] = STREAM(W, columns + at), value[item] = STREAM(A, values + at);
        }
        UNROLL for (u32 item = 0; item < 4; item++) {
            Entry entry = {to_factor(factor_of(flags, value[item])), column[item]};
            if (first + item * GROUP < len) entries[first + item * GROUP] = entry;
        }
    }
    if (LOCAL_ID <= rows) ROW_START(LOCAL_ID) = own_start;
    NO_UNROLL for (u32 at = GROUP + LOCAL_ID; at <= rows; at += GROUP) ROW_START(at) = offsets[tile.first_row + at];
    group_sync();

    for (u32 at = LOCAL_ID; HAS_WIDE && at < rows; at += GROUP) {
        W start = ROW_START(at), end = ROW_START(at + 1);
        if (end - start <= NARROW_ROW || !IS_CHOSEN(tile.first_row + at)) continue;
        u32 last = MIN(end, tile.end_entry) - tile.first_entry;
        for (u32 first = MAX(start, tile.first_entry) - tile.first_entry; first < last; first += PIECE) {
            u32 piece_len = MIN(last - first, (u32)PIECE), runs = (piece_len + RUN - 1) / RUN;
            u32 slot = ATOMIC_ADD(u32, &counts[0], 1);
            Wide piece = {(W)at, (u16)first, (u16)piece_len, ATOMIC_ADD(u32, &counts[1], runs)};
            wide[slot] = piece;
            for (u32 run = 0; run < runs; run++) wide_of_run[piece.first_run + run] = slot;
        }
    }
    for (u32 at = subwarp; active && at < rows; at += subwarps) {
        W start = ROW_START(at), end = ROW_START(at + 1);
        if (end - start > NARROW_ROW || !IS_CHOSEN(tile.first_row + at)) continue;
        u32 first = start - tile.first_entry, last = end - tile.first_entry;
        Sums sums = add_run(entries, first, MIN(last, first + RUN), from, row_bytes);
        NO_UNROLL while (NARROW_ROW > RUN && (first += RUN) < last) {
            Sums run = add_run(entries, first, MIN(last, first + RUN), from, row_bytes);
            FOR_WIDTH sums.at[part] = add(sums.at[part], run.at[part]);
        }
        STORE_SUMS(tile.first_row + at, sums);
    }
    if (!HAS_WIDE) return;
    group_sync();

    // In each round the subwarps sum the next runs. Then the first subwarp of each piece adds those of
    // its piece, and hands the sum to the next round if the piece goes on.
    const u32 runs = counts[1];
    for (u32 round = 0; round * subwarps < runs; round++) {
        const u32 own = round * subwarps + subwarp;
        const bool busy = active && own < runs;
        const Wide piece = wide[busy ? wide_of_run[own] : 0];
        const u32 first = piece.first + (own - piece.first_run) * RUN, last = piece.first + piece.len;
        if (busy) run_sums[LOCAL_ID] = add_run(entries, first, MIN(last, first + RUN), from, row_bytes);
        group_sync();
        if (busy && (own == piece.first_run || subwarp == 0)) {
            Sums sums = no_sums();
            if (own != piece.first_run) sums = carried[round % 2][place];
            const u32 left = (last - first + RUN - 1) / RUN, here = MIN(left, subwarps - subwarp);
            for (u32 run = 0; run < here; run++) {
                Sums next = run_sums[LOCAL_ID + run * lanes];
                FOR_WIDTH sums.at[part] = add(sums.at[part], next.at[part]);
            }
            const W start = ROW_START(piece.row);
            if (here < left) {
                carried[1 - round % 2][place] = sums;
            } else if (ROW_START(piece.row + 1) - start <= PIECE) {
                STORE_SUMS(tile.first_row + piece.row, sums);
            } else {
                u64 slot = PARTIAL_SLOT(start, (tile.first_entry + piece.first - start) / PIECE);
                *(GLOBAL Sums*)(partials + slot * cols + col) = sums;
            }
        }
        group_sync();
    }
}
