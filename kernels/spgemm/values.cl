// The values of a product whose pattern is known. A team takes a row, or a piece of up to PIECE
// entries of one, and walks its terms. A row of B has no repeats, and the rows of a step take turns,
// so the sums in local memory need no atomics.

#define NO_ENTRY (~0u)
#define ENTRY_BITS 11
#define KEY_BITS (32 - ENTRY_BITS)

// From a column to its entry in the piece. A dense slot has 16 columns' bits, under the number of
// the first entry among them. A hashed slot has the column's low bits, over its entry plus 1.
typedef struct {
    LOCAL u32* slots;
    GLOBAL const W* columns;
    W first, width;
    u32 slot_bits;
    bool is_dense;
} Lookup;

FUNCTION void enter(Lookup lookup, u32 entry, W column, W previous) {
    W key = column - lookup.first;
    if (lookup.is_dense) {
        bool leads = (previous - lookup.first) / 16 != key / 16;
        ATOMIC_OR(u32, lookup.slots + (u32)key / 16, (leads ? entry << 16 : 0) | 1 << (key % 16));
        return;
    }
    u32 slot = first_slot(key, lookup.slot_bits), held = (u32)key << ENTRY_BITS | (entry + 1);
    for (u32 probes = 1; ATOMIC_CAS(u32, lookup.slots + slot, 0, held) != 0; probes++)
        slot = (slot + probes) & ((1 << lookup.slot_bits) - 1);
}

// Without a mask, every term that is looked up has an entry.
FUNCTION u32 find_dense(Lookup lookup, W column) {
    W key = column - lookup.first;
    if (MASKED && key > lookup.width) return NO_ENTRY;
    u32 held = lookup.slots[(u32)key / 16], bit = 1 << (key % 16);
    return !MASKED || held & bit ? (held >> 16) + count_ones(held & (bit - 1)) : NO_ENTRY;
}

FUNCTION u32 find_hashed(Lookup lookup, W column, bool is_wide) {
    W key = column - lookup.first;
    if (MASKED && key > lookup.width) return NO_ENTRY;
    u32 slot = first_slot(key, lookup.slot_bits);
    NO_UNROLL for (u32 probes = 1;; probes++) {
        u32 held = lookup.slots[slot], entry = held - ((u32)key << ENTRY_BITS) - 1;
        if (entry < PIECE && (!is_wide || lookup.columns[entry] == column)) return entry;
        if (MASKED && held == 0) return NO_ENTRY;
        slot = (slot + probes) & ((1 << lookup.slot_bits) - 1);
    }
}

