/* The indexes that files of `libver=latest` have, unless several axes can grow: VII.C "The Fixed Array Index" and VII.D
 * "The Extensible Array Index". Both list an entry for each chunk, in C order of the greatest shape, with an axis
 * that can grow moved to the front.
 *
 *   page             entries, u32 checksum. A data block of more entries than a page has them in pages after it
 *
 *   "FAHD"           u8 entry size, u8 log2 of a page's entries, u64 entries, address of the data block
 *   "FADB"           address of the header; the entries, or a bit for each page that is written
 *
 *   "EAHD"           u8 each: entry size, bits of an entry's number, entries in the index block, entries in the least
 *                    data block, data blocks in the least secondary block, log2 of a page's entries; 6 x u64 counts,
 *                    address of the index block
 *   "EAIB"           address of the header, the first entries, addresses of data blocks, then of secondary blocks
 *   "EASB"           address of the header, first number, a bit for each page that is written, addresses of data blocks
 *   "EADB"           address of the header, first number, the entries unless they are in pages
 *
 * After the first entries come tiers that double in size, by turns in their data blocks' length and number. The index
 * block names the data blocks of the first tiers, and each later tier has a secondary block. */
#include "io/formats/hdf5/chunk_records.h"
#include "sketches/base/numbers.h"

#include <stdlib.h>

enum {
    BODY = SF_H5_LEAD + 8, /* bytes before the fields that follow the header's address */
    MOST_PAGE_BITS = 16,
    MOST_NUMBER_BITS = 40,
    LONGEST_LEAP = 256, /* entries between two chunks that are read in turn; past it, the library's cache is faster */
};

typedef struct {
    sf_h5_index base;
    uint64_t steps[SF_MOST_AXES]; /* by how much one chunk along each axis raises an entry's number */
    sf_h5_entry_form form;
    uint64_t entry_count, root;
    size_t page_entries;
    bool is_fixed;
    int front; /* the axis with the greatest step */
    size_t first_entries, least_entries, direct_blocks, direct_tiers, tiers, number_bytes;
    sf_h5_block top, secondary, data;

    /* The entries last found, from `first` up to `end`; NULL if their chunks are all unwritten. */
    const uint8_t *entries;
    uint64_t first, end;
} chunk_array;

static bool is_written(const uint8_t *page_bits, uint64_t page) {
    return page_bits[page / 8] >> (7 - page % 8) & 1;
}

/* Narrows the range, which is a data block's, to the page that holds `number`. */
static sf_status turn_to_page(chunk_array *array, uint64_t number, uint64_t pages_address, const uint8_t *page_bits,
                              uint64_t first_bit, sf_error *error) {
    const uint64_t page = (number - array->first) / array->page_entries;
    array->first += page * array->page_entries;
    array->end = sf_min(array->end, array->first + array->page_entries);
    if (!is_written(page_bits, first_bit + page))
        return SF_OK;
    SF_TRY(sf_h5_read_block(&array->base, NULL,
                            pages_address + page * (array->page_entries * array->form.size + SF_H5_CHECKSUM),
                            (array->end - array->first) * array->form.size, &array->data, error));
    array->entries = array->data.bytes.bytes;
    return SF_OK;
}

static sf_status turn_in_fixed(chunk_array *array, uint64_t number, sf_error *error) {
    const uint64_t pages = sf_divide_up(array->entry_count, array->page_entries);
    const uint64_t length = BODY + (pages > 1 ? sf_divide_up(pages, 8) : array->entry_count * array->form.size);
    SF_TRY(sf_h5_read_block(&array->base, "FADB", array->root, length, &array->top, error));
    array->first = 0;
    array->end = array->entry_count;
    if (pages > 1)
        return turn_to_page(array, number, array->root + length + SF_H5_CHECKSUM, array->top.bytes.bytes + BODY, 0,
                            error);
    array->entries = array->top.bytes.bytes + BODY;
    return SF_OK;
}

static uint64_t blocks_in(size_t tier) {
    return UINT64_C(1) << tier / 2;
}

/* Narrows the range, which is a tier's, to one of its data blocks or a page of that. */
static sf_status turn_in_tier(chunk_array *array, uint64_t number, size_t tier, const uint8_t *addresses,
                              const uint8_t *page_bits, sf_error *error) {
    const uint64_t entries = (array->end - array->first) / blocks_in(tier), which = (number - array->first) / entries;
    const uint64_t address = sf_word_at(addresses + 8 * which), lead = BODY + array->number_bytes;
    array->first += which * entries;
    array->end = array->first + entries;
    if (address == SF_H5_UNDEFINED)
        return SF_OK;
    if (entries > array->page_entries)
        return page_bits ? turn_to_page(array, number, address + lead + SF_H5_CHECKSUM, page_bits,
                                        which * (entries / array->page_entries), error)
                         : sf_h5_damaged_index(error);
    SF_TRY(sf_h5_read_block(&array->base, "EADB", address, lead + entries * array->form.size, &array->data, error));
    array->entries = array->data.bytes.bytes + lead;
    return SF_OK;
}

