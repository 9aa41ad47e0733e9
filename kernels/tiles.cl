// The rows and the entries of one group. Only a long row can lie partly outside it.
typedef struct ALIGNED(16) { W first_row, end_row, first_entry, end_entry; } Tile;
