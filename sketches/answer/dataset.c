#include "sketches/answer/dataset.h"

#include "sketches/base/array.h"
#include "sketches/base/numbers.h"
#include "sketches/base/tuple.h"
#include "sketches/result/records.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

void sf_answer_variable_unload(sf_answer_variable *variable) {
    if (!variable->is_borrowed)
        sf_series_free(&variable->values);
}

void sf_answer_dataset_free(sf_answer_dataset *dataset) {
    for (size_t i = 0; i < dataset->dimension_count; i++)
        free(dataset->dimensions[i].name);
    for (sf_answer_variable *variable = dataset->variables; dataset->variable_count--; variable++) {
        free(variable->name);
        sf_answer_variable_unload(variable);
        sf_strings_free(&variable->attributes);
    }
    for (size_t i = 0; i < dataset->row_list_count; i++)
        free(dataset->row_lists[i]);
    free((void *)dataset->row_lists);
    free(dataset->dimensions);
    free(dataset->variables);
    sf_strings_free(&dataset->attributes);
    *dataset = (sf_answer_dataset){0};
}

/* ---- Names ---- */

typedef struct {
    char text[200]; /* netCDF allows 256 bytes */
} word;

/* Letters and digits, with one underscore for each run of anything else. */
static word as_word(const char *name, size_t length) {
    word made = {""};
    size_t at = 0;
    for (size_t i = 0;
         i < length && (at + 5 < sizeof made.text || (name[i] & 0xc0) == 0x80) && at + 1 < sizeof made.text; i++)
        if (isalnum((unsigned char)name[i]) || name[i] & 0x80 || (name[i] == '_' && at))
            made.text[at++] = name[i];
        else if (at && made.text[at - 1] != '_')
            made.text[at++] = '_';
    while (at && made.text[at - 1] == '_')
        made.text[--at] = '\0';
    return at ? made : (word){"values"};
}

/* The last part of a selector, or the function that an expression calls. */
static word short_name(const char *name) {
    const size_t called = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789");
    if (called && name[called] == '(')
        return as_word(name, called);
    const char *last = name;
    if (strchr(name, ',')) // The parts of a tuple all count.
        return as_word(name, strlen(name));
    for (const char *at = name; *at && !strchr("[ ", *at); at++)
        last = strchr("/:", *at) ? at + 1 : last;
    return as_word(last, strlen(last));
}

/* Its short name, unless one of the `count` fields, which lie `stride` apart, has that too. */
static word name_among(const sf_schema_field *field, const sf_schema_field *all, size_t count, size_t stride) {
    const word brief = short_name(field->name);
    for (size_t i = 0; i < count; i++) {
        const sf_schema_field *other = (const void *)((const char *)all + i * stride);
        if (other != field && strcmp(short_name(other->name).text, brief.text) == 0)
            return as_word(field->name, strlen(field->name));
    }
    return brief;
}

static word key_name(const sf_schema *schema, size_t key) {
    return name_among(&schema->keys[key], schema->keys, schema->key_count, sizeof *schema->keys);
}

/* One that has only a number is named as xarray would name it. */
static word axis_name(const sf_schema_field *axis) {
    word name = as_word(axis->name, strlen(axis->name));
    if (!axis->name[strspn(axis->name, "0123456789")])
        snprintf(name.text, sizeof name.text, "dim_%s", axis->name);
    return name;
}

/* A copy of the name, with a number after it if it is taken; NULL when memory runs out. */
static char *unique(sf_records *taken, const char *name) {
    char *made = strdup(name);
    for (size_t tries = 2, known = taken->count, number; made; tries++) {
        const bool has_room = sf_records_intern(taken, sf_text_of(made), &number);
        if (has_room && number == known)
            break;
        free(made);
        if (!has_room || asprintf(&made, "%s_%zu", name, tries) < 0)
            return NULL;
    }
    return made;
}

static const char *bound_suffix(sf_answer_field field) {
    static const char *const suffixes[] = {"", [SF_LOWER_BOUND] = "_lower", [SF_UPPER_BOUND] = "_upper"};
    return suffixes[sf_answer_fields[field].bound];
}

