// Sorts a short list in one launch: a team counts the elements that go before each. If it `thins`, the
// order stays and each repeat becomes MISSING.
KERNEL(TEAMS * TEAM) order_few(u64 len, u32 thins, IN(W) list, OUT(W) result) {
    TEAM_STATE(TEAMS * TEAM);
    const u32 at = MIN(TEAM_ID, len - 1);
    const W own = list[at];
    u32 before = 0;
    // With no branches, all loads of a round are under way at once.
    for (u32 first = LANE; first - LANE < (u32)len; first += 8 * TEAM) {
        UNROLL_WITH_WARPS for (u32 part = 0; part < 8; part++) {
            const u32 other = first + part * TEAM;
            const W theirs = list[MIN(other, (u32)len - 1)];
            before += ((theirs == own) & (other < at)) | ((theirs < own) & (other < (u32)len) & !thins);
        }
    }
    u32 total = 0;
    for (u32 bit = 0; (len / TEAM + 1) >> bit != 0; bit++) {
        u32 votes = team_ballot(team, before >> bit & 1);
        total += count_ones(votes) << bit;
    }
    if (LANE == 0 && TEAM_ID < len) result[thins ? at : total] = thins && total > 0 ? MISSING(W) : own;
}
