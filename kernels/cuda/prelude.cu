// The kernel dialect in CUDA C++. See docs/gpu-kernels.md.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef int i32;
typedef long long i64;
typedef ulonglong2 Pair;

#define KERNEL(size) extern "C" __global__ void __launch_bounds__(size)
// Also keeps registers few enough for this many groups on one compute unit.
#define KERNEL_RESIDENT(size, groups) extern "C" __global__ void __launch_bounds__(size, RESIDENT(size, groups))
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000 || __CUDA_ARCH__ == 700
#define RESIDENT(size, groups) (groups)
#else
#define RESIDENT(size, groups) ((size) * (groups) > 1024 ? 1024 / (size) : (groups))
#endif
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define RESTRICT __restrict__
#define ALIGNED(bytes) __align__(bytes)
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

#define DYNAMIC_SHARED_PARAMETER(name)
#define DYNAMIC_SHARED(name) extern __shared__ __align__(16) u64 name[]

#define LOCAL_ID threadIdx.x
#define GROUP_ID blockIdx.x
#define GROUPS gridDim.x
#define group_sync() __syncthreads()

// For u32 and u64, on global or local memory. Each returns the old value.
#define ATOMIC_ADD(T, pointer, value) atomicAdd(pointer, (T)(value))
#define ATOMIC_MIN(T, pointer, value) atomicMin(pointer, (T)(value))
#define ATOMIC_MAX(T, pointer, value) atomicMax(pointer, (T)(value))
#define ATOMIC_OR(T, pointer, value) atomicOr(pointer, (T)(value))
#define ATOMIC_CAS(T, pointer, expected, value) atomicCAS(pointer, (T)(expected), (T)(value))

#define count_ones(bits) ((u32)__popc(bits))
#define leading_zeros(bits) ((u32)__clz(bits))
#define leading_zeros_u64(bits) ((u32)__clzll(bits))
#define trailing_zeros(bits) ((u32)__clz(__brev(bits)))
#define u64_mul_high(a, b) __umul64hi(a, b)

#define f32_from_bits(bits) __uint_as_float((u32)(bits))
#define f32_to_bits(value) __float_as_uint(value)
#define f64_from_bits(bits) __longlong_as_double((i64)(bits))
#define f64_to_bits(value) ((u64)__double_as_longlong(value))

FUNCTION float f16_widen(u16 bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

FUNCTION u16 f16_round(float value) {
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}
