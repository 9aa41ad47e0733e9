// A count stops near the top of its range, so that it cannot wrap to zero.
KERNEL(GROUP) count_uses(u64 nnz, IN(W) columns, GLOBAL u32* uses) {
    FOR_EACH(at, nnz)
        if (sizeof(W) == 4 || PEEK(u32, GLOBAL, ((volatile GLOBAL u32*)uses)[columns[at]]) >> 31 == 0) ATOMIC_ADD(u32, uses + columns[at], 1);
}

// A class is a doubling of use. Few classes keep neighbours in order, so the input is cheap to gather.
KERNEL(GROUP) classify_columns(u64 cols, IN(u32) uses, OUT(u32) classes, OUT(u32) is_used) {
    FOR_EACH(column, cols) classes[column] = leading_zeros(uses[column]), is_used[column] = uses[column] != 0;
}

KERNEL(GROUP) label_columns(u64 cols, IN(u32) order, OUT(W) labels) {
    FOR_EACH(place, cols) labels[order[place]] = place;
}
