#include "job/groups/keys.h"

#include "job/expression/slice.h"
#include "sketches/base/array.h"
#include "sketches/base/pages.h"
#include "sketches/base/sort.h"
#include "sketches/base/text_key.h"
#include "sketches/kernels/lanes.h"
#include "sketches/kernels/range.h"
#include "sketches/result/records.h"

enum {
    FEW_VALUES = 1 << 12,
    MOST_IDENTITY = 1 << 24,
    DIRECT_VALUES = 1 << 21,
    /* A pair of small numbers is a small integer too. The odd number of cache lines spreads pairs over the cache. */
    PAIR_STRIDE = 1040,
    LOOK_AHEAD = 16,
};

/* A number is of the first kind that holds it: SF_UINT64, SF_INT64 or SF_FLOAT64. A text's word is its record. */
enum { KIND_MISSING = SF_TUPLE + 1 };

typedef struct __attribute__((packed)) {
    uint64_t word;
    uint8_t kind;
} entry;

typedef struct __attribute__((packed)) {
    entry value;
    uint32_t tag; /* the value's number + 1, or 0 for a free slot */
} slot;

/* The values of one part. All zero is empty. */
typedef struct {
    size_t most_leap; /* the furthest that `identity` may jump at once */
    size_t identity;  /* the integers below this are their own numbers */
    entry *others;    /* by number, from there on */
    size_t other_count;
    uint32_t *direct; /* tags of small integers */
    slot *slots;      /* tags of the other numbers: open addressing, at most half full */
    size_t slot_count, hashed;
    sf_records texts;
    uint32_t *text_tags; /* by record */
    size_t text_count;
    size_t height, width; /* of pairs: the first numbers went to all those of such a matrix, row by row */
} dictionary;

struct sf_keys {
    size_t part_count;
    sf_isa isa;
    /* One for each part; then for each part but the first, one of pairs: the tuple before it, and itself. */
    dictionary dictionaries[];
};

static size_t size_of(const dictionary *values) {
    return values->identity + values->other_count;
}

/* The dictionary whose numbers stand for the parts up to this one. */
static size_t prefix_index(const sf_keys *keys, size_t part) {
    return part ? keys->part_count + part - 1 : 0;
}

sf_keys *sf_keys_create(size_t parts, size_t most_unused, sf_isa isa) {
    sf_keys *keys = calloc(1, sizeof *keys + (2 * parts - 1) * sizeof(dictionary));
    if (keys) {
        keys->part_count = parts;
        keys->isa = isa;
        for (size_t part = 0; part < parts; part++)
            keys->dictionaries[part].most_leap = most_unused / parts;
    }
    return keys;
}

void sf_keys_free(sf_keys *keys) {
    for (size_t i = 0; keys && i < 2 * keys->part_count - 1; i++) {
        dictionary *values = &keys->dictionaries[i];
        free(values->others);
        free(values->direct);
        sf_pages_free(values->slots, values->slot_count * sizeof(slot));
        sf_records_free(&values->texts);
        free(values->text_tags);
    }
    free(keys);
}

size_t sf_keys_memory(const sf_keys *keys) {
    size_t bytes = 0;
    for (const dictionary *each = keys->dictionaries; each < keys->dictionaries + 2 * keys->part_count - 1; each++)
        bytes += each->other_count * (sizeof(entry) + sizeof(uint32_t)) + each->slot_count * sizeof(slot) +
                 sf_records_memory(&each->texts);
    return bytes;
}

size_t sf_keys_count(const sf_keys *keys) {
    return size_of(&keys->dictionaries[prefix_index(keys, keys->part_count - 1)]);
}

static inline size_t home_of(const dictionary *values, uint64_t word) {
    return sf_scale((word ^ word >> 32) * 0x9e3779b97f4a7c15, values->slot_count);
}

