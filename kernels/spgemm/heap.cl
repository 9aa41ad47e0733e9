// The multiway merge of the rows of B that a row of A names, by one item. The row's own stretch of
// `heap` holds its entries of A, least next column first, and `cursors` their next entries of B.

typedef struct {
    GLOBAL W* heap;
    GLOBAL W* cursors;
    W size;
} Merge;

FUNCTION void sift_down(Merge merge, IN(W) b_columns, u64 place) {
    W left = merge.heap[place], column = b_columns[merge.cursors[left]];
    for (;;) {
        u64 least = place;
        W least_left = left, least_column = column;
        for (u64 child = 2 * place + 1; child <= 2 * place + 2 && child < merge.size; child++) {
            W other = merge.heap[child], other_column = b_columns[merge.cursors[other]];
            if (other_column > least_column || (other_column == least_column && other > least_left)) continue;
            least = child;
            least_left = other;
            least_column = other_column;
        }
        merge.heap[place] = least_left;
        if (least == place) return;
        place = least;
    }
}

// `scratch` has two elements for each of A's `nnz` entries.
FUNCTION Merge start_merge(FACTORS, u64 nnz, GLOBAL W* scratch, u64 row) {
    Merge merge = {scratch + a_offsets[row], scratch + nnz, 0};
    for (W left = a_offsets[row]; left < a_offsets[row + 1]; left++) {
        merge.cursors[left] = b_offsets[a_columns[left]];
        if (merge.cursors[left] < b_offsets[a_columns[left] + 1]) merge.heap[merge.size++] = left;
    }
    for (W place = merge.size / 2; place > 0; place--) sift_down(merge, b_columns, place - 1);
    return merge;
}

// Takes the next term, by column and then in ascending inner index: its positions in A and in B.
FUNCTION bool next_term(Merge* merge, FACTORS, W* left, W* right) {
    if (merge->size == 0) return false;
    *left = merge->heap[0];
    *right = merge->cursors[*left]++;
    if (*right + 1 == b_offsets[a_columns[*left] + 1]) merge->heap[0] = merge->heap[--merge->size];
    if (merge->size > 0) sift_down(*merge, b_columns, 0);
    return true;
}
