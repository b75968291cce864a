#include "job/scan/scanner.h"

#include "job/expression/mistakes.h"
#include "job/filter/set.h"
#include "job/scan/tuples.h"
#include "job/scan/zeros.h"
#include "sketches/base/array.h"
#include "sketches/base/numbers.h"
#include "sketches/base/random.h"

#include <float.h>
#include <inttypes.h>
#include <xxhash.h>

/* So many rows that are alike in every column are worked out as one. */
enum { LEAST_ALIKE = 2 * SF_BATCH_ROWS };

/* A column that is read in step. Readers cut their vectors as it suits them, so each is used up by parts. */
typedef struct {
    size_t slot;
    sf_reader *reader;
    sf_vector vector;
    size_t used;
    uint64_t alike; /* how many of the rows from there on are known to be the same */
} stream;

typedef struct {
    size_t first_part, part_count; /* in the binding */
    uint64_t unwritten;            /* already added to the scanner's */
    sf_tuple_room *tuples;         /* for a composite key */
} open_column;

struct sf_open_task {
    const sf_work *work;
    sf_binding binding;
    sf_grid *grid;
    sf_zeros *zeros; /* if it is read by its entries */
    sf_frame frame;  /* what the frames of the current stretch have in common */
    stream *streams; /* in the order of their slots */
    size_t stream_count;
    open_column *columns;
    size_t *column_numbers, column_count;
    bool makes_tallies;
    sf_doubt_tally *doubt; /* since the sink's were last added to; NULL if it takes none, or there is no doubt */

    sf_vector *slots, *parts, *values, *keys, *carried;
    sf_vector *room; /* of all those but the grid's slots */
};
typedef struct sf_open_task open_task;

/* Opening and closing */

static void close_task(sf_scanner *scanner) {
    open_task *task = scanner->task;
    if (!task)
        return;
    for (size_t i = 0; i < task->stream_count; i++)
        sf_reader_close(task->streams[i].reader);
    for (size_t i = 0; i < task->column_count; i++) {
        if (task->columns[i].tuples)
            sf_buffer_free(&task->columns[i].tuples->bytes);
        free(task->columns[i].tuples);
    }
    sf_zeros_free(task->zeros);
    sf_grid_free(task->grid);
    sf_binding_free(&task->binding);
    free(task->streams);
    free(task->columns);
    free(task->column_numbers);
    free(task->room);
    free(task->doubt);
    free(task);
    scanner->task = NULL;
}

static sf_status bind_column(sf_scanner *scanner, sf_task_column *column, sf_part *parts, sf_error *error) {
    open_task *task = scanner->task;
    for (sf_part *part = parts; part < parts + column->part_count; part++) {
        const char *name = sf_get_name(&column->parts);
        if (*name == SF_DEFINED)
            part->definition = sf_expressions_find(&scanner->plan->clauses->lets, name + 1);
        else
            SF_TRY(sf_lookup_find(&scanner->file, name + 1, NULL, &part->column, &(bool){0}, error));
    }
    open_column *opened = &task->columns[task->column_count++];
    *opened = (open_column){task->binding.part_count, column->part_count, 0, NULL};
    if (column->part_count > 1 && !(opened->tuples = calloc(1, sizeof *opened->tuples)))
        return sf_out_of_memory(error);
    return task->column_count == 1 ? sf_binding_start(&task->binding, scanner->plan->clauses, &scanner->file, parts,
                                                      column->part_count, error)
                                   : sf_binding_add(&task->binding, parts, column->part_count, error);
}

static sf_status bind_columns(sf_scanner *scanner, sf_error *error) {
    open_task *task = scanner->task;
    sf_task_column column;
    size_t count = 0;
    for (sf_cursor in = sf_cursor_on(task->work->task.columns); sf_get_task_column(&in, &column);)
        count++;
    task->columns = calloc(count + 1, sizeof *task->columns);
    task->column_numbers = calloc(count + 1, sizeof *task->column_numbers);
    sf_status status = task->columns && task->column_numbers ? SF_OK : sf_out_of_memory(error);
    for (sf_cursor in = sf_cursor_on(task->work->task.columns); status == SF_OK && sf_get_task_column(&in, &column);) {
        if (!sf_records_find(&scanner->plan->names, sf_text_of(column.name), &task->column_numbers[task->column_count]))
            continue; // Another file cannot give it.
        sf_part *parts = calloc(column.part_count, sizeof *parts);
        status = parts ? bind_column(scanner, &column, parts, error) : sf_out_of_memory(error);
        free(parts);
    }
    return status;
}

