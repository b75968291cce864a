/* From the HDF5 file format specification, III.E "Global heap", with addresses and lengths of 8 bytes:
 *
 *   handle      u32 length, u64 address of a collection, u32 index of an object in it
 *   collection  "GCOL", u8 version 1, 3 reserved, u64 size with this header, then objects
 *   object      u16 index, u16 references, 4 reserved, u64 size, then the bytes, padded to a multiple of 8
 *
 * Index 0 is the free space at a collection's end. */
#include "io/hdf5/heap.h"

#include "sketches/base/numbers.h"

#include <stdlib.h>
#include <sys/stat.h>

enum {
    HANDLE_BYTES = 16,
    HEADER_BYTES = 16,
    LEAST_COLLECTION = 4096,
    /* The library fills gaps in up to 16 earlier collections, so a column's strings go back and forth between some. */
    KEPT_COLLECTIONS = 24,
    KEPT_BYTES = 4 << 20,
    BLOCK_TEXT = 256 << 10,
};

typedef struct {
    uint64_t address, last_use;
    sf_buffer bytes;
    sf_buffer starts; /* for each index, as a u32, where its object's header is; 0 for none */
} collection;

struct sf_h5_heap {
    int file;
    uint64_t base, file_size, uses;
    uint64_t *bytes_read;
    collection kept[KEPT_COLLECTIONS], *current;
};

static void forget(collection *kept) {
    sf_buffer_free(&kept->bytes);
    sf_buffer_free(&kept->starts);
    *kept = (collection){0};
}

void sf_h5_heap_close(struct sf_h5_heap *heap) {
    for (size_t i = 0; heap && i < KEPT_COLLECTIONS; i++)
        forget(&heap->kept[i]);
    free(heap);
}

static sf_status damaged(sf_error *error) {
    return sf_fail(error, "the heap that holds its strings is damaged");
}

static sf_status index_objects(collection *kept, sf_error *error) {
    const uint8_t *bytes = kept->bytes.bytes;
    kept->starts.length = 0;
    for (size_t at = HEADER_BYTES; at + HEADER_BYTES <= kept->bytes.length;) {
        uint16_t index;
        uint64_t size;
        memcpy(&index, bytes + at, sizeof index);
        memcpy(&size, bytes + at + 8, sizeof size);
        if (!index)
            break;
        if (size > kept->bytes.length - at - HEADER_BYTES)
            return damaged(error);
        while (kept->starts.length <= index * sizeof(uint32_t) && !kept->starts.failed)
            sf_put_u32(&kept->starts, 0);
        SF_TRY(sf_buffer_status(&kept->starts, error));
        ((uint32_t *)kept->starts.bytes)[index] = (uint32_t)at;
        at += HEADER_BYTES + (size + 7) / 8 * 8;
    }
    return SF_OK;
}

static sf_status read_collection(struct sf_h5_heap *heap, uint64_t address, collection *kept, sf_error *error) {
    uint64_t start = heap->base + address, size;
    uint8_t header[HEADER_BYTES];
    if (address > heap->file_size || start + LEAST_COLLECTION > heap->file_size)
        return damaged(error);
    SF_TRY(sf_read_at(heap->file, start, header, sizeof header, error));
    memcpy(&size, header + 8, sizeof size);
    if (memcmp(header, "GCOL\1", 5) != 0 || size < LEAST_COLLECTION || size > heap->file_size - start)
        return damaged(error);
    if (size > SF_LARGEST_ELEMENT + (1 << 20))
        return sf_fail(error, "it holds a string of more than %d MiB, which is the limit", SF_LARGEST_ELEMENT >> 20);
    kept->bytes.length = 0;
    if (!sf_put_space(&kept->bytes, size))
        return sf_out_of_memory(error);
    SF_TRY(sf_read_at(heap->file, start, kept->bytes.bytes, size, error));
    return index_objects(kept, error);
}

static sf_status turn_to(struct sf_h5_heap *heap, uint64_t address, sf_error *error) {
    collection *oldest = heap->kept, *found = NULL;
    size_t bytes = 0;
    for (collection *kept = heap->kept; !found && kept < heap->kept + KEPT_COLLECTIONS; kept++) {
        found = kept->address == address ? kept : NULL;
        oldest = kept->last_use < oldest->last_use ? kept : oldest;
        bytes += kept->bytes.capacity;
    }
    for (size_t i = 0; !found && bytes > KEPT_BYTES && i < KEPT_COLLECTIONS; i++)
        forget(&heap->kept[i]);
    heap->current = found ? found : oldest;
    heap->current->last_use = ++heap->uses;
    heap->current->address = 0;
    if (!found)
        SF_TRY(read_collection(heap, address, oldest, error));
    heap->current->address = address;
    return SF_OK;
}

