KERNEL(GROUP) add_dense(UPDATE_PARAMETERS, DENSE_IN(X, x), SEGMENT_PARAMETERS) {
    const Entries own = find_entries(segments, rows, starts, columns);
    X term[ROUNDS];
    FOR_ROUNDS term[round] = DENSE_AT(x, own.row[round], own.column[round]);
    FOR_ROUNDS if (own.is_own[round]) STORE(own.entry[round], 0, CONVERT(X, C, term[round]));
}
