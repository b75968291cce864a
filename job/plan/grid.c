#include "job/plan/grid.h"

#include "job/plan/broadcast.h"
#include "sketches/base/numbers.h"

#include <stdio.h>
#include <stdlib.h>

/* Reading this many rows costs about as much as deciding not to. */
enum { LEAST_SKIP = 256 };

struct sf_grid {
    sf_binding *binding;
    sf_walk walk;
    sf_tiling tiling; /* in the order of the walk */
    sf_broadcasts tables;
    bool is_ruled_out;
    /* For each place on an axis, and its end: how many before it are wanted, and how many survive the crop. NULL for
     * all. */
    uint64_t *wanted[SF_MOST_AXES], *uncropped[SF_MOST_AXES];

    uint64_t kept, cells, cell_strides[SF_MOST_AXES];
    int last_kept, last_key_axis; /* or -1 */
    sf_range chosen;

    sf_stretch stretch;
    union {
        sf_cell_run runs[SF_BATCH_ROWS];
        uint64_t scattered_cells[SF_BATCH_ROWS];
    };
};

void sf_grid_free(sf_grid *grid) {
    if (!grid)
        return;
    for (int axis = 0; axis < SF_MOST_AXES; axis++) {
        free(grid->wanted[axis]);
        free(grid->uncropped[axis]);
    }
    sf_broadcasts_free(&grid->tables);
    free(grid);
}

static uint64_t count_before(const uint64_t *counts, uint64_t place) {
    return counts ? counts[place] : place;
}

static bool is_counted(const uint64_t *counts, uint64_t place) {
    return !counts || counts[place + 1] > counts[place];
}

/* Keeps only those of an axis's places at which the condition holds somewhere. */
static sf_status narrow(uint64_t **counts, const sf_broadcast *condition, uint64_t length, uint64_t stride,
                        sf_error *error) {
    uint64_t *narrowed = calloc(length + 1, sizeof *narrowed);
    if (!narrowed)
        return sf_out_of_memory(error);
    const uint8_t *flags = condition->values.bytes;
    for (uint64_t start = 0; start < condition->places; start += length * stride)
        for (uint64_t place = 0; place < length; place++)
            narrowed[place + 1] |= memchr(flags + start + place * stride, 1, stride) != NULL;
    for (uint64_t place = 0; place < length; place++)
        narrowed[place + 1] = narrowed[place] + (narrowed[place + 1] && is_counted(*counts, place));
    free(*counts);
    *counts = narrowed;
    return SF_OK;
}

static bool reads_only(const sf_binding *binding, const sf_term *term, const char *selector) {
    if (term->slot != SF_NO_SLOT && (size_t)term->slot < binding->slot_count)
        return binding->slots[term->slot].file == binding->file &&
               strcmp(binding->slots[term->slot].column->selector, selector) == 0;
    bool only = !term->is_file;
    for (size_t i = 0; only && i < term->operand_count; i++)
        only = reads_only(binding, term->operands[i], selector);
    return only;
}

/* The kept axis whose coordinate is all that the condition reads, or -1. */
static int cropped_axis(const sf_grid *grid, const sf_broadcast *condition) {
    if (!sf_is_power_of_two(condition->axes) || !(condition->axes & grid->kept))
        return -1;
    const int axis = __builtin_ctzll(condition->axes);
    const char *coordinate = sf_binding_lead(grid->binding)->axes[axis].coordinate;
    return coordinate && reads_only(grid->binding, condition->term, coordinate) ? axis : -1;
}

static sf_status apply_condition(sf_grid *grid, sf_broadcast *condition, sf_error *error) {
    const sf_tiling *tiling = &grid->tiling;
    const int cropped = cropped_axis(grid, condition);
    condition->has_window &= cropped < 0;
    if (condition->has_window)
        return SF_OK;
    SF_TRY(sf_broadcast_cover(&grid->tables, condition, 0, 0, error));
    grid->is_ruled_out |= !condition->places || !memchr(condition->values.bytes, 1, condition->places);
    for (int axis = 0; axis < tiling->rank; axis++)
        if (condition->axes >> axis & 1)
            SF_TRY(narrow(&grid->wanted[axis], condition, tiling->dims[axis], condition->strides[axis], error));
    // The crop itself leaves out the rows that fail.
    condition->is_read = cropped < 0;
    return cropped < 0 ? SF_OK : narrow(&grid->uncropped[cropped], condition, tiling->dims[cropped], 1, error);
}

