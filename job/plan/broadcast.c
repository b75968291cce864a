#include "job/plan/broadcast.h"

#include "sketches/base/array.h"
#include "sketches/base/numbers.h"

enum {
    MOST_WHOLE_PLACES = 1 << 20, /* a larger table has a window, if it can */
    WINDOW_PLACES = 1 << 16,
    MOST_PLACES = 1 << 28,
};

/* In a term's axes: it reads a column that is in step; it reads one that is broadcast. */
static const uint64_t in_step_bit = UINT64_C(1) << 63, broadcast_bit = UINT64_C(1) << 62;

struct sf_broadcast_room {
    sf_slice_room values;
    uint8_t flags[SF_BATCH_ROOM];
};

void sf_box_at(int rank, const sf_box *whole, uint64_t offset, uint64_t most, sf_box *box) {
    box->elements = 1;
    bool grows = true;
    for (int axis = rank - 1; axis >= 0; axis--) {
        const uint64_t length = whole->extent[axis], place = offset % length;
        box->origin[axis] = whole->origin[axis] + place;
        box->extent[axis] = grows ? sf_min(length - place, most / box->elements) : 1;
        box->elements *= box->extent[axis];
        grows &= box->extent[axis] == length;
        offset /= length;
    }
}

void sf_stretch_of(int rank, const sf_box *whole, uint64_t offset, size_t rows, sf_stretch *stretch) {
    stretch->rank = rank;
    stretch->rows = rows;
    stretch->count = 0;
    for (uint64_t done = 0; done < rows; done += stretch->boxes[stretch->count++].elements)
        sf_box_at(rank, whole, offset + done, rows - done, &stretch->boxes[stretch->count]);
}

void sf_broadcast_free(sf_broadcast *table) {
    sf_buffer_free(&table->values);
    sf_buffer_free(&table->missing);
    sf_buffer_free(&table->letters);
    sf_reader_close(table->reader);
    free(table->room);
}

void sf_broadcasts_free(sf_broadcasts *tables) {
    for (size_t i = 0; i < tables->count; i++)
        sf_broadcast_free(&tables->items[i]);
    free(tables->items);
    free(tables->vectors);
}

/* Choosing the tables */

static uint64_t places_on(const sf_tiling *tiling, uint64_t axes) {
    uint64_t places = 1;
    for (int axis = 0; axis < tiling->rank; axis++)
        places *= axes >> axis & 1 ? tiling->dims[axis] : 1;
    return places;
}

static uint64_t axes_of(const sf_binding *binding, sf_term *term) {
    if (term->axes >= broadcast_bit || !term->axes) // Terms are shared, so this one may have been here before.
        return term->axes;
    const sf_slot *slot = term->slot == SF_NO_SLOT ? NULL : &binding->slots[term->slot];
    term->axes = !slot ? 0 : slot->in_step ? in_step_bit : broadcast_bit | slot->axes;
    for (size_t i = 0; !slot && i < term->operand_count; i++)
        term->axes |= axes_of(binding, term->operands[i]);
    return term->axes;
}

/* A table that is as large as the rows would save nothing. */
static bool suits_table(const sf_broadcasts *tables, sf_term *term) {
    const uint64_t axes = axes_of(tables->binding, term);
    if (axes & in_step_bit || term->is_uncertain || term->is_partial)
        return false;
    return __builtin_popcountll(axes & ~broadcast_bit) <= 1 ||
           (places_on(tables->tiling, axes) < tables->tiling->elements &&
            places_on(tables->tiling, axes & ~UINT64_C(1)) <= MOST_PLACES / 16);
}

