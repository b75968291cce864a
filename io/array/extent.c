#include "io/array/extent.h"

#include "io/array/mapping.h"
#include "sketches/base/numbers.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAPPED_WINDOW = 8 << 20,
    READ_WINDOW = 1 << 20,
    LEAST_MAPPED = 128 << 10, /* below this, mapping costs more than the copy that it saves */
};

sf_status sf_file_shrank(sf_error *error) {
    return sf_fail(error, "the file shrank, or its storage failed, while it was being read");
}

sf_status sf_read_at(int file, uint64_t offset, void *bytes, size_t length, sf_error *error) {
    for (size_t done = 0; done < length;) {
        ssize_t got = pread(file, (char *)bytes + done, length - done, (off_t)(offset + done));
        if (got == 0)
            return sf_file_shrank(error);
        if (got < 0 && errno != EINTR)
            return sf_fail(error, "cannot read it: %s", strerror(errno));
        done += got > 0 ? (size_t)got : 0;
    }
    return SF_OK;
}

uint64_t sf_size_of_file(int file) {
    struct stat facts;
    return fstat(file, &facts) == 0 ? (uint64_t)facts.st_size : 0;
}

static uint64_t whole_elements(const sf_extent *extent) {
    return (sf_max(sf_size_of_file(extent->file), extent->offset) - extent->offset) / extent->element_size;
}

sf_status sf_extent_start(sf_extent *extent, int file, uint64_t offset, const sf_dataset *dataset, sf_error *error) {
    *extent = (sf_extent){file, offset, dataset->tiling.elements, dataset->element_size, false, 0};
    uint64_t present = whole_elements(extent);
    if (present < extent->count)
        return sf_fail(error, "the file is truncated: it holds %" PRIu64 " of its %" PRIu64 " elements", present,
                       extent->count);
    extent->maps = extent->count * extent->element_size >= LEAST_MAPPED && sf_mapping_pays(file);
    return SF_OK;
}

/* The first element that starts at or after a byte of the file. */
static uint64_t element_from(const sf_extent *extent, uint64_t byte) {
    return byte <= extent->offset ? 0
                                  : sf_min(extent->count, sf_divide_up(byte - extent->offset, extent->element_size));
}

sf_status sf_extent_fetch(sf_extent *extent, uint64_t position, sf_piece *piece, sf_error *error) {
    if (extent->lost)
        return sf_file_shrank(error);
    // Windows are aligned in the file, so that they meet the page cache's huge pages and a file system's stripes.
    uint64_t window = extent->maps ? MAPPED_WINDOW : READ_WINDOW;
    uint64_t start = (extent->offset + position * extent->element_size) / window * window;
    piece->first = element_from(extent, start);
    piece->count = element_from(extent, start + window) - piece->first;
    uint64_t offset = extent->offset + piece->first * extent->element_size;
    size_t length = piece->count * extent->element_size;
    if (!extent->maps) {
        uint8_t *space = sf_piece_space(piece, length);
        return space ? sf_read_at(extent->file, offset, space, length, error) : sf_out_of_memory(error);
    }
    piece->attached = sf_mapping_open(extent->file, offset, length, &extent->lost, &piece->bytes);
    piece->detach = sf_mapping_close;
    extent->maps = piece->attached != NULL;
    return extent->maps ? SF_OK : sf_extent_fetch(extent, position, piece, error);
}

sf_status sf_extent_confirm(const sf_extent *extent, sf_error *error) {
    // A cut within a page raises no signal: the rest of the page just reads as zeros.
    return extent->lost || (extent->maps && whole_elements(extent) < extent->count) ? sf_file_shrank(error) : SF_OK;
}
