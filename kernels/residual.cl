// r -= A x in twice the precision of R, and the reciprocal of each row's norm. See op/residual.rs.

#define EPSILON (sizeof(R) == 8 ? (R)2.220446049250313080847e-16f : (R)1.1920928955078125e-7f)
#define LARGER(a, b) ((b) > (a) ? (b) : (a))
#define FOR_ENTRIES \
    for (W block = offsets[top]; block < offsets[top + 1]; block++) \
        for (u32 col = 0; col < size; col++)
#define ENTRY VALUE_AT(A, values, ((u64)block * size + line) * size + col)

typedef struct { R high, low, rounded; } Sum;

FUNCTION R two_sum(Sum* sum, R term) {
    R old = sum->high, next = old + term;
    sum->high = next;
    return (old - (next - (next - old))) + (term - (next - old));
}

FUNCTION void add_product(Sum* sum, R a, R x) {
    R product = a * x, lost = two_sum(sum, product) + fma(a, x, -product);
    sum->low += lost;
    sum->rounded += fabs(lost) + fabs(sum->low);
}

FUNCTION R outer(Sum sum) {
    R total = sum.high + sum.low, bound = sum.rounded * EPSILON;
    return total < 0 ? total - bound : total + bound;
}

KERNEL(GROUP) residual(u64 rows, u32 size, IN(W) offsets, IN(W) columns, IN(A) values, u32 conjugate, IN(T) x,
                       OUT(T) r, OUT(T) scales) {
    // The least normal number: 2^-126, or 2^-1022.
    R least = f32_from_bits(0x00800000);
    if (sizeof(R) == 8) {
        R power = least / 4;
        least = least * power * power * power * power * power * power * power;
    }
    FOR_EACH(row, rows) {
        const W top = (W)row / size, line = (W)row % size;
        T given = r[row];
        Sum real = {(R)RE(T, given), 0, 0}, imaginary = {(R)IM(T, given), 0, 0};
        R largest = 0, squares = 0;
        u32 terms = 0;
        FOR_ENTRIES {
            A value = ENTRY;
            T factor = x[(u64)columns[block] * size + col];
            R re = RE(A, value), im = IM(A, value);
            if (conjugate) im = -im;
            add_product(&real, -re, RE(T, factor));
            if (IS_COMPLEX(A)) add_product(&real, im, IM(T, factor));
            if (IS_COMPLEX(T)) add_product(&imaginary, -re, IM(T, factor));
            if (IS_COMPLEX(A)) add_product(&imaginary, -im, RE(T, factor));
            if (++terms % 32 == 0) {
                real.low = two_sum(&real, real.low);
                imaginary.low = two_sum(&imaginary, imaginary.low);
            }
            largest = LARGER(largest, fabs(re));
            largest = LARGER(largest, fabs(im));
        }
        R unit_size = 1 / LARGER(largest, least);
        FOR_ENTRIES {
            A value = ENTRY;
            R re = (R)RE(A, value) * unit_size, im = (R)IM(A, value) * unit_size;
            squares += re * re;
            if (IS_COMPLEX(A)) squares += im * im;
        }
        R scale = largest > 0 ? unit_size / sqrt(LARGER(squares, (R)1)) : 0;
        r[row] = MAKE(T, outer(real), outer(imaginary));
        scales[row] = MAKE(T, scale, 0);
    }
}
