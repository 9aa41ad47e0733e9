// Division and magnitudes for T, whose parts are R.

#define NOUGHT MAKE(T, 0, 0)
#define IS_FINITE(real) (fabs(real) < (R)f32_from_bits(0x7f800000))

FUNCTION T negated(T value) {
    return MAKE(T, -RE(T, value), -IM(T, value));
}

FUNCTION T quotient(T a, T b) {
#if IS_COMPLEX(T)
    if (fabs(b.x) >= fabs(b.y)) {
        R ratio = b.y / b.x, divisor = b.x + b.y * ratio;
        return MAKE(T, (a.x + a.y * ratio) / divisor, (a.y - a.x * ratio) / divisor);
    }
    R ratio = b.x / b.y, divisor = b.x * ratio + b.y;
    return MAKE(T, (a.x * ratio + a.y) / divisor, (a.y * ratio - a.x) / divisor);
#else
    return a / b;
#endif
}
