// The transpose of values T through buckets of `width` columns. A tile of the input has TILE entries,
// and a bucket has space for CAPACITY. Writes that fill only part of a memory sector cost many times what
// scattered reads do, so all is put in order in local memory before it is written.

#define ITEMS (TILE / GROUP)
#define BUCKET_ITEMS (CAPACITY / GROUP)
#define FOR_ITEMS(count) UNROLL for (u32 item = 0, at = LOCAL_ID; item < (count); item++, at += GROUP)

typedef struct ALIGNED(2 * sizeof(W)) { W row, position; } Record;

// The slot of `bucket` in a hash table of TILE names, which a tile cannot overfill.
FUNCTION u32 slot_of(LOCAL W* names, u32 bucket) {
    for (u32 slot = bucket * 0x9e3779b1u / (u32)(0x100000000 / TILE);; slot = (slot + 1) % TILE) {
        W name = PEEK(W, LOCAL, *(volatile LOCAL W*)(names + slot));
        if (name == MISSING(W)) name = ATOMIC_CAS(W, names + slot, MISSING(W), bucket);
        if (name == bucket || name == MISSING(W)) return slot;
    }
}

// Counts the entries of each bucket, among the first `len` of every `step`th tile. `runs` gets how many buckets each reached.
KERNEL(GROUP) count_buckets(u64 nnz, u64 step, u32 len, u64 width, IN(W) columns, GLOBAL u32* counts, GLOBAL u32* runs) {
    SHARED W names[TILE];
    SHARED u32 sizes[TILE];
    u64 first = GROUP_ID * step * TILE;
    u32 count = MIN(nnz - first, (u64)len), reached = 0;
    W mine[ITEMS];
    FOR_ITEMS(ITEMS) mine[item] = columns[first + MIN(at, count - 1)];
    FOR_ITEMS(ITEMS) names[at] = MISSING(W), sizes[at] = 0;
    group_sync();
    FOR_ITEMS(ITEMS) if (at < count) ATOMIC_ADD(u32, sizes + slot_of(names, mine[item] / (W)width), 1);
    group_sync();
    FOR_ITEMS(ITEMS) if (sizes[at] > 0) reached++, ATOMIC_ADD(u32, counts + names[at], sizes[at]);
    if (runs != 0 && reached > 0) ATOMIC_ADD(u32, runs, reached);
}

KERNEL(GROUP) find_fullest(u64 buckets, IN(u32) counts, GLOBAL u32* fullest) {
    FOR_EACH(bucket, buckets)
        if (counts[bucket] > PEEK(u32, GLOBAL, *(volatile GLOBAL u32*)fullest)) ATOMIC_MAX(u32, fullest, counts[bucket]);
}

// Each tile takes one run in each bucket that it reaches. `places` are columns within their bucket.
KERNEL(GROUP) fill_buckets(u64 nnz, u64 width, IN(W) offsets, IN(W) columns, IN(W) first_rows, IN(W) starts,
                           GLOBAL u32* unfilled, OUT(Record) records, OUT(u16) places) {
    TEAM_STATE(GROUP);
    SHARED u32 team_sums[GROUP / TEAM];
    // In time these become each run's shift from the tile to the output, and its start in the tile.
    SHARED W names[TILE];
    SHARED u32 sizes[TILE];
    // In the order of the runs: each entry's slot and, in the lower half, where it was in the tile.
    SHARED u32 tags[TILE];
    SHARED u16 staged[TILE];
    W first = GROUP_ID * (W)TILE, low = first_rows[GROUP_ID], high = first_rows[GROUP_ID + 1], mine[ITEMS];
    u32 count = MIN(nnz - first, (u64)TILE), slots[ITEMS], ranks[ITEMS], sum = 0, total;
    FOR_ITEMS(ITEMS) mine[item] = STREAM(W, columns + first + MIN(at, count - 1));
    FOR_ITEMS(ITEMS) names[at] = MISSING(W), sizes[at] = 0;
    group_sync();
    FOR_ITEMS(ITEMS) {
        u32 bucket = mine[item] / (W)width;
        mine[item] -= bucket * (W)width;
        slots[item] = at < count ? slot_of(names, bucket) : 0;
        ranks[item] = at < count ? ATOMIC_ADD(u32, sizes + slots[item], 1) : 0;
    }
    group_sync();
    W targets[ITEMS];
    FOR_ITEMS(ITEMS) {
        u32 size = sizes[at];
        sum += size;
        if (size > 0) targets[item] = starts[names[at]] + (ATOMIC_ADD(u32, unfilled + names[at], 0 - size) - size);
    }
    u32 start = GROUP_SCAN(u32, team, team_sums, sum, &total);
    FOR_ITEMS(ITEMS) {
        u32 size = sizes[at];
        if (size == 0) continue;
        PREFETCH(records + targets[item]);
        PREFETCH(places + targets[item]);
        names[at] = targets[item] - start, sizes[at] = start;
        start += size;
    }
    group_sync();
    FOR_ITEMS(ITEMS) {
        u32 place = sizes[slots[item]] + ranks[item];
        if (at < count) tags[place] = slots[item] << 16 | at, staged[place] = mine[item];
    }
    group_sync();

    Record made[ITEMS];
    FOR_ITEMS(ITEMS) made[item].row = low, made[item].position = first + (at < count ? tags[at] & 0xffff : 0);
    for (W step = high > low ? (W)1 << (63 - leading_zeros_u64(high - low)) : 0; step > 0; step /= 2) {
        FOR_ITEMS(ITEMS) {
            W next = made[item].row + MIN(step, high - made[item].row);
            if (offsets[next] <= made[item].position) made[item].row = next;
        }
    }
    FOR_ITEMS(ITEMS) {
        if (at >= count) break;
        W target = names[tags[at] >> 16] + at;
        records[target] = made[item];
        places[target] = staged[at];
    }
}

