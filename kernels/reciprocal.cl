// One over each value of T, whose parts are worked on as R.

KERNEL(GROUP) reciprocal(u64 len, IN(T) source, OUT(T) target, GLOBAL u64* fault) {
    FOR_EACH(at, len) {
        T value = source[at];
        R re = RE(T, value), im = IM(T, value);
#if IS_COMPLEX(T)
        bool is_flat = fabs(re) >= fabs(im);
        R large = is_flat ? re : im, small = is_flat ? im : re, ratio = small / large, divisor = large + small * ratio;
        R major = 1 / divisor, minor = ratio / divisor;
        value = MAKE(T, is_flat ? major : minor, -(is_flat ? minor : major));
#else
        value = MAKE(T, 1 / re, 0);
#endif
        target[at] = value;
        re = RE(T, value);
        im = IM(T, value);
        // Only a finite number less itself is zero.
        if (re - re != 0 || im - im != 0 || (re == 0 && im == 0)) report(fault, at);
    }
}
