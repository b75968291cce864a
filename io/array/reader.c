/* A stepper gives runs of elements; their field gives rows of stored values; a decoder makes blocks of those. */
#include "io/array/reader.h"

#include "io/array/bands.h"
#include "io/array/sparse.h"
#include "io/decode/precounter.h"
#include "io/kernels/load.h"
#include "sketches/base/numbers.h"

#include <assert.h>
#include <stdlib.h>

struct sf_reader {
    char *selector;
    sf_walk walk;
    sf_record_field field;
    uint64_t item_rows; /* the field's values in one element */
    sf_stepper stepper;
    bool counts_bytes;
    bool gives_padded;

    uint64_t rows_to_skip, rows_left; /* a range of rows may start and end inside an element */
    sf_elements run;                  /* elements not yet opened */
    sf_elements rows;                 /* values not yet decoded */
    uint64_t times;                   /* that each of those occurs */
    uint64_t next_row, block_row;     /* counted from the start of the stepper's last run */
    uint64_t unwritten;               /* of the rows found so far */
    sf_buffer gathered;

    sf_dataset *frame; /* held, so that the readers of its columns share what it has open */

    bool skips_zeros; /* of a sparse matrix, which then come as one repeated element at the end of the range */
    sf_sparse_entries entries;
    uint64_t zeros;

    float *singles; /* room for them, if they were asked for */

    sf_decoder decoder;
    sf_labels categories;
    sf_reader *mask;
    sf_precounter *counter;
    bool counting;
    uint64_t *repeats;
    uint8_t masked[SF_BATCH_ROWS];
};

sf_dataset_pick sf_pick_of(sf_dataset *dataset, const sf_record_field *field) {
    return (sf_dataset_pick){"", dataset, *field, SF_NO_COMPONENT, &dataset->conventions, dataset->categories, NULL};
}

/* For categories and masks, which are read as they are, except that times are times. */
static sf_status open_companion(sf_dataset *dataset, const sf_record_field *field, sf_reader **reader,
                                sf_error *error) {
    sf_dataset_pick pick = sf_pick_of(dataset, field);
    const sf_conventions none = {0};
    pick.conventions = &none;
    pick.field.labels = (sf_labels){0};
    return sf_reader_create(&pick, &(sf_source_options){.isa = sf_isa_best()}, SF_WALK_ROWS, reader, error);
}

static sf_status next_block(sf_reader *reader, sf_vector *block, sf_error *error);

sf_status sf_read_labels(sf_dataset *dataset, const sf_record_field *field, sf_labels *labels, sf_error *error) {
    sf_reader *reader = NULL;
    SF_TRY(open_companion(dataset, field, &reader, error));
    sf_reader_seek(reader, 0, dataset->tiling.elements);
    sf_status status = SF_OK;
    for (sf_vector block = {.rows = 1}; status == SF_OK && block.rows;) {
        status = next_block(reader, &block, error);
        for (size_t i = 0; status == SF_OK && i < block.count; i++)
            status = sf_labels_add(labels, labels->count, sf_value_at(block.type, block.values, i), error);
    }
    sf_reader_close(reader);
    return status;
}

static bool lies_padded(const sf_rules *rules) {
    const sf_layout *layout = &rules->layout;
    return layout->kind == SF_STORED_BYTES && layout->padding == SF_PADDED_WITH_ZEROS &&
           layout->size >= SF_LEAST_PADDED && layout->size <= SF_MOST_PADDED && !rules->all_missing &&
           !rules->missing_texts.count;
}

