/* The kernels for any processor. Four lanes become NEON on Arm, and SSE on x86. */
#include "network.h"

#define LANES 4
#define TILE_ROWS 3
#define TILE_VECTORS 4
#include "lanes.h"

INLINE Lanes larger(Lanes a, Lanes b) {
    Bits is_a = a > b;
    return (Lanes)(((Bits)a & is_a) | ((Bits)b & ~is_a));
}

INLINE Lanes multiply_add(float a, Lanes b, Lanes sum) { return a * b + sum; }
INLINE Lanes root(Lanes a) { return (Lanes){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])}; }
INLINE float total(Lanes a) { return (a[0] + a[2]) + (a[1] + a[3]); }

INLINE float largest(Lanes a) {
    Lanes two = larger(a, (Lanes){a[2], a[3], a[0], a[1]});
    return two[0] > two[1] ? two[0] : two[1];
}

INLINE Lanes swapped(Lanes a, int bits) {
    if (bits & 1) a = (Lanes){a[1], a[0], a[3], a[2]};
    return bits & 2 ? (Lanes){a[2], a[3], a[0], a[1]} : a;
}

#include "kernels.h"

const Kernels portable_kernels = KERNELS("portable");
