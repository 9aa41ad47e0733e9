// Finds rows that follow each other and have the same columns, such as the unknowns of one node.

// A group takes SPAN rows. For each, `places` gets the equal rows before it in the low byte, and in the
// high byte those from it on. `supernodes[size - 1]` counts the supernodes of up to `size` rows.
KERNEL(GROUP) find_equal_rows(u64 rows, IN(W) offsets, IN(W) columns, OUT(u16) places, GLOBAL u64* supernodes) {
    SHARED u8 follows[GROUP];
    SHARED u32 counts;
    const u64 row = (u64)GROUP_ID * SPAN + LOCAL_ID;
    const bool has_row = LOCAL_ID < SPAN && row < rows;
    bool same = false;
    if (has_row && LOCAL_ID > 0) {
        const W start = offsets[row], len = offsets[row + 1] - start;
        same = len > 0 && start - offsets[row - 1] == len && columns[start] == columns[start - len];
        if (same) _Pragma("unroll 8") for (W at = start + 1; at < start + len; at++) same &= columns[at] == columns[at - len];
    }
    follows[LOCAL_ID] = same;
    if (LOCAL_ID == 0) counts = 0;
    group_sync();

    if (has_row) {
        u32 before = 0, rest = 1, leads = 0;
        while (follows[LOCAL_ID - before]) before++;
        while (follows[LOCAL_ID + rest]) rest++;
        places[row] = before | rest << 8;
        UNROLL for (u32 size = 1; size <= MOST_HEIGHT; size++) leads |= (u32)(before % size == 0) << 8 * (size - 1);
        ATOMIC_ADD(u32, &counts, leads);
    }
    group_sync();
    if (LOCAL_ID < MOST_HEIGHT) ATOMIC_ADD(u64, supernodes + LOCAL_ID, counts >> 8 * LOCAL_ID & 255);
}
