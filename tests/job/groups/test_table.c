/* The group table and its pages, with neither MPI nor files. Random rows go to a table and to a plain array of totals,
 * and every group that comes out is compared with its totals. */
#include "job/groups/merge.h"
#include "job/groups/places.h"
#include "sketches/base/random.h"
#include "sketches/base/tuple.h"
#include "sketches/registry.h"
#include "sketches/summary/moments.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef enum { DENSE, SKEWED, GROWING, SPARSE, REAL, TEXT, CONSTANT } key_kind;
typedef enum { NO_CELLS, MAPS, CHANNELS, SERIES, SCATTERED } cell_kind;
typedef enum { INTEGERS, FLOAT32, SINGLES, WIDENING, RETYPING, TEXTS } value_kind;

typedef struct {
    const char *name;
    size_t rows;
    size_t keys[2]; /* how many values each has; 0 for none */
    key_kind key_kind;
    cell_kind cell_kind;
    size_t cells;
    value_kind value_kind;
    bool drops_rows, has_missing, is_weighted, has_repeats;
} scenario;

static const scenario scenarios[] = {
    {"one group", 9000, .has_missing = true, .drops_rows = true},
    {"few large groups", 200000, .keys = {30}},
    {"few weighted groups", 100000, {20}, .value_kind = FLOAT32, .is_weighted = true, .has_missing = true},
    {"many groups", 400000, {20000}, SKEWED, .drops_rows = true, .has_missing = true},
    {"few groups, then many", 200000, {12000}, .key_kind = GROWING},
    {"sparse keys", 150000, {9000}, SPARSE, .value_kind = FLOAT32},
    {"real keys", 50000, {300}, REAL, .value_kind = WIDENING, .has_missing = true},
    {"text keys", 50000, {10000}, TEXT, .value_kind = RETYPING, .drops_rows = true},
    {"text values", 150000, {700}, SKEWED, .value_kind = TEXTS, .has_missing = true, .is_weighted = true},
    {"two keys", 150000, {40, 1500}, DENSE, .has_missing = true},
    {"text and a number", 50000, {9, 7}, TEXT, .drops_rows = true},
    {"maps", 800000, .cell_kind = MAPS, .cells = 333, .value_kind = SINGLES, .has_missing = true},
    {"short maps", 60000, .cell_kind = MAPS, .cells = 5000, .value_kind = FLOAT32, .has_missing = true},
    {"maps that widen", 400000, .cell_kind = MAPS, .cells = 130, .value_kind = WIDENING},
    {"maps with a condition", 400000, .cell_kind = MAPS, .cells = 100, .drops_rows = true, .has_missing = true},
    {"weighted maps", 200000, .cell_kind = MAPS, .cells = 100, .value_kind = SINGLES, .is_weighted = true},
    {"maps by season", 1200000, {2}, CONSTANT, MAPS, 260, .value_kind = FLOAT32},
    {"three channels", 60000, .cell_kind = CHANNELS, .cells = 3},
    {"channels by key", 100000, {500}, SPARSE, CHANNELS, .cells = 3},
    {"texts in series", 100000, .cell_kind = SERIES, .cells = 90, .value_kind = TEXTS},
    {"a sparse matrix", 30000, .cell_kind = SCATTERED, .cells = 9000, .has_repeats = true, .has_missing = true},
};

enum { FIRST_CELL = 7, TEXT_BYTES = 24 };

typedef struct {
    uint64_t rows, missing, weight, sum;
} totals;

typedef struct {
    const scenario *plan;
    sf_recipe recipe;
    sf_type type;
    totals *expected;
    size_t group_count, row;
    sf_random random;
} trial;

/* The last index of a key stands for a missing one. */
static sf_value key_value(key_kind kind, size_t index, char text[TEXT_BYTES]) {
    if (kind == TEXT)
        return (sf_value){SF_TEXT, .text = {text, (size_t)snprintf(text, TEXT_BYTES, "station %07zu", index)}};
    if (kind == REAL)
        return sf_real(((double)index - 100) / 2);
    return sf_number(SF_INT64, kind == SPARSE ? index * 1000003 - 5000000 : index);
}