static sf_status add_table(sf_broadcasts *tables, sf_broadcast wanted, sf_error *error) {
    const sf_tiling *tiling = tables->tiling;
    sf_broadcast *table = SF_APPEND(tables->items, tables->count);
    if (!table)
        return sf_out_of_memory(error);
    *table = wanted;
    table->axes &= ~broadcast_bit;
    table->type = table->stored ? table->stored->column->type : table->term->type;
    table->places = 1;
    for (int axis = tiling->rank - 1; axis >= 0; axis--) {
        if (table->axes >> axis & 1) {
            table->strides[axis] = table->stored ? table->stored->strides[axis] : table->places;
            table->places *= tiling->dims[axis];
        }
    }
    table->has_window = table->places > MOST_WHOLE_PLACES && table->strides[0] * tiling->dims[0] == table->places;
    if (table->stored && (table->has_window ? table->strides[0] : table->places) > MOST_PLACES)
        return sf_fail(error,
                       "to be repeated along the axes of %s, %s would have to be held whole, and the limit is 2^28 "
                       "values; store its axes in the same order",
                       sf_binding_lead(tables->binding)->selector, table->stored->column->selector);
    return (table->room = malloc(sizeof *table->room)) ? SF_OK : sf_out_of_memory(error);
}

static sf_status add_largest_terms(sf_broadcasts *tables, sf_term *term, sf_error *error) {
    if (!term || !(axes_of(tables->binding, term) & broadcast_bit) || term->slot != SF_NO_SLOT)
        return SF_OK;
    if (suits_table(tables, term)) {
        term->slot = (ptrdiff_t)(tables->binding->slot_count + tables->binding->term_slots++);
        return add_table(tables, (sf_broadcast){.term = term, .slot = term->slot, .axes = term->axes}, error);
    }
    for (size_t i = 0; i < term->operand_count; i++)
        SF_TRY(add_largest_terms(tables, term->operands[i], error));
    return SF_OK;
}

sf_status sf_broadcasts_start(sf_broadcasts *tables, sf_error *error) {
    sf_binding *binding = tables->binding;
    for (size_t i = 0; i < binding->slot_count; i++) {
        const sf_slot *slot = &binding->slots[i];
        if (!slot->in_step)
            SF_TRY(add_table(tables, (sf_broadcast){.stored = slot, .slot = (ptrdiff_t)i, .axes = slot->axes}, error));
    }
    const size_t conditions = binding->condition_count;
    binding->condition_count = 0;
    for (size_t i = 0; i < conditions; i++) {
        sf_term *term = binding->conditions[i];
        if (suits_table(tables, term))
            SF_TRY(add_table(tables, (sf_broadcast){.term = term, .slot = SF_NO_SLOT, .axes = term->axes}, error));
        else
            binding->conditions[binding->condition_count++] = term;
    }

    for (size_t i = 0; i < binding->condition_count; i++)
        SF_TRY(add_largest_terms(tables, binding->conditions[i], error));
    for (size_t i = 0; i < binding->key_count; i++)
        SF_TRY(add_largest_terms(tables, binding->keys[i], error));
    for (size_t i = 0; i < binding->part_count; i++)
        SF_TRY(add_largest_terms(tables, binding->parts[i].term, error));
    SF_TRY(add_largest_terms(tables, binding->weight, error));

    tables->vectors = calloc(binding->slot_count + binding->term_slots, sizeof *tables->vectors);
    bool *read = tables->vectors ? calloc(binding->slot_count + binding->term_slots, sizeof *read) : NULL;
    if (!read)
        return sf_out_of_memory(error);
    sf_binding_mark_slots(binding, read);
    for (size_t i = 0; i < binding->part_count; i++)
        read[binding->parts[i].slot] |= !binding->parts[i].term;
    for (sf_broadcast *table = tables->items; table < tables->items + tables->count; table++)
        table->is_read = table->slot == SF_NO_SLOT || read[table->slot];
    free(read);
    return SF_OK;
}

/* Repeating a table */

static uint64_t place_of(const sf_broadcast *table, int rank, const sf_box *box) {
    uint64_t place = 0;
    for (int axis = 0; axis < rank; axis++)
        place += (box->origin[axis] - (axis ? 0 : table->first)) * table->strides[axis];
    return place;
}

