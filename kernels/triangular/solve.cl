// A team solves a tile for one column. Its lanes fetch two entries each, and put the products in local memory as their
// inputs arrive. There, a lane for each row subtracts those before the first that is missing.

#define CHUNK (2 * TEAM)

// Subtracts the terms from `at` to before `stop`. Subtracting zero changes no bits.
FUNCTION T subtract(T sum, LOCAL const T* terms, u32 at, u32 stop) {
    for (; at + 8 <= stop; at += 8) {
        UNROLL for (u32 k = 0; k < 8; k++) sum = minus(sum, terms[at + k]);
    }
    NO_UNROLL for (; at < stop; at += 4) {
        T some[4];
        UNROLL for (u32 k = 0; k < 4; k++) some[k] = at + k < stop ? terms[at + k] : NOUGHT;
        UNROLL for (u32 k = 0; k < 4; k++) sum = minus(sum, some[k]);
    }
    return sum;
}

#define BOTH_BALLOTS(votes) ((u64)team_ballot(team, votes[1]) << TEAM | team_ballot(team, votes[0]))

// These race on purpose.
FUNCTION T read_near(LOCAL T* source) {
    LOCAL BITS* parts = (LOCAL BITS*)source;
#define PART(part) JOIN(R, _from_bits)(PEEK(BITS, LOCAL, *(volatile LOCAL BITS*)(parts + part)))
    return MAKE(T, PART(0), PART(1));
}

FUNCTION void write_near(LOCAL T* target, T value) {
    UNROLL for (u32 part = 0; part <= IS_COMPLEX(T); part++) {
        BITS bits = JOIN(R, _to_bits)(part ? (R)IM(T, value) : RE(T, value));
        if (SANITIZED) ATOMIC_MIN(BITS, (LOCAL BITS*)target + part, bits); else ((volatile LOCAL BITS*)target)[part] = bits;
    }
}

