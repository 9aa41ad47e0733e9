#define PIECE (RUN * RUN)
// Leaves space for each item to add one list too many.
#define LIST_PLACES 512
#define NO_RUN (~0u)
// Columns this close are likely to share a fetch.
#define NEAR 4

// The (column - row) of a run's entry, but for the tile's first row.
#define OFFSET(run, step) ((u32)columns[RUN_ENTRY(run) + (step)] - RUN_ROW(run))

FUNCTION bool has_same_offsets(IN(W) columns, u32 run, u32 other) {
    bool same = RUN_LEN(run) == RUN_LEN(other);
    NO_UNROLL for (u32 step = 0; same && step < RUN_LEN(run); step++) same = OFFSET(run, step) == OFFSET(other, step);
    return same;
}

FUNCTION void sort_keys(LOCAL u64* keys) {
    NO_UNROLL for (u32 size = 2, gap = 1; size <= SLOTS; gap == 1 ? (gap = size, size *= 2) : (gap /= 2)) {
        for (u32 pair = LOCAL_ID; pair < SLOTS / 2; pair += GROUP) {
            const u32 low = 2 * pair - (pair & (gap - 1));
            const u64 left = keys[low], right = keys[low + gap];
            if ((left > right) == ((low & size) == 0)) keys[low] = right, keys[low + gap] = left;
        }
        group_sync();
    }
}