static size_t draw_key(trial *self, size_t part) {
    const scenario *plan = self->plan;
    const double share = sf_random_unit(&self->random);
    if (plan->key_kind == CONSTANT)
        return self->row / 100000 % plan->keys[part];
    if (plan->has_missing && share > 0.999)
        return plan->keys[part];
    const size_t values = plan->key_kind == GROWING && self->row < plan->rows / 2 ? 10 : plan->keys[part];
    return (size_t)((plan->key_kind == SKEWED ? share * share * share : share) * (double)values);
}

static size_t index_of(const scenario *plan, const size_t keys[2], uint64_t cell) {
    return (keys[0] * (plan->keys[1] + 1) + keys[1]) * sf_max(plan->cells, 1) + cell;
}

static trial start_trial(const scenario *plan) {
    const sf_type types[] = {SF_INT64, SF_FLOAT64, SF_FLOAT64, SF_FLOAT64, SF_INT64, SF_TEXT};
    trial self = {plan, {.hashing.seed = 1, .isa = sf_isa_best()}, .type = types[plan->value_kind]};
    self.recipe.specs[SF_MOMENTS].algorithm = &sf_moments;
    self.group_count = index_of(plan, plan->keys, sf_max(plan->cells, 1));
    self.expected = calloc(self.group_count, sizeof *self.expected);
    return self;
}

static sf_grouping grouping_of(const trial *self) {
    return (sf_grouping){.column_count = 1,
                         .recipes = &self->recipe,
                         .types = &self->type,
                         .key_count = (size_t)(self->plan->keys[0] > 0) + (self->plan->keys[1] > 0),
                         .first_cell = self->plan->cells ? FIRST_CELL : 0,
                         .cell_count = self->plan->cells,
                         .budget = self->plan->keys[0] ? 0 : 4000000};
}

static sf_group_table *table_for(const trial *self) {
    const sf_grouping grouping = grouping_of(self);
    sf_group_table *table;
    SF_CHECK_OK(sf_group_table_create(&grouping, &table, &error));
    return table;
}

typedef struct {
    union {
        uint64_t words[SF_BATCH_ROWS];
        sf_text texts[SF_BATCH_ROWS];
    };
    char bytes[SF_BATCH_ROWS][TEXT_BYTES];
    uint8_t missing[SF_BATCH_ROWS];
} column_room;

static void put_value(column_room *room, size_t row, sf_value value, sf_vector *vector) {
    *vector = (sf_vector){value.type, row + 1, row + 1, room->words, .missing = vector->missing};
    if (value.type == SF_TEXT)
        room->texts[row] = value.text;
    else
        room->words[row] = value.uint64;
}

static void draw_keys(trial *self, size_t i, size_t indexes[2], sf_vector keys[2]) {
    const scenario *plan = self->plan;
    static column_room key_rooms[2];
    for (size_t part = 0; part < 2 && plan->keys[part]; part++) {
        indexes[part] = draw_key(self, part);
        put_value(&key_rooms[part], i,
                  key_value(part ? DENSE : plan->key_kind, indexes[part], key_rooms[part].bytes[i]), &keys[part]);
        if ((key_rooms[part].missing[i] = indexes[part] == plan->keys[part]))
            keys[part].missing = key_rooms[part].missing;
        keys[part].constant = plan->key_kind == CONSTANT;
    }
}

/* A whole number, but perhaps for a fraction too small to show in the rounded sum. */
static sf_value value_for(const trial *self, uint64_t number, char text[TEXT_BYTES]) {
    const value_kind kind = self->plan->value_kind;
    if (kind == TEXTS)
        return key_value(TEXT, number, text);
    if ((kind == WIDENING || kind == RETYPING) && self->row > self->plan->rows / 2)
        return sf_real((double)number + 1e-9);
    return self->type == SF_FLOAT64 ? sf_real((double)number) : sf_number(SF_INT64, number);
}

