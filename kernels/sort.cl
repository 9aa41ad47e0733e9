// One pass of a stable radix sort of keys K with payloads W and cargo T, on `width` bits from `shift` up.

#define TILE (GROUP * ITEMS)
#define DIGIT(key) ((u32)((key) >> shift) & ((1u << width) - 1))

// counts[digit][tile], so that a scan gives the place of each tile's share of each digit.
KERNEL(GROUP) count_digits(u64 len, IN(K) keys, u32 shift, u32 width, OUT(u32) counts) {
    SHARED u32 found[GROUP];
    found[LOCAL_ID] = 0;
    u64 first = (u64)GROUP_ID * TILE + LOCAL_ID;
    K mine[ITEMS];
    UNROLL for (u32 item = 0; item < ITEMS; item++) mine[item] = first + item * GROUP < len ? keys[first + item * GROUP] : 0;
    group_sync();
    UNROLL for (u32 item = 0; item < ITEMS; item++)
        if (first + item * GROUP < len) ATOMIC_ADD(u32, &found[DIGIT(mine[item])], 1);
    group_sync();
    if (LOCAL_ID >> width == 0) counts[(u64)LOCAL_ID * GROUPS + GROUP_ID] = found[LOCAL_ID];
}

// Sorts a tile in local memory, so that each digit's share is written in one piece.
KERNEL(GROUP) place_digits(u64 len, IN(K) keys, u32 has_payload, IN(W) payload, IN(T) cargo, u32 shift, u32 width,
                           IN(W) starts, OUT(K) sorted_keys, OUT(W) sorted_payload, OUT(T) sorted_cargo) {
    TEAM_STATE(GROUP);
    SHARED u16 seen[GROUP / TEAM][GROUP];
    SHARED u32 team_sums[GROUP / TEAM];
    SHARED W shifts[GROUP];
    // Holds the keys, then the payloads, and then the cargo.
    SHARED union { K keys[TILE]; W payload[TILE]; T cargo[TILE]; } tile;

    u64 first = (u64)GROUP_ID * TILE;
    u32 count = MIN(len - first, (u64)TILE), own = TEAM_IN_GROUP * (TEAM * ITEMS) + LANE;
    K mine[ITEMS];
    u32 places[ITEMS];
    // Padding has the last digit, so it sorts to the end.
    UNROLL for (u32 item = 0; item < ITEMS; item++)
        mine[item] = own + item * TEAM < count ? STREAM(K, keys + first + own + item * TEAM) : MISSING(K);
    W start = LOCAL_ID >> width == 0 ? starts[(u64)LOCAL_ID * GROUPS + GROUP_ID] : 0;
    // Each share starts in the middle of a memory sector, and such a write is slow unless the sector is cached.
    if (start < len) {
        PREFETCH(sorted_keys + start);
        PREFETCH(sorted_payload + start);
        if (HAS_CARGO) PREFETCH(sorted_cargo + start);
    }
    UNROLL for (u32 other = 0; other < GROUP / TEAM; other++) seen[other][LOCAL_ID] = 0;
    group_sync();

    // Each key's rank among its team's keys with that digit.
    UNROLL_WITH_WARPS for (u32 item = 0; item < ITEMS; item++) {
        u32 digit = DIGIT(mine[item]), peers = team_match(team, digit, 8);
        u32 earlier = seen[TEAM_IN_GROUP][digit];
        team_sync();
        if ((peers & LANES_BELOW) == 0) seen[TEAM_IN_GROUP][digit] = earlier + count_ones(peers);
        places[item] = earlier + count_ones(peers & LANES_BELOW);
        team_sync();
    }
    group_sync();

    // Item d turns the teams' counts of digit d into their places in the tile.
    u32 with_digit = 0, total;
    UNROLL for (u32 other = 0; other < GROUP / TEAM; other++) with_digit += seen[other][LOCAL_ID];
    u32 place = GROUP_SCAN(u32, team, team_sums, with_digit, &total);
    shifts[LOCAL_ID] = start - place;
    UNROLL for (u32 other = 0; other < GROUP / TEAM; other++) {
        u32 next = place + seen[other][LOCAL_ID];
        seen[other][LOCAL_ID] = place;
        place = next;
    }
    group_sync();

    W carried[ITEMS];
    UNROLL for (u32 item = 0; item < ITEMS; item++) {
        u64 at = first + own + item * TEAM;
        places[item] += seen[TEAM_IN_GROUP][DIGIT(mine[item])];
        tile.keys[places[item]] = mine[item];
        carried[item] = has_payload && at < len ? STREAM(W, payload + at) : (W)at;
    }
    group_sync();
    W targets[ITEMS];
    UNROLL for (u32 item = 0; item < ITEMS; item++) {
        u32 at = item * GROUP + LOCAL_ID;
        K key = tile.keys[at];
        targets[item] = shifts[DIGIT(key)] + at;
        if (at < count) sorted_keys[targets[item]] = key;
    }
    group_sync();
    UNROLL for (u32 item = 0; item < ITEMS; item++) tile.payload[places[item]] = carried[item];
#if HAS_CARGO
    T loaded[ITEMS];
    UNROLL for (u32 item = 0; item < ITEMS; item++) loaded[item] = cargo[first + MIN(own + item * TEAM, count - 1)];
#endif
    group_sync();
    UNROLL for (u32 item = 0; item < ITEMS; item++)
        if (item * GROUP + LOCAL_ID < count) sorted_payload[targets[item]] = tile.payload[item * GROUP + LOCAL_ID];
#if HAS_CARGO
    group_sync();
    UNROLL for (u32 item = 0; item < ITEMS; item++) tile.cargo[places[item]] = loaded[item];
    group_sync();
    UNROLL for (u32 item = 0; item < ITEMS; item++)
        if (item * GROUP + LOCAL_ID < count) sorted_cargo[targets[item]] = tile.cargo[item * GROUP + LOCAL_ID];
#endif
}
