/* Texts to words. Each function mirrors the Python one that it names, which defines it, and
 * tests/native holds the two to the same numbers.
 */
#include "lexicon.h"

enum { MARGIN = 16, NOT_ASCII = 0x80 };

/* Makes a bag of each item, and returns their ids as int32, and their sizes and starts as int64. */
PyObject *bags_of(Job *job, PyObject *items, Step step) {
    PyObject *result = NULL, *fixed = PySequence_Tuple(items);
    Size count = fixed ? PyTuple_GET_SIZE(fixed) : 0, done = 0;
    PyObject *sizes = fixed ? PyByteArray_FromStringAndSize(NULL, count * sizeof(int64_t)) : NULL;
    PyObject *starts = sizes ? PyByteArray_FromStringAndSize(NULL, count * sizeof(int64_t)) : NULL;
    for (; starts && done < count; done++) {
        Size start = job->ids.size;
        if (!step(job, PyTuple_GET_ITEM(fixed, done))) break;
        ((int64_t *)PyByteArray_AS_STRING(starts))[done] = start;
        ((int64_t *)PyByteArray_AS_STRING(sizes))[done] = job->ids.size - start;
    }
    if (starts && done == count) {
        PyObject *ids = PyByteArray_FromStringAndSize((char *)job->ids.items, job->ids.size * 4);
        result = Py_BuildValue("NOO", ids, sizes, starts);
    }
    Py_XDECREF(fixed);
    Py_XDECREF(sizes);
    Py_XDECREF(starts);
    PyMem_Free(job->ids.items), PyMem_Free(job->text.items), PyMem_Free(job->key.items);
    return result;
}

/* Adds the numbers that Python gives for a string, as bytes of int32. */
int add_from_python(Job *job, PyObject *string) {
    char *bytes;
    Py_ssize_t size;
    PyObject *packed = PyObject_CallOneArg(job->fallback, string);
    int succeeded = packed && PyBytes_AsStringAndSize(packed, &bytes, &size) == 0 &&
                  reserve(&job->ids, size / 4 + 1);
    if (succeeded) memcpy(job->ids.items + job->ids.size, bytes, size / 4 * 4);
    if (succeeded) job->ids.size += size / 4;
    Py_XDECREF(packed);
    return succeeded;
}

/* A text as a byte for each character: lower-cased ASCII, ' ' for any space, or NOT_ASCII. */
typedef struct {
    uint8_t *letters, *stops; /* `stops` is 0 at letters and digits. Both end in MARGIN spaces */
    Size length;
    int is_ascii;
} Text;

static inline uint8_t simplified(uint8_t c) {
    const int is_space = ((uint8_t)(c - '\t') < 5) | ((uint8_t)(c - 0x1C) < 4);
    return is_space ? ' ' : c + ((uint8_t)(c - 'A') < 26) * ('a' - 'A');
}

/* Reads a string into `room`, which the result points into. */
static int read_text(List *room, PyObject *string, Text *text) {
    if (!PyUnicode_Check(string)) return PyErr_SetString(PyExc_TypeError, "expected a str"), 0;
    const Size length = PyUnicode_GetLength(string), size = length + MARGIN;
    if (length < 0 || !reserve(room, size / 2 + 1)) return 0;
    uint8_t *restrict letters = (uint8_t *)room->items, *restrict stops = letters + size;
    const int kind = PyUnicode_KIND(string);
    const uint8_t *data = PyUnicode_DATA(string);
    if (PyUnicode_IS_ASCII(string))
        for (Size n = 0; n < length; n++) letters[n] = simplified(data[n]);
    else
        for (Size n = 0; n < length; n++) {
            const Py_UCS4 c = PyUnicode_READ(kind, data, n);
            letters[n] = c < NOT_ASCII ? simplified(c) : Py_UNICODE_ISSPACE(c) ? ' ' : NOT_ASCII;
        }
    memset(letters + length, ' ', MARGIN);
    for (Size n = 0; n < size; n++)
        stops[n] = ((uint8_t)(letters[n] - 'a') >= 26) & ((uint8_t)(letters[n] - '0') >= 10);
    *text = (Text){letters, stops, length, PyUnicode_IS_ASCII(string)};
    return 1;
}

static inline uint64_t eight_bytes(const uint8_t *from) {
    uint64_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return bytes;
}

/* Counts the letters and digits from `start`. A branch for each would be mispredicted. */
static inline Size plain_length(const Text *text, Size start) {
    for (Size length = 0;; length += 16) {
        const uint8_t *stops = text->stops + start + length;
        const uint64_t near = eight_bytes(stops), far = eight_bytes(stops + 8), is_far = !near;
        if (near | far) return length + 8 * is_far + __builtin_ctzll(near | (far & -is_far)) / 8;
    }
}

