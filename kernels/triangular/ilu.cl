// ILU(0). A team takes a row, in the order of the lower triangle's levels. With warps, `factors` starts as all ones.
//
// A step subtracts a multiple of an earlier row, in pieces with an entry for each lane. BATCH pieces are fetched and
// matched at once, and then applied in turn.

// A row of up to this many entries is kept in local memory, and a longer one in `work`.
#define HELD 128
#define OWN(at) (is_held ? held[at] : work[from + (at)])
#define SET_OWN(at, value) if (is_held) held[at] = value; else work[from + (at)] = value
#define OWN_COLUMN(at) (is_held ? held_columns[at] : columns[from + (at)])

// With warps a team takes one row. Elsewhere it takes `each` tiles.
KERNEL_RESIDENT(TEAMS * TEAM, RESIDENT_GROUPS) factor(u64 first_tile, u32 each, IN(W) tiles,
        IN(W) order, u64 size, IN(W) offsets, IN(W) columns, IN(W) diagonal, IN(T) values, GLOBAL T* work,
        GLOBAL T* factors, GLOBAL u32* ticket) {
    TEAM_STATE(TEAMS * TEAM);
    SHARED T all_held[TEAMS * HELD];
    SHARED W all_columns[TEAMS * HELD];
    SHARED u32 word;
    LOCAL T* held = all_held + TEAM_IN_GROUP * HELD;
    LOCAL W* held_columns = all_columns + TEAM_IN_GROUP * HELD;
    u64 turn = (u64)take_turn(ticket, &word) * TEAMS + TEAM_IN_GROUP;
    u64 place = HAS_WARPS ? turn : tiles[3 * (first_tile + turn)];
    for (u64 last = HAS_WARPS ? MIN(place + 1, size) : tiles[3 * (first_tile + turn + each)]; place < last; place++) {
        W row = order[place], from = offsets[row], steps = diagonal[row] - from, len = offsets[row + 1] - from;
        bool is_held = len <= HELD;
        team_sync();
        for (W at = LANE; at < len; at += TEAM) {
            SET_OWN(at, values[from + at]);
            if (is_held) held_columns[at] = columns[from + at];
        }
        T factor = NOUGHT;
        for (W first = 0; first < steps; first += TEAM) {
            W k = first + LANE < steps ? columns[from + first + LANE] : 0, own_start = diagonal[k], own_end = offsets[k + 1];
            team_sync();
            // The next piece: its step, and how far into that it is.
            for (W step = first, done = 0, end = MIN(first + TEAM, steps); step < end;) {
                W sources[BATCH], wanted[BATCH], targets[BATCH], opens[BATCH];
                T seen[BATCH];
                UNROLL_WITH_WARPS for (u32 piece = 0; piece < BATCH; piece++) {
                    W start = TEAM_READ(W, team, own_start, step - first);
                    W stop = TEAM_READ(W, team, own_end, step - first);
                    // The lanes share the earlier row from its pivot on, or this one if that is much shorter.
                    bool is_short = stop - start <= 4 * MAX(len - step, TEAM);
                    W count = step >= end ? 0 : is_short ? stop - start : len - step, source = start + done + LANE;
                    bool is_there = done + LANE < count;
                    if (!is_short && is_there) {
                        W col = OWN_COLUMN(step + done + LANE);
                        source = LOWER_BOUND(W, columns, start, stop, col);
                        is_there = source < stop && columns[source] == col;
                    }
                    sources[piece] = is_there ? source : from, opens[piece] = done == 0 && count > 0 ? step : MISSING(W);
                    wanted[piece] = columns[sources[piece]], targets[piece] = is_there ? 0 : len;
                    seen[piece] = is_there ? POLL(T, factors + source) : NOUGHT;
                    done += TEAM;
                    if (done >= count) step++, done = 0;
                }
                // The last entry that is not right of the column.
                for (W rest = len, half_of; (half_of = rest / 2) > 0; rest -= half_of) {
                    UNROLL for (u32 piece = 0; piece < BATCH; piece++) {
                        W middle = MIN(targets[piece] + half_of, len - 1);
                        if (OWN_COLUMN(middle) <= wanted[piece]) targets[piece] = MAX(middle, targets[piece]);
                    }
                }
                UNROLL for (u32 piece = 0; piece < BATCH; piece++) {
                    if (targets[piece] == len || OWN_COLUMN(targets[piece]) != wanted[piece]) targets[piece] = len, seen[piece] = NOUGHT;
                }
                UNROLL_WITH_WARPS for (u32 piece = 0; piece < BATCH; piece++) {
                    seen[piece] = await(factors + sources[piece], seen[piece]);
                    T pivot = TEAM_READ(T, team, seen[piece], 0);
                    if (opens[piece] != MISSING(W)) {
                        factor = quotient(OWN(opens[piece]), pivot);
                        if (LANE == 0) publish(factors + from + opens[piece], factor), targets[piece] = len;
                    }
                    if (targets[piece] < len) {
                        T value = minus(OWN(targets[piece]), TIMES(T, factor, seen[piece]));
                        SET_OWN(targets[piece], value);
                    }
                    team_sync();
                }
            }
        }
        team_sync();
        for (W at = steps + LANE; at < len; at += TEAM) publish(factors + from + at, OWN(at));
    }
}
