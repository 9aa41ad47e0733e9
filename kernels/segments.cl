// Gives each item one entry in each of ROUNDS segments. Items past the end of a segment, or past
// the last segment, repeat its last entry so that no load needs a test.

typedef struct { W row[ROUNDS], entry[ROUNDS], column[ROUNDS]; bool is_own[ROUNDS]; } Entries;

#define SEGMENT_PARAMETERS u64 segments, IN(W) rows, IN(W) starts, IN(W) columns
#define FOR_ROUNDS UNROLL for (u32 round = 0; round < ROUNDS; round++)

FUNCTION Entries find_entries(SEGMENT_PARAMETERS) {
    Entries own;
    W end[ROUNDS];
    FOR_ROUNDS {
        const W wanted = ((W)GROUP_ID * ROUNDS + round) * (GROUP / SEGMENT) + LOCAL_ID / SEGMENT;
        const W segment = MIN(wanted, (W)segments - 1);
        own.is_own[round] = segment == wanted;
        own.row[round] = STREAM(W, rows + segment);
        own.entry[round] = CACHED(W, starts + segment), end[round] = CACHED(W, starts + segment + 1);
    }
    FOR_ROUNDS {
        const W wanted = own.entry[round] + LOCAL_ID % SEGMENT;
        own.is_own[round] &= wanted < end[round];
        own.entry[round] = MIN(wanted, end[round] - 1);
        own.column[round] = STREAM(W, columns + own.entry[round]);
    }
    return own;
}
