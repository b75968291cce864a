#include "sketches/result/schema.h"

#include "sketches/base/array.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static void free_field(sf_schema_field *field) {
    free(field->name);
    free(field->definition);
    sf_meaning_free(&field->meaning);
}

void sf_schema_free(sf_schema *schema) {
    for (size_t i = 0; i < schema->column_count; i++)
        free_field(&schema->columns[i].field);
    for (size_t i = 0; i < schema->key_count; i++)
        free_field(&schema->keys[i]);
    for (size_t i = 0; i < schema->axis_count; i++) {
        free_field(&schema->axes[i].field);
        free(schema->axes[i].coordinates);
    }
    free(schema->columns);
    free(schema->keys);
    free(schema->axes);
    free_field(&schema->weight);
    sf_strings_free(&schema->over);
    sf_strings_free(&schema->where);
    sf_strings_free(&schema->missing);
    *schema = (sf_schema){0};
}

/* Building */

/* `copy` is zero, or NULL because memory ran out. */
static sf_status copy_field(const sf_schema_field *field, sf_schema_field *copy, sf_error *error) {
    if (!copy || !(copy->name = strdup(field->name)) ||
        (field->definition && !(copy->definition = strdup(field->definition))))
        return sf_out_of_memory(error);
    copy->type = field->type;
    copy->untyped = field->untyped;
    return sf_meaning_join(&copy->meaning, &field->meaning, error);
}

sf_status sf_schema_add_column(sf_schema *schema, const sf_schema_field *field, sf_error *error) {
    sf_schema_column *column = SF_APPEND(schema->columns, schema->column_count);
    return copy_field(field, column ? &column->field : NULL, error);
}

sf_status sf_schema_add_key(sf_schema *schema, const sf_schema_field *field, sf_error *error) {
    return copy_field(field, SF_APPEND(schema->keys, schema->key_count), error);
}

sf_status sf_schema_set_weight(sf_schema *schema, const sf_schema_field *field, sf_error *error) {
    assert(!schema->weight.name);
    return copy_field(field, &schema->weight, error);
}

static void *copy_values(sf_type type, const void *values, size_t count) {
    const sf_text *texts = sf_type_is_number(type) ? NULL : values;
    size_t bytes = count * sf_type_size(type);
    for (size_t i = 0; texts && i < count; i++)
        bytes += texts[i].length;
    void *copy = malloc(bytes + 1);
    if (!copy || !texts)
        return copy ? memcpy(copy, values, bytes) : NULL;
    sf_text *copies = copy;
    char *letters = (char *)(copies + count);
    for (size_t i = 0; i < count; letters += texts[i++].length)
        copies[i] = (sf_text){texts[i].length ? memcpy(letters, texts[i].bytes, texts[i].length) : "", texts[i].length};
    return copy;
}

static bool is_nan(sf_value value) {
    return value.type == SF_FLOAT64 && isnan(value.float64);
}

/* One grid is stored as float32 in some files and as float64 in others. */
static bool is_same_place(sf_value a, sf_value b, bool as_float32) {
    if (is_nan(a) || is_nan(b))
        return is_nan(a) && is_nan(b);
    return sf_value_compare(as_float32 ? sf_typed_as_float32(a) : a, as_float32 ? sf_typed_as_float32(b) : b) == 0;
}

/* The first place at which two axes of one length have different coordinates, or that length. */
static uint64_t first_difference(const sf_schema_axis *a, const sf_schema_axis *b) {
    const bool as_float32 = sf_meaning_is_float32(&a->field.meaning) || sf_meaning_is_float32(&b->field.meaning);
    uint64_t at = a->coordinates ? 0 : a->length;
    while (at < a->length && is_same_place(sf_value_at(a->field.type, a->coordinates, at),
                                           sf_value_at(b->field.type, b->coordinates, at), as_float32))
        at++;
    return at;
}

static bool is_same_axis(const sf_schema_axis *a, const sf_schema_axis *b) {
    return strcmp(a->field.name, b->field.name) == 0 && a->length == b->length && !a->coordinates == !b->coordinates &&
           first_difference(a, b) == a->length;
}

