// The kernel dialect in OpenCL C 1.2. See docs/gpu-kernels.md.

#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#if HAS_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef int i32;
typedef long i64;
typedef ulong2 Pair;

#define KERNEL(size) __kernel __attribute__((reqd_work_group_size(size, 1, 1))) void
#define KERNEL_RESIDENT(size, groups) KERNEL(size)
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define RESTRICT restrict
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

#define DYNAMIC_SHARED_PARAMETER(name) , __local u64* name
#define DYNAMIC_SHARED(name)

#define LOCAL_ID ((u32)get_local_id(0))
#define GROUP_ID ((u32)get_group_id(0))
#define GROUPS ((u32)get_num_groups(0))
#define group_sync() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

// For u32 and u64, on global or local memory. Each returns the old value.
#define ATOMIC_ADD(T, pointer, value) JOIN(T, _atomic_add)(pointer, (T)(value))
#define ATOMIC_MIN(T, pointer, value) JOIN(T, _atomic_min)(pointer, (T)(value))
#define ATOMIC_MAX(T, pointer, value) JOIN(T, _atomic_max)(pointer, (T)(value))
#define ATOMIC_OR(T, pointer, value) JOIN(T, _atomic_or)(pointer, (T)(value))
#define ATOMIC_CAS(T, pointer, expected, value) JOIN(T, _atomic_cas)(pointer, (T)(expected), (T)(value))
#define u32_atomic_add atomic_add
#define u64_atomic_add atom_add
#define u32_atomic_or atomic_or
#define u64_atomic_or atom_or
#define u32_atomic_cas atomic_cmpxchg
#define u64_atomic_cas atom_cmpxchg
#define u32_atomic_min atomic_min
#define u64_atomic_min atom_min
#define u32_atomic_max atomic_max
#define u64_atomic_max atom_max

#define count_ones(bits) popcount((u32)(bits))
#define leading_zeros(bits) clz((u32)(bits))
#define leading_zeros_u64(bits) ((u32)clz((u64)(bits)))
#define u64_mul_high(a, b) mul_hi((u64)(a), (u64)(b))

FUNCTION u32 trailing_zeros(u32 bits) {
    return popcount(~bits & (bits - 1));
}

#define f32_from_bits(bits) as_float((u32)(bits))
#define f32_to_bits(value) as_uint(value)
#define f64_from_bits(bits) as_double((u64)(bits))
#define f64_to_bits(value) as_ulong(value)

// These two need no half-precision extension.
FUNCTION float f16_widen(u16 bits) {
    return vload_half(0, (const half*)&bits);
}

FUNCTION u16 f16_round(float value) {
    u16 bits;
    vstore_half_rte(value, 0, (half*)&bits);
    return bits;
}
