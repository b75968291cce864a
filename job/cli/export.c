#include "io/saved/result_file.h"
#include "job/cli/commands.h"
#include "job/cli/exchange.h"
#include "sketches/result/pick.h"

static const char about[] =
    "Write a theta, hll, kll, misra-gries or t-digest sketch as Apache DataSketches serializes it.\v"
    "Theta and HLL must have been scanned with --hash murmur3.\n\n"
    "Examples:\n"
    "  sketchfold scan data.h5 -c /user --sketch theta --hash murmur3 -o users.sk\n"
    "  sketchfold export users.sk --to datasketches --sketch theta -o users.theta\n"
    "  sketchfold export sites.sk --to datasketches --sketch kll -c /latency --group paris -o paris.kll";

enum { SKETCH = SF_EXCHANGE_OWN, GROUP, MOST_FORMATS = 8 };

typedef struct {
    sf_exchange exchange;
    const sf_algorithm *algorithm;
    const char *group;
    sf_result result;
    size_t column;
    sf_buffer image;
} export_call;

static sf_status take(void *state, int key, const char *argument, sf_error *error) {
    export_call *self = state;
    if (key == GROUP) {
        self->group = argument;
        return SF_OK;
    }
    if (key != SKETCH)
        return sf_exchange_take(&self->exchange, key, argument, error);
    const char *names[MOST_FORMATS + 1] = {0};
    for (size_t i = 0; i < MOST_FORMATS && sf_image_algorithm_at(i); i++)
        names[i] = sf_image_algorithm_at(i)->name;
    int choice;
    SF_TRY(sf_parse_choice("for DataSketches, --sketch", argument, names, &choice, error));
    self->algorithm = sf_image_algorithm_at((size_t)choice);
    return SF_OK;
}

static bool holds(const sf_summary *summary, const sf_algorithm *algorithm) {
    const sf_sketch *sketch = summary->sketches[algorithm->family];
    return sketch && sketch->algorithm == algorithm;
}

/* Without --sketch, there must be just one that has an image. */
static sf_status choose_algorithm(export_call *self, const sf_summary *summary, sf_error *error) {
    for (size_t i = 0; sf_image_algorithm_at(i); i++) {
        const sf_algorithm *candidate = sf_image_algorithm_at(i);
        if (holds(summary, candidate) && self->algorithm)
            return sf_misuse(error, "it has both %s and %s; choose with --sketch", self->algorithm->name,
                             candidate->name);
        if (holds(summary, candidate))
            self->algorithm = candidate;
    }
    if (self->algorithm)
        return SF_OK;
    return sf_fail(error, "it has no sketch that DataSketches reads; scan with --sketch kll, t-digest or misra-gries, "
                          "or with --hash murmur3 and --sketch theta or hll");
}

/* One word for a shell, after a space. */
static void add_word(sf_error *error, const char *word) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-:,";
    const char *quote = word[strspn(word, plain)] || !*word ? "'" : "";
    sf_error_set(error, "%s %s", error->message, quote);
    for (const char *at = word; *at; at++)
        sf_error_set(error, *at == '\'' ? "%s'\\'%c" : "%s%c", error->message, *at);
    sf_error_set(error, "%s%s", error->message, quote);
}

static void add_option(sf_error *error, const char *option, const char *argument) {
    add_word(error, option);
    add_word(error, argument);
}

/* Ends a refusal with the scan that would work. */
static sf_status advise_scan(const export_call *self, sf_error *error) {
    const sf_result *result = &self->result;
    sf_error_set(error, "%s; make one with: sketchfold scan", error->message);
    add_word(error, result->catalog.files.count == 1 ? sf_catalog_file(&result->catalog, 0).path : "INPUT...");
    if (*result->columns[self->column].name)
        add_option(error, "-c", result->columns[self->column].name);
    for (size_t i = 0; i < result->schema.where.count; i++)
        add_option(error, "--where", result->schema.where.items[i]);
    for (size_t i = 0; i < result->schema.key_count; i++)
        add_option(error, "--group-by", result->schema.keys[i].name);
    for (size_t i = 0; i < result->schema.over.count; i++)
        add_option(error, "--over", result->schema.over.items[i]);
    for (size_t i = 0; i < result->schema.missing.count; i++)
        add_option(error, "--missing", result->schema.missing.items[i]);
    if (result->schema.raw)
        add_word(error, "--raw");
    if (result->schema.weight.name)
        add_option(error, "--weight", result->schema.weight.name);
    add_option(error, "--sketch", self->algorithm->name);
    if (sf_image_needs_murmur3(self->algorithm))
        add_option(error, "--hash", sf_hash_name(SF_HASH_MURMUR3));
    add_option(error, "-o", "new.sk");
    return SF_FAILED;
}

