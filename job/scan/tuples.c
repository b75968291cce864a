#include "job/scan/tuples.h"

#include "sketches/base/numbers.h"
#include "sketches/base/tuple.h"
#include "sketches/kernels/tuples.h"

static sf_status pack_singly(const sf_vector *parts, size_t part_count, const sf_row_set *rows, sf_tuple_room *room,
                             sf_error *error) {
    uint16_t list[SF_BATCH_ROWS];
    const size_t count = sf_row_set_list(rows, list);
    room->bytes.length = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t start = room->bytes.length;
        for (const sf_vector *part = parts; part < parts + part_count; part++) {
            const sf_value value = sf_value_at(part->type, part->values, list[i]);
            sf_tuple_put(&room->bytes, &value);
        }
        room->texts[i].length = room->bytes.length - start;
    }
    SF_TRY(sf_buffer_status(&room->bytes, error));
    for (size_t i = 0, start = 0; i < count; start += room->texts[i++].length)
        room->texts[i].bytes = (const char *)room->bytes.bytes + start;
    return SF_OK;
}

/* Returns false for tuples that are long or need escapes, and when memory runs out. */
static bool pack_in_rows(const sf_vector *parts, size_t part_count, const sf_row_set *rows, sf_isa isa,
                         sf_buffer *bytes, sf_tuple_rows *packed) {
    const sf_tuple_kernels *kernels = SF_KERNELS(sf_tuple_kernels, isa);
    sf_slice_room room;
    bool has_text = false;
    for (const sf_vector *part = parts; part < parts + part_count; part++) {
        has_text |= !sf_type_is_number(part->type);
        packed->stride += kernels->width(part->type, sf_slice_readable(part, &room), part->count);
    }
    const bool is_pair = part_count == 2 && !has_text;
    packed->stride = is_pair ? SF_NUMBER_PAIR_STRIDE : sf_max(packed->stride, SF_LEAST_PADDED);
    bytes->length = 0;
    packed->bytes = packed->stride <= UINT8_MAX ? sf_put_space(bytes, packed->count * packed->stride) : NULL;
    if (!packed->bytes)
        return false;
    if (is_pair) {
        sf_slice_room second_room;
        const void *values[] = {sf_slice_gather(&parts[0], isa, rows, packed->count, &room),
                                sf_slice_gather(&parts[1], isa, rows, packed->count, &second_room)};
        kernels->pack_pairs(packed, (sf_type[]){parts[0].type, parts[1].type}, values,
                            (sf_upcoming[]){parts[0].upcoming, parts[1].upcoming});
        return true;
    }
    if (has_text)
        memset(packed->bytes, 0, bytes->length);
    for (const sf_vector *part = parts; part < parts + part_count; part++)
        if (!kernels->append(packed, part->type, sf_slice_gather(part, isa, rows, packed->count, &room)))
            return false;
    return true;
}

sf_status sf_pack_tuples(const sf_vector *parts, size_t part_count, const sf_row_set *rows, size_t count, bool padded,
                         sf_isa isa, sf_tuple_room *room, sf_vector *tuples, sf_error *error) {
    uint8_t lengths[SF_BATCH_ROWS];
    sf_tuple_rows packed = {.count = count, .lengths = lengths};
    *tuples = (sf_vector){SF_TUPLE, count, count, room->texts, .upcoming = parts->upcoming};
    if (!count || !pack_in_rows(parts, part_count, rows, isa, &room->bytes, &packed))
        return pack_singly(parts, part_count, rows, room, error);
    if (padded && packed.stride <= SF_MOST_PADDED) {
        tuples->padded = (sf_padded){packed.bytes, packed.stride, packed.stride};
        tuples->values = NULL;
    }
    for (size_t i = 0; tuples->values && i < count; i++)
        room->texts[i] = (sf_text){packed.bytes + i * packed.stride, packed.shared + (packed.ragged ? lengths[i] : 0)};
    return SF_OK;
}

void sf_spread_tuples(const sf_row_set *rows, size_t count, sf_tuple_room *room, sf_vector *tuples) {
    size_t packed = tuples->count;
    *tuples = (sf_vector){SF_TUPLE, count, count, room->texts, .missing = packed < count ? room->missing : NULL};
    for (size_t row = count; tuples->missing && row--;) {
        room->missing[row] = !(rows->words[row / 64] >> row % 64 & 1);
        room->texts[row] = room->missing[row] ? sf_text_of("") : room->texts[--packed];
    }
}
