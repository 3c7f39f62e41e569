/* The hash table, and its Python type. */
#include "lexicon.h"

enum { AHEAD = 8 };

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

static inline uint32_t hash_of(const uint32_t *key, Size length) {
    uint64_t hash = hash_seed;
    for (Size n = 0; n < length; n++) {
        hash = (hash ^ key[n]) * 0x9E3779B97F4A7C15u;
        hash ^= hash >> 29;
    }
    return hash * 0x9E3779B97F4A7C15u >> 32;
}

/* Returns the key's slot, or the empty one where it would go. */
static inline Slot *slot_of(const Lexicon *self, uint32_t hash, const uint32_t *key, Size length) {
    for (Size place = hash;; place++) {
        Slot *slot = self->slots + (place & self->mask);
        if (!slot->entry) return slot;
        const uint32_t *entry = self->entries.items + slot->entry;
        if (slot->hash != hash || entry[1] != length) continue;
        Size same = 0;
        while (same < length && entry[2 + same] == key[same]) same++;
        if (same == length) return slot;
    }
}

uint32_t find(const Lexicon *self, const uint32_t *key, Size length) {
    return self->entries.items[slot_of(self, hash_of(key, length), key, length)->entry];
}

/* Keeps the table at most half full with `count` keys. */
static int make_room(Lexicon *self, Size count) {
    Size size = self->slots ? self->mask + 1 : 64;
    if (self->slots && 2 * count <= size) return 1;
    while (size < 2 * count) size *= 2;
    Slot *slots = PyMem_Calloc(size, sizeof *slots);
    if (!slots) return PyErr_NoMemory(), 0;
    for (Size old = 0; self->slots && old <= self->mask; old++) {
        if (!self->slots[old].entry) continue;
        Size place = self->slots[old].hash & (size - 1);
        while (slots[place].entry) place = (place + 1) & (size - 1);
        slots[place] = self->slots[old];
    }
    PyMem_Free(self->slots);
    self->slots = slots, self->mask = size - 1;
    return 1;
}

uint32_t insert(Lexicon *self, const uint32_t *key, Size length) {
    if (!make_room(self, self->count + 1) || !reserve(&self->entries, length + 2)) return 0;
    uint32_t hash = hash_of(key, length), *entry = self->entries.items + self->entries.size;
    *slot_of(self, hash, key, length) = (Slot){hash, self->entries.size};
    entry[0] = ++self->count, entry[1] = length;
    memcpy(entry + 2, key, length * sizeof *key);
    self->entries.size += length + 2;
    return entry[0];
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
    /* The first item is the 0 that an empty slot leads to. */
    if (self && !(append(&self->entries, 0) && insert_names(self, names))) Py_CLEAR(self);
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

/* Reads each int64 of a buffer as a key of two code points, and finds it or inserts it. */
static PyObject *number_keys(Lexicon *self, PyObject *arguments) {
    Py_buffer keys;
    int inserts;
    if (!PyArg_ParseTuple(arguments, "y*p", &keys, &inserts)) return NULL;
    Size count = keys.len / sizeof(int64_t);
    PyObject *result = PyByteArray_FromStringAndSize(NULL, count * sizeof(uint32_t));
    for (Size n = 0; result && n < count; n++) {
        const uint32_t *key = (const uint32_t *)keys.buf + 2 * n;
        if (n + 2 * AHEAD < count) { /* fetch a later key's slot, and a nearer one's entry */
            __builtin_prefetch(self->slots + (hash_of(key + 4 * AHEAD, 2) & self->mask));
            Slot near = self->slots[hash_of(key + 2 * AHEAD, 2) & self->mask];
            __builtin_prefetch(self->entries.items + near.entry);
        }
        uint32_t number = inserts ? insert(self, key, 2) : find(self, key, 2);
        ((uint32_t *)PyByteArray_AS_STRING(result))[n] = number;
        if (inserts && !number) Py_CLEAR(result);
    }
    PyBuffer_Release(&keys);
    return result;
}

static PyMethodDef methods[] = {
    {"add", (PyCFunction)add, METH_O},
    {"keys", (PyCFunction)number_keys, METH_VARARGS},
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
