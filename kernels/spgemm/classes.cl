// Counts each row's terms, and sorts the rows into classes that one launch can take.

// Widens a span of columns to take in a row of B.
FUNCTION void take_in(W* least, W* greatest, IN(W) b_columns, W start, W end) {
    if (start < end) *least = MIN(*least, b_columns[start]), *greatest = MAX(*greatest, b_columns[end - 1]);
}

// `spans` gets the least and the greatest column of each row that has too many terms to be sorted.
KERNEL(GROUP) survey_short_rows(u64 rows, FACTORS, OUT(W) terms, OUT(W) longest, OUT(W) spans, OUT(u32) has_long_rows) {
    FOR_EACH(row, rows) {
        W start = a_offsets[row], end = a_offsets[row + 1], sum = 0, most = 0;
        const bool is_long = end - start > SHORT_ROW;
        if (is_long) {
            *has_long_rows = 1;
            end = start;
        }
        for (W left = start; left < end; left++) {
            W inner = a_columns[left], length = b_offsets[inner + 1] - b_offsets[inner];
            sum += length;
            most = MAX(most, length);
        }
        terms[row] = sum;
        longest[row] = most;
        if (sum <= MOST_SORTED && !is_long) continue;
        W least = MISSING(W), greatest = 0;
        for (W left = start; left < end; left++) take_in(&least, &greatest, b_columns, b_offsets[a_columns[left]], b_offsets[a_columns[left] + 1]);
        spans[2 * row] = least, spans[2 * row + 1] = greatest;
    }
}

// A team takes SHORT_ROW entries of A. A longer row among them has the first or the last of them.
KERNEL(TEAMS * TEAM) survey_long_rows(u64 rows, u64 nnz, FACTORS, GLOBAL W* terms, GLOBAL W* longest, GLOBAL W* spans,
                                      IN(u32) has_long_rows) {
    TEAM_STATE(TEAMS * TEAM);
    u64 count = *has_long_rows ? nnz : 0;
    for (u64 first = TEAM_ID * SHORT_ROW; first < count; first += (u64)GROUPS * TEAMS * SHORT_ROW) {
        W last = MIN(first + SHORT_ROW, nnz) - 1;
        W found = LOWER_BOUND(W, a_offsets, 0, rows, (LANE == 0 ? first : last) + 1) - 1;
        NO_UNROLL for (u32 side = 0; side < 2; side++) {
            W row = TEAM_READ(W, team, found, side);
            W start = a_offsets[row], end = a_offsets[row + 1], sum = 0, most = 0, least = MISSING(W), greatest = 0;
            if (end - start <= SHORT_ROW || (side == 1 && start <= first)) end = 0;
            for (W left = MAX(start, first) + LANE; left < MIN(end, last + 1); left += TEAM) {
                W inner = a_columns[left], length = b_offsets[inner + 1] - b_offsets[inner];
                sum += length;
                most = MAX(most, length);
                take_in(&least, &greatest, b_columns, b_offsets[inner], b_offsets[inner + 1]);
            }
            least = TEAM_MIN(W, team, least);
            greatest = TEAM_MAX(W, team, greatest);
            sum = TEAM_SCAN(W, team, sum);
            most = TEAM_MAX(W, team, most);
            if (LANE == TEAM - 1 && sum > 0) {
                ATOMIC_ADD(W, terms + row, sum);
                ATOMIC_MAX(W, longest + row, most);
                ATOMIC_MIN(W, spans + 2 * (u64)row, least);
                ATOMIC_MAX(W, spans + 2 * (u64)row + 1, greatest);
            }
        }
    }
}

// The classes are described in `classes.rs`.
#define NO_CLASS CLASSES

// Whether one team should find a row's pattern in a bitmap of its whole span.
FUNCTION bool is_narrow(IN(W) span, W merged, W terms) {
    return terms > MOST_SORTED && terms <= 2048 * TEAM && merged <= 128 * TEAM && span[1] / 32 - span[0] / 32 < MIN(2 * terms, SPAN_WORDS);
}

FUNCTION u32 pattern_class(W merged, W terms, u64 cols, bool may_hash) {
    u32 lane_bits = MAX(bits_for((terms - 1) / TERMS_A_LANE + 1), 2);
    if (may_hash && lane_bits <= 8) return FIRST_SHORT + lane_bits - 2;
    if (merged > 8 * GROUP && cols / 32 <= terms) return 0;
    return terms > 256 * GROUP ? 1 : 2;
}

FUNCTION u32 value_class(W merged, W terms, W entries, W pieces, bool may_list) {
    if (entries == 0) return NO_CLASS;
    if (pieces == 1) return FIRST_SHORT + MAX(bits_for(entries), 5) - 5;
    // Each piece looks at every merged row, which can cost far more than the terms do.
    if (may_list && merged > 1024 && pieces / 4 > terms / merged) return 0;
    return merged > 256 ? 1 : 2;
}