/* Lets the readers leave out what this sink does without, for the columns that nothing else reads. */
static sf_status ease_readers(const sf_scanner *scanner, sf_error *error) {
    const open_task *task = scanner->task;
    const sf_binding *binding = &task->binding;
    bool *read = calloc(binding->slot_count + binding->term_slots + 1, sizeof *read);
    if (!read)
        return sf_out_of_memory(error);
    sf_binding_mark_slots(binding, read);
    for (const open_column *column = task->columns; column < task->columns + task->column_count; column++)
        for (size_t i = 0; column->tuples && i < column->part_count; i++)
            read[binding->parts[column->first_part + i].slot] = true;
    for (const stream *each = task->streams; each < task->streams + task->stream_count; each++) {
        if (scanner->sink.takes_padded)
            sf_reader_skip_texts(each->reader);
        if (scanner->sink.takes_singles && binding->reduced && !task->zeros && !read[each->slot])
            sf_reader_keep_singles(each->reader);
    }
    free(read);
    return SF_OK;
}

static sf_status open_work(sf_scanner *scanner, const sf_work *work, sf_error *error) {
    const sf_request *request = scanner->plan->request;
    if (!scanner->file.source) {
        scanner->options = request->source;
        scanner->options.skips_survey = true;
        scanner->file.path = work->path;
        scanner->file_number = work->task.file;
        SF_TRY(sf_source_reopen(work->path, &scanner->options, work->snapshot, &scanner->file.source, error));
    }
    open_task *task = scanner->task = calloc(1, sizeof *task);
    if (!task)
        return sf_out_of_memory(error);
    task->work = work;
    SF_TRY(bind_columns(scanner, error));
    sf_binding *binding = &task->binding;
    if (sf_binding_needs_grid(binding)) {
        SF_TRY(sf_grid_create(binding, work->task.walk, &task->grid, error));
        sf_grid_choose_cells(task->grid, work->span.cells);
        if (sf_grid_is_separable(task->grid))
            SF_TRY(sf_zeros_create(task->grid, sf_binding_lead(binding), &task->zeros, error));
    }
    task->makes_tallies = !binding->reduced && !request->needs_row_numbers && !request->carried.count;
    for (size_t i = 0; i < binding->key_count; i++)
        task->makes_tallies &= !binding->keys[i]->axes;

    task->room = calloc(binding->slot_count + binding->part_count + task->column_count + binding->key_count +
                            binding->carried_count + 1,
                        sizeof *task->room);
    if (!task->room)
        return sf_out_of_memory(error);
    task->slots = task->grid ? sf_grid_vectors(task->grid) : task->room;
    task->parts = task->room + binding->slot_count;
    task->values = task->parts + binding->part_count;
    task->keys = task->values + task->column_count;
    task->carried = task->keys + binding->key_count;
    if (scanner->sink.doubts && scanner->plan->schema.where_fpr > 0 && !(task->doubt = calloc(1, sizeof *task->doubt)))
        return sf_out_of_memory(error);
    for (size_t i = 0; i < binding->slot_count; i++) {
        const sf_slot *slot = &binding->slots[i];
        if (!slot->in_step)
            continue;
        stream *added = SF_APPEND(task->streams, task->stream_count);
        if (!added)
            return sf_out_of_memory(error);
        added->slot = i;
        SF_TRY(sf_reader_open(slot->file->source, slot->column->selector, work->task.walk, &added->reader, error));
    }
    return ease_readers(scanner, error);
}

/* Frames */

