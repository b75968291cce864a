/* The pickles in pandas' files, and the columns that are made of them. */
#include "io/conventions/objects.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    sf_pickle pickle;
    sf_error error;
    sf_dataset *column = NULL;
    uint64_t bytes_read = 0;
    if (sf_pickle_read((sf_text){(const char *)bytes, length}, &pickle, &error) == SF_OK) {
        sf_pickled_look_up(pickle.root, "index");
        sf_objects_open(pickle.root, 0, 1 + length % 2, &bytes_read, &column, &error);
    }
    sf_dataset_release(column);
    sf_pickle_free(&pickle);
    return 0;
}