// Groups a bucket into WIDEST bins: by column and, as far as there are bins to spare, by position. An
// entry's place in its bin is then the number of lower positions there.
KERNEL(GROUP) sort_buckets(u64 cols, u64 width, IN(W) starts, IN(Record) records, IN(u16) places, IN(T) values,
                           OUT(W) offsets, OUT(W) rows, OUT(T) moved) {
    TEAM_STATE(GROUP);
    SHARED u32 team_sums[GROUP / TEAM];
    SHARED u32 bounds[WIDEST + 1];
    SHARED W keys[CAPACITY];
    // The least position, and the complement of the greatest.
    SHARED W extremes[2];
    // Each key's bin and, in the lower half, where its record is.
    SHARED u32 tags[CAPACITY];
    W first = starts[GROUP_ID], mine[BUCKET_ITEMS];
    u32 count = starts[GROUP_ID + 1] - first, own[BUCKET_ITEMS], ranks[BUCKET_ITEMS], sum = 0, total;
    FOR_ITEMS(BUCKET_ITEMS) {
        mine[item] = records[at < count ? first + at : 0].position;
        own[item] = places[at < count ? first + at : 0];
    }
    FOR_ITEMS(WIDEST / GROUP) bounds[at] = 0;
    if (LOCAL_ID < 2) extremes[LOCAL_ID] = MISSING(W);
    group_sync();
    // A rough range will do, so one team finds it among its own entries, which are spread over the bucket.
    if (LOCAL_ID < TEAM) {
        W least = MISSING(W), greatest = 0;
        FOR_ITEMS(BUCKET_ITEMS) if (at < count) least = MIN(least, mine[item]), greatest = MAX(greatest, mine[item]);
        ATOMIC_MIN(W, extremes, least);
        ATOMIC_MIN(W, extremes + 1, ~greatest);
    }
    group_sync();
    u32 bins = WIDEST / (u32)width;
    W least = extremes[0], range = ~extremes[1] - least;
    float scale = (float)bins / ((float)range + 1);
    FOR_ITEMS(BUCKET_ITEMS) {
        W above = mine[item] - MIN(mine[item], least);
        u32 bin = (u32)((float)MIN(above, range) * scale);
        own[item] = own[item] * bins + MIN(bin, bins - 1);
        ranks[item] = at < count ? ATOMIC_ADD(u32, bounds + own[item], 1) : 0;
    }
    group_sync();
    LOCAL u32* share = bounds + LOCAL_ID * (WIDEST / GROUP);
    FOR_ITEMS(WIDEST / GROUP) sum += share[item];
    u32 start = GROUP_SCAN(u32, team, team_sums, sum, &total);
    FOR_ITEMS(WIDEST / GROUP) {
        u32 next = start + share[item];
        share[item] = start;
        start = next;
    }
    if (LOCAL_ID == 0) bounds[WIDEST] = count;
    group_sync();
    FOR_ITEMS(WIDEST / GROUP)
        if (at < width && GROUP_ID * width + at <= cols) offsets[GROUP_ID * width + at] = first + bounds[at * bins];
    FOR_ITEMS(BUCKET_ITEMS) {
        u32 place = bounds[own[item]] + ranks[item];
        if (at < count) keys[place] = mine[item], tags[place] = own[item] << 16 | at;
    }
    group_sync();

    FOR_ITEMS(BUCKET_ITEMS) {
        if (at >= count) break;
        mine[item] = keys[at], own[item] = tags[at];
        u32 place = bounds[own[item] >> 16], end = bounds[(own[item] >> 16) + 1];
        for (u32 other = place; other < end; other++) place += keys[other] < mine[item];
        ranks[item] = place;
    }
    group_sync();
    FOR_ITEMS(BUCKET_ITEMS) if (at < count) keys[ranks[item]] = mine[item], tags[ranks[item]] = own[item] & 0xffff;
    group_sync();

    T carried[BUCKET_ITEMS];
    FOR_ITEMS(BUCKET_ITEMS) {
        mine[item] = records[at < count ? first + tags[at] : 0].row;
#if HAS_VALUES
        carried[item] = values[at < count ? keys[at] : 0];
#else
        carried[item] = keys[at];
#endif
    }
    FOR_ITEMS(BUCKET_ITEMS) if (at < count) rows[first + at] = mine[item], moved[first + at] = carried[item];
}