static sf_status evaluate(open_task *task, const sf_term *term, const sf_row_set *kept, sf_vector *values,
                          sf_error *error) {
    if (term->slot == SF_NO_SLOT)
        return sf_program_evaluate(task->binding.program, term, kept, values, error);
    *values = task->slots[term->slot];
    return SF_OK;
}

static sf_status evaluate_keys(open_task *task, const sf_row_set *kept, sf_frame *frame, sf_error *error) {
    for (size_t i = 0; i < task->binding.key_count; i++) {
        sf_vector *key = &task->keys[i];
        SF_TRY(evaluate(task, task->binding.keys[i], kept, key, error));
        key->constant |= !task->binding.keys[i]->axes;
        if (key->constant)
            key->rows = key->count = 1;
    }
    frame->keys = task->keys;
    return SF_OK;
}

static sf_status check_weights(const open_task *task, const sf_frame *frame, const sf_row_set *kept, sf_vector *weights,
                               sf_isa isa, sf_error *error) {
    const sf_slice_kernels *kernels = SF_KERNELS(sf_slice_kernels, isa);
    sf_row_set good = *kept;
    if (weights->missing)
        kernels->keep_flagged(weights->missing, frame->count, false, &good);
    const sf_key_range reals = {sf_key_of(SF_FLOAT64, (sf_value){.float64 = -0.0}.uint64),
                                sf_key_of(SF_FLOAT64, (sf_value){.float64 = DBL_MAX}.uint64), false};
    if (weights->type != SF_UINT64)
        kernels->keep_in_range(weights->type == SF_FLOAT64 ? SF_FLOAT64 : SF_UINT64, weights->values, frame->count,
                               weights->upcoming.bytes,
                               weights->type == SF_FLOAT64 ? reals : (sf_key_range){0, INT64_MAX, false}, &good);
    if (memcmp(&good, kept, sizeof good) == 0) {
        weights->type = weights->type == SF_FLOAT64 ? SF_FLOAT64 : SF_UINT64;
        weights->missing = NULL;
        return SF_OK;
    }
    const sf_row_set bad = sf_row_set_without(kept, &good);
    uint16_t list[SF_BATCH_ROWS];
    sf_row_set_list(&bad, list);
    const sf_value weight = sf_value_at(weights->type, weights->values, *list);
    const char *name = task->binding.weight->name;
    if ((weights->missing && weights->missing[*list]) || (weight.type == SF_FLOAT64 && __builtin_isnan(weight.float64)))
        return sf_fail(error, "%s: row %" PRIu64 " has no weight; --where '%s >= 0' leaves such rows out", name,
                       sf_frame_row(frame, *list), name);
    return sf_fail(error, "%s: row %" PRIu64 " has the weight %s, but weights are finite numbers from 0 up", name,
                   sf_frame_row(frame, *list), sf_number_format(weight).text);
}

static sf_status hand_on_tally(const sf_scanner *scanner, sf_frame frame, size_t column, const sf_vector *values,
                               const sf_vector *weights, sf_error *error) {
    frame.is_tally = true;
    frame.kept = NULL;
    frame.columns = values;
    frame.column_numbers = &scanner->task->column_numbers[column];
    frame.column_count = 1;
    frame.weights = weights;
    return sf_within(scanner->sink.take(scanner->sink.state, &frame, error), error, "%s",
                     sf_plan_column_name(scanner->plan, *frame.column_numbers));
}

/* The rows of a column that are kept and not missing, and returns how many they are. */
static size_t find_present(const open_task *task, const open_column *column, sf_isa isa, sf_row_set *rows) {
    for (size_t i = 0; i < column->part_count; i++)
        sf_slice_drop_missing(&task->parts[column->first_part + i], isa, rows);
    return SF_KERNELS(sf_slice_kernels, isa)->count(rows);
}

static uint64_t count_rows(const sf_row_set *rows, const uint64_t *repeats, sf_isa isa) {
    if (!repeats)
        return SF_KERNELS(sf_slice_kernels, isa)->count(rows);
    uint16_t list[SF_BATCH_ROWS];
    uint64_t sum = 0;
    for (size_t i = 0, count = sf_row_set_list(rows, list); i < count; i++)
        sum += repeats[list[i]];
    return sum;
}

