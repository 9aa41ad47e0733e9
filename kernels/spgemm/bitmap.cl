// The pattern of rows with many terms: a group sets a bit for each term's column, a window of
// columns at a time. A row that merges very many rows has its bits set in global memory beforehand,
// by many groups.

#define AT_ONCE 4

// The rows of B that a group is walking, laid end to end.
typedef struct {
    W ends[GROUP];
    // What turns a place in the walk into a position in B.
    W shifts[GROUP];
    W sums[GROUP / TEAM];
} Walk;

// Sets the bits of the entries [start, end) of B that each item names. Bit 0 is column `first`.
FUNCTION void mark(Team team, LOCAL Walk* walk, IN(W) b_columns, W start, W end, W first, bool is_global,
                   LOCAL u32* local_bits, GLOBAL u32* global_bits) {
    W total, before = GROUP_SCAN(W, team, walk->sums, end - start, &total);
    walk->ends[LOCAL_ID] = before + (end - start);
    walk->shifts[LOCAL_ID] = start - before;
    group_sync();
    // Teams take equal stretches of the walk.
    W share = (total + GROUP - 1) / GROUP * TEAM, place = TEAM_IN_GROUP * share + LANE;
    W stop = MIN(total, (TEAM_IN_GROUP + 1) * share);
    u32 current = 0;
    UNROLL for (u32 step = GROUP / 2; step > 0; step /= 2)
        if (walk->ends[current + step - 1] <= place) current += step;
    W current_end = walk->ends[current], shift = walk->shifts[current];
    while (place < stop) {
        W columns[AT_ONCE];
        UNROLL for (u32 at = 0; at < AT_ONCE; at++, place += TEAM) {
            columns[at] = MISSING(W);
            if (place >= stop) continue;
            if (place >= current_end) {
                do current_end = walk->ends[++current]; while (place >= current_end);
                shift = walk->shifts[current];
            }
            columns[at] = b_columns[(W)(place + shift)];
        }
        UNROLL for (u32 at = 0; at < AT_ONCE; at++) {
            if (columns[at] == MISSING(W)) continue;
            W word = (columns[at] - first) / 32;
            u32 bit = 1u << (columns[at] % 32);
            // Lanes that read one word are served at once, but lanes that change it take turns.
            if (is_global) {
                if (!(PEEK(u32, GLOBAL, global_bits[word]) & bit)) ATOMIC_OR(u32, global_bits + word, bit);
            } else if (!(PEEK(u32, LOCAL, local_bits[word]) & bit)) {
                ATOMIC_OR(u32, local_bits + word, bit);
            }
        }
    }
    group_sync();
}

// `slices` groups share each row, which has `words` words of `marked`.
KERNEL(GROUP) mark_long_rows(u32 slices, u64 words, IN(W) items, FACTORS, GLOBAL u32* marked) {
    SHARED Walk walk;
    SHARED u32 unused[1];
    TEAM_STATE(GROUP);
    W item = GROUP_ID / slices, row = items[item], left_end = a_offsets[row + 1];
    for (u64 batch = (u64)a_offsets[row] + GROUP_ID % slices * GROUP; batch < left_end; batch += slices * GROUP) {
        W start = 0, end = 0;
        if (batch + LOCAL_ID < left_end) {
            start = b_offsets[a_columns[batch + LOCAL_ID]];
            end = b_offsets[a_columns[batch + LOCAL_ID] + 1];
        }
        mark(team, &walk, b_columns, start, end, 0, true, unused, marked + item * words);
    }
}

// The `bits` of the 32 columns from `first`, without those that the mask leaves out.
FUNCTION u32 wanted_bits(EXCLUDED, W row, W first, u32 bits) {
    if (!mask_offsets || bits == 0) return bits;
    W end = mask_offsets[row + 1];
    for (W at = LOWER_BOUND(W, mask_columns, mask_offsets[row], end, first); at < end && mask_columns[at] - first < 32; at++)
        bits &= ~(1u << (mask_columns[at] - first));
    return bits;
}