/* Returns the length of `ending` if the text starts with it, and no letter or digit follows. */
static inline Size clitic(const uint8_t *letters, const char *ending) {
    const Size length = strlen(ending);
    return memcmp(letters, ending, length) || is_plain(letters[length]) ? 0 : length;
}

/* Measures the ASCII word at `start`, as `words.WORD` does. */
static inline Size word_length(const Text *text, Size start) {
    static const char *const clitics[] = {"n't", "'s", "'re", "'ve", "'ll", "'d", "'m"};
    const uint8_t *word = text->letters + start;
    const Size length = plain_length(text, start);
    if (word[length] != '\'') return more(length, 1);
    for (Size n = 0, found; length <= 1 && n < 7; n++)
        if ((found = clitic(word, clitics[n]))) return found;
    /* To a regex, an underscore goes on a word. */
    if (length > 1 && clitic(word + length - 1, "n't") && word[length + 2] != '_')
        return length - 1;
    return more(length, 1);
}

typedef int (*OnWord)(Job *job, const Text *text, Size start, Size length);
typedef int (*OnChunk)(Job *job, PyObject *chunk, Size start);

/* Mirrors `Splitter.words_of` for each ASCII chunk of `str.split`. Python splits the others. */
static inline __attribute__((always_inline)) int split(Job *job, PyObject *string, OnWord on_word,
                                                       OnChunk on_chunk) {
    Text text;
    if (!read_text(&job->text, string, &text)) return 0;
    for (Size start = 0, end; start < text.length; start = end + (text.letters[end] == ' ')) {
        end = start;
        if (text.letters[start] == ' ') continue;
        int seen = 0;
        if (!text.is_ascii && (!start || text.letters[start - 1] == ' '))
            while (text.letters[end] != ' ') seen |= text.letters[end++];
        if (seen & NOT_ASCII) {
            PyObject *chunk = PyUnicode_Substring(string, start, end);
            const int succeeded = chunk && on_chunk(job, chunk, start);
            Py_XDECREF(chunk);
            if (!succeeded) return 0;
        } else {
            end = start + word_length(&text, start);
            if (!on_word(job, &text, start, end - start)) return 0;
        }
    }
    return 1;
}

/* Adds the number of an ASCII word, once clipped as by `words.clip`. A new one gets the next. */
static int add_any_word(Job *job, const uint8_t *letters, Size length) {
    uint32_t word[LONGEST_WORD];
    const Size kept = less(length, LONGEST_WORD);
    for (Size n = 0; n < kept; n++) word[n] = letters[n < LONGEST_WORD / 2 ? n : n + length - kept];
    uint32_t number = find(job->lexicon, word, kept);
    if (!number) {
        PyObject *name = PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, word, kept);
        if (name && PyList_Append(job->words, name) == 0) number = insert(job->lexicon, word, kept);
        Py_XDECREF(name);
    }
    return number && append(&job->ids, number);
}

static inline int add_word(Job *job, const Text *text, Size start, Size length) {
    const uint8_t *word = text->letters + start;
    if (length <= SHORT_KEY && *word) { /* a NUL is a word by itself */
        __uint128_t bytes;
        memcpy(&bytes, word, sizeof bytes);
        bytes &= ((__uint128_t)1 << 8 * length) - 1;
        const uint32_t number = short_slot(job->lexicon, bytes, bytes >> 64)->number;
        if (number) return append(&job->ids, number);
    }
    return add_any_word(job, word, length);
}

static inline int add_chunk(Job *job, PyObject *chunk, Size start) {
    return add_from_python(job, chunk);
}

static int add_text(Job *job, PyObject *text) { return split(job, text, add_word, add_chunk); }

/* Mirrors `Splitter.words_of` for each of a tagger's ASCII tokens. Python does the others. */
static int add_tokens(Job *job, PyObject *sentence) {
    PyObject *tokens = PySequence_Tuple(sentence);
    int is_well = tokens != NULL;
    for (Size n = 0; is_well && n < PyTuple_GET_SIZE(tokens); n++) {
        PyObject *token = PyTuple_GET_ITEM(tokens, n);
        if (PyUnicode_Check(token) && PyUnicode_GetLength(token) > 0 && PyUnicode_IS_ASCII(token))
            is_well = add_any_word(job, PyUnicode_DATA(token), PyUnicode_GET_LENGTH(token));
        else is_well = add_from_python(job, token);
    }
    Py_XDECREF(tokens);
    return is_well;
}

