// Evaluates an expression. The generated text defines:
//   PARAMETERS  its arrays, and `words`, which has their layouts and its scalars
//   EVALUATE    the value of each node for EACH item AT, of which an item takes BATCH at once
//   and for `map`, ITEMS and EFFECTS; with reductions, the struct Totals, NO_TOTALS, MERGE, DELIVER and DELIVER_BLOCK

#define ROW_TILE (GROUP * 8)
#define BLOCKS (GROUP / TEAM)
#define EACH UNROLL for (u32 item = 0; item < BATCH; item++)
#define AT (first + item * STEP)
// Counting from an item's first element keeps the tests in 32 bits.
#define START_ITEMS const u64 origin = MIN(first, end - 1); const i32 last = first < end ? (i32)MIN(end - 1 - first, (u64)1 << 30) : -1
#define IS_LIVE (is_open && (i32)(item * STEP) <= last)
// With warps, items past the end load the last element again, so that no load waits behind a branch.
// That may race with its store, but they drop what they get.
#define CLAMPED (origin + (u32)MIN((i32)(item * STEP), MAX(last, 0)))
#define MAY_LOAD (HAS_WARPS || AT < end)
// Dividing 64 bits is slow.
#define DENSE_ROW (end >> 32 == 0 && cols >> 32 == 0 ? (u32)CLAMPED / (u32)cols : CLAMPED / cols)

// Each entry searches only the rows of its tiles, whose offsets stay in the cache.
#define FIND_ROWS(W, rows) { \
    W low = first_rows[MIN(tile_start, nnz - 1) / ROW_TILE], high = first_rows[(MIN(tile_end, nnz) - 1) / ROW_TILE + 1]; \
    EACH rows[item] = low; \
    for (W step = high > low ? (W)1 << (63 - leading_zeros_u64(high - low)) : 0; step > 0; step /= 2) \
        EACH if (step <= high - rows[item] && offsets[rows[item] + step] <= AT) rows[item] += step; \
}

// Whether a term is a better extreme than another, where `order` is < or >.
#define BEATS(order, a, b) (!((b) order##= (a)) & ((b) == (b)))
#define OFFER_LATER(order, best, best_at, term, at) if (BEATS(order, term, best) || (i64)best_at < 0) best = (term), best_at = (at)
// Within a batch, a position needs only a few bits.
#define OFFER_BATCH(order, T, best, best_at, terms) { \
    T own = terms[0]; \
    u32 own_item = 0; \
    EACH if (item > 0 && (IS_LIVE & BEATS(order, terms[item], own))) own = terms[item], own_item = item; \
    if (is_open && last >= 0) OFFER_LATER(order, best, best_at, own, first + own_item * STEP); \
}
#define OFFER(order, best, best_at, term, at) \
    if (BEATS(order, term, best) || ((at) < (best_at) && !BEATS(order, best, term))) best = (term), best_at = (at)

// Races a value to its element. Of two zeros, the negative one has more bits set.
#define IS_LESS(a, b) ((a).number < (b).number || ((a).number == (b).number && (a).bits > (b).bits))
#define SCATTER(T, BITS, lowers, pointer, value) { \
    union { T number; BITS bits; } ours, held; \
    ours.number = (value); \
    held.bits = PEEK(BITS, GLOBAL, *(volatile GLOBAL BITS*)(pointer)); \
    while (lowers ? IS_LESS(ours, held) : IS_LESS(held, ours)) { \
        BITS expected = held.bits; \
        held.bits = ATOMIC_CAS(BITS, (GLOBAL BITS*)(pointer), expected, ours.bits); \
        if (held.bits == expected) break; \
    } \
}

// What a part of an element adds to sum number `range` of a norm.
#define IS_SMALL(part, limit) (fabs(part) < 1 / (limit))
#define IS_LARGE(part, limit) (fabs(part) > (limit))
#define SCALED(part, limit, scale) ((part) * (IS_SMALL(part, limit) ? (scale) : IS_LARGE(part, limit) ? 1 / (scale) : 1))
#define SQUARE(part, range, limit, scale) \
    (IS_SMALL(part, limit) == (range == 0) && IS_LARGE(part, limit) == (range == 2) ? SCALED(part, limit, scale) * SCALED(part, limit, scale) : 0)
