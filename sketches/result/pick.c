#include "sketches/result/pick.h"

#include "sketches/base/tuple.h"

#include <math.h>

sf_status sf_result_pick_column(const sf_result *result, const char *name, size_t *column, sf_error *error) {
    *column = 0;
    if (name && !(result->column_count == 1 && result->schema.columns->nameless))
        return sf_result_find_column(result, name, column, error);
    if (result->column_count > 1)
        return sf_misuse(error, "there are %zu columns: name one, as with -c %s", result->column_count,
                         result->columns->name);
    return result->column_count ? SF_OK : sf_fail(error, "there are no columns");
}

/* False if the text can be no value of the field. A second try also allows for what the field does not tell: that a
 * number was a float32, as format 1 did not record, or is the stored number of a time. */
static bool parse_part(const sf_schema_field *field, const char *typed, bool second_try, sf_value *value) {
    if (!second_try || !sf_type_is_number(field->type))
        return sf_meaning_parse(&field->meaning, field->type, typed, value, &(sf_error){.message = ""}) == SF_OK;
    if (!sf_number_parse(typed, value))
        return false;
    *value = sf_typed_as_float32(*value);
    return true;
}

static bool find_place(const sf_schema_axis *axis, const char *typed, uint64_t *place) {
    sf_value wanted;
    if (!axis->coordinates) {
        const bool found = sf_number_parse(typed, &wanted) && wanted.type == SF_INT64 && wanted.uint64 < axis->length;
        *place = found ? wanted.uint64 : 0;
        return found;
    }
    if (!parse_part(&axis->field, typed, false, &wanted))
        return false;
    for (*place = 0; *place < axis->length; ++*place) {
        const sf_value value = sf_value_at(axis->field.type, axis->coordinates, *place);
        if (!(value.type == SF_FLOAT64 && isnan(value.float64)) && sf_value_compare(value, wanted) == 0)
            return true;
    }
    return false;
}

static sf_group_place find_group(const sf_result *result, size_t column, char *const *parts, bool second_try) {
    const sf_schema *schema = &result->schema;
    sf_buffer key = {0};
    bool possible = true;
    for (size_t i = 0; i < schema->key_count && possible; i++) {
        sf_value value;
        const bool missing = second_try && strcmp(parts[i], "(missing)") == 0;
        if ((possible = missing || parse_part(&schema->keys[i], parts[i], second_try, &value)))
            sf_tuple_put(&key, missing ? NULL : &value);
    }
    uint64_t cell = 0;
    for (size_t i = 0; i < schema->columns[column].axis_count && possible; i++) {
        const sf_schema_axis *axis = sf_schema_axis_of(schema, column, i);
        uint64_t place = 0;
        possible = find_place(axis, parts[schema->key_count + i], &place);
        cell = cell * axis->length + place;
    }
    sf_group_place found = {0};
    if (possible && !key.failed)
        found.page = sf_page_list_find(&result->columns[column].pages, sf_buffer_text(&key), cell, &found.index);
    sf_buffer_free(&key);
    return found;
}

/* Names what a group is made of, after the message. */
static void append_parts(const sf_schema *schema, size_t column, sf_error *error) {
    for (size_t i = 0; i < schema->key_count + schema->columns[column].axis_count; i++)
        sf_error_set(error, "%s%s%s", error->message, i ? "," : "",
                     i < schema->key_count ? schema->keys[i].name
                                           : sf_schema_axis_of(schema, column, i - schema->key_count)->field.name);
}

sf_status sf_result_pick_group(const sf_result *result, size_t column, const char *typed, sf_group_place *place,
                               sf_error *error) {
    const sf_page_list *pages = &result->columns[column].pages;
    const size_t count = result->schema.key_count + result->schema.columns[column].axis_count;
    *place = (sf_group_place){pages->first, 0};
    if (!count && typed)
        return sf_fail(error, "there are no groups; scan with --group-by to make them");
    if (!count)
        return place->page ? SF_OK : sf_fail(error, "the column has no sketches");
    if (!typed) {
        sf_error_set(error, "name one of the %zu groups by ", pages->groups);
        append_parts(&result->schema, column, error);
        return SF_MISUSE;
    }
    sf_strings parts = {0};
    const sf_status status = count > 1 ? sf_strings_split(&parts, typed, error) : sf_strings_add(&parts, typed, error);
    for (size_t i = 0; count > 1 && i < parts.count; i++)
        sf_unescape(parts.items[i]);
    place->page = NULL;
    for (int tries = 0; tries < 2 && !place->page && parts.count == count; tries++)
        *place = find_group(result, column, parts.items, tries);
    sf_strings_free(&parts);
    if (status != SF_OK || place->page)
        return status;
    sf_error_set(error, "no group by ");
    append_parts(&result->schema, column, error);
    return sf_fail(error, "%s is '%s'; 'sketchfold show --format csv' lists them", error->message, typed);
}

/* `value` is NULL for a missing part. */
static void put_part(sf_buffer *out, const sf_schema_field *field, const sf_value *value, bool is_among_several) {
    const bool is_missing = !value || (value->type == SF_FLOAT64 && isnan(value->float64));
    const bool is_number = !is_missing && sf_type_is_number(value->type);
    const sf_time_text digits = is_number ? sf_meaning_format(&field->meaning, *value) : (sf_time_text){"(missing)"};
    const sf_text text = is_missing || is_number ? sf_text_of(digits.text) : value->text;
    for (size_t i = 0; i < text.length; i++) {
        if (is_among_several && (text.bytes[i] == ',' || text.bytes[i] == '\\'))
            sf_put_u8(out, '\\');
        sf_put_u8(out, (uint8_t)text.bytes[i]);
    }
}

void sf_put_group_name(sf_buffer *out, const sf_schema *schema, size_t column, const sf_group *group) {
    const size_t count = schema->key_count + schema->columns[column].axis_count;
    sf_cursor parts = sf_cursor_over(group->key.bytes, group->key.length);
    sf_buffer scratch = {0};
    uint64_t stride = sf_schema_cell_count(schema, column);
    for (size_t i = 0; i < count; i++) {
        sf_value value;
        sf_put_bytes(out, ",", i > 0);
        if (i < schema->key_count) {
            put_part(out, &schema->keys[i], sf_tuple_get(&parts, &scratch, &value) ? &value : NULL, count > 1);
            continue;
        }
        const sf_schema_axis *axis = sf_schema_axis_of(schema, column, i - schema->key_count);
        stride /= axis->length;
        const uint64_t place = group->cell / stride % axis->length;
        value =
            axis->coordinates ? sf_value_at(axis->field.type, axis->coordinates, place) : sf_number(SF_UINT64, place);
        put_part(out, &axis->field, &value, count > 1);
    }
    out->failed |= scratch.failed;
    sf_buffer_free(&scratch);
}