static PyObject *number_words(Lexicon *lexicon, PyObject *arguments, Step step) {
    Job job = {lexicon};
    PyObject *items;
    if (!PyArg_ParseTuple(arguments, "OO!O", &items, &PyList_Type, &job.words, &job.fallback))
        return NULL;
    return bags_of(&job, items, step);
}

PyObject *number_texts(Lexicon *lexicon, PyObject *arguments) {
    return number_words(lexicon, arguments, add_text);
}

PyObject *number_tokens(Lexicon *lexicon, PyObject *arguments) {
    return number_words(lexicon, arguments, add_tokens);
}

static inline int add_word_bounds(Job *job, const Text *text, Size start, Size length) {
    return append(&job->ids, start) && append(&job->ids, start + length);
}

/* Python gives the ends of a chunk's words, which are spread out here into starts and ends. */
static int add_chunk_bounds(Job *job, PyObject *chunk, Size start) {
    const Size before = job->ids.size;
    if (!add_from_python(job, chunk)) return 0;
    const Size count = job->ids.size - before;
    if (!reserve(&job->ids, count)) return 0;
    uint32_t *items = job->ids.items + before;
    for (Size n = count; n--;) {
        items[2 * n + 1] = start + items[n];
        items[2 * n] = start + (n ? items[n - 1] : 0);
    }
    job->ids.size += count;
    return 1;
}

static int add_bounds(Job *job, PyObject *text) {
    return split(job, text, add_word_bounds, add_chunk_bounds);
}

/* Mirrors `WordOffsets.find`. Each text's bag holds a start and an end for each word. */
PyObject *word_bounds(PyObject *module, PyObject *arguments) {
    Job job = {NULL};
    PyObject *texts;
    if (!PyArg_ParseTuple(arguments, "OO", &texts, &job.fallback)) return NULL;
    return bags_of(&job, texts, add_bounds);
}

/* Says whether ASCII has an address's sign, five digits, or a run of six characters with two. */
static int may_hold_ascii_identifier(const uint8_t *letters, Size length) {
    uint8_t has_sign = 0, has_digit = 0;
    for (Size n = 0; n < length; n++)
        has_sign |= letters[n] == '@', has_digit |= (uint8_t)(letters[n] - '0') < 10;
    if (has_sign || !has_digit) return has_sign;
    for (Size n = 0, digits = 0, run = 0, run_digits = 0; n < length; n++) {
        const int is_digit = (uint8_t)(letters[n] - '0') < 10;
        const int goes_on = is_digit || (uint8_t)((letters[n] | 0x20) - 'a') < 26;
        digits += is_digit, run = (run + 1) * goes_on,
                            run_digits = (run_digits + is_digit) * goes_on;
        if (digits >= 5 || (run >= 6 && run_digits >= 2)) return 1;
        if (n >= 2 && !memcmp(letters + n - 2, "%40", 3)) return 1;
    }
    return 0;
}

static int may_hold_identifier(PyObject *text) {
    const Py_UCS4 FULL_WIDTH_AT = 0xFF20;
    const Size length = PyUnicode_GET_LENGTH(text);
    if (PyUnicode_IS_ASCII(text)) return may_hold_ascii_identifier(PyUnicode_DATA(text), length);
    for (Size n = 0; n < length; n++) {
        const Py_UCS4 c = PyUnicode_READ_CHAR(text, n);
        if (c == '@' || c == FULL_WIDTH_AT || (c < 0x100 ? c - '0' < 10 : Py_UNICODE_ISDECIMAL(c)))
            return 1;
    }
    return 0;
}

/* Does what `masking._may_hold_identifiers` does, but passes over ASCII with short numbers. */
PyObject *may_hold_identifiers(PyObject *module, PyObject *arguments) {
    PyObject *texts;
    if (!PyArg_ParseTuple(arguments, "O!", &PyList_Type, &texts)) return NULL;
    PyObject *places = PyList_New(0);
    for (Size place = 0; places && place < PyList_GET_SIZE(texts); place++) {
        PyObject *text = PyList_GET_ITEM(texts, place);
        if (!check(PyUnicode_Check(text), "the texts")) {
            Py_DECREF(places);
            return NULL;
        }
        if (!may_hold_identifier(text)) continue;
        PyObject *number = PyLong_FromSsize_t(place);
        if (!number || PyList_Append(places, number) < 0) Py_CLEAR(places);
        Py_XDECREF(number);
    }
    return places;
}
