KERNEL(GROUP) sum_groups(u64 len, IN(T) values, IN(W) order, IN(W) groups, OUT(T) sums) {
    FOR_EACH(group, len) {
        W at = groups[group], end = groups[group + 1];
        T value = values[order[at]];
        C sum = CONVERT(T, C, value);
        while (++at < end) {
            value = values[order[at]];
            sum = PLUS(C, sum, CONVERT(T, C, value));
        }
        sums[group] = CONVERT(C, T, sum);
    }
}
