// A team walks up to 32 stretches of rows of B as one list of terms, 32 terms a step, so that its
// lanes are busy and its loads are of neighbours whatever the stretches' lengths are.

// The steps whose loads are issued together.
#if HAS_WARPS
#define AT_ONCE 4
#else
#define AT_ONCE 1
#endif
// The terms that `heads` covers at a time.
#define WINDOW (TEAM * TEAM)

typedef struct ALIGNED(8) {
    // What turns a place in the walk into a position in B.
    W shift;
    // For the kernel's own use.
    W note;
#ifdef C
    C factor;
#endif
} Stretch;

typedef struct ALIGNED(16) {
    // Those that are not empty, in the order of their lanes.
    Stretch stretches[TEAM];
    // A bit for each term of the window, set where a stretch begins.
    u32 heads[TEAM];
} Walk;

// Enters this lane's stretch, once the last walk is done, and tells its number.
FUNCTION u32 stage(Team team, LOCAL Walk* walk, Stretch own, W length) {
    u32 number = count_ones(team_ballot(team, length > 0) & LANES_BELOW);
    team_sync();
    if (length > 0) walk->stretches[number] = own;
    return number;
}

// `before` is the number of terms of the lanes below this one.
FUNCTION void open_window(LOCAL Walk* walk, W window, W before, W length) {
    team_sync();
    walk->heads[LANE] = 0;
    team_sync();
    W place = before - window;
    if (length > 0 && before >= window && place < WINDOW) ATOMIC_OR(u32, walk->heads + place / TEAM, 1u << place % TEAM);
    team_sync();
}

// The stretch of this lane's term in a step with these heads; the last one, past the end of the walk.
// `begun` counts the stretches that earlier steps began.
FUNCTION u32 take_step(u32 heads, u32* begun) {
    u32 stretch = *begun - 1 + count_ones(heads << (TEAM - 1 - LANE));
    *begun += count_ones(heads);
    return stretch;
}
