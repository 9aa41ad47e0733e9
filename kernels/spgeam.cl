// Merges two patterns as one sequence: a row's entries of A and B by column, then a mark for its
// end. Groups take equal tiles of the sequence, and items equal parts of a tile, whatever the rows'
// lengths are. A cut never falls between two entries with one position.

#define TILE (GROUP * ITEMS)
#define PATTERNS IN(W) a_offsets, IN(W) a_columns, IN(W) b_offsets, IN(W) b_columns
// A merged entry is its places in the tile's columns, A's in the low half. These stand for the rest.
#define ABSENT 0xffffu
#define NOTHING 0xffffffffu
#define ROW_END 0xfffffffeu

// Moves `left` and `right`, which start a row, `steps` along its merge.
#define ADVANCE(T, a, left, left_end, b, right, right_end, steps) { \
    T low = steps - MIN(steps, right_end - right), high = MIN(steps, left_end - left); \
    while (low < high) { \
        T middle = low + (high - low) / 2; \
        if (a[left + middle] <= b[right + steps - 1 - middle]) low = middle + 1; else high = middle; \
    } \
    left += low; \
    right += steps - low; \
    if (low > 0 && right < right_end && a[left - 1] == b[right]) right++; \
}

typedef struct {
    // A's columns, then B's.
    W columns[TILE + 2];
    // Where each row starts in `columns`, A's part in the low half.
    u32 bounds[TILE + 2];
    u32 sums[GROUP / TEAM];
} Tile;

// Loads the group's tile, and writes this item's steps. `cuts` has a row and two positions for each tile.
FUNCTION u32 merge_tile(LOCAL Tile* tile, IN(W) cuts, PATTERNS, u32 is_union, u32* steps, u32* first_row) {
    GLOBAL const W* cut = cuts + 3 * (u64)GROUP_ID;
    W row = cut[0], a_start = cut[1], b_start = cut[2];
    u32 rows = cut[3] - row, from_a = cut[4] - a_start, length = from_a + (cut[5] - b_start);
    W loaded[ITEMS + 1];
    UNROLL for (u32 item = 0; item <= ITEMS; item++) {
        u32 at = item * GROUP + LOCAL_ID;
        if (at < length) loaded[item] = *(at < from_a ? a_columns + a_start + at : b_columns + b_start + (at - from_a));
    }
    for (u32 at = LOCAL_ID; at < rows; at += GROUP)
        tile->bounds[at + 1] = (u32)(a_offsets[row + at + 1] - a_start) | (from_a + (u32)(b_offsets[row + at + 1] - b_start)) << 16;
    UNROLL for (u32 item = 0; item <= ITEMS; item++)
        if (item * GROUP + LOCAL_ID < length) tile->columns[item * GROUP + LOCAL_ID] = loaded[item];
    if (LOCAL_ID == 0) {
        tile->bounds[0] = from_a << 16;
        tile->bounds[rows + 1] = from_a | length << 16;
    }
    group_sync();

    // Places are counted from `from_a`, where B's columns start.
    u32 place = from_a + MIN(LOCAL_ID * ITEMS, length + rows), stop = MIN(place + ITEMS, from_a + length + rows);
    u32 at = 0;
    for (u32 high = rows; at < high;) {
        u32 middle = (at + high + 1) / 2, bound = tile->bounds[middle];
        if ((bound & ABSENT) + (bound >> 16) + middle <= place) at = middle; else high = middle - 1;
    }
    u32 left = tile->bounds[at] & ABSENT, right = tile->bounds[at] >> 16, ends = tile->bounds[at + 1];
    u32 within = place - (left + right + at), found = 0;
    ADVANCE(u32, tile->columns, left, (ends & ABSENT), tile->columns, right, (ends >> 16), within)
    *first_row = at;
    UNROLL for (u32 item = 0; item < ITEMS; item++) {
        steps[item] = NOTHING;
        if (left + right + at >= stop) continue;
        W in_a = left < (ends & ABSENT) ? tile->columns[left] : MISSING(W);
        W in_b = right < ends >> 16 ? tile->columns[right] : MISSING(W);
        if ((in_a & in_b) == MISSING(W)) {
            steps[item] = ROW_END;
            ends = tile->bounds[++at + 1];
            continue;
        }
        if (is_union || in_a == in_b) {
            steps[item] = (in_a <= in_b ? left : ABSENT) | (in_b <= in_a ? right : ABSENT) << 16;
            found++;
        }
        left += in_a <= in_b;
        right += in_b <= in_a;
    }
    return found;
}