/* For each question that has items: their dimension, and the field that labels them. */
static const struct {
    const char *dimension;
    sf_answer_field label;
} item_axes[SF_ASK_COUNT] = {
    [SF_ASK_TOP] = {"top", SF_TOP_VALUE},
    [SF_ASK_COUNTS] = {"counted", SF_COUNTED_VALUE},
    [SF_ASK_QUANTILES] = {"quantile", SF_QUANTILE_RANK},
    [SF_ASK_RANKS] = {"ranked", SF_RANKED_VALUE},
    [SF_ASK_HISTOGRAM] = {"bin", SF_BIN_LOW},
    [SF_ASK_SHIFTS] = {"quantile", SF_SHIFT_RANK},
    [SF_ASK_CHANGES] = {"change", SF_CHANGED_VALUE},
};

static bool is_kept(const sf_answer_table *table, sf_answer_field field) {
    return sf_answer_fields[field].name && sf_answer_table_has(table, field) &&
           (!sf_field_is_of_items(field) || table->sections[sf_answer_fields[field].ask].width);
}

static const sf_meaning *meaning_of(const sf_answer_table *table, sf_answer_field field) {
    return sf_answer_fields[field].quantity == SF_IS_VALUE ? sf_answer_meaning(table) : NULL;
}

/* ---- The flat shape ---- */

void sf_flat_layout_free(sf_flat_layout *layout) {
    for (size_t i = 0; i < layout->count; i++)
        free(layout->columns[i].name);
    free(layout->columns);
    *layout = (sf_flat_layout){0};
}

static const char *kind_suffix(const sf_answer_table *table) {
    return !sf_type_is_number(table->type) ? "_text" : sf_meaning_is_time(sf_answer_meaning(table)) ? "_time" : "";
}

/* An item goes by what was asked, as it was typed, or else by its place from 1. */
static char *flat_name(const sf_answers *answers, sf_answer_field field, size_t item, const char *kind) {
    const sf_field_info *info = &sf_answer_fields[field];
    const sf_questions *asked = &answers->questions;
    const sf_digits digits = sf_number_format(!sf_field_is_of_items(field) ? sf_real(0)
                                              : info->ask == SF_ASK_QUANTILES || info->ask == SF_ASK_SHIFTS
                                                  ? sf_real(asked->quantiles[item])
                                                  : sf_number(SF_UINT64, item + 1));
    const char *label = !sf_field_is_of_items(field) ? ""
                        : info->ask == SF_ASK_COUNTS ? asked->counts.items[item]
                        : info->ask == SF_ASK_RANKS  ? asked->ranks.items[item]
                                                     : digits.text;
    char *name;
    return asprintf(&name, "%s%s%s%s%s", info->name, sf_field_is_of_items(field) ? "_" : "", label,
                    info->quantity == SF_IS_VALUE ? kind : "", bound_suffix(field)) < 0
               ? NULL
               : name;
}

static sf_status add_flat(sf_flat_layout *layout, sf_records *taken, const char *name, sf_flat_column column,
                          sf_error *error) {
    sf_flat_column *slot = name ? SF_APPEND(layout->columns, layout->count) : NULL;
    if (slot) {
        *slot = column;
        slot->name = unique(taken, name);
    }
    return slot && slot->name ? SF_OK : sf_out_of_memory(error);
}

static sf_status lay_out(const sf_answers *answers, const sf_answer_table *table, sf_flat_layout *layout,
                         sf_records *taken, sf_error *error) {
    const sf_schema *schema = &answers->result->schema;
    SF_TRY(add_flat(layout, taken, "column", (sf_flat_column){.source = SF_FLAT_NAME}, error));
    for (size_t part = 0; part < sf_group_part_count(table); part++) {
        const sf_schema_field *field = sf_group_part_field(table, part);
        const word name = part < schema->key_count ? key_name(schema, part) : axis_name(field);
        SF_TRY(add_flat(layout, taken, name.text,
                        (sf_flat_column){.source = SF_FLAT_GROUP, .index = part, .meaning = &field->meaning}, error));
    }
    if (sf_meaning_units(sf_answer_meaning(table)))
        SF_TRY(add_flat(layout, taken, "units", (sf_flat_column){.source = SF_FLAT_UNITS}, error));
    if (sf_meaning_calendar(sf_answer_meaning(table)))
        SF_TRY(add_flat(layout, taken, "calendar", (sf_flat_column){.source = SF_FLAT_CALENDAR}, error));

    bool kinds_differ = false;
    for (size_t i = 0; i < answers->count; i++)
        kinds_differ |= strcmp(kind_suffix(&answers->tables[i]), kind_suffix(table)) != 0;
    // An item's fields stand together: a quantile and its bounds, and then the next quantile.
    for (sf_answer_field first = 0, end; first < SF_FIELD_COUNT; first = end) {
        const sf_ask ask = sf_answer_fields[first].ask;
        const bool has_items = sf_field_is_of_items(first);
        for (end = first + 1;
             has_items && end < SF_FIELD_COUNT && sf_field_is_of_items(end) && sf_answer_fields[end].ask == ask;)
            end++;
        for (size_t item = 0; item < (has_items ? table->sections[ask].width : 1); item++)
            for (sf_answer_field field = first; field < end; field++) {
                if (!is_kept(table, field))
                    continue;
                char *name = flat_name(answers, field, item, kinds_differ ? kind_suffix(table) : "");
                const sf_flat_column column = {NULL, SF_FLAT_FIELD, field, item, meaning_of(table, field)};
                const sf_status status = add_flat(layout, taken, name, column, error);
                free(name);
                SF_TRY(status);
            }
    }
    return SF_OK;
}

