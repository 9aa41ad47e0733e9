// A pass of steps over vectors. A team takes one block of the sums, and so a group takes eight.
//
// The steps come as codes. If SPECIALIZED they are also macros, so that all choices fold away and
// the vectors stay in registers; otherwise one program serves every pass.

#define ITEMS 8
#define VECTORS 6
#define STEPS 6
#define SUMS 3
#define BLOCKS (GROUP / TEAM)
#define PADDED (TEAM + 1)

// `Plan` in fused.rs describes the fields.
typedef struct {
    u64 shape, steps[STEPS], multipliers[2 * STEPS][2], gates[2][2], results[SUMS], limit, scale;
} Plan;

#if SPECIALIZED
#define SHAPE_CODE SHAPE
#define STEP_CODE(at) (at == 0 ? STEP0 : at == 1 ? STEP1 : at == 2 ? STEP2 : at == 3 ? STEP3 : at == 4 ? STEP4 : STEP5)
#define FLAT UNROLL
#else
#define SHAPE_CODE ((u32)plan.shape)
#define STEP_CODE(at) ((u32)plan.steps[at])
#define FLAT NO_UNROLL
#endif
#define LOADS(vector) (SHAPE_CODE >> (vector) & 1)
#define STORES(vector) (SHAPE_CODE >> (8 + (vector)) & 1)
#define SUM_COUNT (SHAPE_CODE >> 16 & 3)
#define HAS_NORM (SHAPE_CODE >> 18 & 1)
#define GATE_COUNT (SHAPE_CODE >> 19 & 3)

enum { END, COMBINE, DOT, NORM };
enum { DROPPED, PLAIN, CONSTANT, STORED };
enum { TO_BLOCKS, TO_PARTIALS, TO_LAST_GROUP, TO_SCALARS };
#define KIND(step) ((step) & 3)
#define TARGET(step) ((step) >> 2 & 7)
#define TERM(step, side) ((step) >> (8 + 8 * (side)) & 255)
#define MULTIPLIER(term) ((term) >> 6)
#define NO_WEIGHT 7
#define REAL_OF(bits) JOIN(R, _from_bits)(bits)

FUNCTION T multiplier(u32 kind, u64 first, u64 second, GLOBAL const T* scalars) {
    if (kind != STORED) return MAKE(T, REAL_OF(first), REAL_OF(second));
    T value = scalars[first >> 1];
    if (second != MISSING(u64)) {
        T divisor = scalars[second];
        value = quotient(value, divisor);
        if (RE(T, divisor) == 0 && IM(T, divisor) == 0) value = NOUGHT;
    }
    if (first & 1) value = negated(value);
    return value;
}

FUNCTION T element(const T* held, u32 term) {
    T value = held[term & 7];
    if ((term >> 3 & 7) != NO_WEIGHT) value = TIMES(T, held[term >> 3 & 7], value);
    return value;
}

FUNCTION R square(R part, u32 range, R limit, R scale) {
    u32 own = fabs(part) > limit ? 2 : fabs(part) < 1 / limit ? 0 : 1;
    R scaled = range == 0 ? part * scale : range == 2 ? part * (1 / scale) : part;
    return own == range ? scaled * scaled : 0;
}

// Sums each team's lanes by halves. The sum of team `t` for sum `s` ends up in row `s * BLOCKS + t`.
FUNCTION void fold_lanes(LOCAL T* rows, const T* sums, u32 count, u32 lane) {
    UNROLL for (u32 sum = 0; sum < SUMS; sum++)
        if (sum < count) rows[(sum * BLOCKS + TEAM_IN_GROUP) * PADDED + lane] = sums[sum];
    group_sync();
    if (LOCAL_ID < count * BLOCKS) {
        LOCAL T* row = rows + LOCAL_ID * PADDED;
        T held[TEAM / 2];
        FLAT for (u32 at = 0; at < TEAM / 2; at++) held[at] = PLUS(T, row[at], row[at + TEAM / 2]);
        FLAT for (u32 level = 0; level < 4; level++)
            FLAT for (u32 at = 0; at < 8; at++)
                if (at < 8 >> level) held[at] = PLUS(T, held[at], held[at + (8 >> level)]);
        row[0] = held[0];
    }
    group_sync();
}

#define PAIR(rows, at) PLUS(T, (rows)[(at) * PADDED], (rows)[((at) + 1) * PADDED])
FUNCTION T group_total(LOCAL const T* rows, u32 sum) {
    rows += sum * BLOCKS * PADDED;
    return PLUS(T, PLUS(T, PAIR(rows, 0), PAIR(rows, 2)), PLUS(T, PAIR(rows, 4), PAIR(rows, 6)));
}

