/* From the fields of a table to the points of a chart. What is too dense to draw is thinned here: bins are added up in
 * runs, groups along a line and cells of a map are averaged. */
#include "io/write/answers/plot.h"

#include "sketches/base/numbers.h"

#include <math.h>
#include <stdlib.h>

static double position_at(const sf_answer_table *table, sf_answer_field field, size_t row, size_t item) {
    const sf_item_range items = sf_field_is_of_items(field) ? sf_answer_items(table, sf_answer_fields[field].ask, row)
                                                            : (sf_item_range){row, 1};
    return sf_answer_table_has(table, field) ? sf_position_of(sf_item_cell(table, field, items, item)) : NAN;
}

static sf_chart_point point_at(const sf_answer_table *table, sf_answer_field field, size_t row, size_t item, double x) {
    const bool has_bounds = sf_answer_fields[field + SF_LOWER_BOUND].bound;
    return (sf_chart_point){x, position_at(table, field, row, item),
                            has_bounds ? position_at(table, field + SF_LOWER_BOUND, row, item) : NAN,
                            has_bounds ? position_at(table, field + SF_UPPER_BOUND, row, item) : NAN};
}

static void hold_points(sf_chart *chart, const sf_chart_point *points, size_t count) {
    for (const sf_chart_point *point = points; point < points + count; point++) {
        sf_scale_hold(&chart->x, point->x);
        sf_scale_hold(&chart->y, point->y);
        sf_scale_hold(&chart->y, point->lower);
        sf_scale_hold(&chart->y, point->upper);
    }
}

static sf_chart_scale scale_for(const sf_answer_table *table, sf_answer_field field) {
    const sf_quantity quantity = sf_answer_fields[field].quantity;
    sf_chart_scale scale = sf_scale_empty(quantity == SF_IS_VALUE ? sf_answer_meaning(table) : NULL);
    scale.is_share = quantity == SF_IS_SHARE;
    scale.is_whole = (quantity == SF_IS_VALUE ? table->type : table->fields[field].type) != SF_FLOAT64;
    return scale;
}

size_t sf_plotted_bins(const sf_answer_table *table, size_t row) {
    size_t bins = sf_answer_table_has(table, SF_BIN_COUNT) && sf_answer_number(table, SF_TOTAL_WEIGHT, row) > 0
                      ? sf_answer_items(table, SF_ASK_HISTOGRAM, row).count
                      : 0;
    while (bins > 1 && !table->labels[SF_BIN_LOW] &&
           position_at(table, SF_BIN_LOW, row, bins - 1) > position_at(table, SF_TOTAL_MAX, row, 0))
        bins--;
    return bins;
}

sf_chart_scale sf_histograms_scale(const sf_answer_table *table, size_t count) {
    sf_chart_scale across = scale_for(table, SF_BIN_LOW);
    for (size_t row = 0; row < count; row++)
        if (sf_plotted_bins(table, row)) {
            sf_scale_hold(&across, position_at(table, SF_BIN_LOW, row, 0));
            sf_scale_hold(&across, position_at(table, SF_BIN_HIGH, row, sf_plotted_bins(table, row) - 1));
        }
    return across;
}

void sf_plot_histogram(sf_buffer *out, const sf_answers *answers, const sf_answer_table *table, size_t row,
                       sf_chart_size size, const sf_chart_scale *across) {
    enum { MOST_BARS = 256 };
    const size_t bins = sf_plotted_bins(table, row),
                 run = sf_divide_up(bins, size == SF_CHART_FULL ? MOST_BARS : SF_CHART_BINS);
    sf_chart_point bars[MOST_BARS + 1];
    size_t count = 0;
    for (size_t i = 0; i < bins; i++) {
        const sf_chart_point bin = point_at(table, SF_BIN_COUNT, row, i, position_at(table, SF_BIN_LOW, row, i));
        if (i % run == 0)
            bars[count++] = (sf_chart_point){bin.x, 0, 0, 0};
        bars[count - 1].y += bin.y;
        bars[count - 1].lower += bin.lower;
        bars[count - 1].upper += size == SF_CHART_FULL ? bin.upper : NAN;
    }
    bars[count] = (sf_chart_point){position_at(table, SF_BIN_HIGH, row, bins - 1), 0, 0, 0};
    sf_chart chart = {.out = out,
                      .size = size,
                      .x = across ? *across : scale_for(table, SF_BIN_LOW),
                      .y = scale_for(table, SF_BIN_COUNT)};
    chart.x.is_logarithmic = answers->questions.histogram.logarithmic;
    hold_points(&chart, bars, count + 1);
    sf_chart_open(&chart);
    sf_chart_bars(&chart, bars, count);
    sf_chart_close(&chart);
}