static sf_status tally_column(const sf_scanner *scanner, const sf_frame *frame, size_t number, sf_row_set rows,
                              const uint64_t *repeats, sf_error *error) {
    const open_column *column = &scanner->task->columns[number];
    const sf_vector *parts = &scanner->task->parts[column->first_part];
    const sf_isa isa = scanner->options.isa;
    const uint64_t kept = count_rows(&rows, repeats, isa);
    const size_t count = find_present(scanner->task, column, isa, &rows);
    sf_slice_room room, weight_room, repeat_room;
    sf_vector values = {parts->type, .count = count, .upcoming = parts->upcoming}, weights;
    if (column->tuples)
        SF_TRY(sf_pack_tuples(parts, column->part_count, &rows, count,
                              scanner->sink.takes_padded && !repeats && !frame->weights, isa, column->tuples, &values,
                              error));
    else
        values.values = sf_slice_gather(parts, isa, &rows, count, &room);
    values.rows = kept;
    values.dropped = kept - (repeats ? count_rows(&rows, repeats, isa) : count);
    if (repeats)
        values.repeats = sf_slice_gather(&(sf_vector){SF_UINT64, .count = frame->count, .values = repeats}, isa, &rows,
                                         count, &repeat_room);
    if (frame->weights)
        weights = (sf_vector){frame->weights->type, count, count,
                              .values = sf_slice_gather(frame->weights, isa, &rows, count, &weight_room)};
    return hand_on_tally(scanner, *frame, number, &values, frame->weights ? &weights : NULL, error);
}

/* Those on filters come last, as their mistakes matter only in rows that meet the others. */
static sf_status apply_conditions(const open_task *task, sf_row_set *kept, uint64_t times, sf_error *error) {
    const sf_binding *binding = &task->binding;
    SF_TRY(sf_program_keep_part(binding->program, kept, error));
    for (int uncertain = 0; uncertain < 2; uncertain++) {
        if (uncertain && task->doubt)
            SF_TRY(sf_program_tally_doubt(binding->program, binding->conditions, binding->condition_count,
                                          binding->weight, kept, times, task->doubt, error));
        for (size_t i = 0; i < binding->condition_count; i++)
            if (binding->conditions[i]->is_uncertain == uncertain)
                SF_TRY(sf_program_select(binding->program, binding->conditions[i], kept, error));
    }
    return SF_OK;
}

/* Takes the rows that the slots hold through the conditions, keys and weight to the sink. `repeats` may be NULL. */
static sf_status hand_on(const sf_scanner *scanner, sf_frame *frame, sf_row_set *kept, const uint64_t *repeats,
                         sf_error *error) {
    open_task *task = scanner->task;
    const sf_binding *binding = &task->binding;
    const sf_isa isa = scanner->options.isa;
    if (binding->program) {
        sf_program_start(binding->program, task->slots, frame->count);
        SF_TRY(apply_conditions(task, kept, repeats ? *repeats : 1, error));
    }
    const size_t count = SF_KERNELS(sf_slice_kernels, isa)->count(kept);
    if (!count)
        return SF_OK;
    frame->kept = count < frame->count ? kept : NULL;
    SF_TRY(evaluate_keys(task, frame->kept, frame, error));
    sf_vector weights;
    if (binding->weight) {
        SF_TRY(evaluate(task, binding->weight, frame->kept, &weights, error));
        SF_TRY(check_weights(task, frame, kept, &weights, isa, error));
    }
    sf_frame whole = *frame;
    whole.weights = binding->weight ? &weights : NULL;
    for (size_t i = 0; i < binding->part_count; i++) {
        task->parts[i] = task->slots[binding->parts[i].slot];
        if (binding->parts[i].term)
            SF_TRY(evaluate(task, binding->parts[i].term, frame->kept, &task->parts[i], error));
    }
    if (task->makes_tallies) {
        for (size_t i = 0; i < task->column_count; i++)
            SF_TRY(tally_column(scanner, &whole, i, *kept, repeats, error));
        return SF_OK;
    }
    for (size_t i = 0; i < task->column_count; i++) {
        const open_column *column = &task->columns[i];
        task->values[i] = task->parts[column->first_part];
        task->values[i].repeats = repeats;
        if (!column->tuples)
            continue;
        sf_row_set rows = *kept;
        const size_t present = find_present(task, column, isa, &rows);
        SF_TRY(sf_pack_tuples(&task->parts[column->first_part], column->part_count, &rows, present, false, isa,
                              column->tuples, &task->values[i], error));
        sf_spread_tuples(&rows, frame->count, column->tuples, &task->values[i]);
        task->values[i].repeats = repeats;
    }
    for (size_t i = 0; i < binding->carried_count; i++)
        task->carried[i] = task->slots[binding->carried[i]];
    whole.columns = task->values;
    whole.column_numbers = task->column_numbers;
    whole.column_count = task->column_count;
    whole.carried = task->carried;
    whole.carried_as = binding->carried_as;
    return scanner->sink.take(scanner->sink.state, &whole, error);
}

