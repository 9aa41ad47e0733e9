// A work-item for each walk. src/executor/op/walk.rs has the rules.

#define TICKETS_BEFORE(item) (WEIGHTED ? tickets[item] : (u64)(item))

FUNCTION W propose(u64* stream, IN(W) columns, IN(u64) tickets, W start, W end) {
    const u64 first = TICKETS_BEFORE(start), ticket = first + exactly_below(stream, TICKETS_BEFORE(end) - first);
    return columns[WEIGHTED ? LOWER_BOUND(u64, tickets, start + 1, end, ticket + 1) - 1 : ticket];
}

#if BIASED
// The row that a walk has come from. It has items.
typedef struct { W row, start, end; } Previous;

FUNCTION f64 fraction(u64* stream) {
    return (f64)(next_draw(stream) >> 11) / 9007199254740992.0;
}

FUNCTION u32 kind_of(IN(W) columns, Previous previous, W column) {
    if (column == previous.row) return 0;
    return columns[LOWER_BOUND(W, columns, previous.start, previous.end - 1, column)] == column ? 1 : 2;
}

FUNCTION W step_biased(u64* stream, IN(W) columns, IN(u64) tickets, W start, W end, Previous previous, f64 back,
                       f64 inward, f64 outward) {
    for (u64 left = (u64)(end - start) + SPARE_PROPOSALS; left > 0; left--) {
        const W column = propose(stream, columns, tickets, start, end);
        const f64 drawn = fraction(stream);
        // Only a draw between the two other biases needs to know which applies.
        const bool is_open = (drawn < inward) != (drawn < outward);
        const u32 kind = is_open ? kind_of(columns, previous, column) : column != previous.row;
        if (drawn < (kind == 0 ? back : kind == 1 ? inward : outward)) return column;
    }
    u64 backs = 0, inwards = 0, outwards = 0;
    for (W at = start; at < end; at++) {
        const u64 held = TICKETS_BEFORE(at + 1) - TICKETS_BEFORE(at);
        const u32 kind = kind_of(columns, previous, columns[at]);
        if (kind == 0) backs += held; else if (kind == 1) inwards += held; else outwards += held;
    }
    back *= (f64)backs, inward *= (f64)inwards, outward *= (f64)outwards;
    const f64 drawn = fraction(stream) * (back + inward + outward);
    const u32 kind = drawn >= back + inward && outward > 0 ? 2 : drawn >= back && inward > 0;
    u64 ticket = exactly_below(stream, kind == 0 ? backs : kind == 1 ? inwards : outwards);
    for (; start + 1 < end; start++) {
        if (kind_of(columns, previous, columns[start]) != kind) continue;
        const u64 held = TICKETS_BEFORE(start + 1) - TICKETS_BEFORE(start);
        if (ticket < held) break;
        ticket -= held;
    }
    return columns[start];
}
#endif

KERNEL(GROUP) walk(u64 len, u64 steps, u64 key, u64 restart, u64 back, u64 inward, u64 outward, IN(W) offsets,
                   IN(W) columns, IN(u64) tickets, IN(W) seeds, OUT(W) rows) {
    FOR_EACH(number, len) {
        u64 stream = branch(key, number), at = number * (steps + 1);
        const u64 last = at + steps;
        W row = seeds[number];
#if BIASED
        Previous previous = {MISSING(W), 0, 0};
#endif
        rows[at] = row;
        while (at < last) {
            const W start = offsets[row], end = offsets[row + 1];
            if (start == end) break;
            const bool restarts = restart > 0 && next_draw(&stream) < restart;
            W next;
            if (restarts) next = seeds[number];
#if BIASED
            else if (previous.row != MISSING(W))
                next = step_biased(&stream, columns, tickets, start, end, previous, f64_from_bits(back),
                                   f64_from_bits(inward), f64_from_bits(outward));
#endif
            else next = propose(&stream, columns, tickets, start, end);
#if BIASED
            previous.row = restarts ? MISSING(W) : row, previous.start = start, previous.end = end;
#endif
            rows[++at] = row = next;
        }
        while (at < last) rows[++at] = MISSING(W);
    }
}
