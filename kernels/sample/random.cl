// The generator of src/random.rs, and weights taken apart as integers, so that no f64 is needed.

#define STEP 0x9e3779b97f4a7c15UL

FUNCTION u64 scramble(u64 bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9UL;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebUL;
    return bits ^ (bits >> 31);
}

FUNCTION u64 branch(u64 stream, u64 part) {
    return scramble(stream + (part + 1) * STEP);
}

FUNCTION u64 next_draw(u64* stream) {
    *stream += STEP;
    return scramble(*stream);
}

FUNCTION u64 exactly_below(u64* stream, u64 bound) {
    u64 draw = next_draw(stream);
    if (draw * bound < bound) {
        u64 surplus = (0 - bound) % bound;
        while (draw * bound < surplus) draw = next_draw(stream);
    }
    return u64_mul_high(draw, bound);
}

// A positive weight is the fraction `significand / 2^bits` of its class's bound.
typedef struct {
    u64 significand;
    u32 bits, rank;
} Weight;

FUNCTION Weight weight_of(u64 bits) {
    u64 exponent = MAX(bits >> 52, 1) - 1;
    Weight weight;
    weight.significand = bits - (exponent << 52);
    weight.bits = 64 - leading_zeros_u64(weight.significand - 1);
    weight.rank = LAST_CLASS - (u32)exponent - weight.bits;
    return weight;
}