// In `f32` instructions bound a norm. Few batches have a part to scale, and a test for one is cheaper than scaling.
#define IS_PLAIN(part, limit) ((fabs(part) <= (limit)) & ((fabs(part) >= 1 / (limit)) | ((part) == 0)))
#define SQUARES(squares, range, is_plain, plain, scaled) { \
    bool are_plain = true; \
    EACH are_plain &= is_plain; \
    if (are_plain) { EACH squares[item] = range == 1 ? plain : 0; } else { EACH squares[item] = scaled; } \
}

#ifdef EFFECTS
#define STEP TEAM
enum { TO_PARTIALS, TO_LAST_GROUP, TO_TARGETS };

#ifdef MERGE
FUNCTION Totals merged(Totals a, Totals b) {
    MERGE
    return a;
}

// Merges each team's lanes, by halves or in neighbouring pairs, into the place of its first.
FUNCTION void merge_lanes(LOCAL Totals* all, Totals totals, const bool by_neighbours) {
#if HAS_WARPS
    UNROLL for (u32 span = TEAM / 2; span > 0; span /= 2) {
        union { Totals totals; u32 words[sizeof(Totals) / 4]; } other;
        other.totals = totals;
        UNROLL for (u32 word = 0; word < sizeof(Totals) / 4; word++)
            other.words[word] = u32_team_read(0, other.words[word], LANE + (by_neighbours ? TEAM / 2 / span : span));
        totals = merged(totals, other.totals);
    }
    if (LANE == 0) all[LOCAL_ID] = totals;
#else
    // Halving over lanes whose bits are reversed merges neighbours.
    const u32 lane = LANE;
    all[TEAM_IN_GROUP * TEAM + (by_neighbours ? (lane & 1) << 4 | (lane & 2) << 2 | (lane & 4) | (lane & 8) >> 2 | lane >> 4 : lane)] = totals;
    NO_UNROLL for (u32 span = TEAM / 2; span > 0; span /= 2) {
        team_sync();
        if (LANE < span) all[LOCAL_ID] = merged(all[LOCAL_ID], all[LOCAL_ID + span]);
    }
#endif
    group_sync();
}

#define FOUR(get, at) merged(merged(get(at), get(at + 1)), merged(get(at + 2), get(at + 3)))
#define EIGHT(get, at) merged(FOUR(get, at), FOUR(get, at + 4))
#define OF_TEAM(team) all[(team) * TEAM]

// Reads what another group may have written in this launch.
FUNCTION Totals partial(volatile GLOBAL const u64* partials, u64 at, u64 count) {
    union { Totals totals; u64 words[sizeof(Totals) / 8]; } held;
    Totals totals;
    NO_TOTALS
    held.totals = totals;
    if (at < count) UNROLL for (u32 word = 0; word < sizeof(Totals) / 8; word++) held.words[word] = partials[at * (sizeof(Totals) / 8) + word];
    return held.totals;
}

// Merges this group's share of `count` totals in neighbouring pairs, up to what `merge_lanes` leaves.
FUNCTION void merge_partials(LOCAL Totals* all, GLOBAL const Totals* partials, u64 count, u64 group) {
#define PARTIAL(at) partial((volatile GLOBAL const u64*)partials, (group * GROUP + LOCAL_ID) * 16 + at, count)
    Totals totals;
    NO_UNROLL for (u32 first = 0; first < 16; first += 8) {
        Totals eight = EIGHT(PARTIAL, first);
        if (first == 0) totals = eight; else totals = merged(totals, eight);
    }
    merge_lanes(all, totals, true);
}

KERNEL(GROUP) merge(u64 count, GLOBAL const Totals* partials, GLOBAL Totals* next, PARAMETERS) {
    SHARED Totals all[GROUP];
    merge_partials(all, partials, count, GROUP_ID);
    if (LOCAL_ID == 0) {
        Totals totals = EIGHT(OF_TEAM, 0);
        if (GROUPS > 1) next[GROUP_ID] = totals; else { DELIVER }
    }
}
#else
typedef u64 Totals;
#endif

