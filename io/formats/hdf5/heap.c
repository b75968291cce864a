/* From the HDF5 file format specification, III.E "Global heap", with addresses and lengths of 8 bytes:
 *
 *   handle      u32 length, u64 address of a collection, u32 index of an object in it
 *   collection  "GCOL", u8 version 1, 3 reserved, u64 size with this header, then objects
 *   object      u16 index, u16 references, 4 reserved, u64 size, then the bytes, padded to a multiple of 8
 *
 * Index 0 is the free space at a collection's end. */
#include "io/formats/hdf5/heap.h"

#include "sketches/base/numbers.h"
#include "sketches/kernels/lanes.h"

#include <stdlib.h>

enum {
    HEADER_BYTES = 16,
    LEAST_COLLECTION = 4096,
    USUAL_COLLECTION = 64 << 10,
    /* The library fills gaps in up to 16 earlier collections, so a column's strings go back and forth between some. */
    KEPT_COLLECTIONS = 32,
    KEPT_BYTES = 4 << 20,
    BLOCK_BYTES = 128 << 10, /* so that the strings are still in the cache when they are hashed */
    AHEAD = 4096,
};

typedef struct {
    uint64_t address, last_use;
    sf_part part;
    size_t length;
    size_t next;      /* the object after the one last taken, which is mostly the next one wanted */
    sf_buffer starts; /* made once that fails: for each index, as a u32, where its object is; 0 for none */
} collection;

/* Each reader has its own, since its block points into them. */
typedef struct {
    collection kept[KEPT_COLLECTIONS], *current;
    uint64_t uses, uses_before_block; /* counted in blocks */
} cache;

static void forget(collection *kept) {
    sf_stretch_release(kept->part.stretch);
    sf_buffer_free(&kept->starts);
    *kept = (collection){0};
}

static void free_cache(void *own) {
    for (size_t i = 0; i < KEPT_COLLECTIONS; i++)
        forget(&((cache *)own)->kept[i]);
    free(own);
}

static sf_status damaged(sf_error *error) {
    return sf_fail(error, "the heap that holds its strings is damaged");
}

static uint64_t number_at(const uint8_t *bytes, size_t size) {
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return number;
}

static size_t object_after(size_t at, uint64_t size) {
    return at + HEADER_BYTES + (size + 7) / 8 * 8;
}

static bool holds_at(const collection *kept, size_t at, uint64_t index, uint64_t size) {
    const uint8_t *bytes = kept->part.bytes;
    return at + HEADER_BYTES + size <= kept->length && number_at(bytes + at, 2) == index &&
           number_at(bytes + at + 8, 8) == size;
}

static sf_status index_objects(collection *kept, sf_error *error) {
    sf_put_u32(&kept->starts, 0);
    for (size_t at = HEADER_BYTES; at + HEADER_BYTES <= kept->length;) {
        uint64_t index = number_at(kept->part.bytes + at, 2), size = number_at(kept->part.bytes + at + 8, 8);
        if (!index || size > kept->length)
            break;
        while (kept->starts.length <= index * sizeof(uint32_t) && !kept->starts.failed)
            sf_put_u32(&kept->starts, 0);
        SF_TRY(sf_buffer_status(&kept->starts, error));
        ((uint32_t *)kept->starts.bytes)[index] = (uint32_t)at;
        at = object_after(at, size);
    }
    return sf_buffer_status(&kept->starts, error);
}

static sf_status move_to_object(collection *kept, uint64_t index, uint64_t size, sf_error *error) {
    if (!kept->starts.length)
        SF_TRY(index_objects(kept, error));
    kept->next = index < kept->starts.length / sizeof(uint32_t) ? ((const uint32_t *)kept->starts.bytes)[index] : 0;
    return kept->next && holds_at(kept, kept->next, index, size) ? SF_OK : damaged(error);
}

