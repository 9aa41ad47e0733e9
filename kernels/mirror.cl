// The transpose of values T on a symmetric pattern, which stays as it is: each entry finds its mirror image.

#define ITEMS (TILE / GROUP)
#define FOR_ITEMS UNROLL for (u32 item = 0; item < ITEMS; item++)

// Takes every `step`th tile, and sets `has_failed` if an entry has none.
KERNEL(GROUP) mirror(u64 nnz, u64 step, IN(W) offsets, IN(W) columns, IN(W) first_rows, IN(T) values, OUT(W) rows, OUT(T) moved,
                     GLOBAL u32* has_failed) {
    const u64 tile = GROUP_ID * step;
    const W first_row = first_rows[tile], last_row = first_rows[tile + 1];
    W at[ITEMS], row[ITEMS], column[ITEMS], low[ITEMS], high[ITEMS], guess[ITEMS], met[ITEMS];
    FOR_ITEMS at[item] = MIN(tile * TILE + item * GROUP + LOCAL_ID, nnz - 1), column[item] = columns[at[item]], row[item] = first_row;
    FOR_ITEMS low[item] = offsets[column[item]], high[item] = offsets[column[item] + 1];
    for (W reach = last_row > first_row ? (W)1 << (63 - leading_zeros_u64(last_row - first_row)) : 0; reach > 0; reach /= 2) {
        FOR_ITEMS {
            const W next = row[item] + MIN(reach, last_row - row[item]);
            if (offsets[next] <= at[item]) row[item] = next;
        }
    }
    // Where rows look alike, an image is as far from its row's end as the entry is from its own row's start.
    FOR_ITEMS {
        guess[item] = low[item] < high[item] ? high[item] - 1 - MIN(at[item] - offsets[row[item]], high[item] - 1 - low[item]) : at[item];
        met[item] = low[item] < high[item] ? columns[guess[item]] : MISSING(W);
    }
    for (bool is_open = true; is_open;) {
        is_open = false;
        FOR_ITEMS {
            if (met[item] == row[item] || met[item] == MISSING(W)) continue;
            // Columns are distinct, so the image is at most `gap` away, and just that far among neighbours.
            const bool is_later = met[item] < row[item];
            const W gap = is_later ? row[item] - met[item] : met[item] - row[item];
            if (is_later) low[item] = guess[item] + 1; else high[item] = guess[item];
            const W left = high[item] - low[item];
            guess[item] = gap > left || gap > 8 ? low[item] + left / 2 : is_later ? guess[item] + gap : guess[item] - gap;
            met[item] = left > 0 ? columns[guess[item]] : MISSING(W);
            is_open = true;
        }
    }
    T carried[ITEMS];
    bool has_all = true;
    FOR_ITEMS {
        if (met[item] == MISSING(W)) has_all = false, guess[item] = 0;
#if HAS_VALUES
        carried[item] = values[guess[item]];
#else
        carried[item] = guess[item];
#endif
    }
    FOR_ITEMS if (tile * TILE + item * GROUP + LOCAL_ID < nnz) rows[at[item]] = column[item], moved[at[item]] = carried[item];
    if (!has_all && !PEEK(u32, GLOBAL, *(volatile GLOBAL u32*)has_failed)) ATOMIC_OR(u32, has_failed, 1);
}
