/* Dynamic routing, with the labels along the lanes.
 *
 * Class capsules are [J / PANEL, D, PANEL]. A primary capsule is its raw vector times `shrink`.
 */

enum { POSITIONS_AT_ONCE = 48, WORDS_AT_ONCE = 12 };

/* Working memory. P counts the positions of a group of windows, and T those of the longest. */
typedef struct {
    float *encoded;  /* [T, width] */
    float *normed;   /* [MAX_STEP + T + MAX_STEP, width] */
    float *work;     /* [T, width or I * K, whichever is more] */
    float *raw;      /* [P, primary.outputs]; a row ends with its capsules' strengths */
    float *shrink;   /* [P, PANEL] */
    float *pooled;   /* [texts, I * K] */
    float *totals;   /* [texts, class capsules] */
    float *outputs;  /* class capsules: the sum of the squashed totals so far */
    float *logits;   /* [POSITIONS_AT_ONCE, J] */
    float *wanted;   /* [K, J] */
    float *coupled;  /* [I * K, J] */
    float *votes;    /* [WORDS_AT_ONCE, I, class capsules] */
    float *penalty;  /* [J]: 0, and far below any logit past the last label */
} Scratch;

/* Returns where the first dimension of label j's capsule stands. */
INLINE Size capsule_at(const Network *n, Size j) {
    return j / PANEL * PANEL * n->label_size + j % PANEL;
}

/* Multiplies the capsules of LANES labels. */
INLINE Lanes dot(const Network *n, const float *a, Size a_step, const float *b) {
    Lanes sum = splat(0);
    for (Size d = 0; d < n->label_size; d++) sum += load(a + d * a_step) * load(b + d * PANEL);
    return sum;
}

static void add_squashed(const Network *n, const float *totals, int is_first, float *outputs) {
    if (is_first) memset(outputs, 0, n->classes.outputs * sizeof(float));
    for (Size j = 0; j < padded(n->labels); j += LANES) {
        Size at = capsule_at(n, j);
        Lanes factor = squashing(dot(n, totals + at, PANEL, totals + at));
        for (Size d = 0; d < n->label_size; d++, at += PANEL)
            store(outputs + at, load(outputs + at) + load(totals + at) * factor);
    }
}

static void write_lengths(const Network *n, const float *totals, float *scores) {
    for (Size j = 0; j < n->labels; j += LANES) {
        const float *capsules = totals + capsule_at(n, j);
        Lanes lengths = root(dot(n, capsules, PANEL, capsules)) * n->scale;
        if (j + LANES <= n->labels) store(scores + j, lengths);
        else memcpy(scores + j, &lengths, (n->labels - j) * sizeof(float));
    }
}

/* Turns the agreements of `count` raw capsules, [count, J], into strengths times their softmax.
 * Each step takes all the capsules, so that the processor overlaps their chains.
 */
INLINE void couple_all(const Scratch *s, Size count, Size labels, Left shrink, Left strengths) {
    float found[POSITIONS_AT_ONCE], *logits = s->logits;
    for (Size t = 0; t < count; t++, logits += labels) {
        Lanes most = splat(-INFINITY);
        for (Size j = 0; j < labels; j += LANES) {
            Lanes lanes = load(logits + j) * shrink.at[t * shrink.row] + load(s->penalty + j);
            store(logits + j, lanes), most = larger(most, lanes);
        }
        found[t] = largest(most);
    }
    logits = s->logits;
    for (Size t = 0; t < count; t++, logits += labels)
        for (Size j = 0; j < labels; j += LANES)
            store(logits + j, exponential(load(logits + j) - found[t]));
    logits = s->logits;
    for (Size t = 0; t < count; t++, logits += labels) {
        Lanes sum = splat(0);
        for (Size j = 0; j < labels; j += LANES) sum += load(logits + j);
        float factor = strengths.at[t * strengths.row] / total(sum);
        for (Size j = 0; j < labels; j += LANES) store(logits + j, load(logits + j) * factor);
    }
}

/* Up to PANEL labels get a copy without the inner loops. */
static void couple(const Scratch *s, Size count, Size labels, Left shrink, Left strengths) {
    if (labels == PANEL) couple_all(s, count, PANEL, shrink, strengths);
    else couple_all(s, count, labels, shrink, strengths);
}

/* Returns the first weight from input `k` to the capsules of LANES labels from j. */
INLINE const float *class_weights(const Network *n, Size j, Size k) {
    return n->classes.weights + (j / PANEL * n->label_size * n->classes.inputs + k) * PANEL + j % PANEL;
}

/* Sums one kind of capsule over a text's positions, as each label takes it, into `coupled`. */
static void couple_kind(const Network *n, const Scratch *s, Size kind, Size first, Size size) {
    const Size labels = padded(n->labels), depth = n->kind_size, row = n->primary.outputs;
    const Size dimension_step = n->classes.inputs * PANEL;
    for (Size j = 0; j < labels; j += LANES) {
        const float *outputs = s->outputs + capsule_at(n, j);
        const float *weights = class_weights(n, j, kind * depth);
        for (Size k = 0; k < depth; k++)
            store(s->wanted + k * labels + j, dot(n, weights + k * PANEL, dimension_step, outputs));
    }
    Rows coupled = {s->coupled + kind * depth * labels, labels};
    for (Size done = 0; done < size; done += POSITIONS_AT_ONCE) {
        Size count = size - done < POSITIONS_AT_ONCE ? size - done : POSITIONS_AT_ONCE;
        const float *raw = s->raw + (first + done) * row, *capsules = raw + kind * depth;
        const float *shrink = s->shrink + (first + done) * PANEL + kind;
        product(count, depth, labels, (Left){capsules, row, 1}, (Right){s->wanted, labels, PANEL},
                ZEROS, (Rows){s->logits, labels});
        couple(s, count, labels, (Left){shrink, PANEL}, (Left){raw + row - PANEL + kind, row});
        product(depth, count, labels, (Left){capsules, 1, row}, (Right){s->logits, labels, PANEL},
                done ? coupled : ZEROS, coupled);
    }
}

