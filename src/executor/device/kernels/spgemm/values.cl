// The values of a product whose pattern is known. 2^lane_bits lanes take a row, or a piece of up to
// PIECE entries of one. They walk A's row in order and go across each row of B, which has no
// repeats, so the sums in local memory need no atomics.

#if HAS_WARPS
#define AT_ONCE 4
#else
#define AT_ONCE 1
#endif
#define NO_ENTRY (~0u)
#define KEY_BITS 22
#define ENTRY_BITS (32 - KEY_BITS)

// From a column to its entry in the piece. A dense slot has 16 columns' bits, under the number of
// the first entry among them. A hashed slot has the column's low bits, over its entry plus 1.
typedef struct {
    LOCAL u32* slots;
    GLOBAL const W* columns;
    W first, width;
    u32 slot_bits;
    bool is_dense;
} Lookup;

FUNCTION void enter(Lookup lookup, u32 entry) {
    W key = lookup.columns[entry] - lookup.first;
    if (lookup.is_dense) {
        bool leads = entry > 0 && (lookup.columns[entry - 1] - lookup.first) / 16 != key / 16;
        ATOMIC_OR(u32, lookup.slots + (u32)key / 16, (leads ? entry << 16 : 0) | 1 << (key % 16));
        return;
    }
    u32 slot = first_slot(key, lookup.slot_bits), held = (u32)key << ENTRY_BITS | (entry + 1);
    while (ATOMIC_CAS(u32, lookup.slots + slot, 0, held) != 0) slot = (slot + 1) & ((1 << lookup.slot_bits) - 1);
}

FUNCTION u32 find(Lookup lookup, W column) {
    W key = column - lookup.first;
    if (key > lookup.width) return NO_ENTRY;
    if (lookup.is_dense) {
        u32 held = lookup.slots[(u32)key / 16], bit = 1 << (key % 16);
        return !MASKED || held & bit ? (held >> 16) + count_ones(held & (bit - 1)) : NO_ENTRY;
    }
    for (u32 slot = first_slot(key, lookup.slot_bits);; slot = (slot + 1) & ((1 << lookup.slot_bits) - 1)) {
        u32 held = lookup.slots[slot], entry = held - ((u32)key << ENTRY_BITS) - 1;
        if (entry < PIECE && (lookup.width >> KEY_BITS == 0 || lookup.columns[entry] == column)) return entry;
        if (MASKED && held == 0) return NO_ENTRY;
    }
}

// A stretch of a row of B, and the value of A that multiplies it.
typedef struct __attribute__((aligned(16))) {
    W start, length;
    C factor;
} Stretch;

FUNCTION void add_term(LOCAL C* sums, u32 entry, C term) {
    if (entry != NO_ENTRY) sums[entry] = add(sums[entry], term);
}

