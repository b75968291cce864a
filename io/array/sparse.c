#include "io/array/sparse.h"

#include "io/array/view.h"
#include "sketches/base/numbers.h"
#include "sketches/base/sort.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { CACHED_ENTRIES = 16 << 10, PIECE_BYTES = 256 << 10, MOST_LINES = SF_BATCH_ROWS - 1 };
#define LONGEST_DENSE_LINE (UINT64_C(1) << 31)

enum { VALUES, PLACES, STARTS, PART_COUNT };

typedef struct {
    sf_dataset dataset;
    sf_dataset *parts[PART_COUNT];
    sf_piece *pieces[PART_COUNT];
    bool by_column;
    uint64_t line_length;
    uint64_t first_line, lines, starts[MOST_LINES + 1]; /* of the lines that were last looked up */
    sf_sparse_entries fetched;
    sf_loaded loaded;
} matrix;

static sf_status copy_part(matrix *own, int part, uint64_t first, uint64_t count, void *bytes, sf_error *error) {
    return sf_dataset_copy_box(own->parts[part], &(sf_box){{first}, {count}, count}, bytes, &own->pieces[part], error);
}

static sf_status read_integers(matrix *own, int part, uint64_t first, uint64_t count, uint64_t *integers,
                               sf_error *error) {
    const sf_layout *layout = &own->parts[part]->fields.items->layout;
    for (uint64_t done = 0; done < count; done += SF_BATCH_ROWS) {
        sf_elements stored = {(const uint8_t *)(integers + done), layout->size, sf_min(count - done, SF_BATCH_ROWS)};
        SF_TRY(copy_part(own, part, first + done, stored.count, integers + done, error));
        SF_TRY(sf_layout_load(layout, sf_isa_best(), &stored, &own->loaded, error));
        memcpy(integers + done, own->loaded.words, stored.count * sizeof *integers);
    }
    return SF_OK;
}

static sf_status look_up_lines(matrix *own, uint64_t line, sf_error *error) {
    if (line - own->first_line < own->lines)
        return SF_OK;
    const uint64_t lines = sf_min(MOST_LINES, own->parts[STARTS]->tiling.elements - 1 - line);
    own->lines = 0;
    SF_TRY(read_integers(own, STARTS, line, lines + 1, own->starts, error));
    for (uint64_t i = 0; i < lines; i++)
        if (own->starts[i] > own->starts[i + 1] || own->starts[i + 1] > own->parts[VALUES]->tiling.elements)
            return sf_fail(error, "it is damaged: its index pointers fall, or lead past its entries");
    own->first_line = line;
    own->lines = lines;
    return SF_OK;
}

/* SciPy allows a line's entries in any order, and several at one place. */

static sf_status add_value(const sf_record_field *field, uint64_t *sum, uint64_t value, sf_error *error) {
    const sf_layout *layout = &field->layout;
    union {
        uint64_t word;
        float single;
        double real;
    } ours = {*sum}, theirs = {value};
    if (layout->big_endian || (layout->kind == SF_STORED_FLOAT && layout->size < sizeof(float)))
        return sf_fail(error, "it has several entries at one place; call sum_duplicates() before saving it");
    if (layout->kind != SF_STORED_FLOAT)
        ours.word = field->is_boolean ? ours.word | value : ours.word + value;
    else if (layout->size == sizeof(float))
        ours.single += theirs.single;
    else
        ours.real += theirs.real;
    *sum = ours.word;
    return SF_OK;
}

static sf_status sort_entries(const sf_dataset *dataset, uint64_t *positions, uint8_t *values, uint64_t *count,
                              sf_error *error) {
    const size_t size = dataset->element_size;
    sf_pair *sorted = reallocarray(NULL, *count, 2 * sizeof *sorted);
    if (!sorted)
        return sf_out_of_memory(error);
    for (uint64_t i = 0; i < *count; i++) {
        sorted[i] = (sf_pair){positions[i], 0};
        memcpy(&sorted[i].value, values + i * size, size);
    }
    sf_sort_pairs(sorted, *count, sorted + *count);
    sf_status status = SF_OK;
    uint64_t kept = 0;
    for (uint64_t i = 0; status == SF_OK && i < *count; kept++) {
        sf_pair sum = sorted[i++];
        for (; status == SF_OK && i < *count && sorted[i].key == sum.key; i++)
            status = add_value(dataset->fields.items, &sum.value, sorted[i].value, error);
        positions[kept] = sum.key;
        memcpy(values + kept * size, &sum.value, size);
    }
    free(sorted);
    *count = kept;
    return status;
}

