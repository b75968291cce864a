/* Each leaf of the schema is a dataset of one axis, and a piece of it is a slice of one record batch. Numbers and times
 * are read where Arrow has them. Anything else is rewritten in a layout that the decoder knows: bits become bytes,
 * decimals numbers, strings pointers into Arrow's own buffers, and the indices of a dictionary its values. Nulls, at
 * any level of a nest, are a second dataset: the column's mask. */
#include "io/formats/arrow/table.h"

#include "sketches/base/array.h"
#include "sketches/base/numbers.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <xxhash.h>

enum { PIECE_ROWS = 1 << 14, INLINE_VIEW_BYTES = 12 };

/* Which child to take at each level, from the batch down. */
typedef struct {
    int depth;
    int64_t children[SF_DEEPEST_NESTING];
} leaf;

struct sf_arrow_table {
    sf_arrow_schema schema;
    sf_strings names;
    leaf *leaves;
    size_t leaf_count;
    uint64_t *part_ends, rows;
    size_t part_count;
    sf_arrow_part_reader *read;
    sf_arrow_array *batches; /* without `read`: one for each part */
    size_t batch_count;
};

/* A batch from a stream lives as long as the pieces that point into it. */
typedef struct {
    sf_arrow_array array;
    size_t holders;
} shared_batch;

typedef enum { FIXED, NULLS, BITS, DECIMAL, STRINGS, LARGE_STRINGS, VIEWS, FIXED_STRINGS } encoding;

typedef struct {
    sf_dataset dataset;
    const sf_arrow_table *table;
    leaf leaf;
    encoding encoding;
    size_t width;       /* of a stored value */
    int scale;          /* of a decimal */
    size_t index_width; /* of a dictionary's indices, or 0 */
    sf_strings order;   /* the texts of an ordered dictionary */

    sf_arrow_stream stream; /* of `part`, if it has a `release` */
    size_t part;
    shared_batch *shared;
    const sf_arrow_array *batch; /* the rows from `first` to `end` */
    uint64_t first, end;
} column;

typedef struct {
    sf_dataset dataset;
    column *owner;
} mask;

static sf_status stream_status(sf_arrow_stream *stream, int code, sf_error *error) {
    if (code == 0)
        return SF_OK;
    const char *reason = stream->get_last_error(stream);
    reason = reason ? reason : strerror(code);
    return sf_fail_as(code == ENOMEM ? SF_NO_MEMORY : SF_BAD_INPUT, error, "%.*s", (int)strcspn(reason, "\n"), reason);
}

/* A name may hold slashes, as "m/s" does, but no level of a path can be empty; and no two names may be the same. */
static sf_status add_leaf(sf_arrow_table *table, const char *name, leaf place, sf_error *error) {
    leaf *slot = SF_APPEND(table->leaves, table->leaf_count);
    if (!slot)
        return sf_out_of_memory(error);
    *slot = place;
    if (sf_strings_contain(&table->names, name))
        SF_TRY(sf_strings_addf(&table->names, error, "%s_%zu", name, table->leaf_count));
    else
        SF_TRY(sf_strings_addf(&table->names, error, "%s%s", name, name[strlen(name) - 1] == '/' ? "_" : ""));
    for (char *empty = table->names.items[table->leaf_count - 1]; (empty = strstr(empty, "//"));)
        empty[1] = '_';
    return SF_OK;
}

static sf_status add_leaves(sf_arrow_table *table, const sf_arrow_schema *parent, const char *prefix, leaf place,
                            sf_error *error) {
    const int level = place.depth++;
    for (int64_t i = 0; i < parent->child_count; i++) {
        const sf_arrow_schema *child = parent->children[i];
        char *name;
        if (asprintf(&name, "%s/%s", prefix, child->name ? child->name : "") < 0)
            return sf_out_of_memory(error);
        place.children[level] = i;
        const bool nests = strcmp(child->format, "+s") == 0 && place.depth < SF_DEEPEST_NESTING;
        const sf_status status =
            nests ? add_leaves(table, child, name, place, error) : add_leaf(table, name, place, error);
        free(name);
        SF_TRY(status);
    }
    return SF_OK;
}

