#include "job/expression/slice.h"

sf_row_set sf_first_rows(size_t count) {
    sf_row_set rows = {0};
    memset(rows.words, 0xff, count / 64 * sizeof *rows.words);
    if (count % 64)
        rows.words[count / 64] = (UINT64_C(1) << count % 64) - 1;
    return rows;
}

sf_row_set sf_row_set_without(const sf_row_set *rows, const sf_row_set *others) {
    sf_row_set rest;
    for (size_t i = 0; i < SF_COUNT_OF(rest.words); i++)
        rest.words[i] = rows->words[i] & ~others->words[i];
    return rest;
}

size_t sf_row_set_list(const sf_row_set *rows, uint16_t list[SF_BATCH_ROWS]) {
    size_t count = 0;
    for (size_t i = 0; i < SF_COUNT_OF(rows->words); i++)
        for (uint64_t word = rows->words[i]; word; word &= word - 1)
            list[count++] = (uint16_t)(64 * i + (size_t)__builtin_ctzll(word));
    return count;
}

void sf_slice_drop_missing(const sf_vector *slice, sf_isa isa, sf_row_set *rows) {
    const sf_slice_kernels *kernels = SF_KERNELS(sf_slice_kernels, isa);
    if (slice->missing)
        kernels->keep_flagged(slice->missing, slice->count, false, rows);
    if (slice->type == SF_FLOAT64)
        kernels->keep_ordered(slice->values, slice->count, rows);
}

const void *sf_slice_gather(const sf_vector *slice, sf_isa isa, const sf_row_set *rows, size_t count,
                            sf_slice_room *room) {
    if (count == slice->count)
        return slice->values;
    if (sf_type_is_number(slice->type)) {
        SF_KERNELS(sf_slice_kernels, isa)->gather(slice->values, slice->count, rows, room->numbers);
        return room;
    }
    uint16_t list[SF_BATCH_ROWS];
    for (size_t i = 0, listed = sf_row_set_list(rows, list); i < listed; i++)
        room->texts[i] = ((const sf_text *)slice->values)[list[i]];
    return room;
}

const void *sf_slice_readable(const sf_vector *slice, sf_slice_room *room) {
    if (!slice->missing || sf_type_is_number(slice->type))
        return slice->values;
    for (size_t i = 0; i < slice->count; i++)
        room->texts[i] = slice->missing[i] ? sf_text_of("") : ((const sf_text *)slice->values)[i];
    return room;
}