/* The curve's ranks follow those that were asked for. */
static size_t read_curve(const sf_answers *answers, const sf_answer_table *table, sf_answer_field field, size_t row,
                         size_t stride, sf_chart_point points[SF_FINE_CURVE + 1]) {
    const sf_value *ranks = table->labels[field == SF_QUANTILE_VALUE ? SF_QUANTILE_RANK : SF_SHIFT_RANK];
    size_t count = 0;
    for (size_t i = answers->questions.quantile_count; i < table->sections[sf_answer_fields[field].ask].width;
         i += stride)
        points[count++] = point_at(table, field, row, i, ranks[i].float64);
    return count;
}

void sf_plot_curves(sf_buffer *out, const sf_answers *answers, const sf_answer_table *table, size_t row,
                    sf_chart_size size, sf_answer_field first, sf_answer_field second) {
    sf_chart_point points[2][SF_FINE_CURVE + 1];
    sf_chart chart = {.out = out, .size = size, .x = {.high = 1, .is_share = true}, .y = scale_for(table, first)};
    const size_t curves = first == second ? 1 : 2;
    size_t count = 0;
    for (size_t i = 0; i < curves; i++) {
        count = read_curve(answers, table, i ? second : first, row, size == SF_CHART_SPARK ? SF_FINE_CURVE / 10 : 1,
                           points[i]);
        hold_points(&chart, points[i], count);
    }
    sf_chart_open(&chart);
    for (size_t i = 0; i < curves; i++) {
        sf_chart_band(&chart, i ? "band after" : "band", points[i], count);
        sf_chart_line(&chart, i ? "line after" : "line", points[i], count);
    }
    sf_chart_close(&chart);
}

size_t sf_median_item(const sf_answers *answers) {
    return answers->questions.quantile_count + answers->questions.curve / 2;
}

/* Coordinates that are not numbers leave their index. */
static double place_along(const sf_answer_table *table, size_t row) {
    sf_buffer scratch = {0};
    const sf_cell cell = sf_group_cell(table, row, 0, &scratch);
    sf_buffer_free(&scratch);
    return cell.kind && !sf_type_is_number(cell.value.type) && table->cells.count
               ? (double)sf_series_at(&table->cells, row).uint64
               : sf_position_of(cell);
}

/* One answer along the groups, with two items around it or else its bounds. Where there are more groups than points, a
 * point is the mean of a run of them, and its band holds all of theirs. Returns the number of points. */
static size_t read_line(const sf_answer_table *table, sf_answer_field field, size_t item, size_t spread,
                        sf_chart_point *points, size_t most) {
    const size_t run = sf_divide_up(table->count, most);
    size_t count = 0;
    for (size_t first = 0; first < table->count; first += run) {
        sf_chart_point sum = {0, 0, NAN, NAN};
        double placed = 0, valued = 0;
        for (size_t row = first; row < sf_min(first + run, table->count); row++) {
            sf_chart_point own = point_at(table, field, row, item, place_along(table, row));
            if (!isfinite(own.x))
                continue;
            sum.x += (own.x - sum.x) / ++placed;
            if (isfinite(own.y))
                sum.y += (own.y - sum.y) / ++valued;
            sum.lower =
                fmin(fmin(sum.lower, own.y), spread ? position_at(table, field, row, item - spread) : own.lower);
            sum.upper =
                fmax(fmax(sum.upper, own.y), spread ? position_at(table, field, row, item + spread) : own.upper);
        }
        if (placed > 0)
            points[count++] = (sf_chart_point){sum.x, valued > 0 ? sum.y : NAN, sum.lower, sum.upper};
    }
    return count;
}

void sf_plot_line(sf_buffer *out, const sf_answers *answers, const sf_answer_table *table, sf_answer_field field,
                  sf_chart_size size, size_t most) {
    const sf_schema_field *along = sf_group_part_field(table, 0);
    most = sf_min(most, size == SF_CHART_WIDE ? SF_MOST_POINTS : SF_MOST_POINTS / 2);
    const bool is_box = field == SF_QUANTILE_VALUE;
    sf_chart_point points[2][SF_MOST_POINTS];
    sf_chart chart = {.out = out, .size = size, .x = sf_scale_empty(&along->meaning), .y = scale_for(table, field)};
    chart.x.is_whole = along->type != SF_FLOAT64;
    size_t count = 0;
    for (size_t band = 0; band <= is_box; band++) {
        const size_t spread = !is_box ? 0 : answers->questions.curve / (band ? 4 : 2);
        count = read_line(table, field, is_box ? sf_median_item(answers) : 0, spread, points[band], most);
        hold_points(&chart, points[band], count);
    }
    if (sf_answer_fields[field].quantity == SF_IS_COUNT)
        sf_scale_hold(&chart.y, 0);
    sf_chart_open(&chart);
    for (size_t band = 0; band <= is_box; band++)
        sf_chart_band(&chart, "band", points[band], count);
    sf_chart_line(&chart, "line", points[0], count);
    sf_chart_close(&chart);
}

