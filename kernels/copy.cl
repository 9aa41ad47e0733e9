// In both, neighbours in the target's memory lie along its rows.

// Division is slow, and a vector needs none.
#define ROW_OF(at) (cols == 1 ? (at) : (at) >> 32 == 0 && cols >> 32 == 0 ? (u32)(at) / (u32)cols : (at) / cols)

KERNEL(GROUP) copy_along(u64 rows, u64 cols, DENSE_IN(T, source), DENSE_OUT(T, target)) {
    FOR_EACH(at, rows * cols) {
        u64 row = ROW_OF(at), col = at - row * cols;
        DENSE_AT(target, row, col) = DENSE_AT(source, row, col);
    }
}

// The source runs down its columns, so a square turns round in local memory.
KERNEL(GROUP) copy_across(u64 rows, u64 cols, DENSE_IN(T, source), DENSE_OUT(T, target)) {
    SHARED T square[SQUARE][SQUARE + 1];
    u32 across = (cols + SQUARE - 1) / SQUARE, near = LOCAL_ID % SQUARE;
    u64 top = (u64)(GROUP_ID / across) * SQUARE, left = (u64)(GROUP_ID % across) * SQUARE;
    for (u32 far = LOCAL_ID / SQUARE; far < SQUARE; far += GROUP / SQUARE)
        if (top + near < rows && left + far < cols) square[near][far] = DENSE_AT(source, top + near, left + far);
    group_sync();
    for (u32 far = LOCAL_ID / SQUARE; far < SQUARE; far += GROUP / SQUARE)
        if (top + far < rows && left + near < cols) DENSE_AT(target, top + far, left + near) = square[far][near];
}