/* Reading */

static sf_status blame_file(sf_scanner *scanner, sf_status status) {
    scanner->file_failed = status != SF_OK;
    return status;
}

static sf_status read_tallies(sf_scanner *scanner, sf_frame frame, sf_error *error) {
    open_task *task = scanner->task;
    if (task->binding.program)
        sf_program_start(task->binding.program, task->slots, 1);
    SF_TRY(evaluate_keys(task, NULL, &frame, error));
    // Every slot has a stream here, and a column that was asked for under two names has one slot.
    for (size_t slot = 0; slot < task->stream_count; slot++) {
        for (sf_vector *values = &task->slots[slot];;) {
            SF_TRY(blame_file(scanner, sf_reader_next(task->streams[slot].reader, values, error)));
            if (!values->rows)
                break;
            for (size_t i = slot; i < task->column_count; i++)
                if (task->binding.parts[i].slot == slot)
                    SF_TRY(hand_on_tally(scanner, frame, i, values, NULL, error));
        }
    }
    return SF_OK;
}

/* Sets `count` to the rows that all streams have at hand, which is 0 at the end, and `alike` to those that are alike.
 */
static sf_status fill_streams(open_task *task, size_t *count, uint64_t *alike, sf_error *error) {
    size_t most = 0;
    *count = SF_BATCH_ROWS;
    *alike = UINT64_MAX;
    for (stream *each = task->streams; each < task->streams + task->stream_count; each++) {
        if (each->used == each->vector.count) {
            each->used = 0;
            SF_TRY(sf_reader_peek_repeats(each->reader, &each->alike, error));
            SF_TRY(sf_reader_next(each->reader, &each->vector, error));
        }
        *count = sf_min(*count, each->vector.count - each->used);
        *alike = sf_min(*alike, each->alike);
        most = sf_max(most, each->vector.count);
    }
    return *count || !most ? SF_OK : sf_fail(error, "its columns do not have the lengths that they state");
}

/* Puts the next `count` values in the stream's slot, and passes `rows` rows. */
static void cut_stream(stream *from, size_t count, uint64_t rows, sf_vector *slot) {
    const sf_vector *vector = &from->vector;
    const char *values = vector->values ? (const char *)vector->values + from->used * sf_type_size(vector->type) : NULL;
    *slot = (sf_vector){vector->type,
                        count,
                        count,
                        values,
                        vector->missing ? vector->missing + from->used : NULL,
                        .singles = vector->singles ? vector->singles + from->used : NULL,
                        .upcoming = vector->upcoming};
    const size_t at_hand = sf_min(rows, vector->count - from->used);
    from->used += at_hand;
    from->alike -= sf_min(from->alike, rows);
    if (rows > at_hand)
        sf_reader_skip_repeats(from->reader, rows - at_hand);
    if (values && from->used < vector->count && sf_type_is_number(vector->type))
        slot->upcoming = (sf_upcoming){values + count * sizeof(sf_bits), sizeof(sf_bits)};
}

