// A group takes a tile of HEIGHT x WIDTH results for one slab, and stages DEPTH terms at a time. An
// item keeps DOWN x ACROSS sums in registers. A_BY_ROWS and B_BY_ROWS tell how the operands lie.

#define ITEMS_DOWN (HEIGHT / DOWN)
#define ITEMS_ACROSS (WIDTH / ACROSS)
#define ITEMS (ITEMS_DOWN * ITEMS_ACROSS)
#define FOR_SUMS UNROLL for (u32 i = 0; i < DOWN; i++) UNROLL for (u32 j = 0; j < ACROSS; j++)

FUNCTION T add_term(T sum, T a, T b) {
#if IS_COMPLEX(T)
    return MAKE(T, fma(a.y, -b.y, fma(a.x, b.x, sum.x)), fma(a.y, b.x, fma(a.x, b.y, sum.y)));
#else
    return fma(a, b, sum);
#endif
}

// Stages DEPTH terms of SIDE lines of an operand, with zeros past its ends. Neighbouring items read neighbours.
#define STAGE(staged, SIDE, ALONG_TERMS, first_line, lines, element) { \
    enum { SLOTS = (DEPTH * SIDE + ITEMS - 1) / ITEMS }; \
    T loaded[SLOTS]; \
    UNROLL_WITH_WARPS for (u32 at = 0; at < 2 * SLOTS; at++) { \
        const u32 slot = at % SLOTS, place = slot * ITEMS + LOCAL_ID; \
        const u32 term = ALONG_TERMS ? place % DEPTH : place / SIDE, line = ALONG_TERMS ? place / DEPTH : place % SIDE; \
        if (DEPTH * SIDE < ITEMS && place >= DEPTH * SIDE) continue; \
        if (at != slot) staged[term][line] = loaded[slot]; \
        else if (first_line + line < lines && first + term < end) loaded[slot] = element; \
        else loaded[slot] = MAKE(T, 0, 0); \
    } \
}

KERNEL(ITEMS) dense_product(u64 rows, u64 cols, u64 terms, u64 slab, DENSE_IN(T, a), u32 conjugates, DENSE_IN(T, b),
                            u32 has_alpha, T alpha, u32 reads_c, u32 has_beta, T beta, DENSE_OUT(T, c)) {
    SHARED T left[DEPTH][HEIGHT + 1], right[DEPTH][WIDTH + 1];
    const u32 across = (cols + WIDTH - 1) / WIDTH, down = (rows + HEIGHT - 1) / HEIGHT;
    const u64 own = GROUP_ID / across / down, top = (u64)(GROUP_ID / across % down) * HEIGHT;
    const u64 side = (u64)(GROUP_ID % across) * WIDTH, end = MIN(terms, (own + 1) * slab);
    const u32 row = LOCAL_ID / ITEMS_ACROSS, col = LOCAL_ID % ITEMS_ACROSS;
    T sums[DOWN][ACROSS], totals[DOWN][ACROSS];
    FOR_SUMS sums[i][j] = totals[i][j] = MAKE(T, 0, 0);
    for (u64 first = own * slab; first < end; first += DEPTH) {
        STAGE(left, HEIGHT, A_BY_ROWS, top, rows, DENSE_AT(a, top + line, first + term))
        STAGE(right, WIDTH, !B_BY_ROWS, side, cols, DENSE_AT(b, first + term, side + line))
        group_sync();
        UNROLL_WITH_WARPS for (u32 term = 0; term < DEPTH; term++) FOR_SUMS {
            T factor = left[term][row + i * ITEMS_DOWN];
            sums[i][j] = add_term(sums[i][j], CONJUGATE_IF(T, conjugates, factor), right[term][col + j * ITEMS_ACROSS]);
        }
        group_sync();
        if (HAS_CHUNKS && (first + DEPTH) % CHUNK == 0) FOR_SUMS {
            totals[i][j] = PLUS(T, totals[i][j], sums[i][j]);
            sums[i][j] = MAKE(T, 0, 0);
        }
    }
    FOR_SUMS {
        const u64 at_row = top + row + i * ITEMS_DOWN, at_col = side + col + j * ITEMS_ACROSS;
        if (at_row >= rows || at_col >= cols) continue;
        T sum = PLUS(T, totals[i][j], sums[i][j]);
        if (has_alpha) sum = TIMES(T, alpha, sum);
        if (reads_c) {
            T old = DENSE_AT(c, own * rows + at_row, at_col);
            if (has_beta) old = TIMES(T, beta, old);
            sum = PLUS(T, sum, old);
        }
        DENSE_AT(c, own * rows + at_row, at_col) = sum;
    }
}