sf_status sf_flat_layout_of(const sf_answers *answers, const sf_answer_table *table, sf_flat_layout *layout,
                            sf_error *error) {
    sf_records taken = {0};
    *layout = (sf_flat_layout){0};
    const sf_status status = lay_out(answers, table, layout, &taken, error);
    sf_records_free(&taken);
    return status;
}

bool sf_flat_value(const sf_answer_table *table, const sf_flat_column *column, size_t row, sf_buffer *scratch,
                   sf_value *value) {
    if (column->source == SF_FLAT_GROUP)
        return sf_group_part(table, row, column->index, scratch, value);
    if (column->source == SF_FLAT_FIELD && !sf_field_is_of_items(column->field))
        return sf_answer_at(table, column->field, row, value);
    if (column->source == SF_FLAT_FIELD)
        return sf_answer_item(table, column->field, sf_answer_items(table, sf_answer_fields[column->field].ask, row),
                              column->index, value);
    const sf_meaning *meaning = sf_answer_meaning(table);
    const char *text = column->source == SF_FLAT_NAME    ? table->result->columns[table->column].name
                       : column->source == SF_FLAT_UNITS ? sf_meaning_units(meaning)
                                                         : sf_meaning_calendar(meaning);
    *value = (sf_value){.type = SF_TEXT, .text = sf_text_of(text)};
    return true;
}

/* Takes `name` over. The pointer lasts until the next variable is added. */
static sf_answer_variable *add_variable(sf_answer_dataset *dataset, char *name, sf_type type,
                                        const sf_meaning *meaning) {
    sf_answer_variable *variable = name ? SF_APPEND(dataset->variables, dataset->variable_count) : NULL;
    if (variable)
        *variable = (sf_answer_variable){.name = name, .values.type = type, .meaning = meaning};
    else
        free(name);
    return variable;
}

/* Likewise. */
static sf_status add_dimension(sf_answer_dataset *dataset, char *name, size_t length, sf_error *error) {
    sf_answer_dimension *dimension = name ? SF_APPEND(dataset->dimensions, dataset->dimension_count) : NULL;
    if (!dimension) {
        free(name);
        return sf_out_of_memory(error);
    }
    *dimension = (sf_answer_dimension){name, length};
    return SF_OK;
}

/* A key that format 1 saved may be of either kind, whatever the schema says. */
static void add_part(sf_series *series, bool exists, sf_value value) {
    if (exists && series->count == series->absent.length &&
        !memchr(sf_buffer_text(&series->absent).bytes, 0, series->count))
        series->type = sf_type_is_number(value.type) == sf_type_is_number(series->type) ? series->type : value.type;
    if (exists && sf_type_is_number(value.type) == sf_type_is_number(series->type))
        sf_series_add(series, value);
    else
        sf_series_add_absent(series);
}

static sf_type part_type(const sf_answer_table *table, size_t part) {
    const sf_schema *schema = &table->result->schema;
    const bool is_index =
        part >= schema->key_count && !sf_schema_axis_of(schema, table->column, part - schema->key_count)->coordinates;
    return is_index ? SF_INT64 : sf_group_part_field(table, part)->type;
}