static sf_status turn_in_secondary(chunk_array *array, uint64_t number, size_t tier, uint64_t address,
                                   sf_error *error) {
    if (address == SF_H5_UNDEFINED)
        return SF_OK;
    const uint64_t blocks = blocks_in(tier), pages = (array->end - array->first) / blocks / array->page_entries;
    const uint64_t lead = BODY + array->number_bytes, bit_bytes = pages > 1 ? blocks * sf_divide_up(pages, 8) : 0;
    SF_TRY(sf_h5_read_block(&array->base, "EASB", address, lead + bit_bytes + 8 * blocks, &array->secondary, error));
    const uint8_t *page_bits = array->secondary.bytes.bytes + lead;
    return turn_in_tier(array, number, tier, page_bits + bit_bytes, page_bits, error);
}

static sf_status turn_in_extensible(chunk_array *array, uint64_t number, sf_error *error) {
    const size_t lead = BODY + array->first_entries * array->form.size;
    SF_TRY(sf_h5_read_block(&array->base, "EAIB", array->root,
                            lead + 8 * (array->direct_blocks + array->tiers - array->direct_tiers), &array->top,
                            error));
    const uint8_t *addresses = array->top.bytes.bytes + lead;
    array->first = 0;
    array->end = array->first_entries;
    if (number < array->end) {
        array->entries = array->top.bytes.bytes + BODY;
        return SF_OK;
    }
    for (size_t tier = 0; tier < array->tiers; tier++) {
        array->first = array->end;
        array->end += (uint64_t)array->least_entries << tier;
        if (number < array->end)
            return tier < array->direct_tiers ? turn_in_tier(array, number, tier, addresses, NULL, error)
                                              : turn_in_secondary(array, number, tier, sf_word_at(addresses), error);
        addresses += 8 * (tier < array->direct_tiers ? blocks_in(tier) : 1);
    }
    return sf_h5_damaged_index(error);
}

static sf_status turn_to(chunk_array *array, uint64_t number, sf_error *error) {
    array->entries = NULL;
    array->first = array->entry_count;
    array->end = UINT64_MAX;
    if (number >= array->entry_count)
        return SF_OK;
    const sf_status status = (array->is_fixed ? turn_in_fixed : turn_in_extensible)(array, number, error);
    array->end = status == SF_OK ? sf_min(array->end, array->entry_count) : array->first;
    return status;
}

static sf_status find_number(chunk_array *array, uint64_t number, sf_chunk *chunk, sf_error *error) {
    *chunk = (sf_chunk){0};
    if (number - array->first >= array->end - array->first)
        SF_TRY(turn_to(array, number, error));
    if (!array->entries)
        return SF_OK;
    const uint8_t *entry = array->entries + (number - array->first) * array->form.size;
    return sf_h5_read_entry(&array->base, array->form, entry, chunk, error);
}

static uint64_t number_of(const chunk_array *array, const uint64_t *origin) {
    uint64_t number = 0;
    for (int axis = 0; axis < array->base.rank; axis++)
        number += origin[axis] / array->base.shape[axis] * array->steps[axis];
    return number;
}

static sf_status find(sf_h5_index *base, const uint64_t *origin, sf_chunk *chunk, sf_error *error) {
    return find_number((chunk_array *)base, number_of((chunk_array *)base, origin), chunk, error);
}

static size_t count_adjoining(sf_h5_index *base, const uint64_t *origin, sf_chunk found, size_t most) {
    const chunk_array *array = (chunk_array *)base;
    const uint64_t number = number_of(array, origin);
    const uint8_t *entry = array->entries + (number - array->first) * array->form.size;
    most = *array->steps == 1 && !array->form.is_filtered ? sf_min(most, array->end - number - 1) : 0;
    size_t count = 0;
    while (count < most &&
           base->user_block + sf_word_at(entry += array->form.size) == found.offset + (count + 1) * found.size)
        count++;
    return count;
}

/* Moves to the first written chunk from `*number` on, or past the last entry. */
static sf_status find_written(chunk_array *array, uint64_t *number, sf_chunk *chunk, sf_error *error) {
    for (*chunk = (sf_chunk){0}; *number < array->entry_count; *number = array->entries ? *number + 1 : array->end) {
        SF_TRY(find_number(array, *number, chunk, error));
        if (chunk->size)
            break;
    }
    return SF_OK;
}

