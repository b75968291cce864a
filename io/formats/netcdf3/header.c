#include "io/formats/netcdf3/header.h"

#include "sketches/base/array.h"
#include "sketches/base/numbers.h"
#include "sketches/base/value.h"

#include <inttypes.h>

enum { DIMENSION_TAG = 10, VARIABLE_TAG = 11, ATTRIBUTE_TAG = 12 };

typedef struct {
    sf_cursor in;
    sf_nc_header *header;
    bool is_damaged; /* as opposed to cut short */
} parser;

static bool require(parser *own, bool condition) {
    own->is_damaged |= !condition && !own->in.failed;
    return sf_cursor_require(&own->in, condition);
}

static uint64_t get_number(parser *own, bool is_wide) {
    return is_wide ? __builtin_bswap64(sf_get_u64(&own->in)) : __builtin_bswap32(sf_get_u32(&own->in));
}

static uint64_t get_count(parser *own) {
    return get_number(own, own->header->version == 5);
}

static uint64_t padded(uint64_t bytes) {
    return sf_add_saturating(bytes, -bytes % 4);
}

static const void *get_padded(parser *own, uint64_t count, size_t size) {
    return require(own, count <= INT64_MAX / size) ? sf_get_bytes(&own->in, padded(count * size)) : NULL;
}

/* Some writers count a closing zero. */
static sf_text get_name(parser *own) {
    const uint64_t length = get_count(own);
    const char *bytes = get_padded(own, length, 1);
    return bytes ? (sf_text){bytes, strnlen(bytes, length)} : (sf_text){"", 0};
}

static uint64_t get_list_length(parser *own, unsigned tag) {
    const uint64_t found = get_number(own, false), count = get_count(own);
    return require(own, found == tag || (!found && !count)) ? count : 0;
}

static sf_layout get_type(parser *own) {
    static const struct {
        sf_stored kind;
        size_t size;
    } types[] = {{SF_STORED_SIGNED, 1},   {SF_STORED_BYTES, 1},  {SF_STORED_SIGNED, 2},   {SF_STORED_SIGNED, 4},
                 {SF_STORED_FLOAT, 4},    {SF_STORED_FLOAT, 8},  {SF_STORED_UNSIGNED, 1}, {SF_STORED_UNSIGNED, 2},
                 {SF_STORED_UNSIGNED, 4}, {SF_STORED_SIGNED, 8}, {SF_STORED_UNSIGNED, 8}};
    uint64_t index = get_number(own, false) - 1;
    index = require(own, index < SF_COUNT_OF(types)) ? index : 0;
    if (types[index].kind == SF_STORED_BYTES)
        return (sf_layout){.kind = SF_STORED_BYTES, .size = 1, .padding = SF_PADDED_WITH_ZEROS};
    return types[index].kind == SF_STORED_FLOAT
               ? sf_layout_float(types[index].size, true)
               : sf_layout_integer(types[index].kind == SF_STORED_SIGNED, types[index].size, true);
}

/* Lists grow as their items are read, so that a damaged count claims no memory. */

static sf_status get_dimensions(parser *own, sf_error *error) {
    sf_nc_header *header = own->header;
    for (uint64_t left = get_list_length(own, DIMENSION_TAG); left && !own->in.failed; left--) {
        sf_nc_dimension *dimension = SF_APPEND(header->dimensions, header->dimension_count);
        if (!dimension)
            return sf_out_of_memory(error);
        dimension->name = get_name(own);
        dimension->length = get_count(own);
        dimension->has_records = !dimension->length;
        require(own, dimension->name.length > 0);
    }
    return SF_OK;
}

static sf_status get_attributes(parser *own, sf_nc_attributes *list, sf_error *error) {
    for (uint64_t left = get_list_length(own, ATTRIBUTE_TAG); left && !own->in.failed; left--) {
        sf_nc_attribute *attribute = SF_APPEND(list->items, list->count);
        if (!attribute)
            return sf_out_of_memory(error);
        attribute->name = get_name(own);
        attribute->layout = get_type(own);
        attribute->values.count = get_count(own);
        attribute->values.stride = attribute->layout.size;
        attribute->values.bytes = get_padded(own, attribute->values.count, attribute->layout.size);
    }
    return SF_OK;
}

static sf_status get_variable(parser *own, sf_nc_variable *variable, sf_error *error) {
    const sf_nc_header *header = own->header;
    variable->name = get_name(own);
    require(own, variable->name.length > 0);
    uint64_t elements = 1;
    for (uint64_t left = get_count(own); left; left--) {
        const uint64_t number = get_count(own);
        if (!require(own, number < header->dimension_count))
            break;
        const sf_nc_dimension *dimension = &header->dimensions[number];
        require(own, dimension->has_records ? !variable->rank
                                            : !__builtin_mul_overflow(elements, dimension->length, &elements));
        variable->has_records |= dimension->has_records;
        size_t *slot = SF_APPEND(variable->dimensions, variable->rank);
        if (!slot)
            return sf_out_of_memory(error);
        *slot = number;
    }
    SF_TRY(get_attributes(own, &variable->attributes, error));
    variable->layout = get_type(own);
    get_count(own); // The stated size is cut off at 4 GiB.
    variable->offset = get_number(own, header->version > 1);
    require(own, !__builtin_mul_overflow(elements, variable->layout.size, &variable->bytes));
    return SF_OK;
}

