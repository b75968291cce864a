#include "io/formats/binary/dtype.h"
#include "tests/fuzz/fields_fit.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    char *text = strndup((const char *)bytes, length);
    sf_dtype dtype;
    sf_error error;
    if (sf_dtype_parse(text, &dtype, &error) == SF_OK)
        require_fields_fit(&dtype);
    sf_fields_free(&dtype.fields);
    free(text);
    return 0;
}
