#include "sketches/filter/key_set.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 2000 };

/* The even places of `values` are added, twice over. Each value must then be found in its own part alone, if at all. */
static uint64_t check_evens(sf_key_census census, uint64_t memory, const void *values) {
    sf_key_set set = sf_key_set_plan(census, memory, 1, sf_isa_best());
    const sf_array all = {.type = census.type, .count = COUNT, .values = values};
    unsigned homes[COUNT] = {0};
    for (; set.part < set.parts; set.part++) {
        set.block = calloc(1, set.size);
        set.next_text = set.text_end = 0;
        for (size_t i = 0; i < 2 * COUNT; i += 2) {
            const sf_array one = {census.type, 1, (const char *)values + i % COUNT * sf_type_size(census.type), NULL,
                                  0};
            SF_CHECK_OK(sf_key_set_add(&set, &one, &error));
        }
        uint8_t found[COUNT], belongs[COUNT];
        sf_key_set_probe(&set, &all, found);
        sf_key_set_mark_part(&set, &all, belongs);
        for (size_t i = 0; i < COUNT; i++) {
            SF_CHECK_THAT(found[i] == (belongs[i] && i % 2 == 0), "value %zu", i);
            homes[i] += belongs[i];
        }
        free(set.block);
    }
    for (size_t i = 0; i < COUNT; i++)
        SF_CHECK(homes[i] == 1);
    return set.parts;
}

SF_TEST(a_set_holds_its_keys_and_no_others) {
    static uint64_t dense[COUNT], sparse[COUNT];
    static char bytes[COUNT][16];
    static sf_text texts[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        dense[i] = i - 1000;
        sparse[i] = i * 0x9e3779b97f4a7c15;
        texts[i] = (sf_text){bytes[i], i ? (size_t)sprintf(bytes[i], "key %zu", i) : 0};
    }
    const sf_key_census close = {SF_INT64, COUNT / 2, SF_SIGN_BIT - 1000, SF_SIGN_BIT + 998, 0, 0};
    SF_CHECK(check_evens(close, 1000, dense) == 1);
    for (uint64_t memory = 4000; memory < 1000000; memory *= 100) {
        SF_CHECK((check_evens((sf_key_census){SF_UINT64, COUNT / 2, 0, UINT64_MAX, 0, 0}, memory, sparse) > 1) ==
                 (memory == 4000));
        check_evens((sf_key_census){SF_TEXT, COUNT / 2, 0, 0, 4 * COUNT, 8}, memory, texts);
    }
}

SF_TEST(numbers_are_looked_up_by_value_whatever_their_type) {
    static const int64_t keys[] = {-1, 0, 3};
    for (int is_table = 0; is_table < 2; is_table++) {
        const sf_key_census census = {SF_INT64, 3, SF_SIGN_BIT - 1, is_table ? UINT64_MAX : SF_SIGN_BIT + 3, 0, 0};
        sf_key_set set = sf_key_set_plan(census, UINT64_MAX, 1, sf_isa_best());
        set.block = calloc(1, set.size);
        SF_CHECK_OK(sf_key_set_add(&set, &(sf_array){SF_INT64, 3, keys, NULL, 0}, &error));
        uint8_t found[5];
        sf_key_set_probe(&set, &(sf_array){SF_FLOAT64, 5, (double[]){-1, -0.0, 3.5, NAN, 1e300}, NULL, 0}, found);
        SF_CHECK(memcmp(found, "\1\1\0\0\0", 5) == 0);
        sf_key_set_probe(&set, &(sf_array){SF_UINT64, 2, (uint64_t[]){UINT64_MAX, 3}, NULL, 0}, found);
        SF_CHECK(memcmp(found, "\0\1", 2) == 0);
        free(set.block);
    }
}
