#define ITEMS_OF(start, end) (R)(has_groups ? groups[end] - groups[start] : (end) - (start))

KERNEL(GROUP) row_shares(u64 rows, u64 nnz, IN(W) offsets, u32 has_groups, IN(W) groups, OUT(T) shares) {
    FOR_EACH(at, nnz) {
        W next = LOWER_BOUND(W, offsets, 0, rows, at + 1);
        R share = ITEMS_OF(at, at + 1) / ITEMS_OF(offsets[next - 1], offsets[next]);
        shares[at] = CONVERT(R, T, share);
    }
}
