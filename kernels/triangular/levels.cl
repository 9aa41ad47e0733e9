// The analysis of a triangle. A row's level is one more than the highest of the rows that it reads.

#define BATCH 4

FUNCTION bool group_any(LOCAL u32* word, bool vote) {
#if HAS_WARPS
    u32 any;
    asm volatile("{ .reg .pred p, q; setp.ne.u32 p, %1, 0; bar.red.or.pred q, 0, p; selp.u32 %0, 1, 0, q; }"
                 : "=r"(any) : "r"((u32)vote) : "memory");
    return any;
#else
    group_sync();
    if (LOCAL_ID == 0) *word = 0;
    group_sync();
    if (vote) ATOMIC_OR(u32, word, 1);
    group_sync();
    return *word;
#endif
}

// Column `k` of a row, from its far end.
#define COLUMN(first, k) columns[is_upper ? (first) - (k) : (first) + (k)]
#define IN_BLOCK(row) (u32)((is_upper ? size - 1 - (row) : (row)) - base)

// An item takes a row. It polls the far rows, those of earlier blocks, and then the block settles all that it can in
// local memory. `levels` starts as all ones, and ends with a ticket and the complement of the highest level.
KERNEL_RESIDENT(BLOCK, RESIDENT_BLOCKS) find_levels(u64 size, u32 is_upper, u64 first_block, u32 blocks, IN(W) offsets, IN(W) columns,
                                      GLOBAL W* levels, OUT(W) lengths, OUT(W) diagonal) {
    TEAM_STATE(BLOCK);
    SHARED W near[BLOCK];
    SHARED u32 word;
    u64 base = (first_block + take_turn((GLOBAL u32*)(levels + size), &word)) * BLOCK;
    for (u32 block = 0; block < (HAS_WARPS ? 1 : blocks); block++, base += BLOCK) {
        bool is_open = base + LOCAL_ID < size, is_stuck = false;
        W row = is_upper ? size - 1 - base - LOCAL_ID : base + LOCAL_ID, first = 0, len = 0, far = 0, level = 0;
        if (is_open) {
            W from = offsets[row], to = offsets[row + 1], middle = LOWER_BOUND(W, columns, from, to, row);
            bool has_diagonal = middle < to && columns[middle] == row;
            diagonal[row] = has_diagonal ? middle : MISSING(W);
            lengths[row] = len = is_upper ? to - middle - has_diagonal : middle - from;
            first = is_upper ? to - 1 : from;
            far = is_upper ? to - LOWER_BOUND(W, columns, middle, to, size - base)
                           : LOWER_BOUND(W, columns, from, middle, base) - from;
        }
        W at = 0, near_at = far;
        u32 next = near_at < len ? IN_BLOCK(COLUMN(first, near_at)) : 0;
        near[LOCAL_ID] = MISSING(W);
        while (group_any(&word, is_open)) {
            while (at < far && (!HAS_WARPS || is_stuck || far - at <= 2 * TEAM)) {
                W seen[BATCH], count = is_stuck ? 1 : MIN(far - at, BATCH);
                UNROLL for (u32 k = 0; k < BATCH; k++) seen[k] = k < count ? COLUMN(first, at + k) : 0;
                UNROLL for (u32 k = 0; k < BATCH; k++) if (k < count) seen[k] = POLL(W, levels + seen[k]);
                is_stuck = false;
                UNROLL for (u32 k = 0; k < BATCH; k++) {
                    is_stuck |= k < count && seen[k] == MISSING(W);
                    if (k < count && !is_stuck) level = MAX(level, seen[k] + 1), at++;
                }
                if (is_stuck) break;
            }
#if HAS_WARPS
            // The team reads each long row, up to the first level that is not known yet.
            for (u32 lanes = team_ballot(team, at < far && !is_stuck); lanes; lanes &= lanes - 1) {
                u32 owner = trailing_zeros(lanes);
                W start = TEAM_READ(W, team, first, owner), stop = TEAM_READ(W, team, far, owner), most = 0, late = stop;
                for (W from = TEAM_READ(W, team, at, owner) + LANE; from - LANE < stop; from += BATCH * TEAM) {
                    W seen[BATCH];
                    UNROLL for (u32 k = 0; k < BATCH; k++) seen[k] = COLUMN(start, MIN(from + k * TEAM, stop - 1));
                    UNROLL for (u32 k = 0; k < BATCH; k++) seen[k] = POLL(W, levels + seen[k]);
                    UNROLL for (u32 k = 0; k < BATCH; k++) {
                        most = MAX(most, seen[k] + 1);
                        if (seen[k] == MISSING(W)) late = MIN(late, MIN(from + k * TEAM, stop - 1));
                    }
                    if (team_ballot(team, late < stop)) break;
                }
                most = TEAM_MAX(W, team, most);
                late = TEAM_MIN(W, team, late);
                if (LANE == owner) level = MAX(level, most), at = late, is_stuck = late < stop;
            }
#endif
            bool has_closed;
            do {
                while (near_at < len) {
                    W seen = PEEK(W, LOCAL, *(volatile LOCAL W*)&near[next]);
                    if (seen == MISSING(W)) break;
                    level = MAX(level, seen + 1);
                    if (++near_at < len) next = IN_BLOCK(COLUMN(first, near_at));
                }
                has_closed = is_open && near_at == len && at == far;
                if (has_closed) {
                    ATOMIC_MIN(W, &near[LOCAL_ID], level);
                    *(volatile GLOBAL W*)(levels + row) = level;
                    is_open = false;
                }
            } while (group_any(&word, has_closed));
        }
        GLOBAL W* top = levels + size + 1;
        if (~level < PEEK(W, GLOBAL, *(volatile GLOBAL W*)top)) ATOMIC_MIN(W, top, ~level);
    }
}

