// A work-item for each element of the result, so that neighbours read one row of `x` side by side.
KERNEL(GROUP) row_max(u64 len, u64 width, IN(W) offsets, IN(W) columns, u32 has_weights, IN(T) weights, IN(T) x,
                      OUT(T) values, OUT(W) winners) {
    FOR_EACH(at, len) {
        const u64 row = at / width, col = at - row * width;
        const W start = offsets[row], end = offsets[row + 1];
        T best = 0;
        W winner = MISSING(W);
        _Pragma("unroll 4") for (W item = start; item < end; item++) {
            const T term = (has_weights ? weights[item] : (T)1) * x[columns[item] * width + col];
            const bool wins = item == start || (!(term <= best) && best == best);
            best = wins ? term : best;
            winner = wins ? item : winner;
        }
        values[at] = best;
        winners[at] = winner;
    }
}
