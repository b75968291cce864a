#include "tests/support/test.h"

#include <CUnit/Basic.h>
#include <stdarg.h>
#include <stdlib.h>

void sf_test_register(const char *file, const char *name, void (*run)(void)) {
    if (!CU_registry_initialized())
        CU_initialize_registry();
    char suite_name[128];
    const char *base = strrchr(file, '/') + 1;
    snprintf(suite_name, sizeof suite_name, "%.*s", (int)strcspn(base, "."), base);
    CU_pSuite suite = CU_get_suite(suite_name);
    CU_add_test(suite ? suite : CU_add_suite(suite_name, NULL, NULL), name, run);
}

void sf_test_pass(void) {
    CU_PASS("");
}

void sf_test_fail(const char *file, int line, const char *format, ...) {
    char seen[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(seen, sizeof seen, format, arguments);
    va_end(arguments);
    CU_assertImplementation(CU_FALSE, (unsigned)line, seen, file, "", CU_TRUE);
    abort(); // A fatal assertion does not return.
}

static CU_ErrorCode run(int argc, char **argv) {
    if (argc < 2)
        return CU_basic_run_tests();
    CU_pSuite suite = CU_get_suite(argv[1]);
    return argc < 3 ? CU_basic_run_suite(suite) : CU_basic_run_test(suite, CU_get_test(suite, argv[2]));
}

int main(int argc, char **argv) {
    if (!CU_registry_initialized())
        return EXIT_FAILURE;
    CU_basic_set_mode(CU_BRM_VERBOSE);
    bool passed = run(argc, argv) == CUE_SUCCESS && CU_get_number_of_asserts() && !CU_get_number_of_failures();
    CU_cleanup_registry();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
