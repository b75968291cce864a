/* The vector kernels of every instruction set against plain loops. */
#include "io/codec/kernels/bytes.h"
#include "io/kernels/load.h"
#include "io/kernels/screen.h"
#include "sketches/base/random.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

static sf_loaded loaded;

static void load(const sf_layout *layout, sf_isa isa, sf_elements elements) {
    SF_CHECK_OK(sf_layout_load(layout, isa, &elements, &loaded, &error));
}

/* Exactly as long as asked, so that a sanitizer sees any read past its end. */
static uint8_t *random_bytes(sf_random *random, size_t length, const char *alphabet) {
    uint8_t *bytes = malloc(length);
    for (size_t i = 0; i < length; i++)
        bytes[i] =
            alphabet ? (uint8_t)alphabet[sf_random_below(random, strlen(alphabet))] : (uint8_t)sf_random_next(random);
    return bytes;
}

static uint64_t plain_integer(const sf_layout *layout, const uint8_t *bytes) {
    uint64_t word = 0;
    for (size_t i = 0; i < layout->size; i++)
        word = word << 8 | bytes[layout->big_endian ? i : layout->size - 1 - i];
    word <<= 64 - layout->bits - layout->bits_at;
    return layout->kind == SF_STORED_SIGNED ? (uint64_t)((int64_t)word >> (64 - layout->bits))
                                            : word >> (64 - layout->bits);
}

SF_TEST(integers_of_any_width_order_and_precision) {
    sf_random random = {1};
    for (int trial = 0; trial < 600; trial++) {
        sf_layout layout = sf_layout_integer(trial % 2, 1 + sf_random_below(&random, 8), trial % 3 == 0);
        if (trial % 5 == 0) {
            layout.bits_at = (int)sf_random_below(&random, (uint64_t)layout.bits);
            layout.bits = 1 + (int)sf_random_below(&random, (uint64_t)(layout.bits - layout.bits_at));
        }
        size_t stride = layout.size + (trial % 7 < 3 ? 3 : 0), count = 1 + sf_random_below(&random, 100);
        uint8_t *bytes = random_bytes(&random, (count - 1) * stride + layout.size, NULL);
        for (sf_isa isa = 0; isa <= sf_isa_best(); isa++) {
            load(&layout, isa, (sf_elements){bytes, stride, count});
            for (size_t i = 0; i < count; i++)
                SF_CHECK(loaded.words[i] == plain_integer(&layout, bytes + i * stride));
        }
        free(bytes);
    }
}

static bool same_double(uint64_t bits, double wanted) {
    double got = sf_number(SF_FLOAT64, bits).float64;
    return isnan(wanted) ? isnan(got) : got == wanted;
}

SF_TEST(every_float16) {
    sf_layout layout = sf_layout_float(2, false);
    uint16_t halves[1024];
    for (int high = 0; high < 64; high++) {
        for (int i = 0; i < 1024; i++)
            halves[i] = (uint16_t)(high << 10 | i);
        for (sf_isa isa = 0; isa <= sf_isa_best(); isa++) {
            load(&layout, isa, (sf_elements){(const uint8_t *)halves, 2, 1024});
            for (int i = 0, exponent = high % 32; i < 1024; i++) {
                double size = exponent == 31 ? (i ? NAN : INFINITY)
                              : exponent     ? ldexp(1024 + i, exponent - 25)
                                             : ldexp(i, -24);
                SF_CHECK(same_double(loaded.words[i], high < 32 ? size : -size));
                SF_CHECK(!isfinite(size) || sf_layout_round(&layout, size * (1 + 1e-5)) == size);
            }
        }
    }
}

SF_TEST(long_doubles_round_as_the_compiler_rounds_them) {
    sf_layout layout = sf_layout_long_double(16);
    layout.big_endian = true; // So that the processor does not convert them.
    sf_random random = {2};
    long double numbers[1000] = {0, -INFINITY, NAN, 1e400L, 1e-400L};
    for (size_t i = 5; i < SF_COUNT_OF(numbers); i++)
        numbers[i] = ldexpl((long double)(int64_t)sf_random_next(&random), (int)sf_random_below(&random, 1800) - 950);
    uint8_t swapped[sizeof numbers];
    for (size_t i = 0; i < sizeof numbers; i++)
        swapped[i ^ 15] = ((const uint8_t *)numbers)[i];
    load(&layout, SF_ISA_BASELINE, (sf_elements){swapped, sizeof *numbers, SF_COUNT_OF(numbers)});
    for (size_t i = 0; i < SF_COUNT_OF(numbers); i++)
        SF_CHECK(same_double(loaded.words[i], (double)numbers[i]));
}