static sf_status add_part(sf_arrow_table *table, uint64_t rows, sf_error *error) {
    uint64_t *end = SF_APPEND(table->part_ends, table->part_count);
    if (!end)
        return sf_out_of_memory(error);
    *end = table->rows += rows;
    return SF_OK;
}

static sf_status take_stream(sf_arrow_table *table, sf_arrow_stream *stream, sf_error *error) {
    SF_TRY(stream_status(stream, stream->get_schema(stream, &table->schema), error));
    // A stream that is not of structs is one column, as from a series.
    if (strcmp(table->schema.format, "+s") == 0)
        SF_TRY(add_leaves(table, &table->schema, "", (leaf){0}, error));
    else
        SF_TRY(add_leaf(table, "/values", (leaf){0}, error));
    while (!table->read) {
        sf_arrow_array *batch = SF_APPEND(table->batches, table->batch_count);
        if (!batch)
            return sf_out_of_memory(error);
        *batch = (sf_arrow_array){0};
        SF_TRY(stream_status(stream, stream->get_next(stream, batch), error));
        if (!batch->release)
            break;
        SF_TRY(add_part(table, (uint64_t)batch->length, error));
    }
    return SF_OK;
}

sf_status sf_arrow_table_create(sf_arrow_stream *stream, sf_arrow_part_reader *read, const uint64_t *part_rows,
                                size_t part_count, sf_arrow_table **created, sf_error *error) {
    sf_arrow_table *table = calloc(1, sizeof *table);
    if (table)
        table->read = read;
    sf_status status = table ? take_stream(table, stream, error) : sf_out_of_memory(error);
    stream->release(stream);
    for (size_t i = 0; i < part_count && status == SF_OK; i++)
        status = add_part(table, part_rows[i], error);
    if (status != SF_OK)
        sf_arrow_table_free(table);
    *created = status == SF_OK ? table : NULL;
    return status;
}

void sf_arrow_table_free(sf_arrow_table *table) {
    if (!table)
        return;
    for (size_t i = 0; i < table->batch_count; i++)
        if (table->batches[i].release)
            table->batches[i].release(&table->batches[i]);
    if (table->schema.release)
        table->schema.release(&table->schema);
    sf_strings_free(&table->names);
    free(table->leaves);
    free(table->part_ends);
    free(table->batches);
    free(table);
}

const sf_strings *sf_arrow_table_names(const sf_arrow_table *table) {
    return &table->names;
}

/* Whatever the type, the second buffer has at least a bit for each value. */
static uint64_t hash_start(const sf_arrow_array *array, uint64_t hash) {
    if (array->buffer_count > 1 && array->buffers[1])
        hash = XXH3_64bits_withSeed(array->buffers[1], sf_min((size_t)array->length / 8, 4096),
                                    hash + (uint64_t)array->offset);
    for (int64_t i = 0; i < array->child_count; i++)
        hash = hash_start(array->children[i], hash);
    return hash;
}

uint64_t sf_arrow_table_fingerprint(const sf_arrow_table *table) {
    return table->read || !table->part_count ? table->rows : hash_start(table->batches, table->rows);
}

static void release_batch(void *held) {
    shared_batch *batch = held;
    if (!batch || --batch->holders)
        return;
    if (batch->array.release)
        batch->array.release(&batch->array);
    free(batch);
}

static void end_stream(column *own) {
    release_batch(own->shared);
    if (own->stream.release)
        own->stream.release(&own->stream);
    own->shared = NULL;
    own->stream.release = NULL;
    own->first = own->end = 0;
}

static sf_status next_batch(column *own, sf_error *error) {
    release_batch(own->shared);
    if (!(own->shared = calloc(1, sizeof *own->shared)))
        return sf_out_of_memory(error);
    own->shared->holders = 1;
    own->batch = &own->shared->array;
    SF_TRY(stream_status(&own->stream, own->stream.get_next(&own->stream, &own->shared->array), error));
    own->first = own->end;
    own->end += (uint64_t)own->batch->length;
    if (!own->batch->release || own->end > own->table->part_ends[own->part])
        return sf_fail(error, "the file is damaged: part %zu does not have the rows that it is said to", own->part);
    return SF_OK;
}

