/* The kernels as Python calls them. Every size and index is checked here, and never after. */
#include "lexicon.h"

enum { LARGEST = 1 << 14 }; /* of any of a network's sizes, so that no product overflows */

static const Kernels *runnable[3], *kernels;
static int runnable_count;

static int check(int is_true, const char *what) {
    if (!is_true) PyErr_Format(PyExc_ValueError, "%s do not fit", what);
    return is_true;
}

static int holds(const Py_buffer *buffer, Size rows, Size width) {
    Size floats;
    const int overflows = __builtin_mul_overflow(rows, width, &floats);
    return check(!overflows && floats == buffer->len / (Size)sizeof(float), "the arrays");
}

/* Views ids, sizes and starts as bags of a table's rows. Returns their ids' count, or -1. */
static Size read_bags(const Py_buffer parts[3], Size rows, Bags *bags) {
    *bags = (Bags){parts[0].buf, parts[2].buf, parts[1].buf, parts[2].len / sizeof(int64_t)};
    const Size ids = parts[0].len / sizeof(int32_t);
    Size total = 0;
    int fits = parts[1].len == parts[2].len;
    for (Size n = 0; fits && n < bags->count; n++) {
        const Size start = bags->starts[n], size = bags->sizes[n];
        fits = start >= 0 && size >= 0 && size <= ids - start;
        total += fits ? size : 0;
    }
    for (Size n = 0; n < ids; n++) fits &= bags->ids[n] >= 0 && bags->ids[n] < rows;
    return check(fits, "the word numbers") ? total : -1;
}

