// Rows with few terms, by expanding, sorting and summing. A team has a slot for each of SLOTS terms,
// and each of its rows has 2^lane_bits lanes and KEYS slots for each. A term's key is its column over
// its slot, so sorting keeps an entry's terms in ascending inner index.

#define KEY_BITS 4
#define KEYS (1 << KEY_BITS)
#define SLOT_BITS (KEY_BITS + 5)
#define SLOTS (1 << SLOT_BITS)
// Skips an element after each lane's share, so that shares start in different banks.
#define SPREAD(at) ((at) + (at) / KEYS)
// A lane's share of the order: its sorted slots in pairs, then a bit for each that starts an entry.
#define ORDER_WORDS (KEYS / 2 + 1)

typedef struct ALIGNED(8) {
    // What turns the number of an entry in the team into its position in the product.
    W shift;
    // One past the row's last place in the order.
    u32 end;
} Row;

typedef struct {
    union {
        Walk walk;
        u32 order[TEAM * ORDER_WORDS];
        u16 slots[TEAM * ORDER_WORDS * 2];
    } shared;
    // The terms' keys, and later the entries: each a column over its first place in the order.
    KEY keys[SPREAD(SLOTS) + 2];
    Row rows[TEAM];
#ifdef C
    C terms[SLOTS];
#endif
} Scratch;

#define ROWS u64 first_item, u64 count, IN(W) items, u32 lane_bits
#define SORTING_TEAM ((u64)GROUP_ID * SUMMING_TEAMS + TEAM_IN_GROUP)
#define ITEM ((SORTING_TEAM * TEAM + LANE) >> lane_bits)
#define LAST_LANE ((1u << lane_bits) - 1)
#define START_TEAM() \
    SHARED Scratch scratches[SUMMING_TEAMS]; \
    TEAM_STATE(SUMMING_TEAMS * TEAM); \
    SKIP_REST_IF(SORTING_TEAM * TEAM >> lane_bits >= count); \
    LOCAL Scratch* scratch = scratches + TEAM_IN_GROUP; \
    W row = ITEM < count ? items[first_item + ITEM] : MISSING(W)

// Fills the slots of the team's rows, and counts the terms of this lane's row.
FUNCTION u32 expand(Team team, LOCAL Scratch* scratch, W row, u32 lane_bits, bool has_keys, FACTORS
#ifdef C
                    , TERMS
#endif
) {
    u32 lanes = 1 << lane_bits, leader = LANE & ~LAST_LANE, filled = 0, more;
    W left = 0, left_end = 0, start = 0, end = 0;
    if (row != MISSING(W)) {
        left = a_offsets[row] + (LANE - leader);
        left_end = a_offsets[row + 1];
    }
    // Each round loads the bounds for the next round, and the inner index for the one after it.
    W inner = left < left_end ? a_columns[left] : 0, next_inner = left + lanes < left_end ? a_columns[left + lanes] : 0;
    if (left < left_end) {
        start = b_offsets[inner];
        end = b_offsets[inner + 1];
    }
    do {
        Stretch own;
#ifdef C
        own.factor = left < left_end ? A_VALUE(left) : ZERO;
#endif
        u32 length = end - start;
        own.shift = start;
        left += lanes;
        start = end = 0;
        if (left < left_end) {
            start = b_offsets[next_inner];
            end = b_offsets[next_inner + 1];
        }
        if (left + lanes < left_end) next_inner = a_columns[left + lanes];

        u32 through = TEAM_SCAN(u32, team, length), before = through - length;
        u32 row_before = TEAM_READ(u32, team, before, leader);
        u32 row_through = TEAM_READ(u32, team, through, leader + lanes - 1);
        u32 total = TEAM_READ(u32, team, through, TEAM - 1), begun = 0;
        own.shift -= before;
        own.note = leader * KEYS + filled - row_before;
        filled += row_through - row_before;
        stage(team, &scratch->shared.walk, own, length);
        open_window(&scratch->shared.walk, 0, before, length);
        NO_UNROLL for (u32 step = 0; step * TEAM < total; step += AT_ONCE) {
            u32 slots[AT_ONCE];
            W columns[AT_ONCE];
#ifdef C
            C factors[AT_ONCE], values[AT_ONCE];
#endif
            UNROLL_WITH_WARPS for (u32 at = 0; at < AT_ONCE; at++) {
                Stretch stretch = scratch->shared.walk.stretches[take_step(scratch->shared.walk.heads[step + at], &begun)];
                // Lanes past the end take the last term again, so that no load waits behind a branch.
                u32 place = MIN((step + at) * TEAM + LANE, total - 1);
                slots[at] = place + (u32)stretch.note;
                if (has_keys) columns[at] = b_columns[(W)(place + stretch.shift)];
#ifdef C
                factors[at] = stretch.factor;
                values[at] = B_VALUE(place + stretch.shift);
#endif
            }
            UNROLL_WITH_WARPS for (u32 at = 0; at < AT_ONCE; at++) {
                if (has_keys) scratch->keys[SPREAD(slots[at])] = (KEY)columns[at] << SLOT_BITS | slots[at];
#ifdef C
                scratch->terms[slots[at]] = mul(factors[at], values[at]);
#endif
            }
        }
        more = team_ballot(team, left < left_end);
    } while (more);
    team_sync();
    return filled;
}

