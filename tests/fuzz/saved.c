/* The body of a .sk file: whatever decodes must print and compare in every format, merge, and encode again. The header
 * and the checksum are skipped, so that whole files serve as seeds. */
#include "job/ask.h"

#include <stdio.h>
#include <stdlib.h>

enum { HEADER_BYTES = 12 };

static void print_all(sf_result *result) {
    char *counts[] = {"7", "a:1"};
    const sf_questions questions = {.distinct = true,
                                    .top = 3,
                                    .counts = {counts, 2},
                                    .quantiles = (double[]){0, 0.5, 0.999},
                                    .quantile_count = 3,
                                    .ranks = {(char *[]){"2.5"}, 1},
                                    .stats = true,
                                    .histogram = {.bins = 3},
                                    .confidence = 0.95,
                                    .groups = 2,
                                    .usual = true,
                                    .lists_inputs = true};
    sf_error error;
    for (sf_format format = SF_FORMAT_TABLE; format < SF_FORMAT_COUNT; format++) {
        sf_asking asking = {.result = result, .questions = &questions, .format = format, .out = stdout};
        sf_answers_write_all(NULL, &asking, NULL, &error);
        sf_asking_free(&asking);
        if (sf_ask_comparison(&asking, result, format % 2 ? result : NULL, (const char *[]){"a", "b"}, &error) == SF_OK)
            sf_answers_write_all(NULL, &asking, NULL, &error);
        sf_asking_free(&asking);
    }
}

static bool decode(const uint8_t *bytes, size_t length, sf_result *result) {
    sf_cursor in = sf_cursor_over(bytes, length);
    sf_error error;
    return sf_result_decode(&in, result, &error) == SF_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    if (length < HEADER_BYTES || !freopen("/dev/null", "w", stdout))
        return 0;
    sf_result result = {0}, copy = {0};
    sf_buffer again = {0};
    sf_error error;
    if (decode(bytes + HEADER_BYTES, length - HEADER_BYTES, &result)) {
        print_all(&result);
        if (sf_result_encode(&result, &again, &error) != SF_OK || !decode(again.bytes, again.length, &copy))
            abort();
        if (sf_result_merge(&result, &copy, &error) == SF_OK)
            print_all(&result);
    }
    sf_buffer_free(&again);
    sf_result_free(&result);
    sf_result_free(&copy);
    return 0;
}
