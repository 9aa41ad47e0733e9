// Dijkstra's algorithm, by one item. `heap` is a binary heap of rows, from place 1 on and so stored one to the left.
// `places` has each row's place in it, or 0.

typedef struct { u64 is_done, started, len, row, entry, end; } State;

#define HEAP GLOBAL W* heap, GLOBAL W* places, GLOBAL const T* distances

FUNCTION void put(HEAP, u64 place, W row) {
    heap[place - 1] = row;
    places[row] = place;
}

// Enters a row, or moves it up after its distance has fallen.
FUNCTION void sift_up(HEAP, u64* len, W row) {
    u64 place = places[row];
    if (place == 0) place = ++*len;
    for (; place > 1 && distances[row] < distances[heap[place / 2 - 1]]; place /= 2)
        put(heap, places, distances, place, heap[place / 2 - 1]);
    put(heap, places, distances, place, row);
}

FUNCTION W pop(HEAP, u64* len) {
    const W nearest = heap[0], last = heap[--*len];
    u64 place = 1;
    for (u64 child = 2; child <= *len; place = child, child *= 2) {
        if (child < *len && distances[heap[child]] < distances[heap[child - 1]]) child++;
        if (distances[last] <= distances[heap[child - 1]]) break;
        put(heap, places, distances, place, heap[child - 1]);
    }
    put(heap, places, distances, place, last);
    places[nearest] = 0;
    return nearest;
}

KERNEL(1) settle(u32 steps, T greatest, u64 count, IN(W) starts, IN(W) offsets, IN(W) columns, IN(T) lengths,
                 GLOBAL T* distances, GLOBAL W* heap, GLOBAL W* places, GLOBAL State* saved) {
    State state = *saved;
    for (; steps > 0 && !state.is_done; steps--) {
        if (state.started < count) {
            sift_up(heap, places, distances, &state.len, starts[state.started++]);
        } else if (state.entry < state.end) {
            const T distance = distances[state.row], length = lengths[state.entry];
            const W column = columns[state.entry++];
            if ((IS_WHOLE && distance > greatest - length) || !(distance + length < distances[column])) continue;
            distances[column] = distance + length;
            sift_up(heap, places, distances, &state.len, column);
        } else if (state.len > 0) {
            state.row = pop(heap, places, distances, &state.len);
            state.entry = offsets[state.row], state.end = offsets[state.row + 1];
        } else {
            state.is_done = 1;
        }
    }
    *saved = state;
}