// `solved` has an element for each place of each column, and then a ticket. With warps, it starts as all ones, and a
// group also passes its results on through local memory, which is several times sooner.
KERNEL_RESIDENT(SOLVERS * TEAM, sizeof(T) + sizeof(W) <= 12 ? 2 : 1) solve(u64 first_tile, u64 end_tile, u32 each,
        IN(W) tiles, IN(W) order, u64 size, u32 cols, IN(W) starts, IN(W) columns, IN(T) values, u32 has_pivots,
        u64 entries, u32 is_in_place, DENSE_IN(T, b), DENSE_OUT(T, x), GLOBAL T* solved) {
    TEAM_STATE(SOLVERS * TEAM);
    SHARED T all_terms[SOLVERS * CHUNK], near[SOLVERS * TEAM];
    SHARED u32 word;
    LOCAL T* terms = all_terms + TEAM_IN_GROUP * CHUNK;
    near[LOCAL_ID] = MAKE(T, ONES, ONES);
    u32 turn = take_turn((GLOBAL u32*)(solved + size * cols), &word), col = turn % cols;
    GLOBAL T* z = solved + size * col;
    u64 tile = first_tile + (u64)(turn / cols) * SOLVERS + TEAM_IN_GROUP;
    SKIP_REST_IF(tile >= end_tile);
    W first_near = tiles[3 * (tile - TEAM_IN_GROUP)];
    for (u32 done = 0; done < (HAS_WARPS ? 1 : each); done++, tile++) {
        W first = tiles[3 * tile], base = tiles[3 * tile + 1], gate = tiles[3 * tile + 2], to = tiles[3 * tile + 4];
        W place = first + LANE, row = 0, from = base, end = base, sources[2], next_sources[2];
        W later[2] = {first, first};
        bool has_row = place < tiles[3 * tile + 3];
        T sum = NOUGHT, pivot = NOUGHT, factors[2], next_factors[2], seen[2];
        // A long row's first chunk is the short one, since its last entries tend to arrive last.
        u32 count = (to - base + CHUNK - 1) % CHUNK + 1;
        count = to > base ? count : 0;
#define FETCH(start, count) \
        UNROLL for (u32 k = 0; k < 2; k++) { \
            bool is_there = k * TEAM + LANE < (count); \
            next_sources[k] = is_there ? STREAM(W, columns + (start) + k * TEAM + LANE) : MISSING(W); \
            next_factors[k] = is_there ? STREAM(T, values + (start) + k * TEAM + LANE) : NOUGHT; \
        }
        FETCH(base, count)
        if (has_row) {
            row = STREAM(W, order + place), from = starts[place], end = starts[place + 1];
            if (has_pivots) pivot = STREAM(T, values + entries + place);
            sum = is_in_place ? DENSE_AT(x, row, col) : DENSE_AT(b, row, col);
        }
        if (HAS_WARPS && gate != MISSING(W)) await(z + gate, POLL(T, z + gate));
#define LOOK() UNROLL for (u32 k = 0; k < 2; k++) seen[k] = POLL(T, z + (next_sources[k] < first_near ? next_sources[k] : first));
        if (HAS_WARPS) LOOK()
        NO_UNROLL do {
            UNROLL for (u32 k = 0; k < 2; k++) sources[k] = next_sources[k], factors[k] = next_factors[k];
            W after = base + count;
            if (after < to) {
                FETCH(after, CHUNK)
                // A long row's entries are asked for first, and some chunks later their inputs.
                W ahead = after + 8 * CHUNK + 2 * LANE;
                if (HAS_WARPS && ahead < to) {
                    PREFETCH(columns + ahead);
                    PREFETCH(values + ahead);
                    UNROLL for (u32 k = 0; k < 2; k++) {
                        PREFETCH(z + later[k]);
                        later[k] = CACHED(W, columns + ahead - 5 * CHUNK + k);
                    }
                }
            }
            u32 at = MAX(from, base) - base, stop = MIN(MAX(end, base) - base, count);
            team_sync();
#if HAS_WARPS
            bool is_far[2], is_near[2];
            UNROLL for (u32 k = 0; k < 2; k++) is_far[k] = sources[k] < first_near, is_near[k] = !is_far[k] && sources[k] != MISSING(W);
            u64 far = BOTH_BALLOTS(is_far), close = BOTH_BALLOTS(is_near);
            // Lanes that wait for nothing read one place, which costs less than a branch.
#define GATHER(mask, is_late, has_looked, read) \
            for (bool is_seen = has_looked; mask; is_seen = false) { \
                if (!is_seen) UNROLL for (u32 k = 0; k < 2; k++) seen[k] = read; \
                UNROLL for (u32 k = 0; k < 2; k++) { \
                    bool has_come = is_late[k] && !IS_PENDING(seen[k]); \
                    if (has_come) terms[k * TEAM + LANE] = TIMES(T, factors[k], seen[k]); \
                    is_late[k] &= !has_come; \
                } \
                u64 before = mask; \
                mask = BOTH_BALLOTS(is_late); \
                if (mask == before || !(far | close)) continue; \
                team_sync(); \
                u64 late = (far | close) >> MIN(at, CHUNK - 1); \
                u32 ready = late ? MIN(stop, at + 63 - leading_zeros_u64(late & -late)) : stop; \
                sum = subtract(sum, terms, at, ready); \
                at = ready; \
            }
            GATHER(far, is_far, true, POLL(T, z + (is_far[k] ? sources[k] : first)))
            GATHER(close, is_near, false, read_near(near + (is_near[k] ? sources[k] - first_near : 0)))
            if (after < to) LOOK()
#else
            for (u32 k = 0; k < 2; k++)
                if (sources[k] != MISSING(W)) terms[k * TEAM + LANE] = TIMES(T, factors[k], z[sources[k]]);
#endif
            team_sync();
            sum = subtract(sum, terms, at, stop);
            base = after, count = CHUNK;
        } while (base < to);
        if (has_row) {
            if (has_pivots) sum = quotient(sum, pivot);
            T result = publish(z + place, sum);
            if (HAS_WARPS) write_near(near + (place - first_near), result);
            DENSE_AT(x, row, col) = sum;
        }
    }
}
