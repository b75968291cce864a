#include "job/groups/index.h"

#include "sketches/base/array.h"
#include "sketches/base/random.h"
#include "sketches/base/sort.h"
#include "sketches/base/text_key.h"
#include "sketches/base/tuple.h"
#include "sketches/hash.h"
#include "sketches/kernels/lanes.h"
#include "sketches/kernels/range.h"

enum { IDENTITY_VALUES = 1 << 12, DIRECT_VALUES = 1 << 21, CACHED_VALUES = 1 << 12, LOOK_AHEAD = 16 };

/* A number has the first type of uint64, int64 and float64 that holds it. */
enum { KIND_MISSING = SF_TUPLE + 1 };

/* In `slots`, `word` is a number's bits or a text's hash, and `tag` the value's number + 1, or 0 for a free slot. In
 * `values`, a text has its place in `texts` as `word` and its length as `tag`. */
typedef struct sf_index_entry {
    uint64_t word;
    uint32_t tag, kind;
} entry;

static const sf_hashing text_hashing = {SF_HASH_XXH3, 0};

void sf_index_free(sf_index *index) {
    free(index->values);
    free(index->slots);
    free(index->direct);
    sf_buffer_free(&index->texts);
    sf_shortcuts_free(&index->shortcuts);
    *index = (sf_index){0};
}

size_t sf_index_memory(const sf_index *index) {
    return (index->count + index->slot_count) * sizeof(entry) + index->count * sizeof(uint32_t) + index->texts.length;
}

static sf_text text_of(const sf_index *index, entry value) {
    return (sf_text){(const char *)index->texts.bytes + value.word, value.tag};
}

static size_t home_of(const sf_index *index, uint64_t word) {
    return sf_scale((word ^ word >> 32) * 0x9e3779b97f4a7c15, index->slot_count);
}

static bool make_room(sf_index *index, size_t more) {
    if (!index->direct && !(index->direct = calloc(DIRECT_VALUES, sizeof *index->direct)))
        return false;
    // A small table is kept nearly empty, since each collision costs a wrong guess of a branch.
    const size_t hashed = index->hashed + more, wanted = hashed * (hashed <= 2 * (size_t)CACHED_VALUES ? 8 : 2);
    if (wanted <= index->slot_count)
        return true;
    entry *old = index->slots;
    size_t old_count = index->slot_count, count = 64;
    while (count < wanted)
        count *= 2;
    entry *slots = count <= UINT32_MAX ? calloc(count, sizeof *slots) : NULL;
    if (!slots)
        return false;
    index->slots = slots;
    index->slot_count = count;
    for (size_t i = 0; i < old_count; i++) {
        size_t at = home_of(index, old[i].word);
        while (old[i].tag && slots[at].tag)
            at = (at + 1) & (count - 1);
        if (old[i].tag)
            slots[at] = old[i];
    }
    free(old);
    return true;
}

/* Gives a new value its number + 1, or 0 when memory runs out. */
static uint32_t enter(sf_index *index, entry key, sf_text text) {
    if (key.kind == SF_TEXT) {
        key = (entry){.word = index->texts.length, .tag = (uint32_t)text.length, .kind = SF_TEXT};
        sf_put_bytes(&index->texts, text.bytes, text.length);
    }
    entry *value = index->texts.failed ? NULL : SF_APPEND(index->values, index->count);
    if (!value)
        return 0;
    *value = key;
    return (uint32_t)index->count;
}

/* The value's number + 1, or 0 when memory runs out. There must be room for it. */
static inline uint32_t find(sf_index *index, entry key, sf_text text) {
    if (key.kind == SF_UINT64 && key.word < DIRECT_VALUES) {
        uint32_t *tag = &index->direct[key.word];
        return *tag ? *tag : (*tag = enter(index, key, text));
    }
    for (size_t at = home_of(index, key.word);; at = (at + 1) & (index->slot_count - 1)) {
        entry *slot = &index->slots[at];
        if (!slot->tag) {
            index->hashed++;
            *slot = (entry){key.word, enter(index, key, text), key.kind};
            return slot->tag;
        }
        if (slot->word == key.word && slot->kind == key.kind &&
            (key.kind != SF_TEXT || sf_text_equal(text_of(index, index->values[slot->tag - 1]), text)))
            return slot->tag;
    }
}

static inline entry key_of_number(sf_type type, uint64_t bits) {
    if (type == SF_FLOAT64) {
        double number = sf_number(type, bits).float64;
        if (number >= 0x1p63 && number < 0x1p64)
            return (entry){.word = (uint64_t)number, .kind = SF_UINT64};
        if (!(number >= -0x1p63 && number < 0x1p63) || (double)(int64_t)number != number)
            return (entry){.word = bits, .kind = SF_FLOAT64};
        bits = (uint64_t)(int64_t)number;
    }
    return (entry){.word = bits, .kind = type != SF_UINT64 && bits >> 63 ? SF_INT64 : SF_UINT64};
}

