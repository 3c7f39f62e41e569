/* From windows of word numbers to scores. Each instruction set's file compiles this once. */
#ifdef __clang__
#define UNROLLED _Pragma("unroll")
#define EACH_LANE UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 8")
#define EACH_LANE _Pragma("GCC unroll 16")
#endif

/* The lengths of the loops within one position: its width, and its capsules' columns and places. */
typedef struct {
    Size width, columns, places;
} Sizes;

/* Those of a classifier of few labels, whose loops are so short that constant lengths pay. */
static const Sizes NARROW = {64, 64, 4};

#include "layers.h"
#include "scratch.h"

#include "encoder.h"
#include "primary.h"
#include "routing.h"
#include "sums.h"
#include "training.h"

#include "head.h"

/* Returns the next windows from `first` that fit in a group, and counts their positions. */
static Bags next_group(Bags windows, Size first, Size *positions) {
    Bags group = {windows.ids, windows.starts + first, windows.sizes + first, 0, windows.id_count};
    *positions = 0;
    do *positions += group.sizes[group.count++];
    while (first + group.count < windows.count && group.count < GROUP_WINDOWS &&
           *positions + group.sizes[group.count] <= GROUP_POSITIONS);
    return group;
}

/* Takes a group as far as its primary capsules, and a classifier's as far as their pooling. */
INLINE void read_group(const Network *n, Sizes sizes, const Scratch *s, const float *table,
                       Bags group, Size positions) {
    encode(n, sizes.width, s, table, group);
    make_capsules(n, sizes, s, positions);
    if (n->is_tagger) return;
    score_positions(n, sizes, s, positions);
    for (Size text = 0, start = 0; text < group.count; start += group.sizes[text++])
        attend(n, sizes, s, start, group.sizes[text], s->pooled + text * sizes.columns);
}

static int score(const Network *n, const float *table, Bags windows, Results out) {
    Scratch s;
    void *block = allocate(n, windows, &s);
    if (!block) return 0;
    const Sizes sizes = {n->width, n->primary.outputs, n->places};
    const int is_narrow = !memcmp(&sizes, &NARROW, sizeof sizes);
    for (Size done = 0, positions; done < windows.count;) {
        const Bags group = next_group(windows, done, &positions);
        if (is_narrow) read_group(n, NARROW, &s, table, group, positions);
        else read_group(n, sizes, &s, table, group, positions);
        if (out.states) {
            memcpy(out.states, s.encoded, positions * n->width * sizeof(float));
            out.states += positions * n->width;
        }
        if (n->is_tagger) {
            route_words(n, &s, positions, out.scores);
            out.scores += positions * n->labels;
        } else {
            route_texts(n, &s, group, &out);
        }
        done += group.count;
    }
    free(block);
    return 1;
}

#define KERNELS(name)                                                                    \
    {name, sum_floats, sum_bytes, normalise, softmax, dense, score, multiply, transpose, \
     residual_forward, residual_backward, head_forward, head_backward}