static bool make_room(dictionary *values, size_t more) {
    if (!values->direct && !(values->direct = calloc(DIRECT_VALUES, sizeof *values->direct)))
        return false;
    // A small table is kept nearly empty, since each collision costs a wrong guess of a branch.
    const size_t hashed = values->hashed + more, wanted = hashed * (hashed <= 2 * (size_t)FEW_VALUES ? 8 : 2);
    if (wanted <= values->slot_count)
        return true;
    slot *old = values->slots;
    size_t old_count = values->slot_count, count = 64;
    while (count < wanted)
        count *= 2;
    slot *slots = sf_pages_allocate(count * sizeof *slots);
    if (!slots)
        return false;
    values->slots = slots;
    values->slot_count = count;
    for (size_t i = 0; i < old_count; i++) {
        if (!old[i].tag)
            continue;
        size_t at = home_of(values, old[i].value.word);
        while (slots[at].tag)
            at = (at + 1) & (count - 1);
        slots[at] = old[i];
    }
    sf_pages_free(old, old_count * sizeof *old);
    return true;
}

/* Gives a new value its tag, or 0 when memory runs out. */
static uint32_t enter(dictionary *values, entry value) {
    entry *added = size_of(values) < INT32_MAX ? SF_APPEND(values->others, values->other_count) : NULL;
    if (!added)
        return 0;
    *added = value;
    return (uint32_t)size_of(values);
}

/* The tag of any value but a text, or 0 when memory runs out. There must be room for it. */
SF_INLINE uint32_t find(dictionary *values, entry value) {
    if (value.kind == SF_UINT64 && value.word < values->identity)
        return (uint32_t)value.word + 1;
    if (value.kind == SF_UINT64 && value.word < DIRECT_VALUES) {
        uint32_t *tag = &values->direct[value.word];
        return *tag ? *tag : (*tag = enter(values, value));
    }
    for (size_t at = home_of(values, value.word);; at = (at + 1) & (values->slot_count - 1)) {
        slot *found = &values->slots[at];
        if (found->value.word == value.word && found->value.kind == value.kind && found->tag)
            return found->tag;
        if (!found->tag) {
            values->hashed++;
            *found = (slot){value, enter(values, value)};
            return found->tag;
        }
    }
}

SF_INLINE entry entry_of(sf_type type, uint64_t bits) {
    if (type == SF_FLOAT64) {
        const double number = sf_number(type, bits).float64;
        if (number >= 0x1p63 && number < 0x1p64)
            return (entry){(uint64_t)number, SF_UINT64};
        if (!(number >= -0x1p63 && number < 0x1p63) || (double)(int64_t)number != number)
            return (entry){bits, SF_FLOAT64};
        bits = (uint64_t)(int64_t)number;
    }
    return (entry){bits, type != SF_UINT64 && bits >> 63 ? SF_INT64 : SF_UINT64};
}

/* Whether a batch repeats so few of its integers that they must be drawn from many thousands. */
static bool is_diverse(const sf_bits *words, size_t count) {
    uint64_t seen[1024] = {0};
    size_t different = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t bit = words[i] * 0x9e3779b97f4a7c15 >> 48;
        different += !(seen[bit / 64] >> bit % 64 & 1);
        seen[bit / 64] |= UINT64_C(1) << bit % 64;
    }
    return count > FEW_VALUES / 4 && different > count - count * count / (4 * (size_t)FEW_VALUES);
}

/* Integers are their own numbers for as long as nothing else has come, unless they are few and far apart. */
static bool are_own_numbers(dictionary *values, const sf_bits *words, size_t count, sf_isa isa) {
    if (words[0] < values->identity && SF_KERNELS(sf_slice_kernels, isa)->all_below(words, count, values->identity))
        return true;
    if (values->other_count)
        return false;
    const uint64_t greatest = SF_KERNELS(sf_range_kernels, isa)->measure(SF_UINT64, words, count, 0).max_key;
    const bool is_near =
        greatest < FEW_VALUES || (values->identity && greatest < values->identity * 9 / 8 + FEW_VALUES);
    if (greatest >= MOST_IDENTITY || !(is_near || (greatest < values->most_leap && is_diverse(words, count))))
        return false;
    values->identity = greatest + 1;
    return true;
}

