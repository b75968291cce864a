#include "job/options/request.h"

enum {
    DTYPE = SF_LONG_OPTION,
    OFFSET,
    RAW,
    MISSING,
    KEY,
    WHERE,
    FILES_FROM,
    SKIP_BAD,
    GROUP_BY,
    PER_FILE,
    WEIGHT,
    LET,
    OVER,
    WITH,
    HASH,
    SEED
};

static sf_status add_missing(sf_strings *missing, const char *values, sf_error *error) {
    size_t first = missing->count;
    SF_TRY(sf_strings_split(missing, values, error));
    for (size_t i = first; i < missing->count; i++)
        sf_unescape(missing->items[i]);
    return SF_OK;
}

static sf_status take_source(void *state, int key, const char *argument, sf_error *error) {
    sf_source_options *options = state;
    switch (key) {
    case DTYPE:
        options->dtype = argument;
        return SF_OK;
    case OFFSET:
        return sf_parse_count("--offset", argument, 0, INT64_MAX, &options->offset, error);
    case RAW:
        options->raw = true;
        return SF_OK;
    default:
        return add_missing(&options->missing, argument, error);
    }
}

sf_option_group sf_source_option_group(sf_source_options *options) {
    static const struct argp_option list[] = {
        {"dtype", DTYPE, "TYPE", 0,
         "The type of raw binary, as NumPy spells it: uint64, '>f4', S16, id:uint64,t:float64", 0},
        {"offset", OFFSET, "BYTES", 0, "Skip a header of raw binary", 0},
        {"missing", MISSING, "V,...", 0, "Count these values as missing", 0},
        {"raw", RAW, NULL, 0, "Read values as stored: no fill values, scaling or labels", 0},
        {0}};
    return (sf_option_group){"Reading values:", list, take_source, options};
}

static sf_status take_request(void *state, int key, const char *argument, sf_error *error) {
    sf_request *request = state;
    switch (key) {
    case 'c':
        return sf_strings_add(&request->selectors, argument, error);
    case KEY:
        return sf_strings_add(&request->keys, argument, error);
    case WHERE:
        return sf_strings_add(&request->where, argument, error);
    case FILES_FROM:
        return sf_strings_add(&request->lists, argument, error);
    case GROUP_BY:
        return sf_strings_add(&request->groups, argument, error);
    case LET:
        return sf_strings_add(&request->lets, argument, error);
    case OVER:
        return sf_strings_add(&request->over, argument, error);
    case WITH:
        return sf_strings_add(&request->with, argument, error);
    case WEIGHT:
        return sf_set_once(&request->weight, "--weight", argument, error);
    case PER_FILE:
        return sf_strings_contain(&request->groups, SF_FILE_KEY) ? SF_OK
                                                                 : sf_strings_add(&request->groups, SF_FILE_KEY, error);
    default:
        request->skip_bad_files = true;
        return SF_OK;
    }
}

sf_option_group sf_input_options(sf_request *request) {
    static const struct argp_option list[] = {
        {"column", 'c', "COLUMN", 0, "A column, as ls prints it, or a pattern; without any, all columns", 0},
        {"key", KEY, "COLUMN,...", 0, "Treat these columns together as one", 0},
        {"where", WHERE, "CONDITION", 0,
         "Keep the rows that meet it, as in 'energy > 1 and site in (US, DE)' or 'id in FILE'", 0},
        {"let", LET, "NAME=EXPRESSION", 0,
         "Define a column, as in 'speed = hypot(vx, vy)', for -c and other expressions", 0},
        {"with", WITH, "FILE", 0, "Offer that file's columns, such as a land mask, to the expressions", 0},
        {"files-from", FILES_FROM, "LIST", 0, "Read more inputs from a file, one path a line", 0},
        {"skip-bad-files", SKIP_BAD, NULL, 0, "Leave out unreadable files, and list them", 0},
        {0}};
    return (sf_option_group){"Choosing rows and columns:", list, take_request, request};
}

sf_option_group sf_grouping_options(sf_request *request) {
    static const struct argp_option list[] = {
        {"group-by", GROUP_BY, "KEY,...", 0,
         "Answer for each value of these columns or expressions, such as 'month(time)'", 0},
        {"per-file", PER_FILE, NULL, 0, "Answer for each input file", 0},
        {"over", OVER, "AXIS,...", 0, "Sum up along these axes, and answer for each cell of the others", 0},
        {"weight", WEIGHT, "EXPRESSION", 0, "Count each row this many times: any number from 0 up", 0},
        {0}};
    return (sf_option_group){"Groups and weights:", list, take_request, request};
}

static sf_status take_hashing(void *state, int key, const char *argument, sf_error *error) {
    sf_hashing *hashing = state;
    if (key == SEED)
        return sf_parse_count("--seed", argument, 0, UINT64_MAX, &hashing->seed, error);
    const char *names[] = {sf_hash_name(SF_HASH_XXH3), sf_hash_name(SF_HASH_MURMUR3), NULL};
    int hash;
    SF_TRY(sf_parse_choice("--hash", argument, names, &hash, error));
    hashing->hash = (sf_hash)hash;
    return SF_OK;
}

sf_option_group sf_hashing_options(sf_hashing *hashing) {
    static const struct argp_option list[] = {
        {"seed", SEED, "N", 0, "Of hashing and sampling (9001); only sketches with one seed merge", 0},
        {"hash", HASH, "HASH", 0, "xxh3 (the default), or murmur3 for exchange with Apache DataSketches", 0},
        {0}};
    *hashing = (sf_hashing){SF_HASH_XXH3, SF_DEFAULT_SEED};
    return (sf_option_group){"Hashing:", list, take_hashing, hashing};
}

sf_status sf_request_complete(sf_request *request, const sf_strings *inputs, sf_isa isa, sf_error *error) {
    for (size_t i = 0; i < inputs->count; i++)
        SF_TRY(sf_strings_add(&request->inputs, inputs->items[i], error));
    if (!request->inputs.count && !request->lists.count)
        return sf_misuse(error, "name at least one input file; --help has examples");
    request->source.isa = isa;
    return sf_source_options_check(&request->source, error);
}