static entry key_of_text(sf_text text) {
    return (entry){.word = sf_hash_value(text_hashing, (sf_value){.type = SF_TEXT, .text = text}), .kind = SF_TEXT};
}

sf_status sf_index_add(sf_index *index, const sf_value *value, uint64_t *number, sf_error *error) {
    entry key = {.kind = KIND_MISSING};
    sf_text text = {0};
    if (value && sf_type_is_number(value->type)) {
        key = key_of_number(value->type, value->uint64);
    } else if (value) {
        text = value->text;
        key = key_of_text(text);
    }
    uint32_t tag = make_room(index, 1) ? find(index, key, text) : 0;
    *number = tag - 1;
    return tag ? SF_OK : sf_out_of_memory(error);
}

/* Codes and other tiny integers are their own numbers, for as long as nothing else has come. */
static bool are_own_numbers(sf_index *index, const sf_vector *slice, sf_isa isa) {
    if (slice->type >= SF_FLOAT64 || slice->missing || *(const sf_bits *)slice->values >= IDENTITY_VALUES)
        return false;
    if (SF_KERNELS(sf_slice_kernels, isa)->all_below(slice->values, slice->count, index->identity))
        return true;
    uint64_t greatest = SF_KERNELS(sf_range_kernels, isa)->measure(SF_UINT64, slice->values, slice->count, 0).max_key;
    while (greatest < IDENTITY_VALUES && index->identity <= greatest && index->identity == index->count &&
           find(index, key_of_number(SF_UINT64, index->identity), (sf_text){0}))
        index->identity++;
    return greatest < index->identity;
}

/* Without a branch, if all are small integers that have been seen before. */
static bool find_all_direct(const sf_index *index, const sf_vector *slice, uint64_t *restrict numbers) {
    const sf_bits *values = slice->values;
    const uint32_t *direct = index->direct;
    if (slice->type >= SF_FLOAT64 || values[0] >= DIRECT_VALUES)
        return false;
    uint64_t bits = 0, unseen = 0;
#pragma GCC unroll 4
    for (size_t i = 0, count = slice->count; i < count; i++) {
        bits |= values[i];
        unseen |= numbers[i] = (uint64_t)direct[values[i] % DIRECT_VALUES] - 1;
    }
    return bits < DIRECT_VALUES && !(unseen >> 63);
}

/* The tag of a value that lies in the first slot tried, as nearly all do while they are few; otherwise 0. */
static inline uint32_t find_at_home(const sf_index *index, entry key, sf_text text) {
    const entry slot = index->slots[home_of(index, key.word)];
    const bool matches = slot.word == key.word && slot.kind == key.kind && slot.tag &&
                         (key.kind != SF_TEXT || sf_text_equal(text_of(index, index->values[slot.tag - 1]), text));
    return matches ? slot.tag : 0;
}

/* Numbers `count` values that lie side by side. */
SF_INLINE bool find_each(sf_index *index, sf_type type, const void *values, const uint64_t *hashes, size_t count,
                         uint64_t *restrict numbers) {
    const sf_bits *words = type == SF_TEXT ? (const sf_bits *)hashes : values;
    const bool is_large = index->count > CACHED_VALUES;
    for (size_t i = 0; i < count; i++) {
        if (is_large && i + LOOK_AHEAD < count) {
            const uint64_t ahead =
                type == SF_TEXT ? words[i + LOOK_AHEAD] : key_of_number(type, words[i + LOOK_AHEAD]).word;
            __builtin_prefetch(ahead < DIRECT_VALUES ? (void *)&index->direct[ahead]
                                                     : &index->slots[home_of(index, ahead)]);
        }
        const entry key = type == SF_TEXT ? (entry){.word = words[i], .kind = SF_TEXT} : key_of_number(type, words[i]);
        const sf_text text = type == SF_TEXT ? ((const sf_text *)values)[i] : (sf_text){0};
        uint32_t tag = key.word < DIRECT_VALUES ? 0 : find_at_home(index, key, text);
        if (!tag && !(tag = find(index, key, text)))
            return false;
        numbers[i] = tag - 1;
    }
    return true;
}