static sf_status add_axis(sf_schema *schema, const sf_schema_axis *axis, sf_error *error) {
    sf_schema_axis *copy = SF_APPEND(schema->axes, schema->axis_count);
    if (!copy ||
        (axis->coordinates && !(copy->coordinates = copy_values(axis->field.type, axis->coordinates, axis->length))))
        return sf_out_of_memory(error);
    copy->length = axis->length;
    return copy_field(&axis->field, &copy->field, error);
}

static sf_status attach_axis(sf_schema *schema, size_t column, size_t place, sf_error *error) {
    sf_schema_column *owner = &schema->columns[column];
    uint64_t cells;
    if (owner->axis_count == SF_MOST_KEPT_AXES ||
        __builtin_mul_overflow(sf_schema_cell_count(schema, column), schema->axes[place].length, &cells))
        return sf_fail(error, "%s keeps more than %d axes or 2^64 - 1 cells", owner->field.name, SF_MOST_KEPT_AXES);
    owner->axes[owner->axis_count++] = (uint32_t)place;
    return SF_OK;
}

sf_status sf_schema_keep_axis(sf_schema *schema, size_t column, const sf_schema_axis *axis, sf_error *error) {
    size_t place = 0;
    while (place < schema->axis_count && !is_same_axis(&schema->axes[place], axis))
        place++;
    if (place == schema->axis_count)
        SF_TRY(add_axis(schema, axis, error));
    return attach_axis(schema, column, place, error);
}

uint64_t sf_schema_cell_count(const sf_schema *schema, size_t column) {
    uint64_t cells = 1;
    for (size_t i = 0; i < schema->columns[column].axis_count; i++)
        cells *= sf_schema_axis_of(schema, column, i)->length;
    return cells;
}

static sf_status add_to_set(sf_strings *set, const char *string, sf_error *error) {
    if (!sf_strings_contain(set, string))
        SF_TRY(sf_strings_add(set, string, error));
    sf_strings_sort(set);
    return SF_OK;
}

static sf_status add_all_to_set(sf_strings *set, const sf_strings *strings, sf_error *error) {
    for (size_t i = 0; i < strings->count; i++)
        SF_TRY(add_to_set(set, strings->items[i], error));
    return SF_OK;
}

sf_status sf_schema_add_condition(sf_schema *schema, const char *canonical, double false_positive_rate,
                                  sf_error *error) {
    // A wrong row fails at least one filter, and must slip through that one.
    schema->where_fpr = fmax(schema->where_fpr, false_positive_rate);
    return add_to_set(&schema->where, canonical, error);
}

sf_status sf_schema_set_reading(sf_schema *schema, const sf_strings *missing, bool raw, sf_error *error) {
    schema->raw = raw;
    schema->knows_missing = schema->knows_raw = true;
    return add_all_to_set(&schema->missing, missing, error);
}

static sf_status copy_column(sf_schema *schema, const sf_schema *other, size_t column, sf_error *error) {
    SF_TRY(sf_schema_add_column(schema, &other->columns[column].field, error));
    const size_t place = schema->column_count - 1;
    schema->columns[place].nameless = other->columns[column].nameless;
    for (size_t i = 0; i < other->columns[column].axis_count; i++)
        SF_TRY(sf_schema_keep_axis(schema, place, sf_schema_axis_of(other, column, i), error));
    return SF_OK;
}

static sf_status copy_all_but_columns(const sf_schema *schema, sf_schema *copy, sf_error *error) {
    *copy = (sf_schema){.where_fpr = schema->where_fpr,
                        .raw = schema->raw,
                        .knows_missing = schema->knows_missing,
                        .knows_raw = schema->knows_raw};
    for (size_t i = 0; i < schema->key_count; i++)
        SF_TRY(sf_schema_add_key(copy, &schema->keys[i], error));
    if (schema->weight.name)
        SF_TRY(sf_schema_set_weight(copy, &schema->weight, error));
    SF_TRY(add_all_to_set(&copy->over, &schema->over, error));
    SF_TRY(add_all_to_set(&copy->where, &schema->where, error));
    return add_all_to_set(&copy->missing, &schema->missing, error);
}

sf_status sf_schema_copy_columns(const sf_schema *schema, const size_t *order, size_t count, sf_schema *copy,
                                 sf_error *error) {
    SF_TRY(copy_all_but_columns(schema, copy, error));
    for (size_t i = 0; i < count; i++)
        SF_TRY(copy_column(copy, schema, order ? order[i] : i, error));
    return SF_OK;
}