// Lays out a tile. `totals` counts the units of words and the steps that tiles have taken, the steps of wide slices,
// the runs, and those whose middle column is near that of the lane before. Its last has a bit for each form in use.
KERNEL(GROUP) pack_tiles(IN(Tile) tiles, IN(W) offsets, IN(W) all_columns, OUT(Header) headers, OUT(u8) all_words, GLOBAL u64* totals) {
    SHARED u64 keys[SLOTS];
    SHARED u32 runs[SLOTS], places[LIST_PLACES], lows[SLOTS / TEAM], highs[SLOTS / TEAM], joined[SLOTS / 32], joins[256];
    SHARED u32 run_count, list_count, join_count, near_count;
    SHARED u16 leaders[SLOTS];
    SHARED u8 numbers[SLOTS];
    SHARED Slice slices[SLOTS / TEAM];
    SHARED Header planned;
    const Tile tile = tiles[GROUP_ID];
    const u32 rows = tile.end_row - tile.first_row;
    GLOBAL const W* columns = all_columns + tile.first_entry;
    for (u32 place = LOCAL_ID; place < LIST_PLACES; place += GROUP) places[place] = NO_RUN;
    if (LOCAL_ID < SLOTS / TEAM) lows[LOCAL_ID] = ~0u, highs[LOCAL_ID] = 0, joined[LOCAL_ID] = 0;
    if (LOCAL_ID == 0) run_count = list_count = join_count = near_count = 0;
    find_runs(tile, offsets, runs);

    for (u32 row = LOCAL_ID; row < rows; row += GROUP) {
        const W start = offsets[tile.first_row + row], len = offsets[tile.first_row + row + 1] - start;
        if (len <= RUN) continue;
        ATOMIC_OR(u32, &joined[row / 32], 1u << row % 32);
        const u32 first = MAX(start, tile.first_entry) - tile.first_entry, end = MIN(start + len, tile.end_entry) - tile.first_entry;
        for (u32 entry = first; entry < end; entry += PIECE)
            joins[ATOMIC_ADD(u32, &join_count, 1)] =
                JOIN_BITS(row, entry, (MIN(end - entry, (u32)PIECE) + RUN - 1) / RUN, (u32)(entry == first), (u32)(len > PIECE));
    }
    NO_UNROLL for (u32 slot = LOCAL_ID; slot < SLOTS; slot += GROUP) {
        const u32 run = runs[slot], len = RUN_LEN(run);
        keys[slot] = len == 0 ? ~(u64)0 : (u64)(RUN - len) << 42 | (u64)columns[RUN_ENTRY(run)] << 10 | slot;
        if (len == 0) continue;
        ATOMIC_ADD(u32, &run_count, 1);
        // The first run to bring a list leads the others that have it.
        if (PEEK(u32, LOCAL, *(volatile LOCAL u32*)&list_count) > MOST_LISTS) continue;
        u32 hash = len, leader;
        _Pragma("unroll 4") for (u32 step = 0; step < len; step++) hash = (hash ^ hash >> 15 ^ OFFSET(run, step)) * 0x9e3779b1u;
        for (hash >>= 16;; hash++) {
            leader = ATOMIC_CAS(u32, &places[hash % LIST_PLACES], NO_RUN, slot);
            if (leader == NO_RUN) leader = slot, numbers[slot] = (u8)ATOMIC_ADD(u32, &list_count, 1);
            if (leader == slot || has_same_offsets(columns, run, runs[leader])) break;
        }
        leaders[slot] = leader;
    }
    group_sync();
    sort_keys(keys);

    for (u32 lane = LOCAL_ID; lane < run_count; lane += GROUP) {
        const u32 run = runs[(u32)keys[lane] % SLOTS], before = runs[(u32)keys[MAX(lane, 1) - 1] % SLOTS], step = RUN_LEN(run) / 2;
        if ((u32)(columns[RUN_ENTRY(run) + step] - columns[RUN_ENTRY(before) + step]) + NEAR <= 2 * NEAR) ATOMIC_ADD(u32, &near_count, 1);
        ATOMIC_MIN(u32, &lows[lane / TEAM], columns[RUN_ENTRY(run)]);
        ATOMIC_MAX(u32, &highs[lane / TEAM], columns[RUN_ENTRY(run) + RUN_LEN(run) - 1]);
    }
    group_sync();
    const u32 slice_count = (run_count + TEAM - 1) / TEAM;
// One load of four steps costs less than three single ones.
#define LONGEST(slice) (RUN - (u32)(keys[(slice) * TEAM] >> 42))
#define STEPS(slice) (LONGEST(slice) + (LONGEST(slice) % 4 == 3))
#define IS_WIDE(slice) (highs[slice] - lows[slice] > 0xffff)
#define UNITS(bytes) (((bytes) + WORD_UNIT - 1) / WORD_UNIT)
    if (LOCAL_ID == 0) {
        u32 steps = 0, forms = 0, own_units = 0, unit = UNITS(slice_count * (u32)sizeof(Slice));
        for (u32 number = 0; number < slice_count; number++) own_units += STEPS(number) << IS_WIDE(number);
        const u32 list_bytes = run_count > 0 ? ROUND_UP(STEPS(0) * 4, 16) : 0, list_units = UNITS(list_count * list_bytes);
        const bool shares = list_count <= MOST_LISTS && list_units + slice_count < own_units;
        const u32 lists = (unit + 2 * slice_count) * WORD_UNIT | list_bytes << 16;
        for (u32 number = 0; number < slice_count; number++) {
            Slice slice = {shares ? lists : lows[number], SLICE_BITS(unit, shares ? LISTED : IS_WIDE(number), steps, STEPS(number))};
            slices[number] = slice, forms |= 1 << SLICE_FORM(slice);
            steps += STEPS(number), unit += 1 + (shares ? 1 : STEPS(number) << IS_WIDE(number));
        }
        unit += shares ? list_units : 0;
        const u32 size = unit + (join_count > 0 ? UNITS(4 * (join_count + (rows + 31) / 32)) : 0);
        Header header = {0, 0, (u16)size, (u16)steps, (u16)unit, (u8)slice_count, (u8)join_count};
        header.words = ATOMIC_ADD(u64, totals, size), header.values = ATOMIC_ADD(u64, totals + 1, steps);
        if (!shares) ATOMIC_ADD(u64, totals + 2, own_units - steps);
        ATOMIC_ADD(u64, totals + 3, run_count), ATOMIC_ADD(u64, totals + 4, near_count), ATOMIC_OR(u64, totals + 5, forms);
        headers[GROUP_ID] = header, planned = header;
    }
    group_sync();

    GLOBAL u8* words = all_words + (u64)planned.words * WORD_UNIT;
    GLOBAL u32* join_words = (GLOBAL u32*)(words + planned.first_join * WORD_UNIT);
    // Each part is filled to its last unit, since the words are copied whole.
    if (LOCAL_ID < ROUND_UP(slice_count, WORD_UNIT / (u32)sizeof(Slice))) ((GLOBAL Slice*)words)[LOCAL_ID] = slices[MIN(LOCAL_ID, slice_count - 1)];
    if (slice_count > 0 && SLICE_FORM(slices[0]) == LISTED) {
        const u32 spare = (slices[0].base & 0xffff) + list_count * (slices[0].base >> 16) + LOCAL_ID;
        if (spare < planned.first_join * WORD_UNIT) words[spare] = 0;
    }
    if (LOCAL_ID < join_count) join_words[LOCAL_ID] = joins[LOCAL_ID];
    if ((join_count + LOCAL_ID) * 4 < (planned.size - planned.first_join) * WORD_UNIT) join_words[join_count + LOCAL_ID] = joined[LOCAL_ID % 32];
    NO_UNROLL for (u32 lane = LOCAL_ID; lane < slice_count * TEAM; lane += GROUP) {
        const u32 slot = (u32)keys[MIN(lane, run_count - 1)] % SLOTS, run = runs[slot], last = RUN_LEN(run) - 1;
        const Slice slice = slices[lane / TEAM];
        GLOBAL u16* target = (GLOBAL u16*)(words + SLICE_START(slice));
        target[LANE] = lane < run_count ? LANE_BITS(slot, last + 1) : IDLE_LANE;
        target += TEAM;
        if (SLICE_FORM(slice) == LISTED) {
            const u32 list = numbers[leaders[slot]], list_bytes = slice.base >> 16;
            target[LANE] = RUN_ROW(run) | list << 10;
            NO_UNROLL for (u32 step = 0; step < list_bytes / 4 && leaders[slot] == slot && lane < run_count; step++)
                ((GLOBAL u32*)(words + (slice.base & 0xffff) + list * list_bytes))[step] = OFFSET(run, MIN(step, last));
            continue;
        }
        _Pragma("unroll 4") for (u32 step = 0; step < STEPS_OF(slice); step++) {
            const u32 distance = columns[RUN_ENTRY(run) + MIN(step, last)] - slice.base;
            if (SLICE_FORM(slice) == WIDE) ((GLOBAL u32*)target)[PLACE(step, STEPS_OF(slice))] = distance;
            else target[PLACE(step, STEPS_OF(slice))] = distance;
        }
    }
}