/* Takes shortcuts for as long as there are, or can be, any. */
static bool find_texts(sf_index *index, const sf_text *texts, size_t count, sf_isa isa, uint64_t *numbers) {
    size_t done = 0;
    for (bool quick = index->count <= SF_MOST_SHORTCUTS; quick; done++) {
        done += sf_shortcuts_find(&index->shortcuts, texts + done, count - done, numbers + done);
        if (done == count)
            return true;
        const uint32_t tag = find(index, key_of_text(texts[done]), texts[done]);
        if (!tag)
            return false;
        numbers[done] = tag - 1;
        quick = sf_shortcuts_add(&index->shortcuts, texts[done], numbers[done]);
    }
    uint64_t hashes[SF_BATCH_ROOM];
    sf_hash_values(text_hashing, isa, SF_TEXT, texts + done, count - done, hashes);
    return find_each(index, SF_TEXT, texts + done, hashes, count - done, numbers + done);
}

static bool find_rows(sf_index *index, const sf_vector *slice, const sf_row_set *rows, sf_isa isa, uint64_t *numbers) {
    const size_t count = SF_KERNELS(sf_slice_kernels, isa)->count(rows);
    sf_slice_room room;
    const void *values = sf_slice_gather(slice, isa, rows, count, &room);
    if (!(sf_type_is_number(slice->type) ? find_each(index, slice->type, values, NULL, count, numbers)
                                         : find_texts(index, values, count, isa, numbers)))
        return false;
    uint16_t list[SF_BATCH_ROWS];
    for (size_t i = count < slice->count ? sf_row_set_list(rows, list) : 0; i--;)
        numbers[list[i]] = numbers[i];
    return true;
}

sf_status sf_index_add_rows(sf_index *index, const sf_vector *slice, const sf_row_set *rows, sf_isa isa,
                            uint64_t room[SF_BATCH_ROWS], const uint64_t **numbers, sf_error *error) {
    if (!make_room(index, slice->count))
        return sf_out_of_memory(error);
    *numbers = slice->values;
    if (are_own_numbers(index, slice, isa))
        return SF_OK;
    *numbers = room;
    sf_row_set present = *rows;
    sf_slice_drop_missing(slice, isa, &present);
    uint16_t list[SF_BATCH_ROWS];
    if (!find_all_direct(index, slice, room) && !find_rows(index, slice, &present, isa, room))
        return sf_out_of_memory(error);
    const sf_row_set absent = sf_row_set_without(rows, &present);
    size_t count = sf_row_set_list(&absent, list);
    uint64_t missing = 0;
    if (count)
        SF_TRY(sf_index_add(index, NULL, &missing, error));
    for (size_t i = 0; i < count; i++)
        room[list[i]] = missing;
    return SF_OK;
}

static sf_value value_of(const sf_index *index, entry value) {
    if (value.kind == SF_TEXT)
        return (sf_value){.type = SF_TEXT, .text = text_of(index, value)};
    return sf_number((sf_type)value.kind, value.word);
}

void sf_index_expect(const sf_index *index, size_t number) {
    __builtin_prefetch(&index->values[number]);
}

void sf_index_put_part(const sf_index *index, size_t number, sf_buffer *tuple) {
    sf_value value = value_of(index, index->values[number]);
    sf_tuple_put(tuple, index->values[number].kind == KIND_MISSING ? NULL : &value);
}

/* Sorts as the values do, but may tie. */
static uint64_t rough_key(const sf_index *index, entry value) {
    if (value.kind == KIND_MISSING)
        return UINT64_MAX;
    if (value.kind == SF_TEXT)
        return SF_SIGN_BIT | sf_text_key(text_of(index, value)) >> 1;
    const sf_value real = {.float64 = sf_value_to_double(value_of(index, value))};
    return sf_key_of(SF_FLOAT64, real.uint64) >> 1;
}

/* Of texts, or of numbers. */
static int compare_tied(const void *left, const void *right, void *context) {
    const sf_index *index = context;
    return sf_value_compare(value_of(index, index->values[*(const uint32_t *)left]),
                            value_of(index, index->values[*(const uint32_t *)right]));
}

uint32_t *sf_index_sorted(const sf_index *index) {
    sf_pair *items = reallocarray(NULL, 2 * index->count + 1, sizeof *items);
    uint32_t *order = items ? calloc(index->count + 1, sizeof *order) : NULL;
    const size_t count = order ? index->count : 0;
    for (size_t i = 0; i < count; i++)
        items[i] = (sf_pair){rough_key(index, index->values[i]), i};
    if (count)
        sf_sort_pairs(items, count, items + count);
    for (size_t start = 0, end = 0; start < count; start = end) {
        for (; end < count && items[end].key == items[start].key; end++)
            order[end] = (uint32_t)items[end].value;
        if (end - start > 1)
            qsort_r(order + start, end - start, sizeof *order, compare_tied, (void *)index);
    }
    free(items);
    return order;
}
