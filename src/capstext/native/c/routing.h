/* Dynamic routing, with the labels along the lanes. Class capsules are [J / PANEL, D, PANEL]. */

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
    if (is_first) clear(outputs, n->classes.outputs);
    for (Size j = 0; j < padded(n->labels); j += LANES) {
        Size at = capsule_at(n, j);
        Lanes factor = squashing(dot(n, totals + at, PANEL, totals + at));
        for (Size d = 0; d < n->label_size; d++, at += PANEL)
            store(outputs + at, load(outputs + at) + load(totals + at) * factor);
    }
}

/* Scores the labels from `first` to `end`, whose capsules `totals` starts with. */
INLINE void write_lengths(const Network *n, const float *totals, Size first, Size end,
                          float *scores) {
    for (Size j = first; j < end; j += LANES) {
        const float *capsules = totals + capsule_at(n, j - first);
        store_first(scores + j, root(dot(n, capsules, PANEL, capsules)) * n->scale, end - j);
    }
}

/* Turns the agreements of `count` capsules, [count, J], into strengths times their softmax.
 * Each step takes all the capsules, so that the processor overlaps their chains.
 */
INLINE void couple_all(const Scratch *s, Size count, Size labels, Left strengths) {
    float found[POSITIONS_AT_ONCE], *logits = s->logits;
    for (Size t = 0; t < count; t++, logits += labels) {
        Lanes most = splat(-INFINITY);
        for (Size j = 0; j < labels; j += LANES) {
            Lanes lanes = load(logits + j) + load(s->penalty + j);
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
static void couple(const Scratch *s, Size count, Size labels, Left strengths) {
    if (labels == PANEL) couple_all(s, count, PANEL, strengths);
    else couple_all(s, count, labels, strengths);
}

/* Returns the first weight from input `k` to the capsules of LANES labels from j. */
INLINE const float *class_weights(const Network *n, Size j, Size k) {
    return n->classes.weights + (j / PANEL * n->label_size * n->classes.inputs + k) * PANEL +
           j % PANEL;
}

/* Takes class capsules back through one kind's matrices, to [K, J]. */
static void take_back(const Network *n, Size kind, const float *classes, float *wanted) {
    const Size labels = padded(n->labels), dimension_step = n->classes.inputs * PANEL;
    for (Size j = 0; j < labels; j += LANES)
        for (Size k = 0; k < n->kind_size; k++) {
            const float *weights = class_weights(n, j, k * n->places + kind);
            store(wanted + k * labels + j,
                  dot(n, weights, dimension_step, classes + capsule_at(n, j)));
        }
}

/* Multiplies one kind's capsules, at `count` positions from `first`, by `wanted`: [count, J]. */
static void agree(const Network *n, const Scratch *s, Size kind, Size first, Size count,
                  const float *wanted, float *out) {
    const Size labels = padded(n->labels), columns = n->primary.outputs;
    const Left capsules = {s->capsules + first * columns + kind, columns, n->places};
    product(count, n->kind_size, labels, capsules, (Right){wanted, labels, PANEL}, ZEROS,
            (Rows){out, labels});
}

/* Leaves in `logits` how much each label takes of these capsules. */
static void couple_positions(const Network *n, const Scratch *s, Size kind, Size first,
                             Size count) {
    agree(n, s, kind, first, count, s->wanted, s->logits);
    couple(s, count, padded(n->labels), (Left){s->strengths + first * PANEL + kind, PANEL});
}

/* Sums one kind of capsule over a text's positions, as each label takes it, into `coupled`. */
static void couple_kind(const Network *n, const Scratch *s, Size kind, Size start, Size size) {
    const Size labels = padded(n->labels), columns = n->primary.outputs;
    const Rows coupled = {s->coupled + kind * labels, n->places * labels};
    take_back(n, kind, s->outputs, s->wanted);
    for (Size first = start; first < start + size; first += POSITIONS_AT_ONCE) {
        const Size count = less(start + size - first, POSITIONS_AT_ONCE);
        const Left capsules = {s->capsules + first * columns + kind, n->places, columns};
        couple_positions(n, s, kind, first, count);
        product(n->kind_size, count, labels, capsules, (Right){s->logits, labels, PANEL},
                first > start ? coupled : ZEROS, coupled);
    }
}

static void total_coupled(const Network *n, const float *coupled, float *totals) {
    const Size labels = padded(n->labels), inputs = n->classes.inputs;
    for (Size j = 0; j < labels; j += LANES)
        for (Size d = 0, at = capsule_at(n, j); d < n->label_size; d++, at += PANEL) {
            const float *weights = class_weights(n, j, d * inputs), *from = coupled + j;
            Lanes even = load(bias_of(n->classes) + at), odd = splat(0); /* two chains overlap */
            for (Size k = 0; k < inputs; k += 2) {
                even += load(weights + k * PANEL) * load(from + k * labels);
                odd += load(weights + (k + 1) * PANEL) * load(from + (k + 1) * labels);
            }
            store(totals + at, even + odd);
        }
}

/* Projects the bias, and each position's votes, on the direction of each of a text's capsules. */
static void split_lengths(const Network *n, const Scratch *s, const float *totals, Size start,
                          Size size, float *terms, float *biases) {
    const Size labels = padded(n->labels);
    for (Size j = 0; j < labels; j += LANES) {
        const Size at = capsule_at(n, j);
        const Lanes length = root(dot(n, totals + at, PANEL, totals + at)) + 1e-30f;
        for (Size d = at; d < at + n->label_size * PANEL; d += PANEL)
            store(s->directions + d, load(totals + d) / length);
        store(biases + j, dot(n, s->directions + at, PANEL, bias_of(n->classes) + at));
    }
    clear(terms, size * labels);
    float *along = s->wanted + n->kind_size * labels;
    for (Size kind = 0; kind < n->kinds; kind++) {
        take_back(n, kind, s->directions, along);
        if (n->iterations > 1) take_back(n, kind, s->outputs, s->wanted);
        for (Size done = 0; done < size; done += POSITIONS_AT_ONCE) {
            const Size count = less(size - done, POSITIONS_AT_ONCE), first = start + done;
            agree(n, s, kind, first, count, along, s->shares);
            if (n->iterations > 1) couple_positions(n, s, kind, first, count);
            for (Size t = 0; t < count; t++) {
                const float equal = s->strengths[(first + t) * PANEL + kind] / n->labels;
                for (Size at = t * labels; at < (t + 1) * labels; at += LANES) {
                    const Lanes taken = n->iterations > 1 ? load(s->logits + at) : splat(equal);
                    float *term = terms + done * labels + at;
                    store(term, load(term) + taken * load(s->shares + at));
                }
            }
        }
    }
}

/* One pass never needs all the labels at once, so each panel is finished while it is cached. */
static void score_pooled(const Network *n, const Scratch *s, Size texts, float *scores) {
    const Size inputs = n->classes.inputs, size = n->label_size * PANEL;
    for (Size j = 0; j < n->labels; j += PANEL) {
        product(texts, inputs, size, (Left){s->pooled, inputs, 1},
                (Right){class_weights(n, j, 0), PANEL, inputs * PANEL},
                (Rows){(float *)bias_of(n->classes) + capsule_at(n, j), 0},
                (Rows){s->totals, size});
        for (Size text = 0; text < texts; text++)
            write_lengths(n, s->totals + text * size, j, less(j + PANEL, n->labels),
                          scores + text * n->labels);
    }
}

/* Scores texts whose capsules are made and pooled, and moves the results on past them. */
static void route_texts(const Network *n, const Scratch *s, Bags texts, Results *out) {
    if (n->iterations == 1 && !out->terms) {
        score_pooled(n, s, texts.count, out->scores);
        out->scores += texts.count * n->labels;
        return;
    }
    dense(n->classes, s->pooled, texts.count, s->totals);
    for (Size text = 0, start = 0; text < texts.count; start += texts.sizes[text++]) {
        const Size size = texts.sizes[text];
        float *totals = s->totals + text * n->classes.outputs;
        for (Size round = 1; round < n->iterations; round++) {
            add_squashed(n, totals, round == 1, s->outputs);
            for (Size i = 0; i < n->kinds; i++) couple_kind(n, s, i, start, size);
            total_coupled(n, s->coupled, totals);
        }
        write_lengths(n, totals, 0, n->labels, out->scores);
        out->scores += n->labels;
        if (!out->terms) continue;
        split_lengths(n, s, totals, start, size, out->terms, out->biases);
        out->terms += size * padded(n->labels), out->biases += padded(n->labels);
    }
}

/* Routes one word's votes, [I, class capsules]. */
static void route_word(const Network *n, const Scratch *s, const float *votes) {
    const Size labels = padded(n->labels), size = n->classes.outputs;
    const float strength = n->labels / 2.0f;
    for (Size at = 0; at < size; at += LANES) {
        Lanes sum = splat(0);
        for (Size i = 0; i < n->kinds; i++) sum += load(votes + i * size + at);
        store(s->totals + at, load(bias_of(n->classes) + at) + sum * 0.5f);
    }
    for (Size round = 1; round < n->iterations; round++) {
        add_squashed(n, s->totals, round == 1, s->outputs);
        for (Size i = 0; i < n->kinds; i++)
            for (Size j = 0; j < labels; j += LANES) {
                const Size at = capsule_at(n, j);
                store(s->logits + i * labels + j,
                      dot(n, votes + i * size + at, PANEL, s->outputs + at));
            }
        couple(s, n->kinds, labels, (Left){&strength, 0});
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
    const Size columns = n->primary.outputs, size = n->classes.outputs, all = n->kinds * size;
    for (Size done = 0; done < words; done += WORDS_AT_ONCE) {
        const Size count = less(words - done, WORDS_AT_ONCE);
        for (Size i = 0; i < n->kinds; i++)
            product(count, n->kind_size, size,
                    (Left){s->capsules + done * columns + i, columns, n->places},
                    (Right){class_weights(n, 0, i), n->places * PANEL, columns * PANEL}, ZEROS,
                    (Rows){s->votes + i * size, all});
        for (Size t = 0; t < count; t++) {
            route_word(n, s, s->votes + t * all);
            write_lengths(n, s->totals, 0, n->labels, scores + (done + t) * n->labels);
        }
    }
}
