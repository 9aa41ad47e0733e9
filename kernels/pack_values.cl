#define AHEAD 8

KERNEL(TEAMS * TEAM) pack_values(u64 count, u64 pieces_len, IN(Header) headers, IN(u16) lanes, IN(Piece) pieces,
                                 IN(W) offsets, IN(A) values, OUT(A) packed) {
    if (TEAM_ID >= count) return;
    const Header header = headers[TEAM_ID];
    const Lane lane = LANE_OF(TEAM_ID, header);
    if (lane.len == 0) return;
    values += offsets[lane.row] + lane.skipped;
    packed += (u64)header.values * TEAM + LANE;
    for (u32 first = 0; first < lane.len; first += AHEAD) {
        A loaded[AHEAD];
        UNROLL for (u32 step = 0; step < AHEAD; step++)
            if (first + step < lane.len) loaded[step] = values[first + step];
        UNROLL for (u32 step = 0; step < AHEAD; step++)
            if (first + step < lane.len) packed[(first + step) * lane.value_stride] = loaded[step];
    }
}

KERNEL(TEAMS * TEAM) unpack_values(u64 count, u64 pieces_len, IN(Header) headers, IN(u16) lanes, IN(Piece) pieces,
                                   IN(W) offsets, IN(A) packed, OUT(A) values) {
    if (TEAM_ID >= count) return;
    const Header header = headers[TEAM_ID];
    const Lane lane = LANE_OF(TEAM_ID, header);
    for (u32 step = 0; step < lane.len; step++)
        values[offsets[lane.row] + lane.skipped + step] = packed[(u64)header.values * TEAM + LANE + step * lane.value_stride];
}