static sf_status read_in_step(sf_scanner *scanner, sf_frame frame, uint64_t position, sf_error *error) {
    open_task *task = scanner->task;
    const sf_request *request = scanner->plan->request;
    const bool counts_alike = !task->grid && !request->needs_row_numbers && !request->carried.count;
    const stream *lead = task->streams;
    while (lead->slot != task->binding.lead)
        lead++;
    frame.reader = lead->reader;
    for (uint64_t alike;; position += frame.count) {
        SF_TRY(blame_file(scanner, fill_streams(task, &frame.count, &alike, error)));
        if (!frame.count)
            return SF_OK;
        const uint64_t times = counts_alike && alike >= LEAST_ALIKE ? alike : 1;
        if (times > 1)
            frame.count = 1;
        else if (task->grid)
            frame.count = sf_grid_frame_length(task->grid, position, frame.count);
        frame.reader_offset = lead->used;
        for (stream *each = task->streams; each < task->streams + task->stream_count; each++)
            cut_stream(each, frame.count, frame.count * times, &task->slots[each->slot]);
        sf_row_set kept = sf_first_rows(frame.count);
        if (task->grid)
            SF_TRY(blame_file(scanner, sf_grid_place(task->grid, position, &frame, &kept, error)));
        SF_TRY(hand_on(scanner, &frame, &kept, times > 1 ? &times : NULL, error));
    }
}

static sf_status hand_on_zeros(sf_scanner *scanner, sf_error *error) {
    open_task *task = scanner->task;
    sf_reader *reader = task->streams->reader;
    sf_points points;
    uint64_t repeats[SF_BATCH_ROWS], values[SF_BATCH_ROOM];
    uint8_t missing[SF_BATCH_ROOM];
    for (sf_vector zero = {0};;) {
        sf_zeros_take(task->zeros, &points, repeats);
        if (!points.count)
            return SF_OK;
        if (!zero.count) { // --missing, for one, may have made something else of it.
            sf_reader_seek(reader, sf_zeros_example(task->zeros), sf_zeros_example(task->zeros) + 1);
            SF_TRY(blame_file(scanner, sf_reader_next(reader, &zero, error)));
            memset(missing, zero.missing && *zero.missing, sizeof missing);
            for (size_t i = 0; i < SF_BATCH_ROOM; i++)
                values[i] = sf_word_at(zero.values);
        }
        task->slots[task->binding.lead] =
            (sf_vector){zero.type, points.count, points.count, values, .missing = missing};
        sf_frame frame = task->frame;
        sf_row_set kept = sf_first_rows(points.count);
        sf_grid_place_points(task->grid, &points, &frame);
        SF_TRY(hand_on(scanner, &frame, &kept, repeats, error));
    }
}

static sf_status read_entries(sf_scanner *scanner, sf_range positions, sf_error *error) {
    open_task *task = scanner->task;
    sf_reader *reader = task->streams->reader;
    sf_vector *entries = &task->slots[task->binding.lead];
    sf_points points;
    for (sf_range lines; positions.first < positions.end; positions.first = lines.end) {
        lines = positions;
        SF_TRY(sf_zeros_add_lines(task->zeros, &lines, error));
        if (lines.first == lines.end)
            SF_TRY(hand_on_zeros(scanner, error));
        sf_reader_seek(reader, lines.first, lines.end);
        for (const uint64_t *places;;) {
            SF_TRY(blame_file(scanner, sf_reader_next_entries(reader, entries, &places, error)));
            if (!entries->count)
                break;
            sf_frame frame = task->frame;
            sf_row_set kept = sf_first_rows(entries->count);
            sf_zeros_add_entries(task->zeros, places, entries->count, &points, &kept);
            sf_grid_place_points(task->grid, &points, &frame);
            SF_TRY(hand_on(scanner, &frame, &kept, NULL, error));
        }
    }
    return SF_OK;
}

