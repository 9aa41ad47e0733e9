// Numbers columns by first occurrence. `table` holds the place of each id in the list, or MISSING.
// Item `at` claims its column with `kept + at`, where the first `kept` places stay as they are, and
// the least claim wins. The winners then take their places in order.
//
// `counts[0]` is the first fault. A step has `counts[slot]` items, and lists `counts[slot + 1]` ids.

#define KEPT (keeps ? counts[slot - 1] : 0)

FUNCTION void claim(GLOBAL W* table, W column, W bid) {
    if (PEEK(W, GLOBAL, *(volatile GLOBAL W*)(table + column)) > bid) ATOMIC_MIN(W, table + column, bid);
}

// An id that is out of range goes on as 0, so that the host need not wait to hear of it.
KERNEL(GROUP) claim_start(GLOBAL u64* counts, u64 len, u64 size, IN(W) start, OUT(W) columns, GLOBAL W* table) {
    if (GROUP_ID == 0 && LOCAL_ID == 0) counts[1] = len;
    FOR_EACH(at, len) {
        W id = start[at];
        if (id >= size) {
            report(counts, at);
            id = 0;
        }
        columns[at] = id;
        claim(table, id, at);
    }
}

KERNEL(GROUP) claim_items(IN(u64) counts, u64 slot, u32 keeps, IN(W) list, IN(W) item_rows, IN(W) positions,
                          IN(W) all_columns, IN(W) all_labels, IN(W) diagonal, OUT(W) columns, OUT(W) labels,
                          GLOBAL W* table) {
    FOR_EACH(at, counts[slot]) {
        W position = positions[at], column, label;
        if (position == MISSING(W)) {
            column = list[item_rows[at]];
            label = diagonal[column];
        } else {
            column = all_columns[position];
            label = all_labels[position];
        }
        columns[at] = column;
        labels[at] = label;
        claim(table, column, KEPT + at);
    }
}

FUNCTION u64 winners_among(u64 first, u64 last, u64 kept, IN(W) columns, GLOBAL const W* table) {
    u64 sum = 0;
    for (u64 at = first; at < last; at++) sum += PEEK(W, GLOBAL, table[columns[at]]) == kept + at;
    return sum;
}

KERNEL(GROUP) count_winners(IN(u64) counts, u64 slot, u32 keeps, IN(W) columns, IN(W) table, OUT(u64) sums) {
    TEAM_STATE(GROUP);
    SHARED u64 scratch[GROUP / TEAM];
    SHARE_OF(counts[slot], first, last);
    leave_sum(team, scratch, winners_among(first, last, KEPT, columns, table), sums);
}

// A place is at most its winner's claim, so no later item can mistake it for its own.
KERNEL(GROUP) place_winners(GLOBAL u64* counts, u64 slot, u32 keeps, IN(W) columns, GLOBAL W* table, IN(u64) sums,
                            IN(W) list, OUT(W) new_list) {
    TEAM_STATE(GROUP);
    SHARED u64 scratch[GROUP / TEAM];
    u64 kept = KEPT;
    SHARE_OF(counts[slot], first, last);
    u64 place = kept + sum_before(team, scratch, winners_among(first, last, kept, columns, table), sums);
    for (u64 at = first; at < last; at++) {
        W column = columns[at];
        if (PEEK(W, GLOBAL, table[column]) != kept + at) continue;
        if (SANITIZED) ATOMIC_MIN(W, table + column, place); else table[column] = place;
        new_list[place++] = column;
    }
    if (IS_LAST_ITEM) counts[slot + 1] = place;
    FOR_EACH(at, kept) new_list[at] = list[at];
}

KERNEL(GROUP) look_up(IN(u64) counts, u64 slot, IN(W) columns, IN(W) table, OUT(W) places) {
    FOR_EACH(at, counts[slot]) places[at] = table[columns[at]];
}

// For short rows: each item counts those of its row that go before it.
KERNEL(GROUP) look_up_sorted(IN(u64) counts, u64 slot, IN(W) offsets, IN(W) item_rows, IN(W) columns, IN(W) labels,
                             IN(W) table, OUT(W) places, OUT(W) sorted_labels) {
    FOR_EACH(at, counts[slot]) {
        W row = item_rows[at], start = offsets[row], end = offsets[row + 1], place = table[columns[at]], to = start;
        for (W other = start; other < end; other++) to += table[columns[other]] < place + (other < at);
        places[to] = place;
        sorted_labels[to] = labels[at];
    }
}

KERNEL(GROUP) forget(IN(u64) counts, u64 slot, IN(W) list, OUT(W) table) {
    FOR_EACH(at, counts[slot + 1]) table[list[at]] = MISSING(W);
}
