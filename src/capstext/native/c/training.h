/* The layers that take most of training's time, with their gradients. See nn/native_layers.py. */

/* Adds a [rows, depth] times b [depth, columns] to out. A transposed a is [depth, rows]. */
static void multiply(const float *a, int is_transposed, const float *b, Size rows, Size depth,
                     Size columns, float *out) {
    enum { DEPTH_AT_ONCE = 96 }; /* so that this much of b stays in the first cache */
    const Rows sums = {out, columns};
    for (Size done = 0; done < depth; done += DEPTH_AT_ONCE) {
        const Left left =
            is_transposed ? (Left){a + done * rows, 1, rows} : (Left){a + done, depth, 1};
        product(rows, less(depth - done, DEPTH_AT_ONCE), columns, left,
                (Right){b + done * columns, columns, PANEL}, sums, sums);
    }
}

/* Adds up the three taps of `size` rows, which have `step` rows of zeros at each end. */
static void add_taps(const Residual *layer, const float *rows, Size size, Rows start, Rows out) {
    const Size width = layer->width;
    for (Size tap = 0; tap < 3; tap++)
        product(size, width, width, (Left){rows + (tap - 1) * layer->step * width, width, 1},
                (Right){layer->weights + tap * width * width, width, PANEL}, tap ? out : start,
                out);
}

/* Returns where a text's rows of `normed` start. */
INLINE float *normed_rows(const Residual *layer, Size text) {
    return layer->normed + (text * (layer->positions + layer->step) + layer->step) * layer->width;
}

static void residual_forward(const Residual *layer, const float *bias, const float *inputs,
                             const float *dropout, float *outputs) {
    const Size width = layer->width, all = layer->positions * width, gap = layer->step * width;
    clear(layer->normed, gap);
    for (Size text = 0, at = 0; text < layer->texts; text++, at += all) {
        const Size size = layer->sizes[text], used = size * width;
        float *normed = normed_rows(layer, text), *gains = layer->gains + text * layer->positions;
        for (Size t = 0; t < size; t++)
            gains[t] = normalise_row(inputs + at + t * width, width, normed + t * width);
        clear(normed + used, all - used + gap);
        add_taps(layer, normed, size, (Rows){(float *)bias, 0}, (Rows){outputs + at, width});
        for (Size c = at; c < at + used; c += LANES) {
            const Lanes sum = load(outputs + c);
            const Lanes slope = (Lanes)((Bits)load(dropout + c) & (sum > splat(0)));
            store(layer->slopes + c, slope);
            store(outputs + c, load(inputs + c) + slope * sum);
        }
        memcpy(outputs + at + used, inputs + at + used, (all - used) * sizeof(float));
    }
}

/* Takes a row's gradient back through the layer norm, in place, and adds the residual's. */
INLINE void unnormalise(const float *normed, float gain, const float *residual, Size width,
                        float *row) {
    Lanes sum = splat(0), along = splat(0);
    for (Size c = 0; c < width; c += LANES)
        sum += load(row + c), along += load(row + c) * load(normed + c);
    const float mean = total(sum) / width, stretch = total(along) / width;
    for (Size c = 0; c < width; c += LANES)
        store(row + c,
              load(residual + c) + gain * (load(row + c) - mean - stretch * load(normed + c)));
}

/* The layer's weights are now transposed, with their taps in reverse. `of_sums` is working memory,
 * [step + positions + step, width].
 */
static void residual_backward(const Residual *layer, const float *of_outputs, float *of_sums,
                              float *of_inputs, float *of_weights, float *of_bias) {
    const Size width = layer->width, all = layer->positions * width, gap = layer->step * width;
    clear(of_sums, gap), clear(of_weights, 3 * width * width), clear(of_bias, width);
    float *own = of_sums + gap;
    for (Size text = 0, at = 0; text < layer->texts; text++, at += all) {
        const Size size = layer->sizes[text], used = size * width;
        for (Size row = 0; row < used; row += width)
            for (Size c = 0; c < width; c += LANES) {
                const Size from = at + row + c;
                const Lanes gradient = load(of_outputs + from) * load(layer->slopes + from);
                store(own + row + c, gradient), store(of_bias + c, load(of_bias + c) + gradient);
            }
        clear(own + used, gap);
        add_taps(layer, own, size, ZEROS, (Rows){of_inputs + at, width});
        const float *normed = normed_rows(layer, text),
                    *gains = layer->gains + text * layer->positions;
        for (Size t = 0, row = 0; t < size; t++, row += width)
            unnormalise(normed + row, gains[t], of_outputs + at + row, width, of_inputs + at + row);
        memcpy(of_inputs + at + used, of_outputs + at + used, (all - used) * sizeof(float));
        for (Size tap = 0; tap < 3; tap++)
            multiply(normed + (tap - 1) * gap, 1, own, width, size, width,
                     of_weights + tap * width * width);
    }
}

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

static void pooling_forward(const Pooling *p, float *pooled) {
    const Size size = p->kind_size, capsules = p->kinds * size;
    clear(pooled, p->texts * capsules);
    for (Size text = 0; text < p->texts; text++, pooled += capsules) {
        const Size count = p->sizes[text];
        const float *rows = p->rows + text * p->positions * p->columns;
        float *attention = p->attention + text * p->positions * p->kinds;
        for (Size i = 0; i < p->kinds; i++)
            for (Size t = 0; t < count; t++)
                attention[i * count + t] = rows[t * p->columns + capsules + i];
        if (count) softmax(attention, p->kinds, count);
        for (Size t = 0; t < count; t++)
            for (Size i = 0; i < p->kinds; i++) {
                const float *raw = rows + t * p->columns + i * size;
                const float squared = dot_quads(raw, raw, size);
                const float weight =
                    attention[i * count + t] * sqrtf(squared + 1e-12f) / (1 + squared);
                combine(1, pooled + i * size, weight, raw, size, pooled + i * size);
            }
    }
}

static void pooling_backward(const Pooling *p, const float *pooled, const float *of_pooled,
                             float *of_rows) {
    const Size size = p->kind_size, capsules = p->kinds * size;
    clear(of_rows, p->texts * p->positions * p->columns);
    for (Size text = 0; text < p->texts; text++)
        for (Size i = 0; i < p->kinds; i++, pooled += size, of_pooled += size) {
            const Size count = p->sizes[text];
            const float *attention = p->attention + text * p->positions * p->kinds + i * count;
            const float mean_pull = dot_quads(pooled, of_pooled, size);
            for (Size t = 0; t < count; t++) {
                const Size row = (text * p->positions + t) * p->columns;
                const float *raw = p->rows + row + i * size;
                const float squared = dot_quads(raw, raw, size),
                            pull = dot_quads(raw, of_pooled, size);
                const float length = sqrtf(squared + 1e-12f), damping = 1 / (1 + squared);
                const float factor = length * damping;
                /* This is twice the derivative of the factor by the squared length. */
                const float slope = (1 / length - 2 * factor) * damping;
                combine(attention[t] * factor, of_pooled, attention[t] * pull * slope, raw, size,
                        of_rows + row + i * size);
                of_rows[row + capsules + i] = attention[t] * (factor * pull - mean_pull);
            }
        }
}
