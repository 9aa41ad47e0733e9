// A subwarp of LANES items works through the LANES entries that its items hold, all of one row. Each
// item multiplies every eighth four of both factors, and the row of the left one is read just once.

// The rounds whose loads are issued together.
#define BATCH (MOST_LOADS / LANES > ROUNDS ? ROUNDS : MOST_LOADS / LANES)
#define FOR_BATCH UNROLL for (u32 part = 0; part < BATCH; part++)
#define FOR_STEPS UNROLL for (u32 step = 0; step < LANES; step++)

// Sums each of LANES entries over the subwarp, and leaves each sum with the item that holds the entry.
FUNCTION C add_across(Team team, C* sums) {
    UNROLL for (u32 distance = 1; distance < LANES; distance *= 2)
        UNROLL_WITH_WARPS for (u32 pair = 0; pair < LANES / distance / 2; pair++)
            sums[pair] = add_pair(team, sums[2 * pair], sums[2 * pair + 1], distance);
    return sums[0];
}

KERNEL_RESIDENT(GROUP, RESIDENT_GROUPS)
multiply_segments(UPDATE_PARAMETERS, DENSE_IN(X, left), DENSE_IN(X, right), u32 fours, SEGMENT_PARAMETERS) {
    TEAM_STATE(GROUP);
    const Entries own = find_entries(segments, rows, starts, columns);
    const u32 place = LOCAL_ID % LANES, left_bytes = left_down * sizeof(X), right_bytes = right_down * sizeof(X);
    UNROLL_WITH_WARPS for (u32 first = 0; first < ROUNDS; first += BATCH) {
        W column[BATCH][LANES];
        C sums[BATCH][LANES];
        UNROLL_WITH_WARPS for (u32 at = 0; at < BATCH * LANES; at++) {
            const u32 part = at / LANES, step = at % LANES;
            column[part][step] = own.column[first + part];
            if (LANES > 1) column[part][step] = TEAM_READ(W, team, column[part][step], LOCAL_ID - place + step);
            sums[part][step] = ZERO;
        }
        NO_UNROLL for (u32 four = place; four < fours; four += SEGMENT) {
            Four a[BATCH], b[BATCH][LANES];
            FOR_BATCH a[part] = load_four(left + left_start + 4 * four, own.row[first + part], left_bytes);
            FOR_BATCH FOR_STEPS b[part][step] = load_four(right + right_start + 4 * four, column[part][step], right_bytes);
            FOR_BATCH FOR_STEPS sums[part][step] = add(sums[part][step], multiply_fours(a[part], b[part][step]));
            if (LANES < SEGMENT) break;
        }
        UNROLL_WITH_WARPS for (u32 part = 0; part < BATCH; part++) {
            const C sum = add_across(team, sums[part]);
            if (own.is_own[first + part]) STORE(own.entry[first + part], 0, sum);
        }
    }
}
