// Parameters, loops, searches, and what the items of a team or a group do together.

#define IN(T) GLOBAL const T* RESTRICT
#define OUT(T) GLOBAL T* RESTRICT
#define DENSE_IN(T, name) IN(T) name, u64 name##_start, u64 name##_down, u64 name##_across
#define DENSE_OUT(T, name) OUT(T) name, u64 name##_start, u64 name##_down, u64 name##_across
#define DENSE_AT(name, row, col) name[name##_start + (u64)(row) * name##_down + (u64)(col) * name##_across]

#define LANE (LOCAL_ID % TEAM)
#define TEAM_IN_GROUP (LOCAL_ID / TEAM)
// For kernels launched by `for_teams`.
#define TEAM_ID ((u64)GROUP_ID * TEAMS + TEAM_IN_GROUP)
#define LANES_BELOW ((1u << LANE) - 1)

// For kernels launched by `for_each`.
#define FOR_EACH(at, count) for (u64 at = (u64)GROUP_ID * GROUP + LOCAL_ID; at < (count); at += (u64)GROUPS * GROUP)

// A short cut for a whole team or group past barriers that would do no harm. PoCL miscompiles
// branches that follow a barrier which only some paths reach, so it takes the long way.
#define SKIP_REST_IF(condition) if (HAS_WARPS && (condition)) return

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ROUND_UP(count, unit) (((count) + (unit) - 1) / (unit) * (unit))

// A read that races with atomics on purpose, because any value that it can see will do. Tools that
// look for races get an atomic one.
#if SANITIZED
#define PEEK(T, SPACE, element) ATOMIC_OR(T, (SPACE T*)&(element), 0)
#else
#define PEEK(T, SPACE, element) (element)
#endif

// Keeps the least position at which anything was found wrong.
FUNCTION void report(GLOBAL u64* fault, u64 position) {
    if (position < PEEK(u64, GLOBAL, *(volatile GLOBAL u64*)fault)) ATOMIC_MIN(u64, fault, position);
}

// The first position in [low, high) of ascending `keys` that holds at least `key`, or else `high`.
#define LOWER_BOUND(T, keys, low, high, key) JOIN(T, _lower_bound)(keys, low, high, key)
#define DEFINE_SEARCH(T) \
    FUNCTION T T##_lower_bound(GLOBAL const T* keys, T low, T high, T key) { \
        while (low < high) { \
            T middle = low + (high - low) / 2; \
            if (keys[middle] < key) low = middle + 1; else high = middle; \
        } \
        return low; \
    }
DEFINE_SEARCH(u32)
DEFINE_SEARCH(u64)

// The `value` of lane `from`.
#define TEAM_READ(T, team, value, from) JOIN(T, _team_read)(team, value, from)
#define flag_team_read (flag)u32_team_read
#define i32_team_read (i32)u32_team_read
#define i64_team_read (i64)u64_team_read
#define f16_team_read (f16)u32_team_read
#define bf16_team_read (bf16)u32_team_read
#define unit_team_read(team, value, from) 1
#define f32_team_read(team, value, from) f32_from_bits(u32_team_read(team, f32_to_bits(value), from))
#define f64_team_read(team, value, from) f64_from_bits(u64_team_read(team, f64_to_bits(value), from))
FUNCTION c32 c32_team_read(Team team, c32 value, u32 from) {
    f32 re = f32_team_read(team, value.x, from);
    return c32_of(re, f32_team_read(team, value.y, from));
}
#if HAS_F64
FUNCTION c64 c64_team_read(Team team, c64 value, u32 from) {
    f64 re = f64_team_read(team, value.x, from);
    return c64_of(re, f64_team_read(team, value.y, from));
}
#endif

// Over the lanes of a team, for u32 and u64: the sum up to and including this lane; the least; the
// greatest.
#define TEAM_SCAN(T, team, value) JOIN(T, _team_scan)(team, value)
#define TEAM_MIN(T, team, value) (~JOIN(T, _team_max)(team, ~(T)(value)))
#define TEAM_MAX(T, team, value) JOIN(T, _team_max)(team, value)

// The sum of `value` over the items before this one in a group of GROUP; `*total` gets the sum over
// all. `sums` is local memory for GROUP / TEAM elements, free again on return.
#define GROUP_SCAN(T, team, sums, value, total) JOIN(T, _group_scan)(team, sums, value, total)
#define DEFINE_GROUP_SCAN(T) \
    FUNCTION T T##_group_scan(Team team, LOCAL T* sums, T value, T* total) { \
        T through = T##_team_scan(team, value); \
        if (LANE == TEAM - 1) sums[TEAM_IN_GROUP] = through; \
        group_sync(); \
        T before = through - value, all = 0; \
        for (u32 other = 0; other < GROUP / TEAM; other++) { \
            if (other < TEAM_IN_GROUP) before += sums[other]; \
            all += sums[other]; \
        } \
        group_sync(); \
        *total = all; \
        return before; \
    }
DEFINE_GROUP_SCAN(u32)
DEFINE_GROUP_SCAN(u64)

// Oclgrind lacks operations that its optimizer makes of what follows, and is too slow without it above.
#if SANITIZED && !HAS_WARPS
#pragma clang optimize off
#endif
