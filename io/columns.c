/* Describes the columns that a selector picks. */
#include "io/array/bands.h"
#include "io/reading.h"
#include "io/select/match.h"
#include "sketches/base/array.h"
#include "sketches/base/random.h"

enum {
    LEAST_MAPPED_RUN = 1 << 12,
    LEAST_READ_RUN = 1 << 20,
    LEAST_MAPPED_TILE = 128 << 10, /* in bytes; a window reads smaller ones whole */
};

typedef struct {
    sf_columns *columns;
    const sf_source_options *options;
    bool is_mapped;
    bool surveyed; /* the columns of one dataset come one after another, and share its survey */
    uint64_t identity;
    sf_status outcome;
    sf_survey survey;
    sf_error failure;
} describing;

/* Equal where the same positions give the same rows in the same order. */
static uint64_t tiling_mark(const sf_dataset_pick *pick) {
    const sf_tiling *tiling = &pick->dataset->tiling;
    uint64_t mark = sf_seed_for(sf_field_values(&pick->field), sf_item_width(tiling, pick->component));
    if (tiling->in_order)
        return mark;
    for (int axis = 0; axis < tiling->rank; axis++)
        mark = sf_seed_for(sf_seed_for(mark, tiling->dims[axis]), tiling->tile[axis]);
    return pick->component == SF_NO_COMPONENT ? mark
                                              : sf_seed_for(mark, pick->component / tiling->tile[tiling->rank - 1]);
}

static sf_status describe_extent(const sf_dataset_pick *pick, sf_column *column, sf_error *error) {
    const sf_tiling *tiling = &pick->dataset->tiling;
    uint64_t width = sf_item_width(tiling, pick->component), values = sf_field_values(&pick->field);
    if (__builtin_mul_overflow(tiling->elements / width, values, &column->rows) || column->rows > INT64_MAX)
        return sf_fail(error, "it has 2^63 rows or more, which is past the limit");
    column->dataset = pick->dataset->identity;
    column->positions = tiling->positions;
    column->grain = pick->dataset->flat ? 1 : tiling->tile_elements;
    column->row_grain =
        sf_max(1, values * (tiling->in_order ? column->grain / width : sf_band_items(tiling, pick->component)));
    column->tiling = tiling_mark(pick);

    uint64_t shape[SF_MOST_AXES + SF_MOST_FIELD_AXES];
    int rank = tiling->rank - (pick->component != SF_NO_COMPONENT);
    memcpy(shape, tiling->dims, sizeof tiling->dims);
    memcpy(shape + rank, pick->field.counts, sizeof pick->field.counts);
    column->shape = strdup(sf_shape_format(rank + pick->field.rank, shape, "x").text);
    column->axes = calloc((size_t)(rank + pick->field.rank) + 1, sizeof *column->axes);
    if (!column->shape || !column->axes)
        return sf_out_of_memory(error);
    column->rank = rank + pick->field.rank;
    column->plain = pick->component == SF_NO_COMPONENT && !pick->field.rank;
    column->sparse = pick->dataset->sparse && pick->component == SF_NO_COMPONENT;
    column->in_order = tiling->in_order;
    for (int axis = 0; axis < column->rank; axis++)
        column->axes[axis] =
            (sf_column_axis){.length = shape[axis], .tile = axis < rank ? tiling->tile[axis] : shape[axis]};
    return SF_OK;
}

static sf_status describe_storage(describing *all, sf_dataset *dataset, sf_column *column, sf_error *error) {
    if (!all->surveyed || all->identity != dataset->identity) {
        all->survey = (sf_survey){.written_share = 1};
        all->outcome = dataset->methods->survey(dataset, &all->survey, &all->failure);
        all->identity = dataset->identity;
        all->surveyed = true;
    }
    column->stored_bytes = all->survey.stored_bytes;
    column->written_rows = sf_min(column->rows, (uint64_t)((long double)column->rows * all->survey.written_share));
    const bool is_plain = !dataset->sparse && (double)column->stored_bytes >= (double)dataset->tiling.elements *
                                                                                  (double)dataset->element_size *
                                                                                  all->survey.written_share;
    column->least_run =
        is_plain && all->is_mapped &&
                (dataset->flat || dataset->tiling.tile_elements * dataset->element_size >= LEAST_MAPPED_TILE)
            ? LEAST_MAPPED_RUN
        : dataset->flat ? LEAST_READ_RUN
                        : dataset->tiling.tile_elements;
    if (!(column->storage = strdup(all->survey.storage)))
        return sf_out_of_memory(error);
    return all->outcome == SF_OK ? SF_OK : sf_fail_as(all->failure.kind, error, "%s", all->failure.message);
}

