// The tables that `LookupTables` describes: a bitmap has an even number of words, a hash table an odd one.

FUNCTION u64 first_slot(u64 column, u64 slots, u64 multiplier) {
    u64 mixed = column * multiplier;
    return u64_mul_high((mixed ^ mixed >> 32) * multiplier, slots);
}

KERNEL(GROUP) size_tables(u64 rows, IN(W) offsets, IN(W) columns, u32 full, u32 bitmap, u32 hash, OUT(u64) sizes) {
    FOR_EACH(row, rows) {
        u64 start = offsets[row], len = offsets[row + 1] - start, size = 0;
        if (len > 0) {
            u64 reach = columns[start + len - 1] - columns[start];
            size = full && reach < len ? 0 : bitmap && reach / 32 < len ? reach / 32 * 2 + 2 : hash ? 2 * len + 1 : 0;
        }
        sizes[row] = size;
    }
}

// A race decides which slot of a hash table an entry gets, but never an answer.
KERNEL(GROUP) fill_tables(u64 nnz, IN(W) offsets, IN(W) rows, IN(W) columns, IN(u64) starts, u64 multiplier,
                          GLOBAL W* words) {
    FOR_EACH(at, nnz) {
        W row = rows[at], start = offsets[row], place = at - start;
        u64 size = starts[row + 1] - starts[row];
        GLOBAL W* table = words + starts[row];
        if (size % 2 == 1) {
            u64 slot = first_slot(columns[at], size, multiplier);
            while (ATOMIC_CAS(W, table + slot, 0, place + 1) != 0) slot = slot + 1 == size ? 0 : slot + 1;
        } else if (size > 0) {
            W bit = columns[at] - columns[start];
            ATOMIC_OR(W, table + bit / 32 * 2, 1u << (u32)(bit % 32));
            if (place == 0 || (columns[at - 1] - columns[start]) / 32 != bit / 32) table[bit / 32 * 2 + 1] = place;
        }
    }
}

FUNCTION W place_of(W column, GLOBAL const W* row, W len, GLOBAL const W* table, u64 size, u64 multiplier, u32 subtracts,
                    bool is_idle) {
    if (len == 0) return MISSING(W);
    if (size % 2 == 1) {
        u64 slot = first_slot(column, size, multiplier);
        while (table[slot] != 0 && row[table[slot] - 1] != column) slot = slot + 1 == size ? 0 : slot + 1;
        return table[slot] - 1;
    }
    if (column < row[0]) return MISSING(W);
    W bit = column - row[0];
    if (size > 0) {
        if (bit / 32 * 2 >= size) return MISSING(W);
        u32 through = (u32)table[bit / 32 * 2] << (u32)(31 - bit % 32);
        return through >> 31 ? table[bit / 32 * 2 + 1] + count_ones(through) - 1 : MISSING(W);
    }
    if (subtracts && row[len - 1] - row[0] < len) return bit < len ? bit : MISSING(W);
    // An idle device waits for each probe, and so takes seven at once.
    W low = 0, left = len;
    for (; is_idle && left > 32; left /= 8) {
        W step = left / 8 + 1, passed = 0;
        UNROLL for (u32 k = 1; k < 8; k++) passed += row[low + MIN(k * step, len - low) - 1] < column;
        low += MIN(passed * step, len - low);
    }
    W place = LOWER_BOUND(W, row, low, low + MIN(left, len - low), column);
    return place < len && row[place] == column ? place : MISSING(W);
}

KERNEL(GROUP) find(u64 len, u64 last_row_id, IN(W) row_ids, u64 last_column_id, IN(W) column_ids, IN(W) offsets,
                   IN(W) columns, u32 has_tables, IN(u64) starts, IN(W) words, u64 multiplier, u32 subtracts,
                   u32 as_flags, OUT(W) answers) {
    FOR_EACH(at, len) {
        W row = row_ids[MIN(at, last_row_id)], column = column_ids[MIN(at, last_column_id)], start = offsets[row];
        u64 first = has_tables ? starts[row] : 0, size = has_tables ? starts[row + 1] - first : 0;
        W place = place_of(column, columns + start, offsets[row + 1] - start, words + first, size, multiplier, subtracts,
                           len <= 8192);
        if (as_flags) ((GLOBAL flag*)answers)[at] = place != MISSING(W);
        else answers[at] = place == MISSING(W) ? place : start + place;
    }
}