/* A stream goes only forward, so an earlier row starts its part again. */
static sf_status turn_to(column *own, uint64_t row, sf_error *error) {
    const sf_arrow_table *table = own->table;
    if (row >= own->first && row < own->end)
        return SF_OK;
    size_t part = 0;
    for (size_t above = table->part_count; part < above;) {
        const size_t middle = (part + above) / 2;
        if (table->part_ends[middle] <= row)
            part = middle + 1;
        else
            above = middle;
    }
    const uint64_t start = part ? table->part_ends[part - 1] : 0;
    if (!table->read) {
        own->batch = &table->batches[part];
        own->first = start;
        own->end = table->part_ends[part];
        return SF_OK;
    }
    if (!own->stream.release || part != own->part || row < own->first) {
        end_stream(own);
        SF_TRY(table->read(part, (size_t)own->leaf.children[0], &own->stream, error));
        own->part = part;
        own->first = own->end = start;
    }
    sf_status status = SF_OK;
    while (status == SF_OK && row >= own->end)
        status = next_batch(own, error);
    if (status != SF_OK)
        end_stream(own);
    return status;
}

static const sf_arrow_array *child_of(const column *own, const sf_arrow_array *parent, int level) {
    return parent->children[level == 0 && own->table->read ? 0 : own->leaf.children[level]];
}

static bool has_nulls(const column *own, const sf_arrow_array *array) {
    bool any = array->null_count != 0;
    for (int level = 0; level < own->leaf.depth; level++) {
        array = child_of(own, array, level);
        any |= array->null_count != 0;
    }
    return any || (array->dictionary && array->dictionary->null_count != 0);
}

static bool bit_at(const void *bits, uint64_t at) {
    return ((const uint8_t *)bits)[at / 8] >> at % 8 & 1;
}

static bool is_null(const sf_arrow_array *array, uint64_t at) {
    return array->null_count != 0 && array->buffer_count && array->buffers[0] && !bit_at(array->buffers[0], at);
}

/* Where a piece's values lie: in the leaf's array from `at` on. */
typedef struct {
    const sf_arrow_array *array;
    uint64_t at;
} slice;

/* On the way down it also marks the `nulls` of the piece, unless that is NULL. */
static slice find_slice(const column *own, const sf_piece *piece, uint8_t *nulls) {
    slice found = {own->batch, piece->first - own->first};
    if (nulls && own->encoding == NULLS) // Producers differ in what they say of such an array.
        memset(nulls, 1, piece->count);
    for (int level = 0;; level++) {
        found.at += (uint64_t)found.array->offset;
        for (uint64_t i = 0; nulls && found.array->null_count != 0 && i < piece->count; i++)
            nulls[i] |= is_null(found.array, found.at + i);
        if (level == own->leaf.depth)
            return found;
        found.array = child_of(own, found.array, level);
    }
}

static sf_status start_piece(column *own, uint64_t row, sf_piece *piece, sf_error *error) {
    SF_TRY(turn_to(own, row, error));
    piece->first = row - (row - own->first) % PIECE_ROWS;
    piece->count = sf_min(PIECE_ROWS, own->end - piece->first);
    return SF_OK;
}

/* Where a row's value lies in the dictionary; UINT64_MAX if its index is out of range, as that of a null may be. */
static uint64_t look_up(const column *own, slice indices, uint64_t row) {
    const void *words = indices.array->buffers[1];
    const uint64_t at = indices.at + row;
    const uint64_t index = own->index_width == 4   ? ((const uint32_t *)words)[at]
                           : own->index_width == 1 ? ((const uint8_t *)words)[at]
                           : own->index_width == 2 ? ((const uint16_t *)words)[at]
                                                   : ((const uint64_t *)words)[at];
    const sf_arrow_array *dictionary = indices.array->dictionary;
    return index < (uint64_t)dictionary->length ? index + (uint64_t)dictionary->offset : UINT64_MAX;
}