// For one item: passes on what `fold_lanes` left.
FUNCTION void deliver(Plan plan, LOCAL const T* rows, bool is_final, GLOBAL T* scalars, GLOBAL T* partials, u64 group) {
    T totals[SUMS];
    FLAT for (u32 sum = 0; sum < SUMS; sum++) {
        if (sum >= SUM_COUNT) continue;
        totals[sum] = group_total(rows, sum);
        if (!is_final) partials[group * SUM_COUNT + sum] = totals[sum];
        else if (!HAS_NORM) scalars[plan.results[sum]] = totals[sum];
    }
    if (is_final && HAS_NORM) {
        R small = RE(T, totals[0]), middle = RE(T, totals[1]), large = RE(T, totals[2]), scale = REAL_OF(plan.scale);
        R norm = large > 0     ? sqrt(large + middle / scale / scale) * scale
                 : middle == 0 ? sqrt(small) / scale
                               : sqrt(middle + small / scale / scale);
        scalars[plan.results[0]] = MAKE(T, norm, 0);
    }
}

// Adds this group's share of `count` partial sums in neighbouring pairs, up to what `fold_lanes` leaves.
FUNCTION void fold_partials(Plan plan, LOCAL T* rows, volatile GLOBAL const R* partials, u64 count, u64 group) {
    T sums[SUMS];
    u64 first = (group * GROUP + LOCAL_ID) * FOLD_ITEMS;
    FLAT for (u32 sum = 0; sum < SUMS; sum++) {
        if (sum >= SUM_COUNT) continue;
        T held[FOLD_ITEMS];
        FLAT for (u32 item = 0; item < FOLD_ITEMS; item++) {
            u64 at = (first + item) * SUM_COUNT + sum;
            held[item] = NOUGHT;
            if (first + item < count) held[item] = MAKE(T, partials[at << IS_COMPLEX(T)], partials[2 * at + 1]);
        }
        FLAT for (u32 level = 1; level < 5; level++)
            FLAT for (u32 at = 0; at < FOLD_ITEMS / 2; at++)
                if (at < FOLD_ITEMS >> level) held[at] = PLUS(T, held[2 * at], held[2 * at + 1]);
        sums[sum] = held[0];
    }
    // Halving over lanes whose bits are reversed adds neighbours.
    u32 lane = LANE;
    fold_lanes(rows, sums, SUM_COUNT, (lane & 1) << 4 | (lane & 2) << 2 | (lane & 4) | (lane & 8) >> 2 | lane >> 4);
}

KERNEL(GROUP) fold(Plan plan, u64 count, IN(T) partials, GLOBAL T* scalars, GLOBAL T* next) {
    SHARED T rows[SUMS * BLOCKS * PADDED];
    fold_partials(plan, rows, (volatile GLOBAL const R*)partials, count, GROUP_ID);
    if (LOCAL_ID == 0) deliver(plan, rows, GROUPS == 1, scalars, next, GROUP_ID);
}

#define START(name) (name + name##_start)

