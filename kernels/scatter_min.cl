// Lowers chosen elements of a vector of T. BITS is the unsigned type of the same size.

KERNEL(GROUP) compare(u64 count, IN(W) ids, IN(T) values, IN(T) target, OUT(flag) lowers) {
    FOR_EACH(at, count) lowers[at] = values[at] < target[ids[at]];
}

typedef union {
    T number;
    BITS bits;
} Element;

KERNEL(GROUP) lower(u64 count, IN(W) ids, IN(BITS) values, IN(flag) lowers, GLOBAL BITS* target) {
    FOR_EACH(at, count) {
        if (!lowers[at]) continue;
        GLOBAL BITS* element = target + ids[at];
        Element value, held;
        value.bits = values[at];
        held.bits = PEEK(BITS, GLOBAL, *(volatile GLOBAL BITS*)element);
        // Of two zeros, the negative one has more bits set.
        while (value.number < held.number || (value.number == held.number && value.bits > held.bits)) {
            BITS expected = held.bits;
            held.bits = ATOMIC_CAS(BITS, element, expected, value.bits);
            if (held.bits == expected) break;
        }
    }
}