static uint64_t next(sf_h5_index *base, const uint64_t *origin) {
    chunk_array *array = (chunk_array *)base;
    if (array->front)
        return *origin;
    uint64_t number = number_of(array, origin);
    sf_chunk chunk;
    sf_error ignored; // Reading the chunk will meet it again.
    const bool is_last = find_written(array, &number, &chunk, &ignored) == SF_OK && !chunk.size;
    return is_last ? UINT64_MAX : number / *array->steps * *base->shape;
}

static sf_status sum(sf_h5_index *base, uint64_t *count, uint64_t *bytes, sf_error *error) {
    chunk_array *array = (chunk_array *)base;
    for (uint64_t number = 0;; number++) {
        sf_chunk chunk;
        SF_TRY(find_written(array, &number, &chunk, error));
        if (!chunk.size)
            return SF_OK;
        ++*count;
        *bytes += chunk.size;
    }
}

static void close_array(sf_h5_index *base) {
    chunk_array *array = (chunk_array *)base;
    sf_buffer_free(&array->top.bytes);
    sf_buffer_free(&array->secondary.bytes);
    sf_buffer_free(&array->data.bytes);
    free(array);
}

static bool get_tiers(chunk_array *array, sf_cursor *in) {
    const size_t number_bits = sf_get_u8(in);
    array->first_entries = sf_get_u8(in);
    array->least_entries = sf_get_u8(in);
    const size_t least_blocks = sf_get_u8(in);
    if (!sf_is_power_of_two(array->least_entries) || !sf_is_power_of_two(least_blocks) || number_bits < 8 ||
        number_bits > MOST_NUMBER_BITS)
        return false;
    array->number_bytes = sf_divide_up(number_bits, 8);
    array->tiers = 1 + number_bits - (size_t)__builtin_ctzll(array->least_entries);
    array->direct_tiers = 2 * (size_t)__builtin_ctzll(least_blocks);
    array->direct_blocks = 2 * (least_blocks - 1);
    return array->direct_tiers <= array->tiers;
}

static bool read_header(chunk_array *array, uint64_t address) {
    sf_error ignored;
    if (sf_h5_read_block(&array->base, array->is_fixed ? "FAHD" : "EAHD", address,
                         SF_H5_LEAD + (array->is_fixed ? 18 : 62), &array->data, &ignored) != SF_OK)
        return false;
    sf_cursor in = sf_cursor_over(array->data.bytes.bytes + SF_H5_LEAD - 1, array->data.bytes.length - SF_H5_LEAD);
    array->form.is_filtered = sf_get_u8(&in);
    array->form.size = sf_get_u8(&in);
    if (!array->is_fixed && !get_tiers(array, &in))
        return false;
    const unsigned page_bits = sf_get_u8(&in);
    array->page_entries = (size_t)1 << sf_min(page_bits, MOST_PAGE_BITS);
    // Of the six counts, the fifth is one more than the greatest number that was ever set.
    sf_get_bytes(&in, array->is_fixed ? 0 : 32);
    array->entry_count = sf_get_u64(&in);
    sf_get_bytes(&in, array->is_fixed ? 0 : 8);
    array->root = sf_get_u64(&in);
    return page_bits <= MOST_PAGE_BITS && array->root != SF_H5_UNDEFINED &&
           array->entry_count / array->page_entries <= SF_H5_LARGEST_BLOCK && sf_h5_is_usual_entry(array->form);
}

static bool find_steps(chunk_array *array) {
    const uint64_t *most = array->base.limits;
    for (int axis = 0; axis < array->base.rank; axis++)
        array->front = most[axis] == SF_H5_UNDEFINED ? axis : array->front;
    uint64_t step = 1;
    for (int axis = array->base.rank - 1; axis >= 0; axis--) {
        array->steps[axis] = step;
        if (axis != array->front &&
            (!most[axis] || most[axis] == SF_H5_UNDEFINED ||
             __builtin_mul_overflow(step, sf_divide_up(most[axis], array->base.shape[axis]), &step)))
            return false;
    }
    array->steps[array->front] = step;
    return !array->front || step <= LONGEST_LEAP;
}

sf_h5_index *sf_h5_chunk_array_open(const sf_h5_index *common, uint64_t address, uint64_t chunk_bytes, bool is_fixed) {
    static const sf_h5_index_methods methods = {find, count_adjoining, next, sum, close_array};
    chunk_array *array = malloc(sizeof *array);
    if (!array)
        return NULL;
    *array = (chunk_array){.base = *common, .form.chunk_bytes = chunk_bytes, .is_fixed = is_fixed};
    array->base.methods = &methods;
    if (find_steps(array) && read_header(array, address))
        return &array->base;
    close_array(&array->base);
    return NULL;
}
