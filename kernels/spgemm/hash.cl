// The pattern of rows with few terms. A row has 2^lane_bits lanes, and SLOTS slots of a hash table
// for each. Its columns are then sorted by cutting their span into buckets and ranking within each.

#define MOST_ROWS (GROUP / 4)
#define BUCKETS 4

// Inserts this lane's share of the row's terms, and counts the columns that were new and are wanted.
// `span`, if it is kept, takes in the row's least and greatest column.
FUNCTION u32 insert_terms(FACTORS, EXCLUDED, W row, W terms, u32 lane_bits, u32 slot_bits, LOCAL W* table,
                          bool keeps_span, LOCAL W* span) {
    W start = a_offsets[row], end = a_offsets[row + 1], least = MISSING(W), greatest = 0;
    // Lanes go across a row of B in bands of about its length.
    u32 band_bits = MIN(bits_for(((u32)terms - 1) / (u32)MIN(end - start, terms) + 1), MIN(lane_bits, 5));
    u32 lane = LOCAL_ID & ((1 << lane_bits) - 1), across = lane & ((1 << band_bits) - 1);
    u32 bands = 1 << (lane_bits - band_bits), found = 0;
    W left = start + (lane >> band_bits), next_start = 0, next_end = 0;
    if (left < end) {
        next_start = b_offsets[a_columns[left]];
        next_end = b_offsets[a_columns[left] + 1];
    }
    while (left < end) {
        W right = next_start + across, right_end = next_end;
        left += bands;
        if (left < end) {
            next_start = b_offsets[a_columns[left]];
            next_end = b_offsets[a_columns[left] + 1];
        }
        if (keeps_span && across == 0 && right < right_end) {
            least = MIN(least, b_columns[right]);
            greatest = MAX(greatest, b_columns[right_end - 1]);
        }
        NO_UNROLL for (; right < right_end; right += 1 << band_bits) {
            W column = b_columns[right], held;
            u32 slot = first_slot(column, slot_bits);
            for (u32 probes = 1; (held = ATOMIC_CAS(W, table + slot, MISSING(W), column)) != column && held != MISSING(W); probes++)
                slot = (slot + probes) & ((1 << slot_bits) - 1);
            if (!keeps_span && held != column && !is_excluded(mask_offsets, mask_columns, row, column)) found++;
        }
    }
    if (keeps_span && least != MISSING(W)) {
        ATOMIC_MIN(W, span, least);
        ATOMIC_MAX(W, span + 1, greatest);
    }
    return found;
}

#define SLOTS (1 << SLOT_BITS)
#define ROW_IN_GROUP (LOCAL_ID >> lane_bits)
#define ITEM (((u64)GROUP_ID * GROUP + LOCAL_ID) >> lane_bits)

KERNEL(GROUP) count_by_hash(u64 first_item, u64 count, IN(W) items, u32 lane_bits, FACTORS, EXCLUDED, IN(W) terms,
                            OUT(W) lengths) {
    SHARED W tables[GROUP * SLOTS];
    SHARED u32 totals[MOST_ROWS];
    TEAM_STATE(GROUP);
    UNROLL for (u32 slot = 0; slot < SLOTS; slot++) tables[slot * GROUP + LOCAL_ID] = MISSING(W);
    if (LOCAL_ID < MOST_ROWS) totals[LOCAL_ID] = 0;
    W row = ITEM < count ? items[first_item + ITEM] : 0;
    group_sync();
    LOCAL W* table = tables + (ROW_IN_GROUP << (lane_bits + SLOT_BITS));
    u32 found = 0;
    if (ITEM < count)
        found = insert_terms(PASS_FACTORS, mask_offsets, mask_columns, row, terms[row], lane_bits, lane_bits + SLOT_BITS, table, false, table);
    u32 through = TEAM_SCAN(u32, team, found);
    u32 last = (1 << MIN(lane_bits, 5)) - 1, before = TEAM_READ(u32, team, through - found, LANE & ~last);
    if ((LANE & last) == last) ATOMIC_ADD(u32, totals + ROW_IN_GROUP, through - before);
    group_sync();
    if (ITEM < count && LOCAL_ID == ROW_IN_GROUP << lane_bits) lengths[row] = totals[ROW_IN_GROUP];
}

