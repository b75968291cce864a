#include "io/conventions/objects.h"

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

static bool add_object(objects *own, const sf_pickled *node, bool as_text) {
    const bool missing = is_missing(node);
    sf_value value = !missing  ? node->value
                     : as_text ? (sf_value){.type = SF_TEXT, .text = sf_text_of(null_text)}
                               : sf_real(NAN);
    if (!missing && (node->kind != SF_PICKLED_VALUE || as_text != (value.type == SF_TEXT) ||
                     (!as_text && !sf_value_convert(value, SF_FLOAT64, &value))))
        return false;
    sf_put_u64(&own->elements, as_text ? own->text.length : value.uint64);
    if (as_text) {
        sf_put_u64(&own->elements, value.text.length);
        sf_put_bytes(&own->text, value.text.bytes, value.text.length);
    }
    return true;
}

static sf_status fill(objects *own, const sf_pickled *array, uint64_t column, uint64_t width, sf_error *error) {
    // An array's state is its version, shape, type and order, and then its elements in C order.
    const sf_pickled *all = sf_pickled_item(sf_pickled_item(array, 2), 4);
    if (!all || all->kind != SF_PICKLED_LIST || all->count % width)
        return sf_fail(error, "its pickle is no array of objects");
    uint64_t first = column;
    while (first < all->count && is_missing(all->items[first]))
        first += width;
    const bool as_text = first >= all->count || all->items[first]->value.type == SF_TEXT;
    sf_put_u8(&own->text, 0); // So that even empty texts have an address.
    for (uint64_t i = column; i < all->count; i += width)
        if (!add_object(own, all->items[i], as_text))
            return sf_fail(error, "it holds Python objects that are not all strings or all numbers; give the column "
                                  "one type in pandas, as with astype");
    sf_dataset *dataset = &own->dataset;
    sf_record_field *field;
    SF_TRY(sf_buffer_status(&own->elements, error));
    SF_TRY(sf_buffer_status(&own->text, error));
    SF_TRY(sf_fields_add(&dataset->fields, &field, error));
    const sf_layout texts = {
        .kind = SF_STORED_ELSEWHERE, .size = 2 * sizeof(uint64_t), .find = find_texts, .context = own};
    field->layout = as_text ? texts : sf_layout_float(sizeof(double), false);
    dataset->element_size = field->layout.size;
    dataset->conventions.null_text = null_text;
    return sf_tiling_start(&dataset->tiling, 1, &(uint64_t){all->count / width}, error);
}

sf_status sf_objects_open(const sf_pickled *array, uint64_t column, uint64_t width, uint64_t *bytes_read,
                          sf_dataset **opened, sf_error *error) {
    static const sf_dataset_methods methods = {.fetch = fetch, .survey = survey, .close = close_objects};
    objects *own = sf_dataset_create(sizeof *own, &methods, bytes_read);
    if (!own)
        return sf_out_of_memory(error);
    own->dataset.flat = true;
    const sf_status status = fill(own, array, column, width, error);
    if (status == SF_OK)
        *opened = &own->dataset;
    else
        sf_dataset_release(&own->dataset);
    return status;
}