#ifdef C
#define SIDES TERMS, u32 reads_b, u32 has_beta, C beta

// The value of the entry with these positions, either of which may be MISSING.
FUNCTION Y combine(SIDES, u32 is_union, W left, W right) {
    bool has_a = left != MISSING(W), has_b = reads_b && right != MISSING(W);
    C a = ZERO, b = ZERO;
    if (has_a) a = A_VALUE(left);
    if (has_b) b = B_VALUE(right);
    if (has_a && has_alpha) a = mul(alpha, a);
    if (has_b && has_beta) b = mul(beta, b);
    return rounded(has_a && has_b ? (is_union ? add(a, b) : mul(a, b)) : has_a ? a : b);
}
#define COMBINE(is_union, left, right) \
    combine(a_values, conjugate_a, b_values, conjugate_b, has_alpha, alpha, reads_b, has_beta, beta, is_union, left, right)

KERNEL(GROUP) sum_sources(u64 count, IN(W) in_a, IN(W) in_b, SIDES, OUT(Y) values) {
    FOR_EACH(entry, count) values[entry] = COMBINE(true, in_a[entry], in_b[entry]);
}

#define OUTPUTS SIDES, OUT(Y) values
#else
KERNEL(GROUP) cut_tiles(u64 tiles, u64 rows, PATTERNS, OUT(W) cuts) {
    FOR_EACH(tile, tiles + 1) {
        u64 place = tile * TILE, row = 0;
        for (u64 high = rows; row < high;) {
            u64 middle = (row + high + 1) / 2;
            if (middle + a_offsets[middle] + b_offsets[middle] <= place) row = middle; else high = middle - 1;
        }
        u64 left = a_offsets[row], right = b_offsets[row], within = place - (row + left + right);
        if (row < rows) ADVANCE(u64, a_columns, left, a_offsets[row + 1], b_columns, right, b_offsets[row + 1], within)
        cuts[3 * tile] = row;
        cuts[3 * tile + 1] = left;
        cuts[3 * tile + 2] = right;
    }
}

KERNEL(GROUP) count_tiles(IN(W) cuts, PATTERNS, u32 is_union, OUT(u32) counts) {
    SHARED Tile tile;
    TEAM_STATE(GROUP);
    u32 steps[ITEMS], row, total;
    u32 found = merge_tile(&tile, cuts, a_offsets, a_columns, b_offsets, b_columns, is_union, steps, &row);
    GROUP_SCAN(u32, team, tile.sums, found, &total);
    if (LOCAL_ID == 0) counts[GROUP_ID] = total;
}

// Both are null, or neither.
#define OUTPUTS OUT(W) in_a, OUT(W) in_b
#endif

KERNEL(GROUP) write_tiles(IN(W) cuts, IN(W) starts, PATTERNS, u32 is_union, OUT(W) offsets, OUT(W) columns, OUTPUTS) {
    SHARED Tile tile;
    TEAM_STATE(GROUP);
    u32 steps[ITEMS], row, total;
    u32 found = merge_tile(&tile, cuts, a_offsets, a_columns, b_offsets, b_columns, is_union, steps, &row);
    u32 place = GROUP_SCAN(u32, team, tile.sums, found, &total);
    GLOBAL const W* cut = cuts + 3 * (u64)GROUP_ID;
    W start = starts[GROUP_ID], a_start = cut[1], b_shift = cut[2] - (cut[4] - a_start);
    // The bounds are done with, and take the entries so that neighbouring lanes write neighbouring ones.
    LOCAL u32* merged = tile.bounds;
    UNROLL for (u32 item = 0; item < ITEMS; item++) {
        if (steps[item] == ROW_END) offsets[cut[0] + ++row] = start + place;
        if (steps[item] < ROW_END) merged[place++] = steps[item];
    }
    if (GROUP_ID == 0 && LOCAL_ID == 0) offsets[0] = 0;
    group_sync();
    UNROLL for (u32 item = 0; item < ITEMS; item++) {
        u32 at = item * GROUP + LOCAL_ID;
        if (at >= total) continue;
        u32 from_a = merged[at] & ABSENT, from_b = merged[at] >> 16;
        W left = from_a == ABSENT ? MISSING(W) : a_start + from_a, right = from_b == ABSENT ? MISSING(W) : b_shift + from_b;
        columns[start + at] = tile.columns[MIN(from_a, from_b)];
#ifdef C
        values[start + at] = COMBINE(is_union, left, right);
#else
        if (in_a) {
            in_a[start + at] = left;
            in_b[start + at] = right;
        }
#endif
    }
}
