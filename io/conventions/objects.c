#include "io/conventions/objects.h"

#include "io/formats/binary/dtype.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* No UTF-8 has this byte. */
static const char null_text[] = "\xff";

typedef struct {
    sf_dataset dataset;
    sf_buffer elements, text;
} objects;

static sf_status fetch(sf_dataset *dataset, uint64_t position, sf_piece *piece, sf_error *error) {
    (void)position, (void)error;
    piece->count = dataset->tiling.elements;
    piece->bytes = ((objects *)dataset)->elements.bytes;
    return SF_OK;
}

static sf_status survey(sf_dataset *dataset, sf_survey *found, sf_error *error) {
    (void)error;
    snprintf(found->storage, sizeof found->storage, "pickled");
    found->stored_bytes = ((objects *)dataset)->elements.length + ((objects *)dataset)->text.length;
    return SF_OK;
}

static void close_objects(sf_dataset *dataset) {
    sf_buffer_free(&((objects *)dataset)->elements);
    sf_buffer_free(&((objects *)dataset)->text);
    free(dataset);
}

/* An element is a text's start and length in `text`. */
static sf_status find_texts(void *context, sf_elements *elements, sf_loaded *loaded, sf_error *error) {
    (void)error;
    for (size_t i = 0; i < elements->count; i++) {
        uint64_t place[2];
        memcpy(place, elements->bytes + i * elements->stride, sizeof place);
        loaded->texts[i] = (sf_text){(const char *)((objects *)context)->text.bytes + place[0], place[1]};
    }
    return SF_OK;
}

static bool is_missing(const sf_pickled *node) {
    if (node->kind == SF_PICKLED_VALUE)
        return node->value.type == SF_FLOAT64 && isnan(node->value.float64);
    return node->kind == SF_PICKLED_NONE || sf_pickled_is(sf_pickled_item(node, 1), "NA") ||
           sf_pickled_is(sf_pickled_item(sf_pickled_item(node, 0), 1), "__nat_unpickle");
}

/* A datetime.date is made from four bytes: two of the year, the month and the day. */
static bool day_of(const sf_pickled *node, int64_t *day) {
    const sf_pickled *state = sf_pickled_item(sf_pickled_item(node, 1), 0);
    if (!sf_pickled_is(sf_pickled_item(sf_pickled_item(node, 0), 1), "date") || !state ||
        state->value.type != SF_TEXT || state->value.text.length != 4)
        return false;
    const uint8_t *bytes = (const uint8_t *)state->value.text.bytes;
    sf_nanos instant = 0;
    const bool exists = sf_date_to_nanos(
        SF_PROLEPTIC, (sf_date){.year = bytes[0] << 8 | bytes[1], .month = bytes[2], .day = bytes[3]}, &instant);
    *day = (int64_t)(instant / SF_DAY);
    return exists;
}

/* A column's type is SF_TEXT, SF_FLOAT64 for numbers, or SF_INT64 for dates. */
static bool add_object(objects *own, const sf_pickled *node, sf_type type) {
    sf_value value = node->value;
    bool fits = true;
    if (is_missing(node))
        value = type == SF_TEXT      ? (sf_value){.type = SF_TEXT, .text = sf_text_of(null_text)}
                : type == SF_FLOAT64 ? sf_real(NAN)
                                     : sf_number(SF_INT64, SF_SIGN_BIT);
    else if (type == SF_INT64)
        fits = day_of(node, &value.int64);
    else if (type == SF_TEXT || value.type == SF_TEXT)
        fits = value.type == type;
    else
        fits = node->kind == SF_PICKLED_VALUE && sf_value_convert(value, SF_FLOAT64, &value);
    sf_put_u64(&own->elements, type == SF_TEXT ? own->text.length : value.uint64);
    if (fits && type == SF_TEXT) {
        sf_put_u64(&own->elements, value.text.length);
        sf_put_bytes(&own->text, value.text.bytes, value.text.length);
    }
    return fits;
}

static sf_status describe(objects *own, const char *dtype, uint64_t rows, sf_error *error) {
    sf_dataset *dataset = &own->dataset;
    uint64_t size;
    if (sf_dtype_add_scalar(dtype, &dataset->fields, &size, error) != SF_OK || !sf_fields_lone(&dataset->fields)) {
        sf_record_field *field;
        sf_fields_cut(&dataset->fields, 0);
        SF_TRY(sf_fields_add(&dataset->fields, &field, error));
        field->layout =
            (sf_layout){.kind = SF_STORED_ELSEWHERE, .size = 2 * sizeof(uint64_t), .find = find_texts, .context = own};
    }
    dataset->element_size = dataset->fields.items->layout.size;
    dataset->conventions.null_text = null_text;
    dataset->flat = true;
    return sf_tiling_start(&dataset->tiling, 1, &rows, error);
}

static sf_status fill(objects *own, const sf_pickled *array, uint64_t column, uint64_t width, sf_error *error) {
    // An array's state is its version, shape, type and order, and then its elements in C order.
    const sf_pickled *all = sf_pickled_item(sf_pickled_item(array, 2), 4);
    if (!all || all->kind != SF_PICKLED_LIST || all->count % width)
        return sf_fail(error, "its pickle is no array of objects");
    uint64_t first = column;
    while (first < all->count && is_missing(all->items[first]))
        first += width;
    const sf_type type = first >= all->count || all->items[first]->value.type == SF_TEXT ? SF_TEXT
                         : all->items[first]->kind == SF_PICKLED_VALUE                   ? SF_FLOAT64
                                                                                         : SF_INT64;
    sf_put_u8(&own->text, 0); // So that even empty texts have an address.
    for (uint64_t i = column; i < all->count; i += width)
        if (!add_object(own, all->items[i], type))
            return sf_fail(error, "it holds Python objects that are not all strings, all numbers or all dates; give "
                                  "the column one type in pandas, as with astype");
    SF_TRY(sf_buffer_status(&own->elements, error));
    SF_TRY(sf_buffer_status(&own->text, error));
    return describe(own, type == SF_TEXT ? "object" : type == SF_FLOAT64 ? "<f8" : "<M8[D]", all->count / width, error);
}

static objects *create(uint64_t *bytes_read) {
    static const sf_dataset_methods methods = {.fetch = fetch, .survey = survey, .close = close_objects};
    return sf_dataset_create(sizeof(objects), &methods, bytes_read);
}

static sf_status hand_over(objects *own, sf_status status, sf_dataset **opened) {
    if (status == SF_OK)
        *opened = &own->dataset;
    else
        sf_dataset_release(&own->dataset);
    return status;
}

sf_status sf_objects_open(const sf_pickled *array, uint64_t column, uint64_t width, uint64_t *bytes_read,
                          sf_dataset **opened, sf_error *error) {
    objects *own = create(bytes_read);
    return own ? hand_over(own, fill(own, array, column, width, error), opened) : sf_out_of_memory(error);
}

sf_status sf_objects_open_empty(const char *dtype, uint64_t *bytes_read, sf_dataset **opened, sf_error *error) {
    objects *own = create(bytes_read);
    return own ? hand_over(own, describe(own, dtype, 0, error), opened) : sf_out_of_memory(error);
}