static bool is_constant(const sf_broadcast *table, const sf_stretch *stretch) {
    for (const sf_box *box = stretch->boxes; box < stretch->boxes + stretch->count; box++)
        for (int axis = 0; axis < stretch->rank; axis++)
            if (table->strides[axis] && (box->extent[axis] > 1 || box->origin[axis] != stretch->boxes->origin[axis]))
                return false;
    return true;
}

static void copy_places(const sf_broadcast *table, const sf_stretch *stretch, const uint8_t *from, size_t size,
                        uint8_t *to) {
    uint64_t from_strides[SF_MOST_AXES], to_strides[SF_MOST_AXES];
    for (int axis = 0; axis < stretch->rank; axis++)
        from_strides[axis] = table->strides[axis] * size;
    for (const sf_box *box = stretch->boxes; box < stretch->boxes + stretch->count; to += box++->elements * size) {
        sf_strides_of(stretch->rank, box->extent, size, to_strides);
        sf_copy_strided(stretch->rank, box->extent, size, from + place_of(table, stretch->rank, box) * size,
                        from_strides, to, to_strides);
    }
}

static void fill_room(void *room, const uint8_t *value, size_t size) {
    memcpy(room, value, size);
    for (size_t filled = size; filled < SF_BATCH_ROWS * size; filled *= 2)
        memcpy((uint8_t *)room + filled, room, filled);
}

static sf_vector repeat_values(sf_broadcast *table, const sf_stretch *stretch) {
    struct sf_broadcast_room *room = table->room;
    const size_t size = sf_type_size(table->type);
    const bool constant = is_constant(table, stretch);
    const uint64_t place = place_of(table, stretch->rank, stretch->boxes);
    if (!constant) {
        copy_places(table, stretch, table->values.bytes, size, (uint8_t *)&room->values);
        if (table->missing.length)
            copy_places(table, stretch, table->missing.bytes, 1, room->flags);
    } else if (table->repeated != place + 1) {
        fill_room(&room->values, table->values.bytes + place * size, size);
        if (table->missing.length)
            memset(room->flags, table->missing.bytes[place], SF_BATCH_ROWS);
    }
    table->repeated = constant ? place + 1 : 0;
    return (sf_vector){
        table->type,         stretch->rows, stretch->rows, &room->values, table->missing.length ? room->flags : NULL,
        .constant = constant};
}

static void keep_passing(const sf_broadcast *table, const sf_stretch *stretch, sf_isa isa, sf_row_set *kept) {
    if (!is_constant(table, stretch)) {
        copy_places(table, stretch, table->values.bytes, 1, table->room->flags);
        SF_KERNELS(sf_slice_kernels, isa)->keep_flagged(table->room->flags, stretch->rows, true, kept);
    } else if (!table->values.bytes[place_of(table, stretch->rank, stretch->boxes)]) {
        *kept = (sf_row_set){0};
    }
}

static bool covers(const sf_broadcast *table, uint64_t first, uint64_t end) {
    return table->is_filled && (!table->has_window || (table->first <= first && end <= table->end));
}

/* Sets the vectors of the tables whose slots are `read`, or for NULL of those that frames need. */
static sf_status spread(sf_broadcasts *tables, const bool *read, const sf_stretch *stretch, sf_row_set *kept,
                        sf_error *error) {
    const sf_box *last = &stretch->boxes[stretch->count - 1];
    const uint64_t first = stretch->rank ? stretch->boxes->origin[0] : 0,
                   end = stretch->rank ? last->origin[0] + last->extent[0] : 1;
    // Filling a table uses the rooms of those that it is made from, and may move their windows. So it goes first.
    for (size_t i = 0; i < tables->count; i++) {
        sf_broadcast *table = &tables->items[i];
        if ((read ? table->slot != SF_NO_SLOT && read[table->slot] : table->is_read) && !covers(table, first, end)) {
            SF_TRY(sf_broadcast_cover(tables, table, first, end, error));
            i = SIZE_MAX;
        }
    }
    for (sf_broadcast *table = tables->items; table < tables->items + tables->count; table++) {
        if (table->slot == SF_NO_SLOT && !read && table->is_read)
            keep_passing(table, stretch, tables->binding->clauses->request->source.isa, kept);
        else if (table->slot != SF_NO_SLOT && (read ? read[table->slot] : table->is_read))
            tables->vectors[table->slot] = repeat_values(table, stretch);
    }
    return SF_OK;
}

