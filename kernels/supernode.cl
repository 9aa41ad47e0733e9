// A row and the next ones with the same columns. Each has `len` entries, and the
// first starts at `start`.
typedef struct ALIGNED(16) { W row, start, len, height; } Supernode;
