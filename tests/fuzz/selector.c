#include "io/select/selector.h"
#include "io/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Any name, once escaped, is read back as that name and matches it. */
static void require_round_trip(const char *name) {
    char *escaped = sf_escape(name);
    sf_selector selector;
    sf_error error;
    if (sf_selector_parse(escaped, &selector, &error) != SF_OK || selector.pool || selector.has_component ||
        *selector.field || !sf_pattern_matches(selector.path, name) || strcmp(sf_unescape(selector.path), name) != 0)
        abort();
    sf_selector_free(&selector);
    free(escaped);
}

/* Each column that the text selects in a record is selected alone by its own selector. */
static void select_in_record(const char *text) {
    static const sf_source_options options = {.dtype = "id:<u8,a:b:f4,xyz:3f4,c[1]:u1,z:c8,*=:S3"};
    char path[32];
    int file = memfd_create("empty", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    sf_source *source;
    sf_columns columns, again;
    sf_error error;
    if (sf_source_open(path, &options, &source, &error) != SF_OK)
        abort();
    sf_source_select(source, text, &columns, &error);
    for (size_t i = 0; i < columns.count; i++) {
        if (sf_source_select(source, columns.items[i].selector, &again, &error) != SF_OK || again.count != 1 ||
            strcmp(again.items->selector, columns.items[i].selector) != 0)
            abort();
        sf_columns_free(&again);
    }
    sf_columns_free(&columns);
    sf_source_close(source);
    close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    char *text = strndup((const char *)bytes, length);
    require_round_trip(text);
    select_in_record(text);
    free(text);
    return 0;
}