static inline sf_text text_at(const column *own, const sf_arrow_array *array, uint64_t at) {
    if (own->encoding == STRINGS) {
        const int32_t *ends = (const int32_t *)array->buffers[1] + at;
        return (sf_text){(const char *)array->buffers[2] + ends[0], (size_t)(ends[1] - ends[0])};
    }
    if (own->encoding == LARGE_STRINGS) {
        const int64_t *ends = (const int64_t *)array->buffers[1] + at;
        return (sf_text){(const char *)array->buffers[2] + ends[0], (size_t)(ends[1] - ends[0])};
    }
    if (own->encoding == FIXED_STRINGS)
        return (sf_text){(const char *)array->buffers[1] + at * own->width, own->width};
    const int32_t *view = (const int32_t *)array->buffers[1] + 4 * at; // length, then bytes or: prefix, buffer, offset
    if (view[0] <= INLINE_VIEW_BYTES)
        return (sf_text){(const char *)(view + 1), (size_t)view[0]};
    return (sf_text){(const char *)array->buffers[2 + view[2]] + view[3], (size_t)view[0]};
}

/* Without a fraction it is an integer, which must fit: such numbers are often ids, and a double would round them. */
static sf_status put_decimal(const column *own, const uint8_t *stored, uint8_t *element, sf_error *error) {
    const bool negative = stored[own->width - 1] & 0x80;
    int64_t words[4];
    memset(words, negative ? 0xff : 0, sizeof words);
    memcpy(words, stored, own->width);
    const bool fits =
        (words[0] < 0) == negative && words[1] == -negative && words[2] == -negative && words[3] == -negative;
    if (own->scale == 0) {
        memcpy(element, words, sizeof *words);
        return fits ? SF_OK : sf_fail(error, "it holds a whole decimal beyond 64 bits; cast the column to text");
    }
    long double digits = (long double)words[fits ? 0 : 3];
    for (int word = 2; !fits && word >= 0; word--)
        digits = ldexpl(digits, 64) + (long double)(uint64_t)words[word];
    // Where both are exact doubles, one division gives the nearest double.
    const bool is_small = fabsl(digits) <= 0x1p53L && own->scale > 0 && own->scale <= 22;
    const double value = is_small ? (double)digits / pow(10, own->scale) : (double)(digits / powl(10, own->scale));
    memcpy(element, &value, sizeof value);
    return SF_OK;
}

static sf_status rewrite(const column *own, slice found, const uint8_t *nulls, sf_piece *piece, sf_error *error) {
    const size_t size = own->dataset.element_size;
    const sf_arrow_array *values = own->index_width ? found.array->dictionary : found.array;
    uint8_t *element = sf_piece_space(piece, piece->count * size);
    if (!element)
        return sf_out_of_memory(error);
    uint64_t bytes = piece->count * own->width;
    for (uint64_t row = 0; row < piece->count; row++, element += size) {
        const uint64_t at = own->index_width ? look_up(own, found, row) : found.at + row;
        if (at == UINT64_MAX && !nulls[row])
            return sf_fail(error, "the data is damaged: an index lies outside its dictionary");
        if (own->encoding >= STRINGS) {
            const sf_text text = nulls[row] ? (sf_text){"", 0} : text_at(own, values, at);
            memcpy(element, &text, sizeof text);
            bytes += own->encoding == FIXED_STRINGS ? 0 : text.length;
        } else if (nulls[row]) {
            memset(element, 0, size);
        } else if (own->encoding == BITS) {
            *element = bit_at(values->buffers[1], at);
        } else if (own->encoding == DECIMAL) {
            SF_TRY(put_decimal(own, (const uint8_t *)values->buffers[1] + at * own->width, element, error));
        } else {
            memcpy(element, (const uint8_t *)values->buffers[1] + at * size, size);
        }
    }
    *own->dataset.bytes_read += bytes;
    return SF_OK;
}

static sf_status fetch_values(sf_dataset *dataset, uint64_t position, sf_piece *piece, sf_error *error) {
    column *own = (column *)dataset;
    SF_TRY(start_piece(own, position, piece, error));
    if (!dataset->mask && has_nulls(own, own->batch))
        return sf_fail(error, "the file is damaged: it holds nulls where it says that there are none");
    if (own->order.count && (size_t)find_slice(own, piece, NULL).array->dictionary->length > own->order.count)
        return sf_fail(error, "its batches have different ordered categories; cast the column to text");
    if (own->shared) {
        own->shared->holders++;
        piece->attached = own->shared;
        piece->detach = release_batch;
    }
    if (own->encoding != FIXED || own->index_width) {
        uint8_t nulls[PIECE_ROWS] = {0};
        return rewrite(own, find_slice(own, piece, nulls), nulls, piece, error);
    }
    const slice found = find_slice(own, piece, NULL);
    piece->bytes = (const uint8_t *)found.array->buffers[1] + found.at * own->width;
    *dataset->bytes_read += piece->count * own->width;
    return SF_OK;
}

