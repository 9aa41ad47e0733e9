// Teams as warps, and cache hints, in PTX: for CUDA and for NVIDIA's OpenCL alike.

#define HAS_WARPS 1
#define TEAMS (GROUP / TEAM)
#define UNROLL_WITH_WARPS UNROLL

typedef u32 Team;
#define TEAM_STATE(group_size) const Team team = 0

FUNCTION void team_sync() {
    asm volatile("bar.warp.sync 0xffffffff;" ::: "memory");
}

FUNCTION u32 team_ballot(Team team, bool vote) {
    u32 votes;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; }"
                 : "=r"(votes) : "r"((u32)vote));
    return votes;
}

FUNCTION u32 u32_team_read(Team team, u32 value, u32 from) {
    asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, 0xffffffff;" : "+r"(value) : "r"(from));
    return value;
}

FUNCTION u64 u64_team_read(Team team, u64 value, u32 from) {
    u32 low = u32_team_read(team, (u32)value, from);
    return (u64)u32_team_read(team, (u32)(value >> 32), from) << 32 | low;
}

// The lanes whose `value`, which has only `bits` bits, equals this lane's. Ballots are faster than
// the match instruction when many values differ.
FUNCTION u32 team_match(Team team, u32 value, u32 bits) {
    u32 peers = ~0u;
    UNROLL for (u32 bit = 0; bit < bits; bit++) {
        bool set = (value >> bit & 1) != 0;
        u32 votes = team_ballot(team, set);
        peers &= set ? votes : ~votes;
    }
    return peers;
}

#define DEFINE_TEAM_FOLDS(T) \
    FUNCTION T T##_team_scan(Team team, T value) { \
        UNROLL for (u32 step = 1; step < TEAM; step *= 2) { \
            T other = T##_team_read(team, value, LOCAL_ID - step); \
            if (LOCAL_ID % TEAM >= step) value += other; \
        } \
        return value; \
    } \
    FUNCTION T T##_team_max(Team team, T value) { \
        UNROLL for (u32 step = 1; step < TEAM; step *= 2) { \
            T other = T##_team_read(team, value, LOCAL_ID ^ step); \
            if (other > value) value = other; \
        } \
        return value; \
    }
DEFINE_TEAM_FOLDS(u32)
DEFINE_TEAM_FOLDS(u64)

// Volatile, because the compiler would otherwise lift a load out of the test that guards it.
#ifndef STREAMING
#define STREAMING "ld.global.cs"
#endif

FUNCTION u8 u8_stream(GLOBAL const u8* pointer) {
    u32 value;
    asm volatile(STREAMING ".u8 %0, [%1];" : "=r"(value) : "l"(pointer));
    return (u8)value;
}

FUNCTION u16 u16_stream(GLOBAL const u16* pointer) {
    u16 value;
    asm volatile(STREAMING ".u16 %0, [%1];" : "=h"(value) : "l"(pointer));
    return value;
}

FUNCTION u32 u32_stream(GLOBAL const u32* pointer) {
    u32 value;
    asm volatile(STREAMING ".u32 %0, [%1];" : "=r"(value) : "l"(pointer));
    return value;
}

FUNCTION u64 u64_stream(GLOBAL const u64* pointer) {
    u64 value;
    asm volatile(STREAMING ".u64 %0, [%1];" : "=l"(value) : "l"(pointer));
    return value;
}

FUNCTION void pair_stream(GLOBAL const u64* pointer, u64* first, u64* second) {
    asm volatile(STREAMING ".v2.u64 {%0, %1}, [%2];" : "=l"(*first), "=l"(*second) : "l"(pointer));
}