/* Coordinates label it only if they are evenly spaced, as pixels are. */
static sf_map_axis axis_of(const sf_schema_axis *axis, uint64_t stride) {
    sf_map_axis made = {axis, stride, {.low = -0.5, .high = (double)axis->length - 0.5, .is_whole = true}, false};
    double first = NAN, step = NAN;
    for (size_t i = 0; axis->coordinates && axis->length > 1 && i < axis->length; i++) {
        const size_t at = i == 1 ? axis->length - 1 : i ? i - 1 : 0;
        const double position = sf_position_of(
            (sf_cell){SF_CELL_VALUE, sf_value_at(axis->field.type, axis->coordinates, at), &axis->field.meaning});
        first = i ? first : position;
        step = i == 1 ? (position - first) / (double)at : step;
        made.falls = step < 0;
        if (i && !(fabs(position - first - step * (double)at) < fabs(step)))
            return made;
    }
    if (isfinite(step)) {
        made.scale = sf_scale_empty(&axis->field.meaning);
        sf_scale_hold(&made.scale, first - step / 2);
        sf_scale_hold(&made.scale, first + step * ((double)axis->length - 0.5));
    } else {
        made.falls = false;
    }
    return made;
}

sf_map sf_map_of(const sf_answer_table *table) {
    const sf_schema *schema = &table->result->schema;
    const size_t axes = schema->columns[table->column].axis_count;
    const sf_schema_axis *slow = sf_schema_axis_of(schema, table->column, axes - 2),
                         *fast = sf_schema_axis_of(schema, table->column, axes - 1);
    const bool is_turned = strncmp(slow->field.name, "lon", 3) == 0 || strcmp(slow->field.name, "x") == 0 ||
                           sf_meaning_is_time(&slow->field.meaning);
    sf_map map = {.across = axis_of(is_turned ? slow : fast, is_turned ? fast->length : 1),
                  .up = axis_of(is_turned ? fast : slow, is_turned ? 1 : fast->length)};
    return map;
}

void sf_map_fit(sf_map *map, size_t most_pixels) {
    enum { LONGEST_SIDE = 4000 };
    const uint64_t width = map->across.axis->length, height = map->up.axis->length;
    map->block = sf_divide_up(sf_max(sf_max(width, height), 1), LONGEST_SIDE);
    while (sf_divide_up(width, map->block) * sf_divide_up(height, map->block) > most_pixels)
        map->block++;
}

static size_t pixel_along(const sf_map_axis *along, uint64_t cell, bool is_reversed, size_t block) {
    const uint64_t place = cell / along->stride % along->axis->length;
    return (along->falls != is_reversed ? along->axis->length - 1 - place : place) / block;
}

size_t sf_map_end(const sf_answer_table *table, const sf_map *map, size_t first) {
    const uint64_t cells = map->across.axis->length * map->up.axis->length;
    size_t end = first + 1;
    while (end < table->count &&
           sf_series_at(&table->cells, end).uint64 / cells == sf_series_at(&table->cells, first).uint64 / cells &&
           (!table->keys.count ||
            sf_text_equal(sf_series_at(&table->keys, end).text, sf_series_at(&table->keys, first).text)))
        end++;
    return end;
}

void sf_plot_map(sf_buffer *out, const sf_answer_table *table, const sf_map *map, sf_answer_field field, size_t item,
                 size_t first) {
    sf_chart_grid grid = {NULL, sf_divide_up(map->up.axis->length, map->block),
                          sf_divide_up(map->across.axis->length, map->block), scale_for(table, field)};
    double *sums = calloc(2 * grid.rows * grid.columns, sizeof *sums);
    if (!(grid.values = sums)) {
        out->failed = true;
        return;
    }
    double *counts = sums + grid.rows * grid.columns;
    // The maps of one answer share their colours.
    for (size_t row = 0, end = sf_map_end(table, map, first); row < table->count; row++) {
        const double value = position_at(table, field, row, item);
        sf_scale_hold(&grid.colours, value);
        if (row < first || row >= end || isnan(value))
            continue;
        const uint64_t cell = sf_series_at(&table->cells, row).uint64;
        const size_t pixel = pixel_along(&map->up, cell, true, map->block) * grid.columns +
                             pixel_along(&map->across, cell, false, map->block);
        sums[pixel] += value;
        counts[pixel]++;
    }
    for (size_t i = 0; i < grid.rows * grid.columns; i++)
        sums[i] /= counts[i];
    sf_chart_map(&(sf_chart){.out = out, .x = map->across.scale, .y = map->up.scale}, &grid);
    free(sums);
}
