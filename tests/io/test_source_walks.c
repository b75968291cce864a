/* Every walk over every way of storing an array, against the rule that each value is its own index in C order. */
#include "io/formats/hdf5/library.h"
#include "io/source.h"
#include "sketches/base/random.h"
#include "sketches/base/value.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum { RANK = 3, PAIR = 2 };

typedef struct {
    char path[32];
    uint64_t dims[RANK], elements;
    sf_random random;
    sf_source_options options;
    sf_source *source;
} sample;

/* Row r of the column holds first + r * step. */
typedef struct {
    const char *selector;
    uint64_t rows, step, first;
} expectation;

static int start_sample(sample *own, uint64_t seed) {
    *own = (sample){.path = "/tmp/sketchfold-XXXXXX", .random = {seed}, .elements = 1};
    own->options.isa = (sf_isa)(seed % (sf_isa_best() + 1));
    static const uint64_t shapes[][RANK] = {{1, 1, 50021}, {1, 20011, 3}, {37, 41, 43}, {3, 150, 170}, {9001, 2, 5}};
    for (int axis = 0; axis < RANK; axis++)
        own->elements *= own->dims[axis] = shapes[seed % SF_COUNT_OF(shapes)][axis];
    int file = mkstemp(own->path);
    SF_CHECK(file >= 0);
    return file;
}

static void open_sample(sample *own) {
    SF_CHECK_OK(sf_source_open(own->path, &own->options, &own->source, &error));
    unlink(own->path);
}

static void check_block(const sf_reader *reader, sf_walk walk, const sf_vector *block, expectation wanted,
                        uint64_t *next_row, uint8_t *seen) {
    bool right = block->dropped == 0 && !block->missing;
    for (size_t i = 0; right && i < block->count; i++) {
        uint64_t value = ((const sf_bits *)block->values)[i], row = (value - wanted.first) / wanted.step;
        right = row < wanted.rows && row * wanted.step + wanted.first == value && !seen[row]++ &&
                (walk == SF_WALK_TALLY || sf_reader_row(reader, i) == row) &&
                (walk != SF_WALK_ROWS || row == *next_row);
        ++*next_row;
    }
    SF_CHECK_THAT(right, "%s is wrong in walk %d, near its value number %" PRIu64, wanted.selector, walk, *next_row);
}

static void check_walk(sample *own, const sf_column *column, sf_walk walk, expectation wanted) {
    sf_reader *reader;
    SF_CHECK_OK(sf_reader_open(own->source, column->selector, walk, &reader, &error));
    uint8_t *seen = calloc(wanted.rows, 1);
    uint64_t end = walk == SF_WALK_ROWS ? column->rows : column->positions, rows = 0;
    for (uint64_t first = 0, next; first < end; first = next) {
        next = sf_min(end, first + 1 + sf_random_below(&own->random, end / 3 + 1));
        sf_reader_seek(reader, first, next);
        for (sf_vector block = {.rows = 1}; block.rows;) {
            SF_CHECK_OK(sf_reader_next(reader, &block, &error));
            check_block(reader, walk, &block, wanted, &rows, seen);
        }
    }
    SF_CHECK_THAT(rows == wanted.rows, "%s gave %" PRIu64 " rows in walk %d", wanted.selector, rows, walk);
    free(seen);
    sf_reader_close(reader);
}

static void check_column(sample *own, expectation wanted) {
    sf_columns columns;
    SF_CHECK_OK(sf_source_select(own->source, wanted.selector, &columns, &error));
    SF_CHECK(columns.count == 1 && !columns.items->problem && columns.items->rows == wanted.rows);
    for (sf_walk walk = SF_WALK_TALLY; walk <= SF_WALK_ROWS; walk++)
        check_walk(own, columns.items, walk, wanted);
    sf_columns_free(&columns);
}

static void check_whole_and_component(sample *own, const char *name, const char *field) {
    char whole[32], component[64];
    uint64_t width = own->dims[RANK - 1], place = sf_random_below(&own->random, width);
    snprintf(whole, sizeof whole, "%s%s", name, field);
    snprintf(component, sizeof component, "%s[%" PRIu64 "]", whole, place);
    check_column(own, (expectation){whole, own->elements, 1, 0});
    check_column(own, (expectation){component, own->elements / width, width, place});
}

typedef struct {
    uint32_t index;
    uint64_t pair[PAIR];
} record;

static hid_t random_creation(sample *own, uint64_t way) {
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    hsize_t chunk[RANK];
    for (int axis = 0; axis < RANK; axis++) {
        uint64_t dim = own->dims[axis];
        chunk[axis] = sf_random_below(&own->random, 3)
                          ? sf_min(dim, 1 + dim / 20 + sf_random_below(&own->random, dim / 2 + 1))
                          : dim;
    }
    if (way > 0)
        H5Pset_chunk(creation, RANK, chunk);
    if (way == 2) {
        H5Pset_fletcher32(creation);
        H5Pset_shuffle(creation);
        H5Pset_deflate(creation, 1);
    }
    if (way == 3) // One that is left to the library.
        H5Pset_nbit(creation);
    return creation;
}

