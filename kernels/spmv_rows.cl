// The classical strategy. A team takes 32 >> lane_bits rows. Short rows get 1 << lane_bits lanes
// each, which load neighbouring entries; then each long row gets the team, with a run for each lane.

#define AHEAD 4

FUNCTION C term_at(u32 flags, IN(W) columns, IN(A) values, IN(X) x, u64 at) {
    A value = VALUE_AT(A, values, at);
    X input = x[columns[at]];
    return TERM(value, input);
}

KERNEL(TEAMS * TEAM) multiply_rows(UPDATE_PARAMETERS, DENSE_IN(X, x), u64 rows, u32 lane_bits, IN(W) offsets,
                                   IN(W) columns, IN(A) values) {
    TEAM_STATE(TEAMS * TEAM);
    x += x_start;
    const u32 lanes = 1 << lane_bits, place = LANE % lanes, short_row = RUN * lanes;
    const u64 first_row = TEAM_ID * (TEAM >> lane_bits), row = first_row + (LANE >> lane_bits);
    const bool chosen = row < rows && IS_CHOSEN(row);
    const W start = chosen ? offsets[row] : 0, full_len = chosen ? offsets[row + 1] - start : 0;

    const u32 len = full_len <= short_row ? full_len : 0, longest = TEAM_MAX(u32, team, len);
    C sum = ZERO, run = ZERO;
    for (u32 first = 0; first < longest; first += AHEAD * lanes) {
        C terms[AHEAD];
        UNROLL for (u32 step = 0; step < AHEAD; step++) {
            u32 at = first + step * lanes + place;
            terms[step] = at < len ? term_at(flags, columns, values, x, start + at) : ZERO;
        }
        UNROLL_WITH_WARPS for (u32 step = 0; step < AHEAD; step++) {
            for (u32 other = 0; other < lanes; other++) {
                C term = TEAM_READ(C, team, terms[step], LANE - place + other);
                run = add(run, term);
            }
        }
        if ((first + AHEAD * lanes) % RUN == 0) sum = add(sum, run), run = ZERO;
    }
    team_sync();
    if (chosen && full_len <= short_row && place == 0) STORE(row, 0, add(sum, run));

    for (u32 waiting = team_ballot(team, full_len > short_row && place == 0); waiting != 0; waiting &= waiting - 1) {
        const u64 long_row = first_row + (trailing_zeros(waiting) >> lane_bits);
        const u64 begin = offsets[long_row], end = offsets[long_row + 1];
        Levels levels;
        start_levels(&levels);
        for (u64 first = begin; first < end; first += PIECE) {
            const u64 own = first + LANE * RUN, own_end = MIN(end, own + RUN);
            run = ZERO;
            _Pragma("unroll 4") for (u64 at = own; at < own_end; at++) run = add(run, term_at(flags, columns, values, x, at));
            C piece = add_runs(team, run, (MIN(end - first, (u64)PIECE) + RUN - 1) / RUN);
            add_to_levels(&levels, piece, (first - begin) / PIECE + 1);
        }
        team_sync();
        if (LANE == 0) STORE(long_row, 0, close_levels(&levels));
        team_sync();
    }
}
