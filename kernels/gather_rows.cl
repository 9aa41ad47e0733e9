// Dividing 64 bits is slow.
#define ROW_OF(at) (len >> 32 == 0 ? (u32)(at) / (u32)cols : (at) / cols)

KERNEL(GROUP) gather_rows(u64 len, u64 cols, DENSE_IN(T, source), IN(W) ids, OUT(T) target) {
    FOR_EACH(at, len) {
        u64 row = ROW_OF(at);
        target[at] = DENSE_AT(source, ids[row], at - row * cols);
    }
}

// For rows that follow each other, counted in units of 16 bytes.
KERNEL(GROUP) gather_quads(u64 len, u64 cols, IN(uint4) source, IN(W) ids, OUT(uint4) target) {
    FOR_EACH(at, len) {
        u64 row = ROW_OF(at);
        target[at] = source[ids[row] * cols + (at - row * cols)];
    }
}