// A place is a row's position in the order of levels. This marks the first place of each tile, which has up to a team
// of rows, and up to CHUNK entries or else one row. A tile holds a part of one level, or several whole ones.
KERNEL(GROUP) cut_tiles(u64 size, u32 chunk, IN(W) levels, IN(W) level_starts, IN(W) starts, OUT(flag) is_first) {
    FOR_EACH(segment, (size + SEGMENT - 1) / SEGMENT) {
        W first = segment * SEGMENT, end = MIN(first + SEGMENT, size), first_entry = starts[first], level = levels[first];
        bool is_whole = level_starts[level] == first;
        is_first[first] = true;
        for (W place = first + 1; place < end; place++) {
            W own = levels[place];
            bool is_new = own != level;
            W until = is_new ? level_starts[own + 1] : place + 1;
            bool is_cut = (is_new && !is_whole) || until > MIN(first + TEAM, end) || starts[until] - first_entry > chunk;
            if (is_cut) first = place, first_entry = starts[place], is_whole = is_new;
            is_first[place] = is_cut;
            level = own;
        }
    }
}

// A tile is its first place, its first entry, and its gate: a place some levels earlier. Until that is solved, the tile
// polls nothing else, which would only slow the tiles whose turn it is. A long row starts sooner.
KERNEL(GROUP) describe_tiles(u64 size, u32 lead, IN(W) numbers, IN(W) levels, IN(W) level_starts, IN(W) starts, IN(W) order,
                             OUT(W) tiles, OUT(W) places) {
    FOR_EACH(place, size + 1) {
        u64 tile = numbers[place];
        if (place < size) places[order[place]] = place;
        if (place < size && numbers[place + 1] == tile) continue;
        W gate = MISSING(W), behind = place < size ? lead + (starts[place + 1] - starts[place]) / 48 : 0;
        if (place < size && levels[place] >= behind) {
            W own = levels[place], from = level_starts[own - behind], to = level_starts[own - behind + 1];
            gate = from + (place - level_starts[own]) % (to - from);
        }
        tiles[3 * tile] = place, tiles[3 * tile + 1] = starts[place], tiles[3 * tile + 2] = gate;
    }
}
