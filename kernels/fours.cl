// A dot product takes its factors in groups of four.

typedef struct ALIGNED(MIN(16, 4 * sizeof(X))) { X at[4]; } Four;

FUNCTION Four load_four(GLOBAL const X* first, W row, u32 row_bytes) {
    GLOBAL const u8* from = row_at(first, row, row_bytes);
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

// One level of the sum over a subwarp, for two entries at once: an item hands one of its sums to a
// neighbour, and takes the other from it.
FUNCTION C add_pair(Team team, C lower, C upper, u32 distance) {
    const bool is_upper = (LOCAL_ID & distance) != 0;
    const C given = is_upper ? lower : upper, taken = TEAM_READ(C, team, given, LOCAL_ID ^ distance);
    return add(is_upper ? upper : lower, taken);
}
