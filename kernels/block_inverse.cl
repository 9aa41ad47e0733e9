// An item inverts one block, where the result will lie.

#define AT(row, col) block[(row) * n + (col)]
#define SWAP(a, b) { T held = a; a = b; b = held; }

FUNCTION R size_of(T value) {
    return fabs(RE(T, value)) + fabs((R)IM(T, value));
}

FUNCTION bool is_finite(T value) {
    return IS_FINITE(RE(T, value)) && IS_FINITE((R)IM(T, value));
}

FUNCTION void invert(GLOBAL T* block, u32 n) {
    u8 pivots[MAX_SIZE];
    for (u32 k = 0; k < n; k++) {
        u32 pivot = k;
        for (u32 row = k + 1; row < n; row++)
            if (size_of(AT(row, k)) > size_of(AT(pivot, k))) pivot = row;
        pivots[k] = pivot;
        for (u32 col = 0; col < n; col++) SWAP(AT(k, col), AT(pivot, col))
        T reciprocal = quotient(MAKE(T, 1, 0), AT(k, k));
        AT(k, k) = MAKE(T, 1, 0);
        for (u32 col = 0; col < n; col++) AT(k, col) = TIMES(T, reciprocal, AT(k, col));
        for (u32 row = 0; row < n; row++) {
            if (row == k) continue;
            T factor = AT(row, k);
            AT(row, k) = NOUGHT;
            for (u32 col = 0; col < n; col++) AT(row, col) = PLUS(T, AT(row, col), negated(TIMES(T, factor, AT(k, col))));
        }
    }
    for (u32 k = n; k-- > 0;)
        for (u32 row = 0; row < n; row++) SWAP(AT(row, k), AT(row, pivots[k]))
}

KERNEL(GROUP) block_inverse(u64 rows, u32 size, IN(W) offsets, IN(W) columns, IN(T) values, OUT(W) new_offsets,
                            OUT(W) new_columns, OUT(T) inverses) {
    if (GROUP_ID == 0 && LOCAL_ID == 0) new_offsets[0] = 0;
    FOR_EACH(number, (rows + size - 1) / size) {
        u64 first = number * size, start = first * size;
        u32 n = MAX_SIZE == 1 ? 1 : MIN(rows - first, size);
        GLOBAL T* block = inverses + start;
        for (u32 row = 0; row < n; row++) {
            new_offsets[first + row + 1] = start + (row + 1) * n;
            W end = offsets[first + row + 1], at = LOWER_BOUND(W, columns, offsets[first + row], end, first);
            for (u32 col = 0; col < n; col++) {
                new_columns[start + row * n + col] = first + col;
                AT(row, col) = NOUGHT;
                if (at < end && columns[at] == first + col) AT(row, col) = values[at++];
            }
        }
        invert(block, n);
        bool is_usable = true;
        for (u32 at = 0; at < n * n; at++) is_usable &= is_finite(block[at]);
        for (u32 row = 0; row < n && !is_usable; row++) {
            for (u32 col = 0; col < n; col++) AT(row, col) = NOUGHT;
            W end = offsets[first + row + 1], at = LOWER_BOUND(W, columns, offsets[first + row], end, first + row);
            T reciprocal = MAKE(T, 1, 0);
            if (at < end && columns[at] == first + row) reciprocal = quotient(reciprocal, values[at]);
            if (!is_finite(reciprocal)) reciprocal = MAKE(T, 1, 0);
            AT(row, row) = reciprocal;
        }
    }
}
