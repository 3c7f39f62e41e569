/* The kernels for x86 processors with AVX2. */
#include "network.h"

#ifdef __x86_64__
#include <immintrin.h>
#include <math.h>
#include <string.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,fma")
#endif

#define LANES 8
#define TILE_ROWS 6
#define TILE_VECTORS 2
#include "lanes.h"

INLINE Lanes larger(Lanes a, Lanes b) { return _mm256_max_ps(a, b); }
INLINE Lanes multiply_add(float a, Lanes b, Lanes sum) { return _mm256_fmadd_ps(splat(a), b, sum); }
INLINE Lanes root(Lanes lanes) { return _mm256_sqrt_ps(lanes); }

INLINE float total(Lanes lanes) {
    __m128 four = _mm256_castps256_ps128(lanes) + _mm256_extractf128_ps(lanes, 1);
    __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}

INLINE float largest(Lanes lanes) {
    __m128 four = _mm_max_ps(_mm256_castps256_ps128(lanes), _mm256_extractf128_ps(lanes, 1));
    __m128 two = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return two[0] > two[1] ? two[0] : two[1];
}

INLINE Lanes swapped(Lanes lanes, int bits) {
    return _mm256_permutevar8x32_ps(lanes, (__m256i)((Bits){0, 1, 2, 3, 4, 5, 6, 7} ^ bits));
}

#include "kernels.h"

const Kernels avx2_kernels = KERNELS("avx2");

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
