#include "sketches/summary/text_range.h"

#include "sketches/base/random.h"
#include "tests/support/test.h"

#include <stdlib.h>

/* A prefix, seldom broken, and a tail of awkward bytes. It has its own allocation, so a sanitizer sees any overrun. */
static sf_text random_text(sf_random *random, size_t prefix, size_t tail, uint64_t odds) {
    static const char awkward[] = {0, 1, 'a', 'b', (char)0x80, (char)0xff};
    size_t length = prefix + sf_random_below(random, tail + 1);
    if (sf_random_below(random, odds) == 0)
        length = sf_random_below(random, length + 1);
    char *bytes = length ? malloc(length) : NULL;
    for (size_t i = 0; i < length; i++)
        bytes[i] = (char)(i < prefix ? "abc"[i % 3] : awkward[sf_random_below(random, sizeof awkward)]);
    if (length && sf_random_below(random, odds) == 0)
        bytes[sf_random_below(random, length)] = awkward[sf_random_below(random, sizeof awkward)];
    return (sf_text){bytes, length};
}

SF_TEST(the_range_is_what_plain_comparisons_give) {
    enum { COUNT = 60 };
    sf_random random = {3};
    for (int round = 0; round < 10000; round++) {
        size_t prefix = sf_random_below(&random, round % 2 ? 10 : 40), tail = sf_random_below(&random, 14);
        sf_text texts[COUNT];
        for (size_t i = 0; i < COUNT; i++)
            texts[i] = random_text(&random, prefix, tail, round % 3 ? 50 : 5);
        sf_text min = texts[0], max = min, least = min, greatest = min;
        for (size_t done = 0, count; done < COUNT; done += count) {
            count = 1 + sf_random_below(&random, sf_min(COUNT - done, 20));
            sf_text_range_widen(&(sf_batch){.type = SF_TEXT, .count = count, .values = texts + done}, &min, &max);
            for (size_t i = done; i < done + count; i++) {
                least = sf_text_compare(texts[i], least) < 0 ? texts[i] : least;
                greatest = sf_text_compare(texts[i], greatest) > 0 ? texts[i] : greatest;
            }
            SF_CHECK_THAT(sf_text_equal(min, least) && sf_text_equal(max, greatest), "round %d", round);
        }
        for (size_t i = 0; i < COUNT; i++)
            free((void *)texts[i].bytes);
    }
}