static int last_of(uint64_t axes) {
    return axes ? 63 - __builtin_clzll(axes) : -1;
}

sf_status sf_grid_create(sf_binding *binding, sf_walk walk, sf_grid **created, sf_error *error) {
    const sf_column *lead = sf_binding_lead(binding);
    sf_grid *grid = *created = calloc(1, sizeof *grid);
    if (!grid)
        return sf_out_of_memory(error);
    if (lead->rank > SF_MOST_AXES)
        return sf_fail(error, "%s has over %d axes, which is the limit", lead->selector, SF_MOST_AXES);
    uint64_t dims[SF_MOST_AXES], tile[SF_MOST_AXES];
    for (int axis = 0; axis < lead->rank; axis++) {
        dims[axis] = lead->axes[axis].length;
        tile[axis] = lead->axes[axis].tile;
    }
    grid->binding = binding;
    grid->walk = walk;
    SF_TRY(sf_tiling_start(&grid->tiling, lead->rank, dims, error));
    if (walk == SF_WALK_STORED)
        SF_TRY(sf_tiling_join(&grid->tiling, tile, 0, error));
    const uint64_t axes = (UINT64_C(1) << lead->rank) - 1;
    grid->kept = binding->clauses->over.count ? axes & ~binding->reduced : 0;
    grid->last_kept = last_of(grid->kept);

    grid->tables = (sf_broadcasts){.binding = binding, .tiling = &grid->tiling};
    SF_TRY(sf_broadcasts_start(&grid->tables, error));
    for (size_t i = 0; i < grid->tables.count; i++)
        grid->tables.items[i].has_window &= !lead->sparse || !sf_is_power_of_two(grid->tables.items[i].axes);
    for (size_t i = 0; i < grid->tables.count; i++)
        if (grid->tables.items[i].slot == SF_NO_SLOT)
            SF_TRY(apply_condition(grid, &grid->tables.items[i], error));
    uint64_t key_axes = 0;
    for (size_t i = 0; i < binding->key_count; i++)
        key_axes |= binding->keys[i]->axes & axes;
    grid->last_key_axis = last_of(key_axes);

    grid->cells = 1;
    for (int axis = grid->last_kept; axis >= 0; axis--) {
        if (grid->kept >> axis & 1) {
            grid->cell_strides[axis] = grid->cells;
            grid->cells *= count_before(grid->uncropped[axis], dims[axis]);
        }
    }
    grid->chosen = (sf_range){0, grid->cells};
    return SF_OK;
}

/* Planning */

/* An axis as a schema has it. Its coordinates lie in `table`, which the caller frees. */
static sf_status describe_axis(sf_lookup *file, const sf_column_axis *axis, const uint64_t *uncropped,
                               sf_broadcast *table, sf_schema_axis *described, sf_error *error) {
    *described =
        (sf_schema_axis){{.name = axis->name, .type = SF_INT64}, .length = count_before(uncropped, axis->length)};
    if (!axis->coordinate)
        return SF_OK;
    const sf_column *coordinate;
    SF_TRY(sf_lookup_find(file, axis->coordinate, NULL, &coordinate, &(bool){0}, error));
    if (coordinate->rows != axis->length)
        return SF_OK;
    SF_TRY(sf_broadcast_read(file, coordinate, table, error));
    const size_t size = sf_type_size(table->type);
    for (uint64_t place = 0; place < axis->length; place++) {
        if (table->type == SF_FLOAT64 && table->missing.length && table->missing.bytes[place])
            memcpy(table->values.bytes + place * size, &(double){__builtin_nan("")}, size);
        if (uncropped && is_counted(uncropped, place))
            memmove(table->values.bytes + uncropped[place] * size, table->values.bytes + place * size, size);
    }
    described->field.type = coordinate->type;
    described->field.meaning = coordinate->meaning;
    described->coordinates = table->values.bytes;
    return SF_OK;
}

