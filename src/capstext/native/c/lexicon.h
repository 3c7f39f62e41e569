/* A hash table from strings of code points to numbers, which count from 1. */
#ifndef CAPSTEXT_LEXICON_H
#define CAPSTEXT_LEXICON_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "network.h"

/* A list that grows. Its functions return 0, with an exception set, if memory is short. */
typedef struct {
    uint32_t *items;
    Size size, room;
} List;

typedef struct {
    uint32_t hash, entry; /* an entry's place; 0 marks an empty slot */
} Slot;

typedef struct {
    PyObject_HEAD
    Slot *slots;
    Size mask, count;
    List entries; /* each is its number, its length and its code points */
} Lexicon;

int reserve(List *list, Size more);
/* Replaces a list's items by a string's code points, between `margin` free places at each end. */
int spell(List *list, PyObject *text, Size margin);

static inline int append(List *list, uint32_t item) {
    if (list->size == list->room && !reserve(list, 1)) return 0;
    list->items[list->size++] = item;
    return 1;
}

/* Returns a key's number, or 0 if it has none. */
uint32_t find(const Lexicon *lexicon, const uint32_t *key, Size length);
/* Gives a key the next number. Returns it, or 0 on an error. */
uint32_t insert(Lexicon *lexicon, const uint32_t *key, Size length);

/* These are in words.c. */
PyObject *number_texts(Lexicon *lexicon, PyObject *arguments);
PyObject *number_ngrams(Lexicon *lexicon, PyObject *words);
PyObject *number_spellings(Lexicon *lexicon, PyObject *words);
PyObject *number_pieces(Lexicon *lexicon, PyObject *arguments);

extern PyTypeObject LexiconType;
extern uint64_t hash_seed;

#endif
