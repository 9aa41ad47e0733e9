// The element types. Each type T has T_re and T_im, its parts in a native type, and T_make, which
// rounds any two native numbers to a T. Types that arithmetic runs in have T_plus and T_times.

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

// These read `value` twice, so pass a variable.
#define RE(T, value) JOIN(T, _re)(value)
#define IM(T, value) JOIN(T, _im)(value)
#define MAKE(T, re, im) JOIN(T, _make)(re, im)
#define CONVERT(FROM, TO, value) MAKE(TO, RE(FROM, value), IM(FROM, value))
#define PLUS(T, a, b) JOIN(T, _plus)(a, b)
#define TIMES(T, a, b) JOIN(T, _times)(a, b)
// For the preprocessor too.
#define IS_COMPLEX(T) JOIN(T, _is_complex)
#define IS_UNIT(T) JOIN(T, _is_unit)
// The conjugate, if `wanted` and T is complex.
#define CONJUGATE_IF(T, wanted, value) JOIN(CONJUGATE_, IS_COMPLEX(T))(T, wanted, value)
#define CONJUGATE_0(T, wanted, value) (value)
#define CONJUGATE_1(T, wanted, value) MAKE(T, (value).x, (wanted) ? -(value).y : (value).y)
// Reads a matrix's value. A pattern has no array of them.
#define VALUE_AT(T, values, at) JOIN(VALUE_AT_, IS_UNIT(T))(values, at)
#define VALUE_AT_0(values, at) (values)[at]
#define VALUE_AT_1(values, at) 1
// Reads what will not be read again, so that it pushes nothing out of the caches.
#define STREAM(T, pointer) JOIN(T, _load)(stream, pointer)
// Likewise, and it takes no place in the first cache.
#define ONCE(T, pointer) JOIN(T, _load)(once, pointer)
// Reads, through the caches, what no item writes. A plain read of a settled pointer is slower.
#define CACHED(T, pointer) JOIN(T, _load)(cached, pointer)
// Reads what another group of this launch wrote. Only devices with warps have it.
#define FRESH(T, pointer) JOIN(T, _load)(fresh, pointer)
#define u8_load(hint, pointer) u8_##hint((GLOBAL const u8*)(pointer))
#define u16_load(hint, pointer) u16_##hint((GLOBAL const u16*)(pointer))
#define u32_load(hint, pointer) u32_##hint((GLOBAL const u32*)(pointer))
#define u64_load(hint, pointer) u64_##hint((GLOBAL const u64*)(pointer))

#define MISSING(W) (~(W)0)

typedef u8 unit;
#define unit_is_complex 0
#define unit_is_unit 1
#define unit_re(value) 1
#define unit_im(value) 0
#define unit_make(re, im) 1
#define unit_load(hint, pointer) 1

typedef u8 flag;
#define flag_is_complex 0
#define flag_is_unit 0
#define flag_re(value) (value)
#define flag_im(value) 0
#define flag_make(re, im) ((flag)((re) != 0 || (im) != 0))
#define flag_plus(a, b) ((flag)((a) | (b)))
#define flag_times(a, b) ((flag)((a) & (b)))
#define flag_load u8_load

// Signed overflow is undefined, so integers wrap through their unsigned counterparts.
#define i32_is_complex 0
#define i32_is_unit 0
#define i32_re(value) (value)
#define i32_im(value) 0
#define i32_make(re, im) ((i32)(re))
#define i32_plus(a, b) ((i32)((u32)(a) + (u32)(b)))
#define i32_times(a, b) ((i32)((u32)(a) * (u32)(b)))
#define i32_load(hint, pointer) ((i32)u32_load(hint, pointer))

#define i64_is_complex 0
#define i64_is_unit 0
#define i64_re(value) (value)
#define i64_im(value) 0
#define i64_make(re, im) ((i64)(re))
#define i64_plus(a, b) ((i64)((u64)(a) + (u64)(b)))
#define i64_times(a, b) ((i64)((u64)(a) * (u64)(b)))
#define i64_load(hint, pointer) ((i64)u64_load(hint, pointer))

