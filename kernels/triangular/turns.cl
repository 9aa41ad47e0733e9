// What lets a group use the results of earlier groups.
//
// With warps, all groups are launched at once. They take their work in the order in which they start, and poll the
// results of earlier ones, which are thus sure to be running. Elsewhere nothing waits: a launch holds only work that
// is ready, or gives it all to one group.

#if HAS_WARPS
// `ticket` starts as all ones.
FUNCTION u32 take_turn(GLOBAL u32* ticket, LOCAL u32* turn) {
    if (LOCAL_ID == 0) *turn = ATOMIC_ADD(u32, ticket, 1) + 1;
    group_sync();
    return *turn;
}
#define POLL(T, pointer) FRESH(T, pointer)
#else
#define take_turn(ticket, turn) GROUP_ID
#define POLL(T, pointer) (*(pointer))
#endif

#ifdef T
// A result that has not arrived is a NaN of all ones, in either part.
#define IS_ONES(real) (JOIN(R, _to_bits)(real) == JOIN(R, _to_bits)(ONES))
#define ONES JOIN(R, _from_bits)(~(u64)0)
#define IS_PENDING(value) (IS_ONES(RE(T, value)) || (IS_COMPLEX(T) && IS_ONES((R)IM(T, value))))

FUNCTION T publish(GLOBAL T* target, T value) {
    R re = RE(T, value), im = IM(T, value);
    re = IS_ONES(re) ? JOIN(R, _from_bits)(JOIN(R, _to_bits)(ONES) >> 1) : re;
    im = IS_ONES(im) ? JOIN(R, _from_bits)(JOIN(R, _to_bits)(ONES) >> 1) : im;
    ((volatile GLOBAL R*)target)[0] = re;
    if (IS_COMPLEX(T)) ((volatile GLOBAL R*)target)[1] = im;
    return MAKE(T, re, im);
}

// `value` is what was last seen at `source`.
FUNCTION T await(GLOBAL const T* source, T value) {
    while (HAS_WARPS && IS_PENDING(value)) value = POLL(T, source);
    return value;
}

FUNCTION T minus(T a, T b) {
    return MAKE(T, RE(T, a) - RE(T, b), IM(T, a) - IM(T, b));
}
#endif
