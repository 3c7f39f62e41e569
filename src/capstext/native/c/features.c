/* Words to features. Each function mirrors the Python one that it names, which defines it, and
 * tests/native holds the two to the same numbers.
 */
#include "lexicon.h"

enum { START = 2, END = 3, SHAPE = 4, FIRST_KIND = 5, LENGTH = 6 };

static inline int add_feature(Job *job, const uint32_t *key, Size length) {
    return append(&job->ids, find(job->lexicon, key, length));
}

/* Looks up keys of at most eight bytes, and fetches each one's slot well before its turn. */
static void find_all(const Lexicon *lexicon, const uint64_t *keys, Size count, uint32_t *numbers) {
    enum { AHEAD = 16 };
    for (Size n = -AHEAD; n < count; n++) {
        if (n + AHEAD < count)
            __builtin_prefetch(lexicon->slots + first_place(lexicon, keys[n + AHEAD], 0));
        if (n >= 0) numbers[n] = short_slot(lexicon, keys[n], 0)->number;
    }
}

/* Spells a word between the marks of its ends, and adds that form. */
static int add_bounded(Job *job, PyObject *word) {
    if (!spell(&job->text, word, 1)) return 0;
    job->text.items[0] = START, job->text.items[job->text.size - 1] = END;
    return add_feature(job, job->text.items, job->text.size);
}

/* Adds the 3-grams and 4-grams of a bounded word whose characters can all be in short keys. */
static int add_short_ngrams(Job *job, const uint32_t *bounded, Size length) {
    uint64_t keys[2 * LONGEST_WORD];
    Size count = 0;
    for (const uint32_t *c = bounded; c + 3 <= bounded + length; c++)
        keys[count++] = c[0] | c[1] << 8 | c[2] << 16;
    for (Size start = 0; length > 4 && start + 4 <= length; start++)
        keys[count++] = keys[start] | bounded[start + 3] << 24;
    if (!reserve(&job->ids, count)) return 0;
    find_all(job->lexicon, keys, count, job->ids.items + job->ids.size);
    job->ids.size += count;
    return 1;
}

/* Mirrors `feature_names.character_ngrams`. */
static int add_ngrams(Job *job, PyObject *word) {
    if (!add_bounded(job, word)) return 0;
    const uint32_t *bounded = job->text.items;
    const Size length = job->text.size, is_ascii = PyUnicode_IS_ASCII(word);
    if (length == 3) return is_ascii || add_feature(job, bounded + 1, 1);
    if (is_ascii && 3 < length && length <= LONGEST_WORD &&
        strlen(PyUnicode_DATA(word)) == (size_t)length - 2)
        return add_short_ngrams(job, bounded, length);
    for (Size size = is_ascii ? 3 : 1; size < Py_MIN(length, 5); size++)
        for (Size start = size == 1; start + size <= length - (size == 1); start++)
            if (!add_feature(job, bounded + start, size)) return 0;
    return 1;
}

PyObject *number_ngrams(Lexicon *lexicon, PyObject *words) {
    return bags_of(&(Job){lexicon}, words, add_ngrams);
}

static inline uint32_t kind_of(uint32_t c) {
    if (Py_UNICODE_ISALPHA(c)) return Py_UNICODE_ISUPPER(c) ? 'X' : 'x';
    return Py_UNICODE_ISDIGIT(c) ? 'd' : c;
}

/* Mirrors `feature_names._outline`. */
static int add_outline(Job *job, PyObject *word) {
    if (!spell(&job->key, word, 1)) return 0;
    uint32_t *shape = job->key.items, before = ' ';
    const Size length = job->key.size - 2;
    uint32_t first = length ? kind_of(shape[1]) : 0;
    Size size = 1;
    for (Size n = 1; n <= length; n++) {
        uint32_t kind = kind_of(shape[n]);
        if (kind != before) shape[size++] = before = kind;
    }
    shape[0] = SHAPE;
    uint32_t start[] = {FIRST_KIND, first == 'X' || first == 'x' || first == 'd' ? first : '.'};
    uint32_t count[] = {LENGTH, length < 10 ? '0' + length : '1', '0'};
    return add_feature(job, shape, size) && add_feature(job, start, length ? 2 : 1) &&
           add_feature(job, count, length < 10 ? 2 : 3);
}

