// A team solves a tile for one column. Its lanes fetch the entries side by side, and put the products in local memory
// as their inputs arrive. There, a lane for each row subtracts those before the first that is missing.

#define CHUNK (ITEMS * TEAM)

// `solved` has an element for each place of each column, and then a ticket. With warps, it starts as all ones.
KERNEL_RESIDENT(TEAMS * TEAM, RESIDENT_GROUPS) solve(u64 first_tile, u64 end_tile, u32 each, IN(W) tiles, IN(W) order, u64 size, u32 cols,
                           IN(W) starts, IN(W) columns, IN(T) values, u32 has_pivots, u64 entries, u32 is_in_place,
                           DENSE_IN(T, b), DENSE_OUT(T, x), GLOBAL T* solved) {
    TEAM_STATE(TEAMS * TEAM);
    SHARED T all_terms[TEAMS * CHUNK], all_near[TEAMS * TEAM];
    SHARED u32 word;
    LOCAL T *terms = all_terms + TEAM_IN_GROUP * CHUNK, *near = all_near + TEAM_IN_GROUP * TEAM;
    u32 turn = take_turn((GLOBAL u32*)(solved + size * cols), &word), col = turn % cols;
    GLOBAL T* z = solved + size * col;
    u64 tile = first_tile + (u64)(turn / cols) * TEAMS + TEAM_IN_GROUP;
    SKIP_REST_IF(tile >= end_tile);
    for (u32 done = 0; done < (HAS_WARPS ? 1 : each); done++, tile++) {
        W first = tiles[3 * tile], base = tiles[3 * tile + 1], gate = tiles[3 * tile + 2], to = tiles[3 * tile + 4];
        W place = first + LANE, row = 0, at = 0, end = 0;
        bool is_open = place < tiles[3 * tile + 3];
        T sum = NOUGHT, pivot = NOUGHT;
        if (is_open) {
            row = STREAM(W, order + place), at = starts[place], end = starts[place + 1];
            if (has_pivots) pivot = STREAM(T, values + entries + place);
        }
        team_sync();
        near[LANE] = MAKE(T, ONES, ONES);
        bool is_first = true;
        do {
            W sources[ITEMS];
            T factors[ITEMS];
            u32 missing = 0, ready;
            UNROLL for (u32 k = 0; k < ITEMS; k++) {
                W entry = base + k * TEAM + LANE;
                if (entry < to) {
                    sources[k] = STREAM(W, columns + entry), factors[k] = STREAM(T, values + entry);
                    missing |= 1 << k;
                }
            }
            W ahead = base + 2 * CHUNK + LANE * ITEMS;
            if (ahead < to) { PREFETCH(columns + ahead); PREFETCH(values + ahead); }
            if (is_first && is_open) sum = is_in_place ? DENSE_AT(x, row, col) : DENSE_AT(b, row, col);
            if (HAS_WARPS && is_first && gate != MISSING(W)) await(z + gate, POLL(T, z + gate));
            is_first = false;
            do {
                team_sync();
                T seen[ITEMS];
                UNROLL for (u32 k = 0; k < ITEMS; k++)
                    if (missing >> k & 1) seen[k] = sources[k] >= first ? near[sources[k] - first] : POLL(T, z + sources[k]);
                UNROLL for (u32 k = 0; k < ITEMS; k++) {
                    if ((missing >> k & 1) && !IS_PENDING(seen[k])) {
                        terms[k * TEAM + LANE] = TIMES(T, factors[k], seen[k]);
                        missing &= ~(1u << k);
                    }
                }
#if HAS_WARPS
                ready = CHUNK;
                if (team_ballot(team, missing != 0)) {
                    UNROLL for (u32 k = ITEMS; k-- > 0;) {
                        u32 lanes = team_ballot(team, missing >> k & 1);
                        if (lanes) ready = k * TEAM + trailing_zeros(lanes);
                    }
                }
                team_sync();
#else
                ready = TEAM_MIN(u32, team, missing ? trailing_zeros(missing) * TEAM + LANE : CHUNK);
#endif
                W stop = MIN(end, base + ready);
                if (is_open && at <= stop) {
                    u32 from = at - base, until = stop - base;
                    for (; from + 4 <= until; from += 4) {
                        T a = terms[from], b = terms[from + 1], c = terms[from + 2], d = terms[from + 3];
                        sum = minus(minus(minus(minus(sum, a), b), c), d);
                    }
                    UNROLL for (u32 k = 0; k < 3; k++) if (from + k < until) sum = minus(sum, terms[from + k]);
                    at = stop;
                }
                if (is_open && at == end) {
                    if (has_pivots) sum = quotient(sum, pivot);
                    near[LANE] = publish(z + place, sum);
                    DENSE_AT(x, row, col) = sum;
                    is_open = false;
                }
            } while (ready < CHUNK);
            base += CHUNK;
        } while (base < to);
    }
}
