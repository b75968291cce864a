#include "job/cli/exchange.h"

#include "io/write/report.h"

sf_status sf_exchange_take(void *exchange, int key, const char *argument, sf_error *error) {
    static const char *const sides[] = {"datasketches", NULL};
    sf_exchange *self = exchange;
    int choice = 0;
    if (key == SF_EXCHANGE_SIDE)
        return sf_parse_choice("the format of --to or --from", argument, sides, &choice, error);
    if (key == SF_EXCHANGE_TYPE) {
        SF_TRY(sf_parse_choice("--type", argument, sf_items_names + 1, &choice, error));
        self->terms.items = (sf_items)(choice + 1);
    } else {
        *(key == 'o' ? &self->output : &self->column) = argument;
    }
    return SF_OK;
}

sf_status sf_exchange_check(const sf_call *call, const sf_exchange *exchange, sf_error *error) {
    if (call->operands.count != 1)
        return sf_misuse(error, "name one file to read; '%s --help' has examples", call->argv[0]);
    return exchange->output ? SF_OK : sf_misuse(error, "say which file to write, with -o");
}

sf_status sf_exchange_report(const sf_call *call, const sf_exchange *exchange, size_t bytes, sf_error *error) {
    const sf_image_terms *terms = &exchange->terms;
    const sf_field fields[] = {
        {"saved", sf_cell_text(exchange->output)},
        {"sketch", sf_cell_text(terms->algorithm->name)},
        {"type", sf_cell_text(terms->items ? sf_items_names[terms->items] : NULL)},
        {"image_bytes", sf_cell_bytes(bytes)},
        {"note", sf_cell_text(terms->note)},
    };
    return sf_report_record(call->out, call->format, fields, SF_COUNT_OF(fields), NULL, error);
}
