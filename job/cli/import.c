#include "io/saved/result_file.h"
#include "io/stamp.h"
#include "job/cli/commands.h"
#include "job/cli/exchange.h"
#include "job/cli/request_options.h"

#include <stdlib.h>

static const char about[] =
    "Read a compact Theta, HLL, KLL, frequent items or t-digest sketch that Apache DataSketches serialized.\v"
    "The result merges with a scan that keeps the same sketch alone. Theta and HLL need a scan with --hash murmur3; "
    "the others take on the --hash and --seed given here.\n\n"
    "Examples:\n"
    "  sketchfold import users.theta --from datasketches -o users.sk\n"
    "  sketchfold import latency.kll --from datasketches --type float32 -o latency.sk";

/* The image is the result's input, so that a merge refuses to count it twice. A pipe has no such identity. */
static sf_status add_origin(sf_result *result, const char *path, sf_error *error) {
    sf_file_stamp stamp;
    if (sf_file_stamp_of(path, &stamp, error) != SF_OK)
        return SF_OK;
    const sf_status status = sf_result_add_origin(result, 0, &stamp, "DataSketches image", 0, error);
    free(stamp.path);
    return status;
}

static sf_status build(const char *path, const sf_buffer *image, sf_exchange *exchange, sf_result *result,
                       sf_error *error) {
    sf_summary *summary;
    SF_TRY(sf_within(sf_image_read(image->bytes, image->length, &exchange->terms, &summary, error), error, "%s", path));
    const sf_schema_field field = {.name = (char *)(exchange->column ? exchange->column : "imported"),
                                   .type = summary->type,
                                   .untyped = !summary->totals.knows_range,
                                   .meaning = {.type_name = (char *)sf_items_names[exchange->terms.items]}};
    sf_status status = sf_schema_add_column(&result->schema, &field, error);
    if (status == SF_OK)
        status = sf_result_follow_schema(result, error);
    if (status != SF_OK) {
        sf_summary_destroy(summary);
        return status;
    }
    result->schema.columns->nameless = !exchange->column;
    SF_TRY(sf_result_give_summary(result, 0, summary, error));
    return add_origin(result, path, error);
}

static sf_status convert(const sf_call *call, sf_exchange *exchange, sf_buffer *image, sf_result *result,
                         sf_error *error) {
    const char *path = call->operands.items[0];
    SF_TRY(sf_result_check_output(exchange->output, &call->operands, error));
    if (sf_result_file_is(path))
        return sf_fail(error, "%s is a saved sketch already; 'sketchfold export' goes the other way", path);
    SF_TRY(sf_image_load(path, image, error));
    SF_TRY(build(path, image, exchange, result, error));
    SF_TRY(sf_result_save(result, exchange->output, error));
    return sf_exchange_report(call, exchange, image->length, error);
}

sf_status sf_command_import(sf_call *call, sf_error *error) {
    static const struct argp_option list[] = {
        {"from", SF_EXCHANGE_SIDE, "datasketches", 0, "Whose format it is; there is only this one", 0},
        {"type", SF_EXCHANGE_TYPE, "TYPE", 0,
         "Of the items, which KLL, frequent items and t-digest do not record: float64, float32, int64, int32, uint64 "
         "or string",
         0},
        {"column", 'c', "NAME", 0, "Name the column; without a name, it merges with any lone column", 0},
        {"output", 'o', "OUT.sk", 0, "Where to save the sketch", 0},
        {0}};
    sf_exchange exchange = {0};
    const sf_option_group groups[] = {{"Importing:", list, sf_exchange_take, &exchange},
                                      sf_hashing_options(&exchange.terms.hashing),
                                      sf_format_options(call)};
    SF_TRY(sf_call_parse(call, "FILE --from datasketches -o OUT.sk", about, groups, SF_COUNT_OF(groups), error));
    SF_TRY(sf_exchange_check(call, &exchange, error));
    sf_buffer image = {0};
    sf_result result = {0};
    const sf_status status = sf_call_leads(call) ? convert(call, &exchange, &image, &result, error) : SF_OK;
    sf_result_free(&result);
    sf_buffer_free(&image);
    return sf_agree_all(call->team, status, error);
}