static void total_coupled(const Network *n, const float *coupled, float *totals) {
    const Size labels = padded(n->labels), inputs = n->classes.inputs;
    for (Size j = 0; j < labels; j += LANES)
        for (Size d = 0, at = capsule_at(n, j); d < n->label_size; d++, at += PANEL) {
            const float *weights = class_weights(n, j, d * inputs), *from = coupled + j;
            Lanes even = load(bias_of(n->classes) + at), odd = splat(0); /* two chains overlap */
            Size k = 0;
            for (; k + 1 < inputs; k += 2) {
                even += load(weights + k * PANEL) * load(from + k * labels);
                odd += load(weights + (k + 1) * PANEL) * load(from + (k + 1) * labels);
            }
            if (k < inputs) even += load(weights + k * PANEL) * load(from + k * labels);
            store(totals + at, even + odd);
        }
}

/* Turns a text's attention logits into strengths, and pools its capsules with equal couplings. */
static void attend(const Network *n, const Scratch *s, Size first, Size size, float *pooled) {
    const Size row = n->primary.outputs, capsules = row - PANEL;
    float *raw = s->raw + first * row;
    for (Size i = 0; i < n->kinds; i += LANES) {
        float *logits = raw + capsules + i;
        Lanes most = splat(-INFINITY), sum = splat(0);
        for (Size t = 0; t < size; t++) most = larger(most, load(logits + t * row));
        for (Size t = 0; t < size; t++) {
            Lanes lanes = exponential(load(logits + t * row) - most);
            store(logits + t * row, lanes * load(s->shrink + (first + t) * PANEL + i)), sum += lanes;
        }
        Lanes gain = n->labels / 2.0f / sum;
        for (Size t = 0; t < size; t++) store(logits + t * row, load(logits + t * row) * gain);
    }
    /* This sums every capsule under every kind's strengths; each kind keeps its own. */
    product(n->kinds, size, capsules, (Left){raw + capsules, 1, row}, (Right){raw, row, PANEL},
            ZEROS, (Rows){s->coupled, capsules});
    for (Size i = 0; i < n->kinds; i++)
        for (Size k = i * n->kind_size; k < (i + 1) * n->kind_size; k++)
            pooled[k] = s->coupled[i * capsules + k] / n->labels;
}

/* Scores texts whose capsules stand end to end. */
static void route_texts(const Network *n, const Scratch *s, Bags texts, float *scores) {
    for (Size text = 0, first = 0; text < texts.count; first += texts.sizes[text++])
        attend(n, s, first, texts.sizes[text], s->pooled + text * n->classes.inputs);
    dense(n->classes, s->pooled, texts.count, s->totals);
    for (Size text = 0, first = 0; text < texts.count; first += texts.sizes[text++]) {
        float *totals = s->totals + text * n->classes.outputs;
        for (Size round = 1; round < n->iterations; round++) {
            add_squashed(n, totals, round == 1, s->outputs);
            for (Size i = 0; i < n->kinds; i++) couple_kind(n, s, i, first, texts.sizes[text]);
            total_coupled(n, s->coupled, totals);
        }
        write_lengths(n, totals, scores + text * n->labels);
    }
}

/* Routes one word's votes, [I, class capsules], which are those of its raw capsules. */
static void route_word(const Network *n, const Scratch *s, const float *votes, const float *shrink) {
    const Size labels = padded(n->labels), size = n->classes.outputs;
    float strengths[PANEL];
    for (Size i = 0; i < n->kinds; i++) strengths[i] = shrink[i] * n->labels / 2;
    for (Size round = 0; round < n->iterations; round++) {
        if (round) add_squashed(n, s->totals, round == 1, s->outputs);
        for (Size i = 0; i < n->kinds; i++)
            for (Size j = 0; j < labels; j += LANES) {
                Size at = capsule_at(n, j);
                store(s->logits + i * labels + j,
                      round ? dot(n, votes + i * size + at, PANEL, s->outputs + at)
                            : splat(shrink[i] / 2));
            }
        if (round) couple(s, n->kinds, labels, (Left){shrink, 1}, (Left){strengths, 1});
        for (Size j = 0; j < labels; j += LANES)
            for (Size d = 0, at = capsule_at(n, j); d < n->label_size; d++, at += PANEL) {
                Lanes sum = load(bias_of(n->classes) + at);
                for (Size i = 0; i < n->kinds; i++)
                    sum += load(votes + i * size + at) * load(s->logits + i * labels + j);
                store(s->totals + at, sum);
            }
    }
}

static void route_words(const Network *n, const Scratch *s, Size words, float *scores) {
    const Size row = n->primary.outputs, size = n->classes.outputs, all = n->kinds * size;
    for (Size done = 0; done < words; done += WORDS_AT_ONCE) {
        Size count = words - done < WORDS_AT_ONCE ? words - done : WORDS_AT_ONCE;
        for (Size i = 0, k = 0; i < n->kinds; i++, k += n->kind_size)
            product(count, n->kind_size, size, (Left){s->raw + done * row + k, row, 1},
                    weights_of(n->classes, k), ZEROS, (Rows){s->votes + i * size, all});
        for (Size t = 0; t < count; t++) {
            route_word(n, s, s->votes + t * all, s->shrink + (done + t) * PANEL);
            write_lengths(n, s->totals, scores + (done + t) * n->labels);
        }
    }
}
