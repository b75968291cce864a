#include "io/decode/labels.h"

#include "sketches/base/array.h"
#include "sketches/base/numbers.h"

void sf_labels_free(sf_labels *labels) {
    for (size_t i = 0; i < labels->count; i++)
        if (labels->items[i].value.type == SF_TEXT)
            free((char *)labels->items[i].value.text.bytes);
    free(labels->items);
    *labels = (sf_labels){0};
}

sf_status sf_labels_add(sf_labels *labels, uint64_t code, sf_value value, sf_error *error) {
    sf_label *label = SF_APPEND(labels->items, labels->count);
    if (!label)
        return sf_out_of_memory(error);
    if (value.type == SF_TEXT) {
        char *copy = calloc(value.text.length + 1, 1);
        if (!copy)
            return sf_out_of_memory(error);
        value.text.bytes = memcpy(copy, value.text.bytes, value.text.length);
    }
    *label = (sf_label){code, value};
    return SF_OK;
}

static int compare_codes(const void *a, const void *b) {
    return SF_COMPARE((int64_t)((const sf_label *)a)->code, (int64_t)((const sf_label *)b)->code);
}

void sf_labels_sort(sf_labels *labels) {
    if (labels->count)
        qsort(labels->items, labels->count, sizeof *labels->items, compare_codes);
}

const sf_label *sf_labels_search(const sf_labels *labels, uint64_t code) {
    sf_label wanted = {.code = code};
    return labels->count ? bsearch(&wanted, labels->items, labels->count, sizeof wanted, compare_codes) : NULL;
}
