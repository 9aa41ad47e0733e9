// A group takes a tile. Its teams sum slices into local memory, from where the sums are joined and stored in order.
// This is bound by instructions as much as by memory, so each form of columns and of values has a loop of its own.

// The bytes that an entry has among the values, if they are not the value's own.
#define NO_DICTIONARY 4

// What a lane has still to read: `columns` and `values` point to its next step, and `last` counts from there.
typedef struct {
    GLOBAL const u8 *x, *columns, *values;
    i32 last;
    u32 row;
    C sum;
} Lane;

#define FOR_STEPS UNROLL for (i32 step = 0; step < AHEAD; step++) if (step < count)

// Reads `count` steps of numbers that have `bytes` each.
FUNCTION void read_steps(u32* numbers, GLOBAL const u8* from, const u32 bytes, const i32 count, const bool in_fours, const bool is_list) {
    FOR_STEPS {
        GLOBAL const u8* at = from + step * (is_list ? 1 : TEAM) * bytes;
        if (bytes == 0) {
            numbers[step] = 0;
        } else if (!in_fours && !is_list) {
            numbers[step] = bytes == 1 ? ONCE(u8, at) : bytes == 2 ? ONCE(u16, at) : ONCE(u32, at);
        } else if (step % 4 == 0) {
            Pair four = {0, 0};
            if (bytes == 4) four = is_list ? pair_cached((GLOBAL const Pair*)at) : pair_once((GLOBAL const Pair*)at);
            else four.x = bytes == 2 ? ONCE(u64, at) : ONCE(u32, at);
            UNROLL for (u32 part = 0; part < 4; part++)
                numbers[step + part] = (u32)((part * bytes < 8 ? four.x : four.y) >> part * bytes % 8 * 8) & ~0u >> (32 - 8 * bytes);
        }
    }
}

#define COLUMN_BYTES (form == NARROW ? 2 : 4)

// Adds a lane's next `count` terms. All loads of one kind are issued before the first is used.
FUNCTION void add_steps(Lane* lane, const i32 count, const bool in_fours, const u32 form, const u32 code_bytes,
                        LOCAL const A* dictionary, u32 flags) {
    u32 column[AHEAD], code[AHEAD];
    A value[AHEAD];
    X input[AHEAD];
    read_steps(column, lane->columns, COLUMN_BYTES, count, in_fours, form == LISTED);
    if (code_bytes != NO_DICTIONARY) read_steps(code, lane->values, code_bytes, count, in_fours, false);
    FOR_STEPS {
        value[step] = MAKE(A, 0, 0);
        if (code_bytes == NO_DICTIONARY && step <= lane->last) value[step] = ONCE(A, (GLOBAL const A*)lane->values + step * TEAM);
    }
    FOR_STEPS input[step] = CACHED(X, advanced(lane->x, lane->row + column[step], sizeof(X)));
    FOR_STEPS {
        const C longer = add(lane->sum, TERM(code_bytes == NO_DICTIONARY ? value[step] : dictionary[code[step]], input[step]));
        lane->sum = step <= lane->last ? longer : lane->sum;
    }
    lane->columns += count * (form == LISTED ? 1 : TEAM) * COLUMN_BYTES;
    lane->values += count * TEAM * (code_bytes == NO_DICTIONARY ? (u32)sizeof(A) : code_bytes);
    lane->last -= count;
}

