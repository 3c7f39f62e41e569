/* The kernels of training.h and head.h, as Python calls them. */
#include "buffers.h"

PyObject *add_product(PyObject *module, PyObject *arguments) {
    Py_buffer b[3], *left = b, *right = b + 1, *out = b + 2;
    Size rows, depth, columns;
    int is_transposed;
    if (!PyArg_ParseTuple(arguments, "y*py*(nnn)w*", left, &is_transposed, right, &rows, &depth,
                          &columns, out))
        return NULL;
    if (check(is_width(columns), "the arrays") && holds(left, rows, depth) &&
        holds(right, depth, columns) && holds(out, rows, columns)) {
        Py_BEGIN_ALLOW_THREADS
        kernels->multiply(left->buf, is_transposed, right->buf, rows, depth, columns, out->buf);
        Py_END_ALLOW_THREADS
    }
    return finish(b, 3);
}

PyObject *transpose_each(PyObject *module, PyObject *arguments) {
    Py_buffer b[2], *matrices = b, *out = b + 1;
    Size count, rows, columns;
    if (!PyArg_ParseTuple(arguments, "y*(nnn)w*", matrices, &count, &rows, &columns, out))
        return NULL;
    const int fits = 0 < rows && rows <= INT32_MAX && 0 < columns && columns <= INT32_MAX;
    if (check(fits, "the arrays") && holds(matrices, count, rows * columns) &&
        holds(out, count, rows * columns))
        for (Size at = 0; at < count * rows * columns; at += rows * columns)
            kernels->transpose(rows, columns, (float *)matrices->buf + at, columns,
                               (float *)out->buf + at, rows);
    return finish(b, 2);
}

static int are_sizes(const int64_t *sizes, Size texts, Size positions) {
    int fits = texts > 0;
    for (Size text = 0; text < texts; text++) fits &= 0 <= sizes[text] && sizes[text] <= positions;
    return fits;
}

/* Both passes of a residual convolution take the shape first, and then these arrays. */
enum { SIZES, WEIGHTS, NORMED, GAINS, SLOPES, SHARED };
#define SHARED_FORMAT "(nnn)y*y*w*w*w*"
#define SHARED_PLACES(layer, b) \
    &layer.positions, &layer.width, &layer.step, b, b + 1, b + 2, b + 3, b + 4

static int read_residual(Residual *layer, const Py_buffer *b) {
    layer->texts = b[SIZES].len / sizeof(int64_t);
    layer->sizes = b[SIZES].buf, layer->weights = b[WEIGHTS].buf;
    layer->normed = b[NORMED].buf, layer->gains = b[GAINS].buf, layer->slopes = b[SLOPES].buf;
    const int fits = is_width(layer->width) && 0 < layer->step && layer->step <= LARGEST &&
                     are_sizes(layer->sizes, layer->texts, layer->positions);
    /* The first array bounds the number of positions, so that the products after it are safe. */
    return check(fits, "the layer's sizes") &&
           holds(b + GAINS, layer->texts, layer->positions) &&
           holds(b + SLOPES, layer->texts * layer->positions, layer->width) &&
           holds(b + NORMED, layer->texts * (layer->positions + layer->step) + layer->step,
                 layer->width) &&
           holds(b + WEIGHTS, 3 * layer->width, layer->width);
}

static int is_like(const Py_buffer *one, const Py_buffer *other) {
    return check(one->len == other->len, "the arrays");
}

PyObject *forward_residual(PyObject *module, PyObject *arguments) {
    Py_buffer b[SHARED + 4], *bias = b + SHARED, *inputs = bias + 1, *dropout = bias + 2;
    Py_buffer *outputs = bias + 3;
    Residual layer;
    if (!PyArg_ParseTuple(arguments, SHARED_FORMAT "y*y*y*w*", SHARED_PLACES(layer, b), bias,
                          inputs, dropout, outputs))
        return NULL;
    if (read_residual(&layer, b) && holds(bias, 1, layer.width) && is_like(inputs, b + SLOPES) &&
        is_like(dropout, inputs) && is_like(outputs, inputs)) {
        Py_BEGIN_ALLOW_THREADS
        kernels->residual_forward(&layer, bias->buf, inputs->buf, dropout->buf, outputs->buf);
        Py_END_ALLOW_THREADS
    }
    return finish(b, SHARED + 4);
}

PyObject *backward_residual(PyObject *module, PyObject *arguments) {
    Py_buffer b[SHARED + 5], *of_outputs = b + SHARED, *of_sums = of_outputs + 1;
    Py_buffer *of_inputs = of_outputs + 2, *of_weights = of_outputs + 3, *of_bias = of_outputs + 4;
    Residual layer;
    if (!PyArg_ParseTuple(arguments, SHARED_FORMAT "y*w*w*w*w*", SHARED_PLACES(layer, b),
                          of_outputs, of_sums, of_inputs, of_weights, of_bias))
        return NULL;
    if (read_residual(&layer, b) && is_like(of_outputs, b + SLOPES) &&
        holds(of_sums, layer.positions + 2 * layer.step, layer.width) &&
        is_like(of_inputs, of_outputs) && is_like(of_weights, b + WEIGHTS) &&
        holds(of_bias, 1, layer.width)) {
        Py_BEGIN_ALLOW_THREADS
        kernels->residual_backward(&layer, of_outputs->buf, of_sums->buf, of_inputs->buf,
                                   of_weights->buf, of_bias->buf);
        Py_END_ALLOW_THREADS
    }
    return finish(b, SHARED + 5);
}

