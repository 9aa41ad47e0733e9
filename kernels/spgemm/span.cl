// The pattern of rows whose columns lie within SPAN_WORDS words of 32. A team sets a bit for each in local memory.
// Neighbouring columns of B are common, so its rows are first turned into words, and set a word at a time.

typedef struct ALIGNED(8) { u32 number, bits; } Word;

// A row's words stand at its own positions, up to its element of `ends`. No span holds a wider row, so that is left out.
KERNEL(GROUP) make_words(u64 rows, IN(W) offsets, IN(W) columns, OUT(Word) words, OUT(W) ends) {
    FOR_EACH(row, rows) {
        const W start = offsets[row], end = offsets[row + 1];
        W next = start;
        if (start < end && columns[end - 1] / 32 - columns[start] / 32 < SPAN_WORDS) {
            Word word = {(u32)(columns[start] / 32), 0};
            _Pragma("unroll 4") for (W at = start; at < end; at++) {
                const W column = columns[at];
                if ((u32)(column / 32) != word.number) words[next++] = word, word.number = column / 32, word.bits = 0;
                word.bits |= 1u << column % 32;
            }
            words[next++] = word;
        }
        ends[row] = next;
    }
}

// With `c_offsets` it writes the rows' columns to `output`, and else their numbers.
KERNEL(SUMMING_TEAMS * TEAM) find_in_span(u64 first_item, u64 count, IN(W) items, IN(W) spans, IN(Word) words, IN(W) ends,
                                          FACTORS, IN(W) c_offsets, OUT(W) output) {
    SHARED u32 all_bits[SUMMING_TEAMS * SPAN_WORDS];
    SHARED Walk walks[SUMMING_TEAMS];
    TEAM_STATE(SUMMING_TEAMS * TEAM);
    const u64 item = (u64)GROUP_ID * SUMMING_TEAMS + TEAM_IN_GROUP;
    SKIP_REST_IF(item >= count);
    LOCAL u32* bits = all_bits + TEAM_IN_GROUP * SPAN_WORDS;
    LOCAL Walk* walk = walks + TEAM_IN_GROUP;
    const W row = items[first_item + item], first = spans[2 * (u64)row] / 32, start = a_offsets[row], end = a_offsets[row + 1];
    const u32 len = ROUND_UP((u32)(spans[2 * (u64)row + 1] / 32 - first) + 1, TEAM);
    for (u32 word = LANE; word < len; word += TEAM) bits[word] = 0;
    for (W done = start; done < end; done += TEAM) {
        Stretch own = {0, 0};
        u32 length = 0, begun = 0;
        if (done + LANE < end) own.shift = b_offsets[a_columns[done + LANE]], length = ends[a_columns[done + LANE]] - own.shift;
        const u32 through = TEAM_SCAN(u32, team, length), total = TEAM_READ(u32, team, through, TEAM - 1);
        own.shift -= through - length;
        stage(team, walk, own, length);
        for (u32 window = 0; window < total; window += WINDOW) {
            open_window(walk, window, through - length, length);
            const u32 last = MIN(total - window, (u32)WINDOW) - 1;
            NO_UNROLL for (u32 step = 0; step * TEAM <= last; step += AT_ONCE) {
                Word loaded[AT_ONCE];
                // Lanes past the end take the last word again, so that no load waits behind a branch.
                UNROLL for (u32 at = 0; at < AT_ONCE; at++) {
                    const W shift = walk->stretches[take_step(walk->heads[step + at], &begun)].shift;
                    loaded[at] = words[(W)(window + MIN((step + at) * TEAM + LANE, last) + shift)];
                }
                UNROLL for (u32 at = 0; at < AT_ONCE; at++) {
                    LOCAL u32* target = bits + (loaded[at].number - (u32)first);
                    // Lanes that read one word are served at once, but lanes that change it take turns.
                    const bool is_new = (loaded[at].bits & ~PEEK(u32, LOCAL, *(volatile LOCAL u32*)target)) != 0;
                    if (is_new && (step + at) * TEAM + LANE <= last) ATOMIC_OR(u32, target, loaded[at].bits);
                }
            }
        }
    }
    team_sync();

#if LISTS
    W next = c_offsets[row];
    for (u32 done = 0; done < len; done += TEAM) {
        u32 own = bits[done + LANE], filled = team_ballot(team, own != 0);
        // With few and full words, all lanes write one word's columns. Otherwise each writes its own.
        if (HAS_WARPS && (filled == 0 || team_ballot(team, count_ones(own) > count_ones(filled) / 2) != 0)) {
            for (; filled != 0; filled &= filled - 1) {
                const u32 word = done + trailing_zeros(filled), set = bits[word];
                if (set >> LANE & 1) output[next + count_ones(set & LANES_BELOW)] = (first + word) * 32 + LANE;
                next += count_ones(set);
            }
            continue;
        }
        const u32 through = TEAM_SCAN(u32, team, count_ones(own));
        for (W at = next + through - count_ones(own); own != 0; own &= own - 1) output[at++] = (first + done + LANE) * 32 + trailing_zeros(own);
        next += TEAM_READ(u32, team, through, TEAM - 1);
    }
#else
    u32 found = 0;
    for (u32 word = LANE; word < len; word += TEAM) found += count_ones(bits[word]);
    found = TEAM_SCAN(u32, team, found);
    if (LANE == TEAM - 1) output[row] = found;
#endif
}
