// Merges the repeats among sorted triplets.

KERNEL(GROUP) mark_firsts(u64 len, IN(W) rows, IN(W) columns, OUT(flag) is_first) {
    FOR_EACH(at, len) is_first[at] = at == 0 || rows[at] != rows[at - 1] || columns[at] != columns[at - 1];
}

// `entries` is the scan of the marks.
KERNEL(GROUP) keep_firsts(u64 len, IN(W) columns, IN(W) entries, OUT(W) kept, OUT(W) groups) {
    FOR_EACH(at, len + 1) {
        W entry = entries[at];
        if (at < len && entries[at + 1] == entry) continue;
        groups[entry] = at;
        if (at < len) kept[entry] = columns[at];
    }
}