// `parts`, if given, has the piece of each item. Each item has space for 2^capacity_bits entries.
// `hits`, if given, tells which entries of a mask a term falls on.
KERNEL(SUMMING_TEAMS * TEAM) sum_rows(u64 first_item, u64 count, IN(W) items, IN(W) parts, u32 capacity_bits, u32 slot_bits,
                                      u32 may_be_dense, IN(W) directory, u64 scale, FACTORS, IN(W) c_offsets,
                                      IN(W) c_columns, TERMS, OUT(Y) values, OUT(flag) hits DYNAMIC_SHARED_PARAMETER(memory)) {
    DYNAMIC_SHARED(memory);
    SHARED Walk walks[SUMMING_TEAMS];
#if MASKED
    SHARED flag all_marks[SUMMING_TEAMS * PIECE];
    // Where the stretches start that are searched instead of read.
    SHARED W all_starts[SUMMING_TEAMS * TEAM];
#endif
    TEAM_STATE(SUMMING_TEAMS * TEAM);
    u64 item = (u64)GROUP_ID * SUMMING_TEAMS + TEAM_IN_GROUP;
    SKIP_REST_IF(item >= count);
    LOCAL Walk* walk = walks + TEAM_IN_GROUP;
    // Local memory is only known to be aligned for its own type.
    LOCAL C* all_sums = (LOCAL C*)(memory + (sizeof(C) > 8 ? (size_t)memory / 8 % 2 : 0));
    LOCAL C* sums = all_sums + (TEAM_IN_GROUP << capacity_bits);
    LOCAL u32* slots = (LOCAL u32*)(all_sums + (SUMMING_TEAMS << capacity_bits)) + (TEAM_IN_GROUP << slot_bits);
#if MASKED
    LOCAL flag* marks = all_marks + TEAM_IN_GROUP * PIECE;
    LOCAL W* starts = all_starts + TEAM_IN_GROUP * TEAM;
#endif

    W row = items[first_item + item], left_start = a_offsets[row], left_end = a_offsets[row + 1];
    W c_start = c_offsets[row] + (parts ? parts[first_item + item] * PIECE : 0);
    u32 entries = MIN(c_offsets[row + 1] - c_start, PIECE);
    Lookup lookup = {slots, c_columns + c_start, c_columns[c_start], 0, slot_bits, false};
    lookup.width = lookup.columns[entries - 1] - lookup.first;
    lookup.is_dense = may_be_dense && lookup.width >> (slot_bits + 4) == 0;
    u32 used = lookup.is_dense ? (u32)lookup.width / 16 + 1 : 1 << slot_bits;
    for (u32 slot = LANE; slot < used; slot += TEAM) slots[slot] = 0;
    team_sync();
    NO_UNROLL for (u32 entry = LANE; entry < entries; entry += AT_ONCE * TEAM) {
        W columns[AT_ONCE], previous[AT_ONCE];
        UNROLL for (u32 at = 0; at < AT_ONCE; at++) {
            u32 own = MIN(entry + at * TEAM, entries - 1);
            columns[at] = lookup.columns[own];
            previous[at] = lookup.columns[MAX(own, 1) - 1];
        }
        UNROLL for (u32 at = 0; at < AT_ONCE; at++) {
            if (entry + at * TEAM >= entries) break;
            sums[entry + at * TEAM] = ZERO;
#if MASKED
            marks[entry + at * TEAM] = 0;
#endif
            enter(lookup, entry + at * TEAM, columns[at], previous[at]);
        }
    }

    for (W done = left_start; done < left_end; done += TEAM) {
        Stretch own = {0, 0, ZERO};
        W start = 0, end = 0;
        if (done + LANE < left_end) {
            W inner = a_columns[done + LANE];
            start = b_offsets[inner];
            end = b_offsets[inner + 1];
            own.factor = A_VALUE(done + LANE);
            W last = lookup.first + lookup.width;
            if (directory) clip_by_directory(directory, scale, b_columns, &start, &end, lookup.first, last);
            else if (parts) clip(b_columns, &start, &end, lookup.first, last);
        }
        W length = end - start;
        // Past this length, looking the entries up in a row of B beats reading all of it.
        if (MASKED && length > 16 * entries) {
            own.note = end;
            length = entries;
        }
        W through = TEAM_SCAN(W, team, length), total = TEAM_READ(W, team, through, TEAM - 1);
        own.shift = start - (through - length);
        u32 number = stage(team, walk, own, length), begun = 0;
#if MASKED
        if (length > 0) starts[number] = start;
#endif
        for (W window = 0; window < total; window += WINDOW) {
            open_window(walk, window, through - length, length);
            u32 last = MIN(total - window, WINDOW) - 1;
            NO_UNROLL for (u32 step = 0; step * TEAM <= last; step += AT_ONCE) {
                // The stretch of this lane's term, and the first and one past the last of each step.
                u32 owners[AT_ONCE], firsts[AT_ONCE], ends[AT_ONCE], found[AT_ONCE];
                W columns[AT_ONCE];
                C terms[AT_ONCE];
                UNROLL for (u32 at = 0; at < AT_ONCE; at++) {
                    u32 heads = walk->heads[step + at], place = (step + at) * TEAM + LANE;
                    firsts[at] = begun - 1 + heads % 2;
                    u32 owner = take_step(heads, &begun);
                    ends[at] = begun;
                    owners[at] = place <= last ? owner : NO_ENTRY;
                    Stretch stretch = walk->stretches[owner];
                    // Lanes past the end take the last term again, so that no load waits behind a branch.
                    W right = window + MIN(place, last) + stretch.shift;
#if MASKED
                    if (stretch.note) {
                        right = position_of(b_columns, starts[owner], stretch.note, lookup.columns[right - starts[owner]]);
                        if (right == MISSING(W)) {
                            right = starts[owner];
                            owners[at] = NO_ENTRY;
                        }
                    }
#endif
                    columns[at] = b_columns[right];
                    terms[at] = mul(stretch.factor, B_VALUE(right));
                }
                if (lookup.is_dense) {
                    UNROLL for (u32 at = 0; at < AT_ONCE; at++) found[at] = find_dense(lookup, columns[at]);
                } else if (lookup.width >> KEY_BITS == 0) {
                    UNROLL for (u32 at = 0; at < AT_ONCE; at++) found[at] = find_hashed(lookup, columns[at], false);
                } else {
                    UNROLL for (u32 at = 0; at < AT_ONCE; at++) found[at] = find_hashed(lookup, columns[at], true);
                }
                UNROLL for (u32 at = 0; at < AT_ONCE; at++) {
                    u32 turn = firsts[at], owner = MASKED && found[at] == NO_ENTRY ? NO_ENTRY : owners[at];
                    NO_UNROLL do {
                        team_sync();
                        if (owner == turn) sums[found[at]] = add(sums[found[at]], terms[at]);
                    } while (++turn < ends[at]);
#if MASKED
                    if (owner != NO_ENTRY) marks[found[at]] = 1;
#endif
                }
            }
        }
    }
    team_sync();
    for (u32 entry = LANE; entry < entries; entry += TEAM) {
        values[c_start + entry] = FINISH(sums[entry]);
#if MASKED
        if (hits) hits[c_start + entry] = marks[entry];
#endif
    }
}
