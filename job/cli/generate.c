#include "io/write/report.h"
#include "io/writer.h"
#include "job/cli/commands.h"
#include "job/parallel/progress.h"
#include "job/parallel/subteam.h"
#include "job/synthetic/column.h"
#include "sketches/base/random.h"

#include <stdlib.h>
#include <sys/stat.h>

static const char about[] =
    "Writes seeded test data as HDF5, .npy (by that extension) or raw binary (.bin, .raw or .dat).\v"
    "Distributions:\n"
    "  uniform      independent keys; without --keys, any value of an integer type,\n"
    "               or floats from 0 to 1\n"
    "  zipf         the nth key comes in proportion to n^-skew (1M keys)\n"
    "  lognormal    floats whose logarithm is normal\n"
    "  permutation  each key in turn, shuffled (as many keys as rows)\n"
    "  sequence     each key in turn\n\n"
    "The options for values hold for every column that does not set its own.\n\n"
    "Examples:\n"
    "  sketchfold generate zipf --rows 10M -o visits.h5\n"
    "  sketchfold generate permutation --rows 15M --first -5M -o set.npy\n"
    "  sketchfold generate id=zipf:keys=50k energy=lognormal --rows 1M -o events.h5";

/* What a column can set, by an option or after its distribution. */
typedef enum { KEYS, FIRST, SKEW, MU, SIGMA, DTYPE, SETTING_COUNT } setting;
static const char *const setting_names[] = {"keys", "first", "skew", "mu", "sigma", "dtype", NULL};
enum { ROWS = SF_LONG_OPTION + 1, DATASET, SEED, CHUNK, GZIP, SETTINGS };
enum { MOST_COLUMNS = 10000 };

typedef struct {
    sf_call *call;
    const char *path, *dataset, *settings[SETTING_COUNT];
    bool used[SETTING_COUNT];
    uint64_t seed;
    sf_writer_options file;
    sf_written_column *written;
    sf_synthetic_column *columns;
    const void **blocks;
} generation;

static sf_status take(void *state, int key, const char *argument, sf_error *error) {
    generation *job = state;
    uint64_t level;
    switch (key) {
    case ROWS:
        return sf_parse_count("--rows", argument, 0, UINT64_C(1) << 50, &job->file.rows, error);
    case SEED:
        return sf_parse_count("--seed", argument, 0, UINT64_MAX, &job->seed, error);
    case CHUNK:
        return sf_parse_count("--chunk", argument, 1, 1 << 26, &job->file.chunk_rows, error);
    case GZIP:
        SF_TRY(sf_parse_count("--gzip", argument, 0, 9, &level, error));
        job->file.gzip = (int)level;
        return SF_OK;
    default:
        *(key == 'o' ? &job->path : key == DATASET ? &job->dataset : &job->settings[key - SETTINGS]) = argument;
        return SF_OK;
    }
}