/* Without a branch, if all are small integers that have been seen before. */
static bool find_all_direct(const dictionary *values, const sf_bits *words, size_t count, uint64_t *restrict numbers) {
    const uint32_t *direct = values->direct;
    if (words[0] >= DIRECT_VALUES || words[0] < values->identity)
        return false;
    uint64_t bits = 0, unseen = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        bits |= words[i];
        unseen |= numbers[i] = (uint64_t)direct[words[i] % DIRECT_VALUES] - 1;
    }
    return bits < DIRECT_VALUES && !(unseen >> 63);
}

SF_INLINE bool find_each(dictionary *values, sf_type type, const sf_bits *words, size_t count,
                         uint64_t *restrict numbers) {
    const bool prefetches = values->other_count > FEW_VALUES;
    for (size_t i = 0; i < count; i++) {
        if (prefetches && i + LOOK_AHEAD < count) {
            const uint64_t ahead = entry_of(type, words[i + LOOK_AHEAD]).word;
            __builtin_prefetch(ahead < DIRECT_VALUES ? (void *)&values->direct[ahead]
                                                     : &values->slots[home_of(values, ahead)]);
        }
        const uint32_t tag = find(values, entry_of(type, words[i]));
        if (!tag)
            return false;
        numbers[i] = tag - 1;
    }
    return true;
}

static bool find_numbers(dictionary *values, sf_type type, const sf_bits *words, size_t count, uint64_t *numbers) {
    if (!make_room(values, count))
        return false;
    if (type == SF_FLOAT64)
        return find_each(values, SF_FLOAT64, words, count, numbers);
    return find_all_direct(values, words, count, numbers) || find_each(values, type, words, count, numbers);
}

static bool find_texts(dictionary *values, const sf_text *texts, size_t count, uint64_t *numbers) {
    if (!sf_records_intern_each(&values->texts, texts, count, numbers))
        return false;
    while (values->text_count < values->texts.count) {
        uint32_t *tag = SF_APPEND(values->text_tags, values->text_count);
        if (!tag || !(*tag = enter(values, (entry){values->text_count - 1, SF_TEXT})))
            return false;
    }
    // Where there is nothing but text, a record's number is the value's.
    for (size_t i = 0; values->text_count < size_of(values) && i < count; i++)
        numbers[i] = values->text_tags[numbers[i]] - 1;
    return true;
}

/* Numbers one part's `kept` rows, which are `kept_count` of the vector's. */
static const uint64_t *number_part(dictionary *values, const sf_vector *part, const sf_row_set *kept, size_t kept_count,
                                   sf_isa isa, uint64_t room[SF_BATCH_ROOM]) {
    sf_row_set present = *kept;
    sf_slice_drop_missing(part, isa, &present);
    size_t count = SF_KERNELS(sf_slice_kernels, isa)->count(&present);
    sf_slice_room gathered;
    const void *from = sf_slice_gather(part, isa, &present, count, &gathered);
    if (count && part->type < SF_FLOAT64 && are_own_numbers(values, from, count, isa)) {
        if (count == part->count)
            return from;
        memcpy(room, from, count * sizeof *room);
    } else if (count && !(sf_type_is_number(part->type) ? find_numbers(values, part->type, from, count, room)
                                                        : find_texts(values, from, count, room))) {
        return NULL;
    }
    if (count == kept_count)
        return room;
    const uint32_t missing = make_room(values, 1) ? find(values, (entry){.kind = KIND_MISSING}) : 0;
    uint16_t rows[SF_BATCH_ROWS];
    for (size_t i = sf_row_set_list(kept, rows); i--;)
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): `count` of these rows are present.
        room[i] = present.words[rows[i] / 64] >> rows[i] % 64 & 1 ? room[--count] : missing - 1;
    return missing ? room : NULL;
}

