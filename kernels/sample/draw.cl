// Counts and draws the items of each row, with one work-item for a row. `counts[slot - 1]` is the
// number of rows, and `counts[slot]` gets the number of items. The diagonal's position is MISSING.

FUNCTION u64 drawn_from(u64 len, u64 count, u32 is_distinct) {
    return is_distinct ? MIN(len, count) : len > 0 ? count : 0;
}

// `row_gaps` keeps the gaps of each row, if any item is omitted.
KERNEL(GROUP) count_items(IN(u64) counts, u64 slot, IN(W) list, IN(W) offsets, u64 count, u32 is_distinct, u32 own,
                          OMITTED_PARAMETERS, OUT(Gaps) row_gaps, OUT(u64) sums) {
    TEAM_STATE(GROUP);
    SHARED u64 scratch[GROUP / TEAM];
    SHARE_OF(counts[slot - 1], first, last);
    u64 sum = 0;
    for (u64 row = first; row < last; row++) {
        const W start = offsets[list[row]], end = offsets[list[row] + 1];
        const Gaps gaps = gaps_of(OMITTED, start, end);
        if (omitted_len > 0) row_gaps[row] = gaps;
        sum += own + drawn_from(end - start - gaps.len, count, is_distinct);
    }
    leave_sum(team, scratch, sum, sums);
}

// The positions that a row has drawn are in `few`, or if it draws more than FEW, in a hash table
// `many` of twice as many slots. Returns the slot that holds `position` or would.
FUNCTION u64 slot_of(GLOBAL const W* many, u64 count, W position) {
    u64 slot = u64_mul_high(scramble(position), 2 * count);
    while (many[slot] != position && many[slot] != MISSING(W)) slot = slot + 1 == 2 * count ? 0 : slot + 1;
    return slot;
}

FUNCTION bool is_taken(const W* few, GLOBAL const W* many, u64 count, u64 taken, W position) {
    if (count > FEW) return many[slot_of(many, count, position)] == position;
    bool found = false;
    for (u32 at = 0; at < (u32)taken; at++) found |= few[at] == position;
    return found;
}

FUNCTION void take(W* few, GLOBAL W* many, u64 count, u64 taken, W position) {
    if (count > FEW) many[slot_of(many, count, position)] = position;
    else few[taken] = position;
}

#if WEIGHTED
#define CLASS_START(entry) (has_groups ? groups[entry] : (entry))

FUNCTION bool passes(u64 weight_bits, u64 draw, u32 top) {
    Weight weight = weight_of(weight_bits);
    if (draw >> 1 >> (63 - weight.bits) >= weight.significand) return false;
    u64 stream = scramble(draw);
    for (i32 bits = (i32)(weight.rank - top) - SPAN; bits > 0; bits -= 64)
        if ((i32)leading_zeros_u64(next_draw(&stream)) < MIN(bits, 64)) return false;
    return true;
}

// Walks a row's items from `first`, whose class is `entry`, until the tickets run out. Returns the
// item that holds `*ticket`, or else takes all of their tickets from it.
FUNCTION W walk(u64* ticket, W first, W entry, W end, IN(W) classes, u32 has_groups, IN(W) groups) {
    W top = classes[entry];
    while (entry < end) {
        u32 shift = SPAN - MIN((u32)(classes[entry] - top), SPAN);
        entry = shift == 0 ? end : entry + 1;
        W next = CLASS_START(entry);
        u64 tickets = (u64)(next - first) << shift;
        if (*ticket < tickets) return first + (W)(*ticket >> shift);
        *ticket -= tickets;
        first = next;
    }
    return first;
}
#endif

// Unless `is_short`, `spread` writes the row of each item, and the positions of rows that draw nothing.
KERNEL(GROUP) draw_items(GLOBAL u64* counts, u64 slot, IN(W) list, IN(W) offsets, u64 count, u32 is_distinct, u32 own,
                         IN(u64) sums, u64 key, u32 is_short, IN(u64) weights, IN(W) class_offsets, IN(W) classes,
                         u32 has_groups, IN(W) groups, GLOBAL W* tables, OUT(W) new_offsets, OUT(W) positions,
                         OUT(W) item_rows, OMITTED_PARAMETERS, IN(Gaps) row_gaps) {
    TEAM_STATE(GROUP);
    SHARED u64 scratch[GROUP / TEAM];
    u64 rows = counts[slot - 1];
    SHARE_OF(rows, first_row, last_row);
    u64 at = 0;
    for (u64 row = first_row; row < last_row; row++) {
        const W len = offsets[list[row] + 1] - offsets[list[row]] - (omitted_len > 0 ? row_gaps[row].len : 0);
        at += own + drawn_from(len, count, is_distinct);
    }
    at = sum_before(team, scratch, at, sums);
    for (u64 row = first_row; row < last_row; row++) {
        W id = list[row], start = offsets[id], len = offsets[id + 1] - start, few[FEW];
        Gaps gaps = {0, 0};
        if (omitted_len > 0) gaps = row_gaps[row];
        len -= gaps.len;
        u64 wanted = drawn_from(len, count, is_distinct), stream = branch(key, id);
        new_offsets[row] = at;
        if (is_short) for (u32 item = 0; item < own + wanted; item++) item_rows[at + item] = row;
        if (own) positions[at++] = MISSING(W);
        GLOBAL W* many = tables + 2 * at;
        if (wanted == 0 || (is_distinct && wanted == len)) {
            if (is_short) for (u32 item = 0; item < wanted; item++) positions[at + item] = past_gaps(omitted, gaps, start + item);
        } else {
#if WEIGHTED
            W entry = class_offsets[id], end = class_offsets[id + 1];
            u64 taken = 0, tickets = 0;
            while (taken < count) {
                while (is_gap(omitted, gaps, start) || (is_distinct && is_taken(few, many, count, taken, start))) {
                    if (CLASS_START(entry + 1) == ++start) entry++;
                    tickets = 0;
                }
                if (tickets == 0) {
                    u64 left = MISSING(u64);
                    walk(&left, start, entry, end, classes, has_groups, groups);
                    tickets = ~left;
                }
                for (u32 proposals = MIN(count - taken, ROUND); proposals > 0; proposals--) {
                    u64 ticket = exactly_below(&stream, tickets);
                    W item = walk(&ticket, start, entry, end, classes, has_groups, groups);
                    u64 weight = weights[item], draw = next_draw(&stream);
                    if (is_distinct && is_taken(few, many, count, taken, item)) continue;
                    if (!passes(weight, draw, classes[entry]) || is_gap(omitted, gaps, item)) continue;
                    if (is_distinct) take(few, many, count, taken, item);
                    positions[at + taken++] = item;
                }
            }
#else
            for (u64 taken = 0; taken < count; taken++) {
                // Without replacement, this is Floyd's algorithm.
                W last = is_distinct ? len - count + taken : len - 1, item = start + exactly_below(&stream, (u64)last + 1);
                if (is_distinct) {
                    if (is_taken(few, many, count, taken, item)) item = start + last;
                    take(few, many, count, taken, item);
                }
                positions[at + taken] = past_gaps(omitted, gaps, item);
            }
#endif
        }
        at += wanted;
    }
    if (IS_LAST_ITEM) {
        new_offsets[rows] = at;
        counts[slot] = at;
    }
}