static sf_status parse(generation *job, sf_error *error) {
    static const struct argp_option file[] = {
        {"output", 'o', "FILE", 0, "The file to write or replace", 0},
        {"rows", ROWS, "N", 0, "How many rows, such as 5000, 10M or 1e9", 0},
        {"dataset", DATASET, "NAME", 0, "Of a column without a name (/data)", 0},
        {"chunk", CHUNK, "ROWS", 0, "Store HDF5 in chunks", 0},
        {"gzip", GZIP, "LEVEL", 0, "Shuffle and compress the chunks, at a level from 1 to 9", 0},
        {0}};
    static const struct argp_option values[] = {
        {"seed", SEED, "N", 0, "The same seed gives the same values (9001)", 0},
        {"keys", SETTINGS + KEYS, "N", 0, "How many different values there can be", 0},
        {"first", SETTINGS + FIRST, "VALUE", 0, "The smallest of them (0)", 0},
        {"skew", SETTINGS + SKEW, "S", 0, "Of zipf (1.1)", 0},
        {"mu", SETTINGS + MU, "M", 0, "The mean of a lognormal's logarithm (0)", 0},
        {"sigma", SETTINGS + SIGMA, "S", 0, "Its standard deviation (1)", 0},
        {"dtype", SETTINGS + DTYPE, "TYPE", 0, "As NumPy spells it: int32, '>f4', or S16 for keys as text", 0},
        {0}};
    const sf_option_group groups[] = {
        {"File:", file, take, job}, {"Values:", values, take, job}, sf_format_options(job->call)};
    SF_TRY(sf_call_parse(job->call, "[NAME=]DISTRIBUTION[:KEY=VALUE,...]... --rows N -o FILE", about, groups,
                         SF_COUNT_OF(groups), error));
    job->file.column_count = job->call->operands.count;
    if (!job->file.column_count || job->file.rows == SF_ROWS_UNKNOWN || !job->path)
        return sf_misuse(error, "name a distribution, the rows and a file, as in: generate zipf --rows 1M -o data.h5");
    if (job->file.column_count > MOST_COLUMNS)
        return sf_misuse(error, "a file can have at most %d columns", MOST_COLUMNS);
    job->file.container = sf_container_of(job->path);
    if (job->file.container != SF_CONTAINER_HDF5 && (job->file.chunk_rows || job->file.gzip))
        return sf_misuse(error, "only HDF5 has --chunk and --gzip: name the file .h5");
    return SF_OK;
}

static bool applies(setting which, sf_shape shape) {
    if (which == SKEW)
        return shape == SF_ZIPF;
    return which == DTYPE || (which == MU || which == SIGMA) == (shape == SF_LOGNORMAL);
}

static sf_status parse_first(const char *text, sf_value *first, sf_error *error) {
    const bool negative = *text == '-';
    uint64_t size;
    if (sf_parse_count("first", text + negative, 0, negative ? SF_SIGN_BIT : UINT64_MAX, &size, error) != SF_OK)
        return sf_misuse(error, "first takes a whole number of at most 64 bits, not '%s'", text);
    *first = negative ? sf_number(SF_INT64, -size) : sf_number(SF_UINT64, size);
    return SF_OK;
}

static sf_status set(sf_synthetic_column *column, setting which, const char *text, sf_error *error) {
    sf_synthetic_distribution *of = &column->distribution;
    switch (which) {
    case KEYS:
        return sf_parse_count("keys", text, 1, UINT64_MAX, &of->keys, error);
    case FIRST:
        return parse_first(text, &column->first, error);
    case SKEW:
        return sf_parse_real("skew", text, 0, 10, &of->skew, error);
    case MU:
        return sf_parse_real("mu", text, -700, 700, &of->mu, error);
    case SIGMA:
        return sf_parse_real("sigma", text, 0, 70, &of->sigma, error);
    default:
        column->dtype = text;
        return SF_OK;
    }
}

static sf_status set_own(sf_synthetic_column *column, char *text, sf_error *error) {
    int which;
    SF_TRY(sf_parse_choice("a column", strsep(&text, "="), setting_names, &which, error));
    if (!applies((setting)which, column->distribution.shape))
        return sf_misuse(error, "%s has no %s", sf_shape_names[column->distribution.shape], setting_names[which]);
    return set(column, (setting)which, text ? text : "", error);
}

/* Cuts up `text`, to which the column then points. */
static sf_status describe_column(generation *job, size_t index, char *text, sf_error *error) {
    sf_synthetic_column *column = &job->columns[index];
    const bool is_named = text[strcspn(text, "=:")] == '=';
    const char *name = is_named ? strsep(&text, "=") : job->dataset;
    job->written[index].name = name + strspn(name, "/");
    int shape;
    SF_TRY(sf_parse_choice("generate", strsep(&text, ":"), sf_shape_names, &shape, error));
    *column = (sf_synthetic_column){.distribution = {(sf_shape)shape, job->file.rows, .skew = 1.1, .sigma = 1},
                                    .seed = sf_seed_for(job->seed, index)};
    for (setting which = 0; which < SETTING_COUNT; which++) {
        if (job->settings[which] && applies(which, (sf_shape)shape)) {
            job->used[which] = true;
            SF_TRY(set(column, which, job->settings[which], error));
        }
    }
    while (text)
        SF_TRY(set_own(column, strsep(&text, ","), error));
    SF_TRY(sf_synthetic_column_prepare(column, error));
    job->written[index].dtype = column->dtype;
    return SF_OK;
}

