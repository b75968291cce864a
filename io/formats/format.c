#include "io/formats/format.h"

#include "sketches/base/numbers.h"

sf_status sf_attribute_add_stored(sf_attribute *attribute, const sf_layout *layout, sf_elements elements,
                                  sf_error *error) {
    sf_loaded loaded;
    sf_loaded_start(&loaded);
    sf_status status = SF_OK;
    while (status == SF_OK && elements.count) {
        sf_elements some = {elements.bytes, elements.stride, sf_min(elements.count, SF_BATCH_ROWS)};
        status = sf_layout_load(layout, SF_ISA_BASELINE, &some, &loaded, error);
        for (size_t i = 0; status == SF_OK && i < some.count; i++)
            status = sf_labels_add(&attribute->values, 0, sf_value_at(sf_layout_type(layout), loaded.words, i), error);
        elements = sf_elements_after(elements, some.count);
    }
    sf_loaded_free(&loaded);
    return status;
}
