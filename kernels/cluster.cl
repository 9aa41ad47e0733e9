// Orders rows so that neighbours share columns. Cells of rows grow from seeds, a round at a time, and
// regions of cells do the same. This decides only the order in which rows run.

// A claim has its round in the top bits, so the earliest is the least, and a round can ignore its own.
#define UNCLAIMED 0xffffffffu
#define CLAIM(round, owner) ((round) << OWNER_BITS | (owner))
#define OWNER(claim) ((claim) & ((1u << OWNER_BITS) - 1))
#define IS_BEFORE(claim, round) ((claim) >> OWNER_BITS < (round))

FUNCTION u32 scramble(u32 number) {
    number = (number ^ number >> 16) * 0x9e3779b1u;
    number = (number ^ number >> 15) * 0x85ebca6bu;
    return number ^ number >> 16;
}

// Each stretch of `spacing` has one seed.
FUNCTION bool is_seed(u64 at, u32 spacing) {
    return at % spacing == scramble(at / spacing) % spacing;
}

FUNCTION void claim(GLOBAL u32* slot, u32 wanted) {
    if (wanted < PEEK(u32, GLOBAL, *slot)) ATOMIC_MIN(u32, slot, wanted);
}

// A row joins the cell that wins a vote of its columns, and then claims them for it.
KERNEL(GROUP) grow_cells(u64 rows, u32 round, u32 spacing, IN(W) offsets, IN(W) columns, GLOBAL u32* row_cells,
                         GLOBAL u32* column_claims) {
    FOR_EACH(row, rows) {
        if (round == 0 ? !is_seed(row, spacing) : row_cells[row] != UNCLAIMED) continue;
        const W start = offsets[row], end = offsets[row + 1];
        u32 cell = round == 0 ? row / spacing : UNCLAIMED, lead = 0;
        _Pragma("unroll 4") for (W at = start; round > 0 && at < end; at++) {
            const u32 vote = PEEK(u32, GLOBAL, column_claims[columns[at]]);
            if (!IS_BEFORE(vote, round)) continue;
            if (lead == 0) cell = OWNER(vote);
            lead += cell == OWNER(vote) ? 1 : -1;
        }
        if (cell == UNCLAIMED) continue;
        row_cells[row] = cell;
        _Pragma("unroll 4") for (W at = start; at < end; at++) claim(column_claims + columns[at], CLAIM(round, cell));
    }
}

KERNEL(GROUP) seed_regions(u64 cells, u32 spacing, OUT(u32) cell_claims) {
    FOR_EACH(cell, cells) cell_claims[cell] = is_seed(cell, spacing) ? cell / spacing : UNCLAIMED;
}

// An entry of one row in each `step` links the cell of its row with that of its column. The first
// round counts, of one link in each `sampled`, those that stay within a cell.
KERNEL(GROUP) grow_regions(u64 links, u32 step, u32 round, u64 sampled, IN(W) offsets, IN(W) columns, IN(u32) row_cells,
                           IN(u32) column_claims, GLOBAL u32* cell_claims, GLOBAL u32* inner) {
    FOR_EACH(link, links) {
        const u32 random = scramble(link * 16 + round);
        const u64 row = link * step + random % step;
        const W start = offsets[row];
        const u32 len = offsets[row + 1] - start;
        if (len == 0 || row_cells[row] == UNCLAIMED) continue;
        const u32 ends[2] = {row_cells[row], OWNER(column_claims[columns[start + random / step % len]])};
        if (round == 1 && link % sampled == 0 && ends[0] == ends[1]) ATOMIC_ADD(u32, inner, 1);
        UNROLL for (u32 from = 0; from < 2; from++) {
            const u32 region = PEEK(u32, GLOBAL, cell_claims[ends[from]]);
            if (IS_BEFORE(region, round)) claim(cell_claims + ends[1 - from], CLAIM(round, OWNER(region)));
        }
    }
}

// What nothing reached goes with the seed of its stretch. Rows that lead no supernode go last.
KERNEL(GROUP) key_rows(u64 rows, u32 row_spacing, u32 cell_spacing, u32 cell_bits, u32 last_key, u32 height, IN(u16) places,
                       IN(u32) row_cells, IN(u32) cell_claims, OUT(u32) keys) {
    FOR_EACH(row, rows) {
        const u32 cell = row_cells[row] != UNCLAIMED ? row_cells[row] : row / row_spacing;
        const u32 region = cell_claims[cell] != UNCLAIMED ? OWNER(cell_claims[cell]) : cell / cell_spacing;
        keys[row] = (places[row] & 255) % height == 0 ? region << cell_bits | (cell & ((1u << cell_bits) - 1)) : last_key;
    }
}

KERNEL(GROUP) write_supernodes(u64 len, u32 height, IN(W) order, IN(u16) places, IN(W) offsets, OUT(Supernode) supernodes) {
    FOR_EACH(at, len) {
        const W row = order[at];
        Supernode supernode = {row, offsets[row], offsets[row + 1] - offsets[row], MIN(height, (u32)places[row] >> 8)};
        supernodes[at] = supernode;
    }
}