static void add_batch(trial *self, sf_group_table *table) {
    const scenario *plan = self->plan;
    static column_room value_room;
    static sf_cell_run runs[SF_BATCH_ROWS];
    uint64_t cells[SF_BATCH_ROWS], repeats[SF_BATCH_ROWS];
    double weights[SF_BATCH_ROWS];
    float singles[SF_BATCH_ROWS];
    sf_vector keys[2] = {0}, values = {0};
    sf_row_set kept = {0};
    sf_group_rows rows = {SF_BATCH_ROWS - sf_random_below(&self->random, 900), plan->drops_rows ? &kept : NULL, keys,
                          .runs = runs};
    rows.count -= plan->cell_kind == CHANNELS ? rows.count % plan->cells : 0;
    for (size_t i = 0; i < rows.count; i++) {
        size_t indexes[2] = {0};
        draw_keys(self, i, indexes, keys);
        const uint64_t place = plan->cell_kind == SCATTERED ? sf_random_next(&self->random)
                                                            : (self->row + i) / (plan->cell_kind == SERIES ? 300 : 1);
        const uint64_t cell = plan->cells ? place % plan->cells : 0, step = plan->cell_kind != SERIES;
        cells[i] = FIRST_CELL + cell;
        if (i && cells[i] == cells[i - 1] + step)
            runs[rows.run_count - 1].length++;
        else
            runs[rows.run_count++] = (sf_cell_run){cells[i], step, 1, 1};

        const uint64_t number = sf_random_below(&self->random, 1000), chance = sf_random_next(&self->random);
        const bool is_missing = plan->has_missing && (chance % 16 == 0 || cell == 5);
        put_value(&value_room, i, value_for(self, number, value_room.bytes[i]), &values);
        value_room.missing[i] = is_missing;
        singles[i] = is_missing ? NAN : (float)number;
        weights[i] = plan->is_weighted ? (double)(chance >> 8 & 3) : 1;
        repeats[i] = !plan->has_repeats || chance >> 16 & 63 ? 1 : (chance >> 24) % 1000;
        if (plan->drops_rows && (chance >> 40) % 4 == 0)
            continue;
        kept.words[i / 64] |= UINT64_C(1) << i % 64;
        totals *expected = &self->expected[index_of(plan, indexes, cell)];
        const uint64_t weight = is_missing ? 0 : repeats[i] * (uint64_t)weights[i];
        *expected = (totals){expected->rows + repeats[i], expected->missing + is_missing * repeats[i],
                             expected->weight + weight, expected->sum + weight * number};
    }
    if (plan->cell_kind == CHANNELS) {
        runs->times = (uint32_t)rows.run_count;
        rows.run_count = 1;
    }
    rows.cells = plan->cell_kind == SCATTERED ? cells : NULL;
    values.missing = plan->has_missing ? value_room.missing : NULL;
    values.repeats = plan->has_repeats ? repeats : NULL;
    if (plan->value_kind == SINGLES)
        values = (sf_vector){SF_FLOAT64, rows.count, rows.count, .singles = singles};
    const sf_vector their_weights = {SF_FLOAT64, rows.count, rows.count, .values = weights};
    SF_CHECK_OK(sf_group_table_locate(table, &rows, &error));
    SF_CHECK_OK(sf_group_table_add(table, 0, &values, plan->is_weighted ? &their_weights : NULL, 0, &error));
    self->row += rows.count;
}

static sf_status keep_page(void *list, size_t column, sf_page *page, sf_error *error) {
    (void)column, (void)error;
    sf_page_list_push(list, page);
    return SF_OK;
}

static sf_page_list finish(sf_group_table *table) {
    sf_page_list pages = {0};
    SF_CHECK_OK(sf_groups_finish(table, (sf_page_sink){keep_page, &pages}, &error));
    sf_group_table_free(table);
    return pages;
}

static sf_buffer encoding_of(const sf_page_list *pages) {
    sf_buffer bytes = {0};
    SF_CHECK_OK(sf_page_list_encode(pages, &bytes, NULL, &error));
    return bytes;
}