FUNCTION void order_pair(KEY* keys, u32 low, u32 high) {
    KEY least = min(keys[low], keys[high]);
    keys[high] = max(keys[low], keys[high]);
    keys[low] = least;
}

// Meets the keys of the lane `LANE ^ distance`, in their order or reversed, and keeps the lesser or
// the greater of each pair.
FUNCTION void exchange(Team team, LOCAL Scratch* scratch, KEY* keys, u32 distance, bool reverses, bool keeps_less) {
    KEY others[KEYS];
#if HAS_WARPS
    UNROLL_WITH_WARPS for (u32 at = 0; at < KEYS; at++) others[at] = TEAM_READ(KEY, team, keys[reverses ? KEYS - 1 - at : at], LANE ^ distance);
#else
    team_sync();
    for (u32 at = 0; at < KEYS; at++) scratch->keys[LANE * KEYS + at] = keys[reverses ? KEYS - 1 - at : at];
    team_sync();
    for (u32 at = 0; at < KEYS; at++) others[at] = scratch->keys[(LANE ^ distance) * KEYS + at];
#endif
    UNROLL_WITH_WARPS for (u32 at = 0; at < KEYS; at++) keys[at] = keeps_less ? min(keys[at], others[at]) : max(keys[at], others[at]);
}

// Sorts each row's keys into its lanes' registers. Returns a bit for each key that starts an entry.
FUNCTION u32 sort_keys(Team team, LOCAL Scratch* scratch, u32 lane_bits, u32 terms, KEY* keys) {
    u32 lane = LANE & LAST_LANE, held = MIN(terms - MIN(terms, lane * KEYS), KEYS);
    UNROLL_WITH_WARPS for (u32 at = 0; at < KEYS; at++) {
        keys[at] = MISSING(KEY);
        if (at < held) keys[at] = scratch->keys[LANE * (KEYS + 1) + at];
    }
    // Batcher's odd-even merges within a lane, then bitonic ones between lanes.
    UNROLL_WITH_WARPS for (u32 level = 0; level < KEY_BITS; level++) {
        UNROLL_WITH_WARPS for (u32 finer = 0; finer < KEY_BITS; finer++) {
            u32 gap = 1 << level >> finer;
            UNROLL_WITH_WARPS for (u32 at = 0; at < KEYS; at++)
                if (gap > 0 && ((at & gap) == 0) == (finer == 0) && at >> (level + 1) == (at + gap) >> (level + 1))
                    order_pair(keys, at, at + gap);
        }
    }
    NO_UNROLL for (u32 width = 1; width <= LAST_LANE; width *= 2) {
        exchange(team, scratch, keys, 2 * width - 1, true, !(lane & width));
        NO_UNROLL for (u32 gap = width / 2; gap > 0; gap /= 2) exchange(team, scratch, keys, gap, false, !(lane & gap));
        UNROLL_WITH_WARPS for (u32 finer = 1; finer <= KEY_BITS; finer++) {
            UNROLL_WITH_WARPS for (u32 at = 0; at < KEYS; at++)
                if (!(at & KEYS >> finer)) order_pair(keys, at, at + (KEYS >> finer));
        }
    }
    KEY last = TEAM_READ(KEY, team, keys[KEYS - 1], LANE - 1);
    u32 heads = lane == 0 || (last ^ keys[0]) >= SLOTS;
    UNROLL_WITH_WARPS for (u32 at = 1; at < KEYS; at++)
        if ((keys[at - 1] ^ keys[at]) >= SLOTS) heads |= 1 << at;
    return heads & ((1 << held) - 1);
}

// Lists the team's entries in place of its keys, and counts them.
FUNCTION u32 list_entries(Team team, LOCAL Scratch* scratch, W c_start, u32 lane_bits, u32 terms, KEY* keys, u32 heads) {
    u32 through = TEAM_SCAN(u32, team, count_ones(heads)), entry = through - count_ones(heads);
    u32 entries = TEAM_READ(u32, team, through, TEAM - 1);
    team_sync();
    Row row = {c_start - entry, LANE * KEYS + terms};
    if ((LANE & LAST_LANE) == 0) scratch->rows[LANE >> lane_bits] = row;
    UNROLL_WITH_WARPS for (u32 at = 0; at < KEYS; at++) {
        if (heads >> at & 1) scratch->keys[SPREAD(entry)] = (keys[at] & ~(KEY)(SLOTS - 1)) | (LANE * KEYS + at);
        entry += heads >> at & 1;
    }
    team_sync();
    return entries;
}

FUNCTION u32 order_word(KEY* keys, u32 heads, u32 word) {
    return word == KEYS / 2 ? heads : ((u32)keys[2 * word] & 0xffff) | (u32)keys[2 * word + 1] << 16;
}

#define ORDER_AT(word) orders[((first_team + SORTING_TEAM) * ORDER_WORDS + (word)) * TEAM + LANE]

