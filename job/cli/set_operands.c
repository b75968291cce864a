#include "job/cli/set_operands.h"

#include "io/paths.h"
#include "io/saved/result_file.h"
#include "io/write/text.h"
#include "sketches/base/array.h"
#include "sketches/result/doubt.h"
#include "sketches/result/pick.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* One file often gives many operands in a row, and is read once for them. */
typedef struct {
    char *path;
    sf_result result;
    sf_set_operands *operands;
    sf_set_doubt doubt; /* of the column being read */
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
        return sf_result_pick_column(&self->result, self->operands->column, column, error);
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
        return sf_fail(error, "it has no distinct sketch; scan again with --distinct");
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

/* Names each set of conditions under which some of the column's inputs were read. */
static sf_status note_conditions(const sf_result *result, const sf_origins *origins, const char *name,
                                 sf_strings *notes, sf_error *error) {
    sf_buffer note = {0};
    sf_status status = SF_OK;
    for (size_t i = 0; i < origins->count && status == SF_OK; i++) {
        sf_cursor conditions = sf_catalog_reading(&result->catalog, origins->runs[i].reading).conditions;
        sf_buffer listed = {0};
        size_t count = 0;
        for (; sf_cursor_left(&conditions); count++) {
            const sf_text condition = sf_get_text(&conditions);
            sf_put_words(&listed, count ? "; and " : "");
            sf_put_bytes(&listed, condition.bytes, condition.length);
        }
        note.length = 0;
        sf_put_format(&note, "%s%s was scanned where %.*s.%c", count > result->schema.where.count ? "Some of " : "",
                      name, (int)listed.length, sf_buffer_text(&listed).bytes, '\0');
        status = listed.failed || note.failed ? sf_out_of_memory(error) : SF_OK;
        if (status == SF_OK && count && !sf_strings_contain(notes, (const char *)note.bytes))
            status = sf_strings_add(notes, (const char *)note.bytes, error);
        sf_buffer_free(&listed);
    }
    sf_buffer_free(&note);
    return status;
}

static sf_status note_gaps(const loader *self, const char *name, const sf_result_column *column, sf_error *error) {
    const sf_result *result = &self->result;
    sf_strings *notes = &self->operands->notes;
    SF_TRY(note_conditions(result, &column->origins, name, notes, error));
    if (result->skipped_files.count)
        SF_TRY(sf_strings_addf(notes, error, "The scan of %s skipped files, such as %s.", name,
                               result->skipped_files.items[0]));
    size_t files;
    SF_TRY(sf_origins_count_files(&column->origins, &result->catalog, &files, error));
    if (files < result->catalog.files.count)
        SF_TRY(sf_strings_addf(notes, error, "Only %zu of the %zu files of %s had its column.", files,
                               result->catalog.files.count, name));
    if (result->schema.where_fpr > 0)
        SF_TRY(sf_strings_addf(notes, error,
                               "A filter let %.2g%% of the wrong rows into %s, and the bounds allow for them.",
                               100 * result->schema.where_fpr, name));
    return SF_OK;
}

/* Moves `source` past the file and the column. */
static sf_status open_column(loader *self, const char *name, const char **source, size_t *column, sf_error *error) {
    SF_TRY(open_file(self, source, error));
    SF_TRY(find_column(self, source, column, error));
    SF_TRY(sf_meaning_join(&self->operands->meaning, sf_result_meaning(&self->result, *column), error));
    const sf_doubt doubt =
        sf_doubt_of(self->result.columns[*column].doubt, self->result.schema.where_fpr, self->operands->confidence);
    self->doubt =
        (sf_set_doubt){(double)doubt.extra_rows, doubt.lost_rows == UINT64_MAX ? INFINITY : (double)doubt.lost_rows};
    return note_gaps(self, name, &self->result.columns[*column], error);
}

/* Appends an operand, whose summary is yet to be made. */
static sf_status add_operand(loader *self, const char *name, sf_summary ***summary, sf_error *error) {
    sf_set_operands *operands = self->operands;
    size_t doubts = operands->names.count, summaries = doubts;
    sf_set_doubt *doubt = SF_APPEND(operands->doubts, doubts);
    if (!doubt || !(*summary = SF_APPEND(operands->summaries, summaries)))
        return sf_out_of_memory(error);
    *doubt = self->doubt;
    return sf_strings_add(&operands->names, name, error);
}

/* `rest` is what follows the column: a group, or nothing for all groups together. */
static sf_status load_one(loader *self, const char *name, size_t column, const char *rest, sf_error *error) {
    sf_summary **operand;
    SF_TRY(add_operand(self, name, &operand, error));
    if (*rest == '@') {
        sf_group_place place;
        SF_TRY(sf_result_pick_group(&self->result, column, rest + 1, &place, error));
        return sf_page_visit(place.page, place.index, absorb, (void *)operand, error);
    }
    SF_TRY(sf_page_list_visit(&self->result.columns[column].pages, absorb, (void *)operand, error));
    return *operand ? SF_OK : sf_fail(error, "it has no groups, as its scan kept no rows");
}

static sf_status load_named(loader *self, const char *name, const sf_strings *definitions, sf_error *error) {
    const char *source, *rest;
    size_t column;
    SF_TRY(find_definition(definitions, name, &source, error));
    rest = source;
    sf_status status = open_column(self, name, &rest, &column, error);
    if (status == SF_OK)
        status = load_one(self, name, column, rest, error);
    return sf_within(status, error, "%s=%s", name, source);
}

sf_status sf_set_operands_load(const sf_strings *names, const sf_strings *definitions, sf_set_operands *operands,
                               sf_error *error) {
    loader self = {.operands = operands};
    sf_status status = SF_OK;
    for (size_t i = 0; i < names->count && status == SF_OK; i++)
        status = load_named(&self, names->items[i], definitions, error);
    sf_result_free(&self.result);
    free(self.path);
    return status;
}

/* The groups of a lone file go by their own names, and those of several as FILE@GROUP. */
static sf_status load_each(loader *self, const char *source, bool is_alone, size_t most, sf_error *error) {
    const char *rest = source;
    size_t column;
    SF_TRY(open_column(self, source, &rest, &column, error));
    const sf_page_list *pages = &self->result.columns[column].pages;
    const bool is_one = *rest || !sf_schema_is_grouped(&self->result.schema);
    if (self->operands->names.count + (is_one ? 1 : pages->groups) > most)
        return sf_fail(error, "--pairs takes at most %zu files or groups; name some groups, as in FILE@GROUP", most);
    if (is_one)
        return load_one(self, source, column, rest, error);
    sf_buffer name = {0};
    sf_status status = SF_OK;
    for (const sf_page *page = pages->first; page; page = page->next) {
        for (size_t i = 0; i < page->count && status == SF_OK; i++) {
            const sf_group group = sf_page_group(page, i);
            sf_summary **operand;
            name.length = 0;
            if (!is_alone)
                sf_put_format(&name, "%s@", source);
            sf_put_group_name(&name, &self->result.schema, column, &group);
            sf_put_u8(&name, '\0');
            status =
                name.failed ? sf_out_of_memory(error) : add_operand(self, (const char *)name.bytes, &operand, error);
            if (status == SF_OK)
                status = sf_page_visit(page, i, absorb, (void *)operand, error);
        }
    }
    sf_buffer_free(&name);
    return status;
}

sf_status sf_set_operands_load_each(const sf_strings *sources, size_t most, sf_set_operands *operands,
                                    sf_error *error) {
    loader self = {.operands = operands};
    sf_strings paths = {0};
    sf_status status = sf_paths_expand(sources, &(sf_strings){0}, &paths, error);
    for (size_t i = 0; i < paths.count && status == SF_OK; i++)
        status =
            sf_within(load_each(&self, paths.items[i], paths.count == 1, most, error), error, "%s", paths.items[i]);
    sf_strings_free(&paths);
    sf_result_free(&self.result);
    free(self.path);
    return status;
}

void sf_set_operands_free(sf_set_operands *operands) {
    for (size_t i = 0; i < operands->names.count; i++)
        sf_summary_destroy(operands->summaries[i]);
    free((void *)operands->summaries);
    free(operands->doubts);
    sf_strings_free(&operands->names);
    sf_meaning_free(&operands->meaning);
    sf_strings_free(&operands->notes);
    *operands = (sf_set_operands){0};
}