static sf_status add_flat_variable(sf_answer_dataset *flat, const sf_answer_table *table, const sf_flat_column *column,
                                   sf_error *error) {
    const bool is_field = column->source == SF_FLAT_FIELD;
    const sf_type type = is_field                          ? table->fields[column->field].type
                         : column->source == SF_FLAT_GROUP ? part_type(table, column->index)
                                                           : SF_TEXT;
    sf_answer_variable *variable = add_variable(flat, strdup(column->name), type, column->meaning);
    if (!variable)
        return sf_out_of_memory(error);
    variable->rank = 1;
    variable->is_coordinate = column->source <= SF_FLAT_GROUP;
    variable->is_flag = is_field && sf_answer_fields[column->field].quantity == SF_IS_FLAG;
    variable->is_borrowed = is_field && !sf_field_is_of_items(column->field);
    if (variable->is_borrowed) {
        variable->values = table->fields[column->field];
        return SF_OK;
    }
    sf_buffer scratch = {0};
    sf_series_reserve(&variable->values, table->count);
    for (size_t row = 0; row < table->count; row++) {
        sf_value value = {0};
        const bool exists = sf_flat_value(table, column, row, &scratch, &value);
        add_part(&variable->values, exists, value);
    }
    sf_buffer_free(&scratch);
    return sf_series_status(&variable->values, error);
}

sf_status sf_answers_flat(const sf_answers *answers, size_t column, sf_answer_dataset *flat, sf_error *error) {
    const sf_answer_table *table = &answers->tables[column];
    sf_flat_layout layout;
    *flat = (sf_answer_dataset){0};
    sf_status status = sf_flat_layout_of(answers, table, &layout, error);
    if (status == SF_OK)
        status = add_dimension(flat, strdup("row"), table->count, error);
    for (size_t i = 0; i < layout.count && status == SF_OK; i++)
        status = add_flat_variable(flat, table, &layout.columns[i], error);
    sf_flat_layout_free(&layout);
    return status;
}

/* ---- The gridded shape ---- */

typedef struct {
    const sf_answers *answers;
    sf_answer_dataset *dataset;
    sf_records taken;
    sf_series united;
    sf_series keys;                       /* every key that any column has, in order: those, or a table's own */
    sf_buffer key_names;                  /* with spaces between, as CF lists coordinates */
    size_t item_dimensions[SF_ASK_COUNT]; /* each plus one; 0 if there is none */
    size_t group_dimension;               /* the first are the schema's axes */
} grid;

static sf_status add_attribute(sf_strings *attributes, const char *name, const char *text, sf_error *error) {
    if (!text)
        return SF_OK;
    SF_TRY(sf_strings_add(attributes, name, error));
    return sf_strings_add(attributes, text, error);
}

/* Adds a coordinate along the last dimension, and takes `name` over. */
static sf_status add_coordinate(grid *self, char *name, sf_type type, const sf_meaning *meaning,
                                sf_answer_variable **added, sf_error *error) {
    if (!(*added = add_variable(self->dataset, name, type, meaning)))
        return sf_out_of_memory(error);
    (*added)->is_coordinate = true;
    (*added)->dimensions[(*added)->rank++] = self->dataset->dimension_count - 1;
    return add_attribute(&(*added)->attributes, "units", meaning ? sf_meaning_units(meaning) : NULL, error);
}

/* What was asked about labels the items. Where the columns read it differently, it stands as it was typed. */
static sf_status add_item_dimension(grid *self, sf_ask ask, sf_error *error) {
    const sf_answers *answers = self->answers;
    const sf_answer_field label = item_axes[ask].label;
    const sf_answer_table *first = NULL;
    bool as_typed = false;
    for (const sf_answer_table *table = answers->tables; table < answers->tables + answers->count; table++)
        if (table->sections[ask].is_answered && table->sections[ask].width) {
            first = first ? first : table;
            as_typed |= table->type == SF_TUPLE || strcmp(kind_suffix(table), kind_suffix(first)) != 0;
        }
    if (!first)
        return SF_OK;
    const size_t width = first->sections[ask].width;
    SF_TRY(add_dimension(self->dataset, unique(&self->taken, item_axes[ask].dimension), width, error));
    self->item_dimensions[ask] = self->dataset->dimension_count;
    if (sf_answer_fields[label].name)
        return SF_OK;
    const sf_strings *typed = ask == SF_ASK_COUNTS  ? &answers->questions.counts
                              : ask == SF_ASK_RANKS ? &answers->questions.ranks
                                                    : NULL;
    const sf_value *labels = first->labels[label];
    for (size_t i = 0; i < width; i++)
        as_typed |= sf_type_is_number(labels[i].type) != sf_type_is_number(labels->type);
    as_typed = as_typed && typed;
    sf_answer_variable *variable;
    SF_TRY(add_coordinate(self, strdup(self->dataset->dimensions[self->dataset->dimension_count - 1].name),
                          as_typed ? SF_TEXT : labels->type, as_typed ? NULL : meaning_of(first, label), &variable,
                          error));
    for (size_t i = 0; i < width; i++)
        sf_series_add(&variable->values,
                      as_typed ? (sf_value){.type = SF_TEXT, .text = sf_text_of(typed->items[i])} : labels[i]);
    return sf_series_status(&variable->values, error);
}

