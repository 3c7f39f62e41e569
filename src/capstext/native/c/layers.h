/* Matrix products and norms.
 *
 * A row goes through the same operations in the same order wherever it stands, so its result
 * never depends on its batch, to the last bit. Products call `multiply_add`, since GCC, tuned for
 * some processors, would fuse `+=` in every tile except that of a lone row.
 */

/* Element [r, k] is at[r * row + k * step]. */
typedef struct {
    const float *at;
    Size row, step;
} Left;

/* Element [k, c] is at[k * step + c / PANEL * panel + c % PANEL]. */
typedef struct {
    const float *at;
    Size step, panel;
} Right;

/* Rows are `row` apart. As what a product starts from, 0 repeats one row, and NULL is zeros. */
typedef struct {
    float *at;
    Size row;
} Rows;

static const Rows ZEROS = {NULL, 0};

/* `rows` and `vectors` are constants, so that the sums stay in registers. */
INLINE void tile(int rows, int vectors, Size depth, Left a, Right b, Rows start, Rows out) {
    Lanes sums[TILE_ROWS][TILE_VECTORS];
    UNROLLED for (int r = 0; r < rows; r++)
        UNROLLED for (int v = 0; v < vectors; v++)
            sums[r][v] = start.at ? load(start.at + r * start.row + v * LANES) : splat(0);
    for (Size k = 0; k < depth; k++, a.at += a.step, b.at += b.step) {
        Lanes weights[TILE_VECTORS];
        UNROLLED for (int v = 0; v < vectors; v++)
            weights[v] = load(b.at + v * LANES / PANEL * b.panel + v * LANES % PANEL);
        UNROLLED for (int r = 0; r < rows; r++)
            UNROLLED for (int v = 0; v < vectors; v++)
                sums[r][v] = multiply_add(a.at[r * a.row], weights[v], sums[r][v]);
    }
    UNROLLED for (int r = 0; r < rows; r++)
        UNROLLED for (int v = 0; v < vectors; v++)
            store(out.at + r * out.row + v * LANES, sums[r][v]);
}

INLINE Rows moved(Rows rows, Size row, Size column) {
    return (Rows){rows.at ? rows.at + row * rows.row + column : NULL, rows.row};
}

INLINE void strip(int vectors, Size rows, Size depth, Left a, Right b, Rows start, Rows out) {
    while (rows) {
        /* A last tile of one or two rows would wait on its own sums, so the rest is shared out. */
        Size taken = rows <= TILE_ROWS ? rows : rows < 2 * TILE_ROWS ? (rows + 1) / 2 : TILE_ROWS;
        UNROLLED for (int count = 1; count <= TILE_ROWS; count++)
            if (taken == count) tile(count, vectors, depth, a, b, start, out);
        rows -= taken, a.at += taken * a.row;
        start = moved(start, taken, 0), out = moved(out, taken, 0);
    }
}

/* Sets out [rows, columns] to start + a [rows, depth] times b [depth, columns]. */
static void product(Size rows, Size depth, Size columns, Left a, Right b, Rows start, Rows out) {
    const Size wide = TILE_VECTORS * LANES;
    for (Size done = 0, taken; done < columns; done += taken, b.at += taken / PANEL * b.panel) {
        Rows from = moved(start, 0, done), to = moved(out, 0, done);
        taken = columns - done >= wide ? wide : PANEL;
        if (taken == wide) strip(TILE_VECTORS, rows, depth, a, b, from, to);
        else strip(PANEL / LANES, rows, depth, a, b, from, to);
    }
}

static void dense(Dense layer, const float *rows, Size count, float *out) {
    const Right weights = {layer.weights, PANEL, layer.inputs * PANEL};
    product(count, layer.inputs, layer.outputs, (Left){rows, layer.inputs, 1}, weights,
            (Rows){(float *)bias_of(layer), 0}, (Rows){out, layer.outputs});
}

/* Applies a layer norm without weights, and returns its gain. `width` is a multiple of PANEL. */
INLINE float normalise_row(const float *row, Size width, float *normed) {
    const float share = 1.0f / width;
    Lanes sum = splat(0), squares = splat(0);
    UNROLLED for (Size c = 0; c < width; c += LANES) sum += load(row + c);
    const float mean = total(sum) * share;
    UNROLLED for (Size c = 0; c < width; c += LANES) {
        const Lanes centred = load(row + c) - mean;
        squares += centred * centred;
    }
    const float gain = 1 / sqrtf(total(squares) * share + 1e-5f);
    UNROLLED for (Size c = 0; c < width; c += LANES)
        store(normed + c, (load(row + c) - mean) * gain);
    return gain;
}

static void normalise(const float *rows, Size count, Size width, float *normed) {
    for (Size at = 0; at < count * width; at += width) normalise_row(rows + at, width, normed + at);
}