static sf_status show(sf_h5_heap *heap, uint64_t address, uint64_t size, collection *kept, sf_error *error) {
    const uint64_t room = heap->window.file_size - heap->user_block;
    sf_stretch_release(kept->part.stretch);
    kept->part = (sf_part){0};
    kept->length = 0;
    if (address > room || size > room - address)
        return damaged(error);
    SF_TRY(sf_window_show(&heap->window, heap->user_block + address, size, &kept->part, error));
    kept->length = size;
    return SF_OK;
}

static sf_status read_collection(sf_h5_heap *heap, uint64_t address, collection *kept, sf_error *error) {
    kept->address = kept->starts.length = 0;
    kept->next = HEADER_BYTES;
    // Most are as long as the one before, and then one read does it.
    const uint64_t room = heap->window.file_size - heap->user_block,
                   guess = sf_min(heap->last_size, room - sf_min(address, room));
    SF_TRY(show(heap, address, sf_max(guess, LEAST_COLLECTION), kept, error));
    const uint64_t size = number_at(kept->part.bytes + 8, 8);
    if (memcmp(kept->part.bytes, "GCOL\1", 5) != 0 || size < LEAST_COLLECTION || size > heap->window.file_size)
        return damaged(error);
    if (size > SF_LARGEST_ELEMENT + (1 << 20))
        return sf_fail(error, "it holds a string of more than %d MiB, which is the limit", SF_LARGEST_ELEMENT >> 20);
    if (size > kept->length)
        SF_TRY(show(heap, address, size, kept, error));
    kept->length = size;
    heap->last_size = sf_min(size, USUAL_COLLECTION);
    kept->address = address;
    return SF_OK;
}

/* Leaves another collection current if the block must end first, because it points into those that would have to go. */
static sf_status turn_to(sf_h5_heap *heap, cache *own, uint64_t address, sf_error *error) {
    collection *oldest = own->kept, *found = NULL;
    size_t bytes = 0;
    for (collection *kept = own->kept; !found && kept < own->kept + KEPT_COLLECTIONS; kept++) {
        found = kept->address == address ? kept : NULL;
        oldest = kept->last_use < oldest->last_use ? kept : oldest;
        bytes += kept->length;
    }
    if (!found && (bytes > KEPT_BYTES ? own->uses : oldest->last_use) > own->uses_before_block)
        return SF_OK;
    for (size_t i = 0; !found && bytes > KEPT_BYTES && i < KEPT_COLLECTIONS; i++)
        forget(&own->kept[i]);
    own->current = found ? found : oldest;
    return found ? SF_OK : read_collection(heap, address, oldest, error);
}

/* Takes strings for as long as they follow one another in a collection, as they do when written in order. */
static size_t take_run(collection *kept, sf_elements handles, sf_text *texts, uint64_t *bytes) {
    const collection own = *kept;
    size_t count = 0, next = own.next, sum = 0;
    for (const uint8_t *handle = handles.bytes; count < handles.count; handle += handles.stride) {
        const uint64_t size = number_at(handle, 4);
        if (number_at(handle + 4, 8) != own.address || !holds_at(&own, next, number_at(handle + 12, 4), size))
            break;
        sf_prefetch_past(handle, AHEAD);
        texts[count++] = (sf_text){(const char *)own.part.bytes + next + HEADER_BYTES, size};
        next = object_after(next, size);
        sum += size;
    }
    kept->next = next;
    *bytes += sum;
    return count;
}

static sf_status take_strings(sf_h5_heap *heap, cache *own, sf_elements *handles, sf_text *texts, sf_error *error) {
    uint64_t bytes = 0;
    size_t count = 0;
    while (count < handles->count && bytes < BLOCK_BYTES) {
        const sf_elements rest = sf_elements_after(*handles, count);
        const uint64_t size = number_at(rest.bytes, 4), address = number_at(rest.bytes + 4, 8),
                       index = number_at(rest.bytes + 12, 4);
        if (!address) {
            if (size)
                return damaged(error);
            texts[count++] = (sf_text){"", 0};
            continue;
        }
        if (address != own->current->address)
            SF_TRY(turn_to(heap, own, address, error));
        collection *kept = own->current;
        if (address != kept->address)
            break;
        if (!holds_at(kept, kept->next, index, size))
            SF_TRY(move_to_object(kept, index, size, error));
        count += take_run(kept, rest, texts + count, &bytes);
        kept->last_use = own->uses = own->uses_before_block + 1;
    }
    handles->count = count;
    *heap->bytes_read += bytes;
    return SF_OK;
}

