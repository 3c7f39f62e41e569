/* The primary capsules, and the attention that pools them.
 *
 * Dimension k of kind i is in column k * places + i, so each lane of a vector keeps to one kind,
 * and lengths and pooling need no sums across whole vectors.
 */

/* Returns how many columns, in whole vectors, it takes to meet every kind. */
INLINE Size stripe_of(Sizes sizes) { return more(sizes.places, LANES); }

/* Gives each lane the sum of all the lanes of its kind. */
INLINE Lanes sum_by_kind(Size places, Lanes lanes) {
    UNROLLED for (int bit = 1; bit < LANES; bit *= 2)
        if (bit >= places) lanes += swapped(lanes, bit);
    return lanes;
}

INLINE void make_capsules(const Network *n, Sizes sizes, const Scratch *s, Size positions) {
    const Size columns = sizes.columns, stripe = stripe_of(sizes), places = sizes.places;
    dense(n->primary, s->encoded, positions, s->capsules);
    float *row = s->capsules;
    for (Size t = 0; t < positions; t++, row += columns)
        for (Size first = 0; first < stripe; first += LANES) {
            Lanes squares = splat(0);
            UNROLLED for (Size c = first; c < columns; c += stripe)
                squares += load(row + c) * load(row + c);
            const Lanes factor = squashing(sum_by_kind(places, squares));
            UNROLLED for (Size c = first; c < columns; c += stripe)
                store(row + c, load(row + c) * factor);
        }
}

/* Writes the logits of each kind's attention to `strengths`. Row r of the weights holds, at
 * feature c, the weight for the kind of column c XOR r; a swap then brings that product home.
 */
INLINE void score_positions(const Network *n, Sizes sizes, const Scratch *s, Size positions) {
    const Size width = sizes.width, stripe = stripe_of(sizes), places = sizes.places;
    const float *state = s->encoded, *attention = n->attention;
    float *strengths = s->strengths;
    for (Size t = 0; t < positions; t++, state += width)
        for (Size first = 0; first < stripe; first += LANES) {
            Lanes logits = splat(0);
            UNROLLED for (Size r = 0; r < places; r++) {
                Lanes sum = splat(0);
                UNROLLED for (Size c = first ^ (r & -LANES); c < width; c += stripe)
                    sum += load(state + c) * load(attention + r * width + c);
                logits += swapped(sum, r & (LANES - 1));
            }
            store(strengths + t * PANEL + first, sum_by_kind(places, logits));
        }
}

/* Turns a text's attention logits into strengths, and pools its capsules with equal couplings. */
INLINE void attend(const Network *n, Sizes sizes, const Scratch *s, Size start, Size size,
                   float *pooled) {
    const Size columns = sizes.columns, stripe = stripe_of(sizes);
    const float *capsules = s->capsules + start * columns;
    for (Size first = 0; first < stripe; first += LANES) {
        float *own = s->strengths + start * PANEL + first;
        Lanes most = splat(-INFINITY), sum = splat(0);
        for (Size t = 0; t < size; t++) most = larger(most, load(own + t * PANEL));
        for (Size t = 0; t < size; t++) {
            const Lanes weight = exponential(load(own + t * PANEL) - most);
            store(own + t * PANEL, weight), sum += weight;
        }
        const Lanes gain = n->labels / 2.0f / sum;
        for (Size t = 0; t < size; t++) store(own + t * PANEL, load(own + t * PANEL) * gain);
        for (Size c = first; c < columns; c += stripe) {
            Lanes total = splat(0);
            for (Size t = 0; t < size; t++)
                total += load(own + t * PANEL) * load(capsules + t * columns + c);
            store(pooled + c, total * (1.0f / n->labels));
        }
    }
}