static sf_status start_decoder(sf_reader *reader, const sf_dataset_pick *pick, const sf_source_options *options,
                               sf_error *error) {
    const sf_dataset *dataset = pick->dataset;
    sf_decoder *decoder = &reader->decoder;
    *decoder = (sf_decoder){.isa = options->isa, .drops = reader->walk == SF_WALK_TALLY};
    sf_meaning meaning = {0};
    sf_status status = sf_rules_make(&reader->field, pick->conventions, options, &decoder->rules, &meaning, error);
    sf_meaning_free(&meaning);
    SF_TRY(status);
    if (decoder->rules.is_categorical)
        SF_TRY(sf_within(sf_read_labels(pick->categories, pick->conventions->categories, &reader->categories, error),
                         error, "its categories"));
    if (decoder->rules.is_categorical || decoder->rules.is_enum) {
        decoder->labels = decoder->rules.is_enum ? &reader->field.labels : &reader->categories;
        SF_TRY(sf_rules_drop_labels(&decoder->rules, decoder->labels, &options->missing, error));
    }
    if (dataset->mask)
        SF_TRY(open_companion(dataset->mask, dataset->mask->fields.items, &reader->mask, error));
    return sf_decoder_start(decoder, error);
}

static sf_status start_stepper(sf_reader *reader, const sf_dataset_pick *pick, sf_error *error) {
    sf_dataset *bands = NULL;
    uint64_t component = pick->component;
    if (reader->walk == SF_WALK_ROWS && !pick->dataset->tiling.in_order)
        SF_TRY(sf_bands_open(pick->dataset, &component, &bands, error));
    sf_stepper_start(&reader->stepper, bands ? bands : pick->dataset, component);
    sf_dataset_release(bands);
    return SF_OK;
}

sf_status sf_reader_create(const sf_dataset_pick *pick, const sf_source_options *options, sf_walk walk,
                           sf_reader **created, sf_error *error) {
    sf_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return sf_out_of_memory(error);
    reader->selector = strdup(pick->selector);
    reader->walk = walk;
    reader->frame = pick->frame ? sf_dataset_hold(pick->frame) : NULL;
    reader->skips_zeros = walk == SF_WALK_TALLY && pick->dataset->sparse && pick->component == SF_NO_COMPONENT;
    reader->field = pick->field;
    reader->item_rows = sf_field_values(&pick->field);
    reader->counts_bytes = pick->dataset->flat;
    reader->repeats = malloc(SF_BATCH_ROWS * sizeof *reader->repeats);
    sf_status status =
        reader->selector && reader->repeats ? start_stepper(reader, pick, error) : sf_out_of_memory(error);
    if (status == SF_OK)
        status = start_decoder(reader, pick, options, error);
    if (status == SF_OK)
        *created = reader;
    else
        sf_reader_close(reader);
    return status;
}

void sf_reader_close(sf_reader *reader) {
    if (!reader)
        return;
    sf_reader_close(reader->mask);
    sf_stepper_end(&reader->stepper);
    sf_decoder_free(&reader->decoder);
    sf_labels_free(&reader->categories);
    sf_buffer_free(&reader->gathered);
    sf_sparse_entries_free(&reader->entries);
    sf_dataset_release(reader->frame);
    free(reader->singles);
    free(reader->counter);
    free(reader->repeats);
    free(reader->selector);
    free(reader);
}

void sf_reader_skip_texts(sf_reader *reader) {
    reader->gives_padded = reader->decoder.drops && !reader->mask && lies_padded(&reader->decoder.rules);
}

void sf_reader_seek(sf_reader *reader, uint64_t first, uint64_t end) {
    sf_stepper *stepper = &reader->stepper;
    uint64_t width = sf_item_width(&stepper->dataset->tiling, stepper->component), rows = reader->item_rows;
    if (!rows || first > end)
        first = end = 0;
    bool by_rows = reader->walk == SF_WALK_ROWS && rows;
    stepper->at = by_rows ? first / rows * width : first;
    stepper->end = by_rows ? sf_divide_up(end, rows) * width : end;
    reader->rows_to_skip = by_rows ? first % rows : 0;
    reader->rows_left = by_rows ? end - first : UINT64_MAX;
    reader->run.count = reader->rows.count = reader->entries.elements.count = reader->zeros = 0;

    if (reader->counter && sf_precounter_rows(reader->counter)) { // The last range was left unfinished.
        free(reader->counter);
        reader->counter = NULL;
    }
    reader->counting = reader->walk == SF_WALK_TALLY && !reader->mask &&
                       sf_precounter_pays(&reader->decoder, (end - first) / width * rows);
}

static void pass_rows(sf_reader *reader, uint64_t count) {
    reader->rows = sf_elements_after(reader->rows, count);
    reader->next_row += count;
}

