// Counts stretches of GROUP entries, one in every SAMPLING.
KERNEL(GROUP) count_uses(u64 sampled, u64 nnz, IN(W) columns, GLOBAL u32* uses) {
    FOR_EACH(sample, sampled) {
        u64 at = sample / GROUP * GROUP * SAMPLING + sample % GROUP;
        if (at < nnz) ATOMIC_ADD(u32, uses + columns[at], 1);
    }
}

KERNEL(GROUP) rank_uses(u64 cols, IN(u32) uses, u32 bits, OUT(u32) rarity) {
    const u32 most = (1u << bits) - 1;
    FOR_EACH(column, cols) rarity[column] = most - MIN(uses[column], most);
}

KERNEL(GROUP) label_columns(u64 cols, IN(u32) order, u32 hot_len, OUT(u32) labels) {
    FOR_EACH(rank, cols) labels[order[rank]] = rank < hot_len ? rank : order[rank] + hot_len;
}