sf_status sf_schema_copy(const sf_schema *schema, sf_schema *copy, sf_error *error) {
    return sf_schema_copy_columns(schema, NULL, schema->column_count, copy, error);
}

sf_status sf_schema_keep_columns(sf_schema *schema, const size_t *order, size_t count, sf_error *error) {
    sf_schema kept;
    const sf_status status = sf_schema_copy_columns(schema, order, count, &kept, error);
    sf_schema_free(status == SF_OK ? schema : &kept);
    if (status == SF_OK)
        *schema = kept;
    return status;
}

/* Joining */

/* A list as it reads in a message. What does not fit is cut off. */
typedef struct {
    char text[200];
} listing;

static void list_add(listing *list, const char *item) {
    const size_t used = strlen(list->text);
    snprintf(list->text + used, sizeof list->text - used, "%s%s", used ? ", " : "", item);
}

static listing list_strings(const sf_strings *strings) {
    listing list = {""};
    for (size_t i = 0; i < strings->count; i++)
        list_add(&list, strings->items[i]);
    return list;
}

static listing list_fields(const sf_schema_field *fields, size_t count) {
    listing list = {""};
    for (size_t i = 0; i < count; i++)
        list_add(&list, fields[i].name);
    return list;
}

static listing list_axes(const sf_schema *schema, size_t column) {
    listing list = {""};
    for (size_t i = 0; i < schema->columns[column].axis_count; i++)
        list_add(&list, sf_schema_axis_of(schema, column, i)->field.name);
    return list;
}

static sf_status refuse_unlike(const char *verb, listing ours, listing theirs, sf_error *error) {
    if (*ours.text && *theirs.text)
        return sf_fail(error, "one is %s %s and the other %s %s", verb, ours.text, strrchr(verb, ' ') + 1, theirs.text);
    return sf_fail(error, "one is %s %s and the other is not", verb, *ours.text ? ours.text : theirs.text);
}

static const char *kind_of(sf_type type) {
    return sf_type_is_number(type) ? "numbers" : type == SF_TEXT ? "text" : "keys of several parts";
}

static sf_status join_field(sf_schema_field *field, const sf_schema_field *other, sf_error *error) {
    const char *ours = field->definition ? field->definition : "a stored column";
    const char *theirs = other->definition ? other->definition : "a stored column";
    if (strcmp(ours, theirs) != 0)
        return sf_fail(error, "it is %s in one and %s in the other", ours, theirs);
    if (field->untyped) {
        field->type = other->type;
        field->untyped = other->untyped;
    } else if (!other->untyped && field->type != other->type) {
        if (!sf_type_is_number(field->type) || !sf_type_is_number(other->type))
            return sf_fail(error, "it holds %s in one and %s in the other, and they cannot be one column",
                           kind_of(field->type), kind_of(other->type));
        field->type = field->type == SF_FLOAT64 || other->type == SF_FLOAT64 ? SF_FLOAT64 : SF_INT64;
    }
    return sf_meaning_join(&field->meaning, &other->meaning, error);
}

/* Keys, or the weight. */
static sf_status join_fields(const char *verb, sf_schema_field *fields, size_t count, const sf_schema_field *others,
                             size_t other_count, sf_error *error) {
    bool alike = count == other_count;
    for (size_t i = 0; i < count && alike; i++)
        alike = strcmp(fields[i].name, others[i].name) == 0;
    if (!alike)
        return refuse_unlike(verb, list_fields(fields, count), list_fields(others, other_count), error);
    for (size_t i = 0; i < count; i++)
        SF_TRY(sf_within(join_field(&fields[i], &others[i], error), error, "%s %s", verb, fields[i].name));
    return SF_OK;
}

static listing list_coordinate(const sf_schema_axis *axis, uint64_t at) {
    const sf_value value = sf_value_at(axis->field.type, axis->coordinates, at);
    listing list;
    if (sf_type_is_number(value.type))
        snprintf(list.text, sizeof list.text, "%s",
                 is_nan(value) ? "missing" : sf_meaning_format(&axis->field.meaning, value).text);
    else
        snprintf(list.text, sizeof list.text, "'%.*s'", (int)(value.text.length % 4096), value.text.bytes);
    return list;
}

