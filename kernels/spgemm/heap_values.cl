KERNEL(GROUP) sum_by_merging(u64 rows, u64 nnz, GLOBAL W* scratch, FACTORS, IN(W) c_offsets, IN(W) c_columns, TERMS,
                             OUT(Y) values, OUT(flag) hits) {
    FOR_EACH(row, rows) {
        Merge merge = start_merge(PASS_FACTORS, nnz, scratch, row);
        W left, right;
        bool has_term = next_term(&merge, PASS_FACTORS, &left, &right);
        for (W entry = c_offsets[row]; entry < c_offsets[row + 1]; entry++) {
            C sum = ZERO;
            for (; has_term && b_columns[right] <= c_columns[entry]; has_term = next_term(&merge, PASS_FACTORS, &left, &right)) {
                if (b_columns[right] != c_columns[entry]) continue;
                sum = add(sum, mul(A_VALUE(left), B_VALUE(right)));
                if (hits) hits[entry] = 1;
            }
            values[entry] = FINISH(sum);
        }
    }
}
