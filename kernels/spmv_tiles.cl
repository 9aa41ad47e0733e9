KERNEL_RESIDENT(GROUP, RESIDENT_GROUPS) multiply_tiles(TILE_PARAMETERS) {
    SHARED Scratch scratch;
    multiply_tile(TILE_ARGUMENTS, tiles[GROUP_ID], &scratch, 0, 0);
}