sf_status sf_grid_keep_axes(const sf_grid *grid, sf_schema *schema, size_t column, sf_error *error) {
    const sf_column *lead = sf_binding_lead(grid->binding);
    sf_status status = SF_OK;
    for (int axis = 0; axis < lead->rank && status == SF_OK; axis++) {
        if (!(grid->kept >> axis & 1))
            continue;
        sf_broadcast table = {0};
        sf_schema_axis described;
        status =
            describe_axis(grid->binding->file, &lead->axes[axis], grid->uncropped[axis], &table, &described, error);
        char number[16];
        snprintf(number, sizeof number, "%d", axis);
        if (!described.field.name)
            described.field.name = number;
        if (status == SF_OK)
            status = sf_schema_keep_axis(schema, column, &described, error);
        sf_broadcast_free(&table);
    }
    return status;
}

static sf_status check_axis(const sf_binding *binding, const sf_slot *slot, int axis, sf_error *error) {
    const sf_column_axis *theirs = &slot->column->axes[axis],
                         *ours = &sf_binding_lead(binding)->axes[slot->lead_axes[axis]];
    if (!theirs->coordinate || !ours->coordinate || !ours->name)
        return SF_OK;
    sf_broadcast tables[2] = {0};
    sf_schema_axis described[2];
    sf_status status = describe_axis(binding->file, ours, NULL, &tables[0], &described[0], error);
    if (status == SF_OK)
        status = describe_axis(slot->file, theirs, NULL, &tables[1], &described[1], error);
    described[1].field.name = ours->name;
    if (status == SF_OK && described[0].coordinates && described[1].coordinates)
        status = sf_schema_check_axis(&described[0], &described[1], error);
    sf_broadcast_free(&tables[0]);
    sf_broadcast_free(&tables[1]);
    return sf_within(status, error, "%s of %s", slot->column->selector, slot->file->path);
}

sf_status sf_binding_check_coordinates(const sf_binding *binding, sf_error *error) {
    for (const sf_slot *slot = binding->slots; slot < binding->slots + binding->slot_count; slot++)
        for (int axis = 0; slot->file != binding->file && axis < slot->column->rank; axis++)
            if (slot->lead_axes[axis] >= 0)
                SF_TRY(check_axis(binding, slot, axis, error));
    return SF_OK;
}

/* The first position of the tile that holds a place or, in an array that lies in order, that of the place itself. */
static uint64_t position_of(const sf_tiling *tiling, const uint64_t *place) {
    uint64_t position = 0;
    for (int axis = 0; axis < tiling->rank; axis++)
        position = position * tiling->dims[axis] + place[axis];
    return tiling->in_order ? position : sf_tiling_position(tiling, place);
}

static sf_cell_cuts cuts_of(const sf_grid *grid) {
    const sf_cell_cuts none = {sf_max(grid->cells, 1), sf_max(grid->cells, 1)};
    const sf_column *lead = sf_binding_lead(grid->binding);
    int axis = 0;
    while (axis < lead->rank && (!(grid->kept >> axis & 1) || lead->axes[axis].length == 1))
        axis++;
    if (axis == lead->rank)
        return none;
    // Columns that are paired row by row are read in bands, which span all later axes.
    const bool in_bands = grid->walk == SF_WALK_ROWS;
    sf_cell_cuts places = {1, 1};
    for (const sf_slot *slot = grid->binding->slots; slot < grid->binding->slots + grid->binding->slot_count; slot++) {
        const sf_column *column = slot->column;
        if (!slot->in_step)
            continue;
        if (column->rank != lead->rank || (in_bands && axis))
            return none;
        uint64_t stride = 1;
        for (int later = axis + 1; later < column->rank; later++)
            stride *= sf_max(1, sf_min(column->axes[later].tile, column->axes[later].length));
        const uint64_t chunk = sf_max(column->axes[axis].tile, 1), worthwhile = sf_divide_up(column->least_run, stride);
        places.grain = sf_max(places.grain, sf_min(chunk, worthwhile));
        places.step = sf_max(places.step, worthwhile < chunk ? 1 : chunk);
    }
    return (sf_cell_cuts){sf_max(places.grain * grid->cell_strides[axis], 1),
                          sf_max(places.step * grid->cell_strides[axis], 1)};
}

