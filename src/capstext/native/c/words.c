/* Texts to words, and words to features. Each function mirrors the Python one that it names,
 * which defines it, and tests/native holds the two to the same numbers.
 */
#include "lexicon.h"

enum { START = 2, END = 3, SHAPE = 4, FIRST_KIND = 5, LENGTH = 6, LONGEST_WORD = 40 };

typedef struct {
    Lexicon *lexicon;
    List ids, text, key;
    PyObject *words, *fallback; /* the lexicon's words by number; what Python must do itself */
} Job;

typedef int (*Step)(Job *job, PyObject *item);

/* Makes a bag of each item, and returns their ids as int32, and their sizes and starts as int64. */
static PyObject *bags_of(Job *job, PyObject *items, Step step) {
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

static inline int add_feature(Job *job, const uint32_t *key, Size length) {
    return append(&job->ids, find(job->lexicon, key, length));
}

/* Adds the numbers that Python gives for a string, as bytes of int32. */
static int add_from_python(Job *job, PyObject *string) {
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

static inline int is_plain(uint32_t c) { return c - 'a' < 26 || c - '0' < 10; }

/* Returns the length of `ending` if the text starts with it, and no letter or digit follows. */
static inline Size clitic(const uint32_t *text, const uint32_t *end, const char *ending) {
    Size n = 0;
    for (; ending[n]; n++)
        if (text + n == end || text[n] != (uint32_t)ending[n]) return 0;
    return text + n < end && is_plain(text[n]) ? 0 : n;
}

/* Measures the first word of lower-cased ASCII, as `words.WORD` does. */
static Size word_length(const uint32_t *text, const uint32_t *end) {
    static const char *const clitics[] = {"n't", "'s", "'re", "'ve", "'ll", "'d", "'m"};
    Size length = 0;
    for (Size n = 0; (*text == 'n' || *text == '\'') && n < 7; n++)
        if ((length = clitic(text, end, clitics[n]))) return length;
    while (text + length < end && is_plain(text[length])) length++;
    if (length > 1 && clitic(text + length - 1, end, "n't")) {
        const uint32_t *after = text + length + 2; /* to a regex, an underscore goes on a word */
        if (after == end || *after != '_') length--;
    }
    return length ? length : 1;
}

static int add_word(Job *job, uint32_t *word, Size length) {
    if (length > LONGEST_WORD) { /* `words.clip` */
        const Size half = LONGEST_WORD / 2;
        memmove(word + half, word + length - half, half * sizeof *word);
        length = LONGEST_WORD;
    }
    uint32_t number = find(job->lexicon, word, length);
    if (!number) {
        PyObject *name = PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, word, length);
        if (name && PyList_Append(job->words, name) == 0) number = insert(job->lexicon, word, length);
        Py_XDECREF(name);
    }
    return number && append(&job->ids, number);
}

/* Mirrors `Splitter.words_of` for each ASCII chunk of `str.split`. Python splits the others. */
static int add_text(Job *job, PyObject *text) {
    if (!spell(&job->text, text, 0)) return 0;
    uint32_t *first = job->text.items, *last = first + job->text.size;
    for (uint32_t *start = first, *end; start < last; start = end + 1) {
        uint32_t seen = 0;
        for (end = start; end < last && !Py_UNICODE_ISSPACE(*end); end++) {
            seen |= *end;
            *end += (*end - 'A' < 26) * ('a' - 'A');
        }
        if (seen > 127) {
            PyObject *chunk = PyUnicode_Substring(text, start - first, end - first);
            int succeeded = chunk && add_from_python(job, chunk);
            Py_XDECREF(chunk);
            if (!succeeded) return 0;
            continue;
        }
        for (Size length; start < end; start += length)
            if (!add_word(job, start, length = word_length(start, end))) return 0;
    }
    return 1;
}

PyObject *number_texts(Lexicon *lexicon, PyObject *arguments) {
    Job job = {lexicon};
    PyObject *texts;
    if (!PyArg_ParseTuple(arguments, "OO!O", &texts, &PyList_Type, &job.words, &job.fallback))
        return NULL;
    return bags_of(&job, texts, add_text);
}

/* Spells a word between the marks of its ends, and adds that form. */
static int add_bounded(Job *job, PyObject *word) {
    if (!spell(&job->text, word, 1)) return 0;
    job->text.items[0] = START, job->text.items[job->text.size - 1] = END;
    return add_feature(job, job->text.items, job->text.size);
}

/* Mirrors `feature_names.character_ngrams`. */
static int add_ngrams(Job *job, PyObject *word) {
    if (!add_bounded(job, word)) return 0;
    const uint32_t *bounded = job->text.items;
    const Size length = job->text.size, is_ascii = PyUnicode_IS_ASCII(word);
    if (length == 3) return is_ascii || add_feature(job, bounded + 1, 1);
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