#ifndef C
// Writes the rows' lengths, or the order of their terms.
KERNEL(SUMMING_TEAMS * TEAM) count_by_sorting(ROWS, FACTORS, OUT(W) lengths, u64 first_team, OUT(u32) orders) {
    START_TEAM();
    KEY keys[KEYS];
    u32 heads = sort_keys(team, scratch, lane_bits, expand(team, scratch, row, lane_bits, true, PASS_FACTORS), keys);
    u32 through = TEAM_SCAN(u32, team, count_ones(heads));
    u32 before = TEAM_READ(u32, team, through - count_ones(heads), LANE & ~LAST_LANE);
    if (lengths && row != MISSING(W) && (LANE & LAST_LANE) == LAST_LANE) lengths[row] = through - before;
    if (orders) {
        UNROLL_WITH_WARPS for (u32 word = 0; word < ORDER_WORDS; word++) ORDER_AT(word) = order_word(keys, heads, word);
    }
}

KERNEL(SUMMING_TEAMS * TEAM) list_by_sorting(ROWS, FACTORS, IN(W) c_offsets, OUT(W) c_columns) {
    START_TEAM();
    KEY keys[KEYS];
    W c_start = row == MISSING(W) ? 0 : c_offsets[row];
    u32 terms = expand(team, scratch, row, lane_bits, true, PASS_FACTORS), heads = sort_keys(team, scratch, lane_bits, terms, keys);
    u32 entries = list_entries(team, scratch, c_start, lane_bits, terms, keys, heads);
    for (u32 entry = LANE; entry < entries; entry += TEAM) {
        KEY key = scratch->keys[SPREAD(entry)];
        c_columns[(W)(entry + scratch->rows[(u32)key % SLOTS / KEYS >> lane_bits].shift)] = key >> SLOT_BITS;
    }
}
#else
FUNCTION C term_at(LOCAL Scratch* scratch, u32 place) {
    return scratch->terms[scratch->shared.slots[place + place / KEYS * 2] % SLOTS];
}

// A lane for each entry adds up its terms.
FUNCTION void sum_entries(LOCAL Scratch* scratch, u32 entries, u32 lane_bits, u32 has_alpha, C alpha, OUT(W) c_columns, OUT(Y) values) {
    for (u32 entry = LANE; entry < entries; entry += TEAM) {
        KEY key = scratch->keys[SPREAD(entry)];
        u32 place = (u32)key % SLOTS, next = (u32)scratch->keys[SPREAD(entry + 1)] % SLOTS;
        Row row = scratch->rows[place / KEYS >> lane_bits];
        u32 end = entry + 1 < entries ? MIN(next, row.end) : row.end;
        C sum = add(ZERO, term_at(scratch, place));
        NO_UNROLL while (++place < end) sum = add(sum, term_at(scratch, place));
        if (c_columns) c_columns[(W)(entry + row.shift)] = key >> SLOT_BITS;
        values[(W)(entry + row.shift)] = FINISH(sum);
    }
}

// Also writes the columns, if they are asked for.
KERNEL(SUMMING_TEAMS * TEAM) sum_by_sorting(ROWS, FACTORS, IN(W) c_offsets, TERMS, OUT(Y) values, OUT(W) c_columns) {
    START_TEAM();
    KEY keys[KEYS];
    W c_start = row == MISSING(W) ? 0 : c_offsets[row];
    u32 terms = expand(team, scratch, row, lane_bits, true, PASS_FACTORS, PASS_TERMS);
    u32 heads = sort_keys(team, scratch, lane_bits, terms, keys);
    UNROLL_WITH_WARPS for (u32 word = 0; word < KEYS / 2; word++) scratch->shared.order[LANE * ORDER_WORDS + word] = order_word(keys, heads, word);
    u32 entries = list_entries(team, scratch, c_start, lane_bits, terms, keys, heads);
    sum_entries(scratch, entries, lane_bits, has_alpha, alpha, c_columns, values);
}

// With the orders that `count_by_sorting` wrote, no column is read.
KERNEL(SUMMING_TEAMS * TEAM) sum_in_order(ROWS, FACTORS, IN(W) c_offsets, TERMS, OUT(Y) values, u64 first_team, IN(u32) orders) {
    START_TEAM();
    KEY no_keys[KEYS] = {0};
    W c_start = row == MISSING(W) ? 0 : c_offsets[row];
    u32 order[ORDER_WORDS];
    UNROLL_WITH_WARPS for (u32 word = 0; word < ORDER_WORDS; word++) order[word] = STREAM(u32, &ORDER_AT(word));
    u32 terms = expand(team, scratch, row, lane_bits, false, PASS_FACTORS, PASS_TERMS);
    UNROLL_WITH_WARPS for (u32 word = 0; word < KEYS / 2; word++) scratch->shared.order[LANE * ORDER_WORDS + word] = order[word];
    u32 entries = list_entries(team, scratch, c_start, lane_bits, terms, no_keys, order[KEYS / 2]);
    sum_entries(scratch, entries, lane_bits, has_alpha, alpha, 0, values);
}
#endif
