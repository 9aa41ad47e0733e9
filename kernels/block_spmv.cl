// The product of square blocks of SIZE rows with a vector.

// The blocks whose loads are in flight together.
#define AHEAD (SIZE <= 2 ? 4 : SIZE <= 4 ? 2 : 1)
#define VALUE(block, line, across) values[((u64)(block) * SIZE + (line)) * SIZE + (across)]
#define INPUT(column, across) x[x_start + (u64)(column) * SIZE + (across)]

// A lane sums a row of up to a piece. The lanes of a block row read whole blocks between them, and
// share each load of x. Longer rows are left to the whole team, with a run for each lane.
KERNEL(TEAMS * TEAM) multiply_blocks(UPDATE_PARAMETERS, DENSE_IN(X, x), u64 rows, IN(W) offsets, IN(W) columns,
                                     IN(A) values) {
    TEAM_STATE(TEAMS * TEAM);
    u64 row = TEAM_ID * TEAM + LANE;
    bool is_wanted = row < rows && IS_CHOSEN(row);
    W start = is_wanted ? offsets[(W)row / SIZE] : 0, end = is_wanted ? offsets[(W)row / SIZE + 1] : 0;
    bool is_long = (u64)(end - start) * SIZE > PIECE;
    if (is_wanted && !is_long) {
        u32 line = (W)row % SIZE, count = 0;
        C sum = ZERO, run = ZERO;
#if SIZE <= 8
        for (W first = start; first < end; first += AHEAD) {
            C terms[AHEAD][SIZE];
            UNROLL for (u32 step = 0; step < AHEAD; step++) {
                W block = MIN(first + step, end - 1), column = columns[block];
                UNROLL for (u32 across = 0; across < SIZE; across++) {
                    X input = INPUT(column, across);
                    terms[step][across] = TERM(VALUE(block, line, across), input);
                }
            }
            UNROLL for (u32 step = 0; step < AHEAD; step++) {
                if (first + step >= end) break;
                UNROLL for (u32 across = 0; across < SIZE; across++) {
                    run = add(run, terms[step][across]);
                    if (++count % RUN == 0) { sum = add(sum, run); run = ZERO; }
                }
            }
        }
#else
        for (W block = start; block < end; block++) {
            W column = columns[block];
            for (u32 across = 0; across < SIZE; across++) {
                X input = INPUT(column, across);
                run = add(run, TERM(VALUE(block, line, across), input));
                if (++count % RUN == 0) { sum = add(sum, run); run = ZERO; }
            }
        }
#endif
        STORE(row, 0, add(sum, run));
    }

    for (u32 waiting = team_ballot(team, is_long); waiting != 0; waiting &= waiting - 1) {
        W long_row = TEAM_ID * TEAM + trailing_zeros(waiting), first = offsets[long_row / SIZE];
        u64 len = (u64)(offsets[long_row / SIZE + 1] - first) * SIZE;
        Levels levels;
        start_levels(&levels);
        for (u64 piece = 0; piece * PIECE < len; piece++) {
            C run = ZERO;
            u64 from = piece * PIECE + LANE * RUN, to = MIN(len, from + RUN);
            for (u64 term = from; term < to; term++) {
                W block = first + (W)term / SIZE, across = (W)term % SIZE;
                X input = INPUT(columns[block], across);
                run = add(run, TERM(VALUE(block, long_row % SIZE, across), input));
            }
            C sum = add_runs(team, run, RUN);
            add_to_levels(&levels, sum, piece + 1);
        }
        team_sync();
        if (LANE == 0) STORE(long_row, 0, close_levels(&levels));
        team_sync();
    }
}