// Integer semirings whose overflows leave a mark. src/semiring/exact.rs has the rules.
#define I64_MAX ((i64)(~(u64)0 >> 1))
#define I64_MIN (-I64_MAX - 1)
FUNCTION i64 i64_plus_or(i64 a, i64 b, i64 mark) {
    i64 sum = i64_plus(a, b);
    return ((a ^ sum) & (b ^ sum)) < 0 ? mark : sum;
}
FUNCTION i64 i64_times_or(i64 a, i64 b, i64 mark) {
    // A wrapped product is off by at least 2^64, which a rough one shows.
    i64 product = i64_times(a, b);
    float miss = (float)a * (float)b - (float)product;
    return miss > 1e19f || miss < -1e19f ? mark : product;
}
FUNCTION i64 exact_plus(i64 a, i64 b) { return a == I64_MIN || b == I64_MIN ? I64_MIN : i64_plus_or(a, b, I64_MIN); }
FUNCTION i64 exact_times(i64 a, i64 b) { return i64_times_or(a, b, I64_MIN); }
FUNCTION i64 min_plus_times(i64 a, i64 b) {
    if (a == I64_MAX || b == I64_MAX) return I64_MAX;
    if (a == I64_MIN || b == I64_MIN || a == I64_MAX - 1 || b == I64_MAX - 1) return I64_MIN;
    i64 sum = i64_plus_or(a, b, a < 0 ? I64_MIN : I64_MAX);
    return sum == I64_MAX ? I64_MAX - 1 : sum;
}
FUNCTION i64 max_times_times(i64 a, i64 b) {
    if (a == I64_MIN || b == I64_MIN) return I64_MIN;
    if (a == I64_MAX || b == I64_MAX || a == I64_MIN + 1 || b == I64_MIN + 1) return I64_MAX;
    i64 product = i64_times_or(a, b, (a ^ b) < 0 ? I64_MIN : I64_MAX);
    return product == I64_MIN ? I64_MIN + 1 : product;
}

#define u32_is_complex 0
#define u32_is_unit 0
#define u64_is_complex 0
#define u64_is_unit 0

typedef u16 f16;
#define f16_is_complex 0
#define f16_is_unit 0
#define f16_re(value) f16_widen(value)
#define f16_im(value) 0
#define f16_make(re, im) f16_round((float)(re))
#define f16_load u16_load

typedef u16 bf16;
FUNCTION bf16 bf16_round(float value) {
    u32 bits = f32_to_bits(value);
    // Rounding could carry a NaN into infinity.
    return value != value ? (bits >> 16) | 0x40 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}
#define bf16_is_complex 0
#define bf16_is_unit 0
#define bf16_re(value) f32_from_bits((u32)(value) << 16)
#define bf16_im(value) 0
#define bf16_make(re, im) bf16_round((float)(re))
#define bf16_load u16_load

#define DEFINE_COMPLEX(T, REAL) \
    FUNCTION T T##_of(REAL re, REAL im) { T value; value.x = re; value.y = im; return value; } \
    FUNCTION T T##_plus(T a, T b) { return T##_of(a.x + b.x, a.y + b.y); } \
    FUNCTION T T##_times(T a, T b) { return T##_of(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

typedef float f32;
#define f32_is_complex 0
#define f32_is_unit 0
#define f32_re(value) (value)
#define f32_im(value) 0
#define f32_make(re, im) ((f32)(re))
#define f32_plus(a, b) ((a) + (b))
#define f32_times(a, b) ((a) * (b))
#define f32_load(hint, pointer) f32_from_bits(u32_load(hint, pointer))

typedef float2 c32;
DEFINE_COMPLEX(c32, f32)
FUNCTION c32 c32_from_bits(u64 bits) { return c32_of(f32_from_bits((u32)bits), f32_from_bits((u32)(bits >> 32))); }
#define c32_load(hint, pointer) c32_from_bits(u64_load(hint, pointer))
#define c32_is_complex 1
#define c32_is_unit 0
#define c32_re(value) (value).x
#define c32_im(value) (value).y
#define c32_make(re, im) c32_of((f32)(re), (f32)(im))

#if HAS_F64
typedef double f64;
#define f64_is_complex 0
#define f64_is_unit 0
#define f64_re(value) (value)
#define f64_im(value) 0
#define f64_make(re, im) ((f64)(re))
#define f64_plus(a, b) ((a) + (b))
#define f64_times(a, b) ((a) * (b))
#define f64_load(hint, pointer) f64_from_bits(u64_load(hint, pointer))

typedef double2 c64;
DEFINE_COMPLEX(c64, f64)
FUNCTION c64 c64_from_bits(Pair bits) { return c64_of(f64_from_bits(bits.x), f64_from_bits(bits.y)); }
#define c64_load(hint, pointer) c64_from_bits(pair_##hint((GLOBAL const Pair*)(pointer)))
#define c64_is_complex 1
#define c64_is_unit 0
#define c64_re(value) (value).x
#define c64_im(value) (value).y
#define c64_make(re, im) c64_of((f64)(re), (f64)(im))
#endif
