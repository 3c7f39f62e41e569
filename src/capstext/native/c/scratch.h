/* The working memory of one call of `score`. */
#include <stdlib.h>

/* Windows go through the layers in groups, so that each layer's weights are read once for many. */
enum { GROUP_WINDOWS = 36, GROUP_POSITIONS = 256 };
enum { RUNS_AT_ONCE = 24, POSITIONS_AT_ONCE = 48, WORDS_AT_ONCE = 12 };

/* P counts the positions of a group, and C the columns of their primary capsules. */
typedef struct {
    float *encoded;    /* [P, width] */
    float *normed;     /* [P, width] */
    float *zeros;      /* [width], which stands for the positions past a window's ends */
    float *spare;      /* [width], which takes their outputs */
    float *mixed;      /* [RUN_INPUTS, RUNS_AT_ONCE, width] */
    float *products;   /* the same */
    float *capsules;   /* [P, C] */
    float *strengths;  /* [P, PANEL] */
    float *pooled;     /* [texts, C] */
    float *totals;     /* [texts, class capsules] */
    float *outputs;    /* class capsules: the sum of the squashed totals so far */
    float *directions; /* class capsules, of unit length */
    float *logits;     /* [POSITIONS_AT_ONCE, J] */
    float *shares;     /* the same */
    float *wanted;     /* [2, K, J] */
    float *coupled;    /* [C, J] */
    float *votes;      /* [WORDS_AT_ONCE, I, class capsules] */
    float *penalty;    /* [J]: 0, and far below any logit past the last label */
} Scratch;

/* Lays all the arrays out in one block, which the caller frees. */
static void *allocate(const Network *n, Bags windows, Scratch *s) {
    Size longest = 0, all = 0;
    for (Size w = 0; w < windows.count; w++)
        longest = more(longest, windows.sizes[w]), all += windows.sizes[w];
    const Size positions = less(all, more(longest, GROUP_POSITIONS));
    const Size texts = less(windows.count, GROUP_WINDOWS), labels = padded(n->labels);
    const Size capsules = n->primary.outputs, classes = n->classes.outputs;
    const struct {
        float **array;
        Size size;
    } parts[] = {
        {&s->encoded, positions * n->width},
        {&s->normed, positions * n->width},
        {&s->zeros, n->width},
        {&s->spare, n->width},
        {&s->mixed, RUN_INPUTS * RUNS_AT_ONCE * n->width},
        {&s->products, RUN_INPUTS * RUNS_AT_ONCE * n->width},
        {&s->capsules, positions * capsules},
        {&s->strengths, positions * PANEL},
        {&s->pooled, texts * capsules},
        {&s->totals, texts * classes},
        {&s->outputs, classes},
        {&s->directions, classes},
        {&s->logits, POSITIONS_AT_ONCE * labels},
        {&s->shares, POSITIONS_AT_ONCE * labels},
        {&s->wanted, 2 * n->kind_size * labels},
        {&s->coupled, capsules * labels},
        {&s->votes, n->is_tagger * WORDS_AT_ONCE * n->kinds * classes},
        {&s->penalty, labels},
    };
    const Size count = sizeof parts / sizeof *parts, line = PANEL * sizeof(float);
    Size floats = PANEL;
    for (Size part = 0; part < count; part++) floats += parts[part].size;
    char *block = malloc(floats * sizeof(float));
    if (!block) return NULL;
    float *next = (float *)(block + line - (uintptr_t)block % line);
    for (Size part = 0; part < count; next += parts[part++].size) *parts[part].array = next;
    clear(s->zeros, n->width), clear(s->spare, n->width);
    if (n->iterations > 1) clear(s->coupled, capsules * labels); /* some columns are of no kind */
    for (Size j = 0; j < labels; j++) s->penalty[j] = j < n->labels ? 0 : -1e30f;
    return block;
}
