/* Whatever parses must be a program that leaves exactly one value, and uses only the names that it lists. */
#include "sketches/distinct/expression.h"

#include <stdlib.h>

static void check(const sf_set_expression *expression) {
    size_t depth = 0;
    for (size_t i = 0; i < expression->step_count; i++) {
        const sf_set_step step = expression->steps[i];
        bool is_operand = step.operation == SF_SET_OPERAND;
        if (is_operand ? step.operand >= expression->names.count : depth < 2)
            abort();
        depth = is_operand ? depth + 1 : depth - 1;
    }
    if (depth != 1)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    char *text = strndup(length ? (const char *)bytes : "", length);
    sf_set_expression expression = {0};
    if (text && sf_set_expression_parse(text, &expression, &(sf_error){.message = ""}) == SF_OK)
        check(&expression);
    sf_set_expression_free(&expression);
    free(text);
    return 0;
}
