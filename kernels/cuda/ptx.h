// Teams as warps, and cache hints, in PTX: for CUDA and for NVIDIA's OpenCL alike.

#define HAS_WARPS 1
#define TEAMS (GROUP / TEAM)
#define UNROLL_WITH_WARPS UNROLL

typedef u32 Team;
#define TEAM_STATE(group_size) const Team team = 0

FUNCTION void team_sync() {
    asm volatile("bar.warp.sync 0xffffffff;" ::: "memory");
}

// A barrier for one of up to 15 parts of a group, each of `size` items.
#define part_sync(part, size) asm volatile("bar.sync %0, %1;" :: "r"(1 + (part)), "n"(size) : "memory")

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

// Keeps a pointer in registers, where the compiler would redo its arithmetic for every load.
#define SETTLE(pointer) asm volatile("" : "+l"(pointer))

// Stops the assembler from issuing a dependent load before independent ones. All lanes must reach it.
#define KEEP_ORDER() team_sync()

#define PREFETCH(pointer) asm volatile("prefetch.global.L2 [%0];" :: "l"(pointer))

// Volatile, because the compiler would otherwise lift a load out of the test that guards it.
#define DEFINE_LOAD(name, T, HELD, instruction, constraint) \
    FUNCTION T name(GLOBAL const T* pointer) { \
        HELD value; \
        asm volatile(instruction " %0, [%1];" : constraint(value) : "l"(pointer)); \
        return (T)value; \
    }
#define DEFINE_LOADS(hint, instruction) \
    DEFINE_LOAD(u8_##hint, u8, u32, instruction ".u8", "=r") \
    DEFINE_LOAD(u16_##hint, u16, u16, instruction ".u16", "=h") \
    DEFINE_LOAD(u32_##hint, u32, u32, instruction ".u32", "=r") \
    DEFINE_LOAD(u64_##hint, u64, u64, instruction ".u64", "=l") \
    FUNCTION Pair pair_##hint(GLOBAL const Pair* pointer) { \
        u64 x, y; \
        asm volatile(instruction ".v2.u64 {%0, %1}, [%2];" : "=l"(x), "=l"(y) : "l"(pointer)); \
        Pair pair = {x, y}; \
        return pair; \
    }
DEFINE_LOADS(stream, "ld.global.cs")
DEFINE_LOADS(once, "ld.global.nc.L1::no_allocate")
DEFINE_LOADS(cached, "ld.global.nc")
DEFINE_LOADS(fresh, "ld.relaxed.gpu.global")

// Counts an arrival. The last of `expected` sees what all wrote before, and leaves the count at zero.
FUNCTION bool is_last_to_arrive(GLOBAL u32* count, u32 expected) {
    u32 before;
    asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;" : "=r"(before) : "l"(count), "r"(expected - 1) : "memory");
    return before == expected - 1;
}

// `pointer + count * bytes`, as the one instruction that it can be.
FUNCTION GLOBAL const u8* advanced(GLOBAL const u8* pointer, u32 count, u32 bytes) {
    asm volatile("mad.wide.u32 %0, %1, %2, %0;" : "+l"(pointer) : "r"(count), "r"(bytes));
    return pointer;
}

// Writes 16 bytes that will not be read soon.
FUNCTION void write_streaming(GLOBAL Pair* pointer, Pair value) {
    asm volatile("st.global.cs.v2.u64 [%0], {%1, %2};" ::"l"(pointer), "l"(value.x), "l"(value.y) : "memory");
}
