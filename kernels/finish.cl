// Adds up the pieces of long rows. The first teams each take one column of a huge row; in the
// others, each lane takes one column of a row that has at most a run of pieces.

FUNCTION C add_pieces(IN(C) partials, u64 cols, u64 col, W start, u64 first, u64 end) {
    C sum = ZERO;
    for (u64 piece = first; piece < MIN(end, first + RUN); piece += 8) {
        C loaded[8];
        UNROLL for (u32 at = 0; at < 8; at++)
            loaded[at] = piece + at < end ? partials[PARTIAL_SLOT(start, piece + at) * cols + col] : ZERO;
        UNROLL for (u32 at = 0; at < 8; at++) sum = add(sum, loaded[at]);
    }
    return sum;
}

KERNEL(TEAMS * TEAM) finish_rows(UPDATE_PARAMETERS, u64 cols, IN(W) offsets, IN(W) found, u64 capacity, u64 long_rows,
                                 u64 huge_rows, IN(C) partials) {
    TEAM_STATE(TEAMS * TEAM);
    bool is_huge = TEAM_ID < huge_rows * cols;
    u64 job = is_huge ? TEAM_ID : (TEAM_ID - huge_rows * cols) * TEAM + LANE, col = job % cols;
    bool active = is_huge || job < long_rows * cols;
    W row = active ? found[is_huge ? capacity - 1 - job / cols : job / cols] : 0;
    active = active && IS_CHOSEN(row);
    W start = offsets[row];
    u64 pieces = active ? ((u64)offsets[row + 1] - start + PIECE - 1) / PIECE : 0;
    if (active && !is_huge) STORE(row, col, add_pieces(partials, cols, col, start, 0, pieces));
    SKIP_REST_IF(!is_huge);

    Levels levels;
    start_levels(&levels);
    for (u64 first = 0; first < (is_huge ? pieces : 0); first += PIECE) {
        C run = add_pieces(partials, cols, col, start, first + LANE * RUN, pieces);
        C sum = add_runs(team, run, (MIN(pieces - first, (u64)PIECE) + RUN - 1) / RUN);
        add_to_levels(&levels, sum, first / PIECE + 1);
    }
    team_sync();
    if (active && is_huge && LANE == 0) STORE(row, col, close_levels(&levels));
}
