// The analysis of a triangle. A row's level is one more than the highest of the rows that it reads.

// Levels that a lane asks for at once.
#define BATCH 4
// A tile's gate is this many levels before it.
#define LEAD 5

// Column `k` of a row, from its far end.
#define COLUMN(first, k) columns[is_upper ? (first) - (k) : (first) + (k)]

// A lane takes a row. It polls the far rows, those of earlier teams, and the team then settles all that it can in
// rounds. `levels` starts as all ones, and ends with a ticket and the complement of the highest level.
KERNEL_RESIDENT(TEAMS * TEAM, sizeof(W) == 4 ? 8 : 4) find_levels(u64 size, u32 is_upper, u64 first_team, u32 each,
        IN(W) offsets, IN(W) columns, GLOBAL W* levels, OUT(W) lengths, OUT(W) diagonal) {
    TEAM_STATE(TEAMS * TEAM);
    SHARED W all_near[TEAMS * TEAM];
    SHARED u32 word;
    LOCAL W* near = all_near + TEAM_IN_GROUP * TEAM;
    u64 base = (first_team + (u64)take_turn((GLOBAL u32*)(levels + size), &word) * TEAMS + TEAM_IN_GROUP) * TEAM;
    SKIP_REST_IF(base >= size);
    for (u32 done = 0; done < (HAS_WARPS ? 1 : each); done++, base += TEAM) {
        bool is_open = base + LANE < size, is_stuck = false;
        W row = is_upper ? size - 1 - base - LANE : base + LANE, first = 0, at = 0, far = 0, level = 0;
        // Bits for lanes: those that this one waits for, and those that the last round settled.
        u32 awaited = 0, settled = 0, left = MIN(size - base, TEAM);
        if (is_open) {
            W from = offsets[row], to = offsets[row + 1], middle = LOWER_BOUND(W, columns, from, to, row);
            bool has_diagonal = middle < to && columns[middle] == row;
            diagonal[row] = has_diagonal ? middle : MISSING(W);
            lengths[row] = far = is_upper ? to - middle - has_diagonal : middle - from;
            for (first = is_upper ? to - 1 : from; far > 0; far--) {
                u64 turn = is_upper ? size - 1 - COLUMN(first, far - 1) : COLUMN(first, far - 1);
                if (turn < base) break;
                awaited |= 1u << (u32)(turn - base);
            }
        }
        team_sync();
        do {
            NO_UNROLL for (u32 bits = settled & awaited; bits; bits &= bits - 1) level = MAX(level, near[trailing_zeros(bits)] + 1);
            awaited &= ~settled;
            while (!settled && at < far && (!HAS_WARPS || is_stuck || far - at <= 2 * TEAM)) {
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
            for (u32 lanes = team_ballot(team, !settled && at < far && !is_stuck); lanes; lanes &= lanes - 1) {
                u32 owner = trailing_zeros(lanes);
                W start = TEAM_READ(W, team, first, owner), stop = TEAM_READ(W, team, far, owner), most = 0, late = stop;
                for (W from = TEAM_READ(W, team, at, owner) + LANE; from - LANE < stop; from += BATCH * TEAM) {
                    W seen[BATCH], ahead = from + 8 * BATCH * TEAM + (BATCH - 1) * LANE;
                    if (ahead < stop) PREFETCH(&COLUMN(start, ahead));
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
            bool is_ready = is_open && !awaited && at == far;
            if (is_ready) *(volatile GLOBAL W*)(levels + row) = near[LANE] = level, is_open = false;
            settled = team_ballot(team, is_ready);
            team_sync();
            left -= count_ones(settled);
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
KERNEL(GROUP) describe_tiles(u64 size, IN(W) numbers, IN(W) levels, IN(W) level_starts, IN(W) starts, IN(W) order,
                             OUT(W) tiles, OUT(W) places) {
    FOR_EACH(place, size + 1) {
        u64 tile = numbers[place];
        if (place < size) places[order[place]] = place;
        if (place < size && numbers[place + 1] == tile) continue;
        W gate = MISSING(W), behind = place < size ? LEAD + (starts[place + 1] - starts[place]) / 16 : 0;
        if (place < size && levels[place] >= behind) {
            W own = levels[place], from = level_starts[own - behind], to = level_starts[own - behind + 1];
            gate = from + (place - level_starts[own]) % (to - from);
        }
        tiles[3 * tile] = place, tiles[3 * tile + 1] = starts[place], tiles[3 * tile + 2] = gate;
    }
}
