#include "job/scan/keys.h"

#include "sketches/base/numbers.h"
#include "sketches/base/tuple.h"
#include "sketches/kernels/tuples.h"

typedef struct {
    const sf_strand *first, *end;
    const sf_row_set *set;
    size_t count;
    sf_isa isa;
} parts;

static sf_status pack_singly(parts from, sf_buffer *bytes, sf_text *tuples, sf_error *error) {
    uint16_t list[SF_BATCH_ROWS];
    const size_t count = sf_row_set_list(from.set, list);
    bytes->length = 0;
    for (size_t i = 0; i < count; i++) {
        size_t start = bytes->length;
        for (const sf_strand *part = from.first; part < from.end; part++) {
            sf_value value = sf_value_at(part->slice.type, part->slice.values, list[i]);
            sf_tuple_put(bytes, &value);
        }
        tuples[i].length = bytes->length - start;
    }
    SF_TRY(sf_buffer_status(bytes, error));
    for (size_t i = 0, start = 0; i < count; start += tuples[i++].length)
        tuples[i].bytes = (const char *)bytes->bytes + start;
    return SF_OK;
}

/* Returns false for tuples that are long or need escapes, and when memory runs out. */
static bool pack_in_rows(parts from, sf_buffer *bytes, sf_tuple_rows *rows) {
    const sf_tuple_kernels *kernels = SF_KERNELS(sf_tuple_kernels, from.isa);
    sf_slice_room room;
    bool has_text = false;
    rows->stride = 0;
    for (const sf_strand *part = from.first; part < from.end; part++) {
        const sf_vector *slice = &part->slice;
        has_text |= !sf_type_is_number(slice->type);
        rows->stride += kernels->width(slice->type, sf_slice_readable(slice, &room), slice->count);
    }
    rows->stride = sf_max(rows->stride, SF_LEAST_PADDED);
    bytes->length = 0;
    rows->bytes = rows->stride <= UINT8_MAX ? sf_put_space(bytes, from.count * rows->stride) : NULL;
    if (!rows->bytes)
        return false;
    if (has_text)
        memset(rows->bytes, 0, bytes->length);
    for (const sf_strand *part = from.first; part < from.end; part++)
        if (!kernels->append(rows, part->slice.type,
                             sf_slice_gather(&part->slice, from.isa, from.set, from.count, &room)))
            return false;
    return true;
}

sf_status sf_walker_pack_keys(sf_walker *walker, const sf_feed *feed, const sf_row_set *set, sf_text *tuples,
                              sf_rows *rows, sf_error *error) {
    const sf_strand *first = &walker->strands[feed->first_field];
    const parts from = {first, first + feed->field_count, set, rows->values.count, walker->plan->request->source.isa};
    uint8_t lengths[SF_BATCH_ROWS];
    sf_tuple_rows packed = {.count = from.count, .lengths = lengths};
    rows->values.type = SF_TUPLE;
    rows->values.values = tuples;
    if (!from.count || !pack_in_rows(from, &walker->tuples, &packed))
        return pack_singly(from, &walker->tuples, tuples, error);
    if (packed.stride <= SF_MOST_PADDED && !rows->groups && !rows->values.weights)
        rows->padded = (sf_padded){packed.bytes, packed.stride, packed.stride};
    if (rows->padded.bytes && walker->needs_only_hashes) {
        rows->values.values = NULL;
        return SF_OK;
    }
    for (size_t i = 0; i < from.count; i++)
        tuples[i] = (sf_text){packed.bytes + i * packed.stride, packed.shared + (packed.ragged ? lengths[i] : 0)};
    return SF_OK;
}