// `lane` comes with its `columns` at its second 16 bits in the slice.
FUNCTION C add_run(Lane lane, Slice slice, GLOBAL const u8* words, const u32 form, const u32 code_bytes, LOCAL const A* dictionary, u32 flags) {
    if (form == LISTED) {
        const u32 listed = ONCE(u16, lane.columns);
        lane.columns = advanced(words, (slice.base & 0xffff) + (listed >> 10) * (slice.base >> 16), 1), lane.row = ROW_OF(listed);
    } else {
        lane.x = advanced(lane.x, slice.base, sizeof(X));
    }
    // How far a lane's place among fours is from its place among single steps.
    const u32 column_shift = form == LISTED ? 0 : 3 * LANE * COLUMN_BYTES, code_shift = code_bytes == NO_DICTIONARY ? 0 : 3 * LANE * code_bytes;
    if (form == WIDE) lane.columns = advanced(lane.columns, LANE, 2);
    u32 steps = STEPS_OF(slice);
#define ADD_STEPS(count, in_fours) add_steps(&lane, count, in_fours, form, code_bytes, dictionary, flags)
    if (steps >= 4) {
        lane.columns += column_shift, lane.values += code_shift;
        NO_UNROLL for (; steps >= AHEAD; steps -= AHEAD) ADD_STEPS(AHEAD, true);
        if (AHEAD > 4 && steps >= 4) ADD_STEPS(4, true), steps -= 4;
        lane.columns -= column_shift, lane.values -= code_shift;
    }
    if (!HAS_WARPS) ADD_STEPS(steps, false);
    else if (steps == 2) ADD_STEPS(2, false);
    else if (steps == 1) ADD_STEPS(1, false);
    return lane.sum;
}

// The longest slices come first, so teams swap ends at each turn.
FUNCTION void add_slices(u32 slices, GLOBAL const u8* words, GLOBAL const u8* values, GLOBAL const u8* x, LOCAL C* sums,
                         const u32 code_bytes, LOCAL const A* dictionary, u32 flags) {
    const u32 value_bytes = code_bytes == NO_DICTIONARY ? (u32)sizeof(A) : code_bytes;
    SETTLE(words);
    SETTLE(values);
    NO_UNROLL for (u32 number = TEAM_IN_GROUP; number < slices; number = (number + ITEMS / TEAM) ^ (ITEMS / TEAM - 1)) {
        const u64 both = CACHED(u64, advanced(words, number, sizeof(Slice)));
        const Slice slice = {(u32)both, (u32)(both >> 32)};
        GLOBAL const u8* own = advanced(words, SLICE_START(slice) / 2 + LANE, 2);
        const u32 bits = ONCE(u16, own), form = SLICE_FORM(slice);
        const Lane lane = {x, own + 2 * TEAM, advanced(values, FIRST_STEP(slice) * TEAM + LANE, value_bytes), (i32)LAST_STEP(bits), 0, ZERO};
// Only the FORMS that a layout has are compiled, and the last of those needs no test.
#define HAS_FORM(one) (FORMS >> one & 1 && (FORMS >> one == 1 || form == one))
#define ADD_RUN(form) add_run(lane, slice, words, form, code_bytes, dictionary, flags)
        // Copies of a loop would only slow down a compiler for CPUs.
        const C sum = !HAS_WARPS ? ADD_RUN(form) : HAS_FORM(NARROW) ? ADD_RUN(NARROW) : HAS_FORM(WIDE) ? ADD_RUN(WIDE) : HAS_FORM(LISTED) ? ADD_RUN(LISTED) : ZERO;
        if (bits != IDLE_LANE) sums[SLOT_OF(bits)] = sum;
    }
}

FUNCTION void prefetch_bytes(GLOBAL const void* first, u32 len) {
    NO_UNROLL for (u32 at = LOCAL_ID * 128; at < len; at += ITEMS * 128) PREFETCH((GLOBAL const u8*)first + at);
}