/* Turns the places of some lines' entries into positions, and says whether those rise. */
static sf_status make_positions(const matrix *own, uint64_t line, const uint64_t *starts, uint64_t lines,
                                uint64_t *positions, bool *rising, sf_error *error) {
    const uint64_t length = own->line_length, count = starts[lines] - *starts;
    uint64_t outside = 0, falls = 0;
    for (uint64_t i = 0; i < count; i++)
        outside |= positions[i] | (length - 1 - positions[i]);
    if (outside & SF_SIGN_BIT)
        return sf_fail(error, "it is damaged: an entry lies outside its shape");
    for (uint64_t each = 0; each < lines; each++)
        for (uint64_t i = starts[each] - *starts, end = starts[each + 1] - *starts; i < end; i++)
            positions[i] += (line + each) * length;
    for (uint64_t i = 1; i < count; i++)
        falls |= positions[i] - positions[i - 1] - 1;
    *rising = !(falls & SF_SIGN_BIT);
    return SF_OK;
}

sf_status sf_sparse_read(sf_dataset *dataset, uint64_t first, uint64_t end, sf_sparse_entries *entries,
                         sf_error *error) {
    matrix *own = (matrix *)dataset;
    const uint64_t line = first / own->line_length, size = dataset->element_size;
    SF_TRY(look_up_lines(own, line, error));
    const uint64_t *starts = own->starts + (line - own->first_line);
    const uint64_t most = sf_min(own->first_line + own->lines, sf_divide_up(end, own->line_length)) - line;
    uint64_t lines = 1;
    while (lines < most && starts[lines + 1] - *starts <= CACHED_ENTRIES)
        lines++;

    uint64_t count = starts[lines] - *starts, skipped = 0;
    entries->element_room.length = entries->position_room.length = 0;
    uint8_t *values = sf_put_space(&entries->element_room, (count + 1) * size);
    uint64_t *positions = sf_put_space(&entries->position_room, (count + 1) * sizeof *positions);
    if (!values || !positions)
        return sf_out_of_memory(error);
    bool rising;
    SF_TRY(copy_part(own, VALUES, *starts, count, values, error));
    SF_TRY(read_integers(own, PLACES, *starts, count, positions, error));
    SF_TRY(make_positions(own, line, starts, lines, positions, &rising, error));
    if (!rising)
        SF_TRY(sort_entries(dataset, positions, values, &count, error));

    entries->end = sf_min(end, (line + lines) * own->line_length);
    while (count && positions[count - 1] >= entries->end)
        count--;
    while (skipped < count && positions[skipped] < first)
        skipped++;
    entries->elements = sf_elements_after((sf_elements){values, size, count}, skipped);
    entries->positions = positions + skipped;
    return SF_OK;
}

void sf_sparse_entries_free(sf_sparse_entries *entries) {
    sf_buffer_free(&entries->element_room);
    sf_buffer_free(&entries->position_room);
}

static inline void scatter(const sf_sparse_entries *entries, uint64_t first, size_t size, uint8_t *restrict dense) {
    for (uint64_t i = 0; i < entries->elements.count; i++)
        memcpy(dense + (entries->positions[i] - first) * size, entries->elements.bytes + i * size, size);
}

static sf_status fetch(sf_dataset *dataset, uint64_t position, sf_piece *piece, sf_error *error) {
    matrix *own = (matrix *)dataset;
    const uint64_t size = dataset->element_size, length = own->line_length;
    const uint64_t lines = dataset->tiling.in_order ? sf_divide_up(PIECE_BYTES / size, length) : 1;
    if (length > LONGEST_DENSE_LINE / size)
        return sf_fail(error, "this question needs its zeros written out, and a line of them would take over 2 GiB");
    piece->first = position - position % length;
    SF_TRY(sf_sparse_read(dataset, piece->first, sf_min(piece->first + lines * length, dataset->tiling.positions),
                          &own->fetched, error));
    piece->count = own->fetched.end - piece->first;
    uint8_t *space = sf_piece_space(piece, piece->count * size);
    if (!space)
        return sf_out_of_memory(error);
    memset(space, 0, piece->count * size);
    if (size == sizeof(float))
        scatter(&own->fetched, piece->first, sizeof(float), space);
    else
        scatter(&own->fetched, piece->first, size, space);
    return SF_OK;
}

