// The values of two sparse operands, of the types A and B, for arithmetic in C and a result in Y.

#define TERMS IN(A) a_values, u32 conjugate_a, IN(B) b_values, u32 conjugate_b, u32 has_alpha, C alpha
#define PASS_TERMS a_values, conjugate_a, b_values, conjugate_b, has_alpha, alpha
#define A_VALUE(at) a_value(a_values, conjugate_a, at)
#define B_VALUE(at) b_value(b_values, conjugate_b, at)
#define FINISH(sum) rounded(has_alpha ? mul(alpha, sum) : (sum))

#define DEFINE_READ(name, T) \
    FUNCTION C name(IN(T) values, u32 conjugate, W at) { \
        T stored = VALUE_AT(T, values, at); \
        stored = CONJUGATE_IF(T, conjugate, stored); \
        return CONVERT(T, C, stored); \
    }
DEFINE_READ(a_value, A)
DEFINE_READ(b_value, B)

FUNCTION Y rounded(C value) {
    return CONVERT(C, Y, value);
}
