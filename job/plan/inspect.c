#include "job/plan/inspect.h"

#include "io/stamp.h"
#include "sketches/base/array.h"
#include "sketches/base/numbers.h"

#include <math.h>
#include <xxhash.h>

enum {
    /* Each dataset that is read in step holds a chunk in memory. */
    MOST_DATASETS_IN_STEP = 16,
    /* A column alone takes long steps. Fields of one record take short ones, to find it still in the cache. */
    LONG_STEP = 1 << 20,
    SHORT_STEP = 1 << 15,
    /* Opening a dataset takes about as long as scanning this many rows. */
    OPENING_COST = 20000,
};

/* A column of the result that the request asks of this file. */
typedef struct {
    const char *name;
    const sf_part *parts;
    size_t part_count;
    bool is_pooled;
    bool is_required; /* named on its own or pooled, so that leaving it out is an error */
} wanted_column;

typedef struct {
    sf_clauses *clauses;
    sf_lookup file;
    sf_buffer entries, scratch;
    sf_records *shared;
    sf_records seen; /* each column's name and last part */
    size_t taken, unmatched;
    int blame; /* how well `failure` tells why no column was taken */
    sf_error failure;

    /* The task that the next column may join. */
    sf_binding binding;
    sf_grid *grid;
    sf_task task;
    sf_buffer columns;
    size_t column_count, dataset_count;
    uint64_t last_dataset, written_rows;
    double wanted_share;

    /* The schema that it may join, and the companions of its columns. */
    sf_schema schema;
    sf_buffer companions;
    bool schema_is_pooled;
} inspection;

/* Takes the bytes out of `scratch`. */
static sf_status share(inspection *work, uint64_t *hash, sf_error *error) {
    const sf_text record = sf_buffer_text(&work->scratch);
    work->scratch.length = 0;
    *hash = XXH3_64bits(record.bytes, record.length);
    return !work->scratch.failed && sf_records_intern(work->shared, record, &(size_t){0}) ? SF_OK
                                                                                          : sf_out_of_memory(error);
}

/* Schemas */

static sf_status end_schema(inspection *work, sf_error *error) {
    if (!work->schema.column_count)
        return SF_OK;
    sf_put_u8(&work->scratch, SF_REPORT_SCHEMA);
    sf_put_schema(&work->scratch, &work->schema);
    sf_schema_free(&work->schema);
    uint64_t hash;
    SF_TRY(share(work, &hash, error));
    sf_put_u8(&work->entries, SF_REPORT_SCHEMA);
    sf_put_u64(&work->entries, hash);
    return SF_OK;
}

static sf_schema_field field_of(const sf_clauses *clauses, const sf_term *term) {
    return (sf_schema_field){.name = term->is_file ? SF_FILE_KEY : term->name,
                             .definition =
                                 !term->is_file && sf_expressions_find(&clauses->lets, term->name) ? term->text : NULL,
                             .type = term->type,
                             .meaning = term->meaning};
}

static sf_status start_schema(sf_schema *schema, const sf_binding *binding, sf_error *error) {
    const sf_clauses *clauses = binding->clauses;
    double rate = 0;
    for (size_t i = 0; i < clauses->sets.count; i++)
        rate = fmax(rate, clauses->sets.items[i].false_positive_rate);
    for (sf_term **condition = binding->conditions; condition < binding->conditions + binding->condition_count;
         condition++)
        SF_TRY(sf_schema_add_condition(schema, (*condition)->text, (*condition)->is_uncertain ? rate : 0, error));
    for (size_t i = 0; i < binding->key_count; i++) {
        const sf_schema_field key = field_of(clauses, binding->keys[i]);
        SF_TRY(sf_schema_add_key(schema, &key, error));
    }
    if (binding->weight) {
        const sf_schema_field weight = field_of(clauses, binding->weight);
        SF_TRY(sf_schema_set_weight(schema, &weight, error));
    }
    for (size_t i = 0; i < clauses->over.count; i++)
        SF_TRY(sf_strings_add(&schema->over, clauses->over.items[i], error));
    return sf_schema_set_reading(schema, &clauses->request->source.missing, clauses->request->source.raw, error);
}

