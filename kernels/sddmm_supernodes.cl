// A subwarp works through a supernode LANES entries at a time, and reads each row of the right factor once
// for all its rows. Each item multiplies every eighth four, HELD of them in a pass.

#define AHEAD 4
#define FOR_HELD UNROLL for (u32 held = 0; held < HELD; held++)
#define FOR_AHEAD UNROLL for (u32 step = 0; step < AHEAD; step++)

typedef struct ALIGNED(16) { W column[AHEAD]; } Batch;

// Lanes past the end of a row repeat its last entry, so that no load needs a test.
FUNCTION W fetch(Turn turn, u32 first, IN(W) columns) {
    return turn.len > 0 ? CACHED(W, columns + (turn.start + MIN(first + PLACE, turn.len - 1))) : 0;
}

// Where a held four starts. Those past the end repeat the last, and are not added.
#define HELD_AT(factor) ((factor) + 4 * (IS_EVEN ? four + held * LANES : MIN(four + held * LANES, fours - 1)))

FUNCTION void load_left(Four a[HEIGHT][HELD], GLOBAL const X* left, u32 row_bytes, Turn turn, u32 four, u32 fours) {
    FOR_HEIGHT FOR_HELD a[line][held] = load_four(HELD_AT(left), turn.row + (line < turn.height ? line : 0), row_bytes);
}

KERNEL_RESIDENT(TEAMS * TEAM, RESIDENT_GROUPS)
multiply_supernodes(UPDATE_PARAMETERS, DENSE_IN(X, left), DENSE_IN(X, right), u32 fours, SUPERNODE_PARAMETERS) {
    TEAM_STATE(TEAMS * TEAM);
    SHARED Turn turns[TEAMS * TURN_SLOTS];
    SHARED Batch staged[TEAMS * TEAM / AHEAD];
    const u32 left_bytes = left_down * sizeof(X), right_bytes = right_down * sizeof(X);
    left += left_start, right += right_start;

    const Turn own = fetch_turns(team, turns, GROUP_ID, len, supernodes);
    prefetch_rows(left, left_bytes, own, fours * sizeof(Four));
    if (is_square) prefetch_rows(right, right_bytes, own, fours * sizeof(Four));
    W fetched = fetch(TURN(turns, 0), 0, columns);
    NO_UNROLL for (u32 number = 0; number < TURNS; number++) {
        const Turn turn = TURN(turns, number);
        Four a[HEIGHT][HELD];
        if (ONE_PASS) load_left(a, left, left_bytes, turn, PLACE, fours);
        u32 first = 0;
        NO_UNROLL do {
            team_sync();
            staged[LOCAL_ID / AHEAD].column[LOCAL_ID % AHEAD] = fetched;
            team_sync();
            const u32 next = first + LANES;
            fetched = fetch(TURN(turns, number + (next >= turn.longest)), next < turn.longest ? next : 0, columns);

            C halves[HEIGHT][2];
            UNROLL_WITH_WARPS for (u32 side = 0; side < 2; side++) {
                C sums[HEIGHT][AHEAD];
                FOR_HEIGHT FOR_AHEAD sums[line][step] = ZERO;
                const Batch batch = staged[LOCAL_ID / LANES * 2 + side];
                if (first + side * AHEAD < turn.len) NO_UNROLL for (u32 four = PLACE; ONE_PASS || four < fours; four += HELD * LANES) {
                    if (!ONE_PASS) load_left(a, left, left_bytes, turn, four, fours);
                    Four b[AHEAD][HELD];
                    FOR_AHEAD FOR_HELD b[step][held] = load_four(HELD_AT(right), batch.column[step], right_bytes);
                    FOR_AHEAD FOR_HELD FOR_HEIGHT {
                        const C longer = add(sums[line][step], multiply_fours(a[line][held], b[step][held]));
                        sums[line][step] = IS_EVEN || four + held * LANES < fours ? longer : sums[line][step];
                    }
                    if (ONE_PASS) break;
                }
                UNROLL_WITH_WARPS for (u32 line = 0; line < HEIGHT; line++) {
                    const C lower = add_pair(team, sums[line][0], sums[line][1], 1);
                    const C upper = add_pair(team, sums[line][2], sums[line][3], 1);
                    halves[line][side] = add_pair(team, lower, upper, 2);
                }
            }
            UNROLL_WITH_WARPS for (u32 line = 0; line < HEIGHT; line++) {
                const C sum = add_pair(team, halves[line][0], halves[line][1], AHEAD);
                if (line < turn.height && first + PLACE < turn.len) STORE(turn.start + line * turn.len + first + PLACE, 0, sum);
            }
            first = next;
        } while (first < turn.longest);
    }
}