/* The zeros of a sparse matrix wait until now, so that each group gets many at once. */
static sf_status finish_task(sf_scanner *scanner, sf_status status, sf_error *error) {
    if (status == SF_OK && scanner->task && scanner->task->zeros)
        status = hand_on_zeros(scanner, error);
    close_task(scanner);
    return status;
}

/* A row of a composite key, or of a derived column, counts as unwritten if its first column is. */
static void count_unwritten(const sf_scanner *scanner) {
    const open_task *task = scanner->task;
    for (size_t i = 0; scanner->unwritten && i < task->column_count; i++) {
        open_column *column = &task->columns[i];
        const sf_bound_part *part = &task->binding.parts[column->first_part];
        const size_t slot = part->term ? task->binding.lead : part->slot;
        const stream *each = &task->streams[sf_min(slot, task->stream_count - 1)];
        while (each > task->streams && each->slot > slot)
            each--;
        const uint64_t unwritten = each->slot == slot ? sf_reader_unwritten(each->reader) : 0;
        scanner->unwritten[task->column_numbers[i]] += unwritten - column->unwritten;
        column->unwritten = unwritten;
    }
}

static sf_status read_work(sf_scanner *scanner, const sf_work *work, sf_range positions, sf_error *error) {
    if (!scanner->task || scanner->task->work != work) {
        SF_TRY(finish_task(scanner, SF_OK, error));
        SF_TRY(blame_file(scanner, open_work(scanner, work, error)));
    }
    open_task *task = scanner->task;
    const char *name = sf_binding_lead(&task->binding)->selector;
    const sf_set *partial = sf_sets_partial(&scanner->plan->clauses->sets);
    const uint64_t part = partial ? partial->keys.part : 0;
    if (part && !(task->binding.program && sf_program_is_partial(task->binding.program)))
        return SF_OK;
    const uint64_t seed = XXH3_64bits_withSeed(name, strlen(name), work->seed + part);
    task->frame = (sf_frame){.file = work->task.file, .origin = sf_seed_for(seed, positions.first)};
    if (task->zeros)
        return read_entries(scanner, positions, error);
    for (sf_range range; positions.first < positions.end; positions.first = range.end) {
        range = task->grid ? sf_grid_next_wanted(task->grid, positions) : positions;
        for (stream *each = task->streams; each < task->streams + task->stream_count; each++) {
            sf_reader_seek(each->reader, range.first, range.end);
            each->used = each->vector.count = 0;
        }
        SF_TRY(work->task.walk == SF_WALK_TALLY ? read_tallies(scanner, task->frame, error)
                                                : read_in_step(scanner, task->frame, range.first, error));
    }
    if (!part)
        count_unwritten(scanner);
    for (size_t i = 0; task->doubt && i < task->column_count; i++)
        SF_TRY(sf_doubt_tally_add(&scanner->sink.doubts[task->column_numbers[i]], task->doubt, error));
    if (task->doubt)
        memset(task->doubt, 0, sizeof *task->doubt);
    return SF_OK;
}

sf_status sf_scanner_close(sf_scanner *scanner, sf_status status, sf_error *error) {
    status = finish_task(scanner, status, error);
    const sf_clauses *clauses = scanner->plan->clauses;
    for (size_t i = 0; scanner->file.source && i <= clauses->request->with.count; i++) {
        const sf_lookup *file = i ? &clauses->with[i - 1] : &scanner->file;
        sf_error change;
        if (sf_source_confirm(file->source, &change) != SF_OK)
            status = sf_fail_as(change.kind, error, "%s: %s", file->path, change.message);
    }
    if (scanner->file.source)
        scanner->bytes_read += sf_source_bytes_read(scanner->file.source);
    sf_lookup_close(&scanner->file);
    return status;
}

sf_status sf_scanner_read(sf_scanner *scanner, const sf_work *work, sf_range positions, sf_error *error) {
    scanner->file_failed = false;
    if (scanner->file_number != work->task.file)
        SF_TRY(sf_scanner_close(scanner, SF_OK, error));
    const sf_status status = sf_within(read_work(scanner, work, positions, error), error, "%s", work->path);
    return status == SF_OK ? SF_OK : sf_scanner_close(scanner, status, error);
}
