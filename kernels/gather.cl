KERNEL(GROUP) gather(u64 len, IN(T) source, u32 has_positions, IN(W) positions, OUT(T) target) {
    u64 first = (u64)GROUP_ID * (GROUP * ITEMS) + LOCAL_ID, from[ITEMS];
    T values[ITEMS];
    UNROLL for (u32 item = 0; item < ITEMS; item++) {
        u64 at = first + item * GROUP;
        W position = at < len && has_positions ? STREAM(W, positions + at) : 0;
        from[item] = at >= len || position == MISSING(W) ? MISSING(u64) : has_positions ? position : at;
    }
    UNROLL for (u32 item = 0; item < ITEMS; item++) {
#if IS_COMPLEX(T)
        T value = MAKE(T, 0, 0);
#else
        T value = 0;
#endif
        if (from[item] != MISSING(u64)) {
            value = source[from[item]];
            value = CONJUGATE_IF(T, CONJUGATES, value);
        }
        values[item] = value;
    }
    UNROLL for (u32 item = 0; item < ITEMS; item++)
        if (first + item * GROUP < len) target[first + item * GROUP] = values[item];
}
