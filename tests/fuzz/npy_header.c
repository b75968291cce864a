#include "io/formats/binary/npy_header.h"
#include "tests/fuzz/fields_fit.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    sf_error error;
    size_t declared;
    if (length < SF_NPY_PREAMBLE_BYTES || sf_npy_header_length(bytes, &declared, &error) != SF_OK)
        return 0;
    sf_array_header header; // Taking all the bytes spares the fuzzer from finding the right length.
    if (sf_npy_header_parse(bytes, length, &header, &error) == SF_OK)
        require_fields_fit(&header.dtype);
    sf_fields_free(&header.dtype.fields);
    return 0;
}
