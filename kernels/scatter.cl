KERNEL(GROUP) scatter(u64 count, u64 cols, u32 adds, DENSE_IN(T, source), IN(W) ids, u32 has_repeats, IN(W) order,
                      IN(W) groups, DENSE_OUT(T, target)) {
    FOR_EACH(item, count * cols) {
        u64 group = cols == 1 ? item : item / cols, col = item - group * cols;
        W at = has_repeats ? groups[group] : group, end = has_repeats ? groups[group + 1] : group + 1;
        W last = has_repeats ? order[end - 1] : group, id = ids[last];
        T value = DENSE_AT(source, last, col);
        if (adds) {
            value = DENSE_AT(target, id, col);
            C sum = CONVERT(T, C, value);
            for (; at < end; at++) {
                value = DENSE_AT(source, has_repeats ? order[at] : at, col);
                sum = PLUS(C, sum, CONVERT(T, C, value));
            }
            value = CONVERT(C, T, sum);
        }
        DENSE_AT(target, id, col) = value;
    }
}
