// A group loads a tile's entries side by side and puts their terms in local memory. Then one item
// sums each narrow row, and one team each piece of a wider row.

#define ITEMS (TILE / GROUP)
// Skips a slot after each run's worth, so that items a run apart use different banks.
#define SPREAD(at) ((at) + (at) / RUN)
// Each wide row or piece has over NARROW_ROW entries, but for the last pieces of long rows.
#define MOST_WIDE (TILE / (NARROW_ROW + 1) + TILE / PIECE + 2)

typedef struct { W row; u16 first, len; } Wide;

FUNCTION C add_run(LOCAL const C* terms, u32 first, u32 end) {
    C sum = ZERO;
    end = MIN(end, first + RUN);
    _Pragma("unroll 4") for (u32 at = first; at < end; at++) sum = add(sum, terms[SPREAD(at)]);
    return sum;
}

KERNEL_RESIDENT(GROUP, RESIDENT_GROUPS)
multiply_tiles(UPDATE_PARAMETERS, DENSE_IN(X, x), IN(Tile) tiles, u32 has_wide, IN(W) offsets, IN(W) columns,
               IN(A) values, OUT(C) partials) {
    SHARED C terms[SPREAD(TILE)];
    SHARED Wide wide[MOST_WIDE];
    SHARED u32 wide_len;
    const Tile tile = tiles[GROUP_ID];
    const u32 len = tile.end_entry - tile.first_entry;
    GLOBAL const X* from = x + x_start;
    GLOBAL const W* own_columns = columns + tile.first_entry + LOCAL_ID;
    GLOBAL const A* own_values = values + tile.first_entry + LOCAL_ID;
    SETTLE(from);
    SETTLE(own_columns);
    SETTLE(own_values);

    // Every load is issued before the first is used. Items past the end read x[0] and store a term
    // that nobody sums, because a test there would make the compiler run the items one by one.
    W column[ITEMS];
    A value[ITEMS];
    X input[ITEMS];
    const i32 left = len - LOCAL_ID;
    UNROLL for (i32 item = 0; item < ITEMS; item++) {
        column[item] = 0, value[item] = MAKE(A, 0, 0);
        if (item * GROUP >= left) continue;
        if (!ONE_INPUT) column[item] = STREAM(W, own_columns + item * GROUP);
        value[item] = STREAM(A, own_values + item * GROUP);
    }
    W row = tile.first_row + LOCAL_ID;
    W start = CACHED(W, offsets + MIN(row, tile.end_row)), end = CACHED(W, offsets + MIN(row + 1, tile.end_row));
    UNROLL for (u32 item = 0; item < ITEMS; item++) input[item] = CACHED(X, from + column[item]);
    UNROLL for (u32 item = 0; item < ITEMS; item++) terms[SPREAD(LOCAL_ID) + item * SPREAD(GROUP)] = TERM(value[item], input[item]);
    if (LOCAL_ID == 0) wide_len = 0;
    group_sync();

    NO_UNROLL for (; row < tile.end_row; row += GROUP) {
        W next_start = 0, next_end = 0;
        if (row + GROUP < tile.end_row) next_start = offsets[row + GROUP], next_end = offsets[row + GROUP + 1];
        u32 first = MAX(start, tile.first_entry) - tile.first_entry, last = MIN(end, tile.end_entry) - tile.first_entry;
        if (!IS_CHOSEN(row)) {
        } else if (end - start <= NARROW_ROW) {
            C sum = add_run(terms, first, last);
            NO_UNROLL while ((first += RUN) < last) sum = add(sum, add_run(terms, first, last));
            STORE(row, 0, sum);
        } else {
            for (; first < last; first += PIECE) {
                Wide piece = {row, (u16)first, (u16)MIN(last - first, (u32)PIECE)};
                wide[ATOMIC_ADD(u32, &wide_len, 1)] = piece;
            }
        }
        start = next_start, end = next_end;
    }
    SKIP_REST_IF(!has_wide);
    group_sync();
    const u32 pieces = wide_len;
    SKIP_REST_IF(pieces == 0);

    // Each run's sum replaces its first term.
    for (u32 at = TEAM_IN_GROUP; at < pieces; at += GROUP / TEAM) {
        u32 first = wide[at].first + LANE * RUN, last = wide[at].first + wide[at].len;
        if (first < last) terms[SPREAD(first)] = add_run(terms, first, last);
    }
    group_sync();
    if (LOCAL_ID >= pieces) return;
    const Wide piece = wide[LOCAL_ID];
    start = offsets[piece.row], end = offsets[piece.row + 1];
    C sum = ZERO;
    _Pragma("unroll 4") for (u32 run = 0; run * RUN < piece.len; run++) sum = add(sum, terms[SPREAD(piece.first) + run * SPREAD(RUN)]);
    if (end - start <= PIECE) STORE(piece.row, 0, sum);
    else partials[PARTIAL_SLOT(start, (tile.first_entry + piece.first - start) / PIECE)] = sum;
}