// A group for each row. With LISTS it writes the row's columns to `output`, and else their number.
// The first `marked_rows` have their bits in `marked`.
KERNEL(GROUP) find_by_bitmap(u32 window_words, u64 marked_rows, u64 marked_words, IN(u32) marked, IN(W) items, FACTORS,
                             EXCLUDED, IN(W) c_offsets, OUT(W) output DYNAMIC_SHARED_PARAMETER(memory)) {
    DYNAMIC_SHARED(memory);
    SHARED Walk walk;
    // The least column that no window has covered, and the row's greatest.
    SHARED W span[2];
    TEAM_STATE(GROUP);
    LOCAL u32* window = (LOCAL u32*)memory;
    bool is_marked = GROUP_ID < marked_rows;
    W row = items[GROUP_ID], left_start = a_offsets[row], left_end = is_marked ? left_start : a_offsets[row + 1];
    if (LOCAL_ID == 0) {
        span[0] = is_marked ? 0 : MISSING(W);
        span[1] = is_marked ? marked_words * 32 - 1 : 0;
    }
    W least = MISSING(W), greatest = 0;
    for (W left = left_start + LOCAL_ID; left < left_end; left += GROUP) {
        W start = b_offsets[a_columns[left]], end = b_offsets[a_columns[left] + 1];
        if (start == end) continue;
        least = MIN(least, b_columns[start]);
        greatest = MAX(greatest, b_columns[end - 1]);
    }
    least = TEAM_MIN(W, team, least);
    greatest = TEAM_MAX(W, team, greatest);
    group_sync();
    if (LANE == 0) {
        ATOMIC_MIN(W, span, least);
        ATOMIC_MAX(W, span + 1, greatest);
    }
    group_sync();
    least = span[0];
    greatest = span[1];
    group_sync();

    W found = LISTS ? c_offsets[row] : 0;
    bool is_cut = (greatest - least / 32 * 32) / 32 >= window_words;
    while (least != MISSING(W)) {
        W first = least / 32 * 32, words = (greatest - first) / 32 + 1;
        if (!is_marked) words = MIN(words, window_words);
        for (u32 word = LOCAL_ID; !is_marked && word < words; word += GROUP) window[word] = 0;
        if (LOCAL_ID == 0) span[0] = MISSING(W);
        group_sync();
        for (W batch = left_start; batch < left_end; batch += GROUP) {
            W start = 0, end = 0;
            if (batch + LOCAL_ID < left_end) {
                start = b_offsets[a_columns[batch + LOCAL_ID]];
                W row_end = end = b_offsets[a_columns[batch + LOCAL_ID] + 1];
                if (is_cut) clip(b_columns, &start, &end, first, first + words * 32 - 1);
                if (end < row_end && b_columns[end] < PEEK(W, LOCAL, span[0])) ATOMIC_MIN(W, span, b_columns[end]);
            }
            mark(team, &walk, b_columns, start, end, first, false, window, 0);
        }
        group_sync();
        least = span[0];

        for (W done = 0; done < words; done += GROUP) {
            W word = done + LOCAL_ID;
            u32 bits = word >= words ? 0 : is_marked ? marked[GROUP_ID * marked_words + word] : window[word];
            bits = wanted_bits(mask_offsets, mask_columns, row, first + word * 32, bits);
#if LISTS
            // Columns go through local memory, so that neighbouring lanes write neighbouring ones.
            LOCAL u16* staged = (LOCAL u16*)(window + window_words);
            W total, place = GROUP_SCAN(W, team, walk.sums, count_ones(bits), &total);
            for (; bits != 0; bits &= bits - 1) staged[place++] = LOCAL_ID * 32 + trailing_zeros(bits);
            group_sync();
            for (u32 at = LOCAL_ID; at < total; at += GROUP) output[found + at] = first + done * 32 + staged[at];
            found += total;
#else
            found += count_ones(bits);
#endif
        }
        group_sync();
    }
    group_sync();
#if !LISTS
    W total;
    GROUP_SCAN(W, team, walk.sums, found, &total);
    if (LOCAL_ID == 0) output[row] = total;
#endif
}