static void put_key(const trial *self, size_t index, sf_buffer *key) {
    const scenario *plan = self->plan;
    const size_t tuple = index / sf_max(plan->cells, 1),
                 keys[] = {tuple / (plan->keys[1] + 1), tuple % (plan->keys[1] + 1)};
    key->length = 0;
    for (size_t part = 0; part < 2 && plan->keys[part]; part++) {
        char text[TEXT_BYTES];
        const sf_value value = key_value(part ? DENSE : plan->key_kind, keys[part], text);
        sf_tuple_put(key, keys[part] == plan->keys[part] ? NULL : &value);
    }
}

/* Keys ascend with their indexes, so groups must come in the order of the totals. */
static bool is_expected(const trial *self, size_t index) {
    return self->expected[index].rows || !self->plan->keys[0];
}

static sf_status check_group(void *context, const sf_group *group, sf_summary *summary, sf_error *error) {
    trial *self = context;
    while (self->row < self->group_count && !is_expected(self, self->row))
        self->row++;
    SF_CHECK_THAT(self->row < self->group_count, "%s: a group too many", self->plan->name);
    const totals expected = self->expected[self->row];
    sf_buffer key = {0};
    put_key(self, self->row, &key);
    sf_stats stats = {.sum = (double)expected.sum};
    if (self->type != SF_TEXT)
        SF_TRY(sf_summary_stats(summary, &stats, error));
    SF_CHECK_THAT(sf_text_equal(group->key, sf_buffer_text(&key)) &&
                      group->cell == (self->plan->cells ? FIRST_CELL + self->row % self->plan->cells : 0) &&
                      group->rows == expected.rows && summary->totals.missing == expected.missing &&
                      (double)summary->totals.weight * sf_summary_weight_unit(summary) == (double)expected.weight &&
                      round(stats.sum) == (double)expected.sum,
                  "%s: group %zu has %zu rows for %zu, and the sum %g for %zu", self->plan->name, self->row,
                  (size_t)group->rows, (size_t)expected.rows, stats.sum, (size_t)expected.sum);
    // A group is small just when its values are few; but NaN waits among the values of cells.
    if (self->type != SF_TEXT && self->plan->keys[0] && !self->plan->cells)
        SF_CHECK_THAT(!group->summary == (expected.rows - expected.missing <= SF_SMALL_VALUES), "%s", self->plan->name);
    sf_buffer_free(&key);
    self->row++;
    return SF_OK;
}

/* Checks the pages as another rank would get them, and ends the trial. */
static void check_pages(trial *self, sf_page_list *pages) {
    sf_buffer bytes = encoding_of(pages);
    sf_page_list_free(pages);
    sf_cursor in = sf_cursor_over(bytes.bytes, bytes.length);
    SF_CHECK_OK(sf_page_list_decode(&in, 2, pages, &error));
    size_t groups = 0;
    for (size_t i = 0; i < self->group_count; i++)
        groups += is_expected(self, i);
    SF_CHECK_THAT(pages->groups == groups, "%s: %zu groups for %zu", self->plan->name, pages->groups, groups);
    self->row = 0;
    SF_CHECK_OK(sf_page_list_visit(pages, check_group, self, &error));
    sf_page_list_free(pages);
    sf_buffer_free(&bytes);
    free(self->expected);
}

SF_TEST(tables_that_share_the_rows_merge_to_every_groups_totals) {
    for (const scenario *plan = scenarios; plan < scenarios + SF_COUNT_OF(scenarios); plan++) {
        trial self = start_trial(plan);
        sf_group_table *tables[] = {table_for(&self), table_for(&self), table_for(&self)};
        while (self.row < plan->rows)
            add_batch(&self, tables[self.row < plan->rows / 10 ? 0 : self.row < plan->rows / 5 ? 1 : 2]);
        sf_page_list first = finish(tables[0]), second = finish(tables[1]);
        SF_CHECK_OK(sf_page_list_merge(&first, &second, &error));
        SF_CHECK_OK(sf_group_table_add_pages(tables[2], 0, &first, &error));
        sf_page_list all = finish(tables[2]);
        check_pages(&self, &all);
    }
}

