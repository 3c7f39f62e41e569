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
    RUN_OUTPUTS = 4, /* that a later convolution gives at once, */
    RUN_INPUTS = 6,  /* from this many inputs, with a matrix for each */
};

static inline Size more(Size a, Size b) { return a > b ? a : b; }
static inline Size less(Size a, Size b) { return a < b ? a : b; }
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
    Size places; /* the first power of two from I */
    int is_tagger;
    float scale;
    Dense convolutions[MAX_LAYERS][RUN_INPUTS]; /* the first is in the word table */
    Dense primary;                              /* to [K, places] */
    Dense classes;                              /* from those to [J / PANEL, D, PANEL] */
    const float *attention;                     /* [places, width] */
} Network;

/* Where `score` writes. Any but the first may be NULL. */
typedef struct {
    float *scores; /* [windows or a tagger's words, J] */
    float *states; /* [words, width]: what the head read */
    float *terms;  /* [words, padded J]: each word's part in the length of a text's capsules */
    float *biases; /* [windows, padded J]: the rest of those lengths */
} Results;

/* A residual convolution in training, on a batch [texts, positions, width] that ends in padding. */
typedef struct {
    Size texts, positions, width, step;
    const int64_t *sizes; /* [texts] */
    const float *weights; /* [3, width, width] */
    /* The forward pass leaves these for the backward one. */
    float *normed; /* the normalised inputs, with `step` rows of zeros around each text */
    float *gains;  /* [texts, positions], by which they were normalised */
    float *slopes; /* [texts, positions, width], of the ReLU and the dropout together */
} Residual;

/* A text's capsule head in training, on the same batch. */
typedef struct {
    Size texts, positions, columns;
    Size kinds, kind_size, labels, label_size, iterations; /* I, K, J, D */
    Size inputs, classes;                                  /* I * K, and D * padded J */
    float gain;                                            /* of the attention */
    const int64_t *sizes;                                  /* [texts] */
    const float *rows; /* [texts, positions, columns]: [I, K], and then I logits of attention */
    /* The forward pass leaves these for the backward one. */
    float *weights;   /* [inputs + 1, classes], of which the last row is the bias */
    float *capsules;  /* [texts, positions, inputs], squashed */
    float *strengths; /* [texts, positions * I], each text's as [I, its size] */
    float *pooled;    /* [texts, inputs + 1] */
    float *totals;    /* [iterations, texts, classes] */
    float *penalty;   /* [padded J]: 0, and far below any logit past the last label */
    /* The rest are working memory, for one text or for one of its kinds. `of_` marks a gradient. */
    float *outputs, *of_outputs; /* [classes]: the sum of the earlier rounds' squashed totals */
    float *wanted, *of_wanted;   /* [K, padded J]: those, taken back through the matrices */
    float *shares, *of_logits;   /* [positions, padded J]: the couplings times the strengths */
    float *coupled, *of_coupled; /* [K, padded J]: the capsules, summed by those */
    float *of_capsules, *pulls;  /* [positions, inputs] and [I, positions] */
    float *of_pooled;            /* [inputs] */
    float *of_totals;            /* [texts, classes] */
    float *of_weights;           /* like the weights */
} Head;

/* Bag n holds ids[starts[n]:][:sizes[n]]. */
typedef struct {
    const int32_t *ids;
    const int64_t *starts, *sizes;
    Size count, id_count;
} Bags;

/* One instruction set's build of the kernels. None of them needs the interpreter. */
typedef struct {
    const char *name;
    void (*sum_floats)(const float *table, Size width, Bags bags, float *sums);
    void (*sum_bytes)(const int8_t *table, Size width, Bags bags, float *sums);
    void (*normalise)(const float *rows, Size count, Size width, float *normed);
    void (*softmax)(float *logits, Size count, Size width);
    void (*dense)(Dense layer, const float *rows, Size count, float *out);
    /* Returns 0 if memory is short. */
    int (*score)(const Network *network, const float *table, Bags windows, Results results);
    void (*multiply)(const float *a, int is_transposed, const float *b, Size rows, Size depth,
                     Size columns, float *out);
    void (*transpose)(Size rows, Size columns, const float *from, Size from_row, float *to,
                      Size to_row);
    void (*residual_forward)(const Residual *layer, const float *bias, const float *inputs,
                             const float *dropout, float *outputs);
    void (*residual_backward)(const Residual *layer, const float *of_outputs, float *of_sums,
                              float *of_inputs, float *of_weights, float *of_bias);
    void (*head_forward)(const Head *head, const float *weights, const float *bias, float *lengths);
    void (*head_backward)(const Head *head, const float *of_lengths, float *of_rows,
                          float *of_weights, float *of_bias);
} Kernels;

extern const Kernels portable_kernels, avx2_kernels, avx512_kernels;

#endif
