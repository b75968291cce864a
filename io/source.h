/* The one interface of inputs: a source is an open file, which has columns, which a reader turns into blocks of
 * values. Errors name the column where there is one; the caller adds the path. */
#ifndef SF_SOURCE_H
#define SF_SOURCE_H

#include "sketches/result/meaning.h"
#include "sketches/vector.h"

typedef struct {
    const char *dtype;  /* of raw binary, in NumPy's spelling, or NULL */
    uint64_t offset;    /* bytes before the rows of raw binary */
    bool raw;           /* apply none of the file's conventions */
    sf_strings missing; /* more values that count as missing, as typed */
    sf_isa isa;
    bool skips_survey; /* columns say nothing of their storage, which saves going through the index of their chunks */
    bool stamps_every_file;  /* sf_source_reach looks at all the files of a Zarr array, not at a sample */
    bool stamps_replacement; /* and sees a file that was replaced by one of the same size and time */
} sf_source_options;

/* How a reader walks a column. */
typedef enum {
    /* Fastest, for a column on its own: in stored positions, with missing values dropped and equal ones perhaps
     * counted together. */
    SF_WALK_TALLY,
    /* One value a row, in stored positions. Columns with the same `tiling` stay in step. */
    SF_WALK_STORED,
    /* One value a row, and a position is a row, in C order. */
    SF_WALK_ROWS,
} sf_walk;

/* One axis of a column. Those of an array field come after the dataset's, and a picked component has none. */
typedef struct {
    char *name;       /* of its dimension, such as "time" or "obs"; NULL if it has only its number */
    char *coordinate; /* selects a column of this one axis with the coordinate or label of each place; or NULL */
    uint64_t length;
    uint64_t tile; /* the extent of a tile of stored positions, as io/array/tiling.h defines them */
} sf_column_axis;

typedef struct {
    char *selector; /* escaped, and selecting this column alone */
    char *problem;  /* why it cannot be read, or NULL; with a problem, only the selector is sure to be set */
    sf_type type;
    sf_meaning meaning;
    char *shape, *storage; /* for people */
    uint64_t rows;
    int rank; /* 0 for a scalar */
    sf_column_axis *axes;
    bool plain;    /* each stored position holds one row or none, unlike those of a component or an array field */
    bool in_order; /* the stored walk is in C order */
    bool sparse;   /* a matrix of which only the entries are stored; all else is 0 */

    /* Stored positions belong to the dataset, so that all its columns share them. Cutting them at multiples of
     * `grain` splits no chunk. */
    uint64_t dataset; /* the same for the columns of one dataset, within one file */
    uint64_t positions, grain;
    uint64_t row_grain; /* the same for SF_WALK_ROWS */
    uint64_t least_run; /* how many neighbouring positions are worth reading without the rest of their tile */
    uint64_t tiling;
    uint64_t stored_bytes; /* of the dataset, as compressed */
    uint64_t written_rows; /* about how many rows have storage; a tally of the others is almost free */
} sf_column;

typedef struct {
    sf_column *items;
    size_t count;
    char *pool;    /* the NAME of a NAME=PATTERN selector, or NULL */
    bool no_match; /* selecting failed only because nothing matches */
} sf_columns;

typedef struct sf_source sf_source;
typedef struct sf_reader sf_reader;

/* Refuses a wrong --dtype, and the like, with SF_MISUSE and without any file. */
sf_status sf_source_options_check(const sf_source_options *options, sf_error *error);

/* `options` must outlive the source, and the source its readers. */
sf_status sf_source_open(const char *path, const sf_source_options *options, sf_source **opened, sf_error *error);
void sf_source_close(sf_source *source);

/* Whoever plans puts a snapshot of the source once its columns are selected. Whoever reads opens the source with that
 * snapshot, and confirms it before keeping what was read, and also after a failure, which a change may explain. A
 * change is an error of kind SF_SYSTEM. An HDF5 file in SWMR mode may grow, and keeps the shapes that it had. */
void sf_source_put_snapshot(const sf_source *source, sf_buffer *out);
sf_status sf_source_reopen(const char *path, const sf_source_options *options, sf_text snapshot, sf_source **opened,
                           sf_error *error);
sf_status sf_source_confirm(const sf_source *source, sf_error *error);

/* The columns that a selector matches, in a stable order; for NULL, all. No match is an error that offers the
 * nearest name. A column that cannot be read is listed with its problem. */
sf_status sf_source_select(sf_source *source, const char *selector, sf_columns *columns, sf_error *error);
void sf_columns_free(sf_columns *columns);

/* A hash of the sizes and modification times of the files that hold the columns selected so far. A file may keep its
 * data in others. */
uint64_t sf_source_reach(const sf_source *source);

/* Bytes of values taken from storage so far. */
uint64_t sf_source_bytes_read(const sf_source *source);

/* Readers of one dataset share its decoded chunk, so a caller that keeps them in step decodes each chunk once. */
sf_status sf_reader_open(sf_source *source, const char *selector, sf_walk walk, sf_reader **reader, sf_error *error);
/* Row by row, and without `missing`: a latitude of 0 still names its place where the data's zeros are left out. */
sf_status sf_reader_open_coordinate(sf_source *source, const char *selector, sf_reader **reader, sf_error *error);
void sf_reader_close(sf_reader *reader);

/* From now on, a block that has `padded` has no `values`, which saves finding where each text ends. */
void sf_reader_skip_texts(sf_reader *reader);

/* Makes the positions from `first` up to `end` the next to be read. It is cheap. */
void sf_reader_seek(sf_reader *reader, uint64_t first, uint64_t end);

/* The vector is valid until the next call. It may be of any length; readers in step need not cut theirs alike. */
sf_status sf_reader_next(sf_reader *reader, sf_vector *block, sf_error *error);

/* How many of the next rows, within the range, are surely all alike, as in unwritten storage; else 0. Not in a tally.
 */
sf_status sf_reader_peek_repeats(sf_reader *reader, uint64_t *count, sf_error *error);

/* Passes over some of those rows. */
void sf_reader_skip_repeats(sf_reader *reader, uint64_t count);

/* From now on, a float32 column's vectors have `singles` in place of `values` and `missing`. They lie in the file's
 * own bytes where they can. Returns false for any other column. Not in a tally. */
bool sf_reader_keep_singles(sf_reader *reader);

/* For a sparse column, in stored positions: like sf_reader_next, but gives only the entries of the range, at most
 * SF_BATCH_ROWS at a time, and the rising stored position of each. Every other position is 0. */
sf_status sf_reader_next_entries(sf_reader *reader, sf_vector *block, const uint64_t **positions, sf_error *error);

/* How many of the rows given so far, in all ranges, were never written. */
uint64_t sf_reader_unwritten(const sf_reader *reader);

/* The row, in C order, of a value of the last block. Not in a tally. */
uint64_t sf_reader_row(const sf_reader *reader, size_t index);

#endif
