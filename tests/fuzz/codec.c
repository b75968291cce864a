/* Three bytes choose a codec, the size of an element and whether there is a place for the outcome. */
#include "io/codec/codec.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    enum { MOST = 5000 };
    if (length < 3)
        return 0;
    const sf_codecs codecs = {1, {{.kind = bytes[0] % (SF_CODEC_LZF + 1), .element_size = bytes[1]}}};
    uint8_t *place = bytes[2] % 2 ? malloc(MOST) : NULL;
    sf_text data = {(const char *)bytes + 3, length - 3};
    sf_error error;
    if (sf_codecs_undo(&codecs, 0, sf_isa_best(), MOST, place, &data, &error) == SF_OK && data.length > MOST)
        abort();
    free(place);
    return 0;
}
