#define SIGN ((u64)1 << 63)
#define INFINITE ((u64)0x7ff << 52)

KERNEL(GROUP) classify(u64 len, u64 rows, IN(W) item_rows, IN(W) columns, IN(W) labels, u32 has_weights,
                       IN(u64) weights, u32 has_diagonal, OUT(W) row_ids, OUT(W) classes, OUT(W) diagonal,
                       GLOBAL u64* fault) {
    FOR_EACH(at, len) {
        W row = item_rows[at];
        u64 weight = has_weights ? weights[at] : 1;
        if (weight >= INFINITE && weight != SIGN) report(fault, at);
        bool is_own = has_diagonal && columns[at] == row && (at == 0 || columns[at - 1] != row || item_rows[at - 1] != row);
        if (is_own) diagonal[row] = labels[at];
        bool can_be_drawn = !is_own && weight != 0 && weight < INFINITE;
        row_ids[at] = can_be_drawn ? row : rows;
        classes[at] = can_be_drawn && has_weights ? weight_of(weight).rank : 0;
    }
}
