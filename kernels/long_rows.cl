#define PIECE (RUN * RUN)

// `counts` gets the longest row's entries, and how many rows went to the front and to the back.
KERNEL(GROUP) find_long_rows(u64 rows, IN(W) offsets, u64 capacity, OUT(W) found, GLOBAL u64* counts) {
    u64 longest = 0;
    FOR_EACH(row, rows) {
        u64 len = offsets[row + 1] - offsets[row];
        longest = MAX(longest, len);
        if (len > RUN * PIECE) found[capacity - 1 - ATOMIC_ADD(u64, counts + 2, 1)] = row;
        else if (len > PIECE) found[ATOMIC_ADD(u64, counts + 1, 1)] = row;
    }
    if (longest > PEEK(u64, GLOBAL, *(volatile GLOBAL u64*)counts)) ATOMIC_MAX(u64, counts, longest);
}