/* The values of some elements as one strided array, which for an array field may take a copy. */
static sf_status open_elements(sf_reader *reader, sf_elements *elements, sf_error *error) {
    const sf_record_field *field = &reader->field;
    size_t size = field->layout.size, item_bytes = reader->item_rows * size;
    const uint8_t *bytes = elements->bytes + field->offset;
    if (reader->item_rows == 1 || item_bytes == elements->stride) {
        reader->rows =
            (sf_elements){bytes, reader->item_rows == 1 ? elements->stride : size, elements->count * reader->item_rows};
        return SF_OK;
    }
    elements->count =
        sf_min(elements->count, sf_max(1, sf_min(SF_BATCH_ROWS / reader->item_rows, (1 << 20) / item_bytes)));
    uint64_t extent[1 + SF_MOST_FIELD_AXES] = {elements->count}, from[1 + SF_MOST_FIELD_AXES] = {elements->stride};
    uint64_t to[1 + SF_MOST_FIELD_AXES];
    memcpy(extent + 1, field->counts, sizeof field->counts);
    memcpy(from + 1, field->strides, sizeof field->strides);
    sf_strides_of(1 + field->rank, extent, size, to);
    reader->gathered.length = 0;
    uint8_t *space = sf_put_space(&reader->gathered, elements->count * item_bytes);
    if (!space)
        return sf_out_of_memory(error);
    sf_copy_strided(1 + field->rank, extent, size, bytes, from, space, to);
    reader->rows = (sf_elements){space, size, elements->count * reader->item_rows};
    return SF_OK;
}

/* Of the rows that were just found. */
static uint64_t count_unwritten(const sf_reader *reader) {
    const sf_elements marks = reader->stepper.unwritten;
    if (!marks.bytes || !marks.stride)
        return marks.bytes ? reader->rows.count * reader->times : 0;
    uint64_t count = 0;
    for (uint64_t row = reader->next_row; row < reader->next_row + reader->rows.count; row++)
        count += marks.bytes[row / reader->item_rows * marks.stride];
    return count;
}

/* Leaves no entries only at the end of the range. */
static sf_status find_entries(sf_reader *reader, sf_error *error) {
    sf_stepper *stepper = &reader->stepper;
    sf_sparse_entries *entries = &reader->entries;
    const uint64_t end = sf_min(stepper->end, stepper->dataset->tiling.positions);
    for (; !entries->elements.count && stepper->at < end; stepper->at = entries->end) {
        SF_TRY(sf_sparse_read(stepper->dataset, stepper->at, end, entries, error));
        reader->zeros += entries->end - stepper->at - entries->elements.count;
    }
    return entries->elements.count ? SF_OK : stepper->dataset->methods->confirm(stepper->dataset, error);
}

static sf_status next_run(sf_reader *reader, sf_error *error) {
    static const uint64_t zero = 0;
    if (!reader->skips_zeros)
        return sf_stepper_next(&reader->stepper, &reader->run, error);
    SF_TRY(find_entries(reader, error));
    reader->run = reader->entries.elements;
    reader->entries.elements.count = 0;
    if (!reader->run.count) {
        reader->run = (sf_elements){(const uint8_t *)&zero, 0, reader->zeros};
        reader->zeros = 0;
    }
    return SF_OK;
}

/* Leaves no rows only at the end of the range. */
static sf_status find_rows(sf_reader *reader, sf_error *error) {
    if (reader->rows.count)
        return SF_OK;
    if (!reader->run.count) {
        SF_TRY(next_run(reader, error));
        reader->next_row = 0;
    }
    sf_elements elements = reader->run;
    if (!elements.count)
        return SF_OK;
    reader->times = reader->walk == SF_WALK_TALLY && !elements.stride && !reader->mask ? elements.count : 1;
    elements.count /= reader->times;
    SF_TRY(open_elements(reader, &elements, error));
    reader->run = sf_elements_after(reader->run, elements.count * reader->times);
    pass_rows(reader, reader->rows_to_skip);
    reader->rows_to_skip = 0;
    reader->rows.count = sf_min(reader->rows.count, reader->rows_left);
    reader->rows_left -= reader->rows.count;
    reader->unwritten += count_unwritten(reader);
    if (reader->counts_bytes || (reader->stepper.piece && reader->stepper.piece->is_stored))
        *reader->stepper.dataset->bytes_read += reader->rows.count * reader->field.layout.size;
    return SF_OK;
}

