#include "sketches/text_range.h"

void sf_text_range_widen(sf_batch *batch, sf_text *min, sf_text *max) {
    const sf_text *texts = batch->values;
    for (size_t i = 0; i < batch->count; i++) {
        if (sf_text_compare(texts[i], *min) < 0)
            *min = texts[i];
        else if (sf_text_compare(texts[i], *max) > 0)
            *max = texts[i];
    }
}
