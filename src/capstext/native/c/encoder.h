/* The residual convolutions, from a group of windows to `encoded`.
 *
 * The first is in the word table. The others use Winograd's algorithm F(4, 3), which gets a run of
 * four outputs from six matrix products rather than twelve. Runs are counted from the start of
 * their own window, so that no rounding depends on the batch.
 */

/* The words of the next group. The word table is far larger than the caches, so their rows are
 * fetched a few at a time, between this group's products.
 */
typedef struct {
    const float *table;
    const int32_t *next, *end;
} Upcoming;

INLINE void fetch_words(Size width, Upcoming *words, Size count) {
    const Size word = WORD_ROWS * width;
    for (; count && words->next < words->end; count--, words->next++)
        EACH_LANE for (Size c = 0; c < word; c += PANEL)
            __builtin_prefetch(words->table + *words->next * word + c, 0, 2);
}

/* Gives each position its embedding plus the first convolution, by adding up its words' rows. */
INLINE void embed(const Network *n, Size width, const float *table, const int32_t *ids, Size size,
                  float *out) {
    const Size word = WORD_ROWS * width, step = n->steps[0];
    for (Size t = 0; t < size; t++, out += width) {
        const float *own = table + ids[t] * word; /* word 0 is padding, all zeros */
        const float *left = table + (t >= step ? ids[t - step] : 0) * word + width;
        const float *right = table + (t + step < size ? ids[t + step] : 0) * word + 3 * width;
        UNROLLED for (Size c = 0; c < width; c += LANES) {
            Lanes sum = load(left + c) + load(own + 2 * width + c) + load(right + c);
            store(out + c, larger(sum, splat(0)) + load(own + c));
        }
    }
}

/* Outputs that lie a dilation apart, from position `first` of a window from `start` to `end`. */
typedef struct {
    Size first, start, end;
} Run;

/* Turns a run's inputs into the rows that the six matrices multiply, which lie `apart`. */
INLINE void mix_inputs(const Scratch *s, Size width, Size step, Run run, float *out, Size apart) {
    const float *rows[RUN_INPUTS];
    UNROLLED for (int r = 0; r < RUN_INPUTS; r++) {
        const Size t = run.first + (r - 1) * step;
        rows[r] = (t >= run.start) & (t < run.end) ? s->normed + t * width : s->zeros;
    }
    UNROLLED for (Size c = 0; c < width; c += LANES) {
        Lanes x[RUN_INPUTS];
        UNROLLED for (int r = 0; r < RUN_INPUTS; r++) x[r] = load(rows[r] + c);
        const Lanes even_at_one = x[4] - 4 * x[2], odd_at_one = x[3] - 4 * x[1];
        const Lanes even_at_two = x[4] - x[2], half_odd_at_two = x[3] - x[1];
        store(out + c, 4 * (x[0] - x[2]) + even_at_two);
        store(out + c + apart, even_at_one + odd_at_one);
        store(out + c + 2 * apart, even_at_one - odd_at_one);
        store(out + c + 3 * apart, even_at_two + 2 * half_odd_at_two);
        store(out + c + 4 * apart, even_at_two - 2 * half_odd_at_two);
        store(out + c + 5 * apart, x[5] - x[3] - 4 * half_odd_at_two);
    }
}

/* Turns a run's six products into its outputs, and adds those above zero to `encoded`. */
INLINE void add_outputs(const Scratch *s, Size width, Size step, Run run, const float *products,
                        Size apart) {
    float *rows[RUN_OUTPUTS];
    UNROLLED for (int r = 0; r < RUN_OUTPUTS; r++) {
        const Size t = run.first + r * step;
        rows[r] = t < run.end ? s->encoded + t * width : s->spare;
    }
    UNROLLED for (Size c = 0; c < width; c += LANES) {
        Lanes m[RUN_INPUTS];
        UNROLLED for (int r = 0; r < RUN_INPUTS; r++) m[r] = load(products + c + r * apart);
        const Lanes even_at_one = m[1] + m[2], odd_at_one = m[1] - m[2];
        const Lanes even_at_two = m[3] + m[4], odd_at_two = m[3] - m[4];
        const Lanes sums[RUN_OUTPUTS] = {
            m[0] + even_at_one + even_at_two,
            odd_at_one + 2 * odd_at_two,
            even_at_one + 4 * even_at_two,
            odd_at_one + 8 * odd_at_two + m[5],
        };
        UNROLLED for (int r = 0; r < RUN_OUTPUTS; r++)
            store(rows[r] + c, load(rows[r] + c) + larger(sums[r], splat(0)));
    }
}

INLINE void convolve_runs(const Network *n, Size width, const Scratch *s, Size layer,
                          const Run *runs, Size count, Upcoming *upcoming) {
    const Size step = n->steps[layer], apart = RUNS_AT_ONCE * width;
    for (Size r = 0; r < count; r++)
        mix_inputs(s, width, step, runs[r], s->mixed + r * width, apart);
    for (Size m = 0; m < RUN_INPUTS; m++)
        for (Size r = 0; r < count; r += TILE_ROWS) {
            const Size at = m * apart + r * width, rows = less(count - r, TILE_ROWS);
            fetch_words(width, upcoming, (rows * RUN_OUTPUTS + RUN_INPUTS - 1) / RUN_INPUTS);
            dense(n->convolutions[layer][m], s->mixed + at, rows, s->products + at);
        }
    for (Size r = 0; r < count; r++)
        add_outputs(s, width, step, runs[r], s->products + r * width, apart);
}

INLINE void convolve(const Network *n, Size width, const Scratch *s, Size layer, Bags group,
                     Upcoming *upcoming) {
    const Size step = n->steps[layer];
    Run runs[RUNS_AT_ONCE];
    Size count = 0;
    for (Size w = 0, start = 0; w < group.count; start += group.sizes[w++]) {
        const Size end = start + group.sizes[w];
        for (Size block = start; block < end; block += RUN_OUTPUTS * step)
            for (Size first = block; first < less(block + step, end); first++) {
                runs[count++] = (Run){first, start, end};
                if (count < RUNS_AT_ONCE) continue;
                convolve_runs(n, width, s, layer, runs, count, upcoming);
                count = 0;
            }
    }
    if (count) convolve_runs(n, width, s, layer, runs, count, upcoming);
}

/* Encodes a group's windows, end to end. */
INLINE void encode(const Network *n, Size width, const Scratch *s, const float *table, Bags group) {
    Size positions = 0;
    for (Size w = 0; w < group.count; positions += group.sizes[w++])
        embed(n, width, table, group.ids + group.starts[w], group.sizes[w],
              s->encoded + positions * width);
    const Size end = group.starts[group.count - 1] + group.sizes[group.count - 1];
    Upcoming upcoming = {table, group.ids + end,
                         group.ids + less(end + GROUP_POSITIONS, group.id_count)};
    for (Size layer = 1; layer < n->layers; layer++) {
        for (Size at = 0; at < positions * width; at += width)
            normalise_row(s->encoded + at, width, s->normed + at);
        convolve(n, width, s, layer, group, &upcoming);
    }
}
