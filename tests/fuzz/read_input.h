/* Opens an input as a scan does, and reads the start of its first columns. */
#ifndef SF_FUZZ_READ_INPUT_H
#define SF_FUZZ_READ_INPUT_H

#include "io/source.h"
#include "sketches/base/numbers.h"

#include <xxhash.h>

static inline void read_column(sf_source *source, const sf_column *column, sf_walk walk) {
    static volatile uint64_t sink;
    sf_error error;
    sf_reader *reader;
    if (sf_reader_open(source, column->selector, walk, &reader, &error) != SF_OK)
        return;
    sf_reader_seek(reader, 0, sf_min(column->positions, 1000));
    sf_vector vector;
    for (int i = 0; i < 100 && sf_reader_next(reader, &vector, &error) == SF_OK && vector.rows; i++)
        for (size_t row = 0; vector.values && row < vector.count; row++) {
            const sf_value value = sf_value_at(vector.type, vector.values, row);
            sink = sink + (value.type == SF_TEXT ? XXH3_64bits(value.text.bytes, value.text.length) : value.uint64);
        }
    sf_reader_close(reader);
}

static inline void read_input(const char *path) {
    const sf_source_options options = {.isa = sf_isa_best()};
    sf_error error;
    sf_source *source;
    sf_columns columns = {0};
    if (sf_source_open(path, &options, &source, &error) != SF_OK)
        return;
    if (sf_source_select(source, NULL, &columns, &error) == SF_OK)
        for (size_t i = 0; i < sf_min(columns.count, 8); i++)
            if (!columns.items[i].problem)
                read_column(source, &columns.items[i], i % 2 ? SF_WALK_TALLY : SF_WALK_STORED);
    sf_columns_free(&columns);
    sf_source_close(source);
}

#endif