// A team takes one block of the sums.
KERNEL(GROUP) map(u32 backwards, u32 destination, GLOBAL Totals* partials, GLOBAL u32* arrivals, PARAMETERS) {
    const u64 group = backwards ? GROUPS - 1 - GROUP_ID : GROUP_ID, block = group * BLOCKS + TEAM_IN_GROUP;
    const u64 end = nnz, tile_start = group * (GROUP * ITEMS), tile_end = tile_start + GROUP * ITEMS;
#ifdef MERGE
    SHARED Totals all[GROUP];
    Totals totals;
    NO_TOTALS
#endif
    if (end > 0) UNROLL_WITH_WARPS for (u32 done = 0; done < ITEMS; done += BATCH) {
        const u64 first = (block * ITEMS + done) * TEAM + LANE;
        START_ITEMS;
        EVALUATE
        EFFECTS
    }
#ifdef MERGE
    merge_lanes(all, totals, false);
    if (LANE == 0 && block * ITEMS * TEAM < end) {
        totals = all[LOCAL_ID];
        DELIVER_BLOCK
    }
    if (LOCAL_ID == 0) {
        totals = EIGHT(OF_TEAM, 0);
        if (destination != TO_TARGETS) partials[group] = totals; else { DELIVER }
    }
#if HAS_WARPS
    // The last group to arrive merges all the others, which saves a launch. Nobody waits.
    SHARED u32 is_last;
    if (destination != TO_LAST_GROUP) return;
    if (LOCAL_ID == 0) is_last = is_last_to_arrive(arrivals, GROUPS);
    group_sync();
    if (!is_last) return;
    merge_partials(all, partials, GROUPS, 0);
    if (LOCAL_ID == 0) {
        totals = EIGHT(OF_TEAM, 0);
        DELIVER
    }
#endif
#endif
}

#else
// For `reduce_segments`, the text also defines the type T and the node TERM, and for a segment's
// `total` and `position`: START, TAKE and DELIVER. With running sums, RUNNING(at) is where each goes.
#define STEP GROUP
#define CHUNK (GROUP * BATCH)
// Skips a slot now and then, so that long segments start in different banks.
#define SPREAD(at) ((at) + (at) / 32)

// A group evaluates the terms of its segments side by side, and then each item takes one segment's.
KERNEL(GROUP) reduce_segments(u64 count, IN(SEGMENT) segments, PARAMETERS) {
    SHARED T terms[SPREAD(CHUNK)];
    const u64 segment = (u64)GROUP_ID * GROUP + LOCAL_ID, end = segments[MIN(count, (u64)(GROUP_ID + 1) * GROUP)];
    u64 at = segments[MIN(count, segment)], own_end = segments[MIN(count, segment + 1)], position = MISSING(u64);
    T total;
    if (segment < count) { START }
    for (u64 tile_start = segments[(u64)GROUP_ID * GROUP]; tile_start < end; tile_start += CHUNK) {
        const u64 first = tile_start + LOCAL_ID, tile_end = tile_start + CHUNK;
        START_ITEMS;
        EVALUATE
        EACH terms[SPREAD(LOCAL_ID + item * GROUP)] = TERM[item];
        group_sync();
        const u32 stop = own_end > tile_start ? MIN(own_end - tile_start, CHUNK) : 0;
        _Pragma("unroll 8") for (u32 slot = MIN(at - tile_start, CHUNK); slot < stop; slot++, at++) {
            T term = terms[SPREAD(slot)];
            TAKE
#ifdef RUNNING
            terms[SPREAD(slot)] = total;
#endif
        }
        group_sync();
#ifdef RUNNING
        EACH if (AT < end) RUNNING(AT) = terms[SPREAD(LOCAL_ID + item * GROUP)];
#endif
    }
    if (segment < count) { DELIVER }
}
#endif