static const uint64_t *number_rows(dictionary *values, const sf_vector *part, size_t count, const sf_row_set *kept,
                                   size_t kept_count, sf_isa isa, uint64_t room[SF_BATCH_ROOM]) {
    if (part->count >= count && !part->constant)
        return number_part(values, part, kept, kept_count, isa, room);
    sf_vector first = *part;
    first.count = 1;
    const uint64_t *found = number_part(values, &first, &(sf_row_set){{1}}, 1, isa, room);
    if (!found)
        return NULL;
    const uint64_t number = *found; // NOLINT(clang-analyzer-core.uninitialized.Assign): the row is kept.
    for (size_t i = 0; i < kept_count; i++)
        room[i] = number;
    return room;
}

static inline uint64_t pair_of(uint64_t before, uint64_t number) {
    return before < DIRECT_VALUES / PAIR_STRIDE && number < PAIR_STRIDE ? before * PAIR_STRIDE + number
                                                                        : (before + 1) << 32 | number;
}

/* Without a branch, if all have been seen before. */
static bool find_small_pairs(const uint32_t *direct, const uint64_t *befores, const uint64_t *numbers, size_t count,
                             uint64_t *restrict found) {
    uint64_t unseen = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        unseen |= found[i] = (uint64_t)direct[befores[i] * PAIR_STRIDE + numbers[i]] - 1;
    return !(unseen >> 63);
}

/* If the first pairs fill half of their matrix, all of it is entered in order, and later ones need no look-up. */
static bool enter_matrix(dictionary *tuples, size_t height, size_t width, const uint64_t *befores,
                         const uint64_t *numbers, size_t count) {
    if (height * width > 2 * count)
        return true;
    bool seen[2 * SF_BATCH_ROWS] = {0};
    size_t different = 0;
    for (size_t i = 0; i < count; i++) {
        different += !seen[befores[i] * width + numbers[i]];
        seen[befores[i] * width + numbers[i]] = true;
    }
    if (height * width > 2 * different)
        return true;
    tuples->height = height;
    tuples->width = width;
    bool fits = make_room(tuples, height * width);
    for (size_t i = 0; fits && i < height * width; i++)
        fits = find(tuples, (entry){pair_of(i / width, i % width), SF_UINT64});
    return fits;
}

static sf_pair split_pair(uint64_t pair) {
    return pair >> 32 ? (sf_pair){(pair >> 32) - 1, (uint32_t)pair} : (sf_pair){pair / PAIR_STRIDE, pair % PAIR_STRIDE};
}

const uint64_t *sf_keys_number(sf_keys *keys, const sf_vector *parts, size_t count, const sf_row_set *kept,
                               uint64_t room[SF_BATCH_ROOM]) {
    const size_t kept_count = SF_KERNELS(sf_slice_kernels, keys->isa)->count(kept);
    const uint64_t *numbers = number_rows(keys->dictionaries, parts, count, kept, kept_count, keys->isa, room);
    for (size_t part = 1; numbers && part < keys->part_count; part++) {
        uint64_t own_room[SF_BATCH_ROOM], pairs[SF_BATCH_ROWS];
        dictionary *values = &keys->dictionaries[part];
        const uint64_t *own = number_rows(values, &parts[part], count, kept, kept_count, keys->isa, own_room);
        if (!own)
            return NULL;
        dictionary *tuples = &keys->dictionaries[prefix_index(keys, part)];
        const size_t height = size_of(&keys->dictionaries[prefix_index(keys, part - 1)]), width = size_of(values);
        if (!size_of(tuples) && kept_count && !enter_matrix(tuples, height, width, numbers, own, kept_count))
            return NULL;
        if (height == tuples->height && width == tuples->width) {
            SF_KERNELS(sf_slice_kernels, keys->isa)->place_in_matrix(numbers, own, kept_count, (uint32_t)width, room);
            numbers = room;
            continue;
        }
        const bool are_small = height <= DIRECT_VALUES / PAIR_STRIDE && width <= PAIR_STRIDE;
        if (numbers == room)
            numbers = memcpy(pairs, room, kept_count * sizeof *room);
        if (are_small && tuples->direct && find_small_pairs(tuples->direct, numbers, own, kept_count, room)) {
            numbers = room;
            continue;
        }
        for (size_t i = 0; i < kept_count; i++)
            pairs[i] = pair_of(numbers[i], own[i]);
        numbers = !kept_count || find_numbers(tuples, SF_UINT64, pairs, kept_count, room) ? room : NULL;
    }
    return numbers;
}