SF_TEST(reading_a_table_for_a_checkpoint_changes_nothing) {
    for (const scenario *plan = scenarios; plan < scenarios + SF_COUNT_OF(scenarios); plan++) {
        sf_buffer bytes[2];
        for (int reads = 0; reads < 2; reads++) {
            trial self = start_trial(plan);
            self.recipe.specs[SF_QUANTILES].algorithm = sf_algorithm_default(SF_QUANTILES);
            sf_group_table *table = table_for(&self);
            for (size_t batch = 1; self.row < plan->rows; batch++) {
                add_batch(&self, table);
                if (!reads || !sf_is_power_of_two(batch) || batch < 16)
                    continue;
                sf_places all = {.keeps = true, .fills = true};
                sf_page_list pages = {0};
                SF_CHECK_OK(sf_group_table_sort(table, &all.end, &error));
                SF_CHECK_OK(sf_group_table_read_all(table, all, &pages, &error));
                sf_page_list_free(&pages);
            }
            sf_page_list pages = finish(table);
            bytes[reads] = encoding_of(&pages);
            check_pages(&self, &pages);
        }
        SF_CHECK_THAT(sf_text_equal(sf_buffer_text(&bytes[0]), sf_buffer_text(&bytes[1])), "%s", plan->name);
        sf_buffer_free(&bytes[0]);
        sf_buffer_free(&bytes[1]);
    }
}

static void share(sf_group_table *tables[2]) {
    sf_buffer piece = {0};
    for (size_t owner = 0; owner < 2; owner++)
        for (sf_places next = {0};;) {
            piece.length = 0;
            SF_CHECK_OK(sf_group_table_export(tables[!owner], owner, 2, &next, &piece, &error));
            if (!piece.length)
                break;
            sf_cursor in = sf_cursor_over(piece.bytes, piece.length);
            SF_CHECK_OK(sf_group_table_import(tables[owner], &in, &error));
        }
    sf_buffer_free(&piece);
}

SF_TEST(sharing_moves_the_rows_of_cells_to_their_owners) {
    for (const scenario *plan = scenarios; plan < scenarios + SF_COUNT_OF(scenarios); plan++) {
        if (!plan->cells)
            continue;
        trial self = start_trial(plan);
        sf_group_table *tables[] = {table_for(&self), table_for(&self)};
        for (size_t batch = 1; self.row < plan->rows; batch++) {
            add_batch(&self, tables[self.row > plan->rows / 3]);
            if (batch % 7 == 0)
                share(tables);
        }
        share(tables);
        sf_page_list first = finish(tables[0]), second = finish(tables[1]);
        if (plan->cell_kind == MAPS && !plan->keys[0] && !plan->has_missing && plan->value_kind != WIDENING)
            SF_CHECK_THAT(sf_page_group(second.first, 0).rows <= 1, "%s", plan->name);
        SF_CHECK_OK(sf_page_list_merge(&first, &second, &error));
        check_pages(&self, &first);
    }
}

static sf_status count_values(void *counts, size_t column, size_t group, const sf_vector *values,
                              const sf_vector *weights, sf_error *error) {
    (void)column, (void)weights, (void)error;
    for (size_t i = 0; i < values->count; i++)
        if (values->type != SF_FLOAT64 || !isnan(((const double *)values->values)[i]))
            ((uint64_t *)counts)[group] += values->repeats ? values->repeats[i] : 1;
    return SF_OK;
}

