// Values are only moved and compared, so A is a type of their size.

#define PLACES 4096
#define NO_ENTRY (~0u)

typedef union { A value; u32 words[(sizeof(A) + 3) / 4]; } Bits;

// Where `values[entry]` is in a hash table. A place holds the first entry to bring a value, and above that its code.
FUNCTION u32 place_of(IN(A) values, u32 entry, LOCAL u32* places, LOCAL u32* count, bool adds) {
    Bits own, other;
    own.value = values[entry];
    u32 place = 0;
    UNROLL for (u32 word = 0; word < sizeof(A) / 4; word++) place = (place ^ place >> 15 ^ own.words[word]) * 0x9e3779b1u;
    for (place >>= 20;; place = (place + 1) % PLACES) {
        u32 held = PEEK(u32, LOCAL, ((volatile LOCAL u32*)places)[place]);
        if (adds && held == NO_ENTRY && (held = ATOMIC_CAS(u32, &places[place], NO_ENTRY, entry)) == NO_ENTRY) {
            ATOMIC_OR(u32, &places[place], ATOMIC_ADD(u32, count, 1) << 16);
            return place;
        }
        other.value = values[held & 0xffff];
        bool same = true;
        UNROLL for (u32 word = 0; word < sizeof(A) / 4; word++) same &= own.words[word] == other.words[word];
        if (same) return place;
    }
}

// The first packed place and the steps of a lane's slice, and the first entry and the length of its run.
typedef struct { u32 first, steps, entry, len; } Lane;

FUNCTION Lane lane_at(u32 number, GLOBAL const u8* words, LOCAL const u32* runs) {
    const Slice slice = ((GLOBAL const Slice*)words)[number / TEAM];
    const u32 slot = SLOT_OF(((GLOBAL const u16*)(words + SLICE_START(slice)))[LANE]), run = slot == IDLE_LANE ? 0 : runs[slot];
    Lane lane = {FIRST_STEP(slice) * TEAM, STEPS_OF(slice), RUN_ENTRY(run), RUN_LEN(run)};
    return lane;
}

#define FIND_TILE \
    SHARED u32 runs[SLOTS]; \
    const Tile tile = tiles[GROUP_ID]; \
    const Header header = headers[GROUP_ID]; \
    const u32 rows = tile.end_row - tile.first_row, entries = tile.end_entry - tile.first_entry; \
    GLOBAL const u8* words = all_words + (u64)header.words * WORD_UNIT

KERNEL(GROUP) pack_values(IN(Tile) tiles, IN(Header) headers, IN(u8) all_words, IN(W) offsets, IN(A) all_values, OUT(A) all_packed) {
    SHARED u32 places[PLACES], count;
    FIND_TILE;
    GLOBAL const A* values = all_values + tile.first_entry;
    GLOBAL A* packed = all_packed + (u64)header.values * TEAM;
    for (u32 place = LOCAL_ID; place < PLACES; place += GROUP) places[place] = NO_ENTRY;
    if (LOCAL_ID == 0) count = 0;
    find_runs(tile, offsets, runs);

    // A dictionary must fit a product's local memory, and save an eighth to repay its lookups.
    const u32 allowed = entries * (u32)sizeof(A) / 8 * 7;
    const u32 most = MIN(MIN((u32)POOL_BYTES - SLOT_BYTES(rows, entries), allowed) / (u32)sizeof(A), (u32)PLACES * 3 / 4);
    for (u32 entry = LOCAL_ID; HAS_DICTIONARIES && entry < entries && PEEK(u32, LOCAL, *(volatile LOCAL u32*)&count) <= most; entry += GROUP)
        place_of(values, entry, places, &count, true);
    group_sync();
    const u32 distinct = count <= most && CODES_START(count) + CODE_BYTES(count) * header.steps * TEAM <= allowed ? count : 0;
    if (HAS_DICTIONARIES && LOCAL_ID == 0) ((GLOBAL u32*)all_packed)[GROUP_ID] = distinct;

    for (u32 place = LOCAL_ID; distinct > 0 && place < PLACES; place += GROUP)
        if (places[place] != NO_ENTRY) packed[places[place] >> 16] = values[places[place] & 0xffff];
    // A product loads the dictionary 16 bytes at a time, and an idle lane's first value.
    if ((distinct + LOCAL_ID) * sizeof(A) < ROUND_UP(distinct * (u32)sizeof(A), 16)) packed[distinct + LOCAL_ID] = values[0];
    GLOBAL u8* codes = (GLOBAL u8*)packed + CODES_START(distinct);
    NO_UNROLL for (u32 number = LOCAL_ID; number < header.slices * TEAM; number += GROUP) {
        const Lane lane = lane_at(number, words, runs);
        if (distinct == 0) {
            _Pragma("unroll 8") for (u32 step = 0; step < MAX(lane.len, 1u); step++) packed[lane.first + step * TEAM + LANE] = values[lane.entry + step];
            continue;
        }
        NO_UNROLL for (u32 step = 0; distinct > 1 && step < lane.steps; step++) {
            const u32 code = step < lane.len ? places[place_of(values, lane.entry + step, places, &count, false)] >> 16 : 0;
            if (CODE_BYTES(distinct) == 1) codes[lane.first + PLACE(step, lane.steps)] = code;
            else ((GLOBAL u16*)codes)[lane.first + PLACE(step, lane.steps)] = code;
        }
    }
}

KERNEL(GROUP) unpack_values(IN(Tile) tiles, IN(Header) headers, IN(u8) all_words, IN(W) offsets, IN(A) all_packed, OUT(A) values) {
    FIND_TILE;
    find_runs(tile, offsets, runs);
    const u32 distinct = HAS_DICTIONARIES ? ((GLOBAL const u32*)all_packed)[GROUP_ID] : 0;
    GLOBAL const A* packed = all_packed + (u64)header.values * TEAM;
    GLOBAL const u8* codes = (GLOBAL const u8*)packed + CODES_START(distinct);
    NO_UNROLL for (u32 number = LOCAL_ID; number < header.slices * TEAM; number += GROUP) {
        const Lane lane = lane_at(number, words, runs);
        NO_UNROLL for (u32 step = 0; step < lane.len; step++) {
            const u32 at = lane.first + (distinct == 0 ? step * TEAM + LANE : PLACE(step, lane.steps));
            const u32 source = distinct == 0 ? at : distinct == 1 ? 0 : CODE_BYTES(distinct) == 1 ? codes[at] : ((GLOBAL const u16*)codes)[at];
            values[tile.first_entry + lane.entry + step] = packed[source];
        }
    }
}
