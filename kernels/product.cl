// What all products of a sparse matrix of A and a dense input of X share. Sums are kept in C, and
// the output is of Y.

#define PIECE (RUN * RUN)

// How a sum gets into y.
#define UPDATE_PARAMETERS C alpha, C beta, u32 flags, IN(flag) mask, DENSE_OUT(Y, y)
#define SCALES_SUM 1
#define READS_Y 2
#define SCALES_Y 4
#define HAS_MASK 8
#define WANTS_SET 16
#define CONJUGATES 32

#define IS_CHOSEN(row) (!(flags & HAS_MASK) || (mask[row] != 0) == ((flags & WANTS_SET) != 0))

FUNCTION Y blend(C alpha, C beta, u32 flags, C sum, GLOBAL const Y* old) {
    if (!(flags & (SCALES_SUM | READS_Y))) return CONVERT(C, Y, sum);
    if (flags & SCALES_SUM) sum = mul(alpha, sum);
    if (flags & READS_Y) {
        Y stored = *old;
        C kept = CONVERT(Y, C, stored);
        sum = add(sum, flags & SCALES_Y ? mul(beta, kept) : kept);
    }
    return CONVERT(C, Y, sum);
}

#define STORE(row, col, sum) DENSE_AT(y, row, col) = blend(alpha, beta, flags, sum, &DENSE_AT(y, row, col))

FUNCTION C factor_of(u32 flags, A value) {
    value = CONJUGATE_IF(A, flags & CONJUGATES, value);
    return CONVERT(A, C, value);
}

#define TERM(value, input) mul(factor_of(flags, value), CONVERT(X, C, input))

// Where a piece of the long row that starts at entry `start` leaves its sum. Each stretch of PIECE
// entries holds the start of at most one first piece and one later piece, so two slots do for it.
#define PARTIAL_SLOT(start, piece) (2 * ((u64)(start) / PIECE + (piece)) + ((piece) == 0))

// The run sums of the first `runs` lanes, added in order.
FUNCTION C add_runs(Team team, C run, u32 runs) {
    C sum = ZERO;
    for (u32 lane = 0; lane < runs; lane++) {
        C next = TEAM_READ(C, team, run, lane);
        sum = add(sum, next);
    }
    team_sync();
    return sum;
}

// The sum of a list that arrives one element at a time: an open run at each level.
#define LEVELS 6
typedef struct { C open[LEVELS]; } Levels;

FUNCTION void start_levels(Levels* levels) {
    UNROLL for (u32 level = 0; level < LEVELS; level++) levels->open[level] = ZERO;
}

// `count` includes the new element.
FUNCTION void add_to_levels(Levels* levels, C element, u64 count) {
    levels->open[0] = add(levels->open[0], element);
    UNROLL for (u32 level = 1; level < LEVELS; level++) {
        if (count % RUN != 0) break;
        count /= RUN;
        levels->open[level] = add(levels->open[level], levels->open[level - 1]);
        levels->open[level - 1] = ZERO;
    }
}

FUNCTION C close_levels(Levels* levels) {
    C sum = levels->open[0];
    UNROLL for (u32 level = 1; level < LEVELS; level++) sum = add(levels->open[level], sum);
    return sum;
}

// Where a row of a dense operand starts.
FUNCTION GLOBAL const u8* row_at(GLOBAL const X* first, W row, u32 row_bytes) {
    return sizeof(W) == 4 ? advanced((GLOBAL const u8*)first, row, row_bytes) : (GLOBAL const u8*)first + (u64)row * row_bytes;
}
