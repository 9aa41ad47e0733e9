// A team has SUBWARPS subwarps of LANES items. In each of TURNS turns, each subwarp takes a supernode, and the
// subwarps of a group take supernodes that follow each other.

#define SUPERNODE_PARAMETERS u64 len, IN(Supernode) supernodes, IN(W) columns, u32 is_square
#define SUBWARPS (TEAM / LANES)
#define SUBWARP (LANE / LANES)
#define PLACE (LOCAL_ID % LANES)
#define FOR_HEIGHT UNROLL for (u32 line = 0; line < HEIGHT; line++)

// `longest` is over the team's subwarps. A turn past the last supernode has no rows.
typedef struct ALIGNED(16) { W row, start; u32 len; u16 height, longest; } Turn;

// Each team has a list, whose last turn is empty so that any turn can look ahead.
#define TURN_SLOTS ((TURNS + 1) * SUBWARPS)
#define TURN(turns, number) (turns)[TEAM_IN_GROUP * TURN_SLOTS + (number) * SUBWARPS + SUBWARP]

// Fills the team's list, and returns the turn that this lane fetched for it.
FUNCTION Turn fetch_turns(Team team, LOCAL Turn* turns, u64 group, u64 len, IN(Supernode) supernodes) {
    const u64 at = ((group * TURNS + LANE / SUBWARPS) * TEAMS + TEAM_IN_GROUP) * SUBWARPS + LANE % SUBWARPS;
    Supernode supernode = {0, 0, 0, 0};
    if (LANE < TURNS * SUBWARPS && at < len) supernode = supernodes[at];
    u32 longest = supernode.len;
    UNROLL_WITH_WARPS for (u32 distance = 1; distance < SUBWARPS; distance *= 2) {
        const u32 other = TEAM_READ(u32, team, longest, LANE ^ distance);
        longest = MAX(longest, other);
    }
    const Turn turn = {supernode.row, supernode.start, (u32)supernode.len, (u16)supernode.height, (u16)longest}, none = {0, 0, 0, 0, 0};
    if (LANE < TURNS * SUBWARPS) turns[TEAM_IN_GROUP * TURN_SLOTS + LANE] = turn;
    if (LANE < SUBWARPS) turns[TEAM_IN_GROUP * TURN_SLOTS + TURNS * SUBWARPS + LANE] = none;
    team_sync();
    return turn;
}

// Asks for `bytes` of the dense rows with the turn's own numbers. In a square matrix these are the
// rows of the input that are most likely to be new.
FUNCTION void prefetch_rows(GLOBAL const X* first, u32 row_bytes, Turn turn, u32 bytes) {
    FOR_HEIGHT if (line < turn.height)
        for (u32 at = 0; at < bytes; at += 128) PREFETCH(row_at(first, turn.row + line, row_bytes) + at);
}
