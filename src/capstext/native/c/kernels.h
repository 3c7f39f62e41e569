/* From windows of word numbers to scores. Each instruction set's file compiles this once. */
#include <stdlib.h>

#ifdef __clang__
#define UNROLLED _Pragma("unroll")
#else
#define UNROLLED _Pragma("GCC unroll 8")
#endif

#include "layers.h"
#include "routing.h"

/* Windows are routed in groups, so that the class weights are read once for many. */
enum { GROUP_WINDOWS = 18, GROUP_POSITIONS = 384 };

INLINE Size more(Size a, Size b) { return a > b ? a : b; }

/* Gives each position its embedding plus the first convolution, by adding up its words' rows. */
static void embed(const Network *n, const float *table, const int32_t *ids, Size size, float *out) {
    const Size width = n->width, word = WORD_ROWS * width, step = n->steps[0];
    for (Size t = 0; t < size; t++, out += width) {
        const float *own = table + ids[t] * word; /* word 0 is padding, all zeros */
        const float *left = table + (t >= step ? ids[t - step] : 0) * word + width;
        const float *right = table + (t + step < size ? ids[t + step] : 0) * word + 3 * width;
        for (Size c = 0; c < width; c += LANES) {
            Lanes sum = load(left + c) + load(own + 2 * width + c) + load(right + c);
            store(out + c, larger(sum, splat(0)) + load(own + c));
        }
    }
}

/* Starts to fetch a window's rows of the word table, which is far larger than the caches. */
static void prefetch(const Network *n, const float *table, const int32_t *ids, Size size) {
    const Size word = WORD_ROWS * n->width;
    for (Size t = 0; t < size && t < GROUP_POSITIONS; t++)
        for (Size c = 0; c < word; c += 2 * PANEL) __builtin_prefetch(table + ids[t] * word + c, 0, 2);
}

static void convolve(const Network *n, const Scratch *s, Size layer, Size size) {
    const Size width = n->width, step = n->steps[layer] * width;
    float *normed = s->normed + MAX_STEP * width;
    memset(normed - step, 0, step * sizeof(float));
    memset(normed + size * width, 0, step * sizeof(float));
    normalise(s->encoded, size, width, normed);
    Dense convolution = n->convolutions[layer];
    Rows sums = {s->work, width};
    for (Size tap = 0; tap < 3; tap++)
        product(size, width, width, (Left){normed + (tap - 1) * step, width, 1},
                weights_of(convolution, tap * width), tap ? sums : bias_rows(convolution), sums);
    for (Size c = 0; c < size * width; c += LANES)
        store(s->encoded + c, load(s->encoded + c) + larger(load(s->work + c), splat(0)));
}

/* Writes an encoded window's primary capsules, from position `first` of its group. */
static void add_capsules(const Network *n, const Scratch *s, Size first, Size size) {
    const Size row = n->primary.outputs, capsules = row - PANEL;
    float *raw = s->raw + first * row, *shrink = s->shrink + first * PANEL;
    dense(n->primary, s->encoded, size, raw);
    for (Size t = 0; t < size; t++)
        for (Size c = 0; c < capsules; c += LANES) {
            Lanes lanes = load(raw + t * row + c);
            store(s->work + t * capsules + c, lanes * lanes);
        }
    dense(n->lengths, s->work, size, shrink);
    for (Size t = 0; t < size; t++)
        for (Size i = t * PANEL; i < t * PANEL + n->kinds; i += LANES)
            store(shrink + i, squashing(load(shrink + i)));
}

/* Lays all the scratch arrays out in one block, which the caller frees. */
static void *allocate(const Network *n, Size longest, Scratch *s) {
    const Size positions = more(longest, GROUP_POSITIONS), labels = padded(n->labels);
    const Size capsules = n->lengths.inputs, classes = n->classes.outputs;
    const struct {
        float **array;
        Size size;
    } parts[] = {
        {&s->encoded, longest * n->width},
        {&s->normed, (longest + 2 * MAX_STEP) * n->width},
        {&s->work, longest * more(n->width, capsules)},
        {&s->raw, positions * n->primary.outputs},
        {&s->shrink, positions * PANEL},
        {&s->pooled, GROUP_WINDOWS * capsules},
        {&s->totals, GROUP_WINDOWS * classes},
        {&s->outputs, classes},
        {&s->logits, POSITIONS_AT_ONCE * labels},
        {&s->wanted, n->kind_size * labels},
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
    for (Size j = 0; j < labels; j++) s->penalty[j] = j < n->labels ? 0 : -1e30f;
    return block;
}

static int score(const Network *n, const float *table, Bags windows, float *scores, float *states) {
    Size longest = 0;
    for (Size w = 0; w < windows.count; w++) longest = more(longest, windows.sizes[w]);
    Scratch s;
    void *block = allocate(n, longest, &s);
    if (!block) return 0;
    for (Size w = 0; w < windows.count;) {
        Bags group = {.sizes = windows.sizes + w};
        Size positions = 0;
        do {
            Size size = windows.sizes[w];
            prefetch(n, table, windows.ids + windows.starts[w], size);
            embed(n, table, windows.ids + windows.starts[w], size, s.encoded);
            for (Size layer = 1; layer < n->layers; layer++) convolve(n, &s, layer, size);
            add_capsules(n, &s, positions, size);
            if (states) {
                memcpy(states, s.encoded, size * n->width * sizeof(float));
                states += size * n->width;
            }
            positions += size, group.count++, w++;
        } while (w < windows.count && group.count < GROUP_WINDOWS &&
                 positions + windows.sizes[w] <= GROUP_POSITIONS);
        if (n->is_tagger) route_words(n, &s, positions, scores);
        else route_texts(n, &s, group, scores);
        scores += (n->is_tagger ? positions : group.count) * n->labels;
    }
    free(block);
    return 1;
}

#define KERNELS(name) {name, sum_floats, sum_bytes, normalise, dense, score}
