/* From windows of word numbers to scores. Each instruction set's file compiles this once. */
#ifdef __clang__
#define UNROLLED _Pragma("unroll")
#define EACH_LANE UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 8")
#define EACH_LANE _Pragma("GCC unroll 16")
#endif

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

static int score(const Network *n, const float *table, Bags windows, Results out) {
    Scratch s;
    void *block = allocate(n, windows, &s);
    if (!block) return 0;
    for (Size done = 0, positions; done < windows.count;) {
        const Bags group = next_group(windows, done, &positions);
        encode(n, &s, table, group);
        if (out.states) {
            memcpy(out.states, s.encoded, positions * n->width * sizeof(float));
            out.states += positions * n->width;
        }
        make_capsules(n, &s, positions);
        if (n->is_tagger) {
            route_words(n, &s, positions, out.scores);
            out.scores += positions * n->labels;
        } else {
            score_positions(n, &s, positions);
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