static sf_status compare_axes(const sf_schema_axis *axis, const sf_schema_axis *other, sf_error *error) {
    if (axis->length != other->length)
        return sf_fail(error, "it has %" PRIu64 " places in one and %" PRIu64 " in the other", axis->length,
                       other->length);
    if (!axis->coordinates != !other->coordinates)
        return sf_fail(error, "only one has a coordinate for it");
    if (!axis->coordinates)
        return SF_OK;
    SF_TRY(sf_meaning_check(&axis->field.meaning, &other->field.meaning, error));
    const uint64_t at = first_difference(axis, other);
    if (at == axis->length)
        return SF_OK;
    return sf_fail(error, "at place %" PRIu64 " its coordinate is %s in one and %s in the other", at,
                   list_coordinate(axis, at).text, list_coordinate(other, at).text);
}

sf_status sf_schema_check_axis(const sf_schema_axis *axis, const sf_schema_axis *other, sf_error *error) {
    return sf_within(compare_axes(axis, other, error), error, "the grids differ along %s", axis->field.name);
}

static sf_status join_column(sf_schema *schema, size_t place, const sf_schema *other, size_t column, sf_error *error) {
    sf_schema_column *ours = &schema->columns[place];
    const sf_schema_column *theirs = &other->columns[column];
    bool alike = ours->axis_count == theirs->axis_count;
    for (size_t i = 0; i < ours->axis_count && alike; i++)
        alike = strcmp(schema->axes[ours->axes[i]].field.name, other->axes[theirs->axes[i]].field.name) == 0;
    if (!alike)
        return refuse_unlike("kept along", list_axes(schema, place), list_axes(other, column), error);
    for (size_t i = 0; i < ours->axis_count; i++)
        SF_TRY(sf_schema_check_axis(&schema->axes[ours->axes[i]], &other->axes[theirs->axes[i]], error));
    return join_field(&ours->field, &theirs->field, error);
}

/* -999 and -999.0 are one value. */
static bool is_same_typed(const char *a, const char *b) {
    sf_value ours, theirs;
    return strcmp(a, b) == 0 ||
           (sf_number_parse(a, &ours) && sf_number_parse(b, &theirs) && sf_value_compare(ours, theirs) == 0);
}

static bool are_among(const sf_strings *some, const sf_strings *all) {
    for (size_t i = 0, at; i < some->count; i++) {
        for (at = 0; at < all->count && !is_same_typed(some->items[i], all->items[at]);)
            at++;
        if (at == all->count)
            return false;
    }
    return true;
}

static sf_status join_lists(const char *verb, const sf_strings *ours, const sf_strings *theirs, sf_error *error) {
    return are_among(ours, theirs) && are_among(theirs, ours)
               ? SF_OK
               : refuse_unlike(verb, list_strings(ours), list_strings(theirs), error);
}

static sf_status join_reading(sf_schema *schema, const sf_schema *other, sf_error *error) {
    if (schema->knows_raw && other->knows_raw && schema->raw != other->raw)
        return sf_fail(error, "one is read with --raw and the other is not");
    schema->raw |= other->raw;
    schema->knows_raw |= other->knows_raw;
    if (schema->knows_missing && other->knows_missing)
        return join_lists("read with --missing", &schema->missing, &other->missing, error);
    schema->knows_missing |= other->knows_missing;
    return add_all_to_set(&schema->missing, &other->missing, error);
}

static void keep_shared_conditions(sf_schema *schema, const sf_schema *other) {
    sf_strings *where = &schema->where;
    size_t kept = 0;
    for (size_t i = 0; i < where->count; i++) {
        if (sf_strings_contain(&other->where, where->items[i]))
            where->items[kept++] = where->items[i];
        else
            free(where->items[i]);
    }
    where->count = kept;
    schema->where_fpr = fmax(schema->where_fpr, other->where_fpr);
}

/* Lets two lone columns meet if either has no name of its own. */
static sf_status name_nameless(sf_schema *schema, const sf_schema *other, sf_error *error) {
    sf_schema_column *ours = schema->columns;
    const sf_schema_column *theirs = other->columns;
    if ((ours->nameless || theirs->nameless) && (schema->column_count > 1 || other->column_count > 1))
        return sf_fail(error, "one holds a column without a name and the other several; choose one of them with -c");
    if (!ours->nameless || theirs->nameless)
        return SF_OK;
    char *name = strdup(theirs->field.name);
    if (!name)
        return sf_out_of_memory(error);
    free(ours->field.name);
    ours->field.name = name;
    ours->nameless = false;
    return SF_OK;
}