#define FOR_USED(at) UNROLL for (u32 at = 0; at < SLOTS; at++) if (at >= used) break; else

KERNEL(GROUP) list_by_hash(u64 first_item, u64 count, IN(W) items, u32 lane_bits, FACTORS, EXCLUDED, IN(W) terms,
                           IN(W) c_offsets, OUT(W) c_columns) {
    SHARED W tables[GROUP * SLOTS], spans[2 * MOST_ROWS];
    // Where each bucket starts among the group's columns, and the last ends.
    SHARED u32 bounds[GROUP * BUCKETS + 1], sums[GROUP / TEAM];
    TEAM_STATE(GROUP);
    UNROLL for (u32 slot = 0; slot < SLOTS; slot++) tables[slot * GROUP + LOCAL_ID] = MISSING(W);
    UNROLL for (u32 bucket = 0; bucket < BUCKETS; bucket++) bounds[1 + bucket * GROUP + LOCAL_ID] = 0;
    if (LOCAL_ID < 2 * MOST_ROWS) spans[LOCAL_ID] = LOCAL_ID % 2 ? 0 : MISSING(W);
    if (LOCAL_ID == 0) bounds[0] = 0;
    W row = ITEM < count ? items[first_item + ITEM] : 0, c_start = c_offsets[row];
    group_sync();
    LOCAL W* table = tables + (ROW_IN_GROUP << (lane_bits + SLOT_BITS));
    LOCAL W* span = spans + 2 * ROW_IN_GROUP;
    // The row's length is known by now, and may need few of its slots. A mask hides some of them.
    u32 used_bits = mask_offsets ? SLOT_BITS : MIN(MAX(bits_for(c_offsets[row + 1] - c_start) + 1, lane_bits) - lane_bits, SLOT_BITS);
    u32 used = 1 << used_bits;
    if (ITEM < count)
        insert_terms(PASS_FACTORS, mask_offsets, mask_columns, row, terms[row], lane_bits, lane_bits + used_bits, table, true, span);
    group_sync();

    u32 lane = LOCAL_ID & ((1 << lane_bits) - 1), bucket_bits = lane_bits + 2;
    W least = span[0], columns[SLOTS];
    u32 shift = MAX(bits_for((u64)(span[1] - least) + 1), bucket_bits) - bucket_bits;
    LOCAL u32* row_bounds = bounds + (ROW_IN_GROUP << bucket_bits);
    // Rows start at different slots, so that they read different banks.
    FOR_USED(at) columns[at] = table[(((at + ROW_IN_GROUP) & (used - 1)) << lane_bits) + lane];
    if (mask_offsets) {
        FOR_USED(at)
            if (columns[at] != MISSING(W) && is_excluded(mask_offsets, mask_columns, row, columns[at])) columns[at] = MISSING(W);
    }
    FOR_USED(at)
        if (columns[at] != MISSING(W)) ATOMIC_ADD(u32, row_bounds + 1 + (u32)((columns[at] - least) >> shift), 1);
    group_sync();
    u32 sizes[BUCKETS], mine = 0, all;
    UNROLL for (u32 at = 0; at < BUCKETS; at++) mine += sizes[at] = bounds[1 + LOCAL_ID * BUCKETS + at];
    u32 before = GROUP_SCAN(u32, team, sums, mine, &all);
    UNROLL for (u32 at = 0; at < BUCKETS; at++) {
        bounds[1 + LOCAL_ID * BUCKETS + at] = before;
        before += sizes[at];
    }
    group_sync();
    // The tables now take the columns, bucket by bucket. That moves each start to its bucket's end.
    FOR_USED(at)
        if (columns[at] != MISSING(W))
            tables[ATOMIC_ADD(u32, row_bounds + 1 + (u32)((columns[at] - least) >> shift), 1)] = columns[at];
    group_sync();
    u32 row_start = row_bounds[0], row_end = row_bounds[1 << bucket_bits];
    NO_UNROLL for (u32 at = row_start + lane; at < row_end; at += 1 << lane_bits) {
        W column = tables[at];
        u32 bucket = (u32)((column - least) >> shift), place = row_bounds[bucket], end = row_bounds[bucket + 1];
        for (u32 other = place; other < end; other++) place += tables[other] < column;
        c_columns[c_start + (place - row_start)] = column;
    }
}