// Without `items`, adds up each class's items in `tallies`, and after them a total: the least
// number of entries, or the terms of class 0. With `items`, places them, counting in the next tallies.
// The last tally is of the rows of B that pieces clip.
// Rows are classed for their values if `c_offsets` is given, and else for their pattern.
KERNEL(GROUP) classify(u64 rows, u64 cols, u32 may_sort, u32 is_allowed, IN(W) a_offsets, IN(W) terms, IN(W) spans, IN(W) longest,
                       IN(W) mask_offsets, IN(W) c_offsets, GLOBAL u64* tallies, OUT(W) items, OUT(W) parts) {
    SHARED u32 counts[CLASSES], split_count;
    // The rows that have several pieces: each one's first item, and its place in the group.
    SHARED W split_starts[GROUP * ROWS_AN_ITEM];
    SHARED u16 split_rows[GROUP * ROWS_AN_ITEM];
    SHARED u64 starts[CLASSES], sums[GROUP / TEAM];
    TEAM_STATE(GROUP);
    if (LOCAL_ID < CLASSES) counts[LOCAL_ID] = 0;
    if (LOCAL_ID == 0) split_count = 0;
    group_sync();
    u32 kinds[ROWS_AN_ITEM], ranks[ROWS_AN_ITEM], weights[ROWS_AN_ITEM];
    u64 total = 0, first = (u64)GROUP_ID * GROUP * ROWS_AN_ITEM + LOCAL_ID;
    UNROLL for (u32 at = 0; at < ROWS_AN_ITEM; at++) {
        u64 row = first + at * GROUP;
        kinds[at] = NO_CLASS;
        weights[at] = 1;
        if (row >= rows || terms[row] == 0) continue;
        W merged = a_offsets[row + 1] - a_offsets[row], slots = MAX(merged, terms[row]);
        bool is_sorted = may_sort && slots <= MOST_SORTED;
        if (!c_offsets) {
            W excluded = mask_offsets ? mask_offsets[row + 1] - mask_offsets[row] : 0;
            kinds[at] = is_sorted ? FIRST_SORTED + bits_for((slots - 1) / (MOST_SORTED / TEAM) + 1)
                      : may_sort && is_narrow(spans + 2 * row, merged, terms[row]) ? NARROW
                      : pattern_class(merged, terms[row], cols, is_allowed);
            total += longest[row] - MIN(longest[row], excluded);
        } else if (!is_sorted) {
            W entries = c_offsets[row + 1] - c_offsets[row], pieces = (entries + PIECE - 1) / PIECE;
            kinds[at] = value_class(merged, terms[row], entries, pieces, is_allowed);
            if (kinds[at] == 0) total += terms[row]; else weights[at] = pieces;
            if (!items && weights[at] > 1) ATOMIC_ADD(u64, tallies + 2 * CLASSES + 1, (u64)merged * pieces);
        }
        if (kinds[at] != NO_CLASS) ranks[at] = ATOMIC_ADD(u32, counts + kinds[at], weights[at]);
    }
    u64 all;
    GROUP_SCAN(u64, team, sums, total, &all);
    if (LOCAL_ID == CLASSES && !items && all > 0) ATOMIC_ADD(u64, tallies + CLASSES, all);
    if (LOCAL_ID < CLASSES && counts[LOCAL_ID] > 0) {
        u64 start = ATOMIC_ADD(u64, tallies + LOCAL_ID + (items ? CLASSES + 1 : 0), counts[LOCAL_ID]);
        for (u32 earlier = 0; items && earlier < LOCAL_ID; earlier++) start += tallies[earlier];
        starts[LOCAL_ID] = start;
    }
    group_sync();
    UNROLL for (u32 at = 0; at < ROWS_AN_ITEM; at++) {
        if (!items || kinds[at] == NO_CLASS) continue;
        u64 start = starts[kinds[at]] + ranks[at];
        if (weights[at] == 1) {
            items[start] = first + at * GROUP;
        } else {
            u32 split = ATOMIC_ADD(u32, &split_count, 1);
            split_starts[split] = start;
            split_rows[split] = at * GROUP + LOCAL_ID;
        }
    }
    group_sync();
    for (u32 split = TEAM_IN_GROUP; split < split_count; split += GROUP / TEAM) {
        W row = first - LOCAL_ID + split_rows[split], entries = c_offsets[row + 1] - c_offsets[row];
        for (W part = LANE; part <= (entries - 1) / PIECE; part += TEAM) {
            items[split_starts[split] + part] = row;
            parts[split_starts[split] + part] = part;
        }
    }
}