static sf_status get_header(parser *own, sf_error *error) {
    sf_nc_header *header = own->header;
    header->version = (int)(get_number(own, false) & 255);
    header->records = get_count(own);
    SF_TRY(get_dimensions(own, error));
    SF_TRY(get_attributes(own, &header->attributes, error));
    for (uint64_t left = get_list_length(own, VARIABLE_TAG); left && !own->in.failed; left--) {
        sf_nc_variable *variable = SF_APPEND(header->variables, header->variable_count);
        SF_TRY(variable ? get_variable(own, variable, error) : sf_out_of_memory(error));
    }
    return SF_OK;
}

/* A lone record variable has no padding. A file that was streamed does not state its number of records. */
static void measure_records(sf_nc_header *header, uint64_t file_size) {
    uint64_t start = UINT64_MAX, unpadded = 0, count = 0;
    for (size_t i = 0; i < header->variable_count; i++) {
        const sf_nc_variable *variable = &header->variables[i];
        if (!variable->has_records)
            continue;
        header->record_bytes = sf_add_saturating(header->record_bytes, padded(unpadded = variable->bytes));
        start = sf_min(start, variable->offset);
        count++;
    }
    header->record_bytes = count == 1 ? unpadded : header->record_bytes;
    if (header->records == (header->version == 5 ? UINT64_MAX : UINT32_MAX))
        header->records = start < file_size ? sf_divide_up(file_size - start, header->record_bytes) : 0;
    for (size_t i = 0; i < header->dimension_count; i++)
        if (header->dimensions[i].has_records)
            header->dimensions[i].length = header->records;
}

static sf_status damaged(sf_error *error) {
    return sf_fail(error, "its netCDF-3 header is damaged");
}

/* As in the netCDF library, variables must lie in their order and apart: the fixed ones, then those of a record. */
static sf_status check_places(const sf_nc_header *header, uint64_t header_bytes, uint64_t file_size, sf_error *error) {
    uint64_t end = header_bytes;
    for (int of_records = 0; of_records <= (header->records > 0); of_records++)
        for (size_t i = 0; i < header->variable_count; i++) {
            const sf_nc_variable *variable = &header->variables[i];
            if (variable->has_records != of_records)
                continue;
            if (variable->offset < end || __builtin_add_overflow(variable->offset, variable->bytes, &end))
                return damaged(error);
            const sf_uint128 last_end = end + (sf_uint128)(of_records ? header->records - 1 : 0) * header->record_bytes;
            if (last_end > file_size)
                return sf_fail(error,
                               "the netCDF file is truncated: it ends at %" PRIu64
                               " bytes, before the end of %.*s; copy it again, or let its writer finish",
                               file_size, (int)sf_min(variable->name.length, 256), variable->name.bytes);
        }
    return SF_OK;
}

static int compare_names(const void *a, const void *b) {
    return sf_text_compare(((const sf_nc_variable *)a)->name, ((const sf_nc_variable *)b)->name);
}

sf_status sf_nc_header_parse(sf_text bytes, uint64_t file_size, sf_nc_header *header, sf_error *error) {
    *header = (sf_nc_header){0};
    parser own = {sf_cursor_over(bytes.bytes, bytes.length), header, false};
    SF_TRY(get_header(&own, error));
    if (own.is_damaged)
        return damaged(error);
    header->needs_more = own.in.failed;
    if (own.in.failed)
        return sf_fail(error, "the netCDF file is truncated or damaged: it ends inside its header");
    measure_records(header, file_size);
    SF_TRY(check_places(header, bytes.length - sf_cursor_left(&own.in), file_size, error));
    if (header->variable_count)
        qsort(header->variables, header->variable_count, sizeof *header->variables, compare_names);
    for (size_t i = 1; i < header->variable_count; i++)
        if (compare_names(&header->variables[i - 1], &header->variables[i]) == 0)
            return damaged(error);
    return SF_OK;
}

void sf_nc_header_free(sf_nc_header *header) {
    for (size_t i = 0; i < header->variable_count; i++) {
        free(header->variables[i].dimensions);
        free(header->variables[i].attributes.items);
    }
    free(header->variables);
    free(header->attributes.items);
    free(header->dimensions);
    *header = (sf_nc_header){0};
}

const sf_nc_variable *sf_nc_find_variable(const sf_nc_header *header, const char *name) {
    return header->variable_count ? bsearch(&(sf_nc_variable){.name = sf_text_of(name)}, header->variables,
                                            header->variable_count, sizeof *header->variables, compare_names)
                                  : NULL;
}