sf_status sf_broadcasts_spread(sf_broadcasts *tables, const sf_stretch *stretch, sf_row_set *kept, sf_error *error) {
    return spread(tables, NULL, stretch, kept, error);
}

void sf_broadcasts_gather(sf_broadcasts *tables, const uint64_t *rows, const uint64_t *columns, size_t count) {
    for (sf_broadcast *table = tables->items; table < tables->items + tables->count; table++) {
        if (table->slot == SF_NO_SLOT || !table->is_read)
            continue;
        struct sf_broadcast_room *room = table->room;
        const uint8_t *missing = table->missing.length ? table->missing.bytes : NULL;
        bool constant = true;
        for (size_t i = 0, first = *rows * table->strides[0] + *columns * table->strides[1]; i < count; i++) {
            const size_t place = rows[i] * table->strides[0] + columns[i] * table->strides[1];
            if (sf_type_is_number(table->type))
                room->values.numbers[i] = sf_word_at(table->values.bytes + place * sizeof(uint64_t));
            else
                memcpy(&room->values.texts[i], table->values.bytes + place * sizeof(sf_text), sizeof(sf_text));
            room->flags[i] = missing && missing[place];
            constant &= place == first;
        }
        table->repeated = 0;
        tables->vectors[table->slot] =
            (sf_vector){table->type, count, count, &room->values, missing ? room->flags : NULL, .constant = constant};
    }
}

/* Filling a table */

/* Texts point to their letters only once those have stopped moving. */
static void append(sf_broadcast *table, const sf_vector *vector) {
    const size_t size = sf_type_size(table->type), before = table->values.length / size;
    if (vector->missing || table->missing.length) {
        const size_t length = before + vector->count - table->missing.length;
        uint8_t *flags = sf_put_space(&table->missing, length);
        if (flags)
            memset(flags, 0, length);
        if (flags && vector->missing)
            memcpy(flags + length - vector->count, vector->missing, vector->count);
    }
    if (sf_type_is_number(table->type)) {
        sf_put_bytes(&table->values, vector->values, vector->count * size);
        return;
    }
    for (size_t i = 0; i < vector->count; i++) {
        const sf_text text =
            vector->missing && vector->missing[i] ? sf_text_of("") : ((const sf_text *)vector->values)[i];
        sf_put_bytes(&table->letters, text.bytes, text.length);
        sf_put_bytes(&table->values, &(sf_text){NULL, text.length}, size);
    }
}

static sf_status finish(sf_broadcast *table, sf_error *error) {
    if (table->values.failed || table->missing.failed || table->letters.failed)
        return sf_out_of_memory(error);
    const char *letters = sf_buffer_text(&table->letters).bytes;
    sf_text *texts = (sf_text *)(void *)table->values.bytes;
    for (size_t i = 0; !sf_type_is_number(table->type) && i < table->values.length / sizeof *texts; i++) {
        texts[i].bytes = letters;
        letters += texts[i].length;
    }
    table->is_filled = true;
    return SF_OK;
}

static sf_status read_rows(sf_broadcast *table, sf_lookup *file, const sf_column *column, uint64_t first, uint64_t end,
                           sf_error *error) {
    if (!table->reader)
        SF_TRY(sf_reader_open(file->source, column->selector, SF_WALK_ROWS, &table->reader, error));
    sf_reader_seek(table->reader, first, end);
    sf_vector vector;
    do {
        SF_TRY(sf_reader_next(table->reader, &vector, error));
        if (vector.count)
            append(table, &vector);
        first += vector.count;
    } while (vector.rows);
    return first == end ? SF_OK : sf_fail(error, "%s does not have the length that it states", column->selector);
}

