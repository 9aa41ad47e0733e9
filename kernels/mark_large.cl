// Tells which values of T are above a magnitude of type R, or NaN.

KERNEL(GROUP) mark_large(u64 len, IN(T) values, R limit, R scale, R square, OUT(flag) flags) {
    FOR_EACH(at, len) {
        T value = values[at];
#if IS_INTEGER
        i64 number = value;
        bool small = (number < 0 ? 0 - (u64)number : (u64)number) <= limit;
#else
        R re = RE(T, value), im = IM(T, value);
        bool small = fabs(re) <= limit && fabs(im) <= limit;
#if IS_COMPLEX(T)
        small = small && (re * scale) * (re * scale) + (im * scale) * (im * scale) <= square;
#endif
#endif
        flags[at] = !small;
    }
}
