/* The words of explanations, whose making in Python would take longer than finding their terms. */
#include "buffers.h"

enum { FIELDS = 5 };

static PyObject *make_word(PyTypeObject *type, PyObject *text, const int64_t *bounds,
                           const double *figures) {
    PyObject *word = type->tp_alloc(type, FIELDS);
    if (!word) return NULL;
    PyObject_GC_UnTrack(word); /* strings and numbers can be in no cycle */
    PyObject *fields[FIELDS] = {
        PyUnicode_Substring(text, bounds[0], bounds[1]),
        PyLong_FromLongLong(bounds[0]),
        PyLong_FromLongLong(bounds[1]),
        PyFloat_FromDouble(figures[0]),
        PyFloat_FromDouble(figures[1]),
    };
    int is_whole = 1;
    for (int n = 0; n < FIELDS; n++) {
        PyTuple_SET_ITEM(word, n, fields[n]);
        is_whole &= fields[n] != NULL;
    }
    if (!is_whole) Py_CLEAR(word);
    return word;
}

/* Mirrors `explanation.words.words_of_texts`. Counts and bounds are int64, and figures float64. */
PyObject *make_words(PyObject *module, PyObject *arguments) {
    PyTypeObject *type;
    PyObject *texts;
    Py_buffer b[3];
    if (!PyArg_ParseTuple(arguments, "O!O!y*y*y*", &PyType_Type, &type, &PyTuple_Type, &texts, b,
                          b + 1, b + 2))
        return NULL;
    const int64_t *counts = b[0].buf, *bounds = b[1].buf;
    const double *figures = b[2].buf;
    const Size count = PyTuple_GET_SIZE(texts);
    Size left = b[1].len / (2 * sizeof *bounds);
    int fits = PyType_IsSubtype(type, &PyTuple_Type) && PyType_IS_GC(type) &&
               b[1].len == b[2].len && b[0].len == count * (Size)sizeof *counts;
    for (Size n = 0; fits && n < count; left -= counts[n++])
        fits = PyUnicode_Check(PyTuple_GET_ITEM(texts, n)) && 0 <= counts[n] && counts[n] <= left;
    PyObject *lists = check(fits, "the words") ? PyList_New(count) : NULL;
    for (Size n = 0; lists && n < count; n++) {
        PyObject *words = PyList_New(counts[n]);
        for (Size t = 0; words && t < counts[n]; t++, bounds += 2, figures += 2) {
            PyObject *word = make_word(type, PyTuple_GET_ITEM(texts, n), bounds, figures);
            if (word) PyList_SET_ITEM(words, t, word);
            else Py_CLEAR(words);
        }
        if (words) PyList_SET_ITEM(lists, n, words);
        else Py_CLEAR(lists);
    }
    for (int n = 0; n < 3; n++) PyBuffer_Release(b + n);
    return lists;
}
