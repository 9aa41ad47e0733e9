// With short rows this kernel is bound by its count of instructions, not by memory.

// The input, and the table of its most used elements. A label below `hot_len` is a place in the table.
typedef struct { GLOBAL const X *all, *hot; u32 hot_len; } Input;

FUNCTION X fetch(Input x, bool is_label, WIDE column) {
    if (HAS_HOT && is_label) return CACHED(X, column < x.hot_len ? x.hot + column : x.all + (column - x.hot_len));
    return CACHED(X, x.all + column);
}

// One lane's sum. `is_narrow` is a constant at each call, so each width gets its own loop.
FUNCTION C add_lane(u32 flags, bool is_narrow, bool is_label, Input x, Lane lane, i32 left, i32 steps, u32 list_count,
                    GLOBAL const u8* list, GLOBAL const u8* values) {
    const u32 width = is_narrow ? 2 : sizeof(WIDE);
    list += lane.list * width;
    // A step past the lane's end reads x at an old column, or at first at 0. Testing for it would
    // make the compiler run the steps one by one.
    WIDE offset[AHEAD];
    A value[AHEAD];
    UNROLL for (i32 step = 0; step < AHEAD; step++) offset[step] = 0 - lane.origin, value[step] = MAKE(A, 0, 0);
    C sum = ZERO;
    NO_UNROLL for (; steps > 0; steps -= RUN) {
        C run = ZERO;
        NO_UNROLL for (i32 batch = MIN(steps, RUN); batch > 0; batch -= AHEAD, left -= AHEAD) {
            UNROLL for (i32 step = 0; step < AHEAD; step++) {
                if (step >= left) continue;
                GLOBAL const u8* entry = step == 0 ? list : advanced(list, list_count, step * width);
                offset[step] = is_narrow ? STREAM(u16, entry) : STREAM(WIDE, entry);
                value[step] = STREAM(A, step == 0 ? values : advanced(values, lane.value_stride, step * sizeof(A)));
            }
            KEEP_ORDER();
            X input[AHEAD];
            UNROLL for (i32 step = 0; step < AHEAD; step++) input[step] = fetch(x, is_label, lane.origin + offset[step]);
            UNROLL for (i32 step = 0; step < AHEAD; step++) {
                C longer = add(run, TERM(value[step], input[step]));
                run = step < left ? longer : run;
            }
            list = advanced(list, list_count, AHEAD * width);
            values = advanced(values, lane.value_stride, AHEAD * sizeof(A));
        }
        sum = add(sum, run);
    }
    return sum;
}

// A share of `piece_share / 2^32` of the groups take pieces until none is left. Their scattered
// reads thus overlap the rows' streaming ones, and come when the rows are near the same columns.
KERNEL_RESIDENT(TEAMS * TEAM, RESIDENT_GROUPS)
multiply_slices(UPDATE_PARAMETERS, DENSE_IN(X, x), IN(X) hot_x, u32 hot_len, u32 pieces_len, u32 piece_groups,
                u32 piece_share, IN(Header) headers, IN(u16) lanes, IN(Piece) pieces, IN(W) offsets, IN(u8) lists,
                IN(A) values, OUT(C) partials) {
    TEAM_STATE(TEAMS * TEAM);
    const u32 turns = MIN((u32)((u64)GROUP_ID * piece_share >> 32), piece_groups);
    const bool is_piece = MIN((u32)((u64)(GROUP_ID + 1) * piece_share >> 32), piece_groups) > turns;
    const u32 number = (is_piece ? turns : GROUP_ID - turns) * TEAMS + TEAM_IN_GROUP;
    SKIP_REST_IF(is_piece && number >= pieces_len);
    const Header header = read_header(headers + (is_piece ? number : pieces_len + number));
    const Lane lane = is_piece ? lane_of_piece(pieces[number], header) : lane_of_rows(number, header, lanes);
    bool chosen = lane.has_row || lane.len > 0;
    if (flags & HAS_MASK) chosen = chosen && IS_CHOSEN(lane.row);

    Input input = {x + x_start, hot_x, hot_len};
    SETTLE(input.all);
    const u32 len = chosen ? lane.len : 0, steps = is_piece ? RUN : header.steps;
    GLOBAL const u8* list = lists + (u64)header.lists * 32;
    GLOBAL const u8* first = (GLOBAL const u8*)(values + (u64)header.values * TEAM + LANE);
    C sum;
    if (header.is_narrow) sum = add_lane(flags, true, false, input, lane, len, steps, header.list_count, list, first);
    else sum = add_lane(flags, false, HOLDS_COLUMNS(header), input, lane, len, steps, header.list_count, list, first);
    if (chosen && !is_piece) STORE(lane.row, 0, sum);
    SKIP_REST_IF(!is_piece);

    sum = add_runs(team, sum, is_piece ? header.list_count : 0);
    if (is_piece && chosen && LANE == 0) {
        const W start = offsets[lane.row];
        if (offsets[lane.row + 1] - start <= PIECE) STORE(lane.row, 0, sum);
        else partials[PARTIAL_SLOT(start, pieces[number].number)] = sum;
    }
}
