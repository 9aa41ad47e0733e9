// The items that a call passes over are `omitted`: ascending, and then any that lie past the last.
#define OMITTED_PARAMETERS u64 omitted_len, IN(W) omitted
#define OMITTED omitted_len, omitted

// A row's part of `omitted`.
typedef struct { W first, len; } Gaps;

// Most rows have one gap or none, so the search for their end gallops.
FUNCTION Gaps gaps_of(OMITTED_PARAMETERS, W start, W end) {
    Gaps gaps;
    gaps.first = LOWER_BOUND(W, omitted, 0, omitted_len, start);
    u64 reach = 1;
    while (gaps.first + reach <= omitted_len && omitted[gaps.first + reach - 1] < end) reach *= 2;
    gaps.len = LOWER_BOUND(W, omitted, gaps.first + reach / 2, MIN(gaps.first + reach - 1, omitted_len), end) - gaps.first;
    return gaps;
}

FUNCTION bool is_gap(IN(W) omitted, Gaps gaps, W position) {
    if (gaps.len == 0) return false;
    return omitted[LOWER_BOUND(W, omitted, gaps.first, gaps.first + gaps.len - 1, position)] == position;
}

// Where an item of a row really lies, if it would lie at `position` with the gaps closed.
FUNCTION W past_gaps(IN(W) omitted, Gaps gaps, W position) {
    W low = 0, high = gaps.len;
    while (low < high) {
        W middle = low + (high - low) / 2;
        if (omitted[gaps.first + middle] - middle <= position) low = middle + 1; else high = middle;
    }
    return position + low;
}