sf_grid_extent sf_grid_measure(const sf_grid *grid) {
    const sf_tiling *tiling = &grid->tiling;
    sf_grid_extent extent = {.share = !grid->is_ruled_out, .cells = grid->cells, .cuts = cuts_of(grid)};
    uint64_t least[SF_MOST_AXES] = {0}, greatest[SF_MOST_AXES] = {0};
    for (int axis = 0; axis < tiling->rank && extent.share > 0; axis++) {
        const uint64_t length = tiling->dims[axis], wanted = count_before(grid->wanted[axis], length);
        extent.share *= wanted ? (double)wanted / (double)length : 0;
        greatest[axis] = length - 1;
        while (wanted && !is_counted(grid->wanted[axis], least[axis]))
            least[axis]++;
        while (wanted && !is_counted(grid->wanted[axis], greatest[axis]))
            greatest[axis]--;
    }
    if (extent.share > 0)
        extent.positions = (sf_range){position_of(tiling, least),
                                      position_of(tiling, greatest) + (tiling->in_order ? 1 : tiling->tile_elements)};
    return extent;
}

/* Reading */

sf_vector *sf_grid_vectors(sf_grid *grid) {
    return grid->tables.vectors;
}

void sf_grid_choose_cells(sf_grid *grid, sf_range cells) {
    grid->chosen = cells;
}

/* The tile around a position, and returns its first. An array that lies in order is one tile. */
static uint64_t tile_at(const sf_tiling *tiling, uint64_t position, sf_box *tile) {
    if (!tiling->in_order) {
        sf_tiling_box(tiling, position, tile);
        return position - position % tiling->tile_elements;
    }
    memset(tile->origin, 0, (size_t)tiling->rank * sizeof *tile->origin);
    memcpy(tile->extent, tiling->dims, (size_t)tiling->rank * sizeof *tile->extent);
    tile->elements = tiling->elements;
    return 0;
}

typedef enum { NONE, SOME_CELLS, SOME_PLACES, ALL } portion;

static portion wanted_of(const sf_grid *grid, const sf_box *box) {
    portion wanted = ALL;
    uint64_t least = 0, greatest = 0; /* cells */
    for (int axis = 0; axis < grid->tiling.rank; axis++) {
        const uint64_t first = box->origin[axis], end = first + box->extent[axis];
        const uint64_t count = count_before(grid->wanted[axis], end) - count_before(grid->wanted[axis], first);
        if (!count)
            return NONE;
        if (count < box->extent[axis])
            wanted = SOME_PLACES;
        least += count_before(grid->uncropped[axis], first) * grid->cell_strides[axis];
        greatest += (count_before(grid->uncropped[axis], end) - 1) * grid->cell_strides[axis];
    }
    if (greatest < grid->chosen.first || least >= grid->chosen.end)
        return NONE;
    return least >= grid->chosen.first && greatest < grid->chosen.end ? wanted : SOME_CELLS;
}

sf_range sf_grid_next_wanted(const sf_grid *grid, sf_range positions) {
    const sf_tiling *tiling = &grid->tiling;
    uint64_t at = grid->is_ruled_out ? positions.end : positions.first, most = UINT64_MAX;
    sf_range found = {positions.end, positions.end};
    // Ranges of cells meet exactly, so that no row is read for two of them, unless that would make short stretches.
    const uint64_t least_cells = grid->chosen.end - grid->chosen.first < LEAST_SKIP ? LEAST_SKIP : 1;
    for (sf_box tile, box; at < positions.end;) {
        const uint64_t start = tile_at(tiling, at, &tile), offset = at - start;
        const bool has_started = found.first < positions.end;
        if (offset >= tile.elements) { // A tile at an edge leaves some positions empty, and a stretch has no gaps.
            if (has_started)
                return (sf_range){found.first, at};
            at = start + tiling->tile_elements;
            continue;
        }
        sf_box_at(tiling->rank, &tile, offset, sf_min(most, positions.end - at), &box);
        const portion wanted = wanted_of(grid, &box);
        if ((wanted == SOME_PLACES && box.elements > LEAST_SKIP) ||
            (wanted == SOME_CELLS && box.elements > least_cells)) {
            most = box.elements / 2;
            continue;
        }
        if (wanted == NONE && has_started)
            return (sf_range){found.first, at};
        if (wanted != NONE && !has_started)
            found.first = at;
        at += box.elements;
        most = 2 * sf_min(most, UINT64_MAX / 2);
    }
    return found;
}

