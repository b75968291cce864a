/* SF_TEST(name) { ... } defines a CUnit test. Each file is a suite; `test_LAYER [SUITE [TEST]]` runs some or all. */
#ifndef SF_TESTS_TEST_H
#define SF_TESTS_TEST_H

#include "sketches/base/error.h"

#include <CUnit/CUnit.h>

void sf_test_register(const char *file, const char *name, void (*run)(void));

/* Records the outcome with CUnit; a failure ends the test. */
void sf_test_pass(void);
_Noreturn SF_PRINTF(3) void sf_test_fail(const char *file, int line, const char *format, ...);

#define SF_TEST(name)                                                \
    static void name(void);                                          \
    __attribute__((constructor)) static void register_##name(void) { \
        sf_test_register(__FILE__, #name, name);                     \
    }                                                                \
    static void name(void)

/* Says what was seen when the condition fails. */
#define SF_CHECK_THAT(condition, ...) ((condition) ? sf_test_pass() : sf_test_fail(__FILE__, __LINE__, __VA_ARGS__))
#define SF_CHECK(condition) SF_CHECK_THAT(condition, "%s", #condition)

/* `call` passes `&error`, which these declare. */
#define SF_CHECK_OK(call)                                               \
    do {                                                                \
        sf_error error = {.message = ""};                               \
        SF_CHECK_THAT((call) == SF_OK, "%s: %s", #call, error.message); \
    } while (0)

#define SF_CHECK_FAILS(call, words)                                                                               \
    do {                                                                                                          \
        sf_error error = {.message = ""};                                                                         \
        SF_CHECK_THAT((call) != SF_OK && strstr(error.message, words), "%s should fail with '%s', and said '%s'", \
                      #call, words, error.message);                                                               \
    } while (0)

#endif