static sf_status confirm(sf_dataset *dataset, sf_error *error) {
    for (int i = 0; i < PART_COUNT; i++) {
        sf_dataset *part = ((matrix *)dataset)->parts[i];
        if (part->methods->confirm)
            SF_TRY(part->methods->confirm(part, error));
    }
    return SF_OK;
}

static sf_status survey(sf_dataset *dataset, sf_survey *found, sf_error *error) {
    const matrix *own = (matrix *)dataset;
    for (int i = 0; i < PART_COUNT; i++) {
        sf_survey part = {0};
        SF_TRY(own->parts[i]->methods->survey(own->parts[i], &part, error));
        found->stored_bytes += part.stored_bytes;
    }
    const uint64_t entries = own->parts[VALUES]->tiling.elements;
    found->written_share = (double)entries / (double)sf_max(sf_max(1, entries), dataset->tiling.elements);
    snprintf(found->storage, sizeof found->storage, "%s, %" PRIu64 " entries", own->by_column ? "CSC" : "CSR", entries);
    return SF_OK;
}

static void close_matrix(sf_dataset *dataset) {
    matrix *own = (matrix *)dataset;
    for (int i = 0; i < PART_COUNT; i++) {
        sf_piece_release(own->pieces[i]);
        sf_dataset_release(own->parts[i]);
    }
    sf_sparse_entries_free(&own->fetched);
    free(own);
}

static bool is_list_of(const sf_dataset *part, sf_stored last_kind) {
    const sf_record_field *field = sf_fields_lone(&part->fields);
    return part->tiling.rank == 1 && field && field->layout.kind <= last_kind && part->element_size <= sizeof(uint64_t);
}

static sf_status start_matrix(matrix *own, const uint64_t *shape, sf_error *error) {
    sf_dataset *dataset = &own->dataset;
    const sf_dataset *values = own->parts[VALUES];
    if (!is_list_of(values, SF_STORED_FLOAT))
        return sf_fail(error, "it is a sparse matrix of other values than real numbers");
    if (!is_list_of(own->parts[PLACES], SF_STORED_UNSIGNED) || !is_list_of(own->parts[STARTS], SF_STORED_UNSIGNED) ||
        own->parts[PLACES]->tiling.elements != values->tiling.elements ||
        own->parts[STARTS]->tiling.elements - 1 != shape[own->by_column])
        return sf_fail(error, "it is damaged: the parts of this sparse matrix do not fit its shape, or each other");
    own->line_length = shape[!own->by_column];
    dataset->sparse = true;
    dataset->identity = ~values->identity;
    dataset->element_size = values->element_size;
    SF_TRY(sf_fields_copy(&dataset->fields, &values->fields, error));
    SF_TRY(sf_tiling_start(&dataset->tiling, 2, shape, error));
    const uint64_t line[] = {own->by_column ? shape[0] : 1, own->by_column ? 1 : shape[1]};
    return sf_tiling_join(&dataset->tiling, line, 1, error);
}

sf_status sf_sparse_open(const sf_sparse_parts *parts, sf_dataset **opened, sf_error *error) {
    static const sf_dataset_methods methods = {
        .fetch = fetch, .confirm = confirm, .survey = survey, .close = close_matrix};
    sf_dataset *const taken[PART_COUNT] = {parts->values, parts->places, parts->starts};
    matrix *own = sf_dataset_create(sizeof *own, &methods, parts->values->bytes_read);
    for (int i = 0; !own && i < PART_COUNT; i++)
        sf_dataset_release(taken[i]);
    if (!own)
        return sf_out_of_memory(error);
    memcpy(own->parts, taken, sizeof taken);
    own->by_column = parts->by_column;
    const sf_status status = start_matrix(own, parts->shape, error);
    if (status == SF_OK)
        *opened = &own->dataset;
    else
        sf_dataset_release(&own->dataset);
    return status;
}