size_t sf_grid_frame_length(const sf_grid *grid, uint64_t position, size_t count) {
    sf_box tile;
    const uint64_t offset = position - tile_at(&grid->tiling, position, &tile);
    uint64_t period = 1;
    for (int axis = grid->last_key_axis + 1; axis < grid->tiling.rank; axis++)
        period *= tile.extent[axis];
    if (period < LEAST_SKIP)
        period = tile.elements;
    return sf_min(count, period - offset % period);
}

typedef struct {
    sf_grid *grid;
    const sf_box *box;
    sf_row_set *kept;
    size_t row, run_count;
    size_t sealed;   /* the runs before this one take no more rows */
    size_t left_out; /* rows */
} placing;

static void add_run(placing *work, uint64_t cell, uint64_t step, uint64_t length) {
    sf_cell_run *runs = work->grid->runs;
    const size_t last = work->run_count - 1;
    if (work->run_count > work->sealed && runs[last].step == step && runs[last].cell + runs[last].length * step == cell)
        runs[last].length += (uint32_t)length;
    else if (length)
        runs[work->run_count++] = (sf_cell_run){cell, step, (uint32_t)length, 1};
    work->row += length;
}

static void leave_out(placing *work, uint64_t length) {
    for (size_t row = work->row, end = row + length, count; row < end; row += count) {
        count = sf_min(end - row, 64 - row % 64);
        work->kept->words[row / 64] &= ~(UINT64_MAX >> (64 - count) << row % 64);
    }
    work->left_out += length;
    add_run(work, work->grid->chosen.first, 0, length);
}

/* `length` cells in a row, with `inner` rows each. */
static void add_cells(placing *work, uint64_t cell, uint64_t length, uint64_t inner) {
    const uint64_t first = sf_min(sf_max(work->grid->chosen.first, cell), cell + length),
                   end = sf_max(sf_min(work->grid->chosen.end, cell + length), first);
    leave_out(work, (first - cell) * inner);
    if (inner == 1)
        add_run(work, first, 1, end - first);
    for (uint64_t each = first; inner > 1 && each < end; each++)
        add_run(work, each, 0, inner);
    leave_out(work, (cell + length - end) * inner);
}

/* Adds the runs of the box's `rows` that have the same places before `axis`, which give them at least this cell. */
static void add_runs(placing *work, int axis, uint64_t cell, uint64_t rows) {
    sf_grid *grid = work->grid;
    const uint64_t first = work->box->origin[axis], extent = work->box->extent[axis], inner = rows / extent;
    if (!(grid->kept >> axis & 1)) {
        const size_t before = work->run_count, left_out = work->left_out;
        if (extent > 1)
            work->sealed = before;
        add_runs(work, axis + 1, cell, inner);
        if (extent > 1 && work->run_count == before + 1 && work->left_out == left_out) {
            grid->runs[before].times *= (uint32_t)extent;
            work->row += rows - inner;
            work->sealed = work->run_count;
            return;
        }
        for (uint64_t i = 1; i < extent; i++)
            add_runs(work, axis + 1, cell, inner);
        return;
    }
    const uint64_t *uncropped = grid->uncropped[axis];
    for (uint64_t place = first, end; place < first + extent; place = end) {
        const bool stays = is_counted(uncropped, place);
        end = axis < grid->last_kept || uncropped ? place + 1 : first + extent;
        while (axis == grid->last_kept && end < first + extent && is_counted(uncropped, end) == stays)
            end++;
        const uint64_t next = cell + count_before(uncropped, place) * grid->cell_strides[axis];
        if (!stays)
            leave_out(work, (end - place) * inner);
        else if (axis == grid->last_kept)
            add_cells(work, next, end - place, inner);
        else
            add_runs(work, axis + 1, next, inner);
    }
}

