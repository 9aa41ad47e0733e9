// What the kernels of a sparse product share.

#define FACTORS IN(W) a_offsets, IN(W) a_columns, IN(W) b_offsets, IN(W) b_columns
#define PASS_FACTORS a_offsets, a_columns, b_offsets, b_columns
// The positions that a complemented mask leaves out; null without one.
#define EXCLUDED IN(W) mask_offsets, IN(W) mask_columns

// The least `bits` with `count <= 2^bits`.
FUNCTION u32 bits_for(u64 count) {
    return count <= 1 ? 0 : 64 - leading_zeros_u64(count - 1);
}

// Where a column's probes start in a table of 2^bits slots.
FUNCTION u32 first_slot(W column, u32 bits) {
    return ((u32)column ^ (u32)((u64)column >> 32)) * 0x9e3779b1u >> (32 - bits);
}

// The position of `column` among [low, high) of `columns`, or else MISSING.
FUNCTION W position_of(IN(W) columns, W low, W high, W column) {
    W at = LOWER_BOUND(W, columns, low, high, column);
    return at < high && columns[at] == column ? at : MISSING(W);
}

FUNCTION bool is_excluded(EXCLUDED, W row, W column) {
    return mask_offsets && position_of(mask_columns, mask_offsets[row], mask_offsets[row + 1], column) != MISSING(W);
}

// Narrows the entries [*start, *end) of a row to those whose columns are in [first, last].
FUNCTION void clip(IN(W) columns, W* start, W* end, W first, W last) {
    if (*start == *end) return;
    W least = columns[*start], greatest = columns[*end - 1];
    if (least < first) *start = greatest < first ? *end : LOWER_BOUND(W, columns, *start + 1, *end - 1, first);
    if (greatest <= last) return;
    // Most rows end soon after they start, so look near before looking far.
    W reach = 1, low = *start;
    while (reach < *end - *start && columns[*start + reach - 1] <= last) {
        low = *start + reach;
        reach = reach < (*end - *start) / 8 ? 8 * reach : *end - *start;
    }
    *end = LOWER_BOUND(W, columns, low, *start + reach - 1, last + 1);
}
