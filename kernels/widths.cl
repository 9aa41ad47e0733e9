// What one item holds of a dense row: WIDTH neighbouring columns.

typedef struct ALIGNED(WIDTH * sizeof(X)) { X at[WIDTH]; } Inputs;
typedef struct ALIGNED(MIN(16, WIDTH * sizeof(Y))) { Y at[WIDTH]; } Outputs;
typedef struct ALIGNED(MIN(16, WIDTH * sizeof(C))) { C at[WIDTH]; } Sums;

#define FOR_WIDTH UNROLL for (u32 part = 0; part < WIDTH; part++)

FUNCTION Inputs load_inputs(GLOBAL const u8* from) {
#if HAS_WARPS
    union { Inputs inputs; Pair pair; u64 wide; u32 word; } loaded;
    if (sizeof(Inputs) == 16) loaded.pair = pair_cached((GLOBAL const Pair*)from);
    else if (sizeof(Inputs) == 8) loaded.wide = CACHED(u64, from);
    else if (sizeof(Inputs) == 4) loaded.word = CACHED(u32, from);
    else return *(GLOBAL const Inputs*)from;
    return loaded.inputs;
#else
    return *(GLOBAL const Inputs*)from;
#endif
}

FUNCTION Sums no_sums() {
    Sums sums;
    FOR_WIDTH sums.at[part] = ZERO;
    return sums;
}

FUNCTION void store_sums(UPDATE_PARAMETERS, u32 packs_y, u64 row, u64 col, Sums sums) {
    union { Outputs outputs; Pair pair; } result;
    GLOBAL Y* first = &DENSE_AT(y, row, col);
    if (flags & (SCALES_SUM | READS_Y)) {
        FOR_WIDTH result.outputs.at[part] = blend(alpha, beta, flags, sums.at[part], first + part * y_across);
    } else {
        FOR_WIDTH result.outputs.at[part] = CONVERT(C, Y, sums.at[part]);
    }
    // The output must not push the input's rows out of the cache.
    if (packs_y && sizeof(Outputs) == 16) write_streaming((GLOBAL Pair*)first, result.pair);
    else if (packs_y) *(GLOBAL Outputs*)first = result.outputs;
    else FOR_WIDTH first[part * y_across] = result.outputs.at[part];
}
#define STORE_SUMS(row, sums) store_sums(alpha, beta, flags, mask, y, y_start, y_down, y_across, packs_y, row, col, sums)
