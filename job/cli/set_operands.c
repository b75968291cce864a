#include "job/cli/set_operands.h"

#include "io/saved/result_file.h"
#include "sketches/result/pick.h"

#include <stdlib.h>
#include <unistd.h>

/* One file often gives many operands in a row, and is read once for them. */
typedef struct {
    const char *default_column;
    char *path;
    sf_result result;
    sf_set_operands *operands;
} loader;

/* What follows NAME= in the one definition of this name. */
static sf_status find_definition(const sf_strings *definitions, const char *name, const char **source,
                                 sf_error *error) {
    const size_t length = strlen(name);
    *source = NULL;
    for (size_t i = 0; i < definitions->count; i++) {
        const char *definition = definitions->items[i], *equals = strchr(definition, '=');
        if (!equals || equals == definition || !equals[1])
            return sf_misuse(error, "'%s' is not NAME=FILE, as in a=monday.sk; the expression goes in quotes",
                             definition);
        if ((size_t)(equals - definition) != length || strncmp(definition, name, length) != 0)
            continue;
        if (*source)
            return sf_misuse(error, "%s is given twice, as %s and as %s", name, *source, equals + 1);
        *source = equals + 1;
    }
    if (!*source)
        return sf_misuse(error, "the expression uses %s, which has no file: add %s=FILE.sk", name, name);
    return SF_OK;
}

/* Shortens `text` to end before its last mark, if it has one. */
static bool cut_at_last(char *text, const char *marks) {
    for (size_t length = strlen(text); length-- > 0;)
        if (strchr(marks, text[length])) {
            text[length] = '\0';
            return true;
        }
    return false;
}

/* Moves `source` past the file's name. */
static sf_status open_file(loader *self, const char **source, sf_error *error) {
    char *path = strdup(*source);
    if (!path)
        return sf_out_of_memory(error);
    while (access(path, F_OK) != 0)
        if (!cut_at_last(path, ":@")) {
            free(path);
            return sf_fail(error, "there is no such file");
        }
    *source += strlen(path);
    bool is_open = self->path && strcmp(self->path, path) == 0;
    free(self->path);
    self->path = path;
    if (is_open)
        return SF_OK;
    sf_result_free(&self->result);
    return sf_result_load(path, &self->result, error);
}

/* Moves `source` past the column's name, if it has one. */
static sf_status find_column(const loader *self, const char **source, size_t *column, sf_error *error) {
    if (**source != ':')
        return sf_result_pick_column(&self->result, self->default_column, column, error);
    char *name = strdup(++*source);
    if (!name)
        return sf_out_of_memory(error);
    sf_status status;
    do
        status = sf_result_pick_column(&self->result, name, column, error);
    while (status != SF_OK && cut_at_last(name, "@"));
    *source += strlen(name);
    free(name);
    return status;
}

/* Adds a summary's counts and its distinct sketch to the operand, which is made for the first. */
static sf_status absorb(void *context, const sf_group *group, sf_summary *summary, sf_error *error) {
    (void)group;
    sf_summary **operand = context;
    sf_sketch *sketch = summary->sketches[SF_DISTINCT];
    if (!sketch)
        return sf_fail(error, "it has no distinct sketch; scan again with --sketch theta");
    if (!*operand) {
        const sf_recipe recipe = {
            .specs[SF_DISTINCT].algorithm = sketch->algorithm, .hashing = summary->hashing, .isa = summary->isa};
        SF_TRY(sf_summary_from_recipe(&recipe, summary->type, operand, error));
        (*operand)->totals.knows_range = false;
    }
    const sf_totals *totals = &summary->totals;
    (*operand)->totals.knows_rows &= totals->knows_rows;
    SF_TRY(sf_summary_tally(*operand, totals->rows, totals->missing, totals->weight, error));
    SF_TRY(sf_sketch_check_alike((*operand)->sketches[SF_DISTINCT], sketch, error));
    return sketch->algorithm->merge((*operand)->sketches[SF_DISTINCT], sketch, error);
}

static sf_status warn(const loader *self, const char *name, const sf_result_column *column, sf_error *error) {
    const sf_result *result = &self->result;
    sf_strings *notes = &self->operands->notes;
    if (result->skipped_files.count)
        SF_TRY(sf_strings_addf(notes, error, "The scan of %s skipped files, such as %s.", name,
                               result->skipped_files.items[0]));
    size_t files;
    SF_TRY(sf_origins_count_files(&column->origins, &result->catalog, &files, error));
    if (files < result->catalog.files.count)
        SF_TRY(sf_strings_addf(notes, error, "Only %zu of the %zu files of %s had its column.", files,
                               result->catalog.files.count, name));
    if (result->schema.where_fpr > 0)
        SF_TRY(sf_strings_addf(notes, error, "A filter let %.2g%% of the wrong rows into %s.",
                               100 * result->schema.where_fpr, name));
    return SF_OK;
}

static sf_status load(loader *self, const char *name, const char *source, sf_summary **operand, sf_error *error) {
    size_t index;
    SF_TRY(open_file(self, &source, error));
    SF_TRY(find_column(self, &source, &index, error));
    const sf_result_column *column = &self->result.columns[index];
    SF_TRY(sf_meaning_join(&self->operands->meaning, sf_result_meaning(&self->result, index), error));
    SF_TRY(warn(self, name, column, error));
    if (*source == '@') {
        sf_group_place place;
        SF_TRY(sf_result_pick_group(&self->result, index, source + 1, &place, error));
        return sf_page_visit(place.page, place.index, absorb, (void *)operand, error);
    }
    SF_TRY(sf_page_list_visit(&column->pages, absorb, (void *)operand, error));
    return *operand ? SF_OK : sf_fail(error, "it has no groups, as its scan kept no rows");
}

static sf_status load_all(loader *self, const sf_strings *names, const sf_strings *definitions, sf_error *error) {
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i], *source;
        SF_TRY(find_definition(definitions, name, &source, error));
        SF_TRY(sf_within(load(self, name, source, &self->operands->summaries[i], error), error, "%s=%s", name, source));
    }
    return SF_OK;
}

sf_status sf_set_operands_load(const sf_strings *names, const sf_strings *definitions, const char *column,
                               sf_set_operands *operands, sf_error *error) {
    *operands = (sf_set_operands){.summaries = (sf_summary **)calloc(names->count, sizeof(sf_summary *))};
    if (!operands->summaries)
        return sf_out_of_memory(error);
    operands->count = names->count;
    loader self = {.default_column = column, .operands = operands};
    sf_status status = load_all(&self, names, definitions, error);
    sf_result_free(&self.result);
    free(self.path);
    return status;
}

void sf_set_operands_free(sf_set_operands *operands) {
    for (size_t i = 0; i < operands->count; i++)
        sf_summary_destroy(operands->summaries[i]);
    free((void *)operands->summaries);
    sf_meaning_free(&operands->meaning);
    sf_strings_free(&operands->notes);
    *operands = (sf_set_operands){0};
}
