// Converts T to U, and reports the first value that loses more than rounding.

#define FINITE(part) ((part) - (part) == 0)

KERNEL(GROUP) cast(u64 len, IN(T) source, OUT(U) target, GLOBAL u64* fault) {
    FOR_EACH(at, len) {
        T value = VALUE_AT(T, source, at);
#if TO_INTEGER
#if FROM_INTEGER
        bool fits = true;
        i64 whole = RE(T, value);
#else
        // Converting a float that is out of range would be undefined.
        bool fits = RE(T, value) >= -0x1p63f && RE(T, value) < 0x1p63f && IM(T, value) == 0;
        i64 whole = fits ? (i64)RE(T, value) : 0;
        fits = fits && whole == RE(T, value);
#endif
        U result = MAKE(U, whole, 0);
        fits = fits && result == whole;
#else
        U result = CONVERT(T, U, value);
        bool fits = FINITE(RE(U, result)) || !FINITE(RE(T, value));
        fits = fits && (IS_COMPLEX(U) ? FINITE(IM(U, result)) || !FINITE(IM(T, value)) : IM(T, value) == 0);
#endif
        target[at] = result;
        if (!fits) report(fault, at);
    }
}