sf_status sf_broadcast_read(sf_lookup *file, const sf_column *column, sf_broadcast *table, sf_error *error) {
    *table = (sf_broadcast){.type = column->type, .places = column->rows};
    if (column->rows > MOST_PLACES)
        return sf_fail(error, "%s has over 2^28 values, which is the limit of a coordinate", column->selector);
    SF_TRY(sf_reader_open_coordinate(file->source, column->selector, &table->reader, error));
    SF_TRY(read_rows(table, file, column, 0, column->rows, error));
    return finish(table, error);
}

static sf_status work_out_batch(sf_broadcasts *tables, sf_broadcast *table, size_t count, sf_error *error) {
    sf_program *program = tables->binding->program;
    sf_program_start(program, tables->vectors, count);
    if (table->slot != SF_NO_SLOT) {
        sf_vector values;
        SF_TRY(sf_program_evaluate(program, table->term, NULL, &values, error));
        append(table, &values);
        return SF_OK;
    }
    sf_row_set passing = sf_first_rows(count);
    SF_TRY(sf_program_select(program, table->term, &passing, error));
    uint8_t *flags = sf_put_space(&table->values, count);
    for (size_t i = 0; flags && i < count; i++)
        flags[i] = passing.words[i / 64] >> i % 64 & 1;
    return SF_OK;
}

static sf_status work_out(sf_broadcasts *tables, sf_broadcast *table, uint64_t places, sf_error *error) {
    const sf_tiling *tiling = tables->tiling;
    sf_box window = {.origin = {table->first}};
    for (int axis = 0; axis < tiling->rank; axis++)
        window.extent[axis] = !(table->axes >> axis & 1) ? 1 : axis ? tiling->dims[axis] : table->end - table->first;
    bool *read = calloc(tables->binding->slot_count + tables->binding->term_slots, sizeof *read);
    sf_stretch *stretch = malloc(sizeof *stretch);
    sf_status status = read && stretch ? SF_OK : sf_out_of_memory(error);
    const ptrdiff_t slot = table->term->slot;
    if (table->slot != SF_NO_SLOT)
        table->term->slot = SF_NO_SLOT; // With its slot, the term would stand for its own table.
    if (status == SF_OK)
        sf_term_mark_slots(table->term, read);
    for (uint64_t done = 0; done < places && status == SF_OK; done += SF_BATCH_ROWS) {
        sf_stretch_of(tiling->rank, &window, done, sf_min(places - done, SF_BATCH_ROWS), stretch);
        status = spread(tables, read, stretch, NULL, error);
        if (status == SF_OK)
            status = work_out_batch(tables, table, stretch->rows, error);
    }
    table->term->slot = slot;
    free(read);
    free(stretch);
    return status;
}

sf_status sf_broadcast_cover(sf_broadcasts *tables, sf_broadcast *table, uint64_t first, uint64_t end,
                             sf_error *error) {
    if (covers(table, first, end))
        return SF_OK;
    const sf_tiling *tiling = tables->tiling;
    table->first = 0;
    table->end = tiling->rank ? tiling->dims[0] : 1;
    uint64_t places = table->places;
    if (table->has_window) { // Tiles that lie side by side come back to the same places.
        const uint64_t tile = tiling->in_order ? 1 : tiling->tile[0];
        table->first = first - first % tile;
        end = sf_max(end, first + WINDOW_PLACES / table->strides[0]);
        table->end = sf_min(sf_divide_up(end, tile) * tile, table->end);
        places = (table->end - table->first) * table->strides[0];
    }
    table->values.length = table->missing.length = table->letters.length = 0;
    table->is_filled = false;
    table->repeated = 0;
    if (table->stored) {
        const sf_slot *slot = table->stored;
        const uint64_t start = table->first * table->strides[0];
        const sf_status status = read_rows(table, slot->file, slot->column, start, start + places, error);
        SF_TRY(slot->file == tables->binding->file ? status : sf_within(status, error, "%s", slot->file->path));
    } else {
        SF_TRY(work_out(tables, table, places, error));
    }
    return finish(table, error);
}
