#ifndef SF_WRITE_FORMAT_H
#define SF_WRITE_FORMAT_H

/* --format chooses among the first three, which every command has. The others are for answers only. */
typedef enum {
    SF_FORMAT_TABLE,
    SF_FORMAT_JSON,
    SF_FORMAT_CSV,
    SF_FORMAT_FLAT_CSV,
    SF_FORMAT_NETCDF,
    SF_FORMAT_HTML,
    SF_FORMAT_COUNT
} sf_format;

#endif