static void write_records(sample *own, uint64_t way) {
    record *records = calloc(own->elements, sizeof *records);
    for (uint64_t i = 0; i < own->elements; i++)
        records[i] = (record){(uint32_t)i, {2 * i, 2 * i + 1}};
    sf_h5_start();
    SF_H5_SCOPED file = H5Fcreate(own->path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    SF_H5_SCOPED type = H5Tcreate(H5T_COMPOUND, sizeof(record));
    SF_H5_SCOPED pair = H5Tarray_create2(H5T_NATIVE_UINT64, 1, &(hsize_t){PAIR});
    H5Tinsert(type, "index", offsetof(record, index), H5T_NATIVE_UINT32);
    H5Tinsert(type, "pair", offsetof(record, pair), pair);
    SF_H5_SCOPED space = H5Screate_simple(RANK, sf_h5_axes_of(RANK, own->dims).at, NULL);
    SF_H5_SCOPED creation = random_creation(own, way);
    SF_H5_SCOPED dataset = H5Dcreate2(file, "t", type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    SF_CHECK(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, records) >= 0);
    free(records);
}

SF_TEST(hdf5_walks_give_each_row_once) {
    for (uint64_t seed = 0; seed < 20; seed++) {
        sample own;
        close(start_sample(&own, seed));
        write_records(&own, seed % 4);
        open_sample(&own);
        check_whole_and_component(&own, "/t", ":index");
        check_column(&own, (expectation){"/t:pair", PAIR * own.elements, 1, 0});
        check_column(&own, (expectation){"/t:pair[1]", own.elements, PAIR, 1});
        sf_source_close(own.source);
    }
}

static void write_npy(const sample *own, int file, bool fortran) {
    char header[128] = "\x93NUMPY\1\0v";
    const uint64_t *dims = own->dims;
    int length =
        snprintf(header + 10, 118, "{'descr':'<i8','fortran_order':%s,'shape':(%" PRIu64 ",%" PRIu64 ",%" PRIu64 ")}",
                 fortran ? "True" : "False", dims[0], dims[1], dims[2]);
    memset(header + 10 + length, ' ', (size_t)(118 - length));
    FILE *stream = fdopen(file, "w");
    fwrite(header, 1, sizeof header, stream);
    for (uint64_t i = 0; i < own->elements; i++) {
        uint64_t index =
            fortran ? (i % dims[0] * dims[1] + i / dims[0] % dims[1]) * dims[2] + i / dims[0] / dims[1] : i;
        fwrite(&index, sizeof index, 1, stream);
    }
    fclose(stream);
}

SF_TEST(npy_walks_give_each_row_once_in_either_order) {
    for (uint64_t seed = 0; seed < 10; seed++) {
        sample own;
        write_npy(&own, start_sample(&own, seed), seed % 2);
        open_sample(&own);
        check_whole_and_component(&own, "values", "");
        sf_source_close(own.source);
    }
}

static void read_range(sf_reader *reader, uint64_t first, uint64_t end) {
    sf_reader_seek(reader, first, end);
    for (sf_vector block = {.rows = 1}; block.rows;)
        SF_CHECK_OK(sf_reader_next(reader, &block, &error));
}

SF_TEST(readers_that_take_turns_decode_each_chunk_once) {
    sample own;
    close(start_sample(&own, 2));
    write_records(&own, 2);
    open_sample(&own);
    sf_columns columns;
    sf_reader *readers[2];
    SF_CHECK_OK(sf_source_select(own.source, "/t", &columns, &error));
    for (size_t i = 0; i < 2; i++)
        SF_CHECK_OK(sf_reader_open(own.source, columns.items[i].selector, SF_WALK_STORED, &readers[i], &error));
    for (uint64_t first = 0, step = 3 * columns.items->grain; first < columns.items->positions; first += step)
        for (size_t i = 0; i < 2; i++)
            read_range(readers[i], first, first + step);
    SF_CHECK(sf_source_bytes_read(own.source) == columns.items->stored_bytes);
    sf_reader_close(readers[0]);
    sf_reader_close(readers[1]);
    sf_columns_free(&columns);
    sf_source_close(own.source);
}

static sf_status touch_all(sf_reader *reader, sf_error *error) {
    for (sf_vector block = {.rows = 1}; block.rows;) {
        SF_TRY(sf_reader_next(reader, &block, error));
        for (size_t i = 0; i < block.count; i++)
            (void)((const volatile uint64_t *)block.values)[i];
    }
    return SF_OK;
}

SF_TEST(a_file_that_shrinks_is_an_error_whether_mapped_or_read) {
    for (int way = 0; way < 4; way++) {
        sample own;
        int file = start_sample(&own, 0);
        write_npy(&own, dup(file), false);
        setenv("SKETCHFOLD_MMAP", way % 2 ? "1" : "0", 1);
        open_sample(&own);
        unsetenv("SKETCHFOLD_MMAP");
        sf_reader *reader;
        SF_CHECK_OK(sf_reader_open(own.source, "values", SF_WALK_TALLY, &reader, &error));
        SF_CHECK(ftruncate(file, way < 2 ? 5000 : (off_t)(128 + 8 * own.elements - 8)) == 0);
        sf_reader_seek(reader, 0, own.elements);
        SF_CHECK_FAILS(touch_all(reader, &error), "shrank");
        sf_reader_close(reader);
        sf_source_close(own.source);
        close(file);
    }
}