// `parts`, if given, has the piece of each item. Each item has room for 2^room_bits entries.
KERNEL(SUMMING_TEAMS * TEAM) sum_rows(u64 first_item, u64 count, IN(W) items, IN(W) parts, u32 lane_bits, u32 room_bits,
                                      u32 slot_bits, u32 may_be_dense, FACTORS, IN(W) c_offsets, IN(W) c_columns, TERMS,
                                      OUT(Y) values DYNAMIC_SHARED_PARAMETER(memory)) {
    DYNAMIC_SHARED(memory);
    SHARED Stretch stretches[SUMMING_TEAMS * TEAM];
    TEAM_STATE(SUMMING_TEAMS * TEAM);
    u32 lanes = 1 << lane_bits, lane = LOCAL_ID & (lanes - 1), in_group = LOCAL_ID >> lane_bits;
    u32 group_items = SUMMING_TEAMS * TEAM >> lane_bits;
    u64 item = (u64)GROUP_ID * group_items + in_group;
    // Local memory is only known to be aligned for its own type.
    LOCAL C* all_sums = (LOCAL C*)(memory + (sizeof(C) > 8 ? (size_t)memory / 8 % 2 : 0));
    LOCAL C* sums = all_sums + (in_group << room_bits);
    LOCAL u32* slots = (LOCAL u32*)(all_sums + (group_items << room_bits)) + (in_group << slot_bits);

    W left_start = 0, merged = 0, c_start = 0;
    u32 entries = 0;
    if (item < count) {
        W row = items[first_item + item];
        left_start = a_offsets[row];
        merged = a_offsets[row + 1] - left_start;
        c_start = c_offsets[row] + (parts ? parts[first_item + item] * PIECE : 0);
        entries = MIN(c_offsets[row + 1] - c_start, PIECE);
    }
    Lookup lookup = {slots, c_columns + c_start, 0, 0, slot_bits, false};
    if (entries > 0) {
        lookup.first = lookup.columns[0];
        lookup.width = lookup.columns[entries - 1] - lookup.first;
    }
    lookup.is_dense = may_be_dense && lookup.width >> (slot_bits + 4) == 0;
    // The team's items have their slots side by side, and its lanes clear them together.
    LOCAL u32* side_by_side = slots - (LANE >> lane_bits << slot_bits);
    u32 used = lookup.is_dense && lanes == TEAM ? (u32)lookup.width / 16 + 1 : TEAM >> lane_bits << slot_bits;
    for (u32 slot = LANE; slot < used; slot += TEAM) side_by_side[slot] = 0;
    W most_merged = TEAM_MAX(W, team, merged);
    team_sync();
    for (u32 entry = lane; entry < entries; entry += lanes) {
        sums[entry] = ZERO;
        enter(lookup, entry);
    }

    // The stretches of a team's items are interleaved, so that they lie in different banks.
    LOCAL Stretch* staged = stretches + TEAM_IN_GROUP * TEAM + (LANE >> lane_bits);
    u32 stride = TEAM >> lane_bits;
    // Past this length, looking the entries up in a row of B beats reading all of it.
    W longest_read = MASKED ? MAX(16 * entries, lanes) : MISSING(W);
    for (W done = 0; done < most_merged; done += lanes) {
        Stretch own = {0, 0, ZERO};
        if (done + lane < merged) {
            W left = left_start + done + lane, inner = a_columns[left], start = b_offsets[inner], end = b_offsets[inner + 1];
            own.factor = A_VALUE(left);
            if (parts) clip(b_columns, &start, &end, lookup.first, lookup.first + lookup.width);
            own.start = start < end ? start : 0;
            own.length = end - start;
        }
        // A whole team moves its empty stretches to the end, and stops before them.
        u32 filled = team_ballot(team, own.length > 0), place = lane, steps = MIN(most_merged - done, lanes);
        if (lanes == TEAM) {
            place = own.length > 0 ? count_ones(filled & LANES_BELOW) : TEAM - 1 - count_ones(~filled & LANES_BELOW);
            steps = count_ones(filled);
        }
        staged[place * stride] = own;
        team_sync();
        for (u32 step = 0; step < steps; step += AT_ONCE) {
            W columns[AT_ONCE], lengths[AT_ONCE];
            C terms[AT_ONCE];
            UNROLL for (u32 at = 0; at < AT_ONCE; at++) {
                Stretch stretch = staged[(step + at) * stride];
                lengths[at] = stretch.length;
                // Lanes past the end read the first entry again, so that no load waits behind a branch.
                W right = stretch.start + (lane < stretch.length ? lane : 0);
                columns[at] = b_columns[right];
                terms[at] = mul(stretch.factor, B_VALUE(right));
            }
            UNROLL for (u32 at = 0; at < AT_ONCE; at++) {
                if (lane < lengths[at] && lengths[at] <= longest_read) add_term(sums, find(lookup, columns[at]), terms[at]);
                if (lengths[at] > lanes) {
                    Stretch stretch = staged[(step + at) * stride];
                    W end = stretch.start + stretch.length;
                    if (stretch.length > longest_read) {
                        NO_UNROLL for (u32 entry = lane; entry < entries; entry += lanes) {
                            W right = position_of(b_columns, stretch.start, end, lookup.columns[entry]);
                            if (right != MISSING(W)) add_term(sums, entry, mul(stretch.factor, B_VALUE(right)));
                        }
                        end = 0;
                    }
                    NO_UNROLL for (W right = stretch.start + lanes + lane; right < end; right += 2 * lanes) {
                        W second = right + lanes < end ? right + lanes : right;
                        W column = b_columns[right], second_column = b_columns[second];
                        C value = B_VALUE(right), second_value = B_VALUE(second);
                        add_term(sums, find(lookup, column), mul(stretch.factor, value));
                        if (second != right) add_term(sums, find(lookup, second_column), mul(stretch.factor, second_value));
                    }
                }
                team_sync();
            }
        }
        team_sync();
    }
    team_sync();
    for (u32 entry = lane; entry < entries; entry += lanes) values[c_start + entry] = FINISH(sums[entry]);
}

// Sums terms that are listed by entry, and within an entry in order. Entry `nnz` takes the masked ones.
KERNEL(GROUP) sum_listed(u64 count, u64 nnz, IN(W) entries, IN(W) lefts, IN(W) rights, TERMS, OUT(Y) values) {
    FOR_EACH(first, count) {
        W entry = entries[first], end = first + 1;
        if (entry >= nnz || (first > 0 && entries[first - 1] == entry)) continue;
        while (end < MIN(count, first + 8) && entries[end] == entry) end++;
        if (end == first + 8) end = LOWER_BOUND(W, entries, end, count, entry + 1);
        C sum = ZERO;
        for (W at = first; at < end; at++) sum = add(sum, mul(A_VALUE(lefts[at]), B_VALUE(rights[at])));
        values[entry] = FINISH(sum);
    }
}