static entry entry_at(const dictionary *values, size_t number) {
    return number < values->identity ? (entry){number, SF_UINT64} : values->others[number - values->identity];
}

static sf_value value_of(const dictionary *values, entry value) {
    if (value.kind == SF_TEXT)
        return (sf_value){.type = SF_TEXT, .text = sf_records_at(&values->texts, value.word)};
    return sf_number((sf_type)value.kind, value.word);
}

bool sf_keys_part(const sf_keys *keys, size_t number, size_t part, sf_value *value) {
    for (size_t last = keys->part_count - 1; last && last >= part; last--) {
        const sf_pair pair = split_pair(entry_at(&keys->dictionaries[prefix_index(keys, last)], number).word);
        number = last == part ? pair.value : pair.key;
    }
    const entry found = entry_at(&keys->dictionaries[part], number);
    if (found.kind != KIND_MISSING)
        *value = value_of(&keys->dictionaries[part], found);
    return found.kind != KIND_MISSING;
}

/* Sorts as the values do, but may tie. */
static uint64_t rough_key(const dictionary *values, entry value) {
    if (value.kind == KIND_MISSING)
        return UINT64_MAX;
    if (value.kind == SF_TEXT)
        return SF_SIGN_BIT | sf_text_key(value_of(values, value).text) >> 1;
    return sf_key_of(SF_FLOAT64, sf_real(sf_value_to_double(value_of(values, value))).uint64) >> 1;
}

static int compare_tied(const void *left, const void *right, void *context) {
    const dictionary *values = context;
    return sf_value_compare(value_of(values, entry_at(values, *(const uint32_t *)left)),
                            value_of(values, entry_at(values, *(const uint32_t *)right)));
}

/* A dictionary's numbers in order: of its values, or of its pairs given the `places` of their two halves. */
static uint32_t *sort_dictionary(const dictionary *values, uint32_t *const places[2]) {
    const size_t count = size_of(values);
    sf_pair *items = reallocarray(NULL, 2 * count + 1, sizeof *items);
    uint32_t *order = items ? calloc(count + 1, sizeof *order) : NULL;
    for (size_t i = 0; order && i < count; i++) {
        const entry value = entry_at(values, i);
        const sf_pair pair = places ? split_pair(value.word) : (sf_pair){0};
        items[i] = (sf_pair){
            places ? (uint64_t)places[0][pair.key] << 32 | places[1][pair.value] : rough_key(values, value), i};
    }
    if (order)
        sf_sort_pairs(items, count, items + count);
    for (size_t start = 0, end = 0; order && start < count; start = end) {
        for (; end < count && items[end].key == items[start].key; end++)
            order[end] = (uint32_t)items[end].value;
        if (end - start > 1)
            qsort_r(order + start, end - start, sizeof *order, compare_tied, (void *)values);
    }
    free(items);
    return order;
}

/* Takes an order, and gives each number's place in it. */
static uint32_t *invert(uint32_t *order, size_t count) {
    uint32_t *places = order ? calloc(count + 1, sizeof *places) : NULL;
    for (size_t i = 0; places && i < count; i++)
        places[order[i]] = (uint32_t)i;
    free(order);
    return places;
}

bool sf_keys_sort(const sf_keys *keys, uint32_t **order) {
    *order = NULL;
    if (keys->part_count == 1 && !keys->dictionaries->other_count)
        return true;
    *order = sort_dictionary(keys->dictionaries, NULL);
    for (size_t part = 1; *order && part < keys->part_count; part++) {
        const dictionary *values = &keys->dictionaries[part];
        uint32_t *places[] = {invert(*order, size_of(&keys->dictionaries[prefix_index(keys, part - 1)])),
                              invert(sort_dictionary(values, NULL), size_of(values))};
        *order = places[0] && places[1] ? sort_dictionary(&keys->dictionaries[prefix_index(keys, part)], places) : NULL;
        free(places[0]);
        free(places[1]);
    }
    return *order;
}