/* Mirrors `feature_names.spelling`. */
static int add_spelling(Job *job, PyObject *word) {
    PyObject *lower = PyObject_CallMethod(word, "lower", NULL);
    int succeeded = lower && add_bounded(job, lower) && add_outline(job, word);
    Py_XDECREF(lower);
    const Size length = job->text.size, letters = Py_MAX(length - 2, 1);
    for (Size size = 1; succeeded && size <= Py_MIN(letters, 4); size++)
        succeeded = add_feature(job, job->text.items, size + 1);
    for (Size size = 1; succeeded && size <= Py_MIN(letters, 5); size++)
        succeeded = add_feature(job, job->text.items + length - size - 1, size + 1);
    return succeeded;
}

PyObject *number_spellings(Lexicon *lexicon, PyObject *words) {
    return bags_of(&(Job){lexicon}, words, add_spelling);
}

/* Cuts a plain word into BERT's longest pieces, from the left. Python does any other word. */
static int add_pieces(Job *job, PyObject *word) {
    if (!spell(&job->text, word, 2)) return 0;
    uint32_t *letters = job->text.items + 2;
    const Size length = job->text.size - 4, before = job->ids.size;
    int is_usual = 0 < length && length <= LONGEST_WORD;
    for (Size n = 0; n < length; n++) is_usual &= is_plain(letters[n]);
    for (Size start = 0, end; is_usual && start < length; start = end) {
        const Size mark = start ? 2 : 0; /* ## overwrites letters that are done with */
        letters[start - 2] = letters[start - 1] = '#';
        uint32_t number = 0;
        for (end = length; end > start; end--)
            if ((number = find(job->lexicon, letters + start - mark, end - start + mark))) break;
        if ((is_usual = number > 0) && !append(&job->ids, number - 1)) return 0;
    }
    if (is_usual) return 1;
    job->ids.size = before;
    return add_from_python(job, word);
}

PyObject *number_pieces(Lexicon *lexicon, PyObject *arguments) {
    Job job = {lexicon};
    PyObject *words;
    if (!PyArg_ParseTuple(arguments, "OO", &words, &job.fallback)) return NULL;
    return bags_of(&job, words, add_pieces);
}

/* Mirrors `feature_names.pair_keys`, for texts and their words' forms, and finds those keys. */
PyObject *number_pairs(Lexicon *lexicon, PyObject *arguments) {
    Py_buffer b[5], *forms = b + 3, *numbers = b + 4;
    Bags texts;
    if (!PyArg_ParseTuple(arguments, "(y*y*y*)y*w*", b, b + 1, b + 2, forms, numbers)) return NULL;
    if (read_bags(b, forms->len / sizeof(uint32_t), &texts) < 0 ||
        !holds(numbers, texts.id_count, 1))
        return finish(b, 5);
    uint64_t *keys = PyMem_Calloc(texts.id_count + 1, sizeof *keys);
    if (!keys) PyErr_NoMemory();
    for (Size text = 0; keys && text < texts.count; text++) {
        uint64_t before = INT32_MAX; /* the start of a text */
        for (Size t = texts.starts[text]; t < texts.starts[text] + texts.sizes[text]; t++) {
            const uint64_t form = ((const uint32_t *)forms->buf)[texts.ids[t]];
            keys[t] = (before << 32 | form) * (before * form > 0), before = form;
        }
    }
    if (keys) find_all(lexicon, keys, texts.id_count, numbers->buf);
    PyMem_Free(keys);
    return finish(b, 5);
}
