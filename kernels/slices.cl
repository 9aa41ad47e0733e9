// The packed layout. A tile's runs are sorted by length and then by first column, and stored in slices of
// TEAM lanes, step by step, so that a team's loads coalesce.
//
// A run leaves its sum in a slot: its row's number in the tile, or one after those if the row had a run before.

#define SLOTS 1024
#define LATER_SLOT(rows, entry) ((rows) + (entry) / RUN)

// A tile has words: a `Slice` for each slice, then the slices, any lists, and any joins. These parts start at whole
// units of WORD_UNIT bytes, which `words`, `size` and `first_join` count. `values` counts steps.
typedef struct ALIGNED(16) { u32 words, values; u16 size, steps, first_join; u8 slices, joins; } Header;

// A slice starts with 16 bits for each lane, which hold its slot and its length. Its columns follow, in one of these forms:
// - 16-bit or 32-bit distances from `base`;
// - 16 bits for each lane, with its row and the number of a list of (column - row), of which the tile has a few.
//   `base` then tells where the lists start, and the size of each.
// Past its length a lane repeats its last column, and an idle lane repeats the last run, so that no load needs a test.
enum { NARROW, WIDE, LISTED };
typedef struct ALIGNED(8) { u32 base, bits; } Slice;

#define SLICE_BITS(unit, form, first_step, steps) ((unit) | (form) << 12 | (first_step) << 14 | (steps) << 24)
#define SLICE_START(slice) (((slice).bits & 0xfff) * WORD_UNIT)
#define SLICE_FORM(slice) ((slice).bits >> 12 & 3)
#define FIRST_STEP(slice) ((slice).bits >> 14 & 0x3ff)
#define STEPS_OF(slice) ((slice).bits >> 24)

// A lane's columns and codes lie in fours, so that one load fetches four. Those of the last few steps lie singly.
#define PLACE(step, steps) ((step) / 4 < (steps) / 4 ? (step) / 4 * 4 * TEAM + LANE * 4 + (step) % 4 : (step) * TEAM + LANE)

#define LANE_BITS(slot, len) ((slot) | ((len) - 1) << 11)
#define SLOT_OF(bits) ((bits) & 0x7ff)
#define LAST_STEP(bits) ((bits) >> 11)
#define ROW_OF(bits) ((bits) & 0x3ff)
#define IDLE_LANE 0x7ff
#define MOST_LISTS 64

// A join adds up the runs of a row, or of one piece of a long row. A bit for each row that has joins follows them.
#define JOIN_BITS(row, entry, runs, is_first, is_long) ((row) | (entry) << 10 | ((runs) - 1) << 23 | (is_first) << 28 | (is_long) << 29)
#define JOIN_ENTRY(bits) ((bits) >> 10 & 0x1fff)
#define JOIN_RUNS(bits) (((bits) >> 23 & 31) + 1)
#define JOIN_IS_FIRST(bits) ((bits) >> 28 & 1)
#define JOIN_IS_LONG(bits) ((bits) >> 29)

// A tile's values lie as its columns do, unless they repeat enough. Then its place holds a dictionary of the
// distinct ones, and from the next unit on a code for each entry. The packed values start with each tile's
// count of distinct values, which is zero if it has no dictionary.
#define HAS_DICTIONARIES (sizeof(A) >= 4)
#define CODE_BYTES(distinct) ((distinct) == 1 ? 0u : (distinct) <= 256 ? 1u : 2u)
#define CODES_START(distinct) ROUND_UP((distinct) * (u32)sizeof(A), WORD_UNIT)
// In a product the dictionary shares local memory with the slots, which count as 8 bytes each.
#define SLOT_BYTES(rows, entries) ROUND_UP((LATER_SLOT(rows, entries) + 1) * 8, 16)

#define RUN_ENTRY(run) ((run) & 0x1fff)
#define RUN_LEN(run) ((run) >> 13 & 63)
#define RUN_ROW(run) ((run) >> 19)

// For a group of GROUP. Tells each slot its run's first entry, length and row, all within the tile.
FUNCTION void find_runs(Tile tile, IN(W) offsets, LOCAL u32* runs) {
    for (u32 slot = LOCAL_ID; slot < SLOTS; slot += GROUP) runs[slot] = 0;
    group_sync();
    const u32 rows = tile.end_row - tile.first_row;
    for (u32 row = LOCAL_ID; row < rows; row += GROUP) {
        const u32 first = MAX(offsets[tile.first_row + row], tile.first_entry) - tile.first_entry;
        const u32 end = MIN(offsets[tile.first_row + row + 1], tile.end_entry) - tile.first_entry;
        NO_UNROLL for (u32 entry = first; entry < end; entry += RUN)
            runs[entry == first ? row : LATER_SLOT(rows, entry)] = entry | MIN(end - entry, (u32)RUN) << 13 | row << 19;
    }
    group_sync();
}
