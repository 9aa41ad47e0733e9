// For steps whose rows can take many items: a work-item for each item.

// Writes the positions of the rows that take all they have.
KERNEL(GROUP) spread(u64 len, IN(W) list, IN(W) offsets, u64 count, u32 own, IN(W) new_offsets, IN(W) item_rows,
                     OUT(W) positions, OMITTED_PARAMETERS) {
    FOR_EACH(at, len) {
        W row = item_rows[at], id = list[row], item = at - new_offsets[row];
        W start = offsets[id], end = offsets[id + 1];
        const Gaps gaps = gaps_of(OMITTED, start, end);
        if (end - start - gaps.len <= count && item >= own) positions[at] = past_gaps(omitted, gaps, start + item - own);
    }
}

KERNEL(GROUP) draw_for_columns(u64 len, IN(W) columns, u64 key, OUT(u64) draws) {
    FOR_EACH(at, len) draws[at] = branch(key, columns[at]);
}

// An item passes if its column's draw, scaled to the row's length if `scales`, is at most `greatest`.
KERNEL(GROUP) mark_passing(u64 len, IN(W) new_offsets, u32 own, IN(W) item_rows, IN(W) positions, IN(W) columns, u64 key,
                           u32 scales, u64 greatest, OUT(flag) passes) {
    FOR_EACH(at, len) {
        W position = positions[at], row = item_rows[at];
        u64 draw = position == MISSING(W) ? 0 : branch(key, columns[position]);
        passes[at] = (scales ? u64_mul_high(draw, (u64)(new_offsets[row + 1] - new_offsets[row] - own)) : draw) <= greatest;
    }
}

// `before` is the scan of the marks.
KERNEL(GROUP) keep_passing(GLOBAL u64* counts, u64 slot, u64 len, IN(W) before, IN(W) item_rows, IN(W) positions,
                           OUT(W) kept_rows, OUT(W) kept_positions) {
    if (GROUP_ID == 0 && LOCAL_ID == 0) counts[slot] = before[len];
    FOR_EACH(at, len) {
        if (before[at + 1] == before[at]) continue;
        kept_rows[before[at]] = item_rows[at];
        kept_positions[before[at]] = positions[at];
    }
}
