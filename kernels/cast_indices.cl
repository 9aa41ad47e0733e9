KERNEL(GROUP) cast_indices(u64 len, IN(V) source, u64 base, OUT(W) target) {
    FOR_EACH(at, len) target[at] = (W)(source[at] - base);
}
