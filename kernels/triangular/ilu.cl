// ILU(0). A team takes a row, in the order of the lower triangle's levels. With warps, `factors` starts as all ones.

// The position of column `col` among the entries from `from` to `to`.
FUNCTION W find(GLOBAL const W* columns, W from, W to, W col) {
    W at = LOWER_BOUND(W, columns, from, to, col);
    return at < to && columns[at] == col ? at : MISSING(W);
}

// A lane keeps one entry, and fetches what BATCH earlier rows have in its column all at once.
FUNCTION void factor_short(Team team, W from, u32 steps, u32 len, GLOBAL const W* offsets, GLOBAL const W* columns,
                           GLOBAL const W* diagonal, GLOBAL const T* values, GLOBAL T* factors) {
    W col = LANE < len ? columns[from + LANE] : 0;
    T own = LANE < len ? values[from + LANE] : NOUGHT;
    W pivot = LANE < steps ? diagonal[col] : 0, end = LANE < steps ? offsets[col + 1] : 0;
    if (LANE < steps) PREFETCH(columns + pivot);
    for (u32 first = 0; first < steps; first += BATCH) {
        W found[BATCH];
        T seen[BATCH];
        UNROLL_WITH_WARPS for (u32 k = 0; k < BATCH; k++) {
            W low = TEAM_READ(W, team, pivot, first + k);
            W high = TEAM_READ(W, team, end, first + k);
            found[k] = first + k <= LANE && LANE < len ? find(columns, low, high, col) : MISSING(W);
            seen[k] = found[k] != MISSING(W) ? POLL(T, factors + found[k]) : NOUGHT;
        }
        for (bool is_late = HAS_WARPS; is_late;) {
            is_late = false;
            UNROLL for (u32 k = 0; k < BATCH; k++) {
                if (IS_PENDING(seen[k])) seen[k] = POLL(T, factors + found[k]), is_late = true;
            }
        }
        UNROLL_WITH_WARPS for (u32 k = 0; k < BATCH; k++) {
            if (LANE == first + k && LANE < steps) own = quotient(own, seen[k]);
            T factor = TEAM_READ(T, team, own, first + k);
            if (LANE > first + k && found[k] != MISSING(W)) own = minus(own, TIMES(T, factor, seen[k]));
        }
    }
    if (LANE < len) publish(factors + from + LANE, own);
}

// The row lies in `work`. The lanes share it or the earlier row, whichever is shorter, and search the other.
FUNCTION void factor_long(Team team, W from, W middle, W to, GLOBAL const W* offsets, GLOBAL const W* columns,
                          GLOBAL const W* diagonal, GLOBAL const T* values, GLOBAL T* work, GLOBAL T* factors) {
    for (W at = from + LANE; at < to; at += TEAM) work[at] = values[at];
    W own_start = 0, own_end = 0;
    T own_pivot = NOUGHT;
    for (W at = from; at < middle; at++) {
        u32 step = (at - from) % TEAM;
        if (step == 0 && at + LANE < middle) {
            W k = columns[at + LANE];
            own_start = diagonal[k], own_end = offsets[k + 1], own_pivot = POLL(T, factors + own_start);
            PREFETCH(columns + own_start);
        }
        team_sync();
        W start = TEAM_READ(W, team, own_start, step);
        W end = TEAM_READ(W, team, own_end, step);
        T pivot = TEAM_READ(T, team, own_pivot, step);
        bool is_shorter = end - start <= MAX(to - at, TEAM);
        T factor = quotient(work[at], await(factors + start, pivot));
        if (LANE == 0) publish(factors + at, factor);
        for (W next = (is_shorter ? start : at) + 1 + LANE; next < (is_shorter ? end : to); next += TEAM) {
            W above = is_shorter ? next : find(columns, start + 1, end, columns[next]);
            if (above == MISSING(W)) continue;
            T value = POLL(T, factors + above);
            W own = is_shorter ? find(columns, at + 1, to, columns[next]) : next;
            if (own != MISSING(W)) work[own] = minus(work[own], TIMES(T, factor, await(factors + above, value)));
        }
    }
    team_sync();
    for (W at = middle + LANE; at < to; at += TEAM) publish(factors + at, work[at]);
}

// With warps a team takes one row. Elsewhere it takes `each` tiles.
KERNEL(TEAMS * TEAM) factor(u64 first_tile, u32 each, IN(W) tiles, IN(W) order, u64 size, IN(W) offsets, IN(W) columns,
                            IN(W) diagonal, IN(T) values, GLOBAL T* work, GLOBAL T* factors, GLOBAL u32* ticket) {
    TEAM_STATE(TEAMS * TEAM);
    SHARED u32 word;
    u64 turn = (u64)take_turn(ticket, &word) * TEAMS + TEAM_IN_GROUP;
    u64 place = HAS_WARPS ? turn : tiles[3 * (first_tile + turn)];
    for (u64 end = HAS_WARPS ? MIN(place + 1, size) : tiles[3 * (first_tile + turn + each)]; place < end; place++) {
        W row = order[place], from = offsets[row], middle = diagonal[row], to = offsets[row + 1];
        u32 len = to - from <= SHORT ? to - from : 0;
        team_sync();
        factor_short(team, from, len ? middle - from : 0, len, offsets, columns, diagonal, values, factors);
        factor_long(team, len ? to : from, len ? to : middle, to, offsets, columns, diagonal, values, work, factors);
    }
}
