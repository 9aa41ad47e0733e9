#define PIECE (RUN * RUN)
#define CAN_NARROW(low, high) ((high) - (low) <= 0xffff)

// What a row brings to its slice: its length, and the range of its (column - row).
typedef struct { i64 low, high; u32 len; } Row;

// The header of the slice whose lanes have `rows`, and what it costs in bytes.
FUNCTION Header plan_slice(LOCAL const Row* rows, u32 list_count, bool shares_lists, u32 value_size, u32* bytes) {
    Row all = {0x7fffffffffffffffL, -0x7fffffffffffffffL, 0};
    for (u32 lane = 0; lane < TEAM; lane++) {
        Row row = rows[lane];
        if (row.len > 0) all.low = MIN(all.low, row.low), all.high = MAX(all.high, row.high), all.len = MAX(all.len, row.len);
    }
    bool is_narrow = all.len > 0 && CAN_NARROW(all.low, all.high);
    Header header = {0, 0, is_narrow ? (u32)all.low : 0, (u8)all.len, (u8)list_count, is_narrow, shares_lists};
    *bytes = all.len * (TEAM * value_size + list_count * (is_narrow ? 2 : 4));
    return header;
}

// Plans a window both ways and keeps the smaller. Rows too long for a lane are added to `found`.
KERNEL(GROUP) plan_windows(u64 rows, IN(W) offsets, IN(W) columns, u32 value_size, OUT(Header) headers, OUT(u16) lanes,
                           OUT(Piece) found, GLOBAL u64* found_len) {
    SHARED Row in_order[GROUP], sorted[GROUP];
    SHARED u32 keys[GROUP], hashes[GROUP], costs[2];
    SHARED u8 leaders[GROUP];
    const u64 row = (u64)GROUP_ID * GROUP + LOCAL_ID;
    const u32 slice_start = LOCAL_ID - LANE;
    const W start = row < rows ? offsets[row] : 0, full_len = row < rows ? offsets[row + 1] - start : 0;
    keys[LOCAL_ID] = MIN(full_len, (W)MOST_STEPS + 1);
    if (LOCAL_ID < 2) costs[LOCAL_ID] = 0;
    group_sync();

    // A row of several runs with few like it would leave most of its slice empty.
    u32 alike = 0;
    for (u32 other = 0; full_len > RUN && other < GROUP; other++) alike += 2 * keys[other] > full_len && keys[other] <= MOST_STEPS;
    const bool is_cut = full_len > MOST_STEPS || (full_len > RUN && alike < TEAM / 4);
    if (is_cut) {
        u64 count = ((u64)full_len + PIECE - 1) / PIECE, first = ATOMIC_ADD(u64, found_len, count);
        for (u64 number = 0; number < count; number++) {
            Piece piece = {(W)row, (W)number};
            found[first + number] = piece;
        }
    }
    Row own = {0, 0, is_cut ? 0 : (u32)full_len};
    if (own.len > 0) own.low = (i64)columns[start] - (i64)row, own.high = (i64)columns[start + own.len - 1] - (i64)row;
    u32 hash = own.len;
    _Pragma("unroll 4") for (u32 at = 0; at < own.len; at++) hash = (hash ^ hash >> 15) * 0x9e3779b1u + (u32)(columns[start + at] - row);
    group_sync();
    in_order[LOCAL_ID] = own, hashes[LOCAL_ID] = hash, keys[LOCAL_ID] = own.len * GROUP + (GROUP - 1 - LOCAL_ID);
    group_sync();

    // The first lane with the same offsets leads. The hash only finds it; the entries decide.
    u32 leader = slice_start;
    while (hashes[leader] != hash) leader++;
    bool same = in_order[leader].len == own.len;
    if (same && leader != LOCAL_ID && own.len > 0) {
        const W gap = LOCAL_ID - leader, theirs = offsets[row - gap];
        _Pragma("unroll 4") for (u32 at = 0; at < own.len; at++) same &= columns[start + at] - columns[theirs + at] == gap;
    }
    if (!same) leader = LOCAL_ID;
    leaders[LOCAL_ID] = leader == LOCAL_ID;
    u32 rank = 0;
    _Pragma("unroll 8") for (u32 other = 0; other < GROUP; other++) rank += keys[other] > keys[LOCAL_ID];
    sorted[rank] = own;
    group_sync();

    u32 list = 0, list_count = 0, bytes[2];
    for (u32 other = slice_start; other < slice_start + TEAM; other++) list += other < leader && leaders[other], list_count += leaders[other];
    Header shared, unshared;
    if (LANE == 0) {
        shared = plan_slice(in_order + slice_start, list_count, true, value_size, &bytes[0]);
        unshared = plan_slice(sorted + slice_start, TEAM, false, value_size, &bytes[1]);
        ATOMIC_ADD(u32, &costs[0], bytes[0]);
        ATOMIC_ADD(u32, &costs[1], bytes[1]);
    }
    group_sync();
    const bool shares = costs[0] <= costs[1];
    const u32 len = is_cut || row >= rows ? NO_ROW : own.len;
    lanes[(u64)GROUP_ID * GROUP + (shares ? LOCAL_ID : rank)] = len | (shares ? list : LOCAL_ID) << 8;
    if (LANE == 0) headers[(u64)GROUP_ID * (GROUP / TEAM) + TEAM_IN_GROUP] = shares ? shared : unshared;
}

