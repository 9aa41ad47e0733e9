// Teams without warps. Lanes talk through local memory, and each team operation is a barrier for
// the whole group.

#define HAS_WARPS 0
#define TEAMS 1
// Copies of a barrier make compilers for CPUs very slow.
#define UNROLL_WITH_WARPS NO_UNROLL

// A slot for each lane of this team.
typedef __local u64* Team;
#define TEAM_STATE(group_size) \
    __local u64 team_slots[group_size]; \
    const Team team = team_slots + LOCAL_ID / TEAM * TEAM

#define team_sync() group_sync()

// The first barrier lets the readers of the last operation finish.
FUNCTION void team_post(Team team, u64 value) {
    team_sync();
    team[LOCAL_ID % TEAM] = value;
    team_sync();
}

FUNCTION u64 u64_team_read(Team team, u64 value, u32 from) {
    team_post(team, value);
    return team[from % TEAM];
}

FUNCTION u32 u32_team_read(Team team, u32 value, u32 from) {
    return (u32)u64_team_read(team, value, from);
}

FUNCTION u32 lanes_that_posted(Team team, u64 value) {
    u32 lanes = 0;
    for (u32 lane = 0; lane < TEAM; lane++) lanes |= (u32)(team[lane] == value) << lane;
    return lanes;
}

FUNCTION u32 team_ballot(Team team, bool vote) {
    team_post(team, vote);
    return lanes_that_posted(team, 1);
}

FUNCTION u32 team_match(Team team, u32 value, u32 bits) {
    team_post(team, value);
    return lanes_that_posted(team, value);
}

FUNCTION u64 u64_team_scan(Team team, u64 value) {
    team_post(team, value);
    u64 sum = 0;
    for (u32 lane = 0; lane < TEAM; lane++) sum += lane <= LOCAL_ID % TEAM ? team[lane] : 0;
    return sum;
}

FUNCTION u64 u64_team_max(Team team, u64 value) {
    team_post(team, value);
    for (u32 lane = 0; lane < TEAM; lane++) value = max(value, team[lane]);
    return value;
}

#define u32_team_scan(team, value) ((u32)u64_team_scan(team, (u32)(value)))
#define u32_team_max(team, value) ((u32)u64_team_max(team, (u32)(value)))

#define SETTLE(pointer)
#define KEEP_ORDER()
#define advanced(pointer, count, bytes) ((pointer) + (u64)(count) * (bytes))
#define write_streaming(pointer, value) (*(pointer) = (value))

// OpenCL has no cache hints.
#define PREFETCH(pointer) (void)0
#define DEFINE_LOADS(name, T) \
    FUNCTION T name##_stream(GLOBAL const T* pointer) { return *pointer; } \
    FUNCTION T name##_once(GLOBAL const T* pointer) { return *pointer; } \
    FUNCTION T name##_cached(GLOBAL const T* pointer) { return *pointer; }
DEFINE_LOADS(u8, u8)
DEFINE_LOADS(u16, u16)
DEFINE_LOADS(u32, u32)
DEFINE_LOADS(u64, u64)
DEFINE_LOADS(pair, Pair)
