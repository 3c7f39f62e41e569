/* The fast preset's network, as the kernels see it. scoring/native_network.py lays it out. */
#ifndef CAPSTEXT_NETWORK_H
#define CAPSTEXT_NETWORK_H

#include <stddef.h>
#include <stdint.h>

/* Elsewhere the build stops here, and capstext installs without native code. */
#if !defined(__GNUC__) || __SIZEOF_POINTER__ != 8 || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "The native code needs GCC or Clang, and a 64-bit little-endian processor."
#endif

typedef ptrdiff_t Size;

enum {
    PANEL = 16,      /* columns that are stored together; a layer's outputs fill whole panels */
    MAX_LAYERS = 8,  /* convolutions */
    MAX_STEP = 16,   /* the widest dilation */
    WORD_ROWS = 4,   /* a word's embedding, and what it adds as left, centre and right input */
};

static inline Size padded(Size count) { return (count + PANEL - 1) / PANEL * PANEL; }

/* A linear layer: weights [outputs / PANEL, inputs, PANEL], followed by the bias [outputs]. */
typedef struct {
    const float *weights;
    Size inputs, outputs;
} Dense;

static inline const float *bias_of(Dense layer) {
    return layer.weights + layer.inputs * layer.outputs;
}

/* I primary capsules of K dimensions are routed to J class capsules of D. */
typedef struct {
    Size width, layers, steps[MAX_LAYERS];
    Size kinds, kind_size, labels, label_size, iterations; /* I, K, J, D */
    int is_tagger;
    float scale;
    Dense convolutions[MAX_LAYERS]; /* [3 * width, width]; the first is in the word table */
    Dense primary;                  /* to the capsules, and then a panel of attention logits */
    Dense lengths;                  /* sums each capsule's squares, into one panel */
    Dense classes;                  /* from I * K to [J / PANEL, D, PANEL] */
} Network;

/* Bag n holds ids[starts[n]:][:sizes[n]]. */
typedef struct {
    const int32_t *ids;
    const int64_t *starts, *sizes;
    Size count;
} Bags;

/* One instruction set's build of the kernels. None of them needs the interpreter. */
typedef struct {
    const char *name;
    void (*sum_floats)(const float *table, Size width, Bags bags, float *sums);
    void (*sum_bytes)(const int8_t *table, Size width, Bags bags, float *sums);
    void (*normalise)(const float *rows, Size count, Size width, float *normed);
    void (*dense)(Dense layer, const float *rows, Size count, float *out);
    /* Gives a row for each window, or for each of its words. Returns 0 if memory is short.
     * `states`, unless it is NULL, gets what the head read at each position. */
    int (*score)(const Network *network, const float *table, Bags windows, float *scores,
                 float *states);
} Kernels;

extern const Kernels portable_kernels, avx2_kernels, avx512_kernels;

#endif
