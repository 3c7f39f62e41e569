/* The kernels for x86 processors with AVX-512. */
#include "network.h"

#ifdef __x86_64__
#include <immintrin.h>
#include <math.h>
#include <string.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512f,avx512bw,fma"))), apply_to = function)
#else
#pragma GCC target("avx512f,avx512bw,fma")
#endif

#define LANES 16
#define TILE_ROWS 6
#define TILE_VECTORS 4
#include "lanes.h"

INLINE Lanes larger(Lanes a, Lanes b) { return _mm512_max_ps(a, b); }
INLINE Lanes multiply_add(float a, Lanes b, Lanes sum) { return _mm512_fmadd_ps(splat(a), b, sum); }
INLINE Lanes root(Lanes lanes) { return _mm512_sqrt_ps(lanes); }
INLINE float total(Lanes lanes) { return _mm512_reduce_add_ps(lanes); }
INLINE float largest(Lanes lanes) { return _mm512_reduce_max_ps(lanes); }

INLINE Lanes swapped(Lanes lanes, int bits) {
    const Bits places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return _mm512_permutexvar_ps((__m512i)(places ^ bits), lanes);
}

#include "kernels.h"

const Kernels avx512_kernels = KERNELS("avx512");

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