KERNEL(GROUP) fused(Plan plan, u64 len, u32 backwards, u32 destination, GLOBAL T* scalars, GLOBAL T* partials,
                    GLOBAL u32* arrivals, DENSE_OUT(T, v0), DENSE_OUT(T, v1), DENSE_OUT(T, v2), DENSE_OUT(T, v3),
                    DENSE_OUT(T, v4), DENSE_OUT(T, v5)) {
    SHARED T rows[SUMS * BLOCKS * PADDED];
    GLOBAL T* vectors[VECTORS] = {START(v0), START(v1), START(v2), START(v3), START(v4), START(v5)};
    const u64 strides[VECTORS] = {v0_down, v1_down, v2_down, v3_down, v4_down, v5_down};
    const u64 group = backwards ? GROUPS - 1 - GROUP_ID : GROUP_ID;
    const u64 first = (group * BLOCKS + TEAM_IN_GROUP) * (ITEMS * TEAM) + LANE;

    T sums[SUMS] = {NOUGHT, NOUGHT, NOUGHT}, factors[2 * STEPS];
    bool is_open = true;
    if (len > 0) FLAT for (u32 done = 0; done < ITEMS; done += BATCH) {
        T held[BATCH][VECTORS];
        // If SPECIALIZED, lanes past the end load the last element again, so that no load waits behind a
        // branch. That may race with its store, but they drop what they get.
        FLAT for (u32 item = 0; item < BATCH; item++) {
            u64 at = MIN(first + (done + item) * TEAM, len - 1);
            FLAT for (u32 vector = 0; vector < VECTORS; vector++)
                if (LOADS(vector) && (SPECIALIZED || first + (done + item) * TEAM < len))
                    held[item][vector] = vectors[vector][at * strides[vector]];
                else if (!SPECIALIZED) held[item][vector] = NOUGHT;
        }
        // The scalars arrive while those loads are under way.
        if (done == 0) {
            FLAT for (u32 gate = 0; gate < GATE_COUNT; gate++) {
                T value = scalars[plan.gates[gate][0]];
                is_open &= fabs(RE(T, value)) > REAL_OF(plan.gates[gate][1]) && IS_FINITE(RE(T, value));
            }
            FLAT for (u32 at = 0; at < 2 * STEPS; at++) {
                u32 kind = MULTIPLIER(TERM(STEP_CODE(at / 2), at % 2));
                if (kind >= CONSTANT) factors[at] = multiplier(kind, plan.multipliers[at][0], plan.multipliers[at][1], scalars);
            }
        }
        FLAT for (u32 item = 0; item < BATCH; item++) {
            u64 at = first + (done + item) * TEAM;
            bool counts = is_open && at < len;
            FLAT for (u32 number = 0; number < STEPS; number++) {
                u32 step = STEP_CODE(number), left = TERM(step, 0), right = TERM(step, 1);
                if (KIND(step) == COMBINE) {
                    T x = NOUGHT, y = NOUGHT;
                    if (MULTIPLIER(left) != DROPPED) x = element(held[item], left);
                    if (MULTIPLIER(left) >= CONSTANT) x = TIMES(T, factors[2 * number], x);
                    if (MULTIPLIER(right) != DROPPED) y = element(held[item], right);
                    if (MULTIPLIER(right) >= CONSTANT) y = TIMES(T, factors[2 * number + 1], y);
                    if (MULTIPLIER(left) == DROPPED) x = y;
                    else if (MULTIPLIER(right) != DROPPED) x = PLUS(T, x, y);
                    held[item][TARGET(step)] = x;
                } else if (KIND(step) == DOT) {
                    T x = element(held[item], left), y = element(held[item], right);
                    x = CONJUGATE_IF(T, true, x);
                    if (counts) sums[TARGET(step)] = PLUS(T, sums[TARGET(step)], TIMES(T, x, y));
                } else if (KIND(step) == NORM) {
                    T x = element(held[item], left);
                    R limit = REAL_OF(plan.limit), scale = REAL_OF(plan.scale);
                    FLAT for (u32 range = 0; range < SUMS; range++) {
                        R both = square(RE(T, x), range, limit, scale);
                        if (IS_COMPLEX(T)) both += square(IM(T, x), range, limit, scale);
                        if (counts) sums[range] = PLUS(T, sums[range], MAKE(T, both, 0));
                    }
                }
            }
            FLAT for (u32 vector = 0; vector < VECTORS; vector++)
                if (STORES(vector) && counts) vectors[vector][at * strides[vector]] = held[item][vector];
        }
    }

#if SPECIALIZED
    if (SUM_COUNT == 0) return;
#endif
    fold_lanes(rows, sums, SUM_COUNT, LANE);
    if (destination == TO_BLOCKS) {
        u64 block = group * BLOCKS + LOCAL_ID % BLOCKS;
        if (LOCAL_ID < SUM_COUNT * BLOCKS && block * (ITEMS * TEAM) < len)
            partials[block * SUM_COUNT + LOCAL_ID / BLOCKS] = rows[LOCAL_ID * PADDED];
    } else if (LOCAL_ID == 0) {
        deliver(plan, rows, destination == TO_SCALARS, scalars, partials, group);
    }
#if HAS_WARPS
    // The last group to arrive adds up all the others, which saves a launch. Nobody waits.
    SHARED u32 is_last;
    if (destination != TO_LAST_GROUP) return;
    if (LOCAL_ID == 0) is_last = is_last_to_arrive(arrivals, GROUPS);
    group_sync();
    if (!is_last) return;
    fold_partials(plan, rows, (volatile GLOBAL const R*)partials, GROUPS, 0);
    if (LOCAL_ID == 0) deliver(plan, rows, true, scalars, partials, 0);
#endif
}
