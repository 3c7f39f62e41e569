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

/* Each step exchanges the corners of ever larger squares. */
INLINE void transpose_square(const float *from, Size from_row, float *to, Size to_row) {
    Lanes rows[LANES];
    Bits places;
    EACH_LANE for (int r = 0; r < LANES; r++) rows[r] = load(from + r * from_row), places[r] = r;
    UNROLLED for (int step = 0; step < __builtin_ctz(LANES); step++) {
        const int side = 1 << step;
        const Bits is_right = (places & side) != 0;
        EACH_LANE for (int r = 0; r < LANES; r++) {
            if (r & side) continue;
            const Bits upper = (Bits)rows[r], lower = (Bits)rows[r + side];
            rows[r] = (Lanes)((upper & ~is_right) | ((Bits)swapped((Lanes)lower, side) & is_right));
            rows[r + side] =
                (Lanes)((lower & is_right) | ((Bits)swapped((Lanes)upper, side) & ~is_right));
        }
    }
    EACH_LANE for (int r = 0; r < LANES; r++) store(to + r * to_row, rows[r]);
}

/* Copies a matrix [rows, columns] into one [columns, rows]. Each has its own step between rows. */
static void transpose(Size rows, Size columns, const float *from, Size from_row, float *to,
                      Size to_row) {
    if (rows < LANES || columns < LANES) {
        for (Size r = 0; r < rows; r++)
            for (Size c = 0; c < columns; c++) to[c * to_row + r] = from[r * from_row + c];
        return;
    }
    for (Size next_row = 0; next_row < rows; next_row += LANES)
        for (Size next_column = 0; next_column < columns; next_column += LANES) {
            /* The last squares overlap those before them. */
            const Size r = less(next_row, rows - LANES), c = less(next_column, columns - LANES);
            transpose_square(from + r * from_row + c, from_row, to + c * to_row + r, to_row);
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