static size_t plain_length(const sf_layout *layout, const char *bytes) {
    size_t length = layout->padding == SF_ENDS_AT_ZERO ? strnlen(bytes, layout->size) : layout->size;
    while (length && (!bytes[length - 1] || (layout->padding == SF_PADDED_WITH_SPACES && bytes[length - 1] == ' ')))
        length--;
    return length;
}

SF_TEST(fixed_strings_of_any_width_and_padding) {
    sf_random random = {3};
    for (size_t trial = 0; trial < 600; trial++) {
        sf_layout layout = {.kind = SF_STORED_BYTES, .padding = (sf_padding)(trial % 3)};
        layout.size = trial < 540 ? 1 + trial / 3 : 320 + trial / 3; // The last twenty widths lie round 512.
        size_t stride = layout.size + trial % 2, count = 40;
        uint8_t *bytes = random_bytes(&random, (count - 1) * stride + layout.size, "ab \xff");
        for (size_t i = 0; i < count; i++) {
            size_t length = sf_random_below(&random, layout.size + 1);
            memset(bytes + i * stride + length, i % 3 ? 0 : ' ', i % 5 ? layout.size - length : length < layout.size);
        }
        for (sf_isa isa = 0; isa <= sf_isa_best(); isa++) {
            load(&layout, isa, (sf_elements){bytes, stride, count});
            for (size_t i = 0; i < count; i++) {
                const char *start = (const char *)bytes + i * stride;
                SF_CHECK(loaded.texts[i].bytes == start && loaded.texts[i].length == plain_length(&layout, start));
            }
        }
        free(bytes);
    }
}

static void check_screen(const sf_screen *screen, const uint64_t *words, size_t count, sf_isa isa) {
    uint8_t missing[SF_BATCH_ROOM];
    uint64_t kept[SF_BATCH_ROOM];
    bool any = SF_KERNELS(sf_screen_kernels, isa)->mark(screen, words, count, missing);
    size_t kept_count = SF_KERNELS(sf_screen_kernels, isa)->keep(screen, words, count, kept), valid_count = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t key = sf_key_of(screen->type, words[i]);
        bool valid = key >= sf_key_of(screen->type, screen->low) && key <= sf_key_of(screen->type, screen->high);
        for (size_t sentinel = 0; sentinel < screen->sentinel_count; sentinel++)
            valid &= words[i] != screen->sentinels[sentinel];
        SF_CHECK(missing[i] == !valid && (!valid || kept[valid_count] == words[i]));
        valid_count += valid;
    }
    SF_CHECK(kept_count == valid_count && any == (valid_count < count));
}

SF_TEST(screens_mark_and_keep_alike) {
    sf_random random = {4};
    for (size_t trial = 0; trial < 300; trial++) {
        uint64_t words[64];
        sf_type type = (sf_type)(trial % 3);
        for (size_t i = 0; i < SF_COUNT_OF(words); i++) // Without this bit, none is NaN.
            words[i] = sf_random_next(&random) & ~(UINT64_C(1) << 62);
        bool rising = sf_key_of(type, words[0]) < sf_key_of(type, words[1]);
        sf_screen screen = {type, words[!rising], words[rising], words + 2, trial / 3 % 4};
        for (sf_isa isa = 0; isa <= sf_isa_best(); isa++)
            check_screen(&screen, words, trial % 65, isa);
    }
}

SF_TEST(unshuffling_any_element_size) {
    sf_random random = {5};
    for (size_t size = 1, count = 333; size <= 41; size++) {
        uint8_t *planes = random_bytes(&random, size * count, NULL), *elements = malloc(size * count);
        for (sf_isa isa = 0; isa <= sf_isa_best(); isa++) {
            SF_KERNELS(sf_byte_kernels, isa)->unshuffle(planes, count, size, count, memset(elements, 0, size * count));
            size_t right = 0;
            for (size_t i = 0; i < size * count; i++)
                right += elements[i] == planes[i % size * count + i / size];
            SF_CHECK(right == size * count);
        }
        free(planes);
        free(elements);
    }
}