static sf_status write_image(void *context, const sf_group *group, sf_summary *summary, sf_error *error) {
    (void)group;
    export_call *self = context;
    if (!self->algorithm)
        SF_TRY(choose_algorithm(self, summary, error));
    if (!holds(summary, self->algorithm))
        sf_error_set(error, "it has no %s sketch", self->algorithm->name);
    else if (sf_image_needs_murmur3(self->algorithm) && summary->hashing.hash != SF_HASH_MURMUR3)
        sf_error_set(error,
                     "DataSketches would count shared keys twice, as it needs a %s sketch hashed with murmur3, not %s",
                     self->algorithm->name, sf_hash_name(summary->hashing.hash));
    else
        return sf_image_write(summary, self->algorithm->family, &self->exchange.terms, &self->image, error);
    return advise_scan(self, error);
}

static sf_status make_image(export_call *self, sf_error *error) {
    const sf_result *result = &self->result;
    sf_group_place place;
    SF_TRY(sf_result_pick_column(result, self->exchange.column, &self->column, error));
    if (sf_schema_is_grouped(&result->schema) && !self->group)
        return sf_misuse(error, "it holds groups, and an image holds one sketch; choose one with --group");
    SF_TRY(sf_result_pick_group(result, self->column, self->group, &place, error));
    return sf_page_visit(place.page, place.index, write_image, self, error);
}

/* An image replaces only another, and never one that the sketch was imported from. */
static sf_status check_output(const export_call *self, const char *saved, sf_error *error) {
    const sf_catalog *catalog = &self->result.catalog;
    sf_strings kept = {0};
    sf_status status = sf_strings_add(&kept, saved, error);
    for (size_t i = 0; i < catalog->files.count && status == SF_OK; i++)
        status = sf_strings_add(&kept, sf_catalog_file(catalog, i).path, error);
    if (status == SF_OK)
        status = sf_file_check_output(self->exchange.output, &kept, error);
    sf_strings_free(&kept);
    SF_TRY(status);
    const sf_summary *model = sf_result_model(&self->result, 0);
    const char *path = self->exchange.output, *extension = strrchr(path, '.');
    if (sf_file_holds_bytes(path) && !sf_image_file_is(path, model ? model->hashing.seed : SF_DEFAULT_SEED))
        return sf_fail(
            error, "%s exists and is not a DataSketches image, so it is not overwritten; choose another name", path);
    if (sf_name_promises_data(path) || (extension && strcmp(extension, ".sk") == 0))
        return sf_misuse(error, "-o writes a DataSketches image, as in -o users.theta, and not '%s'", path);
    return SF_OK;
}

static sf_status convert(const sf_call *call, export_call *self, sf_error *error) {
    const char *path = call->operands.items[0];
    SF_TRY(sf_result_load(path, &self->result, error));
    SF_TRY(check_output(self, path, error));
    SF_TRY(sf_within(make_image(self, error), error, "%s", path));
    SF_TRY(sf_file_replace(self->exchange.output, self->image.bytes, self->image.length, error));
    return sf_exchange_report(call, &self->exchange, self->image.length, error);
}

sf_status sf_command_export(sf_call *call, sf_error *error) {
    static const struct argp_option list[] = {
        {"to", SF_EXCHANGE_SIDE, "datasketches", 0, "Whose format to write; there is only this one", 0},
        {"sketch", SKETCH, "NAME", 0, "Which sketch, if the file has several that can be written", 0},
        {"column", 'c', "COLUMN", 0, "Which column, if the file has several", 0},
        {"group", GROUP, "KEY", 0, "Which group, if the file has groups", 0},
        {"type", SF_EXCHANGE_TYPE, "TYPE", 0,
         "Of the items: float64, float32, int64, int32, uint64 or string. Quantiles go as float64 by default, and "
         "frequent integers as int64",
         0},
        {"output", 'o', "FILE", 0, "Where to write the image", 0},
        {0}};
    export_call self = {0};
    const sf_option_group groups[] = {{"Exporting:", list, take, &self}, sf_format_options(call)};
    SF_TRY(sf_call_parse(call, "SAVED.sk --to datasketches -o FILE", about, groups, SF_COUNT_OF(groups), error));
    SF_TRY(sf_exchange_check(call, &self.exchange, error));
    const sf_status status = sf_call_leads(call) ? convert(call, &self, error) : SF_OK;
    sf_result_free(&self.result);
    sf_buffer_free(&self.image);
    return sf_agree_all(call->team, status, error);
}
