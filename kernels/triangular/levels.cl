// The analysis of a triangle. A row's level is one more than the highest of the rows that it reads.

#define WORDS (BLOCK / TEAM)

// Column `k` of a row, from its far end.
#define COLUMN(first, k) columns[is_upper ? (first) - (k) : (first) + (k)]
#define IN_BLOCK(row) (u32)((is_upper ? size - 1 - (row) : (row)) - base)

// An item takes a row. It polls the far rows, those of earlier blocks, and the block then settles all that it can in
// rounds. `levels` starts as all ones, and ends with a ticket and the complement of the highest level.
KERNEL_RESIDENT(BLOCK, RESIDENT_BLOCKS) find_levels(u64 size, u32 is_upper, u64 first_block, u32 blocks, IN(W) offsets, IN(W) columns,
                                      GLOBAL W* levels, OUT(W) lengths, OUT(W) diagonal) {
    TEAM_STATE(BLOCK);
    // The levels of the block, and a bit for each row that was settled in this round, or the last.
    SHARED W near[BLOCK];
    SHARED ALIGNED(16) u32 settled[2 * WORDS];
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
        // A bit for each row of the block that this one reads.
        u32 reads[WORDS], awaited = len - far, left = MIN(size - base, BLOCK), count = 0, round = 0;
        W at = far;
        UNROLL for (u32 part = 0; part < WORDS; part++) {
            reads[part] = 0;
            for (u32 other; at < len && (other = IN_BLOCK(COLUMN(first, at))) / TEAM == part; at++) reads[part] |= 1u << other % TEAM;
        }
        at = 0;
        group_sync();
        do {
            while (count == 0 && at < far && (!HAS_WARPS || is_stuck || far - at <= 2 * TEAM)) {
                W seen[BATCH], some = is_stuck ? 1 : MIN(far - at, BATCH);
                UNROLL for (u32 k = 0; k < BATCH; k++) seen[k] = k < some ? COLUMN(first, at + k) : 0;
                UNROLL for (u32 k = 0; k < BATCH; k++) if (k < some) seen[k] = POLL(W, levels + seen[k]);
                is_stuck = false;
                UNROLL for (u32 k = 0; k < BATCH; k++) {
                    is_stuck |= k < some && seen[k] == MISSING(W);
                    if (k < some && !is_stuck) level = MAX(level, seen[k] + 1), at++;
                }
                if (is_stuck) break;
            }
#if HAS_WARPS
            // The team reads each long row, up to the first level that is not known yet.
            for (u32 lanes = count ? 0 : team_ballot(team, at < far && !is_stuck); lanes; lanes &= lanes - 1) {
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
            bool is_settled = is_open && awaited == 0 && at == far;
            if (is_settled) *(volatile GLOBAL W*)(levels + row) = near[LOCAL_ID] = level, is_open = false;
            u32 lanes = team_ballot(team, is_settled), news[WORDS], any = 0;
            if (LANE == 0) settled[round + TEAM_IN_GROUP] = lanes;
            group_sync();
            count = 0;
            UNROLL for (u32 part = 0; part < WORDS; part++) {
                news[part] = settled[round + part];
                count += count_ones(news[part]), any |= news[part] & reads[part];
            }
            if (any) {
                UNROLL for (u32 part = 0; part < WORDS; part++) {
                    NO_UNROLL for (u32 bits = news[part] & reads[part]; bits; bits &= bits - 1, awaited--)
                        level = MAX(level, near[part * TEAM + trailing_zeros(bits)] + 1);
                }
            }
            round ^= WORDS, left -= count;
        } while (left > 0);
        GLOBAL W* top = levels + size + 1;
        if (~level < PEEK(W, GLOBAL, *(volatile GLOBAL W*)top)) ATOMIC_MIN(W, top, ~level);
    }
}

// A place is a row's position in the order of levels. This marks the first place of each tile, which has up to a team
// of rows of one level, and up to two entries for each lane or else one row.
KERNEL(GROUP) cut_tiles(u64 size, IN(W) levels, IN(W) starts, OUT(flag) is_first) {
    FOR_EACH(segment, (size + SEGMENT - 1) / SEGMENT) {
        W first = segment * SEGMENT, end = MIN(first + SEGMENT, size), first_entry = 0, level = MISSING(W);
        for (W place = first; place < end; place++) {
            bool is_cut = levels[place] != level || place - first == TEAM || starts[place + 1] - first_entry > 2 * TEAM;
            if (is_cut) first = place, first_entry = starts[place], level = levels[place];
            is_first[place] = is_cut;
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
        W gate = MISSING(W), behind = place < size ? lead + (starts[place + 1] - starts[place]) / 16 : 0;
        if (place < size && levels[place] >= behind) {
            W own = levels[place], from = level_starts[own - behind], to = level_starts[own - behind + 1];
            gate = from + (place - level_starts[own]) % (to - from);
        }
        tiles[3 * tile] = place, tiles[3 * tile + 1] = starts[place], tiles[3 * tile + 2] = gate;
    }
}
