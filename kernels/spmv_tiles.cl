KERNEL_RESIDENT(GROUP, RESIDENT_GROUPS) multiply_tiles(TILE_PARAMETERS) {
    SHARED Room room;
    multiply_tile(TILE_ARGUMENTS, tiles[GROUP_ID], &room, 0, 0);
}