static sf_status name_axes(const sf_dataset_pick *pick, sf_column *column, sf_error *error) {
    for (int axis = 0; axis < column->rank - pick->field.rank; axis++) {
        const sf_dimension *dimension = &pick->conventions->dimensions[axis];
        sf_column_axis *named = &column->axes[axis];
        if (dimension->name && !(named->name = strdup(dimension->name)))
            return sf_out_of_memory(error);
        if (dimension->coordinate && *dimension->coordinate && !(named->coordinate = sf_escape(dimension->coordinate)))
            return sf_out_of_memory(error);
    }
    return SF_OK;
}

static sf_status read_order(const sf_dataset_pick *pick, sf_strings *order, sf_error *error) {
    sf_labels labels = {0};
    sf_status status = sf_read_labels(pick->categories, pick->conventions->categories, &labels, error);
    for (size_t i = 0; status == SF_OK && i < labels.count; i++)
        status = sf_strings_add(order, labels.items[i].value.text.bytes, error);
    sf_labels_free(&labels);
    return sf_within(status, error, "its categories");
}

static sf_status describe(describing *all, const sf_dataset_pick *pick, sf_column *column, sf_error *error) {
    SF_TRY(describe_extent(pick, column, error));
    sf_rules rules;
    sf_status status = sf_rules_make(&pick->field, pick->conventions, all->options, &rules, &column->meaning, error);
    column->type = rules.type;
    sf_rules_free(&rules);
    SF_TRY(status);
    SF_TRY(name_axes(pick, column, error));
    if (pick->conventions->ordered && !all->options->raw && column->type == SF_TEXT)
        SF_TRY(read_order(pick, &column->meaning.order, error));
    const sf_strings *order = all->options->raw ? NULL : pick->conventions->order;
    for (size_t i = 0; order && i < order->count; i++)
        SF_TRY(sf_strings_add(&column->meaning.order, order->items[i], error));
    return all->options->skips_survey ? SF_OK : describe_storage(all, pick->dataset, column, error);
}

static sf_status add_column(void *context, const sf_dataset_pick *pick, const char *problem, sf_error *error) {
    describing *all = context;
    sf_column *column = SF_APPEND(all->columns->items, all->columns->count);
    if (!column || !(column->selector = strdup(pick->selector)))
        return sf_out_of_memory(error);
    if (!problem && describe(all, pick, column, error) != SF_OK) {
        sf_reading_note(error);
        problem = error->message;
    }
    return !problem || (column->problem = strdup(problem)) ? SF_OK : sf_out_of_memory(error);
}

sf_status sf_source_select(sf_source *source, const char *selector, sf_columns *columns, sf_error *error) {
    *columns = (sf_columns){0};
    describing all = {.columns = columns, .options = source->input.options, .is_mapped = source->input.is_mapped};
    sf_status status = sf_match_columns(source, selector, add_column, &all, &columns->pool, error);
    if (status != SF_OK) {
        sf_columns_free(columns);
        columns->no_match = source->found_no_match;
    }
    return status;
}

void sf_columns_free(sf_columns *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        sf_column *column = &columns->items[i];
        free(column->selector);
        free(column->problem);
        free(column->shape);
        free(column->storage);
        for (int axis = 0; axis < column->rank; axis++) {
            free(column->axes[axis].name);
            free(column->axes[axis].coordinate);
        }
        free(column->axes);
        sf_meaning_free(&column->meaning);
    }
    free(columns->items);
    free(columns->pool);
    *columns = (sf_columns){0};
}
