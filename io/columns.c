#include "io/source.h"

#include <stdlib.h>

void sf_columns_free(sf_columns *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        sf_column *column = &columns->items[i];
        free(column->selector);
        free(column->problem);
        free(column->shape);
        free(column->storage);
        sf_meaning_free(&column->meaning);
    }
    free(columns->items);
    free(columns->pool);
    *columns = (sf_columns){0};
}