/* Both passes of the head take the shape and the sizes first, and then the rows. */
enum { ROWS = 1 };
#define HEAD_FORMAT "(nnnnnnnf)y*y*"
#define HEAD_PLACES(h, b)                                                                    \
    &h.positions, &h.columns, &h.kinds, &h.kind_size, &h.labels, &h.label_size, &h.iterations, \
        &h.gain, b, b + 1

static int is_size(Size size) { return 0 < size && size <= LARGEST; }

/* The weights, the bias and the lengths are those of the pass, or their gradients. */
static int read_head(Head *h, const Py_buffer *b, const Py_buffer *weights, const Py_buffer *bias,
                     const Py_buffer *lengths) {
    h->texts = b[SIZES].len / sizeof(int64_t);
    h->sizes = b[SIZES].buf, h->rows = b[ROWS].buf;
    const int fits = is_width(h->columns) && is_size(h->kinds) && is_size(h->kind_size) &&
                     h->kind_size % 4 == 0 && h->kinds * (h->kind_size + 1) <= h->columns &&
                     is_size(h->labels) && is_size(h->label_size) && is_size(h->iterations) &&
                     are_sizes(h->sizes, h->texts, h->positions);
    if (!check(fits, "the layer's sizes")) return 0;
    h->inputs = h->kinds * h->kind_size, h->classes = h->label_size * padded(h->labels);
    return holds(b + ROWS, h->positions, h->texts * h->columns) &&
           holds(weights, h->inputs, h->labels * h->label_size) &&
           holds(bias, h->labels, h->label_size) && holds(lengths, h->texts, h->labels);
}

/* Lays the head's own arrays out in a block, if there is one. Returns the bytes that they need. */
static Size lay_out(Head *h, char *block) {
    const Size labels = padded(h->labels), line = PANEL * sizeof(float);
    const Size weights = (h->inputs + 1) * h->classes, of_labels = h->kind_size * labels;
    const struct {
        float **array;
        Size size;
    } parts[] = {
        {&h->weights, weights},
        {&h->capsules, h->texts * h->positions * h->inputs},
        {&h->strengths, h->texts * h->positions * h->kinds},
        {&h->pooled, h->texts * (h->inputs + 1)},
        {&h->totals, h->iterations * h->texts * h->classes},
        {&h->penalty, labels},
        {&h->outputs, h->classes},
        {&h->of_outputs, h->classes},
        {&h->wanted, of_labels},
        {&h->of_wanted, of_labels},
        {&h->shares, h->positions * labels},
        {&h->of_logits, h->positions * labels},
        {&h->coupled, of_labels},
        {&h->of_coupled, of_labels},
        {&h->of_capsules, h->positions * h->inputs},
        {&h->pulls, h->positions * h->kinds},
        {&h->of_pooled, h->inputs},
        {&h->of_totals, h->texts * h->classes},
        {&h->of_weights, weights},
    };
    Size floats = 0;
    for (size_t part = 0; part < sizeof parts / sizeof *parts; floats += padded(parts[part++].size))
        if (block) *parts[part].array = (float *)(block + line - (uintptr_t)block % line) + floats;
    return line + floats * sizeof(float);
}

PyObject *forward_head(PyObject *module, PyObject *arguments) {
    Py_buffer b[5], *weights = b + 2, *bias = b + 3, *lengths = b + 4;
    Head h;
    if (!PyArg_ParseTuple(arguments, HEAD_FORMAT "y*y*w*", HEAD_PLACES(h, b), weights, bias,
                          lengths))
        return NULL;
    PyObject *kept = NULL;
    if (read_head(&h, b, weights, bias, lengths))
        kept = PyByteArray_FromStringAndSize(NULL, lay_out(&h, NULL));
    if (kept) {
        lay_out(&h, PyByteArray_AS_STRING(kept));
        Py_BEGIN_ALLOW_THREADS
        kernels->head_forward(&h, weights->buf, bias->buf, lengths->buf);
        Py_END_ALLOW_THREADS
    }
    Py_XDECREF(finish(b, 5));
    return kept;
}

PyObject *backward_head(PyObject *module, PyObject *arguments) {
    Py_buffer b[7], *kept = b + 2, *of_lengths = b + 3, *of_rows = b + 4, *of_weights = b + 5;
    Py_buffer *of_bias = b + 6;
    Head h;
    if (!PyArg_ParseTuple(arguments, HEAD_FORMAT "w*y*w*w*w*", HEAD_PLACES(h, b), kept, of_lengths,
                          of_rows, of_weights, of_bias))
        return NULL;
    if (read_head(&h, b, of_weights, of_bias, of_lengths) && is_like(of_rows, b + ROWS) &&
        check(kept->len == lay_out(&h, NULL), "the arrays")) {
        lay_out(&h, kept->buf);
        Py_BEGIN_ALLOW_THREADS
        kernels->head_backward(&h, of_lengths->buf, of_rows->buf, of_weights->buf, of_bias->buf);
        Py_END_ALLOW_THREADS
    }
    return finish(b, 7);
}