/* Among our first `count` columns. They mostly come in the same order, so the search starts at `guess`. */
static size_t partner_of(const sf_schema *schema, size_t count, const sf_schema_column *column, size_t guess) {
    if (count == 1 && (column->nameless || schema->columns->nameless))
        return 0;
    for (size_t i = 0; i < count; i++)
        if (strcmp(schema->columns[(guess + i) % count].field.name, column->field.name) == 0)
            return (guess + i) % count;
    return SIZE_MAX;
}

void sf_schema_pair_columns(const sf_schema *schema, const sf_schema *other, size_t *partners) {
    for (size_t i = 0; i < other->column_count; i++)
        partners[i] = partner_of(schema, schema->column_count, &other->columns[i], i ? partners[i - 1] + 1 : 0);
}

sf_status sf_schema_join(sf_schema *schema, const sf_schema *other, size_t *places, sf_error *error) {
    if (!other->column_count)
        return SF_OK;
    const size_t known = schema->column_count;
    if (!known) {
        sf_schema_free(schema);
        SF_TRY(copy_all_but_columns(other, schema, error));
    } else {
        SF_TRY(join_fields("grouped by", schema->keys, schema->key_count, other->keys, other->key_count, error));
        SF_TRY(join_fields("weighted by", &schema->weight, schema->weight.name != NULL, &other->weight,
                           other->weight.name != NULL, error));
        SF_TRY(join_lists("summed up over", &schema->over, &other->over, error));
        SF_TRY(join_reading(schema, other, error));
        SF_TRY(name_nameless(schema, other, error));
        keep_shared_conditions(schema, other);
    }
    for (size_t i = 0, place = SIZE_MAX; i < other->column_count; i++) {
        const char *name = other->columns[i].field.name;
        place = partner_of(schema, known, &other->columns[i], place + 1);
        if (places)
            places[i] = place < known ? place : schema->column_count;
        SF_TRY(place < known ? sf_within(join_column(schema, place, other, i, error), error, "column '%s'", name)
                             : copy_column(schema, other, i, error));
    }
    return SF_OK;
}

/* Encoding */

enum { UNTYPED = 1, HAS_DEFINITION = 2, HAS_MEANING = 4 };
enum { RAW = 1, KNOWS_RAW = 2, KNOWS_MISSING = 4, HAS_WEIGHT = 8 };

static void put_field(sf_buffer *out, const sf_schema_field *field) {
    sf_put_string(out, field->name);
    sf_put_u8(out, (uint8_t)field->type);
    sf_put_u8(out, (field->untyped ? UNTYPED : 0) | (field->definition ? HAS_DEFINITION : 0) |
                       (field->meaning.type_name ? HAS_MEANING : 0));
    if (field->definition)
        sf_put_string(out, field->definition);
    if (field->meaning.type_name)
        sf_put_meaning(out, &field->meaning);
}

/* `field` is zero, or NULL because memory ran out. */
static sf_status get_field(sf_cursor *in, sf_schema_field *field, sf_error *error) {
    if (!field)
        return sf_out_of_memory(error);
    field->name = sf_get_string(in);
    field->type = sf_get_type(in);
    const unsigned flags = sf_get_u8(in);
    sf_cursor_require(in, flags < 2 * HAS_MEANING);
    field->untyped = flags & UNTYPED;
    if (flags & HAS_DEFINITION)
        field->definition = sf_get_string(in);
    if (flags & HAS_MEANING)
        sf_get_meaning(in, &field->meaning);
    return sf_cursor_status(in, error);
}

static void put_axis(sf_buffer *out, const sf_schema_axis *axis) {
    put_field(out, &axis->field);
    sf_put_varint(out, axis->length);
    sf_put_u8(out, axis->coordinates != NULL);
    if (axis->coordinates && sf_type_is_number(axis->field.type))
        sf_put_bytes(out, axis->coordinates, axis->length * sizeof(sf_bits));
    else
        for (size_t i = 0; axis->coordinates && i < axis->length; i++)
            sf_put_text(out, ((const sf_text *)axis->coordinates)[i]);
}

