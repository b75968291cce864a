#include "job/scan/zeros.h"

#include "sketches/base/array.h"
#include "sketches/base/numbers.h"

enum { MOST_COUNTS = 1 << 21, MOST_LINES = 1 << 14 };

static const size_t unwanted = SIZE_MAX;

typedef struct {
    uint64_t place; /* the first that is of it */
    uint64_t size;
} place_class;

typedef struct {
    int axis;
    sf_records signatures;
    place_class *classes; /* one for each of those */
    size_t count;
    size_t *of_place; /* for lines, from the first of those last added */
} classing;

struct sf_zeros {
    sf_grid *grid;
    uint64_t length; /* of a line */
    classing lines, places;
    uint64_t first_line;
    sf_buffer entries; /* how many each class of lines has in each class of places */
    size_t taken;      /* of those counts */
    sf_buffer signature;
    uint64_t example; /* the first position that has had no entry, once one is known to be a zero's */
    bool has_example;
    uint64_t end; /* of the lines last added */
};

static void forget_classes(classing *axis) {
    sf_records_free(&axis->signatures);
    free(axis->classes);
    axis->classes = NULL;
    axis->count = 0;
}

void sf_zeros_free(sf_zeros *zeros) {
    if (!zeros)
        return;
    forget_classes(&zeros->lines);
    forget_classes(&zeros->places);
    free(zeros->lines.of_place);
    free(zeros->places.of_place);
    sf_buffer_free(&zeros->entries);
    sf_buffer_free(&zeros->signature);
    free(zeros);
}

static sf_status classify(sf_zeros *zeros, classing *axis, uint64_t place, size_t *number, sf_error *error) {
    *number = unwanted;
    zeros->signature.length = 0;
    if (!sf_grid_sign_place(zeros->grid, axis->axis, place, &zeros->signature))
        return SF_OK;
    if (zeros->signature.failed || !sf_records_intern(&axis->signatures, sf_buffer_text(&zeros->signature), number) ||
        (*number == axis->count && !SF_APPEND(axis->classes, axis->count)))
        return sf_out_of_memory(error);
    if (!axis->classes[*number].size++)
        axis->classes[*number].place = place;
    return SF_OK;
}

sf_status sf_zeros_create(sf_grid *grid, const sf_column *matrix, sf_zeros **created, sf_error *error) {
    sf_zeros *zeros = *created = calloc(1, sizeof *zeros);
    if (!zeros)
        return sf_out_of_memory(error);
    zeros->grid = grid;
    zeros->lines.axis = !matrix->in_order;
    zeros->places.axis = matrix->in_order;
    zeros->length = matrix->axes[zeros->places.axis].length;
    zeros->lines.of_place = calloc(MOST_LINES, sizeof(size_t));
    zeros->places.of_place = calloc(zeros->length, sizeof(size_t));
    if (!zeros->lines.of_place || !zeros->places.of_place)
        return sf_out_of_memory(error);
    SF_TRY(sf_grid_hold_tables(grid, error));
    for (uint64_t place = 0; place < zeros->length; place++)
        SF_TRY(classify(zeros, &zeros->places, place, &zeros->places.of_place[place], error));
    return SF_OK;
}

sf_status sf_zeros_add_lines(sf_zeros *zeros, sf_range *positions, sf_error *error) {
    zeros->has_example |= zeros->example < zeros->end;
    if (!zeros->has_example)
        zeros->example = positions->first;
    zeros->first_line = positions->first / zeros->length;
    const uint64_t lines = sf_min(sf_divide_up(positions->end, zeros->length) - zeros->first_line, MOST_LINES);
    size_t added = 0;
    for (; added < lines && zeros->lines.count * sf_max(zeros->places.count, 1) < MOST_COUNTS; added++)
        SF_TRY(classify(zeros, &zeros->lines, zeros->first_line + added, &zeros->lines.of_place[added], error));
    zeros->end = positions->end = positions->first + added * zeros->length;
    const size_t more = zeros->lines.count * zeros->places.count * sizeof(uint64_t) - zeros->entries.length;
    void *counts = sf_put_space(&zeros->entries, more);
    if (counts)
        memset(counts, 0, more);
    return sf_buffer_status(&zeros->entries, error);
}

void sf_zeros_add_entries(sf_zeros *zeros, const uint64_t *positions, size_t count, sf_points *points,
                          sf_row_set *kept) {
    uint64_t *entries = (uint64_t *)(void *)zeros->entries.bytes;
    uint64_t line = *positions / zeros->length;
    points->count = count;
    for (size_t i = 0; i < count; i++) {
        if (positions[i] >= (line + 1) * zeros->length)
            line = positions[i] / zeros->length;
        const uint64_t place = positions[i] - line * zeros->length;
        points->places[zeros->lines.axis][i] = line;
        points->places[zeros->places.axis][i] = place;
        const size_t of_line = zeros->lines.of_place[line - zeros->first_line],
                     of_place = zeros->places.of_place[place];
        if (of_line == unwanted || of_place == unwanted)
            kept->words[i / 64] &= ~(UINT64_C(1) << i % 64);
        else
            entries[of_line * zeros->places.count + of_place]++;
    }
    for (size_t i = 0; i < count && !zeros->has_example && positions[i] == zeros->example; i++)
        zeros->example++;
}

void sf_zeros_take(sf_zeros *zeros, sf_points *points, uint64_t repeats[SF_BATCH_ROWS]) {
    const uint64_t *entries = (const uint64_t *)(const void *)zeros->entries.bytes;
    const size_t total = zeros->entries.length / sizeof *entries;
    for (points->count = 0; points->count < SF_BATCH_ROWS && zeros->taken < total; zeros->taken++) {
        const place_class line = zeros->lines.classes[zeros->taken / zeros->places.count],
                          place = zeros->places.classes[zeros->taken % zeros->places.count];
        points->places[zeros->lines.axis][points->count] = line.place;
        points->places[zeros->places.axis][points->count] = place.place;
        repeats[points->count] = line.size * place.size - entries[zeros->taken];
        points->count += repeats[points->count] > 0;
    }
    if (!points->count) {
        forget_classes(&zeros->lines);
        zeros->taken = zeros->entries.length = 0;
    }
}

uint64_t sf_zeros_example(const sf_zeros *zeros) {
    return zeros->example;
}
