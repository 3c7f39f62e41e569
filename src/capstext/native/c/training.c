/* The kernels of training.h, as Python calls them. */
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

/* Both passes of pooling take the shape first, and then these arrays. */
enum { ROWS = 1, ATTENTION, POOLED };

static int read_pooling(Pooling *p, const Py_buffer *b) {
    p->texts = b[SIZES].len / sizeof(int64_t);
    p->sizes = b[SIZES].buf, p->rows = b[ROWS].buf, p->attention = b[ATTENTION].buf;
    const int fits = is_width(p->columns) && 0 < p->kinds && p->kinds <= LARGEST &&
                     0 < p->kind_size && p->kind_size <= LARGEST && p->kind_size % 4 == 0 &&
                     p->kinds * (p->kind_size + 1) <= p->columns;
    return check(fits && are_sizes(p->sizes, p->texts, p->positions), "the layer's sizes") &&
           holds(b + ATTENTION, p->positions, p->texts * p->kinds) &&
           holds(b + ROWS, p->texts * p->positions, p->columns) &&
           holds(b + POOLED, p->texts, p->kinds * p->kind_size);
}

PyObject *forward_pooling(PyObject *module, PyObject *arguments) {
    Py_buffer b[4];
    Pooling p;
    if (!PyArg_ParseTuple(arguments, "(nnnn)y*y*w*w*", &p.positions, &p.columns, &p.kinds,
                          &p.kind_size, b, b + 1, b + 2, b + 3))
        return NULL;
    if (read_pooling(&p, b)) kernels->pooling_forward(&p, b[POOLED].buf);
    return finish(b, 4);
}

PyObject *backward_pooling(PyObject *module, PyObject *arguments) {
    Py_buffer b[6], *of_pooled = b + 4, *of_rows = b + 5;
    Pooling p;
    if (!PyArg_ParseTuple(arguments, "(nnnn)y*y*y*y*y*w*", &p.positions, &p.columns, &p.kinds,
                          &p.kind_size, b, b + 1, b + 2, b + 3, of_pooled, of_rows))
        return NULL;
    if (read_pooling(&p, b) && is_like(of_pooled, b + POOLED) && is_like(of_rows, b + ROWS))
        kernels->pooling_backward(&p, b[POOLED].buf, of_pooled->buf, of_rows->buf);
    return finish(b, 6);
}