static sf_status get_axis(sf_cursor *in, sf_schema *schema, sf_error *error) {
    sf_schema_axis *axis = SF_APPEND(schema->axes, schema->axis_count);
    SF_TRY(get_field(in, axis ? &axis->field : NULL, error));
    const sf_type type = axis->field.type;
    axis->length = sf_get_varint(in);
    if (!sf_get_flag(in) ||
        !sf_cursor_require(in, axis->length <= sf_cursor_left(in) / (sf_type_is_number(type) ? sizeof(sf_bits) : 1)))
        return sf_cursor_status(in, error);
    if (sf_type_is_number(type)) {
        axis->coordinates = copy_values(type, sf_get_bytes(in, axis->length * sizeof(sf_bits)), axis->length);
    } else {
        sf_text *texts = calloc(axis->length + 1, sizeof *texts);
        for (size_t i = 0; texts && i < axis->length; i++)
            texts[i] = sf_get_text(in);
        axis->coordinates = texts ? copy_values(type, texts, axis->length) : NULL;
        free(texts);
    }
    return axis->coordinates ? sf_cursor_status(in, error) : sf_out_of_memory(error);
}

void sf_put_schema(sf_buffer *out, const sf_schema *schema) {
    sf_put_u8(out, (schema->raw ? RAW : 0) | (schema->knows_raw ? KNOWS_RAW : 0) |
                       (schema->knows_missing ? KNOWS_MISSING : 0) | (schema->weight.name ? HAS_WEIGHT : 0));
    sf_put_strings(out, &schema->missing);
    sf_put_strings(out, &schema->over);
    sf_put_strings(out, &schema->where);
    sf_put_f64(out, schema->where_fpr);
    if (schema->weight.name)
        put_field(out, &schema->weight);
    sf_put_varint(out, schema->key_count);
    for (size_t i = 0; i < schema->key_count; i++)
        put_field(out, &schema->keys[i]);
    sf_put_varint(out, schema->axis_count);
    for (size_t i = 0; i < schema->axis_count; i++)
        put_axis(out, &schema->axes[i]);
    sf_put_varint(out, schema->column_count);
    for (size_t place = 0; place < schema->column_count; place++) {
        const sf_schema_column *column = &schema->columns[place];
        put_field(out, &column->field);
        sf_put_u8(out, column->nameless);
        sf_put_varint(out, column->axis_count);
        for (size_t i = 0; i < column->axis_count; i++)
            sf_put_varint(out, column->axes[i]);
    }
}

static sf_status get_column(sf_cursor *in, sf_schema *schema, sf_error *error) {
    sf_schema_column *column = SF_APPEND(schema->columns, schema->column_count);
    SF_TRY(get_field(in, column ? &column->field : NULL, error));
    column->nameless = sf_get_flag(in);
    for (size_t left = sf_get_count(in, 1); left; left--) {
        const uint64_t place = sf_get_varint(in);
        if (!sf_cursor_require(in, place < schema->axis_count && schema->over.count))
            break;
        SF_TRY(attach_axis(schema, schema->column_count - 1, place, error));
    }
    return sf_cursor_status(in, error);
}

sf_status sf_get_schema(sf_cursor *in, sf_schema *schema, sf_error *error) {
    const unsigned flags = sf_get_u8(in);
    *schema = (sf_schema){.raw = flags & RAW, .knows_raw = flags & KNOWS_RAW, .knows_missing = flags & KNOWS_MISSING};
    sf_get_strings(in, &schema->missing);
    sf_get_strings(in, &schema->over);
    sf_get_strings(in, &schema->where);
    schema->where_fpr = sf_get_f64(in);
    sf_cursor_require(in, flags < 2 * HAS_WEIGHT && schema->where_fpr >= 0 && schema->where_fpr <= 1);
    if (flags & HAS_WEIGHT)
        SF_TRY(get_field(in, &schema->weight, error));
    for (size_t left = sf_get_count(in, 3); left; left--)
        SF_TRY(get_field(in, SF_APPEND(schema->keys, schema->key_count), error));
    for (size_t left = sf_get_count(in, 5); left; left--)
        SF_TRY(get_axis(in, schema, error));
    for (size_t left = sf_get_count(in, 5); left; left--)
        SF_TRY(get_column(in, schema, error));
    return sf_cursor_status(in, error);
}
