// Prefix sums over a length that only the device knows, in two launches with the same groups: the
// first leaves each group's sum, and in the second each group adds up those before it.

// This item's part of `0..len`.
#define SHARE_OF(len, first, last) \
    u64 share = ((len) + (u64)GROUPS * GROUP - 1) / ((u64)GROUPS * GROUP); \
    u64 first = MIN(len, ((u64)GROUP_ID * GROUP + LOCAL_ID) * share), last = MIN(len, first + share)
#define IS_LAST_ITEM (GROUP_ID == GROUPS - 1 && LOCAL_ID == GROUP - 1)

FUNCTION void leave_sum(Team team, LOCAL u64* scratch, u64 sum, OUT(u64) sums) {
    u64 total;
    GROUP_SCAN(u64, team, scratch, sum, &total);
    if (LOCAL_ID == 0) sums[GROUP_ID] = total;
}

FUNCTION u64 sum_before(Team team, LOCAL u64* scratch, u64 sum, IN(u64) sums) {
    u64 part = 0, earlier, total;
    for (u32 other = LOCAL_ID; other < GROUP_ID; other += GROUP) part += sums[other];
    GROUP_SCAN(u64, team, scratch, part, &earlier);
    return earlier + GROUP_SCAN(u64, team, scratch, sum, &total);
}
