#include "io/formats/hdf5/chunk_records.h"

#include "io/formats/hdf5/checksum.h"

/* A fuzzer would never get past a checksum. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
enum { CHECKS_SUMS = false };
#else
enum { CHECKS_SUMS = true };
#endif

sf_status sf_h5_read_block(const sf_h5_index *index, const char *letters, uint64_t address, uint64_t length,
                           sf_h5_block *into, sf_error *error) {
    if (address && address == into->address && length + SF_H5_CHECKSUM == into->bytes.length)
        return SF_OK;
    into->address = 0;
    if (length > SF_H5_LARGEST_BLOCK)
        return sf_h5_damaged_index(error);
    SF_TRY(sf_h5_read_bytes(index, address, length + SF_H5_CHECKSUM, &into->bytes, error));
    const uint8_t *bytes = (const uint8_t *)sf_buffer_text(&into->bytes).bytes;
    const uint32_t checksum = sf_h5_checksum(bytes, length);
    if ((CHECKS_SUMS && memcmp(bytes + length, &checksum, SF_H5_CHECKSUM) != 0) ||
        (letters && memcmp(bytes, letters, SF_H5_LEAD - 1) != 0))
        return sf_h5_damaged_index(error);
    into->address = address;
    return SF_OK;
}
