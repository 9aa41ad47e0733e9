// A group keeps the first inputs in local memory, and its partitions take tile after tile.

typedef char ScratchFits[sizeof(Scratch) <= SCRATCH_BYTES ? 1 : -1];

FUNCTION void prefetch_entries(GLOBAL const void* array, u32 size, Tile tile) {
    const u32 at = MEMBER * 128;
    if (at < (tile.end_entry - tile.first_entry) * size) PREFETCH((GLOBAL const u8*)array + (u64)tile.first_entry * size + at);
}

KERNEL(PARTITIONS * GROUP) multiply_tiles(TILE_PARAMETERS, u64 len, u32 table_len DYNAMIC_SHARED_PARAMETER(memory)) {
    DYNAMIC_SHARED(memory);
    LOCAL X* table = (LOCAL X*)((LOCAL Scratch*)memory + PARTITIONS);
    for (u32 at = LOCAL_ID; at < table_len; at += PARTITIONS * GROUP) table[at] = x[x_start + at];
    group_sync();

    const u32 partition = LOCAL_ID / GROUP, step = GROUPS * PARTITIONS;
    u64 at = GROUP_ID * PARTITIONS + partition;
    Tile next = tiles[MIN(at, len - 1)];
    NO_UNROLL for (; at < len; at += step) {
        const Tile tile = next;
        next = tiles[MIN(at + step, len - 1)];
        prefetch_entries(columns, sizeof(W), next);
        prefetch_entries(values, sizeof(A), next);
        multiply_tile(TILE_ARGUMENTS, tile, (LOCAL Scratch*)memory + partition, table, table_len);
    }
}