KERNEL(GROUP) place_pieces(u64 len, IN(Piece) found, u64 cols, IN(W) offsets, IN(W) columns, u32 bits, OUT(u32) places) {
    FOR_EACH(at, len) {
        float share = (float)columns[offsets[found[at].row] + found[at].number * PIECE] / (float)cols;
        places[at] = MIN((u32)(share * (1u << bits)), (1u << bits) - 1);
    }
}

// Joins the headers of pieces and of rows, and counts the space that each needs.
KERNEL(GROUP) size_slices(u64 count, u64 pieces_len, IN(Piece) found, IN(u32) order, IN(Header) row_headers,
                          IN(W) offsets, IN(W) columns, OUT(Header) headers, OUT(Piece) pieces, OUT(u32) value_units,
                          OUT(u32) list_units) {
    FOR_EACH(slice, count) {
        Header header;
        u32 steps = RUN;
        if (slice < pieces_len) {
            const Piece piece = pieces[slice] = found[order[slice]];
            const W first = offsets[piece.row] + piece.number * PIECE, len = MIN(offsets[piece.row + 1] - first, (W)PIECE);
            const bool is_narrow = CAN_NARROW(columns[first], columns[first + len - 1]);
            Header of_piece = {0, 0, is_narrow ? (u32)columns[first] : 0, (u8)((len - 1) % RUN + 1), (u8)((len + RUN - 1) / RUN), is_narrow, false};
            header = of_piece;
            value_units[slice] = header.list_count;
        } else {
            header = row_headers[slice - pieces_len];
            value_units[slice] = steps = header.steps;
        }
        headers[slice] = header;
        list_units[slice] = (steps * header.list_count * (header.is_narrow ? 2 : 4) + LIST_UNIT - 1) / LIST_UNIT;
    }
}

KERNEL(GROUP) write_starts(u64 count, IN(u32) value_starts, IN(u32) list_starts, OUT(Header) headers) {
    FOR_EACH(slice, count) headers[slice].values = value_starts[slice], headers[slice].lists = list_starts[slice];
}

KERNEL(TEAMS * TEAM) write_lists(u64 count, u64 pieces_len, IN(Header) headers, IN(u16) lanes, IN(Piece) pieces,
                                 IN(W) offsets, IN(W) columns, OUT(u8) lists) {
    if (TEAM_ID >= count) return;
    const Header header = headers[TEAM_ID];
    const Lane lane = LANE_OF(TEAM_ID, header);
    if (lane.len == 0) return;
    // Lanes that share a list all write the same to it.
    columns += offsets[lane.row] + lane.skipped;
    lists += (u64)header.lists * LIST_UNIT;
    _Pragma("unroll 8") for (u32 step = 0; step < lane.len; step++) {
        const u32 slot = lane.list_start + step * lane.list_stride;
        const u32 column = columns[step];
        if (header.is_narrow) ((GLOBAL u16*)lists)[slot] = (u16)(column - lane.origin);
        else ((GLOBAL u32*)lists)[slot] = column - lane.origin;
    }
}
