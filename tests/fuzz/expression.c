/* Whatever binds must evaluate, and a condition that some row meets must not exclude itself. */
#include "job/expression/exclusion.h"
#include "tests/job/expression/table.h"

#include <math.h>
#include <stdlib.h>

enum { ROWS = 5 };

static void check(sf_program *program, sf_term *term) {
    static const int64_t integers[ROWS] = {0, 1, -1, INT64_MIN, INT64_MAX};
    static const double reals[ROWS] = {0, 1, NAN, -INFINITY, 0x1p100};
    static const sf_text texts[ROWS] = {{"", 0}, {"low", 3}, {"high", 4}, {"New York", 8}, {"\xc3", 1}};
    sf_vector vectors[COLUMNS], values;
    for (size_t i = 0; i < COLUMNS; i++) {
        const sf_type type = columns[i].type;
        vectors[i] = (sf_vector){.type = type, .rows = ROWS, .count = ROWS, .values = integers};
        if (type >= SF_FLOAT64)
            vectors[i].values = type == SF_FLOAT64 ? (const void *)reals : texts;
    }
    sf_error error;
    sf_row_set rows = sf_first_rows(ROWS);
    sf_program_start(program, vectors, ROWS);
    if (sf_program_evaluate(program, term, NULL, &values, &error) != SF_OK || !term->is_condition)
        return;
    const sf_strings saved = {&term->text, 1};
    if (sf_program_select(program, term, &rows, &error) != SF_OK ||
        (sf_conditions_exclude(&saved, &saved) && rows.words[0]))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    char *text = strndup(length ? (const char *)bytes : "", length);
    sf_program *program = sf_program_create(sf_isa_best());
    sf_term *term;
    if (text && program && bind_text(program, text, SF_AS_VALUE, NULL, NULL, &term, &(sf_error){.kind = 0}) == SF_OK)
        check(program, term);
    if (text)
        sf_conditions_exclude(&(sf_strings){&text, 1}, &(sf_strings){0});
    sf_program_destroy(program);
    free(text);
    return 0;
}