/* Counts rows up to the end of the range, or up to some that must be decoded as they are. */
static sf_status count_rows(sf_reader *reader, sf_error *error) {
    if (!reader->counter && !(reader->counter = sf_precounter_create(&reader->decoder)))
        return sf_out_of_memory(error);
    for (uint64_t counted = 1; counted && reader->rows.count && reader->times == 1;) {
        SF_TRY(sf_precounter_add(reader->counter, reader->rows, &counted, error));
        pass_rows(reader, counted);
        SF_TRY(find_rows(reader, error));
    }
    return SF_OK;
}

static sf_status read_mask(sf_reader *reader, sf_stored_values *stored, sf_error *error) {
    uint64_t first = sf_reader_row(reader, 0);
    sf_reader_seek(reader->mask, first, first + stored->count);
    sf_vector block;
    uint8_t *masked = reader->masked;
    do {
        SF_TRY(sf_within(next_block(reader->mask, &block, error), error, "its mask"));
        for (size_t i = 0; i < block.count; i++)
            *masked++ = ((const sf_bits *)block.values)[i] != 0;
    } while (block.rows);
    stored->masked = reader->masked;
    return SF_OK;
}

static sf_status load_rows(sf_reader *reader, sf_stored_values *stored, sf_error *error) {
    sf_elements rows = reader->rows;
    if (reader->mask || reader->times > 1)
        rows.count = sf_min(rows.count, SF_BATCH_ROWS);
    SF_TRY(sf_decoder_load(&reader->decoder, rows, stored, error));
    reader->block_row = reader->next_row;
    pass_rows(reader, stored->count);
    if (reader->times > 1) {
        stored->repeats = reader->repeats;
        for (size_t i = 0; i < stored->count; i++)
            stored->repeats[i] = reader->times;
    }
    return reader->mask ? read_mask(reader, stored, error) : SF_OK;
}

static sf_status next_block(sf_reader *reader, sf_vector *block, sf_error *error) {
    sf_stored_values stored = {0};
    SF_TRY(find_rows(reader, error));
    if (reader->counting)
        SF_TRY(count_rows(reader, error));
    if (reader->counting && (!reader->rows.count || sf_precounter_rows(reader->counter) == UINT32_MAX))
        SF_TRY(sf_precounter_take(reader->counter, reader->repeats, &stored, error));
    else if (reader->rows.count)
        SF_TRY(load_rows(reader, &stored, error));
    *block = (sf_vector){.type = reader->decoder.rules.type};
    if (stored.count)
        SF_TRY(sf_decoder_finish(&reader->decoder, stored, block, error));
    block->upcoming = (sf_upcoming){reader->rows.bytes, reader->rows.stride};
    return SF_OK;
}

static sf_status next_padded_block(sf_reader *reader, sf_vector *block, sf_error *error) {
    SF_TRY(find_rows(reader, error));
    const sf_elements rows = reader->rows;
    if (!rows.count || reader->times > 1)
        return next_block(reader, block, error);
    *block = (sf_vector){.type = SF_TEXT, .rows = rows.count, .count = rows.count};
    pass_rows(reader, rows.count);
    block->padded = (sf_padded){(const char *)rows.bytes, reader->field.layout.size, rows.stride};
    return SF_OK;
}

bool sf_reader_keep_singles(sf_reader *reader) {
    const sf_rules *rules = &reader->decoder.rules;
    const bool stores_them = sf_layout_is_float32(&rules->layout) && !rules->unpacks;
    assert(reader->walk != SF_WALK_TALLY);
    if (!reader->singles && rules->type == SF_FLOAT64 && (stores_them || rules->unpacks_to_float32))
        reader->singles = malloc(SF_BATCH_ROOM * sizeof *reader->singles);
    return reader->singles != NULL;
}

