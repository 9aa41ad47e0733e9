// A crew sums a bundle for a slab of columns, each item for WIDTH of them, and reads each row of x
// once for all twins. Entries pass through local memory a chunk at a time; the next chunk is on its
// way meanwhile.

#define CHUNK MIN(RUN, 2 * LANES)
#define ITEMS (CHUNK / LANES)
#define SLAB (LANES * WIDTH)
#define AHEAD 4
#define FOR_ITEMS UNROLL for (u32 item = 0; item < ITEMS; item++)
#define FOR_AHEAD UNROLL for (i32 step = 0; step < AHEAD; step++)

typedef struct { W column[ITEMS]; A value[TWINS][ITEMS]; } Fetched;
typedef struct ALIGNED(16) { W column[AHEAD]; C factor[TWINS][AHEAD]; } Batch;

// Not as a stream, since other bundles want the rest of each line.
FUNCTION void fetch(Fetched* fetched, Turn turn, u32 first, IN(W) columns, IN(A) values) {
    FOR_ITEMS {
        const u32 at = first + item * LANES + PLACE;
        if (at >= turn.len) continue;
        fetched->column[item] = CACHED(W, columns + (turn.start + at));
        FOR_TWINS fetched->value[twin][item] = CACHED(A, values + (turn.start + MIN(twin, turn.twins - 1u) * turn.len + at));
    }
}

// The first `left` entries count, and there is at least one.
FUNCTION void add_batch(Sums* sums, LOCAL const Batch* batch, i32 left, GLOBAL const X* x, u32 row_bytes) {
    W column[AHEAD];
    Inputs inputs[AHEAD];
    FOR_AHEAD column[step] = batch->column[step];
    FOR_AHEAD if (step == 0 || step < left) inputs[step] = load_inputs(row_at(x, column[step], row_bytes));
    FOR_TWINS {
        C factor[AHEAD];
        FOR_AHEAD factor[step] = batch->factor[twin][step];
        FOR_AHEAD FOR_WIDTH {
            const C longer = add(sums[twin].at[part], mul(factor[step], CONVERT(X, C, inputs[step].at[part])));
            sums[twin].at[part] = step == 0 || step < left ? longer : sums[twin].at[part];
        }
    }
}

KERNEL_RESIDENT(TEAMS * TEAM, RESIDENT_GROUPS)
multiply_bundles(UPDATE_PARAMETERS, DENSE_IN(X, x), u64 cols, u32 packs_y, u32 slabs, IN(A) values, BUNDLE_PARAMETERS) {
    TEAM_STATE(TEAMS * TEAM);
    SHARED Turn turns[TEAMS * TURN_SLOTS];
    // The spare batch puts each crew on other banks.
    SHARED Batch staged[TEAMS * CREWS][CHUNK / AHEAD + 1];
    LOCAL Batch* batches = staged[LOCAL_ID / LANES];
    // As constants these save a short row a good part of its instructions.
    if (IS_PLAIN) flags = 0, packs_y = slabs = 1, cols = x_down = SLAB;
    const u32 slab_col = GROUP_ID % slabs * SLAB, col = slab_col + PLACE * WIDTH, row_bytes = x_down * sizeof(X);
    const bool active = col < cols;
    GLOBAL const X* from = x + x_start + (active ? col : 0);
    SETTLE(from);

    const Turn own = fetch_turns(team, turns, GROUP_ID / slabs, len, bundles);
    Fetched fetched = {0};
    fetch(&fetched, TURN(turns, 0), 0, columns, values);
    if (is_square) prefetch_rows(x + x_start + slab_col, row_bytes, own, MIN(cols - slab_col, (u64)SLAB) * sizeof(X));
    NO_UNROLL for (u32 number = 0; number < TURNS; number++) {
        const Turn turn = TURN(turns, number);
        Sums totals[TWINS], sums[TWINS];
        FOR_TWINS totals[twin] = sums[twin] = no_sums();
        u32 first = 0;
        NO_UNROLL do {
            team_sync();
            FOR_ITEMS {
                const u32 at = item * LANES + PLACE;
                batches[at / AHEAD].column[at % AHEAD] = fetched.column[item];
                FOR_TWINS batches[at / AHEAD].factor[twin][at % AHEAD] = factor_of(flags, fetched.value[twin][item]);
            }
            team_sync();
            i32 left = MIN((i32)(turn.len - first), CHUNK);
            first += CHUNK;
            fetch(&fetched, TURN(turns, number + (first >= turn.longest)), first < turn.longest ? first : 0, columns, values);
            NO_UNROLL for (LOCAL const Batch* batch = batches; left > 0; left -= AHEAD) add_batch(sums, batch++, left, from, row_bytes);
            if (HAS_RUNS && (first % RUN == 0 || first >= turn.longest)) FOR_TWINS {
                FOR_WIDTH totals[twin].at[part] = add(totals[twin].at[part], sums[twin].at[part]);
                sums[twin] = no_sums();
            }
        } while (first < turn.longest);
        FOR_TWINS if (active && twin < turn.twins && IS_CHOSEN(turn.row + twin))
            STORE_SUMS(turn.row + twin, HAS_RUNS ? totals[twin] : sums[twin]);
    }
}