/* Releases a call's buffers, and returns its result. */
static PyObject *finish(Py_buffer *buffers, int count) {
    while (count--) PyBuffer_Release(buffers + count);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *sum_rows(PyObject *module, PyObject *arguments) {
    Py_buffer b[5], *table = b + 3, *sums = b + 4;
    Size width;
    int is_int8;
    Bags bags;
    if (!PyArg_ParseTuple(arguments, "(y*y*y*)y*npw*", b, b + 1, b + 2, table, &width, &is_int8, sums))
        return NULL;
    if (check(width > 0, "the arrays") &&
        read_bags(b, table->len / width / (is_int8 ? 1 : 4), &bags) >= 0 &&
        holds(sums, bags.count, width)) {
        Py_BEGIN_ALLOW_THREADS
        if (is_int8) kernels->sum_bytes(table->buf, width, bags, sums->buf);
        else kernels->sum_floats(table->buf, width, bags, sums->buf);
        Py_END_ALLOW_THREADS
    }
    return finish(b, 5);
}

static int is_width(Size size) { return size > 0 && size <= LARGEST && size % PANEL == 0; }

static PyObject *normalise(PyObject *module, PyObject *arguments) {
    Py_buffer b[2];
    Size count, width;
    if (!PyArg_ParseTuple(arguments, "y*(nn)w*", b, &count, &width, b + 1)) return NULL;
    if (check(is_width(width), "the arrays") && holds(b, count, width) && holds(b + 1, count, width))
        kernels->normalise(b[0].buf, count, width, b[1].buf);
    return finish(b, 2);
}

static PyObject *dense(PyObject *module, PyObject *arguments) {
    Py_buffer b[3], *rows = b, *weights = b + 1, *out = b + 2;
    Size count;
    Dense layer;
    if (!PyArg_ParseTuple(arguments, "y*(nn)y*nw*", rows, &count, &layer.inputs, weights,
                          &layer.outputs, out))
        return NULL;
    layer.weights = weights->buf;
    const int fits = 0 < layer.inputs && layer.inputs < weights->len && is_width(layer.outputs);
    if (check(fits, "the arrays") &&
        holds(rows, count, layer.inputs) && holds(weights, layer.inputs + 1, layer.outputs) &&
        holds(out, count, layer.outputs)) {
        Py_BEGIN_ALLOW_THREADS
        kernels->dense(layer, rows->buf, count, out->buf);
        Py_END_ALLOW_THREADS
    }
    return finish(b, 3);
}

/* Checks a network's sizes, and finds its layers, which stand end to end in `weights`. */
static int read_network(Network *n, const char *steps, const Py_buffer *weights) {
    const Size sizes[] = {n->layers, n->kinds, n->kind_size, n->labels, n->label_size, n->iterations};
    int fits = is_width(n->width) && n->layers <= MAX_LAYERS && n->kinds <= PANEL;
    for (Size s = 0; s < 6; s++) fits &= sizes[s] > 0 && sizes[s] <= LARGEST;
    for (Size s = 0; fits && s < n->layers; s++)
        fits = (n->steps[s] = steps[s]) > 0 && steps[s] <= MAX_STEP;
    if (!check(fits, "the network's sizes")) return 0;
    const Size inputs = n->kinds * n->kind_size;
    Dense *layers[MAX_LAYERS + 2] = {&n->primary, &n->lengths, &n->classes};
    n->primary = (Dense){NULL, n->width, padded(inputs) + PANEL};
    n->lengths = (Dense){NULL, padded(inputs), PANEL};
    n->classes = (Dense){NULL, inputs, padded(n->labels) * n->label_size};
    for (Size s = 1; s < n->layers; s++)
        *(layers[s + 2] = n->convolutions + s) = (Dense){NULL, 3 * n->width, n->width};
    Size used = 0;
    for (Size s = 0; s < n->layers + 2; s++) {
        layers[s]->weights = (const float *)weights->buf + used;
        used += (layers[s]->inputs + 1) * layers[s]->outputs;
    }
    return holds(weights, used, 1);
}

static PyObject *score(PyObject *module, PyObject *arguments) {
    Py_buffer b[7] = {0}, *table = b + 3, *weights = b + 4, *scores = b + 5, *states = b + 6;
    Network n;
    const char *steps;
    Bags windows;
    if (!PyArg_ParseTuple(arguments, "(y*y*y*)y*(ny#nnnnnpf)y*w*|w*", b, b + 1, b + 2, table,
                          &n.width, &steps, &n.layers, &n.kinds, &n.kind_size, &n.labels,
                          &n.label_size, &n.iterations, &n.is_tagger, &n.scale, weights, scores,
                          states))
        return NULL;
    if (!read_network(&n, steps, weights)) return finish(b, 7);
    Size words = read_bags(b, table->len / (WORD_ROWS * n.width * sizeof(float)), &windows);
    if (words >= 0 && holds(scores, n.is_tagger ? words : windows.count, n.labels) &&
        (!states->obj || holds(states, words, n.width))) {
        int is_done;
        Py_BEGIN_ALLOW_THREADS
        is_done = kernels->score(&n, table->buf, windows, scores->buf, states->buf);
        Py_END_ALLOW_THREADS
        if (!is_done) PyErr_NoMemory();
    }
    return finish(b, 7);
}

/* Mirrors `masking._may_hold_identifiers`. */
static PyObject *with_digits_or_at(PyObject *module, PyObject *arguments) {
    const Py_UCS4 FULL_WIDTH_AT = 0xFF20;
    PyObject *texts;
    if (!PyArg_ParseTuple(arguments, "O!", &PyList_Type, &texts)) return NULL;
    PyObject *places = PyList_New(0);
    for (Size place = 0; places && place < PyList_GET_SIZE(texts); place++) {
        PyObject *text = PyList_GET_ITEM(texts, place);
        if (!check(PyUnicode_Check(text), "the texts")) {
            Py_DECREF(places);
            return NULL;
        }
        const Size length = PyUnicode_GET_LENGTH(text);
        int is_found = 0;
        if (PyUnicode_KIND(text) == PyUnicode_1BYTE_KIND) {
            const Py_UCS1 *letters = PyUnicode_1BYTE_DATA(text);
            for (Size n = 0; n < length; n++)
                is_found |= ((Py_UCS1)(letters[n] - '0') < 10) | (letters[n] == '@');
        } else {
            for (Size n = 0; n < length && !is_found; n++) {
                const Py_UCS4 letter = PyUnicode_READ_CHAR(text, n);
                is_found = letter == '@' || letter == FULL_WIDTH_AT || Py_UNICODE_ISDECIMAL(letter);
            }
        }
        if (!is_found) continue;
        PyObject *number = PyLong_FromSsize_t(place);
        if (!number || PyList_Append(places, number) < 0) Py_CLEAR(places);
        Py_XDECREF(number);
    }
    return places;
}

static PyObject *instructions(PyObject *module, PyObject *arguments) {
    const char *wanted = "";
    if (!PyArg_ParseTuple(arguments, "|s", &wanted)) return NULL;
    for (int n = 0; n < runnable_count; n++)
        if (strcmp(runnable[n]->name, wanted) == 0) kernels = runnable[n];
    return PyUnicode_FromString(kernels->name);
}

static PyMethodDef functions[] = {
    {"sum_rows", sum_rows, METH_VARARGS},
    {"normalise", normalise, METH_VARARGS},
    {"dense", dense, METH_VARARGS},
    {"score", score, METH_VARARGS},
    {"with_digits_or_at", with_digits_or_at, METH_VARARGS},
    {"instructions", instructions, METH_VARARGS},
    {NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "capstext.native._core", NULL, -1, functions};

PyMODINIT_FUNC PyInit__core(void) {
    runnable_count = 0;
    runnable[runnable_count++] = &portable_kernels;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        runnable[runnable_count++] = &avx2_kernels;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw"))
        runnable[runnable_count++] = &avx512_kernels;
#endif
    kernels = runnable[runnable_count - 1];
    PyObject *module = PyModule_Create(&definition);
    PyObject *name = module ? PyModule_GetNameObject(module) : NULL;
    if (name && !hash_seed) hash_seed = PyObject_Hash(name); /* Python salts it for each process */
    if (!name || PyModule_AddType(module, &LexiconType) < 0) Py_CLEAR(module);
    Py_XDECREF(name);
    return module;
}