static sf_status check_name(const generation *job, size_t index, sf_error *error) {
    const char *name = job->written[index].name;
    if (!*name)
        return sf_misuse(error, "a column's name cannot be empty");
    for (size_t i = 0; i < index; i++)
        if (strcmp(job->written[i].name, name) == 0)
            return sf_misuse(error, "two columns are called %s: name each, as in a=zipf b=uniform", name);
    return SF_OK;
}

static sf_status describe_columns(generation *job, sf_error *error) {
    const size_t count = job->file.column_count;
    job->file.columns = job->written = calloc(count, sizeof *job->written);
    job->columns = calloc(count, sizeof *job->columns);
    job->blocks = calloc(count, sizeof *job->blocks);
    if (!job->written || !job->columns || !job->blocks)
        return sf_out_of_memory(error);
    for (size_t i = 0; i < count; i++) {
        SF_TRY(describe_column(job, i, job->call->operands.items[i], error));
        SF_TRY(check_name(job, i, error));
    }
    for (setting which = 0; which < SETTING_COUNT; which++)
        if (job->settings[which] && !job->used[which])
            return sf_misuse(error, "--%s does not apply to %s", setting_names[which],
                             count > 1 ? "any of these columns" : sf_shape_names[job->columns->distribution.shape]);
    return SF_OK;
}

static sf_status append_rows(sf_team *alone, generation *job, sf_writer *writer, sf_error *error) {
    sf_progress *progress;
    SF_TRY(sf_progress_start_all(alone, "generate", "rows", 0, job->file.rows, &progress, error));
    // Wide tables go in shorter blocks, so that memory does not grow with the columns.
    const size_t block = sf_divide_up(SF_SYNTHETIC_BLOCK, sf_divide_up(job->file.column_count, 32));
    sf_status status = SF_OK;
    for (uint64_t row = 0, count; row < job->file.rows && status == SF_OK; row += count) {
        count = sf_min(job->file.rows - row, block);
        for (size_t i = 0; i < job->file.column_count; i++)
            job->blocks[i] = sf_synthetic_column_make(&job->columns[i], row, count);
        status = sf_writer_append(writer, job->blocks, count, error);
        sf_progress_advance(progress, count, SF_HALT_NONE);
    }
    sf_progress_finish_all(progress, SF_HALT_NONE);
    return status;
}

static sf_status write_file(sf_team *alone, void *context, sf_error *error) {
    generation *job = context;
    sf_writer *writer;
    SF_TRY(describe_columns(job, error));
    SF_TRY(sf_writer_open(job->path, &job->file, &writer, error));
    SF_TRY(sf_writer_finish(writer, append_rows(alone, job, writer, error), error));
    struct stat file;
    const sf_field fields[] = {
        {"file", sf_cell_text(job->path)},
        {"rows", sf_cell_count(job->file.rows)},
        {"bytes", stat(job->path, &file) == 0 ? sf_cell_bytes((uint64_t)file.st_size) : sf_cell_null()}};
    return sf_report_record(job->call->out, job->call->format, fields, SF_COUNT_OF(fields), NULL, error);
}

sf_status sf_command_generate(sf_call *call, sf_error *error) {
    generation job = {.call = call, .dataset = "data", .seed = SF_DEFAULT_SEED, .file.rows = SF_ROWS_UNKNOWN};
    sf_status status = sf_agree_all(call->team, parse(&job, error), error);
    if (status == SF_OK)
        status = sf_on_first_ranks_all(call->team, 1, write_file, &job, error);
    for (size_t i = 0; job.columns && i < job.file.column_count; i++)
        sf_synthetic_column_free(&job.columns[i]);
    free(job.columns);
    free(job.written);
    free(job.blocks);
    return status;
}
