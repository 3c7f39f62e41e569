/* The kernels as Python calls them. Every size and index is checked here, and never after. */
#include "lexicon.h"

const Kernels *kernels;
static const Kernels *runnable[3];
static int runnable_count;

static PyObject *sum_rows(PyObject *module, PyObject *arguments) {
    Py_buffer b[5], *table = b + 3, *sums = b + 4;
    Size width;
    int is_int8;
    Bags bags;
    if (!PyArg_ParseTuple(arguments, "(y*y*y*)y*npw*", b, b + 1, b + 2, table, &width, &is_int8,
                          sums))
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

static PyObject *softmax(PyObject *module, PyObject *arguments) {
    Py_buffer logits;
    Size count, width;
    if (!PyArg_ParseTuple(arguments, "w*(nn)", &logits, &count, &width)) return NULL;
    if (check(width > 0, "the arrays") && holds(&logits, count, width)) {
        Py_BEGIN_ALLOW_THREADS
        kernels->softmax(logits.buf, count, width);
        Py_END_ALLOW_THREADS
    }
    return finish(&logits, 1);
}

static PyObject *normalise(PyObject *module, PyObject *arguments) {
    Py_buffer b[2];
    Size count, width;
    if (!PyArg_ParseTuple(arguments, "y*(nn)w*", b, &count, &width, b + 1)) return NULL;
    if (check(is_width(width), "the arrays") && holds(b, count, width) &&
        holds(b + 1, count, width))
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

/* Returns the layer that starts after the `used` weights, and counts its own. */
static Dense next_layer(const Py_buffer *weights, Size *used, Size inputs, Size outputs) {
    const Dense layer = {(const float *)weights->buf + *used, inputs, outputs};
    *used += (inputs + 1) * outputs;
    return layer;
}

/* Checks a network's sizes, and finds its layers, which stand end to end in `weights`. */
static int read_network(Network *n, const char *steps, const Py_buffer *weights) {
    const Size sizes[] = {n->layers, n->kinds,      n->kind_size,
                          n->labels, n->label_size, n->iterations};
    int fits = is_width(n->width) && n->layers <= MAX_LAYERS && n->kinds <= PANEL;
    for (Size s = 0; s < 6; s++) fits &= sizes[s] > 0 && sizes[s] <= LARGEST;
    for (Size s = 0; fits && s < n->layers; s++)
        fits = (n->steps[s] = steps[s]) > 0 && steps[s] <= MAX_STEP;
    if (!check(fits, "the network's sizes")) return 0;
    for (n->places = 1; n->places < n->kinds;) n->places *= 2;
    const Size columns = padded(n->kind_size * n->places);
    n->attention = weights->buf;
    Size used = n->places * n->width;
    n->primary = next_layer(weights, &used, n->width, columns);
    n->classes = next_layer(weights, &used, columns, padded(n->labels) * n->label_size);
    for (Size layer = 1; layer < n->layers; layer++)
        for (Size m = 0; m < RUN_INPUTS; m++)
            n->convolutions[layer][m] = next_layer(weights, &used, n->width, n->width);
    return holds(weights, used, 1);
}

static PyObject *score(PyObject *module, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"", "", "", "", "", "", "", "states", "terms", "biases", NULL};
    Py_buffer b[9] = {0}, *table = b + 3, *weights = b + 4, *scores = b + 5, *states = b + 6;
    Py_buffer *terms = b + 7, *biases = b + 8;
    Network n;
    const char *steps;
    Bags windows;
    if (!PyArg_ParseTupleAndKeywords(
            arguments, keywords, "y*y*y*y*(ny#nnnnnpf)y*w*|$w*w*w*", names, b, b + 1, b + 2, table,
            &n.width, &steps, &n.layers, &n.kinds, &n.kind_size, &n.labels, &n.label_size,
            &n.iterations, &n.is_tagger, &n.scale, weights, scores, states, terms, biases))
        return NULL;
    if (!read_network(&n, steps, weights)) return finish(b, 9);
    const Size words = read_bags(b, table->len / (WORD_ROWS * n.width * sizeof(float)), &windows);
    const Size labels = padded(n.labels);
    if (words >= 0 && holds(scores, n.is_tagger ? words : windows.count, n.labels) &&
        (!states->obj || holds(states, words, n.width)) &&
        (!terms->obj || (holds(terms, words, labels) && holds(biases, windows.count, labels)))) {
        const Results results = {scores->buf, states->buf, terms->buf, biases->buf};
        int is_done;
        Py_BEGIN_ALLOW_THREADS
        is_done = kernels->score(&n, table->buf, windows, results);
        Py_END_ALLOW_THREADS
        if (!is_done) PyErr_NoMemory();
    }
    return finish(b, 9);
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
    {"softmax", softmax, METH_VARARGS},
    {"score", (PyCFunction)score, METH_VARARGS | METH_KEYWORDS},
    {"add_product", add_product, METH_VARARGS},
    {"transpose_each", transpose_each, METH_VARARGS},
    {"forward_residual", forward_residual, METH_VARARGS},
    {"backward_residual", backward_residual, METH_VARARGS},
    {"forward_head", forward_head, METH_VARARGS},
    {"backward_head", backward_head, METH_VARARGS},
    {"may_hold_identifiers", may_hold_identifiers, METH_VARARGS},
    {"word_bounds", word_bounds, METH_VARARGS},
    {"make_words", make_words, METH_VARARGS},
    {"instructions", instructions, METH_VARARGS},
    {NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "capstext.native._core", NULL, -1,
                                 functions};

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
