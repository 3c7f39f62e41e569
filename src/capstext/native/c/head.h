/* A text's capsule head in training, with its gradients. nn/kernels/plain.py defines the routing.
 *
 * The labels lie along the lanes: class capsules are [D, padded J], and a capsule for each label
 * is [K, padded J]. The backward pass works the couplings out again, and so none are stored.
 */

typedef float Quad __attribute__((vector_size(16), aligned(4)));

/* `size` is a multiple of four. */
INLINE float dot_quads(const float *a, const float *b, Size size) {
    Quad sum = {0};
    for (Size k = 0; k < size; k += 4) sum += *(const Quad *)(a + k) * *(const Quad *)(b + k);
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

/* Sets `out` to a * x + b * y. */
INLINE void combine(float a, const float *x, float b, const float *y, Size size, float *out) {
    for (Size k = 0; k < size; k += 4)
        *(Quad *)(out + k) = a * *(const Quad *)(x + k) + b * *(const Quad *)(y + k);
}

/* Sums the products of `count` vectors of each side, which are so many floats apart. */
INLINE Lanes dot_lanes(const float *a, Size a_step, const float *b, Size b_step, Size count) {
    Lanes sum = splat(0);
    for (Size n = 0; n < count; n++) sum += load(a + n * a_step) * load(b + n * b_step);
    return sum;
}

INLINE void add_to(float *to, Lanes lanes) { store(to, load(to) + lanes); }

/* One kind of primary capsule in one text. */
typedef struct {
    Size count;             /* of its positions */
    Size first_weight;      /* where its matrices, [K, D, padded J], start */
    const float *capsules;  /* [count, K], in rows of I * K */
    const float *strengths; /* [count] */
} Kind;

INLINE Kind kind_of(const Head *h, Size text, Size i) {
    return (Kind){h->sizes[text], i * h->kind_size * h->classes,
                  h->capsules + text * h->positions * h->inputs + i * h->kind_size,
                  h->strengths + text * h->positions * h->kinds + i * h->sizes[text]};
}

INLINE float *totals_of(const Head *h, Size text, Size round) {
    return h->totals + (round * h->texts + text) * h->classes;
}

/* Squashes a text's capsules, and sums each kind by its attention, as equal couplings would. */
static void pool_text(const Head *h, Size text) {
    const Size count = h->sizes[text], size = h->kind_size;
    const float *rows = h->rows + text * h->positions * h->columns;
    float *capsules = h->capsules + text * h->positions * h->inputs;
    float *strengths = h->strengths + text * h->positions * h->kinds;
    float *pooled = h->pooled + text * (h->inputs + 1);
    for (Size i = 0; i < h->kinds; i++)
        for (Size t = 0; t < count; t++)
            strengths[i * count + t] = rows[t * h->columns + h->inputs + i];
    if (count) softmax(strengths, h->kinds, count);
    clear(pooled, h->inputs);
    pooled[h->inputs] = 1; /* which takes the bias */
    for (Size t = 0; t < count; t++)
        for (Size i = 0; i < h->kinds; i++) {
            const float *raw = rows + t * h->columns + i * size;
            const float squared = dot_quads(raw, raw, size);
            float *capsule = capsules + t * h->inputs + i * size, *sum = pooled + i * size;
            combine(sqrtf(squared + 1e-12f) / (1 + squared), raw, 0, raw, size, capsule);
            strengths[i * count + t] *= h->gain;
            combine(1, sum, strengths[i * count + t] / h->labels, capsule, size, sum);
        }
}

/* Leaves in `outputs` the sum of a text's squashed totals before this round. */
static void sum_outputs(const Head *h, Size text, Size round) {
    const Size labels = padded(h->labels);
    clear(h->outputs, h->classes);
    for (Size earlier = 0; earlier < round; earlier++)
        for (Size j = 0; j < labels; j += LANES) {
            const float *totals = totals_of(h, text, earlier);
            const Lanes squared = dot_lanes(totals + j, labels, totals + j, labels, h->label_size);
            const Lanes factor = squashing(squared);
            for (Size at = j; at < h->classes; at += labels)
                add_to(h->outputs + at, load(totals + at) * factor);
        }
}

/* Takes class capsules back through a kind's matrices, to a capsule for each label. */
static void from_classes(const Head *h, Kind kind, const float *classes, float *capsules) {
    const Size labels = padded(h->labels);
    const float *weights = h->weights + kind.first_weight;
    for (Size k = 0; k < h->kind_size; k++, weights += h->classes)
        for (Size j = 0; j < labels; j += LANES)
            store(capsules + k * labels + j,
                  dot_lanes(weights + j, labels, classes + j, labels, h->label_size));
}

/* Adds to class capsules the votes of a capsule for each label. */
static void add_votes(const Head *h, Kind kind, const float *capsules, float *classes) {
    const Size labels = padded(h->labels);
    const float *weights = h->weights + kind.first_weight;
    for (Size row = 0; row < h->classes; row += labels)
        for (Size j = 0; j < labels; j += LANES)
            add_to(classes + row + j,
                   dot_lanes(weights + row + j, h->classes, capsules + j, labels, h->kind_size));
}

/* Sets out [positions, padded J] to the products of a kind's capsules with one for each label. */
INLINE void agreements(const Head *h, Kind kind, const float *of_labels, float *out) {
    const Size labels = padded(h->labels);
    product(kind.count, h->kind_size, labels, (Left){kind.capsules, h->inputs, 1},
            (Right){of_labels, labels, PANEL}, ZEROS, (Rows){out, labels});
}

/* Sums a kind's capsules for each label, by `shares` [positions, padded J]. */
INLINE void sum_by(const Head *h, Kind kind, const float *shares, float *out) {
    const Size labels = padded(h->labels);
    product(h->kind_size, kind.count, labels, (Left){kind.capsules, 1, h->inputs},
            (Right){shares, labels, PANEL}, ZEROS, (Rows){out, labels});
}

/* From `outputs`, fills `wanted`, `shares` and `coupled`. */
static void route_kind(const Head *h, Kind kind) {
    const Size labels = padded(h->labels);
    from_classes(h, kind, h->outputs, h->wanted);
    agreements(h, kind, h->wanted, h->shares);
    for (Size t = 0; t < kind.count; t += POSITIONS_AT_ONCE)
        couple(&(Scratch){.logits = h->shares + t * labels, .penalty = h->penalty},
               less(kind.count - t, POSITIONS_AT_ONCE), labels, (Left){kind.strengths + t, 1});
    sum_by(h, kind, h->shares, h->coupled);
}

static void head_forward(const Head *h, const float *weights, const float *bias, float *lengths) {
    const Size labels = padded(h->labels), matrix = h->kind_size * h->label_size;
    float *own_bias = h->weights + h->inputs * h->classes;
    clear(h->weights, (h->inputs + 1) * h->classes);
    for (Size i = 0; i < h->kinds; i++)
        transpose(h->labels, matrix, weights + i * h->labels * matrix, matrix,
                  h->weights + i * matrix * labels, labels);
    transpose(h->labels, h->label_size, bias, h->label_size, own_bias, labels);
    for (Size j = 0; j < labels; j++) h->penalty[j] = j < h->labels ? 0 : -1e30f;

    for (Size text = 0; text < h->texts; text++) pool_text(h, text);
    clear(h->totals, h->texts * h->classes);
    multiply(h->pooled, 0, h->weights, h->texts, h->inputs + 1, h->classes, h->totals);
    for (Size text = 0; text < h->texts; text++, lengths += h->labels) {
        for (Size round = 1; round < h->iterations; round++) {
            sum_outputs(h, text, round);
            memcpy(totals_of(h, text, round), own_bias, h->classes * sizeof(float));
            for (Size i = 0; i < h->kinds; i++) {
                route_kind(h, kind_of(h, text, i));
                add_votes(h, kind_of(h, text, i), h->coupled, totals_of(h, text, round));
            }
        }
        const float *last = totals_of(h, text, h->iterations - 1);
        for (Size j = 0; j < h->labels; j += LANES) {
            const Lanes squared = dot_lanes(last + j, labels, last + j, labels, h->label_size);
            store_first(lengths + j, root(squared), h->labels - j);
        }
    }
}

/* Takes the gradient of a text's lengths, [J], back to its last totals. */
static void lengths_backward(const Head *h, Size text, const float *of_lengths, float *of_totals) {
    const Size labels = padded(h->labels);
    const float *last = totals_of(h, text, h->iterations - 1);
    for (Size j = 0; j < labels; j += LANES) {
        Lanes pull = splat(0);
        const Size given = less(h->labels - j, LANES);
        if (given > 0) memcpy(&pull, of_lengths + j, given * sizeof(float));
        pull /= root(dot_lanes(last + j, labels, last + j, labels, h->label_size)) + 1e-30f;
        for (Size at = j; at < h->classes; at += labels)
            store(of_totals + at, load(last + at) * pull);
    }
}

/* Takes `of_outputs` back through the squash of these totals. */
static void outputs_backward(const Head *h, const float *totals, float *of_totals) {
    const Size labels = padded(h->labels);
    for (Size j = 0; j < labels; j += LANES) {
        const Lanes squared = dot_lanes(totals + j, labels, totals + j, labels, h->label_size);
        const Lanes pull = dot_lanes(totals + j, labels, h->of_outputs + j, labels, h->label_size);
        const Lanes factor = squashing(squared);
        const Lanes slope = (1 / root(squared + 1e-12f) - 2 * factor) / (1 + squared);
        for (Size at = j; at < h->classes; at += labels)
            store(of_totals + at,
                  factor * load(h->of_outputs + at) + pull * slope * load(totals + at));
    }
}

/* Takes a later round's gradient back to one kind's matrices, capsules and strengths, and to the
 * earlier rounds' outputs. `pulls` are the strengths' gradients times the strengths.
 */
static void kind_backward(const Head *h, Kind kind, const float *of_totals, float *of_capsules,
                          float *pulls) {
    const Size labels = padded(h->labels), vectors = labels / LANES;
    route_kind(h, kind);
    from_classes(h, kind, of_totals, h->of_coupled);
    agreements(h, kind, h->of_coupled, h->of_logits); /* as yet, it is the shares' gradient */
    for (Size t = 0; t < kind.count; t++) {
        const float *shares = h->shares + t * labels;
        float *of_logits = h->of_logits + t * labels;
        const float pull = total(dot_lanes(shares, LANES, of_logits, LANES, vectors));
        const float mean = pull / (kind.strengths[t] + 1e-30f);
        for (Size j = 0; j < labels; j += LANES)
            store(of_logits + j, load(shares + j) * (load(of_logits + j) - mean));
        pulls[t] += pull;
    }
    for (Size t = 0; t < kind.count; t++)
        for (Size k = 0; k < h->kind_size; k++) {
            Lanes sum = splat(0);
            for (Size j = 0; j < labels; j += LANES)
                sum += load(h->shares + t * labels + j) * load(h->of_coupled + k * labels + j) +
                       load(h->of_logits + t * labels + j) * load(h->wanted + k * labels + j);
            of_capsules[t * h->inputs + k] += total(sum);
        }
    sum_by(h, kind, h->of_logits, h->of_wanted);
    add_votes(h, kind, h->of_wanted, h->of_outputs);
    float *of_weights = h->of_weights + kind.first_weight;
    for (Size k = 0; k < h->kind_size; k++, of_weights += h->classes)
        for (Size j = 0; j < labels; j += LANES) {
            const Lanes coupled = load(h->coupled + k * labels + j);
            const Lanes of_wanted = load(h->of_wanted + k * labels + j);
            for (Size at = j; at < h->classes; at += labels)
                add_to(of_weights + at,
                       coupled * load(of_totals + at) + of_wanted * load(h->outputs + at));
        }
}

/* Adds the first round's part to `of_capsules` and `pulls`, and takes them back to the rows. */
static void pooling_backward(const Head *h, Size text, const float *of_totals, float *of_rows) {
    const Size size = h->kind_size, count = h->sizes[text];
    for (Size c = 0; c < h->inputs; c++) {
        const float *weights = h->weights + c * h->classes;
        const Lanes sum = dot_lanes(weights, LANES, of_totals, LANES, h->classes / LANES);
        h->of_pooled[c] = total(sum) / h->labels;
    }
    for (Size i = 0; i < h->kinds; i++) {
        const Kind kind = kind_of(h, text, i);
        const float *of_pooled = h->of_pooled + i * size;
        float *pulls = h->pulls + i * count, all_pulls = 0;
        for (Size t = 0; t < count; t++) {
            const float *capsule = kind.capsules + t * h->inputs;
            pulls[t] += kind.strengths[t] * dot_quads(capsule, of_pooled, size);
            all_pulls += pulls[t];
        }
        for (Size t = 0; t < count; t++) {
            const Size row = (text * h->positions + t) * h->columns;
            const float *raw = h->rows + row + i * size;
            float *of_capsule = h->of_capsules + t * h->inputs + i * size;
            combine(1, of_capsule, kind.strengths[t], of_pooled, size, of_capsule);
            const float squared = dot_quads(raw, raw, size);
            const float length = sqrtf(squared + 1e-12f), damping = 1 / (1 + squared);
            const float factor = length * damping;
            /* This is twice the derivative of the factor by the squared length. */
            const float slope = (1 / length - 2 * factor) * damping;
            combine(factor, of_capsule, dot_quads(raw, of_capsule, size) * slope, raw, size,
                    of_rows + row + i * size);
            of_rows[row + h->inputs + i] = pulls[t] - kind.strengths[t] / h->gain * all_pulls;
        }
    }
}

static void head_backward(const Head *h, const float *of_lengths, float *of_rows, float *of_weights,
                          float *of_bias) {
    const Size labels = padded(h->labels), matrix = h->kind_size * h->label_size;
    float *of_own_bias = h->of_weights + h->inputs * h->classes;
    clear(of_rows, h->texts * h->positions * h->columns);
    clear(h->of_weights, (h->inputs + 1) * h->classes);
    for (Size text = 0; text < h->texts; text++) {
        const Size count = h->sizes[text];
        float *of_totals = h->of_totals + text * h->classes;
        lengths_backward(h, text, of_lengths + text * h->labels, of_totals);
        clear(h->of_capsules, count * h->inputs), clear(h->pulls, count * h->kinds);
        /* An output bears on every later round, so its gradient is their running sum. */
        clear(h->of_outputs, h->classes);
        for (Size round = h->iterations - 1; round > 0; round--) {
            sum_outputs(h, text, round);
            for (Size at = 0; at < h->classes; at += LANES)
                add_to(of_own_bias + at, load(of_totals + at));
            for (Size i = 0; i < h->kinds; i++)
                kind_backward(h, kind_of(h, text, i), of_totals,
                              h->of_capsules + i * h->kind_size, h->pulls + i * count);
            outputs_backward(h, totals_of(h, text, round - 1), of_totals);
        }
        pooling_backward(h, text, of_totals, of_rows);
    }
    multiply(h->pooled, 1, h->of_totals, h->inputs + 1, h->texts, h->classes, h->of_weights);

    for (Size i = 0; i < h->kinds; i++)
        transpose(matrix, h->labels, h->of_weights + i * matrix * labels, labels,
                  of_weights + i * h->labels * matrix, matrix);
    transpose(h->label_size, h->labels, of_own_bias, labels, of_bias, h->label_size);
}