static sf_schema_field field_of_part(const sf_binding *binding, const sf_bound_part *part) {
    if (part->term)
        return (sf_schema_field){part->term->name, part->term->text, part->term->type, .meaning = part->term->meaning};
    const sf_column *column = binding->slots[part->slot].column;
    return (sf_schema_field){column->selector, NULL, column->type, .meaning = column->meaning};
}

static const char *kind_of(const sf_schema_field *field) {
    const sf_meaning *meaning = &field->meaning;
    if (sf_meaning_is_time(meaning))
        return sf_meaning_calendar(meaning) ? sf_meaning_calendar(meaning) : "datetime64[ns]";
    if (meaning->unit && strstr(meaning->unit, "64["))
        return meaning->unit;
    return sf_type_is_number(field->type) ? "numbers" : "text";
}

/* A key's unit is the kinds of its parts, so that merges and sets refuse keys that could never be equal. */
static sf_status add_composite_key(sf_schema *schema, const sf_binding *binding, const char *name, sf_error *error) {
    sf_schema_field key = {(char *)name, .type = SF_TUPLE, .meaning.type_name = "tuple"};
    sf_buffer unit = {0}, definition = {0};
    sf_status status = SF_OK;
    bool is_defined = false;
    for (size_t i = 0; i < binding->part_count; i++) {
        const sf_schema_field part = field_of_part(binding, &binding->parts[i]);
        const char *before = i ? ", " : "keys of (", *kind = kind_of(&part),
                   *text = part.definition ? part.definition : part.name;
        sf_put_bytes(&unit, before, strlen(before));
        sf_put_bytes(&unit, kind, strlen(kind));
        sf_put_bytes(&definition, text, strlen(text));
        sf_put_u8(&definition, i + 1 < binding->part_count ? ',' : '\0');
        is_defined |= part.definition != NULL;
        for (size_t j = 0; j < part.meaning.applied.count && status == SF_OK; j++)
            status = sf_strings_addf(&key.meaning.applied, error, "%s %s", part.name, part.meaning.applied.items[j]);
    }
    sf_put_bytes(&unit, ")", sizeof ")");
    key.meaning.unit = (char *)unit.bytes;
    key.definition = is_defined ? (char *)definition.bytes : NULL;
    if (status == SF_OK)
        status = unit.failed || definition.failed ? sf_out_of_memory(error) : sf_schema_add_column(schema, &key, error);
    sf_strings_free(&key.meaning.applied);
    sf_buffer_free(&unit);
    sf_buffer_free(&definition);
    return status;
}

static bool same_bytes(const sf_buffer *a, const sf_buffer *b) {
    return sf_text_equal(sf_buffer_text(a), sf_buffer_text(b));
}

/* Columns share a schema unless that would hide something from the check that joins schemas. */
static sf_status prepare_schema(inspection *work, const wanted_column *column, const sf_binding *binding,
                                sf_error *error) {
    if (column->is_pooled || work->schema_is_pooled || !same_bytes(&work->companions, &binding->companions))
        SF_TRY(end_schema(work, error));
    work->schema_is_pooled = column->is_pooled;
    if (work->schema.column_count)
        return SF_OK;
    sf_schema_free(&work->schema);
    work->companions.length = 0;
    sf_put_bytes(&work->companions, binding->companions.bytes, binding->companions.length);
    return start_schema(&work->schema, binding, error);
}

static sf_status add_to_schema(inspection *work, const wanted_column *column, const sf_binding *binding,
                               sf_error *error) {
    sf_schema_field field = field_of_part(binding, binding->parts);
    field.name = (char *)column->name;
    SF_TRY(column->part_count > 1 ? add_composite_key(&work->schema, binding, column->name, error)
                                  : sf_schema_add_column(&work->schema, &field, error));
    if (work->grid)
        SF_TRY(sf_grid_keep_axes(work->grid, &work->schema, work->schema.column_count - 1, error));
    for (size_t i = 0; i < binding->names.count; i += 2) {
        sf_put_u8(&work->scratch, SF_REPORT_NAME);
        sf_put_name(&work->scratch, binding->names.items[i]);
        sf_put_name(&work->scratch, binding->names.items[i + 1]);
        SF_TRY(share(work, &(uint64_t){0}, error));
    }
    return SF_OK;
}

/* Tasks */

/* Whether rows without storage pass at once, however many they are. */
static bool skips_unwritten(const inspection *work) {
    return !work->grid || sf_grid_is_separable(work->grid);
}

