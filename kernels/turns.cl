// A team has CREWS crews of LANES items. In each of TURNS turns, each crew takes a bundle, and the
// crews of a group take bundles that follow each other.

#define BUNDLE_PARAMETERS u64 len, IN(Bundle) bundles, IN(W) columns, u32 is_square
#define CREWS (TEAM / LANES)
#define CREW (LANE / LANES)
#define PLACE (LOCAL_ID % LANES)
#define FOR_TWINS UNROLL for (u32 twin = 0; twin < TWINS; twin++)

// `longest` is over the team's crews. A turn past the last bundle has no twins.
typedef struct ALIGNED(16) { W row, start; u32 len; u16 twins, longest; } Turn;

// Each team has a list, whose last turn is empty so that any turn can look ahead.
#define TURN_SLOTS ((TURNS + 1) * CREWS)
#define TURN(turns, number) (turns)[TEAM_IN_GROUP * TURN_SLOTS + (number) * CREWS + CREW]

// Fills the team's list, and returns the turn that this lane fetched for it.
FUNCTION Turn fetch_turns(Team team, LOCAL Turn* turns, u64 group, u64 len, IN(Bundle) bundles) {
    const u64 at = ((group * TURNS + LANE / CREWS) * TEAMS + TEAM_IN_GROUP) * CREWS + LANE % CREWS;
    Bundle bundle = {0, 0, 0, 0};
    if (LANE < TURNS * CREWS && at < len) bundle = bundles[at];
    u32 longest = bundle.len;
    UNROLL_WITH_WARPS for (u32 distance = 1; distance < CREWS; distance *= 2) {
        const u32 other = TEAM_READ(u32, team, longest, LANE ^ distance);
        longest = MAX(longest, other);
    }
    const Turn turn = {bundle.row, bundle.start, (u32)bundle.len, (u16)bundle.twins, (u16)longest}, none = {0, 0, 0, 0, 0};
    if (LANE < TURNS * CREWS) turns[TEAM_IN_GROUP * TURN_SLOTS + LANE] = turn;
    if (LANE < CREWS) turns[TEAM_IN_GROUP * TURN_SLOTS + TURNS * CREWS + LANE] = none;
    team_sync();
    return turn;
}

// Asks for `bytes` of the dense rows with the turn's own numbers. In a square matrix these are the
// rows of the input that are most likely to be new.
FUNCTION void prefetch_rows(GLOBAL const X* first, u32 row_bytes, Turn turn, u32 bytes) {
    FOR_TWINS if (twin < turn.twins)
        for (u32 at = 0; at < bytes; at += 128) PREFETCH(row_at(first, turn.row + twin, row_bytes) + at);
}
