// Sorts a short list in one launch: a team counts the elements that go before each. If it `thins`, the
// order stays and each repeat becomes MISSING.
KERNEL(TEAMS * TEAM) order_few(u64 len, u32 thins, IN(W) list, OUT(W) result) {
    TEAM_STATE(TEAMS * TEAM);
    const u32 at = MIN(TEAM_ID, len - 1);
    const W own = list[at];
    u32 before = 0;
    _Pragma("unroll 8") for (u32 other = LANE; other < (u32)len; other += TEAM) {
        W theirs = list[other];
        before += (theirs == own && other < at) || (theirs < own && !thins);
    }
    u32 total = 0;
    for (u32 bit = 0; (len / TEAM + 1) >> bit != 0; bit++) {
        u32 votes = team_ballot(team, before >> bit & 1);
        total += count_ones(votes) << bit;
    }
    if (LANE == 0 && TEAM_ID < len) result[thins ? at : total] = thins && total > 0 ? MISSING(W) : own;
}