/* Both are in order; the table has a key once for each of its cells. */
static sf_status unite_keys(sf_series *keys, const sf_series *more, sf_error *error) {
    sf_series both = {.type = SF_TUPLE};
    sf_series_reserve(&both, sf_max(keys->count, more->count));
    for (size_t i = 0, j = 0; i < keys->count || j < more->count;) {
        const bool is_ours = j == more->count || (i < keys->count && sf_text_compare(sf_series_at(keys, i).text,
                                                                                     sf_series_at(more, j).text) <= 0);
        const sf_value next = is_ours ? sf_series_at(keys, i++) : sf_series_at(more, j++);
        if (!both.count || both.text.failed || !sf_text_equal(sf_series_at(&both, both.count - 1).text, next.text))
            sf_series_add_any(&both, next);
    }
    sf_series_free(keys);
    *keys = both;
    return sf_series_status(keys, error);
}

static sf_status add_group_dimension(grid *self, sf_error *error) {
    const sf_schema *schema = &self->answers->result->schema;
    const bool has_each_once = self->answers->count == 1 && !self->answers->tables->cells.count;
    for (size_t i = 0; i < self->answers->count && !has_each_once; i++)
        SF_TRY(unite_keys(&self->united, &self->answers->tables[i].keys, error));
    self->keys = has_each_once ? self->answers->tables->keys : self->united;
    self->group_dimension = self->dataset->dimension_count;
    SF_TRY(add_dimension(self->dataset, unique(&self->taken, "group"), self->keys.count, error));
    for (size_t key = 0; key < schema->key_count; key++) {
        const sf_schema_field *field = &schema->keys[key];
        sf_answer_variable *variable;
        SF_TRY(add_coordinate(self, unique(&self->taken, key_name(schema, key).text), field->type, &field->meaning,
                              &variable, error));
        SF_TRY(add_attribute(&variable->attributes, "long_name", field->name, error));
        sf_put_bytes(&self->key_names, " ", key > 0);
        sf_put_bytes(&self->key_names, variable->name, strlen(variable->name));
        sf_buffer scratch = {0};
        sf_series_reserve(&variable->values, self->keys.count);
        for (size_t i = 0; i < self->keys.count; i++) {
            const sf_text tuple = sf_series_at(&self->keys, i).text;
            sf_cursor parts = sf_cursor_over(tuple.bytes, tuple.length);
            sf_value value = {0};
            bool exists = false;
            for (size_t part = 0; part <= key; part++)
                exists = sf_tuple_get(&parts, &scratch, &value);
            add_part(&variable->values, exists, value);
        }
        sf_buffer_free(&scratch);
        SF_TRY(sf_series_status(&variable->values, error));
    }
    sf_put_u8(&self->key_names, 0);
    return sf_buffer_status(&self->key_names, error);
}

static sf_status add_axis_dimension(grid *self, const sf_schema_axis *axis, char *name, sf_error *error) {
    SF_TRY(add_dimension(self->dataset, name, axis->length, error));
    if (!axis->coordinates)
        return SF_OK;
    sf_answer_variable *variable;
    SF_TRY(add_coordinate(self, strdup(name), axis->field.type, &axis->field.meaning, &variable, error));
    for (size_t i = 0; i < axis->length; i++)
        sf_series_add(&variable->values, sf_value_at(axis->field.type, axis->coordinates, i));
    return sf_series_status(&variable->values, error);
}

