/* The formats that people bring and that are not read. */
#include "io/formats/format.h"
#include "io/saved/result_file.h"
#include "sketches/base/numbers.h"

#include <strings.h>

#define MAGIC(bytes) bytes, sizeof(bytes) - 1
#define IN_PYTHON "the Python package reads it: run the same command as 'python -m sketchfold'"
/* No commands are offered for these: the obvious ones round large integers, or lose which values are missing. */
#define AS_TABLE "export it as Parquet, which 'python -m sketchfold' reads"
#define AS_ARRAY "export it as HDF5, netCDF or Zarr"
#define UNPACK "unpack it first"

typedef struct {
    const char *magic;
    size_t length;
    const char *name, *advice;
    const char *extension; /* for a magic so short that raw data may start with it by chance */
} foreign_format;

static const foreign_format foreign[] = {
    {MAGIC(SF_RESULT_MAGIC), "a saved sketch", "ask it with 'sketchfold show', or combine it with 'sketchfold merge'",
     NULL},
    {MAGIC("\x0e\x03\x13\x01"), "HDF4", AS_ARRAY, NULL},
    {MAGIC("PAR1"), "Parquet", IN_PYTHON, NULL},
    {MAGIC("ARROW1"), "Arrow (Feather)", IN_PYTHON, NULL},
    {MAGIC("ORC"), "ORC", AS_TABLE, ".orc"},
    {MAGIC("Obj\1"), "Avro", AS_TABLE, NULL},
    {MAGIC("SQLite format 3"), "an SQLite database", AS_TABLE, NULL},
    {MAGIC("MATLAB "), "a MATLAB file older than version 7.3", "save it again from MATLAB as version 7.3", NULL},
    {MAGIC("SIMPLE  ="), "FITS", AS_ARRAY, NULL},
    {MAGIC("GRIB"), "GRIB", AS_ARRAY, NULL},
    {MAGIC("root\0"), "ROOT", AS_TABLE, NULL},
    {MAGIC("II*\0"), "TIFF", AS_ARRAY, ".tif"},
    {MAGIC("MM\0*"), "TIFF", AS_ARRAY, ".tif"},
    {MAGIC("PK\3\4"), "a ZIP archive, such as .npz or a zipped Zarr store", UNPACK, NULL},
    {MAGIC("\x1f\x8b\x08"), "compressed with gzip", UNPACK, ".gz"},
    {MAGIC("BZh"), "compressed with bzip2", UNPACK, ".bz2"},
    {MAGIC("\xfd\x37zXZ\0"), "compressed with xz", UNPACK, NULL},
    {MAGIC("\x28\xb5\x2f\xfd"), "compressed with zstd", UNPACK, NULL},
    {MAGIC("version https://git-lfs"), "a Git LFS pointer", "fetch the data with: git lfs pull", NULL},
};

/* Known by being text, and by these names. */
static const foreign_format texts[] = {
    {MAGIC(""), "JSON", AS_TABLE, ".json"},
    {MAGIC(""), "tab-separated text, like CSV", IN_PYTHON, ".tsv"},
    {MAGIC(""), "CSV", IN_PYTHON, ".csv"},
};
static const foreign_format any_text = {
    MAGIC(""), "text, such as CSV",
    "'python -m sketchfold' reads a file named .csv; a list of inputs goes after --files-from", NULL};

static bool has_extension(const sf_input *input, const char *extension) {
    const char *dot = strrchr(input->path, '.');
    return dot && strncasecmp(dot, extension, strlen(extension)) == 0;
}

static bool is_text(const sf_input *input) {
    for (size_t i = 0; i < sf_min(input->size, sizeof input->head); i++)
        if (input->head[i] < ' ' && !(input->head[i] && strchr("\t\n\r", input->head[i])))
            return false;
    return input->size > 0;
}

/* With --dtype it takes good evidence to doubt the user. */
static const foreign_format *identify(const sf_input *input) {
    bool said_raw = input->options->dtype != NULL;
    for (const foreign_format *format = foreign; format < foreign + SF_COUNT_OF(foreign); format++)
        if (input->size >= format->length && memcmp(input->head, format->magic, format->length) == 0 &&
            (!said_raw || !format->extension || has_extension(input, format->extension)))
            return format;
    for (const foreign_format *format = texts; format < texts + SF_COUNT_OF(texts); format++)
        if (has_extension(input, format->extension) && input->size)
            return format;
    return !said_raw && is_text(input) ? &any_text : NULL;
}

sf_status sf_refuse_foreign(const sf_input *input, sf_error *error) {
    // Whoever skips a header knows what it is.
    const foreign_format *format = input->options->offset ? NULL : identify(input);
    return format ? sf_fail(error, "it is %s, which is not read as an input; %s", format->name, format->advice) : SF_OK;
}