static void end_task(inspection *work) {
    sf_task *task = &work->task;
    if (work->column_count) {
        const sf_column *lead = sf_binding_lead(&work->binding);
        const uint64_t cost = sf_add_saturating(task->cost, lead->stored_bytes / 8);
        task->cost = sf_add_saturating((uint64_t)((long double)cost * work->wanted_share), OPENING_COST);
        task->rows = (uint64_t)((long double)task->rows * work->wanted_share);
        const bool is_tally = task->walk == SF_WALK_TALLY;
        uint64_t step = is_tally && work->column_count > 1 ? sf_max(SHORT_STEP / work->column_count, 256) : LONG_STEP;
        if (skips_unwritten(work))
            step *= sf_max(1, sf_min(lead->rows / sf_max(work->written_rows, step), UINT32_MAX));
        task->step = sf_max(step / task->grain, 1) * task->grain;
        task->wanted.first -= task->wanted.first % task->grain;
        task->companions = sf_buffer_text(&work->binding.companions);
        task->columns = sf_buffer_text(&work->columns);
        sf_put_u8(&work->entries, SF_REPORT_TASK);
        sf_put_task(&work->entries, task);
        work->entries.failed |= work->columns.failed;
    }
    sf_grid_free(work->grid);
    sf_binding_free(&work->binding);
    work->grid = NULL;
    work->columns.length = work->column_count = work->dataset_count = work->written_rows = 0;
}

/* Takes the binding over. */
static sf_status start_task(inspection *work, sf_binding *binding, sf_error *error) {
    end_task(work);
    work->binding = *binding;
    *binding = (sf_binding){0};
    const sf_column *lead = sf_binding_lead(&work->binding);
    const sf_walk walk = sf_binding_walk(&work->binding);
    const uint64_t positions = walk == SF_WALK_ROWS ? lead->rows : lead->positions;
    sf_grid_extent extent = {{0, positions}, .share = 1, .cells = 1, .cuts = {1, 1}};
    if (sf_binding_needs_grid(&work->binding)) {
        SF_TRY(sf_grid_create(&work->binding, walk, &work->grid, error));
        extent = sf_grid_measure(work->grid);
    }
    work->wanted_share = extent.share;
    work->task = (sf_task){
        0, walk, positions, .grain = 1, .wanted = extent.positions, .cells = extent.cells, .cuts = extent.cuts};
    return SF_OK;
}

static uint64_t dataset_of(const sf_binding *binding) {
    const sf_bound_part *last = &binding->parts[binding->part_count - 1];
    return (last->term ? sf_binding_lead(binding) : binding->slots[last->slot].column)->dataset;
}

static bool joins_task(const inspection *work, const sf_binding *next) {
    const sf_binding *first = &work->binding;
    const sf_walk walk = work->task.walk;
    if (!work->column_count || sf_binding_walk(next) != walk || !same_bytes(&first->companions, &next->companions))
        return false;
    const bool same_dataset = dataset_of(next) == work->last_dataset;
    if (walk == SF_WALK_TALLY)
        return same_dataset;
    const sf_column *lead = sf_binding_lead(first), *other = sf_binding_lead(next);
    return sf_same_axes(lead, other) && (walk == SF_WALK_ROWS || lead->tiling == other->tiling) &&
           sf_binding_needs_grid(next) == (work->grid != NULL) &&
           (same_dataset || (first->companions.length && work->dataset_count < MOST_DATASETS_IN_STEP));
}

static bool has_slot(const sf_binding *binding, const sf_slot *slot) {
    for (size_t i = 0; i < binding->slot_count; i++)
        if (strcmp(binding->slots[i].column->selector, slot->column->selector) == 0)
            return true;
    return false;
}