static sf_status place_rows(const grid *self, const sf_answer_table *table, size_t places, size_t **rows,
                            sf_error *error) {
    const uint64_t cells = sf_schema_cell_count(&table->result->schema, table->column);
    *rows = NULL;
    if (table->count == places)
        return SF_OK;
    size_t **kept = SF_APPEND(self->dataset->row_lists, self->dataset->row_list_count);
    if (!kept || !(*rows = *kept = calloc(places + 1, sizeof **rows)))
        return sf_out_of_memory(error);
    for (size_t row = 0, group = 0; row < table->count; row++) {
        while (table->keys.count &&
               !sf_text_equal(sf_series_at(&self->keys, group).text, sf_series_at(&table->keys, row).text))
            group++;
        (*rows)[group * cells + (table->cells.count ? sf_series_at(&table->cells, row).uint64 : 0)] = row + 1;
    }
    return SF_OK;
}

static sf_item_range items_at(const sf_answer_variable *variable, size_t place) {
    const size_t number = variable->rows ? variable->rows[place] : place + 1;
    if (!number || variable->table->labels[variable->field])
        return (sf_item_range){0};
    return sf_field_is_of_items(variable->field)
               ? sf_answer_items(variable->table, sf_answer_fields[variable->field].ask, number - 1)
               : (sf_item_range){number - 1, 1};
}

/* A table has a row's items together, and a grid an item's places. Numbers can be turned round in one pass. */
static void load_numbers(sf_answer_variable *variable, size_t width) {
    const sf_series *source = &variable->table->fields[variable->field];
    const bool is_tally = variable->field == SF_TOTAL_ROWS || variable->field == SF_TOTAL_MISSING;
    const size_t places = variable->places, count = width * places;
    sf_series *values = &variable->values;
    sf_bits *words = sf_put_space(&values->words, count * sizeof *words);
    uint8_t *absent = NULL;
    for (size_t place = 0; words && place < places; place++) {
        const sf_item_range items = items_at(variable, place);
        for (size_t item = 0, at = place; item < width; item++, at += places) {
            const bool exists = item < items.count && sf_series_has(source, items.first + item);
            words[at] = exists                       ? sf_series_at(source, items.first + item).uint64
                        : values->type == SF_FLOAT64 ? sf_real(NAN).uint64
                                                     : 0;
            if (exists || (is_tally && !items.count))
                continue;
            if (!absent && (absent = sf_put_space(&values->absent, count)))
                memset(absent, 0, count);
            if (absent)
                absent[at] = 1;
        }
    }
    values->count = words ? count : 0;
}

sf_status sf_answer_variable_load(sf_answer_variable *variable, sf_error *error) {
    const sf_answer_table *table = variable->table;
    const sf_answer_field field = variable->field;
    const sf_ask ask = sf_answer_fields[field].ask;
    const bool has_items = sf_field_is_of_items(field);
    if (!table)
        return SF_OK;
    if ((variable->is_borrowed = !has_items && !variable->rows)) {
        variable->values = table->fields[field];
        return SF_OK;
    }
    const size_t width = has_items ? table->sections[ask].width : 1;
    sf_series_reserve(&variable->values, width * variable->places);
    if (sf_type_is_number(variable->values.type) && !table->labels[field]) {
        load_numbers(variable, width);
        return sf_series_status(&variable->values, error);
    }
    for (size_t item = 0; item < width; item++)
        for (size_t place = 0; place < variable->places; place++) {
            sf_value value;
            if (sf_answer_item(table, field, items_at(variable, place), item, &value))
                sf_series_add(&variable->values, value);
            else
                sf_series_add_absent(&variable->values);
        }
    return sf_series_status(&variable->values, error);
}

