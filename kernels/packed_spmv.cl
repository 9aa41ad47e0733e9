// With short rows this kernel is bound by instructions and by latency, as much as by bandwidth.

#define AHEAD 8

// One lane's sum of `left` entries. Callers pass constants for the width and, where they can, for the
// strides, so that each gets its own loop with no arithmetic on addresses.
FUNCTION C add_lane(u32 flags, GLOBAL const X* x, u32 origin, i32 left, i32 steps, GLOBAL const u8* list, u32 width,
                    u32 list_stride, GLOBAL const A* values, u32 value_stride, bool is_of_rows) {
    C sum = ZERO;
    NO_UNROLL for (; steps > 0; steps -= RUN) {
        C run = ZERO;
        NO_UNROLL for (i32 batch = MIN(steps, RUN); batch > 0; batch -= AHEAD, left -= AHEAD) {
            // A step past the lane's end reads x[0]. Testing for it again would make the compiler
            // run the steps one by one.
            u32 offset[AHEAD];
            A value[AHEAD];
            UNROLL for (i32 step = 0; step < AHEAD; step++) {
                offset[step] = 0 - origin, value[step] = MAKE(A, 0, 0);
                if (step < left) {
                    offset[step] = width == 2 ? STREAM(u16, list) : STREAM(u32, list);
                    value[step] = STREAM(A, values);
                }
                list += list_stride * width, values += value_stride;
                // Otherwise the compiler keeps each multiple of a stride in registers.
                if (!is_of_rows) {
                    SETTLE(list);
                    SETTLE(values);
                }
            }
            KEEP_ORDER();
            X input[AHEAD];
            UNROLL for (i32 step = 0; step < AHEAD; step++) input[step] = CACHED(X, x + (origin + offset[step]));
            UNROLL for (i32 step = 0; step < AHEAD; step++) {
                C longer = add(run, TERM(value[step], input[step]));
                run = step < left ? longer : run;
            }
        }
        sum = add(sum, run);
    }
    return sum;
}

#define ADD_LANE(width, list_stride, value_stride) \
    add_lane(flags, from, lane.origin, chosen ? lane.len : 0, steps, lists + (u64)header.lists * 32 + lane.list_start * (width), \
             width, list_stride, values + (u64)header.values * TEAM + LANE, value_stride, is_of_rows)
// Copies of the loop would only slow down a compiler for CPUs.
#define ADD_LANE_OF_ANY_WIDTH(list_stride, value_stride) \
    (!HAS_WARPS ? ADD_LANE(header.is_narrow ? 2 : 4, list_stride, value_stride) \
     : header.is_narrow ? ADD_LANE(2, list_stride, value_stride) : ADD_LANE(4, list_stride, value_stride))

// A share of `piece_share / 2^32` of the groups take pieces until none is left. Their scattered
// reads thus overlap the rows' streaming ones, and come when the rows are near the same columns.
// Each other group takes `turns` batches, which have a slice of rows for each team.
KERNEL_RESIDENT(TEAMS * TEAM, RESIDENT_GROUPS)
multiply_slices(UPDATE_PARAMETERS, DENSE_IN(X, x), u32 pieces_len, u32 piece_groups, u32 piece_share, u32 batches,
                u32 turns, IN(Header) headers, IN(u16) lanes, IN(Piece) pieces, IN(W) offsets, IN(u8) lists,
                IN(A) values, OUT(C) partials) {
    TEAM_STATE(TEAMS * TEAM);
    SHARED Header own_headers[MOST_TURNS * TEAMS];
    SHARED u64 own_lanes[MOST_TURNS * TEAMS * TEAM / 4];
    const u32 before = MIN((u32)((u64)GROUP_ID * piece_share >> 32), piece_groups);
    const bool is_piece = MIN((u32)((u64)(GROUP_ID + 1) * piece_share >> 32), piece_groups) > before;
    GLOBAL const X* from = x + x_start;
    SETTLE(from);

    // One wait for memory tells all that the group's slices need before their entries.
    const u32 first = is_piece ? 0 : (GROUP_ID - before) * turns * TEAMS;
    const u32 count = is_piece ? 0 : MIN(turns * TEAMS, batches * TEAMS - first);
    if (LOCAL_ID < count) own_headers[LOCAL_ID] = headers[pieces_len + first + LOCAL_ID];
    NO_UNROLL for (u32 at = LOCAL_ID; at < count * TEAM / 4; at += TEAMS * TEAM)
        own_lanes[at] = STREAM(u64, lanes + ((u64)first * TEAM + 4 * at));
    group_sync();

    // A sorted window starts with its longest rows, so teams swap ends at each turn.
    NO_UNROLL for (u32 at = TEAM_IN_GROUP; at < count; at = (at + TEAMS) ^ (TEAMS - 1)) {
        const Header header = own_headers[at];
        const Lane lane = lane_of_rows(first + at, header, ((LOCAL const u16*)own_lanes)[at * TEAM + LANE]);
        bool chosen = lane.has_row;
        if (flags & HAS_MASK) chosen = chosen && IS_CHOSEN(lane.row);
        const u32 steps = header.steps, is_of_rows = true;
        const C sum = !HAS_WARPS ? ADD_LANE_OF_ANY_WIDTH(lane.list_stride, TEAM)
                    : header.shares_lists ? ADD_LANE_OF_ANY_WIDTH(1, TEAM) : ADD_LANE_OF_ANY_WIDTH(TEAM, TEAM);
        if (chosen) STORE(lane.row, 0, sum);
    }
    const u32 number = is_piece ? before * TEAMS + TEAM_IN_GROUP : pieces_len;
    SKIP_REST_IF(number >= pieces_len);

    C sum = ZERO;
    u32 runs = 0;
    if (is_piece && IS_CHOSEN(pieces[number].row)) {
        const Header header = headers[number];
        const Lane lane = lane_of_piece(pieces[number], header);
        const u32 steps = RUN, chosen = true, is_of_rows = false;
        runs = header.list_count;
        sum = ADD_LANE_OF_ANY_WIDTH(runs, runs);
    }
    sum = add_runs(team, sum, runs);
    if (runs > 0 && LANE == 0) {
        const Piece piece = pieces[number];
        const W start = offsets[piece.row];
        if (offsets[piece.row + 1] - start <= PIECE) STORE(piece.row, 0, sum);
        else partials[PARTIAL_SLOT(start, piece.number)] = sum;
    }
}