SF_TEST(a_consumer_gets_each_groups_values_under_its_number) {
    for (const scenario *plan = scenarios; plan < scenarios + SF_COUNT_OF(scenarios); plan++) {
        trial self = start_trial(plan);
        sf_grouping grouping = grouping_of(&self);
        uint64_t *counts = grouping.context = calloc(2 * self.group_count, sizeof *counts);
        grouping.consume = count_values;
        sf_group_table *table;
        SF_CHECK_OK(sf_group_table_create(&grouping, &table, &error));
        while (self.row < plan->rows)
            add_batch(&self, table);
        SF_CHECK_OK(sf_group_table_flush(table, &error));
        sf_buffer key = {0};
        for (size_t i = 0, group; i < self.group_count; i += 1 + self.group_count / 500) {
            put_key(&self, i, &key);
            const uint64_t cell = plan->cells ? FIRST_CELL + i % plan->cells : 0;
            SF_CHECK_OK(sf_group_table_number(table, sf_buffer_text(&key), cell, &group, &error));
            SF_CHECK_THAT(counts[group] == self.expected[i].rows - self.expected[i].missing, "%s", plan->name);
        }
        sf_buffer_free(&key);
        sf_group_table_free(table);
        free(counts);
        free(self.expected);
    }
}

SF_TEST(small_groups_take_little_more_than_their_values_and_cells_stop_growing) {
    const scenario small = {"small", 1000000, {100000}, .value_kind = FLOAT32},
                   cells = {"cells", 256 * 20000, .cell_kind = MAPS, .cells = 256, .value_kind = SINGLES};
    for (int i = 0; i < 2; i++) {
        trial self = start_trial(i ? &cells : &small);
        self.recipe.specs[SF_QUANTILES].algorithm = sf_algorithm_default(SF_QUANTILES);
        sf_group_table *table = table_for(&self);
        while (self.row < self.plan->rows)
            add_batch(&self, table);
        const size_t promised =
            i ? sf_cell_memory(&self.recipe, SF_FLOAT64, true, false, 20000) * cells.cells : 7 * small.rows;
        SF_CHECK_THAT(sf_group_table_memory(table) < promised &&
                          (!i || sf_group_table_memory(table) < 9000 * cells.cells),
                      "%zu bytes of %zu", sf_group_table_memory(table), promised);
        sf_group_table_free(table);
        free(self.expected);
    }
}

SF_TEST(a_few_rows_with_scattered_integer_keys_stay_within_a_small_budget) {
    trial self = start_trial(&(scenario){"scattered", 3000, .keys = {3000000}});
    sf_grouping grouping = grouping_of(&self);
    grouping.budget = 1000000;
    sf_group_table *table;
    SF_CHECK_OK(sf_group_table_create(&grouping, &table, &error));
    while (self.row < self.plan->rows)
        add_batch(&self, table);
    sf_page_list pages = finish(table);
    check_pages(&self, &pages);
}

SF_TEST(damaged_pages_are_refused_or_still_sound) {
    const scenario few[] = {{"numbers", 1, {40}, .value_kind = FLOAT32, .is_weighted = true},
                            {"texts", 1, {40}, .value_kind = TEXTS}};
    for (size_t i = 0; i < SF_COUNT_OF(few); i++) {
        trial self = start_trial(&few[i]);
        sf_group_table *table = table_for(&self);
        add_batch(&self, table);
        sf_page_list pages = finish(table), damaged = {0};
        sf_buffer bytes = encoding_of(&pages);
        for (size_t length = 0; length < bytes.length; length += 1 + length / 8) {
            sf_cursor in = sf_cursor_over(bytes.bytes, length);
            SF_CHECK_FAILS(sf_page_list_decode(&in, 2, &damaged, &error), "damaged");
            sf_page_list_free(&damaged);
        }
        for (size_t at = 0; at < 700; at++) {
            bytes.bytes[at] ^= (uint8_t)(1 << at % 8);
            sf_cursor in = sf_cursor_over(bytes.bytes, bytes.length);
            sf_error refusal;
            sf_page_list whole = {0};
            if (sf_page_list_decode(&in, 2, &damaged, &refusal) == SF_OK && damaged.first)
                SF_CHECK_OK(sf_page_list_add_copy(&whole, damaged.last, damaged.last->count - 1, &error));
            sf_page_list_free(&whole);
            sf_page_list_free(&damaged);
            bytes.bytes[at] ^= (uint8_t)(1 << at % 8);
        }
        sf_buffer_free(&bytes);
        check_pages(&self, &pages);
    }
}
