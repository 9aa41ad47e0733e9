#define TILE (GROUP * ITEMS)

KERNEL(GROUP) sum_tiles(u64 len, IN(T) counts, OUT(u64) sums) {
    TEAM_STATE(GROUP);
    SHARED u64 team_sums[GROUP / TEAM];
    u64 first = (u64)GROUP_ID * TILE + LOCAL_ID, sum = 0, total;
    UNROLL for (u32 item = 0; item < ITEMS; item++)
        if (first + item * GROUP < len) sum += counts[first + item * GROUP];
    GROUP_SCAN(u64, team, team_sums, sum, &total);
    if (LOCAL_ID == 0) sums[GROUP_ID] = total;
}

// One group replaces each sum by the sum of those before it, and appends the total.
KERNEL(GROUP) scan_sums(u64 len, OUT(u64) sums) {
    TEAM_STATE(GROUP);
    SHARED u64 team_sums[GROUP / TEAM];
    u64 share = (len + GROUP - 1) / GROUP, start = MIN(len, LOCAL_ID * share), end = MIN(len, start + share);
    u64 sum = 0, total;
    for (u64 at = start; at < end; at++) sum += sums[at];
    u64 before = GROUP_SCAN(u64, team, team_sums, sum, &total);
    for (u64 at = start; at < end; at++) {
        u64 next = before + sums[at];
        sums[at] = before;
        before = next;
    }
    if (LOCAL_ID == 0) sums[len] = total;
}

// Skips a slot after each item's share, so that shares start in different banks.
#define SPREAD(at) ((at) + (at) / ITEMS)

// Writes len + 1 offsets, as u64 if `wide` and otherwise as u32.
KERNEL(GROUP) scan_tiles(u64 len, IN(T) counts, IN(u64) before_tile, u32 wide, OUT(u32) offsets) {
    TEAM_STATE(GROUP);
    SHARED u64 team_sums[GROUP / TEAM];
    SHARED u64 tile[SPREAD(TILE)];
    u64 first = (u64)GROUP_ID * TILE, sum = 0, total;
    UNROLL for (u32 item = 0; item < ITEMS; item++) {
        u32 at = item * GROUP + LOCAL_ID;
        tile[SPREAD(at)] = first + at < len ? counts[first + at] : 0;
    }
    group_sync();
    LOCAL u64* share = tile + SPREAD(LOCAL_ID * ITEMS);
    UNROLL for (u32 item = 0; item < ITEMS; item++) sum += share[item];
    u64 before = before_tile[GROUP_ID] + GROUP_SCAN(u64, team, team_sums, sum, &total);
    UNROLL for (u32 item = 0; item < ITEMS; item++) {
        u64 next = before + share[item];
        share[item] = before;
        before = next;
    }
    group_sync();
    UNROLL for (u32 item = 0; item < ITEMS; item++) {
        u32 at = item * GROUP + LOCAL_ID;
        if (first + at > len) continue;
        if (wide) ((GLOBAL u64*)offsets)[first + at] = tile[SPREAD(at)];
        else offsets[first + at] = (u32)tile[SPREAD(at)];
    }
}
