// A partition of GROUP items loads a tile's entries side by side and puts their terms in local memory.
// Then one item sums each narrow row, and one team each piece of a wider row.

// A partition is a whole group, unless PARTITIONS of them share a table of the first inputs.
#if PARTITIONS
#define MEMBER (LOCAL_ID % GROUP)
#define partition_sync() part_sync(LOCAL_ID / GROUP, GROUP)
#else
#define MEMBER LOCAL_ID
#define partition_sync() group_sync()
#endif

#define ITEMS (TILE / GROUP)
// Skips a slot after each run's worth, so that items a run apart use different banks.
#define SPREAD(at) ((at) + (at) / RUN)
// Each wide row or piece has over NARROW_ROW entries, but for the last pieces of long rows.
#define MOST_WIDE (TILE / (NARROW_ROW + 1) + TILE / PIECE + 2)

typedef struct { W row; u16 first, len; } Wide;
typedef struct ALIGNED(16) { C terms[SPREAD(TILE)]; Wide wide[MOST_WIDE]; u32 wide_len; } Scratch;

FUNCTION C add_run(LOCAL const C* terms, u32 first, u32 end) {
    C sum = ZERO;
    end = MIN(end, first + RUN);
    _Pragma("unroll 4") for (u32 at = first; at < end; at++) sum = add(sum, terms[SPREAD(at)]);
    return sum;
}

#if FINISHES
// The sum of a run of the `count` pieces that other groups left.
FUNCTION C add_arrived(GLOBAL const C* partials, W start, u32 first, u32 count) {
    C sum = ZERO;
    NO_UNROLL for (u32 piece = first; piece < MIN(count, first + RUN); piece += 8) {
        C loaded[8];
        UNROLL for (u32 at = 0; at < 8; at++) loaded[at] = FRESH(C, partials + PARTIAL_SLOT(start, MIN(piece + at, count - 1)));
        UNROLL for (u32 at = 0; at < 8; at++) sum = piece + at < count ? add(sum, loaded[at]) : sum;
    }
    return sum;
}
#endif

#define TILE_PARAMETERS UPDATE_PARAMETERS, DENSE_IN(X, x), IN(Tile) tiles, u32 has_wide, IN(W) offsets, IN(W) columns, \
    IN(A) values, GLOBAL C* partials, GLOBAL u32* arrivals
#define TILE_ARGUMENTS alpha, beta, flags, mask, y, y_start, y_down, y_across, x, x_start, x_down, x_across, tiles, \
    has_wide, offsets, columns, values, partials, arrivals

FUNCTION void multiply_tile(TILE_PARAMETERS, Tile tile, LOCAL Scratch* scratch, LOCAL const X* table, u32 table_len) {
    LOCAL C* terms = scratch->terms;
    LOCAL Wide* wide = scratch->wide;
    const u32 len = tile.end_entry - tile.first_entry;
    GLOBAL const X* from = x + x_start;
    GLOBAL const W* own_columns = columns + tile.first_entry + MEMBER;
    GLOBAL const A* own_values = values + tile.first_entry + MEMBER;
    SETTLE(from);
    SETTLE(own_columns);
    SETTLE(own_values);

    // Every load is issued before the first is used. Items past the end read x[0] and store a term
    // that nobody sums, because a test there would make the compiler run the items one by one.
    W column[ITEMS];
    A value[ITEMS];
    X input[ITEMS];
    const i32 left = len - MEMBER;
    UNROLL for (i32 item = 0; item < ITEMS; item++) {
        column[item] = 0, value[item] = MAKE(A, 0, 0);
        if (item * GROUP >= left) continue;
        if (!ONE_INPUT) column[item] = STREAM(W, own_columns + item * GROUP);
        value[item] = STREAM(A, own_values + item * GROUP);
    }
    W row = tile.first_row + MEMBER;
    W start = CACHED(W, offsets + MIN(row, tile.end_row)), end = CACHED(W, offsets + MIN(row + 1, tile.end_row));
    UNROLL for (u32 item = 0; item < ITEMS; item++) {
        if (PARTITIONS && column[item] < table_len) input[item] = table[column[item]];
        else input[item] = CACHED(X, from + column[item]);
    }
    // The partition's last tile may still be in the scratch.
    if (PARTITIONS) partition_sync();
    UNROLL for (u32 item = 0; item < ITEMS; item++) terms[SPREAD(MEMBER) + item * SPREAD(GROUP)] = TERM(value[item], input[item]);
    if (MEMBER == 0) scratch->wide_len = 0;
    partition_sync();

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
                wide[ATOMIC_ADD(u32, &scratch->wide_len, 1)] = piece;
            }
        }
        start = next_start, end = next_end;
    }
    SKIP_REST_IF(!has_wide);
    partition_sync();
    const u32 pieces = scratch->wide_len;
    SKIP_REST_IF(pieces == 0);

    // Each run's sum replaces its first term.
    for (u32 at = MEMBER / TEAM; at < pieces; at += GROUP / TEAM) {
        u32 first = wide[at].first + LANE * RUN, last = wide[at].first + wide[at].len;
        if (first < last) terms[SPREAD(first)] = add_run(terms, first, last);
    }
    partition_sync();
    if (MEMBER >= pieces) return;
    const Wide piece = wide[MEMBER];
    start = offsets[piece.row], end = offsets[piece.row + 1];
    C sum = ZERO;
    _Pragma("unroll 4") for (u32 run = 0; run * RUN < piece.len; run++) sum = add(sum, terms[SPREAD(piece.first) + run * SPREAD(RUN)]);
    if (end - start <= PIECE) STORE(piece.row, 0, sum);
    else partials[PARTIAL_SLOT(start, (tile.first_entry + piece.first - start) / PIECE)] = sum;
#if FINISHES
    // The last piece of a row to arrive adds up all of them, which saves a launch. Nobody waits.
    const u32 count = (end - start + PIECE - 1) / PIECE;
    if (count == 1 || !is_last_to_arrive(arrivals + start / PIECE, count)) return;
    sum = ZERO;
    NO_UNROLL for (u32 first = 0; first < count; first += RUN) sum = add(sum, add_arrived(partials, start, first, count));
    STORE(piece.row, 0, sum);
#endif
}
