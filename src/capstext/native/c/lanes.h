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

/* Stores no more than `room` lanes. */
INLINE void store_first(float *to, Lanes lanes, Size room) {
    if (room >= LANES) store(to, lanes);
    else memcpy(to, &lanes, room * sizeof(float));
}

INLINE void clear(float *to, Size count) { memset(to, 0, count * sizeof(float)); }

INLINE Lanes splat(float value) { return value - (Lanes){0}; }

/* Each build defines these in its own instructions. */
INLINE Lanes larger(Lanes a, Lanes b);
INLINE Lanes multiply_add(float a, Lanes b, Lanes sum);
INLINE Lanes root(Lanes lanes);
INLINE float total(Lanes lanes);
INLINE float largest(Lanes lanes);
INLINE Lanes swapped(Lanes lanes, int bits); /* lane n gets lane n XOR bits */

/* Returns e^x for x from `floor` to 0, to float precision. */
INLINE Lanes exponential_above(Lanes x, Lanes floor) {
    const float rounder = 12582912.0f; /* 1.5 * 2^23, which leaves an integer in the low bits */
    x = larger(floor, x);
    Lanes shifted = x * 1.44269504f + rounder, twos = shifted - rounder;
    Lanes r = x - twos * 0.693359375f + twos * 2.12194440e-4f; /* ln 2, in two parts */
    Lanes series = r * (1.0f / 720) + 1.0f / 120;
    series = ((((series * r + 1.0f / 24) * r + 1.0f / 6) * r + 0.5f) * r + 1.0f) * r + 1.0f;
    return series * (Lanes)((((Bits)shifted - (Bits)splat(rounder)) + 127) << 23);
}

/* This floor keeps later products clear of slow subnormals. */
INLINE Lanes exponential(Lanes x) { return exponential_above(x, splat(-30.0f)); }

/* Returns the factor by which the squash multiplies a vector of this squared length. */
INLINE Lanes squashing(Lanes squared) { return root(squared + 1e-12f) / (squared + 1.0f); }
