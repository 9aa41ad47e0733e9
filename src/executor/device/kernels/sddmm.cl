// A crew of LANES items works through the LANES entries that its items hold, all of one row. Each
// item multiplies every eighth four of both factors, and the row of the left one is read just once.

typedef struct ALIGNED(MIN(16, 4 * sizeof(X))) { X at[4]; } Four;

// The rounds whose loads are issued together.
#define BATCH (MOST_LOADS / LANES > ROUNDS ? ROUNDS : MOST_LOADS / LANES)
#define FOR_BATCH UNROLL for (u32 part = 0; part < BATCH; part++)
#define FOR_STEPS UNROLL for (u32 step = 0; step < LANES; step++)

FUNCTION Four load_four(GLOBAL const X* first, W row, u32 row_bytes) {
    GLOBAL const u8* from = (GLOBAL const u8*)first;
    from = sizeof(W) == 4 ? advanced(from, row, row_bytes) : from + (u64)row * row_bytes;
#if HAS_WARPS
    union { Four four; Pair pairs[(sizeof(Four) + 15) / 16]; u64 wide; } loaded;
    if (sizeof(Four) < 8) return *(GLOBAL const Four*)from;
    if (sizeof(Four) == 8) loaded.wide = CACHED(u64, from);
    UNROLL for (u32 at = 0; at < sizeof(Four) / 16; at++) loaded.pairs[at] = pair_cached((GLOBAL const Pair*)from + at);
    return loaded.four;
#else
    return *(GLOBAL const Four*)from;
#endif
}

FUNCTION C multiply_fours(Four a, Four b) {
    C products[4];
    UNROLL for (u32 at = 0; at < 4; at++) products[at] = mul(CONVERT(X, C, a.at[at]), CONVERT(X, C, b.at[at]));
    return add(add(products[0], products[1]), add(products[2], products[3]));
}

// Sums each of LANES entries over the crew, and leaves each sum with the item that holds the entry.
// At each level an item hands half of its sums to a neighbour and takes the other half from it.
FUNCTION C add_across(Team team, C* sums) {
    UNROLL for (u32 distance = 1; distance < LANES; distance *= 2) {
        const bool is_upper = (LOCAL_ID & distance) != 0;
        UNROLL_WITH_WARPS for (u32 pair = 0; pair < LANES / distance / 2; pair++) {
            const C lower = sums[2 * pair], upper = sums[2 * pair + 1], given = is_upper ? lower : upper;
            const C taken = TEAM_READ(C, team, given, LOCAL_ID ^ distance);
            sums[pair] = add(is_upper ? upper : lower, taken);
        }
    }
    return sums[0];
}

KERNEL_RESIDENT(GROUP, RESIDENT_GROUPS)
multiply_segments(UPDATE_PARAMETERS, DENSE_IN(X, left), DENSE_IN(X, right), u32 fours, SEGMENT_PARAMETERS) {
    TEAM_STATE(GROUP);
    const Entries own = find_entries(segments, rows, starts, columns);
    const u32 place = LOCAL_ID % LANES, left_bytes = left_down * sizeof(X), right_bytes = right_down * sizeof(X);
    UNROLL_WITH_WARPS for (u32 first = 0; first < ROUNDS; first += BATCH) {
        W column[BATCH][LANES];
        C sums[BATCH][LANES];
        UNROLL_WITH_WARPS for (u32 at = 0; at < BATCH * LANES; at++) {
            const u32 part = at / LANES, step = at % LANES;
            column[part][step] = own.column[first + part];
            if (LANES > 1) column[part][step] = TEAM_READ(W, team, column[part][step], LOCAL_ID - place + step);
            sums[part][step] = ZERO;
        }
        NO_UNROLL for (u32 four = place; four < fours; four += SEGMENT) {
            Four a[BATCH], b[BATCH][LANES];
            FOR_BATCH a[part] = load_four(left + left_start + 4 * four, own.row[first + part], left_bytes);
            FOR_BATCH FOR_STEPS b[part][step] = load_four(right + right_start + 4 * four, column[part][step], right_bytes);
            FOR_BATCH FOR_STEPS sums[part][step] = add(sums[part][step], multiply_fours(a[part], b[part][step]));
            if (LANES < SEGMENT) break;
        }
        UNROLL_WITH_WARPS for (u32 part = 0; part < BATCH; part++) {
            const C sum = add_across(team, sums[part]);
            if (own.is_own[first + part]) STORE(own.entry[first + part], 0, sum);
        }
    }
}
