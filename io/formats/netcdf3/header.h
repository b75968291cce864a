/* The header of a netCDF-3 file, by Unidata's "File Format Specifications". All numbers are big-endian, and names and
 * values are padded to a multiple of four bytes.
 *
 *   header     "CDF", u8 version, the number of records, then lists of dimensions, attributes and variables
 *   list       u32 tag, count, items; an empty one may have the tag 0
 *   dimension  name, length; 0 marks the one along which records are added
 *   attribute  name, u32 type, count, values
 *   variable   name, rank, the number of each dimension, list of attributes, u32 type, size, offset
 *
 * Counts, lengths and sizes have 4 bytes, but 8 in version 5 (CDF-5). Offsets have 4 in version 1 (classic), else 8.
 * A record holds one slice of each variable that has the record dimension. */
#ifndef SF_NETCDF3_HEADER_H
#define SF_NETCDF3_HEADER_H

#include "io/decode/layout.h"

typedef struct {
    sf_text name;
    uint64_t length; /* for the record dimension, the number of records */
    bool has_records;
} sf_nc_dimension;

typedef struct {
    sf_text name;
    sf_layout layout;
    sf_elements values;
} sf_nc_attribute;

typedef struct {
    sf_nc_attribute *items;
    size_t count;
} sf_nc_attributes;

typedef struct {
    sf_text name;
    size_t rank, *dimensions;
    sf_nc_attributes attributes;
    sf_layout layout;
    uint64_t offset, bytes; /* of all its values, or of those in the first record */
    bool has_records;
} sf_nc_variable;

/* Names and values point into the bytes that it was parsed from. */
typedef struct {
    int version;
    uint64_t records, record_bytes;
    sf_nc_dimension *dimensions;
    sf_nc_attributes attributes;
    sf_nc_variable *variables; /* sorted by name */
    size_t dimension_count, variable_count;
    bool needs_more; /* parsing failed because the bytes ended */
} sf_nc_header;

/* Takes the first bytes of a file of this size, and refuses a file that does not hold all that the header describes.
 * The header must be freed, also after a failure. */
sf_status sf_nc_header_parse(sf_text bytes, uint64_t file_size, sf_nc_header *header, sf_error *error);
void sf_nc_header_free(sf_nc_header *header);

/* NULL if there is none. */
const sf_nc_variable *sf_nc_find_variable(const sf_nc_header *header, const char *name);

#endif