/* Appends a string to the text. As in the library, it ends at a zero byte. */
static sf_status gather(struct sf_h5_heap *heap, const uint8_t *handle, sf_buffer *text, sf_error *error) {
    uint32_t length, index;
    uint64_t address, size;
    memcpy(&length, handle, sizeof length);
    memcpy(&address, handle + 4, sizeof address);
    memcpy(&index, handle + 12, sizeof index);
    if (!length || !address)
        return SF_OK;
    if (address != heap->current->address)
        SF_TRY(turn_to(heap, address, error));
    const collection *kept = heap->current;
    uint32_t start = index < kept->starts.length / sizeof start ? ((const uint32_t *)kept->starts.bytes)[index] : 0;
    memcpy(&size, kept->bytes.bytes + start + 8, sizeof size);
    if (!start || size != length)
        return damaged(error);
    sf_put_bytes(text, kept->bytes.bytes + start + HEADER_BYTES, length);
    return SF_OK;
}

static sf_status find_strings(void *context, sf_elements *handles, sf_loaded *loaded, sf_error *error) {
    struct sf_h5_heap *heap = context;
    sf_buffer *text = &loaded->text;
    size_t count = 0;
    text->length = 0;
    sf_buffer_reserve(text, 1);
    for (; count < handles->count && text->length < BLOCK_TEXT; count++) {
        size_t before = text->length;
        SF_TRY(gather(heap, handles->bytes + count * handles->stride, text, error));
        loaded->texts[count].length = text->length - before;
    }
    SF_TRY(sf_buffer_status(text, error));
    const char *at = (const char *)text->bytes; // Only now has it stopped moving.
    bool has_zero = memchr(at, 0, text->length) != NULL;
    for (size_t i = 0; i < count; i++) {
        size_t length = loaded->texts[i].length;
        loaded->texts[i] = (sf_text){at, has_zero ? strnlen(at, length) : length};
        at += length;
    }
    handles->count = count;
    *heap->bytes_read += text->length;
    return SF_OK;
}

static bool has_wide_addresses(hid_t object) {
    SF_H5_SCOPED file = H5Iget_file_id(object);
    SF_H5_SCOPED creation = H5Fget_create_plist(file);
    size_t address_bytes = 0, length_bytes = 0;
    H5Pget_sizes(creation, &address_bytes, &length_bytes);
    return address_bytes == 8 && length_bytes == 8;
}

/* Whether unwritten strings are empty ones, as a handle of zeros is. netCDF says so with a fill value. */
static bool fills_with_nothing(const sf_h5_dataset *dataset) {
    H5D_fill_value_t kind = H5D_FILL_VALUE_ERROR;
    H5Pfill_value_defined(dataset->creation, &kind);
    if (kind != H5D_FILL_VALUE_USER_DEFINED || dataset->layout == H5D_CONTIGUOUS)
        return true;
    char *fill = NULL;
    bool is_empty = H5Pget_fill_value(dataset->creation, dataset->type, &fill) >= 0 && (!fill || !*fill);
    H5free_memory(fill);
    return is_empty;
}

sf_status sf_h5_heap_try(sf_h5_dataset *dataset, sf_error *error) {
    struct stat facts;
    if (!dataset->varies || H5Tget_class(dataset->type) != H5T_STRING || !has_wide_addresses(dataset->id) ||
        !fills_with_nothing(dataset) || fstat(sf_h5_descriptor(dataset->id), &facts) != 0)
        return SF_OK;
    struct sf_h5_heap *heap = dataset->heap = calloc(1, sizeof *heap);
    dataset->fill = calloc(1, HANDLE_BYTES);
    if (!heap || !dataset->fill)
        return sf_out_of_memory(error);
    heap->file = sf_h5_descriptor(dataset->id);
    heap->base = sf_h5_user_block(dataset->id);
    heap->file_size = (uint64_t)facts.st_size;
    heap->bytes_read = dataset->base.bytes_read;
    heap->current = heap->kept;
    dataset->base.element_size = HANDLE_BYTES;
    dataset->base.fields.items->layout =
        (sf_layout){.kind = SF_STORED_ELSEWHERE, .size = HANDLE_BYTES, .find = find_strings, .context = heap};
    return SF_OK;
}
