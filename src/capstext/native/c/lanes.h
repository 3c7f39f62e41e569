/* Arithmetic on vectors of LANES floats. The including file says how wide they are. */
#include <math.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

typedef float Lanes __attribute__((vector_size(LANES * 4)));
typedef int32_t Bits __attribute__((vector_size(LANES * 4)));

INLINE Lanes load(const float *from) {
    Lanes lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

INLINE void store(float *to, Lanes lanes) { memcpy(to, &lanes, sizeof lanes); }

INLINE Lanes splat(float value) { return value - (Lanes){0}; }

/* Each build defines these in its own instructions. */
INLINE Lanes larger(Lanes a, Lanes b);
INLINE Lanes multiply_add(float a, Lanes b, Lanes sum);
INLINE Lanes root(Lanes lanes);
INLINE float total(Lanes lanes);
INLINE float largest(Lanes lanes);

/* Returns e^x for x <= 0, to float precision. The floor keeps products clear of slow subnormals. */
INLINE Lanes exponential(Lanes x) {
    const float rounder = 12582912.0f; /* 1.5 * 2^23, which leaves an integer in the low bits */
    x = larger(x, splat(-30.0f));
    Lanes shifted = x * 1.44269504f + rounder, twos = shifted - rounder;
    Lanes r = x - twos * 0.693359375f + twos * 2.12194440e-4f; /* ln 2, in two parts */
    Lanes series = r * (1.0f / 720) + 1.0f / 120;
    series = ((((series * r + 1.0f / 24) * r + 1.0f / 6) * r + 0.5f) * r + 1.0f) * r + 1.0f;
    return series * (Lanes)((((Bits)shifted - (Bits)splat(rounder)) + 127) << 23);
}

/* Returns the factor by which the squash multiplies a vector of this squared length. */
INLINE Lanes squashing(Lanes squared) { return root(squared + 1e-12f) / (squared + 1.0f); }