static sf_status fetch_mask(sf_dataset *dataset, uint64_t position, sf_piece *piece, sf_error *error) {
    column *own = ((mask *)dataset)->owner;
    SF_TRY(start_piece(own, position, piece, error));
    uint8_t *nulls = sf_piece_space(piece, piece->count);
    if (!nulls)
        return sf_out_of_memory(error);
    const slice found = find_slice(own, piece, memset(nulls, 0, piece->count));
    const sf_arrow_array *dictionary = found.array->dictionary;
    for (uint64_t row = 0; dictionary && dictionary->null_count != 0 && row < piece->count; row++) {
        const uint64_t at = look_up(own, found, row);
        nulls[row] |= at != UINT64_MAX && is_null(dictionary, at);
    }
    return SF_OK;
}

static sf_status survey(sf_dataset *dataset, sf_survey *found, sf_error *error) {
    (void)error;
    snprintf(found->storage, sizeof found->storage, "Arrow");
    found->stored_bytes = dataset->tiling.elements * dataset->element_size;
    return SF_OK;
}

static void close_column(sf_dataset *dataset) {
    end_stream((column *)dataset);
    sf_strings_free(&((column *)dataset)->order);
    free(dataset);
}

static void close_mask(sf_dataset *dataset) {
    free(dataset);
}

static sf_status find_texts(void *context, sf_elements *elements, sf_loaded *loaded, sf_error *error) {
    (void)context, (void)error;
    for (uint64_t i = 0; i < elements->count; i++)
        memcpy(&loaded->texts[i], elements->bytes + i * elements->stride, sizeof(sf_text));
    return SF_OK;
}

/* The size of the integer type with this letter, or 0. */
static size_t integer_width(const char *format) {
    static const char letters[] = "cCsSiIlL";
    const char *letter = *format && !format[1] ? strchr(letters, *format) : NULL;
    return letter ? (size_t)1 << (letter - letters) / 2 : 0;
}

/* Dates and timestamps are instants, in UTC if they have a zone. Durations and times of day are spans. */
static void describe_time(const char *format, column *own, sf_record_field *field) {
    const char kind = format[1], step = format[2];
    const char *unit = step == 'D' ? "D" : step == 's' ? "s" : step == 'm' ? "ms" : step == 'u' ? "us" : "ns";
    own->width = step == 'D' || (kind == 't' && (step == 's' || step == 'm')) ? 4 : 8;
    field->layout = sf_layout_integer(true, own->width, false);
    snprintf(field->unit.text, sizeof field->unit.text, "%s64[%s]", strchr("ds", kind) ? "datetime" : "timedelta",
             unit);
}

static void describe_decimal(const char *format, column *own, sf_record_field *field) {
    char *rest = strchr(format, ',');
    own->encoding = DECIMAL;
    own->scale = rest ? (int)strtol(rest + 1, &rest, 10) : 0;
    own->width = rest && *rest == ',' ? strtoul(rest + 1, NULL, 10) / 8 : 16;
    field->layout = own->scale ? sf_layout_float(8, false) : sf_layout_integer(true, 8, false);
}

static void describe(const char *format, column *own, sf_record_field *field) {
    field->layout =
        (sf_layout){.kind = SF_STORED_ELSEWHERE, .size = sizeof(sf_text), .find = find_texts}; // Unless it is no text.
    if ((own->width = integer_width(format))) {
        field->layout = sf_layout_integer(*format >= 'a', own->width, false);
    } else if (*format >= 'e' && *format <= 'g') {
        own->width = (size_t)2 << (*format - 'e');
        field->layout = sf_layout_float(own->width, false);
    } else if (*format == 'b' || *format == 'n') {
        own->encoding = *format == 'b' ? BITS : NULLS;
        field->layout = sf_layout_integer(true, 1, false);
        field->is_boolean = *format == 'b';
    } else if (*format == 'd') {
        describe_decimal(format, own, field);
    } else if (*format == 't' && format[1] != 'i') {
        describe_time(format, own, field);
    } else if (*format == 'w') {
        own->encoding = FIXED_STRINGS;
        own->width = strtoul(format + 2, NULL, 10);
    } else if (strchr("uzUZv", *format)) {
        own->encoding = *format == 'v' ? VIEWS : *format >= 'a' ? STRINGS : LARGE_STRINGS;
    } else {
        field->problem = *format != '+' ? "its Arrow type is not read; cast it to numbers, times or text"
                                        : "it holds lists, maps, unions or runs, and not one value in each row";
    }
}

