/* The hash table, and its Python type. */
#include "lexicon.h"

uint64_t hash_seed; /* random, so that no one can prepare words that collide */

int reserve(List *list, Size more) {
    if (list->size + more <= list->room) return 1;
    Size room = 2 * list->room + more + 64;
    uint32_t *items = room < INT32_MAX ? PyMem_Realloc(list->items, room * sizeof *items) : NULL;
    if (!items) return PyErr_NoMemory(), 0;
    list->items = items, list->room = room;
    return 1;
}

int spell(List *list, PyObject *text, Size margin) {
    if (!PyUnicode_Check(text)) return PyErr_SetString(PyExc_TypeError, "expected a str"), 0;
    Size length = PyUnicode_GetLength(text);
    list->size = 0;
    if (length < 0 || !reserve(list, length + 2 * margin + 1)) return 0;
    list->size = length + 2 * margin;
    return PyUnicode_AsUCS4(text, list->items + margin, length, 0) != NULL;
}

/* Returns a key as a slot holds it, but without a number or an entry. */
static inline Slot key_of(const uint32_t *key, Size length) {
    if (length <= SHORT_KEY) {
        uint64_t low = 0, high = 0, unusual = 0;
        for (Size n = 0; n < length; n++) {
            unusual |= key[n] - 1 >= 127;
            if (n < 8) low |= (uint64_t)key[n] << 8 * n;
            else high |= (uint64_t)key[n] << 8 * (n - 8);
        }
        if (!unusual) return (Slot){low, high};
    }
    uint64_t hash = hash_seed;
    for (Size n = 0; n < length; n++) hash = mixed(hash ^ key[n]);
    return (Slot){hash, LONG_KEY};
}

/* Returns the key's slot, or the empty one where it would go. */
static inline Slot *slot_of(const Lexicon *self, Slot wanted, const uint32_t *key, Size length) {
    if (wanted.high != LONG_KEY) return short_slot(self, wanted.low, wanted.high);
    for (Size place = first_place(self, wanted.low, LONG_KEY);; place = (place + 1) & self->mask) {
        Slot *slot = self->slots + place;
        if (!slot->number) return slot;
        if (slot->low != wanted.low || !(slot->high & LONG_KEY)) continue;
        const uint32_t *entry = self->entries.items + (slot->high - LONG_KEY);
        if (entry[0] == length && !memcmp(entry + 1, key, length * sizeof *key)) return slot;
    }
}

uint32_t find(const Lexicon *self, const uint32_t *key, Size length) {
    return slot_of(self, key_of(key, length), key, length)->number;
}

/* Keeps the table at most half full with `count` keys. */
static int make_room(Lexicon *self, Size count) {
    const Size before = self->slots ? self->mask + 1 : 0;
    if (before && 2 * count <= before) return 1;
    Size size = 64;
    while (size < 2 * count) size *= 2;
    Slot *earlier = self->slots, *slots = PyMem_Calloc(size, sizeof *slots);
    if (!slots) return PyErr_NoMemory(), 0;
    self->slots = slots, self->mask = size - 1;
    for (Size old = 0; old < before; old++) {
        if (!earlier[old].number) continue;
        Size place = first_place(self, earlier[old].low, earlier[old].high);
        while (slots[place].number) place = (place + 1) & self->mask;
        slots[place] = earlier[old];
    }
    PyMem_Free(earlier);
    return 1;
}

uint32_t insert(Lexicon *self, const uint32_t *key, Size length) {
    if (!make_room(self, self->count + 1) || !reserve(&self->entries, length + 1)) return 0;
    Slot filled = key_of(key, length), *slot = slot_of(self, filled, key, length);
    if (filled.high == LONG_KEY) {
        uint32_t *entry = self->entries.items + self->entries.size;
        entry[0] = length;
        memcpy(entry + 1, key, length * sizeof *key);
        filled.high += self->entries.size, self->entries.size += length + 1;
    }
    filled.number = ++self->count;
    *slot = filled;
    return filled.number;
}

static int insert_names(Lexicon *self, PyObject *names) {
    List key = {0};
    int is_well = make_room(self, PyList_GET_SIZE(names));
    for (Size n = 0; is_well && n < PyList_GET_SIZE(names); n++)
        is_well = spell(&key, PyList_GET_ITEM(names, n), 0) && insert(self, key.items, key.size);
    PyMem_Free(key.items);
    return is_well;
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    PyObject *names;
    if (!PyArg_ParseTuple(arguments, "O!", &PyList_Type, &names)) return NULL;
    Lexicon *self = (Lexicon *)type->tp_alloc(type, 0);
    if (self && !insert_names(self, names)) Py_CLEAR(self);
    return (PyObject *)self;
}

static void destroy(Lexicon *self) {
    PyMem_Free(self->slots);
    PyMem_Free(self->entries.items);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *add(Lexicon *self, PyObject *word) {
    List key = {0};
    uint32_t number = 0;
    if (spell(&key, word, 0) && !(number = find(self, key.items, key.size)))
        number = insert(self, key.items, key.size);
    PyMem_Free(key.items);
    return number ? PyLong_FromUnsignedLong(number) : NULL;
}

/* Gives each int64 of a buffer the next number, as a short key. */
static PyObject *add_keys(Lexicon *self, PyObject *arguments) {
    Py_buffer keys;
    if (!PyArg_ParseTuple(arguments, "y*", &keys)) return NULL;
    const Size count = keys.len / sizeof(uint64_t);
    if (make_room(self, self->count + count))
        for (Size n = 0; n < count; n++) {
            const uint64_t key = ((const uint64_t *)keys.buf)[n];
            *short_slot(self, key, 0) = (Slot){key, 0, ++self->count};
        }
    return finish(&keys, 1);
}

static PyMethodDef methods[] = {
    {"add", (PyCFunction)add, METH_O},
    {"add_keys", (PyCFunction)add_keys, METH_VARARGS},
    {"pairs", (PyCFunction)number_pairs, METH_VARARGS},
    {"tokens", (PyCFunction)number_tokens, METH_VARARGS},
    {"texts", (PyCFunction)number_texts, METH_VARARGS},
    {"ngrams", (PyCFunction)number_ngrams, METH_O},
    {"spellings", (PyCFunction)number_spellings, METH_O},
    {"pieces", (PyCFunction)number_pieces, METH_VARARGS},
    {NULL},
};

PyTypeObject LexiconType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "capstext.native._core.Lexicon",
    .tp_basicsize = sizeof(Lexicon),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = create,
    .tp_dealloc = (destructor)destroy,
    .tp_methods = methods,
};
