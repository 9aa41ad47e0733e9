// The packed layout. A team takes one slice, and at each step its lanes read neighbouring values.
//
// A slice of rows has a row in each lane. Its window of GROUP rows is either sorted by length, or
// keeps its order so that rows with the same (column - row) offsets can share one list of them.
// A slice of a piece has a run in each lane, and counts its columns from 0.
//
// A list holds 16-bit offsets from `base` where they fit. Otherwise it holds 32-bit ones, which wrap.

typedef struct ALIGNED(16) {
    u32 values;  // in units of TEAM slots
    u32 lists;  // in units of 32 bytes
    u32 base;
    u8 steps, list_count, is_narrow, shares_lists;
} Header;

typedef struct { W row, number; } Piece;

// A lane of a slice of rows has its length in the low byte. The high byte is its list if the slice
// shares them, and otherwise its row's place in the window.
#define NO_ROW 255
#define MOST_STEPS 128

// What one lane of a slice does.
typedef struct {
    W row;
    // Whether the lane stores a row's sum. A slice of a piece has no such lane.
    bool has_row;
    // Where its offsets are among those of the slice: a shared list has no gaps.
    u32 len, list_start, list_stride, value_stride;
    // What the list's offsets are added to.
    u32 origin;
    // For a piece: the entries of its row before the lane's own.
    u64 skipped;
} Lane;

FUNCTION Lane lane_of_piece(Piece piece, Header header) {
    // The last run may be short: `steps` is its length.
    const u32 len = LANE + 1 < header.list_count ? RUN : LANE < header.list_count ? header.steps : 0;
    Lane lane = {piece.row, false, len, LANE, header.list_count, header.list_count, header.base,
                 ((u64)piece.number * RUN + LANE) * RUN};
    return lane;
}

// `number` counts the slices of rows only.
FUNCTION Lane lane_of_rows(u32 number, Header header, u32 bits) {
    const W at = (W)number * TEAM + LANE, row = header.shares_lists ? at : at / GROUP * GROUP + (bits >> 8);
    const u32 len = bits & 255, origin = (u32)row + header.base;
    const u32 list_start = header.shares_lists ? (bits >> 8) * header.steps : LANE;
    Lane lane = {row, len != NO_ROW, len != NO_ROW ? len : 0, list_start, header.shares_lists ? 1u : TEAM, TEAM, origin, 0};
    return lane;
}

#define LANE_OF(slice, header) \
    ((slice) < pieces_len ? lane_of_piece(pieces[slice], header) \
                          : lane_of_rows((slice) - pieces_len, header, lanes[((slice) - pieces_len) * TEAM + LANE]))
