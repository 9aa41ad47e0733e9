// A row and the twins that follow it, which have the same columns. Each has `len` entries, and the
// first starts at `start`.
typedef struct ALIGNED(16) { W row, start, len, twins; } Bundle;