static sf_status add_answer(grid *self, const sf_answer_table *table, sf_answer_field field, const char *prefix,
                            const size_t *rows, size_t places, sf_error *error) {
    const sf_schema *schema = &table->result->schema;
    const sf_schema_column *column = &schema->columns[table->column];
    const sf_field_info *info = &sf_answer_fields[field];
    char name[2 * sizeof(word)];
    snprintf(name, sizeof name, "%s_%s%s", prefix, info->name, bound_suffix(field));
    sf_answer_variable *variable =
        add_variable(self->dataset, unique(&self->taken, name), table->fields[field].type, meaning_of(table, field));
    if (!variable)
        return sf_out_of_memory(error);
    const bool is_shared = table->labels[field];
    variable->is_flag = info->quantity == SF_IS_FLAG;
    if (sf_field_is_of_items(field))
        variable->dimensions[variable->rank++] = self->item_dimensions[info->ask] - 1;
    if (schema->key_count && !is_shared)
        variable->dimensions[variable->rank++] = self->group_dimension;
    for (size_t i = 0; i < column->axis_count && !is_shared; i++)
        variable->dimensions[variable->rank++] = column->axes[i];
    variable->table = table;
    variable->field = field;
    variable->rows = rows;
    variable->places = is_shared ? 1 : places;

    const bool is_weighted_sum = schema->weight.name && field - info->bound == SF_STATS_SUM;
    const bool has_units = (info->quantity == SF_IS_VALUE || info->quantity == SF_IS_MEASURE) && !is_weighted_sum;
    sf_strings *attributes = &variable->attributes;
    SF_TRY(sf_strings_add(attributes, "long_name", error));
    SF_TRY(sf_strings_addf(attributes, error, "%s: %s", column->field.name, info->about));
    SF_TRY(add_attribute(attributes, "units", has_units ? sf_meaning_units(&column->field.meaning) : NULL, error));
    const sf_digits unwritten = sf_number_format(sf_number(SF_UINT64, table->result->columns[table->column].unwritten));
    SF_TRY(add_attribute(attributes, "unwritten",
                         field == SF_TOTAL_ROWS && *unwritten.text != '0' ? unwritten.text : NULL, error));
    return add_attribute(attributes, "coordinates",
                         schema->key_count && !is_shared ? (char *)self->key_names.bytes : NULL, error);
}

static sf_status add_table(grid *self, const sf_answer_table *table, sf_error *error) {
    const sf_schema *schema = &table->result->schema;
    const word prefix = name_among(&schema->columns[table->column].field, &schema->columns->field, schema->column_count,
                                   sizeof *schema->columns);
    size_t places, *rows;
    if (__builtin_mul_overflow(schema->key_count ? self->keys.count : 1, sf_schema_cell_count(schema, table->column),
                               &places))
        return sf_out_of_memory(error);
    SF_TRY(place_rows(self, table, places, &rows, error));
    for (sf_answer_field field = 0; field < SF_FIELD_COUNT; field++)
        if (is_kept(table, field))
            SF_TRY(add_answer(self, table, field, prefix.text, rows, places, error));
    return SF_OK;
}

static sf_status add_all(grid *self, sf_error *error) {
    const sf_answers *answers = self->answers;
    const sf_schema *schema = &answers->result->schema;
    // The data's own axes come first, so that no name of ours displaces one.
    for (size_t i = 0; i < schema->axis_count; i++)
        SF_TRY(add_axis_dimension(self, &schema->axes[i], unique(&self->taken, axis_name(&schema->axes[i].field).text),
                                  error));
    for (sf_ask ask = 0; ask < SF_ASK_COUNT; ask++)
        if (item_axes[ask].dimension)
            SF_TRY(add_item_dimension(self, ask, error));
    if (schema->key_count)
        SF_TRY(add_group_dimension(self, error));
    for (size_t i = 0; i < answers->count; i++)
        SF_TRY(add_table(self, &answers->tables[i], error));

    sf_strings *attributes = &self->dataset->attributes;
    SF_TRY(add_attribute(attributes, "Conventions", "CF-1.8", error));
    SF_TRY(add_attribute(attributes, "history", answers->command, error));
    return add_attribute(attributes, "confidence", sf_number_format(sf_real(answers->questions.confidence)).text,
                         error);
}

sf_status sf_answers_lay_out_grid(const sf_answers *answers, sf_answer_dataset *gridded, sf_error *error) {
    grid self = {.answers = answers, .dataset = gridded, .united.type = SF_TUPLE};
    *gridded = (sf_answer_dataset){0};
    const sf_status status = add_all(&self, error);
    sf_records_free(&self.taken);
    sf_series_free(&self.united);
    sf_buffer_free(&self.key_names);
    return status;
}

sf_status sf_answers_gridded(const sf_answers *answers, sf_answer_dataset *gridded, sf_error *error) {
    SF_TRY(sf_answers_lay_out_grid(answers, gridded, error));
    for (size_t i = 0; i < gridded->variable_count; i++)
        SF_TRY(sf_answer_variable_load(&gridded->variables[i], error));
    return SF_OK;
}
