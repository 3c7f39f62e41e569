/* A hash table from strings of code points to numbers, which count from 1. */
#ifndef CAPSTEXT_LEXICON_H
#define CAPSTEXT_LEXICON_H

#include "buffers.h"

/* A list that grows. Its functions return 0, with an exception set, if memory is short. */
typedef struct {
    uint32_t *items;
    Size size, room;
} List;

enum { SHORT_KEY = 12 };

/* A key of up to SHORT_KEY ASCII characters, none of them NUL, is its own bytes, so that finding
 * it reads a single slot. Of any other, `low` is a hash, and `high` is LONG_KEY plus its entry.
 */
#define LONG_KEY 0x80000000u
typedef struct {
    uint64_t low;
    uint32_t high, number; /* 0 marks an empty slot */
} Slot;

typedef struct {
    PyObject_HEAD
    Slot *slots;
    Size mask, count;
    List entries; /* of the long keys; each is its length and its code points */
} Lexicon;

extern uint64_t hash_seed;

int reserve(List *list, Size more);
/* Replaces a list's items by a string's code points, between `margin` free places at each end. */
int spell(List *list, PyObject *text, Size margin);

static inline int append(List *list, uint32_t item) {
    if (list->size == list->room && !reserve(list, 1)) return 0;
    list->items[list->size++] = item;
    return 1;
}

static inline uint64_t mixed(uint64_t bits) {
    const __uint128_t product = (__uint128_t)bits * 0x9E3779B97F4A7C15u;
    return product ^ product >> 64;
}

/* Returns the slot at which the search for a key starts. */
static inline Size first_place(const Lexicon *self, uint64_t low, uint32_t high) {
    return mixed(mixed(low ^ hash_seed) ^ (high & LONG_KEY ? 0 : high)) & self->mask;
}

/* Returns a short key's slot, or the empty one where it would go. */
static inline Slot *short_slot(const Lexicon *self, uint64_t low, uint32_t high) {
    for (Size place = first_place(self, low, high);; place = (place + 1) & self->mask) {
        Slot *slot = self->slots + place;
        if (!((slot->low ^ low) | (slot->high ^ high)) || !slot->number) return slot;
    }
}

/* Returns a key's number, or 0 if it has none. */
uint32_t find(const Lexicon *lexicon, const uint32_t *key, Size length);
/* Gives a key the next number. Returns it, or 0 on an error. */
uint32_t insert(Lexicon *lexicon, const uint32_t *key, Size length);

/* A call that makes a bag of numbers for each of its items. */
typedef struct {
    Lexicon *lexicon;
    List ids, text, key;
    PyObject *words, *fallback; /* the lexicon's words by number; what Python must do itself */
} Job;

typedef int (*Step)(Job *job, PyObject *item);

/* These are in words.c. */
PyObject *bags_of(Job *job, PyObject *items, Step step);
int add_from_python(Job *job, PyObject *string);
PyObject *number_texts(Lexicon *lexicon, PyObject *arguments);
PyObject *number_tokens(Lexicon *lexicon, PyObject *arguments);
PyObject *word_bounds(PyObject *module, PyObject *arguments);
PyObject *may_hold_identifiers(PyObject *module, PyObject *arguments);

/* These are in features.c. */
PyObject *number_ngrams(Lexicon *lexicon, PyObject *words);
PyObject *number_spellings(Lexicon *lexicon, PyObject *words);
PyObject *number_pieces(Lexicon *lexicon, PyObject *arguments);
PyObject *number_pairs(Lexicon *lexicon, PyObject *arguments);

enum { LONGEST_WORD = 40 };

static inline int is_plain(uint32_t c) { return (c - 'a' < 26) | (c - '0' < 10); }

extern PyTypeObject LexiconType;

#endif