sf_status sf_h5_heap_find(void *heap, sf_elements *handles, sf_loaded *loaded, sf_error *error) {
    if (!loaded->kept) {
        cache *fresh = loaded->kept = calloc(1, sizeof *fresh);
        if (!fresh)
            return sf_out_of_memory(error);
        fresh->current = fresh->kept;
        loaded->free_kept = free_cache;
    }
    cache *own = loaded->kept;
    own->uses_before_block = own->uses;
    return take_strings(heap, own, handles, loaded->texts, error);
}

/* Whether unwritten strings are empty ones, as a handle of zeros is. netCDF says so with a fill value. */
static bool fills_with_nothing(const sf_h5_dataset *dataset) {
    H5D_fill_value_t kind = H5D_FILL_VALUE_ERROR;
    H5Pfill_value_defined(dataset->creation, &kind);
    if (kind != H5D_FILL_VALUE_USER_DEFINED || dataset->layout == H5D_CONTIGUOUS)
        return true;
    char *fill = NULL;
    bool is_empty = H5Tget_class(dataset->type) == H5T_STRING &&
                    H5Pget_fill_value(dataset->creation, dataset->type, &fill) >= 0 && (!fill || !*fill);
    H5free_memory(fill);
    return is_empty;
}

static bool has_only_simple_strings(const sf_fields *fields) {
    for (const sf_record_field *field = fields->items; field < fields->items + fields->count; field++)
        if (field->problem || (field->layout.kind == SF_STORED_ELSEWHERE && field->rank))
            return false;
    return true;
}

/* Where memory has a pointer, the file has a handle, and all that follows it moves along. */
static void widen_to_handle(sf_dataset *dataset, sf_record_field *string, sf_h5_heap *heap) {
    size_t growth = SF_H5_HANDLE_BYTES - string->layout.size;
    for (size_t i = 0; i < dataset->fields.count; i++)
        if (dataset->fields.items[i].offset > string->offset)
            dataset->fields.items[i].offset += growth;
    dataset->element_size += growth;
    string->layout =
        (sf_layout){.kind = SF_STORED_ELSEWHERE, .size = SF_H5_HANDLE_BYTES, .find = sf_h5_heap_find, .context = heap};
}

void sf_h5_heap_close(sf_h5_heap *heap) {
    if (heap)
        sf_window_close(&heap->window);
    free(heap);
}

sf_status sf_h5_heap_try(sf_h5_dataset *dataset, sf_error *error) {
    sf_dataset *base = &dataset->base;
    uint64_t user_block;
    if (!dataset->varies || dataset->is_swmr || !has_only_simple_strings(&base->fields) ||
        !sf_h5_has_plain_addresses(dataset->id, &user_block) || !fills_with_nothing(dataset))
        return SF_OK;
    if (!(dataset->heap = malloc(sizeof *dataset->heap)))
        return sf_out_of_memory(error);
    *dataset->heap = (sf_h5_heap){
        {.file = dataset->place.descriptor, .file_size = dataset->place.file_size}, user_block, base->bytes_read, 0};
    for (size_t i = 0; i < base->fields.count; i++)
        if (base->fields.items[i].layout.kind == SF_STORED_ELSEWHERE)
            widen_to_handle(base, &base->fields.items[i], dataset->heap);
    dataset->fill = calloc(1, base->element_size);
    return dataset->fill ? SF_OK : sf_out_of_memory(error);
}