static void add_to_task(inspection *work, const wanted_column *column, const sf_binding *binding) {
    sf_task *task = &work->task;
    for (const sf_slot *slot = binding->slots; slot < binding->slots + binding->slot_count; slot++) {
        if (!slot->in_step || (work->column_count && has_slot(&work->binding, slot)))
            continue;
        // Cutting at the largest chunks splits a smaller one only where two shares meet.
        task->grain = sf_max(task->grain, task->walk == SF_WALK_ROWS ? slot->column->row_grain : slot->column->grain);
        task->cost =
            sf_add_saturating(task->cost, skips_unwritten(work) ? slot->column->written_rows : slot->column->rows);
        work->written_rows = sf_max(work->written_rows, slot->column->written_rows);
    }
    const uint64_t rows = sf_binding_lead(binding)->rows;
    task->rows = sf_add_saturating(task->rows, rows);
    work->dataset_count += !work->column_count++ || dataset_of(binding) != work->last_dataset;
    work->last_dataset = dataset_of(binding);
    sf_put_name(&work->columns, column->name);
    sf_put_varint(&work->columns, rows);
    sf_put_varint(&work->columns, column->part_count);
    for (const sf_part *part = column->parts; part < column->parts + column->part_count; part++) {
        const char *name = part->column ? part->column->selector : part->definition->name;
        sf_put_varint(&work->columns, strlen(name) + 2);
        sf_put_u8(&work->columns, part->column ? SF_STORED : SF_DEFINED);
        sf_put_bytes(&work->columns, name, strlen(name) + 1);
    }
}

/* Columns */

static sf_status bind_column(inspection *work, const wanted_column *column, sf_binding *own, sf_error *error) {
    const sf_column *stored = column->parts->column;
    if (stored && stored->problem)
        return column->is_required ? sf_fail(error, "%s: %s", stored->selector, stored->problem)
                                   : sf_fail(error, "%s", stored->problem);
    SF_TRY(sf_binding_start(own, work->clauses, &work->file, column->parts, column->part_count, error));
    SF_TRY(sf_binding_check_coordinates(own, error));
    SF_TRY(prepare_schema(work, column, own, error));
    const bool joins = joins_task(work, own);
    if (!joins)
        SF_TRY(start_task(work, own, error));
    const sf_binding *binding = joins ? own : &work->binding;
    SF_TRY(add_to_schema(work, column, binding, error));
    add_to_task(work, column, binding);
    return SF_OK;
}

static sf_status take_column(inspection *work, const wanted_column *column, sf_error *error) {
    const sf_part *last = &column->parts[column->part_count - 1];
    const size_t known = work->seen.count;
    sf_put_name(&work->scratch, column->name);
    sf_put_name(&work->scratch, last->column ? last->column->selector : "");
    const bool noted =
        !work->scratch.failed && sf_records_intern(&work->seen, sf_buffer_text(&work->scratch), &(size_t){0});
    work->scratch.length = 0;
    if (!noted)
        return sf_out_of_memory(error);
    if (work->seen.count == known)
        return column->part_count > 1 ? sf_misuse(error, "the key %s is given twice", column->name) : SF_OK;

    sf_binding binding = {0};
    const sf_status status = bind_column(work, column, &binding, error);
    sf_binding_free(&binding);
    work->taken += status == SF_OK;
    if (status == SF_OK || column->is_required || error->kind != SF_BAD_INPUT)
        return status;
    end_task(work);
    sf_put_u8(&work->entries, SF_REPORT_SKIPPED);
    sf_put_name(&work->entries, column->name);
    sf_put_name(&work->entries, error->message);
    // If nothing else is taken, a column that is itself readable tells best why.
    const int blame = last->column && last->column->problem ? 1 : 2;
    if (blame > work->blame && blame == 1)
        sf_error_set(&work->failure, "no column can be read: %s: %s", column->name, error->message);
    else if (blame > work->blame)
        work->failure = *error;
    work->blame = (int)sf_max((uint64_t)blame, (uint64_t)work->blame);
    return SF_OK;
}

/* `selector` is NULL for every column, and `number` its place among the request's selectors and keys. */
static sf_status take_selected(inspection *work, const char *selector, size_t number, sf_error *error) {
    const sf_expression *definition = selector ? sf_expressions_find(&work->clauses->lets, selector) : NULL;
    if (definition)
        return take_column(work, &(wanted_column){selector, &(sf_part){NULL, definition}, 1, .is_required = true},
                           error);
    const bool is_pattern = !selector || (*sf_find_unescaped(selector, "*") && !*sf_find_unescaped(selector, "="));
    sf_columns found;
    const sf_status status = sf_lookup_select(&work->file, selector, &found, error);
    if (status != SF_OK && selector && is_pattern && found.no_match) {
        sf_put_u8(&work->entries, SF_REPORT_UNMATCHED);
        sf_put_varint(&work->entries, number);
        sf_put_name(&work->entries, error->message);
        work->unmatched++;
        return SF_OK;
    }
    SF_TRY(status);
    for (const sf_column *each = found.items; each < found.items + found.count; each++) {
        const wanted_column column = {found.pool ? found.pool : each->selector, &(sf_part){each, NULL}, 1,
                                      found.pool != NULL, found.pool || (!is_pattern && found.count == 1)};
        SF_TRY(take_column(work, &column, error));
    }
    return SF_OK;
}

