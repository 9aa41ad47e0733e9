// A subwarp sums a supernode for a slab of columns, each item for WIDTH of them, and reads each row of x
// once for all its rows. Entries pass through local memory a chunk at a time; the next chunk is on its
// way meanwhile.

#define CHUNK MIN(RUN, 2 * LANES)
#define ITEMS (CHUNK / LANES)
#define SLAB (LANES * WIDTH)
#define AHEAD 4
#define FOR_ITEMS UNROLL for (u32 item = 0; item < ITEMS; item++)
#define FOR_AHEAD UNROLL for (i32 step = 0; step < AHEAD; step++)

typedef struct { W column[ITEMS]; A value[HEIGHT][ITEMS]; } Fetched;
typedef struct ALIGNED(16) { W column[AHEAD]; C factor[HEIGHT][AHEAD]; } Batch;

// Not as a stream, since other supernodes want the rest of each line.
FUNCTION void fetch(Fetched* fetched, Turn turn, u32 first, IN(W) columns, IN(A) values) {
    FOR_ITEMS {
        const u32 at = first + item * LANES + PLACE;
        if (at >= turn.len) continue;
        fetched->column[item] = CACHED(W, columns + (turn.start + at));
        FOR_HEIGHT fetched->value[line][item] = CACHED(A, values + (turn.start + MIN(line, turn.height - 1u) * turn.len + at));
    }
}

// The first `left` entries count, and there is at least one.
FUNCTION void add_batch(Sums* sums, LOCAL const Batch* batch, i32 left, GLOBAL const X* x, u32 row_bytes) {
    W column[AHEAD];
    Inputs inputs[AHEAD];
    FOR_AHEAD column[step] = batch->column[step];
    FOR_AHEAD if (step == 0 || step < left) inputs[step] = load_inputs(row_at(x, column[step], row_bytes));
    FOR_HEIGHT {
        C factor[AHEAD];
        FOR_AHEAD factor[step] = batch->factor[line][step];
        FOR_AHEAD FOR_WIDTH {
            const C longer = add(sums[line].at[part], mul(factor[step], CONVERT(X, C, inputs[step].at[part])));
            sums[line].at[part] = step == 0 || step < left ? longer : sums[line].at[part];
        }
    }
}

KERNEL_RESIDENT(TEAMS * TEAM, RESIDENT_GROUPS)
multiply_supernodes(UPDATE_PARAMETERS, DENSE_IN(X, x), u64 cols, u32 packs_y, u32 slabs, IN(A) values, SUPERNODE_PARAMETERS) {
    TEAM_STATE(TEAMS * TEAM);
    SHARED Turn turns[TEAMS * TURN_SLOTS];
    // The spare batch puts each subwarp on other banks.
    SHARED Batch staged[TEAMS * SUBWARPS][CHUNK / AHEAD + 1];
    LOCAL Batch* batches = staged[LOCAL_ID / LANES];
    // As constants these save a short row a good part of its instructions.
    if (IS_PLAIN) flags = 0, packs_y = slabs = 1, cols = x_down = SLAB;
    const u32 slab_col = GROUP_ID % slabs * SLAB, col = slab_col + PLACE * WIDTH, row_bytes = x_down * sizeof(X);
    const bool active = col < cols;
    GLOBAL const X* from = x + x_start + (active ? col : 0);
    SETTLE(from);

    const Turn own = fetch_turns(team, turns, GROUP_ID / slabs, len, supernodes);
    Fetched fetched = {0};
    fetch(&fetched, TURN(turns, 0), 0, columns, values);
    if (is_square) prefetch_rows(x + x_start + slab_col, row_bytes, own, MIN(cols - slab_col, (u64)SLAB) * sizeof(X));
    NO_UNROLL for (u32 number = 0; number < TURNS; number++) {
        const Turn turn = TURN(turns, number);
        Sums totals[HEIGHT], sums[HEIGHT];
        FOR_HEIGHT totals[line] = sums[line] = no_sums();
        u32 first = 0;
        NO_UNROLL do {
            team_sync();
            FOR_ITEMS {
                const u32 at = item * LANES + PLACE;
                batches[at / AHEAD].column[at % AHEAD] = fetched.column[item];
                FOR_HEIGHT batches[at / AHEAD].factor[line][at % AHEAD] = factor_of(flags, fetched.value[line][item]);
            }
            team_sync();
            i32 left = MIN((i32)(turn.len - first), CHUNK);
            first += CHUNK;
            fetch(&fetched, TURN(turns, number + (first >= turn.longest)), first < turn.longest ? first : 0, columns, values);
            NO_UNROLL for (LOCAL const Batch* batch = batches; left > 0; left -= AHEAD) add_batch(sums, batch++, left, from, row_bytes);
            if (HAS_RUNS && (first % RUN == 0 || first >= turn.longest)) FOR_HEIGHT {
                FOR_WIDTH totals[line].at[part] = add(totals[line].at[part], sums[line].at[part]);
                sums[line] = no_sums();
            }
        } while (first < turn.longest);
        FOR_HEIGHT if (active && line < turn.height && IS_CHOSEN(turn.row + line))
            STORE_SUMS(turn.row + line, HAS_RUNS ? totals[line] : sums[line]);
    }
}
