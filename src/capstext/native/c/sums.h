/* Sums of a table's rows, and the softmax of each row. */

/* Starts to fetch the start of each of a bag's rows, if there is such a bag. */
INLINE void fetch_bag(const void *table, Size row_bytes, Bags bags, Size bag) {
    enum { LINE = 64, MOST_BYTES = 8 * LINE };
    for (Size n = 0; bag < bags.count && n < bags.sizes[bag]; n++)
        for (Size at = 0; at < less(row_bytes, MOST_BYTES); at += LINE)
            __builtin_prefetch(
                (const char *)table + bags.ids[bags.starts[bag] + n] * row_bytes + at, 0, 2);
}

/* Defines `name`, which sums each bag's rows of a table of `Cell`s. It takes the columns in blocks
 * of constant sizes, so that their sums stay in registers.
 */
#define DEFINE_SUM(name, Cell)                                                                  \
    INLINE void name##_block(int count, const Cell *table, Size width, const int32_t *ids,      \
                             Size size, float *out) {                                           \
        float sums[8 * LANES] = {0};                                                            \
        for (Size n = 0; n < size; n++) {                                                       \
            const Cell *row = table + ids[n] * width;                                           \
            UNROLLED for (int c = 0; c < count; c++) sums[c] += row[c];                         \
        }                                                                                       \
        memcpy(out, sums, count * sizeof(float));                                               \
    }                                                                                           \
                                                                                                \
    static void name(const Cell *table, Size width, Bags bags, float *sums) {                   \
        for (Size bag = 0; bag < bags.count; bag++, sums += width) {                            \
            const int32_t *ids = bags.ids + bags.starts[bag];                                   \
            const Size size = bags.sizes[bag];                                                  \
            if (width >= PANEL) fetch_bag(table, width * sizeof(Cell), bags, bag + 2);          \
            Size c = 0;                                                                         \
            for (; c + 8 * LANES <= width; c += 8 * LANES)                                      \
                name##_block(8 * LANES, table + c, width, ids, size, sums + c);                 \
            for (; c + LANES <= width; c += LANES)                                              \
                name##_block(LANES, table + c, width, ids, size, sums + c);                     \
            for (; c + 4 <= width; c += 4)                                                      \
                name##_block(4, table + c, width, ids, size, sums + c);                         \
            UNROLLED for (int rest = 1; rest < 4; rest++)                                       \
                if (c + rest == width)                                                          \
                    name##_block(rest, table + c, width, ids, size, sums + c);                  \
        }                                                                                       \
    }

DEFINE_SUM(sum_floats, float)
DEFINE_SUM(sum_bytes, int8_t)

/* Returns e^x for x <= 0, or 0 where a float's precision gives out. */
INLINE Lanes exponential_or_zero(Lanes x) {
    const Lanes floor = splat(-87.0f);
    return (Lanes)((Bits)exponential_above(x, floor) & ~(x < floor));
}

/* Turns rows of logits into probabilities, in place. */
static void softmax(float *logits, Size count, Size width) {
    const Size whole = width / LANES * LANES, size = count * width;
    for (float *row = logits; row < logits + size; row += width) {
        Lanes lanes = splat(-INFINITY);
        for (Size c = 0; c < whole; c += LANES) lanes = larger(lanes, load(row + c));
        float most = whole ? largest(lanes) : row[0];
        for (Size c = whole; c < width; c++) most = row[c] > most ? row[c] : most;
        for (Size c = 0; c < whole; c += LANES) store(row + c, load(row + c) - most);
        for (Size c = whole; c < width; c++) row[c] -= most;
    }
    /* This step ignores the rows, so that narrow ones fill the lanes too. */
    for (Size done = 0; done < size; done += LANES) {
        Lanes lanes = splat(0);
        if (done + LANES <= size) lanes = load(logits + done);
        else memcpy(&lanes, logits + done, (size - done) * sizeof(float));
        store_first(logits + done, exponential_or_zero(lanes), size - done);
    }
    for (float *row = logits; row < logits + size; row += width) {
        Lanes lanes = splat(0);
        for (Size c = 0; c < whole; c += LANES) lanes += load(row + c);
        float sum = whole ? total(lanes) : 0;
        for (Size c = whole; c < width; c++) sum += row[c];
        for (Size c = 0; c < whole; c += LANES) store(row + c, load(row + c) / sum);
        for (Size c = whole; c < width; c++) row[c] /= sum;
    }
}
