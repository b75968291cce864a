#include "tests/support/test.h"

#include "io/array/window.h"
#include "sketches/base/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SIZE = 12 << 20, LONG_PART = 200000 };

static uint8_t contents[SIZE];
static sf_part last;

static sf_window window_on_new_file(const char *maps) {
    sf_random random = {1};
    for (size_t at = 0; at < SIZE; at += sizeof(uint64_t))
        memcpy(contents + at, &(uint64_t){sf_random_next(&random)}, sizeof(uint64_t));
    char path[] = P_tmpdir "/sketchfold-window-XXXXXX";
    const int file = mkstemp(path);
    SF_CHECK(file >= 0 && unlink(path) == 0 && write(file, contents, SIZE) == SIZE);
    setenv("SKETCHFOLD_MMAP", maps, 1);
    return (sf_window){.file = file, .file_size = SIZE};
}

static void finish(sf_window *window) {
    sf_stretch_release(last.stretch);
    last = (sf_part){0};
    sf_window_close(window);
    close(window->file);
    unsetenv("SKETCHFOLD_MMAP");
}

/* Returns the length of the stretch that the part came in. */
static size_t check_part(sf_window *window, uint64_t offset, size_t length) {
    sf_stretch_release(last.stretch);
    SF_CHECK_OK(sf_window_show(window, offset, length, &last, &error));
    SF_CHECK(memcmp(last.bytes, contents + offset, length) == 0);
    return last.stretch->length;
}

SF_TEST(parts_in_any_order_are_right_and_a_held_one_lasts) {
    for (int way = 0; way < 4; way++) {
        sf_window window = window_on_new_file(way % 2 ? "1" : "0");
        sf_random random = {(uint64_t)way};
        sf_stretch *held = NULL;
        for (uint64_t offset = 0, length = 1; offset + length <= SIZE; offset += length) {
            length = sf_min(1 + sf_random_below(&random, way < 2 ? 3000 : 2 * LONG_PART), sf_max(SIZE - offset, 1));
            check_part(&window, sf_random_below(&random, 20) ? sf_min(offset, SIZE - length) : offset / 2, length);
            held = held || offset < SIZE / 4 ? held : sf_stretch_hold(last.stretch);
        }
        SF_CHECK(held && memcmp(held->bytes, contents + held->offset, held->length) == 0);
        SF_CHECK(window.has_mapped == (way == 3));
        SF_CHECK_OK(sf_window_confirm(&window, &error));
        sf_stretch_release(held);
        finish(&window);
    }
}

SF_TEST(only_parts_that_fill_a_region_bring_it_along) {
    for (size_t step = 1000; step <= 10000; step *= 10) {
        sf_window window = window_on_new_file("1");
        size_t longest = 0;
        for (uint64_t offset = 0; offset + step <= SIZE; offset += step)
            longest = sf_max(longest, check_part(&window, offset, 1000));
        SF_CHECK((longest > 1000) == (step == 1000));
        finish(&window);
    }
}

SF_TEST(a_file_that_shrinks_under_a_mapping_is_an_error) {
    sf_window window = window_on_new_file("1");
    uint64_t offset = 0;
    for (; !window.has_mapped; offset += LONG_PART)
        check_part(&window, offset, LONG_PART);
    SF_CHECK(ftruncate(window.file, (off_t)offset - LONG_PART) == 0);
    SF_CHECK(((const volatile uint8_t *)last.stretch->bytes)[LONG_PART - 1] == 0);
    SF_CHECK_FAILS(sf_window_confirm(&window, &error), "shrank");
    finish(&window);
}