sf_status sf_grid_place(sf_grid *grid, uint64_t position, sf_frame *frame, sf_row_set *kept, sf_error *error) {
    sf_box tile;
    const uint64_t offset = position - tile_at(&grid->tiling, position, &tile);
    sf_stretch_of(grid->tiling.rank, &tile, offset, frame->count, &grid->stretch);
    placing work = {.grid = grid, .kept = kept};
    for (int i = 0; grid->kept && i < grid->stretch.count; i++) {
        work.box = &grid->stretch.boxes[i];
        add_runs(&work, 0, 0, work.box->elements);
    }
    if (!grid->kept && grid->binding->reduced)
        add_run(&work, 0, 0, frame->count);
    frame->runs = work.run_count ? grid->runs : NULL;
    frame->run_count = work.run_count;
    return sf_broadcasts_spread(&grid->tables, &grid->stretch, kept, error);
}

/* Reading by entries */

bool sf_grid_is_separable(const sf_grid *grid) {
    const sf_binding *binding = grid->binding;
    const sf_request *request = binding->clauses->request;
    const sf_column *lead = sf_binding_lead(binding);
    bool is = lead->sparse && grid->walk == SF_WALK_STORED && lead->grain == lead->axes[lead->in_order].length &&
              !binding->weight && !request->needs_row_numbers && !request->carried.count;
    for (size_t i = 0; i < binding->condition_count; i++)
        is &= !binding->conditions[i]->is_uncertain;
    for (size_t i = 0; i < binding->slot_count; i++)
        is &= i == binding->lead || !binding->slots[i].in_step;
    for (size_t i = 0; i < grid->tables.count; i++)
        is &= __builtin_popcountll(grid->tables.items[i].axes) <= 1;
    return is;
}

sf_status sf_grid_hold_tables(sf_grid *grid, sf_error *error) {
    for (sf_broadcast *table = grid->tables.items; table < grid->tables.items + grid->tables.count; table++)
        SF_TRY(table->is_read ? sf_broadcast_cover(&grid->tables, table, 0, 0, error) : SF_OK);
    return SF_OK;
}

bool sf_grid_sign_place(const sf_grid *grid, int axis, uint64_t place, sf_buffer *signature) {
    if (grid->is_ruled_out || !is_counted(grid->wanted[axis], place))
        return false;
    if (grid->kept >> axis & 1) {
        const uint64_t cell = count_before(grid->uncropped[axis], place);
        sf_put_u64(signature, cell);
        return grid->chosen.first <= cell && cell < grid->chosen.end;
    }
    for (const sf_broadcast *table = grid->tables.items; table < grid->tables.items + grid->tables.count; table++) {
        if (table->slot == SF_NO_SLOT || !table->is_read || !(table->axes >> axis & 1))
            continue;
        const sf_value value = sf_value_at(table->type, table->values.bytes, place);
        sf_put_u8(signature, table->missing.length && table->missing.bytes[place]);
        if (sf_type_is_number(value.type))
            sf_put_u64(signature, value.uint64);
        else
            sf_put_text(signature, value.text);
    }
    return true;
}

void sf_grid_place_points(sf_grid *grid, const sf_points *points, sf_frame *frame) {
    frame->count = points->count;
    frame->cells = grid->binding->reduced ? grid->scattered_cells : NULL;
    for (size_t i = 0; frame->cells && i < points->count; i++)
        grid->scattered_cells[i] =
            grid->kept ? count_before(grid->uncropped[grid->last_kept], points->places[grid->last_kept][i]) : 0;
    sf_broadcasts_gather(&grid->tables, points->places[0], points->places[1], points->count);
}