static sf_status take_key_parts(inspection *work, const sf_strings *typed, sf_part *parts, sf_buffer *name,
                                sf_error *error) {
    for (size_t i = 0; i < typed->count; i++) {
        const char *part = typed->items[i] + strspn(typed->items[i], " ");
        if (!(parts[i].definition = sf_expressions_find(&work->clauses->lets, part))) {
            SF_TRY(sf_lookup_find(&work->file, part, i ? parts->column : NULL, &parts[i].column, &(bool){0}, error));
            part = parts[i].column->selector;
        }
        sf_put_bytes(name, part, strlen(part));
        sf_put_u8(name, i + 1 < typed->count ? ',' : '\0');
    }
    SF_TRY(sf_buffer_status(name, error));
    return take_column(work, &(wanted_column){sf_buffer_text(name).bytes, parts, typed->count, .is_required = true},
                       error);
}

static sf_status take_key(inspection *work, const char *key, size_t number, sf_error *error) {
    sf_strings typed = {0};
    sf_buffer name = {0};
    sf_status status = sf_strings_split(&typed, key, error);
    sf_part *parts = calloc(typed.count + 1, sizeof *parts);
    if (status == SF_OK && !parts)
        status = sf_out_of_memory(error);
    if (status == SF_OK)
        status = typed.count == 1 ? take_selected(work, key, number, error)
                                  : take_key_parts(work, &typed, parts, &name, error);
    free(parts);
    sf_strings_free(&typed);
    sf_buffer_free(&name);
    return status;
}

static sf_status write_report(inspection *work, sf_file_stamp *stamp, sf_buffer *out, sf_error *error) {
    const sf_request *request = work->clauses->request;
    SF_TRY(sf_source_open(work->file.path, &request->source, &work->file.source, error));
    SF_TRY(sf_file_stamp_of(work->file.path, stamp, error));
    if (!request->selectors.count && !request->keys.count)
        SF_TRY(take_selected(work, NULL, 0, error));
    for (size_t i = 0; i < request->selectors.count; i++)
        SF_TRY(take_selected(work, request->selectors.items[i], i, error));
    for (size_t i = 0; i < request->keys.count; i++)
        SF_TRY(take_key(work, request->keys.items[i], request->selectors.count + i, error));
    if (!work->taken && (work->blame || !work->unmatched))
        return sf_fail(error, "%s", work->blame ? work->failure.message : "it has no columns");
    end_task(work);
    SF_TRY(end_schema(work, error));
    sf_source_put_snapshot(work->file.source, &work->scratch);
    sf_put_name(out, "");
    sf_put_stamp(out, stamp);
    sf_put_u64(out, sf_source_reach(work->file.source));
    sf_put_text(out, sf_buffer_text(&work->scratch));
    sf_put_bytes(out, work->entries.bytes, work->entries.length);
    out->failed |= work->entries.failed || work->scratch.failed || work->companions.failed;
    return SF_OK;
}

sf_status sf_inspect(sf_clauses *clauses, const char *path, sf_buffer *out, sf_records *shared, sf_error *error) {
    inspection work = {clauses, .file = {.path = path}, .shared = shared};
    sf_file_stamp stamp = {0};
    const sf_status status = write_report(&work, &stamp, out, error);
    end_task(&work);
    sf_schema_free(&work.schema);
    sf_lookup_close(&work.file);
    sf_records_free(&work.seen);
    sf_buffer *buffers[] = {&work.entries, &work.scratch, &work.columns, &work.companions};
    for (size_t i = 0; i < SF_COUNT_OF(buffers); i++)
        sf_buffer_free(buffers[i]);
    free(stamp.path);
    if (status == SF_FAILED && error->kind == SF_BAD_INPUT && clauses->request->skip_bad_files)
        sf_put_name(out, error->message);
    else
        SF_TRY(sf_within(status, error, "%s", path));
    return sf_buffer_status(out, error);
}