/* A rank's share ends where a part does, if the parts are of one size. */
static sf_status start_tiling(const sf_arrow_table *table, sf_dataset *dataset, sf_error *error) {
    SF_TRY(sf_tiling_start(&dataset->tiling, 1, &table->rows, error));
    const uint64_t part = table->read && table->part_count ? table->part_ends[0] : 0;
    const uint64_t tile = part >= PIECE_ROWS ? sf_min(part, 256 * PIECE_ROWS) : PIECE_ROWS;
    return sf_tiling_slice(&dataset->tiling, &tile, UINT64_MAX, error);
}

static sf_status add_mask(column *own, sf_error *error) {
    static const sf_dataset_methods methods = {.fetch = fetch_mask, .survey = survey, .close = close_mask};
    mask *nulls = sf_dataset_create(sizeof *nulls, &methods, own->dataset.bytes_read);
    if (!nulls)
        return sf_out_of_memory(error);
    own->dataset.mask = &nulls->dataset;
    nulls->owner = own;
    nulls->dataset.tiling = own->dataset.tiling;
    nulls->dataset.element_size = 1;
    sf_record_field *field;
    SF_TRY(sf_fields_add(&nulls->dataset.fields, &field, error));
    field->layout = sf_layout_integer(false, 1, false);
    return SF_OK;
}

static sf_status read_order(column *own, sf_error *error) {
    SF_TRY(turn_to(own, 0, error));
    const sf_arrow_array *dictionary = find_slice(own, &(sf_piece){0}, NULL).array->dictionary;
    for (int64_t i = 0; i < dictionary->length; i++) {
        const sf_text label = text_at(own, dictionary, (uint64_t)(dictionary->offset + i));
        SF_TRY(sf_strings_addf(&own->order, error, "%.*s", (int)label.length, label.bytes));
    }
    own->dataset.conventions.order = &own->order;
    return SF_OK;
}

static sf_status start_column(column *own, sf_error *error) {
    const sf_arrow_table *table = own->table;
    const sf_arrow_schema *type = &table->schema;
    bool nullable = false;
    for (int level = 0; level < own->leaf.depth; level++) {
        type = type->children[own->leaf.children[level]];
        nullable |= table->read && type->flags & SF_ARROW_NULLABLE;
    }
    for (size_t part = 0; !table->read && part < table->part_count; part++)
        nullable |= has_nulls(own, &table->batches[part]);
    own->index_width = type->dictionary ? integer_width(type->format) : 0;
    sf_record_field *field;
    SF_TRY(sf_fields_add(&own->dataset.fields, &field, error));
    describe((type->dictionary ? type->dictionary : type)->format, own, field);
    own->dataset.element_size = field->layout.size;
    SF_TRY(start_tiling(table, &own->dataset, error));
    if (type->dictionary && type->flags & SF_ARROW_ORDERED && own->encoding >= STRINGS && table->rows)
        SF_TRY(read_order(own, error));
    return nullable || own->encoding == NULLS ? add_mask(own, error) : SF_OK;
}

sf_status sf_arrow_table_open(const sf_arrow_table *table, size_t name, uint64_t *bytes_read, sf_dataset **dataset,
                              sf_error *error) {
    static const sf_dataset_methods methods = {.fetch = fetch_values, .survey = survey, .close = close_column};
    column *own = sf_dataset_create(sizeof *own, &methods, bytes_read);
    if (!own)
        return sf_out_of_memory(error);
    own->table = table;
    own->leaf = table->leaves[name];
    own->dataset.identity = name;
    const sf_status status = start_column(own, error);
    if (status == SF_OK)
        *dataset = &own->dataset;
    else
        sf_dataset_release(&own->dataset);
    return status;
}
