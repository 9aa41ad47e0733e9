// Sums terms that are listed by entry, and within an entry in order. Entry `nnz` takes the masked ones.
// Each lane looks at one term, and sums the entry that starts there. But one lane would wait for each
// load in turn, so the whole team fetches the terms of a long entry, and only the additions are serial.

#define FETCHES 8
#define BATCH (FETCHES * TEAM)
#define LISTED(at) mul(A_VALUE(lefts[at]), B_VALUE(rights[at]))

KERNEL(TEAMS * TEAM) sum_listed(u64 count, u64 nnz, IN(W) entries, IN(W) lefts, IN(W) rights, TERMS, OUT(Y) values,
                                OUT(flag) hits) {
    SHARED C batches[TEAMS * BATCH];
    TEAM_STATE(TEAMS * TEAM);
    LOCAL C* batch = batches + TEAM_IN_GROUP * BATCH;
    const u64 window = TEAM_ID * TEAM, own = window + LANE;
    const W entry = own < count ? entries[own] : nnz;
    const bool starts = entry < nnz && (own == 0 || entries[own - 1] != entry);
    // The entry that fills the next team's window, if any.
    const W long_entry = window + 2 * TEAM <= count ? entries[window + 2 * TEAM - 1] : nnz;
    if (starts && entry != long_entry) {
        C sum = ZERO;
        NO_UNROLL for (u64 at = own; at < count && entries[at] == entry; at++) sum = add(sum, LISTED(at));
        values[entry] = FINISH(sum);
        if (hits) hits[entry] = 1;
    }

    const u32 leader = TEAM_MAX(u32, team, starts && entry == long_entry ? LANE + 1 : 0);
    const u64 first = window + leader - 1;
    const u64 len = leader ? LOWER_BOUND(W, entries, window + 2 * TEAM, count, long_entry + 1) - first : 0;
    C sum = ZERO;
    NO_UNROLL for (u64 done = 0; done < len; done += BATCH) {
        const u32 last = MIN(len - done, BATCH) - 1;
        C terms[FETCHES];
        // Lanes past the end take the last term again, so that no load waits behind a branch.
        UNROLL for (u32 at = 0; at < FETCHES; at++) terms[at] = LISTED(first + done + MIN(at * TEAM + LANE, last));
        team_sync();
        UNROLL for (u32 at = 0; at < FETCHES; at++) batch[at * TEAM + LANE] = terms[at];
        team_sync();
        _Pragma("unroll 16") for (u32 at = 0; at < (LANE == 0 ? last + 1 : 0); at++) sum = add(sum, batch[at]);
    }
    if (leader && LANE == 0) {
        values[long_entry] = FINISH(sum);
        if (hits) hits[long_entry] = 1;
    }
}