KERNEL_RESIDENT(ITEMS, RESIDENT_GROUPS)
multiply_slices(UPDATE_PARAMETERS, DENSE_IN(X, x), u32 is_square, IN(Tile) tiles, IN(Header) headers, IN(u8) all_words, IN(A) all_values,
                IN(W) offsets, OUT(C) partials) {
    SHARED Pair pool[((HAS_DICTIONARIES ? POOL_BYTES : SLOT_BYTES(SLOTS, 0)) + (sizeof(C) > 8 ? SLOT_BYTES(SLOTS, 0) : 0)) / 16];
    const Tile tile = tiles[GROUP_ID];
    const Header header = headers[GROUP_ID];
    const u32 rows = tile.end_row - tile.first_row, distinct = HAS_DICTIONARIES ? ((GLOBAL const u32*)all_values)[GROUP_ID] : 0;
    const u32 code_bytes = distinct == 0 ? NO_DICTIONARY : CODE_BYTES(distinct), pairs = (distinct * (u32)sizeof(A) + 15) / 16;
    GLOBAL const u8* words = all_words + (u64)header.words * WORD_UNIT;
    GLOBAL const A* values = all_values + (u64)header.values * TEAM;
    GLOBAL const u8* codes = (GLOBAL const u8*)values + CODES_START(distinct);
    LOCAL const A* dictionary = (LOCAL const A*)pool;
    LOCAL C* sums = (LOCAL C*)(pool + pairs);

    // Most square matrices have entries near the diagonal.
    if (is_square) prefetch_bytes(x + x_start + tile.first_row, rows * sizeof(X));
    prefetch_bytes(words, header.size * WORD_UNIT);
    if (distinct > 0) prefetch_bytes(codes, header.steps * TEAM * code_bytes);
    NO_UNROLL for (u32 first = LOCAL_ID; first < pairs; first += 3 * ITEMS) {
        Pair loaded[3];
        UNROLL for (u32 at = 0; at < 3; at++) loaded[at] = pair_once((GLOBAL const Pair*)values + MIN(first + at * ITEMS, pairs - 1));
        UNROLL for (u32 at = 0; at < 3; at++) if (first + at * ITEMS < pairs) pool[first + at * ITEMS] = loaded[at];
    }
    NO_UNROLL for (u32 row = LOCAL_ID; row < rows; row += ITEMS) sums[row] = ZERO;
    group_sync();

#define ADD_SLICES(code_bytes) add_slices(header.slices, words, codes, (GLOBAL const u8*)(x + x_start), sums, code_bytes, dictionary, flags)
    if (!HAS_WARPS) ADD_SLICES(code_bytes);
    else if (code_bytes == NO_DICTIONARY) ADD_SLICES(NO_DICTIONARY);
    else if (code_bytes == 2) ADD_SLICES(2);
    else if (code_bytes == 1) ADD_SLICES(1);
    else ADD_SLICES(0);
    group_sync();

    if (flags == 0 && header.joins == 0) {
        GLOBAL Y* target = &DENSE_AT(y, tile.first_row + LOCAL_ID, 0);
        NO_UNROLL for (u32 row = LOCAL_ID; row < rows; row += ITEMS, target += ITEMS * y_down) *target = blend(alpha, beta, 0, sums[row], target);
        return;
    }
    GLOBAL const u32* joins = (GLOBAL const u32*)(words + header.first_join * WORD_UNIT);
    NO_UNROLL for (u32 at = LOCAL_ID; at < header.joins; at += ITEMS) {
        const u32 bits = joins[at];
        const W row = tile.first_row + ROW_OF(bits);
        if (!IS_CHOSEN(row)) continue;
        LOCAL const C* later = sums + LATER_SLOT(rows, JOIN_ENTRY(bits));
        C sum = add(ZERO, JOIN_IS_FIRST(bits) ? sums[ROW_OF(bits)] : later[0]);
        _Pragma("unroll 4") for (u32 run = 1; run < JOIN_RUNS(bits); run++) sum = add(sum, later[run]);
        if (!JOIN_IS_LONG(bits)) STORE(row, 0, sum);
        else partials[PARTIAL_SLOT(offsets[row], (tile.first_entry + JOIN_ENTRY(bits) - offsets[row]) / PIECE)] = sum;
    }
    // The last items start on the rows, since the first have the joins.
    NO_UNROLL for (u32 row = (ITEMS - TEAM) ^ LOCAL_ID; row < rows; row += ITEMS) {
        const bool is_joined = header.joins > 0 && (joins[header.joins + row / 32] >> row % 32 & 1);
        if (!is_joined && IS_CHOSEN(tile.first_row + row)) STORE(tile.first_row + row, 0, sums[row]);
    }
}
