/* How the functions that Python calls check their arrays.
 *
 * A call with over eight arrays must not take any within a tuple. Python 3.11 counts a tuple as one
 * argument when it makes room to release them, and then writes past that room.
 */
#ifndef CAPSTEXT_BUFFERS_H
#define CAPSTEXT_BUFFERS_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "network.h"

enum { LARGEST = 1 << 14 }; /* of any of a network's sizes, so that no product overflows */

extern const Kernels *kernels; /* the build in use */

static inline int check(int is_true, const char *what) {
    if (!is_true) PyErr_Format(PyExc_ValueError, "%s do not fit", what);
    return is_true;
}

static inline int holds(const Py_buffer *buffer, Size rows, Size width) {
    Size floats;
    const int overflows = rows < 0 || __builtin_mul_overflow(rows, width, &floats);
    return check(!overflows && floats == buffer->len / (Size)sizeof(float), "the arrays");
}

static inline int is_width(Size size) { return size > 0 && size <= LARGEST && size % PANEL == 0; }

/* Views ids, sizes and starts as bags of a table's rows. Returns their ids' count, or -1. */
static inline Size read_bags(const Py_buffer parts[3], Size rows, Bags *bags) {
    const Size ids = parts[0].len / sizeof(int32_t);
    *bags = (Bags){parts[0].buf, parts[2].buf, parts[1].buf, parts[2].len / sizeof(int64_t), ids};
    Size total = 0;
    int fits = parts[1].len == parts[2].len;
    for (Size n = 0; fits && n < bags->count; n++) {
        const Size start = bags->starts[n], size = bags->sizes[n];
        fits = start >= 0 && size >= 0 && size <= ids - start;
        total += fits ? size : 0;
    }
    const uint32_t *numbers = parts[0].buf, limit = less(rows, INT32_MAX);
    for (Size n = 0; n < ids; n++) fits &= numbers[n] < limit; /* a negative one is far above */
    return check(fits, "the word numbers") ? total : -1;
}

/* Releases a call's buffers, and returns its result. */
static inline PyObject *finish(Py_buffer *buffers, int count) {
    while (count--) PyBuffer_Release(buffers + count);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

/* These are in training.c. */
PyObject *add_product(PyObject *module, PyObject *arguments);
PyObject *transpose_each(PyObject *module, PyObject *arguments);
PyObject *forward_residual(PyObject *module, PyObject *arguments);
PyObject *backward_residual(PyObject *module, PyObject *arguments);
PyObject *forward_head(PyObject *module, PyObject *arguments);
PyObject *backward_head(PyObject *module, PyObject *arguments);

/* This is in explanations.c. */
PyObject *make_words(PyObject *module, PyObject *arguments);

#endif