/* Stored float32 that need no unpacking are never widened, and are copied only to swap bytes or to mark some missing.
 */
static sf_status next_singles(sf_reader *reader, sf_vector *block, sf_error *error) {
    const sf_rules *rules = &reader->decoder.rules;
    const sf_screen_kernels *kernels = SF_KERNELS(sf_screen_kernels, reader->decoder.isa);
    if (rules->unpacks || rules->all_missing || reader->mask) {
        SF_TRY(next_block(reader, block, error));
        kernels->narrow(block->values, block->missing, block->count, reader->singles);
        *block =
            (sf_vector){.type = SF_FLOAT64, .rows = block->rows, .count = block->count, .singles = reader->singles};
        return SF_OK;
    }
    SF_TRY(find_rows(reader, error));
    sf_elements rows = reader->rows;
    const bool in_place =
        rows.stride == sizeof(float) && (uintptr_t)rows.bytes % sizeof(float) == 0 && !rules->layout.big_endian;
    const float *singles = in_place ? (const void *)rows.bytes : reader->singles;
    if (!in_place || rules->screens)
        rows.count = sf_min(rows.count, SF_BATCH_ROWS);
    if (!in_place)
        SF_KERNELS(sf_load_kernels, reader->decoder.isa)->singles(rules->layout.big_endian, rows, reader->singles);
    if (rules->screens)
        singles = kernels->screen_singles(&rules->screen, singles, rows.count, reader->singles);
    reader->block_row = reader->next_row;
    pass_rows(reader, rows.count);
    *block = (sf_vector){.type = SF_FLOAT64,
                         .rows = rows.count,
                         .count = rows.count,
                         .singles = singles,
                         .upcoming = {reader->rows.bytes, reader->rows.stride}};
    return SF_OK;
}

sf_status sf_reader_next(sf_reader *reader, sf_vector *block, sf_error *error) {
    const sf_status status = reader->singles        ? next_singles(reader, block, error)
                             : reader->gives_padded ? next_padded_block(reader, block, error)
                                                    : next_block(reader, block, error);
    return sf_within(status, error, "%s", reader->selector);
}

static sf_status next_entries(sf_reader *reader, sf_vector *block, const uint64_t **positions, sf_error *error) {
    sf_sparse_entries *entries = &reader->entries;
    *block = (sf_vector){.type = reader->decoder.rules.type};
    SF_TRY(find_entries(reader, error));
    if (!entries->elements.count)
        return SF_OK;
    sf_elements some = entries->elements;
    sf_stored_values stored;
    some.count = sf_min(some.count, SF_BATCH_ROWS);
    SF_TRY(sf_decoder_load(&reader->decoder, some, &stored, error));
    *positions = entries->positions;
    entries->positions += stored.count;
    entries->elements = sf_elements_after(entries->elements, stored.count);
    return sf_decoder_finish(&reader->decoder, stored, block, error);
}

sf_status sf_reader_next_entries(sf_reader *reader, sf_vector *block, const uint64_t **positions, sf_error *error) {
    assert(reader->walk == SF_WALK_STORED && reader->stepper.dataset->sparse);
    return sf_within(next_entries(reader, block, positions, error), error, "%s", reader->selector);
}

uint64_t sf_reader_unwritten(const sf_reader *reader) {
    return reader->unwritten;
}

void sf_reader_skip_repeats(sf_reader *reader, uint64_t count) {
    pass_rows(reader, count);
}

sf_status sf_reader_peek_repeats(sf_reader *reader, uint64_t *count, sf_error *error) {
    SF_TRY(sf_within(find_rows(reader, error), error, "%s", reader->selector));
    *count = !reader->rows.stride && !reader->mask ? reader->rows.count : 0;
    return SF_OK;
}

uint64_t sf_reader_row(const sf_reader *reader, size_t index) {
    uint64_t row = reader->block_row + index, rows = reader->item_rows;
    return rows == 1 ? sf_stepper_item(&reader->stepper, row)
                     : sf_stepper_item(&reader->stepper, row / rows) * rows + row % rows;
}
